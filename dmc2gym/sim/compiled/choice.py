"""Using the native engine where that is possible, and saying so where it is not."""

import functools
import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from dmc2gym.common import errors
from dmc2gym.host import trust, versions
from dmc2gym.host.libraries import Environment
from dmc2gym.sim.forms.terms import UntraceableError
from dmc2gym.tasks.form import Form

if TYPE_CHECKING:
    from dmc2gym.sim.forms.compiling import CompiledForm


def has_engine() -> bool:
    """If not, one warning says why."""
    try:
        importlib.import_module("dmc2gym.sim.compiled._stepper")
    except ImportError:
        _warn_once("it was installed without a C++ compiler; install it again with one")
        return False
    if objection := trust.objection("step"):
        _warn_once(f"{objection}. To fix it: upgrade dmc2gym, or {versions.FIX}")
        return False
    return True


def callback_test() -> Callable[[], bool] | None:
    """What tells whether the user has given MuJoCo a callback. None without the engine."""
    if not has_engine():
        return None
    from dmc2gym.sim.compiled import native_task

    return native_task.library().has_callbacks


def try_compiling(form: Form, env: Environment, is_live: bool) -> "CompiledForm | None":
    """None, after one warning, if the form has to run through NumPy."""
    if not has_engine():
        return None
    from dmc2gym.sim.forms import compiling

    try:
        return compiling.compile_form(form, env, is_live)
    except UntraceableError as error:
        _warn_once(f"{form.name} can't be compiled: {error}")
        return None


@functools.cache
def _warn_once(reason: str) -> None:
    message = f"dmc2gym steps from Python, which is slower, because {reason}."
    errors.warn(message, errors.SlowPathWarning)
