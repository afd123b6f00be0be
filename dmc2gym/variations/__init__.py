"""What may differ between episodes and steps: looks, dynamics, delays, noise and pushes.

Give any of them, or a list, as an env's `variations` option.
"""

from dmc2gym.variations.background import Background
from dmc2gym.variations.camera import Camera
from dmc2gym.variations.colors import Colors
from dmc2gym.variations.disturbances import Delay, Noise, Pushes
from dmc2gym.variations.dynamics import Dynamics
from dmc2gym.variations.lights import Lights
from dmc2gym.variations.variation import Variation
from dmc2gym.variations.varied_envs import VariedEnvs

__all__ = [
    "Background",
    "Camera",
    "Colors",
    "Delay",
    "Dynamics",
    "Lights",
    "Noise",
    "Pushes",
    "Variation",
    "VariedEnvs",
]


def __dir__() -> list[str]:
    return __all__
