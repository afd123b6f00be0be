"""PPO on cartpole-balance, all in one `jax.jit`. An argument sets the environment steps.

It needs optax beside the jax extra.
"""

import itertools
import sys
import time

import jax
import jax.numpy as jnp
import optax
from jax.scipy.stats import norm

from dmc2gym.integrations.jax import make_vec

STEPS = int(sys.argv[1]) if sys.argv[1:] else 640_000
FRAME_SKIP = 4
NUM_ENVS = 64
ROLLOUT = 25  # agent steps of each env between updates
STEPS_PER_UPDATE = NUM_ENVS * ROLLOUT * FRAME_SKIP
UPDATES = STEPS // STEPS_PER_UPDATE
EPOCHS = 8
MINIBATCHES = 4
GAMMA = 0.95
LAMBDA = 0.9
CLIP = 0.2

envs = make_vec("cartpole-balance", num_envs=NUM_ENVS, frame_skip=FRAME_SKIP)
(OBS_SIZE,) = envs.single_observation_space.shape
(ACTION_SIZE,) = envs.single_action_space.shape
schedule = optax.linear_schedule(3e-3, 0, UPDATES * EPOCHS * MINIBATCHES)
optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(schedule))


def new_network(key, outputs, last_scale):
    shapes = list(itertools.pairwise([OBS_SIZE, 64, 64, outputs]))
    scales = [2**0.5, 2**0.5, last_scale]
    return [
        (jax.nn.initializers.orthogonal(scale)(each, shape), jnp.zeros(shape[1]))
        for each, shape, scale in zip(jax.random.split(key, 3), shapes, scales, strict=True)
    ]


def forward(network, x):
    for weights, bias in network[:-1]:
        x = jnp.tanh(x @ weights + bias)
    weights, bias = network[-1]
    return x @ weights + bias


def value(params, obs):
    return forward(params["critic"], obs)[..., 0]


def log_probability(params, obs, action):
    return norm.logpdf(action, forward(params["actor"], obs), jnp.exp(params["log_std"])).sum(-1)


def collect(params, episodes, key):
    """A rollout. `episodes` is the envs' handle, their observations and their returns so far."""

    def act(episodes, noise):
        handle, obs, returns = episodes
        action = forward(params["actor"], obs) + jnp.exp(params["log_std"]) * noise
        handle, step = envs.step(handle, action)
        returns += step.reward
        ended = step.terminated | step.truncated
        return (handle, step.obs, returns * ~ended), (obs, action, step, returns * ended)

    return jax.lax.scan(act, episodes, jax.random.normal(key, (ROLLOUT, NUM_ENVS, ACTION_SIZE)))


def advantages(values, next_values, steps):
    """Generalised advantage estimation. A time-out ends the sum, but not the value."""
    rewards = steps.reward * (1 - GAMMA) / FRAME_SKIP  # so that values lie between 0 and 1
    errors = rewards + GAMMA * next_values * ~steps.terminated - values

    def look_back(later, now):
        error, ended = now
        advantage = error + GAMMA * LAMBDA * later * ~ended
        return advantage, advantage

    ended = steps.terminated | steps.truncated
    return jax.lax.scan(look_back, jnp.zeros(NUM_ENVS), (errors, ended), reverse=True)[1]


def loss(params, obs, action, old_log_probability, advantage, target):
    ratio = jnp.exp(log_probability(params, obs, action) - old_log_probability)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
    return jnp.mean((value(params, obs) - target) ** 2 - gain)


def learn(learner, batch, key):
    """`learner` is the parameters and the optimizer's state."""

    def descend(learner, rows):
        params, moments = learner
        gradients = jax.grad(loss)(params, *(each[rows] for each in batch))
        changes, moments = optimizer.update(gradients, moments)
        return (optax.apply_updates(params, changes), moments), None

    rows = jnp.tile(jnp.arange(ROLLOUT * NUM_ENVS), (EPOCHS, 1))
    shuffled = jax.random.permutation(key, rows, axis=1, independent=True)
    return jax.lax.scan(descend, learner, shuffled.reshape(EPOCHS * MINIBATCHES, -1))[0]


def update(carry, key):
    learner, episodes = carry
    params, _ = learner
    acting_key, learning_key = jax.random.split(key)
    episodes, (obs, action, steps, returns) = collect(params, episodes, acting_key)

    values = value(params, obs)
    advantage = advantages(values, value(params, steps.final_obs), steps)
    batch = (obs, action, log_probability(params, obs, action), advantage, advantage + values)
    learner = learn(learner, [jax.lax.collapse(each, 0, 2) for each in batch], learning_key)

    mean_return = returns.sum() / (steps.terminated | steps.truncated).sum()  # NaN if none ended
    return (learner, episodes), (mean_return, action)


@jax.jit
def train(seed):
    actor_key, critic_key, key = jax.random.split(jax.random.key(seed), 3)
    params = {
        "actor": new_network(actor_key, ACTION_SIZE, 0.01),
        "critic": new_network(critic_key, 1, 0.1),
        "log_std": jnp.full(ACTION_SIZE, -0.5),
    }
    handle, obs = envs.reset(seed=seed)
    carry = (params, optimizer.init(params)), (handle, obs, jnp.zeros(NUM_ENVS))
    ((params, _), _), (returns, actions) = jax.lax.scan(
        update, carry, jax.random.split(key, UPDATES)
    )
    return params, returns, jax.lax.collapse(actions, 0, 2)


@jax.jit
def replay(seed, actions):
    """The same steps with no learner, to see where the time goes."""
    handle, _ = envs.reset(seed=seed)
    return jax.lax.scan(envs.step, handle, actions)[1].reward


def timed(function, *arguments):
    """Its results and its seconds, once it is compiled."""
    compiled = function.lower(*arguments).compile()
    start = time.perf_counter()
    return jax.block_until_ready(compiled(*arguments)), time.perf_counter() - start


(params, returns, actions), seconds = timed(train, 0)
for number, mean_return in enumerate(returns.tolist(), 1):
    if not jnp.isnan(mean_return):
        print(f"{number * STEPS_PER_UPDATE} steps: return {mean_return:.0f}")

rewards, env_seconds = timed(replay, 0, actions)
share = env_seconds / seconds
print(f"{seconds:.1f} seconds: {share:.0%} in the envs, {1 - share:.0%} learning")
envs.close()
