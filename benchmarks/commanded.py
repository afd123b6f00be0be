"""A task that is written once, against its base: the commanded walker and the stock one.

python -m benchmarks.commanded

Each turn is a reset and a whole episode. Both get the same seed and actions, and so simulate the
same motions.
"""

import argparse
import time

import numpy as np

import dmc2gym
from benchmarks.report import describe_machine, median_ratio, table
from dmc2gym.batched import BatchedTask, tolerance


class Commanded(BatchedTask):
    def reset(self, physics, random):
        return {"speed": random.uniform(0, 8), "left": 80}

    def update(self, fields, random):
        due = fields.left <= 1
        return {
            "speed": np.where(due, random.uniform(0, 8), fields.speed),
            "left": np.where(due, 80, fields.left - 1),
        }

    def observe(self, fields):
        return [*super().observe(fields), fields.speed[None]]

    def reward(self, fields):
        error = fields.named.data.sensordata["torso_subtreelinvel"][0] - fields.speed
        return tolerance(error, (-0.2, 0.2), margin=2)

    def info(self, fields):
        return {"x": fields.named.data.xpos["torso", "x"]}


def seconds_of_episode(envs, seed, actions):
    start = time.perf_counter()
    envs.reset(seed=seed)
    for action in actions:
        envs.step(action)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-envs", type=int, default=64)
    parser.add_argument("--num-threads", type=int)
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    print(describe_machine(), end="\n\n")

    dmc2gym.register_task("walker", "commanded", base="walker-walk", batched=Commanded)
    options = {"num_envs": arguments.num_envs, "num_threads": arguments.num_threads}
    stock, commanded = (
        dmc2gym.make_vec("walker", task, **options) for task in ("walk", "commanded")
    )
    shape = (stock.spec.max_episode_steps, *stock.action_space.shape)
    actions = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    turns = [
        [seconds_of_episode(envs, seed, actions) for envs in (stock, commanded)]
        for seed in range(arguments.turns)
    ]
    ratio = median_ratio(*zip(*turns, strict=True))
    header = ["envs", "speed of the commanded walker ÷ the stock walker's"]
    print(table(header, [[str(arguments.num_envs), f"{ratio:.2f}"]]))


if __name__ == "__main__":
    main()
