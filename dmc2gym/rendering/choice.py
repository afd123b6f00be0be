"""From the `renderer` option to a renderer."""

import warnings

from dmc2gym.host import gl_backend
from dmc2gym.options.config import Config
from dmc2gym.rendering import builtin
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.view import Renderer

_NOT_BUILT = (
    "dmc2gym's built-in renderer was not compiled when the package was installed ({}). To mend "
    f"it: {builtin.FIX}"
)


def wants_gl(config: Config) -> bool:
    return config.renderer == "gl" or (config.renderer == "auto" and gl_backend.is_named())


def make_renderer(config: Config, use_gl: bool, num_threads: int | None) -> Renderer:
    if use_gl:
        return GLRenderer()
    try:
        from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
    except ImportError as error:
        if config.renderer == "builtin":
            raise ImportError(_NOT_BUILT.format(error) + ', or use renderer="gl".') from error
        warnings.warn(_NOT_BUILT.format(error) + ". Using OpenGL instead.", stacklevel=2)
        return GLRenderer()
    return BuiltinRenderer(num_threads)
