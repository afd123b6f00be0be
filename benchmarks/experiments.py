"""What the stepped loop and Parquet cost beside `make_vec`, and whether a dataset's memory is flat.

python -m benchmarks.experiments
"""

import itertools
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import dmc2gym
from benchmarks.report import describe_machine, median_ratio, table
from dmc2gym.experiment import Dataset, Loop, LoopConfig, Recording, collect

TASK = ("walker", "walk")
NUM_ENVS = 64
EPISODE = 1000
REPEATS = 3
STRETCH = 25


class TrivialAgent:
    def __init__(self) -> None:
        shape = (EPISODE, NUM_ENVS, 6)
        self._actions = itertools.cycle(np.random.default_rng(0).uniform(-1, 1, shape).astype("f"))

    def act(self, obs: object) -> np.ndarray:
        return next(self._actions)

    def observe(self, transition: object) -> None:
        pass


def main() -> None:
    print(describe_machine("pyarrow", "minari"), "\n")
    repeats = [race() for _ in range(REPEATS)]
    rates = {name: [repeat[name] for repeat in repeats] for name in repeats[0]}
    rows = [
        [name, f"{statistics.median(own):,.0f}", f"{median_ratio(own, rates['make_vec']):.2f}"]
        for name, own in rates.items()
    ]
    print(table([f"{NUM_ENVS} walkers", "steps/s", "÷ make_vec"], rows), "\n")

    rows = []
    for title, run, episodes in [
        ("the loop, writing Parquet", record, NUM_ENVS),
        ("collect, to Parquet", collect_states, NUM_ENVS),
        ("collect, to Minari", collect_for_minari, NUM_ENVS),
        ("collect, pixels to Parquet", collect_pixels, 8),
    ]:
        few, many = (peak_memory(run, count) for count in (episodes, 10 * episodes))
        rows.append([title, str(episodes), f"{few:.0f}", f"{many:.0f}", f"{many / few - 1:+.1%}"])
    print(table(["peak memory of", "episodes", "MB", "MB at ten times as many", "change"], rows))


def race() -> dict[str, float]:
    """Steps a second over one whole episode and its reset, with the dataset finished and closed."""
    config = LoopConfig(*TASK, num_envs=NUM_ENVS, total_steps=NUM_ENVS * EPISODE)
    envs = dmc2gym.make_vec(*TASK, NUM_ENVS, autoreset_mode="same_step")
    agent = TrivialAgent()
    plain = Loop(config, TrivialAgent())
    envs.restore(plain.envs.snapshot())  # so that all simulate the same episodes
    with (
        tempfile.TemporaryDirectory() as folder,
        Recording(Loop(config, TrivialAgent()), folder) as recording,
    ):
        steps = {
            "make_vec": lambda: envs.step(agent.act(None)),
            "the loop": plain.step,
            "the loop, writing Parquet": recording.step,
        }
        seconds = dict.fromkeys(steps, 0.0)
        for _ in range(EPISODE // STRETCH):
            for name, step in steps.items():
                start = time.perf_counter()
                for _ in range(STRETCH):
                    step()
                seconds[name] += time.perf_counter() - start
        assert Dataset(folder).total_steps == config.total_steps
    return {name: config.total_steps / each for name, each in seconds.items()}


def record(path: Path, episodes: int) -> None:
    config = LoopConfig(*TASK, num_envs=NUM_ENVS, total_steps=episodes * EPISODE)
    with Recording(Loop(config, TrivialAgent()), path) as loop:
        while not loop.step():
            pass


def collect_states(path: Path, episodes: int) -> None:
    collect("random", *TASK, path=path, episodes=episodes)


def collect_for_minari(path: Path, episodes: int) -> None:
    collect("random", *TASK, path=path, episodes=episodes, format="minari")


def collect_pixels(path: Path, episodes: int) -> None:
    collect("random", *TASK, path=path, episodes=episodes, batch_size=8, preset="planet")


def peak_memory(run: Callable[[Path, int], None], episodes: int) -> float:
    """In megabytes, of a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, run, episodes).result()


def _measure(run: Callable[[Path, int], None], episodes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder, "walker-v0"), episodes)
        assert len(Dataset(Path(folder, "walker-v0"))) == episodes
    # Not getrusage's figure, which a new process inherits from the one that started it.
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


if __name__ == "__main__":
    main()
