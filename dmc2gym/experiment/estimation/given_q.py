"""The user's own Q-function, asked about the logged episodes."""

import inspect
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common.arrays import Array
from dmc2gym.engine.actions import as_array
from dmc2gym.experiment.estimation.logged import Logged

QFunction: TypeAlias = Callable[..., ArrayLike]


class GivenQ:
    """Has the methods of `FittedQ`. `own_actions` are the policy's, from `Logged.draw_actions`."""

    def __init__(
        self, logged: Logged, own_actions: Array, q_function: QFunction, horizon: int
    ) -> None:
        self._logged = logged
        self._own_actions = own_actions
        self._q_function = q_function
        self._horizon = horizon
        self._takes_steps_left = self.takes_steps_left(q_function)

    @staticmethod
    def takes_steps_left(q_function: QFunction) -> bool:
        # A PyTorch module takes any arguments, and hands them to its `forward`.
        signature = inspect.signature(getattr(q_function, "forward", q_function))
        return "steps_left" in signature.parameters

    def first_values(self) -> Array:
        """V at the episodes' starts."""
        return self._own_values(steps=1)[:, 0]

    def values(self, steps: int) -> tuple[Array, Array]:
        """Q of the logged actions, and V."""
        return self._ask(self._logged.actions, steps), self._own_values(steps)

    def _own_values(self, steps: int) -> Array:
        return np.mean([self._ask(drawn, steps) for drawn in self._own_actions], axis=0)

    def _ask(self, actions: Array, steps: int) -> Array:
        count = len(actions)
        values = np.empty((count, steps))
        for step in range(steps):
            observations = self._logged.observations_at(step)
            keywords = {"steps_left": self._horizon - step} if self._takes_steps_left else {}
            given = self._q_function(observations, actions[:, step].copy(), **keywords)
            is_column = np.shape(given) == (count, 1)  # as a critic's last layer gives it
            shape = (count, 1) if is_column else (count,)
            values[:, step] = as_array(given, shape, "q_function's result").ravel()
        if not np.isfinite(values[self._logged.is_real[:, :steps]]).all():
            raise ValueError("The q_function gave NaN or infinity. It must give finite values.")
        return values
