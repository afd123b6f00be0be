"""Reading and steering a batch. The oracle is dm_control, with the same done by hand."""

import copy
import pickle

import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from dmc2gym.common.errors import ResetNeededError
from dmc2gym.experiment import collect
from dmc2gym.host import field_names
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim.live import access
from tests.envs.steered_tasks import PATHS, force_off_the_fast_path, load, make, play
from tests.support import EXACT, assert_close, assert_same, flat, oracle, random_controls

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
MASK = np.array([True, False, True])


def observation(env):
    return np.concatenate([np.ravel(x) for x in env.task.get_observation(env.physics).values()])


def assert_steps_alike(envs, references, steps=3):
    for actions in random_controls(references[0], steps, len(references)):
        obs, rewards, *_ = envs.step(actions)
        expected = [env.step(action) for env, action in zip(references, actions, strict=True)]
        assert_same(envs.read("state"), np.array([e.physics.get_state() for e in references]))
        assert_close(obs, [flat(each) for each in expected])
        assert_close(rewards, [each.reward for each in expected])


def started(references):
    for env in references:
        env.reset()
    return references


def row_of(results, row):
    return [[part[row] for part in step] for step in results]


@pytest.mark.parametrize("path", PATHS)
def test_values_and_states_act_as_in_dm_control(path):
    with make(path) as envs:
        references = started([load(seed) for seed in range(3)])
        for env, goal in zip(references, [0.5, 0.6, 0.7], strict=True):
            env.task.goal = goal
        obs, _ = envs.reset(seed=0, options={"goal": [0.5, 0.6, 0.7]})
        assert_close(obs, [observation(env) for env in references])
        assert_steps_alike(envs, references)

        gains = np.arange(6.0).reshape(3, 2)
        envs.set_attr("gains", gains)
        envs.set_attr("goal", -1)
        envs.set_attr("weight", [3, 4, 5.5])
        for env, own, weight in zip(references, gains, [3, 4, 5.5], strict=True):
            env.task.gains, env.task.goal, env.task.weight = own, -1, weight
        assert envs.get_attr("weight") == (3, 4, 5.5) and envs.call("goal") == (-1, -1, -1)
        assert_same(envs.read("gains"), gains)
        assert_steps_alike(envs, references)

        states = np.random.default_rng(1).uniform(-1, 1, (3, 4))
        for row in np.flatnonzero(MASK):
            references[row].physics.set_state(states[row])
            references[row].physics.forward()
        assert_close(envs.set_state(states, MASK), [observation(env) for env in references])
        assert_steps_alike(envs, references)

        references[1].reset()
        references[1].task.weight = 9.0
        envs.reset(options={"reset_mask": ~MASK, "weight": 9})
        assert envs.get_attr("weight") == (3, 9, 5.5)
        assert envs.get_attr("goal") == (-1, references[1].task.goal, -1)
        assert_steps_alike(envs, references)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.slow
def test_what_was_set_goes_into_snapshots_and_copies(path):
    with make(path, episode_length=3) as envs, make(path, episode_length=3) as other:
        envs.reset(seed=0)
        before = envs.snapshot()
        plain = play(copy.deepcopy(envs))
        envs.set_attr("weight", [3, 4, 5])
        envs.set_attr("goal", [0.1, 0.2, 0.3])
        other.restore(envs.snapshot())
        with pickle.loads(pickle.dumps(envs)) as twin:
            expected = play(envs, 6)
            assert_same([play(other, 6), play(twin, 6)], [expected, expected])
        envs.restore(before)
        assert envs.get_attr("weight") == (2, 2, 2)
        assert_same(play(envs), plain)


@pytest.mark.parametrize("path", PATHS)
def test_bad_input_is_refused_before_anything_changes(path):
    with make(path) as envs:
        for early in (lambda: envs.read("xpos"), lambda: envs.get_attr("gains")):
            with pytest.raises(ResetNeededError):
                early()
        with pytest.raises(ResetNeededError):
            envs.set_state(np.zeros((3, 4)))
        envs.reset(seed=0)
        before = envs.snapshot()
        pendulums = dmc2gym.make_vec("pendulum-swingup", num_envs=3).snapshot()
        refusals = [
            (AttributeError, "Did you mean 'goal'", lambda: envs.set_attr("gaol", 1)),
            (AttributeError, "set_dynamics", lambda: envs.set_attr("body_mass", 1)),
            (AttributeError, "_swing_up, gains, goal, weight", lambda: envs.get_attr("label")),
            (ValueError, "Did you mean 'qpos'", lambda: envs.read("qposs")),
            (ValueError, "an array of MjData", lambda: envs.read("_pybind11_conduit_v1_")),
            (TypeError, "string", lambda: envs.read(3)),
            (ValueError, r"give shape \(3,\)", lambda: envs.set_attr("goal", [1, 2])),
            (ValueError, r"give shape \(3, 2\)", lambda: envs.set_attr("gains", [1, 2, 3])),
            (ValueError, "NaN", lambda: envs.set_attr("goal", [1, np.nan, 2])),
            (ValueError, "NaN", lambda: envs.set_attr("goal", None)),
            (TypeError, "numbers", lambda: envs.set_attr("goal", "far")),
            (ValueError, "'gaol'", lambda: envs.reset(seed=5, options={"goal": 1, "gaol": 1})),
            (ValueError, "NaN", lambda: envs.reset(seed=5, options={"goal": np.inf})),
            (TypeError, "dict", lambda: envs.reset(options=["goal"])),
            (ValueError, r"give shape \(3, 4\)", lambda: envs.set_state(np.zeros(4))),
            (ValueError, "NaN", lambda: envs.set_state(np.full((3, 4), np.inf))),
            (TypeError, "True or False", lambda: envs.set_state(np.zeros((3, 4)), [0, 1, 2])),
            (ValueError, "mask has shape", lambda: envs.restore(before, mask=[True])),
            (ValueError, "holds 2 envs", lambda: envs.restore(before[:2], mask=~MASK)),
            (ValueError, "pendulum", lambda: envs.restore(pendulums, mask=MASK)),
            (TypeError, "takes a snapshot", lambda: envs.restore("file.npz", mask=MASK)),
        ]
        for kind, words, call in refusals:
            with pytest.raises(kind, match=words):
                call()
            assert_same(envs.snapshot()._arrays, before._arrays)


@pytest.mark.slow
def test_a_parameter_that_a_form_cannot_follow_is_refused():
    envs = dmc2gym.make_vec("cartpole-swingup", num_envs=2)
    with pytest.raises(ValueError, match=r"has read task\._sparse once"):
        envs.reset(options={"_sparse": True})
    with pytest.raises(ResetNeededError):
        envs.read("qpos")
    with pytest.raises(ValueError, match="below 0"):
        dmc2gym.make_vec("walker-walk", num_envs=2).set_attr("_move_speed", [1, -1])


@pytest.mark.parametrize(
    ("name", "key", "values"),
    [
        ("walker-walk", "_move_speed", [0, 0.3, 4]),
        ("reacher-easy", "_target_size", [0.01, 0.1, 0.5]),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("cartpole-balance", "_swing_up", [True, False, True]),
                ("dog-walk", "_move_speed", [0, 0.3, 4]),
                ("finger-turn_easy", "_target_radius", [0.01, 0.1, 0.5]),
                ("humanoid-stand", "_move_speed", [0, 0.3, 4]),
                ("lqr-lqr_2_1", "_control_cost_coef", [0.01, 1, 4]),
                ("point_mass-easy", "_randomize_gains", [True, False, True]),
                ("quadruped-walk", "_desired_speed", [0, 0.3, 4]),
            ]
        ),
    ],
)
def test_a_stock_tasks_parameter_stays_on_the_fast_path(name, key, values):
    envs = dmc2gym.make_vec(name, num_envs=3, **EXACT)
    references = [oracle(*name.split("-"), seed) for seed in range(3)]
    envs.set_attr(key, values)
    for env, value in zip(references, values, strict=True):
        setattr(env.task, key, value)
    envs.reset(seed=0)
    assert envs._engine.native_step(3) is not None
    assert_steps_alike(envs, started(references))


@pytest.mark.slow
def test_a_value_that_a_reset_reads_discards_the_starts_drawn_ahead():
    envs = dmc2gym.make_vec("reacher-easy", num_envs=3, episode_length=2, **EXACT)
    references = started([oracle("reacher", "easy", seed) for seed in range(3)])
    envs.reset(seed=0)
    envs._engine.simulator.starts.draw_early(range(3))
    envs.set_attr("_target_size", 0.3)
    play(envs, 3)
    for env in references:
        env.task._target_size = 0.3
    sizes = [env.physics.model.geom_size for env in started(references)]
    assert_same(envs.read("geom_size"), np.array(sizes))
    assert_steps_alike(envs, references, 1)


@pytest.mark.filterwarnings("ignore::dmc2gym.SlowPathWarning")
@pytest.mark.parametrize("is_batched", [True, False])
@pytest.mark.slow
def test_every_array_reads_as_after_forward_and_changes_nothing(is_batched, monkeypatch):
    if not is_batched:
        force_off_the_fast_path(monkeypatch)
    envs = dmc2gym.make_vec("hopper-hop", num_envs=1, **EXACT)
    assert envs.is_batched == is_batched
    (reference,) = started([oracle("hopper", "hop", 0)])
    envs.reset(seed=0)
    while not reference.physics.data.sensordata[3:].any():  # until it touches the ground
        assert_steps_alike(envs, [reference], 1)
    model, data = reference.physics.model.ptr, copy.copy(reference.physics.data.ptr)
    assert_same(envs.read("sensordata")[0], data.sensordata)
    mujoco.mj_forward(model, data)
    mujoco.mj_rnePostConstraint(model, data)
    for name in [
        "time",
        "qpos",
        "xpos",
        "xmat",
        "subtree_com",
        "cvel",
        "qacc",
        "actuator_force",
        "cfrc_ext",
        "efc_force",
    ]:
        assert_close(envs.read(name)[0], getattr(data, name))
    assert envs.read("ncon").tolist() == [data.ncon]
    assert_same(envs.read("gravity"), envs.read("opt.gravity"))
    assert_same(envs.read("body_mass")[0], model.body_mass)
    for name in field_names.of_data():
        values = envs.read(name)
        assert len(values) == 1 and values.dtype.kind in "biuf", name
        values[:] = 0
    assert_steps_alike(envs, [reference])


@pytest.mark.parametrize("task", [("hopper", "hop"), ("finger", "spin")], ids="-".join)
@pytest.mark.slow
def test_set_state_senses_forces_and_starts_the_stack_afresh(task):
    envs = dmc2gym.make_vec(*task, num_envs=2, frame_stack=2, episode_length=25, **EXACT)
    references = started([oracle(*task, seed) for seed in range(2)])
    envs.reset(seed=0)
    for actions in random_controls(references[0], 24, 2):
        envs.step(actions)
        for env, action in zip(references, actions, strict=True):
            env.step(action)
    states = envs.read("state")[::-1]
    for env, state in zip(references, states, strict=True):
        env.physics.set_state(state)
        env.physics.forward()
    assert_close(envs.set_state(states), [np.tile(observation(env), 2) for env in references])
    assert envs.step(actions)[3].all()


def test_picking_a_snapshots_rows():
    envs = dmc2gym.make_vec("reacher-easy", num_envs=3, episode_length=3)
    envs.reset(seed=0)
    saved = envs.snapshot()
    expected = [envs.step(np.ones((3, 2)))[:4] for _ in range(6)]
    for index, rows in [([0, 0, -1], [0, 0, 2]), (slice(1, 3), [1, 2]), (MASK, [0, 2])]:
        other = dmc2gym.make_vec("reacher-easy", num_envs=len(rows), episode_length=3)
        other.restore(saved[index])
        results = [other.step(np.ones((len(rows), 2)))[:4] for _ in range(6)]
        assert_same(row_of(results, slice(None)), row_of(expected, rows))
    bad = [(3, IndexError), ([True], IndexError), ([], ValueError), (slice(3, 5), ValueError)]
    for index, kind in [*bad, (0.5, TypeError), ([[0]], TypeError), ("a", TypeError)]:
        with pytest.raises(kind):
            saved[index]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("differ", [False, True])
def test_a_masked_restore_leaves_the_other_envs_alone(path, differ):
    options = {"episode_length": 5, "frame_stack": 2}
    with make(path, **options) as envs, make(path, **options) as source:
        envs.reset(seed=0), source.reset(seed=10)
        if differ:  # so that each side's snapshot has arrays which the other's lacks
            source.set_attr("weight", [3, 4, 5])
            source.set_dynamics(body_mass=envs.read("body_mass") * [[2], [3], [4]])
            envs.set_dynamics(gravity=np.outer([1, 2, 3], [0, 0, -1]), set_const=False)
        play(envs, 2), play(source, 1)
        ours, theirs = envs.snapshot(), source.snapshot()
        left_alone, restored = play(envs, 8), play(source, 8)
        for given in (theirs, theirs[MASK]):
            envs.restore(ours)
            envs.restore(given, mask=MASK)
            results = play(envs, 8)
            assert_same(row_of(results, MASK), row_of(restored, MASK))
            assert_same(row_of(results, 1), row_of(left_alone, 1))


@pytest.mark.slow
def test_a_single_envs_snapshot_goes_into_some_envs():
    env = dmc2gym.make("reacher-easy", seed=7)
    env.reset()
    env.physics.model.dof_damping[:] = 0.1
    env.physics.forward()
    envs, twin = (dmc2gym.make_vec("reacher-easy", num_envs=3) for _ in range(2))
    envs.reset(seed=0), twin.reset(seed=0)
    envs.restore(env.snapshot(), mask=MASK)
    obs = envs.step(np.ones((3, 2)))[0]
    own = env.step(np.ones(2))[0]
    assert_same(obs, np.array([own, twin.step(np.ones((3, 2)))[0][1], own]))


def test_listeners_hear_of_the_envs_that_were_moved():
    class Listener(list):
        on_reset = list.append

    envs = dmc2gym.make_vec("cartpole-swingup", num_envs=3)
    envs.reset(seed=0)
    envs._engine.listeners.append(heard := Listener())
    envs.set_state(np.zeros((3, 4)), MASK)
    envs.restore(envs.snapshot(), mask=~MASK)
    assert heard == [[0, 2], [1]]


@pytest.mark.parametrize("path", PATHS)
def test_a_pool_is_steered_as_a_vector_env_is(path):
    with make(path, 4) as envs, make(path, 4, dmc2gym.make_pool, batch_size=2) as pool:
        options = {"goal": [0.1, 0.2, 0.3, 0.4]}
        obs, _ = envs.reset(seed=0, options=options)
        pool.reset(seed=0, options=options)
        assert_same(np.vstack([pool.recv()[0], pool.recv()[0]]), obs)
        start = envs.snapshot()

        envs.step(np.ones((4, 1)))
        pool.send(np.ones((4, 1)), range(4))
        assert_same(pool.read("xpos"), envs.read("xpos"))
        mask = np.array([False, True, True, False])
        for each in (envs, pool):
            each.set_attr("weight", [1, 2, 3, 4])
        assert_same(pool.set_state(np.eye(4), mask), envs.set_state(np.eye(4), mask))
        assert pool.get_attr("weight") == (1, 2, 3, 4)

        assert pool.recv()[-1]["env_id"].tolist() == [0, 1]
        mask = np.array([True, False, False, False])
        obs = envs.restore(start, mask)
        assert pool.restore(start, mask) is None
        pool.send(np.ones((1, 1)), [1])
        assert pool.recv()[-1]["env_id"].tolist() == [2, 3]
        last, rewards, *_, infos = pool.recv()
        assert infos["env_id"].tolist() == [0, 1]
        assert_same(last[0], obs[0])
        assert rewards[1] == envs.step(np.ones((4, 1)))[1][1]


def test_a_mix_is_steered_task_by_task():
    names = ["walker-walk", "cartpole-swingup"]
    envs = dmc2gym.make_vec(names, num_envs=4, **EXACT)
    references = [oracle(*names[row % 2].split("-"), row) for row in range(4)]
    envs.reset(seed=0, options={"_move_speed": [3, 0, 5, 0]})
    started(references)
    start = envs.snapshot()
    references[0].task._move_speed, references[2].task._move_speed = 3, 5
    assert envs.get_attr("_move_speed") == (3, 0, 5, 0)

    states = np.random.default_rng(0).uniform(-0.1, 0.1, (4, 18))
    envs.set_state(states)
    rewards = envs.step(np.zeros((4, 6)))[1]
    for env, state, reward, qpos in zip(
        references, states, rewards, envs.read("qpos"), strict=True
    ):
        model = env.physics.model
        env.physics.set_state(state[: 2 * model.nq])
        env.physics.forward()
        assert_close(reward, env.step(np.zeros(model.nu)).reward)
        assert_same(qpos, np.pad(env.physics.data.qpos, (0, 9 - model.nq)))

    moved = envs.read("state")
    mask = np.array([True, True, False, False])
    envs.restore(start, mask)
    some = envs.read("state")
    envs.restore(start)
    assert_same(some, np.where(mask[:, None], envs.read("state"), moved))
    with pytest.raises(ValueError, match="is of walker-walk"):
        envs.restore(start[0], mask)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::dmc2gym.SlowPathWarning")
def test_a_composer_task_can_be_read_but_not_moved():
    envs = dmc2gym.make_vec("manipulation/reach_site_features", num_envs=1)
    envs.reset(seed=0)
    states = envs.read("state")
    assert_same(envs.read("qpos"), states[:, :9])
    with pytest.raises(TypeError, match="Composer"):
        envs.set_state(states)


def test_a_tasks_numbers_leave_out_views_of_the_physics():
    env = suite.load("cartpole", "swingup")
    env.task.position, env.task.count = env.physics.data.qpos, 3
    assert sorted(access.task_numbers(env)) == ["_sparse", "_swing_up", "count"]


@pytest.mark.parametrize("frame_stack", [1, 2])
def test_pictures_join_a_dict_observation(frame_stack):
    options = {"height": 10, "width": 12, "frame_stack": frame_stack, "episode_length": 2}
    options |= {"renderer": "builtin", "num_envs": 2, "autoreset_mode": "same_step"}
    joined, pictures, leaves = (
        dmc2gym.make_vec("finger-spin", obs_type=each, **options)
        for each in ("pixels+dict+depth", "depth+pixels", "dict")
    )
    assert list(joined.single_observation_space) == [
        "depth",
        "pixels",
        "position",
        "velocity",
        "touch",
    ]
    first = joined.reset(seed=0)[0]
    assert_same(first, pictures.reset(seed=0)[0] | leaves.reset(seed=0)[0])
    for _ in range(2):
        ours, *parts = (each.step(np.ones((2, 2))) for each in (joined, pictures, leaves))
        assert_same(ours[0], parts[0][0] | parts[1][0])
        assert joined.observation_space.contains(ours[0])
    assert_same(ours[4]["final_obs"][1], parts[0][4]["final_obs"][1] | parts[1][4]["final_obs"][1])

    del options["num_envs"], options["autoreset_mode"]
    env = dmc2gym.make("finger-spin", obs_type="pixels+dict+depth", seed=1, **options)
    assert_same(env.reset(), {key: rows[1] for key, rows in first.items()})
    with pytest.raises(ValueError, match="state twice"):
        dmc2gym.make("finger-spin", obs_type="state+dict")


@pytest.mark.slow
@pytest.mark.parametrize("format", ["parquet", "minari"])
def test_such_observations_go_into_datasets(format, tmp_path):
    options = {"obs_type": "pixels+dict", "height": 8, "width": 8, "episode_length": 3}
    path = tmp_path / "joined-v0"
    data = collect("random", "finger-spin", path=path, episodes=2, format=format, **options)
    data.verify()
    assert set(data[0].observations) == {"pixels", "position", "velocity", "touch"}


@pytest.mark.slow
def test_a_recorder_of_videos_passes_steering_on(tmp_path):
    envs = dmc2gym.wrappers.RecordVideo(dmc2gym.make_vec("walker-walk", num_envs=2), tmp_path)
    envs.set_attr("_move_speed", [2, 3])
    assert envs.read("_move_speed").tolist() == [2, 3]
    envs.close()
