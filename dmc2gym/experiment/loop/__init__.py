"""The training loop that its user steps, and what wraps it."""
