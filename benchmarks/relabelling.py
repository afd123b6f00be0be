"""Giving stored motions another task's rewards: `convert`, against ExORL's way.

`convert` is timed from disk to disk, with loading its models and writing a whole new dataset.
ExORL's way sets each state in dm_control. It is timed on episodes that are in memory already.

python -m benchmarks.relabelling [EPISODES]
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.report import describe_machine, table
from dmc2gym.experiment import Dataset, collect
from dmc2gym.host.libraries import suite

CASES = [("walker", "walk", "run"), ("cartpole", "balance", "swingup")]
THREADS = 2
EPISODES_IN_DM_CONTROL = 8  # it has no fixed costs to spread, so a few give its rate


def seconds_a_step_of_convert(dataset: Dataset, path: Path, task: tuple[str, str]) -> float:
    start = time.perf_counter()
    dataset.convert(path, task, num_threads=THREADS)
    return (time.perf_counter() - start) / dataset.total_steps


def seconds_a_step_of_exorl(dataset: Dataset, task: tuple[str, str]) -> float:
    episodes = itertools.islice(dataset, EPISODES_IN_DM_CONTROL)
    states = np.concatenate([episode.states[1:] for episode in episodes])
    env = suite.load(*task)
    start = time.perf_counter()
    for state in states:
        with env.physics.reset_context():
            env.physics.set_state(state)
        env.task.get_reward(env.physics)
    return (time.perf_counter() - start) / len(states)


def main(episodes: int = 256) -> None:
    print(describe_machine("pyarrow"))
    rows = []
    for domain, old, new in CASES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            dataset = collect("random", domain, old, path=folder / "old", episodes=episodes)
            ours = seconds_a_step_of_convert(dataset, folder / "new", (domain, new))
            theirs = seconds_a_step_of_exorl(dataset, (domain, new))
        figures = (ours * 1e6, theirs * 1e6, theirs / ours)
        steps = f"{dataset.total_steps:,}"
        rows.append([f"{domain}: {old} to {new}", steps, *(f"{each:.1f}" for each in figures)])
    print(table(["task", "steps", "convert, µs a step", "ExORL's way, µs a step", "ratio"], rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
