"""Steps a second with `Delay`, `Noise` and `Pushes` ÷ without any, over whole episodes.

python -m benchmarks.disturbances
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np

import dmc2gym
from benchmarks.report import CORE, describe_machine, median_ratio, table
from dmc2gym.variations import Delay, Noise, Pushes

ALL_THREE = [
    Delay(actions=(1, 3), observations=(1, 3)),
    Noise(actions=0.1, observations=0.01),
    Pushes(force=1.0, every=50),
]
EPISODE = 1000  # control steps
TURNS = 20  # in an episode, which the two envs take in alternation


def stepper(task: str, num_envs: int | None, **options: object) -> Callable[[int], None]:
    """What takes so many steps with random actions. None is for a single env."""
    if num_envs is None:
        env = dmc2gym.make(task, api="gymnasium", **options)
    else:
        env = dmc2gym.make_vec(task, num_envs=num_envs, autoreset_mode="same_step", **options)
    env.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-1, 1, (EPISODE // TURNS, *env.action_space.shape))

    def take(steps: int) -> None:
        for action in actions[:steps]:
            truncated = env.step(action)[3]
            if num_envs is None and truncated:
                env.reset()

    return take


def speed_ratio(task: str, num_envs: int | None, frame_skip: int, episodes: int) -> float:
    """Each episode's time includes its reset."""
    plain = stepper(task, num_envs, frame_skip=frame_skip)
    disturbed = stepper(task, num_envs, frame_skip=frame_skip, variations=ALL_THREE)
    seconds = np.zeros((2, episodes))
    for turn in range(episodes * TURNS):
        for own, take in zip(seconds, (plain, disturbed), strict=True):
            start = time.perf_counter()
            take(EPISODE // TURNS // frame_skip)
            own[turn // TURNS] += time.perf_counter() - start
    return median_ratio(*seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-envs", type=int, default=64)
    parser.add_argument("--episodes", type=int, default=1)
    arguments = parser.parse_args()
    print(describe_machine(), end="\n\n")

    columns = {
        f"{arguments.num_envs} envs": (arguments.num_envs, 1),
        "with `frame_skip=2`": (arguments.num_envs, 2),
        "a single env": (None, 1),
    }
    ratios = {
        task: [speed_ratio(task, *column, arguments.episodes) for column in columns.values()]
        for task in map("-".join, CORE)
    }
    ratios["geometric mean"] = list(map(statistics.geometric_mean, np.array([*ratios.values()]).T))
    rows = [[name, *(f"{each:.2f}" for each in own)] for name, own in ratios.items()]
    print(table(["task", *columns], rows))


if __name__ == "__main__":
    main()
