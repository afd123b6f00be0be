"""How a batch scales with the cores: its serial share, its Python calls, and a thread sweep.

python -m benchmarks.scaling
"""

import argparse
import cProfile
import pstats
import time
from unittest import mock

import numpy as np

import dmc2gym
from benchmarks.report import GROUPS, Task, describe_machine, table
from dmc2gym.cli.thread_sweep import thread_counts
from dmc2gym.sim.batch.starts import Starts
from dmc2gym.sim.compiled import _stepper

ENVS = 256
REPEATS = 7
PIXELS = {"preset": "drqv2", "renderer": "builtin"}


def random_actions(envs, steps: int) -> np.ndarray:
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *envs.action_space.shape))
    return actions.astype(np.float32)


def shares(task: Task, options: dict) -> tuple[float, float]:
    """Two shares of all the work in a whole episode and the reset after it, on two threads.

    The first is serial: no thread has an env to step meanwhile. The second is dm_control's resets.
    Python draws those one at a time, but mostly while the other threads step.
    """
    envs = dmc2gym.make_vec(*task, ENVS, num_threads=2, seed=0, **options)
    actions = random_actions(envs, envs.spec.max_episode_steps + 1)
    envs.reset()
    draws = []

    def timed_draw(starts, row, draw=Starts._draw):
        start = time.perf_counter()
        draw(starts, row)
        draws.append(time.perf_counter() - start)

    with mock.patch.object(Starts, "_draw", timed_draw):
        before, start = np.array(_stepper.pass_times()), time.perf_counter()
        for action in actions:
            envs.step(action)
        wall = time.perf_counter() - start
    in_passes, on_envs = _stepper.pass_times() - before
    serial = wall - in_passes
    return serial / (serial + on_envs), sum(draws) / (serial + on_envs)


def python_calls(options: dict) -> int:
    """In one step of walkers, built-in functions included."""
    envs = dmc2gym.make_vec("walker", "walk", ENVS, seed=0, **options)
    first, second = random_actions(envs, 2)
    envs.reset()
    envs.step(first)
    profile = cProfile.Profile()
    profile.runcall(envs.step, second)
    return pstats.Stats(profile).total_calls - 1  # the profiler counts its own last call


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", choices=GROUPS, default="core")
    parser.add_argument("--pixels", action="store_true", help="in place of states")
    arguments = parser.parse_args()
    print(describe_machine(), end="\n\n")

    options, steps = (PIXELS, 10) if arguments.pixels else ({}, 30)
    rows = [
        [
            "-".join(task),
            *(f"{share:.2%}" for share in shares(task, options)),
            *(f"{each:.2f}" for each in speed_ups(task, options, steps)),
        ]
        for task in GROUPS[arguments.tasks]
    ]
    header = [f"{ENVS} envs", "serial", "resets in Python"]
    header += [f"{threads} threads ÷ 1" for threads in thread_counts()[1:]]
    print(table(header, rows), end="\n\n")
    print(f"Python calls in a step: {python_calls({})}; with pixels, {python_calls(PIXELS)}.")


if __name__ == "__main__":
    main()
