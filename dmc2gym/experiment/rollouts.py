"""Playing a policy's episodes, a batch at a time."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from dmc2gym.common import arrays, checks
from dmc2gym.common.arrays import Array
from dmc2gym.envs import factory
from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.experiment import policies
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.experiment.transition import Transition
from dmc2gym.options.config import Config
from dmc2gym.tasks import registry

DEFAULT_BATCH_SIZE = 64


@dataclasses.dataclass(frozen=True)
class Job:
    """Some numbered episodes of a run. They come out the same wherever the job is done."""

    config: Config
    policy: Any
    seeds: EpisodeSeeds
    numbers: range
    num_threads: int | None

    @property
    def run(self) -> tuple[str, int]:
        return self.config.name, self.seeds.run_seed

    def split(self, batch_size: int) -> list["Job"]:
        starts = range(0, len(self.numbers), batch_size)
        parts = (self.numbers[start : start + batch_size] for start in starts)
        return [dataclasses.replace(self, numbers=part) for part in parts]

    def make_envs(self) -> SelectiveEnvs:
        return SelectiveEnvs.from_config(self.config, len(self.numbers), self.num_threads)

    def play(
        self, envs: SelectiveEnvs, dtype: Any, on_start: Callable[[Any], None] | None = None
    ) -> Iterator[tuple[Array, Transition]]:
        """Each step's running rows, and their transition. Actions are taken as `dtype`."""
        seeds = [self.seeds[number] for number in self.numbers]
        obs, rows = envs.reset(seeds=seeds), np.arange(len(seeds))
        if on_start is not None:
            on_start(obs)
        policy = policies.start(self.policy, seeds, envs.batch.single_action_space)
        shape = envs.batch.action_space.shape
        while len(rows):
            # The policy always sees every row, so that it may keep a state for each.
            action, probability = policies.read_answer(policy(arrays.copy(obs)), shape, dtype)
            outcome = envs.step(action[rows], None if len(rows) == len(seeds) else rows)
            yield (
                rows,
                Transition(
                    arrays.take(obs, rows),
                    action[rows],
                    outcome.reward,
                    outcome.obs,
                    outcome.terminated,
                    outcome.truncated,
                    outcome.diverged,
                    None if probability is None else probability[rows],
                ),
            )
            arrays.put(obs, rows, outcome.obs)
            rows = rows[~(outcome.terminated | outcome.truncated)]


def whole_run(
    policy: object,
    domain_name: str,
    task_name: str | None,
    episodes: object,
    seeds: EpisodeSeeds,
    options: Mapping[str, Any],
) -> Job:
    """Check a user's request, and describe it as one job."""
    options = dict(options)
    num_threads = options.pop("num_threads", None)
    config = factory.batch_config(domain_name, task_name, options)
    check_episodes_end(config)
    numbers = range(checks.integer("episodes", episodes, 1))
    return Job(config, policies.resolve(policy), seeds, numbers, num_threads)


def check_episodes_end(config: Config) -> None:
    if config.control_steps(1.0) is None:
        raise ValueError("These episodes would never end. Give an episode_length or a time_limit.")


def many_runs(
    policy: object, tasks: Iterable[Any], seeds: Iterable[int]
) -> Iterator[tuple[Any, str, str, int]]:
    """The policy, domain, task and seed of each run. `policy` may map tasks to policies."""
    for name, values in (("tasks", tasks), ("seeds", seeds)):
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"{name} must be a list, got {values!r}.")
    pairs, seeds = list(dict.fromkeys(map(_resolve_task, tasks))), list(dict.fromkeys(seeds))
    by_task = dict.fromkeys(pairs, policy)
    if isinstance(policy, Mapping):
        by_task = {_resolve_task(task): each for task, each in policy.items()}
    for pair in pairs:
        if pair not in by_task:
            raise ValueError(f"There is no policy for {'-'.join(pair)}. Give one for each task.")
        resolved = policies.resolve(by_task[pair])
        yield from ((resolved, *pair, seed) for seed in seeds)


def check_batch_size(batch_size: object, default: int) -> int:
    if batch_size is None:
        return default
    return checks.integer("batch_size", batch_size, 1, checks.MAX_ENVS)


def _resolve_task(task: Any) -> tuple[str, str]:
    is_pair = isinstance(task, tuple | list) and len(task) == 2
    return registry.resolve(*task) if is_pair else registry.resolve(task, None)
