"""Counterfactual evaluation: what a policy would earn, from another policy's episodes.

`logged.py` asks the policy about the episodes, `fitted_q.py` learns a Q-function from them, and
`estimators.py` has the formulas. Arrays are indexed `[episode, step]`.
"""
