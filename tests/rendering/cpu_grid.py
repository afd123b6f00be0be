"""The GPU's own kernels on the CPU, over the same buffers and launch grids.

It shows that the kernels and all that feeds them are right. It says nothing of the driver, for
which `make test-gpu` runs the same tests on a real card.
"""

import ctypes
import functools
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest

from dmc2gym.rendering import builtin

_MAX_GRID = (2**31 - 1, 65535, 65535)  # as on any card
_MAX_THREADS = 256  # of a block, at the 255 registers that a thread may take
_STALE = 0xA5


class CpuGrid:
    """Takes the place of `driver.Card`."""

    name = "CPU grid"
    stream = 1

    def __init__(self, library):
        self.library = library
        self.memory = {}

    def allocate(self, size):
        assert size > 0
        block = np.full(size, _STALE, np.uint8)
        self.memory[block.ctypes.data] = block
        return block.ctypes.data

    def free(self, address):
        self.memory.pop(address).fill(_STALE)

    def upload(self, values, address):
        self._bytes_at(address, values)[:] = values.reshape(-1).view(np.uint8)

    def download(self, address, values):
        values.reshape(-1).view(np.uint8)[:] = self._bytes_at(address, values)

    def launch(self, kernel, grid, block, arguments):
        assert all(0 < size <= limit for size, limit in zip(grid, _MAX_GRID, strict=True))
        assert 0 < math.prod(block) <= _MAX_THREADS
        shape = np.array([grid, block], np.uint32)
        self.library[f"launch_{kernel}"](shape.ctypes, np.array(arguments, np.uint64).ctypes)

    def order(self, first, then):
        """Each launch is done when it returns."""

    def _bytes_at(self, address, values):
        assert values.flags.c_contiguous
        start = max(start for start in list(self.memory) if start <= address)
        part = self.memory[start][address - start :][: values.nbytes]
        assert len(part) == values.nbytes
        return part


@functools.cache
def _compiled_kernels(folder):
    library = folder / "cpu_grid.so"
    flags = ["-std=c++17", "-O1", "-ffp-contract=off", "-fPIC", "-shared"]
    native = Path(builtin.__file__).with_name("native")
    source = Path(__file__).with_suffix(".cpp")
    subprocess.run(["c++", *flags, "-I", native, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


@pytest.fixture(params=["cpu grid", pytest.param("card", marks=pytest.mark.gpu)])
def gpu(request, monkeypatch, tmp_path_factory):
    """What `renderer="cuda"` draws on in this test."""
    from dmc2gym.rendering.cuda import renderer  # it needs the extension

    if request.param == "cpu grid":
        library = _compiled_kernels(tmp_path_factory.getbasetemp())
        monkeypatch.setattr(renderer, "open_card", lambda index: CpuGrid(library))
    open_gpu = renderer.open_gpu
    yield open_gpu(0)
    open_gpu.cache_clear()
