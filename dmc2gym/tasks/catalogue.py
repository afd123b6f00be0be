"""The names and sizes of the suite's tasks, known without loading a simulator.

`catalogue.json` is written by `scripts/update_catalogue.py`, and a test holds it to dm_control.
"""

import dataclasses
import functools
import json
import math
import re
import sys
from collections.abc import Mapping
from importlib import resources
from typing import Any, Self

import numpy as np

from dmc2gym import checks
from dmc2gym.errors import unknown_name

UNLIMITED = 1e10  # the range that dm_control reports for an actuator without one
_ALIASES = {"cup": "ball_in_cup"}


@dataclasses.dataclass(frozen=True)
class TaskInfo:
    """What spaces and episode lengths are derived from."""

    observations: dict[str, list[int]]  # dm_control's keys, in its order, and their shapes
    action_low: list[float]
    action_high: list[float]
    state_size: int
    cameras: list[str]
    control_timestep: float  # seconds

    @classmethod
    def measure(cls, env: Any) -> Self:
        """Read the sizes off a dm_control environment."""
        model, actions = env.physics.model, env.action_spec()
        if len(getattr(actions, "shape", ())) != 1 or actions.dtype.kind != "f":
            raise TypeError(f"The env's actions must be one vector of floats, got {actions!r}.")

        def bound(name: str, unlimited: float) -> list[float]:
            values = np.broadcast_to(getattr(actions, name, unlimited), actions.shape)
            return np.clip(values, -UNLIMITED, UNLIMITED).tolist()

        specs = leaves(env.observation_spec())
        return cls(
            observations={key: list(spec.shape) for key, spec in specs.items()},
            action_low=bound("minimum", -UNLIMITED),
            action_high=bound("maximum", UNLIMITED),
            state_size=env.physics.get_state().size,
            cameras=[model.id2name(index, "camera") for index in range(model.ncam)],
            control_timestep=float(env.control_timestep()),
        )

    @property
    def observation_size(self) -> int:
        return sum(math.prod(shape) for shape in self.observations.values())

    def check_camera(self, camera_id: object, is_observed: bool) -> None:
        """The default passes until it is needed, since a user's model may have no camera."""
        if is_observed or camera_id != 0:
            self.camera_index(camera_id)

    def camera_index(self, camera_id: object) -> int:
        if not isinstance(camera_id, str):
            name = f"camera_id (-1 is the free camera; the others are {self.cameras})"
            return checks.integer(name, camera_id, -1, len(self.cameras) - 1)
        if camera_id not in self.cameras:
            raise ValueError(unknown_name("camera_id", camera_id, self.cameras))
        return self.cameras.index(camera_id)


def leaves(observation: Any) -> Mapping[str, Any]:
    """An observation or its spec as one level of keys. A user's task may nest or lack them."""
    if not isinstance(observation, Mapping):
        return {"observation": observation}
    found: dict[str, Any] = {}
    for key, value in observation.items():
        if isinstance(value, Mapping):
            found |= {f"{key}/{inner}": leaf for inner, leaf in leaves(value).items()}
        else:
            found[key] = value
    return found


@functools.cache
def _entries() -> dict[tuple[str, str], TaskInfo]:
    entries = json.loads(resources.files(__package__).joinpath("catalogue.json").read_text())
    return {(entry.pop("domain"), entry.pop("task")): TaskInfo(**entry) for entry in entries}


def list_tasks() -> list[tuple[str, str]]:
    """Return the `(domain, task)` pairs of the DeepMind Control Suite. Loads no simulator."""
    return list(_entries())


def lookup(domain_name: str, task_name: str) -> TaskInfo | None:
    return _entries().get((domain_name, task_name))


def resolve(domain_name: object, task_name: object) -> tuple[str, str]:
    """dm_control's spelling of a task that is given loosely, in one string or in two."""
    if not isinstance(domain_name, str) or not isinstance(task_name, str | None):
        raise TypeError(
            f"domain_name and task_name must be strings, got {domain_name!r} and {task_name!r}."
        )
    tasks = list_tasks() + _tasks_added_to_suite()
    if (domain_name, task_name) in tasks:
        return domain_name, task_name or ""
    domains = {_letters(domain): domain for domain, _ in tasks} | _ALIASES
    if task_name is None and _letters(domain_name) not in domains:
        for spelling, domain in domains.items():
            for pair in tasks:
                if pair[0] == domain and spelling + _letters(pair[1]) == _letters(domain_name):
                    return pair
        raise ValueError(unknown_name("task", domain_name, map("-".join, tasks)))

    if _letters(domain_name) not in domains:
        raise ValueError(unknown_name("domain_name", domain_name, dict(tasks)))
    domain = domains[_letters(domain_name)]
    names = {_letters(task): task for owner, task in tasks if owner == domain}
    if task_name is None:
        raise ValueError(f"Give a task_name for {domain}, one of: {', '.join(names.values())}.")
    if _letters(task_name) not in names:
        raise ValueError(unknown_name(f"{domain} task_name", task_name, names.values()))
    return domain, names[_letters(task_name)]


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()


def _tasks_added_to_suite() -> list[tuple[str, str]]:
    # Nobody can have added to a suite that was never imported.
    domains = getattr(sys.modules.get("dm_control.suite"), "_DOMAINS", {})
    pairs = [(domain, task) for domain, module in domains.items() for task in module.SUITE]
    return [pair for pair in pairs if pair not in _entries()]
