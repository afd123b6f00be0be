"""Clean-up that Ctrl-C can't skip.

Python raises `KeyboardInterrupt` between any two calls, so it may come just as a `finally` block or
an `__exit__` method begins. These helpers then run the clean-up again.
"""

from collections.abc import Callable, Mapping
from typing import TypeVar

Result = TypeVar("Result")


def run_then(work: Callable[[], Result], clean_up: Callable[[], object]) -> Result:
    """`try: return work()` with `finally: clean_up()`. Cleaning up twice must do no harm."""
    try:
        result = work()
        clean_up()
    except BaseException:
        clean_up()
        raise
    return result


def run_with(
    replacements: Mapping[tuple[object, str], object], work: Callable[[], Result]
) -> Result:
    """Run `work` while some attributes, each given by its owner and name, have other values."""
    # `vars` gives a class's own classmethod, where `getattr` would bind it.
    originals = {
        (owner, name): vars(owner).get(name, getattr(owner, name)) for owner, name in replacements
    }

    def assign(values: Mapping[tuple[object, str], object]) -> None:
        for (owner, name), value in values.items():
            setattr(owner, name, value)

    def replace_and_work() -> Result:
        assign(replacements)
        return work()

    return run_then(replace_and_work, lambda: assign(originals))
