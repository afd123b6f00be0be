"""From MuJoCo's scene to the extension's."""

import functools

from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.rendering.builtin import _kernel, meshes, textures
from dmc2gym.rendering.builtin.scene_reader import SceneReader
from dmc2gym.rendering.scene import ALL_CATEGORIES, Scene

_SKIN = mujoco.mjtVisFlag.mjVIS_SKIN.value
_TEXTURE = mujoco.mjtVisFlag.mjVIS_TEXTURE.value
_EYES = 2  # MuJoCo's camera is always a stereo pair

_SHADOW = mujoco.mjtRndFlag.mjRND_SHADOW.value
_REFLECTION = mujoco.mjtRndFlag.mjRND_REFLECTION.value
_SKYBOX = mujoco.mjtRndFlag.mjRND_SKYBOX.value
_HAZE = mujoco.mjtRndFlag.mjRND_HAZE.value
_CULL_FACE = mujoco.mjtRndFlag.mjRND_CULL_FACE.value
_FLAGS_ONLY_IN_OPENGL = {
    name: getattr(mujoco.mjtRndFlag, f"mjRND_{name.upper()}").value
    for name in ("wireframe", "additive", "fog", "depth", "segment")
    if hasattr(mujoco.mjtRndFlag, f"mjRND_{name.upper()}")
}

# They seldom change, and are slower to make than to look up.
_make_settings = functools.lru_cache(maxsize=16)(_kernel.Settings)


class SceneConverter:
    """Makes a `_kernel.Scene` for each frame of one model.

    Attributes:
        scene: MuJoCo's scene, which each `convert` overwrites.
        skin_option: Shows the skins and nothing else. None if the model has none.
    """

    def __init__(self, model: MjModel) -> None:
        self.scene = Scene(model)
        self._reader = SceneReader(self.scene.mjv_scene)
        self._given_reader: SceneReader | None = None
        # MuJoCo would take longer to move a skin's vertices than the extension takes to draw them.
        # So its update leaves the skins out, and their geoms are added without any vertices.
        self.scene.option.flags[_SKIN] = False
        self.skin_option = _only_skins() if model.nskin else None

        has_triangles = model.nmesh + model.nskin + model.nhfield > 0
        self._meshes = meshes.Meshes(model) if has_triangles else None
        self._texture_version = -1
        self._skybox = -1
        self._textures: list[_kernel.Texture | None] = [None] * model.ntex

        # Live views, which are slow to look up for each frame.
        self._quality = model.vis.quality
        self._map = model.vis.map
        self._statistics = model.stat
        self._haze_colour = model.vis.rgba.haze[:3]

    def convert(self, data: MjData, camera: int) -> _kernel.Scene:
        """What a camera sees of `data`. It stays valid when `data` moves on to another env.

        Args:
            data: A state of the model.
            camera: The index of one of the model's cameras, or -1 for the free camera.

        Raises:
            _kernel.Unsupported: The scene has a feature that only OpenGL draws.
        """
        self.scene.update(data, camera)
        mjv_scene = self.scene.mjv_scene
        if self.skin_option is not None:
            model = self.scene.model
            mujoco.mjv_addGeoms(
                model, data, self.skin_option, mujoco.MjvPerturb(), ALL_CATEGORIES, mjv_scene
            )
        return self._read(self._reader, data)

    def convert_given(self, mjv_scene: mujoco.MjvScene, data: MjData) -> _kernel.Scene:
        """As `convert`, for a scene of the model that the caller has updated with `data`."""
        if self._given_reader is None or self._given_reader.mjv_scene is not mjv_scene:
            self._given_reader = SceneReader(mjv_scene)
        for name, flag in _FLAGS_ONLY_IN_OPENGL.items():
            if self._given_reader.flags[flag]:
                raise _kernel.Unsupported(f"with the flag {name!r}")
        return self._read(self._given_reader, data)

    def _read(self, reader: SceneReader, data: MjData) -> _kernel.Scene:
        if reader.distortion.tobytes().strip(b"\0"):
            raise _kernel.Unsupported("a distorting camera")

        geoms = reader.read_geoms(self.scene.model)
        lights = reader.lights.read(reader.mjv_scene.nlight)
        eyes = reader.eyes.read(_EYES)
        self._load_textures(geoms)
        triangles = self._meshes.gather(data, geoms) if self._meshes else []
        settings = self._settings(reader.flags.tolist())
        return _kernel.Scene(geoms, lights, eyes, triangles, self._textures, settings)

    def _load_textures(self, geoms: Array) -> None:
        """Bring up to date those that the sky and `geoms` show."""
        watch = self.scene.textures
        if self._texture_version == watch.version() and not self._missing_textures(geoms):
            return
        watch.check_all()  # so that it knows the very texels that are copied here
        if self._texture_version != watch.version():
            self._textures = [None] * len(self._textures)
            self._skybox = textures.skybox_of(self.scene.model)
            self._texture_version = watch.version()
        for index in self._missing_textures(geoms):
            self._textures[index] = textures.load(self.scene.model, index)

    def _missing_textures(self, geoms: Array) -> list[int]:
        shown = {self._skybox, *geoms["texid"].tolist()}
        return [index for index in shown if index >= 0 and self._textures[index] is None]

    def _settings(self, flags: list[bool]) -> _kernel.Settings:
        return _make_settings(
            self._skybox if flags[_SKYBOX] else -1,
            self._quality.offsamples > 1,
            self._quality.shadowsize if flags[_SHADOW] else 0,
            self._map.shadowclip * self._statistics.extent,
            self._map.shadowscale,
            bool(flags[_REFLECTION]),
            bool(flags[_CULL_FACE]),
            self._map.haze if flags[_HAZE] else 0.0,
            tuple(self._haze_colour.tolist()),
            self._quality.numquads,
            features.TEXTURE_FROM_CORNER,
        )


def _only_skins() -> mujoco.MjvOption:
    option = mujoco.MjvOption()
    option.flags[:] = False
    option.flags[[_SKIN, _TEXTURE]] = True
    option.geomgroup[:] = False
    option.sitegroup[:] = False
    return option
