"""The file that says what a dataset is. docs/datasets.md describes its format."""

import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from dmc2gym.common import arrays, files
from dmc2gym.common.version import VERSION
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.host import versions

FORMAT = files.Format("dataset", 1)
NAME = "_dmc2gym.json"  # pandas and Arrow pass over names that start with an underscore

_REQUIRED_KEYS = {"storage", "options", "seed", "policy", "versions", "observations"}
# The libraries that can change an episode. A dataset is continued only under the same versions.
_SIMULATORS = ("dm_control", "mujoco")


class LeafDescription(TypedDict):
    shape: list[int]
    dtype: str


class Manifest(TypedDict):
    """The file's keys, after `format` and `version`."""

    storage: str  # "parquet" or "minari"
    options: dict[str, Any]
    seed: int
    policy: str
    versions: dict[str, str]
    observations: dict[str, LeafDescription]
    # The summary, which a run adds when it ends.
    episodes: NotRequired[int]
    steps: NotRequired[int]
    statistics: NotRequired[dict[str, Any]]


def describe(storage: str, layout: Layout, seed: int, policy_name: str) -> Manifest:
    """The manifest of a new dataset."""
    libraries = [*_SIMULATORS, "gymnasium", "numpy", "pyarrow"]
    if storage == "minari":
        libraries.append("minari")
    manifest: Manifest = {
        "storage": storage,
        "options": layout.config.options(),
        "seed": seed,
        "policy": policy_name,
        "versions": {"dmc2gym": VERSION} | {name: versions.installed(name) for name in libraries},
        "observations": {
            key: {"shape": list(box.shape), "dtype": box.dtype.name}
            for key, box in arrays.leaves(layout.observation_space).items()
        },
    }
    return cast(Manifest, {**FORMAT.header(), **manifest})


def without_summary(manifest: Manifest) -> Manifest:
    bare = manifest.copy()
    bare.pop("episodes", None)
    bare.pop("steps", None)
    bare.pop("statistics", None)
    return bare


def differences(old: Manifest, new: Manifest) -> list[str]:
    """Why the run that `new` describes can't continue the dataset that `old` describes."""
    new_settings = _settings(new)
    return [
        f"{name} {old_value!r}, not {new_settings.get(name)!r}"
        for name, old_value in _settings(old).items()
        if old_value != new_settings.get(name)
    ]


def read(folder: Path) -> Manifest:
    path = folder / NAME
    if not path.is_file():
        raise FileNotFoundError(f"{folder} is not a dataset's folder: it has no {NAME}.")
    try:
        manifest = json.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise FORMAT.damaged(path) from error
    FORMAT.check(manifest, path)
    if not manifest.keys() >= _REQUIRED_KEYS:
        raise FORMAT.damaged(path)
    return manifest


def write(folder: Path, manifest: Manifest) -> None:
    with files.replacing(folder / NAME, "dataset") as file:
        file.write(json.dumps(manifest, indent=1).encode())


def _settings(manifest: Manifest) -> dict[str, object]:
    """All that two runs must share to write one dataset, by the names that users know."""
    return {
        "format": manifest["storage"],
        "seed": manifest["seed"],
        "policy": manifest["policy"],
        **manifest["options"],
        **{name: manifest["versions"].get(name) for name in _SIMULATORS},
    }
