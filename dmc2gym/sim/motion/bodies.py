"""A task's body: whether it can take over another's motions, and what its resets change."""

import functools

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import field_names
from dmc2gym.host.libraries import Environment, mujoco
from dmc2gym.options.config import Config
from dmc2gym.sim import loading
from dmc2gym.sim.model import model_fields
from dmc2gym.tasks import registry
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.written.definition import defines, definition_of

# The fields in which tasks may keep their goals and their looks, by how their names start.
GOAL_FIELDS = (
    *("body_pos", "body_quat", "geom_pos", "geom_quat", "geom_rgba", "geom_size"),
    *("cam_", "light_", "mat_", "site_", "vis."),
)
# Beside the state, these decide what a stock task without a goal observes.
_OBSERVED_FIELDS = (
    *("body_pos", "body_quat", "site_pos", "site_quat", "site_size"),
    *("sensor_type", "sensor_objid", "sensor_cutoff"),
)
_RESETS = 4  # that are watched for what they write
_PROBED_STEPS = 7  # of an episode, which vote on its frame skip
_CLEAR_WIN = 0.3  # the nearest miss over the second nearest


class Body:
    """The task of `config`, loaded to be looked at.

    Attributes:
        model: As the task loads it.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self._task = registry.find(config.domain_name, config.task_name)
        env = loading.load(self._task, config, seed=0)
        self.model = env.physics.model.ptr
        definition = definition_of(env.task)
        self._forms = (definition.twin, *definition.forms) if definition else (self._task.own_form,)
        self.sizes = Sizes.measure(env)
        self._traits = _traits(env)
        observer = getattr(env.task.get_observation, "__func__", None)
        if definition is not None:
            observer = getattr(definition.base_class, "get_observation", None)
        self._observer = (observer, type(env.physics))

    def difference_from(self, other: "Body") -> str | None:
        """In words, the first thing in which the bodies differ. None if they are the same."""
        for name, own in self._traits.items():
            others = other._traits[name]
            if own.shape != others.shape or not np.allclose(own, others):
                return name
        return None

    def observes_like(self, source: "Body") -> bool:
        """Whether this task is known to give every motion the observation that `source` gave it."""
        stock_form = source._task.batched_class
        if not source._task.is_known or stock_form is None:
            return False
        if any(name.startswith(GOAL_FIELDS) for name in stock_form.reset_writes):
            return False
        if self._overrides_observe() or source._overrides_observe():
            return False
        if (
            self._observer != source._observer
            or self.sizes.observations != source.sizes.observations
        ):
            return False
        return all(
            np.array_equal(getattr(self.model, name), getattr(source.model, name))
            and not self.goal_elements.get(name, np.False_).any()
            for name in _OBSERVED_FIELDS
        )

    @functools.cached_property
    def goal_elements(self) -> dict[str, Array]:
        """For each of the `GOAL_FIELDS`, a mask of its elements that the task's resets write.

        One field may hold both, as `body_pos` holds a target's place and the length of a leg.
        """
        names = [name for name in field_names.of_model() if name.startswith(GOAL_FIELDS)]
        loaded = {name: model_fields.read(self.model, name) for name in names}
        masks = {name: np.zeros(loaded[name].shape, bool) for name in names}
        env = loading.load(self._task, self.config, seed=1)
        for _ in range(_RESETS if isinstance(env, Environment) else 0):
            loading.without_terrain_upload(self._task, env, env.reset)
            for name in names:
                masks[name] |= model_fields.read(env.physics.model.ptr, name) != loaded[name]
        return masks

    def frame_skip_of(self, states: Array, controls: Array, most: int) -> int | None:
        """For how many control steps, up to `most`, the controls of a motion were held.

        Some steps are simulated, and the count that ends nearest to the next state wins. So states
        from another release of MuJoCo do as well. None if no count wins clearly, as when the body
        lies still.
        """
        steps = np.unique(np.linspace(0, len(controls) - 1, _PROBED_STEPS).astype(int))
        votes = []
        for step in steps:
            misses = self._misses(states[step], controls[step], states[step + 1], most)
            best, second_best = np.argsort(misses)[:2]
            if best and misses[best] < _CLEAR_WIN * misses[second_best]:
                votes.append(best)
        return int(np.bincount(votes).argmax()) if votes else None

    def _misses(self, start: Array, control: Array, end: Array, most: int) -> Array:
        """How far the joints are from those of `end`, after 0 to `most` control steps."""
        model = self.model
        data = self._data
        substeps = round(self.sizes.control_timestep / model.opt.timestep)
        mujoco.mj_resetData(model, data)
        data.qpos, data.qvel, data.act = np.split(start, [model.nq, model.nq + model.nv])
        data.ctrl = control
        positions = [data.qpos.copy()]
        for _ in range(most):
            mujoco.mj_step(model, data, substeps)
            positions.append(data.qpos.copy())
        return np.linalg.norm(np.array(positions) - end[: model.nq], axis=1)

    @functools.cached_property
    def _data(self) -> mujoco.MjData:
        return mujoco.MjData(self.model)

    def _overrides_observe(self) -> bool:
        return any(defines(form, "observe") for form in self._forms if form is not None)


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
