"""A private dm_control environment on which a batch's envs are reset and posed, one at a time."""

import functools

import numpy as np

from dmc2gym.common import interrupts
from dmc2gym.common.arrays import Array
from dmc2gym.host import posing
from dmc2gym.host.libraries import Environment, mujoco
from dmc2gym.sim import loading
from dmc2gym.sim.live import named_arrays
from dmc2gym.sim.saved_state import STATE
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.task import Task


class ScratchEnv:
    """Runs dm_control's own `initialize_episode`, on physics that skips what it doesn't need."""

    def __init__(self, task: Task, env: Environment, form: Form) -> None:
        self.env = env
        self.model = env.physics.model.ptr
        self.data = env.physics.data.ptr
        named_arrays.speed_up(env.physics)
        self._task = task
        self._steps_put_off = 0
        # The colours matter only in a frame, so `pose` turns this on for the while.
        self._visualize_reward = env.task.visualize_reward
        env.task.visualize_reward = False
        if form.reset_is_watched:  # a user's reset may need any of the physics
            return
        if form.reset_steps:
            env.physics.step = self._begin_stepping
        else:
            env.physics.reset = self._clear
            env.physics.after_reset = self._find_contacts

    @property
    def recolours(self) -> bool:
        """Whether `pose` colours the scene by the reward, which only the task's Python can do."""
        return self._visualize_reward

    def begin_episode(self, random: np.random.RandomState, state: Array) -> int:
        """Draw an episode's start into `state`. Return the physics steps that it still needs."""
        env = self.env
        env.task._random = random
        self._steps_put_off = 0
        loading.without_terrain_upload(self._task, env, self._initialize_episode)
        mujoco.mj_getState(self.model, self.data, state, STATE)
        return self._steps_put_off

    def pose(self, state: Array) -> None:
        """Compute what it takes to draw `state`."""
        mujoco.mj_setState(self.model, self.data, state, STATE)
        if not self._visualize_reward:
            getattr(mujoco, posing.function_for(self.model))(self.model, self.data)
            return
        mujoco.mj_forward(self.model, self.data)
        task = self.env.task
        recolour = functools.partial(task.after_step, self.env.physics)
        interrupts.run_with({(task, "_visualize_reward"): True}, recolour)

    def _initialize_episode(self) -> None:
        self.env.physics.reset()
        self.env.task.initialize_episode(self.env.physics)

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
