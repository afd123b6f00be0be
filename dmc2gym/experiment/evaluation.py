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
from dmc2gym.engine.base_env import engine_of
from dmc2gym.experiment import option_sets as named_sets
from dmc2gym.experiment import progress, scores, workers
from dmc2gym.experiment.policies import Policy
from dmc2gym.experiment.rollouts import Job, RunKey
from dmc2gym.experiment.run_record import Setting
from dmc2gym.experiment.runs import (
    DEFAULT_BATCH_SIZE,
    PolicyByTask,
    TaskName,
    check_batch_size,
    many_runs,
    one_run,
)
from dmc2gym.experiment.scores import Evaluation
from dmc2gym.experiment.seeds import for_evaluation
from dmc2gym.options.config import RunOptions

SetKey: TypeAlias = tuple[str, int, str]  # a `RunKey`, and the name of a set of options


def evaluate(
    policy: Policy,
    domain_name: str,
    task_name: str | None = None,
    episodes: int = 10,
    seed: int = 0,
    *,
    batch_size: int | None = None,
    video_folder: PathLike | None = None,
    num_videos: int | None = None,
    ray_workers: int | None = None,
    **options: Unpack[RunOptions],
) -> Evaluation:
    """Play a policy's episodes as a batch, on fixed seeds that training never uses.

    Args:
        policy: A function, the path of an ONNX file, or "random". The function takes observations
            of shape `(batch, *obs_shape)`, and returns actions of shape `(batch, action_size)`.
        domain_name: Such as "walker", or the whole name "walker-walk".
        task_name: Such as "walk", unless `domain_name` has it.
        episodes: How many to play, up to a million.
        seed: Chooses the set of episodes. More `episodes` extend the same set.
        batch_size: The most episodes played at once. By default 64, or 16 with videos.
        video_folder: Where to write an mp4 of each episode.
        num_videos: Record only this many episodes, from the first.
        ray_workers: Play this many batches at a time, on the Ray cluster that this process has
            joined. It can't be combined with videos.
        **options: The env's options, such as `frame_skip`, and `num_threads`.

    Returns:
        Each episode's return, with their mean and its confidence interval.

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
    run = one_run(policy, domain_name, task_name, episodes, for_evaluation(seed), options)
    if video_folder is None:
        if num_videos is not None:
            raise ValueError("num_videos needs a video_folder to write them to.")
        return _evaluate_runs([run], _play, batch_size, ray_workers)[run.run_key]

    if ray_workers is not None:
        raise ValueError("Videos are written by this process. Leave out ray_workers to get them.")
    num_videos = episodes if num_videos is None else checks.integer("num_videos", num_videos, 0)
    # Each episode that is being recorded has an ffmpeg process of its own.
    batch_size = check_batch_size(batch_size, default=checks.MAX_ENCODERS)
    folder = prepare_folder(video_folder, "videos")
    play_and_record = functools.partial(_play, video_folder=folder, num_videos=num_videos)
    return _evaluate_runs([run], play_and_record, batch_size, ray_workers)[run.run_key]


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
    play: Callable[[Job], Generator[Evaluation, None, None]],
    batch_size: int | None,
    ray_workers: int | None,
) -> dict[RunKey, Evaluation]:
    """Split the runs into batches, play those, and put each run together again."""
    batch_size = check_batch_size(batch_size, default=DEFAULT_BATCH_SIZE)
    ray_workers = workers.check_ray_workers(ray_workers)
    jobs = [job for run in runs for job in run.split(batch_size)]
    total_episodes = sum(run.num_episodes for run in runs)

    parts_of: dict[RunKey, list[Evaluation]] = {run.run_key: [] for run in runs}
    with (
        progress.bar("Evaluating", total_episodes, "episodes") as bar,
        contextlib.closing(workers.do_jobs(play, jobs, ray_workers)) as results,
    ):
        for job, parts in results:
            parts_of[job.run_key].extend(parts)
            bar.update(job.num_episodes)
    return {run_key: scores.concatenate(parts) for run_key, parts in parts_of.items()}


def _play(
    job: Job, video_folder: Path | None = None, num_videos: int = 0
) -> Generator[Evaluation, None, None]:
    """Play one batch. It has one result, but yields it, as `workers.do_jobs` expects."""
    returns = np.zeros(job.num_episodes)
    lengths = np.zeros(job.num_episodes, int)
    diverged = np.zeros(job.num_episodes, bool)
    recorders = []
    with contextlib.closing(job.make_envs()) as envs:
        setting = Setting.of(job.config, engine_of(envs.batch).sizes.control_timestep)
        # A recorder for each row keeps the videos in the episodes' order, whichever ends first.
        for row, episode_number in enumerate(job.episode_numbers):
            if video_folder is not None and episode_number < num_videos:
                recorders.append(wrappers.RecordVideo(envs.batch, video_folder, env_ids=[row]))
        for rows, transition in job.play(envs, action_dtype=np.float64):
            returns[rows] += transition.reward
            lengths[rows] += 1
            diverged[rows] = transition.diverged
    videos = tuple(path for recorder in recorders for path in recorder.paths)
    yield Evaluation(returns, lengths, np.array(job.episode_seeds()), diverged, videos, setting)
