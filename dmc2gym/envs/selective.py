"""Resetting and stepping chosen envs of a batch, with no autoreset."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from dmc2gym.common import checks
from dmc2gym.common.arrays import ALL_ROWS, Array, Observation, Rows
from dmc2gym.envs import factory
from dmc2gym.options.config import Config
from dmc2gym.options.mix import MixedConfig, Tasks

if TYPE_CHECKING:
    from dmc2gym.engine.engine import Step  # it loads MuJoCo
    from dmc2gym.sim.simulator import VectorSimulator


class _Choice(NamedTuple):
    """Some envs, as the caller names them and as the engine needs them."""

    ids: Array
    rows: Rows  # the same envs in rising order
    order: Array | None  # what sorts `ids`, unless they are sorted already


class SelectiveEnvs:
    """Takes the arguments of `make_vec`, whose result is `batch`.

    Its methods take `ids`, the numbers of some envs in any order, or None for all.
    """

    def __init__(
        self,
        domain_name: Tasks,
        task_name: str | None,
        num_envs: int | None,
        options: Mapping[str, Any],
    ) -> None:
        self.batch = factory.make_vec_for("disabled", domain_name, task_name, num_envs, options)
        self._engine = self.batch._engine
        self.num_envs = self._engine.num_envs
        self.config = self._engine.config
        self.max_episode_steps = self._engine.max_episode_steps
        self._all = _Choice(np.arange(self.num_envs), ALL_ROWS, order=None)

    @classmethod
    def from_config(cls, config: Config, num_envs: int, num_threads: int | None) -> Self:
        if isinstance(config, MixedConfig):
            return cls(config.tasks, None, num_envs, {**config.given, "num_threads": num_threads})
        options: dict[str, Any] = vars(config) | {"num_threads": num_threads}
        return cls(options.pop("domain_name"), options.pop("task_name"), num_envs, options)

    @property
    def simulator(self) -> "VectorSimulator":
        return self._engine.simulator

    @property
    def control_timesteps(self) -> list[float]:
        """Each task's."""
        return [part.sizes.control_timestep for part, _ in self._engine.parts]

    @property
    def closed(self) -> bool:
        return self._engine.closed

    @property
    def renderer_name(self) -> str:
        return self._engine.cameras.renderer_name

    def reset(
        self,
        ids: ArrayLike | None = None,
        seeds: Sequence[int | None] | None = None,
        options: Mapping[str, object] | None = None,
    ) -> Observation:
        """`seeds` has an entry for each of `ids`. `options` are as `batch.reset` takes them."""
        with self._engine.lock:
            chosen = self._choose(ids)
            seed_of_env: list[int | None] = [None] * self.num_envs
            checked_seeds = checks.row_seeds(seeds, len(chosen.ids))
            for row, seed in zip(chosen.ids.tolist(), checked_seeds, strict=True):
                seed_of_env[row] = seed
            self.batch._reset_rows(chosen.rows, seed_of_env, options)
            return self._engine.observations.read(
                chosen.rows if chosen.order is None else chosen.ids
            )

    def step(self, actions: ArrayLike, ids: ArrayLike | None = None) -> "Step":
        """`actions` has a row for each of `ids`."""
        with self._engine.lock:
            chosen = self._choose(ids)
            controls = self._engine.to_controls(actions, chosen.ids)
            if chosen.order is None:
                return self._engine.step(controls, chosen.rows)
            self._engine.advance(controls[chosen.order], chosen.rows)
            return self._engine.latest(chosen.ids)

    def infos(self, ids: Rows = ALL_ROWS) -> dict[str, Array]:
        """What the task's form gave at the latest step or reset, with a row for each env."""
        return self._engine.task_infos(ids)

    def close(self) -> None:
        self.batch.close()

    def _choose(self, given: ArrayLike | None) -> _Choice:
        if given is None:
            return self._all
        ids = checks.env_ids(given, self.num_envs)
        order = None if (ids[1:] > ids[:-1]).all() else ids.argsort()
        if len(ids) == self.num_envs:
            return _Choice(ids, ALL_ROWS, order)
        return _Choice(ids, ids if order is None else ids[order], order)
