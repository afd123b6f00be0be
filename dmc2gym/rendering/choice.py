"""From the `renderer` option to a renderer."""

import warnings

from dmc2gym.host import gl_backend
from dmc2gym.options.config import Config
from dmc2gym.rendering import builtin
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.view import Renderer


def wants_gl(config: Config) -> bool:
    """Whether the option asks for OpenGL. "auto" does if `MUJOCO_GL` names a backend."""
    if config.renderer == "auto":
        return gl_backend.is_named()
    return config.renderer == "gl"


def make_renderer(config: Config, use_gl: bool, num_threads: int | None) -> Renderer:
    """Make an env's renderer.

    Args:
        config: The env's options.
        use_gl: What `wants_gl` said when the env was made.
        num_threads: For the built-in renderer; see `BuiltinRenderer`.

    Raises:
        ImportError: The option is "builtin", and the extension was not compiled. With "auto" that
            is only a warning, and OpenGL draws instead.
    """
    if use_gl:
        return GLRenderer()
    try:
        # Imported here, since the package must work without its extension.
        from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
    except ImportError as error:
        problem = (
            "dmc2gym's built-in renderer was not compiled when the package was installed "
            f"({error}). To fix it: {builtin.FIX}"
        )
        if config.renderer == "builtin":
            raise ImportError(f'{problem}, or use renderer="gl".') from error
        warnings.warn(f"{problem}. Using OpenGL instead.", stacklevel=2)
        return GLRenderer()
    return BuiltinRenderer(num_threads)
