"""A task's observation and reward, written once for any number of envs.

Most of dm_control's step is Python that looks up names. A `BatchedTask` looks them up once, when
the task is loaded, and is left with arithmetic on MuJoCo's arrays.

Shapes in this module and in `maths` are those of a single env. A batch adds one axis, at the end:

| | a single env | a batch |
|---|---|---|
| `fields.xpos` | `(nbody, 3)` | `(nbody, 3, num_envs)` |
| `fields.xpos[torso]` | `(3,)` | `(3, num_envs)` |
| `fields.xpos[torso, Z]` | a scalar | `(num_envs,)` |

So code that indexes from the front serves both. A single env then computes with NumPy scalars,
which are several times faster than arrays of one entry.
"""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dmc2gym.host.libraries import DmControlTask, MjModel, mujoco

# A NumPy scalar or array, with one more axis at its end in a batch. It is `Any` because NumPy's
# annotations have no type that can be indexed and also stands for a scalar.
Value: TypeAlias = Any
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


class Fields:
    """The arrays of one env or of a batch, as attributes named as in `MjData` and `MjModel`.

    The simulator makes this object and hands it to a `BatchedTask`. It also has the attributes that
    the task lists in `reset_attributes`. The arrays are the simulator's own: don't write to them.

    Args:
        look_up: Gives the array of a name. It is asked once for each name, so it has to return a
            live view. A plain number, such as a single env's `time`, would keep its first value.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.tasks.batched import Fields, Z

        env = dmc2gym.make("walker", "walk")
        env.reset()
        fields = Fields(lambda name: getattr(env.physics.data, name))
        torso = env.physics.model.ptr.body("torso").id
        assert fields.xpos[torso, Z] == env.physics.torso_height()
        ```
    """

    def __init__(self, look_up: Callable[[str], Value]) -> None:
        self._look_up = look_up

    def __getattr__(self, name: str) -> Value:
        if name.startswith("__"):  # `copy` and NumPy probe objects for such names
            raise AttributeError(name)
        value = self._look_up(name)
        setattr(self, name, value)  # from now on, Python finds it without calling this method
        return value


class BatchedTask:
    """One dm_control task's observation and reward, for any number of envs.

    A subclass defines `__init__`, `observe` and `reward`. The model and the reset stay those of the
    dm_control task. One instance serves a whole batch, so:

    - Index from the front, and reduce with `maths`. `x[-1]` is fine, but `x[..., 0]` picks an env,
      and `x.sum()` adds up all the envs.
    - Branch on the task's parameters, but never on a value from `fields`. Use `np.where` for that.
    - Keep ids and parameters on `self`, and nothing else. Read sizes and positions from `fields`
      at each step, since resets and users change them, and each env may have its own.

    Attributes:
        reset_writes: The fields of the model that the task's `initialize_episode` writes, such as
            `"geom_pos"` for a target that moves. Each env of a batch gets its own copy of them.
        reset_attributes: The attributes that `initialize_episode` sets on the task and that this
            class reads from `fields`, each with its shape.
        reset_steps: Whether `initialize_episode` steps the physics. If not, a batch computes only
            poses and contacts for it.
        reset_uploads_terrain: Whether `initialize_episode` uploads a new terrain to OpenGL, which
            would open a context if there is none.

    Example:
        ```python
        from dmc2gym.tasks import maths
        from dmc2gym.tasks.batched import BatchedTask, Z, first_entry


        class CrouchedRun(BatchedTask):
            def __init__(self, task, model):
                self._torso = model.body("torso").id
                self._speed = first_entry(model, "torso_subtreelinvel")

            def observe(self, fields):
                return [fields.xpos[self._torso, Z, None], fields.qvel]

            def reward(self, fields):
                low = maths.gaussian(fields.xpos[self._torso, Z] - 0.8, margin=0.4)
                fast = maths.linear(3 - fields.sensordata[self._speed], margin=3)
                return low * fast
        ```
    """

    reset_writes: ClassVar[tuple[str, ...]] = ()
    reset_attributes: ClassVar[dict[str, tuple[int, ...]]] = {}
    reset_steps: ClassVar[bool] = False
    reset_uploads_terrain: ClassVar[bool] = False

    def __init__(self, task: DmControlTask, model: MjModel) -> None:
        """Turn names into indices, and read the task's parameters. Override it without calling it.

        Args:
            task: The dm_control task that this one stands in for.
            model: Its compiled model, which is `physics.model.ptr`.
        """
        raise NotImplementedError

    def observe(self, fields: Fields) -> list[Value]:
        """Compute the observation.

        Args:
            fields: The present state.

        Returns:
            Pieces of shape `(n,)`. Joined, they are the values of the task's `get_observation`,
            flattened and in order. To make a piece of a scalar, index it with `None`.
        """
        raise NotImplementedError

    def reward(self, fields: Fields) -> Value:
        """Compute the reward of the control step that has just been taken.

        Args:
            fields: The state after the step. `fields.ctrl` holds the controls that led to it.

        Returns:
            A scalar, equal to the task's `get_reward`.
        """
        raise NotImplementedError

    def terminated(self, fields: Fields) -> Value | None:
        """Say whether the episode ends here with a discount of 0. A time limit doesn't count.

        Args:
            fields: The state after the step.

        Returns:
            A boolean scalar, or None if the task has no terminal state, which is the default.
        """
        return None

    @staticmethod
    def redraw_model(model: MjModel, random: np.random.RandomState) -> None:
        """Draw again what the task draws as it loads, so that a new seed needs no new model.

        Most tasks draw nothing until their reset, and so by default this does nothing.

        Args:
            model: The model to write into. List the fields that are written in `reset_writes`.
            random: The env's generator, just seeded. Take from it exactly what loading takes.
        """

    def model_without_textures(self) -> MjModel | None:
        """Build a small twin of the model, for a task whose reset writes an asset such as terrain.

        The envs of a batch share their assets, so each env of such a task needs a whole model.
        Textures are most of a model's size, and the physics doesn't read them.

        Returns:
            A model with the same physics, or None if the envs can share one, which is the default.
        """
        return None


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
        from dmc2gym.tasks.batched import sensor_entries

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
        from dmc2gym.tasks.batched import hinges, position_entries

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
