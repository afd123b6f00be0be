"""The classic Gym API over one env."""

from collections.abc import Mapping
from threading import get_ident
from typing import Any

import dm_env
from numpy.typing import ArrayLike
from typing_extensions import Self, Unpack

from dmc2gym.common import checks
from dmc2gym.common.arrays import Array, UserObservation
from dmc2gym.common.fixed import Fixed
from dmc2gym.common.forwarding import Forwarding
from dmc2gym.engine import spaces
from dmc2gym.engine.base_env import BaseEnv
from dmc2gym.engine.single import SingleEngine
from dmc2gym.engine.spaces import Space
from dmc2gym.engine.spec import env_spec
from dmc2gym.host.libraries import Environment
from dmc2gym.options.config import Config
from dmc2gym.options.keywords import CameraIds, RenderMode, WrapperOptions
from dmc2gym.tasks.sizes import flatten_observation


def _flatten_obs(obs: Mapping[str, ArrayLike]) -> Array:
    """Join the values of a dm_control observation into one vector, in its key order.

    Args:
        obs: Arrays or numbers by name.

    Returns:
        A vector with an entry for each of their numbers.

    Example:
        ```python
        from dmc2gym.wrappers import _flatten_obs

        assert _flatten_obs({"position": [1.0, 2.0], "height": 3.0}).tolist() == [1, 2, 3]
        ```
    """
    return flatten_observation(obs)


class DMCWrapper(BaseEnv[UserObservation], Forwarding):
    """A task with the classic Gym API, to be built directly or subclassed.

    `dmc2gym.make(...).env` is one. Its `_env` is the dm_control environment, on which unknown
    attributes such as `physics` and `task` are looked up. A subclass may override
    `_get_obs(time_step)` to return observations of its own.

    It takes the options of `dmc2gym.make`, in the order of the 2022 class of this name. The seed
    is `task_kwargs["random"]`.

    Attributes:
        action_space: A box of [-1, 1], unless `normalize_actions` is off.
        state_space: The space of `current_state`.
        reward_range: The least and the most that one step can earn.

    Example:
        ```python
        from dmc2gym.wrappers import DMCWrapper


        class VelocitiesOnly(DMCWrapper):
            def _get_obs(self, time_step):
                return time_step.observation["velocity"]


        env = VelocitiesOnly("cartpole", "swingup", task_kwargs={"random": 1})
        assert env.reset().shape == (2,)
        ```
    """

    _engine: SingleEngine
    _forward_to = "_env"

    # Code written for the 2022 class reads these.
    _domain_name = Fixed[str]("Make an env of that domain.")
    _from_pixels = Fixed[bool]("Give from_pixels to make.")
    _channels_first = Fixed[bool]("Give channels_first to make.")
    _height = Fixed[int]("Give height to make.")
    _width = Fixed[int]("Give width to make.")
    _camera_id = Fixed[CameraIds]("Give camera_id to make.")
    _frame_skip = Fixed[int]("Give frame_skip to make.")

    def __init__(
        self,
        domain_name: str,
        task_name: str | None = None,
        task_kwargs: Mapping[str, Any] | None = None,
        visualize_reward: bool = False,
        from_pixels: bool | None = None,
        height: int | None = None,
        width: int | None = None,
        camera_id: CameraIds | None = None,
        frame_skip: int | None = None,
        environment_kwargs: Mapping[str, Any] | None = None,
        channels_first: bool | None = None,
        **options: Unpack[WrapperOptions],
    ) -> None:
        config = Config.for_classic(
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
        engine = SingleEngine(config)
        self._current_state: Array | None = None

        self._domain_name = config.domain_name
        self._from_pixels = config.has_pixels
        self._channels_first = config.channels_first
        self._height = config.height
        self._width = config.width
        self._camera_id = config.camera_id
        self._frame_skip = config.frame_skip
        self._engine = engine

        classic = spaces.classic_spaces()
        state_shape = (engine.sizes.observation_size,)
        self._observation_space: Space = spaces.observation_space(config, engine.sizes, classic)
        self.action_space = spaces.action_space(config, engine.sizes, classic)
        self.state_space = spaces.unbounded_box(state_shape, config.float_type, classic)
        self._seed_spaces(config.seed)

        self.reward_range = spaces.reward_range(config, engine.simulator.task)
        self.render_mode = config.render_mode
        self.spec = env_spec(config, engine.max_episode_steps)
        self.metadata = engine.metadata()
        self.metadata["render.modes"] = list(self.metadata["render_modes"])
        self.metadata["video.frames_per_second"] = self.metadata["render_fps"]

    @property
    def _env(self) -> Environment:
        return self._engine.simulator.env

    @_env.setter
    def _env(self, env: Environment) -> None:
        self._engine.simulator.adopt(env)

    @property
    def observation_space(self) -> Space:
        """The space of the observations. A subclass may assign its own."""
        return self._observation_space

    @observation_space.setter
    def observation_space(self, space: Space) -> None:
        self._observation_space = space

    @property
    def unwrapped(self) -> Self:
        """This object."""
        return self

    @property
    def current_state(self) -> Array | None:
        """The flat state observation, also in a pixel env; None before the first reset."""
        engine = self._engine
        if self._current_state is None and engine.clock.started.item():
            self._current_state = engine.state()
        return self._current_state

    @current_state.setter
    def current_state(self, state: Array | None) -> None:
        self._current_state = state

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Restart the random streams of the task and the spaces.

        Args:
            seed: None draws entropy.

        Returns:
            `[seed]`, as in Gym.
        """
        with self._engine.lock:
            seed = checks.seed(seed)
            self._engine.check_open()
            self._engine.seed(0, seed)
            self._seed_spaces(seed)
            return [seed]

    def reset(self, *, seed: int | None = None) -> UserObservation:
        """Start an episode.

        Args:
            seed: Restarts the task's random stream. Without one, the stream goes on.

        Returns:
            The first observation.
        """
        with self._engine.lock:
            self._current_state = None
            obs = self._engine.reset_one(seed)
            return self._observe(obs, is_first=True)

    def step(self, action: ArrayLike) -> tuple[UserObservation, float, bool, dict[str, Any]]:
        """Repeat an action for `frame_skip` control steps.

        Args:
            action: Of shape `action_space.shape`.

        Returns:
            `(obs, reward, done, info)`. The reward is the sum over the control steps. `info` has
                `discount`, and `internal_state`, the physics state before the step. The last step
                adds `TimeLimit.truncated`, and `on_divergence="truncate"` adds `diverged`.
        """
        engine = self._engine
        guard = engine.guard
        if get_ident() != guard.owner:
            return guard.call_as_owner(_OWN_STEP, self, action)
        try:
            guard.owner_is_stepping = True
            self._current_state = None
            internal_state = engine.simulator.physics_state()
            obs, reward, terminated, truncated, discount, diverged = engine.step_one(action)
            obs = self._observe(obs)
            info = {"internal_state": internal_state, "discount": discount}
            if engine.sizes.infos:
                info |= engine.task_infos_one()
        finally:
            guard.owner_is_stepping = False
        done = terminated or truncated
        if done:
            info["TimeLimit.truncated"] = truncated
        if engine.config.on_divergence == "truncate":
            info["diverged"] = diverged
        return obs, reward, done, info

    def render(
        self,
        mode: RenderMode = "rgb_array",
        height: int | None = None,
        width: int | None = None,
        camera_id: int | str | None = None,
    ) -> UserObservation:
        """Draw the scene.

        Args:
            mode: "rgb_array", "depth_array", "segmentation_array", or "human" for a window.
            height: In pixels; the observation's by default.
            width: In pixels; the observation's by default.
            camera_id: A number or a name; the observation's by default.

        Returns:
            Colours as uint8 `(height, width, 3)`, depths as float32 `(height, width)`, object ids
                and types as int32 `(height, width, 2)`, or None for a window.
        """
        with self._engine.lock:
            return self._engine.picture(mode, height, width, camera_id)

    def _get_obs(self, time_step: dm_env.TimeStep) -> UserObservation:
        return self._engine.observations.read_one()

    def _resume(self, arrays: dict[str, Array]) -> UserObservation:
        self._current_state = None
        return self._observe(self._engine.observations.read_one())

    def _observe(self, obs: UserObservation, is_first: bool = False) -> UserObservation:
        """The engine's `obs`, or else what an overriding `_get_obs` makes of the time step."""
        if type(self)._get_obs is _OWN_GET_OBS and "_get_obs" not in self.__dict__:
            return obs
        observation = self._env.task.get_observation(self._env.physics)
        if is_first:
            return self._get_obs(dm_env.restart(observation))
        _, reward, _, _, discount, _ = self._engine.latest_one()
        step_type = dm_env.StepType.MID if self._engine.clock.is_running() else dm_env.StepType.LAST
        return self._get_obs(dm_env.TimeStep(step_type, reward, discount, observation))

    def _seed_spaces(self, seed: int | None) -> None:
        for space in (self.action_space, self.observation_space, self.state_space):
            space.seed(seed)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}<{self.spec.id}>>"


# A program may also replace these on the class itself.
_OWN_GET_OBS = DMCWrapper._get_obs
_OWN_STEP = DMCWrapper.step
