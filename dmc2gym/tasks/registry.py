"""The one place where a name becomes a `Task`."""

import re

from dmc2gym.common.errors import unknown_name
from dmc2gym.tasks.suite import catalogue
from dmc2gym.tasks.task import Task

_DOMAIN_ALIASES = {"cup": "ball_in_cup"}


def list_tasks() -> list[tuple[str, str]]:
    """List the 51 tasks of the DeepMind Control Suite. This loads no simulator.

    Returns:
        `(domain_name, task_name)` pairs, in dm_control's order. `make(*pair)` takes each.

    Example:
        ```python
        import dmc2gym

        walker_tasks = [task for domain, task in dmc2gym.list_tasks() if domain == "walker"]
        assert walker_tasks == ["stand", "walk", "run"]
        ```
    """
    return list(catalogue.stock_tasks())


def find(domain_name: str, task_name: str) -> Task:
    """The task that a name from `resolve` stands for now."""
    return catalogue.current_task(domain_name, task_name)


def resolve(domain_name: object, task_name: object) -> tuple[str, str]:
    """The registered spelling of a task that is given loosely, in one string or in two."""
    if not isinstance(domain_name, str) or not isinstance(task_name, str | None):
        raise TypeError(
            f"domain_name and task_name must be strings, got {domain_name!r} and {task_name!r}."
        )
    if task_name is not None and (domain_name, task_name) in catalogue.stock_tasks():
        return domain_name, task_name
    pairs = list_tasks() + catalogue.added_names()
    if task_name is not None and (domain_name, task_name) in pairs:
        return domain_name, task_name

    domains = {_letters(domain): domain for domain, _ in pairs} | _DOMAIN_ALIASES
    domain = domains.get(_letters(domain_name))
    if domain is None and task_name is None:
        return _resolve_one_string(domain_name, pairs, domains)
    if domain is None:
        raise ValueError(unknown_name("domain_name", domain_name, dict(pairs)))

    tasks = {_letters(task): task for owner, task in pairs if owner == domain}
    if task_name is None:
        raise ValueError(f"Give a task_name for {domain}, one of: {', '.join(tasks.values())}.")
    if _letters(task_name) not in tasks:
        raise ValueError(unknown_name(f"{domain} task_name", task_name, tasks.values()))
    return domain, tasks[_letters(task_name)]


def _resolve_one_string(
    name: str, pairs: list[tuple[str, str]], domains: dict[str, str]
) -> tuple[str, str]:
    """`domains` maps each way to spell a domain to its name."""
    for spelling, domain in domains.items():
        for owner, task in pairs:
            if owner == domain and spelling + _letters(task) == _letters(name):
                return domain, task
    raise ValueError(unknown_name("task", name, map("-".join, pairs)))


def _letters(name: str) -> str:
    """What is left of a name without its case and separators."""
    return re.sub(r"[\s_-]", "", name).lower()
