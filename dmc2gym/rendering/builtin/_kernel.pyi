from typing import Any, TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array

GEOM: np.dtype[Any]
LIGHT: np.dtype[Any]
CAMERA: np.dtype[Any]

_Corners: TypeAlias = tuple[Array, Array] | None

class Unsupported(Exception): ...

class Texture:
    def __init__(self, rgb: Array, cube: bool) -> None: ...

class Settings:
    def __init__(
        self,
        skybox: int,
        multisample: bool,
        shadow_size: int,
        shadow_clip: float,
        shadow_scale: float,
    ) -> None: ...

class Mesh:
    def __init__(
        self,
        geom: int,
        vertices: Array,
        faces: Array,
        normals: _Corners = None,
        texcoords: _Corners = None,
        in_world: bool = False,
        creased: bool = False,
    ) -> None: ...

class Scene:
    def __init__(
        self,
        geoms: Array,
        lights: Array,
        eyes: Array,
        meshes: list[Mesh],
        textures: list[Texture | None],
        settings: Settings,
    ) -> None: ...

class BackgroundCache: ...

def instruction_sets() -> list[str]: ...
def draw(
    scenes: list[Scene],
    frames: Array,
    backgrounds: BackgroundCache,
    threads: int,
    instruction_set: str,
) -> None: ...
