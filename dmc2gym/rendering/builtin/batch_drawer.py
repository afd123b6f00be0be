"""Drawing the envs of a batch on the native engine's threads.

The extension calls MuJoCo through the addresses that are found here.
"""

import ctypes
from typing import NamedTuple

import numpy as np

from dmc2gym.host import features, native_mujoco
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.host.native_mujoco import address_of_struct, offset_of_pointer
from dmc2gym.rendering import scene
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.rendering.builtin.converter import SceneConverter
from dmc2gym.rendering.builtin.scene_reader import SceneReader
from dmc2gym.rendering.view import View


class _MujocoCalls(NamedTuple):
    """As in native/batch_drawer.h."""

    mjv_updateScene: int
    mjv_addGeoms: int
    option: int
    skin_option: int
    categories: int
    hfield_data: int
    xpos: int
    xquat: int
    materials: "_Materials | None"


class _Materials(NamedTuple):
    """As in native/batch/batch_drawer.h."""

    texid: int
    texuniform: int
    texrepeat: int
    roles: int
    rgb_role: int


def _materials_of(model: MjModel) -> _Materials | None:
    if not (features.TEXTURES_BY_MATERIAL and model.nmat):
        return None
    return _Materials(
        texid=offset_of_pointer(model, model.mat_texid),
        texuniform=offset_of_pointer(model, model.mat_texuniform),
        texrepeat=offset_of_pointer(model, model.mat_texrepeat),
        roles=model.mat_texid.shape[1],
        rgb_role=features.RGB_ROLE,
    )


class _ThreadsScene(SceneReader):
    """The `MjvScene` of one thread, with the addresses of itself and of its two counts."""

    def __init__(self, model: MjModel) -> None:
        mjv_scene = scene.make_mjv_scene(model)
        super().__init__(mjv_scene)
        first_light = mjv_scene.lights[0].pos
        self.address = address_of_struct(mjv_scene, first_light)
        head_size = first_light.ctypes.data - self.address
        self.ngeom = self._address_of_count("ngeom", head_size)
        self.nlight = self._address_of_count("nlight", head_size)

    def _address_of_count(self, name: str, head_size: int) -> int:
        marker = 0x12345678
        setattr(self.mjv_scene, name, marker)
        head = ctypes.string_at(self.address, head_size)
        setattr(self.mjv_scene, name, 0)
        return self.address + head.index(np.int32(marker).tobytes())


class BatchDrawer:
    """Draws envs whose models are that of `converter`, but for the fields that each has of its own.

    Args:
        converter: Gives the options.
        data: Any state of the converter's model.
        num_threads: How many may draw at once.
    """

    def __init__(self, converter: SceneConverter, data: MjData, num_threads: int) -> None:
        model = converter.scene.model
        option = converter.scene.option
        skin_option = converter.skin_option
        calls = _MujocoCalls(
            mjv_updateScene=native_mujoco.address_of("mjv_updateScene"),
            mjv_addGeoms=native_mujoco.address_of("mjv_addGeoms"),
            option=address_of_struct(option, option.flags),
            skin_option=address_of_struct(skin_option, skin_option.flags) if skin_option else 0,
            categories=scene.ALL_CATEGORIES,
            hfield_data=offset_of_pointer(model, model.hfield_data) if model.nhfield else 0,
            xpos=offset_of_pointer(data, data.xpos),
            xquat=offset_of_pointer(data, data.xquat),
            materials=_materials_of(model),
        )
        # The extension keeps only the addresses of what these four own.
        self._converter = converter
        self._scenes = [_ThreadsScene(model) for _ in range(num_threads)]
        self._cameras: dict[int, mujoco.MjvCamera] = {}
        self._samples: list[_kernel.Scene] = []
        self._gatherer = _kernel.SceneGatherer(calls, self._scenes)

    def set_sample(self, sample: _kernel.Scene) -> None:
        """Take the textures, meshes and settings of some env. Until then, no env can be drawn."""
        self._samples.append(sample)  # so that both live, whenever Ctrl-C comes
        self._gatherer.set_sample(sample)
        del self._samples[:-1]

    def painter(
        self,
        view: View,
        backgrounds: _kernel.BackgroundCache,
        instruction_set: str,
        scenery: _kernel.Scenery | None,
        parcel: _kernel.Parcel | None,
    ) -> _kernel.Painter:
        """It is good for as long as this drawer lives."""
        if view.camera not in self._cameras:
            camera = mujoco.MjvCamera()
            scene.aim(camera, self._converter.scene.model, view.camera)
            self._cameras[view.camera] = camera
        camera = self._cameras[view.camera]
        address = address_of_struct(camera, camera.lookat)
        example = view.empty_frames(1)
        return _kernel.Painter(
            self._gatherer, address, example, backgrounds, instruction_set, scenery, parcel
        )
