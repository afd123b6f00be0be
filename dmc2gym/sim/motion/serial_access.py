"""`Access` to the envs of the serial simulator."""

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array, Rows
from dmc2gym.host.libraries import Environment, MjModel, mujoco
from dmc2gym.sim.live import live_state
from dmc2gym.sim.live.live_env import LiveEnv, as_reward
from dmc2gym.sim.live.serial import SerialSimulator
from dmc2gym.sim.model import model_fields
from dmc2gym.sim.model.model_edits import ModelEdits
from dmc2gym.sim.motion.reset_values import ResetValues
from dmc2gym.tasks.sizes import flatten_observation

# These are too large to keep for each episode. Its seed brings them back.
_ASSETS = ("mesh_", "skin_", "tex_")
# Only `mj_setConst` writes these.
_SIGNS_OF_SET_CONST = ("body_subtreemass", "body_invweight0", "dof_invweight0", "actuator_acc0")


class SerialAccess:
    """A Composer environment builds its model at each reset, so it has no reset values."""

    def __init__(self, simulator: SerialSimulator) -> None:
        self._simulator = simulator

    def read_states(self, rows: Rows) -> Array:
        numbers = self._numbers(rows)
        states = np.full((len(numbers), self._simulator.sizes.state_size), np.nan)
        for place, row in enumerate(numbers):
            state = self._simulator._envs[row].env.physics.get_state()
            if state.shape == states[place].shape:
                states[place] = state
        return states

    def read_reset_values(self, rows: Array) -> list[ResetValues]:
        return [_reset_values(self._simulator._enter(row)) for row in self._numbers(rows)]

    def begin(self, values: list[ResetValues], states: Array, loaded: MjModel) -> None:
        for row, (own_values, state) in enumerate(zip(values, states, strict=True)):
            live = self._simulator._enter(row)
            physics = live.env.physics
            if not isinstance(live.env, Environment):
                _check_starts_at(live, state)
            elif _write_changes(live, own_values) or not np.array_equal(physics.get_state(), state):
                physics.set_state(state)
                physics.after_reset()
                self._observe_anew(row)

    def pose(self, rows: Rows, states: Array) -> None:
        for row, state in zip(self._numbers(rows), states, strict=True):
            physics = self._simulator._enter(row).env.physics
            physics.set_state(state)
            mujoco.mj_step1(physics.model.ptr, physics.data.ptr)  # as dm_control's step ends
            self._observe_anew(row)

    def reward(self, rows: Rows) -> Array:
        envs = (self._simulator._enter(row).env for row in self._numbers(rows))
        return np.array([as_reward(env.task.get_reward(env.physics)) for env in envs])

    def _observe_anew(self, row: int) -> None:
        env = self._simulator._enter(row).env
        if isinstance(env, Environment):  # Composer observes only as it steps
            observation = env.task.get_observation(env.physics)
            self._simulator._observations[row] = flatten_observation(observation)

    def _numbers(self, rows: Rows) -> list[int]:
        return self._simulator._row_numbers[rows].tolist()


def _reset_values(live: LiveEnv) -> ResetValues:
    if not isinstance(live.env, Environment):
        return {}
    names = [*live._get_edits().edited(), *live.task.reset_writes, *live.task.load_draws]
    fields = {
        name: model_fields.read(live.model, name) for name in names if not name.startswith(_ASSETS)
    }
    values = snapshot.as_section("model", fields)
    if not fields.keys().isdisjoint(_SIGNS_OF_SET_CONST):
        values |= snapshot.as_section("const", fields)
    values |= snapshot.as_section("task", live_state.task_attributes(live.env))
    return {key: np.array(value) for key, value in values.items()}


def _write_changes(live: LiveEnv, values: ResetValues) -> bool:
    """Return whether there were any."""
    fields = {
        name: value
        for name, value in snapshot.section(values, "model").items()
        if not np.array_equal(value, model_fields.read(live.model, name))
    }
    attributes = {
        name: value
        for name, value in snapshot.section(values, "task").items()
        if not np.array_equal(value, getattr(live.env.task, name))
    }
    model_fields.write_all(live.model, fields)
    if const_inputs := snapshot.section(values, "const"):
        _set_const(live.model, const_inputs, snapshot.section(values, "model"))
    for name, value in attributes.items():
        setattr(live.env.task, name, value.copy() if value.ndim else value.item())
    return bool(fields or attributes or const_inputs)


def _set_const(model: MjModel, const_inputs: ResetValues, fields: ResetValues) -> None:
    """Derive the constants from `const_inputs`, and leave all else as in `fields`."""
    model_fields.write_all(model, const_inputs)
    edits = ModelEdits(model)
    mujoco.mj_setConst(model, mujoco.MjData(model))  # which overwrites the data it is given
    derived = edits.edited()
    model_fields.write_all(model, {name: fields[name] for name in fields if name not in derived})


def _check_starts_at(live: LiveEnv, state: Array) -> None:
    own_state = live.env.physics.get_state()
    if own_state.shape != state.shape or not np.allclose(own_state, state):
        raise ValueError(
            f"{live.task.name} is a Composer environment, which can start only where its own reset "
            "puts it, and these episodes start elsewhere. Convert them under their own task."
        )
