"""The env that builds its simulator at the first reset."""

import dataclasses
import random
from collections import OrderedDict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from easydict import EasyDict

from dmc2gym.common import checks
from dmc2gym.common.arrays import WHOLE, Array, Observation, from_leaves, leaves
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.engine import spaces
from dmc2gym.engine.memory import check_memory
from dmc2gym.envs.lazy.normalizers import RewardNormalizer
from dmc2gym.envs.lazy.settings import Settings
from dmc2gym.envs.lazy.shaping import Shaper
from dmc2gym.options.config import Config
from dmc2gym.snapshot import Snapshot, contents, section
from dmc2gym.tasks import registry
from dmc2gym.tasks.sizes import Sizes


class Timestep(NamedTuple):
    """What `DMC2GymEnv.step` returns."""

    obs: Observation
    reward: Array
    done: bool
    info: dict[str, Any]


class DMC2GymEnv:
    """A suite task in the shape of a DI-engine env.

    `cfg` is a dict or an `EasyDict` with `domain_name`, `task_name`, any options of `dmc2gym.make`,
    and DI-engine's own keys. The constructor only checks it: the spaces are final, the env pickles,
    and the first `reset()` builds the simulator.
    """

    def __init__(self, cfg: Mapping[str, Any]) -> None:
        if not isinstance(cfg, Mapping):
            raise TypeError(f"cfg must be a dict or an EasyDict, got {cfg!r}.")
        settings = self._settings = Settings.from_cfg(cfg)
        self._cfg = EasyDict(dict(cfg))
        config, classic = settings.config, spaces.classic_spaces()
        info = _task_info(config)
        info.check_camera(config.camera_id, config.has_pixels)
        check_memory(
            dataclasses.replace(config, frame_stack=settings.frame_stack), info, num_envs=1
        )

        inner_space = spaces.observation_space(config, info, classic)
        boxes = leaves(inner_space)
        self._shapers = {key: Shaper(settings, key, box) for key, box in boxes.items()}
        shaped = OrderedDict((key, each.space(classic)) for key, each in self._shapers.items())
        self._observation_space = shaped[WHOLE] if WHOLE in shaped else classic.Dict(shaped)
        self._action_space = spaces.action_space(config, info, classic)
        self._action_space.seed(config.seed)
        self._state_space = spaces.unbounded_box((info.state_size,), config.dtype, classic)
        self._reward_space = classic.Box(*_reward_bounds(settings), (1,), np.float32)

        self._env: Any = None
        self._seed: int | None = None
        self._dynamic_seed = True
        self._episode_return = 0.0
        self._reward_normalizer: RewardNormalizer | None = None
        self._replay_path: Path | None = None
        self._recording_to: Path | None = None
        if cfg.get("replay_path") is not None:
            self.enable_save_replay(cfg["replay_path"])

    @property
    def observation_space(self) -> Any:
        """The space of the observations, after DI-engine's keys have shaped them."""
        return self._observation_space

    @property
    def action_space(self) -> Any:
        """A box of [-1, 1], unless `normalize_actions` is off."""
        return self._action_space

    @property
    def state_space(self) -> Any:
        """The space of the physics state, which each step gives as `info["internal_state"]`."""
        return self._state_space

    @property
    def reward_space(self) -> Any:
        """A box of shape `(1,)`."""
        return self._reward_space

    def seed(self, seed: int, dynamic_seed: bool = True) -> None:
        """Seed `random`, `np.random` and the action space now, and the task at each reset.

        A reset seeds the task with `seed + 100 * np.random.randint(1, 1000)`, or with `seed` alone
        when `dynamic_seed` is off.
        """
        seed = checks.given_seed(seed)
        self._seed, self._dynamic_seed = seed, checks.flag("dynamic_seed", dynamic_seed)
        random.seed(seed)
        np.random.seed(seed)
        self._action_space.seed(seed)

    def reset(self) -> Observation:
        """Start an episode, building the simulator if there is none, and return its observation."""
        self._build()
        seed = self._seed
        if seed is not None and self._dynamic_seed:
            seed = (seed + 100 * int(np.random.randint(1, 1000))) % (checks.MAX_SEED + 1)
        return self._begin(self._env.reset(seed=seed))

    def step(self, action: Any) -> Timestep:
        """Take a step. The last one's `info["eval_episode_return"]` sums the task's own rewards."""
        if self._env is None:
            raise ResetNeededError.because_episode()
        obs, reward, done, info = self._env.step(action)
        self._episode_return += reward
        if done:
            info["eval_episode_return"] = self._episode_return
        if self._settings.clip_rewards:
            reward = float(np.sign(reward))
        if self._reward_normalizer is not None:
            reward = self._reward_normalizer(reward)
        return Timestep(self._shape(obs, Shaper.next), np.array([reward], np.float32), done, info)

    def random_action(self) -> Array:
        """Draw a float32 action from the action space."""
        return self._action_space.sample().astype(np.float32)

    def enable_save_replay(self, replay_path: PathLike | None = "./video") -> None:
        """From the next reset on, write each episode to an mp4 in the folder `replay_path`."""
        self._replay_path = prepare_folder(
            "./video" if replay_path is None else replay_path, "videos"
        )

    def snapshot(self) -> Snapshot:
        """Capture the episode, with its return, stacks and normalisers, but no global generator."""
        if self._env is None:
            raise ResetNeededError.because_episode()
        from dmc2gym.engine import snapshots

        own = {"return": np.array(self._episode_return)}
        if self._reward_normalizer is not None:
            normalizer = self._reward_normalizer
            own["reward"] = np.append(normalizer.moments.save(), normalizer.discounted_return)
        for key, shaper in self._shapers.items():
            own |= {f"obs:{key}/{name}": array for name, array in shaper.save().items()}
        extras = {f"shaping/{name}": array[None] for name, array in own.items()}
        return snapshots.take(self._env.unwrapped._engine, extras)

    def restore(self, snapshot: Snapshot) -> Observation:
        """Go on from a snapshot of one env of this task. Return the observation there."""
        arrays = contents(snapshot, self._settings.config.name, num_envs=1)
        self._build()
        self._begin(self._env.restore(snapshot))
        own = {name: rows[0, ...] for name, rows in section(arrays, "shaping").items()}
        self._episode_return = float(own.get("return", 0.0))
        if self._reward_normalizer is not None and "reward" in own:
            self._reward_normalizer.moments.load(own["reward"][:-1])
            self._reward_normalizer.discounted_return = float(own["reward"][-1])
        for key, shaper in self._shapers.items():
            shaper.load(section(own, f"obs:{key}"))
        return from_leaves({key: shaper.current() for key, shaper in self._shapers.items()})

    def close(self) -> None:
        """Finish any video and drop the simulator. A later `reset()` builds it again."""
        env, self._env, self._recording_to = self._env, None, None
        if env is not None:
            env.close()

    def __repr__(self) -> str:
        return f"DMC2GymEnv({self._settings.config.name})"

    def _build(self) -> None:
        if self._env is None:
            from dmc2gym.envs.classic_env import ClassicEnv

            self._env = ClassicEnv(self._settings.config)
        if self._replay_path != self._recording_to:
            self._start_recording()

    def _begin(self, obs: Any) -> Observation:
        discount, self._episode_return = self._settings.reward_discount, 0.0
        self._reward_normalizer = None if discount is None else RewardNormalizer(discount)
        return self._shape(obs, Shaper.first)

    def _start_recording(self) -> None:
        from dmc2gym.video.record_video import RecordVideo

        if self._recording_to is not None:
            self._env = self._env._stop_recording()
        assert self._replay_path is not None
        self._env, self._recording_to = RecordVideo(self._env, self._replay_path), self._replay_path

    def _shape(self, obs: Any, method: Callable[[Shaper, Array], Array]) -> Observation:
        if WHOLE in self._shapers:
            return method(self._shapers[WHOLE], obs)
        return {key: method(shaper, obs[key]) for key, shaper in self._shapers.items()}


def _task_info(config: Config) -> Sizes:
    info = registry.find(config.domain_name, config.task_name).sizes
    if info is not None and not config.task_kwargs and not config.environment_kwargs:
        return info
    # The catalogue can't know these sizes, so the task is loaded once to be measured.
    from dmc2gym.sim import loading

    return Sizes.measure(loading.load(config, config.seed))


def _reward_bounds(settings: Settings) -> tuple[float, float]:
    low, high = spaces.reward_range(settings.config)
    if settings.reward_discount is not None:
        return (-np.inf if low < 0 else 0.0), np.inf
    if settings.clip_rewards:
        return float(np.sign(low)), 1.0
    return low, high
