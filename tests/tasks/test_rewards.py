"""Rewards from states that random actions never reach, where zero would be compared with zero."""

import inspect
import re
import textwrap

import numpy as np
import pytest
from dm_control import suite
from dm_control.rl import control
from dm_control.utils.rewards import tolerance

import dmc2gym
from dmc2gym.tasks import batched, maths
from tests.support import (
    EXACT,
    assert_close,
    assert_same,
    batch_of,
    flat,
    for_tasks,
    oracle,
    random_controls,
)


class SideBySide:
    """One episode in dm_control, in a single env and in a vector env."""

    def __init__(self, domain, task, **task_kwargs):
        self.reference = oracle(domain, task, seed=2, **task_kwargs)
        self.physics = self.reference.physics
        self._env = dmc2gym.make(domain, task, seed=2, task_kwargs=task_kwargs, **EXACT)
        self._envs = dmc2gym.make_vec(domain, task, 2, task_kwargs=task_kwargs, **EXACT)
        self.reference.reset()
        self._env.reset()

    def play(self, actions):
        """Compare the steps from the state that `physics` was put in. Return their rewards."""
        self.physics.forward()
        self._env.physics.set_state(self.physics.get_state())
        self._env.physics.forward()
        self._envs.restore(self._env.snapshot())

        rewards = []
        for action in actions:
            time_step = self.reference.step(action)
            obs, reward, _, _ = self._env.step(action)
            batch_obs, batch_rewards, *_ = self._envs.step([action] * 2)
            assert_close([obs, *batch_obs], [flat(time_step)] * 3)
            assert_close([reward, *batch_rewards], [time_step.reward] * 3)
            rewards.append(reward)
        return rewards

    def idle(self):
        """Compare one step without effort. Return its reward."""
        (reward,) = self.play(np.zeros((1, self.physics.model.nu)))
        return reward


def rest_pose(physics):
    physics.data.qpos[:] = physics.model.qpos0
    physics.data.qvel[:] = 0
    physics.forward()


def move_to(physics, joints, point, target):
    """Slide a body along `joints`, one for each axis given, until `point` lies on `target`."""
    physics.forward()
    offset = target - point
    for axis, joint in joints.items():
        physics.named.data.qpos[joint] += offset["xyz".index(axis)]


def best_of(physics, task, joints, tries=4000):
    """Give `joints` the best of many random angles."""
    qpos = physics.named.data.qpos
    candidates = np.random.default_rng(0).uniform(-np.pi, np.pi, (tries, len(joints)))
    rewards = []
    for angles in candidates:
        qpos[joints] = angles
        physics.forward()
        rewards.append(task.get_reward(physics))
        if rewards[-1] == 1:
            return
    qpos[joints] = candidates[np.argmax(rewards)]


def place_at_goal(reference, domain, name):
    """Put dm_control's env in a state that earns a high reward."""
    physics = reference.physics
    data = physics.named.data
    rest_pose(physics)
    match domain, name:
        case "ball_in_cup", _:
            ball = {"x": "ball_x", "z": "ball_z"}
            move_to(physics, ball, data.xpos["ball"], data.site_xpos["target"])
        case "finger", "spin":
            data.qpos["proximal"] = -1.5  # out of the spinner's way
            data.qvel["hinge"] = -25
        case "finger", _:
            data.qpos["proximal"] = -1.5
            best_of(physics, reference.task, ["hinge"])
        case "reacher", _:
            best_of(physics, reference.task, ["shoulder", "wrist"])
        case "fish", "swim":
            data.qpos["root"][:3] += data.geom_xpos["target"] - data.geom_xpos["mouth"] + 0.03
        case "swimmer", _:
            root = {"x": "rootx", "y": "rooty"}
            move_to(physics, root, data.geom_xpos["nose"], data.geom_xpos["target"] + 0.08)
        case "point_mass", _:
            physics.data.qpos[:] = 0.012
        case "manipulator", _:
            prop = name.split("_")[1]
            w, _, y, _ = physics.named.model.body_quat[f"target_{prop}"]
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


@for_tasks(suite.ALL_TASKS)
def test_where_the_reward_is_high(domain, task):
    envs = SideBySide(domain, task)
    place_at_goal(envs.reference, domain, task)
    rewards = envs.play(0.3 * random_controls(envs.reference, 40))
    assert max(rewards) > 0.5


@pytest.mark.parametrize(
    ("domain", "task", "task_kwargs", "joint", "reach"),
    [
        ("acrobot", "swingup_sparse", {}, "elbow", 0.4),
        ("ball_in_cup", "catch", {}, "ball_x", 0.06),
        ("ball_in_cup", "catch", {}, "ball_z", 0.06),
        ("cartpole", "balance_sparse", {}, "slider", 0.5),
        ("cartpole", "balance_sparse", {}, "hinge_1", 0.2),
        ("cartpole", "three_poles", {"sparse": True}, "hinge_3", 0.2),
        ("dog", "fetch", {}, "ball_root", 0.5),
        ("finger", "turn_hard", {}, "hinge", 0.6),
        ("pendulum", "swingup", {}, "hinge", 0.3),
        ("reacher", "hard", {}, "wrist", 0.5),
    ],
)
def test_across_the_edge_of_a_goal(domain, task, task_kwargs, joint, reach):
    """One joint is moved from outside the goal, through it, and out on the other side."""
    envs = SideBySide(domain, task, **task_kwargs)
    place_at_goal(envs.reference, domain, task)
    at_goal = envs.physics.get_state()
    rewards = []
    for offset in np.linspace(-reach, reach, 40):
        envs.physics.set_state(at_goal)
        envs.physics.named.data.qpos[joint][0] += offset
        rewards.append(envs.idle())
    assert max(rewards[0], rewards[-1]) < 0.9 * max(rewards)


def test_a_peg_in_the_hand_earns_the_grasping_reward():
    envs = SideBySide("manipulator", "bring_peg")
    sites = envs.physics.named.data.site_xpos
    rest_pose(envs.physics)
    move_to(envs.physics, {"x": "peg_x", "z": "peg_z"}, sites["peg_grasp"], sites["grasp"])
    assert 0.1 < max(envs.play(np.zeros((5, 5)))) <= 1 / 3


def test_a_hand_at_the_target_lowers_the_stackers_reward():
    envs = SideBySide("stacker", "stack_2")
    physics = envs.physics
    place_at_goal(envs.reference, "stacker", "stack_2")
    placed = physics.get_state()
    reward_with_hand_away = envs.idle()

    # Search for a pose that holds the hand a little closer than it may be.
    physics.set_state(placed)
    for angles in np.random.default_rng(0).uniform(-2, 2, (10_000, 3)):
        physics.named.data.qpos[["arm_root", "arm_shoulder", "arm_elbow"]] = angles
        physics.forward()
        if 0.085 < physics.site_distance("grasp", "target") < 0.095:
            break
    assert 0 < envs.idle() < 0.9 * reward_with_hand_away


@pytest.mark.parametrize("task", ["walk", "fetch"])
def test_a_dog_that_observes_the_factors_of_its_reward(task):
    def load():
        env = oracle("dog", task, seed=2)
        arguments = {"move_speed": 1} if task == "walk" else {}
        observing = type(env.task)(random=2, observe_reward_factors=True, **arguments)
        env = control.Environment(env.physics, observing, control_timestep=env.control_timestep())
        env.reset()  # until then, dm_control can't compute the factors, even for the spec
        return env

    reference = load()
    env = dmc2gym.from_dm_env(load(), obs_type="state", episode_length=10, **EXACT)
    assert "reward_factors" in reference.observation_spec()
    reference.task.random.seed(5)
    assert_close(env.reset(seed=5)[0], flat(reference.reset()))
    for action in random_controls(reference, 3):
        assert_close(env.step(action)[0], flat(reference.step(action)))


@pytest.mark.parametrize("task", ["lqr_2_1", "lqr_6_2"])
def test_lqr_terminates_at_rest_even_within_a_skipped_frame(task):
    reference = oracle("lqr", task, seed=1)
    env = dmc2gym.make("lqr", task, api="gymnasium", frame_skip=4, seed=1)
    reference.reset()
    env.reset()
    for physics in (env.physics, reference.physics):
        physics.data.qpos[:] = 1e-8
        physics.forward()
    action = np.zeros(env.action_space.shape)

    time_step = reference.step(action)
    assert time_step.last() and time_step.discount == 0
    _, reward, terminated, truncated, info = env.step(action)
    assert (terminated, truncated, info["discount"]) == (True, False, 0)
    assert_close(reward, time_step.reward)

    envs = dmc2gym.make_vec("lqr", task, 3, frame_skip=4, seed=0)
    envs.reset()
    batch_of(envs).qpos[1] = 1e-8
    _, rewards, terminated, truncated, info = envs.step([action] * 3)
    assert terminated.tolist() == [False, True, False] and not truncated.any()
    assert info["discount"].tolist() == [1, 0, 1] and rewards[1] == reward
    assert_close(batch_of(envs).time, np.array([4, 1, 4]) * reference.control_timestep())
    assert_close(envs.step([action] * 3)[0][1], flat(reference.reset()).astype(np.float32))


def test_lqr_goes_on_while_it_passes_through_the_origin():
    reference = oracle("lqr", "lqr_2_1", seed=1)
    env = dmc2gym.make("lqr", "lqr_2_1", api="gymnasium", seed=1)
    for each in (env, reference):
        each.reset()
        rest_pose(each.physics)
        each.physics.data.qvel[:] = 1e-5  # a step moves it by less than the tolerance of 1e-6
    _, _, terminated, _, _ = env.step([0.0])
    assert not terminated and not reference.step([0.0]).last()


@pytest.mark.parametrize("sigmoid", ["gaussian", "linear", "long_tail", "reciprocal"])
def test_a_reward_shape_is_dm_controls(sigmoid):
    values = np.linspace(-6, 8, 57)
    excess = np.maximum(0.5 - values, values - 2)
    at_margin = 0 if sigmoid == "linear" else 0.1
    expected = tolerance(values, (0.5, 2), margin=3, sigmoid=sigmoid, value_at_margin=at_margin)
    assert_close(getattr(maths, sigmoid)(excess, margin=3), expected)


def test_controls_beyond_their_range_cost_no_more_than_full_effort():
    controls = np.array([-3, -1, 0, 0.5, 2])
    each = tolerance(controls, margin=1, sigmoid="quadratic", value_at_margin=0)
    assert_close(maths.small_control(controls), (4 + each.mean()) / 5)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("reduction", [maths.total, maths.mean, maths.product, maths.largest])
def test_a_reduction_gives_an_env_the_same_bits_in_any_batch(reduction, order):
    batch = np.random.default_rng(0).normal(size=(56, 20)).copy(order)
    one_by_one = [reduction(batch[:, env].copy()) for env in range(20)]
    assert_same(reduction(batch), np.array(one_by_one))


@pytest.mark.parametrize("module", [batched, maths], ids=["batched", "maths"])
def test_the_examples_in_the_docstrings(module):
    examples = re.findall("```python\n(.*?)```", inspect.getsource(module), re.DOTALL)
    assert examples
    for example in examples:
        exec(textwrap.dedent(example), {})
