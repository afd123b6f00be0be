"""`PatchWatch` for a batch, whose environment nobody else can reach: classes and modules."""

import itertools
import operator
from collections.abc import Callable

from typing_extensions import Self

from dmc2gym.host.libraries import Environment
from dmc2gym.sim.compiled import choice
from dmc2gym.tasks.suite import patches
from dmc2gym.tasks.suite.patches import Definition


class DefinitionWatch:
    """Watches each class or module of `seen`, which has what it held.

    Attributes:
        changed: Tells whether any holds other objects now. Each step asks.
    """

    def __init__(self, seen: dict[Definition, dict[str, object]]) -> None:
        self._seen = seen
        self.changed: Callable[[], bool] = self._compare
        if choice.has_engine():
            from dmc2gym.sim.compiled import _stepper

            self.changed = _stepper.Namespaces(list(seen), list(seen.values())).changed

    @classmethod
    def of(cls, env: Environment) -> Self:
        return cls({owner: dict(vars(owner)) for owner in patches.definitions_of(env)})

    @classmethod
    def of_all(cls, watches: list[Self]) -> Self:
        """One that has changed when any of them has. It looks at what they share only once."""
        seen: dict[Definition, dict[str, object]] = {}
        # One that is behind comes last, so that what it saw counts.
        for watch in sorted(watches, key=lambda watch: watch.changed()):
            seen.update(watch._seen)
        return cls(seen)

    def find_change(self) -> str | None:
        return patches.find_replaced(self._seen)

    def _compare(self) -> bool:
        now = [*itertools.chain(*(vars(owner).values() for owner in self._seen))]
        before = [*itertools.chain(*(each.values() for each in self._seen.values()))]
        return len(now) != len(before) or not all(map(operator.is_, now, before))
