import dataclasses
import pickle

import pytest

import dmc2gym
from dmc2gym.experiment import Dataset, Loop, LoopConfig, Recording, Transition
from tests.experiment.support import (
    CONFIG,
    SHORT,
    TASK,
    Learner,
    collect_some,
    reach,
    run,
)
from tests.support import assert_same


def test_the_agent_sees_whole_episodes_and_no_filler():
    agent = Learner()
    loop = Loop(CONFIG, agent)
    assert [loop.step() for _ in range(18)] == [False] * 16 + [True] * 2
    state = loop.state
    assert (state.env_steps, state.agent_steps, state.episodes) == (102, 51, 9)

    # A loop's episodes have the seeds of those that `collect` plays.
    seeds = [episode.seed for episode in collect_some(episodes=12, seed=CONFIG.seed)]
    single = dmc2gym.make(*TASK, api="gymnasium", **SHORT)
    for row in range(3):
        for step, transition in enumerate(agent.seen):
            if step % 5 == 0:
                obs, _ = single.reset(seed=seeds[row + 3 * (step // 5)])
            seen = Transition(*(field[row] for field in transition))
            assert_same(seen.obs, obs)
            obs, reward, terminated, truncated, _ = single.step(seen.action)
            assert_same(seen.next_obs, obs)
            assert (seen.reward, seen.terminated, seen.truncated) == (reward, terminated, truncated)
            assert truncated == (step % 5 == 4)


def test_metrics_are_of_one_step_and_latest_keeps_them():
    agent = Learner()
    loop = Loop(dataclasses.replace(CONFIG, domain_name="point_mass"), agent)
    run(loop, until=60)  # the end of the second episodes, which must not count the first
    mean_return = sum(transition.reward for transition in agent.seen[5:]).mean()
    assert mean_return > 0
    expected = {"episode_return": mean_return, "episode_length": 5}
    assert loop.state.metrics == expected | {"bias": agent.bias}
    loop.step()
    assert loop.state.metrics == {"bias": agent.bias}
    assert loop.state.latest == expected | {"bias": agent.bias}


def test_the_config_is_frozen_and_pickles():
    options = dict(SHORT)
    config = LoopConfig("Reacher-easy", total_steps=100, num_envs=3, seed=7, options=options)
    options["frame_skip"] = 9
    assert pickle.loads(pickle.dumps(config)) == CONFIG
    with pytest.raises(dataclasses.FrozenInstanceError):
        config.seed = 1
    with pytest.raises(TypeError):
        config.options["frame_skip"] = 9
    with pytest.raises(TypeError, match="Did you mean 'frame_skip'"):
        dataclasses.replace(config, options={"frameskip": 2})
    with pytest.raises(TypeError, match="beside options"):
        dataclasses.replace(config, options={"seed": 2})


def test_an_agent_that_scribbles_on_its_arrays_spoils_nothing():
    class Scribbler(Learner):
        def act(self, obs):
            obs[:] = 0
            return super().act(obs)

        def observe(self, transition):
            for field in transition:
                field[:] = 1

    run(Recording(Loop(CONFIG, Scribbler()), "data"))
    assert len(Dataset("data")) == 9
    Dataset("data").verify()


def test_bad_agents_and_a_closed_loop():
    with pytest.raises(TypeError, match="needs act"):
        Loop(CONFIG, reach)
    agent = Learner()
    loop = Loop(CONFIG, agent)
    agent.observe = lambda transition: {"loss": [1, 2]}
    with pytest.raises(TypeError, match="'loss' must be one number"):
        loop.step()
    with pytest.raises(ValueError, match="was interrupted"):
        loop.save("checkpoint")
    agent.observe = lambda transition: 0.5
    with pytest.raises(TypeError, match="None or a dict"):
        loop.step()
    with pytest.raises(TypeError, match="must be bytes"):
        loop.save("checkpoint", {})
    loop.close()
    with pytest.raises(ValueError, match="loop is closed"):
        loop.step()
