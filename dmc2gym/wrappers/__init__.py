"""`RecordVideo`, and `DMCWrapper`, the classic env's inner layer.

They live in `dmc2gym.video` and `dmc2gym.envs`. This module is their public address.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dmc2gym.envs.dmc_wrapper import DMCWrapper, _flatten_obs
    from dmc2gym.video.record_video import RecordVideo

__all__ = ["DMCWrapper", "RecordVideo", "_flatten_obs"]

_HOMES = {
    "DMCWrapper": "dmc2gym.envs.dmc_wrapper",
    "RecordVideo": "dmc2gym.video.record_video",
    "_flatten_obs": "dmc2gym.envs.dmc_wrapper",
}

if not TYPE_CHECKING:  # a type checker would let this function excuse any misspelt name

    def __getattr__(name: str) -> object:
        # Imported at first use, since they load MuJoCo.
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
