"""`dmc2gym list`."""

from collections.abc import Sequence
from typing import TypedDict

import click

from dmc2gym.cli import flags, output
from dmc2gym.tasks import names, registry

_ALL = "all"


class TaskDescription(TypedDict):
    """An entry of the command's JSON."""

    name: str
    domain: str
    task: str
    state_size: int
    action_size: int
    observation_size: int
    control_hz: float
    cameras: Sequence[str]


@click.command("list")
@click.argument(
    "collection", type=click.Choice([*registry.collection_names(), _ALL]), default=registry.SUITE
)
@flags.as_json
def command(collection: str, as_json: bool) -> None:
    """List the suite's tasks, a collection's or all, with their sizes, rates and cameras."""
    tasks = describe_tasks(collection)
    if as_json:
        output.show_json(tasks)
        return
    header = ("task", "dim(S)", "dim(A)", "dim(O)", "Hz", "cameras")
    output.show_table(header, [_table_row(task) for task in tasks], align="<>>>><")


def describe_tasks(collection: str = _ALL) -> list[TaskDescription]:
    """The tasks whose sizes are known without loading a simulator. docs/tasks.md shows them too."""
    descriptions = []
    pairs = registry.shipped_pairs() if collection == _ALL else registry.list_tasks(collection)
    for domain, task in pairs:
        sizes = registry.find(domain, task).sizes
        if sizes is None:
            continue
        descriptions.append(
            TaskDescription(
                name=names.join(domain, task),
                domain=domain,
                task=task,
                state_size=sizes.state_size,
                action_size=len(sizes.action_low),
                observation_size=sizes.observation_size,
                control_hz=round(1 / sizes.control_timestep, 9),
                cameras=sizes.cameras,
            )
        )
    return descriptions


def _table_row(task: TaskDescription) -> list[object]:
    return [
        task["name"],
        task["state_size"],
        task["action_size"],
        task["observation_size"],
        f"{task['control_hz']:.4g}",
        " ".join(task["cameras"]),
    ]
