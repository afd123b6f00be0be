"""Which backends are tried. A stand-in for PyOpenGL makes each fail, so none need be installed."""

import sys

import pytest

from dmc2gym.host import gl_backend
from tests.support import run_python

RENDER = """
import dmc2gym
env = dmc2gym.make("cartpole", "balance", renderer="gl")
env.reset()
env.render()
"""


@pytest.mark.parametrize(
    ("variables", "tried"),
    [
        ({}, ["egl", "osmesa"]),
        ({"MUJOCO_GL": " OSMesa"}, ["osmesa"]),
        ({"PYOPENGL_PLATFORM": "osmesa"}, ["osmesa"]),
    ],
)
def test_the_users_variables_narrow_the_search(tmp_path, variables, tried):
    (tmp_path / "OpenGL.py").write_text("raise ImportError('no library')")
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r})" + RENDER
    error = run_python(code, status=1, **variables).stderr.rpartition("Tried:")[2]
    failures = [line.strip() for line in error.splitlines() if line.startswith("  ")]
    assert failures == [f"{backend}: ImportError: no library" for backend in tried]


@pytest.mark.parametrize(
    ("setting", "words"),
    [("off", "MUJOCO_GL=off turns OpenGL off"), ("elg", "MUJOCO_GL=elg is no backend")],
)
def test_a_setting_that_names_no_backend(setting, words):
    assert words in run_python(RENDER, status=1, MUJOCO_GL=setting).stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("glfw", "egl", "expected"),
    [("a GPU", "a GPU", "glfw"), ("llvmpipe", "llvmpipe", "glfw"), ("llvmpipe", "a GPU", "egl")],
)
def test_a_display_is_used_unless_only_egl_reaches_a_gpu(glfw, egl, expected, monkeypatch):
    renderers = {"glfw": glfw, "egl": egl}
    monkeypatch.setattr(gl_backend, "probe", lambda backend: gl_backend.Probe(renderers[backend]))
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    monkeypatch.delenv("PYOPENGL_PLATFORM", raising=False)
    monkeypatch.delitem(sys.modules, "OpenGL.platform", raising=False)
    assert gl_backend.working_backend() == expected
