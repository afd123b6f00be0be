"""The state of some envs at one moment, and its file."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

from dmc2gym import mixed_snapshot
from dmc2gym.common import errors
from dmc2gym.common.arrays import ALL_ROWS, Array
from dmc2gym.common.files import Format, PathLike
from dmc2gym.host import resources
from dmc2gym.tasks import names

FORMAT = Format("snapshot", 3)
POOL_PLACE = "pool_place"  # the array with each env's place in a pool's queue
UNRECORDED_MUJOCO = "4.2.0"  # the only one that ran while files didn't name theirs

# The arrays that are in MuJoCo's binary formats, which change with each release.
_BINARY = {"bytes/data": "MuJoCo's data whole", "compiled_model": "a reloaded model"}
_LENGTH_BYTES = 8


class Snapshot:
    """What `env.snapshot()` returns and `env.restore()` takes. It never changes.

    `len(snapshot)` is its number of envs, and `snapshot[i]` is a snapshot of env `i` alone. A
    slice, a list or a mask picks several envs, and may repeat them: `snapshot[[0, 0, 1]]`. Get
    one from an env or from `Snapshot.load`, not from the constructor.

    Example:
        ```python
        import dmc2gym

        envs = dmc2gym.make_vec("cartpole", "swingup", num_envs=4)
        envs.reset(seed=0)
        envs.snapshot()[2].save("third.npz")

        env = dmc2gym.make("cartpole", "swingup")
        obs = env.restore(dmc2gym.Snapshot.load("third.npz"))
        ```
    """

    def __init__(self, task: str, arrays: dict[str, Array], mujoco: str | None = None) -> None:
        # Each array has one row for each env, and from now on belongs to the snapshot.
        self._task = task
        self._arrays = arrays
        self._mujoco = mujoco or running_mujoco()  # the release that simulated it
        for array in arrays.values():
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self._arrays["physics"])

    def __getitem__(self, env_ids: slice | ArrayLike) -> Self:
        rows = _picked_rows(env_ids, len(self))
        picked = {name: array[rows] for name, array in self._arrays.items()}
        if len(rows) > 1:
            picked.pop(POOL_PLACE, None)  # they are no longer that pool's queue
        if self._task == names.MIX and (task := mixed_snapshot.only_task(picked)):
            return type(self)(task, mixed_snapshot.of_task(picked, ALL_ROWS, task), self._mujoco)
        return type(self)(self._task, picked, self._mujoco)

    def __repr__(self) -> str:
        count = "1 env" if len(self) == 1 else f"{len(self)} envs"
        return f"Snapshot({self._task}, {count})"

    def save(self, path: PathLike) -> None:
        """Write the snapshot to a file. One that is already there is replaced whole, or not at all.

        Args:
            path: The file's name, usually ending in `.npz`.
        """
        FORMAT.save_arrays(path, {"task": self._task, "mujoco": self._mujoco}, self._arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote. Nothing in it is run or unpickled.

        Args:
            path: The file's name.

        Returns:
            The snapshot, for `restore`.

        Raises:
            ValueError: The file is cut off, damaged, too large, or of a later release's format.
        """
        header, arrays = FORMAT.load_arrays(path, max_bytes=resources.usable_memory() / 2)
        if "task" not in header or "physics" not in arrays:
            raise FORMAT.damaged(path)
        row_counts = {len(array) if array.ndim else 0 for array in arrays.values()}
        if len(row_counts) > 1 or 0 in row_counts:
            raise FORMAT.damaged(path)
        return cls(str(header["task"]), arrays, str(header.get("mujoco", UNRECORDED_MUJOCO)))


def check_type(given: object) -> Snapshot:
    if not isinstance(given, Snapshot):
        raise TypeError(
            f"restore takes a snapshot, got {given!r}. Read a file with dmc2gym.Snapshot.load."
        )
    return given


def contents(snapshot: object, task: str, num_envs: int) -> dict[str, Array]:
    """The arrays of a snapshot that suits `num_envs` envs of `task`, with a row for each."""
    snapshot = check_type(snapshot)
    if task == names.MIX != snapshot._task:  # each env will look at the task of its row
        snapshot = Snapshot(
            task, mixed_snapshot.join([(snapshot._task, ALL_ROWS, snapshot._arrays)])
        )
    if snapshot._task != task:
        raise ValueError(
            f"This snapshot is of {snapshot._task}. Restore it there, not into {task}."
        )
    if len(snapshot) == num_envs:
        return dict(snapshot._arrays)
    if len(snapshot) != 1:
        raise ValueError(
            f"This snapshot holds {len(snapshot)} envs, not {num_envs}. Pick one with snapshot[i], "
            "or several with a list."
        )
    return {
        name: np.broadcast_to(array, (num_envs, *array.shape[1:]))
        for name, array in snapshot._arrays.items()
        if name != POOL_PLACE  # which the envs can't all take
    }


def running_mujoco() -> str:
    """The version of the one that simulates."""
    from dmc2gym.host.libraries import mujoco  # on use, since `import dmc2gym` loads no MuJoCo

    return mujoco.__version__


@contextlib.contextmanager
def across_releases(snapshot: Snapshot) -> Iterator[None]:
    """Around the checks of a restore. If another MuJoCo saved it, this refuses or warns by name."""
    saved, running = snapshot._mujoco, running_mujoco()
    if saved == running:
        yield
        return
    releases = f"saved under MuJoCo {saved}, and this is {running}"
    for key, rows in snapshot._arrays.items():
        for name, what in _BINARY.items():
            if (key == name or key.endswith(f"/{name}")) and rows.any():
                raise ValueError(
                    f"These envs were {releases}, with {what}, which only that release can read. "
                    f"The file is sound. Install mujoco=={saved}."
                )
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{error} It was {releases}, which may be the cause.") from error
    errors.warn(
        f"These envs were {releases}. They go on from the saved state with this release's physics, "
        f"so not bit for bit as they would have. For that, install mujoco=={saved}."
    )


def take_row(arrays: dict[str, Array], row: int) -> dict[str, Array]:
    """Copies of one env's arrays, each with a leading axis of length 1."""
    return {name: rows[[row]] for name, rows in arrays.items()}


def join_rows(rows: Sequence[dict[str, Array]]) -> dict[str, Array]:
    """The inverse of `take_row`."""
    for name in section(rows[0], "bytes"):
        key = f"bytes/{name}"
        width = max(each[key].size for each in rows)
        rows = [
            each | {key: np.pad(each[key], ((0, 0), (0, width - each[key].size)))} for each in rows
        ]
    first, *others = ({(name, array.shape) for name, array in each.items()} for each in rows)
    for other in others:
        if other != first:
            name, _ = min(other ^ first)
            raise ValueError(
                f"Only some of these envs have {name!r}, or they have it in different shapes, so "
                "one snapshot can't hold them all. Set each attribute of the task in every reset."
            )
    return {name: np.concatenate([each[name] for each in rows]) for name in rows[0]}


def from_bytes(name: str, content: bytes) -> dict[str, Array]:
    """One env's row. Its length comes first, since rows are padded to the longest."""
    row = len(content).to_bytes(_LENGTH_BYTES, "little") + content
    return {f"bytes/{name}": np.frombuffer(row, np.uint8)[None]}


def to_bytes(arrays: dict[str, Array], name: str) -> list[bytes]:
    """Each env's content, or an empty list if the snapshot has no such array."""
    rows = [row.tobytes() for row in arrays.get(f"bytes/{name}", ())]
    return [row[_LENGTH_BYTES:][: int.from_bytes(row[:_LENGTH_BYTES], "little")] for row in rows]


def as_section(name: str, arrays: dict[str, Array]) -> dict[str, Array]:
    """Copies of `arrays`, called "name/..."."""
    return {f"{name}/{key}": np.array(array) for key, array in arrays.items()}


def section(arrays: Mapping[str, Array], name: str) -> dict[str, Array]:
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


def _picked_rows(env_ids: slice | ArrayLike, num_envs: int) -> Array:
    """Negative numbers count from the end."""
    index = env_ids if isinstance(env_ids, slice) else _as_index(env_ids)
    try:
        rows = np.atleast_1d(np.arange(num_envs)[index])
    except IndexError:
        raise IndexError(f"{env_ids!r} doesn't fit a snapshot of {num_envs} envs.") from None
    if not rows.size:
        raise ValueError(f"{env_ids!r} picks no env, and a snapshot holds at least one.")
    return rows


def _as_index(env_ids: ArrayLike) -> Array:
    index = np.asarray(env_ids)
    if not index.size:  # NumPy makes [] a float array
        return np.zeros(0, int)
    if index.dtype.kind not in {0: "iu", 1: "iub"}.get(index.ndim, ""):
        raise TypeError(
            f"Pick envs by a number, a slice, a list of numbers or a mask, got {env_ids!r}."
        )
    return index
