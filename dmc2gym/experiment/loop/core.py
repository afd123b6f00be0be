"""One step of a run: act, step the envs, start new episodes, and observe."""

import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, SupportsFloat, cast

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import arrays
from dmc2gym.common.arrays import ALL_ROWS, Array, Observation
from dmc2gym.engine.base_env import engine_of
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import by_task, policies
from dmc2gym.experiment.loop import stages
from dmc2gym.experiment.loop.agent import Agent
from dmc2gym.experiment.loop.state import LoopConfig, LoopState
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.experiment.transition import Transition
from dmc2gym.options.mix import MixedConfig

if TYPE_CHECKING:
    from dmc2gym.engine.batch import BatchEngine  # it loads MuJoCo


class Listener(Protocol):
    """Sees each observation and transition before the agent can change their arrays."""

    def _on_episodes_begin(self, rows: Array, obs: Observation) -> None: ...

    def _on_steered(self, replaced: Array, moved: Array) -> None:
        """The user has reset or restored the envs `replaced`, and set the states of `moved`."""

    def _before_envs_step(self) -> None:
        """If this raises, it is called again before the envs move."""

    def _on_transition(self, transition: Transition) -> None: ...

    def _on_episodes_end(self, rows: Array) -> None:
        """If this raises, it is called again before the run goes on."""


class LoopCore:
    """The envs, the agent and the state, which a loop and all its wrappers share.

    Attributes:
        engine: That of `envs`.
        users_envs: What `loop.envs` gives. The user may put a wrapper of the envs in its place.
        env_steps_per_step: What one `step` adds to `state.env_steps`.
        has_stepped: Whether this object has taken a step. A loaded checkpoint doesn't count.
        stage: Of `stages`: what the loop is doing, or was doing when an exception came.
        was_interrupted: Whether an exception has left the last step unfinished.
        lock: Is held throughout each public call, so that a second thread waits.
        just_loaded: A checkpoint's arrays, until the next step, for wrappers added after `load`.
    """

    def __init__(self, config: LoopConfig, agent: Agent) -> None:
        num_envs = config.num_envs
        self.config = config
        self.envs = SelectiveEnvs(config.domain_name, config.task_name, num_envs, config.options)
        self.engine = cast("BatchEngine", engine_of(self.envs.batch))
        self.users_envs = self.envs.batch
        self.seeds = EpisodeSeeds(config.seed)
        self.env_steps_per_step = sum(
            part.num_envs * part.config.frame_skip for part, _ in self.engine.parts
        )
        self.listeners: list[Listener] = []
        self.has_stepped = False
        self.stage: int = stages.BETWEEN_STEPS
        self.was_interrupted = False
        self.lock = threading.RLock()
        self.just_loaded: dict[str, Array] = {}
        self._agent = agent
        self._writes_seen = self.engine.num_writes
        self._transition: Transition | None = None  # until the agent has it
        self._actions_shape = self.envs.batch.action_space.shape
        self._actions_dtype = self.envs.batch.action_space.dtype
        self.state = LoopState(
            obs=self.envs.reset(seeds=[self.seeds[number] for number in range(num_envs)]),
            episode_numbers=np.arange(num_envs),
            episode_returns=np.zeros(num_envs),
            episode_lengths=np.zeros(num_envs, int),
        )

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "lock"}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self.lock = threading.RLock()  # a lock can't be copied

    @property
    def has_all_steps(self) -> bool:
        return self.state.env_steps >= self.config.total_steps

    def step(self) -> None:
        """Take a step, or go on with one that was interrupted, as far as `stages.REPORTING`."""
        if self.stage == stages.BETWEEN_STEPS:
            self._simulate()
        transition = self._transition
        if transition is None:
            return

        ended = transition.terminated | transition.truncated
        if np.count_nonzero(ended):  # quicker than `any`
            rows = np.flatnonzero(ended)
            for listener in self.listeners:
                listener._on_episodes_end(rows)
            self.stage = stages.SIMULATING
            self._begin_next_episodes(rows)

        # The agent comes last, so it is free to keep or change the transition's arrays.
        self._transition = None
        self.stage = stages.OBSERVING
        metrics = self._agent.observe(transition)
        try:
            self._report_agents(metrics)
        except TypeError:
            self.stage = stages.REPORTING
            raise
        self.stage = stages.REPORTING

    def check_can_go_on(self) -> None:
        """Refuse to step from a stage that can't simply be done again."""
        self.check_open()
        if self.stage == stages.SIMULATING:
            raise ValueError(
                "The last step was interrupted while the envs moved, so their episodes can't be "
                "trusted. Make a new loop, and load a checkpoint into it."
            )
        if self.stage == stages.LOADING:
            raise ValueError("Loading a checkpoint was interrupted or failed. Call load() again.")
        if self.stage == stages.OBSERVING:
            self.stage = stages.REPORTING
            raise ValueError(
                "The agent's observe was interrupted, so it may have missed some or all of one "
                "transition. Call step() again to go on all the same, or load a checkpoint into a "
                "new loop."
            )

    def report(self, metrics: Mapping[str, SupportsFloat]) -> None:
        """Add to the metrics of this step."""
        for name, value in metrics.items():
            number = _as_number(name, value)
            self.state.metrics[str(name)] = number
            self.state.latest[str(name)] = number

    def check_open(self) -> None:
        if self.engine.closed:
            raise ValueError("This loop is closed. Make a new one, and load a checkpoint into it.")

    def save_envs(self) -> dict[str, Array]:
        """The arrays of a snapshot of the envs."""
        self.follow_steering()
        return self.envs.batch.snapshot()._arrays

    def load_envs(self, saved: dict[str, Array], mujoco: str) -> None:
        """Go on from what `save_envs` returned under that release of MuJoCo."""
        task = self.envs.config.name
        self.state.obs = self.envs.batch.restore(snapshot.Snapshot(task, saved, mujoco))
        self._mark_steering_seen()

    def follow_steering(self) -> None:
        """Take up what the user has done to the envs. A reset or restored one starts anew."""
        if self.engine.num_writes == self._writes_seen:
            return
        batch, state = self.envs.batch, self.state
        replaced, moved = np.flatnonzero(batch._replaced), np.flatnonzero(batch._moved)
        if len(replaced) or len(moved):
            state.obs = self.engine.observations.read(ALL_ROWS)
            state.episode_returns[replaced] = 0
            state.episode_lengths[replaced] = 0
            for listener in self.listeners:
                listener._on_steered(replaced, moved)
        self._mark_steering_seen()

    def _mark_steering_seen(self) -> None:
        self.envs.batch._replaced[:] = self.envs.batch._moved[:] = False
        self._writes_seen = self.engine.num_writes

    def _simulate(self) -> None:
        self.follow_steering()
        obs = self.state.obs
        output = self._agent.act(arrays.copy(obs))
        action, probability = policies.read_output(output, self._actions_shape, self._actions_dtype)
        self.follow_steering()  # which the agent may have done
        for listener in self.listeners:
            listener._before_envs_step()

        self.stage = stages.SIMULATING
        try:
            next_obs, reward, terminated, truncated, _, diverged = self.envs.step(action)
        except ValueError:
            if not np.isfinite(action).all():  # which the envs refuse before they move
                self.stage = stages.BETWEEN_STEPS
            raise
        transition = Transition(
            obs, action, reward, next_obs, terminated, truncated, diverged, probability
        )
        self.has_stepped = True
        self.just_loaded = {}
        self._count(transition)
        for listener in self.listeners:
            listener._on_transition(transition)
        self._transition = transition
        self.stage = stages.STORING

    def _report_agents(self, metrics: Mapping[str, SupportsFloat] | None) -> None:
        if isinstance(metrics, Mapping):
            self.report(metrics)
        elif metrics is not None:
            raise TypeError(
                f"observe must return None or a dict such as {{'loss': 0.5}}, got {metrics!r}."
            )

    def _count(self, transition: Transition) -> None:
        state = self.state
        state.obs = arrays.copy(transition.next_obs)
        state.metrics = {}
        state.agent_steps += self.config.num_envs
        state.env_steps += self.env_steps_per_step
        state.episode_returns += transition.reward
        state.episode_lengths += 1

    def _means_of(self, rows: Array) -> dict[str, float]:
        return {
            "episode_return": self.state.episode_returns[rows].mean(),
            "episode_length": self.state.episode_lengths[rows].mean(),
        }

    def _begin_next_episodes(self, rows: Array) -> None:
        """Report the episodes that have ended in `rows`, and reset those envs."""
        state = self.state
        self.report(self._means_of(rows))
        if isinstance(self.envs.config, MixedConfig):
            tasks = np.array([part.name for part in self.envs.config.parts])
            ended = tasks[self.envs.batch.task_ids[rows]]
            for task in dict.fromkeys(ended.tolist()):
                means = self._means_of(rows[ended == task]).items()
                self.report({by_task.name(metric, task): mean for metric, mean in means})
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
