"""A paper's tables and figures.

`reading.py` and `evaluations.py` find the user's runs, and `scoring.py` chooses what they are
scored by. `baselines.py` adds other people's. `comparison.py` lines them all up at one step, and
`report.py` writes the result.
"""
