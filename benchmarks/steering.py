"""What steering costs, as a share of a step of the same envs.

python -m benchmarks.steering
"""

import argparse
import statistics
import time

import numpy as np

import dmc2gym
from benchmarks.report import describe_machine, median_ratio, table
from dmc2gym.batched import BatchedTask, tolerance


class Commanded(BatchedTask):
    def reset(self, physics, random):
        return {"speed": random.uniform(0, 10)}

    def observe(self, fields):
        return [*super().observe(fields), fields.speed[None]]

    def reward(self, fields):
        error = fields.named.data.sensordata["torso_subtreelinvel"][0] - fields.speed
        return tolerance(error, margin=5)


def seconds(call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-envs", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=100)
    arguments = parser.parse_args()
    num_envs = arguments.num_envs
    print(describe_machine(), end="\n\n")

    dmc2gym.register_task("cheetah", "commanded", base="cheetah-run", batched=Commanded)
    envs = dmc2gym.make_vec("cheetah-commanded", num_envs=num_envs, episode_length=None)
    envs.reset(seed=0)
    random = np.random.default_rng(0)
    speeds = random.uniform(0, 10, num_envs)
    states = envs.read("state")
    actions = random.uniform(-1, 1, (arguments.rounds, num_envs, 6))
    calls = {
        '`set_attr("speed", speeds)`': lambda: envs.set_attr("speed", speeds),
        '`read("qpos")`': lambda: envs.read("qpos"),
        '`read("xpos")`': lambda: envs.read("xpos"),
        '`read("cfrc_ext")`': lambda: envs.read("cfrc_ext"),
        "`set_state(states)`": lambda: envs.set_state(states),
    }

    # Each call follows a step of its own, as in a program, so that it finds the caches as cold.
    rows = []
    for name, call in calls.items():
        steps, own = [], []
        for action in actions:
            steps.append(seconds(lambda action=action: envs.step(action)))
            own.append(seconds(call))
        microseconds = [f"{1e6 * statistics.median(each):,.0f}" for each in (own, steps)]
        rows.append([name, *microseconds, f"{median_ratio(own, steps):.3f}"])
    print(table([f"{num_envs} cheetahs", "µs", "µs of a step", "÷ a step"], rows))


if __name__ == "__main__":
    main()
