"""`Access` to the envs of the batch simulator."""

import functools
from collections.abc import Callable

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import ALL_ROWS, Array, Rows
from dmc2gym.host import profiling
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.sim.batch.simulator import BatchSimulator
from dmc2gym.sim.batch.state import POSITIONS_AND_VELOCITIES
from dmc2gym.sim.batch.stepping import NumpyStepping
from dmc2gym.sim.motion import arrival, forces, reset_values
from dmc2gym.sim.motion.reset_values import ResetValues
from dmc2gym.sim.simulator import Repeats, Stop
from dmc2gym.tasks.batched import Fields

_NO_CONTACTS = mujoco.mjtDisableBit.mjDSBL_CONTACT.value


class BatchAccess:
    """Beyond `Access`, it can jump from state to state without simulating."""

    def __init__(self, simulator: BatchSimulator) -> None:
        self._simulator = simulator
        self._state = simulator.state
        self._form = simulator._form
        self._stepping = simulator._stepping
        self._columns = slice(1, 1 + simulator.sizes.state_size)  # MuJoCo's rows start with time

    def read_states(self, rows: Rows) -> Array:
        return np.array(self._state.batch.state[rows, self._columns])

    def read_reset_values(self, rows: Array) -> list[ResetValues]:
        state = self._state
        of_all = {
            **snapshot.as_section("model", state._own_fields()),
            **snapshot.as_section("const", state._const_inputs),
            **snapshot.as_section("task", state.attributes.save()),
        }
        return [{key: np.array(values[row]) for key, values in of_all.items()} for row in rows]

    def begin(self, values: list[ResetValues], states: Array, loaded: MjModel) -> None:
        state = self._state
        stacked = _stack(values, loaded)
        fields = snapshot.section(stacked, "model")
        for name in fields:
            if not state.models.can_hold(name):
                raise reset_values.no_place_for(f"model/{name}")
        if const_inputs := snapshot.section(stacked, "const"):
            state.set_model_fields(const_inputs, set_const=True)
        state.set_model_fields(fields, set_const=False)
        state.attributes.load(snapshot.section(stacked, "task"))

        state.batch.state[:, self._columns] = states
        simulator = self._simulator
        profiling.wrap_python_clock()
        simulator._compute_first_state(simulator._row_numbers)
        self._stepping.observe_anew(ALL_ROWS)

    def pose(self, rows: Rows, states: Array) -> None:
        batch = self._state.batch
        sensors = batch.sensordata
        readings = np.array(sensors[rows])
        batch.warning[rows] = 0
        batch.state[rows, self._columns] = states
        ids = self._simulator._row_numbers[rows]
        profiling.wrap_python_clock()
        batch.forward(ids, POSITIONS_AND_VELOCITIES)
        if sensors.size:
            is_force = forces.sensor_entries(self._simulator.model)
            sensors.flags.writeable = True
            sensors[rows] = np.where(is_force, readings, sensors[rows])
        self._stepping.observe_anew(rows)

    def reward(self, rows: Rows) -> Array:
        with np.errstate(all="ignore"):
            return self._form.reward(self._stepping._fields_of(rows))

    def reward_needs_forces(self) -> bool:
        return self._needs_forces(self._form.reward) or self._needs_forces(self._form.terminated)

    def observation_needs_forces(self) -> bool:
        return self._needs_forces(self._form.observe)

    def forgo_contacts(self) -> None:
        """Make `jump` quicker, for envs that will never be stepped."""
        models = self._state.models
        models.set_disable_flags(ALL_ROWS, models.disable_flags(ALL_ROWS) | _NO_CONTACTS)

    def jump(
        self, rows: Rows, states: Array, controls: Array, repeats: Repeats
    ) -> tuple[Array, Stop | None]:
        """Arrive at `states` as if by an agent step, and give its last control step's result.

        Forces are not computed.
        """
        batch = self._state.batch
        self._state.controls[rows] = controls
        batch.state[rows, 0] += repeats * self._simulator.sizes.control_timestep
        batch.state[rows, self._columns] = states
        return self._arrival.advance(rows, repeats=1)

    @functools.cached_property
    def _arrival(self) -> NumpyStepping:
        return arrival.without_physics(self._stepping)

    def _needs_forces(self, compute: Callable[[Fields], object]) -> bool:
        return forces.are_read_by(compute, self._state.fields, self._simulator.model)


def _stack(values: list[ResetValues], loaded: MjModel) -> dict[str, Array]:
    """An array for each key, with a row for each env. One that lacks a key has it as loaded."""
    keys = dict.fromkeys(key for own in values for key in own)
    return {
        key: np.array(
            [own[key] if key in own else reset_values.loaded_value(loaded, key) for own in values]
        )
        for key in keys
    }
