"""Whether a policy or a task is still the one that made some stored episodes.

A name can't tell: two networks share their class, and a reward may be edited under its name. So
each is known by what it does.
"""
