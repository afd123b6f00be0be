"""What `feature_importance` returns, and its bar chart."""

from typing import TYPE_CHECKING, NamedTuple

from dmc2gym.common.files import PathLike
from dmc2gym.experiment import figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Importance(NamedTuple):
    """The mean return that is lost without a feature, and a 95% bootstrap interval of that."""

    mean: float
    interval: tuple[float, float]


class Importances(dict[str, Importance]):
    """Each feature's `Importance` by its name, from the most important to the least."""

    def plot(self, output: PathLike) -> "Figure":
        """Draw a bar chart with the intervals. This needs the `plot` extra.

        Args:
            output: The file. Its suffix, such as .png, .svg or .pdf, chooses the format.

        Returns:
            Matplotlib's figure.
        """
        with figures.paper(4.5, 0.7 + 0.28 * len(self)) as figure:
            axes = figure.subplots()
            for place, (mean, interval) in enumerate(self.values()):
                axes.barh(place, mean, height=0.65, color=figures.COLOURS[0])
                axes.plot(interval, [place, place], color="black", marker="|", linewidth=1)
            axes.set_yticks(range(len(self)), list(self))
            axes.invert_yaxis()
            axes.grid(False, axis="y")
            axes.set_xlabel("Return lost when scrambled")
            figures.save(figure, output)
        return figure
