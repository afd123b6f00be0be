"""Errors, and the wording that they share."""

import difflib
import sys
import traceback
import warnings
from collections.abc import Iterable

import gymnasium
from typing_extensions import Self


class ResetNeededError(gymnasium.error.ResetNeeded, ValueError):
    """An env was used outside an episode."""

    @classmethod
    def because_episode(cls, state: str = "has not started") -> Self:
        return cls(f"The episode {state}. Call reset() first.")


class SlowPathWarning(UserWarning):
    """Something runs much more slowly than it could. The results are right all the same.

    Example:
        ```python
        import warnings

        import dmc2gym

        with warnings.catch_warnings():
            warnings.simplefilter("error", dmc2gym.SlowPathWarning)  # fail, rather than run slowly
            envs = dmc2gym.make_vec("cartpole-swingup", num_envs=2)
        ```
    """


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that called into the package."""
    level = 1
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if not frame.f_globals.get("__name__", "").startswith("dmc2gym."):
            break
        level += 1
    warnings.warn(message, category, stacklevel=level)


def unknown_name(kind: str, name: object, known: Iterable[str]) -> str:
    """Word the refusal of `name`: its near matches if there are any, else all the choices."""
    choices = list(known)
    matches = difflib.get_close_matches(str(name), choices, n=3)
    if matches:
        return f"Unknown {kind} {name!r}. Did you mean {' or '.join(map(repr, matches))}?"
    return f"Unknown {kind} {name!r}. Choose from: {', '.join(choices)}."
