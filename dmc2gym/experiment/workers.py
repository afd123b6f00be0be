"""Doing jobs in this process, or on a Ray cluster. Results come in the jobs' order either way."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

from dmc2gym.common import checks, extras
from dmc2gym.experiment.rollouts import Job

Result = TypeVar("Result")

_RETRIES = 5  # of a job whose worker died


def check(ray_workers: object) -> int | None:
    if ray_workers is None:
        return None
    count = checks.integer("ray_workers", ray_workers, 1)
    with extras.needs("ray", "ray_workers"):
        import ray
    if not ray.is_initialized():
        raise RuntimeError("ray_workers needs a cluster. Start or join one with ray.init() first.")
    return count


def results(
    work: Callable[[Job], Iterable[Result]], jobs: Iterable[Job], ray_workers: int | None
) -> Generator[tuple[Job, Iterable[Result]], None, None]:
    """Each job, with what `work` yields for it."""
    if ray_workers is None:
        for job in jobs:
            yield job, work(job)
        return
    import ray

    remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_do_on_one_cpu)
    waiting = iter(jobs)
    under_way: collections.deque[tuple[Job, Any]] = collections.deque()

    def start(count: int) -> None:
        under_way.extend(
            (job, remote.remote(work, job)) for job in itertools.islice(waiting, count)
        )

    try:
        start(ray_workers)
        while under_way:
            ray.wait([under_way[0][1]])
            start(1)
            yield under_way[0][0], ray.get(under_way.popleft()[1])
    finally:
        for _, future in under_way:
            ray.cancel(future)


def _do_on_one_cpu(work: Callable[[Job], Iterable[Result]], job: Job) -> list[Result]:
    return list(work(dataclasses.replace(job, num_threads=job.num_threads or 1)))
