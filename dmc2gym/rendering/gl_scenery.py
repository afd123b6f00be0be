"""`Scenery` in OpenGL. All of this must run on the GL thread."""

import functools

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.rendering.scene import geom_slots
from dmc2gym.rendering.scenery import Pictures

_PLANE = mujoco.mjtGeom.mjGEOM_PLANE.value
_BACKDROP_DEPTH = 0.95  # of the far plane's; any nearer to that, and rounding may clip it
_BACKDROP_SIZE = 100  # in the same unit, which fills the widest view


class TextureSwaps:
    """Puts an env's pictures in place of the textures that an `MjrContext` has from its model."""

    def __init__(self, model: MjModel) -> None:
        self._model = model
        # By texture: the pictures, the index and the palette that OpenGL holds now.
        self._uploaded: dict[int, tuple[Pictures, int, bytes]] = {}

    def forget(self) -> None:
        """Call this when the model's own textures have been uploaded again."""
        self._uploaded.clear()

    def show(self, context: mujoco.MjrContext, textures: dict[int, Pictures], row: int) -> None:
        """Upload what differs from the last frame."""
        wanted = {}
        for texture, pictures in textures.items():
            index = pictures.shown_by(row)
            palette = b"" if pictures.palette is None else pictures.palette[row].tobytes()
            if index >= 0:
                wanted[texture] = (pictures, index, palette)

        for texture in self._uploaded.keys() - wanted.keys():
            mujoco.mjr_uploadTexture(self._model, context, texture)
        for texture, (pictures, index, _) in wanted.items():
            if self._uploaded.get(texture) != wanted[texture]:
                self._upload(context, texture, pictures.recolour(row, pictures.bank[index]))
        self._uploaded = wanted

    def _upload(self, context: mujoco.MjrContext, texture: int, picture: Array) -> None:
        carrier = _model_with_texture(texture, *picture.shape[:2])
        carrier.tex_type[texture] = self._model.tex_type[texture]
        features.texels(carrier)[carrier.tex_adr[texture] :] = np.rint(picture).ravel()
        mujoco.mjr_uploadTexture(carrier, context, texture)


@functools.lru_cache(maxsize=4)
def _model_with_texture(texture: int, height: int, width: int) -> MjModel:
    """MuJoCo uploads a texture only out of a model, and into the place that it has there."""
    element = '<texture name="{}" type="2d" builtin="flat" {} {}/>'
    sizes = ['height="1" width="1"'] * texture + [f'height="{height}" width="{width}"']
    linear = features.LINEAR_TEXTURE
    assets = "".join(element.format(name, linear, size) for name, size in enumerate(sizes))
    return mujoco.MjModel.from_xml_string(f"<mujoco><asset>{assets}</asset></mujoco>")


def make_silhouette(mjv_scene: mujoco.MjvScene) -> None:
    """Turn every geom black and put a white wall behind them, until the scene's next update.

    A pixel then tells how much of the background shows through edges and transparent geoms.
    """
    geoms = geom_slots(mjv_scene)
    for geom in geoms[: mjv_scene.ngeom]:
        geom.rgba[:3] = 0
        geom.specular = 0

    eye = mjv_scene.camera[0]
    forward = eye.forward.astype(float)
    right = np.cross(forward, eye.up)
    axes = np.stack([right, np.cross(right, forward), -forward], axis=1)
    position = eye.pos + forward * _BACKDROP_DEPTH * eye.frustum_far
    size = np.full(3, _BACKDROP_SIZE * eye.frustum_far)
    wall = geoms[mjv_scene.ngeom]
    mujoco.mjv_initGeom(wall, _PLANE, size, position, axes.ravel(), np.ones(4, np.float32))
    wall.emission = 1
    mjv_scene.ngeom += 1


def add_screen(frame: Array, silhouette: Array, screen: Pictures, row: int) -> Array:
    """`frame`, whose background is black, with an env's picture behind it."""
    picture = screen.bank[screen.shown_by(row)]
    for axis in (0, 1):
        picture = _resize(picture, axis, frame.shape[axis])
    behind = screen.recolour(row, picture) * (silhouette / 255)
    return np.rint(np.minimum(frame + behind, 255)).astype(np.uint8)


def _resize(picture: Array, axis: int, size: int) -> Array:
    """Interpolate linearly between the centres of its pixels, along one axis."""
    old_size = picture.shape[axis]
    places = np.clip((np.arange(size) + 0.5) * old_size / size - 0.5, 0, old_size - 1)
    before = picture.take(np.floor(places).astype(int), axis)
    after = picture.take(np.ceil(places).astype(int), axis)
    weights = np.expand_dims(places % 1, (1 - axis, 2))
    return before * (1 - weights) + after * weights
