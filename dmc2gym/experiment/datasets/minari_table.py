"""One episode as the Arrow file that Minari reads: a row for each observation."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmc2gym.common import arrays, extras, files
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.experiment.datasets import physics
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.manifest import LeafDescription

with extras.needs("minari", "A Minari dataset"):
    import pyarrow as pa

_PROBABILITY_KEY = "action_probability"  # in the infos


class Steps(NamedTuple):
    """The fields of an `Episode` that the file has."""

    observations: Observation
    actions: Array
    rewards: Array
    terminated: bool
    action_probabilities: Array | None
    states: Array | None
    reset_values: dict[str, Array] | None


def write(path: Path, episode: Episode, flat_probabilities: bool) -> None:
    """Write a new file.

    Args:
        path: Its name.
        episode: Its observations are written from where they lie, without a copy.
        flat_probabilities: Store each as a number, as version 1 did, and not as a list of one.
            Minari can't read a dataset with both kinds, nor combine those with the first.
    """
    is_last = np.arange(len(episode) + 1) == len(episode) - 1
    leaves = {key: _to_lists(leaf) for key, leaf in arrays.leaves(episode.observations).items()}
    # The last row has only an observation, so the other columns are padded.
    columns = {
        "observations": leaves[arrays.WHOLE] if arrays.WHOLE in leaves else _to_struct(leaves),
        "actions": _to_lists(np.pad(episode.actions, ((0, 1), (0, 0)))),
        "rewards": np.pad(episode.rewards, (0, 1)),
        "terminations": is_last & episode.terminated,
        "truncations": is_last & (not episode.terminated),
    }
    if episode.action_probabilities is not None:
        columns["infos"] = _to_infos(episode.action_probabilities, flat_probabilities)
    # Minari passes over these two. In the infos, they would have to be in every episode or in none.
    if episode.states is not None:
        columns["physics"] = _to_lists(episode.states)
    if episode.reset_values is not None:
        columns["reset_values"] = pa.array(
            [physics.to_json(episode.reset_values), *[None] * len(episode)]
        )

    batch = pa.RecordBatch.from_pydict(columns)
    options = pa.ipc.IpcWriteOptions(allow_64bit=True)
    with files.creating(path) as file, pa.ipc.new_file(file, batch.schema, options=options) as ipc:
        ipc.write_batch(batch)


def read(path: Path, length: int, descriptions: Mapping[str, LeafDescription]) -> Steps:
    """Read a file that should have `length` steps. The arrays may be read-only."""
    with pa.OSFile(str(path)) as file:
        table = pa.ipc.open_file(file).read_all()
    table.validate(full=True)  # or damaged offsets would be followed
    (batch,) = table.combine_chunks().to_batches()

    terminations = _to_matrix(batch["terminations"]).ravel()
    endings = terminations | _to_matrix(batch["truncations"]).ravel()
    if len(batch) != length + 1 or np.flatnonzero(endings).tolist() != [length - 1]:
        raise ValueError("The rows are not those of one whole episode.")

    leaves = {}
    for key, description in descriptions.items():
        column = batch["observations"]
        lists = column if key == arrays.WHOLE else column.field(key)
        leaves[key] = _to_matrix(lists).reshape(length + 1, *description["shape"])
    probabilities = None
    if "infos" in batch.schema.names:
        probabilities = _to_matrix(batch["infos"].field(_PROBABILITY_KEY))[1:, 0]
    reset_values = None
    if "reset_values" in batch.schema.names:
        reset_values = physics.from_json(batch["reset_values"][0].as_py())
    return Steps(
        observations=arrays.from_leaves(leaves),
        actions=_to_matrix(batch["actions"])[:-1],
        rewards=_to_matrix(batch["rewards"])[:-1, 0],
        terminated=bool(terminations[length - 1]),
        action_probabilities=probabilities,
        states=_to_matrix(batch["physics"]) if "physics" in batch.schema.names else None,
        reset_values=reset_values,
    )


def _to_lists(rows: Array) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(rows.reshape(-1)), rows[0].size)


def _to_struct(columns: dict[str, pa.Array]) -> pa.Array:
    return pa.StructArray.from_arrays(list(columns.values()), names=list(columns))


def _to_infos(probabilities: Array, is_flat: bool) -> pa.Array:
    values = np.concatenate([[np.nan], probabilities])  # the first info is the reset's
    if is_flat:
        return _to_struct({_PROBABILITY_KEY: pa.array(values)})
    lists = _to_lists(values)
    field = pa.field(_PROBABILITY_KEY, lists.type, metadata={"shape": "1"})
    return pa.StructArray.from_arrays([lists], fields=[field])


def _to_matrix(column: pa.Array) -> Array:
    """A row for each of the column's numbers or lists."""
    values = column.flatten() if pa.types.is_fixed_size_list(column.type) else column
    return values.to_numpy(zero_copy_only=False).reshape(len(column), -1)
