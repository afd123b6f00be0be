"""The report's figures. Each is saved as PDF and PNG, and a method has one colour in all."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.experiment import figures
from dmc2gym.experiment.reporting import aggregates
from dmc2gym.experiment.reporting.comparison import Comparison
from dmc2gym.experiment.reporting.runs import Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMN_WIDTH = 3.4  # in inches, of a paper with two columns
_PAGE_WIDTH = 7.0
_MOST_LARGE_PANELS = 24  # that fit on a page
_MOST_POINTS = 200  # of a curve
_Dashes: TypeAlias = Literal["-", "--", ":", "-."]
_DASHES: tuple[_Dashes, ...] = ("-", "--", ":", "-.")


class Drawing:
    def __init__(self, folder: Path, methods: list[str]) -> None:
        self._folder = folder
        self._methods = methods

    def curves(self, comparisons: dict[str, Comparison], other_metric: str | None) -> None:
        """A panel for each task, up to the step at which its methods are compared.

        They show returns, unless there is an `other_metric`.
        """
        is_crowded = len(comparisons) > _MOST_LARGE_PANELS
        columns = 5 if is_crowded else min(4, len(comparisons))
        rows = math.ceil(len(comparisons) / columns)
        width = min(max(1.75 * columns, _COLUMN_WIDTH), _PAGE_WIDTH)
        height = 0.8 + rows * (1.0 if is_crowded else 1.35)
        with figures.paper(width, height) as figure:
            from matplotlib.ticker import EngFormatter

            for place, (task, comparison) in enumerate(comparisons.items()):
                axes = figure.add_subplot(rows, columns, place + 1)
                axes.set_title(task, fontsize=6 if is_crowded else 7, pad=3)
                for method, runs in comparison.runs.items():
                    self._band(axes, method, *_mean_curve(runs, comparison.env_steps))
                if other_metric is None:
                    _set_return_range(axes, comparison.best_return)
                axes.set_xlim(left=0)
                axes.locator_params(nbins=3 if is_crowded else 4)
                axes.tick_params(labelsize=6 if is_crowded else 7, length=2, pad=2)
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            figure.supxlabel("Environment steps", fontsize=8)
            figure.supylabel(other_metric or "Return", fontsize=8)
            self._legend(figure, columns=max(2, min(columns, 4)))
            self._save(figure, "curves")

    def summaries(self, by_method: dict[str, Array]) -> None:
        with figures.paper(_PAGE_WIDTH, 0.8 + 0.22 * len(by_method)) as figure:
            panels = figure.subplots(1, len(aggregates.SUMMARIES), sharey=True)
            for place, axes in enumerate(panels):
                bars = [(name, name, each[:, place]) for name, each in by_method.items()]
                self._intervals(axes, bars)
                axes.set_title(aggregates.SUMMARIES[place])
                axes.locator_params(axis="x", nbins=4)
            figure.supxlabel("Normalised return", fontsize=8)
            self._save(figure, "aggregates")

    def profiles(self, by_method: dict[str, Array]) -> None:
        with figures.paper(_COLUMN_WIDTH, 2.8) as figure:
            axes = figure.subplots()
            for method, shares in by_method.items():
                self._band(axes, method, aggregates.THRESHOLDS, shares)
            axes.set(xlabel="Normalised return τ", ylabel="Share of runs above τ", xlim=(0, 1))
            self._legend(figure, columns=2)
            self._save(figure, "profiles")

    def improvement(self, by_pair: dict[tuple[str, str], Array]) -> None:
        with figures.paper(5, 0.7 + 0.22 * len(by_pair)) as figure:
            axes = figure.subplots()
            self._intervals(axes, [(f"{x} > {y}", x, each) for (x, y), each in by_pair.items()])
            axes.axvline(0.5, color="grey", linewidth=0.8)
            axes.set(xlabel="Probability of improvement", xlim=(-0.02, 1.02))
            self._save(figure, "improvement")

    def _style(self, method: str) -> tuple[str, _Dashes]:
        turn, place = divmod(self._methods.index(method), len(figures.COLOURS))
        return figures.COLOURS[place], _DASHES[turn % len(_DASHES)]

    def _band(self, axes: "Axes", method: str, x: Array, estimate: Array) -> None:
        colour, dashes = self._style(method)
        middle, low, high = estimate
        axes.plot(x, middle, color=colour, linestyle=dashes, marker="." if len(x) == 1 else "")
        axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)

    def _intervals(self, axes: "Axes", bars: list[tuple[str, str, Array]]) -> None:
        axes.use_sticky_edges = False
        for place, (_, method, (middle, low, high)) in enumerate(bars):
            if not np.isnan(low):
                axes.barh(place, high - low, 0.6, low, color=self._style(method)[0], alpha=0.7)
            axes.plot([middle] * 2, [place - 0.3, place + 0.3], color="black")
        axes.set_yticks(range(len(bars)), [label for label, _, _ in bars])
        axes.set_ylim(len(bars) - 0.5, -0.5)
        axes.grid(False, axis="y")

    def _legend(self, figure: "Figure", columns: int) -> None:
        from matplotlib.lines import Line2D

        styles = map(self._style, self._methods)
        lines = [Line2D([], [], color=colour, linestyle=dashes) for colour, dashes in styles]
        figure.legend(
            lines, self._methods, loc="outside upper center", ncols=columns, frameon=False
        )

    def _save(self, figure: "Figure", name: str) -> None:
        for suffix in ("pdf", "png"):
            figures.save(figure, self._folder / f"{name}.{suffix}")


def _set_return_range(axes: "Axes", best_return: int) -> None:
    """From 0, so that no gap looks larger than it is. Panels share their top where they can."""
    low, high = axes.dataLim.intervaly
    if high >= best_return / 4:  # or else the curves would lie flat on the axis
        high = max(high, best_return)
    low = min(low, 0)
    margin = 0.04 * (high - low) or 1.0
    axes.set_ylim(low - margin, high + margin)


def _mean_curve(runs: list[Run], last_step: int) -> tuple[Array, Array]:
    first_step = max(run.steps[0] for run in runs)
    steps = np.unique(np.concatenate([[last_step], *(run.steps for run in runs)]))
    steps = steps[(steps >= first_step) & (steps <= last_step)]
    if len(steps) > _MOST_POINTS:
        steps = np.linspace(first_step, last_step, _MOST_POINTS)
    by_step = np.array([np.interp(steps, run.steps, run.values) for run in runs]).T
    seeds = [np.arange(len(runs))]
    return steps, aggregates.with_interval(lambda drawn: by_step[:, drawn[0]].mean(axis=-1), seeds)
