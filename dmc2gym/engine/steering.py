"""Reaching into the envs of a batch: their arrays, their tasks' own values, and their states.

Whatever a user gives is checked in full before any env changes. In a mix, arrays are padded to
the largest task's, and a value is read and set in the tasks that have it.
"""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common import checks
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.common.errors import UnknownValueError, unknown_name
from dmc2gym.engine import memory
from dmc2gym.engine.batch import BatchEngine
from dmc2gym.engine.disturbing.room import Room
from dmc2gym.engine.mixed.rows import TaskRows, unpadded
from dmc2gym.engine.varying.succession import Succession
from dmc2gym.host import features, field_names
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.simulator import Arrival
from dmc2gym.tasks import names
from dmc2gym.variations import option
from dmc2gym.variations.variation import Variation

# For each task of a batch, values by the simulator's keys, with a row for each of its envs.
TaskValues: TypeAlias = list[dict[str, Array]]


def read(engine: BatchEngine, name: str) -> Array:
    """As in a form's `fields`, a name is looked up in `MjData`, `MjModel` and then the task."""
    try:
        return _joined(engine, name, _of_each_task(engine, name, _read))
    except UnknownValueError as error:
        known = [*error.known, *_keys_of_mujoco()]
        otherwise = "Give an array of MjData or MjModel, 'state', or a number of the task's"
        otherwise += f": {', '.join(error.known)}." if error.known else "."
        raise UnknownValueError(unknown_name("array", name, known, otherwise)) from None


def task_value(engine: BatchEngine, name: str) -> Array:
    """A number or an array that the task keeps, with a row for each env."""
    return _joined(engine, name, _of_each_task(engine, name, _task_value))


def checked_values(engine: BatchEngine, given: Mapping[str, object]) -> TaskValues:
    """New values for the tasks, each from a row for each env or from one value for all."""
    values: TaskValues = [{} for _ in engine.parts]
    for name, value in given.items():
        examples = _of_each_task(engine, name, _example)
        shapes = [each.shape[1:] for each in examples if each is not None]
        largest = tuple(map(max, zip(*shapes, strict=False)))
        padded = _as_rows(name, value, (engine.num_envs, *largest))
        for own, example, (_, rows) in zip(values, examples, engine.parts, strict=True):
            if example is not None:
                own_rows = unpadded(padded[rows], example.shape[1:])
                own[f"task/{name}"] = _typed_like(example, own_rows)
    return values


def checked_reset_values(engine: BatchEngine, options: Mapping[str, object]) -> TaskValues:
    """`checked_values` for `reset`, which must not be the first to refuse them."""
    values = checked_values(engine, options)
    for (part, _), own in zip(engine.parts, values, strict=True):
        if own:
            _check_observes_on_demand(part, "take reset options", "Use set_attr.")
    _make_own(engine, values)
    return values


def set_values(engine: BatchEngine, values: TaskValues, rows: Rows) -> None:
    """Give `rows` theirs of what `checked_values` gave. No observation changes before a step."""
    if rows is not ALL_ROWS or len(values) > 1:
        _make_own(engine, values)
    engine.num_writes += 1
    for task_id, part, envs in shares(engine, rows):
        if values[task_id]:
            part.simulator.write(_take(values[task_id], envs), envs, None)


def reset(engine: BatchEngine, rows: Rows, seeds: Sequence[int | None], values: TaskValues) -> None:
    """`engine.reset`, with first observations that follow from what `checked_reset_values` gave."""
    engine.reset(rows, seeds)
    if not any(values):
        return
    try:
        for task_id, part, envs in shares(engine, rows):
            if values[task_id]:
                _observe_first_again(part, _take(values[task_id], envs), envs)
    except BaseException:
        engine.clock.abort(rows)
        raise


def set_states(engine: BatchEngine, states: ArrayLike, rows: Rows) -> None:
    """Move `rows` to theirs of `states`. Their episodes keep their clocks."""
    for _, part, _ in shares(engine, rows):
        _check_observes_on_demand(part, "be given a state", "Reset it with a seed.")
    size = max(part.sizes.state_size for part, _ in engine.parts)
    padded = checks.rows_of_numbers("states", states, (engine.num_envs, size))
    engine.check_started(rows)

    engine.num_writes += 1
    try:
        for task_id, part, envs in shares(engine, rows):
            own = padded[engine.parts[task_id][1], : part.sizes.state_size]
            part.simulator.write({"state": own[envs]}, envs, Arrival.AS_BY_FORWARD)
            _observe_afresh(part, envs)
    except BaseException:
        engine.clock.abort(rows)
        raise
    for listener in engine.listeners:
        listener.on_reset(np.arange(engine.num_envs)[rows].tolist())


def variations(engine: BatchEngine) -> list[tuple[Variation, ...]]:
    """For each env, those of its next episode."""
    found: list[tuple[Variation, ...]] = [()] * engine.num_envs
    for part, rows in engine.parts:
        if isinstance(part.varier, Succession):
            found[rows] = part.varier.upcoming_variations()
        else:
            found[rows] = [part.config.variations] * part.num_envs
    return found


def set_variations(engine: BatchEngine, given: object, rows: Rows) -> None:
    """`given` is as the option `variations`. It holds for `rows` from their next resets on."""
    changes = []
    for _, part, envs in shares(engine, rows):
        options = {"variations": given}
        option.merge(options, names.without_collection(part.config.domain_name))
        checked = cast(tuple[Variation, ...], options["variations"])
        succession = part.succession()
        changes.append((part, envs, checked, succession, succession.prepare_to_set(checked)))
    for part, envs, checked, succession, give in changes:
        part.make_room(Room.needed_by(checked))
        give(envs)
        part.use(succession)


def shares(engine: BatchEngine, rows: Rows) -> Iterator[tuple[int, BatchEngine, Rows]]:
    """For each task that has some of `rows`: its number, its engine, and those rows there."""
    for task_id, (part, own_rows) in enumerate(engine.parts):
        if rows is ALL_ROWS:
            yield task_id, part, ALL_ROWS
            continue
        is_chosen = np.zeros(engine.num_envs, bool)
        is_chosen[rows] = True
        if len(envs := np.flatnonzero(is_chosen[own_rows])):
            yield task_id, part, envs


def _of_each_task(
    engine: BatchEngine, name: str, get: Callable[[BatchEngine, str], Array]
) -> list[Array | None]:
    """None for a task that lacks the name. Some task must have it."""
    found: list[Array | None] = []
    known: set[str] = set()
    for part, _ in engine.parts:
        try:
            found.append(get(part, name))
        except UnknownValueError as error:
            found.append(None)
            known.update(error.known)
    if all(each is None for each in found):
        raise UnknownValueError.of_task(name, known)
    return found


def _joined(engine: BatchEngine, name: str, of_tasks: list[Array | None]) -> Array:
    if len(of_tasks) == 1 and of_tasks[0] is not None:
        return of_tasks[0]
    return TaskRows(len(of_tasks), engine.num_envs).join(name, of_tasks)


def _read(part: BatchEngine, name: str) -> Array:
    key = _keys_of_mujoco().get(name)
    if key is None:
        return _task_value_or_info(part, name)
    section, _, field = key.partition("/")
    if section == "model":
        size = model_fields.read(part.simulator.model_of(0), field).nbytes * part.num_envs
        memory.require(size, f"A copy of {name} for each env", "Read it from envs.model.")
    else:
        part.check_started(ALL_ROWS)
    return part.simulator.read(key, ALL_ROWS)


def _task_value_or_info(part: BatchEngine, name: str) -> Array:
    """An info often repeats an own value, which is the newer of the two after `set_attr`."""
    try:
        return _task_value(part, name)
    except UnknownValueError as error:
        if name not in part.sizes.infos:
            raise UnknownValueError.of_task(name, [*error.known, *part.sizes.infos]) from None
    part.check_started(ALL_ROWS)
    return part.task_infos(ALL_ROWS)[name]


def _task_value(part: BatchEngine, name: str) -> Array:
    values = part.simulator.read(f"task/{name}", ALL_ROWS)
    if np.isnan(values).any():  # which its reset may have yet to set
        part.check_started(ALL_ROWS)
    return values


def _example(part: BatchEngine, name: str) -> Array:
    return part.simulator.read(f"task/{name}", slice(0, 1))


def _make_own(engine: BatchEngine, values: TaskValues) -> None:
    """Write what the envs have already. Each then has its own, or a task has refused that."""
    for (part, _), own in zip(engine.parts, values, strict=True):
        present = {key: part.simulator.read(key, ALL_ROWS) for key in own}
        if known := {key: each for key, each in present.items() if not np.isnan(each).any()}:
            part.simulator.write(known, ALL_ROWS, None)


def _observe_first_again(part: BatchEngine, values: dict[str, Array], envs: Rows) -> None:
    simulator = part.simulator
    key = "data/qacc_warmstart"
    warm_start = simulator.read(key, envs) if features.forward_writes_warm_start() else None
    simulator.write(values, envs, Arrival.AS_BY_A_RESET)
    if warm_start is not None:  # dm_control's reset has computed the forces only once
        simulator.write({key: warm_start}, envs, None)
    _observe_afresh(part, envs)


def _observe_afresh(part: BatchEngine, envs: Rows) -> None:
    if part.disturbances is not None:
        part.disturbances.restart_states(envs)
    part.observations.restart(envs)


def _as_rows(name: str, given: object, shape: tuple[int, ...]) -> Array:
    """As in Gymnasium, a list or a tuple always has an entry for each env."""
    if not isinstance(given, list | tuple) and np.asarray(given).shape == shape[1:]:
        given = np.broadcast_to(np.asarray(given), shape)
    return checks.rows_of_numbers(name, given, shape)


def _typed_like(example: Array, values: Array) -> Array:
    """Whole numbers stay whole, since a task may index or count with them."""
    if example.dtype.kind == "f":
        return values
    with np.errstate(invalid="ignore"):
        whole = values.astype(example.dtype)
    return whole if (whole == values).all() else values


def _take(values: dict[str, Array], envs: Rows) -> dict[str, Array]:
    return {key: each[envs] for key, each in values.items()}


def _check_observes_on_demand(part: BatchEngine, action: str, way_out: str) -> None:
    if part.simulator.rebuilds_models:
        raise TypeError(
            f"{part.config.name} is a Composer environment, which observes only as it resets and "
            f"steps, so it can't {action}. {way_out}"
        )


@functools.cache
def _keys_of_mujoco() -> dict[str, str]:
    """The simulator's keys, by the names that users give."""
    of_model = {name: f"model/{name}" for name in field_names.of_model()}
    options = {name.removeprefix("opt."): key for name, key in of_model.items()}
    of_data = {name: f"data/{name}" for name in field_names.of_data()}
    return options | of_model | of_data | {"state": "state"}
