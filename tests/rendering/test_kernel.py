"""The `_kernel` extension at its edges. scripts/check_builds.sh also runs this under sanitizers."""

import numpy as np
import pytest

import dmc2gym
from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering.builtin import _kernel
from dmc2gym.rendering.builtin.converter import SceneConverter
from dmc2gym.rendering.view import View
from tests.rendering.scenes import CAMERA, FLOOR, LIGHT, SKY, scene
from tests.support import assert_same

FIRST = np.zeros(1, np.int32)
MODES = ("rgb_array", "depth_array", "segmentation_array")
PRIMITIVES = "".join(
    f'<geom type="{kind}" size=".2 .3 .4" pos="{x} 0 .5" rgba="1 1 1 {alpha}" material="cube"/>'
    for x, kind, alpha in zip(
        np.linspace(-1, 1, 5),
        ("sphere", "capsule", "ellipsoid", "cylinder", "box"),
        (1, 1, 0.5, 1, 0.5),
        strict=True,
    )
)
TRIANGLES = '<geom type="mesh" mesh="wedge" material="checks"/><geom type="hfield" hfield="hills"/>'
WRAPPED = PRIMITIVES.replace("cube", "checks")
GLASS = '<geom type="mesh" mesh="wedge" pos="-.5 -1 .1" rgba="1 0 1 .4"/>'
ENDLESS_FLOOR = FLOOR.replace("2 2", "0 0")
HAZY_SKY = SKY + '<visual><map zfar="4"/></visual>'


def draw(kernel_scene, view, threads=1, instruction_set=None, backgrounds=None):
    frames = view.empty_frames(1)
    instruction_set = instruction_set or _kernel.instruction_sets()[0]
    backgrounds = backgrounds or _kernel.BackgroundCache()
    _kernel.draw([kernel_scene], FIRST, frames, FIRST, backgrounds, threads, instruction_set)
    return frames[0]


def convert(env):
    return SceneConverter(env.physics.model.ptr).convert(env.physics.data.ptr, camera=0)


def test_the_codes_in_scene_h_are_mujocos():
    shapes = {"PLANE": 0, "SPHERE": 2, "CAPSULE": 3, "ELLIPSOID": 4, "CYLINDER": 5, "BOX": 6}
    for name, code in shapes.items():
        assert getattr(mujoco.mjtGeom, f"mjGEOM_{name}").value == code
    assert mujoco.mjtCatBit.mjCAT_STATIC.value == 1
    assert mujoco.mjtProjection.mjPROJ_PERSPECTIVE.value == 0
    assert mujoco.mjtProjection.mjPROJ_ORTHOGRAPHIC.value == 1
    assert mujoco.mjtLightType.mjLIGHT_SPOT.value == 0
    assert mujoco.mjtLightType.mjLIGHT_DIRECTIONAL.value == 1


@pytest.mark.parametrize(
    "parts",
    [
        (LIGHT + FLOOR + PRIMITIVES + TRIANGLES,),
        (LIGHT + ENDLESS_FLOOR + WRAPPED + GLASS, f'{CAMERA} fovy="90"', HAZY_SKY),
        (
            LIGHT + FLOOR + WRAPPED + TRIANGLES + GLASS,
            f'{CAMERA} projection="orthographic" fovy="3"',
        ),
    ],
    ids=["plain", "hazy", "orthographic"],
)
@pytest.mark.parametrize("size", [(1, 1), (1, 130), (97, 1), (3, 5), (193, 67)])
def test_odd_sizes_give_the_same_bytes_on_any_instruction_set_and_thread_count(size, parts):
    kernel_scene = convert(scene(*parts))
    for view in [*(View(*size, 0, mode) for mode in MODES), View(*size, 0, planar=True)]:
        expected = draw(kernel_scene, view._replace(planar=False), instruction_set="portable")
        for instruction_set in _kernel.instruction_sets():
            assert_same(draw(kernel_scene, view, 3, instruction_set), expected)
        assert expected.any()


@pytest.mark.parametrize(
    "task", ["reacher-easy", "finger-turn_easy", "walker-walk", "manipulator-insert_peg", "dog-run"]
)
def test_a_reused_background_changes_no_byte(task):
    env = dmc2gym.make(task, frame_skip=15)
    env.reset()
    converter = SceneConverter(env.physics.model.ptr)
    for camera in range(-1, env.physics.model.ncam):
        backgrounds = _kernel.BackgroundCache()
        view = View(45, 58, camera, planar=camera == 0)
        for _ in range(1 if task == "dog-run" else 8):
            env.step(env.action_space.sample())
            kernel_scene = converter.convert(env.physics.data.ptr, camera)
            fresh = draw(kernel_scene, view, instruction_set="portable")
            assert_same(draw(kernel_scene, view, backgrounds=backgrounds), fresh)


@pytest.mark.parametrize("task", ["exorl/point_mass_maze-reach_top_left", "stacker-stack_2"])
def test_nor_does_it_with_walls_on_which_bodies_cast_shadows(task):
    env = dmc2gym.make(task)
    env.reset()
    converter = SceneConverter(env.physics.model.ptr)
    backgrounds = _kernel.BackgroundCache()
    view = View(45, 58, 0)
    random = np.random.default_rng(0)
    moving = env.physics.model.body_weldid[env.physics.model.geom_bodyid] > 0
    for _ in range(150):
        env.physics.data.geom_xpos[moving] = random.uniform(-0.2, 0.3, (moving.sum(), 3))
        kernel_scene = converter.convert(env.physics.data.ptr, 0)
        assert_same(draw(kernel_scene, view, backgrounds=backgrounds), draw(kernel_scene, view))


@pytest.mark.parametrize("lens", ['fovy="90"', 'projection="orthographic" fovy="4"'])
@pytest.mark.parametrize("step", [0, 0.1])
def test_nor_does_it_with_haze_or_parallel_rays(lens, step):
    env = scene(LIGHT + ENDLESS_FLOOR + WRAPPED, f"{CAMERA} {lens}", HAZY_SKY)
    backgrounds = _kernel.BackgroundCache()
    view = View(45, 58, 0)
    for _ in range(4):
        env.physics.data.cam_xpos[0] += step
        env.physics.data.geom_xpos[1:] += 0.1
        assert_same(draw(convert(env), view, backgrounds=backgrounds), draw(convert(env), view))


@pytest.mark.parametrize("kind", ["sphere", "capsule", "ellipsoid", "cylinder", "box"])
def test_a_geom_around_the_camera_or_without_size_or_pose_is_not_seen(kind):
    unlit = '<geom type="plane" size="2 2 .1"/>'
    empty = scene(unlit).render()
    around_camera = f'<geom type="{kind}" size=".5 .5 .5" pos="0 -3 2"/>'
    assert_same(scene(unlit + around_camera).render(), empty)

    for field, value in (("size", 0), ("size", -1), ("xpos", np.nan), ("xmat", np.inf)):
        env = scene(unlit + f'<geom type="{kind}" size=".5 .5 .5" pos="0 0 1"/>')
        assert not np.array_equal(env.render(), empty)
        owner = env.physics.model if field == "size" else env.physics.data
        getattr(owner, f"geom_{field}")[1] = value
        assert_same(env.render(), empty)


@pytest.mark.parametrize("triangles", ["", TRIANGLES, WRAPPED + GLASS])
def test_wild_numbers_anywhere_still_give_a_repeatable_frame(triangles):
    env = scene(LIGHT + FLOOR + PRIMITIVES + triangles)
    model = env.physics.model.ptr
    data = env.physics.data.ptr
    arrays = [
        data.geom_xpos,
        data.geom_xmat,
        data.cam_xpos,
        data.cam_xmat,
        data.light_xpos,
        data.light_xdir,
        model.light_cutoff,
        model.light_exponent,
        model.light_attenuation,
        model.cam_fovy,
        model.mat_texrepeat,
        model.mat_shininess,
        model.mesh_vert,
        model.hfield_data,
        # Leave the floor's sides and the alphas, which could make the scene one that is refused.
        model.geom_size[1:],
        model.geom_size[0, 2:],
        model.geom_rgba[:, :3],
    ]
    random = np.random.default_rng(0)
    converter = SceneConverter(model)
    backgrounds = _kernel.BackgroundCache()
    for array in arrays:
        for value in (np.nan, np.inf, -1e30, 1e-30, 0):
            original = array.copy()
            array[random.random(array.shape) < 0.5] = value
            kernel_scene = converter.convert(data, 0)
            for mode in MODES:
                view = View(13, 18, 0, mode)
                draw(kernel_scene, view, backgrounds=backgrounds)
                second = draw(kernel_scene, view, backgrounds=backgrounds)  # makes the background
                third = draw(kernel_scene, view, backgrounds=backgrounds)  # finds it
                assert_same(third, second)
                assert_same(draw(kernel_scene, view, instruction_set="portable"), second)
            array[:] = original


VERTICES = np.zeros((3, 3), np.float32)
FACES = np.array([[0, 1, 2]], np.int32)
SORTED = _kernel.Faces(VERTICES, FACES)
SETTINGS = _kernel.Settings(
    skybox=-1, multisample=True, shadow_size=0, shadow_clip=1, shadow_scale=1
)


def empty_scene(geoms=None, eyes=2, settings=SETTINGS):
    geoms = np.zeros(0, _kernel.GEOM) if geoms is None else geoms
    lights = np.zeros(0, _kernel.LIGHT)
    return _kernel.Scene(geoms, lights, np.zeros(eyes, _kernel.CAMERA), [], [], settings)


def draw_into(frames, scenes=None, threads=1, instruction_set="portable", row=FIRST, slot=FIRST):
    backgrounds = _kernel.BackgroundCache()
    _kernel.draw(
        scenes or [empty_scene()], row, frames, slot, backgrounds, threads, instruction_set
    )


def set_bones(**changes):
    one_bone = {
        "body_positions": np.zeros((1, 3)),
        "body_rotations": np.zeros((1, 4)),
        "bodies": FIRST,
        "rest_positions": np.zeros((1, 3), np.float32),
        "rest_rotations": np.zeros((1, 4), np.float32),
        "starts": FIRST,
        "counts": FIRST + 3,
        "vertices": FACES[0],
        "weights": np.ones(3, np.float32),
        "inflation": 0,
    }
    _kernel.Mesh(0, VERTICES, SORTED).set_bones(**one_bone | changes)


def read_only(array):
    array.flags.writeable = False
    return array


FRAMES = np.zeros((1, 4, 6, 3), np.uint8)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            lambda: _kernel.Mesh(0, VERTICES.astype(float), SORTED),
            "vertices must have dtype float32",
        ),
        (lambda: _kernel.Faces(VERTICES.ravel(), FACES), r"vertices must have shape \(n, 3\)"),
        (lambda: _kernel.Mesh(0, VERTICES.T, SORTED), "contiguous"),
        (lambda: _kernel.Faces(VERTICES, FACES + 1), "index out of range"),
        (lambda: _kernel.Faces(VERTICES, FACES - 1), "index out of range"),
        (lambda: _kernel.Mesh(0, VERTICES, SORTED, (VERTICES[:2], FACES)), "index out of range"),
        (lambda: _kernel.Mesh(0, VERTICES, SORTED, None, (VERTICES, FACES)), "texcoords must have"),
        (lambda: _kernel.Mesh(0, VERTICES, SORTED, (VERTICES[:2], None)), "faces are missing"),
        (lambda: _kernel.Texture(np.zeros((1, 2, 2, 2), np.uint8), False), "must have shape"),
        (lambda: _kernel.Texture(np.zeros((5, 2, 2, 3), np.uint8), True), "six square faces"),
        (lambda: _kernel.Texture(np.zeros((1, 0, 2, 3), np.uint8), False), "one image"),
        (lambda: empty_scene(np.zeros(3)), "geoms must have dtype"),
        (lambda: empty_scene(np.zeros(1, _kernel.GEOM)), "texture 0 is missing"),
        (lambda: empty_scene(settings=_kernel.Settings(2, True, 0, 1, 1)), "texture 2 is missing"),
        (lambda: empty_scene(eyes=1), r"eyes must have shape \(2\)"),
        (lambda: draw_into(np.zeros((1, 4, 6, 2), np.uint8)), "frames must have shape"),
        (lambda: draw_into(FRAMES, slot=FIRST + 1), "slots holds an index out of range"),
        (lambda: draw_into(FRAMES, row=FIRST - 1), "rows holds an index out of range"),
        (lambda: _kernel.Mesh(0, VERTICES[:2], SORTED), "vertices must have shape"),
        (lambda: _kernel.Mesh(0, VERTICES, None), "None"),
        (
            lambda: _kernel.Mesh(0, VERTICES, SORTED).set_heights(VERTICES[0], 0, 1, 1, 1),
            "must fit",
        ),
        (lambda: set_bones(bodies=FIRST + 1), "bodies holds an index"),
        (lambda: set_bones(starts=FIRST + 1), "counts holds an index"),
        (lambda: set_bones(vertices=FACES[0] + 1), "vertices holds an index"),
        (lambda: draw_into(np.zeros((1, 4, 6))), "frames must have dtype float32"),
        (lambda: draw_into(FRAMES[:, ::2]), "contiguous"),
        (lambda: draw_into(np.zeros((1, 4097, 1, 3), np.uint8)), "from 1 to 4096"),
        (lambda: draw_into(read_only(FRAMES.copy())), "not writeable"),
        (lambda: draw_into(FRAMES, [None]), "None"),
        (lambda: draw_into(FRAMES, threads=0), "threads"),
        (lambda: draw_into(FRAMES, instruction_set="mmx"), "lacks the instruction set mmx"),
    ],
)
def test_bad_arrays_are_refused_at_the_boundary(call, words):
    with pytest.raises((TypeError, ValueError), match=words):
        call()
