"""The built-in renderer."""

import collections

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import resources
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.rendering.builtin.batch_drawer import BatchDrawer
from dmc2gym.rendering.builtin.converter import SceneConverter
from dmc2gym.rendering.model_cache import ModelCache
from dmc2gym.rendering.scenery import Pictures, Scenery
from dmc2gym.rendering.view import CannotDraw, View
from dmc2gym.sim.simulator import DrawableBatch, Painter, Simulator

_SCENES_PER_THREAD = 16  # held at once, which bounds the memory: a terrain's takes 0.2 MB
_PIXELS_WORTH_THREADS = 256 * 256
_FIRST = np.zeros(1, np.int32)


class BuiltinRenderer:
    """A `Renderer` that traces rays on the CPU.

    Args:
        num_threads: How many threads draw. With None, a small frame gets one, and a large frame
            gets every usable CPU.
        parcel: For a GPU's renderer. While it is open, it takes scenes in place of their being
            drawn.
    """

    def __init__(self, num_threads: int | None, parcel: _kernel.Parcel | None = None) -> None:
        self._parcel = parcel
        self._num_threads = num_threads
        self._instruction_set = _kernel.instruction_sets()[0]
        self._converters = ModelCache(SceneConverter)
        # By camera, since cameras that take turns would evict each other's.
        self._backgrounds = collections.defaultdict[int, _kernel.BackgroundCache](
            _kernel.BackgroundCache
        )
        self._scenery: Scenery | None = None
        self._kernel_scenery: _kernel.Scenery | None = None
        self._batch_drawer: BatchDrawer | None = None

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """See `Renderer.render`."""
        frames = view.empty_frames(len(rows))
        if len(rows) == 1:  # a single env's frame is too quick to spare a sort
            self.render_into(simulator, np.array(rows, np.int32), view, frames, _FIRST)
            return frames
        slots = np.argsort(rows).astype(np.int32)
        self.render_into(simulator, np.array(rows, np.int32)[slots], view, frames, slots)
        return frames

    def render_into(
        self, simulator: Simulator, rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        """See `Renderer.render_into`.

        Raises:
            CannotDraw: A scene has a feature that only OpenGL draws.
        """
        batch = simulator.batch_to_draw()
        if batch is not None:
            self._draw_batch(simulator, batch, rows, view, frames, slots)
        else:
            self._draw_each(simulator, rows, view, frames, slots)

    def painter(self, simulator: Simulator, view: View) -> Painter | None:
        """See `Renderer.painter`."""
        batch = simulator.batch_to_draw()
        return None if batch is None else self._painter_of(self._drawer_of(simulator, batch), view)

    def render_one(
        self, model: MjModel, data: MjData, view: View, mjv_scene: mujoco.MjvScene | None = None
    ) -> Array:
        """One frame without a simulator, as that of env 0.

        Args:
            model: It may differ from call to call.
            data: A state of that model.
            view: The frame's size, camera and mode.
            mjv_scene: What to draw, if not the plain scene. It must be up to date with `data`.

        Raises:
            CannotDraw: The scene has a feature that only OpenGL draws.
        """
        scene = self._convert(0, model, data, view.camera, mjv_scene)
        frames = view.empty_frames(1)
        self._draw([scene], _FIRST, view, frames, _FIRST)
        return frames[0]

    def set_scenery(self, scenery: Scenery | None) -> None:
        """See `Renderer.set_scenery`."""
        self._batch_drawer = None  # so that the scenery is checked against the model
        self._scenery = scenery
        self._kernel_scenery = None if scenery is None else _convert_scenery(scenery)

    def check_textures(self) -> None:
        """See `Renderer.check_textures`."""
        for converter in self._converters.values():
            converter.scene.textures.check_all()

    def close(self) -> None:
        """See `Renderer.close`."""
        self.set_scenery(self._scenery)  # which drops the textures that were made of its pictures
        self._converters.clear()
        self._backgrounds.clear()

    def _drawer_of(self, simulator: Simulator, batch: DrawableBatch) -> BatchDrawer:
        if self._batch_drawer is None:
            model, data = simulator.scene(0)
            converter = self._converters.get(0, model)
            self._batch_drawer = BatchDrawer(converter, data, batch.num_threads)
        return self._batch_drawer

    def _painter_of(self, drawer: BatchDrawer, view: View) -> Painter:
        backgrounds = self._backgrounds[view.camera]
        return drawer.painter(
            view, backgrounds, self._instruction_set, self._kernel_scenery, self._parcel
        )

    def _draw_batch(
        self,
        simulator: Simulator,
        batch: DrawableBatch,
        rows: Array,
        view: View,
        frames: Array,
        slots: Array,
    ) -> None:
        """Draw in one native call. Python steps in only for an env that shows a new asset."""
        drawer = self._drawer_of(simulator, batch)
        painter = self._painter_of(drawer, view)
        checked_row = -1
        while undrawn := batch.draw(rows, painter, frames, slots):
            rows, slots = rows[undrawn], slots[undrawn]
            if rows[0] == checked_row:  # its scene can be gathered, so drawing it will say why not
                self._draw_each(simulator, rows, view, frames, slots)
                return
            # This loads what the env needs, or raises the error that keeps it from being drawn.
            checked_row = int(rows[0])
            drawer.set_sample(self._scene_of(simulator, checked_row, view.camera))

    def _draw_each(
        self, simulator: Simulator, rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        """Gather each env's scene in Python."""
        chunk_size = self._threads_for(view) * _SCENES_PER_THREAD
        for start in range(0, len(rows), chunk_size):
            chunk = slice(start, start + chunk_size)
            scenes = [self._scene_of(simulator, row, view.camera) for row in rows[chunk].tolist()]
            self._draw(scenes, rows[chunk], view, frames, slots[chunk])

    def _draw(
        self, scenes: list[_kernel.Scene], rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        _kernel.draw(
            scenes,
            rows,
            frames,
            slots,
            self._backgrounds[view.camera],
            self._threads_for(view),
            self._instruction_set,
            self._kernel_scenery,
            self._parcel,
        )

    def _threads_for(self, view: View) -> int:
        if self._num_threads is not None:
            return self._num_threads
        is_large = view.height * view.width >= _PIXELS_WORTH_THREADS
        return resources.usable_cpus() if is_large else 1

    def _scene_of(self, simulator: Simulator, row: int, camera: int) -> _kernel.Scene:
        model, data = simulator.scene(row)
        return self._convert(row, model, data, camera)

    def _convert(
        self,
        row: int,
        model: MjModel,
        data: MjData,
        camera: int,
        mjv_scene: mujoco.MjvScene | None = None,
    ) -> _kernel.Scene:
        if self._scenery is not None:
            self._scenery.check(model)
        converter = self._converters.get(row, model)
        try:
            if mjv_scene is None:
                return converter.convert(data, camera)
            return converter.convert_given(mjv_scene, data)
        except _kernel.Unsupported as feature:
            raise CannotDraw(str(feature)) from None


def _convert_scenery(scenery: Scenery) -> _kernel.Scenery:
    def convert(pictures: Pictures) -> _kernel.Pictures:
        return _kernel.Pictures(pictures.bank, pictures.shown, pictures.palette)

    textures = {int(index): convert(pictures) for index, pictures in scenery.textures.items()}
    screen = None if scenery.screen is None else convert(scenery.screen)
    return _kernel.Scenery(textures, screen)
