"""What a task is, the registry of tasks, and a folder for each collection of them."""
