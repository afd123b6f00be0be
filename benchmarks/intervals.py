"""How often `estimate` gives an interval, and how often that holds the simulator's value.

docs/estimation.md describes the method, and has the results.

python -m benchmarks.intervals [SEED]
"""

import functools
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np

from benchmarks.estimators import policy_gradient
from benchmarks.report import describe_machine, table
from dmc2gym.experiment import collect, evaluate
from dmc2gym.experiment.estimation.logged import Logged
from dmc2gym.experiment.estimation.problem import Estimate, Method, Problem

NOISE = 0.5
BALANCING_GAINS = np.array([[0.3], [0.0], [8.0], [0.6], [1.5]])
# How far each judged policy's mean may move in all, in deviations of the noise, along the gradient.
GAPS = (0.7, -1.4, 2.0, 3.0)


class Case(NamedTuple):
    task: str
    frame_skip: int
    steps: int
    episodes: int  # of a dataset
    datasets: int


CASES = (
    Case("cartpole-balance", frame_skip=12, steps=10, episodes=2000, datasets=4),
    Case("cartpole-balance", frame_skip=12, steps=10, episodes=200, datasets=10),
    Case("cartpole-swingup", frame_skip=5, steps=40, episodes=100, datasets=6),
    Case("cheetah-run", frame_skip=5, steps=10, episodes=200, datasets=8),
    Case("finger-spin", frame_skip=5, steps=10, episodes=200, datasets=8),
    Case("reacher-easy", frame_skip=5, steps=5, episodes=40, datasets=15),
)
TRUE_EPISODES = {"cartpole-balance": 8000}  # for each policy
USUAL_TRUE_EPISODES = 2000


class Gaussian:
    """The env clips its actions."""

    def __init__(self, mean: Callable[[np.ndarray], np.ndarray], noise: float = NOISE) -> None:
        self._mean = mean
        self._noise = noise

    def start_episodes(self, seeds: list[int]) -> None:
        self._random = np.random.default_rng(seeds)

    def __call__(self, obs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        actions = self._random.normal(self._mean(obs), self._noise).astype(np.float32)
        return actions, self.probability(obs, actions)

    def probability(self, obs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        deviations = (actions - self._mean(obs)) / self._noise
        return (np.exp(-(deviations**2) / 2) / (self._noise * np.sqrt(2 * np.pi))).prod(axis=1)


def balancer(gain: float, noise: float = NOISE) -> Gaussian:
    return Gaussian(lambda obs: np.clip(gain * obs @ BALANCING_GAINS, -1, 1), noise)


@functools.cache
def logger_and_judged(task: str, steps: int, seed: int) -> tuple[Gaussian, list[Gaussian]]:
    if task == "cartpole-balance":
        judged = [balancer(0.15), balancer(0.5), balancer(0.5, noise=0.35), balancer(1, noise=0.3)]
        return balancer(0.3), judged

    with tempfile.TemporaryDirectory() as folder:
        gradient, standardise = policy_gradient(task, Path(folder), seed)
    weights = 3 * gradient / np.linalg.norm(gradient, axis=0)

    def moved_by(gap: float) -> Gaussian:
        reach = gap * NOISE / np.sqrt(steps * weights.shape[1])
        return Gaussian(lambda obs: reach * np.tanh(standardise(obs) @ weights))

    return moved_by(0), [moved_by(gap) for gap in GAPS]


def options_of(task: str, frame_skip: int, steps: int) -> dict[str, int]:
    return {"frame_skip": frame_skip, "episode_length": frame_skip * steps, "batch_size": 500}


@functools.cache
def true_values(task: str, frame_skip: int, steps: int, seed: int) -> list[float]:
    """Their own noise can only lower the share of intervals that hold them."""
    episodes = TRUE_EPISODES.get(task, USUAL_TRUE_EPISODES)
    options = options_of(task, frame_skip, steps)
    _, judged = logger_and_judged(task, steps, seed)
    return [evaluate(each, task, episodes=episodes, seed=seed, **options).mean for each in judged]


class Trial(NamedTuple):
    """One policy, judged from one dataset. The default's estimate is under None."""

    truth: float
    estimates: dict[Method | None, Estimate]


def trials_of(case: Case, seed: int) -> Iterator[Trial]:
    """`Problem` is what `estimate` runs. Here the methods share its fits."""
    logger, judged = logger_and_judged(case.task, case.steps, seed)
    truths = true_values(case.task, case.frame_skip, case.steps, seed)
    options = options_of(case.task, case.frame_skip, case.steps)
    for number in range(case.datasets):
        own_seed = int(np.random.default_rng([seed, case.episodes, number]).integers(2**31))
        with tempfile.TemporaryDirectory() as folder:
            logged = Logged(
                collect(
                    logger, case.task, path=folder, episodes=case.episodes, seed=own_seed, **options
                )
            )
        for policy, truth in zip(judged, truths, strict=True):
            problem = Problem(logged, policy, None, 1.0, case.steps, own_seed)
            methods = (None, *get_args(Method))
            yield Trial(truth, {method: problem.solve(method) for method in methods})


def held(trials: list[Trial], method: Method | None) -> str:
    """How many intervals hold the truth, of those that were given."""
    pairs = [(trial.estimates[method].interval, trial.truth) for trial in trials]
    holds = [ends[0] <= truth <= ends[1] for ends, truth in pairs if ends is not None]
    return f"{sum(holds)} of {len(holds)}" + (f" ({np.mean(holds):.0%})" if holds else "")


def error(trials: list[Trial], method: Method | None) -> str:
    return f"{np.mean([abs(each.estimates[method].value - each.truth) for each in trials]):.2g}"


def main(seed: int = 0) -> None:
    print(describe_machine("scikit-learn"))
    rows = []
    all_trials = []
    for case in CASES:
        trials = list(trials_of(case, seed))
        all_trials += trials
        truths = [trial.truth for trial in trials]
        sizes = [case.steps, case.episodes, f"{min(truths):.3g} to {max(truths):.3g}", len(trials)]
        errors = [error(trials, method) for method in (None, "direct")]
        rows.append([case.task, *map(str, sizes), held(trials, None), *errors])
    header = ["task", "steps", "episodes", "true values", "estimates", "intervals that hold"]
    print(table([*header, "error", "error of direct"], rows))
    print(f"\nOf all {len(all_trials)} estimates:\n")
    rows = [[method or "default", held(all_trials, method)] for method in (None, *get_args(Method))]
    print(table(["method", "intervals that hold"], rows))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
