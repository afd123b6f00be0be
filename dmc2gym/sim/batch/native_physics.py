"""A batch's physics in the native engine, on its threads."""

from collections.abc import Callable

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import native_mujoco
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.sim.batch.models import HEADER, EnvModels
from dmc2gym.sim.batch.state import BatchState
from dmc2gym.sim.compiled import _stepper, native_task
from dmc2gym.sim.compiled.native_task import Copy, Workspace
from dmc2gym.sim.forms.compiling import CompiledForm
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.simulator import Arrival, Painter
from dmc2gym.tasks import touches

_ENERGY = mujoco.mjtEnableBit.mjENBL_ENERGY.value
_CACHE_LINE = 64  # bytes
_STRUCT_TAIL = 256  # bytes of room for what follows the last pointer of `mjModel`


class NativePhysics:
    """Knows the arrays that `state` has now. Its methods take the numbers of some envs.

    Attributes:
        task: For the extension's `Episodes`.
        compiled: The form that it runs. If None, it takes single control steps for one in NumPy.
        num_threads: The most that work at once.
    """

    def __init__(
        self,
        state: BatchState,
        compiled: CompiledForm | None,
        substeps: int,
        settling_steps: int,
        datas: list[MjData],
        num_threads: int,
    ) -> None:
        """`datas` has one for each thread, or else they are the envs' own."""
        self.compiled = compiled
        self.num_threads = num_threads
        self.made_for = (state.additions.count, settling_steps)
        self._state = state
        self._datas = datas
        needs_energy = compiled is None or "energy" in state.outputs
        self._models = [_ThreadsModel(state.models, needs_energy) for _ in datas]
        names = [] if compiled is None else compiled.array_names
        self._arrays = list(map(self._array, names))
        workspaces = list(map(self._workspace, self._models, datas))
        self.task = native_task.make_task(
            state.models.loaded,
            compiled,
            self._arrays,
            workspaces,
            state.latest,
            substeps,
            settling_steps,
            state.outputs,
        )
        self._passes = _stepper.Passes(self.task, num_threads)

    def advance(self, envs: Array, repeats: Array, between_pieces: Callable[[], None]) -> None:
        """An agent step, of `repeats[i]` control steps for `envs[i]`."""
        is_unfinished = self._passes.advance(envs, repeats, True)
        while is_unfinished:
            between_pieces()
            is_unfinished = self._passes.advance(envs, repeats, False)

    def take_control_step(self, envs: Array) -> None:
        self._passes.advance(envs, np.ones(len(envs), np.int64), True)

    def arrive(self, envs: Array, how: Arrival) -> None:
        self._passes.arrive(envs, how)

    def begin_episodes(self, envs: Array, settling_steps: int) -> None:
        self._passes.begin_episodes(envs)

    def inspect(self, envs: Array, name: str) -> Array:
        """Only for a field that has a fixed place, and for envs that share their `MjData`."""
        values = self._state.room_for(name)
        copies = [Copy.into(values, _address_in(data, name)) for data in self._datas]
        self._passes.inspect(envs, name in native_task.POSE_FIELDS, copies)
        return values[envs]

    def draw(self, envs: Array, painter: Painter, frames: Array, slots: Array) -> list[int]:
        """Draw `envs[i]` into `frames[slots[i]]`. Return each `i` that Python has to look into."""
        addresses = frames.ctypes.data + slots.astype(np.int64) * frames[0].nbytes
        return self._passes.draw(envs, painter, addresses.astype(np.uintp))

    def end_threads(self) -> None:
        if self.num_threads > 1:
            _stepper.end_threads()

    def _array(self, name: str) -> Array:
        """What the programs read under a name that the buffer of `MjData` lacks."""
        state = self._state
        if touches.is_touch(name):
            return state.room_for(name)
        return state.latest.times if name == "time" else state.constants(name)

    def _workspace(self, model: "_ThreadsModel", data: MjData) -> Workspace:
        sensors = self._state.parts["sensordata"]
        outputs = self._state.outputs | {"sensordata": sensors}
        copied = [name for name in outputs if not touches.is_touch(name)]
        saves = [Copy.into(outputs[name], _address_in(data, name)) for name in copied]
        loads = [*model.loads, Copy.out_of(sensors, data.sensordata.ctypes.data)]
        return Workspace(
            model.address,
            data._address,
            [copy for copy in loads if copy.size],
            [copy for copy in saves if copy.size],
        )


class _ThreadsModel:
    """An `mjModel` that points into the loaded one, but for the fields that envs have of their own.

    Attributes:
        address: Of that struct.
        loads: Give it the fields of one env.
    """

    def __init__(self, models: EnvModels, needs_energy: bool) -> None:
        loaded = models.loaded
        size = native_mujoco.size_of_model_struct()
        self._struct = _lone_copy(native_mujoco.memory_at(loaded._address, size), _STRUCT_TAIL)
        self._arrays: list[Array] = []
        self.address = self._struct.ctypes.data
        self.loads = [
            Copy.out_of(rows, self._make_room(loaded, name)) for name, rows in models.arrays.items()
        ]
        if not needs_energy:
            self._view(native_mujoco.offset_in_model("opt.enableflags"), np.intc)[0] &= ~_ENERGY

    def _make_room(self, loaded: MjModel, name: str) -> int:
        """Return its address."""
        if name == HEADER:
            return self.address
        if "." in name:
            return self.address + native_mujoco.offset_in_model(name)
        shared = model_fields.read(loaded, name)
        own = _lone_copy(shared)
        self._arrays.append(own)
        if shared.size:
            self._view(native_mujoco.offset_of_pointer(loaded, shared), np.uintp)[0] = (
                own.ctypes.data
            )
        return own.ctypes.data

    def _view(self, offset: int, dtype: type) -> Array:
        return np.frombuffer(self._struct.data, dtype, 1, offset)


def _lone_copy(array: Array, tail: int = 0) -> Array:
    """Its bytes, in cache lines that no other thread writes to."""
    memory = np.zeros(array.nbytes + tail + 2 * _CACHE_LINE, np.uint8)
    aligned = memory[-memory.ctypes.data % _CACHE_LINE :]
    aligned[: array.nbytes] = array.reshape(-1).view(np.uint8)
    return aligned


def _address_in(data: MjData, name: str) -> int:
    value = getattr(data, name)
    if isinstance(value, np.ndarray):
        return value.ctypes.data
    return data._address + native_mujoco.offset_in_data(name)
