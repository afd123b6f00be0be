"""From MuJoCo's scene to the extension's."""

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.rendering.builtin import _kernel, meshes, textures
from dmc2gym.rendering.builtin.struct_reader import StructReader
from dmc2gym.rendering.scene import Scene

_PERSPECTIVE = mujoco.mjtProjection.mjPROJ_PERSPECTIVE.value
_EYES = 2  # MuJoCo's camera is always a stereo pair


class SceneConverter:
    """Makes a `_kernel.Scene` for each frame of one model.

    Attributes:
        scene: MuJoCo's scene, which each `convert` overwrites.
    """

    def __init__(self, model: MjModel) -> None:
        self.scene = Scene(model)
        mjv_scene = self.scene.mjv_scene
        self._geoms = StructReader(mjv_scene.geoms, _kernel.GEOM)
        self._lights = StructReader(mjv_scene.lights, _kernel.LIGHT)
        self._eyes = StructReader(mjv_scene.camera, _kernel.CAMERA)

        self._has_triangles = model.nmesh + model.nskin + model.nhfield > 0
        self._texture_version = -1
        self._skybox = -1
        self._textures: list[_kernel.Texture | None] = [None] * model.ntex

        # Live views, which are slow to look up for each frame.
        self._left_eye = mjv_scene.camera[0]
        self._quality = model.vis.quality
        self._map = model.vis.map
        self._statistics = model.stat

    def convert(self, data: MjData, camera: int) -> _kernel.Scene:
        """What a camera sees of `data`. It stays valid when `data` moves on to another env.

        Args:
            data: A state of the model.
            camera: The index of one of the model's cameras, or -1 for the free camera.

        Raises:
            _kernel.Unsupported: The scene has a feature that only OpenGL draws.
        """
        self.scene.update(data, camera)
        self._check_camera()

        mjv_scene = self.scene.mjv_scene
        geoms = self._geoms.read(mjv_scene.ngeom)
        lights = self._lights.read(mjv_scene.nlight)
        eyes = self._eyes.read(_EYES)
        self._load_textures(geoms)
        triangles = meshes.gather(self.scene.model, mjv_scene, geoms) if self._has_triangles else []
        return _kernel.Scene(geoms, lights, eyes, triangles, self._textures, self._settings())

    def _check_camera(self) -> None:
        eye = self._left_eye
        distorts = eye.distortion.tobytes().strip(b"\0")  # several times quicker than `any()`
        if eye.orthographic or eye.projection != _PERSPECTIVE or distorts:
            raise _kernel.Unsupported("an orthographic, fisheye or distorting camera")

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

    def _settings(self) -> _kernel.Settings:
        multisample = self._quality.offsamples > 1
        shadow_size = self._quality.shadowsize
        shadow_clip = self._map.shadowclip * self._statistics.extent
        shadow_scale = self._map.shadowscale
        return _kernel.Settings(self._skybox, multisample, shadow_size, shadow_clip, shadow_scale)
