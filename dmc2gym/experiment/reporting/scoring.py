"""Choosing the metric that runs are scored by, so that like is compared with like."""

import re

import numpy as np

from dmc2gym.common.errors import unknown_name
from dmc2gym.experiment.reporting.runs import Found, Run
from dmc2gym.experiment.run_record import Setting

_TRAINING = "episode_return"
_EVALUATION = "eval_mean"
_OF_EVALUATION = re.compile(r"eval_(?:(?P<test_set>.+)_)?(?P<statistic>mean|low|high|iqm)")


def is_return(metric: str) -> bool:
    return metric == _TRAINING or bool(_OF_EVALUATION.fullmatch(metric))


def choose_metric(
    found: list[Found], metric: str | None, test_set: str | None, notes: list[str]
) -> str:
    """The name in the logs of what the user has asked for, or else of the default."""
    if not found and (metric not in (None, _EVALUATION) or test_set is not None):
        raise ValueError("metric and test_set are of your own runs, and there are none.")
    if metric is None and test_set is None:
        return _default_metric(found, notes)

    metric = _EVALUATION if metric is None else metric
    if test_set is not None:
        parts = _OF_EVALUATION.fullmatch(metric)
        if parts is None or parts["test_set"] is not None:
            raise ValueError(f"A test set has no {metric}. Choose eval_mean or eval_iqm.")
        for run in found:
            if not _test_sets(run):
                raise ValueError(f"{run.place} has no test sets. Evaluate it with option_sets.")
            if test_set not in _test_sets(run):
                unknown = unknown_name("test set", test_set, _test_sets(run))
                raise ValueError(f"In {run.place}: {unknown}")
        metric = f"eval_{test_set}_{parts['statistic']}"
    for run in found:
        if metric not in run.log:
            raise ValueError(f"In {run.place}: {unknown_name('metric', metric, run.log)}")
    if difference := _difference(found, metric):
        raise ValueError(f"{difference} {_ways_out(found)}")
    if any(_setting(run, metric) is None for run in found):
        notes.append(f"The runs don't record how {metric} was measured. It is taken to be alike.")
    return metric


def score(found: list[Found], metric: str) -> list[Run]:
    runs = []
    for run in found:
        if metric not in run.log or not np.isfinite(run.log[metric].values).all():
            raise ValueError(
                f"{run.place} has no finite {metric}. Run it further, or leave it out."
            )
        setting = _setting(run, metric) or run.record.setting
        seed = str(run.record.seed)
        runs.append(Run(run.method, run.record.task, seed, *run.log[metric], setting))
    return runs


def _default_metric(found: list[Found], notes: list[str]) -> str:
    """The evaluations or else the training episodes, or the one test set that all runs share."""
    has_all = {name: all(name in run.log for run in found) for name in (_EVALUATION, _TRAINING)}
    metric = _EVALUATION if has_all[_EVALUATION] else _TRAINING
    problem = _difference(found, metric) if has_all[metric] else None
    if not has_all[metric]:
        lacking = next(run for run in found if metric not in run.log)
        problem = f"Not all runs have {_EVALUATION}, and {lacking.place} has no {metric}."
    if problem is None:
        if metric == _TRAINING:
            notes.append(
                "Some runs have no evaluations, so all are scored by their training episodes."
            )
        return metric

    # A set keeps the run's own variations unless it names others, so its name proves nothing.
    alike = [
        name
        for name in _shared_test_sets(found)
        if all(name in run.record.test_sets for run in found)
        and not _difference(found, f"eval_{name}_mean")
    ]
    if len(alike) != 1:
        raise ValueError(f"{problem} {_ways_out(found)}")
    notes.append(f"The runs are scored on {alike[0]}, the one test set that they all share.")
    return f"eval_{alike[0]}_mean"


def _setting(run: Found, metric: str) -> Setting | None:
    """Where `metric` was measured. That isn't known of an agent's own metrics."""
    parts = _OF_EVALUATION.fullmatch(metric)
    if parts is not None and parts["test_set"] is not None:
        return run.record.test_sets.get(parts["test_set"])
    return run.record.setting if is_return(metric) or metric == "episode_length" else None


def _difference(found: list[Found], metric: str) -> str | None:
    """In words, if two runs of one task are known to have measured `metric` differently."""
    first_on: dict[str, tuple[str, dict[str, object]]] = {}
    for run in found:
        setting = _setting(run, metric)
        if setting is None:
            continue
        place, first = first_on.setdefault(run.record.task, (run.place, setting.conditions))
        for name, value in setting.conditions.items():
            if value != first[name]:
                return (
                    f"The {metric} of {place} and of {run.place} can't be compared: they have "
                    f"{name}={first[name]!r} and {value!r}."
                )
    return None


def _test_sets(run: Found) -> list[str]:
    all_parts = filter(None, map(_OF_EVALUATION.fullmatch, run.log))
    return sorted({parts["test_set"] for parts in all_parts} - {None})


def _shared_test_sets(found: list[Found]) -> list[str]:
    return sorted(set.intersection(*(set(_test_sets(run)) for run in found)))


def _ways_out(found: list[Found]) -> str:
    alike = [
        name for name in _shared_test_sets(found) if not _difference(found, f"eval_{name}_mean")
    ]
    if alike:
        return f"Choose a test_set from: {', '.join(alike)}."
    return "Evaluate all runs with the same option_sets, or report them apart."
