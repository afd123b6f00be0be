"""A batched form in NumPy, over physics that takes one control step at a time."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.sim.batch.state import BatchState
from dmc2gym.sim.compiled.outcomes import DIVERGED, GOES_ON, TERMINATED
from dmc2gym.sim.simulator import Arrival, repeat_in_batch
from dmc2gym.tasks.batched import Fields, Value
from dmc2gym.tasks.form import Form


class Physics(Protocol):
    """In Python or native. Each method takes the numbers of some envs, and fills `outputs`."""

    def take_control_step(self, envs: Array) -> None: ...

    def arrive(self, envs: Array, how: Arrival) -> None: ...

    def begin_episodes(self, envs: Array, settling_steps: int) -> None: ...


class NumpyForm:
    """Fills `state.latest` as the compiled programs would.

    Args:
        state: It gains an output for each field of `MjData` that the form reads.
        form: The batched form.
        inspect: Computes such a field from the state, for the envs that it is given.
    """

    def __init__(
        self, state: BatchState, form: Form, inspect: Callable[[Array, str], Array]
    ) -> None:
        self._state = state
        self._form = form
        # No step has been taken with this form, so a run on zeros tells what it reads.
        self._inspect: Callable[[Array, str], Array] = lambda envs, name: state.room_for(name)
        with np.errstate(all="ignore"):
            for method in form.step_methods():
                method(self.fields(state.numbers(slice(0, 1))))
        self._inspect = inspect

    def advance(
        self, physics: Physics, envs: Array, repeats: Array, between_steps: Callable[[], None]
    ) -> None:
        latest = self._state.latest

        def take_control_step(going: Array, number: int) -> tuple[Array, Array]:
            between_steps()
            stepping = envs[going]
            physics.take_control_step(stepping)
            is_sound = latest.outcomes[stepping] != DIVERGED
            sound = stepping[is_sound]
            latest.last_rewards[sound], latest.outcomes[sound] = self._judge(sound)
            self._update(sound)
            rewards = np.where(is_sound, latest.last_rewards[stepping], 0.0)
            return rewards, latest.outcomes[stepping] != GOES_ON

        latest.rewards[envs], latest.steps[envs] = repeat_in_batch(take_control_step, repeats)
        self._observe(envs[latest.outcomes[envs] != DIVERGED])

    def follow(self, envs: Array) -> None:
        """The envs have come to their states other than by a step."""
        latest = self._state.latest
        latest.last_rewards[envs], latest.outcomes[envs] = self._judge(envs)
        self._observe(envs)

    def fields(self, envs: Array) -> Fields:
        """Copies, which a form may do with as it likes."""
        return Fields(lambda name: np.moveaxis(self._values(name)[envs], 0, -1))

    def _judge(self, envs: Array) -> tuple[Value, Value]:
        if not len(envs):
            return 0.0, GOES_ON
        fields = self.fields(envs)
        with np.errstate(all="ignore"):  # envs that never started may divide by zero
            terminated = self._form.terminated(fields)
            outcomes = GOES_ON if terminated is None else np.where(terminated, TERMINATED, GOES_ON)
            return self._form.reward(fields), outcomes

    def _update(self, envs: Array) -> None:
        if not (self._form.updates and len(envs)):
            return
        with np.errstate(all="ignore"):
            next_state = self._form.next_state(self.fields(envs))
        for name, piece in next_state.items():
            values = self._state.attributes.values[name]
            values[envs] = piece.T.reshape(len(envs), *values.shape[1:])

    def _observe(self, envs: Array) -> None:
        if not len(envs):
            return
        latest = self._state.latest
        fields = self.fields(envs)
        with np.errstate(all="ignore"):
            latest.observations[envs] = np.concatenate(self._form.observe(fields)).T
            if infos := self._form.infos(fields):
                latest.infos[envs] = np.concatenate(infos).T

    def _values(self, name: str) -> Array:
        state = self._state
        if name in state.parts:
            return state.parts[name]
        if not state.is_of_data(name):
            return state.constants(name)
        if name not in state.outputs:
            values = state.room_for(name)
            values[:] = self._inspect(state.numbers(slice(None)), name)
            state.outputs[name] = values
        return state.outputs[name]
