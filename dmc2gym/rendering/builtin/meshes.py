"""The triangles of meshes, skins and height fields, as the extension takes them."""

import functools

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.rendering.builtin import _kernel

_MESH = mujoco.mjtGeom.mjGEOM_MESH.value
_SKIN = mujoco.mjtGeom.mjGEOM_SKIN.value
_HEIGHT_FIELD = mujoco.mjtGeom.mjGEOM_HFIELD.value


def gather(model: MjModel, mjv_scene: mujoco.MjvScene, geoms: Array) -> list[_kernel.Mesh]:
    """The triangles of every geom that is not a primitive.

    Skins and heights differ between the envs of a batch, so they are copied. A mesh's arrays stay
    the model's own.

    Args:
        model: Holds the meshes and height fields.
        mjv_scene: Holds the skins' vertices, as the bodies have moved them.
        geoms: The scene's geoms: (n,) of dtype `_kernel.GEOM`.
    """
    kinds = geoms["type"].tolist()
    data_ids = geoms["dataid"].tolist()
    object_ids = geoms["objid"].tolist()
    meshes = []
    for geom, kind in enumerate(kinds):
        if kind == _MESH:
            mesh = data_ids[geom] // 2  # MuJoCo numbers each mesh and then its convex hull
            meshes.append(_mesh(model, geom, mesh))
        elif kind == _SKIN:
            meshes.append(_skin(model, mjv_scene, geom, object_ids[geom]))
        elif kind == _HEIGHT_FIELD:
            meshes.append(_height_field(model, geom, data_ids[geom]))
    return meshes


def _span(starts: Array, counts: Array, index: int) -> slice:
    """One asset's part of an array in which MuJoCo keeps those of all, end to end."""
    start = starts[index]
    return slice(start, start + counts[index])


def _mesh(model: MjModel, geom: int, mesh: int) -> _kernel.Mesh:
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
    return _kernel.Mesh(geom, vertices, faces, normals, texcoords, creased=texcoords is None)


def _skin(model: MjModel, mjv_scene: mujoco.MjvScene, geom: int, skin: int) -> _kernel.Mesh:
    vertex_span = _span(model.skin_vertadr, model.skin_vertnum, skin)
    face_span = _span(model.skin_faceadr, model.skin_facenum, skin)
    vertices = mjv_scene.skinvert.reshape(-1, 3)[vertex_span].copy()
    normals = mjv_scene.skinnormal.reshape(-1, 3)[vertex_span].copy()
    faces = model.skin_face[face_span]  # they index the normals and texture coordinates too

    texcoords = None
    if model.skin_texcoordadr[skin] >= 0:
        texcoord_span = _span(model.skin_texcoordadr, model.skin_vertnum, skin)
        texcoords = (model.skin_texcoord[texcoord_span], faces)
    return _kernel.Mesh(geom, vertices, faces, (normals, faces), texcoords, in_world=True)


def _height_field(model: MjModel, geom: int, field: int) -> _kernel.Mesh:
    """The grid of heights, inside a ring of vertices that drops to the base to make the sides."""
    rows = int(model.hfield_nrow[field])
    columns = int(model.hfield_ncol[field])
    half_x, half_y, max_height, base_depth = model.hfield_size[field]
    start = int(model.hfield_adr[field])
    heights = model.hfield_data[start : start + rows * columns].reshape(rows, columns)

    # The ring repeats the x and y of the grid's edge.
    x = np.pad(np.linspace(-half_x, half_x, columns), 1, "edge")
    y = np.pad(np.linspace(-half_y, half_y, rows), 1, "edge")
    vertices = np.full((rows + 2, columns + 2, 3), -base_depth, np.float32)
    vertices[..., 0] = x
    vertices[..., 1] = y[:, None]
    vertices[1:-1, 1:-1, 2] = heights * np.float32(max_height)
    return _kernel.Mesh(geom, vertices.reshape(-1, 3), _grid_faces(rows + 2, columns + 2))


@functools.lru_cache(maxsize=4)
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
