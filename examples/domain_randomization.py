"""Learn to swing a pendulum up with and without randomised dynamics, and test on held-out ones.

The policy is linear in a few features. The cross-entropy method trains it, with a batch of guesses.
"""

import functools

import numpy as np

import dmc2gym
from dmc2gym.experiment import evaluate_all
from dmc2gym.variations import Dynamics

TASK = "pendulum-swingup"
OPTIONS = {"frame_skip": 4, "episode_length": 500}
GUESSES = 40
ELITE = 6
EPISODES_A_GUESS = 4
GENERATIONS = 12
SEEDS = range(5)

TRAINING = {
    "fixed": None,
    "randomised": Dynamics(gravity=(0.7, 1.3), actuator_gear=(0.7, 1.5)),
}
# All but the first lie outside the ranges of training.
TESTS = {
    "stock": {},
    "low_gravity": {"variations": Dynamics(gravity=0.6)},
    "high_gravity": {"variations": Dynamics(gravity=1.4)},
    "weak_motor": {"variations": Dynamics(actuator_gear=0.6)},
    "strong_motor": {"variations": Dynamics(actuator_gear=2.0)},
}
NUM_FEATURES = 5


def act(weights, obs):
    """With these features a policy can pump energy in, and then balance."""
    cosine, sine, velocity = obs.T
    speed = velocity / 4
    features = np.array([sine, sine * cosine, speed, speed * cosine, speed**3]).T
    return (weights * features).sum(axis=1, keepdims=True).clip(-1, 1)


def train(variations, seed):
    num_envs = GUESSES * EPISODES_A_GUESS
    envs = dmc2gym.make_vec(TASK, num_envs=num_envs, variations=variations, **OPTIONS)
    random = np.random.default_rng(seed)
    mean = np.zeros(NUM_FEATURES)
    deviation = np.full(NUM_FEATURES, 10.0)
    for generation in range(GENERATIONS):
        guesses = random.normal(mean, deviation, (GUESSES, NUM_FEATURES))
        weights = guesses.repeat(EPISODES_A_GUESS, axis=0)
        obs, _ = envs.reset(seed=(seed * GENERATIONS + generation) * num_envs)
        returns = np.zeros(num_envs)
        for _ in range(envs.spec.max_episode_steps):
            obs, rewards, *_ = envs.step(act(weights, obs))
            returns += rewards
        best = guesses[returns.reshape(GUESSES, -1).mean(axis=1).argsort()[-ELITE:]]
        mean = best.mean(axis=0)
        deviation = best.std(axis=0) + 0.5
    envs.close()
    return functools.partial(act, mean)


def test(policy):
    results = evaluate_all(policy, [TASK], episodes=64, option_sets=TESTS, **OPTIONS)
    return [results[TASK, 0, name].mean for name in TESTS]


def main():
    print(f"Return out of 500: the mean of {len(SEEDS)} runs, and its standard error")
    print(f"{'':12}" + "".join(f"{name:>14}" for name in TESTS))
    for name, variations in TRAINING.items():
        runs = np.array([test(train(variations, seed)) for seed in SEEDS])
        means = runs.mean(axis=0)
        errors = runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
        cells = [f"{mean:.0f} ± {error:.0f}" for mean, error in zip(means, errors, strict=True)]
        print(f"{name:12}" + "".join(f"{cell:>14}" for cell in cells))


if __name__ == "__main__":
    main()
