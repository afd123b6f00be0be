"""One env, on a live dm_control environment that the user may reach into and change."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array, Rows
from dmc2gym.host.libraries import control, mujoco
from dmc2gym.options.config import Config
from dmc2gym.sim import loading
from dmc2gym.sim.model_edits import ModelEdits
from dmc2gym.sim.simulator import Stop
from dmc2gym.sim.single_state import SingleState
from dmc2gym.tasks import registry, stock
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.sizes import Sizes, named_leaves

_RK4 = mujoco.mjtIntegrator.mjINT_RK4.value
_DIVERGED = Stop(ended=True, discount=1.0, diverged=True)
_TERMINATED = Stop(ended=True, discount=0.0, diverged=False)


class SingleSimulator:
    """Steps through the task's kernel while the task is stock, and else through dm_control."""

    num_envs = 1

    def __init__(self, config: Config, env: Any = None) -> None:
        """Runs `env`, or else the task that `config` names."""
        self._config = config
        self._users_model = None if env is None else copy.copy(env.physics.model.ptr)
        self._loading_draws = False
        # Edits can be told from defaults only in a model that loads the same every time.
        self.saves_whole_model = registry.find(config.domain_name, config.task_name).sizes is None
        if env is None and self.saves_whole_model:
            # A user's own domain may draw from the seed while it loads. Then only loading it again
            # gives a new seed's episode.
            after_loading = loading.generator_of(loading.load(config, 0)).random_sample()
            self._loading_draws = after_loading != np.random.RandomState(0).random_sample()
        self.adopt(loading.load(config, config.seed) if env is None else env)
        self.info = Sizes.measure(self.env)
        self._observation = np.zeros(self.info.observation_size)  # dm_control's latest
        if env is not None and config.seed is not None:
            self.seed(0, config.seed)

    def __getstate__(self) -> dict[str, Any]:
        """dm_control's `Physics` pickles its model and data whole, but no attribute set on it."""
        kept = ("_config", "_users_model", "_loading_draws", "_observation", "saves_whole_model")
        edits = self._state and self._state.edits
        attributes = {k: v for k, v in vars(self.env.physics).items() if not k.startswith("_")}
        return {name: vars(self)[name] for name in (*kept, "info", "env")} | {
            "physics_attributes": attributes,
            "edits": edits,
            "was_reloaded": edits and edits.model is not self.env.physics.model.ptr,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(state["env"].physics).update(state.pop("physics_attributes"))
        edits, was_reloaded = state.pop("edits"), state.pop("was_reloaded")
        vars(self).update(state)
        if edits is not None:
            edits.follow(self._model_loader()() if was_reloaded else self.env.physics.model.ptr)
        self.adopt(self.env, edits)

    def adopt(self, env: Any, edits: ModelEdits | None = None) -> None:
        self.env = env
        self._choose_path()
        self._state = None
        if isinstance(env, control.Environment):
            self._state = SingleState(env, self._model_loader(), edits)

    def seed(self, row: int, seed: int | None) -> None:
        if self._loading_draws:
            self.adopt(loading.load(self._config, seed))
        else:
            loading.reseed(self.env, loading.generator_of(self.env), seed)

    def reset(self, rows: Rows) -> None:
        with loading.without_terrain_upload(self.env):
            self._observation = flatten_observation(self.env.reset().observation)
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
            return self._observation
        return np.concatenate(self._kernel.observe(self._fields))

    def scene(self, row: int) -> tuple[Any, Any]:
        return self.env.physics.model.ptr, self.env.physics.data.ptr

    def physics_state(self) -> Array:
        """`physics.get_state()`, from arrays that were looked up beforehand where that is safe."""
        physics = self.env.physics
        if self._kernel is None or physics._data is not self._wrapped_data:
            return physics.get_state()
        return np.concatenate(self._state_parts)

    def save(self) -> dict[str, Array]:
        if self._watch.changed():
            self._choose_path()
        observation = np.array(self.observe(0), np.float64)[None]
        fields = stock.reset_writes(self.env)
        return self._get_state().save(self.saves_whole_model, fields) | {"observation": observation}

    def load(self, arrays: dict[str, Array]) -> None:
        snapshot.require(arrays, "observation", (self.info.observation_size,))
        self._get_state().load(arrays)
        self._observation = np.array(arrays["observation"][0], np.float64)
        self._watch.set_step_count(int(arrays["control_steps"][0]))
        if self._watch.changed():
            self._choose_path()

    def close(self) -> None:
        """The environment stays readable, since the user may hold its `physics`."""

    def _get_state(self) -> SingleState:
        if self._state is None:
            raise TypeError(
                f"A {type(self.env).__name__} keeps state of its own that a snapshot can't hold. "
                "Snapshots need a dm_control.rl.control.Environment."
            )
        return self._state

    def _model_loader(self) -> Callable[[], Any]:
        config, pristine = self._config, self._users_model
        if pristine is not None:
            return lambda: pristine
        return lambda: loading.load(config, config.seed).physics.model.ptr

    def _choose_path(self) -> None:
        env = self.env
        model, data = self._model, self._data = self.scene(0)
        self._options, self._warnings, self._controls = model.opt, data.warning.number, data.ctrl
        self._wrapped_data, self._state_parts = env.physics.data, env.physics._physics_state_items()
        # Only dm_control's own step recolours the scene, and lets a user suppress physics errors.
        plain = not getattr(env.task, "visualize_reward", False)
        plain &= getattr(env.physics, "_warnings_cause_exception", False)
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
            time_step = self.env.step(controls.astype(np.float64))
        except control.PhysicsError:
            return 0.0, _DIVERGED
        self._watch.set_step_count(self.env._step_count)
        self._observation = flatten_observation(time_step.observation)
        stop = Stop(True, time_step.discount, False) if time_step.last() else None
        return time_step.reward or 0.0, stop


def flatten_observation(observation: Any) -> Array:
    """Join the values of a dm_control observation into one vector, in its key order."""
    return np.concatenate([np.ravel(leaf) for leaf in named_leaves(observation).values()])
