"""`num_workers` gives the episodes and features of one process, and leaves no worker behind."""

import copy
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import cartpole

import dmc2gym
from dmc2gym import variations
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.sim.workers import processes
from tests.support import assert_same

pytestmark = [
    pytest.mark.filterwarnings("ignore::dmc2gym.SlowPathWarning"),
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]
TASK = "workers-falls"


class Falls(cartpole.Balance):
    """Ends when the cart strays. Some actions of the first control step make trouble."""

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.goal = self.random.uniform(-1, 1)
        self.from_global = np.random.uniform() if self.draws_globally else 0.0

    def before_step(self, action, physics):
        if action[0] == 0.125:
            raise KeyError("no such move")
        if action[0] == 0.25:
            warnings.warn("a doubtful move", FutureWarning, stacklevel=1)
        if action[0] == 0.375:
            os.kill(os.getpid(), signal.SIGKILL)
        if action[0] == 0.5:
            time.sleep(0.5)
        super().before_step(action, physics)

    def get_reward(self, physics):
        return super().get_reward(physics) * self.goal

    def get_termination(self, physics):
        return 0.0 if abs(physics.data.qvel[0]) > 0.3 else None


def load(random=None, environment_kwargs=None, time_limit=0.1, draws_globally=False):
    physics = cartpole.Physics.from_xml_string(*cartpole.get_model_and_assets())
    task = Falls(swing_up=True, sparse=False, random=random)
    task.draws_globally = draws_globally
    return control.Environment(physics, task, time_limit=time_limit)


@pytest.fixture(autouse=True)
def _registered():
    dmc2gym.register_task("workers", "falls", load)


def play(envs, steps, seed=0):
    actions = np.random.default_rng(seed).uniform(-1, 1, (steps, *envs.action_space.shape))
    return [envs.step(action) for action in actions]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_a_row_is_dm_controls_episode():
    with dmc2gym.make_vec(TASK, num_envs=3, num_workers=2, dtype="float64") as envs:
        envs.reset(seed=5)
        action = np.full((3, 1), 0.75)
        steps = [envs.step(action) for _ in range(2)]
    for row in range(3):
        env = load(random=5 + row)
        env.reset()
        for obs, rewards, *_ in steps:
            expected = env.step(action[row])
            assert rewards[row] == expected.reward
            assert_same(obs[row], np.concatenate(list(expected.observation.values())))


@pytest.mark.parametrize(
    "options",
    [
        {"autoreset_mode": "next_step", "frame_skip": 3, "frame_stack": 2},
        {
            "autoreset_mode": "same_step",
            "obs_type": "pixels+state",
            "height": 24,
            "width": 24,
            "variations": [variations.Background("noise"), variations.Dynamics(body_mass=(0.5, 2))],
        },
    ],
)
def test_workers_play_as_one_process_does(options):
    def run(**workers):
        with dmc2gym.make_vec(TASK, num_envs=5, **options, **workers) as envs:
            seen = [envs.reset(seed=1), *play(envs, 14)]
            envs.set_dynamics(gravity=np.outer(np.arange(5), [0, 0, -3]))
            seen += play(envs, 3)
            mask = np.array([0, 1, 0, 1, 1], bool)
            seen += [envs.reset(seed=9, options={"reset_mask": mask}), *play(envs, 3)]
            return seen

    expected = run()
    assert any(step[2].any() for step in expected[1:15])
    assert_same(run(num_workers=2), expected)


def test_snapshots_and_copies_cross_between_workers_and_one_process():
    with (
        dmc2gym.make_vec(TASK, num_envs=3, num_workers=2) as envs,
        dmc2gym.make_vec(TASK, num_envs=3) as serial,
    ):
        envs.reset(seed=0)
        play(envs, 2)
        saved = envs.snapshot()
        copies = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
        expected = play(envs, 12)
        serial.restore(saved)
        envs.restore(serial.snapshot())
        for each in (serial, envs, *copies):
            assert_same(play(each, 12), expected)
            each.close()


def test_a_pool_has_the_same_episodes():
    def run(**workers):
        with dmc2gym.make_pool(TASK, num_envs=5, batch_size=2, **workers) as pool:
            pool.reset(seed=0)
            seen = []
            for _ in range(30):
                seen.append(pool.recv())
                pool.send(np.tanh(seen[-1][0][:, 1:2]) * 0.9, seen[-1][-1]["env_id"])
            return seen

    assert_same(run(num_workers=3), run())


def test_errors_and_warnings_reach_the_caller():
    with dmc2gym.make_vec(TASK, num_envs=2, num_workers=2) as envs:
        first, _ = envs.reset(seed=0)
        with pytest.warns(FutureWarning, match="a doubtful move"):
            envs.step([[0], [0.25]])
        with pytest.raises(KeyError, match="no such move") as caught:
            envs.step([[0], [0.125]])
        assert "before_step" in str(caught.value.__cause__)
        assert_same(envs.reset(seed=0)[0], first)


def test_ctrl_c_leaves_no_stale_answer():
    with dmc2gym.make_vec(TASK, num_envs=2, num_workers=2) as envs:
        first, _ = envs.reset(seed=0)
        main = threading.main_thread().ident
        threading.Timer(0.05, signal.pthread_kill, (main, signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            envs.step([[0.5], [0.5]])
        with pytest.raises(ResetNeededError):
            envs.step([[0], [0]])
        assert_same(envs.reset(seed=0)[0], first)


def test_a_dead_worker_is_named_and_the_rest_end_on_closing():
    before = set(multiprocessing.active_children())
    with dmc2gym.make_vec(TASK, num_envs=2, num_workers=2) as envs:
        envs.reset(seed=0)
        assert len(set(multiprocessing.active_children()) - before) == 2
        with pytest.raises(RuntimeError, match="Worker 1 was killed"):
            envs.step([[0], [0.375]])
        with pytest.raises(RuntimeError, match="Worker 1 was killed"):
            envs.reset()
    assert set(multiprocessing.active_children()) <= before


def test_workers_draw_apart_from_numpys_global_generator():
    options = {"num_envs": 2, "num_workers": 2, "task_kwargs": {"draws_globally": True}}
    with dmc2gym.make_vec(TASK, **options) as envs:
        envs.reset(seed=0)
        assert len(set(envs._engine.simulator.read("task/from_global", slice(None)))) == 2


def test_the_slow_path_names_workers_and_the_fast_path_needs_none():
    with pytest.warns(dmc2gym.SlowPathWarning, match="num_workers"):
        dmc2gym.make_vec(TASK, num_envs=2).close()
    with pytest.warns(UserWarning, match="starts no workers"):
        assert dmc2gym.make_vec("cartpole-balance", num_envs=2, num_workers=2).is_batched
    with pytest.raises(ValueError, match="num_workers"):
        dmc2gym.make_vec(TASK, num_envs=2, num_workers=0)


@pytest.mark.slow
def test_spawned_workers_play_alike_or_are_refused(monkeypatch):
    monkeypatch.setattr(processes, "start_method", lambda: "spawn")
    with (
        dmc2gym.make_vec(TASK, num_envs=2, num_workers=1) as envs,
        dmc2gym.make_vec(TASK, num_envs=2) as serial,
    ):
        assert_same(*([each.reset(seed=0), *play(each, 12)] for each in (envs, serial)))
    monkeypatch.setattr(Falls, "get_reward", lambda self, physics: 7.0)
    with pytest.raises(RuntimeError, match="plays otherwise in a worker"):
        dmc2gym.make_vec(TASK, num_envs=2, num_workers=1)


@pytest.mark.slow
def test_a_composer_task_plays_as_in_one_process():
    def run(**workers):
        options = {"obs_type": "pixels+state", "height": 24, "width": 24, "episode_length": 2}
        with dmc2gym.make_vec(
            "manipulation/lift_brick_features", None, 2, **options, **workers
        ) as envs:
            return [envs.reset(seed=0), *play(envs, 4)]

    assert_same(run(num_workers=2), run())


@pytest.mark.slow
def test_no_worker_outlives_a_killed_parent():
    program = f"""
import multiprocessing, os, dmc2gym
from {__name__} import load
dmc2gym.register_task("workers", "falls", load)
envs = dmc2gym.make_vec("workers-falls", num_envs=2, num_workers=2)
print(*(child.pid for child in multiprocessing.active_children()), flush=True)
os.kill(os.getpid(), 9)
"""
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, cwd=root) as run:
        pids = run.stdout.readline().split()
    assert len(pids) == 2
    deadline = time.monotonic() + 60
    while any(is_running(int(pid)) for pid in pids):
        assert time.monotonic() < deadline
        time.sleep(0.05)
