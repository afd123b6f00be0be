"""Counterfactual evaluation: what a policy would earn, from another policy's episodes.

`logged.py` asks the policy about the episodes. A Q-function is the user's (`given_q.py`) or is
learned from them (`fitted_q.py`). `problem.py` feeds that and the weights (`weights.py`) to the
formulas in `estimators.py`, and decides whether there is an interval.
Arrays are indexed `[episode, step]`.
"""
