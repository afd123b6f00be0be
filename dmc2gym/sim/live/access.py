"""`Simulator.read` and `Simulator.write`, for one live dm_control environment."""

import copy
from collections.abc import Mapping

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import Environment, MjData, mujoco
from dmc2gym.sim import loading, saved_state
from dmc2gym.sim.live import attributes, live_state, live_stepping
from dmc2gym.sim.live.live_env import LiveEnv, as_reward
from dmc2gym.sim.model import data_fields, model_fields
from dmc2gym.sim.simulator import Arrival
from dmc2gym.tasks.written.definition import DRAW_KEY, definition_of

# These are too large to keep for each episode. Its seed brings them back.
_ASSETS = ("mesh_", "skin_", "tex_")
# Only `mj_setConst` writes these.
_SIGNS_OF_SET_CONST = ("body_subtreemass", "body_invweight0", "dof_invweight0", "actuator_acc0")


def read(env: Environment, key: str) -> Array:
    physics = env.physics
    section, _, name = key.partition("/")
    if key == "state":
        return physics.get_state()
    if key == "random":
        return np.hstack(list(saved_state.save_generators([loading.generator_of(env)]).values()))[0]
    if key == "reward":
        return np.array(as_reward(env.task.get_reward(physics)))
    if key == "infos":
        return np.zeros(0) if definition_of(env.task) is None else env.task.flat_infos(physics)
    if section == "task":
        return np.array(getattr(env.task, name))
    if section == "model":
        return model_fields.read(physics.model.ptr, name).copy()
    data = physics.data.ptr
    if name not in data_fields.KEPT_CURRENT:
        data = copy.copy(data)  # computing the rest would change the episode's last bits
        live_stepping.compute_everything(physics.model.ptr, data)
    return np.array(getattr(data, name))


def write(
    env: Environment, values: Mapping[str, Array], arrival: Arrival | None, set_const: bool
) -> None:
    physics = env.physics
    model, data = physics.model.ptr, physics.data.ptr
    model_fields.write_all(model, snapshot.section(values, "model"))
    if set_const:
        # It overwrites the data that it is given, which does no harm just before a reset.
        features.set_const(model, data if arrival is None else MjData(model))
    for name, value in snapshot.section(values, "task").items():
        setattr(env.task, name, value.copy() if value.ndim else value.item())
    for name, value in snapshot.section(values, "data").items():
        setattr(data, name, value)
    if "state" in values:
        physics.set_state(values["state"])

    if arrival is Arrival.AS_BY_A_STEP:
        mujoco.mj_step1(model, data)
    elif arrival is Arrival.AS_BY_FORWARD:
        mujoco.mj_forward(model, data)
    elif arrival is Arrival.AS_BY_A_RESET:
        physics.after_reset()
    elif not set_const:
        mujoco.mj_camlight(model, data)  # so that the next frame shows them moved


def task_numbers(env: Environment) -> dict[str, Array]:
    """What a user may set: the numbers of the task and its class, but no views of MuJoCo's."""
    found: dict[str, object] = {}
    for owner in (*reversed(type(env.task).__mro__), env.task):
        found |= vars(owner)
    return {
        name: np.asarray(value)
        for name, value in found.items()
        if live_state.is_state(name, value) and not attributes.is_mujocos(value)
        if name != DRAW_KEY
    }


def read_own(live: LiveEnv) -> dict[str, Array]:
    """A Composer environment builds its model at each reset, so it has nothing that lasts."""
    if not isinstance(live.env, Environment):
        return {}
    names = [*live._get_edits().edited(), *live.task.reset_writes, *live.task.load_draws]
    fields = {
        name: model_fields.read(live.model, name) for name in names if not name.startswith(_ASSETS)
    }
    values = snapshot.as_section("model", fields)
    if not fields.keys().isdisjoint(_SIGNS_OF_SET_CONST):
        values |= snapshot.as_section("const", fields)
    return values | snapshot.as_section("task", live_state.task_attributes(live.env))
