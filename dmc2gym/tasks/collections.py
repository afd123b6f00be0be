"""The collections: the sets of tasks that are shipped beside the suite, each under a prefix.

`community/catalogue.json` and `composer.json` are written by `scripts/update_catalogue.py`. They
let those tasks be named and measured without importing them.
"""

import dataclasses
import functools
import importlib
import json
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from dmc2gym.tasks import loaders
from dmc2gym.tasks.batched import BatchedTask
from dmc2gym.tasks.names import Pair
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.suite import catalogue
from dmc2gym.tasks.task import Task
from dmc2gym.tasks.written.definition import Definition

if TYPE_CHECKING:
    from dmc2gym.host.libraries import Environment

COMMUNITY_CATALOGUE = Path(__file__).parents[1] / "community" / "catalogue.json"
COMPOSER_CATALOGUE = Path(__file__).with_name("composer.json")

_COMPOSER_LOADER = "dmc2gym.suite.composer:load_task"


def shipped_tasks() -> dict[Pair, Task]:
    """Those of all the collections."""
    return {pair: task for tasks in COLLECTIONS.values() for pair, task in tasks().items()}


def current_task(task: Task) -> Task:
    """A shipped task as it is now. It has to be examined if its stock domain has been changed."""
    if task.built_on is None:
        return task
    stock = catalogue.current_task(*task.built_on)
    if stock.is_stock and stock.sizes is not None:
        return task
    return dataclasses.replace(task, is_known=False, sizes=None)


@functools.cache
def _community_tasks(collection: str) -> dict[Pair, Task]:
    tasks = {}
    for entry in json.loads(COMMUNITY_CATALOGUE.read_bytes())[collection]:
        pair = (f"{collection}/{entry['domain']}", entry["task"])
        module = f"dmc2gym.community.{collection}.{entry['domain']}"
        stock_domain, stock_task = entry["built_on"]
        tasks[pair] = Task(
            *pair,
            load=functools.partial(load_community_task, module, entry["task"]),
            is_known=True,
            sizes=Sizes(**entry["sizes"]),
            reward_range=(0.0, 1.0),
            batched=catalogue.stock_tasks()[stock_domain, stock_task].batched,
            own_form=BatchedTask if entry["has_form"] else None,
            class_name=entry["class"],
            built_on=(stock_domain, stock_task),
        )
    return tasks


def load_community_task(
    module: str,
    task_name: str,
    task_kwargs: dict[str, object],
    environment_kwargs: dict[str, object],
    visualize_reward: bool,
) -> "Environment":
    # On use, since it loads MuJoCo. It goes first, so that dm_control comes without OpenGL.
    from dmc2gym.tasks.written.task import write_over

    base, form = importlib.import_module(module).TASKS[task_name]
    env = loaders.call(base, task_kwargs, environment_kwargs, visualize_reward)
    base_class: type = type(env.task)
    return env if form is None else write_over(env, _definition(base_class, form))


@functools.cache
def _definition(base_class: type, form: type[BatchedTask]) -> Definition:
    """No shipped task has own state or infos, which only running it would show."""
    return Definition(base_class, (form,))


@functools.cache
def _composer_tasks(collection: str) -> dict[Pair, Task]:
    """dm_control's manipulation or locomotion tasks."""
    tasks = {}
    for entry in json.loads(COMPOSER_CATALOGUE.read_bytes())[collection]:
        pair = (f"{collection}/", entry["task"])
        sizes = Sizes(**entry["sizes"])
        has_images = "uint8" in sizes.leaf_types.values()
        tasks[pair] = Task(
            *pair,
            load=functools.partial(_load_composer, collection, entry["task"]),
            is_known=True,
            sizes=sizes,
            default_options={
                "obs_type": "dict" if has_images else "state",
                "dtype": "auto",
                "episode_length": sizes.own_length,
            },
            loads_alike=False,
            reloads_for_seed=True,  # building the environment draws from its generator
            draws_cameras=True,
        )
    return tasks


def _load_composer(collection: str, task_name: str, **options: object) -> "Environment":
    return pkgutil.resolve_name(_COMPOSER_LOADER)(collection, task_name, **options)


# From each collection's name to a function that lists its tasks and loads nothing.
COLLECTIONS: dict[str, Callable[[], Mapping[Pair, Task]]] = {
    "tdmpc2": lambda: _community_tasks("tdmpc2"),
    "exorl": lambda: _community_tasks("exorl"),
    "manipulation": lambda: _composer_tasks("manipulation"),
    "locomotion": lambda: _composer_tasks("locomotion"),
}
