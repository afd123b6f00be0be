"""Whether a batched form may stand in for its task, and the program that it compiles to."""
