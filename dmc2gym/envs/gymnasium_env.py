"""The Gymnasium API over one env."""

import dataclasses
from threading import get_ident
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box
from numpy.typing import ArrayLike
from typing_extensions import Self, Unpack

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array, UserObservation
from dmc2gym.engine import spaces
from dmc2gym.engine.base_env import BaseEnv
from dmc2gym.engine.single import SingleEngine
from dmc2gym.engine.spec import check_old_limit, env_spec, with_own_limit
from dmc2gym.host.libraries import Environment, Physics, control
from dmc2gym.options.config import RENDER_MODES, Config
from dmc2gym.options.keywords import Options


class GymnasiumEnv(BaseEnv[UserObservation], gymnasium.Env[UserObservation, ArrayLike]):
    """A task as a `gymnasium.Env`, from `gymnasium.make` or `dmc2gym.make(..., api="gymnasium")`.

    It takes the options of `dmc2gym.make`.

    Example:
        ```python
        import gymnasium

        env = gymnasium.make("dmc2gym:dmc2gym/walker-walk-v0", frame_skip=2)
        obs, info = env.reset(seed=0)
        obs, reward, terminated, truncated, info = env.step(env.action_space.sample())
        assert obs.shape == (24,)
        ```
    """

    metadata = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012 - each instance gets its own
    action_space: Box
    _engine: SingleEngine

    def __init__(
        self, domain_name: str, task_name: str | None = None, **options: Unpack[Options]
    ) -> None:
        config = Config.from_options(domain_name, task_name, **options)
        self._start(SingleEngine(config))
        self.spec = env_spec(config, self._engine.max_episode_steps)

    @classmethod
    def _over(cls, env: Environment, config: Config) -> Self:
        """Over the user's own dm_control environment, which no spec could make again."""
        wrapper = cls.__new__(cls)
        wrapper._start(SingleEngine(config, env))
        wrapper.spec = None
        return wrapper

    def _start(self, engine: SingleEngine) -> None:
        config = engine.config
        self._engine = engine
        self.observation_space = spaces.observation_space(config, engine.sizes)
        self.action_space = spaces.action_space(config, engine.sizes)
        self.metadata = engine.metadata()
        self.render_mode = config.render_mode
        super().reset(seed=config.seed)  # which only seeds `np_random`

    @property
    def spec(self) -> EnvSpec | None:
        """What `gymnasium.make` needs to make this env again."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # gymnasium.make assigns a spec without a length, expecting a TimeLimit wrapper to add it.
        # Ours also has the options in types that JSON can store.
        own = env_spec(self._engine.config, self._engine.max_episode_steps)
        if spec is not None:
            check_old_limit(spec, own.max_episode_steps)
            limit = own.max_episode_steps
            spec = dataclasses.replace(spec, max_episode_steps=limit, kwargs=own.kwargs)
            spec = with_own_limit(spec, limit)
        self._spec = spec

    @property
    def physics(self) -> Physics:
        """dm_control's live `Physics`. Edits to it act as they do in dm_control."""
        return self._engine.simulator.env.physics

    @property
    def task(self) -> control.Task:
        """dm_control's live task object."""
        return self._engine.simulator.env.task

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[UserObservation, dict[str, Any]]:
        """Start an episode.

        Args:
            seed: Restarts the task's random stream. Without one, the stream goes on.
            options: Part of Gymnasium's API. A single env has none, and refuses any.

        Returns:
            The first observation, and an info with the same keys as a step's.
        """
        if options:
            raise ValueError(
                f"reset takes no options, got {options!r}. Set the attributes of "
                "env.unwrapped.task, or edit env.unwrapped.physics."
            )
        with self._engine.lock:
            obs = self._engine.reset_one(seed)
            super().reset(seed=checks.seed(seed))
            return obs, {"discount": 1.0, "diverged": False} | self._engine.task_infos_one()

    def step(self, action: ArrayLike) -> tuple[UserObservation, float, bool, bool, dict[str, Any]]:
        """Repeat an action for `frame_skip` control steps.

        Args:
            action: Of shape `action_space.shape`.

        Returns:
            `(obs, reward, terminated, truncated, info)`. The reward is the sum over the control
                steps, and `info` has `discount`, `diverged` and those of the task's form.
        """
        engine = self._engine
        guard = engine.guard
        if get_ident() != guard.owner:
            return guard.call_as_owner(GymnasiumEnv.step, self, action)
        try:
            guard.owner_is_stepping = True
            obs, reward, terminated, truncated, discount, diverged = engine.step_one(action)
            info = {"discount": discount, "diverged": diverged}
            if engine.sizes.infos:
                info |= engine.task_infos_one()
        finally:
            guard.owner_is_stepping = False
        return obs, reward, terminated, truncated, info

    def render(self) -> UserObservation:
        """Draw the scene in the `render_mode` that the env was made with.

        Returns:
            An array whose first axes are `(height, width)`, or None for a window.
        """
        with self._engine.lock:
            mode = self.render_mode
            return self._engine.picture(mode) if self._can_render(mode) else None

    def _resume(self, arrays: dict[str, Array]) -> UserObservation:
        return self._engine.observations.read_one()
