"""Learn to balance the pole with and without randomised dynamics, and test on held-out ones.

The policy is linear, and the cross-entropy method trains it: each env of a batch tries one guess.
"""

import numpy as np

import dmc2gym
from dmc2gym.experiment import evaluate_all
from dmc2gym.variations import Dynamics

TASK = "cartpole-balance"
OPTIONS = {"frame_skip": 5, "episode_length": 250}
GUESSES, ELITE, EPISODES_A_GUESS, GENERATIONS = 32, 6, 2, 10
SEEDS = range(5)

TRAINING = {
    "fixed": None,
    "randomised": Dynamics(body_mass=(0.5, 2.0), actuator_gear=(0.5, 2.0)),
}
# All but the first lie outside the ranges of training.
TESTS = {
    "stock": {},
    "weak": {"variations": Dynamics(actuator_gear=0.4)},
    "strong": {"variations": Dynamics(actuator_gear=3.0)},
    "heavy": {"variations": Dynamics(body_mass=2.5)},
    "light": {"variations": Dynamics(body_mass=0.3)},
}
FEATURES = [0, 2, 3, 4]  # all but the cosine of the pole's angle, which stays near 1


def train(variations, seed):
    num_envs = GUESSES * EPISODES_A_GUESS
    envs = dmc2gym.make_vec(TASK, num_envs=num_envs, variations=variations, **OPTIONS)
    random = np.random.default_rng(seed)
    mean, deviation = np.zeros(len(FEATURES)), np.full(len(FEATURES), 3.0)
    for generation in range(GENERATIONS):
        guesses = random.normal(mean, deviation, (GUESSES, len(FEATURES)))
        weights = guesses.repeat(EPISODES_A_GUESS, axis=0)
        obs, _ = envs.reset(seed=(seed * GENERATIONS + generation) * num_envs)
        returns = np.zeros(num_envs)
        for _ in range(envs.spec.max_episode_steps):
            actions = (weights * obs[:, FEATURES]).sum(axis=1, keepdims=True)
            obs, rewards, *_ = envs.step(actions.clip(-1, 1))
            returns += rewards
        best = guesses[returns.reshape(GUESSES, -1).mean(axis=1).argsort()[-ELITE:]]
        mean, deviation = best.mean(axis=0), best.std(axis=0) + 0.1
    envs.close()
    return lambda obs: (obs[:, FEATURES] @ mean[:, None]).clip(-1, 1)


def test(policy):
    results = evaluate_all(policy, [TASK], option_sets=TESTS, **OPTIONS)
    return [results[TASK, 0, name].mean for name in TESTS]


scores = {
    name: np.array([test(train(variations, seed)) for seed in SEEDS])
    for name, variations in TRAINING.items()
}

print(f"Return out of 250: the mean of {len(SEEDS)} runs, and its standard error")
print(f"{'':12}" + "".join(f"{name:>12}" for name in TESTS))
for name, runs in scores.items():
    errors = runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
    cells = [
        f"{mean:.0f} ± {error:.0f}" for mean, error in zip(runs.mean(axis=0), errors, strict=True)
    ]
    print(f"{name:12}" + "".join(f"{cell:>12}" for cell in cells))
