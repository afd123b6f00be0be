"""The file beside a log that says what its run was."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from typing_extensions import Self

from dmc2gym.common import files
from dmc2gym.common.version import VERSION
from dmc2gym.host import versions
from dmc2gym.options import mix
from dmc2gym.options.config import DEFAULT_LENGTH, Config
from dmc2gym.variations import option

NAME = "run.json"

_FORMAT = files.Format("run", 1)
_LIBRARIES = ("dm_control", "mujoco", "gymnasium", "numpy")
_EXAMPLE = '{"task": "walker-walk", "seed": 0}'

_Value = TypeVar("_Value")


class Setting(NamedTuple):
    """What some episodes were played under. The fields' names are keys of the JSON.

    Attributes:
        control_steps: Those of a whole episode, and so the most that one can earn in the suite.
        options: The env's. A record that was written by hand may have none.
    """

    control_steps: int
    options: dict[str, Any]

    @classmethod
    def of(cls, config: Config, control_timestep: float) -> Self:
        length = config.control_steps(control_timestep) or int(DEFAULT_LENGTH)
        try:
            return cls(length, config.options())
        except TypeError:  # a task's keywords, and a variation's, may hold any object
            kwargs = {name: repr(value) for name, value in config.task_kwargs.items()}
            others = {name: repr(value) for name, value in config.environment_kwargs.items()}
            options = dataclasses.replace(
                config, task_kwargs=kwargs, environment_kwargs=others, variations=()
            ).options()
            if config.variations:
                options["variations"] = list(map(option.identity, config.variations))
            return cls(length, options)

    @property
    def conditions(self) -> dict[str, object]:
        """What must be the same for two returns on a task to compare."""
        variations = self.options.get("variations") or None
        if isinstance(variations, list) and all(isinstance(form, dict) for form in variations):
            variations = option.comparable(variations)
        return {
            "control_steps": self.control_steps,
            "task_kwargs": self.options.get("task_kwargs") or {},
            "environment_kwargs": self.options.get("environment_kwargs") or {},
            "variations": variations,
        }


STANDARD = Setting(int(DEFAULT_LENGTH), {})  # as papers have it


class Record(NamedTuple):
    """`test_sets` are the `option_sets` of the run's evaluations, by name."""

    task: str
    seed: int
    setting: Setting
    test_sets: dict[str, Setting]
    versions: dict[str, str]


def settings_of(config: Config, control_timesteps: Sequence[float]) -> dict[str, Setting]:
    """By the name of each of its tasks."""
    pairs = zip(mix.parts_of(config), control_timesteps, strict=True)
    return {part.name: Setting.of(part, timestep) for part, timestep in pairs}


def write(
    folder: Path,
    seed: int,
    config: Config,
    test_configs: Mapping[str, Config],
    control_timesteps: Sequence[float],
) -> None:
    """Of a mix, what belongs to each task is in a list "tasks"."""
    test_sets = {name: settings_of(each, control_timesteps) for name, each in test_configs.items()}
    tasks = [
        {
            "task": task,
            **setting._asdict(),
            "test_sets": {name: each[task]._asdict() for name, each in test_sets.items()},
        }
        for task, setting in settings_of(config, control_timesteps).items()
    ]
    record = _FORMAT.header() | {
        "seed": seed,
        **({"tasks": tasks} if isinstance(config, mix.MixedConfig) else tasks[0]),
        "versions": {"dmc2gym": VERSION} | {name: versions.installed(name) for name in _LIBRARIES},
    }
    with files.replacing(folder / NAME, "run's record") as file:
        file.write(json.dumps(record, indent=1).encode())


def read(folder: Path) -> list[Record]:
    """A record for each task. One that the user has written needs only the task and the seed."""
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
    tasks = stored.get("tasks", [{}])
    if not (isinstance(tasks, list) and tasks and all(isinstance(each, dict) for each in tasks)):
        raise ValueError(f'{path} needs tasks such as [{{"task": "walker-walk"}}]. Fix it.')
    return [from_json(stored | own, path) for own in tasks]


def from_json(stored: dict[str, Any], path: Path) -> Record:
    """Check an object that the file `path` held."""

    def field(of: dict[str, Any], name: str, kind: type[_Value], default: object = None) -> _Value:
        value = default if of.get(name) is None else of[name]
        if not isinstance(value, kind):
            raise ValueError(
                f"{path} needs a {name} of type {kind.__name__}, got {value!r}. Fix it."
            )
        return value

    def setting(of: dict[str, Any]) -> Setting:
        length = field(of, "control_steps", int, STANDARD.control_steps)
        if length < 1:
            raise ValueError(f"{path} needs control_steps of at least 1, got {length}. Fix it.")
        return Setting(length, field(of, "options", dict, {}))

    test_sets = field(stored, "test_sets", dict, {})
    return Record(
        task=field(stored, "task", str).strip(),
        seed=field(stored, "seed", int),
        setting=setting(stored),
        test_sets={name: setting(field(test_sets, name, dict)) for name in test_sets},
        versions=field(stored, "versions", dict, {}),
    )
