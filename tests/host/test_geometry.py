"""What we derive for an early MuJoCo is what the compiler gives."""

import copy

import numpy as np
import pytest

from dmc2gym.host import geometry
from dmc2gym.host.libraries import MjData, MjModel, mujoco, suite

KINDS = ("sphere", "capsule", "cylinder", "ellipsoid", "box")


def compiled(scale, shift):
    geoms = "".join(
        f'<geom type="{kind}" size="{0.1 * scale} {0.2 * scale} {0.3 * scale}" '
        f'pos="{x} 0 {shift}" euler="{20 * x} 0 {10 * x}"/>'
        for x, kind in enumerate(KINDS)
    )
    return MjModel.from_xml_string(f"""<mujoco><worldbody><geom type="plane" size="9 9 1"/>
        <body pos="0 0 .5"><freejoint/>{geoms}<site pos="0 0 {shift}"/>
          <inertial pos="1 .1 .2" euler="10 20 30" mass="1" diaginertia="1 1 1"/>
        </body></worldbody></mujoco>""")


def test_geoms_that_have_grown_and_moved_are_as_if_compiled_so():
    model, expected = compiled(1, 0), compiled(2, -0.35)
    for name in ("geom_size", "geom_pos", "site_pos"):
        getattr(model, name)[:] = getattr(expected, name)
    geometry.drop_stale_shortcuts(model)
    geometry.refit_bounds(model)

    for name in ("geom_rbound", "geom_aabb", "bvh_aabb"):
        np.testing.assert_allclose(getattr(model, name), getattr(expected, name), atol=1e-12)
    data, expected_data = MjData(model), MjData(expected)
    mujoco.mj_forward(model, data)
    mujoco.mj_forward(expected, expected_data)
    assert data.ncon == expected_data.ncon > 4
    np.testing.assert_allclose(data.geom_xpos, expected_data.geom_xpos, atol=1e-12)
    np.testing.assert_allclose(data.site_xpos, expected_data.site_xpos, atol=1e-12)


@pytest.mark.parametrize("task", [("humanoid", "run"), ("manipulator", "insert_peg")])
def test_a_model_as_compiled_keeps_every_bit(task):
    model = copy.copy(suite.load(*task).physics.model.ptr)
    before = model.__getstate__()
    geometry.drop_stale_shortcuts(model)
    geometry.refit_bounds(model)
    assert model.__getstate__() == before
