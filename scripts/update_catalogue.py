"""Write dmc2gym/tasks/suite/catalogue.json from the installed dm_control.

This marks that dm_control as reviewed. Run it only after you have read what changed there, and
have brought the batched forms in line.
"""

import dataclasses
import json
from pathlib import Path

from dmc2gym.host.libraries import suite
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.suite import review

tasks = []
for domain, task in suite.ALL_TASKS:
    env = suite.load(domain, task)
    entry = {"domain": domain, "task": task, "class": type(env.task).__name__}
    tasks.append(json.dumps(entry | {"sizes": dataclasses.asdict(Sizes.measure(env))}))

paths = [*review.SHARED_FILES, "suite/__init__.py"]
for domain in suite.TASKS_BY_DOMAIN:
    paths += [f"suite/{domain}.py", f"suite/{domain}.xml"]
files = [f'"{path}": {json.dumps(review.digests(path))}' for path in paths]

# One line for each task and file keeps a diff readable.
text = '{"tasks": [\n' + ",\n".join(tasks) + '\n],\n"reviewed": {\n' + ",\n".join(files) + "\n}}\n"
Path(review.__file__).with_name("catalogue.json").write_text(text)
