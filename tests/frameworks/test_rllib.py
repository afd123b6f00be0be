"""Run through scripts/local_ray.py, which starts the only Ray that these tests use."""

import numpy as np
from ray.rllib.env.env_context import EnvContext
from ray.rllib.utils.pre_checks.env import check_multiagent_environments

from dmc2gym.integrations.rllib import MultiAgentEnv
from tests.frameworks.support import EXAMPLES, assert_trained, weights
from tests.support import assert_same


def build_example(name):
    """The example's algorithm, before its training loop."""
    names = {}
    source = (EXAMPLES / name).read_text().replace("sys.argv[1:]", "[]")
    exec(source[: source.index("\nsteps = 0\n")], names)
    return names["algorithm"]


def test_ppo_trains_on_batches_in_remote_runners(local_ray):
    algorithm = build_example("rllib_ppo.py")
    try:
        before = weights(algorithm.get_module())
        runners = algorithm.train()["env_runners"]
        assert_trained(before, weights(algorithm.get_module()))
        assert runners["episode_len_min"] == runners["episode_len_max"] == 250

        def look(runner):
            ends = [(len(e), e.is_terminated) for e in runner.sample() if e.is_done]
            return type(runner.env.unwrapped).__name__, ends

        seen = algorithm.env_runner_group.foreach_env_runner(look, local_env_runner=False)
        assert [name for name, _ in seen] == ["BatchedEnv"] * 2
        assert all(ends == [(250, False)] * 8 for _, ends in seen)
    finally:
        algorithm.stop()


def test_two_policies_train_as_a_team(local_ray):
    algorithm = build_example("rllib_multiagent.py")
    try:
        before = {agent: weights(algorithm.get_module(agent)) for agent in ("bthigh", "fthigh")}
        runners = algorithm.train()["env_runners"]
        for agent, old in before.items():
            assert_trained(old, weights(algorithm.get_module(agent)))
        assert runners["episode_len_mean"] == 250
        returns = runners["agent_episode_returns_mean"]
        assert returns["bthigh"] == returns["fthigh"] > 0
    finally:
        algorithm.stop()


def test_a_time_out_is_truncated_for_all():
    env = MultiAgentEnv({"domain_name": "walker-walk", "agents": "limbs", "episode_length": 2})
    check_multiagent_environments(env)
    env.reset()
    for is_last in (False, True):
        _, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, np.zeros(3)))
        assert terminated == dict.fromkeys([*env.possible_agents, "__all__"], False)
        assert truncated == dict.fromkeys(terminated, is_last)


def test_one_seed_gives_each_runner_its_own_episodes():
    def first_state(worker):
        env = MultiAgentEnv(EnvContext({"domain_name": "reacher-easy", "seed": 1}, worker))
        env.reset()
        return env.state()

    assert_same(first_state(1), first_state(1))
    assert not np.array_equal(first_state(1), first_state(2))


def test_one_seed_gives_each_env_of_a_runner_its_own_episodes():
    def first_states():
        context = EnvContext({"domain_name": "reacher-easy", "seed": 1}, worker_index=0)
        return [MultiAgentEnv(context).reset()[0]["wrist"].tolist() for _ in range(2)]

    first, second = first_states()
    assert first != second and first_states() == [first, second]
    plain = MultiAgentEnv({"domain_name": "reacher-easy", "seed": 1})
    assert plain.reset()[0]["wrist"].tolist() == first
