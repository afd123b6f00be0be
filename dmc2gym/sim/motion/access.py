"""What recording and playback ask of a simulator."""

from typing import Protocol

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.host.libraries import MjModel
from dmc2gym.sim.batch.simulator import BatchSimulator
from dmc2gym.sim.live.serial import SerialSimulator
from dmc2gym.sim.motion.batch_access import BatchAccess
from dmc2gym.sim.motion.reset_values import ResetValues
from dmc2gym.sim.motion.serial_access import SerialAccess
from dmc2gym.sim.simulator import Simulator


class Access(Protocol):
    """Reads and sets the physics of a simulator's envs."""

    def read_states(self, rows: Rows) -> Array:
        """Of shape `(len(rows), state_size)`. A row is NaN if its model has grown or shrunk."""

    def read_reset_values(self, rows: Array) -> list[ResetValues]:
        """Of envs that have not stepped since their reset."""

    def begin(self, values: list[ResetValues], states: Array, loaded: MjModel) -> None:
        """Give all envs, just reset, another start. `loaded` is a model as the task loads it."""

    def pose(self, rows: Rows, states: Array) -> None:
        """Move envs to `states`. Their force sensors keep the readings of the last step."""

    def reward(self, rows: Rows) -> Array:
        """The rewards of a control step that has led to the present states."""


def access_to(simulator: Simulator) -> Access:
    if isinstance(simulator, BatchSimulator):
        return BatchAccess(simulator)
    assert isinstance(simulator, SerialSimulator)
    return SerialAccess(simulator)
