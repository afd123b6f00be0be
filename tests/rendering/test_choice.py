"""What the `renderer` option and the variables come to, and the warnings on the way."""

import pytest

from dmc2gym.host import gl_backend
from dmc2gym.rendering import gl_thread
from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
from dmc2gym.rendering.fallback import FallbackRenderer
from dmc2gym.rendering.gl import GLRenderer
from tests.rendering.scenes import CAMERA, FISHEYE, FLOOR, SMALL_BUFFERS, scene
from tests.support import assert_same

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize(
    ("mujoco_gl", "ours", "option", "expected"),
    [
        ("", "", "auto", FallbackRenderer),
        ("off", "", "auto", FallbackRenderer),
        ("egl", "", "auto", GLRenderer),
        ("osmesa", "", "builtin", BuiltinRenderer),
        ("", "", "gl", GLRenderer),
        ("egl", "builtin", "auto", BuiltinRenderer),
        ("", "gl", "auto", GLRenderer),
        ("", "gl", "builtin", BuiltinRenderer),
        ("", "builtin", "gl", GLRenderer),
    ],
)
def test_auto_follows_the_variables(mujoco_gl, ours, option, expected, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", mujoco_gl)
    monkeypatch.setenv("DMC2GYM_RENDERER", ours)
    env = scene("", renderer=option)
    assert type(env._engine.cameras._open_renderer()) is expected


def test_a_wrong_variable_is_an_error(monkeypatch):
    monkeypatch.setenv("DMC2GYM_RENDERER", "egl")
    with pytest.raises(ValueError, match="DMC2GYM_RENDERER=egl is no renderer"):
        scene("", renderer="auto")


@pytest.mark.gl
def test_auto_warns_once_of_opengl_without_a_gpu(monkeypatch):
    gl_thread.offscreen()
    monkeypatch.setenv("MUJOCO_GL", gl_thread.offscreen_backend())
    monkeypatch.setattr(gl_backend, "probe", lambda backend: gl_backend.Probe("llvmpipe"))
    env = scene(FLOOR, extra=SMALL_BUFFERS, renderer="auto")
    with pytest.warns(UserWarning, match="no GPU.*DMC2GYM_RENDERER=builtin"):
        env.render()
    env.render()
    scene(FLOOR, extra=SMALL_BUFFERS, renderer="gl").render()

    monkeypatch.setattr(gl_backend, "probe", lambda backend: gl_backend.Probe("NVIDIA H100"))
    scene(FLOOR, extra=SMALL_BUFFERS, renderer="auto").render()


@pytest.mark.gl
def test_auto_leaves_to_opengl_only_the_frames_that_need_it(monkeypatch):
    gl_thread.offscreen()
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    body = f"<camera {FISHEYE}/>{FLOOR}"
    env = scene(body, CAMERA, SMALL_BUFFERS, renderer="auto", camera_id=1)
    with pytest.warns(UserWarning, match="can't draw a fisheye camera"):
        env.render()
    assert_same(
        env.render(), scene(body, CAMERA, SMALL_BUFFERS, renderer="gl", camera_id=1).render()
    )

    env.physics.model.cam_projection[1] = 0
    assert_same(env.render(), scene(body, CAMERA, SMALL_BUFFERS).render())
