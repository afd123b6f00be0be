import copy
import pickle
import unittest
from collections import OrderedDict

import dm_control.suite as dm_suite
import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import cheetah
from dm_control.suite.wrappers import action_noise, action_scale, pixels
from dm_env import test_utils

import dmc2gym
from dmc2gym import suite
from dmc2gym.wrappers import RecordVideo
from tests.support import decode, for_tasks, psnr, run_python


def assert_same_time_step(ours, theirs):
    assert type(ours) is type(theirs)
    assert ours.step_type is theirs.step_type
    assert ours.discount == theirs.discount
    assert ours.reward == (theirs.reward and pytest.approx(theirs.reward, abs=1e-9, rel=1e-12))
    assert type(ours.observation) is OrderedDict
    assert list(ours.observation) == list(theirs.observation)
    for key, expected in theirs.observation.items():
        value = ours.observation[key]
        assert (value.shape, value.dtype) == (np.shape(expected), np.asarray(expected).dtype)
        np.testing.assert_allclose(value, expected, rtol=0, atol=1e-9)


def both(domain, task, wrap=lambda env: env, **options):
    return [wrap(each.load(domain, task, **copy.deepcopy(options))) for each in (suite, dm_suite)]


def run_together(ours, theirs, steps, scale=1.0):
    """Returns our time steps. The first step of each resets."""
    actions = np.random.default_rng(0).uniform(-scale, scale, (steps, *theirs.action_spec().shape))
    time_steps = []
    for action in actions.astype(np.float32):
        time_steps.append(ours.step(action))
        assert_same_time_step(time_steps[-1], theirs.step(action))
    return time_steps


@for_tasks(dmc2gym.list_tasks())
@pytest.mark.filterwarnings("error::UserWarning")
def test_time_steps_and_specs_are_dm_controls(domain, task):
    ours, theirs = both(domain, task, task_kwargs={"random": 3, "time_limit": 0.2})
    assert isinstance(ours, control.Environment)
    for spec in ("action_spec", "observation_spec", "reward_spec", "discount_spec"):
        assert type(getattr(ours, spec)()) is type(getattr(theirs, spec)())
        assert getattr(ours, spec)() == getattr(theirs, spec)()
    assert ours.control_timestep() == theirs.control_timestep()
    time_steps = run_together(ours, theirs, 25, scale=1.3)  # past the bounds, which nothing clips
    assert any(time_step.last() for time_step in time_steps)


class TestDmEnvsContract(test_utils.EnvironmentTestMixin, unittest.TestCase):
    def make_object_under_test(self):
        return suite.load("finger", "turn_easy", {"time_limit": 0.1})


def test_an_episode_has_the_tasks_own_length():
    time_steps = run_together(*both("pendulum", "swingup", task_kwargs={"random": 0}), 1003)
    assert [index for index, step in enumerate(time_steps) if not step.mid()] == [0, 1000, 1001]


@pytest.mark.parametrize(
    "options",
    [
        {"task_kwargs": {"random": np.random.RandomState(4)}},
        {"task_kwargs": {"random": 1}, "environment_kwargs": {"flat_observation": True}},
        {"task_kwargs": {"random": 1, "time_limit": float("inf")}, "visualize_reward": True},
        {"task_kwargs": {"random": 1}, "environment_kwargs": {"n_sub_steps": 3}},
        {"task_kwargs": {"random": 1}, "environment_kwargs": {"legacy_step": False}},
    ],
)
@pytest.mark.filterwarnings("ignore:.*own Python methods")
def test_dm_controls_arguments(options):
    ours, theirs = both("reacher", "easy", **options)
    run_together(ours, theirs, 10)
    np.testing.assert_allclose(ours.physics.model.mat_rgba, theirs.physics.model.mat_rgba)


def test_dm_controls_wrappers():
    def wrap(env):
        return action_noise.Wrapper(action_scale.Wrapper(env, np.float32(-2), np.float32(2)))

    run_together(*both("quadruped", "walk", wrap, task_kwargs={"random": 2}), 6, scale=1.9)


@pytest.mark.gl
def test_the_pixels_wrapper_sees_what_opengl_shows():
    size = {"height": 84, "width": 84, "camera_id": 0}
    ours, theirs = both(
        "walker",
        "walk",
        lambda env: pixels.Wrapper(env, render_kwargs=size),
        task_kwargs={"random": 2},
    )
    assert ours.observation_spec() == theirs.observation_spec()
    for _ in range(3):
        frame, expected = (env.step(np.ones(6)).observation["pixels"] for env in (ours, theirs))
        assert psnr(frame, expected) > 33
    assert ours.physics._contexts is None


def test_what_agents_reach_into():
    ours, theirs = both("cartpole", "swingup")
    for env in (ours, theirs):
        env.task._random = np.random.RandomState(5)
        env._step_limit = 4
    assert run_together(ours, theirs, 5)[-1].last()
    for env in (ours, theirs):
        env._reset_next_step = False
        env._step_count = 2
    assert run_together(ours, theirs, 2)[-1].last()
    run_together(ours, theirs, 2)
    for env in (ours, theirs):
        env._reset_next_step = True
    assert run_together(ours, theirs, 2)[0].first()
    assert ours._step_count == theirs._step_count == 1
    assert ours._task is ours.task
    ours.observation_spec().clear()
    assert ours.observation_spec() == theirs.observation_spec()
    ours.physics.free()
    ours.close()


def add_a_key(env):
    stock = env.task.get_observation
    env.task.get_observation = lambda physics: OrderedDict(stock(physics), time=np.ones(1))


def add_a_joint(env):
    xml, assets = dm_suite.pendulum.get_model_and_assets()
    ball = b'<body pos="1 1 1"><joint/><geom size=".1"/></body></worldbody>'
    env.physics.reload_from_xml_string(xml.replace(b"</worldbody>", ball), assets)


@pytest.mark.filterwarnings("ignore::dmc2gym.SlowPathWarning")
@pytest.mark.parametrize("steps_before", [3, 6])  # within the episode, and just after its last step
@pytest.mark.parametrize(
    "reach",
    [
        lambda env: setattr(env, "_step_limit", 2),
        lambda env: setattr(env, "_step_limit", 0),
        lambda env: setattr(env, "_step_limit", 7.5),
        lambda env: setattr(env, "_step_count", 99),
        lambda env: setattr(env, "_step_count", 1),
        lambda env: setattr(env, "_reset_next_step", False),
        lambda env: setattr(env, "_flat_observation", True),
        lambda env: env.close(),
        add_a_key,
        add_a_joint,
    ],
)
def test_an_env_that_was_reached_into_goes_on_as_dm_controls(reach, steps_before):
    ours, theirs = both("pendulum", "swingup", task_kwargs={"random": 1, "time_limit": 0.1})
    run_together(ours, theirs, steps_before)
    reach(ours), reach(theirs)
    run_together(ours, theirs, 12)
    assert (ours._step_count, ours._step_limit) == (theirs._step_count, theirs._step_limit)


@pytest.mark.filterwarnings("ignore::dmc2gym.SlowPathWarning")
def test_a_reward_may_be_a_vector_and_an_added_key_is_restored():
    env = suite.load("pendulum", "swingup")
    env.task.get_reward = lambda physics: np.array([1.0, 2.0])
    add_a_key(env)
    env.reset()
    assert env.step([0.0]).reward.tolist() == [1, 2]
    assert "time" in env.restore(env.snapshot()).observation


@pytest.mark.parametrize(
    "seed",
    [
        lambda task: setattr(task, "_random", np.random.RandomState(3)),
        lambda task: task.random.seed(3),
    ],
)
def test_seeding_the_tasks_generator_seeds_the_variations(seed):
    def gravities(env):
        return [env.reset() and env.physics.model.opt.gravity[2] for _ in range(2)]

    variations = {"type": "Dynamics", "gravity": [0.5, 2]}
    expected = gravities(suite.load("pendulum", "swingup", {"random": 3}, variations=variations))
    env = suite.load("pendulum", "swingup", variations=variations)
    for _ in range(2):
        seed(env.task)
        assert gravities(env) == expected and expected[0] != expected[1]


def test_observations_are_the_callers_own():
    env = suite.load("walker", "walk")
    env.reset()
    first = env.step(np.ones(6)).observation
    kept = copy.deepcopy(first)
    env.step(np.ones(6))
    np.testing.assert_equal(first, kept)


def test_a_divergence_raises_as_in_dm_control():
    env = suite.load("cheetah", "run")
    env.reset()
    with pytest.raises(control.PhysicsError):
        env.step(np.full(6, np.nan))
    assert env.step(np.zeros(6)).first()


def test_snapshots_and_copies_go_on_alike():
    env = suite.load("reacher", "hard", {"random": 0, "time_limit": 0.1})
    env.reset()
    latest = env.step([1, 1])
    saved, twins = env.snapshot(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = [env.step([1, -1]) for _ in range(7)]
    frame = env.physics.render(32, 32, 0)
    assert_same_time_step(env.restore(saved), latest)
    for each in (env, *twins):
        for time_step in expected:
            assert_same_time_step(each.step([1, -1]), time_step)
        np.testing.assert_array_equal(each.physics.render(32, 32, 0), frame)
    classic = dmc2gym.make("reacher", "hard")
    classic.restore(saved)
    assert classic.step([1, -1])[1] == expected[0].reward


def test_a_task_that_an_agent_adds_to_dm_control(monkeypatch):
    class Backwards(cheetah.Cheetah):
        def get_reward(self, physics):
            return np.float32(-physics.speed())

    def backwards(time_limit=0.05, random=None, environment_kwargs=None):
        physics = cheetah.Physics.from_xml_string(*cheetah.get_model_and_assets())
        return control.Environment(physics, Backwards(random), time_limit=time_limit)

    monkeypatch.setattr(cheetah, "SUITE", copy.deepcopy(cheetah.SUITE))
    cheetah.SUITE.add("custom")(backwards)
    assert suite._get_tasks("custom") == (("cheetah", "backwards"),)
    with pytest.warns(UserWarning, match="own Python methods"):
        ours, theirs = both("cheetah", "backwards", task_kwargs={"random": 1})
    assert type(run_together(ours, theirs, 8)[1].reward) is np.float32
    assert ours.physics.render(20, 30, 0).shape == (20, 30, 3)
    assert ours.physics._contexts is None


def test_collections_and_registered_tasks_load():
    dmc2gym.register_task("cheetah", "sprint", cheetah.run)
    for name in [("tdmpc2/cheetah", "jump"), ("cheetah", "sprint")]:
        ours, expected = suite.load(*name, {"random": 1}), dmc2gym.make(*name, dtype="float64")
        ours.reset(), expected.reset()
        assert ours.step(np.ones(6)).reward == expected.step(np.ones(6))[1]
        assert name not in suite.ALL_TASKS


def test_the_task_lists_are_dm_controls_and_can_be_assigned(monkeypatch):
    for name in ("ALL_TASKS", "BENCHMARKING", "EXTRA", "TASKS_BY_DOMAIN"):
        assert getattr(suite, name) == getattr(dm_suite, name)
    monkeypatch.setitem(vars(suite), "ALL_TASKS", (("walker", "flip"),))
    assert suite._get_tasks_by_domain(suite.ALL_TASKS) == {"walker": ("flip",)}
    assert len(dm_suite.ALL_TASKS) == 51


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("walkr", "walk"), ValueError, "Did you mean 'walker'"),
        (("cheetah", "jump"), ValueError, "tdmpc2/cheetah-jump"),
        (("walker", "walk", {"speed": 2}), TypeError, "speed"),
        (("manipulation/", "reach_site_features"), ValueError, "dmc2gym.make"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        suite.load(*arguments)


@pytest.mark.slow
def test_a_backend_that_the_machine_lacks_breaks_nothing():
    code = """
        import os, sys
        from dmc2gym import suite
        os.environ["MUJOCO_GL"] = "osmesa"
        from dm_control.suite.wrappers import pixels

        for task in ("walk", "escape"):
            env = pixels.Wrapper(suite.load("quadruped", task))
            assert env.reset().observation["pixels"].std() > 10
        assert "OpenGL" not in sys.modules
    """
    assert run_python(code, MUJOCO_GL="cgl").stderr == ""


def test_a_video_has_the_whole_episode():
    env = RecordVideo(
        suite.load("pendulum", "swingup", {"time_limit": 0.1}), ".", height=32, width=32
    )
    while not env.step([1.0]).last():
        pass
    assert len(decode(*env.paths)[1]) == 6
