"""Under `patch()`, every `Physics` and `Camera` draws with the built-in renderer."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from dm_control import mujoco as dm_mujoco
from dm_control.locomotion.examples import basic_rodent_2020
from dm_control.suite import quadruped, walker

import dmc2gym
from dmc2gym.host.libraries import Camera, Physics, mujoco
from dmc2gym.rendering import deferred_contexts
from dmc2gym.rendering.physics_render import attach
from tests.rendering.scenes import make_physics, scene_xml
from tests.rendering.test_physics_render import BODY, EXTRA, SIZE
from tests.support import assert_same, psnr

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def no_opengl(monkeypatch):
    monkeypatch.delenv("DMC2GYM_RENDERER", raising=False)
    monkeypatch.setattr(deferred_contexts, "_open_contexts", lambda _: pytest.fail("OpenGL"))


@pytest.fixture
def patched(no_opengl):
    with dmc2gym.suite.patch():
        yield


def builtin_frame(physics, *arguments):
    return attach(physics.copy(), "builtin")(*arguments)


def test_a_task_from_another_loader_and_its_copies(patched):
    env = walker.walk(random=0)
    env.reset()
    expected = builtin_frame(env.physics, *SIZE, 0)
    copies = [
        env.physics.copy(),
        copy.deepcopy(env).physics,
        pickle.loads(pickle.dumps(env.physics)),
    ]
    for physics in (env.physics, *copies):
        assert_same(physics.render(*SIZE, camera_id=0), expected)
    assert_same(Camera(env.physics, *SIZE, "side").render(), expected)


def test_a_terrain_that_each_reset_uploads(patched):
    env = quadruped.escape(random=0)
    for _ in range(2):
        env.reset()
        assert_same(env.physics.render(*SIZE, 0), builtin_frame(env.physics, *SIZE, 0))


@pytest.mark.slow
def test_locomotions_own_cameras(patched):
    env = basic_rodent_2020.rodent_escape_bowl(np.random.RandomState(0))
    assert env.reset().observation["walker/egocentric_camera"].std() > 10
    assert Camera(env.physics, *SIZE).render().std() > 10


def test_an_uploaded_texel_shows_at_once(patched):
    big = """<asset><texture name="big" type="2d" builtin="flat" width="300" height="300"/>
    <material name="big" texture="big"/></asset>"""
    physics = make_physics('<geom type="plane" size="9 9 1" material="big"/>', 'pos="0 0 .3"', big)
    before = physics.render(*SIZE, 0)
    texture = physics.model.ptr.tex("big")
    texture.data[150, 150] = 0
    with physics.contexts.gl.make_current() as ctx:
        ctx.call(
            mujoco.mjr_uploadTexture, physics.model.ptr, physics.contexts.mujoco.ptr, texture.id
        )
    assert not np.array_equal(physics.render(*SIZE, 0), before)


def test_a_subclass_that_builds_on_render(patched):
    class Mirrored(Physics):
        def render(self, *arguments):
            return super().render(*arguments)[:, ::-1]

    physics = Mirrored.from_xml_string(scene_xml(BODY))
    for _ in range(2):
        assert_same(physics.render(*SIZE), builtin_frame(make_physics(BODY), *SIZE)[:, ::-1])


def test_a_camera_shows_the_variations(patched):
    env = dmc2gym.suite.load("cartpole", "balance", variations=dmc2gym.variations.Colors())
    env.reset()
    assert_same(Camera(env.physics, *SIZE, 0).render(), env.physics.render(*SIZE, 0))


def test_a_physics_is_not_kept_alive(patched):
    gc.disable()
    try:
        physics = make_physics(BODY)
        Camera(physics, *SIZE).render()
        alive = [weakref.ref(physics), weakref.ref(physics.data)]
        del physics
        assert [each() for each in alive] == [None, None]
    finally:
        gc.enable()


def test_steps_stay_on_the_fast_path(patched):
    env = dmc2gym.suite.load("walker", "walk")
    Camera(env.physics, *SIZE).render()
    assert env._engine.simulator.is_batched


@pytest.mark.parametrize("duplicate", [lambda env: env, copy.deepcopy])
def test_a_cameras_matrix_needs_no_opengl_without_the_patch(no_opengl, duplicate):
    env = duplicate(dmc2gym.suite.load("walker", "walk"))
    env.reset()
    x, y, scale = Camera(env.physics, 32, 32, 0).matrix @ [*env.physics.named.data.xpos["torso"], 1]
    assert isinstance(env.physics.contexts, deferred_contexts.DeferredContexts)
    labels = env.physics.render(32, 32, 0, segmentation=True)
    assert labels[round(y / scale), round(x / scale), 0] > 0  # the walker, and not the floor


def movable_camera(physics):
    camera = dm_mujoco.MovableCamera(physics, *SIZE)
    camera.set_pose([0, 0, 0.5], distance=3, azimuth=40, elevation=-30)
    return camera


def test_a_camera_that_is_moved_draws_as_a_new_one(patched):
    physics = make_physics(BODY, extra=EXTRA)
    camera = dm_mujoco.MovableCamera(physics, *SIZE)
    for _ in range(3):  # after which the renderer keeps its background
        camera.render()
    camera.set_pose(*movable_camera(physics).get_pose())
    assert_same(camera.render(), movable_camera(physics.copy()).render())


def camera_with_settings(physics):
    def lift_last_geom(physics, scene):
        scene.geoms[-1].pos[2] += 0.4

    camera = Camera(physics, *SIZE, "near", scene_callback=lift_last_geom)
    camera.option.geomgroup[1] = False
    camera.scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = False
    return camera


@pytest.mark.gl
@pytest.mark.parametrize("make_camera", [movable_camera, camera_with_settings])
def test_a_cameras_pictures_are_close_to_opengls(make_camera):
    def pictures():
        unlit = {"render_flag_overrides": {"shadow": False}}
        keywords = [unlit, {}, {"depth": True}, {"segmentation": True}]
        return [make_camera(physics).render(**each) for each in keywords]

    physics = make_physics(BODY, extra=EXTRA)
    with dmc2gym.suite.patch():
        unlit, colours, depths, labels = pictures()
    gl_unlit, gl_colours, gl_depths, gl_labels = pictures()
    assert 33 < psnr(colours, gl_colours) < 99
    assert psnr(unlit, gl_unlit) > psnr(colours, gl_unlit)
    assert np.isclose(depths, gl_depths, rtol=0.02).mean() > 0.9
    assert (labels == gl_labels).mean() > 0.95


@pytest.mark.gl
def test_what_asks_for_opengl_gets_dm_controls_frames(monkeypatch):
    def frames(physics):
        return physics.render(*SIZE, 0), Camera(physics, *SIZE, 0).render()

    physics = dmc2gym.suite.load("cartpole", "balance", renderer="gl").physics
    expected = frames(physics.copy())
    with dmc2gym.suite.patch():
        assert_same(frames(physics), expected)
    monkeypatch.setenv("DMC2GYM_RENDERER", "gl")
    with dmc2gym.suite.patch():
        assert_same(frames(physics.copy()), expected)


@pytest.mark.gl
def test_a_cameras_overlay_goes_to_opengl_with_a_warning():
    physics = make_physics(BODY, extra=EXTRA)
    overlays = [dm_mujoco.TextOverlay("a", "b")]
    with dmc2gym.suite.patch(), pytest.warns(dmc2gym.SlowPathWarning, match="text overlays"):
        frame = Camera(physics, *SIZE).render(overlays)
    assert_same(frame, Camera(physics, *SIZE).render(overlays))


@pytest.mark.gl
@pytest.mark.parametrize("through_call", [True, False])
def test_code_that_draws_with_opengl_itself_gets_real_contexts(through_call):
    def draw(physics):
        camera = Camera(physics, *SIZE, "near")
        camera.update()
        rect = mujoco.MjrRect(0, 0, *SIZE[::-1])
        pixels = np.zeros((*SIZE, 3), np.uint8)
        contexts = physics.contexts
        with contexts.gl.make_current() as ctx:
            if through_call:
                ctx.call(mujoco.mjr_render, rect, camera.scene, con=contexts.mujoco.ptr)
                ctx.call(mujoco.mjr_readPixels, pixels, None, rect, contexts.mujoco.ptr)
            else:
                mujoco.mjr_render(rect, camera.scene, contexts.mujoco.ptr)
                mujoco.mjr_readPixels(pixels, None, rect, contexts.mujoco.ptr)
        return pixels

    expected = draw(make_physics(BODY, extra=EXTRA))
    with dmc2gym.suite.patch():
        assert_same(draw(make_physics(BODY, extra=EXTRA)), expected)
    assert expected.any()


def test_undoing_puts_the_classes_back():
    before = dict(vars(Physics)), dict(vars(Camera))
    physics = make_physics(BODY)
    with dmc2gym.suite.patch():
        physics.render(*SIZE)
    assert (dict(vars(Physics)), dict(vars(Camera))) == before
    assert physics.render.__func__ is Physics.render
