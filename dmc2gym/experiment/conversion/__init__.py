"""Making a new dataset of the same motions, under another task or with other observations.

`target.py` works out the new options. A `Converter` plays batches of episodes back under them,
after `recovery.py` has replayed those that were stored without states. `run.py` reads the old
dataset and writes the new one.
"""
