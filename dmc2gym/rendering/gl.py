"""MuJoCo's OpenGL renderer, pixel for pixel as dm_control's `physics.render`."""

import functools
import weakref
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering import gl_thread
from dmc2gym.rendering.scene import Scene
from dmc2gym.rendering.view import View
from dmc2gym.sim.simulator import Simulator

_LABEL_FLAGS = [mujoco.mjtRndFlag.mjRND_SEGMENT.value, mujoco.mjtRndFlag.mjRND_IDCOLOR.value]


class GLRenderer:
    """Touches OpenGL only from its first frame on."""

    def __init__(self) -> None:
        self._canvas: _Canvas | None = None

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        frames = view.empty_frames(len(rows))
        for row, frame in zip(rows, frames, strict=True):
            model, data = simulator.scene(row)
            if self._canvas is None or self._canvas.scene.model is not model:
                self._canvas = _Canvas(model)
            self._canvas.scene.update(data, view.camera)
            frame[:] = gl_thread.run(functools.partial(self._canvas.draw, view))
        return frames

    def check_textures(self) -> None:
        if self._canvas is not None:
            self._canvas.scene.check_textures()

    def close(self) -> None:
        self._canvas = None


class _Canvas:
    """One model's textures and buffers in the GL context."""

    def __init__(self, model: Any) -> None:
        self.scene = Scene(model)
        font_scale = mujoco.mjtFontScale.mjFONTSCALE_100
        self._context = gl_thread.run(lambda: mujoco.MjrContext(model, font_scale))
        weakref.finalize(self, gl_thread.submit, self._context.free).atexit = False

    def draw(self, view: View) -> Array:
        context, viewport = self._context, mujoco.MjrRect(0, 0, view.width, view.height)
        if view.width > context.offWidth or view.height > context.offHeight:
            width, height = max(view.width, context.offWidth), max(view.height, context.offHeight)
            mujoco.mjr_resizeOffscreen(width, height, context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        labelled = view.mode == "segmentation_array"
        self.scene.geoms.flags[_LABEL_FLAGS] = labelled
        self.scene.draw_with_gl(context, viewport)
        # GL's rows run from the bottom up.
        if view.mode == "depth_array":
            depths = np.empty((view.height, view.width), np.float32)
            mujoco.mjr_readPixels(None, depths, viewport, context)
            return self._to_metres(depths[::-1])
        colours = np.empty((view.height, view.width, 3), np.uint8)
        mujoco.mjr_readPixels(colours, None, viewport, context)
        return self._to_labels(colours[::-1]) if labelled else colours[::-1]

    def _to_metres(self, depths: Array) -> Array:
        model = self.scene.model
        near, far = model.vis.map.znear * model.stat.extent, model.vis.map.zfar * model.stat.extent
        return near / (1 - depths * (1 - near / far))

    def _to_labels(self, colours: Array) -> Array:
        """A geom's colour spells its `segid` plus one, lowest byte first."""
        drawn = self.scene.geoms
        labels = np.full((drawn.ngeom + 1, 2), -1, np.int32)
        for geom in drawn.geoms[: drawn.ngeom]:
            if geom.segid >= 0:
                labels[geom.segid + 1] = geom.objid, geom.objtype
        return labels[colours @ np.array([1, 1 << 8, 1 << 16])]
