"""Rewards from states that random actions never reach, where zero would be compared with zero."""

import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from tests.support import EXACT, assert_close, batch_of, flat, for_tasks, oracle, random_controls


def rest_pose(physics):
    physics.data.qpos[:], physics.data.qvel[:] = physics.model.qpos0, 0


def move_to(physics, joints, point, target):
    """Slide a body along `joints`, one for each axis given, until `point` lies on `target`."""
    physics.forward()
    offset = target - point
    for axis, joint in joints.items():
        physics.named.data.qpos[joint] += offset["xyz".index(axis)]


def best_of(physics, task, joints, tries=4000):
    """The best of many random angles for `joints`."""
    qpos, rewards = physics.named.data.qpos, []
    candidates = np.random.default_rng(0).uniform(-np.pi, np.pi, (tries, len(joints)))
    for angles in candidates:
        qpos[joints] = angles
        physics.forward()
        rewards.append(task.get_reward(physics))
        if rewards[-1] == 1:
            return
    qpos[joints] = candidates[np.argmax(rewards)]


def place(domain, name, physics, task):
    data, model = physics.named.data, physics.named.model
    rest_pose(physics)
    physics.forward()
    match domain, name:
        case "ball_in_cup", _:
            ball = {"x": "ball_x", "z": "ball_z"}
            move_to(physics, ball, data.xpos["ball"], data.site_xpos["target"])
        case "finger", "spin":
            data.qpos["proximal"], data.qvel["hinge"] = -1.5, -25
        case "finger", _:
            data.qpos["proximal"] = -1.5
            best_of(physics, task, ["hinge"])
        case "reacher", _:
            best_of(physics, task, ["shoulder", "wrist"])
        case "fish", "swim":
            data.qpos["root"][:3] += data.geom_xpos["target"] - data.geom_xpos["mouth"] + 0.03
        case "swimmer", _:
            root = {"x": "rootx", "y": "rooty"}
            move_to(physics, root, data.geom_xpos["nose"], data.geom_xpos["target"] + 0.08)
        case "point_mass", _:
            physics.data.qpos[:] = 0.012
        case "manipulator", _:
            prop = name.split("_")[1]
            w, _, y, _ = model.body_quat[f"target_{prop}"]
            data.qpos[f"{prop}_y"] = 2 * np.arctan2(y, w)
            slides = {"x": f"{prop}_x", "z": f"{prop}_z"}
            move_to(physics, slides, data.site_xpos[prop], data.site_xpos[f"target_{prop}"])
        case "stacker", _:
            slides = {"x": "box1_x", "z": "box1_z"}
            move_to(physics, slides, data.site_xpos["box1"], data.site_xpos["target"])
        case "quadruped", "escape":
            data.qpos["root"][:3] = 25, 5, 6
        case "quadruped", "fetch":
            data.qpos["ball_root"][:3] = *data.site_xpos["target"][:2], 0.2
            data.qpos["root"][0] = 1.5
        case "dog", "fetch":
            data.qpos["ball_root"][:3] = data.geom_xpos["target"] + [0.05, 0, 0.1]
            data.qpos["root"][1] = 1
        case "humanoid_CMU", _:
            data.qpos["root"][2:] = 1.3, np.sqrt(0.5), np.sqrt(0.5), 0, 0
            physics.data.qvel[0] = 0 if name == "stand" else 8
        case "walker" | "hopper" | "cheetah", _:
            data.qvel["rootx"] = {"stand": 0, "run": 9}.get(name, 1.8)
        case "humanoid" | "dog" | "quadruped", _:
            physics.data.qvel[0] = {"stand": 0, "walk": 1.2, "trot": 3.5}.get(name, 9.5)
    physics.forward()


@for_tasks(suite.ALL_TASKS)
def test_where_the_reward_is_high(domain, task):
    reference = oracle(domain, task, seed=2)
    reference.reset()
    place(domain, task, reference.physics, reference.task)
    rewards = follow(reference, domain, task, 0.3 * random_controls(reference, 40))
    assert max(rewards) > 0.5


def test_a_peg_in_the_hand_earns_the_grasping_reward():
    reference = oracle("manipulator", "bring_peg", seed=2)
    reference.reset()
    physics, sites = reference.physics, reference.physics.named.data.site_xpos
    rest_pose(physics)
    move_to(physics, {"x": "peg_x", "z": "peg_z"}, sites["peg_grasp"], sites["grasp"])
    physics.forward()
    assert 0.1 < max(follow(reference, "manipulator", "bring_peg", np.zeros((5, 5)))) <= 1 / 3


@pytest.mark.parametrize("task", ["lqr_2_1", "lqr_6_2"])
def test_lqr_terminates_at_rest_even_within_a_skipped_frame(task):
    env = dmc2gym.make("lqr", task, api="gymnasium", frame_skip=4)
    envs = dmc2gym.make_vec("lqr", task, 3, frame_skip=4, seed=0)
    reference = oracle("lqr", task, seed=1)
    for each in (env, envs, reference):
        each.reset()
    for physics in (env.physics, reference.physics):
        physics.data.qpos[:] = 1e-8
        physics.forward()
    batch_of(envs).qpos[1] = 1e-8
    action = np.zeros(env.action_space.shape)

    time_step = reference.step(action)
    assert time_step.last() and time_step.discount == 0
    _, reward, terminated, truncated, info = env.step(action)
    assert (terminated, truncated, info["discount"]) == (True, False, 0)
    assert_close(reward, time_step.reward)
    _, rewards, terminated, truncated, info = envs.step([action] * 3)
    assert terminated.tolist() == [False, True, False] and not truncated.any()
    assert info["discount"].tolist() == [1, 0, 1] and rewards[1] == reward
    assert_close(batch_of(envs).time, np.array([4, 1, 4]) * reference.control_timestep())
    assert_close(envs.step([action] * 3)[0][1], flat(reference.reset()).astype(np.float32))


def follow(reference, domain, task, actions):
    """Put a single and a vector env in the reference's state, and compare their next steps."""
    env = dmc2gym.make(domain, task, seed=2, **EXACT)
    envs = dmc2gym.make_vec(domain, task, 2, seed=1, **EXACT)
    env.reset()
    envs.reset()
    data = reference.physics.data
    env.physics.set_state(reference.physics.get_state())
    env.physics.forward()
    batch_of(envs).qpos[1], batch_of(envs).qvel[1] = data.qpos, data.qvel
    rewards = []
    for action in actions:
        time_step, (batch_obs, batch_rewards, *_) = reference.step(action), envs.step([action] * 2)
        obs, reward, _, _ = env.step(action)
        assert_close([obs, batch_obs[1]], [flat(time_step)] * 2)
        assert_close([reward, batch_rewards[1]], [time_step.reward] * 2)
        rewards.append(reward)
    return rewards
