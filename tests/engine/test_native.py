"""The native engine, raced against the step in NumPy and held to dm_control."""

import copy
import cProfile
import pstats
import warnings
from pathlib import Path

import numpy as np
import pytest
from dm_control import suite
from dm_control.rl import control

import dmc2gym
from dmc2gym.host.libraries import mujoco
from dmc2gym.sim.compiled import choice
from dmc2gym.variations import Camera, Colors, Delay, Dynamics, Noise, Pushes
from tests.interrupting import interrupt
from tests.support import (
    EXACT,
    assert_close,
    assert_same,
    batch_of,
    batch_state,
    flat,
    oracle,
    run_python,
)

MODES = ["next_step", "same_step", "disabled"]
ODDS = {"step": 0.8, "some": 0.04, "save": 0.05, "restore": 0.03, "edit": 0.04, "blow": 0.04}
SMALL = {"height": 12, "width": 10, "renderer": "builtin"}
DISTURBANCES = [Delay((0, 3), (0, 4)), Noise(0.2, 0.1), Pushes((1, 9), (1, 3))]
SCENARIOS = {
    "states": ("cartpole-swingup", {"frame_skip": 3, "frame_stack": 2}),
    "dict, a model that resets write": ("reacher-easy", {"obs_type": "dict", "frame_stack": 2}),
    "forces": ("finger-turn_easy", {"frame_skip": 2, "dtype": "float64"}),
    "a reset that settles": ("cheetah-run", {"frame_skip": 11, "episode_length": 40}),
    "scaled actions": ("quadruped-walk", {"episode_length": 4}),
    "terminations": ("lqr-lqr_2_1", {"frame_skip": 400, "episode_length": None}),
    "pixels": ("reacher-easy", {"obs_type": "pixels", "frame_stack": 3, **SMALL}),
    "every picture": (
        "cartpole-swingup",
        {"obs_type": "pixels+depth+segmentation+state", "camera_id": [0, 1], "frame_stack": 2}
        | SMALL,
    ),
    "channels last": (
        "cartpole-swingup",
        {"obs_type": "pixels+depth+segmentation", "channels_first": False, "frame_stack": 2}
        | SMALL,
    ),
    "dynamics": ("pendulum-swingup", {"variations": Dynamics(body_mass=(0.5, 2))}),
    "looks": ("pendulum-swingup", {"variations": Camera(), "obs_type": "pixels", **SMALL}),
    "disturbances": ("finger-spin", {"variations": DISTURBANCES, "frame_skip": 2}),
    "late pictures": (
        "cartpole-swingup",
        {"variations": DISTURBANCES, "obs_type": "pixels+state", "frame_skip": 3, **SMALL},
    ),
    "moving looks": (
        "pendulum-swingup",
        {"variations": Colors(0.1, dynamic=True), "obs_type": "pixels", **SMALL},
    ),
}


def in_numpy(make, *task, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(choice, "has_engine", lambda: False)
        envs = make(*task, **options)
    assert envs._engine.native_step(1) is None
    return envs


def play(envs, seed, moves=40):
    """Steps, with all that can come between them."""
    random = np.random.default_rng(seed)
    results = [envs.reset(seed=seed)]
    saved = envs.snapshot()
    for _ in range(moves):
        move = random.choice(list(ODDS), p=list(ODDS.values()))
        mask = (random.random(envs.num_envs) < 0.4) | (np.arange(envs.num_envs) == 1)
        if move == "some":
            seeds = int(random.integers(99)) if random.random() < 0.5 else None
            results.append(envs.reset(seed=seeds, options={"reset_mask": mask}))
        elif move == "save":
            saved = envs.snapshot()
            results.append(saved._arrays["random_key"])
        elif move == "restore":
            results.append(envs.restore(saved))
        elif move == "edit":
            envs.set_dynamics(gravity=np.outer(random.uniform(5, 10, envs.num_envs), [0, 0, -1]))
        else:
            if move == "blow":
                batch_of(envs).qvel[mask] = 1e30
            actions = random.uniform(-1.2, 1.2, envs.action_space.shape)
            results.append(envs.step(actions.astype(random.choice(["float32", "float64"]))))
            ended = results[-1][2] | results[-1][3]
            if ended.any() and envs.autoreset_mode.name == "DISABLED":
                results.append(envs.reset(options={"reset_mask": ended}))
    return results


@pytest.mark.filterwarnings("ignore:The physics of")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_it_gives_the_bits_of_the_step_in_numpy(scenario, mode):
    task, options = SCENARIOS[scenario]
    options = {"num_envs": 4, "num_threads": 3, "episode_length": 7} | options
    native = dmc2gym.make_vec(task, autoreset_mode=mode, **options)
    slow = in_numpy(dmc2gym.make_vec, task, autoreset_mode=mode, **options)
    moves = 6 if scenario == "terminations" else 40
    assert_same(play(native, MODES.index(mode), moves), play(slow, MODES.index(mode), moves))
    assert (native._engine.native_step(4) is None) == (scenario == "moving looks")


@pytest.mark.filterwarnings("ignore:The physics of")
@pytest.mark.parametrize(
    "scenario", ["states", "a reset that settles", "pixels", "dynamics", "disturbances"]
)
def test_a_pool_gives_the_bits_of_one_in_numpy(scenario):
    def play_pool(pool):
        random = np.random.default_rng(0)
        results = []
        pool.reset(seed=0)
        for turn in range(40):
            results.append(pool.recv())
            rows = random.permutation(results[-1][4]["env_id"])
            if turn == 10:
                pool.set_dynamics(gravity=[[0, 0, -5]] * 5)
            if turn == 20:
                batch_of(pool).qvel[rows[0]] = 1e30
            pool.send(random.uniform(-1, 1, (2, *pool.single_action_space.shape)), rows)
        return results

    task, options = SCENARIOS[scenario]
    options = {"num_envs": 5, "batch_size": 2, "episode_length": 7} | options
    with (
        dmc2gym.make_pool(task, **options) as native,
        in_numpy(dmc2gym.make_pool, task, **options) as slow,
    ):
        assert_same(play_pool(native), play_pool(slow))


def with_early_starts():
    """Envs one step from their ends, whose threads have had enough to do."""
    envs = dmc2gym.make_vec(
        "reacher-easy", num_envs=16, num_threads=2, frame_skip=8, episode_length=80, **EXACT
    )
    envs.reset(seed=0)
    for _ in range(9):
        envs.step(np.ones((16, 2)))
    assert envs._engine.simulator.starts.is_drawn.all()
    return envs


@pytest.mark.parametrize("between", ["nothing", "a copy", "an edit", "a restore"])
def test_starts_that_were_drawn_early_are_dm_controls(between):
    envs = with_early_starts()
    reference = oracle("reacher", "easy", 3)
    reference.reset()
    if between == "a copy":
        envs = copy.deepcopy(envs)
    if between == "a restore":
        envs.restore(envs.snapshot())
    if between == "an edit":  # of what the reset draws from
        envs.set_dynamics(jnt_range=[envs.model.jnt_range / 2] * 16)
        reference.physics.model.jnt_range[:] /= 2
    for _ in range(2):
        assert_close(envs.reset()[0][3], flat(reference.reset()))


def test_a_seed_discards_an_early_start():
    obs, _ = with_early_starts().reset(seed=50)
    assert_close(obs[3], flat(oracle("reacher", "easy", 53).reset()))


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_ctrl_c_leaves_each_env_whole_or_marked(mode):
    options = {"num_envs": 4, "num_threads": 2, "frame_skip": 10, "episode_length": 20}
    envs = dmc2gym.make_vec("reacher-easy", autoreset_mode=mode, **options)
    actions = np.ones((4, 2))
    envs.reset(seed=0)
    snapshots, results = [], []
    for _ in range(6):
        snapshots.append(envs.snapshot())
        results.append(envs.step(actions))

    outcomes = set()
    for step in range(3):
        envs.restore(snapshots[step])
        count = interrupt(lambda: envs.step(actions), moment=-1)
        for moment in np.random.default_rng(step).permutation(count)[:25]:
            envs.restore(snapshots[step])
            interrupt(lambda: envs.step(actions), moment)
            try:
                found = [envs.step(actions)[0] for _ in range(3)]
            except ValueError as error:
                assert "interrupted" in str(error)
                outcomes.add("marked")
                continue
            was_taken = not np.array_equal(found[0], results[step][0])
            assert_same(found, [each[0] for each in results[step + was_taken :][:3]])
            outcomes.add("whole")
    assert outcomes == {"whole", "marked"}


@pytest.mark.parametrize("options", [{}, {"preset": "drqv2", **SMALL}], ids=["states", "pixels"])
def test_a_step_makes_few_python_calls(options):
    envs = dmc2gym.make_vec("walker-walk", num_envs=8, **options)
    actions = envs.action_space.sample()
    envs.reset(seed=0)
    envs.step(actions)
    profile = cProfile.Profile()
    profile.runcall(envs.step, actions)
    assert pstats.Stats(profile).total_calls <= 20


def test_an_error_in_mujoco_ends_that_env_alone():
    envs, twin = (dmc2gym.make_vec("walker-walk", num_envs=3, seed=0) for _ in range(2))
    envs.reset()
    twin.reset()
    envs._engine.write({"model/opt.integrator": np.array([0, 99, 0])})
    with pytest.warns(RuntimeWarning, match=r"in envs \[1\]"):
        obs, _, _, truncated, _ = envs.step(np.ones((3, 6)))
    assert truncated.tolist() == [False, True, False]
    assert_same(obs[::2], twin.step(np.ones((3, 6)))[0][::2])


@pytest.mark.parametrize("is_native", [True, False])
def test_a_divergence_shows_after_an_earlier_warning(is_native, monkeypatch):
    monkeypatch.setattr(choice, "has_engine", lambda: is_native)
    for kind in (mujoco.mjtWarning.mjWARN_BADCTRL, mujoco.mjtWarning.mjWARN_BADQACC):
        env = dmc2gym.make("walker-walk")
        env.reset()
        env.physics.data.warning.number[kind.value] = 1
        env.step(np.zeros(6))
        assert env.physics.data.warning.number.sum() == 1
        env.physics.data.xfrc_applied[1, 0] = 1e14
        with pytest.raises(control.PhysicsError):
            env.step(np.zeros(6))


def pendulum_with_a_sleeping_ball(time_limit=20, random=None):
    xml, assets = suite.pendulum.get_model_and_assets()
    ball = b'<body pos="0 0 .15" sleep="init"><freejoint/><geom size=".04" mass="1"/></body>'
    xml = xml.replace(b'contact="disable"', b'sleep="enable"')
    xml = xml.replace(b"</worldbody>", ball + b"</worldbody>")
    physics = suite.pendulum.Physics.from_xml_string(xml, assets)
    return control.Environment(physics, suite.pendulum.SwingUp(random=random), time_limit)


@pytest.mark.parametrize("is_native", [True, False])
def test_sleeping_bodies_sleep_as_in_dm_control(is_native, monkeypatch):
    monkeypatch.setattr(choice, "has_engine", lambda: is_native)
    dmc2gym.register_task("pendulum", "ball", pendulum_with_a_sleeping_ball)
    envs = dmc2gym.make_vec("pendulum-ball", num_envs=2, num_threads=2, **EXACT)
    assert envs.is_batched
    reference = pendulum_with_a_sleeping_ball(random=1)
    reference.reset()
    for _ in range(150):
        reference.step([0])
    assert reference.physics.data.qvel[1:].any()  # the pendulum has woken the ball

    def go_on():
        for _ in range(149):
            envs.step(np.zeros((2, 1)))
        assert_same(batch_state(envs, 1), reference.physics.get_state())

    for _ in range(2):
        envs.reset(seed=0)
        envs.step(np.zeros((2, 1)))
        asleep = envs.snapshot()
        go_on()
    envs.restore(asleep)
    go_on()


def test_a_batch_follows_a_python_callback():
    envs, reference = (
        dmc2gym.make_vec("pendulum-swingup", **EXACT),
        oracle("pendulum", "swingup", 0),
    )
    envs.reset(seed=0)
    reference.reset()
    mujoco.set_mjcb_passive(lambda model, data: data.qfrc_passive.fill(3.0))
    try:
        reference.physics.forward()
        with pytest.warns(dmc2gym.SlowPathWarning, match="callback"):
            assert_close(envs.step([[0.0]])[0][0], flat(reference.step([0.0])))
    finally:
        mujoco.set_mjcb_passive(None)
    reference.physics.forward()
    assert_close(envs.step([[0.0]])[0][0], flat(reference.step([0.0])))


@pytest.mark.parametrize("make", [dmc2gym.make_vec, dmc2gym.make_pool])
def test_a_batch_follows_a_constant_and_refuses_a_patch(make, monkeypatch):
    def step():
        if make is dmc2gym.make_vec:
            return envs.step(np.zeros((1, 6)))[1][0]
        envs.send(np.zeros((1, 6)), [0])
        return envs.recv()[1][0]

    reference = oracle("walker", "walk", 0)
    reference.reset()
    with make("walker-walk", **EXACT) as envs:
        envs.reset(seed=0)
        if make is dmc2gym.make_pool:
            envs.recv()
        for height in (1.2, 2.0):
            monkeypatch.setattr(suite.walker, "_STAND_HEIGHT", height)
            assert_close(step(), reference.step(np.zeros(6)).reward)
        monkeypatch.setattr(suite.walker.PlanarWalker, "get_reward", lambda self, physics: 7.0)
        with pytest.raises(RuntimeError, match="get_reward was replaced after"):
            step()


@pytest.mark.parametrize("task", ["cartpole-swingup", "cheetah-run"])
def test_the_rewards_colours_are_a_single_envs_from_the_first_frame(task):
    options = {"visualize_reward": True, "render_mode": "rgb_array", "renderer": "builtin"}
    with warnings.catch_warnings():
        warnings.simplefilter("error", dmc2gym.SlowPathWarning)
        envs = dmc2gym.make_vec(task, num_envs=2, seed=0, **options)
    env = dmc2gym.make(task, api="gymnasium", seed=1, **options)
    actions = np.ones(envs.action_space.shape)
    for _ in range(2):
        envs.reset()
        env.reset()
        for _ in range(3):
            assert_same(envs.render()[1], env.render())
            envs.restore(envs.snapshot())
            assert_same(envs.render()[1], env.render())
            envs.step(actions)
            env.step(actions[1])


@pytest.mark.slow
def test_the_library_may_lie_outside_its_package(tmp_path):
    """So it does in conda-forge's build."""
    package, lib = tmp_path / "site" / "mujoco", tmp_path / "lib"
    package.mkdir(parents=True)
    lib.mkdir()
    for path in Path(mujoco.__file__).parent.iterdir():
        ((lib if path.name.startswith("libmujoco") else package) / path.name).symlink_to(path)
    run_python(
        f"""
        import sys, warnings
        sys.path.insert(0, {str(package.parent)!r})
        import dmc2gym
        warnings.simplefilter("error", dmc2gym.SlowPathWarning)
        envs = dmc2gym.make_vec("pendulum-swingup", num_envs=2, from_pixels=True)
        envs.reset()
        assert envs.step(envs.action_space.sample())[0].any()
        """,
        LD_LIBRARY_PATH=str(lib),
    )
