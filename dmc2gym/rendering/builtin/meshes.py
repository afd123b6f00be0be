"""The triangles of meshes, skins and height fields, as the kernel takes them."""

import functools
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering.builtin import _kernel

_MESH, _SKIN = mujoco.mjtGeom.mjGEOM_MESH.value, mujoco.mjtGeom.mjGEOM_SKIN.value
_HEIGHT_FIELD = mujoco.mjtGeom.mjGEOM_HFIELD.value


def gather(model: Any, scene: Any, geoms: Array) -> list[_kernel.Mesh]:
    """What differs between the envs of a batch, skins and heights, is copied; the rest is not."""
    meshes = []
    described = zip(*(geoms[name].tolist() for name in ("type", "dataid", "objid")), strict=True)
    for index, (kind, data_id, object_id) in enumerate(described):
        if kind == _MESH:
            meshes.append(_mesh(model, index, data_id // 2))  # odd numbers are convex hulls
        elif kind == _SKIN:
            meshes.append(_skin(model, scene, index, object_id))
        elif kind == _HEIGHT_FIELD:
            meshes.append(_height_field(model, index, data_id))
    return meshes


def _span(starts: Array, counts: Array, index: int) -> slice:
    return slice(starts[index], starts[index] + counts[index])


def _mesh(model: Any, geom: int, mesh: int) -> _kernel.Mesh:
    faces = _span(model.mesh_faceadr, model.mesh_facenum, mesh)
    vertices = model.mesh_vert[_span(model.mesh_vertadr, model.mesh_vertnum, mesh)]
    normals = model.mesh_normal[_span(model.mesh_normaladr, model.mesh_normalnum, mesh)]
    texcoords = None
    if model.mesh_texcoordadr[mesh] >= 0:
        span = _span(model.mesh_texcoordadr, model.mesh_texcoordnum, mesh)
        texcoords = model.mesh_texcoord[span], model.mesh_facetexcoord[faces]
    return _kernel.Mesh(
        geom,
        vertices,
        model.mesh_face[faces],
        (normals, model.mesh_facenormal[faces]),
        texcoords,
        creased=texcoords is None,
    )


def _skin(model: Any, scene: Any, geom: int, skin: int) -> _kernel.Mesh:
    span = _span(model.skin_vertadr, model.skin_vertnum, skin)
    faces = model.skin_face[_span(model.skin_faceadr, model.skin_facenum, skin)]
    vertices, normals = (
        each.reshape(-1, 3)[span].copy() for each in (scene.skinvert, scene.skinnormal)
    )
    texcoords = None
    if model.skin_texcoordadr[skin] >= 0:
        texcoords = (
            model.skin_texcoord[_span(model.skin_texcoordadr, model.skin_vertnum, skin)],
            faces,
        )
    return _kernel.Mesh(geom, vertices, faces, (normals, faces), texcoords, in_world=True)


def _height_field(model: Any, geom: int, field: int) -> _kernel.Mesh:
    """The grid of heights, inside a ring of vertices that drops to the base to make the sides."""
    rows, columns = int(model.hfield_nrow[field]), int(model.hfield_ncol[field])
    half_x, half_y, height, base = model.hfield_size[field]
    heights = model.hfield_data[model.hfield_adr[field] :][: rows * columns]
    vertices = np.full((rows + 2, columns + 2, 3), -base, np.float32)
    vertices[..., 0] = np.pad(np.linspace(-half_x, half_x, columns), 1, "edge")
    vertices[..., 1] = np.pad(np.linspace(-half_y, half_y, rows), 1, "edge")[:, None]
    vertices[1:-1, 1:-1, 2] = heights.reshape(rows, columns) * np.float32(height)
    return _kernel.Mesh(geom, vertices.reshape(-1, 3), _grid_faces(rows + 2, columns + 2))


@functools.lru_cache(maxsize=4)
def _grid_faces(rows: int, columns: int) -> Array:
    index = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    low, right, high, up = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    cells = np.stack([up, low, high, low, right, high], axis=-1).reshape(-1, 3)
    a, b, c, d = index[0, 0], index[0, -1], index[-1, -1], index[-1, 0]
    return np.concatenate([cells, np.array([[a, d, c], [a, c, b]], np.int32)])  # and the bottom
