"""The built-in renderer's frames, drawn on an NVIDIA GPU.

The CPU gathers each env's record as it does for its own drawing, and `renderer` sends them in
parcels. `compiling` builds the kernels from the CPU's own shading source, and `gpu` launches them.
Only `driver` needs a GPU: the tests run all the rest, and the kernels too, on the CPU.

Only `compiling` and `driver` import NVIDIA's packages.
"""

import contextlib
import contextvars
from collections.abc import Iterator

import numpy as np

# Of a frame on a GPU. No picture has this dtype, so it tells the two apart.
ADDRESS = np.dtype(np.uint64)
WAY_OUT = 'use renderer="builtin", which gives the same frames'

# The index of the GPU on which the caller wants its frames, or None for the host.
wanted_card = contextvars.ContextVar[int | None]("wanted_card", default=None)


class GpuError(RuntimeError):
    """The GPU can't draw. The message gives the cause and the way out."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f'renderer="cuda" can\'t draw: {self.cause}. To fix it: {self.fix}.'


def forked() -> GpuError:
    return GpuError(
        "CUDA doesn't survive fork, and the parent process had already started it",
        f"start workers with multiprocessing's 'spawn' or 'forkserver' method, or {WAY_OUT}",
    )


@contextlib.contextmanager
def frames_stay_on(card: int | None) -> Iterator[None]:
    """For a framework's env, around its calls to the envs underneath.

    With `renderer="cuda"`, envs that are made in this block draw on that GPU. Their observations
    in such a block hold the frames' addresses in place of pictures, which are good until the next
    step or reset. `GpuStacks.join` puts the pictures into the framework's array.
    """
    token = wanted_card.set(card)
    try:
        yield
    finally:
        wanted_card.reset(token)
