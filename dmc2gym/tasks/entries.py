"""Where things lie in MuJoCo's arrays. The stock forms look that up once, as they are made."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dmc2gym.host.libraries import MjModel, mujoco

# An index that picks some entries of a flat array, such as `qpos` or `sensordata`.
Entries: TypeAlias = slice | NDArray[np.intp]

# Entries of a vector in space.
X, Y, Z = range(3)
XY = slice(0, 2)  # along the ground
XZ = slice(0, 3, 2)  # the vertical plane, in which most planar models move

# Entries of a rotation matrix such as `xmat[body]`, which MuJoCo stores as nine numbers, by rows.
# Entry "ab" is the component along the world's axis a of the body's axis b.
MAT_XZ = 2  # for a planar body, the sine of its tilt
MAT_ZY = 7
MAT_ZZ = 8  # the cosine of the body's tilt: 1 when upright, and -1 when upside down
MAT_Z_ROW = slice(6, 9)  # the world's "up", in the body's coordinates


def sensor_entries(model: MjModel, *names: str | int) -> Entries:
    """Find the readings of some sensors.

    Args:
        model: The compiled model.
        *names: The names or ids of one or more sensors.

    Returns:
        An index into `fields.sensordata` that gives all their entries, one sensor after another.

    Raises:
        KeyError: If the model has no sensor of a name.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.tasks.entries import sensor_entries

        physics = dmc2gym.make("quadruped", "walk").physics
        imu = sensor_entries(physics.model.ptr, "imu_gyro", "imu_accel")
        assert physics.data.sensordata[imu].shape == (6,)
        ```
    """
    indices: list[int] = []
    for name in names:
        sensor = model.sensor(name)
        start = sensor.adr[0]
        indices += range(start, start + sensor.dim[0])
    return _as_entries(indices)


def first_entry(model: MjModel, sensor: str) -> int:
    """Find a scalar sensor's reading, or the x component of a vector sensor's.

    Args:
        model: The compiled model.
        sensor: The sensor's name.

    Returns:
        An index into `fields.sensordata` that gives a scalar.

    Raises:
        KeyError: If the model has no such sensor.
    """
    return int(model.sensor(sensor).adr[0])


def position_entries(model: MjModel, *joints: str | int) -> Entries:
    """Find the positions of some hinge or slide joints.

    Args:
        model: The compiled model.
        *joints: The names or ids of one or more joints. Of a ball or a free joint, only the first
            entry would be found.

    Returns:
        An index into `fields.qpos` that gives the shape `(len(joints),)`.

    Raises:
        KeyError: If the model has no joint of a name.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.tasks.entries import hinges, position_entries

        physics = dmc2gym.make("humanoid", "walk").physics
        model = physics.model.ptr
        angles = position_entries(model, *hinges(model))
        assert physics.data.qpos[angles].shape == (21,)
        ```
    """
    return _as_entries([model.joint(joint).qposadr[0] for joint in joints])


def velocity_entries(model: MjModel, *joints: str | int) -> Entries:
    """Find the velocities of some hinge or slide joints.

    Args:
        model: The compiled model.
        *joints: As for `position_entries`.

    Returns:
        An index into `fields.qvel` that gives the shape `(len(joints),)`.

    Raises:
        KeyError: If the model has no joint of a name.
    """
    return _as_entries([model.joint(joint).dofadr[0] for joint in joints])


def hinges(model: MjModel) -> list[int]:
    """List a model's hinge joints.

    Args:
        model: The compiled model.

    Returns:
        Their ids in rising order, to be given to `position_entries` or `velocity_entries`.
    """
    return np.flatnonzero(model.jnt_type == mujoco.mjtJoint.mjJNT_HINGE.value).tolist()


def _as_entries(indices: list[int]) -> Entries:
    """A slice where the indices are consecutive, since slicing copies nothing."""
    start = int(indices[0])
    stop = start + len(indices)
    if indices == list(range(start, stop)):
        return slice(start, stop)
    return np.array(indices, dtype=np.intp)
