"""Each env's own pictures, in both renderers."""

import numpy as np
import pytest

import dmc2gym
from dmc2gym.host.libraries import Physics
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
from dmc2gym.rendering.physics_render import attach
from dmc2gym.rendering.scenery import Pictures, Scenery
from dmc2gym.rendering.view import View
from tests.rendering.scenes import FLOOR, LIGHT, SKY, SMALL_BUFFERS, make_physics
from tests.support import assert_same, psnr

SIZE = (48, 64, 0)
BODY = f"""{LIGHT}{FLOOR}<geom type="box" size=".3 .3 .3" pos="-.7 0 .6" material="cube"/>
<geom size=".5" pos=".7 0 1" rgba="1 0 0 .4"/>"""
EXTRA = SKY + SMALL_BUFFERS
SKY_ID, CHECKS_ID, CUBE_ID = range(3)
RENDERERS = ["builtin", pytest.param("gl", marks=pytest.mark.gl)]


def pictures(height, width, shown=(1,), palette=False):
    random = np.random.default_rng(0)
    bank = random.integers(256, size=(3, height, width, 3), dtype=np.uint8)
    palettes = random.random((len(shown), 3, 3), np.float32) / 2 if palette else None
    return Pictures(bank, np.array(shown, np.int32), palettes)


@pytest.mark.gl
@pytest.mark.parametrize(
    "scenery",
    [
        Scenery({SKY_ID: pictures(16, 16), CUBE_ID: pictures(30, 5)}),
        Scenery({SKY_ID: pictures(96, 16, palette=True), CHECKS_ID: pictures(7, 9, palette=True)}),
        Scenery(screen=pictures(20, 90, palette=True)),
        Scenery(screen=pictures(48, 64)),
    ],
)
def test_both_renderers_agree_and_go_back_to_the_models_own(scenery):
    physics = make_physics(BODY, extra=EXTRA)
    frames = []
    for renderer in ("builtin", "gl"):
        render = attach(physics, renderer, Scenery())
        plain = [render(*SIZE), render(*SIZE, depth=True), render(*SIZE, segmentation=True)]
        render.set_scenery(scenery)
        frames.append(render(*SIZE))
        assert psnr(frames[-1], plain[0]) < 25
        assert_same([render(*SIZE, depth=True), render(*SIZE, segmentation=True)], plain[1:])
        render.set_scenery(Scenery())
        assert_same(render(*SIZE), plain[0])
    assert psnr(*frames) >= 33


@pytest.mark.parametrize("renderer", RENDERERS)
def test_a_picture_looks_as_it_would_in_the_model(renderer):
    physics = make_physics(BODY, extra=EXTRA)
    textures = {SKY_ID: pictures(192, 32), CHECKS_ID: pictures(53, 37)}
    render = attach(physics, renderer, Scenery(textures))
    frame = render(*SIZE)
    for index, each in textures.items():
        physics.model.ptr.tex(index).data[:] = each.bank[1]
        each.shown[0] = -1
    assert_same(render(*SIZE), frame)
    if renderer == "gl":
        assert_same(Physics.render(physics, *SIZE), frame)
    physics.free()


@pytest.mark.parametrize("renderer", RENDERERS)
def test_a_screen_of_the_frames_size_shows_exactly_and_follows_its_arrays(renderer):
    screen = pictures(48, 64, palette=True)
    render = attach(make_physics("", extra=EXTRA), renderer, Scenery({}, screen))
    for index, order in [(0, [0, 1, 2]), (2, [0, 1, 2]), (2, [1, 2, 0])]:
        screen.shown[0] = index
        screen.palette[0] = np.eye(3)[:, order]
        for _ in range(3):  # by the last, the background is being reused
            assert_same(render(*SIZE), screen.bank[index][..., order])


@pytest.mark.parametrize("on_screen", [False, True])
def test_a_batch_shows_what_each_env_would_alone(on_screen, monkeypatch):
    envs = dmc2gym.make_vec("cartpole-balance", num_envs=4, num_threads=2)
    envs.reset(seed=0)
    simulator = envs._engine.simulator
    behind = pictures(16, 16, [0, 0, 1, -1])
    grid = pictures(8, 8, [2, -1, 2, 2], palette=True)
    textures = {envs.model.tex("grid").id: grid}
    if on_screen:
        scenery = Scenery(textures, behind)
    else:
        scenery = Scenery(textures | {envs.model.tex("skybox").id: behind})
    renderer = BuiltinRenderer(2)
    renderer.set_scenery(scenery)
    alone = BuiltinRenderer(1)
    view = View(24, 30, 0)

    for step in range(6):
        if step % 3 == 2:
            behind.shown[:] = np.roll(behind.shown, 1)
            grid.palette[0] += 0.1
        frames = renderer.render(simulator, [0, 1, 2, 3], view)
        assert len({frame.tobytes() for frame in frames}) == 4
        with monkeypatch.context() as patch:
            patch.setattr(type(simulator), "batch_to_draw", lambda self: None)
            for instruction_set in _kernel.instruction_sets():
                alone._backgrounds.clear()
                alone._instruction_set = instruction_set
                alone.set_scenery(scenery)
                assert_same(alone.render(simulator, [0, 1, 2, 3], view), frames)

    behind.shown[2] = 3
    with pytest.raises(ValueError, match="Env 2 shows picture 3, but the bank has 3"):
        renderer.render(simulator, [0, 1, 2, 3], view)


BANK = np.zeros((1, 4, 4, 3), np.uint8)
SHOWN = np.zeros(1, np.int32)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((BANK.astype(float), SHOWN), "bank must be an array of uint8"),
        ((BANK[0], SHOWN), r"bank must have the shape \(n, n, n, 3\)"),
        ((BANK[:0], SHOWN), "bank must have the shape"),
        ((BANK[:, ::2], SHOWN), "C-contiguous"),
        ((BANK, [0]), "shown must be an array of int32"),
        ((BANK, SHOWN, np.zeros((2, 3, 3), np.float32)), r"palette must have the shape \(1, 3"),
    ],
)
def test_bad_arrays_are_refused(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Pictures(*arguments)


@pytest.mark.parametrize("renderer", RENDERERS)
def test_pictures_that_do_not_fit_are_refused(renderer):
    render = attach(make_physics(BODY, extra=EXTRA), renderer, Scenery())
    for scenery, words in [
        (Scenery({9: pictures(4, 4)}), "no texture 9"),
        (Scenery({SKY_ID: pictures(4, 5)}), "must be square"),
        (Scenery(screen=pictures(4, 4, [-2])), "Env 0 shows picture -2"),
    ]:
        render.set_scenery(scenery)
        with pytest.raises(ValueError, match=words):
            render(*SIZE)
