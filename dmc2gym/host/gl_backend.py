"""Finding an OpenGL backend that works.

Each candidate is tried in a subprocess: a failed MuJoCo context can abort the interpreter, and
PyOpenGL binds to the first platform that it is asked for.
"""

import functools
import os
import subprocess
import sys
from typing import NamedTuple

from dmc2gym.host import forks

_HEADLESS = ("egl", "osmesa")
_OFF = ("off", "disable", "disabled", "false", "0")
_PROBE_SECONDS = 120
_PROBE = """
import importlib, os, sys
sys.path[:] = sys.argv[2:]
def fail(kind, error, trace):  # leaves at once, since a broken context fails again as it is freed
    print(kind.__name__, error, sep=": ", file=sys.stderr, flush=True)
    os._exit(1)
sys.excepthook = fail
import mujoco
context = importlib.import_module("mujoco." + sys.argv[1]).GLContext(16, 16)
context.make_current()
model = mujoco.MjModel.from_xml_string("<mujoco/>")
mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
from OpenGL import GL
print(GL.glGetString(GL.GL_RENDERER).decode(), flush=True)
os._exit(0)
"""
_SOFTWARE = ("llvmpipe", "softpipe", "swrast", "swiftshader")

FIXES = {  # on Debian or Ubuntu
    "egl": "apt-get install libegl1 libopengl0 libgl1-mesa-dri",
    "osmesa": "apt-get install libosmesa6",
    "glfw": "apt-get install libgl1 libglx-mesa0 libgl1-mesa-dri",
}


class Probe(NamedTuple):
    renderer: str = ""  # the driver's name for what draws
    failure: str | None = None

    @property
    def is_software(self) -> bool:
        return any(name in self.renderer.lower() for name in _SOFTWARE)


def has_display() -> bool:
    if sys.platform != "linux":
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def is_named() -> bool:
    """Whether the user's `MUJOCO_GL` asks for OpenGL."""
    return _setting() not in ("", *_OFF)


def working_backend() -> str:
    """The backend that `MUJOCO_GL` names, or else the first that works on this machine."""
    forks.check_gl_is_usable()
    setting = _setting()
    if setting in _OFF:
        raise RuntimeError(f"MUJOCO_GL={setting} turns OpenGL off. Unset it to render with OpenGL.")
    failures = []
    for backend in _candidates(setting):
        failure = probe(backend).failure
        if failure is None:
            return backend
        failures.append(f"\n  {backend}: {failure}")
    advice = f"Unset MUJOCO_GL={setting} to try the other backends. " if setting else ""
    raise RuntimeError(
        f"No OpenGL backend works here. Tried:{''.join(failures)}\n{advice}"
        f"On Debian or Ubuntu: {FIXES['egl']} (EGL), or {FIXES['osmesa']} (OSMesa)."
    )


def backends_of_this_system() -> list[str]:
    """In the order of preference."""
    return {"linux": ["egl", "glfw", "osmesa"], "darwin": ["cgl"]}.get(sys.platform, ["glfw"])


def probe(backend: str) -> Probe:
    platform = os.environ.get("PYOPENGL_PLATFORM", backend)  # a backend sets it to its own name
    return _probe(backend, platform, *map(os.environ.get, ("MUJOCO_EGL_DEVICE_ID", "DISPLAY")))


def _setting() -> str:
    return os.environ.get("MUJOCO_GL", "").strip().lower()


def _candidates(setting: str) -> list[str]:
    if setting in (*_HEADLESS, "glfw", "cgl"):
        return [setting]
    if setting not in ("", "glx", "wgl", "on", "enable", "enabled", "true", "1"):
        raise RuntimeError(
            f"MUJOCO_GL={setting} is no backend. Use egl, osmesa or glfw, or unset it."
        )
    if sys.platform != "linux":
        return backends_of_this_system()
    platform = os.environ.get("PYOPENGL_PLATFORM", "").lower()
    if platform in _HEADLESS:
        return [platform]
    if not has_display():
        return list(_HEADLESS)
    # Once imported, PyOpenGL is tied to the windowing platform.
    return ["glfw"] if "OpenGL.platform" in sys.modules else backends_of_this_system()


@functools.cache
def _probe(backend: str, *variables: str | None) -> Probe:
    """`variables` only key the cache."""
    try:
        result = subprocess.run(
            [sys.executable, "-c", _PROBE, backend, *map(str, sys.path)],
            env=os.environ | {"MUJOCO_GL": "off"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Probe(failure=f"no answer in {_PROBE_SECONDS} s")
    if result.returncode == 0:
        return Probe(renderer=result.stdout.strip().rpartition("\n")[2])
    lines = result.stderr.strip().splitlines()
    return Probe(failure=lines[-1] if lines else f"exit status {result.returncode}")
