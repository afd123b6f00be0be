"""Each estimator against the simulator, by absolute error, rank correlation and regret.

docs/estimation.md describes the method, and has the results.

python -m benchmarks.estimators [SEED]
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from scipy.stats import spearmanr

from benchmarks.report import describe_machine, table
from dmc2gym.experiment import collect, evaluate
from dmc2gym.experiment.estimation.logged import Logged
from dmc2gym.experiment.estimation.problem import Method, Problem

TASKS = ("cartpole-balance", "finger-spin", "cheetah-run")
FRAME_SKIP = 5
NUM_POLICIES = 10
LARGEST_SLOPE = 0.8


class Horizon(NamedTuple):
    steps: int
    logged_episodes: int
    true_episodes: int  # for each policy


HORIZONS = (Horizon(10, 1000, 400), Horizon(200, 100, 24))


class Tilted:
    """Each action's density on [-1, 1] is (1 + slope * action) / 2, so none is ever clipped.

    The slopes are a squashed linear function of the observation. The logger's are 0.
    """

    def __init__(self, weights: np.ndarray, standardise: "Standardiser") -> None:
        self._weights = weights
        self._standardise = standardise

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
        return LARGEST_SLOPE * np.tanh(self._standardise(obs) @ self._weights)


class Standardiser:
    """Gives each feature a mean of 0 and a deviation of 1 in `examples`, and appends a 1."""

    def __init__(self, examples: np.ndarray) -> None:
        self._mean = examples.mean(axis=0)
        self._std = examples.std(axis=0) + 1e-8

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        return np.column_stack([(obs - self._mean) / self._std, np.ones(len(obs))])


def policy_gradient(task: str, folder: Path, seed: int) -> tuple[np.ndarray, Standardiser]:
    """Of a linear policy, at random actions. It comes from episodes that no estimator sees."""
    options = {"frame_skip": FRAME_SKIP, "episode_length": 50 * FRAME_SKIP}
    dataset = collect("random", task, path=folder, episodes=128, seed=seed + 1000, **options)
    windows = dataset.sample(20_000, seed=seed, length=10)
    standardise = Standardiser(windows.obs[:, 0])
    inputs = standardise(windows.obs[:, 0])
    returns = windows.reward.sum(axis=1)
    advantages = returns - inputs @ np.linalg.lstsq(inputs, returns)[0]
    return inputs.T @ (advantages[:, None] * windows.action[:, 0]), standardise


def spread_of_policies(task: str, folder: Path, seed: int) -> list[Tilted]:
    """From good to bad: the policy gradient, turned ever further towards random directions.

    Random directions alone earn much the same, which would leave nothing to rank.
    """
    gradient, standardise = policy_gradient(task, folder, seed)
    random = np.random.default_rng(seed)
    policies = []
    for angle in np.linspace(0, np.pi, NUM_POLICIES):
        other = random.normal(size=gradient.shape)
        direction = np.cos(angle) * _unit(gradient) + np.sin(angle) * _unit(other)
        policies.append(Tilted(direction * 2 * np.sqrt(gradient.shape[1]), standardise))
    return policies


def _unit(weights: np.ndarray) -> np.ndarray:
    return weights / np.linalg.norm(weights)


def play(
    task: str, horizon: Horizon, policies: list[Tilted], folder: Path, seed: int
) -> tuple[Logged, np.ndarray]:
    """The logged episodes, and each policy's true returns. All policies get the same starts."""
    options = {
        "frame_skip": FRAME_SKIP,
        "episode_length": horizon.steps * FRAME_SKIP,
        "seed": seed,
        "batch_size": 500,
    }
    dataset = collect("random", task, path=folder, episodes=horizon.logged_episodes, **options)
    truths = [evaluate(each, task, episodes=horizon.true_episodes, **options) for each in policies]
    return Logged(dataset), np.array([truth.returns for truth in truths])


def score(
    logged: Logged, policies: list[Tilted], truth: np.ndarray, seed: int
) -> Iterator[tuple[str, list[str]]]:
    """`Problem` is what `estimate` runs. Here the methods share its fits."""
    values: dict[Method, list[float]] = {method: [] for method in get_args(Method)}
    sizes = []
    for policy in policies:
        problem = Problem(logged, policy, None, discount=1.0, horizon=logged.max_steps, seed=seed)
        sizes.append(problem.solve("wdr").effective_sample_size)
        for method, of_method in values.items():
            of_method.append(problem.solve(method).value)

    for method, estimates in values.items():
        error = np.abs(estimates - truth).mean()
        correlation = spearmanr(estimates, truth).statistic
        regret = truth.max() - truth[np.argmax(estimates)]
        size = logged.num_episodes if method == "direct" else np.median(sizes)
        yield method, [f"{error:.3g}", f"{correlation:.2f}", f"{regret:.3g}", f"{size:.0f}"]


def main(seed: int = 0) -> None:
    print(describe_machine("scikit-learn"))
    for task in TASKS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            policies = spread_of_policies(task, folder / "gradient", seed)
            for horizon in HORIZONS:
                logged, returns = play(task, horizon, policies, folder / str(horizon.steps), seed)
                truth = returns.mean(axis=1)
                noise = returns.std(axis=1, ddof=1).mean() / np.sqrt(horizon.true_episodes)
                print(
                    f"\n{task}, {horizon.steps} steps: true values from {truth.min():.4g} to "
                    f"{truth.max():.4g}, with a standard error of {noise:.2g}\n"
                )
                rows = [[method, *cells] for method, cells in score(logged, policies, truth, seed)]
                header = ["method", "error", "rank correlation", "regret", "effective episodes"]
                print(table(header, rows), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
