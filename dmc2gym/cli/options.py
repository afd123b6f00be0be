"""The flags that several commands share."""

import functools
import json
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from dmc2gym.cli import output
from dmc2gym.common.errors import unknown_name
from dmc2gym.options import config, presets
from dmc2gym.tasks import registry

Command = Callable[..., None]

_FUNCTION = re.compile(r"[\w.]+:[\w.]+")
_ENV_FLAGS: dict[str, dict[str, Any]] = {
    "preset": {"type": click.Choice(presets.PRESETS), "help": "A paper's protocol."},
    "obs_type": {"type": click.Choice(config.OBS_TYPES), "help": "What the policy observes."},
    "frame_skip": {"type": int, "help": "Control steps for each action."},
    "frame_stack": {"type": int, "help": "Frames in each observation."},
    "episode_length": {"type": int, "help": "In control steps; 1000 by default."},
    "height": {"type": int, "help": "Of pixel observations."},
    "width": {"type": int, "help": "Of pixel observations."},
    "camera_id": {"metavar": "ID", "help": "A camera's number or name; -1 is the free camera."},
    "renderer": {"type": click.Choice(config.RENDERERS), "help": "What draws the frames."},
}
# Arguments of the commands' own, which --option must not set behind their backs.
_NOT_OPTIONS = ("domain_name", "task_name", "seed")

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
seed = click.option("--seed", default=0, help="Chooses the episodes.")
batch_size = click.option("--batch-size", type=int, help="The most episodes played at once.")
folder = click.Path(path_type=Path)


def task(text: str) -> str:
    """Check a TASK as soon as it is read, so that "cartpole balance" gets the right advice."""
    if names := [f"{domain}-{name}" for domain, name in registry.list_tasks() if domain == text]:
        raise click.UsageError(f"Write the task as one word, one of: {', '.join(names)}.")
    return text


def policy(command: Command) -> Command:
    return click.option(
        "--policy",
        default="random",
        callback=lambda context, parameter, text: _load_policy(context, text),
        help="'random', an ONNX file, or module:function, which maps a batch of observations to a "
        "batch of actions.",
    )(command)


def env(command: Command) -> Command:
    """Add the env's flags, and hand those that were given to `command` as `options`."""

    @functools.wraps(command)
    def gathered(option: tuple[str, ...], **arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in _ENV_FLAGS}
        if re.fullmatch(r"-?\d+", flags["camera_id"] or ""):
            flags["camera_id"] = int(flags["camera_id"])
        given = {name: value for name, value in flags.items() if value is not None}
        command(options=dict(map(_parse_option, option)) | given, **arguments)

    decorated = click.option(
        "--option",
        multiple=True,
        metavar="NAME=VALUE",
        help="Any other option of dmc2gym.make, with its value in JSON. May be repeated.",
    )(gathered)
    for name, settings in reversed(_ENV_FLAGS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", **settings)(decorated)
    return decorated


def _parse_option(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise click.UsageError(f"--option takes NAME=VALUE, such as dtype=float64, got {text!r}.")
    name = name.replace("-", "_")
    known = [each for each in config.OPTION_NAMES if each not in _NOT_OPTIONS]
    if name not in known:
        raise click.UsageError(unknown_name("option", name, known))
    try:
        return name, json.loads(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return name, value


def _load_policy(context: click.Context, text: str) -> Any:
    if script := re.search(r"(\w+)\.py(?::(.*))?$", text):
        raise click.UsageError(
            f"Write the policy as module:function, such as {script[1]}:{script[2] or 'act'}, and "
            "run the command in the module's folder."
        )
    if not _FUNCTION.fullmatch(text) or Path(text).exists():
        return text
    context.with_resource(output.for_results_only(context))
    sys.path.insert(0, str(Path.cwd()))  # as `python -m` does
    try:
        function = pkgutil.resolve_name(text)
    except (AttributeError, ImportError, ValueError) as error:
        raise click.UsageError(f"Can't load the policy {text}: {error}.") from error
    if not callable(function) or isinstance(function, type):
        raise click.UsageError(f"The policy {text} must be a function, got {function!r}.")
    return function
