"""Many envs of one stock task, stepped by `mujoco.batch` on its own threads."""

import math
import os
from typing import Any

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host import forks, resources
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim import batch_state, loading
from dmc2gym.sim.model_edits import ModelEdits
from dmc2gym.sim.row_models import ExpandedFields, OwnModels
from dmc2gym.sim.simulator import Stop
from dmc2gym.sim.workbench import Workbench
from dmc2gym.tasks.batched import BatchedTask, Fields, Value
from dmc2gym.tasks.sizes import Sizes

_POSITIONS_AND_VELOCITIES = mujoco.mjtStage.mjSTAGE_VEL.value
_NO_ACTUATION = mujoco.mjtDisableBit.mjDSBL_ACTUATION.value
_MAX_PERSISTENT_ENVS = 1024
_MAX_PERSISTENT_SUBSTEPS = 4
_GENERATOR_BYTES = 4096


class BatchSimulator:
    """Takes over `env`, a freshly loaded dm_control environment whose kernel is `kernel`."""

    def __init__(self, env: Any, kernel: BatchedTask, num_envs: int, num_threads: int) -> None:
        self.num_envs, self.info = num_envs, Sizes.measure(env)
        self._kernel, self._substeps = kernel, env._n_sub_steps
        self._workbench = Workbench(env, kernel)
        self.model, self.task = self._workbench.model, env.task
        self.attributes = {
            name: np.ones((num_envs, *shape)) for name, shape in kernel.reset_attributes.items()
        }
        self.randoms = [np.random.RandomState() for _ in range(num_envs)]
        self._row_numbers = np.arange(num_envs, dtype=np.int32)
        self._senses_forces = mujoco.mjtStage.mjSTAGE_ACC.value in self.model.sensor_needstage
        self._interrupted = False
        self._small_model, self.num_threads = kernel.model_without_textures(), num_threads
        self._edits = ModelEdits(self.model)  # the workbench writes each env's fields into it
        self.start_new_batch()

    @staticmethod
    def bytes_per_env(env: Any, kernel: BatchedTask) -> int:
        """A generous estimate, leaving out the bounded cost of a persistent batch."""
        small_model = kernel.model_without_textures()
        own_model = 0 if small_model is None else small_model.nbuffer
        return _GENERATOR_BYTES + own_model + min(env.physics.data.nbuffer, 64 * 1024)

    def start_new_batch(self) -> None:
        """Replace the batch by one whose envs all have the model as it was loaded."""
        self._edits.replace_edits({}, load_afresh=lambda: self.model)
        own_models = self._small_model is not None
        persistent = not own_models and _persistence_pays(self.model, self._substeps, self.num_envs)
        batch = self.batch = mujoco.batch.Batch(
            self._small_model or self.model, self.num_envs, self.num_threads, persistent
        )
        forks.never_free_in_a_child(batch)
        self._pid, self.num_threads = os.getpid(), batch.nthread
        self._controls, self._warning_counts = batch.ctrl, batch.warning[:, :, 1]
        batch.bind("sensordata")
        row_models = OwnModels if own_models else ExpandedFields
        self.row_models = row_models(batch, self._kernel.reset_writes)
        self.const_inputs: dict[str, Array] = {}  # the fields when `set_const` last ran
        self._bind_fields()

    def seed(self, row: int, seed: int | None) -> None:
        self.row_models.copy_to(self.model, row)
        loading.reseed(self._workbench.env, self.randoms[row], seed)
        self.row_models.copy_from(self.model, row, self._kernel.reset_writes)

    def reset(self, rows: Rows) -> None:
        self._check_process()
        batch, workbench, ids = self.batch, self._workbench, self._row_numbers[rows]
        steps_put_off = 0
        for row in ids.tolist():
            self._check_interrupt()
            self.row_models.copy_to(self.model, row)
            steps_put_off = workbench.begin_episode(self.randoms[row], batch.state[row])
            self.row_models.copy_from(self.model, row, self._kernel.reset_writes)
            for name, values in self.attributes.items():
                values[row] = getattr(workbench.task, name)
        batch.warning[rows] = 0
        _stop_timers()
        if steps_put_off:
            batch.step(ids, steps_put_off)
            batch.time[rows] = workbench.data.time
        if not self._senses_forces:
            batch.forward(ids, _POSITIONS_AND_VELOCITIES)
            return
        # dm_control's first observation has the forces of a body whose actuators are off.
        flags = self.row_models.disable(rows, _NO_ACTUATION)
        try:
            batch.forward(ids)
        finally:
            self.row_models.set_disable_flags(rows, flags)

    def advance(self, controls: Array, rows: Rows) -> tuple[Value, Stop | None]:
        self._check_interrupt()
        self._check_process()
        self._controls[rows] = controls
        ids = None if rows is ALL_ROWS else self._row_numbers[rows]
        try:
            self.batch.step(ids, self._substeps, _POSITIONS_AND_VELOCITIES)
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
        self.row_models.copy_to(self.model, row)
        for name, values in self.attributes.items():
            setattr(self._workbench.task, name, values[row])
        self._workbench.show(self.batch.state[row])
        return self.model, self._workbench.data

    def own_fields(self) -> dict[str, Array]:
        """Copies of the model fields that resets or users have given each env."""
        return {name: np.array(self.row_models.values(name)) for name in self.row_models.names}

    def set_model_fields(self, fields: dict[str, Array], set_const: bool) -> None:
        self._check_process()
        for name, values in fields.items():
            self.row_models.assign(name, values)
        if set_const:
            self.row_models.set_const()
            self.const_inputs = self.own_fields()
        self._bind_fields()

    def set_physics(self, states: Array, sensors: Array) -> None:
        self.batch.state[:], self.batch.warning[:] = states, 0
        self.batch.forward(None, _POSITIONS_AND_VELOCITIES)
        # Force sensors tell of the step that led here, so they can't be computed from the state.
        outputs = self.batch.sensordata
        if outputs.size:
            outputs.flags.writeable = True
            outputs[:] = sensors

    def save(self) -> dict[str, Array]:
        with np.errstate(all="ignore"):
            return batch_state.save(self) | {"observation": self.observe(ALL_ROWS)}

    def load(self, arrays: dict[str, Array]) -> None:
        snapshot.require(arrays, "observation", (self.info.observation_size,))
        self._check_process()
        batch_state.load(self, arrays)

    def interrupt(self) -> None:
        """From another thread, make the work in hand and all later work fail soon."""
        self._interrupted = True

    def close(self) -> None:
        """Let go of the batch, whose threads end with the last array that looks into it."""
        for name in ("batch", "row_models", "_controls", "_warning_counts", "_fields"):
            vars(self).pop(name, None)

    def _check_process(self) -> None:
        """A forked child has the batch's memory without its threads, so it moves to a new one."""
        if self._pid != os.getpid():
            self._pid = os.getpid()
            batch_state.load(self, batch_state.save(self), new_batch=True)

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
        batch, model, attributes = self.batch, self.model, self.attributes
        row_models = self.row_models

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


def _stop_timers() -> None:
    """Each new `MjData` starts MuJoCo's profiling clock, which costs small models up to 9%."""
    if mujoco.get_mjcb_time() is None:  # else the user has installed one, to profile
        mujoco.set_mjcb_time(None)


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
