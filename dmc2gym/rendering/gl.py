"""MuJoCo's OpenGL renderer, pixel for pixel as dm_control's `physics.render`."""

import functools
import weakref
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from dmc2gym.common import errors
from dmc2gym.common.arrays import Array
from dmc2gym.host import gl_backend
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.rendering import gl_scenery, gl_thread
from dmc2gym.rendering.gl_scene import GLScene
from dmc2gym.rendering.model_cache import ModelCache
from dmc2gym.rendering.scenery import Scenery
from dmc2gym.rendering.view import View
from dmc2gym.sim.simulator import Simulator

_Flag = mujoco.mjtRndFlag
# With these, each geom is drawn in one flat colour that tells which it is.
_SEGMENTATION_FLAGS = {_Flag.mjRND_SEGMENT.value: True, _Flag.mjRND_IDCOLOR.value: True}
_NO_SKY_FLAGS = {_Flag.mjRND_SKYBOX.value: False}
_SILHOUETTE_FLAGS = _NO_SKY_FLAGS | {
    _Flag.mjRND_SHADOW.value: False,
    _Flag.mjRND_REFLECTION.value: False,
    _Flag.mjRND_FOG.value: False,
}


class Overlay(Protocol):
    """dm_control's `TextOverlay`."""

    def draw(self, context: mujoco.MjrContext, rect: mujoco.MjrRect) -> None: ...


class _Request(NamedTuple):
    """All that the GL thread needs for one frame."""

    scene: GLScene
    mjv_scene: mujoco.MjvScene
    view: View
    scenery: Scenery
    row: int
    overlays: Sequence[Overlay] = ()


class GLRenderer:
    """A `Renderer` that draws offscreen with OpenGL, which it starts only at its first frame.

    Args:
        warns_of_software: Whether its first frame warns if OpenGL has no GPU.
    """

    def __init__(self, warns_of_software: bool = False) -> None:
        self._scenes = ModelCache(_make_scene)
        self._scenery = Scenery()
        self._warns_of_software = warns_of_software

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """See `Renderer.render`."""
        frames = view.empty_frames(len(rows))
        self.render_into(simulator, np.array(rows), view, frames, np.arange(len(rows)))
        return frames

    def render_into(
        self, simulator: Simulator, rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        """See `Renderer.render_into`."""
        thread = self._idle_thread()
        for row, slot in zip(rows.tolist(), slots, strict=True):
            model, data = simulator.scene(row)
            scene = self._scenes.get(row, model)
            scene.update(data, view.camera)
            request = _Request(scene, scene.mjv_scene, view, self._scenery, row)
            frames[slot] = thread.run(functools.partial(_draw_offscreen, request))

    def render_one(
        self,
        model: MjModel,
        data: MjData,
        view: View,
        mjv_scene: mujoco.MjvScene | None = None,
        overlays: Sequence[Overlay] = (),
    ) -> Array:
        """As `BuiltinRenderer.render_one`, with `overlays` on top."""
        thread = self._idle_thread()
        scene = self._scenes.get(0, model)
        if mjv_scene is None:
            scene.update(data, view.camera)
            mjv_scene = scene.mjv_scene
        request = _Request(scene, mjv_scene, view, self._scenery, 0, overlays)
        return thread.run(functools.partial(_draw_offscreen, request))

    def painter(self, simulator: Simulator, view: View) -> None:
        """OpenGL draws only from Python."""

    def set_scenery(self, scenery: Scenery | None) -> None:
        """See `Renderer.set_scenery`."""
        self._scenery = scenery or Scenery()

    def check_textures(self) -> None:
        """See `Renderer.check_textures`."""
        for scene in self._scenes.values():
            scene.textures.check_all()

    def close(self) -> None:
        """See `Renderer.close`."""
        self._scenes.clear()

    def _idle_thread(self) -> gl_thread.GLThread:
        thread = gl_thread.offscreen()
        thread.wait_until_idle()
        if self._warns_of_software:
            self._warns_of_software = False
            _warn_if_software()
        return thread


def _warn_if_software() -> None:
    probe = gl_backend.probe(gl_thread.offscreen_backend())
    if probe.is_software:
        errors.warn(
            f"MUJOCO_GL is set, so frames come from OpenGL, which here has no GPU and is slow "
            f'({probe.renderer}). For the built-in renderer, pass renderer="builtin" or set '
            'DMC2GYM_RENDERER=builtin. To keep OpenGL without this warning, give "gl" instead.',
            errors.SlowPathWarning,
        )


def _make_scene(model: MjModel) -> GLScene:
    scene = GLScene(model)
    # Any thread may drop the scene, but only the GL thread can free its context.
    finalizer = weakref.finalize(scene, gl_thread.offscreen().submit, scene.assets.free)
    finalizer.atexit = False  # the process's end frees it anyway
    return scene


def _draw_offscreen(request: _Request) -> Array:
    """One frame, with its top row first. This must run on the GL thread."""
    view = request.view
    context = request.scene.assets.up_to_date()
    if view.width > context.offWidth or view.height > context.offHeight:
        width = max(view.width, context.offWidth)
        height = max(view.height, context.offHeight)
        mujoco.mjr_resizeOffscreen(width, height, context)
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)

    if view.mode == "depth_array":
        return _to_metres(_draw_pass(request, context, {}), request.scene.model)
    if view.mode == "segmentation_array":
        return _to_labels(_draw_pass(request, context, _SEGMENTATION_FLAGS), request.mjv_scene)
    return _draw_colours(request, context)


def _draw_colours(request: _Request, context: mujoco.MjrContext) -> Array:
    scenery = request.scenery
    scenery.check(request.scene.model)
    request.scene.assets.swaps.show(context, scenery.textures, request.row)
    if scenery.screen is None or scenery.screen.shown_by(request.row) < 0:
        return _draw_pass(request, context, {})

    frame = _draw_pass(request, context, _NO_SKY_FLAGS)
    gl_scenery.make_silhouette(request.mjv_scene)
    silhouette = _draw_pass(request, context, _SILHOUETTE_FLAGS)
    return gl_scenery.add_screen(frame, silhouette, scenery.screen, request.row)


def _draw_pass(request: _Request, context: mujoco.MjrContext, flags: Mapping[int, bool]) -> Array:
    """Draw with some of the scene's flags changed, and read the colours or the depth buffer."""
    view = request.view
    mjv_scene = request.mjv_scene
    viewport = mujoco.MjrRect(0, 0, view.width, view.height)
    own_flags = mjv_scene.flags.copy()
    try:
        for flag, value in flags.items():
            mjv_scene.flags[flag] = value
        mujoco.mjr_render(viewport, mjv_scene, context)
    finally:
        mjv_scene.flags[:] = own_flags
    for overlay in request.overlays:
        overlay.draw(context, viewport)

    pixels: Array
    if view.mode == "depth_array":
        pixels = np.empty((view.height, view.width), np.float32)
        mujoco.mjr_readPixels(None, pixels, viewport, context)
    else:
        pixels = np.empty((view.height, view.width, 3), np.uint8)
        mujoco.mjr_readPixels(pixels, None, viewport, context)
    return pixels[::-1]  # OpenGL's rows run from the bottom up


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
