"""Writing a policy's episodes to datasets."""

import contextlib
import dataclasses
import gc
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from dmc2gym.common.files import PathLike, as_path
from dmc2gym.experiment import policies, progress, rollouts, workers
from dmc2gym.experiment.datasets.dataset import Dataset
from dmc2gym.experiment.datasets.episodes import Episode, EpisodeBuffer, Layout
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.experiment.policies import Policy
from dmc2gym.experiment.rollouts import Job
from dmc2gym.experiment.seeds import for_training

_DEFAULT_BATCH_BYTES = 2**28


def collect(
    policy: Policy,
    domain_name: str,
    task_name: str | None = None,
    *,
    path: PathLike,
    episodes: int,
    seed: int = 0,
    format: str = "parquet",
    overwrite: bool = False,
    batch_size: int | None = None,
    ray_workers: int | None = None,
    **options: Any,
) -> Dataset:
    """Write a policy's episodes to the folder `path`, each as soon as it ends.

    Run again, it adds only the episodes that are missing. A dataset that was collected with other
    settings is refused, unless `overwrite` is true.

    Args:
        policy: As for `evaluate`. It may return `(actions, probabilities)`.
        format: "parquet" or "minari".
        batch_size: The most episodes played at once. By default 64, or as many as fit in 256 MiB.
        ray_workers: Play that many batches at a time on the Ray cluster that this process is on.
        options: Those of `make_vec`.
    """
    run = rollouts.whole_run(policy, domain_name, task_name, episodes, for_training(seed), options)
    folder = as_path(path, "dataset's folder")
    return _collect([(run, folder)], format, overwrite, batch_size, ray_workers)[run.run]


def collect_all(
    policy: Policy | Mapping[Any, Policy],
    tasks: Iterable[str | tuple[str, str]],
    seeds: Iterable[int] = (0,),
    *,
    folder: PathLike,
    episodes: int,
    format: str = "parquet",
    overwrite: bool = False,
    batch_size: int | None = None,
    ray_workers: int | None = None,
    **options: Any,
) -> dict[tuple[str, int], Dataset]:
    """`collect` for each task and seed, into datasets such as `folder/walker-walk-seed0-v0`.

    `policy` is one for all tasks, or a mapping from each task to its own. The result has keys such
    as `("walker-walk", 0)`.
    """
    root = as_path(folder, "datasets' folder")
    runs = [
        rollouts.whole_run(own, domain, task, episodes, for_training(seed), options)
        for own, domain, task, seed in rollouts.many_runs(policy, tasks, seeds)
    ]
    places = [(run, root / "{}-seed{}-v0".format(*run.run)) for run in runs]
    return _collect(places, format, overwrite, batch_size, ray_workers)


def _collect(
    places: list[tuple[Job, Path]],
    format: str,
    overwrite: bool,
    batch_size: int | None,
    ray_workers: int | None,
) -> dict[tuple[str, int], Dataset]:
    ray_workers = workers.check(ray_workers)
    # Every request is checked before any dataset is touched.
    writers, jobs = {}, []
    for run, path in places:
        layout = Layout.of(run.config)
        fitting = max(1, _DEFAULT_BATCH_BYTES // layout.episode_bytes)
        size = rollouts.check_batch_size(batch_size, min(fitting, rollouts.DEFAULT_BATCH_SIZE))
        layout.check_memory(min(size, len(run.numbers)))
        jobs += dataclasses.replace(run, config=layout.config).split(size)
        source = {"seed": run.seeds.run_seed, "policy": policies.describe(run.policy)}
        writers[run.run] = Writer(path, format, layout, source, overwrite)

    with contextlib.ExitStack() as stack:
        for writer in writers.values():
            stack.enter_context(writer.opened())
        # A batch that was cut short is played whole again, so that its policy sees the same rows.
        jobs = [job for job in jobs if writers[job.run].missing(job.numbers)]
        total = sum(writers[job.run].missing(job.numbers) for job in jobs)
        bar = stack.enter_context(progress.bar("Collecting", total, "episodes"))
        results = stack.enter_context(contextlib.closing(workers.results(_play, jobs, ray_workers)))
        for job, groups in results:
            for count in map(writers[job.run].add, groups):
                bar.update(count)
            # Or else batches would pile up, since dm_control's objects refer to each other.
            del groups
            gc.collect()
    return {run: Dataset(writer.path) for run, writer in writers.items()}


def _play(job: Job) -> Iterator[list[Episode]]:
    with contextlib.closing(job.make_envs()) as envs:
        buffer = EpisodeBuffer(Layout.of_envs(envs), envs.num_envs)
        everyone = range(envs.num_envs)
        dtype = envs.batch.single_action_space.dtype
        for rows, transition in job.play(envs, dtype, lambda obs: buffer.begin(everyone, obs)):
            buffer.add(rows, transition)
            ended = transition.terminated | transition.truncated
            if ended.any():
                yield buffer.episodes(rows[ended], job.numbers.start + rows[ended], job.seeds)
