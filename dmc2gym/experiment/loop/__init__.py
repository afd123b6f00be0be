"""The training loop that its user steps, and the wrappers that evaluate, record and log it.

`loop.py` is what the user holds. It and all its wrappers share one `LoopCore`, which takes the
steps, and one `Checkpointer`, which saves them all to one file.
"""
