"""Stable-Baselines3's rollout collection: our `VecEnv` against its `SubprocVecEnv` over Shimmy.

python -m benchmarks.sb3_rollouts
"""

import contextlib
import logging
import statistics
import time
from collections.abc import Callable
from typing import Any

import gymnasium
import shimmy
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv

from benchmarks.report import CORE, Task, describe_machine, median_ratio, table
from dmc2gym.host.libraries import suite
from dmc2gym.integrations import sb3

NUM_ENVS = 16
REPEATS = 3
ROLLOUT = 125  # steps
TURNS = 8  # so that a repeat is a whole episode and its reset


def main() -> None:
    logging.getLogger("absl").setLevel(logging.ERROR)
    torch.set_num_threads(1)
    print(describe_machine("stable_baselines3", "shimmy", "torch"), "\n")
    rows = []
    ratios = []
    for task in CORE:
        ours, theirs = race(task)
        ratios.append(median_ratio(ours, theirs))
        rates = (f"{statistics.median(each):,.0f}" for each in (ours, theirs))
        rows.append(["-".join(task), *rates, f"{ratios[-1]:.1f}"])
    rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.1f}"])
    print(table(["task", "dmc2gym, steps/s", "Shimmy, steps/s", "ratio"], rows))


def race(task: Task) -> list[list[float]]:
    """Each contender's steps a second in each repeat, the policy's time included."""

    def make_peer() -> gymnasium.Env:
        env = shimmy.DmControlCompatibilityV0(suite.load(*task))
        return Monitor(gymnasium.wrappers.FlattenObservation(env))

    with (
        contextlib.closing(SubprocVecEnv([make_peer] * NUM_ENVS, start_method="fork")) as peer,
        contextlib.closing(sb3.make_vec(*task, NUM_ENVS)) as ours,
    ):
        collectors = [_collector(envs) for envs in (ours, peer)]
        rates: list[list[float]] = [[], []]
        for _ in range(REPEATS):
            turns = [[collect() for collect in collectors] for _ in range(TURNS)]
            for own, seconds in zip(rates, zip(*turns, strict=True), strict=True):
                own.append(NUM_ENVS * ROLLOUT * TURNS / sum(seconds))
    return rates


def _collector(envs: Any) -> Callable[[], float]:
    model = PPO("MlpPolicy", envs, n_steps=ROLLOUT, batch_size=ROLLOUT, seed=0, device="cpu")
    _, callback = model._setup_learn(10**9)

    def collect() -> float:
        start = time.perf_counter()
        model.collect_rollouts(model.env, callback, model.rollout_buffer, ROLLOUT)
        return time.perf_counter() - start

    return collect


if __name__ == "__main__":
    main()
