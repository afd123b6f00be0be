"""`dmc2gym collect`."""

from pathlib import Path
from typing import Any

import click

from dmc2gym.cli import options as flags
from dmc2gym.cli import output
from dmc2gym.experiment import collect
from dmc2gym.experiment.datasets.stores import FORMATS


@click.command("collect")
@click.argument("task", type=flags.task)
@click.argument("folder", type=flags.folder)
@flags.policy
@click.option("--episodes", type=int, required=True, help="How many the dataset should have.")
@flags.seed
@click.option("--format", type=click.Choice(FORMATS), default=FORMATS[0], help="How it is stored.")
@click.option("--overwrite", is_flag=True, help="Replace the dataset that is in FOLDER.")
@click.option("--verify", is_flag=True, help="Then replay every episode, and confirm it.")
@flags.batch_size
@flags.env
@flags.as_json
def command(
    task: str, folder: Path, verify: bool, options: dict[str, Any], as_json: bool, **arguments: Any
) -> None:
    """Write episodes of TASK to a dataset in FOLDER. Run again, it resumes."""
    dataset = collect(domain_name=task, path=folder, **arguments, **options)
    if verify:
        dataset.verify()
    if as_json:
        where = {"path": str(dataset.path), "format": dataset.format, "verified": verify}
        output.show_json(where | {"episodes": len(dataset), "steps": dataset.total_steps})
        return
    verified = ", all of which replay exactly" if verify else ""
    output.show(f"{dataset.path}: {dataset.total_steps} steps in {len(dataset)} episodes{verified}")
