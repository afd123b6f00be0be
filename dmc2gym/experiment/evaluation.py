"""Measuring a policy on episodes that training never sees."""

import contextlib
import functools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias, overload

import numpy as np
from typing_extensions import Unpack

from dmc2gym import wrappers
from dmc2gym.common import checks
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.experiment import option_sets as named_sets
from dmc2gym.experiment import progress, run_record, scores, workers
from dmc2gym.experiment.info_trail import InfoTrail
from dmc2gym.experiment.policies import Policy
from dmc2gym.experiment.rollouts import Job, MixedJob, RunKey
from dmc2gym.experiment.runs import (
    DEFAULT_BATCH_SIZE,
    PolicyByTask,
    batch_config,
    check_batch_size,
    many_runs,
    run_of,
)
from dmc2gym.experiment.scores import Evaluation
from dmc2gym.experiment.seeds import for_evaluation
from dmc2gym.options.keywords import RunOptions
from dmc2gym.options.mix import MixedConfig, TaskName, Tasks

SetKey: TypeAlias = tuple[str, int, str]  # a `RunKey`, and the name of a set of options
_Result: TypeAlias = tuple[str, Evaluation]  # a task's name, and its episodes of one batch


@overload
def evaluate(
    policy: Policy,
    domain_name: str,
    task_name: str | None = ...,
    episodes: int = ...,
    seed: int = ...,
    *,
    batch_size: int | None = ...,
    video_folder: PathLike | None = ...,
    num_videos: int | None = ...,
    ray_workers: int | None = ...,
    **options: Unpack[RunOptions],
) -> Evaluation: ...


@overload
def evaluate(
    policy: Policy,
    domain_name: list[str] | list[tuple[str, str]] | list[TaskName] | tuple[TaskName, ...],
    task_name: None = ...,
    episodes: int = ...,
    seed: int = ...,
    *,
    batch_size: int | None = ...,
    video_folder: PathLike | None = ...,
    num_videos: int | None = ...,
    ray_workers: int | None = ...,
    **options: Unpack[RunOptions],
) -> dict[RunKey, Evaluation]: ...


def evaluate(
    policy: Policy,
    domain_name: Tasks,
    task_name: str | None = None,
    episodes: int = 10,
    seed: int = 0,
    *,
    batch_size: int | None = None,
    video_folder: PathLike | None = None,
    num_videos: int | None = None,
    ray_workers: int | None = None,
    **options: Unpack[RunOptions],
) -> Evaluation | dict[RunKey, Evaluation]:
    """Play a policy's episodes as a batch, on fixed seeds that training never uses.

    Args:
        policy: A function, the path of an ONNX file, or "random". The function takes observations
            of shape `(batch, *obs_shape)`, and returns actions of shape `(batch, action_size)`.
        domain_name: Such as "walker", or the whole name "walker-walk". A list of tasks plays in one
            mixed batch of `batch_size` rows, of which row `i` has task `i % len(tasks)`.
        task_name: Such as "walk", unless `domain_name` has it.
        episodes: How many to play of each task, up to a million.
        seed: Chooses the set of episodes. More `episodes` extend the same set.
        batch_size: The most episodes played at once. By default 64, or 16 with videos.
        video_folder: Where to write an mp4 of each episode.
        num_videos: Record only this many episodes, from the first.
        ray_workers: Play this many batches at a time, on the Ray cluster that this process has
            joined. It can't be combined with videos.
        **options: The env's options, such as `frame_skip`, and `num_threads`.

    Returns:
        Each episode's return, with their mean and its confidence interval. For a list of tasks, a
            dict of such results, as from `evaluate_all`.

    Example:
        ```python
        import dmc2gym


        def balance(obs):
            return obs @ [[0.3], [0.0], [8.0], [0.6], [1.5]]


        result = dmc2gym.evaluate(balance, "cartpole", "balance", episodes=4, frame_skip=2)
        assert result.returns.shape == (4,)
        assert result.mean > 950
        ```
    """
    config = batch_config(domain_name, task_name, options)
    run = run_of(policy, config, episodes, for_evaluation(seed), options)
    play: Callable[[Job], Generator[_Result, None, None]] = _play
    default_size = DEFAULT_BATCH_SIZE
    if video_folder is None:
        if num_videos is not None:
            raise ValueError("num_videos needs a video_folder to write them to.")
    elif ray_workers is not None:
        raise ValueError("Videos are written by this process. Leave out ray_workers to get them.")
    else:
        num_videos = episodes if num_videos is None else checks.integer("num_videos", num_videos, 0)
        default_size = checks.MAX_ENCODERS  # each episode that is being recorded has an ffmpeg
        folder = prepare_folder(video_folder, "videos")
        play = functools.partial(_play, video_folder=folder, num_videos=num_videos)

    if not isinstance(config, MixedConfig):
        batch_size = check_batch_size(batch_size, default_size)
        return _evaluate_runs([run], play, batch_size, ray_workers)[run.run_key]
    num_tasks = len(config.parts)
    if batch_size is None:
        batch_size = num_tasks * max(1, min(run.num_episodes, default_size // num_tasks))
    name = "batch_size (at least one for each task)"
    batch_size = checks.integer(name, batch_size, num_tasks, checks.MAX_ENVS)
    mixed_run = MixedJob(**vars(run), batch_size=batch_size)
    return _evaluate_runs([mixed_run], play, batch_size, ray_workers)


@overload
def evaluate_all(
    policy: Policy | PolicyByTask,
    tasks: Iterable[TaskName],
    seeds: Iterable[int] = ...,
    *,
    episodes: int = ...,
    batch_size: int | None = ...,
    ray_workers: int | None = ...,
    option_sets: None = ...,
    **options: Unpack[RunOptions],
) -> dict[RunKey, Evaluation]: ...


@overload
def evaluate_all(
    policy: Policy | PolicyByTask,
    tasks: Iterable[TaskName],
    seeds: Iterable[int] = ...,
    *,
    episodes: int = ...,
    batch_size: int | None = ...,
    ray_workers: int | None = ...,
    option_sets: Mapping[str, RunOptions],
    **options: Unpack[RunOptions],
) -> dict[SetKey, Evaluation]: ...


def evaluate_all(
    policy: Policy | PolicyByTask,
    tasks: Iterable[TaskName],
    seeds: Iterable[int] = (0,),
    *,
    episodes: int = 10,
    batch_size: int | None = None,
    ray_workers: int | None = None,
    option_sets: Mapping[str, RunOptions] | None = None,
    **options: Unpack[RunOptions],
) -> dict[RunKey, Evaluation] | dict[SetKey, Evaluation]:
    """Run `evaluate` for each task and seed.

    Args:
        policy: One policy for all tasks, as for `evaluate`, or a mapping from each task to its own.
        tasks: Names such as "walker-walk", or pairs such as `("walker", "walk")`.
        seeds: Each chooses a set of episodes, for every task.
        episodes: How many to play for each task and seed.
        batch_size: The most episodes played at once. By default 64.
        ray_workers: Play this many batches at a time, on the Ray cluster that this process has
            joined.
        option_sets: Names, each with options to lay over the others, such as
            `{"clean": {}, "hard": {"variations": "color_hard"}}`. All play the same episodes.
        **options: The envs' options, such as `frame_skip`, and `num_threads`.

    Returns:
        The evaluations, under keys such as `("walker-walk", 0)`, or with `option_sets` such as
            `("walker-walk", 0, "hard")`.

    Example:
        ```python
        from dmc2gym.experiment import evaluate_all

        tasks = ["cartpole-swingup", "pendulum-swingup"]
        results = evaluate_all("random", tasks, episodes=2, episode_length=20)
        for (task, seed), result in results.items():
            print(task, seed, result.mean)
        ```
    """
    if option_sets is None:
        runs = many_runs(policy, tasks, seeds, episodes, for_evaluation, options)
        return _evaluate_runs(runs, _play, batch_size, ray_workers)

    # Each set goes through these, and an iterator would be used up by the first.
    tasks = list(tasks) if isinstance(tasks, Iterator) else tasks
    seeds = list(seeds) if isinstance(seeds, Iterator) else seeds
    runs_of = {
        name: many_runs(
            policy, tasks, seeds, episodes, for_evaluation, named_sets.lay_over(options, own)
        )
        for name, own in named_sets.checked(option_sets).items()
    }
    for runs in runs_of.values():
        for config in {run.config.name: run.config for run in runs}.values():
            named_sets.try_out(config)
    return {
        (*run_key, name): result
        for name, runs in runs_of.items()
        for run_key, result in _evaluate_runs(runs, _play, batch_size, ray_workers).items()
    }


def _evaluate_runs(
    runs: list[Job],
    play: Callable[[Job], Generator[_Result, None, None]],
    batch_size: int | None,
    ray_workers: int | None,
) -> dict[RunKey, Evaluation]:
    """Split the runs into batches, play those, and put each run together again."""
    batch_size = check_batch_size(batch_size, default=DEFAULT_BATCH_SIZE)
    ray_workers = workers.check_ray_workers(ray_workers)
    jobs = [job for run in runs for job in run.split(batch_size)]
    total_episodes = sum(run.num_episodes * len(run.rows_of_tasks()) for run in runs)

    parts_of: dict[RunKey, list[Evaluation]] = {}
    with (
        progress.bar("Evaluating", total_episodes, "episodes") as bar,
        contextlib.closing(workers.do_jobs(play, jobs, ray_workers)) as results,
    ):
        for job, parts in results:
            for task, part in parts:
                parts_of.setdefault((task, job.seeds.run_seed), []).append(part)
                bar.update(job.num_episodes)
    return {run_key: scores.concatenate(parts) for run_key, parts in parts_of.items()}


def _play(
    job: Job, video_folder: Path | None = None, num_videos: int = 0
) -> Generator[_Result, None, None]:
    """Play one batch, and yield the result of each of its tasks."""
    returns = np.zeros(job.num_envs)
    lengths = np.zeros(job.num_envs, int)
    diverged = np.zeros(job.num_envs, bool)
    seeds = np.array(job.episode_seeds())
    recorders = {}
    with contextlib.closing(job.make_envs()) as envs:
        settings = run_record.settings_of(envs.config, envs.control_timesteps)
        # A recorder for each row keeps the videos in the episodes' order, whichever ends first.
        for rows in job.rows_of_tasks().values():
            for row, number in zip(rows.tolist(), job.episode_numbers, strict=True):
                if video_folder is not None and number < num_videos:
                    recorders[row] = wrappers.RecordVideo(envs.batch, video_folder, env_ids=[row])
        trail = InfoTrail(envs)
        for rows, transition in job.play(envs, np.float64, on_start=lambda obs: trail.note()):
            trail.note()
            returns[rows] += transition.reward
            lengths[rows] += 1
            diverged[rows] = transition.diverged
        infos = [trail.of_episodes(rows, lengths) for rows in job.rows_of_tasks().values()]
    for (task, rows), own_infos in zip(job.rows_of_tasks().items(), infos, strict=True):
        videos = tuple(path for row in rows if row in recorders for path in recorders[row].paths)
        episodes = (returns[rows], lengths[rows], seeds[rows], diverged[rows])
        yield task, Evaluation(*episodes, videos, settings[task], own_infos)
