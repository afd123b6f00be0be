"""An engine's episodes, to and from a `Snapshot`."""

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, ONLY_ROW, Array, Rows
from dmc2gym.engine.engine import Engine
from dmc2gym.snapshot import Snapshot

_OUTCOME = ("started", "reward", "discount", "terminated", "truncated", "diverged")


def take(engine: Engine, extras: dict[str, Array] | None = None) -> Snapshot:
    """`extras` are a face's own arrays."""
    engine.check_open()
    arrays = {name: getattr(engine, name).copy() for name in _OUTCOME}
    arrays["control_steps"] = engine.elapsed_control_steps()
    for name, history in engine.observations.histories(engine.pixel_source).items():
        arrays[name] = history.frames.copy()
    return Snapshot(engine.config.name, arrays | engine.simulator.save() | (extras or {}))


def read(engine: Engine, saved: object) -> dict[str, Array]:
    """The arrays of a snapshot, once they are known to be of this task and number of envs."""
    engine.check_open()
    arrays = snapshot.contents(saved, engine.config.name, engine.simulator.num_envs)
    for name in (*_OUTCOME, "control_steps"):
        snapshot.require(arrays, name, ())
    return arrays


def restore(engine: Engine, arrays: dict[str, Array]) -> None:
    """Take up the episodes in `arrays`, from `read`. Nothing changes unless they fit."""
    engine.simulator.load(arrays)
    for name in _OUTCOME:
        getattr(engine, name)[:] = arrays[name]
    engine.set_clock(ALL_ROWS, arrays["control_steps"])

    rows: Rows = ONLY_ROW if engine.is_single else ALL_ROWS
    histories = engine.observations.histories(engine.pixel_source)
    kept = {
        name: history
        for name, history in histories.items()
        if name in arrays and arrays[name].shape == history.frames.shape
    }
    # An env that observes otherwise than the saved one starts its stacks afresh.
    if len(kept) < len(histories) and engine.started.any():
        engine.observe_anew(rows)
    for name, history in kept.items():
        history.frames[:] = arrays[name]
    if engine.listeners:
        engine.announce_reset(np.flatnonzero(engine.started))
