"""The built-in renderer against dm_control's software OpenGL, at 84 x 84.

python -m benchmarks.pixels
"""

import argparse
import logging
import multiprocessing
import os
import statistics
import subprocess
import sys
import time

import numpy as np

import dmc2gym
from benchmarks.report import CORE, GROUPS, Task, describe_machine, median_ratio, table
from dmc2gym.host import gl_backend
from dmc2gym.host.libraries import suite

ENVS = 16
WORKERS = 2
DOGS = [("dog", "stand"), ("dog", "run"), ("dog", "fetch")]
FIRST_FRAME = {
    "dmc2gym": "import dmc2gym; dmc2gym.make('walker', 'walk', from_pixels=True).reset()",
    "dm_control": (
        "from dm_control import suite; env = suite.load('walker', 'walk'); env.reset(); "
        "env.physics.render(84, 84, 0)"
    ),
}


def frame_times(task: Task, repeats: int) -> tuple[float, float, float]:
    """Milliseconds a frame, ours on one thread and GL's on all it likes, and their ratio."""
    env = dmc2gym.make(*task, renderer="builtin", frame_skip=5)
    env.reset()
    renderers = {"ours": (env.render, 12), "gl": (lambda: env.physics.render(84, 84, 0), 2)}
    seconds = {name: [] for name in renderers}
    for _ in range(repeats + 1):  # the first warms up
        for name, (render, count) in renderers.items():
            spent = 0.0
            for _ in range(count):
                if env.step(env.action_space.sample())[2]:
                    env.reset()
                start = time.perf_counter()
                render()
                spent += time.perf_counter() - start
            seconds[name].append(spent / count)
    env.physics.free()
    ours = seconds["ours"][1:]
    gl = seconds["gl"][1:]
    return 1e3 * statistics.median(ours), 1e3 * statistics.median(gl), median_ratio(gl, ours)


def serve_drqv2(task: Task, connection) -> None:
    """DrQ-v2's protocol on dm_control for half of the envs: repeat twice, render, stack three."""
    logging.getLogger("absl").setLevel(logging.ERROR)
    envs = [suite.load(*task) for _ in range(ENVS // WORKERS)]
    stacks = np.zeros((len(envs), 9, 84, 84), np.uint8)
    for env in envs:
        env.reset()
    while (actions := connection.recv()) is not None:
        for env, action, stack in zip(envs, actions, stacks, strict=True):
            env.step(action)
            env.step(action)
            stack[:6] = stack[3:]
            stack[6:] = env.physics.render(84, 84, 0).transpose(2, 0, 1)
        connection.send(stacks)
    os._exit(0)


def vector_rates(task: Task, repeats: int) -> tuple[float, float, float]:
    spawn = multiprocessing.get_context("spawn")
    pipes = [spawn.Pipe() for _ in range(WORKERS)]
    workers = [spawn.Process(target=serve_drqv2, args=(task, end)) for _, end in pipes]
    for worker in workers:
        worker.start()
    envs = dmc2gym.make_vec(*task, ENVS, num_threads=WORKERS, preset="drqv2", renderer="builtin")
    envs.reset(seed=0)

    def peer_step(actions: np.ndarray) -> np.ndarray:
        for (end, _), share in zip(pipes, np.split(actions, WORKERS), strict=True):
            end.send(share)
        return np.concatenate([end.recv() for end, _ in pipes])

    rates = {"ours": [], "peer": []}
    peer_step(envs.action_space.sample())  # opens the GL contexts
    for _ in range(repeats):
        for name, step, count in (("ours", envs.step, 170), ("peer", peer_step, 2)):
            actions = [envs.action_space.sample() for _ in range(count)]
            start = time.perf_counter()
            for action in actions:
                step(action)
            rates[name].append(ENVS * count / (time.perf_counter() - start))
    for (end, _), worker in zip(pipes, workers, strict=True):
        end.send(None)
        worker.join()
    return *map(statistics.median, rates.values()), median_ratio(*rates.values())


def first_frame_seconds(repeats: int) -> tuple[float, float, float]:
    headless = {name: value for name, value in os.environ.items() if name != "MUJOCO_GL"}
    variables = {
        "dmc2gym": headless,
        "dm_control": headless | {"MUJOCO_GL": gl_backend.working_backend()},
    }
    seconds = {name: [] for name in FIRST_FRAME}
    for _ in range(repeats):
        for name, code in FIRST_FRAME.items():
            command = [sys.executable, "-c", f"{code}; import os; os._exit(0)"]
            start = time.perf_counter()
            subprocess.run(command, env=variables[name], check=True)
            seconds[name].append(time.perf_counter() - start)
    return *map(statistics.median, seconds.values()), median_ratio(*seconds.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", choices=GROUPS, default="core")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only-frames", action="store_true", help="of those tasks and the dog")
    arguments = parser.parse_args()
    print(f"{describe_machine()}; OpenGL through {gl_backend.working_backend()}\n")

    tasks = dict.fromkeys(
        [*CORE, *GROUPS[arguments.tasks], *(DOGS if arguments.only_frames else [])]
    )
    frames = {task: frame_times(task, arguments.repeats) for task in tasks}
    rows = [
        ["-".join(t), f"{a:.2f}", f"{b:.0f}", f"{ratio:.0f}"] for t, (a, b, ratio) in frames.items()
    ]
    print(table(["task", "built-in, ms", "OpenGL, ms", "ratio"], rows))
    core = statistics.geometric_mean(frames[task][2] for task in CORE)
    worst = min(frames, key=lambda task: frames[task][2])
    print(f"\nCore tasks: {core:.0f} times. Lowest: {frames[worst][2]:.1f} ({'-'.join(worst)}).\n")
    if arguments.only_frames:
        return

    rates = {task: vector_rates(task, arguments.repeats) for task in CORE}
    rows = [["-".join(task), *(f"{value:,.0f}" for value in each)] for task, each in rates.items()]
    rows.append(
        ["geometric mean", "", "", f"{statistics.geometric_mean(r[2] for r in rates.values()):.0f}"]
    )
    print(table(["16 envs, drqv2", "dmc2gym, steps/s", "dm_control, steps/s", "ratio"], rows))
    ours, theirs, ratio = first_frame_seconds(arguments.repeats)
    print(f"\nTo the first frame: {ours:.2f} s against {theirs:.2f} s, a ratio of {ratio:.2f}.")


if __name__ == "__main__":
    main()
