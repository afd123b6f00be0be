"""`renderer="cuda"` against `"builtin"`. See cpu_grid.py for what draws here."""

import copy
import multiprocessing
import warnings

import numpy as np
import pytest
from click.testing import CliRunner
from dm_control import suite

import dmc2gym
from dmc2gym.cli import bench, doctor
from dmc2gym.common.arrays import ALL_ROWS
from dmc2gym.engine.base_env import engine_of
from dmc2gym.experiment import collect
from dmc2gym.host.libraries import mujoco
from dmc2gym.rendering import cuda
from dmc2gym.rendering.builtin.renderer import BuiltinRenderer
from dmc2gym.rendering.cuda import renderer
from dmc2gym.rendering.physics_render import attach
from dmc2gym.rendering.view import View
from dmc2gym.variations import Background, Camera, Colors, Delay, Dynamics, Lights, benchmarks
from tests.rendering import cpu_grid
from tests.rendering import test_kernel as kernel
from tests.rendering.scenes import CAMERA, FLOOR, LIGHT, SKY, make_physics, scene, scene_xml
from tests.support import QUICK_TASKS, assert_same
from tests.variations.support import write_folders

gpu = cpu_grid.gpu  # the fixture
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("gpu")]
SMALL = {"height": 21, "width": 30}
EVERY_PICTURE = "pixels+depth+segmentation"
QUICK = {"obs_type": "pixels", "autoreset_mode": "same_step"}
ignoring_triangles = pytest.mark.filterwarnings("ignore:The GPU doesn't draw meshes")


def make_pair(task="finger-spin", num_envs=3, **options):
    options = {"obs_type": "pixels", "seed": 0} | options
    return [
        dmc2gym.make_vec(task, num_envs=num_envs, renderer=name, **options)
        for name in ("cuda", "builtin")
    ]


def assert_same_steps(envs, reference, count):
    for _ in range(count):
        actions = reference.action_space.sample()
        assert_same(envs.step(actions), reference.step(actions))


def assert_same_episodes(envs, reference, steps=3):
    reference.action_space.seed(0)
    assert_same(envs.reset(seed=0), reference.reset(seed=0))
    assert_same_steps(envs, reference, steps)


@ignoring_triangles
@pytest.mark.parametrize(
    "pair",
    [
        pytest.param(pair, id="-".join(pair), marks=[] if pair in QUICK_TASKS else pytest.mark.slow)
        for pair in suite.ALL_TASKS
    ],
)
def test_every_task_and_camera_in_every_mode(pair):
    cameras = list(range(-1, dmc2gym.make(*pair).physics.model.ncam))
    options = {"obs_type": EVERY_PICTURE, "camera_id": cameras, "frame_skip": 10}
    assert_same_episodes(*make_pair("-".join(pair), 2, **options), steps=1)


VARIATIONS = {
    "colors": Colors(0.3, dynamic=True),
    "lights": Lights(0.7, dynamic=True),
    "camera": Camera(0.3, dynamic=True),
    "sizes": Dynamics(geom_size=(0.7, 1.3)),
    "sky": Background("shapes", dynamic=True, floor=0.5),
    "screen": Background("noise", place="screen", floor=False, dynamic=True),
}


@pytest.mark.parametrize(
    "name",
    [
        *VARIATIONS,
        *(
            pytest.param(name, marks=[] if name == "video_easy" else pytest.mark.slow)
            for name in benchmarks.NAMES
        ),
    ],
)
def test_every_variation(name):
    options = {"variations": VARIATIONS.get(name, name), "episode_length": 3, **SMALL}
    if name.startswith(("video", "distracting")):
        options["backgrounds"] = write_folders("clips", "abcdefgh")
    assert_same_episodes(*make_pair("walker-walk", **options), steps=5)


@pytest.mark.parametrize("length", [1, 3])
def test_a_store_of_textures_that_overflows_starts_afresh(monkeypatch, length):
    monkeypatch.setattr(renderer, "_GROWTH_LIMIT", 0)
    monkeypatch.setattr(renderer, "_MAX_PARCEL_FRAMES", length)
    footage = Background("noise", place="screen", floor=False, dynamic=True)
    assert_same_episodes(*make_pair(num_envs=4, variations=footage, **SMALL), steps=8)


CROWD = "".join(
    f'<geom type="capsule" size=".04 .2" pos="{i % 9 / 4 - 1} {i // 9 / 4 - 1} .4" '
    f'euler="{7 * i} {11 * i} 0" rgba="1 .5 0 {1 - i % 2 / 2}"/>'
    for i in range(81)
)


@pytest.mark.parametrize("flags", [{}, {"cull_face": False}], ids=["plain", "insides"])
@pytest.mark.parametrize(
    "parts",
    [
        (LIGHT + FLOOR + kernel.PRIMITIVES,),
        (LIGHT + kernel.ENDLESS_FLOOR + kernel.WRAPPED, f'{CAMERA} fovy="90"', kernel.HAZY_SKY),
        (LIGHT + FLOOR + kernel.WRAPPED, f'{CAMERA} projection="orthographic" fovy="3"', SKY),
        (2 * LIGHT + FLOOR + CROWD + '<geom size=".5" pos="0 0 0"/>',),
    ],
    ids=["plain", "hazy", "orthographic", "crowded"],
)
def test_physics_render_at_odd_sizes(parts, flags):
    physics = make_physics(*parts)
    requests = [
        {"height": height, "width": width, "camera_id": 0, **how}
        for height, width in [(1, 1), (1, 130), (97, 1), (45, 67)]
        for how in [{"render_flag_overrides": flags}, {"depth": True}, {"segmentation": True}]
    ]
    frames = []
    for name in ("cuda", "builtin"):
        attach(physics, name)
        frames.append([physics.render(**request) for request in requests])
    assert_same(*frames)


def test_wild_numbers_give_the_same_bytes_too(gpu):
    model = mujoco.MjModel.from_xml_string(scene_xml(LIGHT + FLOOR + kernel.PRIMITIVES, extra=SKY))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    renderers = [renderer.CudaRenderer(gpu, 1), BuiltinRenderer(1)]
    random = np.random.default_rng(0)
    poses = [data.geom_xpos, data.geom_xmat, data.cam_xpos, data.cam_xmat, data.light_xdir]
    for array in [*poses, model.cam_fovy, model.mat_texrepeat, model.geom_size[1:]]:
        for value in (np.nan, np.inf, -1e30, 1e-30, 0):
            original = array.copy()
            array[random.random(array.shape) < 0.5] = value
            for mode in kernel.MODES:
                view = View(13, 18, 0, mode)
                assert_same(*(each.render_one(model, data, view) for each in renderers))
            array[:] = original


def test_triangles_are_drawn_on_the_cpu_after_one_warning():
    body = LIGHT + FLOOR + kernel.TRIANGLES
    with pytest.warns(dmc2gym.SlowPathWarning, match="the CPU draws") as caught:
        env = scene(body, renderer="cuda")
        frames = [env.render(), env.render()]
    assert len(caught) == 1
    assert_same(frames, 2 * [scene(body).render()])


def test_primitives_never_are():
    with warnings.catch_warnings():
        warnings.simplefilter("error", dmc2gym.SlowPathWarning)
        assert_same_episodes(*make_pair(**SMALL))


def test_a_single_env_and_a_pool():
    frames = []
    for name in ("cuda", "builtin"):
        options = {"obs_type": "pixels", "frame_stack": 2, "renderer": name, "seed": 0, **SMALL}
        env = dmc2gym.make("cheetah-run", **options)
        pool = dmc2gym.make_pool("cheetah-run", num_envs=2, batch_size=2, **options)
        pool.reset()
        pool.send(np.ones((2, 6)), pool.recv()[4]["env_id"])
        frames.append([env.reset(), copy.deepcopy(env).step(np.ones(6))[0], pool.recv()[0]])
        pool.close()
    assert_same(*frames)


def test_auto_never_picks_it(monkeypatch):
    monkeypatch.setattr(renderer, "open_gpu", None)
    assert dmc2gym.make("cartpole-balance", obs_type="pixels", **SMALL).reset().any()
    monkeypatch.setenv("DMC2GYM_RENDERER", "cuda")
    with pytest.raises(ValueError, match='give renderer="cuda"'):
        dmc2gym.make("cartpole-balance", obs_type="pixels")


def spoil_one_bit(card, monkeypatch):
    download = card.download

    def spoiled(address, values):
        download(address, values)
        values.reshape(-1).view(np.uint8)[-1] ^= 1

    monkeypatch.setattr(card, "download", spoiled)


def test_a_card_that_differs_in_one_bit_is_refused_by_name(gpu, monkeypatch):
    envs, _ = make_pair(**SMALL)
    spoil_one_bit(gpu.card, monkeypatch)
    with pytest.raises(cuda.GpuError, match=f"the {gpu.card.name} draws other bytes"):
        envs.reset()

    renderer.open_gpu.cache_clear()  # as in a new process, where it fails before any reset
    monkeypatch.setattr(renderer, "open_card", lambda index: gpu.card)
    with pytest.raises(cuda.GpuError, match="draws other bytes"):
        dmc2gym.make_vec("finger-spin", num_envs=2, renderer="cuda")


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_forked_child_is_told_to_spawn_and_the_parent_goes_on():
    envs, reference = make_pair(**SMALL)
    assert_same_episodes(envs, reference, 1)

    def use_in_child():
        for use in (envs.reset, make_pair):
            with pytest.raises(cuda.GpuError, match=r"doesn't survive fork.*'spawn'"):
                use()
        envs.close()

    child = multiprocessing.get_context("fork").Process(target=use_in_child)
    child.start()
    child.join(60)
    assert child.exitcode == 0
    assert_same_steps(envs, reference, 1)


@ignoring_triangles
@pytest.mark.parametrize(
    "options",
    [
        {"autoreset_mode": "same_step"},
        {"autoreset_mode": "next_step", "channels_first": False},
        {"frame_stack": 1, "camera_id": 0, "height": 7, "width": 9},
        {"variations": "color_hard", "obs_type": "pixels+state"},
        {"task": ["finger-spin", "cartpole-balance"], "autoreset_mode": "same_step"},
        {"variations": Delay(observations=(0, 5)), "frame_skip": 2, "episode_length": 9, **QUICK},
        pytest.param({"task": "quadruped-escape", "num_envs": 2}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_stacks_through_resets_copies_and_snapshots(options):
    usual = {"obs_type": EVERY_PICTURE, "camera_id": [0, 1], "frame_stack": 3, "episode_length": 3}
    envs, reference = make_pair(**{"num_envs": 5} | usual | SMALL | options)
    assert_same_episodes(envs, reference, 5)
    snapshots = envs.snapshot(), reference.snapshot()
    assert_same_steps(copy.deepcopy(envs), copy.deepcopy(reference), 1)
    mask = {"reset_mask": np.arange(envs.num_envs) == 1}
    assert_same(envs.reset(options=mask), reference.reset(options=mask))
    assert_same_steps(envs, reference, 1)
    assert_same(envs.restore(snapshots[1]), reference.restore(snapshots[0]))
    assert_same_steps(envs, reference, 2)


@pytest.mark.parametrize("length", [1, 3])
@pytest.mark.parametrize("skip", [1, 3])
def test_no_delayed_frame_is_drawn_over_while_it_is_shown(skip, length):
    options = {"frame_skip": skip, "frame_stack": length, "episode_length": 10 * skip + 1}
    pair = make_pair(num_envs=12, variations=Delay(observations=(0, 4)), **QUICK | SMALL | options)
    assert_same_episodes(*pair, steps=24)


@pytest.mark.parametrize("mode", ["next_step", "same_step"])
def test_each_part_of_a_batch_is_drawn_while_the_later_ones_step(gpu, monkeypatch, mode):
    monkeypatch.setattr("dmc2gym.engine.native_step._LEAST_PART_ENVS", 1)
    envs, reference = make_pair(num_envs=7, episode_length=2, autoreset_mode=mode, **SMALL)
    assert_same_episodes(envs, reference, 5)
    envs.reset()
    launch = gpu.card.launch
    stepped_at_each_draw = []

    def noting_launch(kernel, *rest):
        if kernel == "draw_frames":
            stepped_at_each_draw.append(np.count_nonzero(engine_of(envs).clock.steps))
        launch(kernel, *rest)

    monkeypatch.setattr(gpu.card, "launch", noting_launch)
    envs.step(envs.action_space.sample())
    assert stepped_at_each_draw == [2, 4, 6, 7]


@pytest.mark.filterwarnings("ignore:Until their episodes end")
def test_steering():
    pair = make_pair(frame_stack=2, episode_length=4, variations=VARIATIONS["sky"], **SMALL)
    assert_same_episodes(*pair, steps=1)
    snapshot = pair[1].snapshot()
    mask = np.array([True, False, True])
    assert_same_steps(*pair, 1)
    assert_same(*(envs.restore(snapshot, mask) for envs in pair))
    assert_same(*(envs.set_state(np.full((3, 6), 0.1), ~mask) for envs in pair))
    for envs in pair:
        envs.set_attr("variations", [VARIATIONS["screen"], Delay(observations=2)])
    assert_same_steps(*pair, 9)


def test_envs_that_have_not_started_show_blank_frames():
    envs, reference = make_pair(frame_stack=2, **SMALL)
    assert_same(*(engine_of(each).observations.read(ALL_ROWS) for each in (envs, reference)))


def test_closing_frees_the_gpus_memory(gpu, monkeypatch):
    in_use = set()
    allocate, free = gpu.card.allocate, gpu.card.free

    def noting_allocate(size):
        in_use.add(address := allocate(size))
        return address

    monkeypatch.setattr(gpu.card, "allocate", noting_allocate)
    monkeypatch.setattr(gpu.card, "free", lambda address: (in_use.discard(address), free(address)))
    envs, _ = make_pair(render_mode="rgb_array", **SMALL)
    envs.reset()
    envs.render()
    assert in_use
    envs.close()
    assert not in_use


def test_doctor_names_the_card_or_says_what_is_wrong_with_it(gpu, monkeypatch):
    finding = doctor._check_gpu()
    assert finding.status == "ok" and gpu.card.name in finding.detail

    spoil_one_bit(gpu.card, monkeypatch)
    renderer.open_gpu.cache_clear()
    monkeypatch.setattr(renderer, "open_card", lambda index: gpu.card)
    finding = doctor._check_gpu()
    assert finding.status == "note" and "other bytes" in finding.detail and "builtin" in finding.fix


def test_bench_draws_with_it(gpu, monkeypatch):
    launch = gpu.card.launch
    kernels = set()
    monkeypatch.setattr(gpu.card, "launch", lambda *call: (kernels.add(call[0]), launch(*call)))
    arguments = "cartpole-balance --renderer cuda --num-envs 2 --seconds 0.01"
    assert CliRunner().invoke(bench.command, arguments, catch_exceptions=False).exit_code == 0
    assert "draw_frames" in kernels


def test_a_dataset_that_it_has_drawn_needs_no_gpu(monkeypatch):
    options = {"obs_type": "pixels", "episode_length": 3, "episodes": 2, **SMALL}
    ours, expected = (
        collect(
            lambda obs: np.ones((len(obs), 1)),
            "pendulum-swingup",
            path=name,
            renderer=name,
            **options,
        )
        for name in ("cuda", "builtin")
    )
    assert_same(ours[1].observations, expected[1].observations)
    monkeypatch.setattr(renderer, "open_gpu", None)
    ours.verify()
