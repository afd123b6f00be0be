"""Importing what only an extra installs."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs(extra: str, purpose: str) -> Iterator[None]:
    """Put around the imports of `extra`, so that a missing package says how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs the package {error.name!r}. In a clone of dmc2gym, run: "
            f'pip install ".[{extra}]"',
            name=error.name,
        ) from error
