"""The steps of a live dm_control environment, taken through its task's batched form."""

import functools

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import native_mujoco
from dmc2gym.host.libraries import Environment, MjModel, mujoco, suite
from dmc2gym.sim import simulator
from dmc2gym.sim.compiled import choice, outcomes
from dmc2gym.sim.forms import fast_path, form_checks
from dmc2gym.sim.forms.form_checks import Outcome
from dmc2gym.sim.forms.spot_check import Schedule
from dmc2gym.sim.live.live_stepping import RK4, Stepper
from dmc2gym.sim.simulator import DIVERGED, TERMINATED, Stop
from dmc2gym.tasks.form import Form


class SingleFastPath:
    """All that a step reads and writes, looked up once. It is good until `env` is patched."""

    def __init__(self, env: Environment, form: Form) -> None:
        model, data = env.physics.model.ptr, env.physics.data.ptr
        self.wrapped_data = env.physics.data
        self.state_parts = env.physics._physics_state_items()
        self._env = env
        self._form = form
        self._fields = fast_path.live_fields(form, env)
        self._substeps = env._n_sub_steps
        self._stepper = Stepper(env.physics)
        self._controls = data.ctrl
        self._options = model.opt
        self._colours = _RewardColours(model) if env.task.visualize_reward else None
        self._compile()
        self._schedule: Schedule | None = None
        if form.is_users:  # on the env, since a reset that sets an attribute replaces this object
            self._schedule = vars(env).setdefault("_spot_checks", Schedule())
            self._schedule.hasten()

    def advance(self, controls: Array, repeats: int) -> tuple[Array | None, float, Stop | None]:
        """Return the flat observation, which is None after a divergence, and the summed reward."""
        self._controls[...] = controls
        if self._schedule is not None:
            self._follow_form(self._schedule)
            if self._schedule.is_due():
                reward, stop = simulator.repeat(self._take_checked_step, repeats)
                return self._checked_observation, reward, stop
        return self._advance(repeats)

    def observe(self) -> Array:
        if self._schedule is not None:
            self._follow_form(self._schedule)
        return np.concatenate(self._form.observe(self._fields))

    def _follow_form(self, schedule: Schedule) -> None:
        """Compile a user's form again if something that it reads has changed."""
        if self._form.is_stale():
            self._form.refresh()
            self._compile()
            schedule.hasten()

    def _compile(self) -> None:
        env = self._env
        self._compiled = choice.try_compiling(self._form, env, num_envs=1, is_live=True)
        if self._compiled is not None:
            model, data = env.physics.model.ptr, env.physics.data.ptr
            self._compiled.bind(self._fields)
            self._observation = self._compiled.observations[0]
            self._guard = mujoco.batch.Batch(_empty_model(), 1, 1)
            addresses = native_mujoco.batch_address(self._guard), model._address, data._address
            self._step_natively = functools.partial(self._compiled.native.step_live, *addresses)

    def _take_checked_step(self) -> tuple[float, Stop | None]:
        """A control step. If the task's own methods disagree with it, they take over."""
        self._checked_observation, reward, stop = self._advance(1)
        if self._checked_observation is None:
            return reward, stop
        found = Outcome(self._checked_observation, reward, None if stop is None else 0.0)
        own, fault = form_checks.hold_to_task(found, self._env, form_checks.LOOSE_ROUNDING)
        if fault is None:
            return reward, stop
        reason = f"{self._form.name} has come to disagree with it ({fault}), and may have before"
        fast_path.withdraw(self._env, reason)
        self._checked_observation = own.observation
        return own.reward, None if own.discount is None else TERMINATED._replace(
            discount=own.discount
        )

    def _advance(self, repeats: int) -> tuple[Array | None, float, Stop | None]:
        compiled = self._compiled
        if compiled is None:
            return self._advance_in_python(repeats)
        outcome = self._step_natively(repeats, self._substeps, self._options.integrator != RK4)
        if outcome == outcomes.NEEDS_PYTHON:
            return self._advance_in_python(repeats)
        if outcome == outcomes.FAILED:
            raise mujoco.FatalError(self._guard.error(0))
        if self._colours is not None:
            self._colours.show(compiled.last_rewards.item())
        reward = compiled.rewards.item()
        if outcome == outcomes.GOES_ON:
            return self._observation, reward, None
        if outcome == outcomes.TERMINATED:
            return self._observation, reward, TERMINATED._replace(steps=compiled.steps.item())
        return None, reward, DIVERGED._replace(steps=compiled.steps.item())

    def _advance_in_python(self, repeats: int) -> tuple[Array | None, float, Stop | None]:
        reward, stop = simulator.repeat(self._take_control_step, repeats)
        return None if stop and stop.diverged else self.observe(), reward, stop

    def _take_control_step(self) -> tuple[float, Stop | None]:
        if self._stepper.step(self._substeps):
            return 0.0, DIVERGED
        reward = float(self._form.reward(self._fields))
        if self._colours is not None:
            self._colours.show(reward)
        return reward, TERMINATED if self._form.terminated(self._fields) else None


class _RewardColours:
    """dm_control's `visualize_reward`: some materials blend into their highlights."""

    def __init__(self, model: MjModel) -> None:
        def ids(names: list[str]) -> Array:
            return np.array([model.material(name).id for name in names])

        self._rgba = model.mat_rgba
        self._shown = ids(suite.base._MATERIALS)
        self._plain_and_bright = np.array([ids(suite.base._DEFAULT), ids(suite.base._HIGHLIGHT)])

    def show(self, reward: float) -> None:
        brightness = np.float64(min(max(reward, 0.0), 1.0) ** 4)
        both = self._rgba.take(self._plain_and_bright, axis=0)
        self._rgba[self._shown] = brightness * both[1] + (1.0 - brightness) * both[0]


@functools.cache
def _empty_model() -> MjModel:
    return MjModel.from_xml_string('<mujoco><size memory="1K"/></mujoco>')
