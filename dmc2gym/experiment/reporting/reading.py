"""Learning curves, from the user's runs and from a CSV file of baselines."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dmc2gym.common import files
from dmc2gym.common.arrays import Array
from dmc2gym.experiment import curves, logs, run_record, spreadsheets

_COLUMNS = ("method", "obs", "task", "seed", "env_steps", "return")
_DEFINE_THE_TASK = ("episode_length", "time_limit", "task_kwargs", "environment_kwargs")


class Run(NamedTuple):
    """One seed of a method on a task. A baseline has no `options`."""

    method: str
    task: str
    seed: str
    steps: Array
    returns: Array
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
    if len({record["versions"].get("mujoco") for _, _, record, _ in found} - {None}) > 1:
        notes.append("The runs used different versions of MuJoCo.")

    runs: dict[Path, Run] = {}
    for method, folder, record, log in found:
        if metric not in log or not np.isfinite(log[metric].values).all():
            raise ValueError(f"{folder} has no finite {metric}. Run it further, or leave it out.")
        if folder in runs:
            raise ValueError(f"{folder} is given twice. Give each run once.")
        steps, returns = log[metric]
        run = Run(method, record["task"], str(record["seed"]), steps, returns, record["options"])
        for other_folder, other in runs.items():
            _check_comparable(run, other, f"{other_folder} and {folder}")
        runs[folder] = run
    return list(runs.values())


def read_baselines(path: Path, own: list[Run], notes: list[str]) -> list[Run]:
    """Those on the tasks of the `own` runs, with their kind of observation. All, without any."""
    table = spreadsheets.Table(path, _COLUMNS, "is not a baseline's score", "Fix it")
    points: dict[tuple[str, ...], dict[int, float]] = {}
    for line, cells, steps, value in table.numbers("env_steps", "return"):
        key = tuple(cells[name].strip() for name in _COLUMNS[:4])
        if not all(key) or not math.isfinite(value):
            raise table.bad_line(line, "a cell is empty or not finite")
        if steps in points.setdefault(key, {}):
            raise table.bad_line(line, "an earlier line has the same run and step")
        points[key][steps] = value
    if not points:
        raise ValueError(f"{path} has no scores. Add some, or give no baselines.")

    types = {(run.options or {}).get("obs_type") for run in own}
    kinds = {"pixels" if "pixels" in each else "state" for each in types if each}
    tasks = {run.task for run in own}
    fitting = [
        key
        for key in points
        if (not own or key[2] in tasks) and (not kinds or key[1].lower() in kinds)
    ]
    if count := len(points) - len(fitting):
        notes.append(f"Left out: {count} baseline runs of other tasks or other observations.")
    names_kind = len({key[1] for key in fitting}) > 1
    runs = []
    for key in fitting:
        method, obs, task, seed = key
        name = f"{method} ({obs})" if names_kind else method
        if any(run.method == name for run in own):
            raise ValueError(f"{name!r} is also a method in {path}. Give your runs another name.")
        runs.append(Run(name, task, seed, *np.array(sorted(points[key].items())).T))
    return runs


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
    own, others = run.options or {}, other.options or {}
    for name in sorted(own.keys() & others.keys()):
        if own[name] != others[name] and (is_same_method or name in _DEFINE_THE_TASK):
            raise ValueError(
                f"{both} both are named {run.task}, but have {name}={others[name]!r} and "
                f"{own[name]!r}. Report them apart."
            )
