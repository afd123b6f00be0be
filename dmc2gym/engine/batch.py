"""The engine of a batch, with Gymnasium's autoreset modes and its layout of infos."""

from typing import Any, TypeAlias

import numpy as np
from gymnasium.vector import AutoresetMode

from dmc2gym.common import checks
from dmc2gym.common.arrays import ALL_ROWS, Array, Observation, Rows
from dmc2gym.engine import snapshots
from dmc2gym.engine.engine import Engine
from dmc2gym.engine.memory import check_memory
from dmc2gym.host import resources
from dmc2gym.options.config import Config
from dmc2gym.sim import loading
from dmc2gym.sim.batch import BatchSimulator
from dmc2gym.tasks import stock
from dmc2gym.tasks.sizes import Sizes

Results: TypeAlias = tuple[Observation, Array, Array, Array, dict[str, Any]]

_MAX_THREADS = 1024


class NotBatchableError(ValueError):
    """The task has to run through dm_control's own methods."""


class BatchEngine(Engine):
    simulator: BatchSimulator

    def __init__(
        self, config: Config, num_envs: int, num_threads: int | None, autoreset_mode: AutoresetMode
    ) -> None:
        if num_threads is None:
            num_threads = resources.usable_cpus()
        num_threads = checks.integer("num_threads", num_threads, 1, _MAX_THREADS)
        seeds = checks.row_seeds(config.seed, num_envs)
        env = loading.load(config, config.seed)
        kernel, info = stock.find_kernel(env), Sizes.measure(env)
        if kernel is None:
            check_memory(config, info, num_envs, env.physics.model.nbuffer)
            raise NotBatchableError(
                f"{config.name} is not a stock task with dm_control's default stepping, so it "
                "can't run on the batched engine. make_vec runs it as separate envs."
            )
        check_memory(config, info, num_envs, BatchSimulator.bytes_per_env(env, kernel))
        super().__init__(config, BatchSimulator(env, kernel, num_envs, num_threads), num_threads)
        for row, seed in enumerate(seeds):
            self.simulator.seed(row, seed)
        self.autoreset_mode = autoreset_mode

    def __getstate__(self) -> dict[str, Any]:
        simulator = self.simulator
        return {
            "arguments": (
                self.config,
                simulator.num_envs,
                simulator.num_threads,
                self.autoreset_mode,
            ),
            "snapshot": snapshots.take(self),
            "listeners": self.listeners,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        BatchEngine.__init__(self, *state["arguments"])
        snapshots.restore(self, snapshots.read(self, state["snapshot"]))
        self.listeners = state["listeners"]

    def step_and_autoreset(self, controls: Array) -> Results:
        """Step all envs, and treat those whose episodes end as the autoreset mode says."""
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self.reset_or_step(controls, ALL_ROWS)
        else:
            self.step(controls, ALL_ROWS)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self.num_running < len(self.reward):
            return self._reset_ended()
        return self.results(ALL_ROWS)

    def reset_or_step(self, controls: Array, rows: Rows) -> None:
        """Next-step autoreset: a row whose episode has ended ignores its action and starts anew."""
        if self.num_running == len(self.reward):
            self.step(controls, rows)
            return
        ended, numbers = self.terminated[rows] | self.truncated[rows], self.row_numbers[rows]
        if not ended.all():
            self.step(controls[~ended], numbers[~ended] if ended.any() else rows)
        if ended.any():
            self.reset(numbers[ended])

    def results(self, rows: Rows) -> Results:
        return (
            self.observations.read(rows),
            self.reward[rows].copy(),
            self.terminated[rows].copy(),
            self.truncated[rows].copy(),
            self.infos(rows),
        )

    def infos(self, rows: Rows, mask: Array | None = None) -> dict[str, Any]:
        """The infos of `rows`, left at zero outside `mask`."""
        discount, diverged = self.discount[rows].copy(), self.diverged[rows].copy()
        if mask is None:
            mask = self.started[rows]
        else:
            discount[~mask], diverged[~mask] = 0.0, False
        return {
            "discount": discount,
            "_discount": mask.copy(),
            "diverged": diverged,
            "_diverged": mask.copy(),
        }

    def _reset_ended(self) -> Results:
        """Same-step autoreset: the last observations and infos move under "final_" keys."""
        ended = self.terminated | self.truncated
        outcome = self.reward.copy(), self.terminated.copy(), self.truncated.copy()
        final_obs = np.full(len(ended), None, object)
        for row in np.flatnonzero(ended).tolist():
            final_obs[row] = self.observations.read(row)
        info = {
            "final_obs": final_obs,
            "_final_obs": ended,
            "final_info": self.infos(ALL_ROWS, ended),
            "_final_info": ended.copy(),
        }
        self.reset(np.flatnonzero(ended))
        return self.observations.read(ALL_ROWS), *outcome, info | self.infos(ALL_ROWS)
