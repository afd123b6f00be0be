"""The C++ extension that draws the frames.

It converts no array. A wrong dtype is a TypeError, and a wrong shape or layout is a ValueError.
"""

from typing import TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array

# The fields that it reads of MuJoCo's mjvGeom, mjvLight and mjvGLCamera, under the same names.
GEOM: np.dtype[np.void]
LIGHT: np.dtype[np.void]
CAMERA: np.dtype[np.void]

# A vertex attribute: its float32 values, and int32 (faces, 3) indices into them.
_Attribute: TypeAlias = tuple[Array, Array]

class Unsupported(Exception):
    """The scene has a feature that the extension doesn't draw. The message names it."""

class Texture:
    """A copy of a texture, with its mipmaps.

    Args:
        rgb: uint8 (faces, height, width, 3). A 2D texture has one face. A cube has six square
            ones, or one that it shows on every side.
        cube: Whether it is a cube texture or a skybox.
    """

    def __init__(self, rgb: Array, cube: bool) -> None: ...

class Settings:
    """What the model's visual options say.

    Args:
        skybox: The index of the sky's texture, or -1.
        multisample: Whether a pixel's colour is the mean of four samples.
        shadow_size: The side of OpenGL's shadow map, in texels. 0 turns shadows off.
        shadow_clip: Half the width that a directional light's shadows cover, in metres.
        shadow_scale: The share of a spot light's cone that its shadows cover.
    """

    def __init__(
        self,
        skybox: int,
        multisample: bool,
        shadow_size: int,
        shadow_clip: float,
        shadow_scale: float,
    ) -> None: ...

class Mesh:
    """The triangles of a mesh, a skin or a height field. It refers to the arrays, without a copy.

    Args:
        geom: The index, in its scene's `geoms`, of the geom that it gives a shape.
        vertices: float32 (n, 3).
        faces: int32 (faces, 3) indices into `vertices`, counterclockwise from outside.
        normals: With values (n, 3). Without them each face is flat.
        texcoords: With values (n, 2). Without them a texture is mapped by position.
        in_world: Whether the vertices and normals are in the world's frame, not the geom's.
        creased: Whether a vertex normal that is far from its face's normal gives way to it.
    """

    def __init__(
        self,
        geom: int,
        vertices: Array,
        faces: Array,
        normals: _Attribute | None = None,
        texcoords: _Attribute | None = None,
        in_world: bool = False,
        creased: bool = False,
    ) -> None: ...

class Scene:
    """All that one frame shows.

    Args:
        geoms: (n,) of dtype `GEOM`.
        lights: (n,) of dtype `LIGHT`.
        eyes: (2,) of dtype `CAMERA`: MuJoCo's stereo pair. The picture is taken from between them.
        meshes: One for each geom that is not a primitive.
        textures: By the model's index. Those that nothing shows may be None.
        settings: The model's visual options.

    Raises:
        Unsupported: It would be drawn wrongly.
    """

    def __init__(
        self,
        geoms: Array,
        lights: Array,
        eyes: Array,
        meshes: list[Mesh],
        textures: list[Texture | None],
        settings: Settings,
    ) -> None: ...

class BackgroundCache:
    """The sky and floor of earlier frames. Reusing them saves time, and changes no byte."""

def instruction_sets() -> list[str]:
    """Those of "avx2" and "portable" that this processor can run, the fastest first."""

def draw(
    scenes: list[Scene],
    frames: Array,
    backgrounds: BackgroundCache,
    threads: int,
    instruction_set: str,
) -> None:
    """Draw each scene into its frame, without holding the GIL.

    Args:
        scenes: What to draw.
        frames: As from `View.empty_frames(len(scenes))`. Their dtype tells whether to draw
            colours, depths or labels.
        backgrounds: Pass the same one from call to call.
        threads: How many to draw on, at most.
        instruction_set: One of `instruction_sets()`.
    """
