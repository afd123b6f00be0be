"""The `dmc2gym/<domain>-<task>-v0` ids in Gymnasium's registry."""

import gymnasium

from dmc2gym.engine.spec import ENTRY_POINT, VECTOR_ENTRY_POINT, env_id
from dmc2gym.tasks.registry import list_tasks


def register_all() -> None:
    for domain_name, task_name in list_tasks():
        if env_id(domain_name, task_name) not in gymnasium.registry:
            # The env keeps its own time limit and order of calls, so it needs no wrapper for them.
            gymnasium.register(
                env_id(domain_name, task_name),
                entry_point=ENTRY_POINT,
                vector_entry_point=VECTOR_ENTRY_POINT,
                order_enforce=False,
                disable_env_checker=True,
                kwargs={"domain_name": domain_name, "task_name": task_name},
            )
