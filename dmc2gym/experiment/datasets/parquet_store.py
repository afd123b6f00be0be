"""Parquet in Horizon's timeline layout: a row for each step, and a row group for each episode.

Episodes that end together share a file. docs/datasets.md lists the columns.
"""

import functools
import json
import math
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dmc2gym.common import arrays, extras, files
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.experiment.datasets import entries, parquet_columns
from dmc2gym.experiment.datasets.entries import Entry
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.manifest import (
    FORMAT,
    Manifest,
    fingerprint,
    observation_bytes,
    without_progress,
)
from dmc2gym.options.pictures import PICTURES

with extras.needs("parquet", "A Parquet dataset"):
    import pyarrow as pa
    import pyarrow.parquet as pq

_FOOTER_KEY = b"dmc2gym"
_STATE_COLUMN = "state_features"
_PIXELS_COLUMN = "pixels"
# Only these gain from Parquet's dictionaries and statistics. Floats seldom repeat.
_REPETITIVE_COLUMNS = ["mdp_id", "episode", "seed", "terminal", "time_out", "diverged"]
# What an episode is read from, beside its observations.
_STEP_COLUMNS = [
    *("episode", "seed", "sequence_number"),
    *("action", "action_probability", "reward", "terminal", "diverged"),
]
# Rows are written and read in runs of about this size. Arrow ends a page only between two runs,
# and a page can't be larger than 2 GiB.
_BYTES_AT_ONCE = 2**20
_MAX_ROWS_AT_ONCE = 1024


class ParquetStore:
    """A `Store` that pandas and DuckDB can read as one table."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder = folder
        self._manifest = manifest
        self._fingerprint = fingerprint(manifest)

        # An observation's leaves are flattened and joined: a column for each kind.
        self._leaves_in_column: dict[str, list[str]] = {}
        for key in manifest["observations"]:
            self._leaves_in_column.setdefault(_column_of(key, manifest), []).append(key)
        row_bytes = observation_bytes(manifest) + 1
        self._rows_at_once = min(math.ceil(_BYTES_AT_ONCE / row_bytes), _MAX_ROWS_AT_ONCE)

    @staticmethod
    def check_folder(folder: Path) -> None:
        """Any folder will do."""

    @staticmethod
    def episode_paths(folder: Path) -> Iterator[Path]:
        return folder.glob("part-*.parquet")

    def find(self) -> list[Entry]:
        paths = sorted(self.episode_paths(self._folder))
        return [entry for path in paths for entry in self._entries_in(path)]

    def prepare_to_write(self, layout: Layout, home: Path) -> None:
        """Each file stands alone, so a killed writer leaves nothing to fix."""

    def write(self, episodes: list[Episode]) -> list[Entry]:
        path = self._folder / f"part-{episodes[0].number:09d}.parquet"
        if path.exists():
            raise FileExistsError(f"{path} holds other episodes. Give it its own name back.")
        # With the manifest in its footer, a file still says what it is when copied alone.
        footer = {
            **without_progress(self._manifest),
            "lengths": [(episode.number, len(episode)) for episode in episodes],
            "checksums": [entries.checksum(episode) for episode in episodes],
            "extras_checksums": [entries.extras_checksum(episode) for episode in episodes],
        }
        footer.pop("policy_weights", None)  # which may be long
        schema = self._to_table(episodes[0]).schema.with_metadata({_FOOTER_KEY: json.dumps(footer)})
        # Frames repay the slower codec. Floats hardly compress.
        compression = "snappy" if PICTURES.keys().isdisjoint(schema.names) else "zstd"
        with (
            files.replacing(path, "episodes") as file,
            pq.ParquetWriter(
                file,
                schema,
                compression=compression,
                use_dictionary=_REPETITIVE_COLUMNS,
                write_statistics=_REPETITIVE_COLUMNS,
                write_batch_size=self._rows_at_once,
                write_page_checksum=True,
            ) as writer,
        ):
            for episode in episodes:
                writer.write_table(self._to_table(episode), row_group_size=len(episode))
        return self._entries_in(path)

    def read(self, entry: Entry) -> Episode:
        # No row starts from the episode's last observation, so only `next_...` has it.
        matrices = {
            column: self._empty_matrix(keys, entry.length + 1)
            for column, keys in self._leaves_in_column.items()
        }
        batches = []
        start = 0
        for batch in self._read_batches(entry):
            stop = start + len(batch)
            for column, matrix in matrices.items():
                matrix[start:stop] = parquet_columns.to_matrix(batch[column])
                matrix[stop] = parquet_columns.to_matrix(batch[f"next_{column}"][-1:])[0]
            batches.append(batch.select(_step_columns(batch.schema)))
            start = stop

        table = pa.Table.from_batches(batches)
        is_in_order = np.array_equal(table["sequence_number"], np.arange(entry.length))
        if not is_in_order or table["episode"].unique().to_pylist() != [entry.number]:
            raise ValueError("The rows have been moved.")
        probabilities = table["action_probability"]
        has_probabilities = probabilities.null_count < len(table)
        states, reset_values = parquet_columns.to_physics(table)
        return Episode(
            number=entry.number,
            seed=table["seed"][0].as_py(),
            observations=self._split_into_leaves(matrices),
            actions=parquet_columns.to_matrix(table["action"].combine_chunks()),
            rewards=np.array(table["reward"]),
            terminated=table["terminal"][-1].as_py(),
            diverged=table["diverged"][-1].as_py(),
            action_probabilities=np.array(probabilities) if has_probabilities else None,
            states=states,
            reset_values=reset_values,
            unclipped_actions=parquet_columns.to_unclipped_actions(table),
            infos=parquet_columns.to_infos(table),
        )

    def _entries_in(self, path: Path) -> list[Entry]:
        found = []
        with FORMAT.reading(path):
            metadata = pq.read_metadata(path)
            footer = json.loads(metadata.metadata[_FOOTER_KEY])
            first_row = 0
            extras = footer.get("extras_checksums", [0] * len(footer["lengths"]))
            for place, (number, length) in enumerate(footer["lengths"]):
                checksum = None if footer["version"] == 1 else footer["checksums"][place]
                found.append(Entry(number, length, checksum, path, first_row, extras[place]))
                first_row += length
        if first_row != metadata.num_rows:
            raise FORMAT.damaged(path)
        if fingerprint(footer) != self._fingerprint:
            raise entries.foreign(path)
        return found

    def _read_batches(self, entry: Entry) -> Iterator[pa.RecordBatch]:
        """An episode's rows. They are one row group, unless another tool has saved the file."""
        next_columns = [f"next_{column}" for column in self._leaves_in_column]
        metadata, its_fingerprint = _footer_of(entry.path, _file_version(entry.path))
        if its_fingerprint != self._fingerprint:
            raise entries.foreign(entry.path)  # the dataset has been overwritten meanwhile

        with pq.ParquetFile(
            entry.path,
            metadata=metadata,
            buffer_size=_BYTES_AT_ONCE,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as file:
            columns = [*_step_columns(file.schema_arrow), *self._leaves_in_column, *next_columns]
            groups = list(range(file.num_row_groups))
            to_skip = entry.first_row
            while to_skip >= (rows_in_group := metadata.row_group(groups[0]).num_rows):
                to_skip -= rows_in_group
                del groups[0]

            to_read = entry.length
            for group in groups:
                batches = file.iter_batches(self._rows_at_once, [group], columns, use_threads=False)
                for batch in batches:
                    wanted = batch.slice(min(to_skip, len(batch)), to_read)
                    to_skip = max(0, to_skip - len(batch))
                    to_read -= len(wanted)
                    if len(wanted):
                        yield wanted
                    if not to_read:
                        return

    def _empty_matrix(self, keys: list[str], num_rows: int) -> Array:
        leaves = [self._manifest["observations"][key] for key in keys]
        row_size = sum(math.prod(leaf["shape"]) for leaf in leaves)
        return np.empty((num_rows, row_size), np.result_type(*(leaf["dtype"] for leaf in leaves)))

    def _split_into_leaves(self, matrices: dict[str, Array]) -> Observation:
        descriptions = self._manifest["observations"]
        leaves = {}
        for column, keys in self._leaves_in_column.items():
            start = 0
            for key in keys:
                shape = descriptions[key]["shape"]
                stop = start + math.prod(shape)
                leaf = matrices[column][:, start:stop].reshape(len(matrices[column]), *shape)
                leaves[key] = leaf.astype(descriptions[key]["dtype"], copy=False)
                start = stop
        leaves_in_env_order = {key: leaves[key] for key in descriptions}
        return arrays.from_leaves(leaves_in_env_order)

    def _to_table(self, episode: Episode) -> pa.Table:
        steps = len(episode)
        is_last = np.arange(steps) == steps - 1
        observations = self._observation_columns(episode)
        actions = parquet_columns.from_matrix(episode.actions)
        return pa.table(
            {
                "mdp_id": pa.repeat(self._mdp_id(episode), steps),
                "sequence_number": np.arange(steps, dtype=np.int64),
                **{column: values[:-1] for column, values in observations.items()},
                "action": actions,
                "action_probability": parquet_columns.from_probabilities(episode),
                "reward": episode.rewards,
                **{f"next_{column}": values[1:] for column, values in observations.items()},
                "next_action": pa.concat_arrays([actions[1:], pa.nulls(1, actions.type)]),
                "terminal": is_last & episode.terminated,
                "time_out": is_last & (not episode.terminated),
                "diverged": is_last & episode.diverged,
                "episode": np.full(steps, episode.number, np.int64),
                "seed": np.full(steps, episode.seed, np.int64),
                **parquet_columns.from_physics(episode),
                **parquet_columns.from_extras(episode),
            }
        )

    def _observation_columns(self, episode: Episode) -> dict[str, pa.Array]:
        """Each has one more value than the episode has steps."""
        leaves = arrays.leaves(episode.observations)
        columns = {}
        for column, keys in self._leaves_in_column.items():
            flattened = [leaves[key].reshape(len(episode) + 1, -1) for key in keys]
            joined = flattened[0] if len(keys) == 1 else np.hstack(flattened)  # which would copy
            columns[column] = parquet_columns.from_matrix(joined)
        return columns

    def _mdp_id(self, episode: Episode) -> str:
        options = self._manifest["options"]
        # Datasets of two policies may share their seeds, and are often joined.
        digest = zlib.crc32(episode.actions.tobytes())
        return f"{options['domain_name']}-{options['task_name']}:{episode.seed}:{digest:08x}"


def _column_of(key: str, manifest: Manifest) -> str:
    obs_type = manifest["options"]["obs_type"]
    kind = key or obs_type
    if kind in PICTURES and kind in obs_type.split("+"):
        return kind
    return _PIXELS_COLUMN if manifest["observations"][key]["dtype"] == "uint8" else _STATE_COLUMN


@functools.lru_cache(maxsize=1)
def _footer_of(path: Path, version: tuple[int, ...]) -> tuple[pq.FileMetaData, int]:
    """A file's metadata and fingerprint, which take longer to parse than one of its episodes."""
    metadata = pq.read_metadata(path)
    return metadata, fingerprint(json.loads(metadata.metadata[_FOOTER_KEY]))


def _file_version(path: Path) -> tuple[int, ...]:
    """Changes whenever the file is written to or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _step_columns(schema: pa.Schema) -> list[str]:
    return [*_STEP_COLUMNS, *(name for name in parquet_columns.OPTIONAL if name in schema.names)]
