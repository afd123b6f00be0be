"""The engine of a batch, with Gymnasium's autoreset modes and its layout of infos."""

from typing import Any, TypeAlias

import numpy as np
from gymnasium.vector import AutoresetMode

from dmc2gym import checks
from dmc2gym.arrays import ALL_ROWS, Array, Observation, Rows
from dmc2gym.config import Config
from dmc2gym.engine.engine import Engine
from dmc2gym.engine.memory import check_memory
from dmc2gym.host import resources
from dmc2gym.sim import loading
from dmc2gym.sim.batch import BatchSimulator
from dmc2gym.tasks import stock
from dmc2gym.tasks.catalogue import TaskInfo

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
        kernel, info = stock.find_kernel(env), TaskInfo.measure(env)
        if kernel is None:
            check_memory(config, info, num_envs, env.physics.model.nbuffer)
            raise NotBatchableError(
                f"{config.name} is not a stock task with dm_control's default stepping, so it "
                "can't run on the batched engine. make_vec runs it as separate envs."
            )
        check_memory(config, info, num_envs, BatchSimulator.bytes_per_env(env, kernel))
        super().__init__(config, BatchSimulator(env, kernel, num_envs, num_threads))
        for row, seed in enumerate(seeds):
            self.simulator.seed(row, seed)
        self.autoreset_mode = autoreset_mode

    def step_and_autoreset(self, controls: Array, rows: Rows = ALL_ROWS) -> Results:
        someone_idle = self.num_running < len(self.steps_left)
        if someone_idle and self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._reset_or_step(controls, rows)
        else:
            self.step(controls, rows)
        flags = self.reward[rows].copy(), self.terminated[rows].copy(), self.truncated[rows].copy()
        info = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and self.num_running < len(self.reward):
            info = self._reset_ended(rows)
        return self.observations.read(rows), *flags, info | self.infos(rows)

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

    def _reset_or_step(self, controls: Array, rows: Rows) -> None:
        ended = self.terminated[rows] | self.truncated[rows]
        if not ended.any():
            self.step(controls, rows)
            return
        numbers = self.row_numbers[rows]
        if not ended.all():
            self.step(controls[~ended], numbers[~ended])
        self.reset(numbers[ended])

    def _reset_ended(self, rows: Rows) -> dict[str, Any]:
        """Reset the rows that have just ended, and return what the infos keep of their last step."""
        ended = self.terminated[rows] | self.truncated[rows]
        if not ended.any():
            return {}
        numbers = self.row_numbers[rows]
        final_obs = np.full(len(numbers), None, object)
        for place in np.flatnonzero(ended):
            final_obs[place] = self.observations.read(int(numbers[place]))
        final_info = self.infos(rows, ended)
        self.reset(numbers[ended])
        return {
            "final_obs": final_obs,
            "_final_obs": ended,
            "final_info": final_info,
            "_final_info": ended.copy(),
        }
