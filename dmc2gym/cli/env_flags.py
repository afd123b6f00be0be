"""The flags that set an env's options."""

import functools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import click

from dmc2gym.common.errors import unknown_name
from dmc2gym.options import config, keywords, presets

Command: TypeAlias = Callable[..., None]

# The options that have a flag of their own, with the arguments of `click.option`.
_FLAGS: dict[str, dict[str, Any]] = {
    "preset": {"type": click.Choice(presets.PRESETS), "help": "A paper's protocol."},
    "obs_type": {
        "metavar": "TYPE",
        "help": "Any of state or dict, pixels, depth and segmentation, joined by +.",
    },
    "frame_skip": {"type": int, "help": "Control steps for each action."},
    "frame_stack": {"type": int, "help": "Frames in each observation."},
    "episode_length": {"type": int, "help": "In control steps; 1000 by default."},
    "height": {"type": int, "help": "Of pixel observations."},
    "width": {"type": int, "help": "Of pixel observations."},
    "camera_id": {
        "metavar": "ID",
        "help": "A camera's number or name, or several with commas; -1 is the free camera.",
    },
    "renderer": {"type": click.Choice(config.RENDERERS), "help": "What draws the frames."},
    "variations": {
        "metavar": "NAME|JSON",
        "multiple": True,
        "help": "A benchmark, such as color_hard, or JSON. May be repeated.",
    },
    "backgrounds": {"metavar": "PATH", "help": "The footage of a benchmark that needs some."},
}
# The commands have arguments of their own for these, which --option must not contradict.
_SET_BY_COMMANDS = ("domain_name", "task_name", "seed")
_OF_PICTURES = ("height", "width", "camera_id", "renderer", "channels_first")


def add(command: Command) -> Command:
    """A decorator that adds the flags, and hands those given to `command` as the dict `options`."""

    @functools.wraps(command)
    def gather_options(option: tuple[str, ...], **arguments: object) -> None:
        given = list(map(_parse_option, option))
        for name in _FLAGS:
            value = arguments.pop(name)
            if value not in (None, ()):
                given.append((name, _parse_cameras(str(value)) if name == "camera_id" else value))
        options = {}
        for name, value in given:
            if name in options:
                raise click.UsageError(f"The option {name} is given twice. Give it once.")
            options[name] = value
        command(options=options, **arguments)

    decorated = click.option(
        "--option",
        multiple=True,
        metavar="NAME=VALUE",
        help="Any other option of dmc2gym.make, with its value in JSON. May be repeated.",
    )(gather_options)
    # --help lists the flag that was added last at the top.
    for name, settings in reversed(_FLAGS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", **settings)(decorated)
    return decorated


def refuse_unused(task: str, options: Mapping[str, object], used: Sequence[str] = ()) -> None:
    """Refuse the options of pictures, if none are observed. `used` serve the command itself."""
    unused = [name for name in _OF_PICTURES if name in options and name not in used]
    if unused and not config.Config.from_options(task, None, **options).pictures:
        raise click.UsageError(
            f"{unused[0]} is of the pictures that are observed, and there are none. Add "
            "--obs-type pixels, or leave it out."
        )


def _parse_cameras(text: str) -> keywords.CameraIds:
    cameras = [int(each) if re.fullmatch(r"-?\d+", each) else each for each in text.split(",")]
    return cameras if len(cameras) > 1 else cameras[0]


def _parse_option(text: str) -> tuple[str, object]:
    """The name and value in "NAME=VALUE"."""
    name, equals_sign, value = text.partition("=")
    if not equals_sign:
        raise click.UsageError(f"--option takes NAME=VALUE, such as dtype=float64, got {text!r}.")
    name = name.replace("-", "_")
    known_names = [known for known in config.OPTION_NAMES if known not in _SET_BY_COMMANDS]
    if name not in known_names:
        raise click.UsageError(unknown_name("option", name, known_names))
    return name, _parse_value(value)


def _parse_value(text: str) -> object:
    if text in ("True", "False"):  # Python's spelling of JSON's true and false
        return text == "True"
    try:
        return json.loads(text)
    except ValueError:
        return text  # so that a string needs no quotes
