"""The engine of a vector env or a pool, with Gymnasium's autoreset modes and layout of infos."""

from typing import Any, TypeAlias

import numpy as np

from dmc2gym.common import checks
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows, UserObservation
from dmc2gym.common.gymnasium_vector import AutoresetMode
from dmc2gym.engine.engine import Engine, Step
from dmc2gym.engine.memory import check_memory
from dmc2gym.host import resources
from dmc2gym.host.libraries import mujoco
from dmc2gym.options.config import Config
from dmc2gym.sim import choice
from dmc2gym.sim.simulator import VectorSimulator
from dmc2gym.tasks.sizes import Sizes

# Gymnasium's observations, rewards, terminated, truncated and infos.
Results: TypeAlias = tuple[UserObservation, Array, Array, Array, dict[str, Any]]

_MAX_THREADS = 1024


class BatchEngine(Engine):
    """Runs `num_envs` envs, on the batch simulator if the task allows and else the serial one."""

    simulator: VectorSimulator

    def __init__(
        self, config: Config, num_envs: int, num_threads: int | None, autoreset_mode: AutoresetMode
    ) -> None:
        num_envs = checks.integer("num_envs", num_envs, 1, checks.MAX_ENVS)
        if num_threads is None:
            num_threads = resources.usable_cpus()
        num_threads = checks.integer("num_threads", num_threads, 1, _MAX_THREADS)

        def check_fits(sizes: Sizes, bytes_per_env: int) -> None:
            sizes.require_continuous_actions()
            check_memory(config, sizes, num_envs, bytes_per_env)

        simulator = choice.make_vector_simulator(config, num_envs, num_threads, check_fits)
        super().__init__(config, simulator, num_threads)
        self.autoreset_mode = autoreset_mode
        self.num_writes = 0  # by the user, so that a recording knows when to look for edits

    def __getstate__(self) -> dict[str, Any]:
        self.check_open()
        if not self.simulator.is_batched:
            return vars(self)
        # MuJoCo's batch can't be pickled, so a copy is made anew and restored.
        arguments = (self.config, self.num_envs, self.simulator.num_threads, self.autoreset_mode)
        return {"arguments": arguments, "arrays": self.save(), "listeners": self.listeners}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "arguments" not in state:
            vars(self).update(state)
            return
        BatchEngine.__init__(self, *state["arguments"])
        self.prepare_to_load(state["arrays"])()
        self.listeners = state["listeners"]

    def step_and_autoreset(self, controls: Array) -> Results:
        """Step all envs, and treat those whose episodes end as the autoreset mode says."""
        clock = self.clock
        if clock.num_running < self.num_envs and self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self.reset_or_advance(controls, ALL_ROWS)
        else:
            self.advance(controls, ALL_ROWS)
        if clock.num_running == self.num_envs:
            # The usual case, in few calls: after the physics, each finds the caches cold.
            obs = self.observations.read(ALL_ROWS)
            infos = _infos(clock.discount.copy(), clock.diverged.copy(), clock.started)
            return obs, self._rewards.copy(), clock.terminated.copy(), clock.truncated.copy(), infos
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            return self._reset_ended(self.latest(ALL_ROWS))
        return self.results(ALL_ROWS)

    def reset_or_advance(self, controls: Array, rows: Rows) -> None:
        """Next-step autoreset: a row whose episode has ended ignores its action and starts anew."""
        clock = self.clock
        if clock.num_running == self.num_envs:
            self.advance(controls, rows)
            return
        ended = clock.terminated[rows] | clock.truncated[rows]
        if not ended.any():
            self.advance(controls, rows)
            return
        numbers = self._row_numbers[rows]
        if not ended.all():
            self.advance(controls[~ended], numbers[~ended])
        self.reset(numbers[ended])

    def set_model_fields(self, fields: dict[str, Array], set_const: bool) -> None:
        """Give each env its row of each array. If that fails, nothing changes."""
        self.num_writes += 1
        undo = self.simulator.prepare_to_undo_fields(self.clock.save())
        try:
            self.simulator.set_model_fields(fields, set_const)
        except (mujoco.FatalError, mujoco.batch.SimulationError) as error:
            undo()
            raise RuntimeError(f"MuJoCo refuses these values, so none was set: {error}") from error
        except BaseException:
            undo()
            raise

    def results(self, rows: Rows) -> Results:
        """`latest`, in Gymnasium's layout."""
        obs, rewards, terminated, truncated, discount, diverged = self.latest(rows)
        infos = _infos(discount, diverged, self.clock.started[rows])
        return obs, rewards, terminated, truncated, infos

    def infos(self, mask: Array) -> dict[str, Any]:
        """The infos of all envs, left at zero outside `mask`."""
        return _infos(self.clock.discount * mask, self.clock.diverged & mask, mask)

    def _reset_ended(self, step: Step) -> Results:
        """Same-step autoreset: the last observations and infos move under "final_" keys."""
        ended = step.terminated | step.truncated
        ended_rows = np.flatnonzero(ended)
        final_obs = np.full(self.num_envs, None, object)
        for row in ended_rows.tolist():
            final_obs[row] = self.observations.read_one(row)
        final = {
            "final_obs": final_obs,
            "_final_obs": ended,
            "final_info": self.infos(ended),
            "_final_info": ended.copy(),
        }
        self.reset(ended_rows)
        obs = self.observations.read(ALL_ROWS)
        infos = final | self.infos(self.clock.started)
        return obs, step.reward, step.terminated, step.truncated, infos


def _infos(discount: Array, diverged: Array, mask: Array) -> dict[str, Any]:
    """In Gymnasium, the key "_name" says which envs have the info "name"."""
    return {
        "discount": discount,
        "_discount": mask.copy(),
        "diverged": diverged,
        "_diverged": mask.copy(),
    }
