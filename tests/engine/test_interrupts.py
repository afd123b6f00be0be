"""After Ctrl-C at any moment, an env goes on rightly or says what it needs, and it closes."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dmc2gym
from dmc2gym.wrappers import DMCWrapper, RecordVideo
from tests.interrupting import interrupt
from tests.support import assert_same, decode

pytestmark = pytest.mark.filterwarnings("ignore:.*runs through its own Python methods")

MOMENTS = 30  # for each method of each class, drawn from all that it has
# The finger senses forces, so its reset turns the actuators off for a moment.
TASK = ("finger", "turn_easy")
OPTIONS = {"frame_skip": 2, "frame_stack": 2, "episode_length": 6}
SERIAL = {"environment_kwargs": {"legacy_step": False}}
PIXELS = {"obs_type": "pixels", "height": 8, "width": 8, "renderer": "builtin"}
ACTION = np.array([0.5, -0.5])


class Driver:
    """Gives each kind of env the same methods. `step` returns its result and whether it's over."""

    def __init__(self, env):
        self.env = env

    def reset(self):
        return self.env.reset(seed=0)

    def step(self):
        result = self.env.step(ACTION)
        return result, result[2] or result[3] is True

    def other_calls(self):
        return {"render": self.env.render}


class Classic(Driver):
    def other_calls(self):
        return super().other_calls() | {"seed": lambda: self.env.seed(0)}


class Lazy(Driver):
    def reset(self):
        self.env.seed(0, dynamic_seed=False)
        return self.env.reset()

    def other_calls(self):
        return {"random_action": self.env.random_action}


class Team(Driver):
    def step(self):
        result = self.env.step({"proximal": ACTION[:1], "distal": ACTION[1:]})
        return result, result[3]["distal"]

    def other_calls(self):
        return super().other_calls() | {"state": self.env.state}


class Vector(Driver):
    def step(self):
        result = self.env.step([ACTION, ACTION])
        return result, result[3].all()

    def other_calls(self):
        masses = np.stack([self.env.model.body_mass] * 2)
        calls = {"set_dynamics": lambda: self.env.set_dynamics(body_mass=masses)}
        return calls | {"render": self.env.render} if hasattr(self.env, "render") else calls


class Pool(Vector):
    def reset(self):
        self.env.reset(seed=0)
        return self.env.recv()

    def step(self):
        try:
            self.env.send([ACTION, ACTION], [0, 1])
        except ValueError as error:  # the interrupted call had sent them
            if "not waiting for an action" not in str(error):
                raise
        result = self.env.recv()
        return result, result[3].all()


DRAWN = OPTIONS | {"render_mode": "rgb_array", "height": 8, "width": 8, "renderer": "builtin"}
KINDS = {
    "classic": lambda: Classic(dmc2gym.make(*TASK, **DRAWN)),
    "wrapper, own methods": lambda: Classic(DMCWrapper(*TASK, **DRAWN | SERIAL)),
    "gymnasium, pixels": lambda: Driver(dmc2gym.make(*TASK, api="gymnasium", **DRAWN | PIXELS)),
    "lazy": lambda: Lazy(dmc2gym.DMC2GymEnv({"domain_name": "-".join(TASK), **OPTIONS})),
    "team": lambda: Team(dmc2gym.make_multiagent(*TASK, local_depth=0, **DRAWN)),
    "vector": lambda: Vector(dmc2gym.make_vec(*TASK, 2, **DRAWN)),
    "vector, pixels": lambda: Vector(dmc2gym.make_vec(*TASK, 2, **DRAWN | PIXELS)),
    "vector, own methods": lambda: Vector(dmc2gym.make_vec(*TASK, 2, **DRAWN | SERIAL)),
    "pool": lambda: Pool(dmc2gym.make_pool(*TASK, 2, **OPTIONS)),
}


def last_step(driver):
    for _ in range(4):  # three steps, and a pool may first deliver a reset
        result, is_over = driver.step()
        if is_over:
            return result
    pytest.fail("The episode outlasts its length.")


def some_moments(count, how_many=MOMENTS):
    return np.random.default_rng(0).permutation(count)[:how_many].tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_every_method_at_many_moments(kind):
    driver = KINDS[kind]()
    env = driver.env
    driver.reset()
    start = env.snapshot()
    expected = last_step(driver)
    calls = {
        "step": driver.step,
        "reset": driver.reset,
        "snapshot": env.snapshot,
        "restore": lambda: env.restore(start),
        **driver.other_calls(),
    }

    def begin():
        driver.reset()
        driver.step()

    refusals = 0
    for call in calls.values():
        begin()
        for moment in some_moments(interrupt(call, moment=-1)):
            begin()
            interrupt(call, moment)
            try:
                assert_same(last_step(driver), expected)
            except ValueError as error:
                assert "Call reset()" in str(error)
                refusals += 1
        driver.reset()
        assert_same(last_step(driver), expected)
    assert refusals
    env.close()


@pytest.mark.parametrize("kind", ["classic", "lazy", "vector", "pool"])
def test_a_close_that_is_cut_short_can_be_finished(kind):
    original = KINDS[kind]()
    original.reset()
    threads = threading.active_count()
    for moment in some_moments(interrupt(copy.deepcopy(original.env).close, -1), 6):
        driver = copy.deepcopy(original)
        interrupt(driver.env.close, moment)
        driver.env.close()
        with pytest.raises(ValueError, match=r"closed|reset"):
            driver.step()
        assert threading.active_count() <= threads
    original.env.close()


def test_a_video_survives_ctrl_c_in_close(tmp_path):
    def recording(folder):
        env = RecordVideo(dmc2gym.make("pendulum-swingup"), folder, height=16, width=16)
        env.reset()
        env.step([0.0])
        return env

    for moment in some_moments(interrupt(recording(tmp_path / "count").close, -1), 5):
        env = recording(tmp_path / str(moment))
        interrupt(env.close, moment)
        env.close()
        assert env.paths == list((tmp_path / str(moment)).iterdir())
        assert len(decode(env.paths[0])[1]) == 2


def test_an_error_in_the_users_reward_asks_for_a_reset():
    env = dmc2gym.make("pendulum-swingup")
    env.reset()
    env.task.get_reward = lambda physics: 1 / 0
    with pytest.raises(ZeroDivisionError):
        env.step([0.0])
    with pytest.raises(ValueError, match=r"interrupted.*Call reset"):
        env.step([0.0])


@pytest.mark.parametrize(("make", "action"), [(dmc2gym.make, [1.0]), (dmc2gym.make_vec, [[1.0]])])
def test_threads_take_turns(make, action):
    options = {"seed": 0, "episode_length": None, "environment_kwargs": {"n_sub_steps": 20}}
    env, twin = (make("cartpole-swingup", **options) for _ in range(2))
    env.reset()
    twin.reset()
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: env.step(action)[0].tobytes(), range(400)))
    assert sorted(results) == sorted(twin.step(action)[0].tobytes() for _ in range(400))
