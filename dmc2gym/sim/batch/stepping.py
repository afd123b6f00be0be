"""An agent step of some envs of a batch: in C++ where that is possible, and else in NumPy."""

from typing import TYPE_CHECKING

import numpy as np

from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host import native_mujoco, profiling
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim.batch.state import POSITIONS_AND_VELOCITIES, BatchState
from dmc2gym.sim.compiled import outcomes
from dmc2gym.sim.live.live_stepping import RK4
from dmc2gym.sim.simulator import Repeats, Stop
from dmc2gym.tasks.batched import Fields
from dmc2gym.tasks.form import Form

if TYPE_CHECKING:
    from dmc2gym.sim.compiled.stepper import CompiledTask


class NumpyStepping:
    """Takes each control step in `mujoco.batch`, and then runs the batched form on its arrays."""

    def __init__(self, state: BatchState, form: Form, substeps: int) -> None:
        self._state = state
        self._form = form
        self._substeps = substeps
        self._row_numbers = np.arange(len(state.randoms), dtype=np.int32)
        self._interrupted = False

    def interrupt(self) -> None:
        """From another thread, make a long frame skip fail soon."""
        self._interrupted = True

    def advance(self, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        numbers = self._row_numbers[rows]
        rewards = np.zeros(len(numbers))
        steps = np.zeros(len(numbers), np.int64)
        terminated, diverged = np.zeros((2, len(numbers)), bool)
        active: Rows = ALL_ROWS
        while True:
            stepped = rows if active is ALL_ROWS else numbers[active]
            gained, terminated[active], diverged[active] = self._take_control_step(stepped)
            rewards[active] += gained
            steps[active] += 1
            going_on = ~terminated & ~diverged & (steps < repeats)
            if not going_on.any():
                return rewards, _stop(terminated, diverged, steps)
            if not going_on.all():
                active = np.flatnonzero(going_on)

    def settle(self, ids: Array, substeps: int) -> None:
        """Take physics steps that nothing reads."""
        profiling.wrap_python_clock()
        self._state.batch.step(ids, substeps)

    def observe(self, rows: Rows) -> Array:
        return np.concatenate(self._form.observe(self._fields_of(rows))).T

    def observe_anew(self, rows: Rows) -> None:
        """The batch's own arrays have been brought up to date for `rows`, other than by a step."""

    def _take_control_step(self, rows: Rows) -> tuple[Array, Array | bool, Array]:
        if self._interrupted:
            raise InterruptedError("The envs are being closed.")
        state = self._state
        ids = None if rows is ALL_ROWS else self._row_numbers[rows]
        try:
            profiling.wrap_python_clock()
            state.batch.step(ids, self._substeps, POSITIONS_AND_VELOCITIES)
        except mujoco.batch.SimulationError as error:
            state.warning_counts[error.ids, 0] += 1
        diverged = state.warning_counts[rows].any(axis=1)
        fields = self._fields_of(rows)
        with np.errstate(all="ignore"):
            rewards = np.where(diverged, 0.0, self._form.reward(fields))
            terminated = self._form.terminated(fields)
        return rewards, False if terminated is None else terminated & ~diverged, diverged

    def _fields_of(self, rows: Rows) -> Fields:
        of_all = self._state.fields
        if rows is ALL_ROWS:
            return of_all
        return Fields(lambda name: getattr(of_all, name).T[rows].T)


class CompiledStepping(NumpyStepping):
    """Takes the whole agent step in one native call. The batch's own arrays don't follow that."""

    def __init__(
        self, state: BatchState, form: Form, substeps: int, compiled: "CompiledTask"
    ) -> None:
        super().__init__(state, form, substeps)
        self._compiled = compiled
        self._bound_fields: Fields | None = None
        self._is_current = True

    def replace(self, compiled: "CompiledTask | None") -> None:
        """Go on with other programs, or without any through NumPy."""
        self._is_current = compiled is not None
        if compiled is not None:
            compiled.observations[:] = self._compiled.observations
            self._compiled = compiled
            self._bound_fields = None

    def advance(self, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        compiled = self._compiled
        if self._bound_fields is not self._state.fields:
            self._bind()
        common_repeats = repeats if isinstance(repeats, int) else 0
        if not common_repeats:
            compiled.repeats[rows] = repeats
        if rows is ALL_ROWS:
            chosen = (0, len(self._row_numbers))
        else:
            ids = self._row_numbers[rows]
            chosen = (ids.ctypes.data, len(ids))
        num_ended = outcomes.NEEDS_PYTHON
        if self._is_current:
            num_ended = compiled.native.step_batch(
                self._batch_address, *chosen, common_repeats, self._substeps, self._can_split
            )
        if not num_ended:
            return compiled.rewards[rows], None
        if num_ended == outcomes.NEEDS_PYTHON:
            results = super().advance(rows, repeats)
            self.observe_anew(rows)
            return results
        terminated = compiled.outcomes[rows] == outcomes.TERMINATED
        diverged = compiled.outcomes[rows] == outcomes.DIVERGED
        stop = _stop(terminated, diverged, compiled.steps[rows])
        return compiled.rewards[rows], stop

    def settle(self, ids: Array, substeps: int) -> None:
        batch = native_mujoco.batch_address(self._state.batch)
        if not self._compiled.native.settle_batch(batch, ids.ctypes.data, len(ids), substeps):
            super().settle(ids, substeps)

    def observe(self, rows: Rows) -> Array:
        return self._compiled.observations[rows]

    def observe_anew(self, rows: Rows) -> None:
        with np.errstate(all="ignore"):  # envs that never started may divide by zero
            self._compiled.observations[rows] = super().observe(rows)

    def interrupt(self) -> None:
        super().interrupt()
        self._compiled.native.interrupt()

    def _bind(self) -> None:
        batch = self._state.batch
        self._compiled.bind(self._state.fields, batch.sensordata)
        self._batch_address = native_mujoco.batch_address(batch)
        integrators = self._state.models.values("opt.integrator")
        if integrators is None:
            integrators = np.array(batch.model.opt.integrator)
        self._can_split = not (integrators == RK4).any()
        self._bound_fields = self._state.fields


def _stop(terminated: Array, diverged: Array, steps: Array) -> Stop | None:
    ended = terminated | diverged
    return Stop(ended, 1.0 - terminated, diverged, steps) if ended.any() else None
