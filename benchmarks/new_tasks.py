"""Each task of the collections against its stock sibling.

python -m benchmarks.new_tasks
"""

import argparse
import statistics
import time

import numpy as np

import dmc2gym
from benchmarks.report import describe_machine, table
from dmc2gym.tasks import names

SIBLINGS = {
    "ball_in_cup": "ball_in_cup-catch",
    "cheetah": "cheetah-run",
    "fish": "fish-swim",
    "hopper": "hopper-hop",
    "pendulum": "pendulum-swingup",
    "point_mass_maze": "point_mass-easy",
    "quadruped": "quadruped-walk",
    "reacher": "reacher-easy",
    "walker": "walker-walk",
}


def seconds_of_episode(envs, steps):
    """From its reset and its first `steps` agent steps."""
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *envs.action_space.shape))
    start = time.perf_counter()
    envs.reset()
    middle = time.perf_counter()
    for action in actions:
        envs.step(action)
    return middle - start + (time.perf_counter() - middle) * envs.spec.max_episode_steps / steps


def relative_speed(task, sibling, obs_type, arguments):
    options = {"num_envs": arguments.num_envs, "obs_type": obs_type, "frame_skip": 2, "seed": 0}
    options["renderer"] = "builtin"
    contenders = [dmc2gym.make_vec(name, **options) for name in (task, sibling)]
    ratios = []
    for _ in range(arguments.turns):
        own, siblings = (seconds_of_episode(envs, arguments.steps) for envs in contenders)
        ratios.append(siblings / own)
    for envs in contenders:
        envs.close()
    return f"{statistics.median(ratios):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a part of the tasks' names")
    parser.add_argument("--num-envs", type=int, default=16)
    parser.add_argument("--steps", type=int, default=40, help="agent steps after each reset")
    parser.add_argument("--turns", type=int, default=7)
    arguments = parser.parse_args()
    print(describe_machine(), end="\n\n")

    rows = []
    pairs = [*dmc2gym.list_tasks("tdmpc2"), *dmc2gym.list_tasks("exorl")]
    for domain, task in pairs:
        name = names.join(domain, task)
        if arguments.only not in name:
            continue
        sibling = SIBLINGS[names.without_collection(domain)]
        speeds = [relative_speed(name, sibling, kind, arguments) for kind in ("state", "pixels")]
        rows.append([name, *speeds])
    print(table(["speed ÷ the stock sibling's", "states", "pixels"], rows))


if __name__ == "__main__":
    main()
