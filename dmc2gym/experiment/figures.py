"""The style of our figures, and saving them."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from dmc2gym.common import extras, files
from dmc2gym.common.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's, which people with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


@contextlib.contextmanager
def paper(width: float, height: float) -> Iterator["Figure"]:
    """A figure of this size in inches, to be drawn and saved within the block."""
    with extras.needs("plot", "Drawing a figure"):
        import matplotlib
        from matplotlib.figure import Figure

    with matplotlib.rc_context(
        {
            "text.parse_math": False,  # users' names are text
            "text.usetex": False,
            "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
            "font.size": 8,
            "axes.titlesize": 8,
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "grid.alpha": 0.3,
            "lines.linewidth": 1.2,
        }
    ):
        yield Figure(figsize=(width, height), dpi=200, layout="constrained")


def save(figure: "Figure", output: PathLike) -> None:
    path = files.as_path(output, "plot's file")
    image_format = path.suffix.removeprefix(".").lower()
    if image_format not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"Can't draw to {path}. End its name in .png, .svg or .pdf.")
    files.prepare_folder(path.parent, "the plot")
    with files.replacing(path, "plot") as file:
        figure.savefig(file, format=image_format)
