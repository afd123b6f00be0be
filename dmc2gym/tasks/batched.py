"""The base of every task's fast path."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np

from dmc2gym.host.libraries import mujoco

# An array whose last axis runs over a batch's envs; for a single env, the same without that axis.
Value: TypeAlias = Any

X, Y, Z = range(3)
XZ = slice(0, 3, 2)
# Entries of a rotation matrix, which MuJoCo stores row by row.
MAT_XZ, MAT_ZY, MAT_ZZ = 2, 7, 8
MAT_Z_ROW = slice(6, 9)


class Fields:
    """A simulator's arrays, named as in `MjData` and `MjModel`, each looked up at its first use.

    A batch's envs lie along the last axis, and a single env has no such axis. So `s.xpos[body, Z]`
    is a vector for a batch and a scalar for one env, where scalar arithmetic is what makes it fast.
    """

    def __init__(self, look_up: Callable[[str], Value]) -> None:
        self._look_up = look_up

    def __getattr__(self, name: str) -> Value:
        if name.startswith("__"):
            raise AttributeError(name)
        value = self._look_up(name)
        setattr(self, name, value)
        return value


class BatchedTask:
    """One dm_control task's observation and reward, for any number of envs.

    The constructor resolves names to indices, and reads the task's parameters and its module's
    constants from dm_control. Sizes and positions are read from `Fields` at each step, since resets
    and users change them.
    """

    # The model fields that dm_control's `initialize_episode` writes. Each env has its own.
    reset_writes: ClassVar[tuple[str, ...]] = ()
    # The attributes that it sets on the task and the kernel reads from `Fields`, with their shapes.
    reset_attributes: ClassVar[dict[str, tuple[int, ...]]] = {}
    # Whether it steps the physics. Otherwise it needs only poses and contacts.
    reset_steps: ClassVar[bool] = False
    # Whether it uploads a new terrain to OpenGL, which opens a context if there is none.
    reset_uploads_terrain: ClassVar[bool] = False

    def __init__(self, task: Any, model: Any) -> None:
        raise NotImplementedError

    def observe(self, s: Fields) -> list[Value]:
        """The flat observation, in pieces to be joined along their first axis."""
        raise NotImplementedError

    def reward(self, s: Fields) -> Value:
        raise NotImplementedError

    def terminated(self, s: Fields) -> Value | None:
        """Where the episode ends with a discount of 0; None for a task that has no end state."""
        return None

    @staticmethod
    def redraw_model(model: Any, random: np.random.RandomState) -> None:
        """Write into `model` what loading the task would draw from `random`. Most draw nothing."""

    def model_without_textures(self) -> Any | None:
        """A small twin of the model, for a task whose reset writes assets that envs can't share."""
        return None


def sensor_entries(model: Any, *names: str | int) -> Value:
    """The indices in `sensordata` of these sensors, one after another."""
    sensors = [model.sensor(name) for name in names]
    return _compact([s.adr[0] + offset for s in sensors for offset in range(s.dim[0])])


def position_entries(model: Any, *joints: str | int) -> Value:
    """The indices in `qpos` of these hinge or slide joints."""
    return _compact([model.joint(joint).qposadr[0] for joint in joints])


def velocity_entries(model: Any, *joints: str | int) -> Value:
    """The indices in `qvel` of these hinge or slide joints."""
    return _compact([model.joint(joint).dofadr[0] for joint in joints])


def first_entry(model: Any, sensor: str) -> int:
    return int(model.sensor(sensor).adr[0])


def hinges(model: Any) -> list[int]:
    return np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE.value).tolist()


def _compact(indices: list[int]) -> Value:
    """A slice where the indices are consecutive, since slicing copies nothing."""
    start = int(indices[0])
    if indices == list(range(start, start + len(indices))):
        return slice(start, start + len(indices))
    return np.array(indices, dtype=np.intp)
