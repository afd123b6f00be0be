"""Parquet in Horizon's timeline layout: a row for each step, and a row group for each episode."""

import json
import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dmc2gym.common import arrays, extras, files
from dmc2gym.common.arrays import Array
from dmc2gym.experiment.datasets import manifest as manifests
from dmc2gym.experiment.datasets.episodes import Episode, Layout

with extras.needs("parquet", "A Parquet dataset"):
    import pyarrow as pa
    import pyarrow.parquet as pq

_FOOTER_KEY = b"dmc2gym"
_STATE, _PIXELS = "state_features", "pixels"


class ParquetStore:
    def __init__(self, folder: Path, manifest: manifests.Manifest) -> None:
        self._folder, self._manifest = folder, manifest
        self._leaves = manifest["observations"]
        self._columns = {
            key: _PIXELS if leaf["dtype"] == "uint8" else _STATE
            for key, leaf in self._leaves.items()
        }
        self.lengths: dict[int, int] = {}
        self._places: dict[int, tuple[str, int]] = {}  # each episode's file and row group
        for path in self.contents(folder):
            try:
                self._enter(path, json.loads(pq.read_schema(path).metadata[_FOOTER_KEY]))
            except (KeyError, TypeError, ValueError) as error:
                raise manifests.FORMAT.damaged(path) from error

    @staticmethod
    def check_place(folder: Path) -> None:
        pass

    @staticmethod
    def contents(folder: Path) -> Iterator[Path]:
        return folder.glob("part-*.parquet")

    def prepare(self, layout: Layout) -> None:
        pass

    def write(self, episodes: list[Episode]) -> None:
        path = self._folder / f"part-{episodes[0].number:09d}.parquet"
        # With the manifest in its footer, a file still says what it is when copied alone.
        footer = self._manifest | {"lengths": [[each.number, len(each)] for each in episodes]}
        schema = self._table(episodes[0]).schema.with_metadata({_FOOTER_KEY: json.dumps(footer)})
        # Floats hardly compress, and have no use for dictionaries or statistics.
        plain = ["mdp_id", "episode", "seed", "terminal", "time_out", "diverged"]
        compression = "zstd" if _PIXELS in schema.names else "snappy"
        with (
            files.replacing(path, "episodes") as file,
            pq.ParquetWriter(
                file, schema, compression=compression, use_dictionary=plain, write_statistics=plain
            ) as writer,
        ):
            for episode in episodes:
                writer.write_table(self._table(episode), row_group_size=len(episode))
        self._enter(path, footer)

    def read(self, number: int) -> Episode:
        name, group = self._places[number]
        with pq.ParquetFile(self._folder / name) as file:
            table = file.read_row_group(group, use_threads=False)
        parts = {}
        for column in set(self._columns.values()):
            values = np.concatenate([_matrix(table[column]), _matrix(table[f"next_{column}"][-1:])])
            start = 0
            for key in (key for key, own in self._columns.items() if own == column):
                shape = self._leaves[key]["shape"]
                parts[key] = values[:, start : start + math.prod(shape)].reshape(-1, *shape)
                start += math.prod(shape)
        probabilities = table["action_probability"]
        return Episode(
            number,
            table["seed"][0].as_py(),
            arrays.from_leaves({key: parts[key] for key in self._leaves}),
            _matrix(table["action"]).copy(),
            np.array(table["reward"]),
            table["terminal"][-1].as_py(),
            table["diverged"][-1].as_py(),
            None if probabilities.null_count == len(table) else np.array(probabilities),
        )

    def _enter(self, path: Path, footer: dict[str, Any]) -> None:
        for group, (number, length) in enumerate(footer["lengths"]):
            self.lengths[number], self._places[number] = length, (path.name, group)

    def _table(self, episode: Episode) -> Any:
        steps, options = len(episode), self._manifest["options"]
        is_last = np.arange(steps) == steps - 1
        # Datasets of two policies may share their seeds, and are often joined.
        digest = zlib.crc32(episode.actions.tobytes())
        mdp_id = f"{options['domain_name']}-{options['task_name']}:{episode.seed}:{digest:08x}"
        observed, leaves = {}, arrays.leaves(episode.observations)
        for column in dict.fromkeys(self._columns.values()):
            own = [leaves[key] for key, each in self._columns.items() if each == column]
            observed[column] = _vectors(np.hstack([leaf.reshape(steps + 1, -1) for leaf in own]))
        actions, probabilities = _vectors(episode.actions), episode.action_probabilities
        return pa.table(
            {
                "mdp_id": pa.repeat(mdp_id, steps),
                "sequence_number": np.arange(steps, dtype=np.int64),
                **{column: values[:-1] for column, values in observed.items()},
                "action": actions,
                "action_probability": (
                    pa.nulls(steps, pa.float64())
                    if probabilities is None
                    else pa.array(probabilities, mask=np.isnan(probabilities))
                ),
                "reward": episode.rewards,
                **{f"next_{column}": values[1:] for column, values in observed.items()},
                "next_action": pa.concat_arrays([actions[1:], pa.nulls(1, actions.type)]),
                "terminal": is_last & episode.terminated,
                "time_out": is_last & (not episode.terminated),
                "diverged": is_last & episode.diverged,
                "episode": np.full(steps, episode.number, np.int64),
                "seed": np.full(steps, episode.seed, np.int64),
            }
        )


def _vectors(matrix: Array) -> Any:
    """A column with a value for each row of `matrix`: bytes for pixels, else a list."""
    count, size = matrix.shape
    offsets = np.arange(count + 1, dtype=np.int64) * size
    if matrix.dtype == np.uint8:
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(matrix.ravel())]
        return pa.Array.from_buffers(pa.large_binary(), count, buffers)
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), matrix.ravel())


def _matrix(column: Any) -> Array:
    if pa.types.is_large_binary(column.type):
        return np.stack([np.frombuffer(value.as_buffer(), np.uint8) for value in column])
    return column.combine_chunks().flatten().to_numpy().reshape(len(column), -1)
