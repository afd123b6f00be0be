"""Lights that move, turn, dim and change their tint."""

import numpy as np

from dmc2gym.common import checks
from dmc2gym.variations import arguments
from dmc2gym.variations.colors import STEP_DEVIATION
from dmc2gym.variations.mounts import DIRECTION_FIELDS, POSITION_FIELDS
from dmc2gym.variations.variation import Variation
from dmc2gym.variations.varied_envs import VariedEnvs

# Each light has ten offsets, from -1 to 1.
_NUM_OFFSETS = 10
_POSITION = slice(0, 3)
_DIRECTION = slice(3, 6)
_TINT = slice(6, 9)
_BRIGHTNESS = slice(9, 10)
_TINT_SHARE = 0.5  # of `scale`


class Lights(Variation):
    """Moves, turns, dims and tints each of the model's lights. The camera's headlight stays.

    Args:
        scale: Bounds four uniform draws. On each axis a light moves by up to `scale` times its
            distance from what it is fixed to, and its unit direction by up to `scale`. Its
            brightness changes by up to that share, and each channel by up to half as much again.
        dynamic: Whether the lights then wander within those limits.
        period: The control steps from one move to the next, or None for once an agent step.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Lights

        env = dmc2gym.make("walker-walk", from_pixels=True, variations=Lights(0.5))
        obs = env.reset()
        assert env.variation_values()["light_diffuse"].shape == (1, 3)
        ```
    """

    visual = True

    def __init__(
        self, scale: float = 0.3, *, dynamic: bool = False, period: int | None = 1
    ) -> None:
        self.scale = arguments.fraction("scale", scale)
        self.dynamic = checks.flag("dynamic", dynamic)
        self.period = arguments.count_or_none("period", period)

    def reset(self, envs: VariedEnvs) -> None:
        """Draw the lights.

        Args:
            envs: Those that start an episode.
        """
        if not envs.model.nlight:
            raise ValueError(
                "This model has no lights to vary. Add a <light>, or leave Lights out."
            )
        for field in ("light_diffuse", *_pose_fields(envs)):
            envs.state[f"_{field}"] = envs[field].copy()
        envs.state["_offsets"] = envs.uniform(-1, 1, (envs.model.nlight, _NUM_OFFSETS))
        self._apply(envs)

    def step(self, envs: VariedEnvs) -> None:
        """Take a step of the random walk.

        Args:
            envs: Those that have stepped.
        """
        offsets = envs.state["_offsets"]
        moved = offsets + envs.normal(STEP_DEVIATION, offsets.shape[1:])
        envs.state["_offsets"] = moved.clip(-1, 1)
        if envs.will_be_seen:
            self._apply(envs)

    def _apply(self, envs: VariedEnvs) -> None:
        offsets = self.scale * envs.state["_offsets"]
        gain = (1 + offsets[..., _BRIGHTNESS]) * (1 + _TINT_SHARE * offsets[..., _TINT])
        envs["light_diffuse"] = envs.state["_light_diffuse"] * gain

        for field, lights in _pose_fields(envs).items():
            stock = envs.state[f"_{field}"][:, lights]
            if field.startswith("light_pos"):
                distance = np.linalg.norm(stock, axis=-1, keepdims=True)
                envs[field][:, lights] = stock + distance * offsets[:, lights, _POSITION]
            else:
                turned = stock + offsets[:, lights, _DIRECTION]
                envs[field][:, lights] = turned / np.linalg.norm(turned, axis=-1, keepdims=True)


def _pose_fields(envs: VariedEnvs) -> dict[str, list[int]]:
    """The fields that place and aim the lights, each with the lights that go by it."""
    lights_of: dict[str, list[int]] = {}
    for light, mode in enumerate(envs.model.light_mode.tolist()):
        for field in filter(None, (POSITION_FIELDS[mode], DIRECTION_FIELDS[mode])):
            lights_of.setdefault(f"light_{field}", []).append(light)
    return lights_of
