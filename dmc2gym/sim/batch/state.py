"""All that differs between the envs of a batch, as arrays with a row for each."""

from collections.abc import Iterable, Mapping

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.host import features
from dmc2gym.host.libraries import Environment, MjData, mujoco
from dmc2gym.sim.batch.attributes import BatchAttributes
from dmc2gym.sim.batch.models import EnvModels
from dmc2gym.sim.batch.own_arrays import Additions, OwnArrays
from dmc2gym.sim.compiled.outcomes import StepArrays
from dmc2gym.sim.saved_state import STATE
from dmc2gym.tasks import touches
from dmc2gym.tasks.sizes import Sizes

# The parts of MuJoCo's state that are doubles in `MjData` too, by their names in either.
_STATE_PARTS = {
    **{name: name.upper() for name in ("time", "qpos", "qvel", "act", "ctrl", "userdata")},
    **{name: name.upper() for name in ("qfrc_applied", "xfrc_applied", "mocap_pos", "mocap_quat")},
    "qacc_warmstart": "WARMSTART",
}


class BatchState:
    """Holds `num_envs` envs like `env`, whose model serves as scratch space from here on.

    Attributes:
        physics: MuJoCo's `mjSTATE_INTEGRATION`.
        parts: Live views of that, by their names in `MjData`, and its `sensordata`.
        motion: Likewise, `physics.get_state()`.
        outputs: What a form in NumPy reads of the rest of `MjData`, as of the latest step.
        latest: What came of that step.
        models: Each env's own model fields.
        attributes: Each env's own attributes of the task.
        randoms: Each env's generator.
        datas: An `MjData` for each env, if the model has bookkeeping that its state lacks.
    """

    def __init__(
        self,
        env: Environment,
        sizes: Sizes,
        num_envs: int,
        own_fields: Iterable[str],
        own_attributes: Mapping[str, tuple[int, ...]],
    ) -> None:
        self.num_envs = num_envs
        self.additions = Additions()
        self.models = EnvModels(env.physics.model.ptr, num_envs, own_fields, self.additions)
        self.attributes = BatchAttributes(env, own_attributes, num_envs, self.additions)
        self.randoms = [np.random.RandomState() for _ in range(num_envs)]
        model = self.models.loaded
        self._example = MjData(model)
        self.datas = [MjData(model) for _ in range(num_envs * features.has_bookkeeping(model))]

        self.physics = np.empty((num_envs, mujoco.mj_stateSize(model, STATE)))
        mujoco.mj_getState(model, self._example, self.physics[0], STATE)
        self.physics[1:] = self.physics[0]
        self.parts = {name: self._part(name) for name in _STATE_PARTS}
        self.parts["sensordata"] = np.zeros((num_envs, model.nsensordata))
        self.motion = self.physics[:, 1 : 1 + sizes.state_size]  # MuJoCo's rows start with time
        self.outputs = OwnArrays(self.additions)
        self.latest = StepArrays(num_envs, sizes.observation_size, sizes.info_size, self.physics)
        self._row_numbers = np.arange(num_envs, dtype=np.int32)

    def numbers(self, rows: Rows) -> Array:
        return self._row_numbers[rows]

    def column_of(self, name: str) -> int:
        """Where a part starts in a row of `physics`."""
        return mujoco.mj_stateSize(self.models.loaded, _bit_of(name) - 1)

    def is_of_data(self, name: str) -> bool:
        return hasattr(self._example, name) or touches.is_touch(name)

    def room_for(self, name: str) -> Array:
        """Zeros, for a field of `MjData` in every env."""
        example = np.asarray(touches.read_data(self._example, name))
        is_count = not example.ndim and example.dtype.kind == "i"
        return np.zeros((self.num_envs, *example.shape), np.intc if is_count else example.dtype)

    def constants(self, name: str) -> Array:
        """What a form reads under a name that `MjData` lacks: of the model, or else of the task."""
        is_of_task = name in self.attributes.values or self.attributes.is_shared(name)
        if is_of_task and not hasattr(self.models.loaded, name):
            return self.attributes.doubles(name)
        return self.models.values(name)

    def _part(self, name: str) -> Array:
        shape = np.shape(getattr(self._example, name))
        start = self.column_of(name)
        columns = self.physics[:, start : start + np.prod(shape, dtype=int)]
        return columns.reshape(self.num_envs, *shape)


def _bit_of(name: str) -> int:
    return getattr(mujoco.mjtState, f"mjSTATE_{_STATE_PARTS[name]}").value
