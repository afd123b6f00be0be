"""An episode's infos as one Arrow column, in the form that Minari reads. Both formats use it."""

import json

from dmc2gym.common import extras
from dmc2gym.common.arrays import Array

with extras.needs("parquet", "A dataset"):
    import pyarrow as pa

_SHAPE_KEY = b"dmc2gym_shape"


def to_struct(infos: dict[str, Array]) -> pa.StructArray:
    """Each row of each array is a flat list. Minari can't combine datasets with bare numbers."""
    columns = []
    fields = []
    for name, rows in infos.items():
        shape = rows.shape[1:]
        lists = pa.FixedSizeListArray.from_arrays(pa.array(rows.reshape(-1)), rows[0].size)
        metadata = {b"shape": ",".join(map(str, shape or (1,))), _SHAPE_KEY: json.dumps(shape)}
        columns.append(lists)
        fields.append(pa.field(name, lists.type, metadata=metadata))
    return pa.StructArray.from_arrays(columns, fields=fields)


def from_struct(struct: pa.StructArray) -> dict[str, Array]:
    """The inverse of `to_struct`. A field without a shape holds numbers, in lists or bare."""
    infos = {}
    for field, column in zip(struct.type, struct.flatten(), strict=True):
        shape = json.loads((field.metadata or {}).get(_SHAPE_KEY, "[]"))
        values = column.flatten() if pa.types.is_fixed_size_list(column.type) else column
        infos[field.name] = values.to_numpy(zero_copy_only=False).reshape(len(struct), *shape)
    return infos
