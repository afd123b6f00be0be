"""Running a batch beside an env that is being profiled.

`physics.enable_profiling()` gives MuJoCo a Python function as the whole process's clock, and a
batch runs only under a C function. Taking the clock away for a while would break any other thread
that is inside MuJoCo, so it is given a C wrapper for good.
"""

import ctypes

from dmc2gym.host.libraries import mujoco

_CClock = ctypes.CFUNCTYPE(ctypes.c_double)
# Never freed, since another thread may still be calling one that has been replaced.
_wrappers: dict[object, object] = {}


def wrap_python_clock() -> None:
    """Call this before any of a batch's own methods that run MuJoCo."""
    clock = mujoco.get_mjcb_time()
    if clock is not None and not isinstance(clock, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        mujoco.set_mjcb_time(_wrappers.setdefault(clock, _CClock(clock)))
