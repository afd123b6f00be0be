"""The DeepMind Control Suite for Gym, Gymnasium and DI-engine: exact episodes, batched.

The public names are those in `__all__`, here and in `dmc2gym.wrappers`. Importing the package loads
neither MuJoCo nor OpenGL.
"""

from dmc2gym import wrappers
from dmc2gym.envs import registration as _registration
from dmc2gym.envs.factory import from_dm_env, make, make_pool, make_vec
from dmc2gym.envs.lazy.env import DMC2GymEnv
from dmc2gym.host import forks as _forks  # noqa: F401 - watches forks from here on
from dmc2gym.snapshot import Snapshot
from dmc2gym.tasks.catalogue import list_tasks

__version__ = "1.0.0.dev0"
__all__ = [
    "DMC2GymEnv",
    "Snapshot",
    "from_dm_env",
    "list_tasks",
    "make",
    "make_pool",
    "make_vec",
    "wrappers",
]

_registration.register_all()
