"""What OpenGL draws differently from one MuJoCo to the next, in XML that each of them takes."""

import pytest

from tests.rendering.scenes import FLOOR, LIGHT, SMALL_BUFFERS, scene
from tests.support import psnr

PLACES = {"box": -1.2, "sphere": -0.4, "capsule": 0.4, "cylinder": 1.2}


@pytest.mark.gl
@pytest.mark.parametrize("is_uniform", ["true", "false"])
def test_2d_textures_lie_on_planes_and_solids_as_in_this_release(is_uniform):
    material = f'<material name="own" texture="checks" texrepeat="3 2" texuniform="{is_uniform}"/>'
    solids = "".join(
        f'<geom type="{kind}" size=".3 .35 .4" pos="{x} 0 .8" euler="40 20 10" material="own"/>'
        for kind, x in PLACES.items()
    )
    extra = f"<asset>{material}</asset>{SMALL_BUFFERS}"
    env = scene(LIGHT + FLOOR + solids, extra=extra, height=120, width=160)
    assert psnr(env.render(), env.physics.render(120, 160, 0)) > 33
    env.physics.free()
