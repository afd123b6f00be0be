"""MuJoCo's list of things to draw, built as dm_control builds it."""

from dmc2gym.host.libraries import MjData, MjModel, mujoco, wrapper
from dmc2gym.rendering.texture_watch import TextureWatch

_SPARE_GEOMS = 1000  # for the pieces of tendons
_FIXED_CAMERA = mujoco.mjtCamera.mjCAMERA_FIXED
_ALL_CATEGORIES = mujoco.mjtCatBit.mjCAT_ALL.value


class Scene:
    """What a camera sees of one model.

    Attributes:
        model: The model that it was made for.
        mjv_scene: The geoms, lights and camera as of the last `update`.
        textures: Tells when a renderer's copy of the textures is out of date.
    """

    def __init__(self, model: MjModel) -> None:
        self.model = model
        capacity = model.ngeom + model.nsite + model.nskin + model.nflex + _SPARE_GEOMS
        self.mjv_scene = mujoco.MjvScene(model, capacity)
        self.textures = TextureWatch(model)
        self._option = wrapper.MjvOption()  # dm_control's defaults differ from MuJoCo's
        self._camera = mujoco.MjvCamera()

    def update(self, data: MjData, camera: int) -> None:
        """Show `data` from the model's camera of that index, or from the free camera for -1."""
        if camera < 0:
            mujoco.mjv_defaultFreeCamera(self.model, self._camera)
        else:
            self._camera.type = _FIXED_CAMERA
            self._camera.fixedcamid = camera
        mujoco.mjv_updateScene(
            self.model, data, self._option, None, self._camera, _ALL_CATEGORIES, self.mjv_scene
        )
