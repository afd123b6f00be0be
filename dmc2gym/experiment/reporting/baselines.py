"""Other methods' learning curves, from a CSV file."""

import math
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dmc2gym.experiment import spreadsheets
from dmc2gym.experiment.reporting.reading import Run
from dmc2gym.tasks import names, registry

_COLUMNS = ("method", "obs", "task", "seed", "env_steps", "return")
_KINDS = ("state", "pixels")


class _Key(NamedTuple):
    """The cells that all rows of one run share."""

    method: str
    obs: str
    task: str
    seed: str


def read_baselines(path: Path, own: list[Run], notes: list[str]) -> list[Run]:
    """Those on the tasks of the `own` runs, with their kind of observation. All, without any."""
    own_tasks = {run.task for run in own}
    own_kinds = {kind for run in own for kind in _kinds_like(run)}
    curves = _read_curves(path, own_tasks)
    fitting = [key for key in curves if not own or (key.task in own_tasks and key.obs in own_kinds)]
    if count := len(curves) - len(fitting):
        notes.append(f"Left out: {count} baseline runs of other tasks or other observations.")
    if unmatched := own_tasks - {key.task for key in fitting}:
        notes.append(f"No baseline has your observations on {', '.join(sorted(unmatched))}.")

    has_both_kinds = len({key.obs for key in fitting}) > 1
    runs = []
    for key in fitting:
        method = f"{key.method} ({key.obs})" if has_both_kinds else key.method
        if any(run.method == method for run in own):
            raise ValueError(f"{method!r} is also a method in {path}. Give your runs another name.")
        steps, returns = np.array(sorted(curves[key].items())).T
        runs.append(Run(method, key.task, key.seed, steps, returns))
    return runs


def _read_curves(path: Path, own_tasks: set[str]) -> dict[_Key, dict[int, float]]:
    """Each run's returns, by their steps."""
    table = spreadsheets.Table(path, _COLUMNS, "is not a baseline's score", "Fix it")
    task_of: dict[str, str] = {}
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
        if key.task not in task_of:
            task_of[key.task] = _task_meant(key.task, own_tasks)
        curve = curves.setdefault(key._replace(obs=key.obs.lower(), task=task_of[key.task]), {})
        if steps in curve:
            raise table.bad_line(line, "an earlier line has the same run and step")
        curve[steps] = value
    if not curves:
        raise ValueError(f"{path} has no scores. Add some, or give no baselines.")
    return curves


def _tidy(cell: str) -> str:
    """One form for texts that look the same."""
    return " ".join(unicodedata.normalize("NFKC", cell).split())


def _task_meant(text: str, own_tasks: set[str]) -> str:
    """Papers write "cup-catch", or "cheetah-jump" for "tdmpc2/cheetah-jump".

    Such a name stands for one of `own_tasks` only if it can mean no other task.
    """
    if text in own_tasks:
        return text
    pairs = registry.shipped_pairs()
    meant = [pair for pair in pairs if names.is_spelt(pair, text)] or [
        (domain, task)
        for domain, task in pairs
        if names.is_spelt((names.without_collection(domain), task), text)
    ]
    if len(meant) == 1 and names.join(*meant[0]) in own_tasks:
        return names.join(*meant[0])
    return text


def _kinds_like(run: Run) -> tuple[str, ...]:
    """Both, if its record is the user's own and doesn't say."""
    parts = set(str((run.options or {}).get("obs_type")).split("+"))
    if parts & {"pixels", "depth", "segmentation"}:
        return ("pixels",)
    return ("state",) if parts & {"state", "dict"} else _KINDS
