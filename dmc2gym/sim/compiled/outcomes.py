"""What came of each env's latest agent step, in the arrays that `native/task.h` fills."""

import numpy as np

from dmc2gym.common.arrays import Array

FAILED = -2  # MuJoCo raised an error in a live env
NEEDS_PYTHON = -1  # the user has given MuJoCo a callback, or is profiling it
GOES_ON = 0
TERMINATED = 1
DIVERGED = 2


class StepArrays:
    """Each has a row for each env.

    Attributes:
        states: MuJoCo's `mjSTATE_INTEGRATION`. None for a live env, whose `MjData` has it.
        times: As the compiled programs read it.
        steps: The control steps that were taken; 0 after a reset.
        rewards: Their sum.
        last_rewards: That of the present state.
        outcomes: One of the numbers above.
        observations: They stay as they were for an env that diverged.
        infos: Those of the form, as doubles. Likewise.
        is_unsound: Whether the physics blew up in the reset, which the next step will report.
    """

    def __init__(
        self, num_envs: int, observation_size: int, info_size: int, states: Array | None = None
    ) -> None:
        self.states = states
        self.times = np.zeros(num_envs)
        self.steps = np.zeros(num_envs, np.int64)
        self.rewards = np.zeros(num_envs)
        self.last_rewards = np.zeros(num_envs)
        self.outcomes = np.zeros(num_envs, np.int8)
        self.observations = np.zeros((num_envs, observation_size))
        self.infos = np.zeros((num_envs, info_size))
        self.is_unsound = np.zeros(num_envs, bool)
