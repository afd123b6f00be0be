"""What the frames show, against models that were compiled to look so."""

import copy

import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import common, walker

import dmc2gym
from dmc2gym import suite
from dmc2gym.variations import Background, Camera, Colors, Lights, Variation
from tests.support import assert_same, oracle, psnr
from tests.variations.support import color_of, idle, started, write_folders, write_mp4

FRAMES = {"from_pixels": True, "channels_first": False, "height": 48, "width": 48}
RENDERERS = pytest.mark.parametrize(
    "renderer", ["builtin", pytest.param("gl", marks=[pytest.mark.gl, pytest.mark.slow])]
)


def walker_compiled_with(values):
    """As DMControl-GB does it."""

    def rgb(name):
        return " ".join(map(str, values[name]))

    replacements = {
        'name="self" rgba=".7 .5 .3': f'name="self" rgba="{rgb("self_rgb")}',
        'rgb1=".4 .6 .8"': f'rgb1="{rgb("skybox_rgb")}"',
        'rgb1=".1 .2 .3" rgb2=".2 .3 .4"': f'rgb1="{rgb("grid_rgb1")}" rgb2="{rgb("grid_rgb2")}"',
    }
    assets = dict(common.ASSETS)
    for name in assets:
        for old, new in replacements.items():
            assets[name] = assets[name].replace(old.encode(), new.encode())
    physics = walker.Physics.from_xml_string(common.read_model("walker.xml"), assets)
    return control.Environment(physics, walker.PlanarWalker(1))


@RENDERERS
def test_dmcontrol_gbs_colours_look_as_a_model_compiled_with_them(renderer):
    options = {"renderer": renderer, **FRAMES}
    envs = dmc2gym.make_vec("walker-walk", num_envs=2, variations="color_hard", **options)
    frames, _ = envs.reset(seed=0)
    values = {name: rows[1] for name, rows in envs.variation_values().items()}
    compiled, _ = dmc2gym.from_dm_env(walker_compiled_with(values), **options).reset(seed=1)
    assert psnr(frames[1], compiled) > 40
    assert psnr(frames[0], compiled) < 25

    settings = {name: values[name] for name in values.keys() - {"mat_rgba"}}
    forked = dmc2gym.make("walker", "walk", seed=1, setting_kwargs=settings, **options)
    assert_same(forked.reset(), frames[1])


@RENDERERS
@pytest.mark.parametrize(("place", "floor"), [("sky", True), ("screen", False)])
def test_each_env_shows_its_own_frame_of_footage(renderer, place, floor):
    background = Background(write_folders("clips"), dynamic=True, place=place, floor=floor)
    envs = started("walker-walk", 4, variations=background, renderer=renderer, **FRAMES)
    for _ in range(3):
        frames = idle(envs)[0].astype(int)
        values = envs.variation_values()
        expected = color_of(values["background_video"], values["background_frame"])
        assert np.abs(frames[:, 0, 0] - expected).max() <= 1
        assert (np.abs(frames[:, -1, 0] - expected).max() <= 1) == (not floor)


@pytest.mark.gl
@pytest.mark.slow
def test_varied_fields_are_drawn_as_dm_control_draws_them():
    variations = [Colors(0.3), Lights(0.5), Camera(0.3)]
    envs = dmc2gym.make_vec("walker-walk", num_envs=2, variations=variations, **FRAMES)
    frames, _ = envs.reset(seed=0)
    reference = oracle("walker", "walk", 1)
    reference.reset()
    plain = reference.physics.render(48, 48, 0)
    for name, rows in envs.variation_values().items():
        getattr(reference.physics.model, name)[:] = rows[1]
    reference.physics.forward()
    assert psnr(frames[1], reference.physics.render(48, 48, 0)) > 30 > psnr(frames[1], plain) + 5


def test_the_suites_physics_renders_the_variations_and_so_does_its_copy():
    options = {"variations": "distracting_hard_dynamic", "backgrounds": write_folders("clips")}
    env = dmc2gym.make("walker", "walk", seed=2, **options, **FRAMES)
    original = suite.load("walker", "walk", {"random": 2}, **options)
    env.reset()
    original.reset()
    twins = [original, copy.deepcopy(original)]
    for _ in range(2):
        frame = env.step(np.zeros(6))[0]
        for twin in twins:
            twin.step(np.zeros(6))
            assert_same(twin.physics.render(48, 48, 0), frame)


@pytest.mark.parametrize("img_source", ["color", "noise", "images", "video"])
def test_dbcs_fork(img_source):
    write_folders("clips", "a")
    files = "clips/a/*.png"
    if img_source == "video":
        write_mp4("clips/v.mp4")
        files = "clips/*.mp4"
    forked = {"resource_files": files, "img_source": img_source, "total_frames": 3}
    env = dmc2gym.make(domain_name="walker", task_name="walk", **forked, **FRAMES)
    frames = np.array([env.reset(), *(env.step(np.zeros(6))[0] for _ in range(4))], int)
    corners = frames[:, 0, 0]
    num_different = len(np.unique(corners, axis=0))
    assert num_different == {"color": 1, "noise": 5, "images": 1, "video": 3}[img_source]
    assert (np.ptp(corners, axis=1) == 0).all() == (img_source in ("images", "video"))
    assert np.ptp(frames[:, -1, 0], axis=1).max() <= 1  # the floor is grey


class Carpet(Variation):
    visual = True

    def prepare(self, envs):
        self.carpets = np.zeros((2, 4, 4, 3), np.uint8)
        self.carpets[0, ..., 0] = self.carpets[1, ..., 1] = 255

    def reset(self, envs):
        envs.state["carpet"] = envs.integers(2)
        envs.show("grid", self.carpets, envs.state["carpet"])


def test_a_users_variation_replaces_a_texture():
    envs = started("walker-walk", 8, variations=Carpet(), **FRAMES)
    carpets = envs.variation_values()["carpet"]
    assert set(carpets) == {0, 1}
    assert (idle(envs)[0][:, -1, 0].argmax(axis=1) == carpets).all()


@pytest.mark.parametrize(
    ("task", "variations", "words"),
    [
        ("walker-walk", [Background("color"), "color_easy"], "Palette would hide what Background"),
        ("walker-walk", [Background("color"), Background("color", place="screen")], "would hide"),
        ("reacher-easy", Background("color"), "the floor fills the picture"),
        ("humanoid-stand", [Background("color"), Camera(0.02)], "the floor fills"),
    ],
)
def test_a_background_that_would_not_show_is_refused(task, variations, words):
    with pytest.raises(ValueError, match=words):
        dmc2gym.make(task, variations=variations, **FRAMES)


def test_a_frame_skip_beyond_the_episode_moves_only_as_far_as_that():
    def colors(**options):
        env = dmc2gym.make("pendulum-swingup", variations=Colors(dynamic=True), **options)
        env.reset()
        env.step([0.0])
        return env.variation_values()

    assert_same(colors(frame_skip=10**9, episode_length=5), colors(frame_skip=5))
    with pytest.raises(ValueError, match="frame_skip is at most 10000"):
        colors(frame_skip=10**9, episode_length=None)


def test_a_background_covers_a_recoloured_sky():
    envs = started("walker-walk", 1, variations=["color_easy", Background("color")], **FRAMES)
    alone = started("walker-walk", 1, variations=Background("color"), **FRAMES)
    assert_same(idle(envs)[0][0, 0, 0], idle(alone)[0][0, 0, 0])
