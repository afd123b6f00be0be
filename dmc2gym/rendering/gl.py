"""MuJoCo's OpenGL renderer, pixel for pixel as dm_control's `physics.render`."""

import functools
import weakref

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.rendering import gl_thread
from dmc2gym.rendering.gl_scene import GLScene
from dmc2gym.rendering.model_cache import ModelCache
from dmc2gym.rendering.view import View
from dmc2gym.sim.simulator import Simulator

# With these, each geom is drawn in one flat colour that tells which it is.
_SEGMENTATION_FLAGS = [
    mujoco.mjtRndFlag.mjRND_SEGMENT.value,
    mujoco.mjtRndFlag.mjRND_IDCOLOR.value,
]


class GLRenderer:
    """A `Renderer` that draws offscreen with OpenGL, which it starts only at its first frame."""

    def __init__(self) -> None:
        self._scenes = ModelCache(_make_scene)

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """See `Renderer.render`."""
        frames = view.empty_frames(len(rows))
        self.render_into(simulator, np.array(rows), view, frames, np.arange(len(rows)))
        return frames

    def render_into(
        self, simulator: Simulator, rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        """See `Renderer.render_into`."""
        thread = gl_thread.offscreen()
        thread.wait_until_idle()
        for row, slot in zip(rows.tolist(), slots, strict=True):
            model, data = simulator.scene(row)
            scene = self._scenes.get(row, model)
            scene.update(data, view.camera)
            frames[slot] = thread.run(functools.partial(_draw_offscreen, scene, view))

    def check_textures(self) -> None:
        """See `Renderer.check_textures`."""
        for scene in self._scenes.values():
            scene.textures.check_all()

    def close(self) -> None:
        """See `Renderer.close`."""
        self._scenes.clear()


def _make_scene(model: MjModel) -> GLScene:
    scene = GLScene(model)
    # Any thread may drop the scene, but only the GL thread can free its context.
    finalizer = weakref.finalize(scene, gl_thread.offscreen().submit, scene.assets.free)
    finalizer.atexit = False  # the process's end frees it anyway
    return scene


def _draw_offscreen(scene: GLScene, view: View) -> Array:
    """One frame, with its top row first. This must run on the GL thread."""
    context = scene.assets.up_to_date()
    if view.width > context.offWidth or view.height > context.offHeight:
        width = max(view.width, context.offWidth)
        height = max(view.height, context.offHeight)
        mujoco.mjr_resizeOffscreen(width, height, context)
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)

    is_segmentation = view.mode == "segmentation_array"
    scene.mjv_scene.flags[_SEGMENTATION_FLAGS] = is_segmentation
    viewport = mujoco.MjrRect(0, 0, view.width, view.height)
    mujoco.mjr_render(viewport, scene.mjv_scene, context)

    # OpenGL's rows run from the bottom up, so each result is flipped.
    if view.mode == "depth_array":
        depths = np.empty((view.height, view.width), np.float32)
        mujoco.mjr_readPixels(None, depths, viewport, context)
        return _to_metres(depths[::-1], scene.model)
    colours = np.empty((view.height, view.width, 3), np.uint8)
    mujoco.mjr_readPixels(colours, None, viewport, context)
    if is_segmentation:
        return _to_labels(colours[::-1], scene.mjv_scene)
    return colours[::-1]


def _to_metres(depths: Array, model: MjModel) -> Array:
    """From the depth buffer, which runs from 0 at the near plane to 1 at the far one."""
    near = model.vis.map.znear * model.stat.extent
    far = model.vis.map.zfar * model.stat.extent
    return near / (1 - depths * (1 - near / far))


def _to_labels(colours: Array, mjv_scene: mujoco.MjvScene) -> Array:
    """From flat colours (height, width, 3) to each object's id and type (height, width, 2)."""
    # A geom's colour spells its `segid` plus one, lowest byte first. Black is no object.
    numbers = colours @ np.array([1, 1 << 8, 1 << 16])
    labels = np.full((mjv_scene.ngeom + 1, 2), -1, np.int32)
    for geom in mjv_scene.geoms[: mjv_scene.ngeom]:
        if geom.segid >= 0:
            labels[geom.segid + 1] = (geom.objid, geom.objtype)
    return labels[numbers]
