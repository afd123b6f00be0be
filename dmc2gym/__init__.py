"""The DeepMind Control Suite for Gym, Gymnasium and DI-engine: exact episodes, batched.

The public names are those in `__all__`, here and in `dmc2gym.batched`, `dmc2gym.suite`,
`dmc2gym.variations`, `dmc2gym.wrappers`, `dmc2gym.experiment` and the modules of
`dmc2gym.integrations`.
Importing the package loads neither MuJoCo nor OpenGL.
"""

import importlib as _importlib
from types import ModuleType as _ModuleType
from typing import TYPE_CHECKING as _TYPE_CHECKING

from dmc2gym import batched, experiment, variations, wrappers
from dmc2gym.common.errors import SlowPathWarning
from dmc2gym.common.version import VERSION as __version__  # noqa: F401
from dmc2gym.envs import registration as _registration
from dmc2gym.envs.checking.check_task import check_task
from dmc2gym.envs.factory import from_dm_env, make_multiagent, make_pool, make_vec
from dmc2gym.envs.lazy.env import DMC2GymEnv
from dmc2gym.envs.make import make
from dmc2gym.envs.registration import register_task
from dmc2gym.experiment.evaluation import evaluate
from dmc2gym.host import forks as _forks  # noqa: F401 - watches forks from here on
from dmc2gym.snapshot import Snapshot
from dmc2gym.tasks.registry import list_tasks

if _TYPE_CHECKING:
    from dmc2gym import suite as suite
else:

    def __getattr__(name: str) -> _ModuleType:
        """`suite` is imported on use, since it loads MuJoCo. So `__all__` leaves it out."""
        if name != "suite":
            raise AttributeError(f"module 'dmc2gym' has no attribute {name!r}")
        return _importlib.import_module("dmc2gym.suite")


__all__ = [
    "DMC2GymEnv",
    "SlowPathWarning",
    "Snapshot",
    "batched",
    "check_task",
    "evaluate",
    "experiment",
    "from_dm_env",
    "list_tasks",
    "make",
    "make_multiagent",
    "make_pool",
    "make_vec",
    "register_task",
    "variations",
    "wrappers",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__", "suite"]


_registration.register_all()
