"""Learning curves from logs."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from dmc2gym.common import extras, files
from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import unknown_name
from dmc2gym.common.files import PathLike
from dmc2gym.experiment import logs

Runs: TypeAlias = PathLike | Iterable[PathLike]

_MEAN, _RETURN = "eval_mean", "episode_return"


def plot(runs: Runs | Mapping[str, Runs], output: PathLike, *, metric: str | None = None) -> Any:
    """Draw learning curves to the image file `output`, and return Matplotlib's figure.

    Args:
        runs: A folder that `Logging` wrote to, or its CSV file, or several, each for a curve. In a
            mapping from labels to several runs, such as seeds, each curve is their mean, with a
            band from the lowest to the highest.
        metric: By default eval_mean, whose band for a single run is its bootstrap interval, or
            episode_return if some run has no evaluations.
    """
    with extras.needs("plot", "plot"):
        from matplotlib.figure import Figure
        from matplotlib.ticker import EngFormatter

    groups = {label: [_read(path) for path in paths] for label, paths in _groups(runs).items()}
    if not groups or not all(groups.values()):
        raise ValueError("There are no runs to plot. Give a folder that Logging wrote to.")
    if metric is None:
        metric = _MEAN if all(_MEAN in run for each in groups.values() for run in each) else _RETURN

    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes, lines = figure.subplots(), []
    for label, group in groups.items():
        for run in group:
            if metric not in run:
                raise ValueError(f"In the log of {label}: {unknown_name('metric', metric, run)}")
        steps, middle, band = _curve(group, metric)
        lines += axes.plot(steps, middle, marker="o" if len(steps) == 1 else "")
        if band is not None:
            axes.fill_between(steps, *band, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    # Users' names are text, so Matplotlib must not read "$" in them as mathematics.
    for text in axes.legend(lines, list(groups), frameon=False).get_texts():
        text.set_parse_math(False)
    axes.set_ylabel(metric, parse_math=False)
    axes.set_xlabel("environment steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(alpha=0.3)

    path = files.as_path(output, "plot's file")
    kinds = figure.canvas.get_supported_filetypes()
    if path.suffix[1:].lower() not in kinds:
        raise ValueError(f"Can't draw to {path}. End its name in .png, .svg or .pdf.")
    files.prepare_folder(path.parent, "the plot")
    with files.replacing(path, "plot") as file:
        figure.savefig(file, format=path.suffix[1:].lower())
    return figure


def _groups(runs: Runs | Mapping[str, Runs]) -> dict[str, list[PathLike]]:
    def listed(some: Any) -> list[PathLike]:
        return [some] if isinstance(some, str | os.PathLike) else list(some)

    if isinstance(runs, Mapping):
        return {str(label): listed(some) for label, some in runs.items()}
    return {os.fspath(path): [path] for path in listed(runs)}


def _read(run: PathLike) -> dict[str, Array]:
    """Each metric's steps and values."""
    path = files.as_path(run, "run")
    path = path / logs.NAME if path.is_dir() else path
    if not path.is_file():
        raise FileNotFoundError(f"There is no log {path}. Give a folder that Logging wrote to.")
    series: dict[str, dict[int, float]] = {}
    for row in logs.read(path):
        series.setdefault(row.metric, {})[row.env_steps] = row.value
    return {metric: np.array(sorted(points.items())).T for metric, points in series.items()}


def _curve(group: list[dict[str, Array]], metric: str) -> tuple[Array, Array, Any]:
    if len(group) == 1:
        (run,) = group
        steps, values = run[metric]
        edges = [run.get(name) for name in ("eval_low", "eval_high") if metric == _MEAN]
        band = [np.interp(steps, *edge) for edge in edges if edge is not None]
        return steps, values, band if len(band) == 2 else None
    # Runs may log at different steps and end early, so they meet where all have data.
    all_steps = [run[metric][0] for run in group]
    steps = np.unique(np.concatenate(all_steps))
    steps = steps[
        (steps >= max(s[0] for s in all_steps)) & (steps <= min(s[-1] for s in all_steps))
    ]
    values = np.array([np.interp(steps, *run[metric]) for run in group])
    return steps, values.mean(axis=0), (values.min(axis=0), values.max(axis=0))
