"""What a user set in an env in mid-episode. It is stored among the episode's reset values.

There, "step/17/model/body_mass" holds the masses from the action of step 17 on. Beside the keys of
reset values, an edit may have `STATE`.
"""

from typing import TypeAlias

from dmc2gym.common.arrays import Array

STATE = "state"
_PREFIX = "step/"

_Values: TypeAlias = dict[str, Array]


def at_step(step: int, edit: _Values) -> _Values:
    """An edit under its stored keys."""
    return {f"{_PREFIX}{step}/{key}": value for key, value in edit.items()}


def split(stored: _Values) -> tuple[_Values, dict[int, _Values]]:
    """The values at the reset, and the edits by their steps, in order."""
    at_reset = {}
    edits: dict[int, _Values] = {}
    for key, value in stored.items():
        if key.startswith(_PREFIX):
            _, step, name = key.split("/", 2)
            edits.setdefault(int(step), {})[name] = value
        else:
            at_reset[key] = value
    return at_reset, dict(sorted(edits.items()))


def latest(stored: _Values) -> _Values:
    """The values after all edits."""
    values, edits = split(stored)
    for edit in edits.values():
        values |= edit
    return values
