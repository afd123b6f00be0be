"""Variations that are set in mid-run. Envs that were made with them are the oracle."""

import copy

import numpy as np
import pytest

import dmc2gym
from dmc2gym import Snapshot
from dmc2gym.variations import Background, Camera, Colors, Dynamics, Variation
from tests.envs.steered_tasks import PATHS, make, play
from tests.support import assert_same

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning"),
]
HEAVY = Dynamics(body_mass=(1.5, 3))
LIGHT = Dynamics(gravity=(0.2, 0.5))
MASK = np.array([True, False, True])
PIXELS = {"obs_type": "pixels+dict", "height": 16, "width": 16, "renderer": "builtin"}


def shapes(videos, dynamic=True):
    return Background("shapes", dynamic=dynamic, videos=videos, max_frames=6)


def rows_of(results, rows):
    def take(part):
        return {key: take(each) for key, each in part.items()} if type(part) is dict else part[rows]

    return [[take(part) for part in step] for step in results]


@pytest.mark.parametrize("path", PATHS[:2])
@pytest.mark.parametrize(("old", "new"), [(HEAVY, LIGHT), (HEAVY, None), (None, HEAVY)])
def test_each_env_follows_from_its_next_reset(path, old, new):
    envs, before, after = (make(path, variations=each) for each in (old, old, new))
    envs.reset(seed=0), before.reset(seed=0), after.reset(seed=5)
    assert_same(play(envs), play(before))
    envs.set_attr("variations", new)
    assert envs.get_attr("variations") == after.get_attr("variations")
    assert_same(play(envs), play(before))

    envs.reset(seed=5, options={"reset_mask": MASK})
    values = envs.variation_values()
    for each, rows in ((before, ~MASK), (after, MASK)):
        for name, expected in each.variation_values().items():
            assert_same(values[name][rows], expected[rows])
    results = play(envs)
    assert_same(rows_of(results, MASK), rows_of(play(after), MASK))
    assert_same(rows_of(results, ~MASK), rows_of(play(before), ~MASK))


def test_autoresets_go_on_with_each_envs_stream():
    envs, after = (make("fast", variations=each, episode_length=2) for each in (HEAVY, LIGHT))
    for each in (envs, after):
        each.reset(seed=0)
        play(each, 4)
    envs.set_attr("variations", LIGHT)
    play(envs, 2), play(after, 2)
    assert_same(play(envs, 6), play(after, 6))


def test_a_plain_batch_stops_resetting_natively():
    def masses():
        envs = dmc2gym.make_vec("cartpole-swingup", num_envs=3, episode_length=2)
        envs.reset(seed=0)
        play(envs, 4)
        envs.set_attr("variations", HEAVY)
        play(envs, 2)
        return envs.read("body_mass")[:, 1]

    first = masses()
    assert len(set(first)) == 3 and (first >= 1.5).all()
    assert_same(masses(), first)


@pytest.mark.filterwarnings("ignore:Until their episodes end")
@pytest.mark.parametrize("path", PATHS)
def test_episodes_under_way_keep_their_pictures(path, tmp_path):
    old, new = [shapes(1), Camera()], [Colors(), shapes(2)]
    envs, before, after = (make(path, variations=each, **PIXELS) for each in (old, old, new))
    envs.reset(seed=0), before.reset(seed=0), after.reset(seed=5)
    envs.set_attr("variations", new)
    envs.reset(seed=5, options={"reset_mask": MASK})
    envs.snapshot().save(tmp_path / "split.npz")
    results = play(envs)
    assert_same(rows_of(results, MASK), rows_of(play(after), MASK))
    assert_same(rows_of(results, ~MASK), rows_of(play(before), ~MASK))

    before.restore(Snapshot.load(tmp_path / "split.npz"))
    assert_same(play(before), results)
    assert_same(envs.reset(seed=1)[0], after.reset(seed=1)[0])
    assert_same(play(envs), play(after))
    for each in (envs, before, after):
        each.close()


def test_the_native_step_draws_with_the_new_pictures():
    still = shapes(2, dynamic=False)
    options = {"num_envs": 2, "episode_length": 2, **PIXELS}
    envs = dmc2gym.make_vec("cartpole-swingup", **options)
    after = dmc2gym.make_vec("cartpole-swingup", variations=still, **options)
    envs.reset(seed=0)
    plain = envs.snapshot()
    plain_results = play(envs)
    envs.set_attr("variations", still)
    envs.reset(seed=0), after.reset(seed=0)
    assert_same(play(envs), play(after))
    assert envs._engine.native_step(2) is not None
    envs.restore(plain)
    assert_same(play(envs), plain_results)


@pytest.mark.parametrize("path", PATHS)
def test_snapshots_and_copies_remember_them(path):
    envs, other = (make(path, variations=HEAVY, episode_length=3) for _ in range(2))
    envs.reset(seed=0)
    start = envs.snapshot()
    as_made = play(envs, 9)
    envs.restore(start)
    envs.set_attr("variations", LIGHT)
    pending, twin = envs.snapshot(), copy.deepcopy(envs)
    expected = play(envs, 9)
    other.restore(pending)
    assert_same([play(other, 9), play(twin, 9)], [expected, expected])

    for first, second, mask in [(start, pending, MASK), (pending, start, ~MASK)]:
        envs.restore(first)
        envs.restore(second, mask)
        results = play(envs, 9)
        assert_same(rows_of(results, MASK), rows_of(expected, MASK))
        assert_same(rows_of(results, ~MASK), rows_of(as_made, ~MASK))
    envs.restore(start)
    assert envs.get_attr("variations") == ((HEAVY,),) * 3
    assert envs.snapshot()._arrays.keys() == start._arrays.keys()
    for each in (envs, other, twin):
        each.close()


def test_a_single_env_takes_a_row():
    options = {"episode_length": 3, "autoreset_mode": "disabled"}
    envs = dmc2gym.make_vec("cartpole-swingup", num_envs=2, **options)
    envs.set_attr("variations", HEAVY)
    envs.reset(seed=0)
    env = dmc2gym.make("cartpole-swingup")
    env.restore(envs.snapshot()[1])
    assert_same(env.reset(), envs.reset()[0][1])
    assert_same(env.variation_values()["body_mass"], envs.read("body_mass")[1])


def test_a_curriculum_keeps_only_the_variations_in_use():
    envs = dmc2gym.make_vec("cartpole-swingup", num_envs=2, episode_length=2)
    envs.reset(seed=0)
    for step in range(12):
        envs.set_attr("variations", Dynamics(body_mass=(1, 2 + step)))
        play(envs, 1)
        assert len(envs._engine.varier.variers) <= 3


def test_bad_variations_are_refused_before_anything_changes():
    class Called(Variation):
        def __init__(self, function):
            self.function = function

        def reset(self, envs):
            self.function(envs)

    envs = dmc2gym.make_vec("cartpole-swingup", num_envs=2)
    envs.reset(seed=0)
    before = envs.snapshot()._arrays
    for given in ("no_benchmark", Dynamics, 3, Dynamics(body_mass={"tail": 2}), Called(print)):
        with pytest.raises((TypeError, ValueError)):
            envs.set_attr("variations", given)
        assert_same(envs.snapshot()._arrays, before)


def test_a_pool_of_several_tasks():
    names = ["cartpole-swingup", "pendulum-swingup"]
    after = dmc2gym.make_vec(names, num_envs=4, variations=HEAVY, episode_length=2)
    after.reset(seed=0)
    with dmc2gym.make_pool(names, num_envs=4, batch_size=4, episode_length=2) as pool:
        pool.set_attr("variations", HEAVY)
        pool.reset(seed=0)
        pool.recv()
        for _ in range(5):
            pool.send(np.ones((4, 1)), range(4))
            assert_same(pool.recv()[:4], after.step(np.ones((4, 1)))[:4])
        assert_same(pool.variation_values(), after.variation_values())
