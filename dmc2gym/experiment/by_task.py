"""The metrics of a mixed run, whose names end in the task's: "eval_mean/walker-walk"."""

from collections.abc import Collection, Mapping
from typing import TypeVar

Values = TypeVar("Values")


def name(metric: str, task: str) -> str:
    return f"{metric}/{task}"


def of_task(log: Mapping[str, Values], task: str, tasks: Collection[str]) -> dict[str, Values]:
    """`log` as a run of that task alone would have it, with the metrics that belong to no task."""
    split: dict[str, dict[str, Values]] = {}
    shared = {}
    longest_first = sorted(tasks, key=len, reverse=True)  # "tdmpc2/walker-run" before "walker-run"
    for metric, values in log.items():
        owner = next((each for each in longest_first if metric.endswith(name("", each))), None)
        if owner is None:
            shared[metric] = values
        else:
            split.setdefault(metric.removesuffix(name("", owner)), {})[owner] = values
    # A metric that any task has for itself is, without a task's name, the mean over all of them.
    own = {metric: of_tasks[task] for metric, of_tasks in split.items() if task in of_tasks}
    return {metric: values for metric, values in shared.items() if metric not in split} | own
