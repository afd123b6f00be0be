"""`dmc2gym evaluate`."""

from typing import Any

import click

from dmc2gym.cli import options as flags
from dmc2gym.cli import output
from dmc2gym.experiment import evaluate_all


@click.command("evaluate")
@click.argument("tasks", metavar="TASK...", type=flags.task, nargs=-1, required=True)
@flags.policy
@click.option("--episodes", default=10, help="For each task and seed.")
@click.option(
    "--seed", "seeds", multiple=True, default=[0], help="Chooses the episodes. May be repeated."
)
@flags.batch_size
@flags.env
@flags.as_json
def command(
    tasks: tuple[str, ...],
    policy: Any,
    episodes: int,
    seeds: tuple[int, ...],
    batch_size: int | None,
    options: dict[str, Any],
    as_json: bool,
) -> None:
    """Measure a policy's return on fixed seeds."""
    results = evaluate_all(
        policy, tasks, seeds, episodes=episodes, batch_size=batch_size, **options
    )
    if as_json:
        output.show_json(
            [
                {"task": task, "seed": seed, "returns": result.returns.tolist()}
                | {key: getattr(result, key) for key in ("mean", "interval", "iqm", "iqm_interval")}
                for (task, seed), result in results.items()
            ]
        )
        return
    rows = [
        [*run, f"{each.mean:.1f}", "{:.1f} to {:.1f}".format(*each.interval), f"{each.iqm:.1f}"]
        for run, each in results.items()
    ]
    output.show_table(("task", "seed", "mean", "95% interval", "IQM"), rows, "<>>>>")
