"""Finding what a running program has replaced in dm_control's classes, modules and objects."""

import contextlib
import sys
import types
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dmc2gym.host.libraries import Environment, Physics, control, rewards, suite
from dmc2gym.tasks.suite import review

Definition = type | types.ModuleType

_CONTEXTLIB_FILE = contextlib.contextmanager.__code__.co_filename
_DRAWING = ("render", "_make_rendering_contexts")  # no step draws, so these may be replaced


def is_entry_patched(domain_name: str, task_name: str) -> bool:
    """Whether the function of a stock task's name, or anything in its domain, was replaced."""
    module = getattr(suite, domain_name)
    domain = suite._DOMAINS.get(domain_name)
    if domain is not module or domain.SUITE.get(task_name) is not vars(module).get(task_name):
        return True
    classes = [each for each in vars(module).values() if isinstance(each, type)]
    return any(each.__module__ != module.__name__ for each in classes) or bool(
        _find_in_definitions([module, *classes])
    )


def find_change(env: Environment, class_name: str) -> str | None:
    """Say how `env` differs from one of the stock task class `class_name`; None if it doesn't."""
    task_class = type(env.task)
    physics_class = type(env.physics)
    package, _, domain_name = task_class.__module__.rpartition(".")
    if package != suite.__name__ or task_class.__qualname__ != class_name:
        return f"its task is a {task_class.__name__}, not dm_control's own {class_name}"
    module = sys.modules[task_class.__module__]
    if physics_class is not module.Physics or physics_class.__module__ != module.__name__:
        return f"its physics is not dm_control's own for {domain_name}"
    if vars(module).get("rewards", rewards) is not rewards:
        return f"{module.__name__}.rewards was replaced"
    if path := review.changed_code(domain_name):
        return _unreviewed(path)
    return (
        find_change_to_stepping(env)
        or _find_on_instances([env.task, env.physics])
        or _find_in_definitions([*definitions_of(env), suite.utils.randomizers])
    )


def find_change_beneath(env: Environment) -> str | None:
    """`find_change` for a task class of the user's: only dm_control's own code is looked at."""
    definitions = [
        each for each in definitions_of(env) if _module_of(each).startswith("dm_control.")
    ]
    for name in filter(_is_domain, map(_module_of, definitions)):
        if path := review.changed_code(name.rpartition(".")[2]):
            return _unreviewed(path)
    on_instances = _find_on_instances([env.task, env.physics])
    return on_instances or _find_in_definitions([*definitions, suite.utils.randomizers])


def find_change_to_stepping(
    env: Environment, known_classes: tuple[type, ...] = (Environment,)
) -> str | None:
    """Say why `env.step` may do more than step MuJoCo and call the task; None if it does not."""
    if type(env) not in known_classes:
        return f"its environment is a {type(env).__name__}"
    physics = env.physics
    if not physics.legacy_step:
        return "it has legacy_step=False"
    if path := review.changed_code():
        return _unreviewed(path)
    for name in ("step", "check_invalid_state", "_step_with_up_to_date_position_velocity"):
        if name in vars(physics) or getattr(type(physics), name, None) is not vars(Physics)[name]:
            return f"its physics has its own {name}"
    return _find_on_instances([env]) or _find_in_definitions([Environment, Physics])


class PatchWatch:
    """Notices, within a few microseconds, whether `find_change` might now answer differently.

    It also notices an edit inside one of `parameters`, the task's attributes that a form has read.
    """

    def __init__(self, env: Environment, has_batched_form: bool, parameters: Iterable[str]) -> None:
        self._env = env
        self._task = env.task
        self._physics = env.physics
        self._task_class = type(env.task)
        self._physics_class = type(env.physics)
        owners = [env]
        if has_batched_form:
            owners += [env.task, env.physics, *definitions_of(env)]
        self._live: list[Mapping[str, Any]] = [vars(owner) for owner in owners]
        self._seen = [dict(namespace) for namespace in self._live]
        values = [getattr(env.task, name, None) for name in parameters]
        self._editable = [each for each in values if isinstance(each, np.ndarray | list | dict)]
        self._seen_contents = self._contents()

    def set_step_count(self, count: int) -> None:
        """Write the one attribute of the environment whose change means nothing."""
        self._env._step_count = self._seen[0]["_step_count"] = count

    def count_steps(self, count: int) -> None:
        self._env._step_count = self._seen[0]["_step_count"] = self._env._step_count + count

    def take_written_counters(self) -> dict[str, float]:
        """The environment's counters that someone else has assigned, which then count as seen."""
        now = self._live[0]
        before = self._seen[0]
        names = [name for name in ("_step_count", "_step_limit") if name in before]
        written: dict[str, float] = {name: now[name] for name in names if now[name] != before[name]}
        before.update(written)
        return written

    def changed(self) -> bool:
        if type(self._task) is not self._task_class:
            return True
        if type(self._physics) is not self._physics_class:
            return True
        if self._editable and self._contents() != self._seen_contents:
            return True
        try:
            return self._live != self._seen
        except ValueError:  # an array was replaced, and arrays don't compare to one bool
            return True

    def _contents(self) -> list[bytes | str]:
        return [
            each.tobytes() if isinstance(each, np.ndarray) else repr(each)
            for each in self._editable
        ]


def find_replaced(definitions: Iterable[Definition]) -> str | None:
    """Name a function of dm_control's that was replaced in these. A constant doesn't count."""
    return _find_in_definitions(
        each for each in definitions if _module_of(each).startswith("dm_control.")
    )


def definitions_of(env: Environment) -> list[Definition]:
    """The classes and modules whose code a batched form stands in for."""
    classes = [*type(env.task).__mro__, *type(env.physics).__mro__]
    concrete = [each for each in classes if each not in (object, control.Task, control.Physics)]
    names = dict.fromkeys(each.__module__ for each in concrete)
    domains = [sys.modules[name] for name in names if _is_domain(name)]
    return [*concrete, Environment, *domains, suite.base, rewards]


def _unreviewed(path: str) -> str:
    return f"the installed dm_control/{path} is not the version that dmc2gym was checked with"


def _module_of(definition: Definition) -> str:
    return definition.__module__ if isinstance(definition, type) else definition.__name__


def _is_domain(module_name: str) -> bool:
    return module_name.startswith(f"{suite.__name__}.") and module_name != suite.base.__name__


def _find_on_instances(instances: Iterable[object]) -> str | None:
    for instance in instances:
        for name in vars(instance):
            if name not in _DRAWING and callable(getattr(type(instance), name, None)):
                return f"{name} was replaced on its {type(instance).__name__}"
    return None


def _find_in_definitions(definitions: Iterable[Definition]) -> str | None:
    for owner in definitions:
        for name, member in vars(owner).items():
            if name not in _DRAWING and not _is_own(owner, name, member):
                return f"{owner.__name__}.{name} was replaced"
    return None


def _is_own(owner: Definition, name: str, member: object) -> bool:
    """Whether `member` is no function, or else the one that the source of `owner` defines."""
    function = member.fget if isinstance(member, property) else getattr(member, "__func__", member)
    if not callable(function) or isinstance(function, type):
        return True
    if name.startswith("__") and name != "__init__":  # Python and `copy` add some of these
        return True
    if not isinstance(function, types.FunctionType):
        return False
    # Code objects, unlike functions, don't take their names from `functools.wraps`.
    code = function.__code__
    if code.co_filename == _CONTEXTLIB_FILE:
        function = getattr(function, "__wrapped__", function)
    if isinstance(owner, type):
        qualified_name = f"{owner.__qualname__}.{name}"
        module = sys.modules[owner.__module__]
    else:
        qualified_name = name
        module = owner
    has_its_name = function.__code__.co_name == name and function.__qualname__ == qualified_name
    return has_its_name and function.__globals__ is vars(module)
