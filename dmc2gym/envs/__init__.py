"""The env classes, and the functions that make them. Each translates one API to the engine's."""
