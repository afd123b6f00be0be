"""How long episodes are when no `episode_length` is given."""

from typing import TYPE_CHECKING

from dmc2gym.tasks import registry
from dmc2gym.tasks.sizes import Sizes

if TYPE_CHECKING:
    from dmc2gym.options.config import Config

USUAL_LENGTH = 1000  # control steps; also of a task that never ends by itself


def own_length(config: "Config", has_time_limit: bool) -> int | None:
    """Where dm_control would end the episodes. A `time_limit` takes the place of the task's own."""
    sizes = sizes_of(config)
    length = sizes.own_length or USUAL_LENGTH
    if has_time_limit and config.time_limit / sizes.control_timestep > length:
        return None
    return length


def known_sizes(config: "Config") -> Sizes | None:
    """None if only loading the task tells."""
    if config.task_kwargs or config.environment_kwargs:
        return None
    return registry.find(config.domain_name, config.task_name).sizes


def sizes_of(config: "Config") -> Sizes:
    """The task's sizes with these options. It is loaded if they aren't known."""
    return known_sizes(config) or _measure(config)


def _measure(config: "Config") -> Sizes:
    task = registry.find(config.domain_name, config.task_name)
    assert task.load is not None
    env = task.load(
        task_kwargs={**config.task_kwargs, "random": 0},  # a generator of the user's stays as it is
        environment_kwargs=dict(config.environment_kwargs),
        visualize_reward=False,
        **({"renderer": config.renderer} if task.draws_cameras else {}),
    )
    return Sizes.measure(env)
