"""The parts of an `MjvScene` that the extension draws from."""

import numpy as np

from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.rendering.builtin.struct_reader import StructReader


class SceneReader:
    """Reads one `MjvScene`, which must not have been updated yet.

    Attributes:
        geoms: Gives records of dtype `_kernel.GEOM`.
        lights: Gives records of dtype `_kernel.LIGHT`.
        eyes: Gives records of dtype `_kernel.CAMERA`.
        lenses: Gives a record for each eye, which is all zero for a plain perspective camera.
    """

    def __init__(self, mjv_scene: mujoco.MjvScene) -> None:
        distortion = ("distortion", np.float32, mjv_scene.camera[0].distortion.shape)
        lens = np.dtype([("orthographic", np.int32), ("projection", np.int32), distortion])
        self.mjv_scene = mjv_scene
        self.geoms = StructReader(mjv_scene.geoms, _kernel.GEOM)
        self.lights = StructReader(mjv_scene.lights, _kernel.LIGHT)
        self.eyes = StructReader(mjv_scene.camera, _kernel.CAMERA)
        self.lenses = StructReader(mjv_scene.camera, lens)
