"""The shapes and sizes of an env's episodes, known before any is played."""

import dataclasses
import math

import numpy as np
from gymnasium import spaces
from typing_extensions import Self

from dmc2gym.common import arrays
from dmc2gym.engine import memory
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import runs
from dmc2gym.options.config import Config


@dataclasses.dataclass(frozen=True)
class Layout:
    """What the episodes of some env look like.

    Attributes:
        config: The env's, as a dataset stores it.
        max_steps: The most agent steps that an episode can have.
        state_size: The numbers in a physics state.
    """

    config: Config
    observation_space: spaces.Box | spaces.Dict
    action_space: spaces.Box
    max_steps: int
    state_size: int

    @classmethod
    def of_config(cls, config: Config) -> Self:
        """This makes one env, to learn which renderer it gets."""
        envs = SelectiveEnvs.from_config(config, num_envs=1, num_threads=1)
        envs.close()
        return cls.of_envs(envs)

    @classmethod
    def of_envs(cls, envs: SelectiveEnvs) -> Self:
        runs.check_episodes_end(envs.config)
        assert envs.max_episode_steps is not None
        # "auto" depends on the machine, and a replay has to draw as this one does.
        renderer = envs.renderer_name if envs.config.pictures else "auto"
        return cls(
            config=dataclasses.replace(envs.config, renderer=renderer),
            observation_space=envs.batch.single_observation_space,
            action_space=envs.batch.single_action_space,
            max_steps=envs.max_episode_steps,
            state_size=engine_of(envs.batch).sizes.state_size,
        )

    @property
    def state_bytes(self) -> int:
        return self.state_size * np.dtype(np.float64).itemsize

    @property
    def episode_bytes(self) -> int:
        """The memory that the observations, actions and states of the longest episode take."""
        boxes = [*arrays.leaves(self.observation_space).values(), self.action_space]
        step_bytes = sum(math.prod(box.shape) * box.dtype.itemsize for box in boxes)
        return (self.max_steps + 1) * (step_bytes + self.state_bytes)

    def check_memory(self, num_envs: int) -> None:
        """Refuse to hold `num_envs` episodes at once, if the machine can't."""
        memory.require(
            num_envs * self.episode_bytes,
            f"Holding {num_envs} episodes of {self.config.name} until they end",
            "Play fewer at once, or lower episode_length, frame_stack, height or width.",
        )
