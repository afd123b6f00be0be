"""The triangles of meshes, skins and height fields, as the extension takes them."""

import functools
from typing import Generic, TypeVar

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.common.contents import are_unchanged
from dmc2gym.host.libraries import MjData, MjModel, mujoco
from dmc2gym.rendering.builtin import _kernel

Value = TypeVar("Value")

_MESH = mujoco.mjtGeom.mjGEOM_MESH.value
_SKIN = mujoco.mjtGeom.mjGEOM_SKIN.value
_HEIGHT_FIELD = mujoco.mjtGeom.mjGEOM_HFIELD.value


class _Kept(Generic[Value]):
    """Something built from index arrays, which is good until one of them is edited."""

    def __init__(self, value: Value, indices: list[Array]) -> None:
        self.value = value
        self._copies = [array.tobytes() for array in indices]
        self._live = [array.data for array in indices]

    def is_current(self) -> bool:
        return are_unchanged(self._live, self._copies)


class Meshes:
    """Gathers the triangles of one model for each frame, and builds what it can only once."""

    def __init__(self, model: MjModel) -> None:
        self._model = model
        self._faces: dict[tuple[int, int], _Kept[_kernel.Faces]] = {}  # by kind and asset
        self._meshes: dict[int, tuple[int, _Kept[_kernel.Mesh]]] = {}  # by geom, with its asset
        self._grids: dict[int, tuple[tuple[float, ...], tuple[Array, _kernel.Faces]]] = {}

    def gather(self, data: MjData, geoms: Array) -> list[_kernel.Mesh]:
        """The triangles of every geom that is not a primitive.

        Poses and heights differ between the envs of a batch, so they are copied. The other arrays
        stay the model's own.

        Args:
            data: Holds the poses of the bodies that move the skins.
            geoms: The scene's geoms: (n,) of dtype `_kernel.GEOM`.
        """
        kinds = geoms["type"].tolist()
        data_ids = geoms["dataid"].tolist()
        object_ids = geoms["objid"].tolist()
        meshes = []
        for geom, kind in enumerate(kinds):
            if kind == _MESH:
                # MuJoCo numbers each mesh and then its convex hull.
                mesh, is_hull = divmod(data_ids[geom], 2)
                if is_hull:
                    raise _kernel.Unsupported("the convex hull of a mesh")
                meshes.append(self._mesh(geom, mesh))
            elif kind == _SKIN:
                meshes.append(self._skin(data, geom, object_ids[geom]))
            elif kind == _HEIGHT_FIELD:
                meshes.append(self._height_field(geom, data_ids[geom]))
        return meshes

    def _mesh(self, geom: int, mesh: int) -> _kernel.Mesh:
        entry = self._meshes.get(geom)
        if entry is None or entry[0] != mesh or not entry[1].is_current():
            entry = (mesh, self._build_mesh(geom, mesh))
            self._meshes[geom] = entry
        return entry[1].value

    def _build_mesh(self, geom: int, mesh: int) -> _Kept[_kernel.Mesh]:
        model = self._model
        vertex_span = _span(model.mesh_vertadr, model.mesh_vertnum, mesh)
        normal_span = _span(model.mesh_normaladr, model.mesh_normalnum, mesh)
        face_span = _span(model.mesh_faceadr, model.mesh_facenum, mesh)
        vertices = model.mesh_vert[vertex_span]
        faces = model.mesh_face[face_span]
        normals = (model.mesh_normal[normal_span], model.mesh_facenormal[face_span])

        texcoords = None
        if model.mesh_texcoordadr[mesh] >= 0:
            texcoord_span = _span(model.mesh_texcoordadr, model.mesh_texcoordnum, mesh)
            texcoords = (model.mesh_texcoord[texcoord_span], model.mesh_facetexcoord[face_span])
        # MuJoCo keeps sharp edges sharp only on a mesh without texture coordinates.
        creased = texcoords is None
        sorted_faces = self._sort(_MESH, mesh, vertices, faces)
        built = _kernel.Mesh(geom, vertices, sorted_faces, normals, texcoords, creased)
        return _Kept(built, [faces, normals[1], *([] if texcoords is None else [texcoords[1]])])

    def _skin(self, data: MjData, geom: int, skin: int) -> _kernel.Mesh:
        model = self._model
        vertices = model.skin_vert[_span(model.skin_vertadr, model.skin_vertnum, skin)]
        faces = model.skin_face[_span(model.skin_faceadr, model.skin_facenum, skin)]
        texcoords = None
        if model.skin_texcoordadr[skin] >= 0:
            texcoord_span = _span(model.skin_texcoordadr, model.skin_vertnum, skin)
            texcoords = (model.skin_texcoord[texcoord_span], None)

        sorted_faces = self._sort(_SKIN, skin, vertices, faces)
        mesh = _kernel.Mesh(geom, vertices, sorted_faces, texcoords=texcoords)
        bones = _span(model.skin_boneadr, model.skin_bonenum, skin)
        mesh.set_bones(
            body_positions=data.xpos.copy(),
            body_rotations=data.xquat.copy(),
            bodies=model.skin_bonebodyid[bones],
            rest_positions=model.skin_bonebindpos[bones],
            rest_rotations=model.skin_bonebindquat[bones],
            starts=model.skin_bonevertadr[bones],
            counts=model.skin_bonevertnum[bones],
            vertices=model.skin_bonevertid,
            weights=model.skin_bonevertweight,
            inflation=model.skin_inflate[skin],
        )
        return mesh

    def _height_field(self, geom: int, field: int) -> _kernel.Mesh:
        model = self._model
        rows = int(model.hfield_nrow[field])
        columns = int(model.hfield_ncol[field])
        half_x, half_y, max_height, base_depth = model.hfield_size[field].tolist()
        shape = (rows, columns, half_x, half_y, base_depth)
        if field not in self._grids or self._grids[field][0] != shape:
            self._grids[field] = (shape, _flat_grid(*shape))
        mesh = _kernel.Mesh(geom, *self._grids[field][1])
        start = int(model.hfield_adr[field])
        mesh.set_heights(model.hfield_data.copy(), start, rows, columns, max_height)
        return mesh

    def _sort(self, kind: int, asset: int, vertices: Array, faces: Array) -> _kernel.Faces:
        kept = self._faces.get((kind, asset))
        if kept is None or not kept.is_current():
            kept = _Kept(_kernel.Faces(vertices, faces), [faces])
            self._faces[kind, asset] = kept
        return kept.value


def _span(starts: Array, counts: Array, index: int) -> slice:
    """One asset's part of an array in which MuJoCo keeps those of all, end to end."""
    start = starts[index]
    return slice(start, start + counts[index])


@functools.lru_cache(maxsize=2)  # so that the envs of one task share theirs
def _flat_grid(
    rows: int, columns: int, half_x: float, half_y: float, base_depth: float
) -> tuple[Array, _kernel.Faces]:
    """The vertices and faces of a grid at height 0, whose outer ring drops to make the sides."""
    # The ring repeats the x and y of the grid's edge.
    x = np.pad(np.linspace(-half_x, half_x, columns), 1, "edge")
    y = np.pad(np.linspace(-half_y, half_y, rows), 1, "edge")
    vertices = np.full((rows + 2, columns + 2, 3), -base_depth, np.float32)
    vertices[..., 0] = x
    vertices[..., 1] = y[:, None]
    vertices[1:-1, 1:-1, 2] = 0
    in_a_row = vertices.reshape(-1, 3)
    return in_a_row, _kernel.Faces(in_a_row, _grid_faces(rows + 2, columns + 2))


def _grid_faces(rows: int, columns: int) -> Array:
    """int32 (faces, 3): two triangles for each cell of a grid, and two that close its underside."""
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)

    # The corners of every cell, as seen from above with x to the east and y to the north.
    south_west = index[:-1, :-1]
    south_east = index[:-1, 1:]
    north_west = index[1:, :-1]
    north_east = index[1:, 1:]
    upper_triangle = [north_west, south_west, north_east]
    lower_triangle = [south_west, south_east, north_east]
    cells = np.stack(upper_triangle + lower_triangle, axis=-1).reshape(-1, 3)

    # Between the grid's own corners, and clockwise, since it is seen from below.
    underside = [
        [index[0, 0], index[-1, 0], index[-1, -1]],
        [index[0, 0], index[-1, -1], index[0, -1]],
    ]
    return np.concatenate([cells, np.array(underside, np.int32)])
