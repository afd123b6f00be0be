"""The state of some envs at one moment, and its file."""

import operator
from collections.abc import Sequence
from typing import Self

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.common.files import Format, PathLike

FORMAT = Format("snapshot", 1)


class Snapshot:
    """What `env.snapshot()` returns and `env.restore()` takes. It never changes.

    `len(snapshot)` is its number of envs, and `snapshot[i]` is a snapshot of env `i` alone.
    """

    def __init__(self, task: str, arrays: dict[str, Array]) -> None:
        """Not for users. Each array has one row for each env, and now belongs to the snapshot."""
        self._task, self._arrays = task, arrays
        for array in arrays.values():
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self._arrays["physics"])

    def __getitem__(self, env_id: int) -> Self:
        row = range(len(self))[operator.index(env_id)]
        return type(self)(self._task, {name: rows[[row]] for name, rows in self._arrays.items()})

    def __repr__(self) -> str:
        return f"Snapshot({self._task}, {len(self)} env{'s' * (len(self) > 1)})"

    def save(self, path: PathLike) -> None:
        """Write the snapshot to `path`. A file already there is replaced whole, or not at all."""
        FORMAT.save_arrays(path, {"task": self._task}, self._arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote. Nothing in it is run or unpickled."""
        header, arrays = FORMAT.load_arrays(path)
        counts = {array.shape[:1] for array in arrays.values()}
        if (
            "task" not in header
            or "physics" not in arrays
            or len(counts) > 1
            or counts & {(), (0,)}
        ):
            raise FORMAT.damaged(path)
        return cls(str(header["task"]), arrays)


def contents(snapshot: object, task: str, num_envs: int) -> dict[str, Array]:
    """The arrays of a snapshot that suits `num_envs` envs of `task`, with a row for each."""
    if not isinstance(snapshot, Snapshot):
        raise TypeError(
            f"restore takes a snapshot, got {snapshot!r}. Read a file with dmc2gym.Snapshot.load."
        )
    if snapshot._task != task:
        raise ValueError(
            f"This snapshot is of {snapshot._task}. Restore it there, not into {task}."
        )
    if len(snapshot) == num_envs:
        return dict(snapshot._arrays)
    if len(snapshot) != 1:
        raise ValueError(
            f"This snapshot holds {len(snapshot)} envs, not {num_envs}. Pick one with snapshot[i]."
        )
    return {
        name: np.broadcast_to(array, (num_envs, *array.shape[1:]))
        for name, array in snapshot._arrays.items()
    }


def join(snapshots: Sequence[Snapshot]) -> Snapshot:
    first = snapshots[0]
    if any(each._arrays.keys() != first._arrays.keys() for each in snapshots):
        raise ValueError("These envs hold different things. Take a snapshot of each by itself.")
    arrays = {name: np.concatenate([s._arrays[name] for s in snapshots]) for name in first._arrays}
    return Snapshot(first._task, arrays)


def section(arrays: dict[str, Array], name: str) -> dict[str, Array]:
    """The arrays called "name/...", by the rest of their names."""
    prefix = f"{name}/"
    return {key[len(prefix) :]: array for key, array in arrays.items() if key.startswith(prefix)}


def require(arrays: dict[str, Array], name: str, shape: tuple[int, ...]) -> None:
    """Refuse a snapshot whose array `name` doesn't hold numbers of `shape` for each env."""
    found = arrays.get(name)
    if found is None or found.shape[1:] != shape or found.dtype.kind not in "biuf":
        has = "nothing" if found is None else f"shape {found.shape[1:]}"
        raise ValueError(
            f"This snapshot doesn't fit the env: for {name!r} it has {has}, and the env needs "
            f"{shape}. Restore it into an env with the same task_kwargs and model."
        )
