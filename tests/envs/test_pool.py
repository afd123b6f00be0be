import collections
import threading

import numpy as np
import pytest
from dm_control.rl.control import PhysicsError

import dmc2gym
from tests.support import assert_same, batch_of, run_python


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("cheetah-run", {"frame_skip": 2, "frame_stack": 2}),
        ("finger-turn_hard", {}),
        ("lqr-lqr_6_2", {}),
        ("dog-fetch", {}),
        ("quadruped-escape", {}),
        ("reacher-easy", {"from_pixels": True, "height": 16}),
    ],
)
def test_each_env_runs_its_make_vec_episodes_whatever_the_order(task, options):
    num_envs, steps = 7, 9
    options = {"episode_length": 5, "dtype": "float64", **options}
    envs = dmc2gym.make_vec(task, num_envs=num_envs, **options)
    random = np.random.default_rng(0)
    actions = random.uniform(-1, 1, (steps, *envs.action_space.shape))
    obs, info = envs.reset(seed=30)
    expected = [(obs, np.zeros(num_envs), *np.zeros((2, num_envs), bool), info)]
    expected += [envs.step(action) for action in actions]

    with dmc2gym.make_pool(task, num_envs=num_envs, batch_size=3, **options) as pool:
        pool.reset(seed=30)
        visits, held = np.zeros(num_envs, int), []
        while visits.min() <= steps:
            *results, info = pool.recv()
            for place, row in enumerate(info["env_id"]):
                if visits[row] <= steps:
                    *wanted, wanted_info = expected[visits[row]]
                    assert_same([each[place] for each in results], [each[row] for each in wanted])
                    assert info["discount"][place] == wanted_info["discount"][row]
            visits[info["env_id"]] += 1
            # Answer a random part of what is held, shuffled, and in two sends.
            held = random.permutation([*held, *info["env_id"]]).tolist()
            keep = random.integers(min(len(held), num_envs - 3) + 1)
            held, answered = held[:keep], np.array(held[keep:], int)
            for rows in np.array_split(answered, 2):
                pool.send(actions[np.minimum(visits[rows], steps) - 1, rows], rows)


def test_no_env_starves():
    with dmc2gym.make_pool("cartpole", "balance", num_envs=10, batch_size=4) as pool:
        pool.reset()
        visits = collections.Counter()
        for _ in range(50):
            rows = pool.recv()[4]["env_id"]
            visits.update(rows.tolist())
            pool.send(np.zeros((4, 1)), rows)
    assert visits == dict.fromkeys(range(10), 20)


def test_simulation_goes_on_while_the_learner_is_away():
    with dmc2gym.make_pool("cartpole", "balance", num_envs=4) as pool:
        pool.reset()
        pool.send(np.zeros((4, 1)), pool.recv()[4]["env_id"])
        pool._worker.wait_until_idle()
        assert batch_of(pool).time.tolist() == [0.01] * 4


def test_reset_in_mid_run_starts_every_env_again():
    envs = dmc2gym.make_vec("reacher", "easy", 4, seed=3)
    with dmc2gym.make_pool("reacher", "easy", num_envs=4, batch_size=2, seed=3) as pool:
        for seed in (None, None, 8):
            pool.reset(seed=seed)
            first, second = pool.recv(), pool.recv()
            pool.send(np.ones((2, 2)), first[4]["env_id"])
            assert_same(np.concatenate([first[0], second[0]]), envs.reset(seed=seed)[0])


def test_misuse_is_an_error_that_changes_nothing():
    with pytest.raises(ValueError, match="batch_size"):
        dmc2gym.make_pool("cartpole", "balance", num_envs=2, batch_size=3)
    pool, one = dmc2gym.make_pool("cartpole", "balance", num_envs=3, batch_size=2), [[0.0]]
    with pytest.raises(ValueError, match=r"Call reset\(\)"):
        pool.recv()
    pool.reset()
    assert pool.recv()[4]["env_id"].tolist() == [0, 1]
    for actions, env_id, error, words in [
        (one, [3], ValueError, "env_id 3 is unknown"),
        (one, [-1], ValueError, "env_id -1 is unknown"),
        (one, [2], ValueError, "env_id 2 is not waiting"),
        (one * 2, [0, 0], ValueError, "env_id 0 is given twice"),
        (one, [0.0], TypeError, "integers"),
        (one, [0, 1], ValueError, r"give shape \(2, 1\)"),
        ([[np.nan]], [0], ValueError, "finite"),
    ]:
        with pytest.raises(error, match=words):
            pool.send(actions, env_id)
        with pytest.raises(ValueError, match="would wait for ever: it needs 2 envs, and only 1"):
            pool.recv()
    pool.send(one, [1])
    with pytest.raises(ValueError, match="env_id 1 is not waiting"):
        pool.send(one, [1])
    assert pool.recv()[4]["env_id"].tolist() == [2, 1]
    pool.close()
    pool.close()
    for use in (pool.recv, pool.reset, lambda: pool.send(one, [0])):
        with pytest.raises(ValueError, match="closed"):
            use()


def test_an_error_in_the_background_reaches_recv_and_reset_recovers():
    with dmc2gym.make_pool("walker", "walk", num_envs=2, on_divergence="raise") as pool:
        pool.reset(seed=0)
        first = pool.recv()
        batch_of(pool).qvel[1] = 1e30
        pool.send(np.zeros((2, 6)), [0, 1])
        with pytest.raises(PhysicsError, match=r"diverged in envs \[1\]"):
            pool.recv()
        pool.reset(seed=0)
        assert_same(pool.recv(), first)


def test_close_abandons_work_and_wakes_a_waiting_recv():
    # This step would take days, so the test ends only if close cuts it short.
    pool = dmc2gym.make_pool("cartpole-balance", frame_skip=10**10, episode_length=None)
    pool.reset()
    pool.send([[0.0]], pool.recv()[4]["env_id"])
    closer = threading.Timer(0.1, pool.close)
    closer.start()
    with pytest.raises(ValueError, match="closed"):
        pool.recv()
    closer.join()
    assert not pool._worker._thread.is_alive()


def test_a_forgotten_pool_stops_its_thread():
    thread = dmc2gym.make_pool("cartpole", "balance")._worker._thread
    assert not thread.is_alive()


def test_ctrl_c_in_recv_then_exit_without_close():
    result = run_python("""
        import os, signal, threading, dmc2gym
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pool = dmc2gym.make_pool("cartpole-balance", frame_skip=10**10, episode_length=None)
        pool.reset()
        pool.send([[0.0]], pool.recv()[4]["env_id"])
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            pool.recv()
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert (result.stdout, result.stderr) == ("interrupted\n", "")
