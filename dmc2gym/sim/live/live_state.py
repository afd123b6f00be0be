"""A live dm_control environment, to and from the arrays of a snapshot of one env."""

from collections.abc import Iterable

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array, is_numeric
from dmc2gym.host import features
from dmc2gym.host.libraries import Environment, MjData, MjModel, mujoco, wrapper
from dmc2gym.sim import loading, saved_state
from dmc2gym.sim.live import attributes, derived
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.model.model_edits import ModelEdits
from dmc2gym.sim.saved_state import STATE, state_of
from dmc2gym.tasks.suite import catalogue
from dmc2gym.tasks.task import Task

_NOT_STATE = ("_visualize_reward",)


def save(env: Environment, edits: ModelEdits, field_names: Iterable[str]) -> dict[str, Array]:
    """Of the model, only `field_names` are saved, unless it was replaced since it was loaded."""
    physics = env.physics
    model, data = physics.model.ptr, physics.data.ptr
    saved = {"physics": state_of(physics), "sensors": data.sensordata}
    if model is edits.model:
        saved |= {f"model/{name}": model_fields.read(model, name) for name in field_names}
    else:
        saved["compiled_model"] = np.frombuffer(physics.model.to_bytes(), np.uint8)
    saved |= {f"task/{name}": value for name, value in task_attributes(env).items()}

    rows = {name: np.array(value)[None] for name, value in saved.items()}
    return rows | saved_state.save_generators([loading.generator_of(env)])


def checked_model(edits: ModelEdits, arrays: dict[str, Array]) -> MjModel:
    """The model that a snapshot is of, once the snapshot is known to fit it."""
    model = edits.model
    if "compiled_model" in arrays:
        try:
            model = wrapper.MjModel.from_byte_string(arrays["compiled_model"][0].tobytes()).ptr
        except ValueError as error:
            raise ValueError(
                "This snapshot holds a reloaded model that this MuJoCo can't read. Use the MuJoCo "
                f"version that saved it ({error})."
            ) from error
    saved_state.check_against(model, arrays, is_live=True)
    return model


def origin(env: Environment, task: Task, edits: ModelEdits) -> dict[str, Array]:
    """What tells an environment that the user built from others of its class.

    That is its textures and meshes, which a snapshot leaves out, and a stock task's parameters.
    """
    found: dict[str, object] = dict(edits.large_checksums())
    if task.batched_class is not None and catalogue.is_stock_class(type(env.task)):
        values = task_attributes(env)
        for name in values.keys() - task.batched_class.reset_attributes.keys():
            found[f"task.{name}"] = values[name]
    return {f"origin/{name}": np.array([value]) for name, value in found.items()}


def check_origin(own_origin: dict[str, Array], arrays: dict[str, Array]) -> None:
    for key, own in own_origin.items():
        name = key.removeprefix("origin/")
        is_carried = f"model/{name}" in arrays or "compiled_model" in arrays
        if key in arrays and not is_carried and not np.array_equal(own, arrays[key]):
            raise ValueError(
                f"This snapshot is of an environment that was built with another {name}. Restore "
                "it into one that was built alike."
            )


def load(env: Environment, edits: ModelEdits, model: MjModel, arrays: dict[str, Array]) -> None:
    """`model` comes from `checked_model`."""
    physics = env.physics
    if physics.model.ptr is not model:
        physics._reload_from_model(wrapper.MjModel(model))
    data = physics.data.ptr

    if model is edits.model:
        fields = _only_row(arrays, "model")
        const_inputs = _only_row(arrays, "const")
        edits.replace_edits(const_inputs or fields)
        if const_inputs:
            features.set_const(model, data)
            model_fields.write_all(model, fields)

    mujoco.mj_setState(model, data, np.array(arrays["physics"][0], np.float64), STATE)
    data.warning.number[:] = 0
    forward_keeping_sensors(model, data, arrays["sensors"][0])
    derived.load(physics, arrays)
    for name, value in _only_row(arrays, "task").items():
        if not attributes.is_mujocos(getattr(env.task, name, None)):  # a view follows by itself
            setattr(env.task, name, value.copy() if value.ndim else value.item())
    saved_state.load_generators([loading.generator_of(env)], arrays)


def task_attributes(env: Environment) -> dict[str, Array]:
    """Copies of the numbers and arrays of numbers that the task keeps."""
    return {
        name: np.array(value) for name, value in vars(env.task).items() if is_state(name, value)
    }


def forward_keeping_sensors(model: MjModel, data: MjData, sensors: Array) -> None:
    """Force sensors tell of the step that led here, so they can't be computed from the state."""
    features.forward_keeping_state(model, data)
    data.sensordata[:] = sensors


def is_state(name: str, value: object) -> bool:
    """Whether an attribute of a task is a number or an array of numbers that may change."""
    return is_numeric(value) and name not in _NOT_STATE and not name.startswith("__")


def _only_row(arrays: dict[str, Array], section: str) -> dict[str, Array]:
    return {name: rows[0, ...] for name, rows in snapshot.section(arrays, section).items()}
