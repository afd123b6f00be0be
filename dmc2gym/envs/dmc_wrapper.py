"""The classic Gym API over one env."""

from collections.abc import Mapping
from typing import Any, Self

import dm_env

from dmc2gym.common import checks
from dmc2gym.common.arrays import ONLY_ROW, Array, Observation
from dmc2gym.common.forwarding import Forwarding
from dmc2gym.engine import snapshots, spaces
from dmc2gym.engine.single import SingleEngine
from dmc2gym.engine.spec import env_spec
from dmc2gym.options.config import Config
from dmc2gym.sim.single import flatten_observation
from dmc2gym.snapshot import Snapshot


def _flatten_obs(obs: Mapping[str, Any]) -> Array:
    """Join the values of a dm_control observation into one vector, in its key order."""
    return flatten_observation(obs)


class DMCWrapper(Forwarding):
    """A suite task with the classic Gym API. `dmc2gym.make(...).env` is one.

    `_env` is the dm_control environment, and unknown attributes are looked up on it. The seed is
    `task_kwargs["random"]`. Further keywords are the options of `dmc2gym.make`. A subclass may
    override `_get_obs(time_step)` to return observations of its own.
    """

    _forward_to = "_env"

    def __init__(
        self,
        domain_name: str,
        task_name: str | None = None,
        task_kwargs: Mapping[str, Any] | None = None,
        visualize_reward: bool = False,
        from_pixels: bool | None = None,
        height: int | None = None,
        width: int | None = None,
        camera_id: int | str | None = None,
        frame_skip: int | None = None,
        environment_kwargs: Mapping[str, Any] | None = None,
        channels_first: bool | None = None,
        **options: Any,
    ) -> None:
        config = Config.from_options(
            domain_name,
            task_name,
            task_kwargs=task_kwargs,
            visualize_reward=visualize_reward or False,  # old callers pass {} for no
            from_pixels=from_pixels,
            height=height,
            width=width,
            camera_id=camera_id,
            frame_skip=frame_skip,
            environment_kwargs=environment_kwargs,
            channels_first=channels_first,
            **options,
        )
        self._start(config)

    @classmethod
    def _from_config(cls, config: Config) -> Self:
        wrapper = cls.__new__(cls)
        wrapper._start(config)
        return wrapper

    def _start(self, config: Config) -> None:
        engine = self._engine = SingleEngine(config)
        self._current_state: Array | None = None
        self._from_pixels, self._channels_first = config.has_pixels, config.channels_first
        self._height, self._width = config.height, config.width
        self._camera_id, self._frame_skip = config.camera_id, config.frame_skip

        classic = spaces.classic_spaces()
        self._observation_space = spaces.observation_space(config, engine.info, classic)
        self.action_space = spaces.action_space(config, engine.info, classic)
        size = engine.info.observation_size
        self.state_space = spaces.unbounded_box((size,), config.dtype, classic)
        self.reward_range = spaces.reward_range(config)
        self.render_mode, self.spec = config.render_mode, env_spec(config, engine.max_episode_steps)
        self.metadata = engine.metadata()
        self.metadata["render.modes"] = list(self.metadata["render_modes"])
        self.metadata["video.frames_per_second"] = self.metadata["render_fps"]
        self._seed_spaces(config.seed)

    @property
    def _env(self) -> Any:
        return self._engine.simulator.env

    @_env.setter
    def _env(self, env: Any) -> None:
        self._engine.simulator.adopt(env)

    @property
    def observation_space(self) -> Any:
        """The space of the observations. A subclass may assign its own."""
        return self._observation_space

    @observation_space.setter
    def observation_space(self, space: Any) -> None:
        self._observation_space = space

    @property
    def unwrapped(self) -> Self:
        """This object."""
        return self

    @property
    def current_state(self) -> Array | None:
        """The flat state observation, also in a pixel env; None before the first reset."""
        engine = self._engine
        if self._current_state is None and engine.started[ONLY_ROW]:
            self._current_state = engine.simulator.observe(ONLY_ROW).astype(engine.config.dtype)
        return self._current_state

    @current_state.setter
    def current_state(self, state: Array | None) -> None:
        self._current_state = state

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Restart the random streams of the task and the spaces. None draws entropy."""
        seed = checks.seed(seed)
        self._engine.check_open()
        self._engine.simulator.seed(ONLY_ROW, seed)
        self._seed_spaces(seed)
        return [seed]

    def reset(self, *, seed: int | None = None) -> Observation:
        """Start an episode and return its first observation."""
        self._engine.reset(ONLY_ROW, [checks.seed(seed)])
        return self._observe(first=True)

    def step(self, action: Any) -> tuple[Observation, float, bool, dict[str, Any]]:
        """Repeat `action` for `frame_skip` control steps; return `(obs, reward, done, info)`."""
        engine = self._engine
        controls = engine.actions.to_controls(action)
        info: dict[str, Any] = {"internal_state": engine.simulator.physics_state()}
        engine.step(controls, ONLY_ROW)
        info["discount"] = engine.discount.item()
        done = not engine.num_running
        if done:
            info["TimeLimit.truncated"] = engine.truncated.item()
        if engine.config.on_divergence == "truncate":
            info["diverged"] = engine.diverged.item()
        return self._observe(), engine.reward.item(), done, info

    def render(
        self,
        mode: str = "rgb_array",
        height: int | None = None,
        width: int | None = None,
        camera_id: int | str | None = None,
    ) -> Array | None:
        """Return a `(height, width, 3)` frame, or a depth map, or show the scene in a window."""
        return self._engine.picture(mode, height, width, camera_id)

    def snapshot(self) -> Snapshot:
        """Capture the episode, the task's generator, and every edit to the model."""
        return snapshots.take(self._engine)

    def restore(self, snapshot: Snapshot) -> Observation:
        """Go on from a snapshot of one env of this task. Return the observation there."""
        self._engine.restore(snapshots.read(self._engine, snapshot))
        return self._observe()

    def close(self) -> None:
        """Finish any video and free the renderer."""
        self._engine.close()

    def _get_obs(self, time_step: Any) -> Observation:
        return self._engine.observations.read(ONLY_ROW)

    def _observe(self, first: bool = False) -> Observation:
        engine, self._current_state = self._engine, None
        if type(self)._get_obs is DMCWrapper._get_obs:
            return engine.observations.read(ONLY_ROW)
        observation = self._env.task.get_observation(self._env.physics)
        if first:
            return self._get_obs(dm_env.restart(observation))
        step_type = dm_env.StepType.MID if engine.num_running else dm_env.StepType.LAST
        reward, discount = engine.reward.item(), engine.discount.item()
        return self._get_obs(dm_env.TimeStep(step_type, reward, discount, observation))

    def _seed_spaces(self, seed: int | None) -> None:
        for space in (self.action_space, self.observation_space, self.state_space):
            space.seed(seed)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}<{self.spec.id}>>"
