"""A private dm_control environment on which a batch's envs are reset and shown, one at a time."""

from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim import loading
from dmc2gym.tasks.batched import BatchedTask

STATE = mujoco.mjtState.mjSTATE_INTEGRATION.value  # what a row of a `Batch` holds


class Workbench:
    """Runs dm_control's own `initialize_episode`, on physics that skips what it doesn't need."""

    def __init__(self, env: Any, kernel: BatchedTask) -> None:
        self.env, self.task = env, env.task
        self.model, self.data = env.physics.model.ptr, env.physics.data.ptr
        self._visualize_reward, self.task.visualize_reward = self.task.visualize_reward, False
        self._steps_put_off = 0
        if kernel.reset_steps:
            env.physics.step = self._begin_stepping
        else:
            env.physics.reset, env.physics.after_reset = self._clear, self._find_contacts

    def begin_episode(self, random: np.random.RandomState, state: Array) -> int:
        """Draw an episode's start into `state`. Return the physics steps that it still needs."""
        physics, self.task._random = self.env.physics, random
        self._steps_put_off = 0
        with loading.without_terrain_upload(self.env):
            physics.reset()
            self.task.initialize_episode(physics)
        mujoco.mj_getState(self.model, self.data, state, STATE)
        return self._steps_put_off

    def show(self, state: Array) -> None:
        mujoco.mj_setState(self.model, self.data, state, STATE)
        if not self._visualize_reward:
            mujoco.mj_fwdKinematics(self.model, self.data)
            return
        mujoco.mj_forward(self.model, self.data)
        self.task.visualize_reward = True
        self.task.after_step(self.env.physics)
        self.task.visualize_reward = False

    def _clear(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        mujoco.mj_kinematics(self.model, self.data)

    def _find_contacts(self) -> None:
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)

    def _begin_stepping(self, nstep: int) -> None:
        # dm_control's first step uses quantities from before the task placed the joints, so it is
        # taken here, where they are. The batch's threads take the rest.
        mujoco.mj_step2(self.model, self.data)
        self._steps_put_off = nstep - 1
