"""`dmc2gym evaluate`."""

import click

from dmc2gym.cli import env_flags, flags, output
from dmc2gym.experiment import Evaluation, evaluate_all
from dmc2gym.experiment.policies import Policy
from dmc2gym.options.keywords import RunOptions


@click.command("evaluate")
@click.argument("tasks", metavar="TASK...", type=flags.task, nargs=-1, required=True)
@flags.policy
@click.option("--episodes", default=10, help="For each task and seed.")
@click.option(
    "--seed", "seeds", multiple=True, default=[0], help="Chooses the episodes. May be repeated."
)
@flags.batch_size
@env_flags.add
@flags.as_json
def command(
    tasks: tuple[str, ...],
    policy: Policy,
    episodes: int,
    seeds: tuple[int, ...],
    batch_size: int | None,
    options: RunOptions,
    as_json: bool,
) -> None:
    """Measure a policy's return on fixed seeds."""
    for task in tasks:
        env_flags.refuse_unused(task, options)
    results = evaluate_all(
        policy, tasks, seeds, episodes=episodes, batch_size=batch_size, **options
    )
    if as_json:
        output.show_json([_json_entry(*run, result) for run, result in results.items()])
        return
    rows = [_table_row(*run, result) for run, result in results.items()]
    output.show_table(("task", "seed", "mean", "95% interval", "IQM"), rows, align="<>>>>")


def _json_entry(task: str, seed: int, result: Evaluation) -> dict[str, object]:
    return {
        "task": task,
        "seed": seed,
        "returns": result.returns.tolist(),
        "mean": result.mean,
        "interval": result.interval,
        "iqm": result.iqm,
        "iqm_interval": result.iqm_interval,
        "diverged": result.diverged.tolist(),
        **result._setting._asdict(),  # for `dmc2gym report`
    }


def _table_row(task: str, seed: int, result: Evaluation) -> list[object]:
    low, high = result.interval
    return [task, seed, f"{result.mean:.1f}", f"{low:.1f} to {high:.1f}", f"{result.iqm:.1f}"]
