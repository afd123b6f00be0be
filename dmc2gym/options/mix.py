"""The options of a batch that runs several tasks."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from dmc2gym.common import checks
from dmc2gym.options.config import Config
from dmc2gym.tasks import names, registry

TaskName: TypeAlias = str | tuple[str, str]  # "walker-walk" or ("walker", "walk")
Tasks: TypeAlias = str | Sequence[TaskName]  # one task or its domain, or a list of tasks

# They decide the shape and type of the array that holds the observations of all tasks.
_SHARED = ("obs_type", "frame_stack", "channels_first", "height", "width")


@dataclasses.dataclass(frozen=True)
class MixedConfig(Config):
    """Its own fields are those of the first task, and stand for all only where `_SHARED` has them.

    Attributes:
        parts: Each task's, with its own defaults and its own values of a preset.
        given: The options as the user gave them.
    """

    parts: tuple[Config, ...] = ()
    given: Mapping[str, object] = dataclasses.field(default_factory=dict)

    @property
    def name(self) -> str:
        return names.MIX

    @property
    def tasks(self) -> list[names.Pair]:
        return [(part.domain_name, part.task_name) for part in self.parts]

    def options(self) -> dict[str, Any]:
        """An option in which the tasks differ is a dict, by their names."""
        of_tasks = {part.name: part.options() for part in self.parts}
        options: dict[str, Any] = {"tasks": [part.name for part in self.parts]}
        for name, first in of_tasks[self.parts[0].name].items():
            values = {task: own.get(name) for task, own in of_tasks.items()}
            options[name] = first if all(each == first for each in values.values()) else values
        del options["domain_name"], options["task_name"]
        return options


def for_batch(tasks: Tasks, task_name: str | None, options: Mapping[str, object]) -> Config:
    """`Config.for_batch`, which here also takes a list of tasks."""
    if isinstance(tasks, str) and tasks == registry.MT30:
        raise ValueError(f"{tasks!r} is a list of tasks. Give dmc2gym.list_tasks({tasks!r}).")
    if isinstance(tasks, str) or not isinstance(tasks, Iterable):
        return Config.for_batch(tasks, task_name, options)
    if not isinstance(tasks, Sequence):
        raise TypeError(f"Give the tasks as a list, whose order numbers them, got {tasks!r}.")
    if task_name is not None:
        raise TypeError(
            f"A list of tasks has no task_name, got {task_name!r}. Give num_envs by keyword."
        )
    checks.integer("The number of tasks", len(tasks), 1, checks.MAX_ENVS)
    parts = []
    for pair in map(resolve_task, tasks):
        with naming_the_task(names.join(*pair)):
            parts.append(Config.for_batch(*pair, options))
    return _of(parts, options)


@contextlib.contextmanager
def naming_the_task(task: str) -> Iterator[None]:
    """An option may suit some tasks of a list and not others, so an error has to say which."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if len(error.args) == 1 and task not in str(error):
            error.args = (f"For {task}: {error}",)
        raise


def resolve_task(task: object) -> names.Pair:
    if isinstance(task, tuple | list) and len(task) == 2:
        return registry.resolve(*task)
    return registry.resolve(task, None)


def parts_of(config: Config) -> tuple[Config, ...]:
    """A config for each task, whether there is one or several."""
    return config.parts if isinstance(config, MixedConfig) else (config,)


def with_each(config: Config, change: Callable[[Config], Config]) -> Config:
    """`config`, with `change` made to that of each task."""
    if isinstance(config, MixedConfig):
        return _of(map(change, config.parts), config.given)
    return change(config)


def check_num_envs(config: Config, num_envs: object) -> int:
    """None stands for one env of each task."""
    fewest = len(parts_of(config))
    name = "num_envs" if fewest == 1 else "num_envs (at least one for each task)"
    return checks.integer(name, fewest if num_envs is None else num_envs, fewest, checks.MAX_ENVS)


def _of(configs: Iterable[Config], given: Mapping[str, object]) -> MixedConfig:
    parts = tuple(configs)
    first = parts[0]
    for part in parts:
        for name in _SHARED if part.float_type == first.float_type else ["dtype"]:
            if getattr(part, name) != getattr(first, name):
                raise ValueError(
                    f"{first.name} has {name}={getattr(first, name)!r} and {part.name} has "
                    f"{getattr(part, name)!r}, but one array has to hold the observations of both. "
                    f"Give {name}."
                )
    return MixedConfig(**vars(first), parts=parts, given=dict(given))
