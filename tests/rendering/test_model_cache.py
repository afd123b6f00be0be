"""Both renderers, asked for rows that show different models."""

import copy
import gc
import threading
import weakref
from unittest import mock

import numpy as np
import pytest

from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering import gl_thread
from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.view import View
from tests.rendering.scenes import FLOOR, LIGHT, scene_xml
from tests.support import assert_same

pytestmark = pytest.mark.slow

VIEW = View(height=40, width=50, camera=0)
BODIES = (
    '<geom type="mesh" mesh="wedge" material="checks"/>',
    '<geom type="hfield" hfield="hills" pos="0 0 .2"/>',
    '<geom type="box" size=".4 .4 .4" pos="0 0 .5" material="cube"/>',
)


class Rows:
    """As much of a simulator as a renderer uses. A test may replace any of `models`."""

    def __init__(self, models):
        self.models = list(models)

    def batch_to_draw(self):
        return None

    def scene(self, row):
        model = self.models[row]
        data = mujoco.MjData(model)
        mujoco.mj_forward(model, data)
        return model, data


def compile_model(body):
    return mujoco.MjModel.from_xml_string(scene_xml(LIGHT + FLOOR + body))


@pytest.fixture(params=["builtin", pytest.param("gl", marks=pytest.mark.gl)])
def make_renderer(request):
    return GLRenderer if request.param == "gl" else lambda: BuiltinRenderer(num_threads=2)


@pytest.fixture
def scenes_built(monkeypatch):
    """Counts the `MjvScene`s made. Either renderer makes one whenever it takes up a model."""
    spy = mock.Mock(wraps=mujoco.MjvScene)
    monkeypatch.setattr(mujoco, "MjvScene", spy)
    return spy


def draw_alone(make_renderer, model):
    return make_renderer().render(Rows([model]), [0], VIEW)[0]


def test_each_row_shows_its_own_model(make_renderer):
    simulator = Rows(map(compile_model, BODIES))
    expected = np.stack([draw_alone(make_renderer, model) for model in simulator.models])
    assert len({frame.tobytes() for frame in expected}) == len(BODIES)

    renderer = make_renderer()
    for rows in ([0, 1, 2], [2, 0], [1], [0, 1, 2]):
        assert_same(renderer.render(simulator, rows, VIEW), expected[rows])


def test_each_model_is_built_once_however_many_rows_take_turns(make_renderer, scenes_built):
    shared = compile_model(BODIES[0])
    own = [copy.copy(shared) for _ in range(5)]
    simulator = Rows([shared, *own, shared])
    renderer = make_renderer()
    for rows in ([0, 1, 2, 3, 4, 5, 6], [3], [6, 0], [0, 1, 2, 3, 4, 5, 6]):
        renderer.render(simulator, rows, VIEW)
    assert scenes_built.call_count == 1 + len(own)


def test_a_replaced_model_is_drawn_and_leaves_the_other_rows_alone(make_renderer, scenes_built):
    shared = compile_model(BODIES[0])
    replacement = compile_model(BODIES[1])
    expected = np.stack([draw_alone(make_renderer, model) for model in (replacement, shared)])
    simulator = Rows([shared, shared])
    renderer = make_renderer()
    renderer.render(simulator, [0, 1], VIEW)
    scenes_built.reset_mock()

    simulator.models[0] = replacement
    assert_same(renderer.render(simulator, [0, 1], VIEW), expected)
    assert scenes_built.call_count == 1


def test_a_model_is_freed_once_no_row_shows_it_and_all_are_on_close(make_renderer):
    simulator = Rows([compile_model(BODIES[0]), None])
    renderer = make_renderer()
    references = [weakref.ref(simulator.models[0])]
    for body in BODIES:
        simulator.models[1] = compile_model(body)
        references.append(weakref.ref(simulator.models[1]))
        renderer.render(simulator, [0, 1], VIEW)

    def still_alive():
        if isinstance(renderer, GLRenderer):
            gl_thread.offscreen().wait_until_idle()  # it has let go of its last frame's job
        gc.collect()
        return [reference() is not None for reference in references]

    simulator.models.clear()
    assert still_alive() == [True, False, False, True]
    renderer.close()
    assert still_alive() == [False] * 4


@pytest.mark.gl
def test_the_gl_context_of_a_replaced_model_is_freed_on_the_gl_thread(monkeypatch):
    freed_on = []

    class SpiedContext(mujoco.MjrContext):
        def free(self):
            freed_on.append(threading.current_thread())
            super().free()

    monkeypatch.setattr(mujoco, "MjrContext", SpiedContext)
    renderer = GLRenderer()
    for body in BODIES:
        renderer.render(Rows([compile_model(body)]), [0], VIEW)
    assert freed_on == [gl_thread.offscreen().run(threading.current_thread)] * (len(BODIES) - 1)


def test_check_textures_finds_one_edited_texel_in_any_rows_model(make_renderer):
    simulator = Rows(compile_model(BODIES[0]) for _ in range(3))
    renderer = make_renderer()
    before = renderer.render(simulator, [0, 1, 2], VIEW)
    for model in simulator.models:
        checks = model.tex("checks")
        checks.data[10, 10] = 255 - checks.data[10, 10]

    renderer.check_textures()
    expected = np.stack([draw_alone(make_renderer, model) for model in simulator.models])
    assert not np.array_equal(expected, before)
    assert_same(renderer.render(simulator, [0, 1, 2], VIEW), expected)
