"""The file that says what a dataset is. docs/datasets.md describes its format."""

import bisect
import itertools
import json
import math
import operator
import secrets
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np
from typing_extensions import NotRequired, TypedDict

from dmc2gym.common import arrays, files
from dmc2gym.common.version import VERSION
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.host import versions
from dmc2gym.options.config import OPTION_NAMES
from dmc2gym.variations import option

FORMAT = files.Format("dataset", 2)
NAME = "_dmc2gym.json"  # pandas and Arrow pass over names that start with an underscore

RUN_OF_VERSION_1 = ""  # whose datasets and checkpoints didn't name their runs

# The keys that no later run changes. They tell one dataset's files from another's.
_IDENTITY = ("id", "storage", "options", "seed", "policy", "observations")
_SUMMARY = ("episodes", "steps", "statistics", "statistics_checksum")
# The libraries that can change an episode. A dataset is continued only under the same versions.
_SIMULATORS = ("dm_control", "mujoco")


class LeafDescription(TypedDict):
    shape: list[int]
    dtype: str


class Source(TypedDict):
    """The dataset that another was converted from."""

    id: str
    mujoco: str | None  # the version that simulated the motions, if it is known


class Manifest(TypedDict):
    """The file's keys, after `format` and `version`."""

    id: str | None  # random, or None for a dataset that was begun in version 1
    run: str | None  # what a loop's checkpoints know it by, or None from `collect`
    storage: str  # "parquet" or "minari"
    options: dict[str, Any]
    seed: int
    policy: str
    versions: dict[str, str]
    observations: dict[str, LeafDescription]
    numbers: list[list[int]]  # of the episodes that must be there, as [start, stop] ranges
    source: NotRequired[Source]  # only if it was converted
    policy_weights: NotRequired[dict[str, int]]  # only for a function: see `weights.checksums`
    # The summary, which a run adds when it ends.
    episodes: NotRequired[int]
    steps: NotRequired[int]
    statistics: NotRequired[dict[str, Any]]
    statistics_checksum: NotRequired[int]


def describe(
    storage: str, layout: Layout, seed: int, policy_name: str, run: str | None
) -> Manifest:
    """The manifest of a new dataset."""
    libraries = [*_SIMULATORS, "gymnasium", "numpy", "pyarrow"]
    if storage == "minari":
        libraries.append("minari")
    manifest: Manifest = {
        "id": new_id(),
        "run": run,
        "storage": storage,
        "options": layout.config.options(),
        "seed": seed,
        "policy": policy_name,
        "versions": {"dmc2gym": VERSION} | {name: versions.installed(name) for name in libraries},
        "observations": {
            key: {"shape": list(box.shape), "dtype": box.dtype.name}
            for key, box in arrays.leaves(layout.observation_space).items()
        },
        "numbers": [],
    }
    return cast(Manifest, {**FORMAT.header(), **manifest})


def new_id() -> str:
    return secrets.token_hex(8)


def fingerprint(manifest: Manifest) -> int:
    """Is the same for all copies of one dataset's manifest, whenever they were made."""
    return _checksum([manifest.get(key) for key in _IDENTITY])


def simulated_by(manifest: Manifest) -> str | None:
    """The version of MuJoCo that the episodes' motions come from, if it is known."""
    if "source" in manifest:
        return manifest["source"]["mujoco"]
    return manifest["versions"].get("mujoco")


def observation_bytes(manifest: Manifest) -> int:
    leaves = manifest["observations"].values()
    return sum(math.prod(leaf["shape"]) * np.dtype(leaf["dtype"]).itemsize for leaf in leaves)


def other_release(manifest: Manifest) -> str | None:
    """In words, the release behind these episodes that isn't the installed one, if any."""
    made_by = manifest["versions"] | {"mujoco": simulated_by(manifest)}
    if made_by["mujoco"] is None:
        return f"an unknown release of mujoco, and this is {versions.installed('mujoco')}"
    for name in reversed(_SIMULATORS):
        if made_by[name] != versions.installed(name):
            return f"{name} {made_by[name]}, and this is {versions.installed(name)}"
    return None


def unlisted(manifest: Manifest, numbers: Iterable[int]) -> set[int]:
    """Those of `numbers` that it doesn't list."""
    # The ranges are in order, so a number within one has an odd count of bounds up to itself.
    bounds = list(itertools.chain(*manifest["numbers"]))
    return {number for number in numbers if bisect.bisect_right(bounds, number) % 2 == 0}


def with_numbers(manifest: Manifest, numbers: Iterable[int]) -> Manifest:
    """A copy that lists these episodes too, and has no summary."""
    ranges: list[list[int]] = []
    for start, stop in sorted([*manifest["numbers"], *([each, each + 1] for each in numbers)]):
        if ranges and start <= ranges[-1][1]:
            ranges[-1][1] = max(ranges[-1][1], stop)
        else:
            ranges.append([start, stop])
    return cast(Manifest, without_progress(manifest) | {"numbers": ranges})


def without_progress(manifest: Manifest) -> dict[str, object]:
    """The keys that stay the same as episodes are added."""
    return {key: value for key, value in manifest.items() if key not in ("numbers", *_SUMMARY)}


def with_summary(
    manifest: Manifest, episodes: int, steps: int, statistics: dict[str, Any]
) -> Manifest:
    summarized = manifest.copy()
    summarized["episodes"] = episodes
    summarized["steps"] = steps
    summarized["statistics"] = statistics
    summarized["statistics_checksum"] = _checksum(statistics)
    return summarized


def has_summary(manifest: Manifest, num_episodes: int) -> bool:
    """Whether it has undamaged statistics of so many episodes."""
    is_sound = manifest.get("statistics_checksum") == _checksum(manifest.get("statistics"))
    return is_sound and manifest.get("episodes") == num_episodes


def differences(old: Manifest, new: Manifest) -> list[str]:
    """Why the run that `new` describes can't continue the dataset that `old` describes."""
    new_settings = _settings(new)
    if option.only_footage_differs(_settings(old)["variations"], new_settings["variations"]):
        return ["footage that has changed since"]
    return [
        f"{name} {old_value!r}, not {new_settings.get(name)!r}"
        for name, old_value in _settings(old).items()
        if old_value != new_settings.get(name)
    ]


def read(folder: Path) -> Manifest:
    path = folder / NAME
    if not path.is_file():
        raise FileNotFoundError(f"{folder} is not a dataset's folder: it has no {NAME}.")
    with FORMAT.reading(path):
        stored = json.loads(path.read_bytes())
    FORMAT.check(stored, path)
    manifest = _from_version_1(stored) if stored["version"] == 1 else stored
    if not manifest.keys() >= Manifest.__required_keys__:
        raise FORMAT.damaged(path)
    with FORMAT.reading(path):
        _check_ranges(manifest["numbers"])
        observation_bytes(cast(Manifest, manifest))
        options = dict(manifest["options"])
        task = f"{options['domain_name']}-{options['task_name']}"
    # Users hand the options to `make`, which imports the module in "my.module:walker-jump".
    if ":" in task:
        raise ValueError(f"{path} names a module in its task, {task!r}. No dataset does that.")
    if unknown := sorted(options.keys() - OPTION_NAMES):
        raise ValueError(
            f"{path} has the unknown options {unknown}. Upgrade dmc2gym, or use another copy."
        )
    return cast(Manifest, manifest)


def write(folder: Path, manifest: Manifest) -> None:
    with files.replacing(folder / NAME, "dataset") as file:
        file.write(json.dumps(manifest, indent=1).encode())


def _check_ranges(ranges: list[list[int]]) -> None:
    bounds = [operator.index(bound) for start, stop in ranges for bound in (start, stop)]
    if bounds != sorted(bounds):
        raise ValueError("The episodes' numbers are out of order.")


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """The file itself changes only when the dataset is extended."""
    added: dict[str, Any] = {"id": None, "run": RUN_OF_VERSION_1, "numbers": []}
    if "statistics" in stored:
        added["statistics_checksum"] = _checksum(stored["statistics"])
    return stored | FORMAT.header() | added


def _checksum(value: object) -> int:
    return zlib.crc32(json.dumps(value, sort_keys=True).encode())


def _settings(manifest: Manifest) -> dict[str, object]:
    """All that two runs must share to write one dataset, by the names that users know."""
    return {
        "format": manifest["storage"],
        "seed": manifest["seed"],
        "policy": manifest["policy"],
        "source": manifest["source"]["id"] if "source" in manifest else None,
        **manifest["options"],
        "variations": option.comparable(manifest["options"].get("variations")),
        **{name: manifest["versions"].get(name) for name in _SIMULATORS},
    }
