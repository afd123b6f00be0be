"""A private dm_control environment on which a batch's envs are reset, one at a time."""

import numpy as np

from dmc2gym.host import features
from dmc2gym.host.libraries import Environment, mujoco
from dmc2gym.sim import loading
from dmc2gym.sim.live import named_arrays
from dmc2gym.tasks.form import Form
from dmc2gym.tasks.task import Task


class ScratchEnv:
    """Runs dm_control's own `initialize_episode`, on physics that skips what it doesn't need.

    Attributes:
        settling_steps: The physics steps that the latest reset has left to the batch's threads.
    """

    def __init__(self, task: Task, env: Environment, form: Form) -> None:
        self.env = env
        self.model = env.physics.model.ptr
        self.data = env.physics.data.ptr
        self.settling_steps = 0
        named_arrays.speed_up(env.physics)
        self._task = task
        # A user's reset may need any of the physics, and so may the reward that colours the body.
        needs_all = form.reset_is_watched or env.task.visualize_reward
        if needs_all or features.has_bookkeeping(self.model):
            return
        if form.reset_steps:
            env.physics.step = self._begin_stepping
        elif not features.forward_writes_warm_start():
            env.physics.reset = self._clear
            env.physics.after_reset = self._find_contacts

    def begin_episode(self, random: np.random.RandomState) -> None:
        """Draw an episode's start into `data`, up to the `forward` that ends dm_control's reset."""
        self.env.task._random = random
        loading.without_terrain_upload(self._task, self.env, self._initialize_episode)

    def _initialize_episode(self) -> None:
        self.env.physics.reset()
        self.env.task.initialize_episode(self.env.physics)

    def _clear(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        mujoco.mj_kinematics(self.model, self.data)

    def _find_contacts(self) -> None:
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)

    def _begin_stepping(self, nstep: int = 1) -> None:
        # dm_control's first step uses quantities from before the task placed the joints, so it is
        # taken here, where they are. The batch's threads take the rest.
        mujoco.mj_step2(self.model, self.data)
        self.settling_steps = nstep - 1
