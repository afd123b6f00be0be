"""`Definition`: what a task that was written once consists of. This loads no simulator."""

import dataclasses
import pickle
from collections.abc import Callable, Mapping

from typing_extensions import Self

from dmc2gym.common.arrays import Array
from dmc2gym.tasks.batched import BatchedTask

DRAW_KEY = "_draw_key"  # the entry of the own state from which a step's random numbers follow


@dataclasses.dataclass(frozen=True, eq=False)
class Definition:
    """Forms over a dm_control task class.

    Attributes:
        base_class: That class. Its methods are what the first form's `super()` means.
        forms: Each lies over the one before it. There are several if a base was itself written so.
        twin: The form that `base_class` was registered with, which stands in for its methods.
        own_state: What the forms' resets return, with values that serve until the first reset.
        infos: An example of each.
    """

    base_class: type
    forms: tuple[type[BatchedTask], ...]
    twin: type[BatchedTask] | None = None
    own_state: Mapping[str, Array] = dataclasses.field(default_factory=dict)
    infos: Mapping[str, Array] = dataclasses.field(default_factory=dict)

    def __reduce__(self) -> tuple[Callable[[bytes], "Definition"], tuple[bytes]]:
        """cloudpickle also takes classes that another process can't import."""
        import cloudpickle

        values = [getattr(self, field.name) for field in dataclasses.fields(self)]
        return _unpickle, (cloudpickle.dumps(values),)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def defines(self, method: str) -> bool:
        """Whether any of the forms has its own `method`."""
        return any(defines(form, method) for form in self.forms)


def defines(form_class: type[BatchedTask], method: str) -> bool:
    return getattr(form_class, method) is not getattr(BatchedTask, method)


def definition_of(task: object) -> Definition | None:
    """None unless this dm_control task was written once."""
    definition = getattr(type(task), "_definition", None)
    return definition if isinstance(definition, Definition) else None


def _unpickle(values: bytes) -> Definition:
    return Definition(*pickle.loads(values))
