"""How much a batch has to keep for its disturbances, and whether it can have them at all."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.engine import memory
from dmc2gym.options.config import Config
from dmc2gym.options.pictures import PICTURES
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.variations.disturbances import Disturbance, Pushes, longest_delays, noise_of
from dmc2gym.variations.variation import Variation


class Room(NamedTuple):
    """The most that any env may have. It only grows, since episodes under way may need it."""

    action_delay: int
    observation_delay: int
    pushes: int

    @classmethod
    def needed_by(cls, variations: Sequence[Variation]) -> "Room | None":
        if not any(isinstance(each, Disturbance) for each in variations):
            return None
        return cls(*longest_delays(variations), sum(isinstance(v, Pushes) for v in variations))

    def covers(self, other: "Room") -> bool:
        return self.with_room_for(other) == self

    def with_room_for(self, other: "Room") -> "Room":
        return Room(*map(max, self, other))

    def pictures(self, frame_skip: int) -> int:
        """The length of a queue of pictures, which gets one in each agent step."""
        return -(-self.observation_delay // frame_skip) + 1

    def check_fits(self, config: Config, sizes: Sizes, num_envs: int) -> None:
        pixels = len(config.cameras) * config.height * config.width
        picture = pixels * sum(PICTURES[kind].bytes_per_pixel for kind in config.pictures)
        numbers = (self.action_delay + 1) * len(sizes.action_low)
        numbers += (self.observation_delay + 1) * sizes.observation_size
        memory.require(
            num_envs * (8 * numbers + self.pictures(config.frame_skip) * picture),
            f"Delaying num_envs={num_envs} of {config.name}",
            "Lower num_envs or the delay.",
        )


def check_can_disturb(config: Config, sizes: Sizes, num_envs: int) -> None:
    """Refuse those of `config.variations` that would do nothing right."""
    room = Room.needed_by(config.variations)
    if room is None:
        return
    noise = noise_of(config.variations)
    if sizes.num_choices is not None and (room.action_delay or noise.actions):
        raise ValueError(
            f"The actions of {config.name} are choices, which have no zero to start from and take "
            "no noise. Give Delay and Noise only observations=."
        )
    if noise.observations and not (config.has_state and float_entries(sizes).any()):
        raise ValueError(
            f"{noise!r} adds noise to the floats of the state, and this env observes none. Give it "
            "only actions=, and vary pictures with Colors, Lights or Background."
        )
    room.check_fits(config, sizes, num_envs)


def float_entries(sizes: Sizes) -> Array:
    """For each entry of the flat state, whether it is a float, and not a count or a pixel."""
    is_float = [key not in sizes.leaf_types for key in sizes.observations]
    counts = [math.prod(shape) for shape in sizes.observations.values()]
    return np.repeat(np.array(is_float, bool), counts)
