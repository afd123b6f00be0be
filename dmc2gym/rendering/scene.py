"""MuJoCo's list of things to draw, built as dm_control builds it."""

from typing import Any

import numpy as np

from dmc2gym.host.libraries import mujoco, wrapper

_SAMPLES_PER_TEXTURE = 256
_SPARE_GEOMS = 1000  # for the pieces of tendons
_FIXED_CAMERA, _EVERYTHING = mujoco.mjtCamera.mjCAMERA_FIXED, mujoco.mjtCatBit.mjCAT_ALL.value


class Scene:
    def __init__(self, model: Any) -> None:
        self.model, self._texels = model, model.tex_data
        capacity = model.ngeom + model.nsite + model.nskin + model.nflex + _SPARE_GEOMS
        self.geoms = mujoco.MjvScene(model, capacity)
        self._option, self._camera = wrapper.MjvOption(), mujoco.MjvCamera()

        sizes = np.diff([*model.tex_adr, len(self._texels)]).reshape(-1, 1)
        places = np.random.default_rng(0).random((model.ntex, _SAMPLES_PER_TEXTURE))
        self._sampled = (model.tex_adr.reshape(-1, 1) + sizes * places).astype(np.intp).ravel()
        self._sample, self._checksum = self._take_sample(), self._take_checksum()
        self._uploaded_terrain = model.hfield_data.tobytes()

    def update(self, data: Any, camera: int) -> None:
        if camera < 0:
            mujoco.mjv_defaultFreeCamera(self.model, self._camera)
        else:
            self._camera.type, self._camera.fixedcamid = _FIXED_CAMERA, camera
        mujoco.mjv_updateScene(
            self.model, data, self._option, None, self._camera, _EVERYTHING, self.geoms
        )

    def textures_changed(self) -> bool:
        """Since the last call. Reading them whole would outlast a frame, so this takes a sample."""
        old_sample, self._sample = self._sample, self._take_sample()
        return self._sample != old_sample

    def check_textures(self) -> None:
        """Read the textures whole, so that `textures_changed` knows of even the smallest edit."""
        old_checksum, self._checksum = self._checksum, self._take_checksum()
        if self._checksum != old_checksum:
            self._sample = b""

    def draw_with_gl(self, context: Any, viewport: Any) -> None:
        """Draw into the current GL context, to which the `MjrContext` `context` belongs."""
        terrain = self.model.hfield_data.tobytes()
        if terrain != self._uploaded_terrain:
            for index in range(self.model.nhfield):
                mujoco.mjr_uploadHField(self.model, context, index)
            self._uploaded_terrain = terrain
        if self.textures_changed():
            for index in range(self.model.ntex):
                mujoco.mjr_uploadTexture(self.model, context, index)
        mujoco.mjr_render(viewport, self.geoms, context)

    def _take_sample(self) -> bytes:
        return self._texels[self._sampled].tobytes()

    def _take_checksum(self) -> tuple[int, bytes]:
        whole_words = len(self._texels) // 8 * 8
        words = self._texels[:whole_words].view(np.uint64)
        return int(words.sum()), self._texels[whole_words:].tobytes()
