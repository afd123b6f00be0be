"""A batch's physics through MuJoCo's Python functions, one env after another.

It serves where the native engine can't, and the tests hold that engine to it.
"""

import copy
import functools
from collections.abc import Callable

import numpy as np

from dmc2gym.common import interrupts
from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import MjData, mujoco
from dmc2gym.sim.batch.state import BatchState
from dmc2gym.sim.compiled.outcomes import DIVERGED, GOES_ON
from dmc2gym.sim.live import live_stepping
from dmc2gym.sim.saved_state import NO_ACTUATION, STATE
from dmc2gym.sim.simulator import Arrival, stack
from dmc2gym.tasks import touches


class PythonPhysics:
    """Its methods take the numbers of some envs, and do what those of `native/task.h` do."""

    def __init__(self, state: BatchState, substeps: int) -> None:
        self._state = state
        self._substeps = substeps
        self._model = state.models.scratch
        self._data = MjData(self._model)

    def take_control_step(self, envs: Array) -> None:
        latest = self._state.latest
        for env in envs.tolist():
            is_sound = not latest.is_unsound[env] and self._work_on(env, self._step)
            latest.is_unsound[env] = False
            latest.outcomes[env] = GOES_ON if is_sound else DIVERGED

    def arrive(self, envs: Array, how: Arrival) -> None:
        computations: dict[Arrival, Callable[[MjData], None]] = {
            Arrival.AS_BY_A_STEP: functools.partial(mujoco.mj_step1, self._model),
            Arrival.AS_BY_FORWARD: functools.partial(mujoco.mj_forward, self._model),
            Arrival.AS_BY_A_RESET: self._sense_without_actuators,
        }
        compute = computations[how]
        keeps_state = how is Arrival.AS_BY_A_STEP
        for env in envs.tolist():
            self._state.latest.is_unsound[env] = not self._work_on(env, compute, keeps_state)

    def begin_episodes(self, envs: Array, settling_steps: int) -> None:
        def begin(data: MjData) -> None:
            if settling_steps:
                start = data.time
                mujoco.mj_step(self._model, data, settling_steps)
                data.time = start
            self._sense_without_actuators(data)

        self._state.latest.steps[envs] = 0
        for env in envs.tolist():
            self._state.latest.is_unsound[env] = not self._work_on(env, begin)

    def inspect(self, envs: Array, name: str) -> Array:
        values = []
        for env in envs.tolist():
            data = self._load(env)
            if self._state.datas:
                data = copy.copy(data)
            live_stepping.compute_everything(self._model, data)
            values.append(np.array(touches.read_data(data, name)))
        return stack(name, values)

    def pose(self, env: int) -> MjData:
        """All that it takes to draw an env, whose model is then the scratch model."""
        data = self._load(env)
        if not self._state.datas:
            getattr(mujoco, features.posing_function(self._model))(self._model, data)
        return data

    def _work_on(self, env: int, work: Callable[[MjData], None], keeps_state: bool = False) -> bool:
        """Return whether MuJoCo neither failed nor warned."""
        state = self._state
        data = self._load(env)
        data.warning.number[:] = 0
        try:
            work(data)
        except mujoco.FatalError:
            mujoco.mj_resetData(self._model, data)  # its stack is in use
            return False
        if not keeps_state:
            mujoco.mj_getState(self._model, data, state.physics[env], STATE)
        if data.warning.number.any():
            return False
        state.parts["sensordata"][env] = data.sensordata
        for name, values in state.outputs.items():
            values[env] = touches.read_data(data, name)
        return True

    def _load(self, env: int) -> MjData:
        state = self._state
        data = state.datas[env] if state.datas else self._data
        state.models.show(env)
        mujoco.mj_setState(self._model, data, state.physics[env], STATE)
        data.sensordata[:] = state.parts["sensordata"][env]
        return data

    def _step(self, data: MjData) -> None:
        if self._state.datas:
            live_stepping.take_substeps(self._model, data, self._substeps)
        else:
            mujoco.mj_step(self._model, data, self._substeps)
            mujoco.mj_step1(self._model, data)

    def _sense_without_actuators(self, data: MjData) -> None:
        options = self._model.opt
        flags = options.disableflags

        def sense() -> None:
            options.disableflags = flags | NO_ACTUATION
            mujoco.mj_forward(self._model, data)

        interrupts.run_then(sense, lambda: setattr(options, "disableflags", flags))
