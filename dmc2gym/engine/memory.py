"""Refusing a request that can't fit in memory, before anything is allocated for it."""

from dmc2gym.host import resources
from dmc2gym.options.config import Config
from dmc2gym.options.pictures import PICTURES
from dmc2gym.tasks.sizes import Sizes

_GIB = 2**30


def check_memory(config: Config, sizes: Sizes, num_envs: int, simulator_bytes: int = 0) -> None:
    """`simulator_bytes` is what one env's simulation takes."""
    frame = 0  # bytes
    if config.has_state:
        frame += 8 * sizes.observation_size
    for kind in config.pictures:
        pixels = len(config.cameras) * config.height * config.width
        frame += pixels * PICTURES[kind].bytes_per_pixel
    # Each env has a history, a returned observation and a new frame. The space's bounds are four
    # arrays the size of an observation.
    observations = (2 * num_envs + 4) * config.frame_stack * frame + num_envs * frame
    require(
        observations + num_envs * simulator_bytes,
        f"num_envs={num_envs} of {config.name} with frame_stack={config.frame_stack}",
        "Lower num_envs, frame_stack, height or width.",
    )


def require(needed: int, request: str, way_out: str) -> None:
    """Refuse `request`, which takes `needed` bytes, if the process can't have so many."""
    usable = resources.usable_memory()
    if needed > usable:
        raise ValueError(
            f"{request} needs about {needed / _GIB:.1f} GiB, and this process can have "
            f"{usable / _GIB:.1f} GiB. {way_out}"
        )
