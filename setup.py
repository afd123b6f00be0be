"""Builds the two compiled extensions. The package's metadata is in setup.cfg."""

import os
from pathlib import Path

from pybind11.setup_helpers import ParallelCompile, Pybind11Extension, has_flag
from setuptools import setup
from setuptools.command.build_ext import build_ext

# The checks in scripts/ build the package many times, and lower this to be done sooner.
OPTIMIZATION = os.environ.get("DMC2GYM_OPTIMIZATION", "-O3")

# Without a compiler, Python takes the steps and OpenGL draws. A wheel or an image must not do that.
MUST_COMPILE = bool(os.environ.get("DMC2GYM_MUST_COMPILE"))

# Without these, GCC copies a struct of vectors in pieces of 16 bytes, and the next load of a whole
# vector stalls. They only raise a limit, so they suit any x86 processor.
WIDE_MOVES = ["-mmove-max=512", "-mstore-max=512"]


class BuildExtensions(build_ext):
    def build_extension(self, extension):
        if all(has_flag(self.compiler, flag) for flag in WIDE_MOVES):
            extension.extra_compile_args += WIDE_MOVES
        super().build_extension(extension)


def extension(name):
    """From the folder `native` beside it."""
    native = Path(*name.split(".")).with_name("native")
    return Pybind11Extension(
        name,
        sources=sorted(map(str, native.rglob("*.cpp"))),
        depends=sorted(map(str, native.rglob("*.h"))),
        include_dirs=[str(native)],
        cxx_std=17,
        extra_compile_args=[
            OPTIMIZATION,
            "-ffp-contract=off",  # without fused multiply-adds, every processor rounds alike
            "-fno-math-errno",  # lets a square root be one instruction
            "-pthread",
        ],
        extra_link_args=["-pthread"],
        optional=not MUST_COMPILE,
    )


ParallelCompile(max=4).install()
setup(
    cmdclass={"build_ext": BuildExtensions},
    ext_modules=[
        extension("dmc2gym.rendering.builtin._kernel"),
        extension("dmc2gym.sim.compiled._stepper"),
    ],
)
