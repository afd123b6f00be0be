"""What `dmc2gym.make` returns: a `DMCWrapper` behind the attributes of Gym's `TimeLimit`."""

from typing import Any

from dmc2gym import checks
from dmc2gym.arrays import ONLY_ROW, Observation
from dmc2gym.config import Config
from dmc2gym.wrappers.dmc_wrapper import DMCWrapper
from dmc2gym.wrappers.forwarding import Forwarding


class ClassicEnv(Forwarding):
    """A suite task with the classic Gym API. Other attributes are those of `env`."""

    def __init__(self, config: Config) -> None:
        self.env = DMCWrapper._from_config(config)
        self._steps: int | None = None

    @property
    def _max_episode_steps(self) -> int | None:
        return self.env._engine.max_episode_steps

    @property
    def _elapsed_steps(self) -> int | None:
        """Steps since the last reset. Planners set it back after trying actions out."""
        return self._steps

    @_elapsed_steps.setter
    def _elapsed_steps(self, steps: int) -> None:
        steps = checks.integer("_elapsed_steps", steps, 0)
        if self._steps is None or self.env._engine.closed:
            self.env._engine.check_running(ONLY_ROW)
        self.env._engine.rewind(ONLY_ROW, steps)
        self._steps = steps

    def reset(self, *, seed: int | None = None) -> Observation:
        """Start an episode and return its first observation."""
        obs = self.env.reset() if seed is None else self.env.reset(seed=seed)
        self._steps = 0
        return obs

    def step(self, action: Any) -> tuple[Observation, float, bool, dict[str, Any]]:
        """Repeat `action` for `frame_skip` control steps; return `(obs, reward, done, info)`."""
        result = self.env.step(action)
        self._steps = (self._steps or 0) + 1
        return result

    def __repr__(self) -> str:
        return f"<ClassicEnv{self.env!r}>"
