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

    from dmc2gym.experiment.datasets import info_columns

_PROBABILITY_KEY = "action_probability"  # in the infos
_ONE_MORE_ROW = ((0, 1), (0, 0))


class Steps(NamedTuple):
    """The fields of an `Episode` that the file has."""

    observations: Observation
    actions: Array
    rewards: Array
    terminated: bool
    action_probabilities: Array | None
    states: Array | None
    reset_values: dict[str, Array] | None
    unclipped_actions: Array | None
    infos: dict[str, Array]


def write(path: Path, episode: Episode) -> None:
    """Write a new file. The observations go there from where they lie, without a copy."""
    is_last = np.arange(len(episode) + 1) == len(episode) - 1
    leaves = {key: _to_lists(leaf) for key, leaf in arrays.leaves(episode.observations).items()}
    # The last row has only an observation, so the other columns are padded.
    columns = {
        "observations": leaves[arrays.WHOLE] if arrays.WHOLE in leaves else _to_struct(leaves),
        "actions": _to_lists(np.pad(episode.actions, _ONE_MORE_ROW)),
        "rewards": np.pad(episode.rewards, (0, 1)),
        "terminations": is_last & episode.terminated,
        "truncations": is_last & (not episode.terminated),
    }
    infos = dict(episode.infos)
    if episode.action_probabilities is not None:  # the first info is the reset's
        infos[_PROBABILITY_KEY] = np.concatenate([[np.nan], episode.action_probabilities])
    if infos:
        columns["infos"] = info_columns.to_struct(infos)
    # Minari passes over these. In the infos, they would have to be in every episode or in none.
    if episode.unclipped_actions is not None:
        columns["unclipped_actions"] = _to_lists(np.pad(episode.unclipped_actions, _ONE_MORE_ROW))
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
    infos = info_columns.from_struct(batch["infos"]) if "infos" in batch.schema.names else {}
    probabilities = infos.pop(_PROBABILITY_KEY)[1:] if _PROBABILITY_KEY in infos else None
    unclipped_actions = None
    if "unclipped_actions" in batch.schema.names:
        unclipped_actions = _to_matrix(batch["unclipped_actions"])[:-1]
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
        unclipped_actions=unclipped_actions,
        infos=infos,
    )


def has_bare_probabilities(path: Path) -> bool:
    """Whether they are numbers, as in version 1, and not lists of one."""
    with pa.OSFile(str(path)) as file:
        schema = pa.ipc.open_file(file).schema
    if "infos" not in schema.names:
        return False
    return any(pa.types.is_floating(field.type) for field in schema.field("infos").type)


def _to_lists(rows: Array) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(rows.reshape(-1)), rows[0].size)


def _to_struct(columns: dict[str, pa.Array]) -> pa.Array:
    return pa.StructArray.from_arrays(list(columns.values()), names=list(columns))


def _to_matrix(column: pa.Array) -> Array:
    """A row for each of the column's numbers or lists."""
    values = column.flatten() if pa.types.is_fixed_size_list(column.type) else column
    return values.to_numpy(zero_copy_only=False).reshape(len(column), -1)
