"""MuJoCo's list of things to draw, built as dm_control builds it."""

from typing import Any

from dmc2gym.host.libraries import mujoco, wrapper

_TEXTURE_SAMPLE_STRIDE = 251  # bytes; a prime, so that the sample covers all channels and columns


class Scene:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.geoms = wrapper.MjvScene(wrapper.MjModel(model))
        self._option, self._camera = wrapper.MjvOption(), mujoco.MjvCamera()
        self._uploaded = self._assets()

    def update(self, data: Any, camera: int) -> None:
        mujoco.mjv_defaultFreeCamera(self.model, self._camera)
        if camera >= 0:
            self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self.model, data, self._option, None, self._camera, everything, self.geoms
        )

    def draw(self, context: Any, viewport: Any) -> None:
        """Draw into the current GL context, to which the `MjrContext` `context` belongs."""
        terrain, textures = self._assets()
        old_terrain, old_textures = self._uploaded
        if terrain != old_terrain:
            for index in range(self.model.nhfield):
                mujoco.mjr_uploadHField(self.model, context, index)
        if textures != old_textures:
            for index in range(self.model.ntex):
                mujoco.mjr_uploadTexture(self.model, context, index)
        self._uploaded = terrain, textures
        mujoco.mjr_render(viewport, self.geoms, context)

    def _assets(self) -> tuple[bytes, bytes]:
        # Textures run to tens of megabytes, so a sample stands for them.
        textures = self.model.tex_data[::_TEXTURE_SAMPLE_STRIDE]
        return self.model.hfield_data.tobytes(), textures.tobytes()
