"""The names of Gymnasium's vector API, with stand-ins for releases before 1.1.

Agents pin those releases. Our own use of a batch, as in `evaluate`, needs only the stand-ins.
"""

import enum
from typing import TYPE_CHECKING

import gymnasium

IS_SUPPORTED = hasattr(gymnasium.vector, "AutoresetMode")

if TYPE_CHECKING or IS_SUPPORTED:
    from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
else:

    class AutoresetMode(enum.Enum):
        NEXT_STEP = "NextStep"
        SAME_STEP = "SameStep"
        DISABLED = "Disabled"

    class VectorEnv:
        closed = False

        def __class_getitem__(cls, parameters: object) -> type:
            return cls

        def reset(self, *, seed: int | None = None) -> None:
            """Gymnasium's own seeds `np_random`, which nothing of ours reads."""

        def close(self, **kwargs: object) -> None:
            self.close_extras(**kwargs)
            self.closed = True

    class VectorWrapper(VectorEnv):
        def __init__(self, env: VectorEnv) -> None:
            self.env = env


def require(feature: str) -> None:
    """Older wrappers and agents expect other autoresets and infos, and would misread ours."""
    if not IS_SUPPORTED:
        raise ImportError(
            f"{feature} needs Gymnasium 1.1 or later, and {gymnasium.__version__} is installed. "
            'Run pip install "gymnasium>=1.1", or use dmc2gym.make_pool, or single envs in '
            "Gymnasium's SyncVectorEnv."
        )


__all__ = ["AutoresetMode", "VectorEnv", "VectorWrapper", "require"]
