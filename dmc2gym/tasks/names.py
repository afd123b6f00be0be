"""How the names of tasks are put together and compared.

A task's name is a pair. In a collection, the domain has the collection's name as a prefix:

| pair | as one string |
|---|---|
| `("walker", "walk")` | `walker-walk` |
| `("tdmpc2/cheetah", "jump")` | `tdmpc2/cheetah-jump` |
| `("some_collection/", "reach")`, where the collection has no domains | `some_collection/reach` |
"""

import re
from typing import TypeAlias

Pair: TypeAlias = tuple[str, str]

MIX = "a mix of tasks"  # in place of a name, for a batch of several

_DOMAIN_ALIASES = {"ball_in_cup": "cup"}


def join(domain_name: str, task_name: str) -> str:
    separator = "" if domain_name.endswith("/") else "-"
    return f"{domain_name}{separator}{task_name}"


def without_slash(name: str) -> str:
    """A name that can be part of a Gymnasium id or of a file's name."""
    return name.replace("/", "-")


def without_collection(name: str) -> str:
    return name.rpartition("/")[2]


def letters(name: str) -> str:
    """What is left of a name without its case and separators."""
    return re.sub(r"[\s/_-]", "", name).lower()


def spellings(domain_name: str) -> list[str]:
    """The `letters` of each way to write a domain."""
    collection, _, domain = domain_name.rpartition("/")
    ways = [domain, _DOMAIN_ALIASES[domain]] if domain in _DOMAIN_ALIASES else [domain]
    return [letters(collection + way) for way in ways]


def is_spelt(pair: Pair, text: str) -> bool:
    """Whether `text` is a way to write `pair` as one string."""
    domain_name, task_name = pair
    return letters(text) in [domain + letters(task_name) for domain in spellings(domain_name)]
