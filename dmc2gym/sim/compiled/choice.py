"""Compiling a task where that is possible, and saying so where it is not."""

import functools
from typing import TYPE_CHECKING

from dmc2gym.common import errors
from dmc2gym.host import native_mujoco
from dmc2gym.host.libraries import Environment, mujoco
from dmc2gym.sim.forms.terms import UntraceableError
from dmc2gym.tasks.form import Form

if TYPE_CHECKING:
    from dmc2gym.sim.compiled.stepper import CompiledTask


def try_compiling(
    form: Form, env: Environment, num_envs: int, is_live: bool
) -> "CompiledTask | None":
    """None, after one warning, if the steps have to be taken from Python."""
    if not native_mujoco.is_checked():
        checked = " and ".join(native_mujoco.CHECKED_VERSIONS)
        _warn_once(f"its C++ was checked with MuJoCo {checked}, not {mujoco.__version__}")
        return None
    try:
        from dmc2gym.sim.compiled.stepper import CompiledTask
    except ImportError:
        _warn_once("it was installed without a C++ compiler; install it again with one")
        return None
    try:
        return CompiledTask(form, env, num_envs, is_live)
    except UntraceableError as error:
        _warn_once(f"{form.name} can't be compiled: {error}")
        return None


@functools.cache
def _warn_once(reason: str) -> None:
    message = f"dmc2gym steps from Python, which is slower, because {reason}."
    errors.warn(message, errors.SlowPathWarning)
