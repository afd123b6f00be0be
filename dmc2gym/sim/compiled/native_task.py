"""Describing a task to the `_stepper` extension, as `native/task.h` expects it."""

import enum
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import features, native_mujoco
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.sim.compiled import _stepper, native_touches
from dmc2gym.sim.compiled.outcomes import StepArrays
from dmc2gym.sim.forms.compiling import CompiledForm
from dmc2gym.sim.live.live_stepping import RK4
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.saved_state import NO_ACTUATION, STATE

_CALLBACKS = ("act_bias", "act_dyn", "act_gain", "contactfilter", "control", "passive", "sensor")

# What `Refresh.POSES` leaves up to date, and what `Refresh.MOTIONS` does.
POSE_FIELDS = {
    *("qpos", "qvel", "act", "ctrl", "sensordata", "xpos", "xquat", "xmat", "xipos", "ximat"),
    *("xanchor", "xaxis", "geom_xpos", "geom_xmat", "site_xpos", "site_xmat"),
}
_MOTION_FIELDS = POSE_FIELDS | {"subtree_com", "cvel", "subtree_linvel", "subtree_angmom"}
_MOTION_SENSORS = (
    *("JOINTPOS", "JOINTVEL", "BALLQUAT", "BALLANGVEL", "VELOCIMETER", "GYRO", "RANGEFINDER"),
    *("FRAMEPOS", "FRAMEQUAT", "FRAMEXAXIS", "FRAMEYAXIS", "FRAMEZAXIS"),
    *("FRAMELINVEL", "FRAMEANGVEL", "SUBTREECOM"),
)
_SUBTREE_MOTION_SENSORS = ("SUBTREELINVEL", "SUBTREEANGMOM")


class Refresh(enum.IntEnum):
    """How much of `mj_step1` the last state of an agent step needs."""

    POSES = 0
    MOTIONS = 1
    SUBTREE_MOTIONS = 2
    EVERYTHING = 3


class Copy(NamedTuple):
    """Moves one env's bytes between two addresses, each of which moves on by its stride."""

    to: int
    to_stride: int
    source: int
    source_stride: int
    size: int

    @classmethod
    def out_of(cls, rows: Array, to: int) -> "Copy":
        return cls(to, 0, rows.ctypes.data, rows.strides[0], rows[:1].nbytes)

    @classmethod
    def into(cls, rows: Array, source: int) -> "Copy":
        return cls(rows.ctypes.data, rows.strides[0], source, 0, rows[:1].nbytes)

    @classmethod
    def between(cls, source: Array, to: Array) -> "Copy":
        return cls.into(to, source.ctypes.data)._replace(source_stride=source.strides[0])


class Workspace(NamedTuple):
    """The addresses of an `mjModel` and an `mjData`, and what goes in and out for each env."""

    model: int
    data: int
    loads: Sequence[Copy] = ()
    saves: Sequence[Copy] = ()


class _Parts(NamedTuple):
    reward: _stepper.Program | None
    observation: _stepper.Program | None
    infos: _stepper.Program | None
    update: _stepper.Program | None
    targets: list[tuple[int, int]]
    arrays: list[tuple[int, int]]
    touches: native_touches.Touches | None
    workspaces: Sequence[Workspace]
    state_size: int
    substeps: int
    settling_steps: int
    refresh: int
    pose: int
    senses_forces: bool
    keeps_data: bool
    skips_sensors: bool


def make_task(
    model: MjModel,
    compiled: CompiledForm | None,
    arrays: Sequence[Array],
    workspaces: Sequence[Workspace],
    rows: StepArrays,
    substeps: int,
    settling_steps: int = 0,
    outputs: Mapping[str, Array] | None = None,
) -> _stepper.Task:
    """The caller keeps alive all that the arguments point to.

    Args:
        model: For its sensors and its kind.
        compiled: None if the form runs in NumPy.
        arrays: One for each of `compiled.array_names`, with a row for each env.
        workspaces: One for each thread. A live env has one, and so has each env of a model that
            has bookkeeping.
        rows: To be filled.
        substeps: The physics steps in a control step.
        settling_steps: Those that each reset leaves to the extension.
        outputs: What a form in NumPy reads, by name. The touches among it are filled.
    """
    read = outputs if compiled is None else dict(zip(compiled.array_names, arrays, strict=True))
    touches = native_touches.describe(model, read or {})
    has_bookkeeping = features.has_bookkeeping(model)
    keeps_data = has_bookkeeping or rows.states is None
    refresh = Refresh.EVERYTHING
    if compiled is not None and not keeps_data and touches is None:
        refresh = _least_refresh(model, set(compiled.data_names))
    parts = _Parts(
        reward=None if compiled is None else compiled.reward,
        observation=None if compiled is None else compiled.observation,
        infos=None if compiled is None else compiled.infos,
        update=None if compiled is None else compiled.update,
        targets=[
            (arrays[array].ctypes.data + entry * arrays[array].itemsize, arrays[array].strides[0])
            for array, entry in ([] if compiled is None else compiled.targets)
        ],
        touches=touches,
        arrays=[(each.ctypes.data, each.strides[0]) for each in arrays],
        workspaces=workspaces,
        state_size=mujoco.mj_stateSize(model, STATE),
        substeps=substeps,
        settling_steps=settling_steps,
        refresh=refresh,
        pose=native_mujoco.address_of(features.posing_function(model)),
        senses_forces=bool(model_fields.force_sensors(model).any()),
        keeps_data=keeps_data,
        skips_sensors=not has_bookkeeping,
    )
    return _stepper.Task(library(), parts, rows)


@functools.cache
def library() -> _stepper.Mujoco:
    handlers = features.message_handlers()

    def address_of(name: str) -> int:
        if name.startswith("mj") or name in handlers:
            return native_mujoco.address_of(handlers.get(name, name))
        return 0  # a way to catch errors that this release lacks

    warning_counts = mujoco.MjData(MjModel.from_xml_string("<mujoco/>")).warning.number
    layout = {
        "qpos_pointer": native_mujoco.offset_of_qpos_pointer(),
        "time": native_mujoco.offset_in_data("time"),
        "warning_counts": native_mujoco.offset_in_data("warning.number"),
        "warning_stride": warning_counts.strides[0],
        "num_warnings": len(warning_counts),
        "integrator": native_mujoco.offset_in_model("opt.integrator"),
        "disable_flags": native_mujoco.offset_in_model("opt.disableflags"),
        "rk4": RK4,
        "no_actuation": NO_ACTUATION,
        "state_spec": STATE,
        "error_level": features.ERROR_LEVEL,
    }
    callbacks = [native_mujoco.address_of(f"mjcb_{name}") for name in _CALLBACKS]
    return _stepper.Mujoco(address_of, layout, callbacks, mujoco.get_mjcb_time)


def _least_refresh(model: MjModel, data_names: set[str]) -> Refresh:
    """Every sensor counts, read or not, since a snapshot holds them all."""
    of_state = ~model_fields.force_sensors(model)
    if not of_state.any() and data_names <= POSE_FIELDS:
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
