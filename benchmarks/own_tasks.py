"""Tasks that run through their own methods, in workers and against a loop of dm_control's envs.

python -m benchmarks.own_tasks
"""

import argparse
import statistics

from benchmarks import turns
from benchmarks.report import CORE, describe_machine, median_ratio, table

WORKER_RACES = [
    (("manipulation/", "lift_brick_features"), 8),
    (("walker", "walk"), 32),
    (("walker", "walk"), 64),
]


def add_subclassed(task):
    """Add a domain "own", whose task is a subclass of a stock one. Return its name."""
    import types

    from dmc2gym.host.libraries import suite

    def load(random=None):
        env = suite.load(*task, {"random": random})
        env.task.__class__ = type("Own", (type(env.task),), {})
        return env

    suite._DOMAINS["own"] = types.SimpleNamespace(SUITE={"task": load})
    return "own", "task"


def vector_env(task, num_envs):
    import numpy as np

    import dmc2gym

    envs = dmc2gym.make_vec(*add_subclassed(task), num_envs, seed=0)
    assert not envs.is_batched
    actions = np.random.default_rng(0).uniform(-1, 1, (10, *envs.action_space.shape))
    envs.reset()
    return lambda: [envs.step(action) for action in actions]


def in_workers(task, num_envs, num_workers):
    """A turn is a tenth of an episode of the Composer task, and every tenth turn has its reset."""
    import numpy as np

    import dmc2gym

    name = ("".join(task), None) if "/" in task[0] else add_subclassed(task)
    envs = dmc2gym.make_vec(*name, num_envs, seed=0, num_workers=num_workers)
    actions = np.random.default_rng(0).uniform(-1, 1, (25, *envs.action_space.shape))
    envs.reset()
    return lambda: [envs.step(action) for action in actions]


def loop(task, num_envs):
    import numpy as np

    from dmc2gym.host.libraries import suite

    envs = [suite.load(*add_subclassed(task), {"random": seed}) for seed in range(num_envs)]
    shape = envs[0].action_spec().shape
    actions = np.random.default_rng(0).uniform(-1, 1, (10, num_envs, *shape))
    for env in envs:
        env.reset()
    return lambda: [env.step(row) for rows in actions for env, row in zip(envs, rows, strict=True)]


def report_memory():
    import re
    import sys
    from pathlib import Path

    kilobytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(f"The whole process has taken {int(kilobytes) / 1000:.0f} MB.", file=sys.stderr)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(describe_machine(), end="\n\n")
    builders = (add_subclassed, vector_env, in_workers, loop, report_memory)

    with turns.Contender(*builders) as ours, turns.Contender(*builders) as peer:
        ours.build(add_subclassed, ("walker", "walk"))  # which imports the libraries
        seconds = ours.build(vector_env, ("walker", "walk"), 64)
        print(f"Making and resetting 64 walkers takes {seconds:.1f} s.", flush=True)
        ours.build(report_memory)

        ratios = {}
        for task in CORE:
            ours.build(vector_env, task, 16)
            peer.build(loop, task, 16)
            ratios["-".join(task)] = median_ratio(*turns.race([peer, ours], 5, seconds=2))

        for task, num_envs in WORKER_RACES:
            ours.build(in_workers, task, num_envs, 2)
            peer.build(in_workers, task, num_envs, None)
            in_one, in_two = map(sum, turns.race([peer, ours], 10, seconds=0))
            print(f"{num_envs} envs of {task}, two workers ÷ one process: {in_one / in_two:.2f}")
    ratios["geometric mean"] = statistics.geometric_mean(ratios.values())
    rows = [[name, f"{ratio:.2f}"] for name, ratio in ratios.items()]
    print(table(["16 envs", "make_vec ÷ the loop"], rows))


if __name__ == "__main__":
    main()
