"""`dmc2gym list`."""

from typing import Any

import click

from dmc2gym.cli import options, output
from dmc2gym.tasks import registry


@click.command("list")
@options.as_json
def command(as_json: bool) -> None:
    """List the tasks, with their sizes, control rates and cameras."""
    tasks = describe_tasks()
    if as_json:
        output.show_json(tasks)
        return
    sizes = ("state_size", "action_size", "observation_size")
    rows = [
        [
            each["name"],
            *map(each.get, sizes),
            f"{each['control_hz']:.4g}",
            " ".join(each["cameras"]),
        ]
        for each in tasks
    ]
    output.show_table(("task", "dim(S)", "dim(A)", "dim(O)", "Hz", "cameras"), rows, "<>>>><")


def describe_tasks() -> list[dict[str, Any]]:
    return [
        {
            "name": f"{domain}-{task}",
            "domain": domain,
            "task": task,
            "state_size": info.state_size,
            "action_size": len(info.action_low),
            "observation_size": info.observation_size,
            "control_hz": round(1 / info.control_timestep, 9),
            "cameras": info.cameras,
        }
        for domain, task in registry.list_tasks()
        if (info := registry.find(domain, task).sizes)
    ]
