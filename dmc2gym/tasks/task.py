"""`Task`: all that the rest of the package knows about a task."""

import dataclasses
import functools
import math
import pickle
import pkgutil
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from typing_extensions import Self

from dmc2gym.tasks import names
from dmc2gym.tasks.batched import BatchedTask
from dmc2gym.tasks.sizes import Sizes

if TYPE_CHECKING:
    from dmc2gym.host.libraries import Environment
    from dmc2gym.tasks.form import Form


class Trial(NamedTuple):
    """What a few resets and steps showed of a task that has a form of its own."""

    reset_writes: tuple[str, ...] = ()  # model fields
    attributes: tuple[tuple[str, tuple[int, ...]], ...] = ()  # each env's own, with their shapes
    refusal: str | None = None  # why the form can't stand in for the task


@dataclasses.dataclass(frozen=True)
class Task:
    """A named task. Making one loads nothing.

    Attributes:
        load: Builds the task's dm_control environment, from the `task_kwargs`,
            `environment_kwargs` and `visualize_reward` of `dm_control.suite.load`. None for an
            environment that the user built.
        is_stock: Whether it is one of dm_control's own, unchanged.
        is_known: Whether all below is known in advance, as it is of a shipped task on unchanged
            code. Any other task is examined as it is loaded.
        sizes: Those of the task without `task_kwargs`. None if they have to be measured.
        reward_range: Of one control step.
        default_options: Those that it has in place of the package's defaults.
        batched: The form of the stock class that it is or derives from, as "module:Class", which is
            imported on use since it loads MuJoCo.
        own_form: The form that was written for it with the public API. If the task was written
            once, this only says so: its environment brings the forms.
        class_name: Of the dm_control task that `own_form` stands in for.
        trial: What trying `own_form` has shown.
        built_on: A stock task whose code and model a shipped task relies on.
        loads_alike: Whether all its envs are loaded the same, but for what a seed redraws in place.
        load_draws: The model fields that were seen to differ from one loading to the next.
        reloads_for_seed: Whether only loading it again gives a new seed's episodes.
        draws_cameras: Whether its own observations may hold pictures. `load` then also takes
            `renderer`.
    """

    domain_name: str
    task_name: str
    load: Callable[..., "Environment"] | None
    is_stock: bool = False
    is_known: bool = False
    sizes: Sizes | None = None
    reward_range: tuple[float, float] = (-math.inf, math.inf)
    default_options: Mapping[str, object] = dataclasses.field(default_factory=dict)
    batched: str | None = None
    own_form: type[BatchedTask] | None = None
    class_name: str | None = None
    trial: Trial = dataclasses.field(default_factory=Trial)
    built_on: names.Pair | None = None
    loads_alike: bool = True
    load_draws: tuple[str, ...] = ()
    reloads_for_seed: bool = False
    draws_cameras: bool = False

    def __reduce__(self) -> tuple[Callable[[bytes], "Task"], tuple[bytes]]:
        """cloudpickle also takes code that another process can't import, such as a notebook's."""
        import cloudpickle

        values = [getattr(self, field.name) for field in dataclasses.fields(self)]
        return _unpickle, (cloudpickle.dumps(values),)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def name(self) -> str:
        return names.join(self.domain_name, self.task_name)

    @property
    def has_form(self) -> bool:
        return self.batched is not None or self.own_form is not None

    @functools.cached_property
    def batched_class(self) -> "type[Form] | None":
        return None if self.batched is None else pkgutil.resolve_name(self.batched)

    @property
    def reset_writes(self) -> tuple[str, ...]:
        """The model fields that its reset is known to write."""
        declared = () if self.batched_class is None else self.batched_class.reset_writes
        return tuple(dict.fromkeys((*declared, *self.trial.reset_writes)))


def _unpickle(values: bytes) -> Task:
    return Task(*pickle.loads(values))
