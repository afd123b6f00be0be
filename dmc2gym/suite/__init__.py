"""`dm_control.suite`, at our step speed and with frames that need no OpenGL.

Write `from dmc2gym import suite` in place of `from dm_control import suite`. For code that you
can't edit, call `patch()`.

Every other name is dm_control's own, such as `ALL_TASKS`, `BENCHMARKING`, `EXTRA`,
`TASKS_BY_DOMAIN`, `_get_tasks` and the domains' modules. You may assign to them here.
"""

from typing import Any

from dmc2gym.host import libraries as _libraries
from dmc2gym.suite.environment import load
from dmc2gym.suite.patching import patch

__all__ = ["load", "patch"]


def __getattr__(name: str) -> Any:
    if name.startswith("__") or not hasattr(_libraries.suite, name):
        raise AttributeError(f"module 'dmc2gym.suite' has no attribute {name!r}")
    return getattr(_libraries.suite, name)


def __dir__() -> list[str]:
    return list(__all__)
