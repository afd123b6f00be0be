"""Variations in every kind of env: seeds, snapshots, copies, interrupts and a user's own class."""

import itertools
import json
import pickle

import gymnasium
import numpy as np
import pytest

import dmc2gym
from dmc2gym import suite
from dmc2gym.cli.main import main
from dmc2gym.options.config import Config
from dmc2gym.variations import Background, Camera, Colors, Dynamics, Lights, Variation
from tests.interrupting import interrupt
from tests.sim import own_tasks
from tests.support import (
    EXACT,
    ROOT,
    assert_close,
    assert_same,
    flat,
    for_tasks,
    oracle,
    random_controls,
)
from tests.variations.support import Slope, idle, started, write_folders, write_frames

LOOKS = [
    Colors(0.3, dynamic=True),
    Lights(0.3, dynamic=True, period=3),
    Camera(0.3, dynamic=True),
    Background("shapes", dynamic=True, videos=2, size=16, floor=False),
]
ALL = [*LOOKS, Dynamics(body_mass=(0.5, 2)), Slope(1.0)]
SMALL = {"obs_type": "pixels+state", "height": 24, "width": 24, "frame_skip": 2}


@for_tasks([("cheetah", "run"), ("quadruped", "escape")])
def test_looks_leave_the_episodes_dm_controls(domain, task):
    options = {"variations": LOOKS, "seed": 3, **EXACT}
    envs = dmc2gym.make_vec(domain, task, 1, **options)
    env = dmc2gym.make(domain, task, **options)
    reference = oracle(domain, task, 3)
    for _ in range(2):
        first = flat(reference.reset())
        assert_close(envs.reset()[0][0], first)
        assert_close(env.reset(), first)
        for action in random_controls(reference, 10):
            time_step = reference.step(action)
            assert_close(envs.step([action])[0][0], flat(time_step))
            assert_close(env.step(action)[0], flat(time_step))


@pytest.fixture(params=["walker-walk", pytest.param("own-chase", marks=pytest.mark.slow)])
def task(request):
    dmc2gym.register_task("own", "chase", own_tasks.chase)
    return request.param


def play(env, steps=3):
    """Some steps, a reset, and a step more."""
    results = [idle(env)[0] for _ in range(steps)]
    return [*results, env.reset()[0], idle(env)[0], env.variation_values()]


def row_of(results, row):
    return [{name: rows[row] for name, rows in each.items()} for each in results]


@pytest.mark.filterwarnings("ignore:.*own Python methods")
def test_a_row_is_the_single_env_of_its_seed_and_snapshots_and_pickles_go_on_alike(task):
    options = {"variations": ALL, **SMALL}
    envs = started(task, 3, seed=5, **options)
    single = dmc2gym.make(task, api="gymnasium", **options)
    single.reset(seed=7)
    idle(envs)
    idle(single)
    envs.snapshot().save("all.npz")
    of_single = single.snapshot()
    copies = pickle.loads(pickle.dumps((envs, single)))

    expected = play(envs)
    assert_same(play(single), row_of(expected, 2))
    assert_same(play(copies[0]), expected)
    assert_same(play(copies[1]), row_of(expected, 2))
    saved = dmc2gym.Snapshot.load("all.npz")
    fresh = dmc2gym.make_vec(task, num_envs=3, **options)
    fresh.restore(saved)
    assert_same(play(fresh), expected)
    single.restore(saved[0])
    assert_same(play(single), row_of(expected, 0))
    envs.restore(of_single)
    assert_same(row_of(play(envs), 1), row_of(expected, 2))


def test_a_snapshot_needs_the_same_variations_and_footage_wherever_that_lies():
    def make(variations):
        return started("pendulum-swingup", 1, variations=variations)

    saved = make(Background(write_folders("here"))).snapshot()
    make(Background(write_folders("there"))).restore(saved)
    write_frames("there/a", video=7)
    for other in (Background("there"), Colors()):
        with pytest.raises(ValueError, match="with other variations or footage"):
            make(other).restore(saved)
    with pytest.raises(ValueError, match="taken without any"):
        make(Colors()).restore(make(None).snapshot())
    with pytest.raises(ValueError, match="the env has none"):
        make(None).restore(saved)


def test_every_way_in_draws_the_same_for_a_seed():
    options = {"variations": [Slope(1.0), Colors()]}
    name = "cartpole-swingup"
    expected = row_of([started(name, 1, seed=4, **options).variation_values()], 0)[0]

    classic = dmc2gym.make(name, **options)
    classic.reset()
    classic.seed(4)
    lazy = dmc2gym.DMC2GymEnv({"domain_name": name, **options})
    lazy.seed(4, dynamic_seed=False)
    singles = [
        classic,
        lazy,
        gymnasium.make(f"dmc2gym/{name}-v0", seed=4, **options).unwrapped,
        dmc2gym.from_dm_env(oracle("cartpole", "swingup", 0), seed=4, **options),
        dmc2gym.make_multiagent(name, seed=4, **options),
        suite.load("cartpole", "swingup", {"random": 4}, **options),
    ]
    for env in singles:
        env.reset()
        assert_same(env.variation_values(), expected)
    with dmc2gym.make_pool(name, num_envs=2, **options) as pool:
        pool.reset(seed=3)
        assert_same(row_of([pool.variation_values()], 1)[0], expected)


def test_a_generator_in_place_of_a_seed_decides_the_draws():
    def gravity(seed):
        random = np.random.RandomState(seed)
        env = suite.load("pendulum", "swingup", {"random": random}, variations=Slope(1.0))
        env.reset()
        return env.physics.model.opt.gravity[0]

    assert gravity(1) == gravity(1) != gravity(2)


def test_without_a_seed_each_env_draws_its_own_and_without_an_episode_nothing():
    envs = dmc2gym.make_vec("pendulum-swingup", num_envs=3, variations=Slope(1.0))
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.variation_values()
    envs.reset()
    assert len(set(envs.variation_values()["gravity"][:, 0])) == 3
    assert started("pendulum-swingup", 1).variation_values() == {}


def test_an_interrupt_never_makes_a_drawn_value_the_unvaried_one():
    variations = [Colors(0.3, dynamic=True), Dynamics(body_mass=(0.5, 2))]
    envs = started("pendulum-swingup", 2, variations=variations)
    expected = envs.variation_values()
    for call in (envs.reset, lambda: idle(envs)):
        for moment in itertools.count(0, 17):
            places = interrupt(call, moment)
            envs.reset(seed=0)
            assert_same(envs.variation_values(), expected)
            if places <= moment:
                break


def test_the_json_form_makes_the_same_variations():
    clips = write_folders("clips")
    config = Config.from_options(
        "walker-walk", variations=[*ALL, "color_hard", "video_easy"], backgrounds=clips
    )
    text = json.dumps(config.options()["variations"])
    again = Config.from_options("walker-walk", variations=text)
    assert again.variations[:-1] == config.variations[:-1]
    assert again.options() == config.options()
    assert "variations" not in Config.from_options("walker-walk", variations=[]).options()

    env = gymnasium.make("dmc2gym/walker-walk-v0", variations=LOOKS[:2])
    spec = gymnasium.envs.registration.EnvSpec.from_json(env.spec.to_json())
    assert list(gymnasium.make(spec).unwrapped._engine.config.variations) == LOOKS[:2]


def test_the_command_line_takes_json(capsys):
    def output(*flags):
        with pytest.raises(SystemExit) as exit:
            main(["evaluate", "cartpole-balance", "--policy=random", "--episode-length=20", *flags])
        assert exit.value.code == 0
        return capsys.readouterr().out

    plain = output()
    assert output("--variations", '{"type": "Dynamics", "actuator_gear": 20}') != plain
    assert output("--variations", "video_easy", "--backgrounds", write_folders("clips")) == plain


class Gusts(Variation):
    def reset(self, envs):
        envs["wind"] = 1.0

    def step(self, envs):
        envs["wind"] += 1.0


def own(reset, **attributes):
    return type("Own", (Variation,), {"reset": lambda self, envs: reset(envs), **attributes})()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"variations": "colour_hard"}, ValueError, "Did you mean 'color_hard'"),
        ({"variations": Colors}, TypeError, r"Give Colors\(...\)"),
        ({"variations": 0.3}, TypeError, "must be a Variation"),
        ({"variations": "{Colors}"}, ValueError, "not valid JSON"),
        ({"variations": {"scale": 0.1}}, ValueError, "names its class"),
        ({"variations": {"type": "Colors", "scal": 1}}, TypeError, "scal"),
        ({"variations": {"type": "Colors", "scale": 2}}, ValueError, "from 0 to 1"),
        ({"variations": {"type": "os.system"}}, ValueError, "import its class first"),
        ({"variations": "video_hard"}, ValueError, "needs footage.* as backgrounds"),
        ({"variations": "distracting_easy", "backgrounds": "noise"}, ValueError, "is generated"),
        ({"backgrounds": "clips"}, TypeError, "Name one"),
        ({"variations": Camera(), "camera_id": -1}, ValueError, "model's own cameras"),
        ({"variations": Camera(camera_id="top")}, ValueError, "'top' is none"),
        ({"variations": Gusts()}, TypeError, "only a visual variation"),
        ({"variations": Variation()}, NotImplementedError, "needs a method reset"),
        (
            {"variations": own(lambda envs: envs["wind"], visual=True)},
            ValueError,
            "can't write wind",
        ),
        ({"variations": own(lambda envs: envs.data("xpos"))}, ValueError, "only in the reset"),
        ({"variations": own(lambda envs: envs.state.update(x=1))}, TypeError, "row for each env"),
        ({"setting_kwargs": {"self_rbg": [0, 0, 0]}}, ValueError, "'self_rgb'"),
        ({"setting_kwargs": {"self_rgb": [255, 0, 0]}}, ValueError, "Divide it by 255"),
        ({"is_distracting_cs": True, "distracting_cs_intensity": 0.1}, ValueError, "dataset_paths"),
        ({"is_distracting_cs": True, "distracting_cs_intensity": 0.7}, ValueError, "0.025, 0.05"),
        ({"img_source": "video"}, ValueError, "as resource_files"),
    ],
)
def test_a_mistake_shows_as_the_env_is_made(options, error, words):
    with pytest.raises(error, match=words):
        dmc2gym.make("pendulum-swingup", **options)


@pytest.mark.slow
def test_composer_tasks_take_looks_unless_they_take_their_own_pictures():
    options = {"variations": [Colors(0.3, geoms=True), Lights()], "height": 24, "width": 24}
    with pytest.raises(ValueError, match="takes the picture 'front_close' itself"):
        dmc2gym.make("manipulation/reach_site_vision", **options)
    env = dmc2gym.make("manipulation/reach_site_vision", obs_type="pixels", **options)
    stock = env.physics.model.mat_rgba.copy()
    first = env.reset(seed=0)
    assert (env.physics.model.mat_rgba != stock).any()
    assert_same(env.reset(seed=0), first)


def test_a_stored_snapshot_of_version_2_keeps_its_variations():
    variations = [Dynamics(body_mass=(0.5, 2)), Colors(0.3, dynamic=True)]
    original = dmc2gym.make("pendulum-swingup", seed=7, variations=variations)
    original.reset()
    original.step([1.0])
    env = dmc2gym.make("pendulum-swingup", seed=0, variations=variations)
    env.restore(dmc2gym.Snapshot.load(ROOT / "tests/fixtures/snapshot-2-variations.npz"))
    for act in (lambda each: each.step([1.0])[0], lambda each: each.reset()):
        np.testing.assert_allclose(act(env), act(original), atol=1e-6)
        for name, values in original.variation_values().items():
            np.testing.assert_allclose(env.variation_values()[name], values, atol=1e-6)
