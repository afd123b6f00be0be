"""Playing a policy's episodes, a batch at a time. `evaluate` and `collect` share this.

A *run* is one policy's episodes on one task with one seed. They are numbered from 0. A *job* is
some of them, played as one batch, in which each episode has a *row*.
"""

import dataclasses
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from dmc2gym.common import arrays
from dmc2gym.common.arrays import Array, Observation
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import policies
from dmc2gym.experiment.policies import ResolvedPolicy
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.experiment.transition import Transition
from dmc2gym.options import mix
from dmc2gym.options.config import Config

RunKey: TypeAlias = tuple[str, int]  # the task and the seed, such as ("walker-walk", 0)


@dataclasses.dataclass(frozen=True)
class Job:
    """Some episodes of a run. They come out the same in whichever process the job is done."""

    config: Config
    policy: ResolvedPolicy
    seeds: EpisodeSeeds
    episode_numbers: range
    num_threads: int | None

    @property
    def run_key(self) -> RunKey:
        return self.config.name, self.seeds.run_seed

    @property
    def num_episodes(self) -> int:
        return len(self.episode_numbers)

    @property
    def num_envs(self) -> int:
        return self.num_episodes

    def episode_seeds(self) -> list[int]:
        """A seed for each row."""
        return [self.seeds[number] for number in self.episode_numbers]

    def rows_of_tasks(self) -> dict[str, Array]:
        """For each task by its name, the row of each of `episode_numbers`."""
        return {self.config.name: np.arange(self.num_episodes)}

    def split(self, batch_size: int) -> list["Job"]:
        """The same episodes, as jobs of at most `batch_size`."""
        starts = range(0, self.num_episodes, batch_size)
        parts = [self.episode_numbers[start : start + batch_size] for start in starts]
        return [dataclasses.replace(self, episode_numbers=part) for part in parts]

    def make_envs(self) -> SelectiveEnvs:
        """The caller closes them."""
        return SelectiveEnvs.from_config(self.config, self.num_envs, self.num_threads)

    def play(
        self,
        envs: SelectiveEnvs,
        action_dtype: DTypeLike,
        on_start: Callable[[Observation], None] | None = None,
    ) -> Iterator[tuple[Array, Transition]]:
        """Play every episode to its end.

        Args:
            envs: From `make_envs`.
            action_dtype: What the policy's actions are cast to, before the envs take them.
            on_start: Is given the first observations.

        Yields:
            For each step, the rows that were still running, and their transition.
        """
        seeds = self.episode_seeds()
        obs = envs.reset(seeds=seeds)
        if on_start is not None:
            on_start(obs)
        act = policies.start(self.policy, seeds, envs.batch.single_action_space)
        actions_shape = envs.batch.action_space.shape

        running = np.sort(np.concatenate(list(self.rows_of_tasks().values())))
        while len(running):
            # The policy sees the rows that have ended too, so that it may keep a state for each.
            output = act(arrays.copy(obs))
            actions, probabilities = policies.read_output(output, actions_shape, action_dtype)
            all_are_running = len(running) == self.num_envs
            outcome = envs.step(actions[running], None if all_are_running else running)
            transition = Transition(
                obs=arrays.take(obs, running),
                action=actions[running],
                reward=outcome.reward,
                next_obs=outcome.obs,
                terminated=outcome.terminated,
                truncated=outcome.truncated,
                diverged=outcome.diverged,
                action_probability=None if probabilities is None else probabilities[running],
            )
            yield running, transition

            arrays.put(obs, running, outcome.obs)
            ended = outcome.terminated | outcome.truncated
            running = running[~ended]


@dataclasses.dataclass(frozen=True)
class MixedJob(Job):
    """The same episodes of several tasks, in one batch whose row `i` has task `i % num_tasks`.

    The batch has `batch_size` rows however few episodes there are, so that a policy can tell a
    row's task. Those that are left over are reset, and never stepped.
    """

    batch_size: int

    @property
    def num_envs(self) -> int:
        return self.batch_size

    def episode_seeds(self) -> list[int]:
        first = self.episode_numbers.start
        return [self.seeds[first + row // len(self._tasks)] for row in range(self.num_envs)]

    def rows_of_tasks(self) -> dict[str, Array]:
        """A task that is listed twice plays in its first place."""
        tasks = self._tasks
        first_rows = np.arange(self.num_episodes) * len(tasks)
        return {task: first_rows + tasks.index(task) for task in tasks}

    def split(self, batch_size: int) -> list[Job]:
        return super().split(batch_size // len(self._tasks))

    @property
    def _tasks(self) -> list[str]:
        return [part.name for part in mix.parts_of(self.config)]
