"""The file that says what a dataset is."""

import json
from pathlib import Path
from typing import Any, TypeAlias

from dmc2gym.common import arrays, files
from dmc2gym.common.version import VERSION
from dmc2gym.experiment.datasets.episodes import Layout
from dmc2gym.host import versions

Manifest: TypeAlias = dict[str, Any]

FORMAT = files.Format("dataset", 1)
NAME = "_dmc2gym.json"  # pandas and Arrow pass over names that start with an underscore

_KEYS = {"storage", "options", "seed", "policy", "versions", "observations"}
# Those that can change an episode. A dataset is continued only under the same ones.
_SIMULATORS = ("dm_control", "mujoco")


def describe(storage: str, layout: Layout, source: dict[str, Any]) -> Manifest:
    """`source` has the run's seed and the policy's name."""
    libraries = (*_SIMULATORS, "gymnasium", "numpy", "pyarrow", *["minari"] * (storage == "minari"))
    return FORMAT.header() | {
        "storage": storage,
        "options": layout.config.options(),
        **source,
        "versions": {"dmc2gym": VERSION} | {name: versions.installed(name) for name in libraries},
        "observations": {
            key: {"shape": list(box.shape), "dtype": box.dtype.name}
            for key, box in arrays.leaves(layout.observation_space).items()
        },
    }


def differences(old: Manifest, new: Manifest) -> list[str]:
    """Why the run that `new` describes can't continue the dataset that `old` describes."""

    def identity(manifest: Manifest) -> dict[str, Any]:
        return {
            "format": manifest["storage"],
            **{key: manifest[key] for key in ("seed", "policy")},
            **manifest["options"],
            **{name: manifest["versions"].get(name) for name in _SIMULATORS},
        }

    there, here = identity(old), identity(new)
    return [
        f"{key} {was!r}, not {here.get(key)!r}"
        for key, was in there.items()
        if was != here.get(key)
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
    if not manifest.keys() >= _KEYS:
        raise FORMAT.damaged(path)
    return manifest


def write(folder: Path, manifest: Manifest) -> None:
    with files.replacing(folder / NAME, "dataset") as file:
        file.write(json.dumps(manifest, indent=1).encode())
