"""Doing jobs in this process, or on a Ray cluster. Results come in the jobs' order either way."""

import collections
import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from dmc2gym.common import checks, extras
from dmc2gym.experiment.rollouts import Job

Result = TypeVar("Result")

_RETRIES = 5  # of a job whose worker died


def check_ray_workers(ray_workers: int | None) -> int | None:
    """Check the number, and that there is a cluster. The package never starts one."""
    if ray_workers is None:
        return None
    count = checks.integer("ray_workers", ray_workers, 1)
    with extras.needs("ray", "ray_workers"):
        import ray
    if not ray.is_initialized():
        raise RuntimeError("ray_workers needs a cluster. Start or join one with ray.init() first.")
    return count


def do_jobs(
    work: Callable[[Job], Generator[Result, None, None]],
    jobs: Iterable[Job],
    ray_workers: int | None,
) -> Generator[tuple[Job, Iterable[Result]], None, None]:
    """Yield each job, with what `work` yields for it. Closing the generator cancels the rest."""
    if ray_workers is None:
        for job in jobs:
            # A traceback that a notebook keeps would else keep the job's envs open.
            with contextlib.closing(work(job)) as results:
                yield job, results
    else:
        yield from _do_jobs_on_ray(work, jobs, ray_workers)


def _do_jobs_on_ray(
    work: Callable[[Job], Iterable[Result]], jobs: Iterable[Job], ray_workers: int
) -> Generator[tuple[Job, Iterable[Result]], None, None]:
    import ray

    do_remotely = ray.remote(num_cpus=1, max_retries=_RETRIES)(_do_on_one_cpu)
    waiting = iter(jobs)
    under_way: collections.deque[tuple[Job, ray.ObjectRef]] = collections.deque()

    def start(count: int) -> None:
        for job in itertools.islice(waiting, count):
            under_way.append((job, do_remotely.remote(work, job)))

    try:
        start(ray_workers)
        while under_way:
            # A job starts only when the oldest is done, so results can't pile up in memory.
            job, future = under_way[0]
            ray.wait([future])
            start(1)
            under_way.popleft()
            yield job, ray.get(future)
    finally:
        for _, future in under_way:
            ray.cancel(future)


def _do_on_one_cpu(work: Callable[[Job], Iterable[Result]], job: Job) -> list[Result]:
    # By default a batch takes every CPU of its machine, but Ray has set aside only one for it.
    job = dataclasses.replace(job, num_threads=job.num_threads or 1)
    return list(work(job))
