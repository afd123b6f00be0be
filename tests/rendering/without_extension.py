"""For an install made with no compiler. scripts/check_builds.sh makes one and runs this there."""

import pytest

import dmc2gym


def test_state_envs_work():
    assert dmc2gym.make_vec("walker", "walk", 2).reset()[0].shape == (2, 24)


def test_asking_for_the_builtin_renderer_says_what_is_missing():
    with pytest.raises(ImportError, match=r'not compiled.*C\+\+17 compiler.*renderer="gl"'):
        dmc2gym.make("walker", "walk", renderer="builtin")


@pytest.mark.gl
def test_auto_falls_back_on_opengl_with_a_warning(monkeypatch):
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    with pytest.warns(UserWarning, match="Using OpenGL instead"):
        env = dmc2gym.make("walker", "walk", from_pixels=True)
    expected = dmc2gym.make("walker-walk", from_pixels=True, renderer="gl").reset()
    assert (env.reset() == expected).all()
