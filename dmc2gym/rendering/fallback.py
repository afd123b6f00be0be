"""Leaving to OpenGL what the built-in renderer can't draw."""

from collections.abc import Callable
from typing import TypeVar

from dmc2gym.common import errors
from dmc2gym.common.arrays import Array
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.scenery import Scenery
from dmc2gym.rendering.view import CannotDraw, Renderer, View
from dmc2gym.sim.simulator import Painter, Simulator

Result = TypeVar("Result")


class FallbackRenderer:
    """A `Renderer` that tries the built-in one first.

    It does so at every call, so a picture from a fisheye camera leaves the observations alone.
    """

    def __init__(self, builtin: Renderer) -> None:
        self._builtin = builtin
        self._gl = GLRenderer()
        self._warned_of: set[str] = set()

    def attempt(self, draw: Callable[[Renderer], Result]) -> Result:
        """Call `draw` with the built-in renderer, and again with OpenGL if that can't."""
        try:
            return draw(self._builtin)
        except CannotDraw as error:
            feature = error.feature
        if feature not in self._warned_of:
            errors.warn(
                f"The built-in renderer can't draw {feature}, so such frames come from OpenGL, "
                'which is slow without a GPU. renderer="gl" draws them all so, with no warning.',
                errors.SlowPathWarning,
            )
            self._warned_of.add(feature)  # only now, since a filter may make the warning an error
        return draw(self._gl)

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """See `Renderer.render`."""
        return self.attempt(lambda renderer: renderer.render(simulator, rows, view))

    def render_into(
        self, simulator: Simulator, rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        """See `Renderer.render_into`."""
        self.attempt(lambda renderer: renderer.render_into(simulator, rows, view, frames, slots))

    def painter(self, simulator: Simulator, view: View) -> Painter | None:
        """See `Renderer.painter`."""
        return self._builtin.painter(simulator, view)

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
