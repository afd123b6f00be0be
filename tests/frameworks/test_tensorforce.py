import numpy as np
import pytest

from tests.frameworks.support import assert_trained, run_example, single_episode
from tests.support import assert_same

TASK = ("cartpole", "balance")


@pytest.fixture(scope="module")
def example():
    """It also patches Keras, which must happen before Tensorforce is imported."""
    return run_example("tensorforce_ppo.py", 1)


@pytest.fixture
def adapter(example):
    from dmc2gym.integrations import tensorforce

    return tensorforce


def weights(agent):
    return np.concatenate([np.ravel(each) for each in agent.model.policy.trainable_variables])


def test_the_examples_agent_trains(example):
    assert example["terminal"].tolist() == [2] * 8 and example["agent"].timesteps == 2000
    assert example["agent"].updates == 1


def test_an_episode_is_the_single_envs(adapter):
    env = adapter.Environment(*TASK, seed=3, episode_length=5)
    actions = np.linspace(-1, 1, 5)[:, None]
    obs, rewards = single_episode(TASK, 3, actions)
    assert_same(env.reset(), obs[0])
    for step, action in enumerate(actions):
        assert_same(env.execute(action), (obs[step + 1], 2 * (step == 4), float(rewards[step])))
    with pytest.raises(ValueError, match=r"Call reset\(\)"):
        env.execute(actions[0])


def test_pixels_have_their_channels_last(adapter):
    env = adapter.Environment(*TASK, from_pixels=True, height=8, width=9)
    assert env.states()["shape"] == env.reset().shape == (8, 9, 3)


def test_its_runner_trains_on_a_batch(adapter):
    from tensorforce import Runner

    env = {
        "environment": adapter.Environment,
        "domain_name": "cartpole-balance",
        "episode_length": 10,
    }
    runner = Runner({"agent": "ppo", "batch_size": 4}, env, num_parallel=4)
    before = weights(runner.agent)
    runner.run(num_episodes=8, use_tqdm=False)
    assert [each._environment._envs.num_envs for each in runner.environments] == [4]
    assert runner.episode_timesteps[:8] == [10] * 8
    assert_trained(before, weights(runner.agent))


def test_two_agents_train_on_one_body(adapter):
    from tensorforce import Agent

    env = adapter.MultiAgentEnvironment("walker-walk", agents="limbs", episode_length=10)
    agents = {
        name: Agent.create(
            "ppo",
            states=env.states()[name],
            actions=env.actions()[name],
            max_episode_timesteps=env.max_episode_timesteps(),
            batch_size=1,
        )
        for name in env.states()
    }
    before = {name: weights(agent) for name, agent in agents.items()}
    states, terminals = env.reset(), []
    for _ in range(10):
        actions = {name: agent.act(states[name]) for name, agent in agents.items()}
        states, terminal, reward = env.execute(actions)
        terminals.append(terminal)
        for agent in agents.values():
            agent.observe(terminal=terminal, reward=reward)
    assert terminals == [0] * 9 + [2] and len(agents) == 2
    for name, agent in agents.items():
        assert_trained(before[name], weights(agent))
