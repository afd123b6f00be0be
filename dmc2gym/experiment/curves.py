"""Learning curves from logs."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from dmc2gym.common import extras, files
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.common.files import PathLike
from dmc2gym.experiment import figures, logs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Runs: TypeAlias = PathLike | Iterable[PathLike]


class Series(NamedTuple):
    """One metric of one run, in the order of its steps."""

    steps: Array
    values: Array

    def at(self, steps: Array) -> Array:
        return np.interp(steps, self.steps, self.values)


class _Curve(NamedTuple):
    steps: Array
    values: Array
    band: tuple[Array, Array] | None  # its lower and upper edge


Log: TypeAlias = dict[str, Series]  # by metric


def plot(
    runs: Runs | Mapping[str, Runs], output: PathLike, *, metric: str | None = None
) -> "Figure":
    """Draw learning curves to an image file. This needs the `plot` extra.

    Args:
        runs: A run is a folder that `Logging` wrote to, or its CSV file. One run, or a list of
            them, gives a curve for each. A mapping from labels to several runs, such as seeds,
            gives each label's mean, with a band from its lowest run to its highest.
        output: The file. Its suffix, such as .png, .svg or .pdf, chooses the format.
        metric: What to draw. By default eval_mean, whose band for a single run is its bootstrap
            interval. If some run has no evaluations, the default is episode_return.

    Returns:
        Matplotlib's figure, which you may restyle and save again.

    Example:
        ```python
        from pathlib import Path

        from dmc2gym.experiment import plot

        # Two logs, as `Logging` writes them.
        for seed, last_return in enumerate([800, 900]):
            with Path(f"seed{seed}.csv").open("w") as log:
                print("env_steps,metric,value", file=log)
                print("1000,episode_return,100", file=log)
                print(f"2000,episode_return,{last_return}", file=log)

        plot({"PPO": ["seed0.csv", "seed1.csv"]}, "curves.png")
        ```
    """
    with extras.needs("plot", "plot"):
        from matplotlib.figure import Figure

    logs_by_label = {
        label: [read_log(path) for path in paths] for label, paths in _paths_by_label(runs).items()
    }
    if not logs_by_label or not all(logs_by_label.values()):
        raise ValueError("There are no runs to plot. Give a folder that Logging wrote to.")
    if metric is None:
        metric = _default_metric(logs_by_label)
    curves = {label: _curve(label, group, metric) for label, group in logs_by_label.items()}

    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    _draw(figure, curves, metric)
    figures.save(figure, output)
    return figure


def _paths_by_label(runs: Runs | Mapping[str, Runs]) -> dict[str, list[PathLike]]:
    if isinstance(runs, Mapping):
        return {str(label): _as_list(group) for label, group in runs.items()}
    return {os.fspath(path): [path] for path in _as_list(runs)}


def _as_list(runs: Runs) -> list[PathLike]:
    return [runs] if isinstance(runs, str | os.PathLike) else list(runs)


def read_log(run: PathLike) -> Log:
    path = files.as_path(run, "run")
    if path.is_dir():
        path = path / logs.NAME
    if not path.is_file():
        raise FileNotFoundError(f"There is no log {path}. Give a folder that Logging wrote to.")

    value_at_step: dict[str, dict[int, float]] = {}
    rows = logs.read(path)
    if not rows:
        raise ValueError(f"{path} is empty: it has no rows of metrics. Let the run go on further.")
    for row in rows:
        points = value_at_step.setdefault(row.metric.strip(), {})
        if row.env_steps in points:
            raise ValueError(
                f"{path} has {row.metric!r} twice at {row.env_steps} steps. Keep one run in a log."
            )
        points[row.env_steps] = row.value
    log = {}
    for metric, points in value_at_step.items():
        steps, values = np.array(sorted(points.items())).T
        log[metric] = Series(steps, values)
    return log


def _default_metric(logs_by_label: dict[str, list[Log]]) -> str:
    all_logs = [log for group in logs_by_label.values() for log in group]
    return "eval_mean" if all("eval_mean" in log for log in all_logs) else "episode_return"


def _curve(label: str, group: list[Log], metric: str) -> _Curve:
    for log in group:
        if metric not in log:
            raise ValueError(f"In the log of {label}: {unknown_name('metric', metric, log)}")
    if len(group) == 1:
        return _curve_of_one(group[0], metric)
    return _mean_curve(label, [log[metric] for log in group])


def _curve_of_one(log: Log, metric: str) -> _Curve:
    steps, values = log[metric]
    band = None
    # Such as "eval_mean", a test set's "eval_hard_mean", or one task's "eval_mean/walker-walk".
    low, high = (re.sub(r"_mean(?=/|$)", end, metric, count=1) for end in ("_low", "_high"))
    if low != metric and low in log and high in log:
        band = (log[low].at(steps), log[high].at(steps))
    return _Curve(steps, values, band)


def _mean_curve(label: str, runs: list[Series]) -> _Curve:
    # Runs may log at different steps and end early, so they are compared where all have data.
    first_step = max(run.steps[0] for run in runs)
    last_step = min(run.steps[-1] for run in runs)
    if first_step > last_step:
        raise ValueError(
            f"The runs of {label} can't be averaged: one ends at {last_step:.0f} steps, and "
            f"another begins at {first_step:.0f}. Leave one out."
        )
    steps = np.unique(np.concatenate([run.steps for run in runs]))
    steps = steps[(steps >= first_step) & (steps <= last_step)]

    values_by_run = np.array([run.at(steps) for run in runs])
    band = (values_by_run.min(axis=0), values_by_run.max(axis=0))
    return _Curve(steps, values_by_run.mean(axis=0), band)


def _draw(figure: "Figure", curves: dict[str, _Curve], metric: str) -> None:
    from matplotlib.ticker import EngFormatter

    axes = figure.subplots()
    lines = []
    for curve in curves.values():
        marker = "o" if len(curve.steps) == 1 else ""  # a line of one point would not show
        (line,) = axes.plot(curve.steps, curve.values, marker=marker)
        lines.append(line)
        if curve.band is not None:
            low, high = curve.band
            color = line.get_color()
            axes.fill_between(curve.steps, low, high, color=color, alpha=0.2, linewidth=0)

    # Users' names are text, so Matplotlib must not read "$" in them as mathematics.
    legend = axes.legend(lines, list(curves), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set_ylabel(metric, parse_math=False)
    axes.set_xlabel("environment steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))  # "200k"
    axes.grid(alpha=0.3)
