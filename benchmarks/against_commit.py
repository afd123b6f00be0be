"""This tree's speed against an earlier commit's, side by side.

python -m benchmarks.against_commit da2d342
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks import turns
from benchmarks.report import GROUPS, Task, describe_machine, median_ratio, table


def one_env(task, options):
    import numpy as np

    import dmc2gym

    env = dmc2gym.make(*task, episode_length=200, **options)
    actions = np.random.default_rng(0).uniform(-1, 1, (100, *env.action_space.shape))
    actions = actions.astype(np.float32)

    def turn():
        env.reset(seed=0)
        for action in actions:
            env.step(action)

    return turn


def many_envs(task, options):
    import numpy as np

    import dmc2gym

    envs = dmc2gym.make_vec(*task, 64, num_threads=2, seed=0, **options)
    steps = 5 if "preset" in options else 25
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *envs.action_space.shape))
    actions = actions.astype(np.float32)
    envs.reset()
    return lambda: [envs.step(action) for action in actions]


def two_envs(task, options):
    import numpy as np

    import dmc2gym

    envs = dmc2gym.make_vec(*task, 2, num_threads=2, seed=0, **options)
    actions = np.random.default_rng(0).uniform(-1, 1, (1001, *envs.action_space.shape))
    actions = actions.astype(np.float32)
    envs.reset()

    def turn():  # an episode and its reset
        for action in actions:
            envs.step(action)

    return turn


def resets(task, options):
    import dmc2gym

    envs = dmc2gym.make_vec(*task, 64, num_threads=2, seed=0, **options)
    return envs.reset


def pool(task, options):
    import numpy as np

    import dmc2gym

    envs = dmc2gym.make_pool(*task, 128, 64, num_threads=2, seed=0, **options)
    action = np.full((64, *envs.single_action_space.shape), 0.3, np.float32)
    envs.reset()

    def turn():
        for _ in range(24):
            envs.send(action, envs.recv()[4]["env_id"])
        envs._wait_until_idle()  # the background would else run in the peer's turn

    return turn


def restores(task, options):
    import dmc2gym

    env = dmc2gym.make(*task, **options)
    env.reset()
    snapshot = env.snapshot()
    return lambda: [env.restore(snapshot) for _ in range(20)]


def making(task, options):
    import dmc2gym

    return lambda: dmc2gym.make(*task, **options).reset()


def making_many(task, options):
    import dmc2gym

    return lambda: dmc2gym.make_vec(*task, 1024, num_threads=2, **options).reset()


# It prints the bytes that each of 4096 stepped envs adds to a process.
MEMORY = """
import dmc2gym, sys
def resident():
    return 1024 * int(open("/proc/self/status").read().split("VmRSS:")[1].split()[0])
def play(count):
    envs = dmc2gym.make_vec(*sys.argv[1:], count, num_threads=2, episode_length=8)
    envs.reset(seed=0)
    for _ in range(8):
        envs.step(envs.action_space.sample())
    return envs
few = play(2)
before = resident()
many = play(4096)
print((resident() - before) / 4096)
"""


def bytes_per_env(package: Path, task: Task) -> float:
    command = [sys.executable, "-c", MEMORY, *task]
    return float(subprocess.run(command, cwd=package, check=True, capture_output=True).stdout)


WORK = {
    "1 env": (one_env, {"api": "gymnasium"}),
    "1 classic env": (one_env, {}),
    "1 env, drqv2": (one_env, {"preset": "drqv2", "renderer": "builtin"}),
    "2 envs": (two_envs, {}),
    "64 envs": (many_envs, {}),
    "64 envs, drqv2": (many_envs, {"preset": "drqv2", "renderer": "builtin"}),
    "64 resets": (resets, {}),
    "pool": (pool, {}),
    "restore": (restores, {}),
    "make": (making, {}),
    "make 1024": (making_many, {}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="a commit, or a folder that holds its built package")
    parser.add_argument("--tasks", choices=GROUPS, default="core")
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--seconds", type=float, default=1.5, help="of each race")
    arguments = parser.parse_args()
    print(describe_machine(), end="\n\n")

    builders = dict.fromkeys(builder for builder, _ in WORK.values())
    rows = []
    with contextlib.ExitStack() as stack:
        earlier = Path(arguments.commit)
        if not earlier.is_dir():
            earlier = stack.enter_context(turns.built_commit(arguments.commit))
        contenders = [
            stack.enter_context(turns.Contender(*builders, package=package))
            for package in (earlier, turns.ROOT)
        ]
        for name in arguments.work:
            builder, options = WORK[name]
            ratios = {}
            for task in GROUPS[arguments.tasks]:
                for contender in contenders:
                    contender.build(builder, task, options)
                seconds = turns.race(contenders, least_turns=5, seconds=arguments.seconds)
                ratios["-".join(task)] = median_ratio(*seconds)
            lowest = min(ratios, key=ratios.get)
            mean = statistics.geometric_mean(ratios.values())
            rows.append([name, f"{mean:.2f}", f"{ratios[lowest]:.2f} ({lowest})"])
        walker = [bytes_per_env(each, ("walker", "walk")) for each in (earlier, turns.ROOT)]
    print(f"Each walker takes {walker[1] / 1000:.1f} kB, and took {walker[0] / 1000:.1f}.\n")
    print(table([f"speed ÷ {arguments.commit}", "mean", "lowest"], rows))


if __name__ == "__main__":
    main()
