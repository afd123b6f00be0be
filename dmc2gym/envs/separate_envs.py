"""A vector env for a task that has to run through dm_control's own methods."""

import dataclasses
import functools
from typing import Any, cast

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array

from dmc2gym import snapshot
from dmc2gym.common import checks
from dmc2gym.common.arrays import Observation
from dmc2gym.envs.gymnasium_env import GymnasiumEnv
from dmc2gym.options.config import Config
from dmc2gym.snapshot import Snapshot


class SeparateEnvs(SyncVectorEnv):
    """Gymnasium's `SyncVectorEnv` over single envs, with snapshots."""

    def __init__(self, config: Config, num_envs: int, autoreset_mode: AutoresetMode) -> None:
        makers = [
            functools.partial(GymnasiumEnv, **vars(dataclasses.replace(config, seed=seed)))
            for seed in checks.row_seeds(config.seed, num_envs)
        ]
        super().__init__(makers, autoreset_mode=autoreset_mode)
        self._task_name = config.name
        for env in self._singles():
            env._engine.simulator.saves_whole_model = True  # so that their snapshots can be joined

    def snapshot(self) -> Snapshot:
        """Capture all envs, as `restore` takes them."""
        return snapshot.join([env.snapshot() for env in self._singles()])

    def restore(self, saved: Snapshot) -> Observation:
        """Go on from a snapshot of as many envs, or of one for all. Return the observations."""
        snapshot.contents(saved, self._task_name, self.num_envs)
        envs = self._singles()
        self._env_obs = [env.restore(saved[row % len(saved)]) for row, env in enumerate(envs)]
        self._autoreset_envs = np.array([not env._engine.num_running for env in envs])
        space = self.single_observation_space
        batch: Any = create_empty_array(space, self.num_envs)
        return cast(Observation, concatenate(space, self._env_obs, batch))

    def _singles(self) -> list[Any]:
        return self.envs
