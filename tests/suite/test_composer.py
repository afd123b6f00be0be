import gymnasium
import labmaze
import numpy as np
import pytest
from dm_control import manipulation
from dm_control.locomotion.examples import basic_cmu_2019

import dmc2gym
from dmc2gym.engine.base_env import engine_of
from dmc2gym.rendering.deferred_contexts import DeferredContexts
from dmc2gym.sim.live import composer_seeding
from dmc2gym.suite import composer
from dmc2gym.tasks import registry
from tests.support import assert_close, assert_same, flat, psnr, run_python

FEATURES = "manipulation/reach_site_features"


@pytest.mark.parametrize("collection", ["manipulation", "locomotion"])
def test_every_task_of_dm_control_is_listed(collection):
    assert [task for _, task in dmc2gym.list_tasks(collection)] == [*composer.builders(collection)]


@pytest.mark.slow
def test_a_whole_episode_is_dm_controls():
    env = gymnasium.make("dmc2gym/manipulation-reach_site_features-v0", dtype="float64")
    theirs = manipulation.load("reach_site_features", seed=4)
    assert_close(env.reset(seed=4)[0], flat(theirs.reset()))
    for _ in range(env.spec.max_episode_steps):
        obs, reward, terminated, truncated, _ = env.step(np.zeros(9))
        time_step = theirs.step(np.zeros(9))
        assert_close(obs, flat(time_step))
        assert (reward, terminated, truncated) == (time_step.reward, False, time_step.last())
    assert truncated


@pytest.mark.gl
@pytest.mark.parametrize(
    ("name", "load", "camera"),
    [
        (
            "manipulation/reach_duplo_vision",
            lambda: manipulation.load("reach_duplo_vision", seed=2),
            "front_close",
        ),
        pytest.param(
            "locomotion/cmu_humanoid_run_walls",
            lambda: basic_cmu_2019.cmu_humanoid_run_walls(np.random.RandomState(2)),
            "walker/egocentric_camera",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_cameras_are_drawn_by_our_renderer(name, load, camera):
    env = dmc2gym.make(name, seed=2, renderer="builtin", normalize_actions=False)
    theirs = load()
    env.reset(), theirs.reset()
    action = np.zeros(env.action_space.shape)
    obs, reward, _, _ = env.step(action)
    time_step = theirs.step(action)
    assert reward == time_step.reward
    assert obs in env.observation_space
    assert obs[camera].dtype == np.uint8
    assert psnr(obs.pop(camera), time_step.observation[camera]) > 30
    for key, value in obs.items():
        np.testing.assert_allclose(value, time_step.observation[key], rtol=1e-6)
    assert isinstance(env.physics.contexts, DeferredContexts)
    assert engine_of(env).sizes == registry.find(*registry.resolve(name, None)).sizes


@pytest.mark.slow
def test_locomotion_follows_its_seed_and_needs_no_opengl():
    code = """
        import sys, numpy as np, dmc2gym

        state = np.random.get_state()[1].copy()
        dmc2gym.make("locomotion/rodent_escape_bowl").reset()
        env = dmc2gym.make("locomotion/rodent_maze_forage", seed=3)
        np.testing.assert_equal(env.reset(), env.reset(seed=3))
        assert (np.random.get_state()[1] == state).all()
        assert "OpenGL" not in sys.modules
    """
    run_python(code)


@pytest.mark.filterwarnings("ignore:.*own Python methods")
@pytest.mark.slow
def test_a_batch_and_evaluate_run_the_single_envs_episodes():
    single = dmc2gym.make(FEATURES, seed=6, api="gymnasium", episode_length=2)
    envs = dmc2gym.make_vec(FEATURES, num_envs=2, seed=5)
    assert_same(envs.reset()[0][1], single.reset()[0])
    result = dmc2gym.evaluate(lambda obs: np.ones((1, 9)), FEATURES, episodes=1, episode_length=2)
    single.reset(seed=int(result.seeds[0]))
    assert result.returns[0] == sum(single.step(np.ones(9))[1] for _ in range(2))


@pytest.mark.parametrize(
    "options", [{"task_kwargs": {"size": 1}}, {"visualize_reward": True}], ids=["kwargs", "colours"]
)
def test_options_of_the_suite_are_refused(options):
    with pytest.raises((TypeError, ValueError), match="A manipulation task"):
        dmc2gym.make(FEATURES, **options)


def test_height_and_width_size_a_tasks_own_camera():
    env = dmc2gym.make("manipulation/reach_site_vision", api="gymnasium", height=24, width=32)
    assert env.reset()[0]["front_close"].shape == (1, 24, 32, 3)
    assert env.observation_space["front_close"].shape == (1, 24, 32, 3)


@pytest.mark.slow
def test_a_seed_keeps_a_patch_and_refuses_to_lose_an_edit_to_the_mjcf():
    env = dmc2gym.make(FEATURES)
    task = env.task
    task.get_reward = lambda physics: 7.0
    assert_same(env.reset(seed=2), dmc2gym.make(FEATURES, seed=2).reset())
    assert env.task is task and env.step(np.zeros(9))[1] == 7
    task.root_entity.mjcf_model.option.gravity = (0, 0, -1)
    with pytest.raises(ValueError, match="that would lose the model"):
        env.reset(seed=3)


def test_a_reseeded_maze_has_all_its_settings():
    settings = {"has_doors": True, "simplify": False, "retry_count": 7, "max_rooms": 3}
    settings |= {"extra_connection_probability": 0.25}
    assert settings.items() <= composer_seeding._settings_of(labmaze.RandomMaze(**settings)).items()
