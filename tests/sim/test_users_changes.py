"""Whatever a user does through `env.physics` and `env.task` acts as it does in dm_control."""

import functools
import types

import numpy as np
import pytest
from dm_control import suite
from dm_control.rl import control
from dm_control.suite import cartpole, common, walker
from dm_control.utils import rewards

import dmc2gym
from tests.support import EXACT, assert_close, assert_same, flat, oracle, random_controls


def heavier(env, patch):
    env.physics.named.model.body_mass["torso"] *= 3


def new_state(env, patch):
    with env.physics.reset_context():
        env.physics.set_state(np.linspace(0, 0.3, 18))


def reloaded(env, patch):
    xml = common.read_model("walker.xml").replace(b'size="0.07 0.3"', b'size="0.09 0.3"')
    assert xml != common.read_model("walker.xml")
    env.physics.reload_from_xml_string(xml, common.ASSETS)


def runge_kutta(env, patch):
    env.physics.model.opt.integrator = 1


def own_reward(env, patch):
    env.task.get_reward = lambda physics: physics.data.qpos[0] ** 2


def own_physics_method(env, patch):
    env.physics.torso_height = lambda: np.float64(0.7)


def faster_goal(env, patch):
    env.task._move_speed = 3


def patched_class(env, patch):
    original = walker.PlanarWalker.get_reward
    halved = functools.wraps(original)(lambda self, physics: original(self, physics) / 2)
    patch.setattr(walker.PlanarWalker, "get_reward", halved)


def patched_constant(env, patch):
    patch.setattr(walker, "_STAND_HEIGHT", 2.0)


def patched_tolerance(env, patch):
    patch.setattr(rewards, "tolerance", lambda *arguments, **keywords: 0.25)


def subclassed(env, patch):
    class Crawler(walker.PlanarWalker):
        def get_reward(self, physics):
            return -physics.torso_height()

    env.task.__class__ = Crawler


@pytest.mark.filterwarnings("ignore:.*runs through its own Python methods")
@pytest.mark.parametrize(
    "change",
    [
        *(heavier, new_state, reloaded, runge_kutta, own_reward, own_physics_method, faster_goal),
        *(patched_class, patched_constant, patched_tolerance, subclassed),
    ],
)
def test_a_change_in_mid_episode(change, monkeypatch):
    env, reference = dmc2gym.make("walker", "walk", seed=4, **EXACT), oracle("walker", "walk", 4)
    actions = random_controls(reference, 12)
    untouched = oracle("walker", "walk", 4)
    untouched.reset()
    usual_rewards = [untouched.step(action).reward for action in actions]

    env.reset()
    reference.reset()
    for number, action in enumerate(actions):
        if number == 4:
            change(env, monkeypatch)
            change(reference, monkeypatch)
        if number == 11:
            assert_close(env.reset(), flat(reference.reset()))
        time_step, (obs, reward, _, _) = reference.step(action), env.step(action)
        assert_close(obs, flat(time_step))
        assert_close(reward, time_step.reward)
        assert_same(env.physics.get_state(), reference.physics.get_state())
        if number == 10:
            assert abs(reward - usual_rewards[number]) > 1e-6


def test_a_patch_in_mid_episode_warns_once():
    env = dmc2gym.make("cartpole", "balance")
    env.reset()
    env.task.get_reward = lambda physics: 0.125
    with pytest.warns(UserWarning, match="get_reward was replaced") as caught:
        assert env.step([0.0])[1] == 0.125
        env.task.get_reward = lambda physics: 0.25
        assert env.step([0.0])[1] == 0.25
    assert sum(each.category is dmc2gym.SlowPathWarning for each in caught) == 1


@pytest.mark.filterwarnings("ignore:.*runs through its own Python methods")
def test_a_domain_added_to_the_suite_whose_loading_draws_from_the_seed(monkeypatch):
    def wobble(random=None):
        random = np.random.RandomState(random)
        physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
        physics.model.opt.gravity[0] = random.uniform(-1, 1)
        return control.Environment(physics, cartpole.Balance(False, False, random))

    monkeypatch.setitem(suite._DOMAINS, "my_cart", types.SimpleNamespace(SUITE={"wobble": wobble}))
    env, reference = dmc2gym.make("My cart", "wobble", **EXACT), oracle("my_cart", "wobble", 9)
    assert_close(env.reset(seed=9), flat(reference.reset()))
    assert_close(env.step([0.5])[0], flat(reference.step([0.5])))


def test_visualize_reward_colours_the_model_as_dm_control_does():
    env = dmc2gym.make("cartpole", "balance", seed=0, visualize_reward=True)
    reference = suite.load("cartpole", "balance", {"random": 0}, visualize_reward=True)
    plain = reference.physics.model.mat_rgba.copy()
    env.reset()
    reference.reset()
    env.step([0.5])
    reference.step([0.5])
    assert_same(env.physics.model.mat_rgba, reference.physics.model.mat_rgba)
    assert not np.array_equal(plain, env.physics.model.mat_rgba)
