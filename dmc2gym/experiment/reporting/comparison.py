"""The scores of all methods on a task, at one number of environment steps."""

import collections
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment.reporting.runs import Run
from dmc2gym.experiment.run_record import STANDARD

# Each pair of methods is bootstrapped, each task drawn, and each pair of seeds compared.
_MOST = {"methods": 28, "tasks": 500, "seeds of a method on a task": 500}


class Comparison(NamedTuple):
    """`runs` are those that span `env_steps`, by method. `best_return` is a whole episode's."""

    env_steps: int
    runs: dict[str, list[Run]]
    best_return: int

    def scores(self, method: str) -> Array:
        runs = self.runs[method]
        return np.array([np.interp(self.env_steps, run.steps, run.values) for run in runs])


def compare(runs: list[Run], env_steps: int | None, notes: list[str]) -> dict[str, Comparison]:
    """By task."""
    _check_size(runs)
    comparisons = {}
    left_out: dict[str, list[str]] = collections.defaultdict(list)  # in words, by method
    num_interpolated = 0
    for task in sorted({run.task for run in runs}):
        of_task = [run for run in runs if run.task == task]
        length = of_task[0].setting.control_steps
        if length != STANDARD.control_steps:
            notes.append(f"Your episodes of {task} have {length} steps, and not 1000.")
        step = _fullest_step(of_task) if env_steps is None else env_steps
        kept = collections.defaultdict(list)
        lost_seeds = collections.defaultdict(list)
        for run in of_task:
            if _spans(run, step):
                kept[run.method].append(run)
                num_interpolated += step not in run.steps
            else:
                lost_seeds[run.method].append(run.seed)
        for method, seeds in lost_seeds.items():
            which = f"seeds {', '.join(seeds)}" if method in kept else "all seeds"
            left_out[method].append(f"{task} at {step:,} ({which})")
        if kept:
            comparisons[task] = Comparison(step, dict(kept), length)

    for method, places in left_out.items():
        notes.append(f"Left out, with no score at those steps: {method} on {'; '.join(places)}.")
    if num_interpolated:
        notes.append(
            f"Between their two nearest checkpoints, {num_interpolated} scores are interpolated."
        )
    return comparisons


def _check_size(runs: list[Run]) -> None:
    seeds_of = collections.Counter((run.method, run.task) for run in runs)
    methods = {run.method for run in runs}
    tasks = {run.task for run in runs}
    counts = (len(methods), len(tasks), max(seeds_of.values(), default=0))
    for (name, most), count in zip(_MOST.items(), counts, strict=True):
        if count > most:
            raise ValueError(f"A report takes at most {most} {name}, got {count}. Split it up.")


def _spans(run: Run, step: int) -> bool:
    return bool(run.steps[0] <= step <= run.steps[-1])


def _fullest_step(runs: list[Run]) -> int:
    """The latest of those with the most of the user's runs, then of methods, then of all runs."""

    def fullness(step: int) -> tuple[int, ...]:
        kept = [run for run in runs if _spans(run, step)]
        num_own = sum(not run.is_baseline for run in kept)
        return num_own, len({run.method for run in kept}), len(kept), step

    return max({int(run.steps[-1]) for run in runs}, key=fullness)
