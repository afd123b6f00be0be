"""Whether a dm_control environment is stock, so that a kernel may stand in for its methods."""

import contextlib
import importlib
import sys
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dmc2gym.host.libraries import control, rewards, suite
from dmc2gym.tasks.batched import BatchedTask

_DM_CONTROL_FOLDER = str(Path(suite.__file__).parent.parent)


def find_kernel(env: Any) -> BatchedTask | None:
    """The kernel of `env`'s task, or None if anything that it replaces was changed."""
    kernel_class = _kernel_class(env)
    if kernel_class is None or not env.physics.legacy_step:
        return None
    for instance in (env, env.task, env.physics):
        if any(callable(getattr(type(instance), name, None)) for name in vars(instance)):
            return None
    if not all(map(_has_own_functions, _definitions(env))):
        return None
    try:
        return kernel_class(env.task, env.physics.model.ptr)
    except (KeyError, IndexError):  # the model was reloaded without a part that the kernel reads
        return None


def reset_writes(env: Any) -> tuple[str, ...]:
    """The model fields that the stock task of `env`'s class writes as it loads or resets."""
    kernel_class = _kernel_class(env)
    return () if kernel_class is None else kernel_class.reset_writes


class ChangeWatch:
    """Notices, in a few microseconds, whether `find_kernel` might now answer differently."""

    def __init__(self, env: Any) -> None:
        self._env, self._task, self._physics = env, env.task, env.physics
        self._task_class, self._physics_class = type(env.task), type(env.physics)
        owners = [env]
        if _kernel_class(env) is not None:
            owners += [env.task, env.physics, *_definitions(env)]
        self._live: list[Mapping[str, Any]] = [vars(owner) for owner in owners]
        self._seen = [dict(namespace) for namespace in self._live]

    def set_step_count(self, count: int) -> None:
        """Write the one attribute of the environment whose change means nothing."""
        self._env._step_count = self._seen[0]["_step_count"] = count

    def changed(self) -> bool:
        if (
            type(self._task) is not self._task_class
            or type(self._physics) is not self._physics_class
        ):
            return True
        try:
            return self._live != self._seen
        except ValueError:  # an array was replaced, and arrays don't compare to one bool
            return True


def _kernel_class(env: Any) -> type[BatchedTask] | None:
    """Each task class has a kernel of the same name, in the module named after its domain."""
    task_class = type(env.task)
    package, _, domain = task_class.__module__.rpartition(".")
    if package != suite.__name__ or type(env) is not control.Environment:
        return None
    if type(env.physics) is not getattr(sys.modules[task_class.__module__], "Physics", None):
        return None
    try:
        module = importlib.import_module(f"{__package__}.suite.{domain.lower()}")
    except ModuleNotFoundError:
        return None
    return getattr(module, task_class.__name__, None)


def _definitions(env: Any) -> list[Any]:
    """The classes and modules whose code a kernel replaces."""
    classes = [*type(env.task).__mro__, *type(env.physics).__mro__]
    concrete = [cls for cls in classes if cls not in (object, control.Task, control.Physics)]
    return [*concrete, control.Environment, sys.modules[type(env.task).__module__], rewards]


def _has_own_functions(owner: Any) -> bool:
    """Whether each function of a dm_control class or module is the one that its source defines."""
    prefix = f"{owner.__qualname__}." if isinstance(owner, type) else ""
    for name, member in vars(owner).items():
        function = getattr(member, "__func__", member)
        if not callable(function) or isinstance(function, type) or name.startswith("__"):
            continue
        if not isinstance(function, types.FunctionType):
            return False
        # Code objects, unlike functions, don't take their names from `functools.wraps`.
        code = function.__code__
        if code.co_filename == contextlib.contextmanager.__code__.co_filename:
            code = getattr(function, "__wrapped__", function).__code__
        if code.co_qualname != prefix + name or not code.co_filename.startswith(_DM_CONTROL_FOLDER):
            return False
    return True
