"""The built-in renderer."""

from typing import Any

from dmc2gym.common.arrays import Array
from dmc2gym.host import resources
from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering.builtin import _kernel, meshes, textures
from dmc2gym.rendering.builtin.records import Records
from dmc2gym.rendering.scene import Scene
from dmc2gym.rendering.view import View
from dmc2gym.sim.simulator import Simulator

_SCENES_PER_THREAD = 16  # gathered at once; a dog's takes 0.6 MB
_PIXELS_WORTH_THREADS = 256 * 256  # for a single env
_PERSPECTIVE = mujoco.mjtProjection.mjPROJ_PERSPECTIVE.value


class BuiltinRenderer:
    def __init__(self, num_threads: int | None) -> None:
        """Without `num_threads`, only large frames are spread over the CPUs."""
        self._num_threads = num_threads
        self._instruction_set = _kernel.instruction_sets()[0]
        self._gatherer: _Gatherer | None = None
        self._backgrounds = _kernel.BackgroundCache()

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        frames, threads = view.empty_frames(len(rows)), self._num_threads
        if threads is None:
            is_large = view.height * view.width >= _PIXELS_WORTH_THREADS
            threads = resources.usable_cpus() if is_large else 1
        at_once = threads * _SCENES_PER_THREAD
        for start in range(0, len(rows), at_once):
            chunk = slice(start, start + at_once)
            scenes = [self._gather(*simulator.scene(row), view.camera) for row in rows[chunk]]
            _kernel.draw(scenes, frames[chunk], self._backgrounds, threads, self._instruction_set)
        return frames

    def check_textures(self) -> None:
        if self._gatherer is not None:
            self._gatherer.scene.check_textures()

    def close(self) -> None:
        self._gatherer, self._backgrounds = None, _kernel.BackgroundCache()

    def _gather(self, model: Any, data: Any, camera: int) -> _kernel.Scene:
        if self._gatherer is None or self._gatherer.scene.model is not model:
            self._gatherer = _Gatherer(model)
        try:
            return self._gatherer.gather(data, camera)
        except _kernel.Unsupported as feature:
            raise ValueError(
                f'The built-in renderer can\'t draw {feature}. Use renderer="gl" for this scene.'
            ) from None


class _Gatherer:
    """Turns MuJoCo's scene of one model into the kernel's."""

    def __init__(self, model: Any) -> None:
        self.scene = Scene(model)
        drawn = self.scene.geoms
        self._geoms = Records(drawn.geoms, _kernel.GEOM)
        self._lights = Records(drawn.lights, _kernel.LIGHT)
        self._eyes, self._eye = Records(drawn.camera, _kernel.CAMERA), drawn.camera[0]
        self._quality, self._map, self._statistics = model.vis.quality, model.vis.map, model.stat
        self._has_triangles = model.nmesh + model.nskin + model.nhfield > 0
        self._skybox = textures.skybox_of(model)
        self._textures: list[_kernel.Texture | None] = [None] * model.ntex

    def gather(self, data: Any, camera: int) -> _kernel.Scene:
        model, drawn = self.scene.model, self.scene.geoms
        self.scene.update(data, camera)
        eye = self._eye
        if (
            eye.orthographic
            or eye.projection != _PERSPECTIVE
            or eye.distortion.tobytes().strip(b"\0")
        ):
            raise _kernel.Unsupported("an orthographic, fisheye or distorting camera")
        geoms = self._geoms.copy(drawn.ngeom)
        if self.scene.textures_changed():
            self._textures = [None] * model.ntex
        for index in {self._skybox, *geoms["texid"].tolist()}:
            if index >= 0 and self._textures[index] is None:
                self._textures[index] = textures.load(model, index)
        settings = _kernel.Settings(
            self._skybox,
            self._quality.offsamples > 1,
            self._quality.shadowsize,
            self._map.shadowclip * self._statistics.extent,
            self._map.shadowscale,
        )
        triangles = meshes.gather(model, drawn, geoms) if self._has_triangles else []
        lights, eyes = self._lights.copy(drawn.nlight), self._eyes.copy(2)
        return _kernel.Scene(geoms, lights, eyes, triangles, self._textures, settings)
