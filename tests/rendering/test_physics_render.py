"""`physics.render` on the built-in renderer, against dm_control's own method."""

import copy
import gc
import inspect
import pickle
import re
import weakref

import numpy as np
import pytest
from dm_control import manipulation
from dm_control.locomotion.examples import basic_cmu_2019, basic_rodent_2020
from dm_control.mujoco import TextOverlay

from dmc2gym import SlowPathWarning
from dmc2gym.host.libraries import Physics, mujoco, wrapper
from dmc2gym.rendering import physics_render
from dmc2gym.rendering.physics_render import PhysicsRender, attach
from tests.rendering.scenes import (
    FISHEYE,
    FLOOR,
    LIGHT,
    SKY,
    SMALL_BUFFERS,
    make_physics,
    scene_xml,
)
from tests.support import assert_same, psnr

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BODY = f"""{LIGHT}<camera name="near" pos="0 -2 1.2" xyaxes="1 0 0 0 .3 1"/>
{FLOOR}
<geom type="mesh" mesh="wedge" pos="-1 0 .1" group="1" rgba="1 1 0 1"/>
<geom type="hfield" hfield="hills" pos="1 1 .2"/>
<geom size=".4" pos=".3 -.4 .8" rgba="0 1 0 1"/>"""
EXTRA = SKY + SMALL_BUFFERS
SIZE = (60, 80)


@pytest.fixture(scope="module")
def physics():
    physics = make_physics(BODY, extra=EXTRA)
    attach(physics)
    yield physics
    physics.free()


def option(**fields):
    result = wrapper.MjvOption()
    for name, value in fields.items():
        setattr(result, name, value)
    return result


def add_geom(kind):
    def callback(physics, scene):
        scene.ngeom += 1
        pose = (np.array([0, -1, 1.0]), np.eye(3).ravel())
        red = np.array([1, 0, 0, 1], np.float32)
        mujoco.mjv_initGeom(scene.geoms[-1], kind, np.full(3, 0.2), *pose, red)

    return callback


def test_the_signature_is_dm_controls(physics):
    def defaults(method):
        return [(each.name, each.default) for each in inspect.signature(method).parameters.values()]

    assert defaults(physics.render) == defaults(Physics.render)[1:]


@pytest.mark.gl
@pytest.mark.parametrize(
    "keywords",
    [
        {"camera_id": -1},
        {"camera_id": np.int64(0)},
        {"scene_option": option(geomgroup=[1, 0, 0, 0, 0, 0])},
        {"scene_callback": add_geom(mujoco.mjtGeom.mjGEOM_BOX)},
        {"render_flag_overrides": {"shadow": False}},
        {"render_flag_overrides": {mujoco.mjtRndFlag.mjRND_REFLECTION: False}},
        {"render_flag_overrides": {"skybox": False}},
    ],
)
def test_an_argument_has_its_effect_on_that_frame_alone(physics, keywords):
    plain = physics.render(*SIZE, "near")
    keywords = {"camera_id": "near"} | keywords
    expected = Physics.render(physics, *SIZE, **keywords)
    frame = physics.render(*SIZE, **keywords)
    assert psnr(frame, expected) > max(33, psnr(plain, expected) + 3)
    assert_same(physics.render(*SIZE, "near"), plain)
    assert_same(physics.render(*SIZE, "near", scene_option=option()), plain)


@pytest.mark.gl
@pytest.mark.parametrize(
    "room",
    ['type="box" size="5 5 5"', 'size="6" material="checks"', 'type="mesh" mesh="room"'],
)
def test_without_culling_the_inside_of_a_geom_shows(room):
    mesh = '<asset><mesh name="room" vertex="-20 -9 -5  20 -9 -5  0 20 -5  0 0 20"/></asset>'
    ambient = '<visual><headlight ambient=".6 .6 .6"/></visual>'
    physics = make_physics(f"<geom {room}/>", extra=mesh + ambient + SMALL_BUFFERS)
    keywords = {"camera_id": 0, "render_flag_overrides": {"cull_face": False}}
    expected = physics.render(*SIZE, **keywords)
    attach(physics)
    assert not physics.render(*SIZE, 0).any() and expected.mean() > 20
    assert psnr(physics.render(*SIZE, **keywords), expected) > 33
    physics.free()


@pytest.mark.gl
@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"overlays": [TextOverlay("a", "b")]}, "text overlays"),
        ({"render_flag_overrides": {"wireframe": True}}, "with the flag 'wireframe'"),
        ({"scene_option": option(label=mujoco.mjtLabel.mjLABEL_GEOM)}, "labels"),
        ({"scene_callback": add_geom(mujoco.mjtGeom.mjGEOM_ARROW)}, "an arrow"),
    ],
)
def test_the_rest_goes_to_opengl_with_one_warning(physics, keywords, words):
    with pytest.warns(SlowPathWarning, match=f"can't draw .*{words}"):
        physics.render(*SIZE, **keywords)
    assert_same(physics.render(*SIZE, **keywords), Physics.render(physics, *SIZE, **keywords))


@pytest.mark.gl
@pytest.mark.parametrize(
    "keywords",
    [
        {"width": 161},
        {"height": 121},
        {"height": -1},
        {"camera_id": -2},
        {"camera_id": 2},
        {"camera_id": "nowhere"},
        {"depth": True, "segmentation": True},
        {"depth": True, "overlays": [TextOverlay()]},
        {"segmentation": True, "render_flag_overrides": {"shadow": False}},
        {"render_flag_overrides": {"shadows": False}},
    ],
)
def test_bad_arguments_get_dm_controls_errors(physics, keywords):
    keywords = {"height": 6, "width": 8} | keywords
    with pytest.raises((ValueError, IndexError, wrapper.Error)) as expected:
        Physics.render(physics, **keywords)
    with pytest.raises(expected.type, match=re.escape(str(expected.value))):
        physics.render(**keywords)


def test_the_argument_and_then_the_variable_choose(monkeypatch):
    physics = make_physics(FLOOR, FISHEYE)
    monkeypatch.setenv("MUJOCO_GL", "nonsense")
    monkeypatch.setenv("DMC2GYM_RENDERER", "gl")
    attach(physics, "builtin")
    assert physics.render(*SIZE).any()
    with pytest.raises(ValueError, match="can't draw a fisheye camera"):
        physics.render(*SIZE, 0)
    attach(physics)
    monkeypatch.setattr(physics_render, "_render_physics", lambda *arguments: "dm_control's")
    assert physics.render() == "dm_control's"


def test_a_subclasss_own_render_is_left_with_a_warning():
    class Own(Physics):
        def render(self):
            return "own"

    physics = Own.from_xml_string(scene_xml(FLOOR))
    with pytest.warns(UserWarning, match="`render` of its own"):
        attach(physics)
    assert physics.render() == "own"


def test_each_frame_is_new_and_follows_edits_and_reloads():
    physics = make_physics(BODY, extra=SKY)
    attach(physics)
    model = physics.model.ptr
    frames = [physics.render(*SIZE, 0)]
    for array in (model.tex_data, model.mesh_vert, model.hfield_data):
        array[:] = array / 2
        frames.append(physics.render(*SIZE, 0))
    assert len({frame.tobytes() for frame in frames}) == 4

    physics.reload_from_xml_string(scene_xml(FLOOR))
    assert_same(physics.render(*SIZE, 0), attach(make_physics(FLOOR))(*SIZE, 0))


def test_an_edit_to_one_texel_shows_after_a_reset():
    big = """<asset><texture name="big" type="2d" builtin="flat" width="300" height="300"/>
    <material name="big" texture="big"/></asset>"""
    plane = '<geom type="plane" size="9 9 1" material="big"/>'
    physics = make_physics(plane, 'pos="0 0 .3"', big)
    attach(physics)
    physics.step()
    before = physics.render(*SIZE, 0)
    physics.model.ptr.tex("big").data[150, 150] = 0
    physics.reset()
    assert not np.array_equal(physics.render(*SIZE, 0), before)


def test_it_keeps_nothing_alive_and_fails_cleanly_once_freed():
    gc.disable()
    try:
        physics = make_physics(BODY)
        render = attach(physics, "builtin")
        render(*SIZE)
        assert physics.contexts
        converter = weakref.ref(render._renderer._converters.values()[0])
        physics.free()
        assert converter() is None
        with pytest.raises(AttributeError, match="has been freed"):
            render()
        alive = weakref.ref(physics)
        del physics
        assert alive() is None
        with pytest.raises(ReferenceError):
            render()
    finally:
        gc.enable()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_draws_the_copy_of_the_physics(physics, duplicate):
    expected = physics.render(*SIZE)
    other, render = duplicate((physics, physics.render))
    assert isinstance(render, PhysicsRender)
    assert_same(render(*SIZE), expected)
    other.model.geom_rgba[:] = 1
    assert not np.array_equal(render(*SIZE), expected)
    assert_same(physics.render(*SIZE), expected)


@pytest.mark.gl
@pytest.mark.slow
@pytest.mark.parametrize(
    "load",
    [
        lambda random_state: manipulation.load("reach_duplo_vision", seed=0),
        basic_cmu_2019.cmu_humanoid_run_walls,
        basic_rodent_2020.rodent_run_gaps,
        basic_rodent_2020.rodent_maze_forage,
    ],
)
def test_composers_cameras(load):
    env = load(random_state=np.random.RandomState(0))
    observations = env.reset().observation
    attach(env.physics, "builtin")
    cameras = {
        name: observable
        for name, observable in env.task.observables.items()
        if observable.enabled and observations[name].dtype == np.uint8
    }
    assert cameras
    for name, observable in cameras.items():
        assert psnr(observable(env.physics), observations[name]) >= 33
    env.physics.free()
