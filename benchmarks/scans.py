"""A step in `lax.scan` against EnvPool's `xla()` step, and against `make_vec`'s from Python.

python -m benchmarks.scans
python -m benchmarks.scans --envs 1024 --no-envpool
python -m benchmarks.scans --envs 1024 [--tasks cheetah-run]

It needs the jax and bench extras. All take turns at the same actions, and keep the observations and
rewards. With 16 envs, four turns are a whole episode and its reset. With 1024 they are its start,
and EnvPool takes about 12 GB and a minute or two to make each task's.
"""

import argparse
import multiprocessing
import statistics
import time
from collections.abc import Callable

import envpool
import jax
import numpy as np

import dmc2gym
from benchmarks.report import CORE, Task, describe_machine, table
from dmc2gym.host import resources
from dmc2gym.integrations.jax import make_vec

STEPS_A_TURN = {16: 250, 1024: 25}  # by the number of envs
TURNS = 4

Turn = Callable[[], object]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, choices=list(STEPS_A_TURN), default=16)
    parser.add_argument("--tasks", nargs="+", default=[*map("-".join, CORE)])
    parser.add_argument("--no-envpool", action="store_true")
    parser.add_argument("--turns", type=int, default=TURNS)
    arguments = parser.parse_args()
    print(describe_machine("jax", "envpool"), "\n")

    cpus = resources.usable_cpus()
    thread_counts = {1, cpus, 2 * cpus} if arguments.envs == 16 else {cpus}
    header = [f"{arguments.envs} envs in a scan", "steps/s", "÷ make_vec", "÷ EnvPool's xla()"]
    if arguments.no_envpool:
        thread_counts, header = set(), header[:-1]

    tasks = [tuple(name.split("-")) for name in arguments.tasks]
    races = [(task, arguments.envs, arguments.turns, thread_counts) for task in tasks]
    if arguments.envs == 16 or arguments.no_envpool:
        results = [race(*each) for each in races]
    else:  # a process for each in turn, which surely gives EnvPool's memory back
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as process:
            results = process.starmap(race, races, chunksize=1)
    means = [statistics.geometric_mean(column) for column in zip(*results, strict=True)]
    labels = [*arguments.tasks, "geometric mean"]
    rows = [
        [label, f"{rate:,.0f}", *(f"{ratio:.2f}" for ratio in ratios)]
        for label, (rate, *ratios) in zip(labels, [*results, means], strict=True)
    ]
    print(table(header, rows))


def race(task: Task, num_envs: int, turns: int, thread_counts: set[int]) -> list[float]:
    """Our env steps a second, and the ratios. EnvPool has the best of its thread counts."""
    with (
        make_vec(*task, num_envs) as ours,
        dmc2gym.make_vec(*task, num_envs, autoreset_mode="same_step") as plain,
    ):
        shape = (STEPS_A_TURN[num_envs], *plain.action_space.shape)
        actions = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
        contenders = [
            our_scan(ours, actions),
            python_loop(plain, actions),
            *(envpool_scan(task, threads, actions) for threads in thread_counts),
        ]
        seconds = np.array([[timed(turn) for turn in contenders] for _ in range(turns)]).sum(0)
    jax.clear_caches()  # which hold the pools
    in_scan, in_python, *in_envpool = seconds
    steps = turns * len(actions) * num_envs
    peers = [in_python, *sorted(in_envpool)[:1]]
    return [steps / in_scan, *(each / in_scan for each in peers)]


def our_scan(envs: object, actions: np.ndarray) -> Turn:
    def step(handle: jax.Array, action: jax.Array) -> tuple[jax.Array, object]:
        handle, result = envs.step(handle, action)
        return handle, (result.obs, result.reward)

    return scan(step, envs.reset(seed=0)[0], actions)


def envpool_scan(task: Task, threads: int, actions: np.ndarray) -> Turn:
    name = "".join(word.capitalize() for word in "_".join(task).split("_"))
    pool = envpool.make_gymnasium(f"{name}-v1", num_envs=actions.shape[1], num_threads=threads)
    pool.reset()
    handle, _, _, pool_step = pool.xla()  # which keeps the pool alive

    def step(handle: jax.Array, action: jax.Array) -> tuple[jax.Array, object]:
        handle, (obs, reward, *_) = pool_step(handle, action)
        return handle, (obs, reward)

    return scan(step, handle, actions)


def scan(step: Callable[..., object], handle: jax.Array, actions: np.ndarray) -> Turn:
    on_device = jax.device_put(actions)
    rollout = jax.jit(lambda *inputs: jax.lax.scan(step, *inputs))

    def turn() -> None:
        nonlocal handle
        handle, _ = jax.block_until_ready(rollout(handle, on_device))

    turn()  # which compiles it
    return turn


def python_loop(envs: object, actions: np.ndarray) -> Turn:
    def turn() -> object:
        return [envs.step(action)[:2] for action in actions]

    envs.reset(seed=0)
    turn()
    return turn


def timed(turn: Turn) -> float:
    start = time.perf_counter()
    turn()
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
