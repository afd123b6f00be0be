"""Recording the motion of a vector env's bodies, and playing it back.

A *state* is dm_control's `physics.get_state()`: `qpos`, `qvel` and `act`. An episode's *reset
values* are what it had in its model and its task as it began, such as the place of its target.
"""
