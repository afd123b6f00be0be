"""Whether some geoms touch others. A form reads that as a field, whose name lists the geoms."""

from collections.abc import Iterable

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.host.libraries import MjData, MjModel
from dmc2gym.tasks.batched import Value

Geoms = str | Iterable[str]

_PREFIX = "touching:"


def field_name(model: MjModel, geoms: Geoms, others: Geoms | None) -> str:
    """Such as "touching:4,7:0". With no `others`, any geom counts."""
    sides = [_ids(model, geoms), range(model.ngeom) if others is None else _ids(model, others)]
    return _PREFIX + ":".join(",".join(map(str, side)) for side in sides)


def is_touch(name: str) -> bool:
    return name.startswith(_PREFIX)


def sides_of(name: str) -> tuple[list[int], list[int]]:
    """The ids of the geoms, and of the others."""
    geoms, others = name.removeprefix(_PREFIX).split(":")
    return list(map(int, geoms.split(","))), list(map(int, others.split(",")))


def read_data(data: MjData, name: str) -> Value:
    """A field of `MjData`, or a touch among its present contacts."""
    if not is_touch(name):
        return getattr(data, name)
    geoms, others = map(set, sides_of(name))
    pairs: Array = data.contact.geom
    both_ways = [*pairs.tolist(), *pairs[:, ::-1].tolist()]
    return np.bool_(any(one in geoms and other in others for one, other in both_ways))


def _ids(model: MjModel, geoms: Geoms) -> list[int]:
    names = [geoms] if isinstance(geoms, str) else list(geoms)
    if not names:
        raise ValueError("fields.touching got an empty list. Give the name of a geom, or several.")
    ids = []
    for name in names:
        try:
            ids.append(model.geom(name).id)
        except (KeyError, TypeError, IndexError):
            known = [model.geom(number).name for number in range(model.ngeom)]
            raise ValueError(unknown_name("geom", name, filter(None, known))) from None
    return sorted(set(ids))
