"""All that differs between the envs of a batch, and its way to and from a snapshot."""

import functools
import math
from collections.abc import Callable

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import interrupts
from dmc2gym.common.arrays import Array, Rows
from dmc2gym.host import forks, profiling, resources
from dmc2gym.host.libraries import Environment, MjModel, mujoco
from dmc2gym.sim import saved_state
from dmc2gym.sim.batch.attributes import BatchAttributes
from dmc2gym.sim.batch.models import ExpandedFields, OwnModels
from dmc2gym.sim.live.live_stepping import RK4
from dmc2gym.sim.model.model_edits import ModelEdits
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.form import Form

POSITIONS_AND_VELOCITIES = mujoco.mjtStage.mjSTAGE_VEL.value

_ENERGY = mujoco.mjtEnableBit.mjENBL_ENERGY.value
_MAX_PERSISTENT_ENVS = 1024
_MAX_PERSISTENT_SUBSTEPS = 4


class BatchState:
    """Holds `num_envs` envs like `env`, whose model serves as scratch space from here on.

    Attributes:
        batch: MuJoCo's `Batch`, with the physics state of each env. Loading may replace it.
        models: Each env's own model fields.
        attributes: Each env's own attributes of the task.
        randoms: Each env's generator.
        fields: The arrays that the batched form reads.
    """

    def __init__(
        self,
        env: Environment,
        form: Form,
        num_envs: int,
        num_threads: int,
        is_compiled: bool,
    ) -> None:
        self.attributes = BatchAttributes(env, form.reset_attributes, num_envs)
        self.randoms = [np.random.RandomState() for _ in range(num_envs)]
        self._env = env
        self._model = env.physics.model.ptr
        self._form = form
        self._num_threads = num_threads
        self._is_compiled = is_compiled
        self._small_model = form.model_without_textures()
        self._scratch_edits = ModelEdits(self._model)
        self._const_inputs: dict[str, Array] = {}  # the fields when `set_const` last ran
        self._may_have_constants = False
        self._start_new_batch()

    def check_process(self) -> None:
        """A forked child has the batch's memory without its threads, so it moves to a new one."""
        if self._generation != forks.generation:
            arrays = self.save()
            self._start_new_batch()
            self.prepare_to_load(arrays)()

    def set_model_fields(self, fields: dict[str, Array], set_const: bool) -> None:
        for name, values in fields.items():
            self.models.assign(name, values)
        if set_const:
            self._may_have_constants = True  # even if it fails for some envs
            profiling.wrap_python_clock()
            self.models.set_const()
            self._const_inputs = self._own_fields()
        self._bind_fields()

    def set_model_rows(self, fields: dict[str, Array], rows: Rows, set_const: bool) -> None:
        """`set_model_fields` for some envs. It is quick enough to call at each step."""
        self.check_process()
        are_all_own = fields.keys() <= set(self.models.names)
        for name, values in fields.items():
            self.models.assign(name, values, rows)
        if set_const:
            self._may_have_constants = True
            profiling.wrap_python_clock()
            self.models.set_const(rows)
            now = self._own_fields()
            for name, values in self._const_inputs.items():
                values[rows] = now[name][rows]
            self._const_inputs = now | self._const_inputs
        if set_const or not are_all_own:
            self._bind_fields()

    def save(self) -> dict[str, Array]:
        return self.save_without_generators() | saved_state.save_generators(self.randoms)

    def save_without_generators(self) -> dict[str, Array]:
        return {
            "physics": np.array(self.batch.state),
            "sensors": np.array(self.batch.sensordata),
            **snapshot.as_section("model", self._own_fields()),
            **snapshot.as_section("const", self._const_inputs),
            **snapshot.as_section("task", self.attributes.save()),
        }

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        const_inputs = snapshot.section(arrays, "const")
        fields = {
            name: values
            for name, values in snapshot.section(arrays, "model").items()
            if name in const_inputs
            or name in self._form.reset_writes
            or not self._scratch_edits.is_as_loaded(name, values)
        }
        if "stat.meaninertia" in fields:  # a live env on which mj_setConst has run
            fields = {name: fields[name] for name in fields if not name.startswith("stat.")}
            const_inputs = fields
        self._check(arrays, fields)
        return lambda: self._load(arrays, fields, const_inputs)

    def _load(
        self, arrays: dict[str, Array], fields: dict[str, Array], const_inputs: dict[str, Array]
    ) -> None:
        if self._may_have_constants or not fields.keys() >= set(self.models.names):
            self._start_new_batch()  # the only way to take a field back from the envs
        if const_inputs:
            self.set_model_fields(const_inputs, set_const=True)
        self.set_model_fields(fields, set_const=False)
        attributes = snapshot.section(arrays, "task")
        for name, values in attributes.items():
            if self._may_add_attribute(name) and not self._is_as_in_task(name, values):
                self.attributes.add(name, values.shape[1:])
        self.attributes.load(attributes)
        saved_state.load_generators(self.randoms, arrays)
        self._set_physics(arrays["physics"], arrays["sensors"])

    def _start_new_batch(self) -> None:
        """Replace the batch by one whose envs all have the model as it was loaded."""
        self._may_have_constants = True  # so that, if this is cut short, a restore does it again
        self._scratch_edits.replace_edits({})
        num_envs = len(self.randoms)
        self.models: ExpandedFields | OwnModels
        if self._small_model is None:
            self.batch = self._make_batch(self._model, num_envs)
            self.models = ExpandedFields(self.batch, self._form.reset_writes)
        else:
            self.batch = self._make_batch(self._small_model, num_envs)
            self.models = OwnModels(self.batch, self._form.reset_writes)
        forks.never_free_in_a_child(self.batch)
        self._generation = forks.generation
        self._const_inputs = {}
        self.controls = self.batch.ctrl
        self.warning_counts = self.batch.warning[:, :, 1]
        self.batch.bind("sensordata")
        self._bind_fields()
        self._may_have_constants = False

    def _make_batch(self, model: MjModel, num_envs: int) -> mujoco.batch.Batch:
        if not self._is_compiled:
            persistent = model is self._model and _persistence_pays(self._env, num_envs)
            return mujoco.batch.Batch(model, num_envs, self._num_threads, persistent)

        # A compiled task can't read the energy, so the batch's copy of the model need not have it.
        flags = model.opt.enableflags

        def make_without_energy() -> mujoco.batch.Batch:
            model.opt.enableflags = flags & ~_ENERGY
            return mujoco.batch.Batch(model, num_envs, self._num_threads, False)

        restore_flags = functools.partial(setattr, model.opt, "enableflags", flags)
        return interrupts.run_then(make_without_energy, restore_flags)

    def _bind_fields(self) -> None:
        """Look up all that the form reads, since the batch copies out only what was asked for."""
        batch = self.batch
        models = self.models
        shared_model = self._model
        attributes = self.attributes.values

        def look_up(name: str) -> Value:
            values: Array | None
            if name in mujoco.batch.DATA_FIELDS:
                values = batch.bind(name)
            elif name in attributes and not hasattr(shared_model, name):
                values = attributes[name]
            elif (values := models.bind(name)) is None:
                shared = np.asarray(getattr(shared_model, name))
                values = np.broadcast_to(shared, (batch.nsim, *shared.shape))
            return np.moveaxis(values, 0, -1)

        self.fields = Fields(look_up)
        with np.errstate(all="ignore"):
            self._form.observe(self.fields)
            self._form.reward(self.fields)
            self._form.terminated(self.fields)

    def _own_fields(self) -> dict[str, Array]:
        """Copies of the model fields that resets or users have given each env."""
        return {name: np.array(self.models.values(name)) for name in self.models.names}

    def _set_physics(self, states: Array, sensors: Array) -> None:
        self.batch.state[:] = states
        self.batch.warning[:] = 0
        profiling.wrap_python_clock()
        self.batch.forward(None, POSITIONS_AND_VELOCITIES)
        # Force sensors tell of the step that led here, so they can't be computed from the state.
        outputs = self.batch.sensordata
        if outputs.size:
            outputs.flags.writeable = True
            outputs[:] = sensors

    def _check(self, arrays: dict[str, Array], fields: dict[str, Array]) -> None:
        shared = [name for name in fields if not self.models.can_hold(name)]
        if "compiled_model" in arrays:
            shared.append("the whole model")
        for name, values in snapshot.section(arrays, "task").items():
            if name in self.attributes.values:
                snapshot.require(arrays, f"task/{name}", self.attributes.values[name].shape[1:])
            elif self._may_add_attribute(name):
                snapshot.require(arrays, f"task/{name}", values.shape[1:])
            elif hasattr(self._env.task, name) and not self._is_as_in_task(name, values):
                shared.append(f"task.{name}")
        if shared:
            raise saved_state.shared_parts_error(shared)
        saved_state.check_against(self._model, arrays)

    def _may_add_attribute(self, name: str) -> bool:
        """A user's reset may have written in another env what it has yet to write in these."""
        return self._form.reset_is_watched and name not in self._form.parameters

    def _is_as_in_task(self, name: str, rows: Array) -> bool:
        shared = np.asarray(getattr(self._env.task, name, None))
        return shared.shape == rows.shape[1:] and bool(np.all(rows == shared))


def _persistence_pays(env: Environment, num_envs: int) -> bool:
    """Whether each env that is stepped from Python should keep its own `MjData`.

    The results are the same either way.

    Keeping it saves half a physics step in each control step, except under RK4. That is worth its
    memory only with few substeps, and only while the batch fits in the processor's cache.
    """
    return (
        env.physics.model.opt.integrator != RK4
        and env._n_sub_steps <= _MAX_PERSISTENT_SUBSTEPS
        and num_envs <= _MAX_PERSISTENT_ENVS
        and math.isinf(resources.address_space_limit())  # each MjData reserves 14 MB or more
    )
