"""The estimators against closed forms."""

import itertools

import numpy as np
import pytest
from scipy import optimize, stats

from dmc2gym.experiment import Episode, estimate
from dmc2gym.experiment.estimation import estimators
from tests.experiment.support import PIXELS, collect_some, reach, write_episodes

METHODS = ["is", "wis", "direct", "dr", "wdr", "magic"]
DISCOUNT = 0.9


# A gamble: an action above 0 earns 1, and any other earns -1 and ends the episode. The dataset has
# each of the logger's episodes exactly as often as it is likely, so there is no sampling error.


class Gambler:
    """Goes on with probability 3/4. It takes turns in place of drawing, to have no noise."""

    def __init__(self):
        self.turns = itertools.cycle([0.5, 0.5, 0.5, -0.5])

    def start_episodes(self, seeds):
        self.action = next(self.turns)

    def __call__(self, obs):
        return np.full((len(obs), 1), self.action)

    def probability(self, obs, actions):
        return np.where(actions[:, 0] > 0, 0.75, 0.25)


def gamblers_value(steps):
    """A geometric series: each step earns 3/4 - 1/4, and is followed by another 3 times in 4."""
    ratio = 0.75 * DISCOUNT
    return 0.5 * (1 - ratio**steps) / (1 - ratio)


def true_q(obs, actions, steps_left):
    return np.where(actions[:, 0] > 0, 1 + DISCOUNT * gamblers_value(steps_left - 1), -1)


def wrong_q(obs, actions):
    return 2 + 3 * actions  # a column, as a critic gives it


@pytest.fixture(scope="module")
def gambles(tmp_path_factory):
    episodes = []
    for number, choices in enumerate([*itertools.product([0.5, -0.5], repeat=3)] * 3):
        terminated = -0.5 in choices
        steps = choices.index(-0.5) + 1 if terminated else 3
        actions = np.array(choices[:steps], np.float32)
        episode = Episode(
            number=number,
            seed=number,
            observations=np.zeros((steps + 1, 3), np.float32),
            actions=actions[:, None],
            rewards=np.sign(actions, dtype=float),
            terminated=terminated,
            diverged=False,
            action_probabilities=np.full(steps, 0.5),
        )
        episodes.append(episode)
    path = tmp_path_factory.mktemp("gambles")
    return write_episodes(path, episodes, "pendulum-swingup", episode_length=3)


@pytest.mark.parametrize(
    ("method", "q_function"),
    [
        ("is", None),
        ("wis", None),
        ("direct", true_q),
        ("dr", wrong_q),  # the weights correct any model
        ("wdr", wrong_q),
        ("magic", true_q),
    ],
)
@pytest.mark.parametrize("horizon", [2, 3])
def test_an_estimator_is_exact_without_sampling_error(gambles, method, q_function, horizon):
    options = {"discount": DISCOUNT, "horizon": horizon, "q_function": q_function}
    result = estimate(Gambler(), gambles, method=method, **options)
    assert result.value == pytest.approx(gamblers_value(horizon), abs=1e-12)


def test_the_fitted_q_function_stops_at_a_terminal_but_not_at_a_time_out(gambles):
    result = estimate(Gambler(), gambles, method="direct", discount=DISCOUNT)
    assert result.value == pytest.approx(gamblers_value(3), abs=0.01)


def test_magic_leaves_a_model_that_the_weights_contradict(gambles):
    def estimated(method):
        return estimate(Gambler(), gambles, method=method, discount=DISCOUNT, q_function=far_off)

    def far_off(obs, actions, steps_left):
        return true_q(obs, actions, steps_left) + 5 * (steps_left == 3)

    assert estimated("direct").value == pytest.approx(gamblers_value(3) + 5)
    assert estimated("magic").value == pytest.approx(gamblers_value(3), abs=0.1)


def test_magics_mixture_is_the_least_on_the_simplex():
    errors = np.random.default_rng(0).normal(size=(9, 5)) + 1
    expected = optimize.minimize(
        lambda mixture: np.square(errors @ mixture).sum(),
        np.full(5, 0.2),
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda mixture: mixture.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(estimators._least_mixture(errors), expected.x, atol=1e-5)


def test_the_effective_sample_size_is_that_of_whole_episodes(gambles):
    weights = np.repeat([1.5**3, 1.5**2 * 0.5, 1.5 * 0.5, 0.5], [3, 3, 6, 12])
    result = estimate(Gambler(), gambles, method="wis")
    assert result.effective_sample_size == pytest.approx(weights.sum() ** 2 / (weights**2).sum())


# Continuous actions: the state is the last action, and is also the reward.

SLOPE = 0.6
TILTEDS_VALUE = SLOPE / 3 * (DISCOUNT + DISCOUNT**2)  # the mean action is SLOPE / 3


class Tilted:
    """Its density on [-1, 1] is (1 + SLOPE * action) / 2."""

    def start_episodes(self, seeds):
        self.random = np.random.default_rng(seeds)

    def __call__(self, obs):
        actions = self.random.uniform(-1, 1, (len(obs), 1))
        keeps = self.random.random(actions.shape) < (1 + SLOPE * actions) / 2
        return np.where(keeps, actions, -actions)

    def probability(self, obs, actions):
        return (1 + SLOPE * actions[:, 0]) / 2


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    episodes = []
    for number, actions in enumerate(np.random.default_rng(0).uniform(-1, 1, (80, 3, 1))):
        states = np.pad(actions, ((1, 0), (0, 2))).astype("f")
        rewards = states[:-1, 0].astype(float)
        facts = (False, False, np.full(3, 0.5))
        episodes.append(Episode(number, number, states, actions.astype("f"), rewards, *facts))
    path = tmp_path_factory.mktemp("logged")
    return write_episodes(path, episodes, "pendulum-swingup", episode_length=3)


@pytest.mark.parametrize("method", METHODS[2:])
def test_a_fitted_q_function_finds_the_value_of_continuous_actions(logged, method):
    result = estimate(Tilted(), logged, method=method, discount=DISCOUNT)
    low, high = result.interval
    assert low < result.value < high < low + 0.4
    assert abs(result.value - TILTEDS_VALUE) < min(high - low, 0.15)


def test_the_interval_is_scipys(logged):
    steps = logged.transitions()
    ratios = 1 + SLOPE * steps.action.reshape(-1, 3)
    returns = (ratios.cumprod(axis=1) * steps.reward.reshape(-1, 3)).sum(axis=1)
    expected = stats.bootstrap([returns], np.mean, method="percentile", rng=0)
    result = estimate(Tilted(), logged, method="is", discount=1)
    assert result.value == pytest.approx(returns.mean())
    tolerance = 0.4 * expected.standard_error  # three of a percentile's, from 500 resamples
    assert result.interval == pytest.approx(tuple(expected.confidence_interval), abs=tolerance)


@pytest.mark.parametrize("method", ["wis", "magic"])
@pytest.mark.parametrize("scale", [1e200, 0])  # the first would overflow as a product
def test_weights_that_collapse_or_vanish_are_reported(gambles, method, scale):
    policy = Gambler()
    policy.probability = lambda obs, actions: scale * (actions[:, 0] > 0)
    q_function = wrong_q if method == "magic" else None
    with pytest.warns(UserWarning, match=r"effective sample size is [03]\.0 of 24") as caught:
        result = estimate(policy, gambles, method=method, q_function=q_function)
    assert len(caught) == 1 and np.isfinite([result.value, *result.interval]).all()


def test_what_a_method_lacks_is_named(gambles):
    frames = collect_some(reach_from_anything, episodes=2, obs_type="pixels", **PIXELS)
    in_logarithms = Gambler()
    in_logarithms.probability = lambda obs, actions: np.full(len(obs), -0.3)
    for policy, dataset, options, message in [
        ("random", frames, {"method": "dr"}, "logging policy's probability"),
        ("random", frames, {}, "has only images"),
        (lambda obs: obs[:, :1], gambles, {"method": "is"}, "Give the policy a method"),
        (in_logarithms, gambles, {"method": "is"}, "not their logarithms"),
        ("random", gambles, {"method": "is", "q_function": wrong_q}, "uses no q_function"),
        ("random", gambles, {"q_function": lambda obs, actions: obs}, r"has shape \(24, 3\)"),
        ("random", gambles, {"horizon": 4}, "horizon must be"),
        ("random", gambles, {"discount": 99}, "from 0 to 1"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            estimate(policy, dataset, **options)


def reach_from_anything(obs):
    return np.zeros((len(obs), 2))


def test_the_direct_method_needs_no_probabilities():
    dataset = collect_some(reach, episodes=10)
    result = estimate(reach, dataset, q_function=lambda obs, act, steps_left: [steps_left] * 10)
    assert (result.value, result.effective_sample_size) == (5, 10)


def test_actions_that_may_have_been_clipped_are_reported():
    def bold(obs):
        return np.full((len(obs), 2), 3.0), np.full(len(obs), 0.25)

    with pytest.warns(UserWarning, match="50 of 50 logged actions lie on a bound"):
        estimate("random", collect_some(bold, episodes=10), method="is")
