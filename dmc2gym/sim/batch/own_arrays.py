"""Arrays with a row for each env, of which the native engine keeps the addresses."""

import dataclasses

from dmc2gym.common.arrays import Array


@dataclasses.dataclass
class Additions:
    """Counts the arrays that a batch has gained. The native engine has to learn of each."""

    count: int = 0


class OwnArrays(dict[str, Array]):
    """By name. An array that has been added stays, in the same memory."""

    def __init__(self, additions: Additions) -> None:
        self._additions = additions

    def __setitem__(self, name: str, rows: Array) -> None:
        self._additions.count += 1
        super().__setitem__(name, rows)
