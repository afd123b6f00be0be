"""Each estimator against the simulator, by absolute error, rank correlation and regret.

python -m benchmarks.estimators [EPISODES POLICIES HORIZON...]
"""

import itertools
import sys
import tempfile
import warnings

import numpy as np
from scipy.stats import spearmanr

from benchmarks.report import table
from dmc2gym.experiment import collect, estimate, evaluate

TASKS = {"cartpole-balance": (5, 1), "cheetah-run": (17, 6), "walker-stand": (24, 6)}
FRAME_SKIP = 4


class Tilted:
    """Each action's density on [-1, 1] is (1 + slope * action) / 2, so none is clipped."""

    def __init__(self, number: int, shape: tuple[int, int]) -> None:
        self._weights = np.random.default_rng(number).normal(size=shape)

    def start_episodes(self, seeds: list[int]) -> None:
        self._random = np.random.default_rng(seeds)

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        slopes = self._slopes(obs)
        actions = self._random.uniform(-1, 1, slopes.shape)
        keeps = self._random.random(slopes.shape) < (1 + slopes * actions) / 2
        return np.where(keeps, actions, -actions)

    def probability(self, obs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return ((1 + self._slopes(obs) * actions) / 2).prod(axis=1)

    def _slopes(self, obs: np.ndarray) -> np.ndarray:
        return 0.8 * np.tanh(obs @ self._weights)


def main(episodes: int = 500, num_policies: int = 8, *horizons: int) -> None:
    warnings.filterwarnings("ignore", "The effective sample size")  # the table has it
    rows = []
    for task, horizon in itertools.product(TASKS, horizons or (10, 250)):
        options = {
            "episodes": episodes,
            "frame_skip": FRAME_SKIP,
            "episode_length": FRAME_SKIP * horizon,
        }
        policies = [Tilted(number, TASKS[task]) for number in range(num_policies)]
        truth = np.array([evaluate(policy, task, **options).mean for policy in policies])
        with tempfile.TemporaryDirectory() as folder:
            logged = collect("random", task, path=folder, **options)
            for method in ("is", "wis", "direct", "dr", "wdr", "magic"):
                results = [estimate(each, logged, method=method, discount=1) for each in policies]
                values = np.array([result.value for result in results])
                size = np.median([result.effective_sample_size for result in results])
                regret = truth.max() - truth[values.argmax()]
                scores = (np.abs(values - truth).mean(), spearmanr(values, truth)[0], regret, size)
                rows.append([task, str(horizon), method, *(f"{each:.3g}" for each in scores)])
    print(table(["task", "horizon", "method", "error", "rank correlation", "regret", "ESS"], rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
