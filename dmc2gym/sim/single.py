"""One env, on a live dm_control environment that the user may reach into and change."""

from typing import Any

import numpy as np

from dmc2gym.arrays import Array, Rows
from dmc2gym.config import Config
from dmc2gym.host.libraries import control, mujoco
from dmc2gym.sim import loading
from dmc2gym.sim.simulator import Stop
from dmc2gym.tasks import catalogue, stock
from dmc2gym.tasks.kernel import Fields, Value

_RK4 = mujoco.mjtIntegrator.mjINT_RK4.value
_DIVERGED = Stop(ended=True, discount=1.0, diverged=True)
_TERMINATED = Stop(ended=True, discount=0.0, diverged=False)


class SingleSimulator:
    """Steps through the task's kernel while the task is stock, and else through dm_control."""

    num_envs = 1

    def __init__(self, config: Config) -> None:
        self._config = config
        self._load(config.seed)
        self.info = catalogue.TaskInfo.measure(self.env)

    def adopt(self, env: Any) -> None:
        self.env = env
        self._choose_path()

    def seed(self, row: int, seed: int | None) -> None:
        if self._loading_draws:
            self._load(seed)
        else:
            loading.reseed(self.env, self.env.task.random, seed)

    def reset(self, rows: Rows) -> None:
        with loading.without_terrain_upload(self.env):
            self._time_step = self.env.reset()
        self._watch.set_step_count(0)
        if self._watch.changed():
            self._choose_path()

    def advance(self, controls: Array, rows: Rows) -> tuple[Value, Stop | None]:
        if self._watch.changed():
            self._choose_path()
        kernel = self._kernel
        if kernel is None:
            return self._advance_through_dm_control(controls)

        env, model, data, fields = self.env, self._model, self._data, self._fields
        substeps, warnings_before = env._n_sub_steps, self._warnings.tobytes()
        self._controls[...] = controls
        # dm_control keeps the first half of a step computed, so that observations are current.
        if self._options.integrator == _RK4:
            mujoco.mj_step(model, data, substeps)
        else:
            mujoco.mj_step2(model, data)
            if substeps > 1:
                mujoco.mj_step(model, data, substeps - 1)
        mujoco.mj_step1(model, data)
        self._watch.set_step_count(env._step_count + 1)
        if self._warnings.tobytes() != warnings_before:
            return 0.0, _DIVERGED
        return kernel.reward(fields), _TERMINATED if kernel.terminated(fields) else None

    def observe(self, rows: Rows) -> Array:
        if self._kernel is None:
            return flatten_observation(self._time_step.observation)
        return np.concatenate(self._kernel.observe(self._fields))

    def scene(self, row: int) -> tuple[Any, Any]:
        return self.env.physics.model.ptr, self.env.physics.data.ptr

    def physics_state(self) -> Array:
        """`physics.get_state()`, from arrays that were looked up beforehand where that is safe."""
        physics = self.env._physics
        if self._kernel is None or physics._data is not self._wrapped_data:
            return physics.get_state()
        return np.concatenate(self._state_parts)

    def close(self) -> None:
        """The environment stays readable, since the user may hold its `physics`."""

    def _load(self, seed: int | None) -> None:
        config = self._config
        self._loading_draws = False
        if catalogue.lookup(config.domain_name, config.task_name) is None:
            # A user's own domain may draw from the seed while it loads. Then only loading it again
            # gives a new seed's episode.
            after_loading = loading.load(config, 0).task.random.random_sample()
            self._loading_draws = after_loading != np.random.RandomState(0).random_sample()
        self.adopt(loading.load(config, seed))

    def _choose_path(self) -> None:
        env = self.env
        model, data = self._model, self._data = self.scene(0)
        self._options, self._warnings, self._controls = model.opt, data.warning.number, data.ctrl
        self._wrapped_data, self._state_parts = env.physics.data, env.physics._physics_state_items()
        # Only dm_control's own step recolours the scene, and lets a user suppress physics errors.
        plain = not getattr(env.task, "visualize_reward", False)
        plain &= env.physics._warnings_cause_exception
        kernel = self._kernel = stock.find_kernel(env) if plain else None
        self._watch = stock.ChangeWatch(env)

        def look_up(name: str) -> Value:
            if kernel is not None and name in kernel.reset_attributes:
                return getattr(env.task, name)
            return getattr(data if hasattr(data, name) else model, name)

        self._fields = Fields(look_up)

    def _advance_through_dm_control(self, controls: Array) -> tuple[Value, Stop | None]:
        self.env._reset_next_step = False  # the engine decides when an episode is over
        try:
            time_step = self._time_step = self.env.step(controls.astype(np.float64))
        except control.PhysicsError:
            return 0.0, _DIVERGED
        self._watch.set_step_count(self.env._step_count)
        stop = Stop(True, time_step.discount, False) if time_step.last() else None
        return time_step.reward or 0.0, stop


def flatten_observation(observation: Any) -> Array:
    """Join the values of a dm_control observation into one vector, in its key order."""
    return np.concatenate([np.ravel(value) for value in observation.values()])
