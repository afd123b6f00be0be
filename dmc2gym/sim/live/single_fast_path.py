"""The steps of a live dm_control environment, taken through its task's batched form."""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Environment, mujoco
from dmc2gym.sim import simulator
from dmc2gym.sim.compiled import choice, outcomes
from dmc2gym.sim.compiled.outcomes import StepArrays
from dmc2gym.sim.forms import fast_path, form_checks
from dmc2gym.sim.forms.form_checks import Outcome
from dmc2gym.sim.forms.spot_check import Schedule
from dmc2gym.sim.live.live_stepping import Stepper
from dmc2gym.sim.reward_colours import RewardColours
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
        self._mat_rgba = model.mat_rgba
        self._colours = RewardColours(model) if env.task.visualize_reward else None
        self._compile()
        self._infos: Array | None = None  # of the latest step, if that was compiled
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

    def infos_of_step(self) -> Array:
        """Right after `advance`, as doubles."""
        if self._infos is not None:
            return self._infos.copy()
        return np.concatenate([*self._form.infos(self._fields), np.zeros(0)])

    def _follow_form(self, schedule: Schedule) -> None:
        """Compile a user's form again if something that it reads has changed."""
        if self._form.is_stale():
            self._form.refresh()
            self._compile()
            schedule.hasten()

    def _compile(self) -> None:
        self._latest: StepArrays | None = None
        compiled = choice.try_compiling(self._form, self._env, is_live=True)
        if compiled is None:
            return
        from dmc2gym.sim.compiled import native_task  # it needs the extension

        model, data = self._env.physics.model.ptr, self._env.physics.data.ptr
        latest = StepArrays(1, compiled.observation_size, compiled.info_size)
        self._arrays = [
            latest.times if name == "time" else np.asarray(getattr(self._fields, name))[None]
            for name in compiled.array_names
        ]
        workspace = native_task.Workspace(model._address, data._address)
        self._task = native_task.make_task(
            model, compiled, self._arrays, [workspace], latest, self._substeps
        )
        self._observation = latest.observations[0]
        self._latest_infos = latest.infos[0]
        self._latest = latest

    def _take_checked_step(self) -> tuple[float, Stop | None]:
        """A control step. If the task's own methods disagree with it, they take over."""
        self._checked_observation, reward, stop = self._advance(1)
        if self._checked_observation is None:
            return reward, stop
        found = Outcome(self._checked_observation, reward, None if stop is None else 0.0)
        if self._form.updates:  # the own state has moved on since the reward
            found = form_checks.form_outcome(self._form, self._env)
        own, fault = form_checks.hold_to_task(found, self._env, form_checks.LOOSE_ROUNDING)
        if fault is None:
            return reward, stop
        reason = f"{self._form.name} has come to disagree with it ({fault}), and may have before"
        fast_path.withdraw(self._env, reason)
        self._checked_observation = own.observation
        if self._form.updates:
            return reward, stop
        return own.reward, None if own.discount is None else TERMINATED._replace(
            discount=own.discount
        )

    def _advance(self, repeats: int) -> tuple[Array | None, float, Stop | None]:
        latest = self._latest
        if latest is None:
            return self._advance_in_python(repeats)
        outcome = self._task.step_live(repeats)
        if outcome == outcomes.NEEDS_PYTHON:
            return self._advance_in_python(repeats)
        if outcome == outcomes.FAILED:
            raise mujoco.FatalError(self._task.latest_error())
        if self._colours is not None:
            self._colours.show(self._mat_rgba, latest.last_rewards.item())
        self._infos = self._latest_infos
        reward = latest.rewards.item()
        if outcome == outcomes.GOES_ON:
            return self._observation, reward, None
        if outcome == outcomes.TERMINATED:
            return self._observation, reward, TERMINATED._replace(steps=latest.steps.item())
        return None, reward, DIVERGED._replace(steps=latest.steps.item())

    def _advance_in_python(self, repeats: int) -> tuple[Array | None, float, Stop | None]:
        self._infos = None
        reward, stop = simulator.repeat(self._take_control_step, repeats)
        return None if stop and stop.diverged else self.observe(), reward, stop

    def _take_control_step(self) -> tuple[float, Stop | None]:
        if self._stepper.step(self._substeps):
            return 0.0, DIVERGED
        reward = float(self._form.reward(self._fields))
        if self._colours is not None:
            self._colours.show(self._mat_rgba, reward)
        stop = TERMINATED if self._form.terminated(self._fields) else None
        if self._form.updates:
            self._env.task.set_own_state(self._form.next_state(self._fields))
        return reward, stop
