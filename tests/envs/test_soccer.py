"""Soccer through `make_multiagent`, against plain dm_control."""

import numpy as np
import pytest
from dm_control.locomotion import soccer
from pettingzoo.test import parallel_api_test

import dmc2gym
from dmc2gym.rendering.physics_render import attach
from tests.support import assert_same, psnr

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::dmc2gym.SlowPathWarning")]

NAME = "locomotion/soccer"


def flat(observation):
    return np.concatenate(list(observation.values()), axis=None)


def assert_same_episode(env, reference, seed=None, as_observed=dict):
    """Return the last step."""
    players = env.possible_agents
    random = np.random.default_rng(0)
    obs, _ = env.reset(seed=seed)
    time_step = reference.reset()
    while True:
        assert_same(list(obs.values()), [as_observed(each) for each in time_step.observation])
        assert_same(env.physics.get_state(), reference.physics.get_state())
        assert bool(env.agents) != time_step.last()
        if time_step.last():
            return
        actions = random.uniform(-1, 1, (len(players), *env.action_space("home0").shape))
        obs, rewards, _, truncated, _ = env.step(dict(zip(players, actions, strict=True)))
        time_step = reference.step(actions)
        assert list(rewards.values()) == time_step.reward
        assert set(truncated.values()) == {time_step.last()}


def test_the_episodes_are_dm_controls_for_a_seed():
    env = dmc2gym.make_multiagent(NAME, team_size=2, time_limit=0.3, dtype="float64", seed=3)
    assert env.possible_agents == ["home0", "home1", "away0", "away1"]
    assert env.actuators["away1"] == ["roll", "steer", "kick"]
    reference = soccer.load(2, time_limit=0.3, random_state=3)
    assert_same_episode(env, reference, as_observed=flat)
    assert_same_episode(env, reference, as_observed=flat)
    assert_same_episode(env, soccer.load(2, time_limit=0.3, random_state=8), 8, flat)


def test_ants_in_a_box_with_dict_observations():
    arguments = {"enable_field_box": True, "keep_aspect_ratio": True}
    options = {"obs_type": "dict", "dtype": "float64", "time_limit": 0.2}
    task_kwargs = arguments | {"walker_type": "ant"}
    env = dmc2gym.make_multiagent(NAME, team_size=1, task_kwargs=task_kwargs, **options)
    reference = soccer.load(1, 0.2, 5, walker_type=soccer.WalkerType.ANT, **arguments)

    def as_floats(observation):
        return {key: value.astype(float) for key, value in observation.items()}

    assert_same_episode(env, reference, 5, as_floats)


def test_a_whole_match_is_as_long_as_dm_controls():
    env = dmc2gym.make_multiagent(NAME, team_size=1, dtype="float64")
    assert_same_episode(env, soccer.load(1, random_state=0), 0, flat)
    assert env.physics.time() == pytest.approx(45, abs=0.03)


@pytest.mark.parametrize(("goal", "home_reward"), [("away_goal", 1), ("home_goal", -1)])
def test_a_goal_rewards_one_team_and_ends_the_match(goal, home_reward):
    env = dmc2gym.make_multiagent(NAME, team_size=1, frame_skip=3)
    env.reset(seed=0)
    task = env._engine.simulator.env.task
    task.ball.set_pose(env.physics, getattr(task.arena, goal).mid)
    _, rewards, terminated, truncated, _ = env.step({"home0": np.zeros(3), "away0": np.zeros(3)})
    assert rewards == {"home0": home_reward, "away0": -home_reward}
    assert all(terminated.values()) and not any(truncated.values()) and not env.agents


def test_each_player_sees_through_its_own_camera(monkeypatch):
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    options = {"obs_type": "depth+pixels+state", "frame_stack": 2, "height": 24, "width": 32}
    env = dmc2gym.make_multiagent(NAME, team_size=1, render_mode="rgb_array", **options)
    reference = soccer.load(1, random_state=1)
    env.reset(seed=1)
    states = [reference.reset().observation]
    render = attach(reference.physics, "builtin")
    cameras = ["home0/egocentric", "away0/egocentric"]
    frames = [[render(24, 32, camera) for camera in cameras]]
    obs, *_ = env.step({"home0": np.ones(3), "away0": np.ones(3)})
    states.append(reference.step(np.ones((2, 3))).observation)
    frames.append([render(24, 32, camera) for camera in cameras])

    for row, (agent, own) in enumerate(obs.items()):
        assert env.observation_space(agent).contains(own)
        assert_same(own["pixels"], np.dstack([each[row] for each in frames]).transpose(2, 0, 1))
        assert_same(own["depth"][1], render(24, 32, cameras[row], depth=True))
        assert_same(own["state"], np.hstack([flat(each[row]) for each in states]).astype("float32"))
    assert_same(env.render(), render(24, 32, "top_down"))
    assert_same(env.physics.render(24, 32, "top_down"), env.render())


@pytest.mark.gl
def test_the_frames_are_close_to_opengls():
    env = dmc2gym.make_multiagent(NAME, obs_type="pixels", channels_first=False, renderer="builtin")
    obs, _ = env.reset(seed=2)
    reference = soccer.load(2, random_state=2)
    reference.reset()
    for agent, frame in obs.items():
        assert psnr(frame, reference.physics.render(84, 84, f"{agent}/egocentric")) > 33


def test_pettingzoos_own_checks():
    env = dmc2gym.make_multiagent("locomotion", "soccer", team_size=1, episode_length=3)
    assert env.max_cycles == 3
    parallel_api_test(env, num_cycles=3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"team_size": 12}, "team_size"),
        ({"agents": "limbs"}, "an agent for each player"),
        ({"local_depth": 1}, "an agent for each player"),
        ({"task_kwargs": {"walker_type": "dog"}}, "walker_type"),
        ({"task_kwargs": {"terminate_on_goals": False}}, "Did you mean 'terminate_on_goal'"),
        ({"camera_id": [0, 1]}, "their own cameras"),
        ({"visualize_reward": True}, "takes no"),
    ],
)
def test_what_soccer_cannot_follow_is_refused(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        dmc2gym.make_multiagent(NAME, **arguments)


def test_a_team_size_is_for_soccer_alone():
    with pytest.raises(ValueError, match="team_size"):
        dmc2gym.make_multiagent("walker-walk", team_size=2)
