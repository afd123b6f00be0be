"""A scene with its assets in OpenGL, for offscreen frames and for the window alike."""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.common.contents import has_bytes
from dmc2gym.host import features
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.rendering import texture_watch
from dmc2gym.rendering.gl_scenery import TextureSwaps
from dmc2gym.rendering.scene import Scene

# What MuJoCo reads of a model only as it makes an `MjrContext`, apart from texels and heights.
_BAKED_ARRAYS = (
    *features.TEXTURE_FORMATS,
    "mat_texid",
    "mat_texuniform",
    *(["mat_texrepeat"] if features.TEXTURES_BY_MATERIAL else []),
    "hfield_size",
    "hfield_nrow",
    "hfield_ncol",
    "mesh_vert",
    "mesh_normal",
    "mesh_texcoord",
    "mesh_face",
    "mesh_facenormal",
    "mesh_facetexcoord",
    "skin_face",
    "skin_texcoord",
)
_BAKED_OPTIONS = {
    "quality": ("shadowsize", "offsamples", "numslices", "numstacks", "numquads"),
    "map": ("shadowclip", "shadowscale", "fogstart", "fogend", "zfar"),
    "global_": ("linewidth",),
}
_FONT_SCALE = mujoco.mjtFontScale.mjFONTSCALE_150  # as dm_control's
_PLANE = mujoco.mjtGeom.mjGEOM_PLANE.value


class GLAssets:
    """OpenGL's copy of a model's assets, which follows edits to them.

    Use it and `free` it with one and the same GL context current.

    Attributes:
        swaps: Replaces some of the textures.
    """

    def __init__(self, model: MjModel, textures: texture_watch.TextureWatch) -> None:
        self.swaps = TextureSwaps(model)
        self._model = model
        self._textures = textures
        self._context: mujoco.MjrContext | None = None
        self._baked: list[bytes] = []
        self._heights = b""
        self._texture_version = 0

    def up_to_date(self) -> mujoco.MjrContext:
        """The `MjrContext`, with the model's meshes and textures as they are now."""
        model = self._model
        baked = _baked_values(model)
        if self._context is None or not all(map(has_bytes, baked, self._baked)):
            return self._make_anew(baked)

        if not has_bytes(model.hfield_data, self._heights):
            self._heights = model.hfield_data.tobytes()
            for index in range(model.nhfield):
                mujoco.mjr_uploadHField(model, self._context, index)
        if self._texture_version != self._textures.version():
            self._textures.check_all()
            self._texture_version = self._textures.version()
            self.swaps.forget()
            for index in range(model.ntex):
                mujoco.mjr_uploadTexture(model, self._context, index)
        return self._context

    def free(self) -> None:
        if self._context is not None:
            self._context.free()
            self._context = None

    def _make_anew(self, baked: list[Array]) -> mujoco.MjrContext:
        self.free()
        self._baked = [values.tobytes() for values in baked]
        self._heights = self._model.hfield_data.tobytes()
        self._textures.check_all()
        self._texture_version = self._textures.version()
        self.swaps.forget()
        self._context = mujoco.MjrContext(self._model, _FONT_SCALE)
        return self._context


class GLScene(Scene):
    """A scene that OpenGL can draw.

    Attributes:
        assets: Only a `GLThread` may use them, where Ctrl-C can't leave them half uploaded.
    """

    def __init__(self, model: MjModel) -> None:
        super().__init__(model)
        self.assets = GLAssets(model, self.textures)


def _baked_values(model: MjModel) -> list[Array]:
    options = [
        getattr(getattr(model.vis, group), name)
        for group, names in _BAKED_OPTIONS.items()
        for name in names
    ]
    planes = np.flatnonzero(model.geom_type == _PLANE)  # each is a grid of its own
    return [
        np.array([*options, model.stat.extent]),
        planes,
        model.geom_size[planes],
        *(getattr(model, name) for name in _BAKED_ARRAYS),
    ]
