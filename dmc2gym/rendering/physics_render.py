"""dm_control's `physics.render` and `Camera.render`, drawn by the built-in renderer."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np

from dmc2gym.common import errors
from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import Camera, MjModel, Physics, mujoco, wrapper
from dmc2gym.rendering import choice, deferred_contexts
from dmc2gym.rendering.fallback import FallbackRenderer
from dmc2gym.rendering.gl import GLRenderer, Overlay
from dmc2gym.rendering.physics_handle import PhysicsHandle
from dmc2gym.rendering.scene import ALL_CATEGORIES, aim
from dmc2gym.rendering.scenery import Scenery
from dmc2gym.rendering.view import CannotDraw, Renderer, View

if TYPE_CHECKING:
    from dmc2gym.rendering.builtin.renderer import BuiltinRenderer

Flags: TypeAlias = Mapping[str | mujoco.mjtRndFlag, bool]
SceneCallback: TypeAlias = Callable[[Physics, mujoco.MjvScene], None]

_MAX_SIDE = 4096  # of the built-in renderer's frames
# dm_control's own methods, whatever is patched later.
_render_physics = Physics.render
_render_camera = Camera.render


def without_proxy(physics: Physics) -> Physics:
    """Composer hands out weak proxies of its physics."""
    return physics.free.__self__


def attach(
    physics: Physics, renderer: str = "auto", scenery: Scenery | None = None
) -> "PhysicsRender":
    """Give `physics` a `render` that draws with the built-in renderer, whatever `MUJOCO_GL` says.

    dm_control copies and pickles a `Physics` without its attributes, so attach to a copy again.

    Args:
        physics: A `mujoco.Physics` or an `mjcf.Physics`, or Composer's proxy for one.
        renderer: With "auto", OpenGL draws what the built-in renderer can't, after a warning. With
            "builtin" that is an error. With "gl" it is dm_control that draws, unless there is
            scenery. If `DMC2GYM_RENDERER` is set, "auto" means what it says.
        scenery: What colour frames show, as for its env 0.

    Returns:
        The new `physics.render`, unless the class has a `render` of its own, which stays.
    """
    physics = without_proxy(physics)
    name = choice.resolve(renderer)
    render = PhysicsRender(physics, name, scenery)
    if scenery is not None or type(physics).render is Physics.render:
        render.install()
    elif name != "gl":
        errors.warn(
            f"{type(physics).__name__} has a `render` of its own, so the built-in renderer draws "
            'for it only under dmc2gym.suite.patch(). With renderer="gl" there is no such warning.',
            errors.SlowPathWarning,
        )
    return render


def _attached(physics: Physics, renderer: str, scenery: Scenery | None) -> "PhysicsRender":
    render = PhysicsRender(physics, renderer, scenery)
    render.install()
    return render


class PhysicsRender:
    """Takes the arguments of dm_control's `Physics.render`, and gives its results.

    Args:
        physics: What to draw. This doesn't keep it alive.
        renderer: As for `attach`, but resolved.
        scenery: As for `attach`.
    """

    _handle: PhysicsHandle
    _time: float  # the simulation's, at the last frame

    def __init__(self, physics: Physics, renderer: str, scenery: Scenery | None = None) -> None:
        self._name = renderer
        self._renderer = choice.make_renderer(renderer, renderer == "gl", num_threads=None)
        self.set_scenery(scenery)
        self._follow(physics)

    def __reduce__(self) -> tuple[Callable[..., "PhysicsRender"], tuple[object, ...]]:
        """A copy draws the copy of the physics, and starts with nothing cached."""
        return _attached, (self._handle.physics(), self._name, self._scenery)

    def install(self) -> None:
        """Become the physics' `render`, and keep it from starting OpenGL for nothing."""
        physics = self._handle.physics()
        physics.render = self
        physics._make_rendering_contexts = self.defer_contexts

    def defer_contexts(self) -> None:
        """What the physics does in place of opening its OpenGL contexts."""
        get_physics = self._current_handle().physics
        get_physics()._contexts = deferred_contexts.make(get_physics, self._renderer.check_textures)

    def set_scenery(self, scenery: Scenery | None) -> None:
        """Show that of its env 0 from now on. None brings back the model's own looks."""
        self._scenery = scenery
        self._renderer.set_scenery(scenery)

    def check_textures(self) -> None:
        """See `Renderer.check_textures`. The first frame after a reset does this by itself."""
        self._renderer.check_textures()

    def __call__(
        self,
        height: int = 240,
        width: int = 320,
        camera_id: int | str = -1,
        overlays: Sequence[Overlay] = (),
        depth: bool = False,
        segmentation: bool = False,
        scene_option: wrapper.MjvOption | None = None,
        render_flag_overrides: Flags | None = None,
        scene_callback: SceneCallback | None = None,
    ) -> Array:
        """See dm_control's `Physics.render`."""
        physics = self._physics_to_draw()
        if self._is_left_to_dm_control():
            arguments = (overlays, depth, segmentation, scene_option, render_flag_overrides)
            return _render_physics(physics, height, width, camera_id, *arguments, scene_callback)

        camera = _checked_camera(physics, height, width, camera_id)
        mode = _checked_mode(overlays, depth, segmentation, render_flag_overrides)
        view = View(operator.index(height), operator.index(width), camera, mode)
        mjv_scene = None
        if scene_option is not None or render_flag_overrides or scene_callback:
            mjv_scene = self._make_scene(
                physics, camera, scene_option, render_flag_overrides, scene_callback
            )
        # Looking through a scene for labels is slow, so it is done only where there may be some.
        is_custom = bool(scene_callback or (scene_option is not None and scene_option.label))
        return self._draw(physics, view, mjv_scene, overlays, is_custom)

    def through(
        self,
        camera: Camera,
        overlays: Sequence[Overlay] = (),
        depth: bool = False,
        segmentation: bool = False,
        scene_option: wrapper.MjvOption | None = None,
        render_flag_overrides: Flags | None = None,
    ) -> Array:
        """dm_control's `Camera.render`, for a camera of this physics."""
        physics = self._physics_to_draw()
        if self._is_left_to_dm_control():
            arguments = (overlays, depth, segmentation, scene_option, render_flag_overrides)
            return _render_camera(camera, *arguments)

        mode = _checked_mode(overlays, depth, segmentation, render_flag_overrides)
        lens = camera._render_camera
        index = lens.fixedcamid if lens.type == mujoco.mjtCamera.mjCAMERA_FIXED else -1
        view = View(operator.index(camera.height), operator.index(camera.width), index, mode)
        camera.update(scene_option)
        if camera._scene_callback:
            camera._scene_callback(camera._physics, camera.scene)
        with camera.scene.override_flags(render_flag_overrides):
            return self._draw(physics, view, camera.scene, overlays, is_custom=True)

    def _is_left_to_dm_control(self) -> bool:
        return self._name == "gl" and self._scenery is None

    def _draw(
        self,
        physics: Physics,
        view: View,
        mjv_scene: wrapper.MjvScene | None,
        overlays: Sequence[Overlay],
        is_custom: bool,
    ) -> Array:
        if view.height <= 0 or view.width <= 0:
            return view.empty_frames(1)[0]  # which refuses a negative side as dm_control does
        model = physics.model.ptr
        data = physics.data.ptr

        def draw_with(renderer: Renderer) -> Array:
            if isinstance(renderer, GLRenderer):
                return renderer.render_one(model, data, view, mjv_scene, overlays)
            _check_extras(view, overlays, mjv_scene if is_custom else None)
            frame = cast("BuiltinRenderer", renderer).render_one(model, data, view, mjv_scene)
            is_depth = view.mode == "depth_array"
            return _as_dm_controls_depths(frame, model, view.camera) if is_depth else frame

        if isinstance(self._renderer, FallbackRenderer):
            return self._renderer.attempt(draw_with)
        return draw_with(self._renderer)

    def _physics_to_draw(self) -> Physics:
        physics = self._current_handle().physics()
        time = physics.data.ptr.time
        if time < self._time:
            self.check_textures()
        self._time = time
        return physics

    def _current_handle(self) -> PhysicsHandle:
        physics = self._handle.physics()
        try:
            data = physics.data
        except AttributeError:  # the type that dm_control raises
            raise AttributeError("This Physics has been freed, so it can't render.") from None
        if not self._handle.has(data):
            self._follow(physics)
        return self._handle

    def _follow(self, physics: Physics) -> None:
        """Take up the model and data that it has now."""
        self._time = 0.0
        self._reused: tuple[wrapper.MjvScene, Array] | None = None  # with its first flags
        self._handle = PhysicsHandle(physics, on_data_freed=self._renderer.close)

    def _make_scene(
        self,
        physics: Physics,
        camera: int,
        option: wrapper.MjvOption | None,
        flags: Flags | None,
        callback: SceneCallback | None,
    ) -> wrapper.MjvScene:
        """As dm_control's `Camera` makes it, for a frame that isn't plain."""
        # There is no undoing all that a callback may do to its scene.
        mjv_scene = wrapper.MjvScene(physics.model) if callback else self._as_new_scene(physics)
        model = physics.model.ptr
        mjv_camera = mujoco.MjvCamera()
        aim(mjv_camera, model, camera)
        option = option or wrapper.MjvOption()
        mujoco.mjv_updateScene(
            model, physics.data.ptr, option.ptr, None, mjv_camera, ALL_CATEGORIES, mjv_scene
        )
        if callback:
            callback(physics, mjv_scene)
        if flags:
            with mjv_scene.override_flags(flags):  # which knows their names
                overridden = mjv_scene.flags.copy()
            mjv_scene.flags[:] = overridden
        return mjv_scene

    def _as_new_scene(self, physics: Physics) -> wrapper.MjvScene:
        """The same scene each time, since a new one takes longer than a frame to set up."""
        if self._reused is None:
            mjv_scene = wrapper.MjvScene(physics.model)
            self._reused = (mjv_scene, mjv_scene.flags.copy())
        mjv_scene, default_flags = self._reused
        mjv_scene.flags[:] = default_flags
        for eye in mjv_scene.camera:
            eye.pos.fill(0)  # as in `Scene.update`
        return mjv_scene


def _checked_camera(physics: Physics, height: int, width: int, camera_id: int | str) -> int:
    """The camera's index. Raises what dm_control raises, for it or for the frame's size."""
    model = physics.model.ptr
    limits = model.vis.global_
    camera = physics.model.name2id(camera_id, "camera") if isinstance(camera_id, str) else camera_id
    fits = width <= limits.offwidth and height <= limits.offheight
    if not (fits and -1 <= camera < model.ncam):
        Camera(physics, height, width, camera_id)  # it raises before it needs OpenGL
    return operator.index(camera)


def _checked_mode(
    overlays: Sequence[Overlay], depth: bool, segmentation: bool, flags: Flags | None
) -> str:
    """Refuses what dm_control refuses, in its words. It would start OpenGL before it said so."""
    if not depth and not segmentation:
        return "rgb_array"
    if overlays:
        raise ValueError("Overlays are not supported with depth or segmentation rendering.")
    if flags:
        raise ValueError(
            "`render_flag_overrides` are not supported for depth or segmentation rendering."
        )
    if depth and segmentation:
        raise ValueError("`segmentation` and `depth` cannot both be `True`.")
    return "depth_array" if depth else "segmentation_array"


def _check_extras(
    view: View, overlays: Sequence[Overlay], edited_scene: wrapper.MjvScene | None
) -> None:
    """Raise `CannotDraw` for what only these methods can ask for, and only OpenGL can draw."""
    if overlays:
        raise CannotDraw("text overlays")
    if view.height > _MAX_SIDE or view.width > _MAX_SIDE:
        raise CannotDraw(f"a frame over {_MAX_SIDE} pixels a side")
    if edited_scene is None:
        return
    if any(geom.label for geom in edited_scene.geoms):
        raise CannotDraw("labels")
    if edited_scene.stereo or edited_scene.enabletransform or edited_scene.framewidth:
        raise CannotDraw("a scene in stereo, transformed or with a border")


def _as_dm_controls_depths(metres: Array, model: MjModel, camera: int) -> Array:
    """dm_control reads an orthographic camera's depth buffer as if it had perspective."""
    if not features.is_orthographic(model, camera):
        return metres
    near = model.vis.map.znear * model.stat.extent
    far = model.vis.map.zfar * model.stat.extent
    return (near * far / (far + near - metres.astype(float))).astype(np.float32)
