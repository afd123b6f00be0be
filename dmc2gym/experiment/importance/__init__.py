"""Feature importance: the return lost when a part of its observation is scrambled."""
