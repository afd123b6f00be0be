"""Leaving to OpenGL what the built-in renderer can't draw."""

from dmc2gym.common import errors
from dmc2gym.common.arrays import Array
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.scenery import Scenery
from dmc2gym.rendering.view import CannotDraw, Renderer, View
from dmc2gym.sim.simulator import Simulator


class FallbackWarnings:
    """Warns once for each feature that sends frames to OpenGL."""

    def __init__(self) -> None:
        self._features: set[str] = set()

    def note(self, feature: str) -> None:
        if feature not in self._features:
            self._features.add(feature)
            errors.warn(
                f"The built-in renderer can't draw {feature}, so such frames come from OpenGL, "
                'which is slow without a GPU. renderer="gl" draws them all so, with no warning.'
            )


class FallbackRenderer:
    """A `Renderer` that tries the built-in one first.

    It does so at every call, so a picture from a fisheye camera leaves the observations alone.
    """

    def __init__(self, builtin: Renderer) -> None:
        self._builtin = builtin
        self._gl = GLRenderer()
        self._warnings = FallbackWarnings()

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """See `Renderer.render`."""
        try:
            return self._builtin.render(simulator, rows, view)
        except CannotDraw as error:
            self._warnings.note(error.feature)
        return self._gl.render(simulator, rows, view)

    def render_into(
        self, simulator: Simulator, rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        """See `Renderer.render_into`."""
        try:
            self._builtin.render_into(simulator, rows, view, frames, slots)
        except CannotDraw as error:
            self._warnings.note(error.feature)
            self._gl.render_into(simulator, rows, view, frames, slots)

    def set_scenery(self, scenery: Scenery | None) -> None:
        """See `Renderer.set_scenery`."""
        self._builtin.set_scenery(scenery)
        self._gl.set_scenery(scenery)

    def check_textures(self) -> None:
        """See `Renderer.check_textures`."""
        self._builtin.check_textures()
        self._gl.check_textures()

    def close(self) -> None:
        """See `Renderer.close`."""
        self._builtin.close()
        self._gl.close()
