"""The renderer that draws on a GPU."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from dmc2gym.common import errors, extras
from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.rendering import cuda
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
from dmc2gym.rendering.cuda import trial
from dmc2gym.rendering.cuda.gpu import Buffer, Gpu, GpuFrames
from dmc2gym.rendering.scenery import Scenery
from dmc2gym.rendering.view import View
from dmc2gym.sim.simulator import Simulator

if TYPE_CHECKING:
    from dmc2gym.rendering.cuda.driver import Card

# The GPU draws one parcel while the threads gather the next. It also bounds the memory.
_PARCEL_PIXELS = 512 * 84 * 84
_MAX_PARCEL_FRAMES = 512
_FRAMES_COMPARED = 2
_GROWTH_LIMIT = 256 << 20  # bytes of texels; the store grows past it only if one parcel needs more
_FIRST = np.zeros(1, np.int32)

# Has the built-in renderer draw, and returns its frames. Those that a parcel takes stay blank.
Draw = Callable[[], Array]


def open_card(index: int) -> "Card":
    with extras.needs("cuda", 'renderer="cuda"'):
        from dmc2gym.rendering.cuda.driver import Card
    return Card(index)


@functools.cache
def open_gpu(index: int) -> Gpu:
    """That GPU, once it has drawn the trial's scenes with the CPU's bytes."""
    gpu = Gpu(index, open_card(index))
    renderer = CudaRenderer(gpu, num_threads=1)
    for model, data, view in trial.shots():
        renderer.render_one(model, data, view)  # as the first of its view, it is compared
    renderer.close()
    return gpu


class CudaRenderer:
    """A `Renderer` with the bytes of the built-in one.

    It compares its first frames of each view with that one's, and raises `GpuError` if they differ.

    Args:
        gpu: From `open_gpu`.
        num_threads: How many gather the scenes, and draw those that have triangles.
    """

    def __init__(self, gpu: Gpu, num_threads: int | None) -> None:
        gpu.check_not_forked()
        self.gpu = gpu
        self._parcel = _kernel.Parcel()
        self._builtin = BuiltinRenderer(num_threads, self._parcel)
        self._jobs = Buffer(gpu)
        self._texels = Buffer(gpu)
        self._free_texel_bytes = 0  # at the end of that store
        self._scratch: tuple[View, GpuFrames] | None = None
        self._compared: set[View] = set()
        self._has_warned = False

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """See `Renderer.render`."""
        if not rows:
            return view.empty_frames(0)
        target = self._scratch_for(view, len(rows))
        slots = np.arange(len(rows), dtype=np.int32)
        self.render_on_gpu(simulator, rows, view, target, slots)
        return target.download(len(rows))

    def render_into(
        self, simulator: Simulator, rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        """See `Renderer.render_into`."""
        frames[slots] = self.render(simulator, rows.tolist(), view)

    def render_on_gpu(
        self, simulator: Simulator, rows: list[int], view: View, target: GpuFrames, slots: Array
    ) -> None:
        """Queue the drawing of the env `rows[i]` into `slots[i]`, which are contiguous int32."""

        def draw_of(part: slice) -> Draw:
            return lambda: self._builtin.render(simulator, rows[part], view)

        if view not in self._compared and rows:
            self._compare(draw_of(slice(_FRAMES_COMPARED)), view)
        size = int(np.clip(_PARCEL_PIXELS // (view.height * view.width), 1, _MAX_PARCEL_FRAMES))
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            self._send(draw_of(part), target, slots[part])

    def render_one(
        self, model: MjModel, data: MjData, view: View, mjv_scene: mujoco.MjvScene | None = None
    ) -> Array:
        """See `BuiltinRenderer.render_one`."""

        def draw() -> Array:
            return self._builtin.render_one(model, data, view, mjv_scene)[None]

        if view not in self._compared:
            self._compare(draw, view)
        target = self._scratch_for(view, 1)
        self._send(draw, target, _FIRST)
        return target.download(1)[0]

    def painter(self, simulator: Simulator, view: View) -> None:
        """See `Renderer.painter`. Launches come from Python."""

    def set_scenery(self, scenery: Scenery | None) -> None:
        """See `Renderer.set_scenery`."""
        self._builtin.set_scenery(scenery)
        self._compared.clear()

    def check_textures(self) -> None:
        """See `Renderer.check_textures`."""
        self._builtin.check_textures()

    def close(self) -> None:
        """See `Renderer.close`."""
        self._builtin.close()
        self._scratch = None
        self._forget_textures()
        self._texels.release()
        self._jobs.release()

    def _scratch_for(self, view: View, count: int) -> GpuFrames:
        """For frames that go back to the host."""
        layout = view._replace(camera=0)
        if self._scratch is None or self._scratch[0] != layout or self._scratch[1].count < count:
            self._scratch = None  # which frees it first
            self._scratch = (layout, GpuFrames(self.gpu, view, count))
        return self._scratch[1]

    def _compare(self, draw: Draw, view: View) -> None:
        expected = draw()
        target = GpuFrames(self.gpu, view, len(expected))
        self._send(draw, target, np.arange(len(expected), dtype=np.int32))
        if target.download(len(expected)).tobytes() != expected.tobytes():
            raise cuda.GpuError(
                f"the {self.gpu.card.name} draws other bytes than the CPU, in {view.mode!r} mode",
                'use renderer="builtin", and please report the card and its driver',
            )
        self._compared.add(view)

    def _send(self, draw: Draw, target: GpuFrames, slots: Array) -> None:
        """Queue the frames of `draw` for `slots`."""
        self._parcel.open(len(slots))
        try:
            frames = draw()
            jobs, is_taken = self._seal(frames, slots)
        finally:
            self._parcel.close()
        if is_taken.any():
            target.draw(self._jobs.fill(jobs), int(is_taken.sum()))
        if not is_taken.all():
            self._warn_of_triangles()
            target.upload(frames[~is_taken], slots[~is_taken])

    def _seal(self, frames: Array, slots: Array) -> tuple[Array, Array]:
        """Send the textures that the GPU lacks. Return the jobs, and which frames they are."""
        needed, unsent = self._parcel.texel_bytes()
        store = self._texels
        if unsent > self._free_texel_bytes:  # start afresh, as footage has it do now and then
            self._forget_textures()
            store.reserve(max(2 * needed, min(2 * store.size, _GROWTH_LIMIT)))
            self._free_texel_bytes = store.size

        address = store.address + store.size - self._free_texel_bytes
        try:
            jobs, texels, is_taken = self._parcel.seal(frames, slots, address)
            if len(texels):
                self.gpu.card.upload(texels, address)
            self._free_texel_bytes -= len(texels)
        except BaseException:  # the parcel may count some as sent that are not
            self._forget_textures()
            raise
        return jobs, is_taken

    def _forget_textures(self) -> None:
        self._parcel.forget_textures()
        self._free_texel_bytes = 0

    def _warn_of_triangles(self) -> None:
        if not self._has_warned:
            errors.warn(
                "The GPU doesn't draw meshes, skins or height fields, so the CPU draws frames "
                'that have any, and sends them over. renderer="builtin" is no slower for those.',
                errors.SlowPathWarning,
            )
            self._has_warned = True  # only now, since a filter may make the warning an error
