"""`dmc2gym collect`."""

from pathlib import Path

import click

from dmc2gym.cli import env_flags, flags, output
from dmc2gym.experiment import collect
from dmc2gym.experiment.datasets.stores import FORMATS, DatasetFormat
from dmc2gym.experiment.policies import Policy
from dmc2gym.options.keywords import RunOptions


@click.command("collect")
@click.argument("task", type=flags.task)
@click.argument("folder", type=flags.path_type)
@flags.policy
@click.option("--episodes", type=int, required=True, help="How many the dataset should have.")
@flags.seed
@click.option("--format", type=click.Choice(FORMATS), default="parquet", help="How it is stored.")
@click.option("--overwrite", is_flag=True, help="Replace the dataset that is in FOLDER.")
@click.option("--verify", is_flag=True, help="Then replay every episode, and confirm it.")
@flags.batch_size
@env_flags.add
@flags.as_json
def command(
    task: str,
    folder: Path,
    policy: Policy,
    episodes: int,
    seed: int,
    format: DatasetFormat,
    overwrite: bool,
    verify: bool,
    batch_size: int | None,
    options: RunOptions,
    as_json: bool,
) -> None:
    """Write episodes of TASK to a dataset in FOLDER. Run again, it resumes."""
    dataset = collect(
        policy,
        task,
        path=folder,
        episodes=episodes,
        seed=seed,
        format=format,
        overwrite=overwrite,
        batch_size=batch_size,
        **options,
    )
    if verify:
        dataset.verify()

    if as_json:
        output.show_json(
            {
                "path": str(dataset.path),
                "format": dataset.format,
                "verified": verify,
                "episodes": len(dataset),
                "steps": dataset.total_steps,
            }
        )
        return
    verified = ", all of which replay exactly" if verify else ""
    output.show(f"{dataset.path}: {dataset.total_steps} steps in {len(dataset)} episodes{verified}")
