"""The loop itself: act, step, observe, and start new episodes."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.common.files import PathLike
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import policies
from dmc2gym.experiment.loop.interface import CHECKPOINT, AnyLoop, LoopWrapper
from dmc2gym.experiment.loop.state import LoopConfig, LoopState
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.experiment.transition import Transition

_BY_ENV = ("episode_numbers", "episode_returns", "episode_lengths")
_TOTALS = ("env_steps", "agent_steps", "episodes", "metrics", "latest")


class Witness(Protocol):
    """Sees each observation and transition before the agent can change their arrays."""

    def _on_begin(self, rows: Array, obs: Observation) -> None: ...

    def _on_transition(self, transition: Transition) -> None: ...


class Loop(AnyLoop):
    """Runs an agent on a batch of envs, one `step()` at a time.

    The agent has `act(obs)`, which returns a batch of actions or `(actions, probabilities)`, and
    `observe(transition)`, which gets a `Transition` and may return a dict of figures to log.

    Attributes:
        config: The `LoopConfig`.
        state: The one `LoopState` of this run.
        envs: The vector env, for its spaces, `set_dynamics` and `RecordVideo`.
    """

    def __init__(self, config: LoopConfig, agent: Any) -> None:
        if not isinstance(config, LoopConfig):
            raise TypeError(f"config must be a LoopConfig, got {config!r}.")
        if not all(callable(getattr(agent, name, None)) for name in ("act", "observe")):
            raise TypeError(f"The agent needs act(obs) and observe(transition), got {agent!r}.")
        self.config, self._agent, self._core = config, agent, self
        count = config.num_envs
        self._envs = SelectiveEnvs(config.domain_name, config.task_name, count, config.options)
        self.envs = self._envs.batch
        self._seeds, self._witnesses = EpisodeSeeds(config.seed), list[Witness]()
        self._steps_at_once = count * self._envs.config.frame_skip
        self._action_form = self.envs.action_space.shape, self.envs.action_space.dtype
        self._has_stepped = self._is_mid_step = False
        self._wrappers: list[LoopWrapper] = []
        self._just_loaded: dict[str, Array] = {}  # for wrappers that are added after `load`
        obs = self._envs.reset(seeds=[self._seeds[number] for number in range(count)])
        self.state = LoopState(obs, np.arange(count), np.zeros(count), np.zeros(count, int))

    def close(self) -> None:
        """Free the envs."""
        self._envs.close()

    def _advance(self) -> None:
        state, obs = self.state, self.state.obs
        answer = self._agent.act(arrays.copy(obs))
        action, probability = policies.read_answer(answer, *self._action_form)
        next_obs, reward, terminated, truncated, diverged = self._envs.step(action)
        transition = Transition(
            obs, action, reward, next_obs, terminated, truncated, diverged, probability
        )

        self._has_stepped, self._just_loaded = True, {}
        state.obs, state.metrics = arrays.copy(next_obs), {}
        state.agent_steps += len(reward)
        state.env_steps += self._steps_at_once
        state.episode_returns += reward
        state.episode_lengths += 1
        for witness in self._witnesses:
            witness._on_transition(transition)
        ended = terminated | truncated
        if np.count_nonzero(ended):
            self._begin_again(np.flatnonzero(ended))

        figures = self._agent.observe(transition)
        if isinstance(figures, Mapping):
            state._report(figures)
        elif figures is not None:
            raise TypeError(
                f"observe must return None or a dict such as {{'loss': 0.5}}, got {figures!r}."
            )

    def _check_open(self) -> None:
        if self._envs.closed:
            raise ValueError("This loop is closed. Make a new one, and load a checkpoint into it.")

    def _begin_again(self, rows: Array) -> None:
        state = self.state
        state._report(
            {
                "episode_return": state.episode_returns[rows].mean(),
                "episode_length": state.episode_lengths[rows].mean(),
            }
        )
        numbers = self.config.num_envs + state.episodes + np.arange(len(rows))
        state.episodes += len(rows)
        state.episode_numbers[rows] = numbers
        state.episode_returns[rows] = state.episode_lengths[rows] = 0
        first = self._envs.reset(rows, [self._seeds[number] for number in numbers.tolist()])
        arrays.put(state.obs, rows, first)
        for witness in self._witnesses:
            witness._on_begin(rows, first)

    def _identity(self) -> dict[str, Any]:
        config = self.config
        return {
            "num_envs": config.num_envs,
            "seed": config.seed,
        } | self._envs.config.options()

    def _save(self) -> tuple[dict[str, Any], dict[str, Array]]:
        self._check_open()
        if self._is_mid_step:
            raise ValueError(
                "The last step was interrupted, so a checkpoint would hold half of it. Save "
                "between steps, and resume from the last such checkpoint."
            )
        header = {"run": self._identity()} | {name: getattr(self.state, name) for name in _TOTALS}
        saved = {f"envs/{name}": each for name, each in self.envs.snapshot()._arrays.items()}
        return header, saved | {name: getattr(self.state, name) for name in _BY_ENV}

    def _load(self, header: dict[str, Any], saved: dict[str, Array], path: PathLike) -> None:
        if self._has_stepped:
            raise ValueError("This loop has already stepped. Load the checkpoint into a new one.")
        if not (
            header.keys() >= {"run", *_TOTALS}
            and saved.keys() >= {"agent", "envs/physics", *_BY_ENV}
        ):
            raise CHECKPOINT.damaged(path)
        here = self._identity()
        for name, value in header["run"].items():
            if value != here.get(name):
                raise ValueError(
                    f"{path} is of a run with {name}={value!r}, not {here.get(name)!r}. Give the "
                    "loop that run's config; only total_steps and num_threads may change."
                )
        task = self._envs.config.name
        self.state.obs = self.envs.restore(snapshot.Snapshot(task, snapshot.section(saved, "envs")))
        vars(self.state).update({name: header[name] for name in _TOTALS})
        vars(self.state).update({name: saved[name] for name in _BY_ENV})
        self._just_loaded = saved
