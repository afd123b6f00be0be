"""Our C++ against MuJoCo's own Python calls, for a release that was never checked.

`host/trust.py` runs this in a process of its own, where a crash does no harm.
"""

import contextlib
import warnings
from typing import Any

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.common.errors import SlowPathWarning
from dmc2gym.envs.factory import make_pool
from dmc2gym.envs.make import make
from dmc2gym.envs.pool import Pool
from dmc2gym.host import features, trust
from dmc2gym.host.libraries import Environment, Physics, mujoco, suite
from dmc2gym.sim.saved_state import state_of
from dmc2gym.tasks.sizes import flatten_observation
from dmc2gym.tasks.suite import review

# Between them, they take each of the native step's short cuts.
_TASKS = (
    ("cartpole", "swingup"),  # RK4, and no sensors
    ("cheetah", "run"),  # steps within a reset, and a subtree's velocity
    ("finger", "turn_easy"),  # a model of its own for each env, and touch sensors
    ("ball_in_cup", "catch"),  # a tendon
    ("quadruped", "walk"),  # force sensors, and actuators with a state
)
_STEPS = 15
_FRAME_SKIP = 2
_EXACT: dict[str, Any] = {"dtype": "float64", "normalize_actions": False}
_TOLERANCE = 1e-9  # of observations and rewards; states must have the same bits

_SCENE = """
<mujoco>
  <asset>
    <texture name="checks" type="2d" builtin="checker" width="8" height="8"/>
    <material name="plain" specular=".3" shininess=".2" emission=".1"/>
    <material name="checks" texture="checks" texrepeat="3 2" texuniform="true" reflectance=".4"/>
  </asset>
  <worldbody>
    <camera pos="0 -3 2" xyaxes="1 0 0 0 1 2"/>
    <light pos="1 -1 4" dir="-.2 .2 -1" cutoff="50" exponent="3" attenuation=".5 .2 .1"/>
    <geom type="plane" size="2 3 .1" material="checks"/>
    <geom type="box" size=".1 .2 .3" pos=".4 .5 .6" euler="10 20 30" material="plain"/>
    <site size=".2" rgba=".1 .2 .3 .4"/>
  </worldbody>
</mujoco>
"""


class _Mismatch(Exception):
    pass


def main(part: trust.Part) -> None:
    """Print what went wrong, if anything, on the last line."""
    trust.on_trial = part
    failure = ""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _test_step() if part == "step" else _test_scene()
    except MemoryError:
        raise  # which says nothing of this MuJoCo
    except _Mismatch as error:
        failure = str(error)
    except Exception as error:
        failure = f"{type(error).__name__}: {error}"
    print("\nverdict:", *failure.split())


def _test_step() -> None:
    warnings.simplefilter("error", SlowPathWarning)  # or Python would be tested against Python
    references = _references()
    for task, reference in references.items():
        _test_episode(*task, reference)
    _test_failing_envs(*next(iter(references)))


def _test_scene() -> None:
    _test_scene_reader()
    for task in _TASKS[2:4]:
        _test_frames_of_a_batch(*task)


def _references() -> dict[tuple[str, str], Environment]:
    """dm_control's envs, just reset, of the tasks that can tell something of this MuJoCo."""
    references = {}
    for task in _TASKS:
        if review.changed_code(task[0]):  # then it runs through its own methods
            continue
        with contextlib.suppress(AttributeError):  # an early quadruped's, on a late NumPy
            env = suite.load(*task, {"random": 1})
            env.reset()
            references[task] = env
    if not references:
        raise _Mismatch("it has no task to try, since dm_control's code has changed")
    return references


def _test_episode(domain: str, task: str, reference: Environment) -> None:
    """Env 1 of a batch, and a single env, against dm_control."""
    options: dict[str, Any] = {
        "frame_skip": _FRAME_SKIP,
        "renderer": "gl",
        **_EXACT,
    }  # which opens no OpenGL
    env = make(domain, task, seed=1, **options)
    pool = make_pool(domain, task, 2, seed=0, num_threads=2, **options)
    env.reset()
    _reset(pool)

    shape = (_STEPS, *reference.action_spec().shape)
    for action in np.random.default_rng(0).uniform(-0.8, 0.8, shape):
        time_steps = [reference.step(action) for _ in range(_FRAME_SKIP)]
        observation = flatten_observation(time_steps[-1].observation)
        expected = np.append(observation, sum(each.reward for each in time_steps))
        env.step(action)
        _step(pool, np.array([-action, action]))
        single, batch = env.snapshot()._arrays, pool.snapshot()[1]._arrays
        for saved in (single, batch):
            outcome = np.append(saved["observation"], saved["reward"])
            if saved["physics"].tobytes() != state_of(reference.physics).tobytes():
                raise _Mismatch(f"{domain}-{task} came to another state")
            if saved["sensors"].tobytes() != reference.physics.data.sensordata.tobytes():
                raise _Mismatch(f"{domain}-{task} gave other sensor readings")
            if not np.allclose(outcome, expected, 0, _TOLERANCE):
                raise _Mismatch(f"{domain}-{task} gave another observation or reward")
    pool.close()


def _test_failing_envs(domain: str, task: str) -> None:
    """An error in MuJoCo, and a divergence, must each end that env alone."""
    options: dict[str, Any] = {"on_divergence": "truncate", "renderer": "gl"}
    with contextlib.closing(make_pool(domain, task, 3, num_threads=2, **options)) as pool:
        _reset(pool)
        stiffness = np.zeros((3, pool.model.njnt))
        stiffness[2] = 1e30
        integrators = np.array([0, 99, 0])  # there is no such integrator
        pool._engine.write({"model/opt.integrator": integrators, "model/jnt_stiffness": stiffness})
        _step(pool, np.zeros((3, pool.model.nu)))
        if pool.snapshot()._arrays["diverged"].tolist() != [False, True, True]:
            raise _Mismatch("an error or a divergence went unnoticed")


def _test_scene_reader() -> None:
    from dmc2gym.rendering.builtin.scene_reader import SceneReader  # it needs the extension
    from dmc2gym.rendering.scene import Scene

    physics = Physics.from_xml_string(_SCENE)
    scene = Scene(physics.model.ptr)
    mjv_scene = scene.mjv_scene
    reader = SceneReader(mjv_scene)
    scene.update(physics.data.ptr, camera=0)
    geoms = reader.read_geoms(scene.model)
    _compare_records(geoms, mjv_scene.geoms)
    _compare_records(reader.lights.read(mjv_scene.nlight), mjv_scene.lights)
    _compare_records(reader.eyes.read(len(mjv_scene.camera)), mjv_scene.camera)
    floor = geoms[geoms["type"] == mujoco.mjtGeom.mjGEOM_PLANE.value][0]
    if (floor["texid"], floor["texuniform"], *floor["texrepeat"]) != (0, 1, 3, 2):
        raise _Mismatch("a geom's texture was misread")
    if len(features.texels(scene.model)) != 8 * 8 * features.texture_channels(scene.model, 0):
        raise _Mismatch("a texture's bytes were misread")


def _compare_records(records: Array, structs: list[object]) -> None:
    for record, struct in zip(records, structs, strict=False):
        for name in record.dtype.names:
            if not hasattr(struct, name):  # `features` has said what stands in for it
                continue
            if not np.array_equal(np.ravel(record[name]), np.ravel(getattr(struct, name))):
                raise _Mismatch(f"{type(struct).__name__}.{name} was misread")


def _test_frames_of_a_batch(domain: str, task: str) -> None:
    """A batch's threads read the scenes themselves. For a single env, Python does."""
    options: dict[str, Any] = {
        "obs_type": "pixels",
        "height": 32,
        "width": 32,
        "renderer": "builtin",
    }
    env = make(domain, task, seed=1, **options)
    with contextlib.closing(make_pool(domain, task, 2, seed=0, num_threads=2, **options)) as pool:
        env.reset()
        _reset(pool)
        action = np.ones(env.action_space.shape)
        frame = env.step(action)[0]
        frames = _step(pool, np.array([action, action]))
    if not np.array_equal(frame, frames[1]) or frame.min() == frame.max():
        raise _Mismatch(f"a batch of {domain}-{task} drew another frame than a single env")


def _reset(pool: Pool) -> None:
    """The batches are pools, which work with any Gymnasium."""
    pool.reset()
    pool.recv()


def _step(pool: Pool, actions: Array) -> Any:
    pool.send(actions, np.arange(pool.num_envs))
    return pool.recv()[0]
