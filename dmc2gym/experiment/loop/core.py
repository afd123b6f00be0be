"""One step of a run: act, step the envs, start new episodes, and observe."""

from collections.abc import Mapping
from typing import Protocol, SupportsFloat

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import policies
from dmc2gym.experiment.loop.agent import Agent
from dmc2gym.experiment.loop.state import LoopConfig, LoopState
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.experiment.transition import Transition


class Listener(Protocol):
    """Sees each observation and transition before the agent can change their arrays."""

    def _on_episodes_begin(self, rows: Array, obs: Observation) -> None: ...

    def _on_transition(self, transition: Transition) -> None: ...


class LoopCore:
    """The envs, the agent and the state, which a loop and all its wrappers share.

    Attributes:
        env_steps_per_step: What one `step` adds to `state.env_steps`.
        has_stepped: Whether this object has taken a step. A loaded checkpoint doesn't count.
        is_mid_step: It stays true after a step that raised, which leaves the state half changed.
        just_loaded: A checkpoint's arrays, until the next step, for wrappers added after `load`.
    """

    def __init__(self, config: LoopConfig, agent: Agent) -> None:
        num_envs = config.num_envs
        self.config = config
        self.envs = SelectiveEnvs(config.domain_name, config.task_name, num_envs, config.options)
        self.seeds = EpisodeSeeds(config.seed)
        self.env_steps_per_step = num_envs * self.envs.config.frame_skip
        self.listeners: list[Listener] = []
        self.has_stepped = False
        self.is_mid_step = False
        self.just_loaded: dict[str, Array] = {}
        self._agent = agent
        self._actions_shape = self.envs.batch.action_space.shape
        self._actions_dtype = self.envs.batch.action_space.dtype
        self.state = LoopState(
            obs=self.envs.reset(seeds=[self.seeds[number] for number in range(num_envs)]),
            episode_numbers=np.arange(num_envs),
            episode_returns=np.zeros(num_envs),
            episode_lengths=np.zeros(num_envs, int),
        )

    def step(self) -> None:
        transition = self._act()
        self.has_stepped = True
        self.just_loaded = {}
        self._count(transition)
        for listener in self.listeners:
            listener._on_transition(transition)

        ended = transition.terminated | transition.truncated
        if np.count_nonzero(ended):  # quicker than `any`
            self._begin_next_episodes(np.flatnonzero(ended))

        # The agent comes last, so it is free to keep or change the transition's arrays.
        metrics = self._agent.observe(transition)
        if isinstance(metrics, Mapping):
            self.report(metrics)
        elif metrics is not None:
            raise TypeError(
                f"observe must return None or a dict such as {{'loss': 0.5}}, got {metrics!r}."
            )

    def report(self, metrics: Mapping[str, SupportsFloat]) -> None:
        """Add to the metrics of this step."""
        for name, value in metrics.items():
            number = _as_number(name, value)
            self.state.metrics[str(name)] = number
            self.state.latest[str(name)] = number

    def check_open(self) -> None:
        if self.envs.closed:
            raise ValueError("This loop is closed. Make a new one, and load a checkpoint into it.")

    def save_envs(self) -> dict[str, Array]:
        """The arrays of a snapshot of the envs."""
        return self.envs.batch.snapshot()._arrays

    def load_envs(self, saved: dict[str, Array]) -> None:
        """Go on from what `save_envs` returned."""
        task = self.envs.config.name
        self.state.obs = self.envs.batch.restore(snapshot.Snapshot(task, saved))

    def _act(self) -> Transition:
        obs = self.state.obs
        output = self._agent.act(arrays.copy(obs))
        action, probability = policies.read_output(output, self._actions_shape, self._actions_dtype)
        next_obs, reward, terminated, truncated, diverged = self.envs.step(action)
        return Transition(
            obs, action, reward, next_obs, terminated, truncated, diverged, probability
        )

    def _count(self, transition: Transition) -> None:
        state = self.state
        state.obs = arrays.copy(transition.next_obs)
        state.metrics = {}
        state.agent_steps += self.config.num_envs
        state.env_steps += self.env_steps_per_step
        state.episode_returns += transition.reward
        state.episode_lengths += 1

    def _begin_next_episodes(self, rows: Array) -> None:
        """Report the episodes that have ended in `rows`, and reset those envs."""
        state = self.state
        self.report(
            {
                "episode_return": state.episode_returns[rows].mean(),
                "episode_length": state.episode_lengths[rows].mean(),
            }
        )
        # Each env began one episode at the start, and each episode that ended began another.
        episodes_begun = self.config.num_envs + state.episodes
        numbers = episodes_begun + np.arange(len(rows))
        state.episodes += len(rows)
        state.episode_numbers[rows] = numbers
        state.episode_returns[rows] = 0
        state.episode_lengths[rows] = 0

        first_obs = self.envs.reset(rows, [self.seeds[number] for number in numbers.tolist()])
        arrays.put(state.obs, rows, first_obs)
        for listener in self.listeners:
            listener._on_episodes_begin(rows, first_obs)


def _as_number(name: str, value: SupportsFloat) -> float:
    try:
        # PyTorch warns at `float` of a tensor that tracks gradients.
        return float(value.detach() if hasattr(value, "detach") else value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"The metric {name!r} must be one number, got {value!r}.") from error
