"""Many envs, stepped by `mujoco.batch` on its own threads and read through a batched form."""

from collections.abc import Callable

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import interrupts
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host import profiling
from dmc2gym.host.libraries import DmControlTask, Environment, MjData, MjModel, mujoco
from dmc2gym.sim import loading, saved_state
from dmc2gym.sim.batch.scratch import ScratchEnv
from dmc2gym.sim.batch.state import POSITIONS_AND_VELOCITIES, BatchState
from dmc2gym.sim.batch.stepping import CompiledStepping, NumpyStepping
from dmc2gym.sim.batch.watch import BatchWatch
from dmc2gym.sim.compiled import choice
from dmc2gym.sim.forms.spot_check import BatchCheck
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.simulator import Repeats, Stop
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.task import Task

_NO_ACTUATION = mujoco.mjtDisableBit.mjDSBL_ACTUATION.value
_GENERATOR_BYTES = 4096
_MAX_STATE_BYTES = 64 * 1024  # of one env's state and of what is read from it


class BatchSimulator:
    """Takes over `env`, a freshly loaded environment of `task`, and has a row for each seed."""

    is_batched = True
    textures_may_change = False
    rebuilds_models = False

    def __init__(
        self,
        task: Task,
        env: Environment,
        form: Form,
        seeds: list[int | None],
        num_threads: int,
    ) -> None:
        self.task = task
        self.sizes = Sizes.measure(env)
        self.num_envs = len(seeds)
        self.model = env.physics.model.ptr
        self.substeps = env._n_sub_steps
        compiled = choice.try_compiling(form, env, self.num_envs, is_live=False)
        self.state = BatchState(env, form, self.num_envs, num_threads, compiled is not None)
        self._stepping = NumpyStepping(self.state, form, self.substeps)
        if compiled is not None:
            self._stepping = CompiledStepping(self.state, form, self.substeps, compiled)
        self.num_threads = self.state.batch.nthread
        self._form = form
        self._scratch = ScratchEnv(task, env, form)
        self._watch = BatchWatch(task, env, form) if form.reset_is_watched else None
        self._check = BatchCheck(task, env, form)
        self._row_numbers = np.arange(self.num_envs, dtype=np.int32)
        self._senses_forces = model_fields.force_sensors(self.model).any()
        self._interrupted = False
        for row, seed in enumerate(seeds):
            self.seed(row, seed)

    @staticmethod
    def bytes_per_env(env: Environment, form: Form) -> int:
        """A generous estimate, leaving out the bounded cost of a persistent batch."""
        small_model = form.model_without_textures()
        own_model = 0 if small_model is None else small_model.nbuffer
        return _GENERATOR_BYTES + own_model + min(env.physics.data.nbuffer, _MAX_STATE_BYTES)

    def seed(self, row: int, seed: int | None) -> None:
        models = self.state.models
        models.copy_to(self.model, row)
        loading.reseed(self.task, self.model, self.state.randoms[row], seed)
        models.copy_from(self.model, row, self._form.reset_writes)

    def reset(self, rows: Rows) -> None:
        self.state.check_process()
        self._check.notice_patches()
        self._follow_form()
        batch = self.state.batch
        ids = self._row_numbers[rows]
        steps_put_off = 0
        for row in ids.tolist():
            steps_put_off = self._begin_episode(row)
        batch.warning[rows] = 0
        if steps_put_off:
            self._stepping.settle(ids, steps_put_off)
            batch.time[ids] = self._scratch.data.time
        profiling.wrap_python_clock()
        self._compute_first_state(ids)
        self._stepping.observe_anew(rows)

    def advance(self, controls: Array, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        self._check_interrupt()
        self.state.check_process()
        self.state.controls[rows] = controls
        if self._check.is_needed and len(controls):
            self._follow_form()
            if self._check.is_due(len(controls) / self.num_threads):
                return self._advance_and_check(rows, repeats)
        return self._stepping.advance(rows, repeats)

    def observe(self, rows: Rows) -> Array:
        return self._stepping.observe(rows)

    def scene(self, row: int) -> tuple[MjModel, MjData]:
        self._check_interrupt()
        state = self.state
        state.models.copy_to(self.model, row)
        state.attributes.copy_to_task(row)
        self._scratch.pose(state.batch.state[row])
        return self.model, self._scratch.data

    def batch_to_draw(self) -> mujoco.batch.Batch | None:
        self._check_interrupt()
        if self._scratch.recolours:
            return None
        self.state.check_process()
        return self.state.batch

    def set_model_fields(self, fields: dict[str, Array], set_const: bool) -> None:
        self.state.check_process()
        self.state.set_model_fields(fields, set_const)

    def prepare_to_undo_fields(self, saved_clock: dict[str, Array]) -> Callable[[], None]:
        # Generators are slow to read, and setting fields draws nothing from them.
        before = self.state.save_without_generators()

        def undo() -> None:
            arrays = saved_clock | before | saved_state.save_generators(self.state.randoms)
            self.state.prepare_to_load(arrays)()
            self._stepping.observe_anew(ALL_ROWS)

        return undo

    def save(self) -> dict[str, Array]:
        with np.errstate(all="ignore"):  # envs that never started may divide by zero
            return self.state.save() | {"observation": self.observe(ALL_ROWS).copy()}

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        snapshot.require(arrays, "observation", (self.sizes.observation_size,))
        self.state.check_process()
        load_state = self.state.prepare_to_load(arrays)

        def take_up() -> None:
            load_state()
            self._stepping.observe_anew(ALL_ROWS)

        return take_up

    def task_objects(self) -> list[DmControlTask]:
        return []

    def interrupt(self) -> None:
        self._interrupted = True
        if stepping := vars(self).get("_stepping"):  # unless it is closed already
            stepping.interrupt()

    def close(self) -> None:
        """Let go of the batch, whose threads end with the last array that looks into it."""
        vars(self).pop("state", None)
        vars(self).pop("_stepping", None)

    def _follow_form(self) -> None:
        """Compile a user's form again if something that it reads has changed."""
        if not self._form.is_stale():
            return
        self._form.refresh()
        self._check.hasten()
        self.state._bind_fields()
        if isinstance(self._stepping, CompiledStepping):
            env = self._scratch.env
            self._stepping.replace(choice.try_compiling(self._form, env, self.num_envs, False))

    def _advance_and_check(self, rows: Rows, repeats: Repeats) -> tuple[Array, Stop | None]:
        check, state = self._check, self.state
        numbers = self._row_numbers[rows]
        place = check.checks % len(numbers)
        row = int(numbers[place])
        state.models.copy_to(self.model, row)
        state.attributes.copy_to_task(row)
        mujoco.mj_setState(
            self.model, self._scratch.data, state.batch.state[row], saved_state.STATE
        )
        check.replay(state.controls[row], int(np.broadcast_to(repeats, len(numbers))[place]))
        rewards, stop = self._stepping.advance(rows, repeats)
        has_ended = stop is not None and np.broadcast_to(stop.ended, len(numbers))[place]
        observation = self.observe(numbers[place : place + 1])[0]
        check.compare(state.batch.state[row], observation, rewards[place], bool(has_ended))
        return rewards, stop

    def _begin_episode(self, row: int) -> int:
        """Run the task's reset for one env. Return the physics steps that it still needs."""
        self._check_interrupt()
        state = self.state
        state.models.copy_to(self.model, row)
        state.attributes.copy_to_task(row)
        random = state.randoms[row]
        physics_state = state.batch.state[row]
        steps_put_off = 0
        if self._watch is None:
            steps_put_off = self._scratch.begin_episode(random, physics_state)
        else:
            self._watch.run(lambda: self._scratch.begin_episode(random, physics_state), state)
        state.models.copy_from(self.model, row, self._form.reset_writes)
        state.attributes.copy_from_task(row)
        return steps_put_off

    def _compute_first_state(self, ids: Array) -> None:
        batch = self.state.batch
        models = self.state.models
        if not self._senses_forces:
            batch.forward(ids, POSITIONS_AND_VELOCITIES)
            return

        # dm_control's first observation has the forces of a body whose actuators are off.
        flags = models.disable_flags(ids)

        def sense() -> None:
            models.set_disable_flags(ids, flags | _NO_ACTUATION)
            batch.forward(ids)

        interrupts.run_then(sense, lambda: models.set_disable_flags(ids, flags))

    def _check_interrupt(self) -> None:
        if self._interrupted:
            raise InterruptedError("The envs are being closed.")
