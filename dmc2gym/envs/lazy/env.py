"""The env that builds its simulator at the first reset."""

import dataclasses
import random
from collections import OrderedDict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from easydict import EasyDict
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from dmc2gym.common import checks, seeds
from dmc2gym.common.arrays import WHOLE, Array, UserObservation, from_leaves, leaves
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.engine import spaces
from dmc2gym.engine.base_env import BaseEnv, engine_of
from dmc2gym.engine.memory import check_memory
from dmc2gym.engine.spaces import Space
from dmc2gym.envs.lazy.normalizers import RewardNormalizer
from dmc2gym.envs.lazy.settings import Settings
from dmc2gym.envs.lazy.shaping import Shaper
from dmc2gym.snapshot import Snapshot, contents, section
from dmc2gym.tasks import registry
from dmc2gym.tasks.task import Task

if TYPE_CHECKING:
    from dmc2gym.engine.engine import Engine


class Timestep(NamedTuple):
    """What `DMC2GymEnv.step` returns. The reward is a float32 array of shape `(1,)`."""

    obs: UserObservation
    reward: Array
    done: bool
    info: dict[str, Any]


class DMC2GymEnv(BaseEnv[UserObservation]):
    """A task in the shape of a DI-engine env.

    The constructor only checks `cfg`: the spaces are final, the env pickles, and the first
    `reset()` builds the simulator. A snapshot adds the episode's return, stacks and normalisers.

    Args:
        cfg: A dict or an `EasyDict` with `domain_name`, `task_name`, any options of `dmc2gym.make`,
            and DI-engine's own keys, such as `warp_frame`, `scale` and `clip_rewards`.

    Example:
        ```python
        import dmc2gym

        env = dmc2gym.DMC2GymEnv({"domain_name": "cartpole", "task_name": "balance"})
        env.seed(0, dynamic_seed=False)
        obs = env.reset()
        obs, reward, done, info = env.step(env.random_action())
        assert obs.shape == (5,) and reward.shape == (1,)
        ```
    """

    _built_engine: "Engine"  # that of `_env`, while there is one

    def __init__(self, cfg: Mapping[str, Any]) -> None:
        if not isinstance(cfg, Mapping):
            raise TypeError(f"cfg must be a dict or an EasyDict, got {cfg!r}.")
        self._cfg = EasyDict(dict(cfg))
        self._settings = Settings.from_cfg(cfg)
        self._make_spaces()

        self._env: Any = None  # a classic env, perhaps under `RecordVideo`; DI-engine renders it
        self._seed: int | None = None
        self._dynamic_seed = True
        self._episode_return = 0.0
        self._reward_normalizer: RewardNormalizer | None = None
        self._replay_path: Path | None = None
        self._recording_to: Path | None = None
        if cfg.get("replay_path") is not None:
            self.enable_save_replay(cfg["replay_path"])

    @property
    def observation_space(self) -> Space:
        """The space of the observations, after DI-engine's keys have shaped them."""
        return self._observation_space

    @property
    def action_space(self) -> Box:
        """A box of [-1, 1], unless `normalize_actions` is off."""
        return self._action_space

    @property
    def state_space(self) -> Box:
        """The space of the physics state, which each step gives as `info["internal_state"]`."""
        return self._state_space

    @property
    def reward_space(self) -> Box:
        """A box of shape `(1,)`."""
        return self._reward_space

    def seed(self, seed: int, dynamic_seed: bool = True) -> None:
        """Seed `random`, `np.random` and the action space now, and the task at each reset.

        Args:
            seed: The first part of the task's seed.
            dynamic_seed: Whether each reset adds `100 * np.random.randint(1, 1000)` to it. Without
                that, every episode starts alike.
        """
        seed = checks.given_seed(seed)
        self._dynamic_seed = checks.flag("dynamic_seed", dynamic_seed)
        self._seed = seed
        random.seed(seed)
        np.random.seed(seeds.for_random_state(seed))
        self._action_space.seed(seed)

    def reset(self) -> UserObservation:
        """Start an episode, building the simulator if there is none.

        Returns:
            The first observation.
        """
        self._build()
        seed = self._seed
        if seed is not None and self._dynamic_seed:
            is_short = seed <= checks.MAX_SEED
            seed += 100 * int(np.random.randint(1, 1000))
            if is_short:
                seed %= checks.MAX_SEED + 1
        with self._engine.lock:
            try:
                return self._begin(self._env.reset(seed=seed))
            except BaseException:
                self._abort()
                raise

    def step(self, action: ArrayLike) -> Timestep:
        """Repeat an action for `frame_skip` control steps.

        Args:
            action: Of shape `action_space.shape`.

        Returns:
            `(obs, reward, done, info)`, as a named tuple. The last step's
                `info["eval_episode_return"]` is the sum of the task's own, unshaped rewards.
        """
        engine = self._engine
        with engine.lock:
            steps_before = engine.clock.num_ticks
            try:
                return self._shape_step(*self._env.step(action))
            except BaseException:
                # Once the env has moved, the return and the stacks would miss this step.
                if engine.clock.num_ticks != steps_before and not engine.clock.diverged.item():
                    self._abort()
                raise

    def random_action(self) -> Array:
        """Draw an action from the action space.

        Returns:
            A float32 array of shape `action_space.shape`.
        """
        return self._action_space.sample().astype(np.float32)

    def enable_save_replay(self, replay_path: PathLike | None = "./video") -> None:
        """From the next reset on, write each episode to an mp4.

        Args:
            replay_path: The folder for the videos, which is created if it is missing.
        """
        folder = "./video" if replay_path is None else replay_path
        self._replay_path = prepare_folder(folder, "videos")

    def close(self) -> None:
        """Finish any video and drop the simulator. A later `reset()` builds it again."""
        try:
            if self._env is not None:
                self._env.close()
        finally:
            self._recording_to = None
            self._env = None
            vars(self).pop("_built_engine", None)

    def __repr__(self) -> str:
        return f"DMC2GymEnv({self._settings.config.name})"

    @property
    def _engine(self) -> "Engine":  # type: ignore[override]
        if self._env is None:
            raise ResetNeededError.because_episode()
        return self._built_engine

    def _lend_engine(self) -> "Engine":
        raise TypeError("DMC2GymEnv replaces its simulator. For videos use enable_save_replay().")

    def _save_own_state(self) -> dict[str, Array]:
        own = {"return": np.array(self._episode_return)}
        normalizer = self._reward_normalizer
        if normalizer is not None:
            own["reward"] = np.append(normalizer.moments.save(), normalizer.discounted_return)
        for key, shaper in self._shapers.items():
            own |= {f"obs:{key}/{name}": array for name, array in shaper.save().items()}
        return {f"shaping/{name}": array[None] for name, array in own.items()}

    def _engine_for(self, snapshot: Snapshot) -> "Engine":
        contents(snapshot, self._settings.config.name, num_envs=1)  # refused before it is built
        self._build()
        return self._engine

    def _resume(self, arrays: dict[str, Array]) -> UserObservation:
        self._begin(self._env.unwrapped._resume(arrays))
        own = {name: rows[0, ...] for name, rows in section(arrays, "shaping").items()}
        self._episode_return = float(own.get("return", 0.0))
        if self._reward_normalizer is not None and "reward" in own:
            self._reward_normalizer.moments.load(own["reward"][:-1])
            self._reward_normalizer.discounted_return = float(own["reward"][-1])
        for key, shaper in self._shapers.items():
            shaper.load(section(own, f"obs:{key}"))
        return from_leaves({key: shaper.current() for key, shaper in self._shapers.items()})

    def _make_spaces(self) -> None:
        settings = self._settings
        config = settings.config
        task = registry.find(config.domain_name, config.task_name)
        sizes = config.sizes()
        sizes.check_cameras(config.cameras, bool(config.pictures))
        stacked = dataclasses.replace(config, frame_stack=settings.frame_stack)
        check_memory(stacked, sizes, num_envs=1)

        classic = spaces.classic_spaces()
        boxes = leaves(spaces.observation_space(config, sizes, classic))
        self._shapers = {key: Shaper(settings, key, box) for key, box in boxes.items()}
        shaped = OrderedDict((key, each.space(classic)) for key, each in self._shapers.items())
        self._observation_space = shaped[WHOLE] if WHOLE in shaped else classic.Dict(shaped)
        self._action_space = spaces.action_space(config, sizes, classic)
        self._action_space.seed(config.seed)
        self._state_space = spaces.unbounded_box((sizes.state_size,), config.float_type, classic)
        self._reward_space: Box = classic.Box(*_reward_bounds(settings, task), (1,), np.float32)

    def _build(self) -> None:
        if self._env is not None and self._built_engine.closed:  # by a `close` that was cut short
            self.close()
        if self._env is None:
            from dmc2gym.envs.classic_env import ClassicEnv

            env = ClassicEnv(self._settings.config)
            self._built_engine = engine_of(env)
            self._env = env
        if self._replay_path is not None and self._replay_path != self._recording_to:
            self._start_recording(self._replay_path)

    def _begin(self, obs: UserObservation) -> UserObservation:
        discount = self._settings.reward_discount
        self._episode_return = 0.0
        self._reward_normalizer = None if discount is None else RewardNormalizer(discount)
        return self._shape(obs, Shaper.first)

    def _shape_step(
        self, obs: UserObservation, reward: float, done: bool, info: dict[str, Any]
    ) -> Timestep:
        self._episode_return += reward
        if done:
            info["eval_episode_return"] = self._episode_return
        if self._settings.clip_rewards:
            reward = float(np.sign(reward))
        if self._reward_normalizer is not None:
            reward = self._reward_normalizer(reward)
        return Timestep(self._shape(obs, Shaper.next), np.array([reward], np.float32), done, info)

    def _start_recording(self, folder: Path) -> None:
        from dmc2gym.video.record_video import RecordVideo

        if self._recording_to is not None:
            self._env = self._env._stop_recording()
        self._env = RecordVideo(self._env, folder)
        self._recording_to = folder

    def _shape(
        self, obs: UserObservation, method: Callable[[Shaper, Array], Array]
    ) -> UserObservation:
        if WHOLE in self._shapers:
            return method(self._shapers[WHOLE], obs)
        return {key: method(shaper, obs[key]) for key, shaper in self._shapers.items()}


def _reward_bounds(settings: Settings, task: Task) -> tuple[float, float]:
    low, high = spaces.reward_range(settings.config, task)
    if settings.reward_discount is not None:
        return (-np.inf if low < 0 else 0.0), np.inf
    if settings.clip_rewards:
        return float(np.sign(low)), 1.0
    return low, high
