"""`dmc2gym doctor`."""

import contextlib
import platform
import re
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

import click
import numpy as np

from dmc2gym.cli import flags, output
from dmc2gym.common.errors import SlowPathWarning
from dmc2gym.common.version import VERSION
from dmc2gym.envs.factory import make_vec_for
from dmc2gym.envs.make import make
from dmc2gym.host import gl_backend, versions
from dmc2gym.rendering import builtin, cuda

_LIBRARIES = ("dm_control", "mujoco", "gymnasium", "numpy")
_ENCODER_FIX = "pip install --force-reinstall imageio-ffmpeg"
# How the package's own errors begin their advice, which a finding shows on a line of its own.
_START_OF_ADVICE = re.compile(r"\. To \w+ it")


class _Finding(NamedTuple):
    name: str
    status: Literal["ok", "note", "failed"]  # "note" is for what is optional, or only slow
    detail: str
    fix: str | None = None


@click.command("doctor")
@flags.as_json
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Check this installation, and say how to fix what is wrong.

    The status is 1 if the simulator, the compiled step, the built-in renderer or the video encoder
    fails. OpenGL and the GPU are optional.
    """
    findings = _run_checks()
    installed = {"dmc2gym": VERSION, "python": platform.python_version()}
    installed |= {name: versions.installed(name) for name in _LIBRARIES}
    if as_json:
        checks = [finding._asdict() for finding in findings]
        output.show_json({"versions": installed, "checks": checks})
    else:
        output.show(", ".join(f"{name} {version}" for name, version in installed.items()))
        for finding in findings:
            output.show(f"{finding.status:<6}  {finding.name}: {finding.detail}")
            if finding.fix:
                output.show(f"{'':<6}  To fix it: {finding.fix}")
    has_failed = any(finding.status == "failed" for finding in findings)
    context.exit(1 if has_failed else 0)


def _run_checks() -> list[_Finding]:
    # Each OpenGL backend is tried in a subprocess, so those can run beside the other checks.
    with ThreadPoolExecutor() as threads:
        opengl_findings = threads.map(_check_opengl, gl_backend.backends_of_this_system())
        # This goes first, since a process is told of a slow path only once.
        compiled_step = _check("compiled step", _try_compiled_step, builtin.FIX)
        simulator = _check("simulator", _try_simulator, versions.FIX)
        if simulator.status == "failed":
            compiled_step = _Finding(compiled_step.name, "note", "it needs the simulator")
        elif _objection("step"):
            compiled_step = compiled_step._replace(status="note", fix=versions.FIX)
        renderer = _check("built-in renderer", _try_renderer, builtin.FIX)
        if simulator.status == renderer.status == "ok" and (objection := _objection("scene")):
            renderer = _Finding(renderer.name, "failed", objection, versions.FIX)
        return [
            simulator,
            compiled_step,
            renderer,
            _check("video encoder", _try_encoder, _ENCODER_FIX),
            _check_gpu(),
            *opengl_findings,
        ]


def _check(name: str, attempt: Callable[[], str], fix: str) -> _Finding:
    """`attempt` says what works, or raises. It does its own imports, since those may fail too."""
    try:
        return _Finding(name, "ok", attempt())
    except Exception as error:  # whatever is broken, the other checks must still run
        symptom = _START_OF_ADVICE.split(str(error))[0]
        return _Finding(name, "failed", symptom, fix)


def _try_simulator() -> str:
    # With "gl", nothing is opened until a frame is drawn, so a broken renderer can't fail this.
    with make("cartpole", "balance", renderer="gl") as env:
        env.reset()
        env.step([0.0])
    return "MuJoCo and dm_control fit each other, and a task runs"


def _try_compiled_step() -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("error", SlowPathWarning)
        envs = make_vec_for("next_step", "cartpole", "balance", 2, {"renderer": "gl"})
        with contextlib.closing(envs):
            envs.reset()
            envs.step(np.zeros((2, 1)))
    return "a batch steps in C++"


def _objection(part: Literal["step", "scene"]) -> str | None:
    from dmc2gym.host import trust  # on use, since it loads MuJoCo

    return trust.objection(part)


def _try_renderer() -> str:
    from dmc2gym.rendering.builtin import _kernel

    return f"compiled, and using its {_kernel.instruction_sets()[0]} kernel"


def _try_encoder() -> str:
    import imageio_ffmpeg

    from dmc2gym.video.video_file import VideoFile

    with tempfile.TemporaryDirectory() as folder:
        video = VideoFile(Path(folder, "trial.mp4"), 16, 16, 30)
        try:
            video.write(np.zeros((16, 16, 3), np.uint8))
        finally:
            video.finish()
    return f"ffmpeg {imageio_ffmpeg.get_ffmpeg_version()} writes H.264"


def _check_gpu() -> _Finding:
    name = "CUDA renderer"
    try:
        from dmc2gym.rendering import choice  # on use, since it loads MuJoCo

        card = choice.make_cuda(num_threads=1).gpu.card
    except cuda.GpuError as error:
        return _Finding(name, "note", error.cause, error.fix)
    except ImportError as error:
        lacks_extra = (error.name or "").startswith("cuda")
        return _Finding(name, "note", str(error) if lacks_extra else "it needs the checks above")
    except Exception as error:
        return _Finding(name, "note", str(error))
    return _Finding(name, "ok", f"the {card.name} draws the CPU's bytes")


def _check_opengl(backend: str) -> _Finding:
    name = f"OpenGL through {backend}"
    if backend == "glfw" and not gl_backend.has_display():
        return _Finding(name, "note", "there is no display", "run on a desktop, or under xvfb-run")
    probe = gl_backend.probe(backend)
    if probe.failure:
        fix = gl_backend.FIXES.get(backend)
        return _Finding(name, "note", f"unavailable ({probe.failure})", fix)
    if backend == "egl" and probe.is_software:
        return _Finding(
            name,
            "note",
            f"software only ({probe.renderer}), far slower than the built-in renderer",
            "if there is a GPU, install its driver's EGL library, or run Docker with --gpus all",
        )
    return _Finding(name, "ok", probe.renderer)
