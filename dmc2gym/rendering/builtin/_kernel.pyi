"""The C++ extension that draws the frames.

It converts no array. A wrong dtype is a TypeError, and a wrong shape or layout is a ValueError.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from dmc2gym.common.arrays import Array

# The fields that it reads of MuJoCo's mjvGeom, mjvLight and mjvGLCamera, under the same names.
GEOM: np.dtype[np.void]
LIGHT: np.dtype[np.void]
CAMERA: np.dtype[np.void]

# A vertex attribute: its float32 values, and int32 (faces, 3) indices into them. With None for
# those, it has a value for each vertex.
_Attribute: TypeAlias = tuple[Array, Array | None]

class Unsupported(Exception):
    """The scene has a feature that the extension doesn't draw. The message names it."""

class Texture:
    """A copy of a texture, with its mipmaps.

    Args:
        rgb: uint8 (faces, height, width, 3), or 4 with alpha. A 2D texture has one face. A cube has
            six square ones, or one that it shows on every side.
        cube: Whether it is a cube texture or a skybox.
    """

    def __init__(self, rgb: Array, cube: bool) -> None: ...

class Settings:
    """What the model's visual options and the scene's flags say.

    Args:
        skybox: The index of the sky's texture, or -1.
        multisample: Whether a pixel's colour is the mean of four samples.
        shadow_size: The side of OpenGL's shadow map, in texels. 0 turns shadows off.
        shadow_clip: Half the width that a directional light's shadows cover, in metres.
        shadow_scale: The share of a spot light's cone that its shadows cover.
        reflection: Whether the floor reflects.
        cull_face: Whether the insides of things are left out.
        haze: The share of the way to the sky that an infinite plane's haze covers, or 0.
        haze_colour: Its red, green and blue.
        box_cells: Along each side of a box, in the grid on which OpenGL lights it.
        texture_from_corner: Whether a finite plane's texture starts in its corner, and a solid's
            wraps around it, as from MuJoCo 3.12 on. Else both are projected from the centre.
    """

    def __init__(
        self,
        skybox: int,
        multisample: bool,
        shadow_size: int,
        shadow_clip: float,
        shadow_scale: float,
        reflection: bool = True,
        cull_face: bool = True,
        haze: float = 0,
        haze_colour: Sequence[float] = (0, 0, 0),
        box_cells: int = 4,
        texture_from_corner: bool = True,
    ) -> None: ...

class Pictures:
    """As `scenery.Pictures`. It refers to the arrays, and keeps the mipmaps of those in use."""

    def __init__(self, bank: Array, shown: Array, palette: Array | None) -> None: ...

class Scenery:
    """As `scenery.Scenery`. The dict must not change afterwards."""

    def __init__(self, textures: dict[int, Pictures], screen: Pictures | None) -> None: ...

class Faces:
    """A copy of a mesh's faces, sorted into clusters that lie close together.

    The sorting sets only the speed, so it stays good when the vertices move.

    Args:
        vertices: float32 (n, 3).
        faces: int32 (faces, 3) indices into `vertices`, counterclockwise from outside.
    """

    def __init__(self, vertices: Array, faces: Array) -> None: ...

class Mesh:
    """The triangles of a mesh, a skin or a height field. It refers to the arrays, without a copy.

    Args:
        geom: The index, in its scene's `geoms`, of the geom that it gives a shape.
        vertices: float32 (n, 3).
        faces: Made for as many vertices.
        normals: With values (n, 3). Without them each face is flat.
        texcoords: With values (n, 2). Without them a texture is mapped by position.
        creased: Whether a vertex normal that is far from its face's normal gives way to it.
    """

    def __init__(
        self,
        geom: int,
        vertices: Array,
        faces: Faces,
        normals: _Attribute | None = None,
        texcoords: _Attribute | None = None,
        creased: bool = False,
    ) -> None: ...
    def set_heights(
        self, heights: Array, start: int, rows: int, columns: int, max_height: float
    ) -> None:
        """Make it a height field. Its vertices are a grid of `rows + 2` by `columns + 2`.

        All but the grid's outer ring are raised by `max_height` times the float32 `heights`, which
        are read from `start` on.
        """

    def set_bones(
        self,
        body_positions: Array,
        body_rotations: Array,
        bodies: Array,
        rest_positions: Array,
        rest_rotations: Array,
        starts: Array,
        counts: Array,
        vertices: Array,
        weights: Array,
        inflation: float,
    ) -> None:
        """Make it a skin, whose vertices are at rest in the world.

        The first two are a state's `xpos` and `xquat`. The rest are the model's `skin_bone*` arrays
        and `skin_inflate`, as native/scene/mesh.h describes them.
        """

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

class Parcel:
    """Takes scenes without triangles in place of their being drawn, to be sent to a GPU."""

    def open(self, capacity: int) -> None:
        """From now on it takes scenes, up to so many."""

    def close(self) -> None:
        """Drop them, and take no more."""

    def texel_bytes(self) -> tuple[int, int]:
        """Of all the textures that its scenes show, and of those that have not been sent."""

    def seal(self, frames: Array, slots: Array, texels_address: int) -> tuple[Array, Array, Array]:
        """What the GPU needs to draw its scenes.

        Args:
            frames: Those into which the scenes were to be drawn.
            slots: int32: for each of those, the index of the frame on the GPU.
            texels_address: Where the caller will put the texels, which count as sent from now on.

        Returns:
            The bytes of the jobs, those of the unsent texels, and which of `frames` it has taken.
        """

    def forget_textures(self) -> None:
        """Count none as sent."""

def instruction_sets() -> list[str]:
    """Those of "avx512", "avx2" and "portable" that this processor can run, the fastest first."""

def draw(
    scenes: list[Scene],
    rows: Array,
    frames: Array,
    slots: Array,
    backgrounds: BackgroundCache,
    threads: int,
    instruction_set: str,
    scenery: Scenery | None = None,
    parcel: Parcel | None = None,
) -> None:
    """Draw each scene into its frame, without holding the GIL.

    Args:
        scenes: What to draw.
        rows: int32: the env that each scene shows, under which its background is kept.
        frames: As from `View.empty_frames`. Their dtype tells whether to draw colours, depths or
            labels.
        slots: int32: for each scene, the index of its frame.
        backgrounds: Pass the same one from call to call.
        threads: How many to draw on, at most.
        instruction_set: One of `instruction_sets()`.
        scenery: What each env shows in a colour frame.
        parcel: If it is open, the frames of the scenes that it takes are left as they were.
    """

class SceneGatherer:
    """Calls MuJoCo by address. Nothing can check those, so make it only as batch_drawer.py does."""

    def __init__(self, calls: tuple[object, ...], scenes: Sequence[object]) -> None: ...
    def set_sample(self, sample: Scene, /) -> None:
        """Each env has its own geoms, lights, camera, heights and poses.

        The textures, meshes and settings are those of `sample`, which the caller keeps alive.
        """

class Painter:
    """What the native engine calls to draw one env, into a frame like those of `example`."""

    def __init__(
        self,
        gatherer: SceneGatherer,
        camera: int,
        example: Array,
        backgrounds: BackgroundCache,
        instruction_set: str,
        scenery: Scenery | None,
        parcel: Parcel | None,
        /,
    ) -> None: ...
    @property
    def function(self) -> int: ...
    @property
    def state(self) -> int: ...
