"""Importing what only an extra installs."""

import contextlib
import sys
from collections.abc import Iterator

# To end advice with, wherever pip would try to build dm_control's labmaze.
WITHOUT_LABMAZE = " (but on this Python, follow docs/install.md)" * (sys.version_info >= (3, 13))


@contextlib.contextmanager
def needs(extra: str, purpose: str) -> Iterator[None]:
    """Put around the imports of `extra`, so that a missing package says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs the package {error.name!r}. In a clone of dmc2gym, run: "
            f'pip install ".[{extra}]"{WITHOUT_LABMAZE}',
            name=error.name,
        ) from error
