import copy

import numpy as np
import pytest
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test, parallel_seed_test

import dmc2gym
from dmc2gym.envs.multiagent import anatomy
from dmc2gym.host.libraries import MjModel
from tests.support import EXACT, assert_close, assert_same, decode, flat, oracle, random_controls

LEG = ("hip", "knee", "ankle")


def sample(env):
    return {agent: env.action_space(agent).sample() for agent in env.agents}


@pytest.mark.parametrize(
    "options", [{"agents": "limbs"}, {"local_depth": 1}, {"obs_type": "pixels+state", "width": 8}]
)
def test_it_passes_pettingzoos_checks(options):
    env = dmc2gym.make_multiagent("walker", "walk", episode_length=12, **options)
    assert isinstance(env, ParallelEnv)
    parallel_api_test(env, num_cycles=30)
    obs, _ = env.reset()
    assert all(obs[agent] in env.observation_space(agent) for agent in env.possible_agents)
    assert env.state() in env.state_space


def test_it_passes_pettingzoos_seed_check():
    parallel_seed_test(lambda: dmc2gym.make_multiagent("reacher-easy", episode_length=5))


@pytest.mark.parametrize(
    ("task", "agents"),
    [
        (("walker", "walk"), "limbs"),
        (("quadruped", "walk"), "limbs"),
        (("cheetah", "run"), "joints"),
        (("hopper", "hop"), {"a": ["ankle", "waist"], "b": ["knee", "hip"]}),
    ],
)
def test_the_joint_action_gives_dm_controls_episode(task, agents):
    reference = oracle(*task, seed=3)
    env = dmc2gym.make_multiagent(*task, agents=agents, episode_length=20, **EXACT)
    index = reference.physics.model.name2id
    env.reset(seed=3)
    reference.reset()
    for step, control in enumerate(random_controls(reference, 20), 1):
        actions = {
            agent: control[[index(name, "actuator") for name in names]]
            for agent, names in env.actuators.items()
        }
        obs, rewards, terminated, truncated, _ = env.step(actions)
        expected = reference.step(control)
        assert_same(env.physics.get_state(), reference.physics.get_state())
        assert_close(env.state(), flat(expected))
        for agent in env.possible_agents:
            assert_close(obs[agent], flat(expected))
            assert_close(rewards[agent], expected.reward)
            assert (terminated[agent], truncated[agent]) == (False, step == 20)
    assert env.agents == []
    with pytest.raises(ValueError, match="is over"):
        env.step({})


def test_each_agents_actions_run_from_minus_one_to_one():
    team = dmc2gym.make_multiagent("quadruped", "walk", "limbs", frame_skip=2, seed=1)
    single = dmc2gym.make("quadruped", "walk", frame_skip=2, seed=1)
    assert all((space.high == 1).all() for space in team.action_spaces.values())
    team.reset()
    single.reset()
    actions = sample(team)
    obs = team.step(actions)[0]
    assert_same(obs["hip_back_left"], single.step(np.concatenate(list(actions.values())))[0])
    assert not np.shares_memory(obs["hip_back_left"], obs["hip_back_right"])


@pytest.mark.parametrize(
    ("task", "sizes"),
    [
        ("walker-walk", {"right_thigh": 3, "left_thigh": 3}),
        ("cheetah-run", {"bthigh": 3, "fthigh": 3}),
        ("hopper-hop", {"pelvis": 4}),
        ("manipulator-bring_ball", {"upper_arm": 5}),
        ("fish-swim", {"tail1": 2, "torso": 1, "finleft": 1, "finright": 1}),
        (
            "quadruped-run",
            dict.fromkeys(
                ["hip_front_left", "hip_front_right", "hip_back_right", "hip_back_left"], 3
            ),
        ),
        (
            "humanoid-run",
            {"lower_waist": 3, "right_thigh": 6, "left_thigh": 6}
            | {"right_upper_arm": 3, "left_upper_arm": 3},
        ),
    ],
)
def test_limbs_follow_the_kinematic_tree(task, sizes):
    env = dmc2gym.make_multiagent(task, agents="limbs")
    assert {agent: len(names) for agent, names in env.actuators.items()} == sizes


@pytest.mark.parametrize(
    ("depth", "positions", "velocities"),
    [
        (0, ["right_knee"], ["right_knee"]),
        (1, [f"right_{name}" for name in LEG], [f"right_{name}" for name in LEG]),
        (
            2,
            ["rootz", "rooty", *(f"right_{name}" for name in LEG)],
            ["rootz", "rootx", "rooty", *(f"right_{name}" for name in LEG)],
        ),
    ],
)
def test_a_local_view_has_the_joints_within_its_depth(depth, positions, velocities):
    env = dmc2gym.make_multiagent("walker", "walk", local_depth=depth, dtype="float64")
    env.reset(seed=0)
    obs = env.step(sample(env))[0]["right_knee"]
    named = env.physics.named.data
    assert_same(obs, np.concatenate([named.qpos[positions], named.qvel[velocities]]))


def test_a_deep_view_has_the_whole_body_but_its_place_on_the_ground():
    model = oracle("humanoid", "walk", 0).physics.model.ptr
    assert anatomy.local_entries(model, [0], 99).tolist() == list(range(2, model.nq + model.nv))


def test_stacked_local_views_survive_snapshots_and_copies():
    env = dmc2gym.make_multiagent("walker-walk", agents="limbs", local_depth=0, frame_stack=2)
    first = env.reset(seed=0)[0]["left_thigh"]
    second = env.step(sample(env))[0]
    assert_same(second["left_thigh"][:6], first[6:])
    saved, twin, actions = env.snapshot(), copy.deepcopy(env), sample(env)
    third = env.step(actions)
    assert_same(twin.step(actions), third)
    assert_same(env.restore(saved), second)
    assert_same(env.step(actions), third)


def test_it_records_video():
    env = dmc2gym.make_multiagent("walker", "walk", "limbs", episode_length=4)
    env = dmc2gym.wrappers.RecordVideo(env, "video", height=32, width=32)
    assert isinstance(env, ParallelEnv)
    env.reset()
    while env.agents:
        env.step(sample(env))
    assert [len(decode(path)[1]) for path in env.paths] == [5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": {"a": ["shoulder"]}}, r"No agent has the actuators \['wrist'\]"),
        ({"agents": {"a": ["shoulder", "wrist"], "b": "wrist"}}, "'wrist' is given twice"),
        ({"agents": {"a": ["shoulder", "wrists"]}}, "Did you mean 'wrist'"),
        ({"agents": {"a": ["shoulder", "wrist"], "b": []}}, "'b' has no actuator"),
        ({"agents": {0: ["shoulder", "wrist"]}}, "must be a string"),
        ({"agents": {"a": {"shoulder", "wrist"}}}, "a list of actuators"),
        ({"agents": "limb"}, "Did you mean 'limbs'"),
        ({"agents": 2}, "or a mapping"),
        ({"local_depth": -1}, "local_depth must be"),
        ({"local_depth": 1, "from_pixels": True}, "only one of them"),
    ],
)
def test_a_bad_team_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dmc2gym.make_multiagent("reacher", "easy", **options)


def test_bad_actions_name_their_agent_and_change_nothing():
    env = dmc2gym.make_multiagent("reacher", "easy")
    with pytest.raises(ValueError, match="not started"):
        env.state()
    env.reset(seed=0)
    before = env.state()
    for actions, message in [
        ({"wrist": [0]}, "one for each of"),
        ({"wrist": [0, 0], "shoulder": [0]}, r"actions\['wrist'\] has shape \(2,\)"),
        ({"wrist": [np.nan], "shoulder": [0]}, r"actions\['wrist'\]\[0\] is nan"),
        (np.zeros(2), "dict of actions"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            env.step(actions)
    assert_same(env.state(), before)


@pytest.mark.parametrize(("limit", "entries"), [("", [1, 2, 3]), ('range="-1 1"', [0, 1, 2, 3])])
def test_a_view_hides_the_place_on_a_rail_only_if_the_rail_is_endless(limit, entries):
    model = MjModel.from_xml_string(f"""
        <mujoco>
          <worldbody><body>
            <joint type="slide" axis="1 0 0" {limit}/><joint name="lean"/><geom size="1"/>
          </body></worldbody>
          <actuator><motor joint="lean"/></actuator>
        </mujoco>""")
    assert anatomy.local_entries(model, [0], depth=1).tolist() == entries


def test_reset_options_are_refused():
    with pytest.raises(ValueError, match="has no options"):
        dmc2gym.make_multiagent("reacher", "easy").reset(options={"target": [0, 0]})


def test_max_cycles_sets_the_length_of_episodes():
    env = dmc2gym.make_multiagent("reacher", "easy", frame_skip=2, episode_length=2)
    env.max_cycles = 3
    env.reset()
    ends = [env.step({"shoulder": [0], "wrist": [0]})[3]["wrist"] for _ in range(3)]
    assert ends == [False, False, True] and env.max_cycles == 3
