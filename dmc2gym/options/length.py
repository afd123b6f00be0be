"""How long episodes are when no `episode_length` is given."""

from collections.abc import Mapping
from typing import Any

from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task

USUAL_LENGTH = 1000  # control steps; also of a task that never ends by itself


def own_length(sizes: Sizes, time_limit: float | None) -> int | None:
    """Where dm_control would end the episodes. A `time_limit` takes the place of the task's own."""
    length = sizes.own_length or USUAL_LENGTH
    if time_limit is not None and time_limit / sizes.control_timestep > length:
        return None
    return length


def measure(
    task: Task, task_kwargs: Mapping[str, Any], environment_kwargs: Mapping[str, Any], renderer: str
) -> Sizes:
    """Load the task once, for the sizes that it has with these options."""
    assert task.load is not None
    env = task.load(
        task_kwargs={**task_kwargs, "random": 0},  # a generator of the user's stays as it is
        environment_kwargs=dict(environment_kwargs),
        visualize_reward=False,
        **({"renderer": renderer} if task.draws_cameras else {}),
    )
    return Sizes.measure(env)
