"""Reading and writing each env's model fields, for variations."""

from typing import Protocol

import numpy as np

from dmc2gym.common.arrays import Array, Rows
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.sim.batch.simulator import BatchSimulator
from dmc2gym.sim.live import live_state
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.saved_state import STATE
from dmc2gym.sim.simulator import Simulator


class Models(Protocol):
    """The models of a simulator's envs. Fields go by their full names, such as "opt.gravity"."""

    def example(self, rows: Rows) -> MjModel:
        """Good for the names and sizes of `rows`."""

    def read(self, name: str, rows: Rows) -> Array:
        """A copy, with a row for each env."""

    def write(self, fields: dict[str, Array], rows: Rows, set_const: bool = False) -> None:
        """Give each env its row of each array. `set_const` is only for the time of a reset."""


def models_of(simulator: Simulator) -> Models:
    if isinstance(simulator, BatchSimulator):
        return _BatchModels(simulator)
    return _LiveModels(simulator)


def read_data(simulator: Simulator, name: str, rows: Rows) -> Array:
    """A copy of a position or an orientation in `MjData`, with a row for each env."""
    numbers = np.arange(simulator.num_envs)[rows].tolist()
    return np.array([getattr(simulator.scene(row)[1], name).copy() for row in numbers])


class _BatchModels:
    """All envs at once."""

    def __init__(self, simulator: BatchSimulator) -> None:
        self._simulator = simulator
        self._row_numbers = np.arange(simulator.num_envs)

    def example(self, rows: Rows) -> MjModel:
        return self._simulator.model

    def read(self, name: str, rows: Rows) -> Array:
        values = self._simulator.state.models.values(name)
        if values is not None:
            return np.array(values[rows])
        shared = model_fields.read(self._simulator.model, name)
        return np.repeat(shared[None], len(self._row_numbers[rows]), axis=0)

    def write(self, fields: dict[str, Array], rows: Rows, set_const: bool = False) -> None:
        self._simulator.state.set_model_rows(fields, rows, set_const)


class _LiveModels:
    """One dm_control environment after another."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._row_numbers = np.arange(simulator.num_envs)

    def example(self, rows: Rows) -> MjModel:
        return self._simulator.scene(int(self._row_numbers[rows][0]))[0]

    def read(self, name: str, rows: Rows) -> Array:
        values = [
            model_fields.read(self._simulator.scene(row)[0], name).copy()
            for row in self._row_numbers[rows].tolist()
        ]
        if len({each.shape for each in values}) > 1:
            raise shape_error(name)
        return np.array(values)

    def write(self, fields: dict[str, Array], rows: Rows, set_const: bool = False) -> None:
        for place, row in enumerate(self._row_numbers[rows].tolist()):
            model, data = self._simulator.scene(row)
            model_fields.write_all(model, {name: each[place] for name, each in fields.items()})
            if not set_const:
                mujoco.mj_camlight(model, data)  # so that the next frame shows them moved
            elif self._simulator.rebuilds_models:  # then the episode's start is in `data` already
                state = np.empty(mujoco.mj_stateSize(model, STATE))
                sensors = data.sensordata.copy()
                mujoco.mj_getState(model, data, state, STATE)
                mujoco.mj_setConst(model, data)
                mujoco.mj_setState(model, data, state, STATE)
                live_state.forward_keeping_sensors(model, data, sensors)
            else:
                mujoco.mj_setConst(model, data)


def shape_error(name: str) -> ValueError:
    return ValueError(
        f"{name} has another shape in each episode of this task, so a batch can't vary it. Leave "
        "it out of the variations, or use single envs."
    )
