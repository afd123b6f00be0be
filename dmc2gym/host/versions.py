"""Telling the user when MuJoCo and dm_control don't fit each other."""

import re
from collections.abc import Iterable, Mapping
from importlib import metadata
from types import ModuleType

from dmc2gym.common import extras

_OLDEST = {"dm_control": "1.0.16", "mujoco": "3.1.2"}
NEWEST = {"dm_control": "1.0.54", "mujoco": "4.2.0"}


def _install(pair: Mapping[str, str]) -> str:
    command = 'pip install "dm_control=={dm_control}" "mujoco=={mujoco}"'.format(**pair)
    return command + extras.WITHOUT_LABMAZE


FIX = _install(NEWEST)


def check_not_too_old() -> None:
    """Raise `ImportError` for a release that would import, and then give wrong results."""
    for package, oldest in _OLDEST.items():
        if [] < numbers(installed(package)) < numbers(oldest):
            raise ImportError(
                f"{package} {installed(package)} is too old for dmc2gym, which needs {oldest} or "
                f"later. For the oldest pair that works: {_install(_OLDEST)}"
            )


def misfit(symptom: Exception | str) -> ImportError:
    """The error to raise, which names both versions, what went wrong, and the fix."""
    return ImportError(
        f"mujoco {installed('mujoco')} and dm_control {installed('dm_control')} don't work "
        f"together or with dmc2gym: {symptom}. To fix it: {FIX}"
    )


def check_fields(mujoco: ModuleType, array_sizes: Mapping[str, Iterable[str]]) -> None:
    """Raise `misfit` if MuJoCo lacks a field that dm_control expects.

    dm_control is built against one MuJoCo. With another it may import well, and fail obscurely
    when a task is loaded.

    Args:
        mujoco: The imported package.
        array_sizes: dm_control's table of the fields of each of MuJoCo's structs.
    """
    structs = {"mjmodel": mujoco.MjModel, "mjdata": mujoco.MjData}
    for key, struct in structs.items():
        for field in array_sizes[key]:
            if not hasattr(struct, field):
                raise misfit(f"dm_control expects {struct.__name__}.{field}")


def installed(package: str) -> str:
    """A package's version, or "(not installed)". This doesn't import it."""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(not installed)"


def numbers(version: str) -> list[int]:
    """What to compare versions by."""
    return [int(part) for part in re.findall(r"\d+", version)]
