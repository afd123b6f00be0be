"""How a user's task differs from the stock task that it derives from, if it does derive."""

import weakref
from types import CodeType

from dmc2gym.host.libraries import Environment, Physics, control, suite
from dmc2gym.tasks.suite import catalogue, patches
from dmc2gym.tasks.written.definition import definition_of
from dmc2gym.tasks.written.task import UpdatingEnvironment

# The methods of users' classes, as they were when each class was first seen.
_first_seen = weakref.WeakKeyDictionary[type, dict[str, CodeType]]()


def overrides(task: object, method: str) -> bool:
    """Whether `method` of a dm_control task is any other than dm_control's. Forms don't count."""
    definition = definition_of(task)
    task_class = type(task) if definition is None else definition.base_class
    owner = next(each for each in task_class.__mro__ if method in vars(each))
    return not _is_dm_controls(owner)


def has_stock_reset(env: Environment) -> bool:
    """Whether the reset runs only the code of the stock class that the task derives from."""
    definition = definition_of(env.task)
    if definition is not None and definition.defines("reset"):
        return False
    stock_classes = [each for each in type(env.task).__mro__ if catalogue.is_stock_class(each)]
    if not stock_classes or stock_classes[0] is suite.base.Task:
        return False
    if type(env.physics).__module__ != stock_classes[0].__module__:
        return False
    # A stock reset calls none of these. It may call any other method that was overridden.
    of_steps = ("get_observation", "get_reward", "get_termination")
    methods = [name for name in dir(stock_classes[0]) if not name.startswith(("__", "_abc_"))]
    return not any(overrides(env.task, name) for name in methods if name not in of_steps)


def find_change(env: Environment, class_name: str | None) -> str | None:
    """Say why a form that was written for the task class `class_name` may not fit `env`."""
    if change := patches.find_change_to_stepping(env, (Environment, UpdatingEnvironment)):
        return change
    task_class = type(env.task)
    if class_name not in (None, task_class.__qualname__):
        return f"its task is a {task_class.__name__}, and its batched form is for {class_name}"
    if not isinstance(env.task, suite.base.Task):
        return "its task doesn't derive from dm_control.suite.base.Task"
    for method in ("before_step", "after_step", "random"):
        if overrides(env.task, method):
            return f"its task has its own {method}, for which a batched form has no place"
    for name in ("set_control", "forward"):
        if getattr(type(env.physics), name) is not getattr(Physics, name):
            return f"its physics has its own {name}"
    return patches.find_change_beneath(env) or _find_in_users_classes(env)


def _is_dm_controls(owner: type) -> bool:
    return catalogue.is_stock_class(owner) or owner is control.Task


def _find_in_users_classes(env: Environment) -> str | None:
    for owner in (*type(env.task).__mro__, *type(env.physics).__mro__):
        if owner is object or owner.__module__.startswith("dm_control."):
            continue
        # Code is compared, and not functions, since unpickling may rebuild those.
        methods = {name: getattr(each, "__code__", None) for name, each in vars(owner).items()}
        now = {name: code for name, code in methods.items() if isinstance(code, CodeType)}
        before = _first_seen.setdefault(owner, now)
        for name in sorted(now.keys() | before.keys()):
            if now.get(name) != before.get(name):
                return f"{owner.__name__}.{name} was replaced"
    return None
