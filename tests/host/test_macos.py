"""What the package does on macOS, with fakes for the platform and its libraries."""

import concurrent.futures
import sys
import threading
import types

import pytest

from dmc2gym.cli import view
from dmc2gym.host import gl_backend
from dmc2gym.rendering import gl_thread
from dmc2gym.rendering.window import Window


@pytest.fixture(autouse=True)
def broken_backends(monkeypatch):
    """A Mac on which every backend works, but those that a test adds to this set."""
    broken = set()

    def probe(backend):
        return gl_backend.Probe(failure="broken" if backend in broken else None)

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(gl_backend, "probe", probe)
    monkeypatch.delenv("MUJOCO_GL", raising=False)
    return broken


def on_another_thread(call):
    with concurrent.futures.ThreadPoolExecutor() as threads:
        return threads.submit(call).result()


def test_cgl_comes_first_and_dm_control_gets_glfw(broken_backends):
    assert gl_backend.working_backend() == "cgl"
    assert gl_backend.backend_for_dm_control() == "glfw"
    broken_backends.add("cgl")
    assert gl_backend.working_backend() == "glfw"
    broken_backends.add("glfw")
    with pytest.raises(RuntimeError, match='renderer="builtin"') as caught:
        gl_backend.working_backend()
    assert "apt-get" not in str(caught.value)


def test_glfws_context_is_made_on_the_main_thread_and_used_on_another(monkeypatch):
    threads = []

    class Context:
        def __init__(self, width, height):
            threads.append(threading.current_thread())

        def make_current(self):
            threads.append(threading.current_thread())

    monkeypatch.setenv("MUJOCO_GL", "glfw")
    monkeypatch.setitem(sys.modules, "mujoco.glfw", types.SimpleNamespace(GLContext=Context))
    monkeypatch.setattr(gl_thread, "_offscreen_thread", {})
    monkeypatch.setattr(gl_thread, "_offscreen_context", {})
    monkeypatch.setattr(gl_thread.forks, "note_gl_started", lambda: None)
    with pytest.raises(RuntimeError, match="only on the main thread"):
        on_another_thread(gl_thread.offscreen)
    thread = gl_thread.offscreen()
    assert threads == [threading.main_thread(), thread.run(threading.current_thread)]
    thread.stop()


def test_a_window_is_refused_off_the_main_thread(monkeypatch):
    monkeypatch.setitem(sys.modules, "glfw", types.SimpleNamespace())
    window = Window("title", seconds_per_frame=0)
    with pytest.raises(RuntimeError, match="only on the main thread"):
        on_another_thread(lambda: window.show(None, None, camera=0))


def test_the_viewer_needs_mjpython_under_which_our_own_windows_cannot_open(monkeypatch):
    with pytest.raises(RuntimeError, match="mjpython -m dmc2gym view"):
        view._check_display()
    monkeypatch.setitem(sys.modules, "mujoco.viewer", types.SimpleNamespace(_MJPYTHON=object()))
    view._check_display()
    assert not gl_backend.thread_may_open_windows()
