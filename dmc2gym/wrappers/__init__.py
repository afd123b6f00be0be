"""`RecordVideo`, and `DMCWrapper`, the classic env's inner layer."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dmc2gym.wrappers.dmc_wrapper import DMCWrapper, _flatten_obs
    from dmc2gym.wrappers.record_video import RecordVideo

__all__ = ["DMCWrapper", "RecordVideo", "_flatten_obs"]

_HOMES = {"DMCWrapper": "dmc_wrapper", "_flatten_obs": "dmc_wrapper", "RecordVideo": "record_video"}


def __getattr__(name: str) -> Any:
    # Imported at first use, since they load MuJoCo.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
