"""What watching a user's form costs: the same envs with and without the guards and spot checks.

python -m benchmarks.own_forms
"""

import argparse
import statistics
import time

import numpy as np

import dmc2gym
from benchmarks.report import describe_machine, table
from dmc2gym.batched import BatchedTask, tolerance
from dmc2gym.host.libraries import control, rewards, suite

MARGIN = 2.0
ENV_STEPS = {1: 20_000, 2: 20_000, 64: 100_000}  # in each round, by the number of envs


class Centred(suite.cartpole.Balance):
    """On the cheapest of bodies, where the checks weigh most."""

    def get_reward(self, physics):
        return rewards.tolerance(physics.data.qpos[0], margin=MARGIN)


class BatchedCentred(BatchedTask):
    def reward(self, fields):
        return tolerance(fields.qpos[0], margin=MARGIN)


def load(random=None):
    physics = suite.cartpole.Physics.from_xml_string(*suite.cartpole.get_model_and_assets())
    return control.Environment(physics, Centred(True, False, random))


def make(num_envs, is_checked):
    if num_envs == 1:
        env = dmc2gym.make("cartpole-centred", episode_length=10**9)
        env.reset()
        if not is_checked:
            env._engine.simulator._fast._schedule = None
    else:
        env = dmc2gym.make_vec("cartpole-centred", num_envs=num_envs, episode_length=10**9)
        env.reset()
        if not is_checked:
            env._engine.simulator._check = None
    return env


def seconds(env, steps):
    action = np.zeros(env.action_space.shape, np.float32)
    start = time.perf_counter()
    for _ in range(steps):
        env.step(action)
    return time.perf_counter() - start


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(describe_machine(), end="\n\n")
    dmc2gym.register_task("cartpole", "centred", load, batched=BatchedCentred)
    rows = []
    for num_envs, env_steps in ENV_STEPS.items():
        checked, plain = make(num_envs, True), make(num_envs, False)
        steps = env_steps // num_envs
        ratios = [seconds(checked, steps) / seconds(plain, steps) for _ in range(9)]
        rows.append([str(num_envs), f"{statistics.median(ratios):.3f}"])
    print(table(["envs", "time with the checks ÷ without"], rows))


if __name__ == "__main__":
    main()
