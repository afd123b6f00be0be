"""From the arguments of `evaluate` and `collect` to checked runs, before anything is played."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias, TypeVar

from dmc2gym.common import checks
from dmc2gym.experiment import policies
from dmc2gym.experiment.policies import Policy
from dmc2gym.experiment.rollouts import Job
from dmc2gym.experiment.seeds import EpisodeSeeds
from dmc2gym.options import mix
from dmc2gym.options.config import Config
from dmc2gym.options.keywords import RunOptions
from dmc2gym.options.mix import TaskName, Tasks, resolve_task
from dmc2gym.tasks import registry

MAX_EPISODES = 1_000_000  # of one call, over all its runs
MAX_RUNS = 10_000  # tasks times seeds
DEFAULT_BATCH_SIZE = 64
_DEFAULT_BATCH_BYTES = 256 * 2**20

Item = TypeVar("Item")

# A mapping's key type has to match exactly, so each way to name the tasks is listed.
PolicyByTask: TypeAlias = (
    Mapping[str, Policy] | Mapping[tuple[str, str], Policy] | Mapping[TaskName, Policy]
)


def one_run(
    policy: Policy,
    domain_name: str,
    task_name: str | None,
    episodes: int,
    seeds: EpisodeSeeds,
    options: RunOptions,
) -> Job:
    """A whole run as one job, for the caller to split into batches."""
    return run_of(policy, env_config(domain_name, task_name, options), episodes, seeds, options)


def run_of(
    policy: Policy, config: Config, episodes: int, seeds: EpisodeSeeds, options: RunOptions
) -> Job:
    """`one_run`, for the `config` that `options` give."""
    if config.seed is not None:
        raise TypeError(
            "Each episode is seeded from the run's seed, so no option can seed it. Give that seed, "
            "and take `random` out of task_kwargs."
        )
    check_episodes_end(config)
    episodes = checks.integer("episodes", episodes, 1, MAX_EPISODES)
    return Job(config, policies.resolve(policy), seeds, range(episodes), options.get("num_threads"))


def many_runs(
    policy: Policy | PolicyByTask,
    tasks: Iterable[TaskName],
    run_seeds: Iterable[int],
    episodes: int,
    seeds_of: Callable[[int], EpisodeSeeds],
    options: RunOptions,
) -> list[Job]:
    """`one_run` for each task and seed. One that is listed twice is run once."""
    unique_tasks = list(dict.fromkeys(map(resolve_task, _as_list("tasks", tasks))))
    unique_seeds = list(dict.fromkeys(_as_list("seeds", run_seeds)))
    num_runs = len(unique_tasks) * len(unique_seeds)
    checks.integer("The number of tasks times seeds", num_runs, 1, MAX_RUNS)
    checks.integer(f"episodes, in each of {num_runs} runs,", episodes, 1, MAX_EPISODES // num_runs)
    if isinstance(policy, Mapping):
        policy_of = {resolve_task(task): its_policy for task, its_policy in policy.items()}
    else:
        policy_of = dict.fromkeys(unique_tasks, policy)

    runs = []
    for task in unique_tasks:
        if task not in policy_of:
            raise ValueError(f"There is no policy for {'-'.join(task)}. Give one for each task.")
        resolved = policies.resolve(policy_of[task])  # so that all seeds share one ONNX model
        for seed in unique_seeds:
            runs.append(one_run(resolved, *task, episodes, seeds_of(seed), options))
    return runs


def env_config(domain_name: str, task_name: str | None, options: RunOptions) -> Config:
    """Check a run's options. `num_threads` is left out, since it is the batch's and no env's."""
    return Config.for_batch(domain_name, task_name, _of_envs(options))


def batch_config(tasks: Tasks, task_name: str | None, options: RunOptions) -> Config:
    """`env_config`, which here also takes a list of tasks."""
    return mix.for_batch(tasks, task_name, _of_envs(options))


def is_shipped(config: Config) -> bool:
    """Whether the envs run only our code and dm_control's, unchanged. A name then tells all."""
    modules = [type(variation).__module__ for variation in config.variations]
    has_own_variations = any(not module.startswith("dmc2gym.") for module in modules)
    tasks = [registry.find(each.domain_name, each.task_name) for each in mix.parts_of(config)]
    return all(task.is_known for task in tasks) and not has_own_variations


def batches_to_check(numbers: list[int], config: Config, batch_size: int) -> list[list[int]]:
    """Which stored episodes to compute again, to learn whether `config` still gives them.

    An edit to a user's task may show in any one. A shipped task is checked only for having been
    patched when they were made.
    """
    if is_shipped(config):
        numbers = sorted({numbers[0], numbers[-1]})
    return [numbers[start : start + batch_size] for start in range(0, len(numbers), batch_size)]


def check_episodes_end(config: Config) -> None:
    # Any timestep will do to learn whether there is a limit.
    if any(each.control_steps(control_timestep=1.0) is None for each in mix.parts_of(config)):
        raise ValueError("These episodes would never end. Give an episode_length or a time_limit.")


def check_batch_size(batch_size: int | None, default: int) -> int:
    if batch_size is None:
        return default
    return checks.integer("batch_size", batch_size, 1, checks.MAX_ENVS)


def batch_size_within_memory(
    batch_size: int | None, episode_bytes: int, most: int = DEFAULT_BATCH_SIZE
) -> int:
    """`check_batch_size` for a batch that holds its episodes whole."""
    episodes_that_fit = max(1, _DEFAULT_BATCH_BYTES // episode_bytes)
    return check_batch_size(batch_size, default=min(episodes_that_fit, most))


def _of_envs(options: RunOptions) -> dict[str, object]:
    return {name: value for name, value in options.items() if name != "num_threads"}


def _as_list(name: str, values: Iterable[Item]) -> list[Item]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list, got {values!r}.")
    listed = list(itertools.islice(values, MAX_RUNS + 1))  # they may never end
    if not 1 <= len(listed) <= MAX_RUNS:
        raise ValueError(f"Give from 1 to {MAX_RUNS} {name}.")
    return listed
