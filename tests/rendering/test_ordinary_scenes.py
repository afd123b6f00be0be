"""What models outside the suite often have, against dm_control's OpenGL frames."""

import numpy as np
import pytest
from PIL import Image

from dmc2gym.rendering.physics_render import attach
from tests.rendering.scenes import CAMERA, FLOOR, LIGHT, SKY, SMALL_BUFFERS, make_physics
from tests.support import assert_same, psnr

pytestmark = [pytest.mark.slow, pytest.mark.gl]

SIZE = (120, 160, 0)
ORTHOGRAPHIC = f'{CAMERA} projection="orthographic" fovy="3.5"'
LEVEL = 'pos="5 -3 1.5" xyaxes="1 .4 0 0 .2 1"'
HAZE = '<visual><rgba haze=".9 .8 .7 1"/><map zfar="6"/></visual>'
NO_HEADLIGHT = '<visual><headlight active="0"/></visual>'
POINT_LIGHT = '<light type="point" pos="0 -1 2" diffuse="1 0 0"/>'
WEDGE = '<geom type="mesh" mesh="wedge" pos="-.4 -1 .1" {}/>'
HILLS = '<geom type="hfield" hfield="hills" pos="0 .6 .3" {}/>'
MATERIALS = """<asset>
<texture name="holes" type="2d" file="holes.png" nchannel="4"/>
<material name="holes" texture="holes"/>
<material name="veil" texture="holes" rgba="1 1 1 .9"/>
<material name="uniform" texture="checks" texrepeat="5 3" texuniform="true"/></asset>"""


def solids(attributes):
    kinds = ("box", "sphere", "capsule", "ellipsoid", "cylinder")
    return "".join(
        f'<geom type="{kind}" size=".3 .35 .4" pos="{x} 0 .7" euler="{40 * x} 30 10" {attributes}/>'
        for kind, x in zip(kinds, np.linspace(-1.5, 1.5, 5), strict=True)
    )


def floor(size):
    return f'<geom type="plane" size="{size} .1" pos=".3 0 0" material="mirror"/>'


VEILED_FLOOR = '<geom type="plane" size="1 1 .1" pos="0 0 .2" material="veil"/>'
SCENES = {
    "infinite plane": (LIGHT + floor("0 0") + solids(""),),
    "bare infinite plane": (LIGHT + '<geom type="plane" size="0 0 1"/>', LEVEL),
    "half infinite plane": (LIGHT + floor("0 1.2"),),
    "haze": (LIGHT + floor("0 0"), LEVEL, SKY + HAZE),
    "2D textures": (LIGHT + FLOOR + solids('material="checks"'),),
    "uniform 2D textures": (LIGHT + solids('material="uniform"'),),
    "a box as a floor": (
        LIGHT + '<geom type="box" size="4 3 1" pos=".5 .3 -1" material="checks"/>',
    ),
    "transparent meshes": (
        LIGHT + FLOOR + WEDGE.format('rgba="1 1 0 .4"') + HILLS.format('rgba="0 1 0 .3"'),
    ),
    "alpha on opaque geoms": (LIGHT + FLOOR + solids('material="holes"'),),
    "transparent textures": (
        LIGHT + FLOOR + VEILED_FLOOR + solids('material="veil"') + WEDGE.format('material="veil"'),
    ),
    "point light": (POINT_LIGHT + LIGHT + FLOOR + solids(""),),
    "point light alone": (POINT_LIGHT + FLOOR + solids(""), CAMERA, NO_HEADLIGHT),
    "orthographic": (
        LIGHT + FLOOR + solids('material="cube"') + WEDGE.format('material="checks"'),
        ORTHOGRAPHIC,
        SKY,
    ),
    "orthographic glass": (
        LIGHT + FLOOR + solids('material="checks"') + WEDGE.format('rgba="1 0 1 .4"'),
        ORTHOGRAPHIC,
    ),
}


def load(body, camera=CAMERA, extra=""):
    holes = np.full((16, 16, 4), (250, 220, 90, 255), np.uint8)
    holes[:8, :8, 3] = 0
    holes[8:, 8:, 3] = 120
    Image.fromarray(holes).save("holes.png")
    return make_physics(body, camera, extra + MATERIALS + SMALL_BUFFERS)


QUICK = ("haze", "2D textures", "transparent textures", "point light alone", "orthographic")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in SCENES]
)
def test_it_is_drawn_as_opengl_draws_it(name):
    physics = load(*SCENES[name])
    expected = physics.render(*SIZE)
    render = attach(physics, "builtin")
    assert psnr(render(*SIZE), expected) >= 33
    assert psnr(np.zeros_like(expected), expected) < 25
    physics.free()


@pytest.mark.parametrize("name", ["haze", "transparent meshes", "orthographic"])
def test_so_are_its_depths_and_labels(name):
    physics = load(*SCENES[name])
    depths = physics.render(*SIZE, depth=True)
    labels = physics.render(*SIZE, segmentation=True)
    render = attach(physics, "builtin")
    assert np.mean(np.abs(render(*SIZE, depth=True) / depths - 1) < 0.02) > 0.95
    assert np.mean(render(*SIZE, segmentation=True) == labels) > 0.99
    physics.free()


def test_haze_can_be_turned_off():
    physics = load(*SCENES["haze"])
    no_haze = {"render_flag_overrides": {"haze": False}}
    expected = physics.render(*SIZE, **no_haze)
    render = attach(physics, "builtin")
    assert psnr(render(*SIZE, **no_haze), expected) >= 33 > psnr(render(*SIZE), expected)
    physics.free()


def test_an_infinite_plane_does_not_depend_on_the_frames_before():
    physics = load(LIGHT + floor("0 0"), 'pos="14 -3 1.5" xyaxes="1 0 0 0 .2 1"', HAZE)
    render = attach(physics, "builtin")
    assert_same(render(*SIZE), render(*SIZE))
