"""A whole agent step in C++: physics, rewards and observation, with no Python in between.

`tracing.py` turns a batched form into a short program of arithmetic. `stepper.py` hands that to the
`_stepper` extension, which runs it beside MuJoCo's own functions on a batch's threads.
"""
