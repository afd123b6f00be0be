"""A control step without physics. It reads rewards and observations off states that were set."""

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host import profiling
from dmc2gym.sim.batch.state import POSITIONS_AND_VELOCITIES
from dmc2gym.sim.batch.stepping import CompiledStepping, NumpyStepping


def without_physics(stepping: NumpyStepping) -> NumpyStepping:
    """A twin of `stepping` that takes no substeps. `stepping.observe` gives what it has seen."""
    if isinstance(stepping, CompiledStepping):
        return _CompiledArrival(stepping._state, stepping._form, 0, stepping._compiled)
    return _Arrival(stepping._state, stepping._form, 0)


class _Arrival(NumpyStepping):
    """MuJoCo's batch refuses a step of no substeps, so this asks it for the poses alone."""

    def _take_control_step(self, rows: Rows) -> tuple[Array, Array | bool, Array]:
        batch = self._state.batch
        ids = None if rows is ALL_ROWS else self._row_numbers[rows]
        profiling.wrap_python_clock()
        batch.forward(ids, POSITIONS_AND_VELOCITIES)
        fields = self._fields_of(rows)
        with np.errstate(all="ignore"):
            rewards = self._form.reward(fields)
            terminated = self._form.terminated(fields)
        diverged = np.zeros(len(self._row_numbers[rows]), bool)
        return rewards, False if terminated is None else terminated, diverged


class _CompiledArrival(CompiledStepping, _Arrival):
    """The native step needs no substeps. Where that can't run, it falls back on `_Arrival`."""
