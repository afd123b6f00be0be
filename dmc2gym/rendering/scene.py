"""MuJoCo's list of things to draw, built as dm_control builds it."""

from dmc2gym.host.libraries import MjData, MjModel, mujoco, wrapper
from dmc2gym.rendering.texture_watch import TextureWatch

_SPARE_GEOMS = 1000  # for the pieces of tendons
_FIXED_CAMERA = mujoco.mjtCamera.mjCAMERA_FIXED
ALL_CATEGORIES = mujoco.mjtCatBit.mjCAT_ALL.value


def make_mjv_scene(model: MjModel) -> mujoco.MjvScene:
    """An empty one, with room for all that the model shows."""
    capacity = model.ngeom + model.nsite + model.nskin + model.nflex + _SPARE_GEOMS
    return mujoco.MjvScene(model, capacity)


class Scene:
    """What a camera sees of one model.

    Attributes:
        model: The model that it was made for.
        mjv_scene: The geoms, lights and camera as of the last `update`.
        textures: Tells when a renderer's copy of the textures is out of date.
        option: What kinds of thing are shown.
        camera: As of the last `aim` or `update`.
    """

    def __init__(self, model: MjModel) -> None:
        self.model = model
        self.mjv_scene = make_mjv_scene(model)
        self.textures = TextureWatch(model)
        self.option = wrapper.MjvOption()  # dm_control's defaults differ from MuJoCo's
        self.camera = mujoco.MjvCamera()

    def aim(self, camera: int) -> None:
        """Look through the model's camera of that index, or through the free camera for -1."""
        if camera < 0:
            mujoco.mjv_defaultFreeCamera(self.model, self.camera)
        else:
            self.camera.type = _FIXED_CAMERA
            self.camera.fixedcamid = camera

    def update(self, data: MjData, camera: int) -> None:
        """`aim`, and show `data`."""
        self.aim(camera)
        mujoco.mjv_updateScene(
            self.model, data, self.option, None, self.camera, ALL_CATEGORIES, self.mjv_scene
        )
