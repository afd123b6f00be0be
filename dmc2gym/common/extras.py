"""Importing what only an extra installs."""

import contextlib
import sys
from collections.abc import Iterator

# The end of any advice to run pip. From Python 3.13 on, dm_control's dependency labmaze has no
# wheel, and a plain `pip install` would try to build it.
if sys.version_info >= (3, 13):
    WITHOUT_LABMAZE = " (but on this Python, follow docs/install.md)"
else:
    WITHOUT_LABMAZE = ""


@contextlib.contextmanager
def needs(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional package, so that if it is missing the error says what to do.

    Args:
        extra: The extra of dmc2gym that installs it, such as "multiagent".
        purpose: What the user asked for, such as "make_multiagent". The message starts with it.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs the package {error.name!r}. In a clone of dmc2gym, run: "
            f'pip install ".[{extra}]"{WITHOUT_LABMAZE}',
            name=error.name,
        ) from error
