"""dm_control's `visualize_reward`: some materials blend into their highlights."""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel, suite


class RewardColours:
    def __init__(self, model: MjModel) -> None:
        def ids(names: list[str]) -> Array:
            return np.array([model.material(name).id for name in names])

        self._shown = ids(suite.base._MATERIALS)
        self._plain_and_bright = np.array([ids(suite.base._DEFAULT), ids(suite.base._HIGHLIGHT)])

    def show(self, mat_rgba: Array, reward: float) -> None:
        """Colour one env's materials."""
        brightness = np.float64(min(max(reward, 0.0), 1.0) ** 4)
        both = mat_rgba.take(self._plain_and_bright, axis=0)
        mat_rgba[self._shown] = brightness * both[1] + (1.0 - brightness) * both[0]
