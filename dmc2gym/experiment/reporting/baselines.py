"""Other methods' learning curves, from a CSV file."""

import math
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmc2gym.experiment import spreadsheets
from dmc2gym.experiment.reporting.runs import Run
from dmc2gym.experiment.reporting.task_names import TaskNames
from dmc2gym.experiment.run_record import STANDARD

_COLUMNS = ("method", "obs", "task", "seed", "env_steps", "return")
_KINDS = ("state", "pixels")


class _Key(NamedTuple):
    """The cells that all rows of one run share."""

    method: str
    obs: str
    task: str
    seed: str


def read_baselines(
    path: Path, own: list[Run], task_names: TaskNames, notes: list[str]
) -> list[Run]:
    """Those on the tasks of the `own` runs, with their kind of observation. All, without any."""
    own_tasks = {run.task for run in own}
    own_kinds = {(run.task, kind) for run in own for kind in _kinds_like(run)}
    curves = _read_curves(path, task_names)
    fitting = [key for key in curves if not own or (key.task, key.obs) in own_kinds]
    if count := len(curves) - len(fitting):
        notes.append(f"Left out: {count} baseline runs of other tasks or other observations.")
    if unmatched := own_tasks - {key.task for key in fitting}:
        notes.append(f"No baseline has your observations on {', '.join(sorted(unmatched))}.")
    for task, names in _departures(own).items():
        if any(key.task == task for key in fitting):
            notes.append(f"Left out: baselines on {task}, where your scores have other {names}.")
            fitting = [key for key in fitting if key.task != task]

    has_both_kinds = len({key.obs for key in fitting}) > 1
    runs = []
    for key in fitting:
        method = f"{key.method} ({key.obs})" if has_both_kinds else key.method
        if any(run.method == method for run in own):
            raise ValueError(f"{method!r} is also a method in {path}. Give your runs another name.")
        steps, returns = np.array(sorted(curves[key].items())).T
        runs.append(Run(method, key.task, key.seed, steps, returns, STANDARD, is_baseline=True))
    return runs


def _departures(own: list[Run]) -> dict[str, str]:
    """By task, the ways in which the user's scores aren't of the task as papers have it."""
    departures = {}
    for run in own:
        conditions = run.setting.conditions
        if names := [name for name in conditions if conditions[name] != STANDARD.conditions[name]]:
            departures[run.task] = " and ".join(names)
    return departures


def _read_curves(path: Path, task_names: TaskNames) -> dict[_Key, dict[int, float]]:
    """Each run's returns, by their steps."""
    table = spreadsheets.Table(path, _COLUMNS, "is not a baseline's score", "Fix it")
    spelling_of: dict[str, str] = {}
    curves: dict[_Key, dict[int, float]] = {}
    for line, cells, steps, value in table.numbers("env_steps", "return"):
        key = _Key(*(_tidy(cells[name]) for name in _Key._fields))
        if not all(key):
            raise table.bad_line(line, f"its {_Key._fields[key.index('')]} is empty")
        if not math.isfinite(value):
            raise table.bad_line(line, f"its return is {value}")
        # A slip of the hand would else split one method's runs in two.
        first = spelling_of.setdefault(key.method.casefold().rstrip("."), key.method)
        if key.method != first:
            raise table.bad_line(line, f"{key.method!r} is spelt {first!r} on an earlier line")
        if key.obs.lower() not in _KINDS:
            raise table.bad_line(line, f"obs is {key.obs!r}, and should be state or pixels")
        key = key._replace(obs=key.obs.lower(), task=task_names.of_baseline(key.task))
        curve = curves.setdefault(key, {})
        if steps in curve:
            raise table.bad_line(line, "an earlier line has the same run and step")
        curve[steps] = value
    if not curves:
        raise ValueError(f"{path} has no scores. Add some, or give no baselines.")
    return curves


def _tidy(cell: str) -> str:
    """One form for texts that look the same."""
    return " ".join(unicodedata.normalize("NFKC", cell).split())


def _kinds_like(run: Run) -> tuple[str, ...]:
    """Both, if its record is the user's own and doesn't say."""
    parts = set(str(run.setting.options.get("obs_type")).split("+"))
    if parts & {"pixels", "depth", "segmentation"}:
        return ("pixels",)
    return ("state",) if parts & {"state", "dict"} else _KINDS
