"""Measuring a policy on episodes that training never sees."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dmc2gym import wrappers
from dmc2gym.common import checks
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import PathLike, prepare_folder
from dmc2gym.experiment import progress, rollouts, workers
from dmc2gym.experiment.policies import Policy
from dmc2gym.experiment.rollouts import Job
from dmc2gym.experiment.seeds import for_evaluation

_RESAMPLES = 2000
_AT_ONCE = 100  # resamples, which bounds the memory


@dataclasses.dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` returns.

    Attributes:
        returns, lengths, seeds: Arrays with an entry for each episode. Lengths are in agent steps.
        diverged: For each episode, whether it was cut short because the physics blew up.
        videos: The files that were written, in the order of their episodes.
    """

    returns: Array
    lengths: Array
    seeds: Array
    diverged: Array
    videos: tuple[Path, ...]

    @property
    def mean(self) -> float:
        """The mean return."""
        return float(self.returns.mean())

    @property
    def iqm(self) -> float:
        """The interquartile mean: that of the returns without the lowest and highest quarter."""
        return float(_interquartile_mean(self.returns))

    @functools.cached_property
    def interval(self) -> tuple[float, float]:
        """A 95% percentile bootstrap interval of the mean."""
        return _bootstrap(self.returns, lambda samples: samples.mean(axis=-1))

    @functools.cached_property
    def iqm_interval(self) -> tuple[float, float]:
        """The same for the interquartile mean."""
        return _bootstrap(self.returns, _interquartile_mean)

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"Evaluation(mean={self.mean:.1f}, interval=({low:.1f}, {high:.1f}), "
            f"iqm={self.iqm:.1f}, episodes={len(self.returns)})"
        )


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
    **options: Any,
) -> Evaluation:
    """Play a policy's episodes as a batch, on fixed seeds that are apart from training's.

    Args:
        policy: A function from a batch of observations to a batch of actions, the path of an ONNX
            file, or "random".
        seed: Chooses the set of episodes. More `episodes` extend the same set.
        batch_size: The most episodes played at once; 64 by default, and 16 with videos.
        video_folder: Where to write videos of the first `num_videos` episodes, or of all.
        ray_workers: Play that many batches at a time on the Ray cluster that this process is on.
        options: Those of `make_vec`.
    """
    run = rollouts.whole_run(
        policy, domain_name, task_name, episodes, for_evaluation(seed), options
    )
    if video_folder is None:
        if num_videos is not None:
            raise ValueError("num_videos needs a video_folder to write them to.")
        return _evaluate([run], batch_size, ray_workers)[run.run]
    if ray_workers is not None:
        raise ValueError("Videos are written by this process. Leave out ray_workers to get them.")
    count = episodes if num_videos is None else checks.integer("num_videos", num_videos, 0)
    batch_size = rollouts.check_batch_size(batch_size, checks.MAX_ENCODERS)
    play = functools.partial(_play, folder=prepare_folder(video_folder, "videos"), num_videos=count)
    return _evaluate([run], batch_size, None, play)[run.run]


def evaluate_all(
    policy: Policy | Mapping[Any, Policy],
    tasks: Iterable[str | tuple[str, str]],
    seeds: Iterable[int] = (0,),
    *,
    episodes: int = 10,
    batch_size: int | None = None,
    ray_workers: int | None = None,
    **options: Any,
) -> dict[tuple[str, int], Evaluation]:
    """`evaluate` for each task and seed, under keys such as `("walker-walk", 0)`.

    `policy` is one for all tasks, or a mapping from each task to its own.
    """
    runs = [
        rollouts.whole_run(own, domain, task, episodes, for_evaluation(seed), options)
        for own, domain, task, seed in rollouts.many_runs(policy, tasks, seeds)
    ]
    return _evaluate(runs, batch_size, ray_workers)


def _play(job: Job, folder: Path | None = None, num_videos: int = 0) -> Iterator[Evaluation]:
    count = len(job.numbers)
    returns, lengths, diverged = np.zeros(count), np.zeros(count, int), np.zeros(count, bool)
    recorders = []
    with contextlib.closing(job.make_envs()) as envs:
        for row, number in enumerate(job.numbers):
            if folder is not None and number < num_videos:
                recorders.append(wrappers.RecordVideo(envs.batch, folder, env_ids=[row]))
        for rows, transition in job.play(envs, np.float64):
            returns[rows] += transition.reward
            lengths[rows] += 1
            diverged[rows] = transition.diverged
    videos = tuple(path for recorder in recorders for path in recorder.paths)
    seeds = np.array([job.seeds[number] for number in job.numbers])
    yield Evaluation(returns, lengths, seeds, diverged, videos)


def _evaluate(
    runs: list[Job],
    batch_size: int | None,
    ray_workers: int | None,
    play: Callable[[Job], Iterator[Evaluation]] = _play,
) -> dict[tuple[str, int], Evaluation]:
    batch_size = rollouts.check_batch_size(batch_size, rollouts.DEFAULT_BATCH_SIZE)
    ray_workers = workers.check(ray_workers)
    jobs = [job for run in runs for job in run.split(batch_size)]
    parts: dict[tuple[str, int], list[Evaluation]] = {run.run: [] for run in runs}
    with (
        progress.bar("Evaluating", sum(len(run.numbers) for run in runs), "episodes") as bar,
        contextlib.closing(workers.results(play, jobs, ray_workers)) as results,
    ):
        for job, done in results:
            parts[job.run] += done
            bar.update(len(job.numbers))
    return {
        run: Evaluation(
            np.concatenate([part.returns for part in own]),
            np.concatenate([part.lengths for part in own]),
            np.concatenate([part.seeds for part in own]),
            np.concatenate([part.diverged for part in own]),
            tuple(path for part in own for path in part.videos),
        )
        for run, own in parts.items()
    }


def _interquartile_mean(values: Array) -> Array:
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1)


def _bootstrap(values: Array, statistic: Callable[[Array], Array]) -> tuple[float, float]:
    random, shape = np.random.RandomState(0), (_AT_ONCE, len(values))
    estimates = [statistic(random.choice(values, shape)) for _ in range(_RESAMPLES // _AT_ONCE)]
    low, high = np.percentile(estimates, [2.5, 97.5])
    return float(low), float(high)
