"""Tensorforce: an `Environment` for one agent, and one for several.

Before you import Tensorforce, point Keras's optimizers at their `legacy` versions, as
examples/tensorforce_ppo.py does.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium.spaces import Box, Dict, Space
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.envs.factory import make_multiagent
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.options.keywords import BatchOptions, Options

try:
    import tensorforce
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"The Tensorforce adapter needs the package {error.name!r}. Tensorforce's own "
        "requirements can't be met; docs/frameworks.md has a recipe that installs it.",
        name=error.name,
    ) from error

__all__ = ["Environment", "MultiAgentEnvironment"]

# Tensorforce's description of a space: its type, shape and bounds, or a dict of such.
Specification: TypeAlias = dict[str, Any]

# Values of Tensorforce's `terminal`, where 1 is a true end.
_RUNNING = 0
_TIME_OUT = 2


class Environment(tensorforce.Environment):
    """A suite task as Tensorforce's `Environment`.

    It is vectorizable: after `reset(num_parallel=n)` it runs `n` episodes as one batch.

    Args:
        domain_name: Such as "walker", or the whole name "walker-walk".
        task_name: Such as "walk", unless `domain_name` has it.
        **options: Those of `dmc2gym.make_vec`, except `autoreset_mode`. Frames have their channels
            last by default, as Tensorforce's convolutions assume.

    Example:
        ```python
        from dmc2gym.integrations.tensorforce import Environment

        env = Environment("cartpole", "balance", episode_length=1)
        state = env.reset()
        state, terminal, reward = env.execute([0.0])
        assert terminal == 2  # a time-out
        env.close()
        ```
    """

    def __init__(
        self, domain_name: str, task_name: str | None = None, **options: Unpack[BatchOptions]
    ) -> None:
        super().__init__()
        options.setdefault("channels_first", False)
        self._task = (domain_name, task_name)
        self._options = options
        self._envs = SelectiveEnvs(*self._task, 1, self._options)
        self._running: Array = np.arange(0)  # the numbers of the episodes that have not ended
        self._is_parallel = False

    def states(self) -> Specification:
        """Describe the observations.

        Returns:
            Tensorforce's specification of one env's observation.
        """
        return _specification(self._envs.batch.single_observation_space)

    def actions(self) -> Specification:
        """Describe the actions.

        Returns:
            Tensorforce's specification of one env's action.
        """
        return _specification(self._envs.batch.single_action_space)

    def max_episode_timesteps(self) -> int | None:
        """Say how long an episode can be.

        Returns:
            Its agent steps, which is its length after `frame_skip`, or None if it never ends.
        """
        return self._envs.max_episode_steps

    def is_vectorizable(self) -> bool:
        """Tell Tensorforce's `Runner` that one object can run all its parallel episodes.

        Returns:
            True.
        """
        return True

    def reset(self, num_parallel: int | None = None) -> Observation | tuple[Array, Observation]:
        """Start one episode, or several.

        Args:
            num_parallel: How many to run as a batch. With None, the env is a single one.

        Returns:
            The first state, or in parallel a pair of the episodes' numbers and first states.
        """
        num_envs = 1 if num_parallel is None else num_parallel
        if num_envs != self._envs.num_envs:
            # The old batch is closed second, so that a refused size leaves this env usable.
            old_envs = self._envs
            new_envs = SelectiveEnvs(*self._task, num_envs, self._options)
            self._running = np.arange(0)
            self._envs = new_envs
            old_envs.close()
        self._running = np.arange(0)  # so that an interrupted reset asks for another
        self._is_parallel = num_parallel is not None
        states = self._envs.reset()
        self._running = np.arange(num_envs)
        if self._is_parallel:
            return self._running, states
        return arrays.take(states, 0)

    def execute(
        self, actions: ArrayLike
    ) -> tuple[Observation, int, float] | tuple[Array, Observation, Array, Array]:
        """Take a step. `terminal` is 0 if the episode goes on, 1 at a true end, 2 at a time-out.

        In parallel, the result starts with the numbers and states of the episodes that go on. Its
        `terminal` and `reward` have an entry for each episode that took the step.

        Args:
            actions: Shape `(action_size,)`. In parallel, a row for each episode that is running.

        Returns:
            `(state, terminal, reward)`, or in parallel `(numbers, states, terminal, reward)`.
        """
        if not len(self._running):
            raise ResetNeededError.because_episode("is not running")
        rows = actions if self._is_parallel else np.expand_dims(actions, 0)
        outcome = self._envs.step(rows, self._running)
        terminal = outcome.terminated + _TIME_OUT * outcome.truncated
        goes_on = terminal == _RUNNING
        self._running = self._running[goes_on]
        if self._is_parallel:
            return self._running, arrays.take(outcome.obs, goes_on), terminal, outcome.reward
        return arrays.take(outcome.obs, 0), terminal.item(), outcome.reward.item()

    def close(self) -> None:
        """Free the simulator."""
        self._envs.close()


class MultiAgentEnvironment(tensorforce.Environment):
    """The env of `dmc2gym.make_multiagent`, with states and actions as dicts by agent.

    Create each agent with `states=env.states()[name]` and `actions=env.actions()[name]`.

    Args:
        domain_name: Such as "walker", or the whole name "walker-walk".
        task_name: Such as "walk", unless `domain_name` has it.
        agents: "joints", "limbs", or a mapping from each agent's name to its actuators' names.
        local_depth: How many links away an agent sees joints. With None, it observes everything.
        **options: Those of `dmc2gym.make`. Frames have their channels last by default.

    Example:
        ```python
        import numpy as np
        from dmc2gym.integrations.tensorforce import MultiAgentEnvironment

        env = MultiAgentEnvironment("walker", "walk", agents="limbs")
        states = env.reset()
        actions = {name: np.zeros(spec["shape"]) for name, spec in env.actions().items()}
        states, terminal, reward = env.execute(actions)
        env.close()
        ```
    """

    def __init__(
        self,
        domain_name: str,
        task_name: str | None = None,
        *,
        agents: str | Mapping[str, Sequence[str]] = "joints",
        local_depth: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        super().__init__()
        options.setdefault("channels_first", False)
        self._env = make_multiagent(
            domain_name, task_name, agents, local_depth=local_depth, **options
        )
        if not self._env.is_cooperative:
            self._env.close()
            raise ValueError(
                "Tensorforce's step has one reward, and these agents are opponents. Use "
                "dmc2gym.make_multiagent itself, or RLlib."
            )

    def states(self) -> dict[str, Specification]:
        """Describe the observations.

        Returns:
            Tensorforce's specification of each agent's observation, by the agent's name.
        """
        spaces = self._env.observation_spaces
        return {agent: _specification(space) for agent, space in spaces.items()}

    def actions(self) -> dict[str, Specification]:
        """Describe the actions.

        Returns:
            Tensorforce's specification of each agent's action, by the agent's name.
        """
        spaces = self._env.action_spaces
        return {agent: _specification(space) for agent, space in spaces.items()}

    def max_episode_timesteps(self) -> int | None:
        """Say how long an episode can be.

        Returns:
            Its agent steps, which is its length after `frame_skip`, or None if it never ends.
        """
        return self._env.max_cycles

    def reset(self) -> dict[str, Observation]:
        """Start an episode.

        Returns:
            Each agent's first state, by the agent's name.
        """
        states, _ = self._env.reset()
        return states

    def execute(
        self, actions: Mapping[str, ArrayLike]
    ) -> tuple[dict[str, Observation], int, float]:
        """Take every agent's action at once.

        Args:
            actions: Each agent's action, with an entry for each of its actuators.

        Returns:
            The states by agent, and the team's `terminal` and reward, as in `Environment`.
        """
        states, rewards, terminated, truncated, _ = self._env.step(actions)
        agent = next(iter(rewards))  # any will do, since all share the reward and the ending
        terminal = terminated[agent] + _TIME_OUT * truncated[agent]
        return states, terminal, rewards[agent]

    def close(self) -> None:
        """Free the simulator."""
        self._env.close()


def _specification(space: Space[Any]) -> Specification:
    if isinstance(space, Dict):
        return {key: _specification(box) for key, box in space.spaces.items()}
    assert isinstance(space, Box)
    specification: Specification = {"type": "float", "shape": space.shape}
    if space.is_bounded():
        specification["min_value"] = _bound(space.low)
        specification["max_value"] = _bound(space.high)
    return specification


def _bound(values: Array) -> float | Array:
    """One number if that says it all."""
    first = values.flat[0]
    return float(first) if (values == first).all() else values
