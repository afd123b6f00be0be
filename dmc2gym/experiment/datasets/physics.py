"""An episode's physics: the way to it in a batch of envs, and its reset values as text."""

import json
from typing import TYPE_CHECKING

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.selective import SelectiveEnvs

if TYPE_CHECKING:
    from dmc2gym.sim.motion.access import Access


def of(envs: SelectiveEnvs) -> "Access":
    from dmc2gym.sim.motion.access import access_to  # on use, since it loads MuJoCo

    return access_to(engine_of(envs.batch).simulator)


def to_json(reset_values: dict[str, Array] | None) -> str:
    """JSON keeps every bit of a float, and other tools can read it."""
    if reset_values is None:
        return json.dumps(None)
    return json.dumps({key: value.tolist() for key, value in reset_values.items()}, sort_keys=True)


def from_json(text: str) -> dict[str, Array] | None:
    stored = json.loads(text)
    return None if stored is None else {key: np.array(value) for key, value in stored.items()}
