"""Parquet in Horizon's timeline layout: a row for each step, and a row group for each episode.

Episodes that end together share a file. docs/datasets.md lists the columns.
"""

import json
import math
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from dmc2gym.common import arrays, extras, files
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import FORMAT, Manifest

with extras.needs("parquet", "A Parquet dataset"):
    import pyarrow as pa
    import pyarrow.parquet as pq

_FOOTER_KEY = b"dmc2gym"
_STATE_COLUMN = "state_features"
_PIXELS_COLUMN = "pixels"
# Only these gain from Parquet's dictionaries and statistics. Floats seldom repeat.
_REPETITIVE_COLUMNS = ["mdp_id", "episode", "seed", "terminal", "time_out", "diverged"]


class ParquetStore:
    """A `Store` that pandas and DuckDB can read as one table."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.lengths: dict[int, int] = {}
        self._folder = folder
        self._manifest = manifest
        self._file_and_row_group: dict[int, tuple[str, int]] = {}  # by episode number

        # An observation's leaves are flattened and joined: frames in one column, states in another.
        self._leaves_in_column: dict[str, list[str]] = {}
        for key, leaf in manifest["observations"].items():
            column = _PIXELS_COLUMN if leaf["dtype"] == "uint8" else _STATE_COLUMN
            self._leaves_in_column.setdefault(column, []).append(key)

        for path in self.episode_paths(folder):
            try:
                footer = json.loads(pq.read_schema(path).metadata[_FOOTER_KEY])
                self._index_file(path, footer["lengths"])
            except (KeyError, TypeError, ValueError) as error:
                raise FORMAT.damaged(path) from error

    @staticmethod
    def check_folder(folder: Path) -> None:
        """Any folder will do."""

    @staticmethod
    def episode_paths(folder: Path) -> Iterator[Path]:
        return folder.glob("part-*.parquet")

    def prepare_to_write(self, layout: Layout) -> None:
        """Each file stands alone, so a killed writer leaves nothing to fix."""

    def write(self, episodes: list[Episode]) -> None:
        path = self._folder / f"part-{episodes[0].number:09d}.parquet"
        numbers_and_lengths = [(episode.number, len(episode)) for episode in episodes]
        # With the manifest in its footer, a file still says what it is when copied alone.
        footer = {**self._manifest, "lengths": numbers_and_lengths}
        schema = self._to_table(episodes[0]).schema.with_metadata({_FOOTER_KEY: json.dumps(footer)})
        # Frames repay the slower codec. Floats hardly compress.
        compression = "zstd" if _PIXELS_COLUMN in schema.names else "snappy"
        with (
            files.replacing(path, "episodes") as file,
            pq.ParquetWriter(
                file,
                schema,
                compression=compression,
                use_dictionary=_REPETITIVE_COLUMNS,
                write_statistics=_REPETITIVE_COLUMNS,
            ) as writer,
        ):
            for episode in episodes:
                writer.write_table(self._to_table(episode), row_group_size=len(episode))
        self._index_file(path, numbers_and_lengths)

    def read(self, number: int) -> Episode:
        file_name, row_group = self._file_and_row_group[number]
        with pq.ParquetFile(self._folder / file_name) as file:
            table = file.read_row_group(row_group, use_threads=False)
        probabilities = table["action_probability"]
        has_probabilities = probabilities.null_count < len(table)
        return Episode(
            number=number,
            seed=table["seed"][0].as_py(),
            observations=self._read_observations(table),
            actions=_to_matrix(table["action"]).copy(),  # Arrow's own memory is read-only
            rewards=np.array(table["reward"]),
            terminated=table["terminal"][-1].as_py(),
            diverged=table["diverged"][-1].as_py(),
            action_probabilities=np.array(probabilities) if has_probabilities else None,
        )

    def _index_file(self, path: Path, numbers_and_lengths: Iterable[tuple[int, int]]) -> None:
        """Take note of the episodes in a file that is on disk."""
        for row_group, (number, length) in enumerate(numbers_and_lengths):
            self.lengths[number] = length
            self._file_and_row_group[number] = (path.name, row_group)

    def _read_observations(self, table: pa.Table) -> Observation:
        descriptions = self._manifest["observations"]
        leaves = {}
        for column, keys in self._leaves_in_column.items():
            # No row starts from the episode's last observation, so only `next_...` has it.
            last = table[f"next_{column}"][-1:]
            joined = np.concatenate([_to_matrix(table[column]), _to_matrix(last)])
            start = 0
            for key in keys:
                shape = descriptions[key]["shape"]
                end = start + math.prod(shape)
                leaves[key] = joined[:, start:end].reshape(-1, *shape)
                start = end
        leaves_in_env_order = {key: leaves[key] for key in descriptions}
        return arrays.from_leaves(leaves_in_env_order)

    def _to_table(self, episode: Episode) -> pa.Table:
        steps = len(episode)
        is_last = np.arange(steps) == steps - 1
        observations = self._observation_columns(episode)
        actions = _to_column(episode.actions)
        return pa.table(
            {
                "mdp_id": pa.repeat(self._mdp_id(episode), steps),
                "sequence_number": np.arange(steps, dtype=np.int64),
                **{column: values[:-1] for column, values in observations.items()},
                "action": actions,
                "action_probability": _probability_column(episode),
                "reward": episode.rewards,
                **{f"next_{column}": values[1:] for column, values in observations.items()},
                "next_action": pa.concat_arrays([actions[1:], pa.nulls(1, actions.type)]),
                "terminal": is_last & episode.terminated,
                "time_out": is_last & (not episode.terminated),
                "diverged": is_last & episode.diverged,
                "episode": np.full(steps, episode.number, np.int64),
                "seed": np.full(steps, episode.seed, np.int64),
            }
        )

    def _observation_columns(self, episode: Episode) -> dict[str, pa.Array]:
        """Each has one more value than the episode has steps."""
        leaves = arrays.leaves(episode.observations)
        columns = {}
        for column, keys in self._leaves_in_column.items():
            flattened = [leaves[key].reshape(len(episode) + 1, -1) for key in keys]
            columns[column] = _to_column(np.hstack(flattened))
        return columns

    def _mdp_id(self, episode: Episode) -> str:
        options = self._manifest["options"]
        # Datasets of two policies may share their seeds, and are often joined.
        digest = zlib.crc32(episode.actions.tobytes())
        return f"{options['domain_name']}-{options['task_name']}:{episode.seed}:{digest:08x}"


def _probability_column(episode: Episode) -> pa.Array:
    probabilities = episode.action_probabilities
    if probabilities is None:
        return pa.nulls(len(episode), pa.float64())
    return pa.array(probabilities, mask=np.isnan(probabilities))


def _to_column(matrix: Array) -> pa.Array:
    """A column with a value for each row of `matrix`: bytes for pixels, or else a list."""
    num_rows, row_size = matrix.shape
    offsets = np.arange(num_rows + 1, dtype=np.int64) * row_size
    if matrix.dtype == np.uint8:
        null_bitmap = None
        buffers = [null_bitmap, pa.py_buffer(offsets), pa.py_buffer(matrix.ravel())]
        return pa.Array.from_buffers(pa.large_binary(), num_rows, buffers)
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), matrix.ravel())


def _to_matrix(column: pa.ChunkedArray) -> Array:
    """The inverse of `_to_column`."""
    if pa.types.is_large_binary(column.type):
        return np.stack([np.frombuffer(value.as_buffer(), np.uint8) for value in column])
    return column.combine_chunks().flatten().to_numpy().reshape(len(column), -1)
