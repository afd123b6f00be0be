"""The file beside a log that says what its run was."""

import dataclasses
import json
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from dmc2gym.common import files
from dmc2gym.common.version import VERSION
from dmc2gym.host import versions
from dmc2gym.options.config import DEFAULT_LENGTH, Config
from dmc2gym.variations import option

NAME = "run.json"

_FORMAT = files.Format("run", 1)
_LIBRARIES = ("dm_control", "mujoco", "gymnasium", "numpy")
_EXAMPLE = '{"task": "walker-walk", "seed": 0}'

_Value = TypeVar("_Value")


class Record(NamedTuple):
    """`control_steps` are those of a whole episode."""

    task: str
    seed: int
    control_steps: int
    options: dict[str, Any]
    versions: dict[str, str]


def write(folder: Path, config: Config, seed: int, control_steps: int | None) -> None:
    try:
        options = config.options()
    except TypeError:  # a task's keywords, and a variation's, may hold any object
        kwargs = {name: repr(value) for name, value in config.task_kwargs.items()}
        others = {name: repr(value) for name, value in config.environment_kwargs.items()}
        options = dataclasses.replace(
            config, task_kwargs=kwargs, environment_kwargs=others, variations=()
        ).options()
        if config.variations:
            options["variations"] = list(map(option.identity, config.variations))
    record = _FORMAT.header() | {
        "task": config.name,
        "seed": seed,
        "control_steps": control_steps,
        "options": options,
        "versions": {"dmc2gym": VERSION} | {name: versions.installed(name) for name in _LIBRARIES},
    }
    with files.replacing(folder / NAME, "run's record") as file:
        file.write(json.dumps(record, indent=1).encode())


def read(folder: Path) -> Record:
    """A record that the user has written needs only the task and the seed."""
    path = folder / NAME
    if not path.is_file():
        raise FileNotFoundError(
            f"{folder} doesn't say what its run was. Add a file {NAME} to it, such as {_EXAMPLE}."
        )
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON ({error}). Write it as {_EXAMPLE}.") from error
    if not isinstance(stored, dict):
        raise ValueError(f"{path} must hold one JSON object, such as {_EXAMPLE}.")
    _FORMAT.check(_FORMAT.header() | stored, path)

    def field(name: str, kind: type[_Value], default: _Value | None = None) -> _Value:
        value = default if stored.get(name) is None else stored[name]
        if not isinstance(value, kind):
            raise ValueError(
                f"{path} needs a {name} of type {kind.__name__}, got {value!r}. Fix it."
            )
        return value

    return Record(
        task=field("task", str).strip(),
        seed=field("seed", int),
        control_steps=field("control_steps", int, DEFAULT_LENGTH),
        options=field("options", dict, {}),
        versions=field("versions", dict, {}),
    )
