"""dm_control's API over one env."""

import dataclasses
import math
import numbers
from collections.abc import Mapping
from threading import get_ident
from typing import Any

import dm_env
import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common import checks
from dmc2gym.common.arrays import ALL_ROWS, Array
from dmc2gym.engine.base_env import BaseEnv
from dmc2gym.engine.single import SingleEngine, SingleStep
from dmc2gym.host.libraries import Environment, control
from dmc2gym.options.config import Config
from dmc2gym.options.keywords import RendererName
from dmc2gym.rendering import physics_render
from dmc2gym.suite.observations import Unflattener
from dmc2gym.tasks import registry
from dmc2gym.variations import benchmarks, option

_MID = dm_env.StepType.MID


def load(
    domain_name: str,
    task_name: str,
    task_kwargs: Mapping[str, Any] | None = None,
    environment_kwargs: Mapping[str, Any] | None = None,
    visualize_reward: bool = False,
    *,
    renderer: RendererName = "auto",
    variations: option.Variations = None,
    backgrounds: benchmarks.Source | None = None,
) -> "SuiteEnvironment":
    """Load a task as `dm_control.suite.load` does, with the same specs and time steps.

    Args:
        domain_name: A domain in dm_control's registries, one from `dmc2gym.register_task`, or a
            collection's, such as "tdmpc2/cheetah".
        task_name: One of its tasks.
        task_kwargs: For the task's function, such as `random` and `time_limit`.
        environment_kwargs: For dm_control's `Environment`, such as `flat_observation`.
        visualize_reward: Whether to colour the body by its reward.
        renderer: What draws for `physics.render`: "builtin", or "gl" for OpenGL. "auto" is the
            variable `DMC2GYM_RENDERER` if that is set, and else built-in whatever `MUJOCO_GL` says.
        variations: What to draw anew at each reset, as in `dmc2gym.make`.
        backgrounds: The footage of a benchmark in `variations` that needs some.

    Returns:
        A `dm_control.rl.control.Environment`, which also has `snapshot` and `restore`.

    Example:
        ```python
        from dmc2gym import suite

        env = suite.load("walker", "walk", task_kwargs={"random": 1})
        time_step = env.reset()
        time_step = env.step([0.0] * 6)
        assert env.physics.render(84, 84, camera_id=0).shape == (84, 84, 3)
        ```
    """
    config = Config.from_options(
        domain_name,
        task_name,
        environment_kwargs=environment_kwargs,
        obs_type="state",
        dtype="float64",
        episode_length=None,
        visualize_reward=bool(visualize_reward),
        renderer=renderer,
        variations=variations,
        backgrounds=backgrounds,
    )
    if registry.find(config.domain_name, config.task_name).draws_cameras:
        raise ValueError(
            f"{config.name} is not built as the suite's tasks are. Use dmc2gym.make, or call "
            "dmc2gym.suite.patch() and then dm_control.manipulation.load."
        )
    # The task's function gets these as they are, so that its own time limit ends the episodes.
    own_kwargs = dict(task_kwargs or {})
    is_seeded = isinstance(own_kwargs.get("random"), numbers.Integral)
    seed = checks.seed(own_kwargs.pop("random")) if is_seeded else None
    return SuiteEnvironment(dataclasses.replace(config, seed=seed, task_kwargs=own_kwargs))


def _of_loaded_env(name: str) -> property:
    """An attribute that is read from, and written to, the environment under the engine."""
    return property(
        lambda self: getattr(self._loaded, name),
        lambda self, value: setattr(self._loaded, name, value),
    )


class SuiteEnvironment(BaseEnv[dm_env.TimeStep], Environment):
    """A task with dm_control's API, from `dmc2gym.suite.load`."""

    _engine: SingleEngine

    # dm_control's own methods read these, and so do agents.
    _task = _of_loaded_env("_task")
    _physics = _of_loaded_env("_physics")
    _n_sub_steps = _of_loaded_env("_n_sub_steps")

    def __init__(self, config: Config) -> None:
        self._engine = SingleEngine(config)
        self._engine.simulator.take_any_time_step()
        self._loaded = self._engine.simulator.env
        self._unflatten = Unflattener(self._loaded.observation_spec())
        self._reset_next_step = True
        self._step_limit = self._loaded._own_step_limit
        varier = self._engine.varier
        scenery = None if varier is None else varier.scenery()
        physics_render.attach(self._loaded.physics, config.renderer, scenery)

    @property
    def _step_limit(self) -> float:
        return self._loaded._own_step_limit

    @_step_limit.setter
    def _step_limit(self, limit: float) -> None:
        self._loaded._own_step_limit = limit
        self._set_length(self._step_count)

    @property
    def _step_count(self) -> int:
        return self._loaded._step_count

    @_step_count.setter
    def _step_count(self, count: int) -> None:
        if self._engine.clock.is_running():
            self._go_on_from(count)
        else:
            self._engine.simulator.set_step_count(count)

    @property
    def _flat_observation(self) -> bool:
        return self._loaded._flat_observation

    @_flat_observation.setter
    def _flat_observation(self, is_flat: bool) -> None:
        self._loaded._flat_observation = is_flat
        self._unflatten = Unflattener(self._loaded.observation_spec())

    def reset(self) -> dm_env.TimeStep:
        """Start an episode.

        Returns:
            Its first time step, whose reward and discount are None.
        """
        engine = self._engine
        with engine.lock:
            self._reset_next_step = True
            self._set_length(0)
            engine.reset_one(None)
            self._reset_next_step = False
            own = engine.simulator.own_time_step
            return self._latest() if own is None or self._observes_otherwise() else own

    def step(self, action: ArrayLike) -> dm_env.TimeStep:
        """Take one control step, or start an episode if none is running.

        Args:
            action: Of shape `action_spec().shape`, in the task's own bounds.

        Returns:
            The time step, with new arrays in its observation.
        """
        engine = self._engine
        guard = engine.guard
        if get_ident() != guard.owner:
            return guard.call_as_owner(SuiteEnvironment.step, self, action)
        try:
            guard.owner_is_stepping = True
            clock = engine.clock
            if self._reset_next_step:
                return self.reset()
            if not clock.is_running():  # the user has put off the reset
                self._go_on_from(self._step_count)
            self._reset_next_step = True  # which stays so if the step fails
            step = engine.step_one(getattr(action, "continuous_actions", action), is_raw=True)
            self._reset_next_step = not clock.is_running()
            own = engine.simulator.own_time_step
            if own is not None:
                is_own = not self._observes_otherwise()
                observation = own.observation if is_own else self._unflatten(step[0])
                return self._time_step(step, observation)._replace(reward=own.reward)
            if not clock.is_running():
                return self._time_step(step, self._unflatten(step[0]))
            return dm_env.TimeStep(_MID, np.float64(step[1]), 1.0, self._unflatten(step[0]))
        finally:
            guard.owner_is_stepping = False

    def close(self) -> None:
        """Finish any video. As in dm_control, the env can still be used."""
        with self._engine.lock:
            while self._engine.listeners:
                self._engine.listeners.pop().close()

    def action_spec(self) -> dm_env.specs.BoundedArray:
        """The shape and bounds of an action.

        Returns:
            dm_control's own spec.
        """
        return self._loaded.action_spec()

    def observation_spec(self) -> dict[str, dm_env.specs.Array]:
        """The shapes of an observation's values.

        Returns:
            dm_control's own specs, in a new `OrderedDict`.
        """
        return self._loaded.observation_spec()

    def _hand_over(self) -> Environment:
        """The loaded environment, for another engine to run."""
        if self._engine.config.variations:
            raise ValueError("The variations of this env would be lost. Give them to the new one.")
        self._loaded._step_limit = self._step_limit
        return self._loaded

    def _observes_otherwise(self) -> bool:
        """Than the task does."""
        disturbances = self._engine.disturbances
        return disturbances is not None and disturbances.change_observations

    def _set_length(self, count: int) -> None:
        """dm_control compares the count with the limit only after a step, so one more is due."""
        limit = self._step_limit
        self._engine.clock.set_length(
            None if math.isinf(limit) else max(math.ceil(limit), count + 1)
        )

    def _go_on_from(self, count: int) -> None:
        self._set_length(count)
        self._engine.simulator.set_step_count(count)
        self._engine.clock.restart(ALL_ROWS, count)

    def _resume(self, arrays: dict[str, Array]) -> dm_env.TimeStep:
        is_over = arrays["terminated"][0] or arrays["truncated"][0]
        self._reset_next_step = bool(is_over or not arrays["started"][0])
        if not self._reset_next_step:
            self._go_on_from(self._step_count)
        return self._latest()

    def _latest(self) -> dm_env.TimeStep:
        step = self._engine.latest_one()
        observation = self._unflatten(step[0])
        if np.isnan(np.asarray(step[0])).all():  # it didn't fit the engine's state
            observation = self._task.get_observation(self._physics)
            if self._flat_observation:
                observation = control.flatten_observation(observation)
        if self._engine.clock.steps.item() == 0:
            return dm_env.restart(observation)
        return self._time_step(step, observation)

    def _time_step(self, step: SingleStep, observation: object) -> dm_env.TimeStep:
        _, reward, terminated, truncated, discount, _ = step
        if self._step_count >= self._step_limit:
            discount = 1.0  # at the time limit dm_control doesn't ask the task
        step_type = dm_env.StepType.LAST if terminated or truncated else _MID
        return dm_env.TimeStep(step_type, np.float64(reward), discount, observation)
