"""`renderer="cuda"` on an NVIDIA GPU: its bytes, its frames a second, and whole steps.

It needs the `cuda` extra, a CUDA build of PyTorch, EnvPool, and EGL on the GPU for the peers.

python -m benchmarks.gpu
"""

import argparse
import contextlib
import multiprocessing
import os
import statistics
import time
import warnings
from collections.abc import Callable

import numpy as np

import dmc2gym
from benchmarks.report import CORE, GROUPS, Task, describe_machine, table
from dmc2gym.common.arrays import ALL_ROWS
from dmc2gym.engine.base_env import engine_of
from dmc2gym.host import gl_backend, resources
from dmc2gym.host.libraries import suite

PICTURES = ["pixels", "depth", "segmentation"]


def rate(work: Callable[[], object], count: int, seconds: float) -> float:
    """How many things a second, if `work` does `count`. It waits for the GPU at both ends."""
    import torch

    def finish() -> None:
        if torch.cuda.is_available():
            torch.cuda.synchronize()

    work()
    finish()
    start = time.perf_counter()
    calls = 0
    while time.perf_counter() - start < seconds:
        work()
        calls += 1
    finish()
    return calls * count / (time.perf_counter() - start)


def differing_bytes(task: Task) -> int:
    """Over four envs, ten states of each, and all three kinds of picture."""
    options = {"obs_type": "+".join(PICTURES), "frame_skip": 20, "seed": 0}
    pair = [dmc2gym.make_vec(*task, 4, renderer=name, **options) for name in ("cuda", "builtin")]
    for envs in pair:
        envs.reset()
    count = 0
    for _ in range(10):
        actions = pair[0].action_space.sample()
        ours, expected = (envs.step(actions)[0] for envs in pair)
        for kind in PICTURES:
            count += np.count_nonzero(ours[kind].view(np.uint8) != expected[kind].view(np.uint8))
    return count


def frames_a_second(task: Task, num_envs: int, device: str, seconds: float) -> float:
    """From the envs' states to frames on the GPU, so the CPU's gathering counts too."""
    from dmc2gym.integrations.torch import make_vec

    options = {"obs_type": "pixels", "frame_skip": 20, "renderer": "cuda"}
    with make_vec(*task, num_envs, device=device, **options) as envs:
        envs.reset(seed=0)
        envs.step(envs.action_space.sample())
        observations = engine_of(envs.batch).observations
        return rate(lambda: observations.draw_newest(ALL_ROWS), num_envs, seconds)


def our_steps(task: Task, num_envs: int, renderer: str, device: str, seconds: float) -> float:
    from dmc2gym.integrations.torch import make_vec

    with make_vec(*task, num_envs, device=device, preset="drqv2", renderer=renderer) as envs:
        envs.reset(seed=0)
        actions = envs.action_space.sample()
        return rate(lambda: envs.step(actions), num_envs, seconds)


def dm_control_worker(task: Task, seconds: float, barrier, rates) -> None:
    env = suite.load(*task)
    spec = env.action_spec()
    action = np.random.default_rng(0).uniform(spec.minimum, spec.maximum)
    env.reset()
    env.physics.render(84, 84, 0)
    barrier.wait(timeout=300)
    start = time.perf_counter()
    steps = 0
    while (elapsed := time.perf_counter() - start) < seconds:
        env.step(action)
        env.step(action)
        env.physics.render(84, 84, 0)
        steps += 1
    rates.put(steps / elapsed)
    os._exit(0)


def dm_control_steps(task: Task, seconds: float) -> float:
    """A process on each core. It is spared stacking the frames and sending them anywhere."""
    spawn = multiprocessing.get_context("spawn")
    count = resources.usable_cpus()
    arguments = (task, seconds, spawn.Barrier(count), rates := spawn.SimpleQueue())
    workers = [spawn.Process(target=dm_control_worker, args=arguments) for _ in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        raise RuntimeError("A worker of dm_control's has failed.")
    return sum(rates.get() for _ in workers)


def envpool_steps(task: Task, seconds: float) -> float:
    """Four envs a core, since each has an OpenGL context. Its frames stay on the host."""
    import envpool

    num_envs = 4 * resources.usable_cpus()
    options = {"from_pixels": True, "frame_skip": 2, "frame_stack": 3, "render_camera_id": 0}
    name = "".join(word.capitalize() for word in "_".join(task).split("_")) + "-v1"
    with contextlib.closing(envpool.make_gymnasium(name, num_envs=num_envs, **options)) as pool:
        pool.reset()
        actions = np.stack([pool.action_space.sample() for _ in range(num_envs)])
        return rate(lambda: pool.step(actions), num_envs, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bytes-of", choices=GROUPS, default="all")
    parser.add_argument("--frame-envs", type=int, default=4096)
    parser.add_argument("--step-envs", type=int, default=1024)
    parser.add_argument("--seconds", type=float, default=1, help="for each figure")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--peers", nargs="*", choices=["dm_control", "envpool"])
    arguments = parser.parse_args()
    device, seconds = arguments.device, arguments.seconds
    peers = {"dm_control": dm_control_steps, "envpool": envpool_steps}
    if arguments.peers is not None:
        peers = {name: peers[name] for name in arguments.peers}

    from dmc2gym.rendering.cuda.renderer import open_gpu

    print(f"{describe_machine()}; {open_gpu(0).card.name}")
    if peers:
        print(f"OpenGL: {gl_backend.probe(gl_backend.working_backend()).renderer}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", dmc2gym.SlowPathWarning)  # of the tasks with triangles
        print(f"\nBytes that differ: {sum(map(differing_bytes, GROUPS[arguments.bytes_of]))}\n")

    rates = {}
    for task in CORE:
        rates["-".join(task)] = [
            frames_a_second(task, arguments.frame_envs, device, seconds),
            our_steps(task, arguments.step_envs, "cuda", device, seconds),
            our_steps(task, arguments.step_envs, "builtin", device, seconds),
            *(steps(task, seconds) for steps in peers.values()),
        ]
    rates["geometric mean"] = [*map(statistics.geometric_mean, zip(*rates.values(), strict=True))]
    header = ["task", "frames/s", "drqv2 steps/s", '"builtin"', *peers, '÷ "builtin"']
    rows = [
        [name, *(f"{value:,.0f}" for value in each), f"{each[1] / each[2]:.2f}"]
        for name, each in rates.items()
    ]
    print(table(header, rows))


if __name__ == "__main__":
    main()
