"""Feature importance: the return that a policy loses when a part of its observation is scrambled."""
