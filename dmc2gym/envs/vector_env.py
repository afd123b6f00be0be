"""Gymnasium's vector API over the batched engine."""

import dataclasses
import functools
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dmc2gym.common import checks
from dmc2gym.common.arrays import ALL_ROWS, Array, Observation
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.engine import snapshots, spaces
from dmc2gym.engine.batch import BatchEngine, NotBatchableError, Results
from dmc2gym.engine.spec import env_spec
from dmc2gym.envs.dynamics import VariableDynamics
from dmc2gym.envs.factory import make_vec
from dmc2gym.envs.separate_envs import SeparateEnvs
from dmc2gym.options.config import ARRAY_MODES, Config
from dmc2gym.snapshot import Snapshot


class BatchedEnv(VariableDynamics, VectorEnv[Any, Any, Any]):
    """What `dmc2gym.make_vec` returns for a stock task."""

    def __init__(self, engine: BatchEngine) -> None:
        self._engine, config = engine, engine.config
        self.num_envs, self.num_threads = engine.simulator.num_envs, engine.simulator.num_threads
        self.autoreset_mode, self.render_mode = engine.autoreset_mode, config.render_mode
        self.single_observation_space = spaces.observation_space(config, engine.info)
        self.single_action_space = spaces.action_space(config, engine.info)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = {
            "render_modes": list(ARRAY_MODES),
            "render_fps": engine.frames_per_second,
            "autoreset_mode": self.autoreset_mode,
        }
        spec = env_spec(config, engine.max_episode_steps)
        spec.kwargs.update(num_envs=self.num_envs, autoreset_mode=self.autoreset_mode.value)
        self.spec = spec
        super().reset(seed=config.seed)

    @functools.cached_property
    def observation_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        """Built on demand: its bounds take four times the memory of a batch of frames."""
        return batch_space(self.single_observation_space, self.num_envs)

    @property
    def spec(self) -> Any:
        """What `gymnasium.make_vec` needs to make these envs again."""
        return self._spec

    @spec.setter
    def spec(self, spec: Any) -> None:
        self._spec = spec and dataclasses.replace(
            spec, max_episode_steps=self._engine.max_episode_steps
        )

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start new episodes in all envs, or in those of `options["reset_mask"]`.

        `seed` is one number, which gives env `i` the seed `seed + i`, or a list with one for each
        env, where None lets that env go on with its stream.
        """
        engine, seeds = self._engine, checks.row_seeds(seed, self.num_envs)
        mask = self._check_mask((options or {}).get("reset_mask"))
        engine.reset(ALL_ROWS if mask is None else np.flatnonzero(mask), seeds)
        super().reset(seed=seeds[0])
        return engine.observations.read(ALL_ROWS), engine.infos(ALL_ROWS, mask)

    def step(self, actions: Any) -> Results:
        """Step every env, and treat those whose episodes end as `autoreset_mode` says."""
        engine = self._engine
        return engine.step_and_autoreset(engine.actions.to_controls(actions, (self.num_envs,)))

    def render(self) -> Any:
        """A tuple with one frame for each env."""
        if not self._engine.can_render():
            return None
        self._engine.check_started(ALL_ROWS)
        view = self._engine.view(mode=str(self.render_mode))
        return tuple(self._engine.render(ALL_ROWS, view))

    def snapshot(self) -> Snapshot:
        """Capture every env's episode, generator and model fields."""
        return snapshots.take(self._engine)

    def restore(self, snapshot: Snapshot) -> Observation:
        """Go on from a snapshot of as many envs, or of one for all. Return the observations."""
        snapshots.restore(self._engine, snapshots.read(self._engine, snapshot))
        return self._engine.observations.read(ALL_ROWS)

    def close_extras(self, **kwargs: Any) -> None:
        """What `close` calls: finish any videos and stop the threads."""
        self._engine.close()

    def _check_mask(self, mask: Any) -> Array | None:
        if mask is None:
            return None
        mask = np.asarray(mask)
        if mask.dtype != bool:
            raise TypeError(f"reset_mask must hold True or False for each env, got {mask.dtype}.")
        if mask.shape != (self.num_envs,):
            raise ValueError(f"reset_mask has shape {mask.shape}; give shape ({self.num_envs},).")
        if not mask.any():
            raise ValueError("reset_mask selects no env. Reset only when mask.any().")
        if not self._engine.started[~mask].all():
            raise ResetNeededError(
                "reset_mask leaves envs unstarted. Call reset() on all envs first."
            )
        return mask


def make_vector_env(
    config: Config, num_envs: int, num_threads: int | None, autoreset_mode: AutoresetMode
) -> VectorEnv[Any, Any, Any]:
    try:
        return BatchedEnv(BatchEngine(config, num_envs, num_threads, autoreset_mode))
    except NotBatchableError:
        return SeparateEnvs(config, num_envs, autoreset_mode)


def from_registry(max_episode_steps: int | None = None, **options: Any) -> VectorEnv[Any, Any, Any]:
    """The entry point of `gymnasium.make_vec`, which may add a limit in agent steps."""
    if max_episode_steps is not None:
        names = set(options) - {"num_envs", "num_threads", "autoreset_mode"}
        config = Config.from_options(**{name: options[name] for name in names})
        limit = checks.integer("max_episode_steps", max_episode_steps, 1) * config.frame_skip
        options["episode_length"] = min(limit, config.episode_length or limit)
    return make_vec(**options)
