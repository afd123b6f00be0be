"""A model's memory as plain bytes, which are quick to compare and to swap."""

import ctypes

from dmc2gym.host import field_names
from dmc2gym.host.libraries import MjModel
from dmc2gym.sim.model import model_fields

_DRAWN_ASSETS = ("mesh_", "skin_", "tex_")
_ALIGNMENT = 64  # bytes, of the arrays in a model's buffer


def small_spans(model: MjModel, keep_writeable: tuple[str, ...] = ()) -> list[memoryview]:
    """The few stretches of memory that hold all of a model but its assets and large arrays.

    They are found from the addresses of its arrays, so they follow the installed MuJoCo's layout.
    The arrays that they leave out are made read-only.
    """
    struct_end = model._address
    extents = []
    for name in field_names.of_model():
        array = model_fields.read(model, name)
        if not array.ndim or not array.size:
            continue
        start = array.ctypes.data
        # The renderer draws several envs at once from the model's own meshes and textures.
        limit = 0 if name.startswith(_DRAWN_ASSETS) else model_fields.LARGE
        if "." in name:  # in `opt`, `vis` or `stat`, which lie in the struct before its pointers
            struct_end = max(struct_end, start + array.nbytes)
        elif array.nbytes <= limit:
            extents.append((start, start + array.nbytes))
        else:
            if name not in keep_writeable:
                array.flags.writeable = False
            if name == "bvh_aabb":  # `mj_setConst` writes the bodies' boxes, which come first
                extents.append((start, start + array[: model.body_bvhnum.sum()].nbytes))

    merged: list[list[int]] = []
    for start, end in sorted(extents):
        if merged and start - merged[-1][1] < _ALIGNMENT:
            merged[-1][1] = end
        else:
            merged.append([start, end])
    merged.append([model._address, struct_end])
    return [
        memoryview((ctypes.c_char * (end - start)).from_address(start)).cast("B")
        for start, end in merged
    ]
