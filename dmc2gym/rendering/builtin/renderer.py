"""The built-in renderer."""

from dmc2gym.common.arrays import Array
from dmc2gym.host import resources
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.rendering.builtin.converter import SceneConverter
from dmc2gym.rendering.model_cache import ModelCache
from dmc2gym.rendering.view import View
from dmc2gym.sim.simulator import Simulator

_SCENES_PER_THREAD = 16  # held at once, which bounds the memory: a dog's takes 0.6 MB
_PIXELS_WORTH_THREADS = 256 * 256


class BuiltinRenderer:
    """A `Renderer` that traces rays on the CPU.

    Args:
        num_threads: How many threads draw. With None, a small frame gets one, and a large frame
            gets every usable CPU.
    """

    def __init__(self, num_threads: int | None) -> None:
        self._num_threads = num_threads
        self._instruction_set = _kernel.instruction_sets()[0]
        self._converters = ModelCache(SceneConverter)
        self._backgrounds = _kernel.BackgroundCache()

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """See `Renderer.render`.

        Raises:
            ValueError: A scene has a feature that only OpenGL draws.
        """
        frames = view.empty_frames(len(rows))
        threads = self._threads_for(view)
        chunk_size = threads * _SCENES_PER_THREAD
        for start in range(0, len(rows), chunk_size):
            chunk = slice(start, start + chunk_size)
            scenes = [self._scene_of(simulator, row, view.camera) for row in rows[chunk]]
            _kernel.draw(scenes, frames[chunk], self._backgrounds, threads, self._instruction_set)
        return frames

    def check_textures(self) -> None:
        """See `Renderer.check_textures`."""
        for converter in self._converters.values():
            converter.scene.textures.check_all()

    def close(self) -> None:
        """See `Renderer.close`."""
        self._converters.clear()
        self._backgrounds = _kernel.BackgroundCache()

    def _threads_for(self, view: View) -> int:
        if self._num_threads is not None:
            return self._num_threads
        is_large = view.height * view.width >= _PIXELS_WORTH_THREADS
        return resources.usable_cpus() if is_large else 1

    def _scene_of(self, simulator: Simulator, row: int, camera: int) -> _kernel.Scene:
        model, data = simulator.scene(row)
        converter = self._converters.get(row, model)
        try:
            return converter.convert(data, camera)
        except _kernel.Unsupported as feature:
            raise ValueError(
                f'The built-in renderer can\'t draw {feature}. Use renderer="gl" for this scene.'
            ) from None
