"""What the docs of Gymnasium and dm_control lead a user to expect."""

import copy
import warnings

import gymnasium
import numpy as np
import pytest
from dm_control import composer, manipulation, suite
from dm_control.rl import control
from dm_env import specs

import dmc2gym
from tests.support import EXACT, assert_close, assert_same, flat, oracle

CARTPOLE = "dmc2gym/cartpole-balance-v0"


@pytest.mark.parametrize("task", [("cartpole", "balance"), ("lqr", "lqr_2_1")])
def test_seeds_of_any_size(task):
    envs = dmc2gym.make_vec(*task, 3, **EXACT)
    obs, _ = envs.reset(seed=2**32 - 1)
    for row, words in enumerate([2**32 - 1, [0, 1], [1, 1]]):
        assert_close(obs[row], flat(oracle(*task, words).reset()))
    env = dmc2gym.make(*task, seed=2**64 + 5, **EXACT)
    assert_close(env.reset(), flat(oracle(*task, [5, 0, 1]).reset()))


def test_a_long_seed_in_the_lazy_env_keeps_its_high_part():
    env = dmc2gym.DMC2GymEnv({"domain_name": "cartpole-balance"})
    firsts = []
    for seed in (2**40, 2**41, 2**40):
        env.seed(seed)
        firsts.append(env.reset().tolist())
    assert firsts[0] == firsts[2] != firsts[1]


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_spec_that_is_made_with_longer_episodes_is_refused(make):
    spec = make(CARTPOLE, episode_length=20, frame_skip=2).spec
    assert type(spec.kwargs) is dict  # which YAML and torch.load insist on
    with pytest.raises(ValueError, match=r"episodes of 20 steps, .* the old spec's 10"):
        make(spec, frame_skip=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert make(spec, dtype="float64").spec.max_episode_steps == 10


def test_call_get_attr_and_set_attr_answer_as_separate_envs_do():
    options = {"render_mode": "rgb_array", "renderer": "builtin", "height": 8}
    both = [gymnasium.make_vec(CARTPOLE, 2, mode, **options) for mode in ("sync", None)]
    for envs in both:
        envs.reset(seed=0)
    separate, batch = both
    for name in ("render_mode", "action_space", "observation_space"):
        assert batch.get_attr(name) == separate.get_attr(name)
    assert_same(batch.call("render"), separate.call("render"))
    for refused in (lambda: batch.get_attr("physics"), lambda: batch.set_attr("render_mode", None)):
        with pytest.raises(AttributeError, match="vectorization_mode='sync'"):
            refused()


def test_frame_lists_and_no_limit_as_in_separate_envs():
    def frames(mode):
        options = {"render_mode": "rgb_array_list", "renderer": "builtin", "height": 8}
        envs = gymnasium.make_vec(
            CARTPOLE, 2, mode, episode_length=3, max_episode_steps=-1, **options
        )
        envs.reset(seed=0)
        taken = []
        for steps in (2, 0, 3):
            for _ in range(steps):
                envs.step(np.ones((2, 1)))
            taken.append(envs.render())
        return taken

    assert_same(frames("vector_entry_point"), frames("sync"))


@pytest.mark.parametrize(
    ("task", "action"), [("reacher-easy", np.full((1, 2), 0.5)), ("cartpole-balance", 0.5)]
)
def test_an_action_with_an_axis_of_one_more_or_less(task, action):
    env, twin = dmc2gym.make(task), dmc2gym.make(task)
    env.reset()
    twin.reset()
    assert_same(env.step(action), twin.step(np.ravel(action)))


def reaching(**keywords):
    return composer.Environment(manipulation.load("reach_site_features").task, **keywords)


def test_a_composer_divergence_is_no_termination():
    env = dmc2gym.from_dm_env(
        reaching(raise_exception_on_physics_error=False), on_divergence="truncate"
    )
    env.reset(seed=0)
    env.physics.data.qvel[:] = 1e12
    with pytest.warns(RuntimeWarning, match="diverged"):
        _, _, terminated, truncated, info = env.step(np.zeros(env.action_space.shape))
    assert (terminated, truncated, info["diverged"]) == (False, True, True)
    with pytest.raises(TypeError, match=r"Composer environment .* can't be copied"):
        copy.deepcopy(env)


def test_a_composer_tasks_global_draws_and_discounts():
    source = reaching()
    discounts = iter([0.5, 1.0, 1.0, 1.0])
    source.task.get_discount = lambda physics: next(discounts)
    source.task.get_reward = lambda physics: np.random.uniform()
    env = dmc2gym.from_dm_env(source)
    np.random.seed(0)

    def two_steps():
        env.reset(seed=1)
        return [env.step(np.zeros(env.action_space.shape)) for _ in range(2)]

    first, second = two_steps(), two_steps()
    assert first[0][1] == second[0][1] != first[1][1] == second[1][1]
    assert [step[4]["discount"] for step in first] == [0.5, 1.0] and not any(first[0][2:4])
    assert np.random.uniform() == np.random.RandomState(0).uniform()


def test_a_seed_repeats_a_maze():
    from dm_control.locomotion import arenas

    arena = arenas.mazes.RandomMazeWithTargets(x_cells=11, y_cells=11)
    task = composer.NullTask(arena)
    task.initialize_episode_mjcf = arena.regenerate
    env = dmc2gym.from_dm_env(composer.Environment(_with_a_clock(task)))
    layouts = []
    for seed in (3, 4, 3):
        env.reset(seed=seed)
        layouts.append(str(arena.maze.entity_layer))
    assert layouts[0] == layouts[2] != layouts[1]


def _with_a_clock(task):
    """A task must observe something."""
    from dm_control.composer.observation import observable

    clock = observable.Generic(lambda physics: physics.time())
    clock.enabled = True
    task.__class__ = type("Timed", (type(task),), {"task_observables": {"time": clock}})
    return task


class ThreePushes(suite.cartpole.Balance):
    def action_spec(self, physics):
        return specs.DiscreteArray(3)

    def before_step(self, action, physics):
        physics.set_control([(-1.0, 0.0, 0.5)[action]])

    def get_observation(self, physics):
        image = np.full((2, 3), 200, np.uint8)
        return {"image": image, "count": np.int64(2**40 + 1), "speed": physics.velocity()}


def three_pushes(**options):
    physics = suite.load("cartpole", "balance").physics
    return dmc2gym.from_dm_env(control.Environment(physics, ThreePushes(False, False)), **options)


def test_discrete_actions():
    env = three_pushes()
    assert env.action_space == gymnasium.spaces.Discrete(3)
    env.reset(seed=0)
    env.step(np.int64(2))
    assert env.physics.control() == [0.5]
    for action in (3, -1, 0.5, [0, 1]):
        with pytest.raises(ValueError, match="an integer below 3"):
            env.step(action)


def test_dtype_auto_changes_floats_alone():
    env = three_pushes(obs_type="dict", dtype="auto", frame_stack=2)
    obs, _ = env.reset(seed=0)
    assert_same(obs["image"], np.full((4, 3), 200, np.uint8))
    assert_same(obs["count"], np.full(2, 2**40 + 1))
    assert obs["speed"].dtype == np.float32 and obs in env.observation_space
    assert env.observation_space["image"] == gymnasium.spaces.Box(0, 255, (4, 3), np.uint8)
    assert dmc2gym.make("cartpole-balance", dtype="auto").reset().dtype == np.float32
