"""`dmc2gym report`."""

from pathlib import Path

import click

from dmc2gym.cli import flags, output
from dmc2gym.experiment import report


@click.command("report")
@click.argument("runs", metavar="[NAME=]FOLDER...", nargs=-1)
@click.option("--output", "folder", type=flags.path_type, default="report", help="Its folder.")
@click.option("--baselines", type=flags.path_type, help="A CSV file of other methods' scores.")
@click.option("--env-steps", type=int, help="Where to compare. By default, as late as possible.")
@click.option("--metric", help="What to score by. By default eval_mean, or else episode_return.")
@click.option("--test-set", metavar="NAME", help="One of the option_sets that the runs logged.")
@flags.as_json
def command(
    runs: tuple[str, ...],
    folder: Path,
    baselines: Path | None,
    env_steps: int | None,
    metric: str | None,
    test_set: str | None,
    as_json: bool,
) -> None:
    """Write tables and figures. Each FOLDER holds runs of the method NAME, by default its own.

    A file from "dmc2gym evaluate --json" may stand for a FOLDER.
    """
    folders_of: dict[str, list[str]] = {}
    for text in runs:
        name, _, path = text.partition("=")
        if not path or Path(text).exists():
            path = text
            name = Path(text).resolve().name.removesuffix(".json")
            if name in folders_of:
                raise click.UsageError(
                    f"{folders_of[name][0]} and {text} would both be the method {name}. Name each, "
                    f"as in Mine={text}."
                )
        folders_of.setdefault(name, []).append(path)
    page = report(
        folders_of,
        folder,
        baselines=baselines,
        env_steps=env_steps,
        metric=metric,
        test_set=test_set,
    )
    if as_json:
        output.show_json({"path": str(page)})
    else:
        output.show(page)
