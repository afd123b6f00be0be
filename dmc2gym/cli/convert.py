"""`dmc2gym convert`."""

from pathlib import Path

import click

from dmc2gym.cli import env_flags, flags, output
from dmc2gym.experiment import Dataset
from dmc2gym.experiment.datasets.stores import FORMATS, DatasetFormat
from dmc2gym.options.keywords import RunOptions


@click.command("convert")
@click.argument("source", type=flags.path_type)
@click.argument("folder", type=flags.path_type)
@click.option("--task", type=flags.task, help="Another task of the same body.")
@click.option("--source-task", type=flags.task, help="That of SOURCE, if it has .npz files.")
@click.option("--format", type=click.Choice(FORMATS), help="By default that of SOURCE.")
@click.option("--overwrite", is_flag=True, help="Replace the dataset that is in FOLDER.")
@flags.batch_size
@env_flags.add
@flags.as_json
def command(
    source: Path,
    folder: Path,
    task: str | None,
    source_task: str | None,
    format: DatasetFormat | None,
    overwrite: bool,
    batch_size: int | None,
    options: RunOptions,
    as_json: bool,
) -> None:
    """Write the motions of SOURCE to FOLDER, with other rewards or observations.

    Run again, it adds only the episodes that are missing.
    """
    new = Dataset(source, source_task).convert(
        folder, task, format=format, overwrite=overwrite, batch_size=batch_size, **options
    )
    if as_json:
        output.show_json({"path": str(new.path), "episodes": len(new), "steps": new.total_steps})
    else:
        output.show(f"{new.path}: {new.total_steps} steps in {len(new)} episodes")
