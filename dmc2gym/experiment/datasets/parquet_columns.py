"""From arrays to the columns of a Parquet dataset, and back."""

import numpy as np

from dmc2gym.common import extras
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.datasets import physics
from dmc2gym.experiment.datasets.episodes import Episode

with extras.needs("parquet", "A Parquet dataset"):
    import pyarrow as pa

PHYSICS = ["physics", "final_physics", "reset_values"]  # which version 1 lacks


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


def to_physics(table: pa.Table) -> tuple[Array | None, dict[str, Array] | None]:
    """The states and reset values in the rows of one episode."""
    if "physics" not in table.schema.names:
        return None, None
    states = pa.concat_arrays([*table["physics"].chunks, *table["final_physics"][-1:].chunks])
    reset_values = physics.from_json(table["reset_values"][0].as_py())
    return None if states.null_count else to_matrix(states), reset_values
