"""Write the catalogues of the suite and of the collections from the installed dm_control.

This marks that dm_control as reviewed, beside the earlier ones. Run it only after you have read
what changed there, and have brought the batched forms in line.
With --collections it leaves the suite's as it is.
"""

import dataclasses
import importlib
import json
import pkgutil
import sys
from pathlib import Path

from dmc2gym import community
from dmc2gym.host.libraries import suite
from dmc2gym.suite import composer
from dmc2gym.tasks import collections
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.suite import catalogue, review


def lines(entries: list[dict]) -> str:
    """One line for each entry keeps a diff readable."""
    return "[\n" + ",\n".join(map(json.dumps, entries)) + "\n]"


def with_installed_digests(path: str) -> dict[str, list[str]]:
    known = review.read_catalogue()["reviewed"].get(path, {})
    installed = review.digests(path)
    return {kind: sorted({*known.get(kind, []), installed[kind]}) for kind in installed}


def suite_catalogue() -> str:
    tasks = []
    for domain, task in suite.ALL_TASKS:
        env = suite.load(domain, task)
        entry = {"domain": domain, "task": task, "class": type(env.task).__name__}
        tasks.append(entry | {"sizes": dataclasses.asdict(Sizes.measure(env))})

    paths = [*review.SHARED_FILES, "suite/__init__.py"]
    for domain in suite.TASKS_BY_DOMAIN:
        paths += [f"suite/{domain}.py", f"suite/{domain}.xml"]
    files = [f'"{path}": {json.dumps(with_installed_digests(path))}' for path in paths]
    return '{"tasks": ' + lines(tasks) + ',\n"reviewed": {\n' + ",\n".join(files) + "\n}}\n"


def community_catalogue() -> str:
    folders = [each.name for each in pkgutil.iter_modules(community.__path__) if each.ispkg]
    parts = [f'"{name}": {lines(community_entries(name))}' for name in folders]
    return "{" + ",\n".join(parts) + "}\n"


def community_entries(collection: str) -> list[dict]:
    package = importlib.import_module(f"{community.__name__}.{collection}")
    entries = []
    for domain in (each.name for each in pkgutil.iter_modules(package.__path__)):
        module = importlib.import_module(f"{package.__name__}.{domain}")
        for task, recipe in module.TASKS.items():
            env = collections.load_community_task(module.__name__, task, {}, {}, False)
            stock_form = catalogue.batched_path_for(type(env.task))
            stock = catalogue.stock_tasks()
            entries.append(
                {
                    "domain": domain,
                    "task": task,
                    "class": type(env.task).__qualname__,
                    "has_form": recipe.form is not None,
                    "built_on": next(pair for pair in stock if stock[pair].batched == stock_form),
                    "sizes": dataclasses.asdict(Sizes.measure(env)),
                }
            )
    return entries


def composer_catalogue() -> str:
    parts = []
    for collection in ("manipulation", "locomotion"):
        entries = []
        for task in composer.builders(collection):
            env = composer.load_task(collection, task, {"random": 0}, {}, False, "auto")
            entries.append({"task": task, "sizes": dataclasses.asdict(Sizes.measure(env))})
        parts.append(f'"{collection}": {lines(entries)}')
    return "{" + ",\n".join(parts) + "}\n"


if __name__ == "__main__":
    if "--collections" not in sys.argv:
        Path(review.__file__).with_name("catalogue.json").write_text(suite_catalogue())
    collections.COMMUNITY_CATALOGUE.write_text(community_catalogue())
    collections.COMPOSER_CATALOGUE.write_text(composer_catalogue())
