"""A task that is written once, as a form over a base.

`task.py` makes of the two an ordinary dm_control environment, which runs the form in NumPy on one
env. All that serves a user's task then serves this one, the trial and the compiler included.
"""
