"""What a loop asks of a learning algorithm."""

from collections.abc import Mapping
from typing import Any, Protocol, SupportsFloat

from dmc2gym.experiment.policies import PolicyOutput
from dmc2gym.experiment.transition import Transition


class Agent(Protocol):
    """Any object with these two methods. It need not inherit from anything."""

    # `obs` is an array or a dict, as `obs_type` decides, and an agent declares the one it takes.
    def act(self, obs: Any, /) -> PolicyOutput:
        """Choose an action for each env.

        Args:
            obs: Shape `(num_envs, *obs_shape)`, or a dict of such arrays. It is the agent's own
                copy.

        Returns:
            Actions of shape `(num_envs, action_size)`, or a pair of those and their densities.
        """

    def observe(self, transition: Transition, /) -> Mapping[str, SupportsFloat] | None:
        """Learn from the step that the actions led to.

        Args:
            transition: A row for each env. The agent may keep or change its arrays.

        Returns:
            Metrics to log, each of them one number, or None.
        """


def check_agent(agent: object) -> None:
    for method in ("act", "observe"):
        if not callable(getattr(agent, method, None)):
            raise TypeError(f"The agent needs act(obs) and observe(transition), got {agent!r}.")
