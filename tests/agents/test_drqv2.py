"""What the manual says of DrQ-v2 holds on the Python and the NumPy that run this."""

import contextlib
import sys

import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from tests.agents import drqv2
from tests.support import psnr

pytestmark = pytest.mark.filterwarnings("ignore:(This process|Seeding based):DeprecationWarning")

NEEDS_FLOAT32_BOUNDS = int(np.__version__.split(".")[0]) >= 2
NEEDS_INT_SEED = sys.version_info >= (3, 11)
BOUND = np.float32(1) if NEEDS_FLOAT32_BOUNDS else 1.0


def load():
    arguments = {"random": 1, "time_limit": 0.2}
    return suite.load("cartpole", "balance", task_kwargs=arguments, visualize_reward=False)


def raises_if(condition, error, message):
    return pytest.raises(error, match=message) if condition else contextlib.nullcontext()


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """With the manual's line, and only the edits that it asks for on these versions."""
    with dmc2gym.suite.patch():
        env = drqv2.wrap(load(), BOUND)
        convert_seed = int if NEEDS_INT_SEED else np.int64
        return env, *drqv2.train(env, tmp_path_factory.mktemp("buffer"), convert_seed)


def test_it_trains_without_opengl(training):
    env, _, errors = training
    assert errors[-1] < errors[0] / 2
    assert env.physics._contexts is None


@pytest.mark.slow
@pytest.mark.gl
def test_its_buffer_holds_what_dm_control_would_give(training):
    reference = drqv2.wrap(load(), BOUND)
    for episode in training[1][:2]:
        expected = [reference.reset(), *map(reference.step, episode["action"][1:])]
        assert expected[-1].last()
        rewards = [each.reward or 0 for each in expected]
        np.testing.assert_allclose(np.ravel(episode["reward"]), rewards, rtol=1e-7)
        frames = np.array([each.observation for each in expected])
        assert psnr(np.array(episode["observation"]), frames) > 42


@pytest.mark.parametrize("setting", [dmc2gym.suite.patch, contextlib.nullcontext])
def test_numpy_2_needs_float32_bounds_with_or_without_us(setting):
    with setting():
        env = drqv2.wrap_actions(load(), 1.0)
    assert env.action_spec().dtype == (np.float64 if NEEDS_FLOAT32_BOUNDS else np.float32)


def test_the_buffer_refuses_the_actions_of_such_a_spec(tmp_path):
    with dmc2gym.suite.patch(), raises_if(NEEDS_FLOAT32_BOUNDS, TypeError, "action is float32"):
        drqv2.train(drqv2.wrap(load(), 1.0), tmp_path, int, episodes=1)


def test_python_3_11_needs_an_int_for_a_workers_seed():
    with raises_if(NEEDS_INT_SEED, TypeError, "seed types"):
        drqv2.seed_worker(0, convert=np.int64)
