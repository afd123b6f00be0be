"""The PyTorch env against `dmc2gym.make_vec` with the same autoreset, on the core tasks.

python -m benchmarks.tensors [--device cuda] [--preset drqv2]

It needs the torch extra.
"""

import argparse
import contextlib
import statistics
import time

import numpy as np
import torch

import dmc2gym
from benchmarks.report import CORE, Task, describe_machine, median_ratio, table
from dmc2gym.integrations import torch as tensor_envs

STEPS_A_TURN = {16: 50, 1024: 2}  # by the number of envs
TURNS = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--preset")
    parser.add_argument("--turns", type=int, default=TURNS)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print(describe_machine("torch"), f"; tensors on {arguments.device}\n", sep="")

    ratios = [[race(task, num_envs, arguments) for num_envs in STEPS_A_TURN] for task in CORE]
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    labels = [*map("-".join, CORE), "geometric mean"]
    rows = [
        [label, *(f"{ratio:.2f}" for ratio in row)]
        for label, row in zip(labels, [*ratios, means], strict=True)
    ]
    print(table(["PyTorch env ÷ make_vec", *(f"{n} envs" for n in STEPS_A_TURN)], rows))


def race(task: Task, num_envs: int, arguments: argparse.Namespace) -> float:
    """The ratio of their speeds. They take turns at the same steps of the same episodes."""
    options = {"preset": arguments.preset, "seed": 0}
    plain = dmc2gym.make_vec(*task, num_envs, autoreset_mode="same_step", **options)
    ours = tensor_envs.make_vec(*task, num_envs, device=arguments.device, **options)
    with contextlib.closing(plain), ours:
        plain.reset()
        ours.reset()
        shape = (STEPS_A_TURN[num_envs], *plain.action_space.shape)
        actions = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
        arrays = list(actions)
        tensors = list(torch.from_numpy(actions).to(ours.device))
        turns = [(seconds(plain, arrays), seconds(ours, tensors)) for _ in range(arguments.turns)]
    return median_ratio(*zip(*turns, strict=True))


def seconds(envs: object, all_actions: list[object]) -> float:
    start = time.perf_counter()
    for actions in all_actions:
        _, rewards, *_ = envs.step(actions)
    float(rewards[0])  # which waits for a GPU's copies
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
