"""A GPU's memory, and the launches of its two kernels in `native/gpu/kernels.cu`."""

import math
import weakref
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import forks
from dmc2gym.rendering import cuda
from dmc2gym.rendering.view import View

if TYPE_CHECKING:
    from dmc2gym.rendering.cuda.driver import Card

# A warp draws a patch of pixels, and a block has some such patches.
_PATCH_WIDTH = 8
_PATCH_HEIGHT = 4
_PATCHES_IN_BLOCK = 4
_THREADS_COPYING_A_FRAME = 256
_WORD_BYTES = 4


class Gpu:
    """A card, for as long as this process is the one that opened it."""

    def __init__(self, index: int, card: "Card") -> None:
        self.index = index
        self._card = card
        self._generation = forks.generation

    @property
    def card(self) -> "Card":
        self.check_not_forked()
        return self._card

    def check_not_forked(self) -> None:
        if self._generation != forks.generation:
            raise cuda.forked()

    def free(self, address: int) -> None:
        if self._generation == forks.generation:  # else the memory is the parent's
            self._card.free(address)


class Buffer:
    """Some memory on a GPU, which is freed with this object.

    Attributes:
        address: Of its first byte. It may change when it grows.
        size: In bytes.
    """

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._free: weakref.finalize[[int], Buffer] | None = None
        self.address = 0
        self.size = 0

    def reserve(self, size: int) -> None:
        """Make it at least that large. If it has to grow, its contents are lost."""
        if size <= self.size:
            return
        self.release()
        self.address = self._gpu.card.allocate(size)
        self._free = weakref.finalize(self, self._gpu.free, self.address)
        self._free.atexit = False  # the driver may have shut down by then
        self.size = size

    def fill(self, values: Array) -> int:
        """Make it hold a contiguous array, and return its address."""
        if values.nbytes > self.size:
            self.reserve(2 * values.nbytes)  # the next is seldom of just the same size
        self._gpu.card.upload(values, self.address)
        return self.address

    def release(self) -> None:
        self.size = 0
        if self._free is not None:
            self._free()


class _Spread(NamedTuple):
    """How `copy_frames` spreads a frame over its target. That kernel explains the fields."""

    unit_bytes: int
    frame_units: int
    run_units: int
    run_stride: int
    unit_stride: int


class GpuFrames:
    """Frames on a GPU, laid out as `view.empty_frames(count)`. A slot is the index of one."""

    def __init__(self, gpu: Gpu, view: View, count: int) -> None:
        self.count = count
        self.gpu = gpu
        self._view = view
        self._example = view.empty_frames(1)[0]
        self._frames = Buffer(gpu)
        self._frames.reserve(count * self._example.nbytes)
        self._moves = Buffer(gpu)
        self._staged = Buffer(gpu)  # on the way from the host, or to it

        unit_bytes = 1 if self._example.nbytes % _WORD_BYTES else _WORD_BYTES
        units = self._example.nbytes // unit_bytes
        self._as_it_is = _Spread(unit_bytes, units, units, 0, 1)

    def addresses(self, slots: Array) -> Array:
        return (self._frames.address + slots.astype(int) * self._example.nbytes).astype(
            cuda.ADDRESS
        )

    def draw(self, jobs_address: int, num_jobs: int) -> None:
        """Queue the drawing of a sealed parcel."""
        view = self._view
        patches = math.ceil(view.width / _PATCH_WIDTH) * math.ceil(view.height / _PATCH_HEIGHT)
        grid = (math.ceil(patches / _PATCHES_IN_BLOCK), num_jobs, 1)
        block = (_PATCH_WIDTH, _PATCH_HEIGHT, _PATCHES_IN_BLOCK)
        self.gpu.card.launch("draw_frames", grid, block, [jobs_address, self._frames.address])

    def upload(self, frames: Array, slots: Array) -> None:
        """Put `frames[i]` in `slots[i]`."""
        self._staged.reserve(frames.nbytes)
        staged = self._staged.fill(np.ascontiguousarray(self._as_stored(frames)))
        sources = staged + np.arange(len(slots)) * self._example.nbytes
        starts = slots.astype(int) * self._as_it_is.frame_units
        self._send_moves(sources, starts)
        self._launch_copy(len(slots), self._frames.address, self._as_it_is)

    def download(self, count: int) -> Array:
        """The first `count` frames."""
        frames = self._view.empty_frames(count)
        self.gpu.card.download(self._frames.address, self._as_stored(frames))
        return frames

    def join(self, addresses: Array, channels_first: bool, target: int, stream: int) -> None:
        """Join frames along their channel axis, into a contiguous array on the GPU.

        Args:
            addresses: (stacks, length): the frames of each stack. They may be among other
                `GpuFrames` of the same layout, as in a mixed batch.
            channels_first: The layout of the array.
            target: The address of its first byte.
            stream: That of the array's owner. Its later work waits for the join.
        """
        card = self.gpu.card
        pixels = self._view.height * self._view.width
        numbers = self._example.size  # in a frame
        channels = numbers // pixels
        stacks, ages = np.indices(addresses.shape)
        length = addresses.shape[1]

        if channels_first and (self._view.planar or channels == 1):
            spread = self._as_it_is
            starts = (stacks * length + ages) * spread.frame_units
        elif channels_first:  # each pixel's channels go to planes of their own
            spread = _Spread(self._example.itemsize, numbers, channels, 1, pixels)
            starts = (stacks * length + ages) * numbers
        else:  # each pixel's channels follow those of the older frames
            spread = _Spread(self._example.itemsize, numbers, channels, channels * length, 1)
            starts = stacks * length * numbers + ages * channels

        self._send_moves(addresses, starts)
        card.order(stream, card.stream)  # its earlier work may still be using that memory
        self._launch_copy(addresses.size, target, spread)
        card.order(card.stream, stream)

    def join_on_host(self, addresses: Array, channels_first: bool, joined: Array) -> None:
        """As `join`, into a contiguous array of the host's."""
        card = self.gpu.card
        self._staged.reserve(joined.nbytes)
        self.join(addresses, channels_first, self._staged.address, card.stream)
        card.download(self._staged.address, joined)

    def release(self) -> None:
        """Free its memory now."""
        for buffer in (self._frames, self._moves, self._staged):
            buffer.release()

    def _as_stored(self, frames: Array) -> Array:
        return frames.transpose(0, 3, 1, 2) if self._view.planar else frames

    def _send_moves(self, sources: Array, starts: Array) -> None:
        moves = np.empty((*sources.shape, 2), np.uint64)
        moves[..., 0] = sources
        moves[..., 1] = starts
        self._moves.fill(moves)

    def _launch_copy(self, count: int, target: int, spread: _Spread) -> None:
        block = (_THREADS_COPYING_A_FRAME, 1, 1)
        arguments = [self._moves.address, target, *spread]
        self.gpu.card.launch("copy_frames", (count, 1, 1), block, arguments)
