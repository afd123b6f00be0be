"""How batches scale: memory, the time of a step, and the pool's overlap with a policy.

python -m benchmarks.scale
"""

import argparse
import concurrent.futures
import ctypes
import multiprocessing
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import dmc2gym
from benchmarks.races import THREADS, reset_share
from benchmarks.report import GROUPS, Task, describe_machine, median_ratio, table

POOL_ENVS = 1024
POOL_BATCH = 256
FEW = 256
MANY = 4096
STRETCH = 6  # steps


def resident_bytes() -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split("VmRSS:")[1].split()[0])


def walker_memory() -> tuple[float, float]:
    """Megabytes an env of 4096 stepped walkers: the whole process's, and what the envs add."""
    dmc2gym.make_vec("walker", "walk").reset()
    before = resident_bytes()
    envs = dmc2gym.make_vec("walker", "walk", MANY, num_threads=THREADS)
    envs.reset(seed=0)
    for _ in range(40):
        envs.step(envs.action_space.sample())
    return resident_bytes() / MANY / 1e6, (resident_bytes() - before) / MANY / 1e6


def step_time_growth(task: Task, repeats: int) -> float:
    """An env's step at 4096 envs over the same at 256, by sixteen batches of 256 taken in turn.

    The small batches hold the same envs and get the same actions. Each runs a whole stretch before
    the next, so that it works from the cache as a lone small batch would.
    """
    options = {"num_threads": THREADS, "episode_length": None}
    large = dmc2gym.make_vec(*task, MANY, seed=0, **options)
    small = [dmc2gym.make_vec(*task, FEW, seed=first, **options) for first in range(0, MANY, FEW)]
    large_resets = STRETCH * reset_share(large.reset)
    small_resets = STRETCH * sum(reset_share(envs.reset) for envs in small)
    random = np.random.default_rng(0)
    seconds = {FEW: [], MANY: []}
    for _ in range(repeats + 1):  # the first warms up
        actions = random.uniform(-1, 1, (STRETCH, *large.action_space.shape)).astype(np.float32)
        start = time.perf_counter()
        for action in actions:
            large.step(action)
        middle = time.perf_counter()
        for envs, share in zip(small, np.split(actions, len(small), axis=1), strict=True):
            for action in share:
                envs.step(action)
        seconds[MANY].append(middle - start + large_resets)
        seconds[FEW].append(time.perf_counter() - middle + small_resets)
    return median_ratio(seconds[MANY][1:], seconds[FEW][1:])


def wait_with_lock(seconds: float) -> None:
    ctypes.PyDLL(None).usleep(round(seconds * 1e6))  # a PyDLL keeps Python's lock


def compute(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


# With the threads that simulate. A policy that computes needs a core of its own to overlap at all.
POLICIES = {
    "waits": (time.sleep, THREADS),
    "waits with Python's lock": (wait_with_lock, THREADS),
    "computes in Python": (compute, THREADS - 1),
}


def pool_speed_up(task: Task, repeats: int, policy: Callable[[float], None], threads: int) -> float:
    """The pool over `make_vec`, under a policy that takes as long as the simulation does."""
    options = {"num_threads": threads, "seed": 0, "episode_length": None}
    envs, timer = (dmc2gym.make_vec(*task, POOL_ENVS, **options) for _ in range(2))
    pool = dmc2gym.make_pool(*task, POOL_ENVS, POOL_BATCH, **options)
    received = []

    def reset_pool() -> None:
        pool.reset()
        received.extend(pool.recv()[4]["env_id"] for _ in range(POOL_ENVS // POOL_BATCH))

    timer.reset()
    vector_share = reset_share(envs.reset)
    pool_share = reset_share(reset_pool)
    random = np.random.default_rng(0)
    length = 5
    seconds = {"make_vec": [], "pool": []}
    for _ in range(repeats + 1):  # the first warms up, and sets the length of the rest
        actions = random.uniform(-1, 1, (length, *envs.action_space.shape)).astype(np.float32)
        start = time.perf_counter()
        for action in actions:
            timer.step(action)
        wait = (time.perf_counter() - start) / length

        start = time.perf_counter()
        for action in actions:
            policy(wait)
            envs.step(action)
        seconds["make_vec"].append(time.perf_counter() - start + length * vector_share)

        start = time.perf_counter()
        for number, action in enumerate(actions):
            for rows in received:
                rows = pool.recv()[4]["env_id"] if number else rows
                policy(wait * POOL_BATCH / POOL_ENVS)
                pool.send(action[rows], rows)
        received = [pool.recv()[4]["env_id"] for _ in received]
        seconds["pool"].append(time.perf_counter() - start + length * pool_share)
        length = max(5, round(0.2 / wait))
    pool.close()
    return median_ratio(seconds["make_vec"][1:], seconds["pool"][1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", choices=GROUPS, default="core")
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=list(POLICIES))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(describe_machine(), end="\n\n")

    spawn = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, spawn) as fresh_process:
        whole, added = fresh_process.submit(walker_memory).result()
    print(f"4096 walkers: {whole:.3f} MB resident an env, of which the envs add {added:.3f}.\n")

    results = {
        "-".join(task): [
            *(
                pool_speed_up(task, arguments.repeats, *POLICIES[each])
                for each in arguments.policies
            ),
            step_time_growth(task, arguments.repeats),
        ]
        for task in GROUPS[arguments.tasks]
    }
    columns = list(zip(*results.values(), strict=True))
    for name, sum_up in (("geometric mean", statistics.geometric_mean), ("min", min), ("max", max)):
        results[name] = [sum_up(column) for column in columns]
    rows = [[name, *(f"{value:.2f}" for value in values)] for name, values in results.items()]
    header = [f"pool ÷ make_vec, if the policy {name}" for name in arguments.policies]
    print(table(["task", *header, "time an env-step, 4096 ÷ 256 envs"], rows))


if __name__ == "__main__":
    main()
