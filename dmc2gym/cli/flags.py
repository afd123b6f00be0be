"""The arguments and flags that several commands share."""

import sys
from pathlib import Path

import click

from dmc2gym.cli import policy_flag
from dmc2gym.tasks import names, registry

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
seed = click.option("--seed", default=0, help="Chooses the episodes.")
batch_size = click.option("--batch-size", type=int, help="The most episodes played at once.")
policy = click.option(
    "--policy",
    default="random",
    callback=lambda context, parameter, text: policy_flag.load(context, text),
    help="'random', an ONNX file, or module:function, which maps a batch of observations to a "
    "batch of actions.",
)

path_type = click.Path(path_type=Path)


def task(text: str) -> str:
    """The type of a TASK, which gives "cartpole balance" better advice than "extra argument"."""
    tasks_of_domain = [
        names.join(domain, name) for domain, name in registry.shipped_pairs() if domain == text
    ]
    if tasks_of_domain:
        raise click.UsageError(f"Write the task as one word, one of: {', '.join(tasks_of_domain)}.")
    if ":" in text:  # which names a module to import
        sys.path.insert(0, str(Path.cwd()))  # as `python -m` does
    return text
