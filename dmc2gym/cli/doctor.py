"""`dmc2gym doctor`."""

import platform
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from dmc2gym.cli import options as flags
from dmc2gym.cli import output
from dmc2gym.common.version import VERSION
from dmc2gym.envs.make import make
from dmc2gym.host import gl_backend, versions
from dmc2gym.rendering import builtin

_LIBRARIES = ("dm_control", "mujoco", "gymnasium", "numpy")


class Finding(NamedTuple):
    name: str
    status: str  # "ok"; "note" for what is optional or slow; "failed"
    detail: str
    mend: str | None = None


@click.command("doctor")
@flags.as_json
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Check this installation, and say how to mend what is wrong.

    The status is 1 if the simulator, the built-in renderer or the video encoder fails. OpenGL is
    optional.
    """
    with ThreadPoolExecutor() as threads:
        gl_findings = threads.map(_opengl, gl_backend.backends_of_this_system())
        findings = [
            _check("simulator", _simulator, versions.FIX),
            _check("built-in renderer", _renderer, builtin.FIX),
            _check("video encoder", _encoder, "pip install --force-reinstall imageio-ffmpeg"),
            *gl_findings,
        ]
    installed = {"dmc2gym": VERSION, "python": platform.python_version()}
    installed |= {name: versions.installed(name) for name in _LIBRARIES}
    if as_json:
        output.show_json({"versions": installed, "checks": [each._asdict() for each in findings]})
    else:
        output.show(", ".join(f"{name} {version}" for name, version in installed.items()))
        for each in findings:
            output.show(f"{each.status:<6}  {each.name}: {each.detail}")
            if each.mend:
                output.show(f"{'':<6}  To mend it: {each.mend}")
    context.exit(any(each.status == "failed" for each in findings))


def _check(name: str, trial: Callable[[], str], mend: str) -> Finding:
    try:
        return Finding(name, "ok", trial())
    except Exception as error:  # whatever is broken, the other checks must still run
        # The package's own errors end with the way out, which is shown apart here.
        return Finding(name, "failed", str(error).partition(". To mend it")[0], mend)


def _simulator() -> str:
    with make("cartpole", "balance", renderer="gl") as env:  # so that no renderer is opened
        env.reset()
        env.step([0.0])
    return "MuJoCo and dm_control fit each other, and a task runs"


def _renderer() -> str:
    from dmc2gym.rendering.builtin import _kernel

    return f"compiled, and using its {_kernel.instruction_sets()[0]} kernel"


def _encoder() -> str:
    import imageio_ffmpeg

    from dmc2gym.video.video_file import VideoFile

    with tempfile.TemporaryDirectory() as folder:
        video = VideoFile(Path(folder, "trial.mp4"), 16, 16, 30)
        try:
            video.write(np.zeros((16, 16, 3), np.uint8))
        finally:
            video.finish()
    return f"ffmpeg {imageio_ffmpeg.get_ffmpeg_version()} writes H.264"


def _opengl(backend: str) -> Finding:
    name = f"OpenGL through {backend}"
    if backend == "glfw" and not gl_backend.has_display():
        return Finding(name, "note", "there is no display", "run on a desktop, or under xvfb-run")
    result = gl_backend.probe(backend)
    if result.failure:
        return Finding(
            name, "note", f"unavailable ({result.failure})", gl_backend.FIXES.get(backend)
        )
    if backend == "egl" and result.is_software:
        return Finding(
            name,
            "note",
            f"software only ({result.renderer}), far slower than the built-in renderer",
            "if there is a GPU, install its driver's EGL library, or run Docker with --gpus all",
        )
    return Finding(name, "ok", result.renderer)
