"""Setting the `_stepper` extension up for a task."""

import ctypes
import enum
import functools

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import native_mujoco
from dmc2gym.host.libraries import Environment, MjData, MjModel, mujoco
from dmc2gym.sim.compiled import _stepper
from dmc2gym.sim.forms import compiling, fast_path
from dmc2gym.sim.forms.assembly import doubles_from_qpos
from dmc2gym.sim.forms.terms import UntraceableError
from dmc2gym.sim.model import model_fields
from dmc2gym.tasks.batched import Fields
from dmc2gym.tasks.form import Form

_SLEEP = mujoco.mjtEnableBit.mjENBL_SLEEP.value
_CALLBACKS = ("act_bias", "act_dyn", "act_gain", "contactfilter", "control", "passive", "sensor")

# What `Refresh.POSES` leaves up to date, and what `Refresh.MOTIONS` does.
_POSE_FIELDS = {
    *("qpos", "qvel", "act", "ctrl", "sensordata", "xpos", "xquat", "xmat", "xipos", "ximat"),
    *("xanchor", "xaxis", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
}
_MOTION_FIELDS = _POSE_FIELDS | {"subtree_com", "cvel", "subtree_linvel", "subtree_angmom"}
_MOTION_SENSORS = (
    *("JOINTPOS", "JOINTVEL", "BALLQUAT", "BALLANGVEL", "VELOCIMETER", "GYRO", "RANGEFINDER"),
    *("FRAMEPOS", "FRAMEQUAT", "FRAMEXAXIS", "FRAMEYAXIS", "FRAMEZAXIS"),
    *("FRAMELINVEL", "FRAMEANGVEL", "SUBTREECOM"),
)
_SUBTREE_MOTION_SENSORS = ("SUBTREELINVEL", "SUBTREEANGMOM")


class Refresh(enum.IntEnum):
    """How much of `mj_step1` the last state of an agent step needs, as in `native/stepper.h`."""

    POSES = 0
    MOTIONS = 1
    SUBTREE_MOTIONS = 2
    EVERYTHING = 3


class CompiledTask:
    """A batched form as native programs, with the arrays that they fill for `num_envs` envs.

    Attributes:
        native: Takes the steps, once `bind` has been called.
        repeats: The control steps that each env is to take, where they differ.
        steps: Those that it took.
        rewards: Their sum.
        last_rewards: That of the last one.
        outcomes: For each env, one of those in `outcomes.py`.
        observations: They stay as they were for an env that diverged.
    """

    def __init__(self, form: Form, env: Environment, num_envs: int, is_live: bool) -> None:
        """Users can read all of a live env's arrays."""
        model, data = env.physics.model.ptr, env.physics.data.ptr
        if model.nplugin or model.nhistory or model.opt.enableflags & _SLEEP:
            raise UntraceableError("its model has plugins, delays or sleeping bodies")
        programs = compiling.compile_form(form, env, is_live)
        self.native = _stepper.Stepper(
            _mujoco(),
            _layout(data),
            programs.reward,
            programs.observation,
            Refresh.EVERYTHING if is_live else _least_refresh(model, programs.data_names),
            bool(model_fields.force_sensors(model).any()),
        )
        example = fast_path.live_fields(form, env)
        for name in programs.array_names:
            if is_live and not np.asarray(getattr(example, name)).flags.c_contiguous:
                raise UntraceableError(f"task.{name} is not contiguous; give the task its .copy()")
        self._array_names = programs.array_names
        self._is_live = is_live
        self.repeats = np.ones(num_envs, np.int64)
        self.steps = np.zeros(num_envs, np.int64)
        self.rewards = np.zeros(num_envs)
        self.last_rewards = np.zeros(num_envs)
        self.outcomes = np.zeros(num_envs, np.int8)
        self.observations = np.zeros((num_envs, programs.observation_size))
        self.times = np.zeros(num_envs)

    def bind(self, fields: Fields, sensors: Array | None = None) -> None:
        """Read what isn't in `MjData` from `fields`, and copy each env's sensors to `sensors`."""
        arrays = [
            self.times if name == "time" else np.asarray(getattr(fields, name))
            for name in self._array_names
        ]
        sources = [(each.ctypes.data, 0 if self._is_live else each.strides[-1]) for each in arrays]
        names = ("repeats", "steps", "rewards", "last_rewards", "outcomes", "observations")
        rows = {name: getattr(self, name).ctypes.data for name in names}
        rows["times"] = self.times.ctypes.data
        rows["sensors"] = 0 if sensors is None or not sensors.size else sensors.ctypes.data
        self._kept_alive = (arrays, sensors)
        self.native.bind(sources, rows)


@functools.cache
def _mujoco() -> _stepper.Mujoco:
    callbacks = [native_mujoco.address_of(f"mjcb_{name}") for name in _CALLBACKS]
    return _stepper.Mujoco(native_mujoco.address_of, callbacks, mujoco.get_mjcb_time)


def _layout(data: MjData) -> _stepper.DataLayout:
    if not data.qpos.size:
        raise UntraceableError("its model has no joints")
    counts = data.warning.number
    return _stepper.DataLayout(
        _qpos_pointer_offset(),
        counts.ctypes.data - data._address,
        counts.strides[0],
        len(counts),
        doubles_from_qpos(data, "sensordata") if data.sensordata.size else 0,
        data.sensordata.size,
        _time_offset(),
    )


@functools.cache
def _time_offset() -> int:
    """Where in `mjData` the time lies, which is the same for every model."""
    data = MjData(MjModel.from_xml_string("<mujoco/>"))
    data.time = np.pi
    before_qpos = ctypes.string_at(data._address, _qpos_pointer_offset())
    return before_qpos.index(np.float64(np.pi).tobytes())


@functools.cache
def _qpos_pointer_offset() -> int:
    """Where in `mjData` the pointer to `qpos` lies, which is the same for every model."""
    xml = '<mujoco><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>'
    data = MjData(MjModel.from_xml_string(xml))
    return native_mujoco.offset_of_pointer(data, data.qpos)


def _least_refresh(model: MjModel, data_names: set[str]) -> Refresh:
    """Every sensor counts, read or not, since a snapshot holds them all."""
    of_state = ~model_fields.force_sensors(model)
    if not of_state.any() and data_names <= _POSE_FIELDS:
        return Refresh.POSES
    camera = mujoco.mjtObj.mjOBJ_CAMERA.value
    is_simple = _has_type(model, _MOTION_SENSORS + _SUBTREE_MOTION_SENSORS)
    is_simple &= (model.sensor_objtype != camera) & (model.sensor_reftype != camera)
    if is_simple[of_state].all() and data_names <= _MOTION_FIELDS:
        # As in `mj_step1`, the subtrees' velocities are computed only if a sensor needs them.
        of_subtrees = _has_type(model, _SUBTREE_MOTION_SENSORS).any()
        return Refresh.SUBTREE_MOTIONS if of_subtrees else Refresh.MOTIONS
    return Refresh.EVERYTHING


def _has_type(model: MjModel, names: tuple[str, ...]) -> Array:
    """For each sensor, whether it is of one of these types."""
    types = [getattr(mujoco.mjtSensor, f"mjSENS_{name}").value for name in names]
    return np.isin(model.sensor_type, types)
