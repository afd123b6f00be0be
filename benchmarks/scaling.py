"""How a batch scales with the cores: its serial share, what that predicts, and a thread sweep.

python -m benchmarks.scaling
"""

import argparse
import contextlib
import cProfile
import pstats
import statistics
import time
from collections.abc import Callable, Iterator
from unittest import mock

import numpy as np

import dmc2gym
from benchmarks.report import GROUPS, Task, describe_machine, table
from dmc2gym.cli.thread_sweep import thread_counts
from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering import joining
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.sim.compiled import _stepper

ENVS = 256
REPEATS = 7
PIXELS = {"preset": "drqv2", "renderer": "builtin"}
PREDICTED_CORES = (16, 64)
# The calls that share their work among the threads. All the rest of a step is serial.
PARALLEL_CALLS = [
    (_stepper.Stepper, "step_batch"),
    (_stepper.Stepper, "settle_batch"),
    (mujoco.batch.Batch, "forward"),
    (_kernel.BatchDrawer, "draw"),
    (joining, "join"),
]


@contextlib.contextmanager
def timing_parallel_calls() -> Iterator[list[float]]:
    seconds = []

    def timed(function):
        def call(*arguments, **keywords):
            start = time.perf_counter()
            result = function(*arguments, **keywords)
            seconds.append(time.perf_counter() - start)
            return result

        return call

    with contextlib.ExitStack() as stack:
        for owner, name in PARALLEL_CALLS:
            stack.enter_context(mock.patch.object(owner, name, timed(getattr(owner, name))))
        yield seconds


def random_actions(envs, steps: int) -> np.ndarray:
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *envs.action_space.shape))
    return actions.astype(np.float32)


def serial_share(task: Task, options: dict, steps: int) -> float:
    """Of an episode on one thread. Each repeat is a reset and a window of the steps after it."""
    envs = dmc2gym.make_vec(*task, ENVS, num_threads=1, seed=0, **options)
    actions = random_actions(envs, steps)
    envs.reset()
    envs.step(actions[0])
    windows_in_episode = envs.spec.max_episode_steps / steps
    shares = []
    for _ in range(REPEATS):
        reset = serial_and_whole_seconds(envs.reset)
        window = serial_and_whole_seconds(lambda: all(map(envs.step, actions)))
        serial, whole = reset + windows_in_episode * window
        shares.append(serial / whole)
    return statistics.median(shares)


def serial_and_whole_seconds(work: Callable[[], object]) -> np.ndarray:
    with timing_parallel_calls() as parallel:
        start = time.perf_counter()
        work()
        whole = time.perf_counter() - start
    return np.array([whole - sum(parallel), whole])


def python_calls(num_envs: int) -> int:
    """In one pixel step of walkers."""
    envs = dmc2gym.make_vec("walker", "walk", num_envs, seed=0, **PIXELS)
    first, second = random_actions(envs, 2)
    envs.reset()
    envs.step(first)
    profile = cProfile.Profile()
    profile.runcall(envs.step, second)
    return pstats.Stats(profile).total_calls


def speed_ups(task: Task, options: dict, steps: int) -> list[float]:
    """Over one thread, for each larger number of threads. They take turns."""
    batches = [
        dmc2gym.make_vec(*task, ENVS, num_threads=threads, seed=0, **options)
        for threads in thread_counts()
    ]
    actions = random_actions(batches[0], steps)
    for envs in batches:
        envs.reset()

    def seconds_of_window(envs) -> float:
        start = time.perf_counter()
        all(map(envs.step, actions))
        return time.perf_counter() - start

    seconds = np.array([[seconds_of_window(envs) for envs in batches] for _ in range(REPEATS)])
    return np.median(seconds[:, :1] / seconds[:, 1:], axis=0).tolist()


def amdahl(share: float, cores: int) -> float:
    return 1 / (share + (1 - share) / cores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", choices=GROUPS, default="core")
    parser.add_argument("--states-only", action="store_true")
    arguments = parser.parse_args()
    print(describe_machine(), end="\n\n")

    kinds = [("states", {}, 100), ("pixels", PIXELS, 20)]
    for kind, options, steps in kinds[:1] if arguments.states_only else kinds:
        rows = []
        for task in GROUPS[arguments.tasks]:
            share = serial_share(task, options, steps)
            predicted = [f"{amdahl(share, cores):.0f}" for cores in PREDICTED_CORES]
            measured = [f"{each:.1f}" for each in speed_ups(task, options, steps)]
            rows.append(["-".join(task), f"{share:.1%}", *predicted, *measured])
        header = [f"{ENVS} envs, {kind}", "serial share"]
        header += [f"predicted on {cores} cores" for cores in PREDICTED_CORES]
        header += [f"measured on {threads}" for threads in thread_counts()[1:]]
        print(table(header, rows), end="\n\n", flush=True)
    print(
        f"Python calls in a pixel step: {python_calls(16)} for 16 envs, {python_calls(256)} for 256"
    )


if __name__ == "__main__":
    main()
