"""Restoring some envs of a batch, by a snapshot in which the others are as they are now."""

from collections.abc import Callable

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array
from dmc2gym.engine.batch import BatchEngine
from dmc2gym.engine.engine import Engine
from dmc2gym.engine.varying import succession
from dmc2gym.host.libraries import MjModel
from dmc2gym.sim import loading
from dmc2gym.sim.model import model_fields
from dmc2gym.snapshot import Snapshot

_Arrays = dict[str, Array]


def prepare_to_load(engine: BatchEngine, saved: Snapshot, mask: Array) -> Callable[[], None]:
    """As `engine.prepare_to_load`, for the envs in `mask`. The others' rows aren't looked at."""
    rows_in_snapshot = rows_in(saved, mask)
    loads = []
    for part, rows in engine.parts:
        own_mask, own_rows = mask[rows], rows_in_snapshot[rows]
        if own_mask.any():
            picked = saved[np.where(own_mask, own_rows, own_rows[own_mask][0])]
            arrays = snapshot.contents(picked, part.config.name, part.num_envs)
            loads.append(_prepare_one_task(part, arrays, own_mask))

    def take_up() -> None:
        for load in loads:
            load()

    return take_up


def rows_in(saved: Snapshot, mask: Array) -> Array:
    """For each env in `mask`, its row of the snapshot. The other envs get any row."""
    snapshot.check_type(saved)
    if len(saved) == len(mask):
        return np.arange(len(mask))
    if len(saved) == 1:
        return np.zeros(len(mask), int)
    if len(saved) == mask.sum():
        return np.maximum(mask.cumsum() - 1, 0)
    raise ValueError(
        f"This snapshot holds {len(saved)} envs. Give one of a single env, of the {mask.sum()} in "
        f"the mask, or of all {len(mask)}."
    )


def _prepare_one_task(engine: Engine, arrays: _Arrays, mask: Array) -> Callable[[], None]:
    load_all = engine.prepare_to_load(arrays)
    if mask.all():
        return load_all
    ours = engine.save()
    theirs = {key: rows for key, rows in arrays.items() if key != snapshot.POOL_PLACE}
    if _layout(ours) != _layout(theirs):
        ours, theirs = _laid_out_alike(engine, ours, theirs)
    return engine.prepare_to_load({key: _where(mask, theirs[key], ours[key]) for key in ours})


def _laid_out_alike(engine: Engine, ours: _Arrays, theirs: _Arrays) -> tuple[_Arrays, _Arrays]:
    """A snapshot holds only what was written. The engine tells the rest, as it takes each up."""
    try:
        engine.prepare_to_load(theirs)()
        theirs = _save_with(engine, ours)
    finally:
        try:
            engine.prepare_to_load(ours)()
        except BaseException:
            engine.clock.abort(ALL_ROWS)
            raise
    ours = _save_with(engine, theirs)
    theirs = _of_unused_variations(ours) | theirs
    ours = _of_unused_variations(theirs) | ours
    for key, _ in _layout(ours) ^ _layout(theirs):
        raise ValueError(
            f"The snapshot and these envs differ in whether they have {key!r}, or in its shape, so "
            "one batch can't hold envs of both. Restore all envs."
        )
    return ours, theirs


def _save_with(engine: Engine, others: _Arrays) -> _Arrays:
    """The engine's arrays, and its values for the model fields and attributes in `others`."""
    if succession.is_in(others):
        engine.use(engine.succession())
    saved = engine.save()
    loaded: MjModel | None = None
    for key in others.keys() - saved.keys():
        section, _, name = key.partition("/")
        if section in ("model", "task"):
            saved[key] = engine.simulator.read(key, ALL_ROWS)
        elif section == "dynamics":
            saved[key] = engine.simulator.read(f"model/{name}", ALL_ROWS)
        elif section == "const":  # its constants are those of the field as it was loaded
            if loaded is None:
                config = engine.config
                loaded = loading.load(engine.simulator.task, config, config.seed).physics.model.ptr
            saved[key] = np.broadcast_to(model_fields.read(loaded, name), others[key].shape)
    return saved


def _of_unused_variations(arrays: _Arrays) -> _Arrays:
    """Where one side lacks a set of variations, none of its envs will read these rows."""
    return {key: rows for key, rows in arrays.items() if key.startswith("variations/")}


def _layout(arrays: _Arrays) -> set[tuple[str, tuple[int, ...]]]:
    return {(key, () if key.startswith("bytes/") else rows.shape) for key, rows in arrays.items()}


def _where(mask: Array, chosen: Array, others: Array) -> Array:
    if chosen.shape != others.shape:  # rows of bytes, which are padded to the longest
        width = max(chosen.shape[1], others.shape[1])
        chosen, others = (
            np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in (chosen, others)
        )
    return np.where(mask.reshape(-1, *[1] * (chosen.ndim - 1)), chosen, others)
