"""For an install made with no compiler. scripts/check_builds.sh makes one and runs this there."""

import numpy as np
import pytest

import dmc2gym
from tests.support import EXACT, assert_close, flat, oracle


def test_state_envs_step_from_python_with_one_warning():
    with pytest.warns(UserWarning, match="without a C\\+\\+ compiler") as caught:
        envs = dmc2gym.make_vec("walker", "walk", 2, **EXACT)
        env = dmc2gym.make("walker", "walk", seed=1, **EXACT)
    assert len(caught) == 1
    reference = oracle("walker", "walk", 1)
    for each in (env, reference):
        each.reset()
    envs.reset(seed=0)
    expected = flat(reference.step(np.ones(6)))
    assert_close(envs.step(np.ones((2, 6)))[0][1], expected)
    assert_close(env.step(np.ones(6))[0], expected)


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
