"""Batches of several tasks, held to dm_control with the padding done by hand."""

import copy
import functools
import itertools
import pickle

import gymnasium
import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import pendulum

import dmc2gym
from dmc2gym.host.libraries import mujoco
from dmc2gym.variations import Camera, Colors, Dynamics
from tests.interrupting import interrupt
from tests.support import EXACT, assert_close, assert_same, flat, oracle

TASKS = [("cartpole", "swingup"), ("finger", "turn_easy"), ("reacher", "easy")]
SMALL = {"height": 12, "width": 10, "renderer": "builtin"}


def pad(values, size):
    return np.pad(values, (0, size - len(values)))


def actions_for(envs, steps, seed=0):
    shape = (steps, envs.num_envs, *envs.single_action_space.shape)
    return np.random.default_rng(seed).uniform(-1, 1, shape)


def play(envs, steps=7, seed=0):
    return [envs.step(actions) for actions in actions_for(envs, steps, seed)]


def own_part(obs, mask):
    """One env's observation without its padding."""
    if isinstance(obs, dict):
        return {key: own_part(leaf, mask) if key == "state" else leaf for key, leaf in obs.items()}
    if obs.ndim > 1:
        return obs
    assert not obs[~mask].any()
    return obs[mask]


def row_of(obs, row):
    return {key: leaf[row] for key, leaf in obs.items()} if isinstance(obs, dict) else obs[row]


def assert_rows_are_single_envs(envs, tasks, steps=9, seed=3, **options):
    """`envs` resets in the next step, and has been made with `options`."""
    actions = 1.2 * actions_for(envs, steps)
    first, _ = envs.reset(seed=seed)
    results = [envs.step(each) for each in actions]
    for row in range(envs.num_envs):
        task = tasks[row % len(tasks)]
        single = dmc2gym.make(
            *([task] if isinstance(task, str) else task), api="gymnasium", **options
        )
        mask = envs.observation_mask[row]
        assert_same(own_part(row_of(first, row), mask), single.reset(seed=seed + row)[0])
        has_ended = False
        for action, (obs, *outcome, _) in zip(actions[:, row], results, strict=True):
            if has_ended:
                expected = (single.reset()[0], 0.0, False, False)
            else:
                expected = single.step(action[envs.action_mask[row]])[:4]
            assert_same(own_part(row_of(obs, row), mask), expected[0])
            assert [each[row] for each in outcome] == list(expected[1:])
            has_ended = expected[2] or expected[3]


@pytest.mark.parametrize(("num_envs", "num_threads"), [(3, 3), (8, 2), (4, 1)])
def test_each_row_is_dm_controls_episode_padded_by_hand(num_envs, num_threads):
    options = {"seed": 5, "episode_length": 6, "frame_skip": 2, "autoreset_mode": "same_step"}
    envs = dmc2gym.make_vec(TASKS, num_envs=num_envs, num_threads=num_threads, **options, **EXACT)
    references = [oracle(*TASKS[row % 3], 5 + row) for row in range(num_envs)]
    assert_same(envs.reset()[0], np.array([pad(flat(each.reset()), 12) for each in references]))
    for step, actions in enumerate(actions_for(envs, 8), start=1):
        obs, rewards, _, truncated, info = envs.step(actions)
        assert truncated.tolist() == [step % 3 == 0] * num_envs
        for row, reference in enumerate(references):
            action = actions[row, : reference.action_spec().shape[0]]
            first, second = reference.step(action), reference.step(action)
            assert_close(rewards[row], first.reward + second.reward)
            if truncated[row]:
                assert_same(info["final_obs"][row], pad(flat(second), 12))
                second = reference.reset()
            assert_same(obs[row], pad(flat(second), 12))
    assert envs.is_batched and envs._engine.native_step(num_envs) is not None


def test_ids_masks_and_spaces():
    envs = dmc2gym.make_vec(["cartpole-swingup", ("reacher", "easy")], num_envs=3, frame_stack=2)
    assert envs.task_ids.tolist() == [0, 1, 0]
    assert envs.action_mask.tolist() == [[True, False], [True, True], [True, False]]
    assert envs.observation_mask[0].tolist() == [True] * 5 + [False] + [True] * 5 + [False]
    assert envs.observation_mask[1].all() and envs.observation_mask.shape == (3, 12)
    assert envs.reset()[0] in envs.observation_space and envs.action_space.shape == (3, 2)
    with pytest.raises(ValueError, match="read-only"):
        copy.deepcopy(envs).task_ids[0] = 1

    plain = dmc2gym.make_vec("cartpole-swingup", num_envs=2)
    assert plain.task_ids.tolist() == [0, 0] and plain.observation_mask.all()


def test_mt30_is_in_the_papers_order():
    tasks = ["-".join(pair) for pair in dmc2gym.list_tasks("mt30")]
    assert len(set(tasks)) == 30
    assert tasks[:4] == ["walker-stand", "walker-walk", "walker-run", "cheetah-run"]
    assert tasks[18:20] == ["hopper-hop", "tdmpc2/walker-walk_backwards"]
    assert tasks[-1] == "tdmpc2/pendulum-spin"


@pytest.mark.slow
def test_all_of_mt30_runs_in_one_native_call():
    tasks = dmc2gym.list_tasks("mt30")
    options = {"preset": "tdmpc2", "obs_type": "state", "episode_length": 8}
    envs = dmc2gym.make_vec(tasks, **options)
    assert envs.observation_mask.shape == (30, 24) and envs.action_mask.shape == (30, 6)
    assert_rows_are_single_envs(envs, tasks, **options)
    assert envs._engine.native_step(30) is not None


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"preset": "drq", "obs_type": "pixels+state", **SMALL}, id="own frame skips"),
        pytest.param(
            {"time_limit": 0.06, "frame_stack": 2, "variations": Dynamics(body_mass=(0.5, 2))},
            id="own lengths and dynamics",
        ),
        pytest.param(
            {"obs_type": "pixels", "variations": [Camera(), Colors(0.1, dynamic=True)], **SMALL},
            id="moving looks",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_each_row_is_its_tasks_single_env(options):
    options = {"episode_length": 16} | options
    envs = dmc2gym.make_vec(TASKS, num_envs=4, **options)
    assert_rows_are_single_envs(envs, TASKS, **options)


@pytest.mark.slow
def test_a_preset_gives_each_task_its_camera_and_each_scales_its_own_actions():
    tasks = ["pendulum-swingup", "quadruped-walk"]
    options = {"preset": "drqv2", "render_mode": "rgb_array", **SMALL}
    envs = dmc2gym.make_vec(tasks, **options)
    assert_rows_are_single_envs(envs, tasks, steps=2, **options)
    obs = envs.step(np.zeros((2, 12), int))[0]
    assert_same(np.array(envs.render()), obs[:, -3:].transpose(0, 2, 3, 1))


def test_a_task_off_the_fast_path_joins_with_a_warning():
    tasks = ["reacher-easy", register_slow_task()]
    with pytest.warns(dmc2gym.SlowPathWarning, match="mixed_slow"):
        envs = dmc2gym.make_vec(tasks, num_envs=3, episode_length=4)
        assert_rows_are_single_envs(envs, tasks, episode_length=4)
    assert not envs.is_batched
    twin = pickle.loads(pickle.dumps(envs))
    assert_same(play(twin), play(envs))


class Spinning(pendulum.SwingUp):
    def get_reward(self, physics):
        return float(physics.data.qvel[0])


def register_slow_task():
    def load(time_limit=20, random=None, environment_kwargs=None):
        physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
        return control.Environment(physics, Spinning(random), time_limit)

    dmc2gym.register_task("pendulum", "mixed_slow", load, replace=True)
    return "pendulum-mixed_slow"


def test_a_pool_runs_the_episodes_of_a_vector_env():
    options = {"num_envs": 5, "episode_length": 3, "frame_stack": 2}
    envs = dmc2gym.make_vec(TASKS, **options)
    actions = actions_for(envs, 15)
    expected = [envs.reset(seed=1)[0], *(envs.step(each)[0] for each in actions)]
    with dmc2gym.make_pool(TASKS, batch_size=2, **options) as pool:
        pool.reset(seed=1)
        steps = np.zeros(5, int)
        for _ in range(25):
            obs, *_, info = pool.recv()
            ids = info["env_id"]
            assert_same(obs, np.array(expected)[steps[ids], ids])
            pool.send(actions[steps[ids], ids][::-1], ids[::-1])
            steps[ids] += 1


def test_snapshots_and_copies_go_on_alike(tmp_path):
    options = {"episode_length": 4, "variations": Dynamics(body_mass=(0.5, 2))}
    envs = dmc2gym.make_vec(TASKS, num_envs=4, **options)
    envs.reset(seed=0)
    seen = play(envs, 2)[-1][0]
    envs.snapshot().save(tmp_path / "mix.npz")
    twin = copy.deepcopy(envs)
    expected = play(envs)
    assert_same(play(twin), expected)
    snapshot = dmc2gym.Snapshot.load(tmp_path / "mix.npz")
    assert_same(envs.restore(snapshot), seen)
    assert_same(play(envs), expected)

    single = dmc2gym.make(*TASKS[2], api="gymnasium", **options)
    assert_same(single.restore(snapshot[2]), seen[2, :6])
    assert_same(single.step(actions_for(envs, 1)[0, 2])[0], expected[0][0][2, :6])
    with pytest.raises(ValueError, match=r"Env 0 runs cartpole-swingup.* of reacher-easy"):
        envs.restore(snapshot[[2, 1, 0, 3]])
    with pytest.raises(ValueError, match="of a mix of tasks"):
        dmc2gym.make_vec(*TASKS[0], 4).restore(snapshot)


def test_only_the_env_that_diverges_ends():
    envs = dmc2gym.make_vec(TASKS, num_envs=6)
    envs.reset(seed=0)
    envs._engine.part_of(4).simulator.state.parts["qvel"][1] = 1e12
    with pytest.warns(RuntimeWarning, match=r"diverged in envs \[4\]"):
        *_, truncated, info = play(envs, 1)[0]
    assert np.flatnonzero(truncated).tolist() == np.flatnonzero(info["diverged"]).tolist() == [4]


def test_tasks_with_the_same_keys_give_dicts():
    tasks = ["reacher-easy", "reacher-hard"]
    options = {"obs_type": "dict", "frame_stack": 2, "episode_length": 4}
    envs = dmc2gym.make_vec(tasks, **options)
    single = dmc2gym.make(tasks[1], api="gymnasium", **options)
    assert_same(row_of(envs.reset(seed=0)[0], 1), single.reset(seed=1)[0])
    assert_same(row_of(envs.step(np.ones((2, 2)))[0], 1), single.step(np.ones(2))[0])


@pytest.mark.slow
def test_workers_run_the_slow_tasks_of_a_mix():
    tasks = ["reacher-easy", register_slow_task()]
    options = {"obs_type": "pixels+state", "episode_length": 4, **SMALL}
    with dmc2gym.make_vec(tasks, num_envs=4, num_workers=2, **options) as envs:
        with pytest.warns(dmc2gym.SlowPathWarning):
            assert_rows_are_single_envs(envs, tasks, **options)
        snapshot = envs.snapshot()
        expected = play(envs)
        envs.restore(snapshot)
        assert_same(play(envs), expected)


def test_a_callback_sends_the_whole_mix_through_python():
    envs = dmc2gym.make_vec(TASKS, episode_length=3)
    envs.reset(seed=0)
    expected = play(envs)
    envs.reset(seed=0)
    calls = []
    mujoco.set_mjcb_passive(lambda model, data: calls.append(model.nq))
    try:
        with pytest.warns(dmc2gym.SlowPathWarning, match="callback"):
            assert_same(play(envs), expected)
    finally:
        mujoco.set_mjcb_passive(None)
    assert set(calls) == {2, 3}


def test_a_patch_to_one_task_is_noticed_in_the_next_step(monkeypatch):
    envs = dmc2gym.make_vec(["reacher-easy", "pendulum-swingup"])
    envs.reset(seed=0)
    assert play(envs, 2)[-1][1][1] == 0
    monkeypatch.setattr(pendulum, "_COSINE_BOUND", -1.0)
    assert play(envs, 2)[0][1][1] == 1
    monkeypatch.setattr(pendulum.SwingUp, "get_reward", Spinning.get_reward)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="get_reward was replaced"):
            play(envs, 1)


@pytest.mark.slow
def test_ctrl_c_never_leaves_only_some_tasks_stepped():
    variations = Colors(0.1, dynamic=True)  # so that the tasks step one after another
    envs = dmc2gym.make_vec(TASKS[:2], variations=variations)
    step = functools.partial(envs.step, np.zeros((2, 2)))
    envs.reset(seed=0)
    first = envs.snapshot()
    expected = step()
    clock = envs._engine.clock
    for moment in itertools.count(step=7):
        envs.restore(first)
        if interrupt(step, moment) <= moment:
            break
        assert not clock.running.any() or (clock.running.all() and len(set(clock.steps)) == 1)
    assert moment > 50
    envs.restore(first)
    assert_same(step(), expected)


def test_set_dynamics_takes_padded_fields_for_all_tasks_or_for_none():
    envs = dmc2gym.make_vec(TASKS, **EXACT)
    masses = 2 * envs.read("body_mass")
    envs.set_dynamics(
        body_mass=masses, gravity=[[0, 0, -1], [0, 0, -2], [0, 1, 0]], set_const=False
    )
    with pytest.raises(ValueError, match="derives body_subtreemass"):
        derived = envs.read("body_subtreemass")
        derived[2] = 1
        envs.set_dynamics(gravity=np.zeros((3, 3)), body_subtreemass=derived)

    envs.reset(seed=0)
    obs = envs.step(np.full((3, 2), 0.5))[0]
    for row, gravity in enumerate([[0, 0, -1], [0, 0, -2], [0, 1, 0]]):
        reference = oracle(*TASKS[row], row)
        reference.physics.model.body_mass[:] *= 2
        reference.physics.model.opt.gravity[:] = gravity
        reference.reset()
        time_step = reference.step(np.full(reference.action_spec().shape, 0.5))
        assert_same(obs[row], pad(flat(time_step), 12))


def test_gymnasium_makes_the_mix_again_from_its_spec():
    envs = dmc2gym.make_vec(TASKS[:2], num_envs=3, seed=2, episode_length=5)
    again = gymnasium.make_vec(envs.spec)
    assert_same(again.reset(), envs.reset())
    assert_same(play(again), play(envs))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dmc2gym.make_vec([]), "number of tasks"),
        (lambda: dmc2gym.make_vec(TASKS, 6), "num_envs by keyword"),
        (lambda: dmc2gym.make_pool(TASKS, num_envs=2), "one for each task"),
        (lambda: dmc2gym.make_vec(["walker-walk", "walker-wlak"]), "walk"),
        (lambda: dmc2gym.make_vec(TASKS[:2], obs_type="dict"), "other keys or shapes"),
        (lambda: dmc2gym.make_vec([TASKS[0], "manipulation/lift_brick_vision"]), "Give obs_type"),
        (lambda: dmc2gym.make_vec(TASKS, camera_id="lookatcart"), "For finger-turn_easy: Unknown"),
        (lambda: dmc2gym.make_vec(set(TASKS)), "as a list"),
        (lambda: dmc2gym.make_vec("mt30"), "list_tasks"),
        (lambda: dmc2gym.make(TASKS), "This is for one task"),
        (lambda: dmc2gym.make_vec(TASKS[:1]).model, "model of its own"),
    ],
)
def test_what_has_no_meaning_is_refused(call, message):
    with pytest.raises((TypeError, ValueError, AttributeError), match=message):
        call()
