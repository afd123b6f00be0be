"""One env, on a live dm_control environment that the user may reach into and change."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array, Rows
from dmc2gym.host.libraries import Environment, MjData, MjModel
from dmc2gym.options.config import Config
from dmc2gym.sim import fast_path, loading, probing
from dmc2gym.sim.fast_path import Refusal
from dmc2gym.sim.live_env import LiveEnv
from dmc2gym.sim.live_stepping import Stepper
from dmc2gym.sim.simulator import DIVERGED, TERMINATED, Stop
from dmc2gym.tasks.batched import BatchedTask
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.suite import catalogue
from dmc2gym.tasks.suite.patches import PatchWatch
from dmc2gym.tasks.task import Task


class SingleSimulator:
    """Steps through the task's batched form while that is exact, and else through dm_control.

    `advance_one` and `observe_one` are `advance` and `observe` without the batch axis.
    """

    num_envs = 1
    textures_may_change = True

    def __init__(self, config: Config, env: Environment | None = None) -> None:
        """Run `env`, or else the task that `config` names."""
        self._config = config
        if env is None:
            self.task = probing.task_of(config)
            env = loading.load(self.task, config, config.seed)
        else:
            custom = Task(config.domain_name, config.task_name, load=None)
            self.task = probing.with_batched_form(custom, env)
        self.sizes = Sizes.measure(env)
        self._observation = np.zeros(self.sizes.observation_size)  # dm_control's latest
        self._has_warned = False
        self._start(env, config.seed)
        if self.task.load is None and config.seed is not None:
            self.seed(0, config.seed)

    def __getstate__(self) -> dict[str, Any]:
        """The rest looks into the environment's arrays, which a copy of it would not."""
        kept = ("task", "sizes", "_config", "_live", "_observation", "_has_warned")
        return {name: vars(self)[name] for name in kept}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._choose_path()

    @property
    def env(self) -> Environment:
        return self._live.env

    @property
    def is_batched(self) -> bool:
        """Whether the next step goes through the batched form."""
        self._notice_patches()
        return self._fast is not None

    def adopt(self, env: Environment) -> None:
        """Go on with another environment, which the user has put in the place of this one."""
        self.task = probing.with_batched_form(self.task, env)
        self._start(env, self._config.seed)

    def seed(self, row: int, seed: int | None) -> None:
        if self.task.reloads_for_seed:
            self._start(loading.load(self.task, self._config, seed), seed)
        else:
            self._live.reseed(seed)

    def reset(self, rows: Rows) -> None:
        self._observation = self._live.reset()
        self._watch.set_step_count(0)
        self._notice_patches()

    def advance(self, controls: Array, rows: Rows) -> tuple[Array, Stop | None]:
        reward, stop = self.advance_one(controls[0])
        return np.array([reward]), stop

    def advance_one(self, controls: Array) -> tuple[float, Stop | None]:
        self._notice_patches()
        fast = self._fast
        if fast is None:
            return self._advance_through_dm_control(controls)

        env = fast.env
        fast.controls[...] = controls
        diverged = fast.stepper.step(env._n_sub_steps)
        self._watch.set_step_count(env._step_count + 1)
        if diverged:
            return 0.0, DIVERGED
        reward = fast.form.reward(fast.fields)
        return reward, TERMINATED if fast.form.terminated(fast.fields) else None

    def observe(self, rows: Rows) -> Array:
        return self.observe_one()[None]

    def observe_one(self) -> Array:
        fast = self._fast
        if fast is None:
            return self._observation
        return np.concatenate(fast.form.observe(fast.fields))

    def scene(self, row: int) -> tuple[MjModel, MjData]:
        physics = self._live.env.physics
        return physics.model.ptr, physics.data.ptr

    def batch_to_draw(self) -> None:
        return None

    def physics_state(self) -> Array:
        """`physics.get_state()`, from arrays that were looked up beforehand where that is safe."""
        physics, fast = self._live.env.physics, self._fast
        if fast is None or physics._data is not fast.stepper.wrapped_data:
            return physics.get_state()
        return np.concatenate(fast.state_parts)

    def save(self) -> dict[str, Array]:
        self._notice_patches()
        observation = np.array(self.observe_one(), np.float64)[None]
        return self._live.save(self._live.fields_to_save()) | {"observation": observation}

    def prepare_to_load(self, arrays: dict[str, Array]) -> Callable[[], None]:
        snapshot.require(arrays, "observation", (self.sizes.observation_size,))
        model = self._live.checked_model(arrays)
        return lambda: self._load(arrays, model)

    def close(self) -> None:
        """The environment stays readable, since the user may hold its `physics`."""

    def _load(self, arrays: dict[str, Array], model: MjModel) -> None:
        self._live.load(arrays, model)
        self._observation = np.array(arrays["observation"][0], np.float64)
        self._watch.set_step_count(self.env._step_count)
        self._notice_patches()

    def _start(self, env: Environment, seed: int | None) -> None:
        self._live = LiveEnv(self.task, self._config, seed, env)
        self._choose_path()

    def _notice_patches(self) -> None:
        if self._watch.changed():
            self._choose_path()

    def _choose_path(self) -> None:
        env = self.env
        # Only dm_control's own step recolours the scene, or lets the user suppress physics errors.
        recolours = getattr(env.task, "visualize_reward", False)
        suppresses_errors = not getattr(env.physics, "_warnings_cause_exception", False)
        form = fast_path.batched_form(self.task, env)
        self._fast = None
        if isinstance(form, Refusal):
            self._warn_once(form)
        elif not recolours and not suppresses_errors:
            self._fast = _FastPath(env, form)
        self._watch = PatchWatch(env, has_batched_form=self.task.batched is not None)

    def _warn_once(self, refusal: Refusal) -> None:
        # Who gives `from_dm_env` a task class of their own expects nothing else.
        is_expected = self.task.load is None and not catalogue.is_stock_class(type(self.env.task))
        if not self._has_warned and not is_expected:
            self._has_warned = True
            refusal.warn(self.task)

    def _advance_through_dm_control(self, controls: Array) -> tuple[float, Stop | None]:
        observation, reward, stop = self._live.step(controls.astype(np.float64))
        if observation is not None:
            self._observation = observation
            self._watch.set_step_count(self.env._step_count)
        return reward, stop


class _FastPath:
    """All that a step through the batched form reads and writes, looked up once."""

    def __init__(self, env: Environment, form: BatchedTask) -> None:
        self.env = env
        self.form = form
        self.fields = fast_path.live_fields(form, env)
        self.stepper = Stepper(env.physics)
        self.controls = env.physics.data.ptr.ctrl
        self.state_parts = env.physics._physics_state_items()
