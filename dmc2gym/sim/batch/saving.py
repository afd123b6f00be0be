"""A batch's envs, to and from the arrays of a snapshot."""

from collections.abc import Callable

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array
from dmc2gym.host import features, field_names
from dmc2gym.host.libraries import DmControlTask
from dmc2gym.sim import saved_state
from dmc2gym.sim.batch.state import BatchState
from dmc2gym.sim.model import model_fields, whole_data
from dmc2gym.sim.saved_state import WHOLE_DATA
from dmc2gym.tasks.form import Form

# Only `mj_setConst` writes it, so it tells of a live env on which that has run.
_SIGN_OF_SET_CONST = "stat.meaninertia"


def own_values(state: BatchState) -> dict[str, Array]:
    """Copies of what each env has of its own in the model and the task."""
    return {
        **snapshot.as_section("model", state.models.own_fields()),
        **snapshot.as_section("const", state.models.const_inputs),
        **snapshot.as_section("task", state.attributes.save()),
    }


def save(state: BatchState) -> dict[str, Array]:
    """All but the generators, which are slow to read."""
    rows = [snapshot.from_bytes(WHOLE_DATA, whole_data.to_bytes(data)) for data in state.datas]
    return {
        **(snapshot.join_rows(rows) if rows else {}),
        "physics": state.physics.copy(),
        "sensors": state.parts["sensordata"].copy(),
        "observation": state.latest.observations.copy(),
        **({"infos": state.latest.infos.copy()} if state.latest.infos.size else {}),
        **own_values(state),
    }


def prepare_to_load(
    state: BatchState,
    arrays: dict[str, Array],
    task: DmControlTask,
    form: Form,
    reset_writes: list[str],
) -> Callable[[], None]:
    """Refuse what the envs can't take. Else return what puts all but the generators in place."""
    const_inputs = snapshot.section(arrays, "const")
    fields = {
        name: values
        for name, values in snapshot.section(arrays, "model").items()
        if name in const_inputs or name in reset_writes or not _is_as_loaded(state, name, values)
    }
    if _SIGN_OF_SET_CONST in fields:
        const_inputs = fields
    attributes = snapshot.section(arrays, "task")
    added = [
        name
        for name, values in attributes.items()
        if name not in state.attributes.values and not _is_as_in(task, name, values)
    ]

    shared = [name for name in fields if not field_names.can_differ_by_env(name)]
    if "compiled_model" in arrays:
        shared.append("the whole model")
    # A user's reset may have written in another env what it has yet to write in these.
    can_be_own = [
        name
        for name in added
        if (form.reset_is_watched or state.attributes.is_shared(name))
        and name not in form.parameters
    ]
    shared += [f"task.{name}" for name in added if name not in can_be_own and hasattr(task, name)]
    if shared:
        raise saved_state.shared_parts_error(shared)
    for name in attributes.keys() & state.attributes.values.keys():
        snapshot.require(arrays, f"task/{name}", state.attributes.values[name].shape[1:])
    for name in can_be_own:
        snapshot.require(arrays, f"task/{name}", attributes[name].shape[1:])
    saved_datas = snapshot.to_bytes(arrays, WHOLE_DATA) if state.datas else []
    datas = [whole_data.from_bytes(state.models.loaded, each) for each in saved_datas if each]

    def take_up() -> None:
        for own, saved in zip(state.datas, datas, strict=False):
            features.copy_data(own, state.models.loaded, saved)
        models = state.models
        models.start_again(reset_writes)
        if const_inputs:
            models.write(const_inputs, ALL_ROWS)
            models.set_const(ALL_ROWS)
        models.write(fields, ALL_ROWS)
        for name in can_be_own:
            state.attributes.add(name, attributes[name].shape[1:])
        state.attributes.load(attributes)
        state.physics[:] = arrays["physics"]
        state.parts["sensordata"][:] = arrays["sensors"]

    return take_up


def _is_as_loaded(state: BatchState, name: str, rows: Array) -> bool:
    loaded = state.models.loaded
    return name in field_names.of_model() and _are_all(rows, model_fields.read(loaded, name))


def _is_as_in(task: DmControlTask, name: str, rows: Array) -> bool:
    return _are_all(rows, np.asarray(getattr(task, name, None)))


def _are_all(rows: Array, value: Array) -> bool:
    return rows.shape[1:] == value.shape and bool(np.all(rows == value))
