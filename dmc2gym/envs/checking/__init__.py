"""`check_task`, and the rules that it holds a task to."""
