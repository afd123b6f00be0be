"""Telling the user when MuJoCo and dm_control don't fit each other."""

from importlib import metadata
from typing import Any

from dmc2gym.common import extras

FIX = 'pip install "dm_control==1.0.54" "mujoco==4.2.0"' + extras.WITHOUT_LABMAZE


def misfit(symptom: object) -> ImportError:
    return ImportError(
        f"mujoco {installed('mujoco')} and dm_control {installed('dm_control')} don't work "
        f"together or with dmc2gym: {symptom}. To mend it: {FIX}"
    )


def check_fields(mujoco: Any, array_sizes: dict[str, dict[str, Any]]) -> None:
    """dm_control is built against one MuJoCo, and fails on loading a task if a field has gone."""
    for struct, fields in ((mujoco.MjModel, "mjmodel"), (mujoco.MjData, "mjdata")):
        for name in array_sizes[fields]:
            if not hasattr(struct, name):
                raise misfit(f"dm_control expects {struct.__name__}.{name}")


def installed(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(not installed)"
