import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from dm_control.suite import common

import dmc2gym
from dmc2gym.host.libraries import mujoco
from tests.support import EXACT, assert_close, assert_same, flat, oracle, run_python

ONE_TASK_A_DOMAIN = [
    *("acrobot-swingup", "cup-catch", "cartpole-swingup", "cheetah-run", "dog-fetch"),
    *("finger-turn_easy", "fish-swim", "hopper-hop", "humanoid-run", "humanoid_CMU-run"),
    *("lqr-lqr_6_2", "manipulator-insert_peg", "pendulum-swingup", "point_mass-hard"),
    *("quadruped-escape", "reacher-easy", "stacker-stack_2", "swimmer-swimmer6", "walker-walk"),
]
SHORT = {"episode_length": 30, "frame_skip": 3, "frame_stack": 2, "dtype": "float64"}


def play(env, steps=14):
    """Fixed actions, through the end of an episode, on a single or a vector env."""
    results = []
    for action in np.random.default_rng(0).uniform(-1, 1, (steps, *env.action_space.shape)):
        results.append(env.step(action))
        if not hasattr(env, "num_envs") and any(flag is True for flag in results[-1][2:4]):
            results.append(env.reset())
    return results


@pytest.mark.parametrize("task", ONE_TASK_A_DOMAIN)
def test_a_saved_snapshot_goes_on_bit_for_bit_in_a_single_env_and_in_every_row(task):
    env = dmc2gym.make(task, seed=3, api="gymnasium", **SHORT)
    env.reset()
    obs = play(env, 6)[-1][0]
    env.snapshot().save("saved.npz")
    saved, expected = dmc2gym.Snapshot.load("saved.npz"), play(env, 8)

    other = dmc2gym.make(task, seed=99, api="gymnasium", **SHORT)
    assert_same(other.restore(saved), obs)
    assert_same(play(other, 8), expected)

    envs = dmc2gym.make_vec(task, num_envs=2, autoreset_mode="same_step", **SHORT)
    assert_same(envs.restore(saved), np.array([obs, obs]))
    assert_same(other.restore(envs.snapshot()[1]), obs)
    assert_same(play(other, 8), expected)
    actions = np.random.default_rng(0).uniform(-1, 1, (8, *env.action_space.shape))
    rows = [envs.step([action] * 2)[:2] for action in actions]
    assert_same([each[0][1] for each in rows[3:]], [each[0] for each in expected[4:]])
    assert [each[1][1] for each in rows] == [each[1] for each in expected if len(each) == 5]


def test_taking_a_snapshot_leaves_the_episode_as_dm_controls():
    env, reference = dmc2gym.make("hopper-hop", seed=5, **EXACT), oracle("hopper", "hop", 5)
    env.reset()
    reference.reset()
    for action in np.random.default_rng(0).uniform(-1, 1, (60, 4)):
        env.snapshot()
        assert_close(env.step(action)[0], flat(reference.step(action)))
    assert_same(env.physics.get_state(), reference.physics.get_state())


def heavier(env):
    env.physics.model.body_mass[1:] *= 1.5
    env.physics.model.opt.timestep *= 0.9


def with_constants(env):
    state = env.physics.get_state()
    heavier(env)
    mujoco.mj_setConst(env.physics.model.ptr, env.physics.data.ptr)
    env.physics.set_state(state)


def repainted(env):
    env.physics.model.tex_data[:] //= 2
    env.physics.model.vis.headlight.ambient[:] = 0.1


def reloaded(env):
    xml = common.read_model("walker.xml").replace(b'size="0.07 0.3"', b'size="0.09 0.3"')
    env.physics.reload_from_xml_string(xml, common.ASSETS)


def retuned(env):
    env.task._move_speed = 0.25


@pytest.mark.parametrize(
    ("edit", "in_a_batch"),
    [
        (heavier, True),
        (with_constants, True),
        (repainted, False),
        (reloaded, False),
        (retuned, True),
    ],
)
def test_edits_are_part_of_a_snapshot_and_later_ones_are_undone(edit, in_a_batch):
    env = dmc2gym.make("walker-walk", obs_type="pixels+state", height=24, width=24, **SHORT)
    env.reset()
    plain = env.snapshot()
    plain_future = play(env)
    env.restore(plain)
    edit(env)
    if in_a_batch:
        env.physics.forward()
    edited = env.snapshot()
    edited_future = play(env)
    with pytest.raises(AssertionError):
        assert_same(edited_future, plain_future)

    for each in (env, copy.deepcopy(env)):
        for snapshot, future in [(plain, plain_future), (edited, edited_future)] * 2:
            each.restore(snapshot)
            assert_same(play(each), future)

    envs = dmc2gym.make_vec("walker-walk", num_envs=1, **SHORT)
    if not in_a_batch:
        with pytest.raises(ValueError, match="which the envs of a batch share"):
            envs.restore(edited)
        return
    for snapshot, future in [(edited, edited_future), (plain, plain_future)]:
        envs.restore(snapshot)
        assert_same(play(envs, 9)[-1][0][0], future[8][0]["state"])


@pytest.mark.parametrize("task", ["cheetah-run", "dog-stand", "quadruped-escape"])
def test_a_batch_keeps_each_envs_dynamics(task):
    envs = dmc2gym.make_vec(task, num_envs=2, seed=0, **SHORT)
    envs.set_dynamics(body_mass=envs.model.body_mass * [[1], [2]], set_const=True)
    envs.set_dynamics(gravity=[[0, 0, -5], [0, 0, -12]])
    envs.reset()
    play(envs, 7)
    saved, twin, other = envs.snapshot(), copy.deepcopy(envs), dmc2gym.make(task, **SHORT)
    expected = play(envs, 6)
    envs.restore(saved)
    assert_same(play(envs, 6), expected)
    assert_same(play(twin, 6), expected)
    other.restore(saved[1])
    actions = np.random.default_rng(0).uniform(-1, 1, (3, *envs.action_space.shape))
    assert_same([other.step(action[1])[0] for action in actions][-1], expected[2][0][1])


def test_separate_envs():
    options = {"num_envs": 2, "environment_kwargs": {"legacy_step": False}, **SHORT}
    envs = dmc2gym.make_vec("reacher-easy", seed=0, **options)
    envs.reset()
    obs = play(envs, 10)[-1][0]
    saved, expected = envs.snapshot(), play(envs)
    other = dmc2gym.make_vec("reacher-easy", **options)
    assert_same(other.restore(saved), obs)
    assert_same(play(other), expected)


def test_one_env_of_a_pool_goes_into_all_of_another():
    with dmc2gym.make_pool("reacher-easy", num_envs=2) as pool:
        pool.reset(seed=0)
        obs = pool.recv()[0]
        pool.restore(pool.snapshot()[1])
        assert_same(pool.recv()[0], obs[[1, 1]])


def test_a_pool_keeps_its_queue():
    def run(pool, held):
        results = []
        for _ in range(12):
            pool.send(np.full((len(held), 2), 0.3), held)
            results.append(pool.recv())
            held = results[-1][4]["env_id"]
        return results

    options = {"num_envs": 5, "batch_size": 2, **SHORT, "episode_length": 9}
    with dmc2gym.make_pool("reacher-easy", seed=0, **options) as pool:
        pool.reset()
        held = run(pool, pool.recv()[4]["env_id"])[-1][4]["env_id"]
        saved, twin = pool.snapshot(), pickle.loads(pickle.dumps(pool))
        expected = run(pool, held)
        assert_same(run(twin, held), expected)
        pool.restore(saved)
        assert_same(run(pool, held), expected)
        pool.restore(saved[3])
        obs, *_, info = pool.recv()
        assert info["env_id"].tolist() == [0, 1] and np.array_equal(*obs)


def test_the_lazy_env_keeps_its_return_stack_and_normalisers():
    norms = {"norm_obs": {"use_norm": True}, "norm_reward": {"use_norm": True}}
    cfg = {"domain_name": "cartpole-swingup", "episode_length": 50, "frame_stack": 3, **norms}
    env = dmc2gym.DMC2GymEnv(cfg)
    env.reset()
    obs = play(env, 40)[-1].obs
    saved, twin, other = env.snapshot(), copy.deepcopy(env), dmc2gym.DMC2GymEnv(cfg)
    expected = play(env)
    assert_same(other.restore(saved), obs)
    assert_same(play(other), expected)
    assert_same(play(twin), expected)


def test_an_ended_episode_and_one_not_yet_started_stay_so():
    env = dmc2gym.make("cup-catch", episode_length=2)
    fresh, first = env.snapshot(), env.reset()
    play(env, 1)
    env.step([0, 0])
    ended = env.snapshot()
    env.restore(fresh)
    assert env._elapsed_steps is None
    assert_same(env.reset(), first)
    env.restore(ended)
    assert env._elapsed_steps == 2
    with pytest.raises(ValueError, match="is over"):
        env.step([0, 0])


@pytest.mark.slow
def test_pickles_go_on_in_another_process_after_rendering_and_recording():
    options = {"from_pixels": True, "height": 20, "width": 20, **SHORT}
    envs = [
        dmc2gym.wrappers.RecordVideo(
            dmc2gym.make("finger-spin", **options), "v", height=16, width=16
        ),
        dmc2gym.make("fish-swim", api="gymnasium", visualize_reward=True, **SHORT),
        dmc2gym.make_vec("reacher-easy", num_envs=2, **options),
    ]
    for env in envs:
        env.reset()
        play(env, 7)
    Path("envs").write_bytes(pickle.dumps(envs))
    run_python(f"""
        import pickle, sys
        from pathlib import Path
        envs = pickle.loads(Path("envs").read_bytes())
        sys.path.insert(0, {str(Path(__file__).parents[2])!r})
        from tests.engine.test_snapshots import play
        Path("results").write_bytes(pickle.dumps([play(env) for env in envs]))
    """)
    assert_same(pickle.loads(Path("results").read_bytes()), [play(env) for env in envs])


def test_a_snapshot_that_does_not_fit_leaves_the_env_unchanged():
    env = dmc2gym.make("cartpole-three_poles")
    env.reset()
    twin = copy.deepcopy(env)
    longer = dmc2gym.make("cartpole-three_poles", task_kwargs={"num_poles": 4})
    for snapshot, error, words in [
        (dmc2gym.make("cartpole-balance").snapshot(), ValueError, "is of cartpole-balance"),
        (longer.snapshot(), ValueError, "same task_kwargs"),
        (
            dmc2gym.make_vec("cartpole-three_poles", num_envs=2).snapshot(),
            ValueError,
            "holds 2 envs",
        ),
        ("saved.npz", TypeError, r"Snapshot\.load"),
    ]:
        with pytest.raises(error, match=words):
            env.restore(snapshot)
    assert_same(play(env), play(twin))


def test_frames_of_the_other_layout_are_drawn_anew_even_if_their_shape_fits():
    options = {"from_pixels": True, "height": 3, "width": 3}
    first = dmc2gym.make("walker", "walk", **options)
    last = dmc2gym.make("walker", "walk", channels_first=False, **options)
    obs = first.reset()
    assert_same(last.restore(first.snapshot()), obs.transpose(1, 2, 0))
