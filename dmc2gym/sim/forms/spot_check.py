"""Holding a user's form to its task now and then, for as long as the env runs.

A trial sees a few states. A disagreement may show only late in an episode, or late in training.
"""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import Environment, Physics, control
from dmc2gym.sim.forms import form_checks
from dmc2gym.sim.forms.form_checks import Outcome
from dmc2gym.sim.saved_state import state_of
from dmc2gym.sim.simulator import TERMINATED, Stop, repeat
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.task import Task
from dmc2gym.tasks.written.definition import definition_of

# Work is counted in steps of one env. A check costs up to some 200 of the cheapest, and a call 5.
_WORK_OF_A_CALL = 5
_WORK_BETWEEN_CHECKS = 24001  # a prime, so that checks fall on ever other steps of an episode


class Schedule:
    """Due at the first step, and then at intervals that double, up to a limit."""

    def __init__(self) -> None:
        self.checks = 0
        self._interval = float(_WORK_OF_A_CALL)
        self._work_left = 0.0

    def is_due(self, envs_per_thread: float = 1) -> bool:
        """Call it once for each step."""
        self._work_left -= _WORK_OF_A_CALL + envs_per_thread
        if self._work_left > 0:
            return False
        self.checks += 1
        self._work_left = self._interval
        self._interval = min(2 * self._interval, _WORK_BETWEEN_CHECKS)
        return True

    def hasten(self) -> None:
        """Check the next step, since something that the task reads has changed."""
        self._work_left = 0.0


class BatchCheck(Schedule):
    """Takes a step of one env a second time, on `env` and through the task's own methods.

    Make it before the batch first resets. When it `is_due`, give `env` the model, the attributes
    and the state of one row, and call `replay`. After the batch's step, call `compare`.
    """

    def __init__(self, task: Task, env: Environment, form: Form) -> None:
        super().__init__()
        self._task = task
        self._env = env
        self._form = form
        self._expected: Outcome | None = None
        definition = definition_of(env.task)
        own_state = {} if definition is None else definition.own_state
        # The user may hold these too, but each env of the batch has a copy.
        self._arrays_as_loaded = [
            (name, array, array.tobytes())
            for name in form.reset_attributes
            if isinstance(array := vars(env.task).get(name), np.ndarray) and name not in own_state
        ]

    def is_due(self, envs_per_thread: float = 1) -> bool:
        for name, array, contents in self._arrays_as_loaded:
            if array.tobytes() != contents:
                raise RuntimeError(
                    f"The array that {self._task.name} was given as task.{name} has been edited, "
                    "but each env of a batch has its own copy. Make the envs again, or have the "
                    "task and its form both read the array from a global or a closure."
                )
        return super().is_due(envs_per_thread)

    def replay(self, controls: Array, repeats: int) -> None:
        """Take an agent step of `repeats` control steps."""
        self._expected = None
        physics = self._env.physics
        latest: list[Outcome] = []

        def take_control_step() -> tuple[float, Stop | None]:
            physics.set_control(controls)
            Physics.step(physics, self._env._n_sub_steps)  # a batch may have replaced its own
            found = form_checks.form_outcome(self._form, self._env)
            own, fault = form_checks.hold_to_task(found, self._env, form_checks.LOOSE_ROUNDING)
            self._raise_if(fault)
            if self._form.updates:
                self._env.task.update(physics)
                own = own._replace(observation=form_checks.own_outcome(self._env).observation)
            latest[:] = [own]
            return own.reward, None if own.discount is None else TERMINATED

        try:
            with physics.check_invalid_state():
                features.forward_keeping_state(physics.model.ptr, physics.data.ptr)
            total, _ = repeat(take_control_step, repeats)
        except control.PhysicsError:  # which the batch's own step reports
            return
        self._expected = latest[0]._replace(reward=total)

    def compare(self, state: Array, observation: Array, reward: float, terminated: bool) -> None:
        """Hold the row's results to those of `replay`. `state` is its `mjSTATE_INTEGRATION`."""
        # From another state, the results could differ through no fault of the form.
        if self._expected is None or not np.array_equal(state, state_of(self._env.physics)):
            return
        found = Outcome(observation, reward, 0.0 if terminated else None)
        rounding = form_checks.LOOSE_ROUNDING
        self._raise_if(form_checks.find_difference(found, self._expected, self._env, rounding))

    def _raise_if(self, fault: str | None) -> None:
        if fault:
            raise RuntimeError(
                f"{self._task.name} can't go on as a batch: {self._form.name} disagrees with it "
                f"{self._env.physics.time():.6g} s into an episode, where {fault}. Earlier steps "
                "may have been wrong too. If you have patched the task, make the envs again. Else "
                "mend the form, or register the task without it."
            )
