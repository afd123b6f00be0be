"""Tensorforce: an `Environment` for one agent, and one for several."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array, take
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.envs.factory import make_multiagent
from dmc2gym.envs.selective import SelectiveEnvs

try:
    import tensorforce
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"The Tensorforce adapter needs the package {error.name!r}. Tensorforce's own "
        "requirements can't be met; docs/frameworks.md has a recipe that installs it.",
        name=error.name,
    ) from error

__all__ = ["Environment", "MultiAgentEnvironment"]

_TIME_OUT = 2  # in Tensorforce's `terminal`, where 1 is a true end
_DEFAULTS: dict[str, Any] = {"channels_first": False}  # as its convolutions assume


class Environment(tensorforce.Environment):
    """A suite task with the options of `dmc2gym.make_vec`, but with channels last by default.

    It is vectorizable: after `reset(num_parallel=n)` it runs `n` episodes as one batch.
    """

    def __init__(self, domain_name: str, task_name: str | None = None, **options: Any) -> None:
        super().__init__()
        self._task, self._options = (domain_name, task_name), _DEFAULTS | options
        self._envs = SelectiveEnvs(*self._task, 1, self._options)
        self._running: Array = np.arange(0)
        self._is_parallel = False

    def states(self) -> dict[str, Any]:
        """Tensorforce's specification of the observations."""
        return _spec(self._envs.batch.single_observation_space)

    def actions(self) -> dict[str, Any]:
        """Tensorforce's specification of the actions."""
        return _spec(self._envs.batch.single_action_space)

    def max_episode_timesteps(self) -> int | None:
        """An episode's length after `frame_skip`."""
        return self._envs.max_episode_steps

    def is_vectorizable(self) -> bool:
        """True."""
        return True

    def reset(self, num_parallel: int | None = None) -> Any:
        """Return the first state, or the numbers and first states of `num_parallel` episodes."""
        count = 1 if num_parallel is None else num_parallel
        if count != self._envs.num_envs:
            old, self._envs = self._envs, SelectiveEnvs(*self._task, count, self._options)
            old.close()
        self._running, self._is_parallel = np.arange(count), num_parallel is not None
        states = self._envs.reset()
        return (self._running, states) if self._is_parallel else take(states, 0)

    def execute(self, actions: Any) -> tuple[Any, ...]:
        """Return `(state, terminal, reward)`, where a `terminal` of 2 is a time-out.

        In parallel, return the numbers and states of the episodes that go on, then `terminal` and
        `reward` for all that took the step.
        """
        if not len(self._running):
            raise ResetNeededError.because_episode("is not running")
        outcome = self._envs.step(actions if self._is_parallel else [actions], self._running)
        terminal = outcome.terminated + _TIME_OUT * outcome.truncated
        self._running = self._running[terminal == 0]
        if self._is_parallel:
            return self._running, take(outcome.obs, terminal == 0), terminal, outcome.reward
        return take(outcome.obs, 0), terminal.item(), outcome.reward.item()

    def close(self) -> None:
        """Free the simulator."""
        self._envs.close()


class MultiAgentEnvironment(tensorforce.Environment):
    """`dmc2gym.make_multiagent`, with its arguments. States and actions are dicts by agent."""

    def __init__(self, domain_name: str, task_name: str | None = None, **options: Any) -> None:
        super().__init__()
        self._env = make_multiagent(domain_name, task_name, **_DEFAULTS | options)

    def states(self) -> dict[str, Any]:
        """Each agent's specification of its observations."""
        return {agent: _spec(space) for agent, space in self._env.observation_spaces.items()}

    def actions(self) -> dict[str, Any]:
        """Each agent's specification of its actions."""
        return {agent: _spec(space) for agent, space in self._env.action_spaces.items()}

    def max_episode_timesteps(self) -> int | None:
        """An episode's length after `frame_skip`."""
        return self._env.max_cycles

    def reset(self) -> dict[str, Any]:
        """Return each agent's first state."""
        return self._env.reset()[0]

    def execute(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], int, float]:
        """Return the states by agent, and the team's `terminal` and reward."""
        states, *by_agent, _ = self._env.step(actions)
        reward, terminated, truncated = (next(iter(values.values())) for values in by_agent)
        return states, terminated + _TIME_OUT * truncated, reward

    def close(self) -> None:
        """Free the simulator."""
        self._env.close()


def _spec(space: Any) -> dict[str, Any]:
    if hasattr(space, "spaces"):
        return {key: _spec(box) for key, box in space.spaces.items()}
    spec = {"type": "float", "shape": space.shape}
    if space.is_bounded():
        for name, bound in (("min_value", space.low), ("max_value", space.high)):
            spec[name] = float(bound.flat[0]) if (bound == bound.flat[0]).all() else bound
    return spec
