"""MuJoCo's list of things to draw, built as dm_control builds it."""

from collections.abc import Sequence

from dmc2gym.host.libraries import MjData, MjModel, mujoco, wrapper
from dmc2gym.rendering.texture_watch import TextureWatch

_SPARE_GEOMS = 1000  # for the pieces of tendons
_FIXED_CAMERA = mujoco.mjtCamera.mjCAMERA_FIXED
ALL_CATEGORIES = mujoco.mjtCatBit.mjCAT_ALL.value


def make_mjv_scene(model: MjModel) -> mujoco.MjvScene:
    """An empty one, with room for all that the model shows."""
    capacity = model.ngeom + model.nsite + model.nskin + model.nflex + _SPARE_GEOMS
    return mujoco.MjvScene(model, capacity)


def aim(mjv_camera: mujoco.MjvCamera, model: MjModel, camera: int) -> None:
    """Make it the model's camera of that index, or the free camera for -1."""
    if camera < 0:
        mujoco.mjv_defaultFreeCamera(model, mjv_camera)
    else:
        mjv_camera.type = _FIXED_CAMERA
        mjv_camera.fixedcamid = camera


def geom_slots(mjv_scene: mujoco.MjvScene) -> Sequence[mujoco.MjvGeom]:
    """All its geoms, in use or not. dm_control's subclass lists only the first kind."""
    if isinstance(mjv_scene, wrapper.MjvScene):
        return super(wrapper.MjvScene, mjv_scene).geoms
    return mjv_scene.geoms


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
        self._aimed_at = -1
        self._eye_positions = [eye.pos for eye in self.mjv_scene.camera]

    def aim(self, camera: int) -> None:
        """Look through the model's camera of that index, or through the free camera for -1."""
        if camera < 0 or camera != self._aimed_at:  # the free camera follows edits to the model
            self._aimed_at = -1  # in case Ctrl-C cuts the next line short
            aim(self.camera, self.model, camera)
            self._aimed_at = camera

    def update(self, data: MjData, camera: int) -> None:
        """`aim`, and show `data`."""
        self.aim(camera)
        # MuJoCo centres an infinite plane on the last update's camera. dm_control makes a new scene
        # for each frame, in which that is at the origin.
        for position in self._eye_positions:
            position.fill(0)
        mujoco.mjv_updateScene(
            self.model, data, self.option, None, self.camera, ALL_CATEGORIES, self.mjv_scene
        )
