"""Resetting and stepping chosen envs of a batch, with no autoreset."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from dmc2gym.common import arrays, checks
from dmc2gym.common.arrays import ALL_ROWS, ONLY_ROW, Array, Observation, Rows
from dmc2gym.envs import factory
from dmc2gym.options.config import Config

if TYPE_CHECKING:
    from dmc2gym.engine.engine import Engine


class Outcome(NamedTuple):
    """Of one step. Each field has a row for each env that took it."""

    obs: Observation
    reward: Array
    terminated: Array
    truncated: Array
    diverged: Array


class SelectiveEnvs:
    """Takes the arguments of `make_vec`, whose result is `batch`. `ids` may come in any order."""

    def __init__(
        self, domain_name: str, task_name: str | None, num_envs: int, options: Mapping[str, Any]
    ) -> None:
        batch: Any = factory.make_vec_for("disabled", domain_name, task_name, num_envs, options)
        self.batch, self.num_envs = batch, int(batch.num_envs)
        # A task that can't be batched has an engine for each env.
        self._singles = [env._engine for env in getattr(self.batch, "envs", ())]
        self.engine: Engine = self._singles[0] if self._singles else batch._engine
        self._all = np.arange(self.num_envs)
        self.config = self.engine.config
        self.max_episode_steps = self.engine.max_episode_steps

    @property
    def closed(self) -> bool:
        return self.engine.closed

    @property
    def renderer_name(self) -> str:
        return self.engine.renderer_name

    @classmethod
    def from_config(cls, config: Config, num_envs: int, num_threads: int | None) -> Self:
        options: dict[str, Any] = vars(config) | {"num_threads": num_threads}
        return cls(options.pop("domain_name"), options.pop("task_name"), num_envs, options)

    def reset(self, ids: Any = None, seeds: Sequence[int | None] | None = None) -> Observation:
        """`seeds` has an entry for each of `ids`."""
        ids, order, rows = self._rows(ids)
        seeds = [None] * len(ids) if seeds is None else checks.row_seeds(seeds, len(ids))
        by_row: list[int | None] = [None] * self.num_envs
        for row, seed in zip(ids.tolist(), seeds, strict=True):
            by_row[row] = seed
        if not self._singles:
            self.engine.reset(rows, by_row)
            return self.engine.observations.read(rows if order is None else ids)
        for row in ids:
            self._singles[row].reset(ONLY_ROW, [by_row[row]])
        return arrays.stack([self._singles[row].observations.read(ONLY_ROW) for row in ids])

    def step(self, actions: Any, ids: Any = None) -> Outcome:
        ids, order, rows = self._rows(ids)
        controls = self.engine.actions.to_controls(actions, ids.shape)
        if not self._singles:
            self.engine.step(controls if order is None else controls[order], rows)
            return _outcome(self.engine, rows if order is None else ids)
        engines = [self._singles[row] for row in ids]
        for engine in engines:
            engine.check_running(ONLY_ROW)
        for engine, control in zip(engines, controls, strict=True):
            engine.step(control, ONLY_ROW)
        outcomes = [_outcome(engine, ONLY_ROW) for engine in engines]
        return Outcome(*map(arrays.stack, zip(*outcomes, strict=True)))

    def close(self) -> None:
        self.batch.close()

    def _rows(self, ids: Any) -> tuple[Array, Array | None, Rows]:
        """The checked ids, the order that sorts them if they need it, and the engine's rows."""
        if ids is None:
            return self._all, None, ALL_ROWS
        ids = checks.env_ids(ids, self.num_envs)
        order = None if (ids[1:] > ids[:-1]).all() else ids.argsort()
        if len(ids) == self.num_envs:
            return ids, order, ALL_ROWS
        return ids, order, ids if order is None else ids[order]


def _outcome(engine: "Engine", rows: Rows) -> Outcome:
    flags = (engine.reward, engine.terminated, engine.truncated, engine.diverged)
    return Outcome(engine.observations.read(rows), *(each[rows].copy() for each in flags))
