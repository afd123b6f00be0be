"""The DeepMind Control Suite for Gym, Gymnasium and DI-engine: exact episodes, batched.

The public names are those in `__all__`, here and in `dmc2gym.wrappers`. Importing the package loads
neither MuJoCo nor OpenGL.
"""

from dmc2gym import wrappers
from dmc2gym.envs import registration as _registration
from dmc2gym.envs.factory import make, make_pool, make_vec
from dmc2gym.envs.lazy.env import DMC2GymEnv
from dmc2gym.tasks.catalogue import list_tasks

__version__ = "1.0.0.dev0"
__all__ = ["DMC2GymEnv", "list_tasks", "make", "make_pool", "make_vec", "wrappers"]

_registration.register_all()
