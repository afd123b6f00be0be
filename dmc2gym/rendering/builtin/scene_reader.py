"""The parts of an `MjvScene` that the extension draws from."""

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import features
from dmc2gym.host.libraries import MjModel, mujoco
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
        self.mjv_scene = mjv_scene
        self.distortion = getattr(mjv_scene.camera[0], "distortion", np.zeros(1, np.float32))
        lens = np.dtype([("distortion", np.float32, self.distortion.shape)])
        self.flags = mjv_scene.flags
        self.geoms = StructReader(geom_slots(mjv_scene), _kernel.GEOM)
        self.lights = StructReader(mjv_scene.lights, _kernel.LIGHT)
        self.eyes = StructReader(mjv_scene.camera, _kernel.CAMERA)
        self.lenses = StructReader(mjv_scene.camera, lens)

    def read_geoms(self, model: MjModel) -> Array:
        """Those in use, each with its texture. `model` is the one that the scene shows."""
        geoms = self.geoms.read(self.mjv_scene.ngeom)
        if features.TEXTURES_BY_MATERIAL:  # `texid` holds the material's index so far
            has_material = geoms["texid"] >= 0
            materials = geoms["texid"][has_material]
            geoms["texid"][has_material] = model.mat_texid[materials, features.RGB_ROLE]
            geoms["texuniform"][has_material] = model.mat_texuniform[materials]
            geoms["texrepeat"][has_material] = model.mat_texrepeat[materials]
        return geoms
