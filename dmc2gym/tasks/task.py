"""`Task`: all that the rest of the package knows about a task."""

import dataclasses
import functools
import math
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING

from dmc2gym.tasks.sizes import Sizes

if TYPE_CHECKING:
    from dmc2gym.host.libraries import Environment
    from dmc2gym.tasks.batched import BatchedTask


@dataclasses.dataclass(frozen=True)
class Task:
    """A named task. Making one loads nothing.

    Attributes:
        load: Builds the task's dm_control environment, from the `task_kwargs`,
            `environment_kwargs` and `visualize_reward` of `dm_control.suite.load`. None for an
            environment that the user built.
        is_stock: Whether it is one of dm_control's own, unchanged, so that all below is known in
            advance. Any other task is examined as it is loaded.
        sizes: Those of the task without `task_kwargs`. None if they have to be measured.
        reward_range: Of one control step.
        batched: Its batched form as "module:Class", which is imported on use since it loads MuJoCo.
        loads_alike: Whether all its envs are loaded the same, but for what a seed redraws in place.
        load_draws: The model fields that were seen to differ from one loading to the next.
        reloads_for_seed: Whether only loading it again gives a new seed's episodes.
    """

    domain_name: str
    task_name: str
    load: Callable[..., "Environment"] | None
    is_stock: bool = False
    sizes: Sizes | None = None
    reward_range: tuple[float, float] = (-math.inf, math.inf)
    batched: str | None = None
    loads_alike: bool = True
    load_draws: tuple[str, ...] = ()
    reloads_for_seed: bool = False

    @property
    def name(self) -> str:
        return f"{self.domain_name}-{self.task_name}"

    @functools.cached_property
    def batched_class(self) -> "type[BatchedTask] | None":
        return None if self.batched is None else pkgutil.resolve_name(self.batched)

    @property
    def reset_writes(self) -> tuple[str, ...]:
        """The model fields that its reset is known to write."""
        batched_class = self.batched_class
        return () if batched_class is None else batched_class.reset_writes
