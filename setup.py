"""Builds `_kernel`, the renderer's compiled extension. The package's metadata is in setup.cfg."""

from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension
from setuptools import setup

NATIVE = Path("dmc2gym/rendering/builtin/native")

ParallelCompile(max=4).install()
kernel = Pybind11Extension(
    "dmc2gym.rendering.builtin._kernel",
    sources=sorted(map(str, NATIVE.glob("*.cpp"))),
    depends=sorted(map(str, NATIVE.glob("*.h"))),
    cxx_std=17,
    extra_compile_args=[
        "-O3",
        "-ffp-contract=off",  # without fused multiply-adds, every processor rounds alike
        "-fno-math-errno",  # lets a square root be one instruction
        "-pthread",
    ],
    extra_link_args=["-pthread"],
    optional=True,  # without a compiler, state envs and OpenGL still work
)
setup(ext_modules=[kernel])
