"""Writing a policy's episodes to datasets."""

import contextlib
import dataclasses
import functools
import gc
from collections.abc import Generator, Iterable
from pathlib import Path

import numpy as np
from typing_extensions import Unpack

from dmc2gym.common import interrupts
from dmc2gym.common.files import PathLike, as_path
from dmc2gym.experiment import policies, progress, workers
from dmc2gym.experiment.datasets.buffer import EpisodeBuffer
from dmc2gym.experiment.datasets.contents import Contents
from dmc2gym.experiment.datasets.dataset import Dataset
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.stores import DatasetFormat
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.experiment.identity import policy as policy_identity
from dmc2gym.experiment.identity import task as task_identity
from dmc2gym.experiment.identity import weights
from dmc2gym.experiment.policies import Policy
from dmc2gym.experiment.rollouts import Job, RunKey
from dmc2gym.experiment.runs import (
    PolicyByTask,
    batch_size_within_memory,
    many_runs,
    one_run,
)
from dmc2gym.experiment.seeds import for_training
from dmc2gym.options.keywords import RunOptions
from dmc2gym.options.mix import TaskName
from dmc2gym.tasks.names import without_slash


def collect(
    policy: Policy,
    domain_name: str,
    task_name: str | None = None,
    *,
    path: PathLike,
    episodes: int,
    seed: int = 0,
    format: DatasetFormat = "parquet",
    overwrite: bool = False,
    batch_size: int | None = None,
    ray_workers: int | None = None,
    **options: Unpack[RunOptions],
) -> Dataset:
    """Play a policy's episodes, and write each to a dataset as soon as it ends.

    Run again with the same arguments, it adds only the episodes that are missing. It first makes
    sure that the policy and the task still give the stored ones.

    Args:
        policy: As for `evaluate`. A function may also return `(actions, probabilities)`, with a
            density of shape `(batch,)` that is stored beside the actions.
        domain_name: Such as "walker", or the whole name "walker-walk".
        task_name: Such as "walk", unless `domain_name` has it.
        path: The dataset's folder. For Minari, its name must end in a version, such as "-v0".
        episodes: How many the dataset should have, up to a million.
        seed: Chooses the set of episodes. More `episodes` extend the same set.
        format: "parquet" or "minari". Each needs the extra of that name.
        overwrite: Whether to replace a dataset that is already there. It stays until the new one
            is whole.
        batch_size: The most episodes played at once. By default 64, or as many as fit in 256 MiB.
        ray_workers: Play this many batches at a time, on the Ray cluster that this process has
            joined.
        **options: The env's options, such as `frame_skip`, and `num_threads`.

    Returns:
        The dataset, open for reading.

    Raises:
        FileExistsError: The folder holds a dataset with other settings, another policy or an
            edited task, and `overwrite` is false. Or it holds something other than a dataset, or
            another run is writing to it.

    Example:
        ```python
        from dmc2gym.experiment import collect

        dataset = collect("random", "reacher", "easy", path="reacher", episodes=3, frame_skip=50)
        assert len(dataset) == 3
        assert dataset[0].actions.shape == (20, 2)
        ```
    """
    run = one_run(policy, domain_name, task_name, episodes, for_training(seed), options)
    paths = {run.run_key: as_path(path, "dataset's folder")}
    datasets = _collect_runs([run], paths, format, overwrite, batch_size, ray_workers)
    return datasets[run.run_key]


def collect_all(
    policy: Policy | PolicyByTask,
    tasks: Iterable[TaskName],
    seeds: Iterable[int] = (0,),
    *,
    folder: PathLike,
    episodes: int,
    format: DatasetFormat = "parquet",
    overwrite: bool = False,
    batch_size: int | None = None,
    ray_workers: int | None = None,
    **options: Unpack[RunOptions],
) -> dict[tuple[str, int], Dataset]:
    """Run `collect` for each task and seed.

    Args:
        policy: One policy for all tasks, as for `collect`, or a mapping from each task to its own.
        tasks: Names such as "walker-walk", or pairs such as `("walker", "walk")`.
        seeds: Each chooses a set of episodes, for every task.
        folder: Each dataset gets a folder in here, such as `walker-walk-seed0-v0`.
        episodes: How many each dataset should have.
        format: "parquet" or "minari". Each needs the extra of that name.
        overwrite: Whether to replace the datasets that are already there.
        batch_size: The most episodes played at once. By default 64, or as many as fit in 256 MiB.
        ray_workers: Play this many batches at a time, on the Ray cluster that this process has
            joined.
        **options: The envs' options, such as `frame_skip`, and `num_threads`.

    Returns:
        The datasets, under keys such as `("walker-walk", 0)`.

    Example:
        ```python
        from dmc2gym.experiment import collect_all

        datasets = collect_all(
            "random", ["pendulum-swingup"], [0, 1], folder="data", episodes=2, episode_length=10
        )
        assert datasets["pendulum-swingup", 1].path.name == "pendulum-swingup-seed1-v0"
        ```
    """
    root = as_path(folder, "datasets' folder")
    runs = many_runs(policy, tasks, seeds, episodes, for_training, options)
    run_keys = [run.run_key for run in runs]
    paths = {(task, seed): root / f"{without_slash(task)}-seed{seed}-v0" for task, seed in run_keys}
    return _collect_runs(runs, paths, format, overwrite, batch_size, ray_workers)


def _collect_runs(
    runs: list[Job],
    paths: dict[RunKey, Path],
    format: DatasetFormat,
    overwrite: bool,
    batch_size: int | None,
    ray_workers: int | None,
) -> dict[RunKey, Dataset]:
    """Every run is checked before any dataset is touched."""
    ray_workers = workers.check_ray_workers(ray_workers)
    jobs: list[Job] = []
    writers: dict[RunKey, Writer] = {}
    for run in runs:
        layout = Layout.of_config(run.config)
        own_jobs = _split_into_batches(run, layout, batch_size)
        jobs += own_jobs
        is_function = policies.is_known_by_name_alone(run.policy)
        writers[run.run_key] = Writer(
            paths[run.run_key],
            format,
            layout,
            seed=run.seeds.run_seed,
            policy_name=policies.describe(run.policy),
            overwrite=overwrite,
            policy_weights=weights.checksums(run.policy) if is_function else None,
        )
        writers[run.run_key].check(functools.partial(_difference, own_jobs, layout))

    def write_all() -> None:
        for writer in writers.values():
            writer.open()
        _write_missing_episodes(jobs, writers, ray_workers)
        for writer in writers.values():
            writer.finish()

    def release_all() -> None:
        with contextlib.ExitStack() as even_if_one_fails:
            for writer in writers.values():
                even_if_one_fails.callback(writer.release)

    interrupts.run_then(write_all, release_all)
    return {run_key: Dataset(path) for run_key, path in paths.items()}


def _difference(jobs: list[Job], layout: Layout, kept: Contents) -> str | None:
    """In words, what the stored episodes have that those of `jobs`, one run's, wouldn't."""
    if of_policy := policy_identity.difference(kept, jobs, layout.action_space):
        return of_policy
    first = jobs[0]
    return task_identity.difference(kept, layout.config, first.num_episodes, first.num_threads)


def _split_into_batches(run: Job, layout: Layout, batch_size: int | None) -> list[Job]:
    batch_size = batch_size_within_memory(batch_size, layout.episode_bytes)
    layout.check_memory(min(batch_size, run.num_episodes))
    # The layout's config names the renderer, so that every worker draws with the same one.
    config = layout.config
    if run.config.renderer == "cuda":  # it is stored as "builtin", whose frames need no GPU
        config = dataclasses.replace(config, renderer="cuda")
    return dataclasses.replace(run, config=config).split(batch_size)


def _write_missing_episodes(
    jobs: list[Job], writers: dict[RunKey, Writer], ray_workers: int | None
) -> None:
    def count_missing(job: Job) -> int:
        writer = writers[job.run_key]
        return sum(not writer.has_episode(number) for number in job.episode_numbers)

    # A batch that was cut short is played whole again, so that its policy sees the same rows.
    jobs = [job for job in jobs if count_missing(job)]
    with (
        progress.bar("Collecting", sum(map(count_missing, jobs)), "episodes") as bar,
        contextlib.closing(workers.do_jobs(_play, jobs, ray_workers)) as results,
    ):
        for job, episode_groups in results:
            # `map` leaves no name behind for a group, which would keep its whole batch in memory.
            for num_added in map(writers[job.run_key].add, episode_groups):
                bar.update(num_added)
            # dm_control's objects refer to each other, so only the collector can free a batch.
            del episode_groups
            gc.collect()


def _play(job: Job) -> Generator[list[Episode], None, None]:
    """Play one batch. Whenever some of its episodes end, yield those."""
    with contextlib.closing(job.make_envs()) as envs:
        buffer = EpisodeBuffer(Layout.of_envs(envs), envs)
        begin_all = functools.partial(buffer.begin, np.arange(envs.num_envs))
        # The envs take the actions in the type that is stored, so that a replay is exact.
        action_dtype = envs.batch.single_action_space.dtype
        for rows, transition in job.play(envs, action_dtype, on_start=begin_all):
            buffer.add(rows, transition)
            ended = transition.terminated | transition.truncated
            if ended.any():
                ended_rows = rows[ended]
                episode_numbers = job.episode_numbers.start + ended_rows
                yield buffer.episodes(ended_rows, episode_numbers, job.seeds)
