"""What `dmc2gym.make` returns: a `DMCWrapper` behind the attributes of Gym's `TimeLimit`."""

import math
from typing import Any

from dmc2gym.common import checks
from dmc2gym.common.arrays import ONLY_ROW, Observation
from dmc2gym.common.forwarding import Forwarding
from dmc2gym.envs.dmc_wrapper import DMCWrapper
from dmc2gym.options.config import Config


class ClassicEnv(Forwarding):
    """A suite task with the classic Gym API. Other attributes are those of `env`."""

    def __init__(self, config: Config) -> None:
        self.env = DMCWrapper._from_config(config)

    @property
    def _max_episode_steps(self) -> int | None:
        return self.env._engine.max_episode_steps

    @_max_episode_steps.setter
    def _max_episode_steps(self, steps: int) -> None:
        engine = self.env._engine
        engine.set_length(checks.integer("_max_episode_steps", steps, 1) * engine.config.frame_skip)

    @property
    def _elapsed_steps(self) -> int | None:
        """Steps since the last reset. Planners set it back after trying actions out."""
        engine = self.env._engine
        if not engine.started[ONLY_ROW]:
            return None
        return math.ceil(engine.elapsed_control_steps().item() / engine.config.frame_skip)

    @_elapsed_steps.setter
    def _elapsed_steps(self, steps: int) -> None:
        engine = self.env._engine
        control_steps = checks.integer("_elapsed_steps", steps, 0) * engine.config.frame_skip
        if engine.closed or not engine.started[ONLY_ROW]:
            engine.check_running(ONLY_ROW)
        engine.rewind(ONLY_ROW, control_steps)

    def reset(self, *, seed: int | None = None) -> Observation:
        """Start an episode and return its first observation."""
        return self.env.reset() if seed is None else self.env.reset(seed=seed)

    def step(self, action: Any) -> tuple[Observation, float, bool, dict[str, Any]]:
        """Repeat `action` for `frame_skip` control steps; return `(obs, reward, done, info)`."""
        return self.env.step(action)

    def __repr__(self) -> str:
        return f"<ClassicEnv{self.env!r}>"
