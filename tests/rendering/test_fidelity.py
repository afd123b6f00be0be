"""The built-in renderer against dm_control's OpenGL frames."""

import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from benchmarks import fidelity
from tests.rendering.scenes import FLOOR, LIGHT, PAINTED_FLOOR, paint, scene
from tests.support import for_tasks, psnr

pytestmark = pytest.mark.gl


@for_tasks(suite.ALL_TASKS)
def test_every_task_and_camera(domain, task):
    cameras = fidelity.measure((domain, task))
    assert cameras[0].psnr >= 33
    assert min(each.psnr for each in cameras.values()) >= 29
    # dog-fetch's camera 0 follows the ball, which is a pixel wide, so its next camera stands in.
    bodies = cameras[1 if (domain, task) == ("dog", "fetch") else 0]
    assert bodies.body_pixels > 0
    assert bodies.body_error <= 6
    assert bodies.overlap >= 0.95


def place(kind, size, **attributes):
    rest = " ".join(f'{name}="{value}"' for name, value in attributes.items())
    return f'<geom type="{kind}" size="{size}" euler="20 30 10" {rest}/>'


FEATURES = {
    "cube textures": "".join(
        place(kind, size, pos=f"{x} 0 .6", material="cube")
        for x, kind, size in [
            (-1, "box", ".3 .2 .4"),
            (0, "capsule", ".25 .3"),
            (1, "ellipsoid", ".3 .4 .5"),
        ]
    ),
    "transparency": place("sphere", ".6", pos="0 -.5 .7", rgba="1 0 0 .3")
    + place("box", ".4 .4 .4", pos=".4 .3 .6", rgba="0 1 0 .6")
    + place("cylinder", ".2 .5", pos="-.4 .5 .6"),
    "mesh": '<geom type="mesh" mesh="wedge" pos="-.9 0 .1"/>'
    '<geom type="mesh" mesh="wedge" pos=".3 0 .1" material="checks"/>',
    "height field": '<geom type="hfield" hfield="hills" pos="0 0 .3" material="checks"/>',
    "emission and gloss": place(
        "sphere", ".7", pos="0 0 .8", material="glowing", rgba=".2 .3 .8 1"
    ),
    "directional light": place("box", ".4 .3 .2", pos="0 0 1")
    + '<light type="directional" pos="0 0 3" dir="1 .5 -1" diffuse=".1 .6 .1"/>',
    "attenuated light": '<light pos="-1 0 1" dir=".4 0 -1" attenuation=".2 .3 .6" cutoff="70" '
    'exponent="2.5" castshadow="false" ambient=".1 0 0"/>',
    "plane from behind": '<geom type="plane" size="1 .7 .1" pos="0 0 .8" '
    'zaxis="0 1 0" rgba="1 1 0 1"/>',
}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_feature_is_drawn_as_opengl_draws_it(feature):
    size = {"height": 120, "width": 160}
    env = scene(LIGHT + FLOOR + FEATURES[feature], **size)
    without = scene(LIGHT + FLOOR, **size)
    expected = env.physics.render(120, 160, 0)
    assert psnr(env.render(), expected) > max(32, psnr(without.render(), expected) + 8)
    env.physics.free()


def ours_and_opengls(body, extra=""):
    env = scene(body, extra=extra, height=120, width=160)
    frames = (env.render(), env.physics.render(120, 160, 0))
    env.physics.free()
    return frames


def test_an_srgb_texture_is_decoded():
    texture = 'builtin="flat" rgb1=".3 .5 .7" width="4" height="4" colorspace="sRGB"'
    assert psnr(*ours_and_opengls(LIGHT + PAINTED_FLOOR, paint(texture))) > 40


def test_a_skin_follows_its_bones_and_is_inflated():
    bodies = """<body name="a" pos="-.5 0 .6" euler="10 0 30"/>
    <body name="b" pos=".6 0 .9" euler="0 -25 0"/>"""
    skin = """<deformable><skin rgba=".2 .9 .3 1" inflate=".1"
      vertex="-.6 -.5 0  .6 -.5 0  0 .6 0  0 0 .9" face="0 2 1  0 1 3  1 2 3  2 0 3">
      <bone body="a" bindpos="-.3 0 0" bindquat="1 0 0 0" vertid="0 2 3" vertweight="1 .5 .3"/>
      <bone body="b" bindpos=".3 0 0" bindquat=".8 .6 0 0" vertid="1 2 3" vertweight="1 .5 .7"/>
    </skin></deformable>"""
    ours, theirs = ours_and_opengls(LIGHT + FLOOR + bodies, skin)
    assert psnr(scene(LIGHT + FLOOR, height=120, width=160).render(), theirs) < 30
    assert psnr(ours, theirs) > 38


def test_antialiasing_can_be_turned_off():
    body = LIGHT + place("box", ".6 .6 .6", pos="0 0 .6")
    assert psnr(*ours_and_opengls(body, '<visual><quality offsamples="0"/></visual>')) > 45


def test_the_part_of_a_mesh_under_the_mirror_is_not_reflected():
    sunken = '<geom type="mesh" mesh="wedge" pos="0 -1 -1" material="glowing"/>'
    ours, theirs = ours_and_opengls(LIGHT + FLOOR + sunken)
    assert psnr(ours, theirs) > 40


def test_transparent_geoms_are_blended_in_opengls_order():
    near = place("sphere", ".6", pos="0 -1.2 1.1", rgba="1 0 0 .7")
    far = place("sphere", ".9", pos="0 .3 .3", rgba="0 1 0 .7")
    assert psnr(*ours_and_opengls(LIGHT + far + near)) > 35


def test_segmentation_labels_transparent_geoms_too():
    body = FLOOR + FEATURES["transparency"]
    env = scene(body, height=120, width=160, render_mode="segmentation_array")
    expected = env.physics.render(120, 160, 0, segmentation=True)
    assert np.mean(env.render() == expected) > 0.99
    env.physics.free()


def repaint(model):
    model.mat_rgba["self"] = 0.2, 0.9, 0.3, 1


def resize(model):
    model.geom_size["torso", 0] *= 2.5


def relight(model):
    model.light_diffuse[:] = (1, 0.1, 0.1)
    model.light_dir[:] = (0.3, 0.3, -1)


def retexture(model):
    model.tex_data[:] = 255 - model.tex_data[:]


@pytest.mark.parametrize("edit", [repaint, resize, relight, retexture])
def test_edits_to_the_model_are_followed(edit):
    env = dmc2gym.make("walker", "walk", renderer="builtin")
    env.reset()
    before = [env.render() for _ in range(3)][-1]  # by now the background is being reused
    edit(env.physics.named.model)
    env.physics.forward()
    expected = env.physics.render(84, 84, 0)
    assert psnr(env.render(), expected) > max(35, psnr(before, expected) + 5)
    env.physics.free()


def test_depth_a_wide_frame_and_reward_colours():
    env = dmc2gym.make("cartpole", "balance", renderer="builtin", visualize_reward=True)
    env.reset()
    env.step([0.0])
    assert psnr(env.render(height=99, width=301), env.physics.render(99, 301, 0)) > 35
    depth = env.render("depth_array", 200, 200)
    expected = env.physics.render(200, 200, 0, depth=True)
    assert depth.dtype == np.float32
    assert np.mean(np.abs(depth / expected - 1) < 0.02) > 0.97
    env.physics.free()
