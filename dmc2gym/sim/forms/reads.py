"""Recording which fields a form reads."""

import contextlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array, Index
from dmc2gym.tasks.batched import Fields, Value

Method = Callable[[Fields], object]


class Reads(NamedTuple):
    names: set[str]
    sensors: Array  # for each entry of `sensordata`, whether it was read


def record(methods: Iterable[Method], fields: Fields) -> Reads:
    """Call each method of a form, which is enough since a form never branches on its values.

    Of a method that fails, it gives what was read until then.
    """
    reads = Reads(set(), np.zeros(len(fields.sensordata), bool))

    def look_up(name: str) -> Value:
        reads.names.add(name)
        return getattr(fields, name)

    def look_up_by_entry(name: str) -> Value:
        value = look_up(name)
        return _WatchedSensors(value, reads.sensors) if name == "sensordata" else value

    with np.errstate(all="ignore"):
        for method in methods:
            try:
                method(Fields(look_up_by_entry))
            except Exception:  # it may do more with the sensors than to index them
                reads.sensors[:] = True
                with contextlib.suppress(Exception):
                    method(Fields(look_up))
    return reads


class _WatchedSensors:
    def __init__(self, sensors: Array, was_read: Array) -> None:
        self._sensors = sensors
        self._was_read = was_read

    def __getitem__(self, index: Index) -> Value:
        self._was_read[index[0] if isinstance(index, tuple) else index] = True
        return self._sensors[index]
