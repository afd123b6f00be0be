"""The results of `evaluate_all` and `dmc2gym evaluate --json`, as runs with one checkpoint."""

import collections
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment import run_record, scores
from dmc2gym.experiment.curves import Series
from dmc2gym.experiment.evaluation import SetKey
from dmc2gym.experiment.reporting.runs import Found
from dmc2gym.experiment.reporting.task_names import TaskNames
from dmc2gym.experiment.rollouts import RunKey
from dmc2gym.experiment.run_record import Record, Setting
from dmc2gym.experiment.scores import Evaluation

Results: TypeAlias = Mapping[RunKey, Evaluation] | Mapping[SetKey, Evaluation]


class _Played(NamedTuple):
    """One evaluation. `test_set` is None for one without `option_sets`."""

    task: str
    seed: int
    test_set: str | None
    setting: Setting
    returns: Array


def as_runs(
    method: str,
    all_results: Sequence[Results | Path],
    env_steps: int,
    task_names: TaskNames,
    notes: list[str],
) -> list[Found]:
    """Each of `all_results` is of one trained policy, which is a run on each of its tasks.

    Where a task has only one policy, each seed of its episodes stands for a run.
    """
    policies_on: dict[str, dict[int, list[_Played]]] = collections.defaultdict(dict)
    for number, results in enumerate(all_results):
        for played in _read_file(results) if isinstance(results, Path) else _unpack(results):
            policies_on[task_names.of_own_run(played.task)].setdefault(number, []).append(played)

    found = []
    for task, groups in policies_on.items():
        if len(groups) == 1:
            (of_policy,) = groups.values()
            groups = {}
            for played in of_policy:
                groups.setdefault(played.seed, []).append(played)
            if len(groups) > 1:
                notes.append(
                    f"The seeds of {method} are sets of one policy's episodes, so its intervals "
                    "leave out the spread over training runs."
                )
        found += [_as_run(method, task, seed, group, env_steps) for seed, group in groups.items()]
    return found


def _as_run(method: str, task: str, seed: int, group: list[_Played], env_steps: int) -> Found:
    """Its log and record are as `Evaluating` and `Logging` would have written them."""
    settings = {played.test_set: played.setting for played in group}
    log = {}
    for test_set in settings:
        returns = np.concatenate([each.returns for each in group if each.test_set == test_set])
        prefix = "eval" if test_set is None else f"eval_{test_set}"
        for name, value in [("mean", returns.mean()), ("iqm", scores.interquartile_mean(returns))]:
            log[f"{prefix}_{name}"] = Series(np.array([env_steps]), np.array([value]))
    test_sets = {name: setting for name, setting in settings.items() if name is not None}
    record = Record(task, seed, settings.get(None, group[0].setting), test_sets, versions={})
    return Found(method, f"evaluation {seed} of {method}", record, log, is_logged=False)


def _unpack(results: Results) -> list[_Played]:
    played = []
    for key, result in results.items():
        if not (isinstance(key, tuple) and len(key) in (2, 3) and isinstance(result, Evaluation)):
            raise TypeError(
                "A dict of a method's results must be as evaluate_all returns it, with keys such "
                f"as ('walker-walk', 0), got {key!r}: {result!r}."
            )
        test_set = key[2] if len(key) == 3 else None
        played.append(_Played(key[0], key[1], test_set, result._setting, result.returns))
    return played


def _read_file(path: Path) -> list[_Played]:
    try:
        entries = json.loads(path.read_bytes())
        all_returns = [np.array(entry["returns"], float).ravel() for entry in entries]
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(
            f"{path} is not what dmc2gym evaluate --json prints. Give that, or a run's folder."
        ) from error
    records = [run_record.from_json(entry, path) for entry in entries]
    return [
        _Played(record.task, record.seed, None, record.setting, returns)
        for record, returns in zip(records, all_returns, strict=True)
    ]
