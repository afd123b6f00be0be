"""Drawing all the envs of MuJoCo's batch in one call, on that batch's own threads.

The extension calls MuJoCo through the addresses that are found here, so this is only for the
releases of which `native_mujoco.is_checked` is true.
"""

import ctypes
from typing import NamedTuple

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host import native_mujoco, posing
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.host.native_mujoco import address_of_struct, offset_of_pointer
from dmc2gym.rendering import scene
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.rendering.builtin.converter import SceneConverter
from dmc2gym.rendering.builtin.scene_reader import SceneReader


class _MujocoCalls(NamedTuple):
    """As in native/batch_drawer.h."""

    mjb_apply: int
    pose: int
    mjv_updateScene: int
    mjv_addGeoms: int
    option: int
    skin_option: int
    camera: int
    categories: int
    hfield_data: int
    xpos: int
    xquat: int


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
        converter: Gives the options and the camera.
        data: Any state of the converter's model.
        batch: Holds the envs.
    """

    def __init__(self, converter: SceneConverter, data: MjData, batch: mujoco.batch.Batch) -> None:
        model = converter.scene.model
        option = converter.scene.option
        skin_option = converter.skin_option
        camera = converter.scene.camera
        calls = _MujocoCalls(
            mjb_apply=native_mujoco.address_of("mjb_apply"),
            pose=native_mujoco.address_of(posing.function_for(model)),
            mjv_updateScene=native_mujoco.address_of("mjv_updateScene"),
            mjv_addGeoms=native_mujoco.address_of("mjv_addGeoms"),
            option=address_of_struct(option, option.flags),
            skin_option=address_of_struct(skin_option, skin_option.flags) if skin_option else 0,
            camera=address_of_struct(camera, camera.lookat),
            categories=scene.ALL_CATEGORIES,
            hfield_data=offset_of_pointer(model, model.hfield_data) if model.nhfield else 0,
            xpos=offset_of_pointer(data, data.xpos),
            xquat=offset_of_pointer(data, data.xquat),
        )
        # The extension keeps only the addresses of what these three own.
        self.converter = converter
        self.batch = batch
        self._scenes = [_ThreadsScene(model) for _ in range(batch.nthread)]
        self._batch_address = native_mujoco.batch_address(batch)
        self._native = _kernel.BatchDrawer(calls, self._scenes)

    def draw(
        self,
        sample: _kernel.Scene,
        rows: Array,
        frames: Array,
        slots: Array,
        backgrounds: _kernel.BackgroundCache,
        instruction_set: str,
        scenery: _kernel.Scenery | None,
    ) -> list[int]:
        """See `_kernel.BatchDrawer.draw`. The camera is that of the converter's scene."""
        return self._native.draw(
            self._batch_address,
            sample,
            rows,
            frames,
            slots,
            backgrounds,
            len(self._scenes),
            instruction_set,
            scenery,
        )
