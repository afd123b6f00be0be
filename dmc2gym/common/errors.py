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


class UnknownValueError(AttributeError, ValueError):
    """A name that the envs lack. Gymnasium and Stable-Baselines3 expect an `AttributeError`."""

    def __init__(self, message: str, known: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.known = list(known)

    @classmethod
    def of_task(cls, name: str, known: Iterable[str]) -> Self:
        names = sorted(known)
        otherwise = f"Its numbers are: {', '.join(names)}." if names else "It has no numbers."
        way_out = "The model's fields take set_dynamics, and the physics' state set_state."
        return cls(f"{unknown_name('value of the task', name, names, otherwise)} {way_out}", names)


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


def unknown_name(kind: str, name: object, known: Iterable[str], otherwise: str = "") -> str:
    """Word the refusal of `name`: its near matches, else `otherwise`, else all the choices."""
    choices = list(known)
    matches = difflib.get_close_matches(str(name), choices, n=3)
    if matches:
        return f"Unknown {kind} {name!r}. Did you mean {' or '.join(map(repr, matches))}?"
    advice = otherwise or f"Choose from: {', '.join(choices)}."
    return f"Unknown {kind} {name!r}. {advice}"
