"""Many envs of one stock task, stepped by `mujoco.batch` on its own threads."""

import math
import os
from typing import Any

import numpy as np

from dmc2gym.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host import forks, resources
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim import loading
from dmc2gym.sim.row_models import ExpandedFields, OwnModels
from dmc2gym.sim.simulator import Stop
from dmc2gym.sim.workbench import Workbench
from dmc2gym.tasks.catalogue import TaskInfo
from dmc2gym.tasks.kernel import Fields, Kernel, Value

_POSITIONS_AND_VELOCITIES = mujoco.mjtStage.mjSTAGE_VEL.value
_NO_ACTUATION = mujoco.mjtDisableBit.mjDSBL_ACTUATION.value
_MAX_PERSISTENT_ENVS = 1024
_MAX_PERSISTENT_SUBSTEPS = 4
_GENERATOR_BYTES = 4096


class BatchSimulator:
    """Takes over `env`, a freshly loaded dm_control environment whose kernel is `kernel`."""

    def __init__(self, env: Any, kernel: Kernel, num_envs: int, num_threads: int) -> None:
        self.num_envs, self.info = num_envs, TaskInfo.measure(env)
        self._kernel, self._substeps = kernel, env._n_sub_steps
        self._workbench = Workbench(env, kernel)
        self.model = self._workbench.model

        small_model = kernel.model_without_textures()
        persistent = small_model is None and _persistence_pays(self.model, self._substeps, num_envs)
        self._open_batch(small_model or self.model, num_threads, persistent)
        row_models = ExpandedFields if small_model is None else OwnModels
        self._row_models = row_models(self._batch, kernel.reset_writes)
        self._attributes = {
            name: np.ones((num_envs, *shape)) for name, shape in kernel.reset_attributes.items()
        }
        self._randoms = [np.random.RandomState() for _ in range(num_envs)]
        self._row_numbers = np.arange(num_envs, dtype=np.int32)
        self._senses_forces = mujoco.mjtStage.mjSTAGE_ACC.value in self.model.sensor_needstage
        self._interrupted = False
        self._bind_fields()

    @staticmethod
    def bytes_per_env(env: Any, kernel: Kernel) -> int:
        """A generous estimate, leaving out the bounded cost of a persistent batch."""
        small_model = kernel.model_without_textures()
        own_model = 0 if small_model is None else small_model.nbuffer
        return _GENERATOR_BYTES + own_model + min(env.physics.data.nbuffer, 64 * 1024)

    @property
    def num_threads(self) -> int:
        return self._batch.nthread

    def seed(self, row: int, seed: int | None) -> None:
        self._row_models.copy_to(self.model, row)
        loading.reseed(self._workbench.env, self._randoms[row], seed)
        self._row_models.copy_from(self.model, row, self._kernel.reset_writes)

    def reset(self, rows: Rows) -> None:
        self._check_process()
        batch, workbench, ids = self._batch, self._workbench, self._row_numbers[rows]
        steps_put_off = 0
        for row in ids.tolist():
            self._check_interrupt()
            self._row_models.copy_to(self.model, row)
            steps_put_off = workbench.begin_episode(self._randoms[row], batch.state[row])
            self._row_models.copy_from(self.model, row, self._kernel.reset_writes)
            for name, values in self._attributes.items():
                values[row] = getattr(workbench.task, name)
        batch.warning[rows] = 0
        if steps_put_off:
            batch.step(ids, steps_put_off)
            batch.time[rows] = workbench.data.time
        if not self._senses_forces:
            batch.forward(ids, _POSITIONS_AND_VELOCITIES)
            return
        # dm_control's first observation has the forces of a body whose actuators are off.
        flags = self.model.opt.disableflags
        self._row_models.set_disable_flags(rows, flags | _NO_ACTUATION)
        try:
            batch.forward(ids)
        finally:
            self._row_models.set_disable_flags(rows, flags)

    def advance(self, controls: Array, rows: Rows) -> tuple[Value, Stop | None]:
        self._check_interrupt()
        self._check_process()
        self._controls[rows] = controls
        ids = None if rows is ALL_ROWS else self._row_numbers[rows]
        try:
            self._batch.step(ids, self._substeps, _POSITIONS_AND_VELOCITIES)
        except mujoco.batch.SimulationError as error:
            self._warning_counts[error.ids, 0] += 1
        fields = self._fields_of(rows)
        warning_counts = self._warning_counts[rows]
        if np.count_nonzero(warning_counts):
            return self._stop_diverged(fields, rows, warning_counts.any(axis=1))
        reward, terminated = self._kernel.reward(fields), self._kernel.terminated(fields)
        if terminated is None or not np.count_nonzero(terminated):
            return reward, None
        return reward, Stop(terminated, 1.0 - terminated, np.zeros_like(terminated))

    def observe(self, rows: Rows) -> Array:
        return np.concatenate(self._kernel.observe(self._fields_of(rows))).T

    def scene(self, row: int) -> tuple[Any, Any]:
        self._check_interrupt()
        self._row_models.copy_to(self.model, row)
        for name, values in self._attributes.items():
            setattr(self._workbench.task, name, values[row])
        self._workbench.show(self._batch.state[row])
        return self.model, self._workbench.data

    def set_model_fields(self, fields: dict[str, Array], set_const: bool) -> None:
        self._check_process()
        for name, values in fields.items():
            self._row_models.assign(name, values)
        if set_const:
            self._row_models.set_const()
        self._bind_fields()

    def interrupt(self) -> None:
        """From another thread, make the work in hand and all later work fail soon."""
        self._interrupted = True

    def close(self) -> None:
        """Let go of the batch, whose threads end with the last array that looks into it."""
        for name in ("_batch", "_row_models", "_controls", "_warning_counts", "_fields"):
            vars(self).pop(name, None)

    def _open_batch(self, model: Any, num_threads: int, persistent: bool) -> None:
        batch = self._batch = mujoco.batch.Batch(model, self.num_envs, num_threads, persistent)
        self._controls, self._warning_counts = batch.ctrl, batch.warning[:, :, 1]
        self._pid = os.getpid()
        forks.never_free_in_a_child(batch)

    def _check_process(self) -> None:
        """A forked child has the batch's memory without its threads, so it moves to a new one."""
        if self._pid != os.getpid():
            old = self._batch
            self._open_batch(old.model, old.nthread, old.persistent)
            self._batch.state[:], self._batch.warning[:] = old.state, old.warning
            self._row_models.move_to(self._batch)
            self._bind_fields()

    def _check_interrupt(self) -> None:
        if self._interrupted:
            raise InterruptedError("The envs are being closed.")

    def _stop_diverged(self, fields: Fields, rows: Rows, diverged: Array) -> tuple[Value, Stop]:
        with np.errstate(all="ignore"):
            reward, terminated = self._kernel.reward(fields), self._kernel.terminated(fields)
        terminated = ~diverged & (False if terminated is None else terminated)
        stop = Stop(terminated | diverged, 1.0 - terminated, diverged)
        return np.where(diverged, 0.0, reward), stop

    def _bind_fields(self) -> None:
        """Look up all that the kernel reads, since the batch copies out only what was asked for."""
        batch, model, attributes = self._batch, self.model, self._attributes
        row_models = self._row_models

        def look_up(name: str) -> Value:
            values: Array | None
            if name in attributes:
                values = attributes[name]
            elif name in mujoco.batch.DATA_FIELDS:
                values = batch.bind(name)
            elif (values := row_models.values(name)) is None:
                shared = getattr(model, name)
                values = np.broadcast_to(shared, (batch.nsim, *shared.shape))
            return np.moveaxis(values, 0, -1)

        self._fields = Fields(look_up)
        with np.errstate(all="ignore"):
            self._kernel.observe(self._fields)
            self._kernel.reward(self._fields)

    def _fields_of(self, rows: Rows) -> Fields:
        everyone = self._fields
        if rows is ALL_ROWS:
            return everyone
        return Fields(lambda name: getattr(everyone, name).T[rows].T)


def _persistence_pays(model: Any, substeps: int, num_envs: int) -> bool:
    """Whether each env should keep its own `MjData`. The results are the same either way.

    Keeping it saves half a physics step in each control step, except under RK4. That is worth its
    memory only with few substeps, and only while the batch fits in the processor's cache.
    """
    return (
        model.opt.integrator != mujoco.mjtIntegrator.mjINT_RK4.value
        and substeps <= _MAX_PERSISTENT_SUBSTEPS
        and num_envs <= _MAX_PERSISTENT_ENVS
        and math.isinf(resources.address_space_limit())  # each MjData reserves 14 MB or more
    )
