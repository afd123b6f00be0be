"""The estimators against closed forms."""

import dataclasses
import itertools

import numpy as np
import pytest
from scipy import optimize, stats

from dmc2gym.experiment import Episode, collect, estimate
from dmc2gym.experiment.estimation import estimators, fitted_q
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


@pytest.mark.parametrize("method", METHODS[3:])
def test_a_fitted_q_function_finds_the_value_of_continuous_actions(logged, method):
    result = estimate(Tilted(), logged, method=method, discount=DISCOUNT)
    low, high = result.interval
    assert low < TILTEDS_VALUE < high < low + 0.4 and low <= result.value <= high


def test_the_default_uses_all_that_there_is(logged, monkeypatch):
    assert estimate(Tilted(), logged) == estimate(Tilted(), logged, method="wdr")

    without_probabilities = estimate(lambda obs: np.full((len(obs), 1), 0.2), logged, discount=1)
    assert without_probabilities.value == pytest.approx(0.4, abs=0.05)
    assert (without_probabilities.method, without_probabilities.interval) == ("direct", None)
    assert "only as right as the Q-function" in without_probabilities.why_no_interval

    frames = collect_some("random", episodes=2, obs_type="pixels", **PIXELS)
    assert estimate("random", frames).method == "wis"

    monkeypatch.setattr(fitted_q, "_SHARE_IN_BOUNDS", 2)  # which no fit reaches
    assert estimate(Tilted(), logged).method == "wis"
    with pytest.raises(ValueError, match="has run away"):
        estimate(Tilted(), logged, method="direct")


def test_the_interval_is_students(logged):
    steps = logged.transitions()
    ratios = 1 + SLOPE * steps.action.reshape(-1, 3)
    returns = (ratios.cumprod(axis=1) * steps.reward.reshape(-1, 3)).sum(axis=1)
    degrees = 2 * len(returns) / stats.kurtosis(returns, fisher=False)
    expected = stats.t.interval(0.95, degrees, returns.mean(), stats.sem(returns))
    assert estimate(Tilted(), logged, method="is", discount=1).interval == pytest.approx(expected)


def test_intervals_hold_the_truth_despite_heavy_weights():
    """The logger draws from N(0, 1) and the policy from N(0.35, 1). The reward is the action."""
    holds = []
    for actions in np.random.default_rng(0).normal(size=(300, 200, 10)):
        log_weights = (0.35 * actions - 0.35**2 / 2).cumsum(axis=1)
        low, high = estimators.weighted(
            estimators.Terms(log_weights, actions, np.zeros(200))
        ).interval()
        holds.append(low < 3.5 < high)
    assert 0.9 <= np.mean(holds) <= 0.99


def test_there_is_no_interval_without_enough_to_go_on(gambles, logged):
    always_goes_on = Gambler()
    always_goes_on.probability = lambda obs, actions: 1.0 * (actions[:, 0] > 0)
    result = estimate(always_goes_on, gambles, method="wis")
    assert result.interval is None and "size is 3.0 of 24" in result.why_no_interval

    unrewarded = estimate("random", logged, horizon=1)
    assert unrewarded.interval is None and "one return" in unrewarded.why_no_interval


def test_a_critic_of_endless_episodes_is_not_taken_for_one_of_the_horizon(gambles):
    for method in ("direct", "magic"):
        with pytest.raises(ValueError, match="values an endless episode"):
            estimate(Gambler(), gambles, method=method, q_function=wrong_q)
    result = estimate(Gambler(), gambles, method="direct", q_function=wrong_q, discount=0.1)
    assert result.value == pytest.approx(2 + 3 * 0.25)


# Clipped actions: a third of the logger's lie beyond a bound.


class Gaussian:
    def __init__(self, mean):
        self.normal = stats.norm(mean)

    def start_episodes(self, seeds):
        self.random = np.random.default_rng(seeds)

    def __call__(self, obs):
        actions = self.normal.rvs((len(obs), 1), self.random).astype(np.float32)
        return actions, self.probability(obs, actions)

    def probability(self, obs, actions):
        return self.normal.pdf(actions[:, 0])


class Clipping(Gaussian):
    """It clips its own actions, and gives the probability of that."""

    def __call__(self, obs):
        actions, probabilities = super().__call__(obs)
        return actions.clip(-1, 1), probabilities

    def probability(self, obs, actions):
        beyond = [actions[:, 0] <= -1, actions[:, 0] >= 1]
        masses = [self.normal.cdf(-1), self.normal.sf(1)]
        return np.select(beyond, masses, super().probability(obs, actions))


def clipped_episodes(logger, path):
    """The reward is the clipped action."""
    options = {"episodes": 100, "episode_length": 2, "batch_size": 100}
    dataset = collect(logger, "pendulum-swingup", path=path, **options)
    return [dataclasses.replace(each, rewards=each.actions[:, 0].astype(float)) for each in dataset]


@pytest.mark.parametrize("kind", [Gaussian, Clipping])
def test_clipped_actions_give_the_right_value(kind):
    episodes = clipped_episodes(kind(0), "played")
    dataset = write_episodes("data", episodes, "pendulum-swingup", episode_length=2)
    own = estimate(kind(0), dataset, method="is", discount=1)
    assert own.value == pytest.approx(np.mean([each.rewards.sum() for each in episodes]))

    for policy, mean_action in [
        (kind(0.5), stats.norm(0.5).expect(lambda action: np.clip(action, -1, 1))),
        ("random", 0),
    ]:
        low, high = estimate(policy, dataset, method="wis", discount=1).interval
        assert low < 2 * mean_action < high < low + 0.8


def test_densities_of_actions_that_were_clipped_away_are_refused():
    episodes = clipped_episodes(Gaussian(0), "played")
    episodes = [dataclasses.replace(each, unclipped_actions=None) for each in episodes]
    dataset = write_episodes("data", episodes, "pendulum-swingup", episode_length=2)
    with pytest.raises(ValueError, match="probability of being clipped there"):
        estimate(Gaussian(0), dataset)


def test_actions_that_the_logger_never_takes_are_left_to_the_model(logged):
    with pytest.raises(ValueError, match=r"About 3\d% of the policy's actions"):
        estimate(Gaussian(0.2), logged, method="wis")
    result = estimate(Gaussian(0.2), logged, discount=1)
    mean_action = stats.norm(0.2).expect(lambda action: np.clip(action, -1, 1))
    assert result.value == pytest.approx(2 * mean_action, abs=0.1)
    assert (result.method, result.interval) == ("magic", None)
    assert "hardly ever takes" in result.why_no_interval


def test_what_a_method_lacks_is_named(gambles):
    frames = collect_some(reach_from_anything, episodes=2, obs_type="pixels", **PIXELS)
    in_logarithms = Gambler()
    in_logarithms.probability = lambda obs, actions: np.full(len(obs), -0.3)
    unnormalised = Gambler()
    unnormalised.probability = lambda obs, actions: np.full(len(obs), 1e200)
    for policy, dataset, options, message in [
        (unnormalised, gambles, {}, "Give normalised densities"),
        ("random", frames, {"method": "dr"}, "logging policy's probability"),
        ("random", frames, {}, "has only images"),
        (lambda obs: obs[:, :1], gambles, {"method": "is"}, "Give the policy a method"),
        (in_logarithms, gambles, {"method": "is"}, "not their logarithms"),
        ("random", gambles, {"method": "is", "q_function": wrong_q}, "uses no q_function"),
        (
            "random",
            gambles,
            {"q_function": lambda obs, act, steps_left: obs},
            r"has shape \(24, 3\)",
        ),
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
    assert (result.value, result.effective_sample_size, result.interval) == (5, 10, None)
