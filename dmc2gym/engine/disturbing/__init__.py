"""Applying `Delay`, `Noise` and `Pushes`, which `native/disturbances.h` does with the same bits."""
