"""From arrays to the columns of a Parquet dataset, and back."""

import numpy as np

from dmc2gym.common import extras
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.datasets import info_columns, physics
from dmc2gym.experiment.datasets.episodes import Episode

with extras.needs("parquet", "A Parquet dataset"):
    import pyarrow as pa

OPTIONAL = ["physics", "final_physics", "reset_values", "unclipped_action", "infos", "next_infos"]


def from_matrix(matrix: Array) -> pa.Array:
    """A column with a value for each row of `matrix`: bytes for pixels, or else a list."""
    num_rows, row_size = matrix.shape
    offsets = np.arange(num_rows + 1, dtype=np.int64) * row_size
    if matrix.dtype == np.uint8:
        null_bitmap = None
        buffers = [null_bitmap, pa.py_buffer(offsets), pa.py_buffer(matrix.ravel())]
        return pa.Array.from_buffers(pa.large_binary(), num_rows, buffers)
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), matrix.ravel())


def to_matrix(column: pa.Array) -> Array:
    """The inverse of `from_matrix`."""
    if pa.types.is_large_binary(column.type) or pa.types.is_binary(column.type):
        return np.stack([np.frombuffer(value.as_buffer(), np.uint8) for value in column])
    return column.flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)


def from_probabilities(episode: Episode) -> pa.Array:
    probabilities = episode.action_probabilities
    if probabilities is None:
        return pa.nulls(len(episode), pa.float64())
    return pa.array(probabilities, mask=np.isnan(probabilities))


def from_physics(episode: Episode) -> dict[str, pa.Array]:
    """The last state is on the last row alone, and the reset values are on the first."""
    steps = len(episode)
    if episode.states is None:
        states = pa.nulls(steps + 1, pa.list_(pa.float64()))
    else:
        states = from_matrix(episode.states)
    reset_values = pa.array([physics.to_json(episode.reset_values)])
    return {
        "physics": states[:-1],
        "final_physics": pa.concat_arrays([pa.nulls(steps - 1, states.type), states[-1:]]),
        "reset_values": pa.concat_arrays([reset_values, pa.nulls(steps - 1, pa.string())]),
    }


def from_extras(episode: Episode) -> dict[str, pa.Array]:
    if episode.unclipped_actions is None:
        action_type = pa.list_(pa.from_numpy_dtype(episode.actions.dtype))
        columns = {"unclipped_action": pa.nulls(len(episode), action_type)}
    else:
        columns = {"unclipped_action": from_matrix(episode.unclipped_actions)}
    if episode.infos:
        infos = info_columns.to_struct(episode.infos)
        columns |= {"infos": infos[:-1], "next_infos": infos[1:]}
    return columns


def to_unclipped_actions(table: pa.Table) -> Array | None:
    if "unclipped_action" not in table.schema.names or table["unclipped_action"].null_count:
        return None
    return to_matrix(table["unclipped_action"].combine_chunks())


def to_infos(table: pa.Table) -> dict[str, Array]:
    if "infos" not in table.schema.names:
        return {}
    rows = pa.concat_arrays([*table["infos"].chunks, *table["next_infos"][-1:].chunks])
    return info_columns.from_struct(rows)


def to_physics(table: pa.Table) -> tuple[Array | None, dict[str, Array] | None]:
    """The states and reset values in the rows of one episode."""
    if "physics" not in table.schema.names:
        return None, None
    states = pa.concat_arrays([*table["physics"].chunks, *table["final_physics"][-1:].chunks])
    reset_values = physics.from_json(table["reset_values"][0].as_py())
    return None if states.null_count else to_matrix(states), reset_values
