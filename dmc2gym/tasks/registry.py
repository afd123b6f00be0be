"""The one place where a name becomes a `Task`."""

import importlib
import re
from collections.abc import Callable

from typing_extensions import Self

from dmc2gym.common import checks
from dmc2gym.common.errors import unknown_name
from dmc2gym.tasks import collections, names
from dmc2gym.tasks.names import Pair
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.suite import catalogue
from dmc2gym.tasks.task import Task

SUITE = "suite"  # stands for the stock tasks where a collection's name is asked for
MT30 = "mt30"  # likewise, for TD-MPC2's list

_WHAT_TAKES_LISTS = (
    " This is for one task. A list is for make_vec, make_pool, LoopConfig, evaluate and "
    "collect_all."
)
_MT30_TASKS = {
    "walker": ["stand", "walk", "run"],
    "cheetah": ["run"],
    "reacher": ["easy", "hard"],
    "acrobot": ["swingup"],
    "pendulum": ["swingup"],
    "cartpole": ["balance", "balance_sparse", "swingup", "swingup_sparse"],
    "ball_in_cup": ["catch"],
    "finger": ["spin", "turn_easy", "turn_hard"],
    "fish": ["swim"],
    "hopper": ["stand", "hop"],
    "tdmpc2/walker": ["walk_backwards", "run_backwards"],
    "tdmpc2/cheetah": ["run_backwards", "run_front", "run_back", "jump"],
    "tdmpc2/hopper": ["hop_backwards"],
    "tdmpc2/reacher": ["three_easy", "three_hard"],
    "tdmpc2/ball_in_cup": ["spin"],
    "tdmpc2/pendulum": ["spin"],
}


class RegisteredName(str):
    """The `task_name` of a user's task, which brings that task along.

    So whatever holds the name, such as a `Config` or Gymnasium's spec, works in any process that it
    is pickled to, and goes on meaning the same task if the name is registered anew.
    """

    task: Task

    def __new__(cls, task: Task) -> Self:
        name = super().__new__(cls, task.task_name)
        name.task = task
        return name

    def __reduce__(self) -> tuple[Callable[[Task], Self], tuple[Task]]:
        return type(self), (self.task,)


_registered: dict[Pair, Task] = {}


def list_tasks(collection: str = SUITE) -> list[tuple[str, str]]:
    """List the 51 tasks of the DeepMind Control Suite, or a collection's. This loads no simulator.

    Args:
        collection: "suite", "tdmpc2", "exorl", "manipulation" or "locomotion"; or "mt30", the 30
            on which TD-MPC2 trains one agent, in its order.

    Returns:
        `(domain_name, task_name)` pairs, of which `make(*pair)` takes each. The suite's are in
        dm_control's order.

    Example:
        ```python
        import dmc2gym

        walker_tasks = [task for domain, task in dmc2gym.list_tasks() if domain == "walker"]
        assert walker_tasks == ["stand", "walk", "run"]
        assert ("tdmpc2/cheetah", "jump") in dmc2gym.list_tasks("tdmpc2")
        ```
    """
    if checks.choice("collection", collection, collection_names()) == MT30:
        return [(domain, task) for domain, tasks in _MT30_TASKS.items() for task in tasks]
    if collection == SUITE:
        return list(catalogue.stock_tasks())
    return list(collections.COLLECTIONS[collection]())


def collection_names() -> list[str]:
    return [SUITE, *collections.COLLECTIONS, MT30]


def shipped_pairs() -> list[Pair]:
    """The suite's tasks, and then each collection's."""
    return [*catalogue.stock_tasks(), *collections.shipped_tasks()]


def find(domain_name: str, task_name: str) -> Task:
    """The task that a name from `resolve` stands for now."""
    task = _outside_suite(domain_name, task_name)
    if task is None:
        return catalogue.current_task(domain_name, task_name)
    return collections.current_task(task)


def default_options(domain_name: str, task_name: str) -> dict[str, object]:
    """The options for which a task has defaults of its own."""
    task = _outside_suite(domain_name, task_name)
    return {} if task is None else dict(task.default_options)


def sizes_with_images(domain_name: str, task_name: str) -> Sizes | None:
    """Those of a manipulation or locomotion task that observes a camera; else None."""
    task = _outside_suite(domain_name, task_name)
    return task.sizes if task and task.draws_cameras and task.sizes and task.sizes.images else None


def resolve(domain_name: object, task_name: object) -> Pair:
    """The registered spelling of a task that a user gives loosely, in one string or in two.

    A prefix such as "my.module:" is imported first. For a name from a file, use `resolve_stored`.
    """
    if isinstance(domain_name, str) and ":" in domain_name:
        module, _, domain_name = domain_name.partition(":")
        _import_for_its_tasks(module)
    return _resolve(domain_name, task_name)


def resolve_stored(domain_name: object, task_name: object, source: object) -> Pair:
    """`resolve` for a name that was read from the file `source`. It imports nothing."""
    try:
        return _resolve(domain_name, task_name)
    except ValueError as error:
        raise ValueError(
            f"{source} is of the task {domain_name}-{task_name}, which is not registered here. "
            f"Call register_task for it first, or import the module that does. ({error})"
        ) from None


def check_free(domain_name: object, task_name: object, replace: bool) -> Pair:
    """Refuse a name that a user's task can't have."""
    pair = (_check_part("domain_name", domain_name), _check_part("task_name", task_name))
    name = names.join(*pair)
    if names.letters(pair[0]) in map(names.letters, collections.COLLECTIONS):
        raise ValueError(f"{pair[0]} is the name of a collection. Choose another domain_name.")
    for other in _all_pairs():
        if other == pair and pair in _registered:
            if not replace:
                raise ValueError(f"{name} is registered already. To replace it, give replace=True.")
        elif names.is_spelt(other, name) or names.is_spelt(pair, names.join(*other)):
            raise ValueError(
                f"The name {name} is taken by {names.join(*other)}, which this call can't replace. "
                "Choose another name."
            )
    for other_domain, _ in _all_pairs():
        is_alike = not set(names.spellings(pair[0])).isdisjoint(names.spellings(other_domain))
        if is_alike and other_domain != pair[0]:
            raise ValueError(
                f"{pair[0]!r} is another spelling of the domain {other_domain!r}. Write it that "
                "way, or choose another domain_name."
            )
    return pair


def add(task: Task) -> Pair:
    """Register a task whose name `check_free` has passed. Return the name as `resolve` does."""
    _registered[task.domain_name, task.task_name] = task
    return task.domain_name, RegisteredName(task)


def _outside_suite(domain_name: str, task_name: str) -> Task | None:
    if isinstance(task_name, RegisteredName) and task_name.task.domain_name == domain_name:
        return task_name.task
    collection, slash, _ = domain_name.partition("/")
    if slash and collection in collections.COLLECTIONS:
        return collections.COLLECTIONS[collection]().get((domain_name, task_name))
    return _registered.get((domain_name, task_name))


def _all_pairs() -> list[Pair]:
    own = [(domain, RegisteredName(task)) for (domain, _), task in _registered.items()]
    return [*shipped_pairs(), *own, *catalogue.added_names()]


def _check_part(argument: str, name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be a string, got {name!r}.")
    if not re.fullmatch(r"[A-Za-z0-9]\w*", name, re.ASCII):
        raise ValueError(
            f"{argument} must be made of letters, digits and underscores, such as 'run_fast', "
            f"got {name!r}."
        )
    return str(name)


def _import_for_its_tasks(module: str) -> None:
    if not all(part.isidentifier() for part in module.split(".")):
        raise ValueError(f"{module!r} is no module's name. Write it as in 'my.module:walker-jump'.")
    importlib.import_module("dmc2gym.host.libraries")  # so that dm_control comes without OpenGL
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"The task's name asks for the module {module!r}, which can't be imported: {error}. "
            "Install it, or put its folder on PYTHONPATH.",
            name=error.name,
        ) from error


def _resolve(domain_name: object, task_name: object) -> Pair:
    if not isinstance(domain_name, str) or not isinstance(task_name, str | None):
        is_list = isinstance(domain_name, list | tuple)
        raise TypeError(
            f"domain_name and task_name must be strings, got {domain_name!r} and {task_name!r}."
            + (_WHAT_TAKES_LISTS if is_list else "")
        )
    if task_name is not None and (domain_name, task_name) in catalogue.stock_tasks():
        return domain_name, task_name
    if isinstance(task_name, RegisteredName) and task_name.task.domain_name == domain_name:
        return domain_name, task_name
    pairs = _all_pairs()
    for pair in pairs:
        if pair == (domain_name, task_name):
            return pair
    try:
        return _resolve_loosely(domain_name, task_name, pairs)
    except ValueError:
        _point_to_collections(domain_name if task_name is None else f"{domain_name}-{task_name}")
        raise


def _resolve_loosely(domain_name: str, task_name: str | None, pairs: list[Pair]) -> Pair:
    domains = {spelling: domain for domain in dict(pairs) for spelling in names.spellings(domain)}
    domain = domains.get(names.letters(domain_name))
    if task_name is None:
        for pair in pairs:
            if names.is_spelt(pair, domain_name):
                return pair
        if domain is None:
            raise ValueError(unknown_name("task", domain_name, [names.join(*p) for p in pairs]))
    if domain is None:
        raise ValueError(unknown_name("domain_name", domain_name, dict(pairs)))

    tasks = {names.letters(task): task for owner, task in pairs if owner == domain}
    if task_name is None:
        raise ValueError(f"Give a task_name for {domain}, one of: {', '.join(tasks.values())}.")
    if names.letters(task_name) not in tasks:
        raise ValueError(unknown_name(f"{domain} task_name", task_name, tasks.values()))
    return domain, tasks[names.letters(task_name)]


def _point_to_collections(name: str) -> None:
    """Raise if `name` lacks only a collection's prefix."""
    found = [
        repr(names.join(domain, task))
        for domain, task in collections.shipped_tasks()
        if names.is_spelt((names.without_collection(domain), task), name)
    ]
    if found:
        raise ValueError(
            f"{name!r} is not in the suite, but in a collection, whose name has to come first. "
            f"Write {' or '.join(found)}."
        ) from None
