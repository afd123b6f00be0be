"""`convert`, from disk to disk, against setting each state in dm_control, as ExORL does.

python -m benchmarks.relabelling [EPISODES]
"""

import sys
import tempfile
import time

from benchmarks.report import describe_machine
from dmc2gym.experiment import collect
from dmc2gym.host.libraries import suite


def main(episodes: int = 256) -> None:
    print(describe_machine("pyarrow"))
    for domain, old, new in [("walker", "walk", "run"), ("cartpole", "balance", "swingup")]:
        with tempfile.TemporaryDirectory() as folder:
            dataset = collect("random", domain, old, path=f"{folder}/old", episodes=episodes)
            start = time.perf_counter()
            dataset.convert(f"{folder}/new", (domain, new))
            ours = (time.perf_counter() - start) / dataset.total_steps
            states = dataset[0].states
        env = suite.load(domain, new)
        start = time.perf_counter()
        for state in states:
            with env.physics.reset_context():
                env.physics.set_state(state)
            env.task.get_reward(env.physics)
        theirs = (time.perf_counter() - start) / len(states)
        print(
            f"{domain}: {ours * 1e6:.1f} against {theirs * 1e6:.1f} µs, {theirs / ours:.1f} times"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
