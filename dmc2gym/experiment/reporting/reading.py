"""Learning curves, from the folders of the user's runs."""

import itertools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dmc2gym.common import files
from dmc2gym.common.arrays import Array
from dmc2gym.experiment import curves, logs, run_record
from dmc2gym.options.config import DEFAULT_LENGTH
from dmc2gym.variations import option

_DEFINE_THE_TASK = ("control_steps", "task_kwargs", "environment_kwargs")


class Run(NamedTuple):
    """One seed of a method on a task. A baseline has no `options`.

    `control_steps` are those of a whole episode, and so the most that one can earn in the suite.
    """

    method: str
    task: str
    seed: str
    steps: Array
    returns: Array
    control_steps: int = DEFAULT_LENGTH
    options: dict[str, Any] | None = None


def read_runs(folders_of: Mapping[str, curves.Runs], notes: list[str]) -> list[Run]:
    found = [
        (str(method), folder, run_record.read(folder), curves.read_log(folder))
        for method, given in folders_of.items()
        for folder in _run_folders(given)
    ]
    metric = "eval_mean"
    if not all(metric in log for *_, log in found):
        metric = "episode_return"
        notes.append("Some runs have no evaluations, so all are scored by their training episodes.")
    if len({record.versions.get("mujoco") for _, _, record, _ in found} - {None}) > 1:
        notes.append("The runs used different versions of MuJoCo.")

    runs: dict[Path, Run] = {}
    for method, folder, record, log in found:
        if metric not in log or not np.isfinite(log[metric].values).all():
            raise ValueError(f"{folder} has no finite {metric}. Run it further, or leave it out.")
        if folder in runs:
            raise ValueError(f"{folder} is given twice. Give each run once.")
        steps, returns = log[metric]
        seed = str(record.seed)
        run = Run(method, record.task, seed, steps, returns, record.control_steps, record.options)
        for other_folder, other in runs.items():
            _check_comparable(run, other, f"{other_folder} and {folder}")
        runs[folder] = run
    if tasks := _tasks_varied_unequally(list(runs.values())):
        notes.append(f"The methods ran with different variations on {', '.join(tasks)}.")
    return list(runs.values())


def _run_folders(given: curves.Runs) -> list[Path]:
    folders = []
    for each in [given] if isinstance(given, str | os.PathLike) else given:
        root = files.as_path(each, "run's folder")
        inside = sorted(path.parent.resolve() for path in root.rglob(logs.NAME))
        if not inside:
            raise FileNotFoundError(f"{root} has no log. Give a folder that Logging wrote to.")
        folders += inside
    if not folders:
        raise ValueError("A method has no runs. Give it a folder that Logging wrote to.")
    return folders


def _check_comparable(run: Run, other: Run, both: str) -> None:
    if run.task != other.task:
        return
    is_same_method = run.method == other.method
    if is_same_method and run.seed == other.seed:
        raise ValueError(f"{both} both are seed {run.seed} of {run.task}. Give one of them.")
    own = _settings(run)
    others = _settings(other)
    for name in sorted(own.keys() & others.keys()):
        if own[name] != others[name] and (is_same_method or name in _DEFINE_THE_TASK):
            raise ValueError(
                f"{both} both are named {run.task}, but have {name}={others[name]!r} and "
                f"{own[name]!r}. Report them apart."
            )


def _tasks_varied_unequally(runs: list[Run]) -> list[str]:
    pairs = itertools.combinations([run for run in runs if run.options], 2)
    return sorted(
        {
            run.task
            for run, other in pairs
            if run.task == other.task and _variations(run) != _variations(other)
        }
    )


def _settings(run: Run) -> dict[str, object]:
    """Those that are known. A record that was written by hand may have no options."""
    known = {**run.options, "variations": _variations(run)} if run.options else {}
    return known | {"control_steps": run.control_steps}


def _variations(run: Run) -> object:
    return option.comparable((run.options or {}).get("variations"))
