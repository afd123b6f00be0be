"""Running a batch beside an env that is being profiled.

`physics.enable_profiling()` gives MuJoCo a Python function as the whole process's clock, which a
batch refuses to run under.
"""

from collections.abc import Callable
from typing import TypeVar

from dmc2gym.common import interrupts
from dmc2gym.host.libraries import mujoco

Result = TypeVar("Result")


def without_python_clock(work: Callable[[], Result]) -> Result:
    """Run `work` under MuJoCo's own clock, and then give the user's back."""
    users_clock = mujoco.get_mjcb_time()
    if users_clock is None:
        return work()

    def swap_and_work() -> Result:
        mujoco.set_mjcb_time(None)
        return work()

    return interrupts.run_then(swap_and_work, lambda: mujoco.set_mjcb_time(users_clock))
