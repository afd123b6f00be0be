"""From the text of `--policy` to a policy."""

import pkgutil
import re
import sys
from pathlib import Path

import click

from dmc2gym.cli import output
from dmc2gym.experiment.policies import Policy

_MODULE_AND_FUNCTION = re.compile(r"[\w.]+:[\w.]+")
_SCRIPT = re.compile(r"(?P<module>\w+)\.py(?::(?P<function>.*))?$")  # a common mistake


def load(context: click.Context, text: str) -> Policy:
    """Import a `module:function`. Any other text is left for `evaluate` and the like to read."""
    script = _SCRIPT.search(text)
    if script:
        suggestion = f"{script['module']}:{script['function'] or 'act'}"
        raise click.UsageError(
            f"Write the policy as module:function, such as {suggestion}, and "
            "run the command in the module's folder."
        )
    if not _MODULE_AND_FUNCTION.fullmatch(text) or Path(text).exists():
        return text

    # The user's code runs from here on, and what it prints must not spoil the JSON.
    context.with_resource(output.reserve_stdout(context))
    sys.path.insert(0, str(Path.cwd()))  # as `python -m` does
    try:
        function = pkgutil.resolve_name(text)
    except (AttributeError, ImportError, ValueError) as error:
        raise click.UsageError(f"Can't load the policy {text}: {error}.") from error
    if not callable(function) or isinstance(function, type):
        raise click.UsageError(f"The policy {text} must be a function, got {function!r}.")
    return function
