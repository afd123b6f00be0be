"""What `dmc2gym.make` returns: a `DMCWrapper` behind the attributes of Gym's `TimeLimit`."""

import math
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from dmc2gym.common import checks
from dmc2gym.common.arrays import UserObservation
from dmc2gym.common.forwarding import Forwarding
from dmc2gym.envs.dmc_wrapper import DMCWrapper
from dmc2gym.options.config import Config

# To a type checker it has the attributes that it forwards.
if TYPE_CHECKING:
    _Base = DMCWrapper
else:
    _Base = Forwarding


class ClassicEnv(_Base):
    """A task with the classic Gym API, from `dmc2gym.make`.

    Attributes:
        env: The `DMCWrapper` that does the work. It lends this env all its other attributes, such
            as `action_space`, `observation_space`, `physics`, `render` and `snapshot`.

    Example:
        ```python
        import dmc2gym

        env = dmc2gym.make("cartpole", "swingup", frame_skip=8)
        obs = env.reset()
        done = False
        while not done:
            obs, reward, done, info = env.step(env.action_space.sample())
        assert env._elapsed_steps == env._max_episode_steps == 125
        ```
    """

    def __init__(self, config: Config) -> None:
        self.env = DMCWrapper._from_config(config)

    @property
    def _max_episode_steps(self) -> int | None:
        return self._engine.max_episode_steps

    @_max_episode_steps.setter
    def _max_episode_steps(self, steps: int) -> None:
        engine = self._engine
        steps = checks.integer("_max_episode_steps", steps, 1)
        engine.check_open()
        engine.clock.set_length(steps * engine.config.frame_skip)

    @property
    def _elapsed_steps(self) -> int | None:
        """Steps since the last reset. Planners set it back after trying actions out."""
        engine = self._engine
        engine.simulator.notice_patches()
        if not engine.clock.started.item():
            return None
        return math.ceil(engine.clock.steps.item() / engine.config.frame_skip)

    @_elapsed_steps.setter
    def _elapsed_steps(self, steps: int) -> None:
        engine = self._engine
        steps = checks.integer("_elapsed_steps", steps, 0)
        engine.rewind(steps * engine.config.frame_skip)

    def reset(self, *, seed: int | None = None) -> UserObservation:
        """Start an episode.

        Args:
            seed: Restarts the task's random stream. Without one, the stream goes on.

        Returns:
            The first observation.
        """
        return self.env.reset() if seed is None else self.env.reset(seed=seed)

    def step(self, action: ArrayLike) -> tuple[UserObservation, float, bool, dict[str, Any]]:
        """Repeat an action for `frame_skip` control steps.

        Args:
            action: Of shape `action_space.shape`.

        Returns:
            `(obs, reward, done, info)`, as from `DMCWrapper.step`.
        """
        return self.env.step(action)

    def __repr__(self) -> str:
        return f"<ClassicEnv{self.env!r}>"
