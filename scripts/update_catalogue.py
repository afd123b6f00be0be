"""Write dmc2gym/tasks/catalogue.json from the installed dm_control."""

import dataclasses
import json
from pathlib import Path

from dmc2gym.host.libraries import suite
from dmc2gym.tasks import catalogue

lines = []
for domain, task in suite.ALL_TASKS:
    info = catalogue.TaskInfo.measure(suite.load(domain, task))
    lines.append(json.dumps({"domain": domain, "task": task, **dataclasses.asdict(info)}))
Path(catalogue.__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
