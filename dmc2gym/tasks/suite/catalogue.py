"""The `Task` of each name in dm_control's suite, known without loading a simulator.

`catalogue.json` is written by `scripts/update_catalogue.py`, and a test holds it to dm_control.
"""

import dataclasses
import functools
import importlib
import math
import sys
from typing import TYPE_CHECKING

from dmc2gym.tasks import loaders
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.suite import review
from dmc2gym.tasks.task import Task

if TYPE_CHECKING:
    from dmc2gym.host.libraries import Environment

_SUITE = "dm_control.suite"


@functools.cache
def stock_tasks() -> dict[tuple[str, str], Task]:
    """The tasks as dm_control released them, by domain and name."""
    tasks = {}
    for entry in review.read_catalogue()["tasks"]:
        domain = entry["domain"]
        name = entry["task"]
        tasks[domain, name] = Task(
            domain,
            name,
            load=functools.partial(_load, domain, name),
            is_stock=True,
            is_known=True,
            sizes=Sizes(**entry["sizes"]),
            reward_range=(-math.inf if domain == "lqr" else 0.0, 1.0),  # lqr's cost has no bound
            batched=_batched_path(domain, entry["class"]),
        )
    return tasks


def added_names() -> list[tuple[str, str]]:
    """The tasks that a program, or a fork of dm_control, has put into the suite."""
    # Only a fork can have added to a suite that was never imported.
    if review.may_list_other_tasks():
        importlib.import_module("dmc2gym.host.libraries")
    domains = getattr(sys.modules.get(_SUITE), "_DOMAINS", {})
    pairs = [(domain, task) for domain, module in domains.items() for task in module.SUITE]
    return [pair for pair in pairs if pair not in stock_tasks()]


def current_task(domain_name: str, task_name: str) -> Task:
    """The stock task of this name, unless the suite now holds something else under it."""
    stock = stock_tasks().get((domain_name, task_name))
    if stock is None or review.changed_code(domain_name) or _is_patched(domain_name, task_name):
        return Task(domain_name, task_name, functools.partial(_load, domain_name, task_name))
    if review.has_changed_model(domain_name):
        return dataclasses.replace(stock, sizes=None)
    return stock


def batched_path_for(task_class: type) -> str | None:
    """The batched form of the stock class that `task_class` is, or else derives from."""
    known = {task.batched for task in stock_tasks().values()}
    for base in task_class.__mro__:
        path = _batched_path(base.__module__.rpartition(".")[2], base.__name__)
        if is_stock_class(base) and path in known:
            return path
    return None


def is_stock_class(task_class: type) -> bool:
    """Whether dm_control's suite defines `task_class`."""
    return task_class.__module__.rpartition(".")[0] == _SUITE


def _batched_path(domain_name: str, class_name: str) -> str:
    """A batched form has the name of its dm_control class, in the module named after its domain."""
    return f"{__package__}.{domain_name.lower()}:{class_name}"


def _is_patched(domain_name: str, task_name: str) -> bool:
    if _SUITE not in sys.modules:
        return False
    from dmc2gym.tasks.suite import patches

    return patches.is_entry_patched(domain_name, task_name)


def _load(
    domain_name: str,
    task_name: str,
    task_kwargs: dict[str, object],
    environment_kwargs: dict[str, object],
    visualize_reward: bool,
) -> "Environment":
    from dmc2gym.host.libraries import suite

    loader = suite._DOMAINS[domain_name].SUITE[task_name]
    # Not through `suite.load`, which `dmc2gym.suite.patch` may have made ours.
    env = loaders.call(loader, task_kwargs, environment_kwargs, visualize_reward)
    env.task.visualize_reward = visualize_reward
    return env
