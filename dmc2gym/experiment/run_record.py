"""The file beside a log that says what its run was."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from dmc2gym.common import files
from dmc2gym.common.version import VERSION
from dmc2gym.host import versions
from dmc2gym.options.config import Config

NAME = "run.json"

_FORMAT = files.Format("run", 1)
_LIBRARIES = ("dm_control", "mujoco", "gymnasium", "numpy")


def write(folder: Path, config: Config, seed: int) -> None:
    try:
        options = config.options()
    except TypeError:  # a task's keywords may hold any object
        kwargs = {name: repr(value) for name, value in config.task_kwargs.items()}
        others = {name: repr(value) for name, value in config.environment_kwargs.items()}
        options = dataclasses.replace(
            config, task_kwargs=kwargs, environment_kwargs=others
        ).options()
    record = _FORMAT.header() | {
        "task": config.name,
        "seed": seed,
        "options": options,
        "versions": {"dmc2gym": VERSION} | {name: versions.installed(name) for name in _LIBRARIES},
    }
    with files.replacing(folder / NAME, "run's record") as file:
        file.write(json.dumps(record, indent=1).encode())


def read(folder: Path) -> dict[str, Any]:
    """A record that the user has written needs only the task and the seed."""
    path = folder / NAME
    if not path.is_file():
        raise FileNotFoundError(
            f"{folder} doesn't say what its run was. Add a file {NAME} to it, such as "
            '{"task": "walker-walk", "seed": 0}.'
        )
    with _FORMAT.reading(path):
        record = _FORMAT.header() | {"options": {}, "versions": {}} | json.loads(path.read_bytes())
    _FORMAT.check(record, path)
    if not record.keys() >= {"task", "seed"}:
        raise ValueError(f"{path} must name the run's task and seed.")
    return record
