"""Gymnasium's vector API over many envs."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Dict
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from dmc2gym.common import checks, gymnasium_vector
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows, Seeds, UserObservation
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.common.gymnasium_vector import AutoresetMode, VectorEnv
from dmc2gym.engine import steering
from dmc2gym.engine.batch import Results
from dmc2gym.engine.frame_lists import FrameLists
from dmc2gym.engine.mixed.engine import make_engine
from dmc2gym.engine.spaces import Space
from dmc2gym.engine.spec import check_old_limit, env_spec, with_own_limit
from dmc2gym.envs.batch_base import BatchBase
from dmc2gym.envs.vector_calls import VectorCalls
from dmc2gym.options import mix
from dmc2gym.options.config import ARRAY_MODES, Config

_NO_LIMIT = -1  # as Gymnasium spells it


class BatchedEnv(VectorCalls, VectorEnv[Any, Any, Any]):
    """Many envs as a Gymnasium `VectorEnv`, from `dmc2gym.make_vec`.

    Attributes:
        num_envs: The length of the first axis of actions, observations and rewards.
        num_threads: How many threads simulate them.
        autoreset_mode: What a step does with an env whose episode has ended.
        single_observation_space: The space of one env's observations.
        single_action_space: The space of one env's actions.

    Example:
        ```python
        import dmc2gym

        envs = dmc2gym.make_vec("cheetah", "run", num_envs=8)
        obs, info = envs.reset(seed=0)
        obs, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())
        assert obs.shape == (8, 17) and rewards.shape == (8,)
        ```
    """

    action_space: Box
    single_action_space: Box
    single_observation_space: Box | Dict

    def __init__(
        self,
        config: Config,
        num_envs: int | None,
        num_threads: int | None,
        autoreset_mode: AutoresetMode | str,
        num_workers: int | None = None,
    ) -> None:
        mode = _check_autoreset_mode(autoreset_mode)
        engine = make_engine(config, num_envs, num_threads, mode, num_workers)
        self._start(engine)
        self.action_space = cast(Box, batch_space(self.single_action_space, self.num_envs))
        self.render_mode = config.render_mode
        self._frame_lists: FrameLists | None = None
        self._steps_by_options = engine.max_episode_steps  # before any limit of Gymnasium's
        self.metadata = {
            "render_modes": list(ARRAY_MODES),
            "render_fps": engine.frames_per_second,
            "autoreset_mode": self.autoreset_mode,
        }
        spec = env_spec(config, engine.max_episode_steps)
        spec.kwargs.update(num_envs=self.num_envs, autoreset_mode=self.autoreset_mode.value)
        self.spec = spec
        super().reset(seed=config.seed)  # which only seeds `np_random`

    @functools.cached_property
    def observation_space(self) -> Space:  # type: ignore[override]
        """Built on demand: its bounds take four times the memory of a batch of frames."""
        return batch_space(self.single_observation_space, self.num_envs)

    @property
    def spec(self) -> EnvSpec | None:
        """What `gymnasium.make_vec` needs to make these envs again."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            check_old_limit(spec, self._steps_by_options)
            limit = self._engine.max_episode_steps
            spec = dataclasses.replace(spec, max_episode_steps=limit, kwargs=dict(spec.kwargs))
            spec = with_own_limit(spec, self._steps_by_options)
        self._spec = spec

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[UserObservation, dict[str, Any]]:
        """Start new episodes.

        Args:
            seed: One number, which gives env `i` the seed `seed + i`, or a list with a seed for
                each env. None lets an env go on with its random stream.
            options: Values of the task, as for `set_attr`, such as `{"speed": speeds}`. They are
                set after its reset, and before the first observation. `{"reset_mask": mask}`,
                with a bool for each env, resets only some of them.

        Returns:
            The observations of all envs, of shape `(num_envs, ...)`, and the infos.
        """
        with self._engine.lock:
            engine = self._engine
            seeds = checks.row_seeds(seed, self.num_envs)
            mask, rows = np.ones(self.num_envs, bool), cast(Rows, ALL_ROWS)
            if isinstance(options, Mapping):
                options = dict(options)
                if (given := options.pop("reset_mask", None)) is not None:
                    mask = self._check_mask(given)
                    rows = np.flatnonzero(mask)
            self._reset_rows(rows, seeds, options)
            self._note_replaced(rows)
            super().reset(seed=seeds[0])
            return engine.observations.read(ALL_ROWS), engine.infos(mask)

    def step(self, actions: ArrayLike) -> Results:
        """Step every env, and treat those whose episodes end as `autoreset_mode` says.

        Args:
            actions: Of shape `(num_envs, *single_action_space.shape)`.

        Returns:
            `(obs, rewards, terminated, truncated, infos)`, each with a row for each env. The infos
                are `discount` and `diverged`.
        """
        engine = self._engine
        with engine.guard.lock:
            return engine.step_and_autoreset(actions)

    def render(self) -> tuple[Any, ...] | None:
        """Draw every env in the `render_mode` that they were made with.

        Returns:
            An array for each env, whose first axes are `(height, width)`. In a mode that ends in
                "_list", a list of them: all since its reset or the last call.
        """
        with self._engine.lock:
            if not self._can_render(self.render_mode):
                return None
            self._engine.check_started(ALL_ROWS)
            if self._frame_lists is not None:
                return self._frame_lists.take()
            cameras = self._engine.cameras
            return tuple(cameras.render(ALL_ROWS, cameras.view(mode=str(self.render_mode))))

    def close(self, **kwargs: object) -> None:
        """Finish any videos, and free the renderer and the threads. Closing again does nothing."""
        VectorEnv.close(self, **kwargs)

    def close_extras(self, **kwargs: object) -> None:
        """What Gymnasium's `close` calls."""
        BatchBase.close(self)

    def _reset_rows(
        self, rows: Rows, seeds: list[int | None], options: Mapping[str, object] | None
    ) -> None:
        steering.reset(self._engine, rows, seeds, self._reset_values(options))

    def _collect_frames(self) -> None:
        self._frame_lists = FrameLists(self._engine, str(self.render_mode))
        self._engine.listeners.append(self._frame_lists)
        self.render_mode = f"{self.render_mode}_list"
        self.metadata["render_modes"].append(self.render_mode)

    def _resume(self, arrays: dict[str, Array]) -> UserObservation:
        return self._engine.observations.read(ALL_ROWS)

    def _check_mask(self, given: ArrayLike) -> Array:
        mask = self._checked_mask("reset_mask", given)
        if not mask.any():
            raise ValueError("reset_mask selects no env. Reset only when mask.any().")
        if not self._engine.clock.started[~mask].all():
            raise ResetNeededError(
                "reset_mask leaves envs unstarted. Call reset() on all envs first."
            )
        return mask


def from_registry(
    domain_name: mix.Tasks = "",  # Gymnasium 0.29 passes none
    task_name: str | None = None,
    num_envs: int = 1,
    *,
    num_threads: int | None = None,
    num_workers: int | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_episode_steps: int | None = None,
    render_mode: str | None = None,
    **options: object,
) -> BatchedEnv:
    """The entry point of `gymnasium.make_vec`, which may add a limit in agent steps."""
    gymnasium_vector.require("gymnasium.make_vec with our vector env")
    frame_mode = render_mode.removesuffix("_list") if isinstance(render_mode, str) else render_mode
    config = mix.for_batch(domain_name, task_name, options | {"render_mode": frame_mode})
    limited = config
    if max_episode_steps not in (None, _NO_LIMIT):
        limit = checks.integer("max_episode_steps", max_episode_steps, 1)
        limited = mix.with_each(config, functools.partial(_within, limit))
    envs = BatchedEnv(limited, num_envs, num_threads, autoreset_mode, num_workers)
    pairs = zip(mix.parts_of(config), envs._engine.parts, strict=True)
    steps = [own.agent_steps(part.sizes.control_timestep) for own, (part, _) in pairs]
    envs._steps_by_options = None if None in steps else max(filter(None, steps))
    if frame_mode != render_mode:
        envs._collect_frames()
    return envs


def _within(agent_steps: int, config: Config) -> Config:
    limit = agent_steps * config.frame_skip
    return dataclasses.replace(config, episode_length=min(limit, config.episode_length or limit))


def _check_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    by_name = {name: each for each in AutoresetMode for name in (each.value, each.name.lower())}
    return by_name[checks.choice("autoreset_mode", mode, list(by_name))]
