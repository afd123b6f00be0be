"""Describing the touches that a form reads, as `native/touches.h` expects them."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from dmc2gym.common.arrays import Array
from dmc2gym.host import native_mujoco
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.tasks import touches

_BOX_ON_A_PLANE = """
<mujoco><worldbody>
  <geom type="plane" size="1 1 1"/> <body><freejoint/><geom type="box" size="1 1 1"/></body>
</worldbody></mujoco>
"""


class Touches(NamedTuple):
    asked: list[tuple[list[bool], list[bool], Array]]
    contacts_at: int
    count_at: int
    contact_size: int
    geoms_at: int


def describe(model: MjModel, arrays: Mapping[str, Array]) -> Touches | None:
    """Of the touches among `arrays`, which have a row for each env. None if there are none."""
    asked = []
    for name in filter(touches.is_touch, arrays):
        geoms, others = map(set, touches.sides_of(name))
        ids = range(model.ngeom)
        asked.append(([i in geoms for i in ids], [i in others for i in ids], arrays[name]))
    return Touches(asked, *_layout()) if asked else None


@functools.cache
def _layout() -> tuple[int, int, int, int]:
    model = MjModel.from_xml_string(_BOX_ON_A_PLANE)
    data = MjData(model)
    mujoco.mj_forward(model, data)
    first_member, geoms = data.contact.dist, data.contact.geom
    return (
        native_mujoco.offset_of_pointer(data, first_member),
        native_mujoco.offset_in_data("ncon"),
        geoms.strides[0],
        geoms.ctypes.data - first_member.ctypes.data,
    )
