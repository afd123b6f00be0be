"""Comparing two tasks, to learn whether one can take over the other's motions."""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment
from dmc2gym.options.config import Config
from dmc2gym.sim import loading
from dmc2gym.sim.motion import reset_values
from dmc2gym.tasks import registry
from dmc2gym.tasks.sizes import Sizes


class Body:
    """The task of `config`, loaded once to be looked at."""

    def __init__(self, config: Config) -> None:
        self._task = registry.find(config.domain_name, config.task_name)
        env = loading.load(self._task, config, seed=0)
        self.model = env.physics.model.ptr
        self._sizes = Sizes.measure(env)
        self._traits = _traits(env)

    def difference_from(self, other: "Body") -> str | None:
        """In words, the first thing in which the bodies differ. None if they are the same."""
        for name, own in self._traits.items():
            others = other._traits[name]
            if own.shape != others.shape or not np.allclose(own, others):
                return name
        return None

    def observes_like(self, other: "Body") -> bool:
        """Whether both tasks are known to give the same observation of every motion."""
        if self._task.own_form is not None or other._task.own_form is not None:
            return False  # a user's form may observe anything
        own_form = self._task.batched_class
        others_form = other._task.batched_class
        if own_form is None or others_form is None or own_form.observe is not others_form.observe:
            return False
        written = (*own_form.reset_writes, *others_form.reset_writes)
        has_goal = any(reset_values.is_goal(f"model/{name}") for name in written)
        return not has_goal and self._sizes.observations == other._sizes.observations


def _traits(env: Environment) -> dict[str, Array]:
    model = env.physics.model.ptr
    moving_bodies = model.dof_bodyid
    return {
        "joints": np.column_stack([model.jnt_type, model.jnt_axis, model.jnt_range]),
        "masses": model.body_mass[moving_bodies],
        "inertias": model.body_inertia[moving_bodies],
        "actuators": np.column_stack([model.actuator_gear, model.actuator_ctrlrange]),
        "state sizes": np.array(env.physics.get_state().size),
        "timesteps": np.array([model.opt.timestep, env.control_timestep()]),
    }
