"""A step in `lax.scan` against EnvPool's `xla()` step, and against `make_vec`'s from Python.

python -m benchmarks.scans [--envs 16] [--turns 12]

It needs the jax and bench extras. All take turns at the same actions, and keep the observations and
rewards. With 16 envs, four turns are a whole episode and its reset. With 1024 they are its start.
"""

import argparse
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

STEPS_A_TURN = {16: 250, 1024: 8}  # by the number of envs
TURNS = 4

Turn = Callable[[], object]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--envs", type=int, choices=list(STEPS_A_TURN))
    parser.add_argument("--turns", type=int, default=TURNS)
    arguments = parser.parse_args()
    print(describe_machine("jax", "envpool"))

    for num_envs in [arguments.envs] if arguments.envs else STEPS_A_TURN:
        results = [race(task, num_envs, arguments.turns) for task in CORE]
        means = [statistics.geometric_mean(column) for column in zip(*results, strict=True)]
        labels = [*map("-".join, CORE), "geometric mean"]
        rows = [
            [label, f"{rate:,.0f}", f"{by_envpool:.2f}", f"{by_python:.2f}"]
            for label, (rate, by_envpool, by_python) in zip(labels, [*results, means], strict=True)
        ]
        header = [f"{num_envs} envs in a scan", "steps/s", "÷ EnvPool's xla()", "÷ make_vec"]
        print("\n" + table(header, rows), flush=True)


def race(task: Task, num_envs: int, turns: int) -> tuple[float, float, float]:
    """Our env steps a second, and the two ratios. EnvPool has its best number of threads."""
    cpus = resources.usable_cpus()
    thread_counts = {1, cpus, 2 * cpus} if num_envs == 16 else {cpus}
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
    in_scan, in_python, *in_envpool = seconds
    steps = turns * len(actions) * num_envs
    return steps / in_scan, min(in_envpool) / in_scan, in_python / in_scan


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
