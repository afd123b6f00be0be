"""An edit to a model after its first frame shows as one before it, in both renderers."""

import functools
import itertools
import sys

import numpy as np
import pytest

from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.texture_watch import TextureWatch
from tests.rendering.scenes import FLOOR, LIGHT, scene_xml
from tests.rendering.test_model_cache import BODIES, VIEW, Rows
from tests.support import assert_same

EXTRA = """<visual><quality shadowsize="128"/></visual>
<asset><texture name="sky" type="skybox" builtin="gradient" width="16"/></asset>"""


def compile_model():
    return mujoco.MjModel.from_xml_string(scene_xml(LIGHT + FLOOR + BODIES[0], extra=EXTRA))


@pytest.fixture(params=["builtin", pytest.param("gl", marks=pytest.mark.gl)])
def make_renderer(request):
    return GLRenderer if request.param == "gl" else lambda: BuiltinRenderer(num_threads=1)


def assign(field, index, value):
    return lambda model: getattr(model, field).__setitem__(index, value)


EDITS = {
    "the sky becomes a cube texture": assign("tex_type", 0, 1),
    "the floor becomes sRGB": assign("tex_colorspace", 1, 2),
    "the floor narrows": assign("geom_size", 0, (2, 0.5, 0.1)),
    "the floor's texture repeats": assign("mat_texrepeat", 2, 5),
    "the floor loses its texture": assign("mat_texid", 2, -1),
    "a vertex moves": assign("mesh_vert", 0, (0.5, 0.5, 0.9)),
    "the faces are turned over": lambda model: np.copyto(model.mesh_face, model.mesh_face[:, ::-1]),
    "antialiasing is turned off": lambda model: setattr(model.vis.quality, "offsamples", 0),
    "shadows are turned off": lambda model: setattr(model.vis.quality, "shadowsize", 0),
}


def test_a_late_edit_shows_as_an_early_one(make_renderer):
    simulator = Rows([compile_model()])
    renderer = make_renderer()
    frame = renderer.render(simulator, [0], VIEW)
    for name, edit in EDITS.items():
        edit(simulator.models[0])
        expected = make_renderer().render(simulator, [0], VIEW)
        assert not np.array_equal(expected, frame), name
        frame = renderer.render(simulator, [0], VIEW)
        assert np.array_equal(frame, expected), name


def test_texels_that_only_change_places_are_noticed():
    model = compile_model()
    watch = TextureWatch(model)
    before = watch.version()
    watch.check_all()
    assert watch.version() == before
    words = model.tex_data[: len(model.tex_data) // 8 * 8].view(np.uint64)
    other = np.flatnonzero(words != words[0])[0]
    words[[0, other]] = words[[other, 0]]
    watch.check_all()
    assert watch.version() > before


def is_interrupted(call, at_line):
    """Raise KeyboardInterrupt at one line of `call`. Return False if it has fewer lines."""
    lines = itertools.count()

    def trace(frame, event, argument):
        if event == "line" and next(lines) == at_line:
            raise KeyboardInterrupt
        return trace if "rendering" in frame.f_code.co_filename else None

    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


def test_the_frame_after_ctrl_c_at_any_line_is_right(make_renderer):
    simulator = Rows([compile_model()])
    texels = simulator.models[0].tex_data
    renderer = make_renderer()
    render = functools.partial(renderer.render, simulator, [0], VIEW)
    expected = []
    for _ in range(2):
        texels ^= 255
        expected.append(render())

    for line in itertools.count():
        texels ^= 255
        interrupted = is_interrupted(render, line)
        assert_same(render(), expected[line % 2])
        if not interrupted:
            break
    assert line > 10
