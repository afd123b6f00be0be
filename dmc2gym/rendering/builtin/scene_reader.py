"""The parts of an `MjvScene` that the extension draws from."""

import numpy as np

from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.rendering.builtin.struct_reader import StructReader
from dmc2gym.rendering.scene import geom_slots


class SceneReader:
    """Reads one `MjvScene`. That of the process's first reader must not have been updated yet.

    Attributes:
        geoms: Gives records of dtype `_kernel.GEOM`.
        lights: Gives records of dtype `_kernel.LIGHT`.
        eyes: Gives records of dtype `_kernel.CAMERA`.
        lenses: Gives a record for each eye, which is all zero for a camera without distortion.
        distortion: A live view of the same numbers, for the first eye.
        flags: A live view of the scene's rendering flags.
    """

    def __init__(self, mjv_scene: mujoco.MjvScene) -> None:
        distortion = ("distortion", np.float32, mjv_scene.camera[0].distortion.shape)
        lens = np.dtype([distortion])
        self.mjv_scene = mjv_scene
        self.distortion = mjv_scene.camera[0].distortion
        self.flags = mjv_scene.flags
        self.geoms = StructReader(geom_slots(mjv_scene), _kernel.GEOM)
        self.lights = StructReader(mjv_scene.lights, _kernel.LIGHT)
        self.eyes = StructReader(mjv_scene.camera, _kernel.CAMERA)
        self.lenses = StructReader(mjv_scene.camera, lens)
