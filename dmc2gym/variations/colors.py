"""The Distracting Control Suite's colour distraction."""

import numpy as np

from dmc2gym.common import checks
from dmc2gym.variations import arguments
from dmc2gym.variations.variation import Variation
from dmc2gym.variations.varied_envs import VariedEnvs

STEP_DEVIATION = 0.03  # of the random walk, as a share of `scale`


class Colors(Variation):
    """Recolours every material. Textures and transparency stay.

    Args:
        scale: Each channel is drawn uniformly within this distance of its own value, and in [0, 1].
        dynamic: Whether the colours then wander within those limits.
        period: The control steps from one move to the next, or None for once an agent step.
        geoms: Whether to recolour the geoms that have no material too. In a model without any
            material they always are.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Colors

        env = dmc2gym.make("walker-walk", from_pixels=True, variations=Colors(0.2, dynamic=True))
        obs = env.reset()
        assert env.variation_values()["mat_rgba"].shape == (13, 4)
        ```
    """

    visual = True

    def __init__(
        self,
        scale: float = 0.1,
        *,
        dynamic: bool = False,
        period: int | None = 1,
        geoms: bool = False,
    ) -> None:
        self.scale = arguments.fraction("scale", scale)
        self.dynamic = checks.flag("dynamic", dynamic)
        self.period = arguments.count_or_none("period", period)
        self.geoms = checks.flag("geoms", geoms)

    def reset(self, envs: VariedEnvs) -> None:
        """Draw the colours.

        Args:
            envs: Those that start an episode.
        """
        for field in self._fields(envs):
            colors = envs[field][..., :3]
            scale = np.full((colors.shape[1], 1), self.scale)
            if field == "geom_rgba":  # any colour of its own would hide a geom's material
                scale[envs.model.geom_matid >= 0] = 0
            low = np.clip(colors - scale, 0, 1)
            high = np.clip(colors + scale, 0, 1)
            colors[:] = envs.uniform(low, high, colors.shape[1:])
            if self.dynamic:
                envs.state[f"_{field}_low"] = low
                envs.state[f"_{field}_high"] = high

    def step(self, envs: VariedEnvs) -> None:
        """Take a step of the random walk.

        Args:
            envs: Those that have stepped.
        """
        for field in self._fields(envs):
            colors = envs[field][..., :3]
            moved = colors + envs.normal(STEP_DEVIATION * self.scale, colors.shape[1:])
            colors[:] = moved.clip(envs.state[f"_{field}_low"], envs.state[f"_{field}_high"])

    def _fields(self, envs: VariedEnvs) -> list[str]:
        if not envs.model.nmat:
            return ["geom_rgba"]
        return ["mat_rgba", "geom_rgba"] if self.geoms else ["mat_rgba"]
