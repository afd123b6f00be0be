"""Methods for dm_control's own classes, with which every `Physics` draws as `attach` has one do."""

import functools
import weakref
from typing import Any

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import Camera, Physics
from dmc2gym.rendering import choice
from dmc2gym.rendering.physics_render import PhysicsRender, without_proxy


def replacements() -> dict[tuple[object, str], object]:
    """By their class and name. A physics that was given a renderer by `attach` keeps that one."""
    renderer = choice.resolve("auto")
    # Nothing is kept on a physics, so that it is dm_control's again once the methods are put back.
    renders = weakref.WeakKeyDictionary[Physics, PhysicsRender]()

    def render_of(physics: Physics) -> PhysicsRender:
        attached = vars(physics).get("render")
        if isinstance(attached, PhysicsRender):
            return attached
        if physics not in renders:
            renders[physics] = PhysicsRender(physics, renderer)
        return renders[physics]

    @functools.wraps(Physics.render)
    def render_physics(self: Physics, *arguments: Any, **keywords: Any) -> Array:
        return render_of(without_proxy(self))(*arguments, **keywords)

    @functools.wraps(Camera.render)
    def render_camera(self: Camera, *arguments: Any, **keywords: Any) -> Array:
        return render_of(without_proxy(self._physics)).through(self, *arguments, **keywords)

    def defer_contexts(self: Physics) -> None:
        render_of(self).defer_contexts()

    return {
        (Physics, "render"): render_physics,
        (Physics, "_make_rendering_contexts"): defer_contexts,
        (Camera, "render"): render_camera,
    }
