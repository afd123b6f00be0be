"""From the `renderer` option to a renderer."""

import os
from typing import TYPE_CHECKING

from dmc2gym.common import checks, errors
from dmc2gym.host import gl_backend, trust, versions
from dmc2gym.options.config import RENDERERS
from dmc2gym.rendering import builtin, cuda
from dmc2gym.rendering.fallback import FallbackRenderer
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.view import Renderer

if TYPE_CHECKING:
    from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
    from dmc2gym.rendering.cuda.renderer import CudaRenderer

_VARIABLE = "DMC2GYM_RENDERER"


def resolve(option: str) -> str:
    """The `renderer` option, with "auto" replaced by `DMC2GYM_RENDERER` if that is set.

    Raises:
        ValueError: The option or the variable names no renderer.
    """
    if checks.choice("renderer", option, RENDERERS) != "auto":
        return option
    setting = os.environ.get(_VARIABLE, "")
    name = setting.strip().lower()
    if name == "cuda":
        raise ValueError(
            f'"auto" never takes a GPU, so unset {_VARIABLE}, and give renderer="cuda" to the env.'
        )
    if name not in ("", "builtin", "gl"):
        raise ValueError(f"{_VARIABLE}={setting} is no renderer. Use builtin or gl, or unset it.")
    return name or "auto"


def wants_gl(option: str) -> bool:
    """Whether the option asks for OpenGL. A plain "auto" does if `MUJOCO_GL` names a backend."""
    name = resolve(option)
    if name == "auto":
        return gl_backend.is_named()
    return name == "gl"


def make_renderer(option: str, use_gl: bool, num_threads: int | None) -> Renderer:
    """Make an env's renderer.

    Args:
        option: The env's `renderer`.
        use_gl: What `wants_gl` said when the env was made.
        num_threads: For the built-in renderer; see `BuiltinRenderer`.

    Raises:
        ImportError: As `make_builtin`, or the GPU's extra is missing.
        GpuError: The GPU can't draw.
    """
    name = resolve(option)
    if use_gl:
        return GLRenderer(warns_of_software=name == "auto")
    if name == "cuda":
        return make_cuda(num_threads)
    renderer = make_builtin(name, num_threads)
    if renderer is None:
        return GLRenderer()
    return renderer if name == "builtin" else FallbackRenderer(renderer)


def make_builtin(name: str, num_threads: int | None) -> "BuiltinRenderer | None":
    """Make the built-in renderer, for an option that `resolve` has given as `name`.

    Raises:
        ImportError: `name` is "builtin", and the extension was not compiled, or can't read this
            MuJoCo's scenes. With "auto" that is only a warning, and the result is None: OpenGL
            must draw instead.
    """
    try:
        # Imported here, since the package must work without its extension.
        from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
    except ImportError as error:
        problem = (
            "dmc2gym's built-in renderer was not compiled when the package was installed "
            f"({error}). To fix it: {builtin.FIX}"
        )
        _do_without(name, problem)
        return None
    if objection := trust.objection("scene"):
        problem = (
            f"dmc2gym's built-in renderer can't be used, because {objection}. To fix it: upgrade "
            f"dmc2gym, or {versions.FIX}"
        )
        _do_without(name, problem)
        return None
    return BuiltinRenderer(num_threads)


def _do_without(name: str, problem: str) -> None:
    if name == "builtin":
        raise ImportError(f'{problem}, or use renderer="gl".')
    errors.warn(f"{problem}. Using OpenGL instead.", errors.SlowPathWarning)


def make_cuda(num_threads: int | None) -> "CudaRenderer":
    """Make the renderer that draws on a GPU: the one that a framework wants, or else the first."""
    make_builtin("builtin", num_threads)  # for its error, if the extension is missing
    from dmc2gym.rendering.cuda import renderer

    gpu = renderer.open_gpu(cuda.wanted_card.get() or 0)
    return renderer.CudaRenderer(gpu, num_threads)
