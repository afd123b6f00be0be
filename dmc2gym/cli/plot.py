"""`dmc2gym plot`."""

from pathlib import Path

import click

from dmc2gym.cli import flags, output
from dmc2gym.experiment import plot


@click.command("plot")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--output", "image", type=flags.path_type, default="curves.png", help="The image file."
)
@click.option("--metric", help="By default eval_mean, or else episode_return.")
@click.option("--average", metavar="LABEL", help="Draw the runs' mean and range, under this label.")
@flags.as_json
def command(
    runs: tuple[str, ...], image: Path, metric: str | None, average: str | None, as_json: bool
) -> None:
    """Draw learning curves. Each RUN is a folder that Logging wrote to."""
    plot(runs if average is None else {average: runs}, image, metric=metric)
    if as_json:
        output.show_json({"path": str(image.absolute())})
    else:
        output.show(image.absolute())
