"""What came of an env's step in the extension, as `native/stepper.h` and `module.cpp` number it."""

FAILED = -2  # MuJoCo raised an error
NEEDS_PYTHON = -1  # the user has given MuJoCo a callback, or is profiling it
GOES_ON = 0
TERMINATED = 1
DIVERGED = 2
