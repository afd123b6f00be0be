"""Refusing a request that can't fit in memory, before anything is allocated for it."""

from dmc2gym.config import Config
from dmc2gym.engine.observations import Observations
from dmc2gym.host import resources
from dmc2gym.tasks.catalogue import TaskInfo

_GIB = 2**30


def check_memory(config: Config, info: TaskInfo, num_envs: int, simulator_bytes: int = 0) -> None:
    """`simulator_bytes` is what one env's simulation takes."""
    needed = num_envs * (simulator_bytes + Observations.bytes_per_env(config, info))
    usable = resources.usable_memory()
    if needed > usable:
        raise ValueError(
            f"num_envs={num_envs} of {config.name} with frame_stack={config.frame_stack} needs "
            f"about {needed / _GIB:.1f} GiB, and this process can have {usable / _GIB:.1f} GiB. "
            "Lower num_envs, frame_stack, height or width."
        )
