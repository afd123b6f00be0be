"""The tasks that papers have added to the suite, in a folder for each collection.

They use nothing of the package but `dmc2gym.batched`, as a user's tasks would. Each domain's module
has `TASKS`, from a task's name to its loader, and `BATCHED`, the form that serves them all.
"""
