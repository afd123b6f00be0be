"""Compiling the kernels with NVRTC, which needs no GPU, and keeping the result."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cuda.bindings import nvrtc

from dmc2gym.host import cache
from dmc2gym.rendering import builtin
from dmc2gym.rendering.cuda import GpuError

SOURCE_FOLDER = Path(builtin.__file__).with_name("native")
KERNELS = SOURCE_FOLDER / "gpu" / "kernels.cu"
_OPTIONS = (
    "--std=c++17",
    "--device-as-default-execution-space",
    # These four give the arithmetic of IEEE 754, and so the CPU's bytes.
    "--fmad=false",
    "--ftz=false",
    "--prec-div=true",
    "--prec-sqrt=true",
)


def version() -> tuple[int, int]:
    """NVRTC's, which is a version of CUDA."""
    try:
        major, minor = _checked(nvrtc.nvrtcVersion())
    except RuntimeError as error:
        raise GpuError("NVRTC is not installed", 'run pip install ".[cuda]" in a clone') from error
    return major, minor


def machine_code(architecture: int) -> bytes:
    """The kernels for cards of a compute capability, such as 90. A later call reads the cache."""
    known = _checked(nvrtc.nvrtcGetSupportedArchs())[0]
    if architecture not in known:
        is_old = architecture < min(known)
        raise GpuError(
            f"NVRTC {version()[0]}.{version()[1]} has no code for cards of type sm_{architecture}",
            'use a newer card, or renderer="builtin"' if is_old else "upgrade nvidia-cuda-nvrtc",
        )
    name = f"kernels-sm_{architecture}-{_fingerprint()}.bin"
    code = cache.read(name)
    if code is None:
        code = _compile(f"sm_{architecture}", nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
        cache.keep(name, code, "compile the GPU's kernels")
    return code


def ptx(architecture: int) -> str:
    """The kernels in NVIDIA's assembly language, which shows what arithmetic they use."""
    code = _compile(f"compute_{architecture}", nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    return code.rstrip(b"\0").decode()


def _fingerprint() -> str:
    """Of all that the code depends on."""
    digest = hashlib.sha256(repr((version(), _OPTIONS)).encode())
    for folder in ("flat", "shading", "gpu"):
        for path in sorted((SOURCE_FOLDER / folder).iterdir()):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:32]


def _compile(target: str, size_of: Callable[..., Any], copy: Callable[..., Any]) -> bytes:
    """`size_of` and `copy` are NVRTC's functions for the kind of output that is wanted."""

    def fetch(size_of: Callable[..., Any], copy: Callable[..., Any]) -> bytes:
        output = bytearray(_checked(size_of(program))[0])
        _checked(copy(program, output))
        return bytes(output)

    options = [*_OPTIONS, f"--gpu-architecture={target}", f"--include-path={SOURCE_FOLDER}"]
    source = KERNELS.read_bytes()
    (program,) = _checked(nvrtc.nvrtcCreateProgram(source, KERNELS.name.encode(), 0, [], []))
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(os.fsencode, options)])
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = fetch(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog).rstrip(b"\0")
            raise GpuError(
                f"NVRTC can't compile the kernels ({log.decode(errors='replace').strip()})",
                "reinstall dmc2gym with its cuda extra",
            )
        return fetch(size_of, copy)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _checked(results: tuple[Any, ...]) -> tuple[Any, ...]:
    """NVIDIA's bindings return a status, and then the results."""
    if results[0] != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise GpuError(f"NVRTC failed with {results[0].name}", "reinstall nvidia-cuda-nvrtc")
    return results[1:]
