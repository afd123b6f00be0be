"""Snapshots' size and speed, how soon an oversized request is refused, and a soak (Linux only).

python -m benchmarks.endurance
"""

import argparse
import concurrent.futures
import gc
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import dmc2gym
from benchmarks.report import describe_machine, table
from benchmarks.scale import resident_bytes

STAGES = 10  # of each soak; the first is its warm-up
OVERSIZED = """
import resource, time, dmc2gym
dmc2gym.make("walker-walk")
resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30,) * 2)
start = time.perf_counter()
try:
    dmc2gym.make_vec("walker-walk", num_envs=65_536, from_pixels=True)
except ValueError:
    print(time.perf_counter() - start)
"""


def snapshot_costs(folder: Path) -> tuple[int, float]:
    """A walker's snapshot in bytes on disk, and a restore's time in steps."""
    env = dmc2gym.make("walker", "walk")
    env.reset()
    for _ in range(100):
        env.step(env.action_space.sample())
    snapshot = env.snapshot()
    actions = [env.action_space.sample() for _ in range(20)]
    ratios = []
    for _ in range(100):
        start = time.perf_counter()
        env.restore(snapshot)
        middle = time.perf_counter()
        for action in actions:
            env.step(action)
        ratios.append((middle - start) / (time.perf_counter() - middle) * len(actions))
    snapshot.save(folder / "walker.npz")
    return (folder / "walker.npz").stat().st_size, statistics.median(ratios)


def stepping(task: str, num_envs: int, **options: object) -> Callable[[int], None]:
    envs = dmc2gym.make_vec(task, num_envs=num_envs, seed=0, **options)
    envs.reset()

    def run(steps: int) -> None:
        for _ in range(-(-steps // num_envs)):
            envs.step(envs.action_space.sample())

    return run


def cycling(count: int) -> None:
    makers = [dmc2gym.make, dmc2gym.make_vec, dmc2gym.make_pool, dmc2gym.make]
    for number in range(count):
        renderer = "gl" if number % 25 == 0 else "builtin"
        env = makers[number % 4]("reacher-easy", from_pixels=True, renderer=renderer)
        env.reset()
        env.close()


def recording(folder: Path) -> Callable[[int], None]:
    env = dmc2gym.make("cartpole-swingup", frame_skip=2, episode_length=20)
    env = dmc2gym.wrappers.RecordVideo(env, folder)

    def run(count: int) -> None:
        before = len(env.paths)
        while len(env.paths) < before + count:
            env.reset()
            while not env.step(env.action_space.sample())[2]:
                pass

    return run


SOAKS = {
    "state steps": (lambda folder: stepping("reacher-easy", 256), 10_000_000),
    "pixel steps": (lambda folder: stepping("cartpole-swingup", 16, from_pixels=True), 500_000),
    "make and close cycles": (lambda folder: cycling, 500),
    "videos": (recording, 200),
}


def soak(name: str, folder: Path) -> list[str]:
    start, total = SOAKS[name]
    run = start(folder)
    readings = []
    for _ in range(STAGES):
        run(total // STAGES)
        gc.collect()
        counts = [len(list(Path("/proc/self", name).iterdir())) for name in ("task", "fd")]
        readings.append([resident_bytes(), *counts])
    first, last = readings[0], readings[-1]
    return [
        f"{total:,} {name}",
        f"{100 * (last[0] / first[0] - 1):+.1f}%",
        *(f"{after - before:+d}" for before, after in zip(first[1:], last[1:], strict=True)),
    ]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(describe_machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        size, steps = snapshot_costs(folder)
        print(
            f"A walker's snapshot: {size / 1000:.1f} kB; a restore takes {steps:.1f} steps' time."
        )
        refusal = subprocess.run([sys.executable, "-c", OVERSIZED], capture_output=True, check=True)
        print(
            f"An oversized batch is refused in {float(refusal.stdout):.2f} s under a 4 GiB cap.\n"
        )
        spawn = multiprocessing.get_context("spawn")
        with concurrent.futures.ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
            rows = [fresh.submit(soak, name, folder).result() for name in SOAKS]
    print(table(["after the first tenth of", "resident memory", "threads", "open files"], rows))


if __name__ == "__main__":
    main()
