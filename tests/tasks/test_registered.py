"""Users' tasks: registering them, their batched forms, and `check_task`."""

import copy
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import pendulum, quadruped
from dm_control.utils import rewards
from dm_env import specs

import dmc2gym
from dmc2gym.batched import BatchedTask, tolerance
from dmc2gym.host.libraries import mujoco
from dmc2gym.options.config import Config
from dmc2gym.tasks import registry
from tests.support import EXACT, assert_close, assert_same, flat, run_python

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


class Hold(pendulum.SwingUp):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.goal = self.random.uniform(-1, 1)

    def get_reward(self, physics):
        return -abs(physics.data.qvel[0] - self.goal)


class BatchedHold(BatchedTask):
    def reward(self, fields):
        return -abs(fields.named.data.qvel["hinge"][0] - fields.goal)


def register(task_class=Hold, batched=BatchedHold, name="hold", **keywords):
    def load(random=None):
        physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
        return control.Environment(physics, task_class(random), time_limit=1)

    dmc2gym.register_task("pendulum", name, load, batched=batched, **keywords)
    return load


def test_what_only_a_late_reset_writes_is_each_envs_own():
    class Curriculum(Hold):
        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            self.episodes = getattr(self, "episodes", 0) + 1
            if self.episodes > 4:
                self.pull = self.random.uniform(1, 9)
                physics.model.opt.gravity[2] += self.pull

    load = register(Curriculum)
    envs = dmc2gym.make_vec("pendulum-hold", num_envs=2, seed=0, **EXACT)
    references = [load(0), load(1)]
    for _ in range(6):
        envs.reset()
        obs, reward, *_ = envs.step(np.ones((2, 1)))
        for row, reference in enumerate(references):
            reference.reset()
            time_step = reference.step([1.0])
            assert_close(np.append(obs[row], reward[row]), [*flat(time_step), time_step.reward])
    twin = pickle.loads(pickle.dumps(envs))
    assert_same(twin.reset()[0], envs.reset()[0])
    assert_same(twin.step(np.ones((2, 1)))[:2], envs.step(np.ones((2, 1)))[:2])


def test_a_name_brings_its_task_and_its_length_to_another_process(tmp_path):
    register()
    spec = gymnasium.make("dmc2gym/pendulum-hold-v0").spec
    assert spec.max_episode_steps == 50
    assert dmc2gym.make("pendulum-hold")._max_episode_steps == 50
    assert Config.from_options("pendulum-hold", episode_length=1000).episode_length == 1000
    (tmp_path / "spec").write_bytes(pickle.dumps(copy.deepcopy(spec)))
    code = f"""
        import gymnasium, pickle, sys
        sys.path.insert(0, {__file__.rpartition("/tests/")[0]!r})
        print(gymnasium.make(pickle.load(open("spec", "rb"))).spec.max_episode_steps)
    """
    assert run_python(code).stdout.strip() == "50"


def test_bad_input_leaves_the_registry_unchanged():
    class Summed(BatchedTask):
        def reward(self, fields):
            return fields.qvel.sum()

    for message, call in {
        "taken by pendulum-swingup": lambda: register(name="Swing_up", replace=True),
        "ZeroDivisionError": lambda: dmc2gym.register_task("a", "b", lambda random: 1 / 0),
        "must return a dm_control": lambda: dmc2gym.register_task("a", "b", lambda random: 1),
        "has no reward": lambda: register(batched=BatchedTask),
        r"Summed.reward gives the shape \(\)": lambda: register(batched=Summed),
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            call()
        assert not registry._registered and "dmc2gym/pendulum-hold-v0" not in gymnasium.registry


def test_only_a_name_from_the_user_imports_a_module():
    with pytest.raises(ModuleNotFoundError, match="asks for the module 'absent'"):
        dmc2gym.make("absent:walker-walk")
    with pytest.raises(ValueError, match="not registered here"):
        Config.from_stored({"domain_name": "absent:walker", "task_name": "walk"}, "data")


def test_a_seed_reaches_a_generator_of_the_tasks_own():
    class OwnGenerator(Hold):
        def __init__(self, random):
            super().__init__(random)
            self.rng = np.random.default_rng(random)

        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            self.goal = self.rng.uniform()

    reference = register(OwnGenerator, batched=None)(5)
    reference.reset()
    with pytest.warns(dmc2gym.SlowPathWarning):
        env = dmc2gym.make("pendulum-hold", seed=0)
    env.reset(seed=5)
    assert env.task.goal == reference.task.goal


class Unseeded(Hold):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.goal = np.random.uniform()


class Listed(Hold):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.goals = [self.goal]


class Misdeclared(Hold):
    def observation_spec(self, physics):
        return {"orientation": specs.Array((2,), float), "speed": specs.Array((1,), float)}


class Undefined(Hold):
    def get_reward(self, physics):
        return np.nan if physics.time() > 0.05 else 0.0


class Remembering(Hold):
    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        pushes = []  # in a closure, where no snapshot sees them
        self.remember = lambda push: pushes.append(push) or sum(pushes)

    def get_reward(self, physics):
        return self.remember(physics.control()[0])


class WrongWhenFast(BatchedHold):
    def observe(self, fields):
        return [*super().observe(fields)[:2], np.clip(fields.qvel, -5, 5)]


@pytest.mark.parametrize(
    ("task_class", "form", "message"),
    [
        (Unseeded, BatchedHold, "'determinism' with seed 0, at step 1 .* the reward"),
        (Misdeclared, None, "'specs' with seed 0, at .*speed"),
        (Undefined, None, "'specs' with seed 0, at step 3 .*reward"),
        (Remembering, None, "'snapshots' with seed 0, at step .*reward"),
        (Listed, BatchedHold, "'fast path' .* task.goals"),
        (Hold, WrongWhenFast, "'batched form' with seed 0, at scattered state .* 'velocity'"),
    ],
)
def test_check_task_names_the_fault(task_class, form, message):
    register(task_class, form)
    with pytest.raises(AssertionError, match=message):
        dmc2gym.check_task("pendulum-hold", seeds=[0], steps=10)


@pytest.mark.parametrize(
    "sigmoid",
    "gaussian linear quadratic cosine hyperbolic long_tail reciprocal tanh_squared".split(),  # noqa: SIM905
)
def test_tolerance_is_dm_controls(sigmoid):
    x = np.linspace(-9, 9, 73)
    for margin in (0, 3):
        expected = rewards.tolerance(x, (0.5, 2), margin, sigmoid, 0.2)
        assert_close(tolerance(x, (0.5, 2), margin, sigmoid, 0.2), expected)
        assert_close(tolerance(x, (0.5, 2), np.full(73, margin), sigmoid, 0.2), expected)


def test_a_name_works_in_every_way_in():
    register()
    for name in ("pendulum-hold", "tdmpc2/pendulum-spin"):
        short = {"episodes": 1, "episode_length": 3}
        assert dmc2gym.DMC2GymEnv({"domain_name": name}).reset().shape == (3,)
        assert len(dmc2gym.make_multiagent(name).possible_agents) == 1
        with dmc2gym.make_pool(name, num_envs=2) as pool:
            assert pool.is_batched
        datasets = dmc2gym.experiment.collect_all("random", [name], [0], folder="data", **short)
        datasets[name, 0].verify()
    assert sorted(path.name for path in Path("data").glob("*-v0")) == [
        "pendulum-hold-seed0-v0",
        "tdmpc2-pendulum-spin-seed0-v0",
    ]


def test_a_patched_task_leaves_the_fast_path():
    register()
    env = dmc2gym.make("pendulum-hold")
    env.reset()
    assert env.step([1.0])[1] == pytest.approx(env.task.get_reward(env.physics))
    env.task.get_reward = lambda physics: 7.0
    with pytest.warns(UserWarning, match="get_reward was replaced"):
        assert env.step([1.0])[1] == 7


def assert_rewards_are_dm_controls(name, load):
    reference = load(0)
    env = dmc2gym.make(name, seed=0, **EXACT)
    envs = dmc2gym.make_vec(name, num_envs=1, seed=0, **EXACT)
    action = np.full(env.action_space.shape, 0.5)
    for _ in range(2):
        for each in (reference, env, envs):
            each.reset()
        expected = reference.step(action).reward
        assert_close([env.step(action)[1], envs.step(action[None])[1][0]], [expected, expected])


def test_an_attribute_that_is_a_column_of_a_table():
    class Column(Hold):
        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            self.goals = self.random.uniform(size=(3, 3))[:, 0]

        def get_reward(self, physics):
            return self.goals[2]

    class Form(BatchedTask):
        def reward(self, fields):
            return fields.goals[2]

    load = register(Column, Form)
    with pytest.warns(UserWarning, match="task.goals is not contiguous"):
        assert_rewards_are_dm_controls("pendulum-hold", load)


class ReadsSubtree(BatchedTask):
    def reward(self, fields):
        return fields.subtree_linvel[1, 0]


def test_a_form_cannot_rely_on_what_the_task_has_mujoco_compute():
    class Computing(Hold):
        def get_reward(self, physics):
            mujoco.mj_subtreeVel(physics.model.ptr, physics.data.ptr)
            return physics.data.subtree_linvel[1, 0]

    with pytest.warns(UserWarning, match="disagrees"):
        assert_rewards_are_dm_controls("pendulum-hold", register(Computing, ReadsSubtree))


def test_a_form_that_reads_contact_forces_is_refused_though_they_are_zero_in_the_trial():
    class Form(BatchedHold):
        def reward(self, fields):
            return super().reward(fields) - fields.cfrc_ext[1, 0]

    register(Hold, Form)
    with pytest.warns(UserWarning, match="reads cfrc_ext"):
        assert not dmc2gym.make_vec("pendulum-hold").is_batched


def test_a_batch_leaves_uncomputed_what_dm_control_does():
    class Reading(Hold):
        def get_reward(self, physics):
            return physics.data.subtree_linvel[1, 0]

    assert_rewards_are_dm_controls("pendulum-hold", register(Reading, ReadsSubtree))


@pytest.mark.parametrize("container", [np.array, list])
def test_a_parameter_that_is_edited_in_place(container):
    class Weighted(pendulum.SwingUp):
        def __init__(self, random):
            super().__init__(random)
            self.weights = container([1.0, 0.0])

        def get_reward(self, physics):
            return self.weights[0] * physics.data.qpos[0] + self.weights[1]

    class Form(BatchedTask):
        def __init__(self, task, model):
            self.weights = task.weights

        def reward(self, fields):
            return self.weights[0] * fields.qpos[0] + self.weights[1]

    register(Weighted, Form)
    env = dmc2gym.make("pendulum-hold")
    env.reset()
    env.task.weights[:] = [0.0, 5.0]
    assert env.step([0.0])[1] == 5


@pytest.mark.gl  # for dm_control's own reset
def test_a_subclass_of_escape_is_batched_and_reads_what_its_reset_wrote():
    class Goal(quadruped.Escape):
        def initialize_episode(self, physics):
            super().initialize_episode(physics)
            physics.model.site_size[0, 0] = self.random.uniform(1, 2)

        def get_reward(self, physics):
            return physics.model.site_size[0, 0]

    class Form(BatchedTask):
        def reward(self, fields):
            return fields.site_size[0, 0]

    def load(random=None):
        xml = quadruped.make_model(terrain=True, rangefinders=True)
        physics = quadruped.Physics.from_xml_string(xml, quadruped.common.ASSETS)
        return control.Environment(physics, Goal(random), time_limit=1, control_timestep=0.02)

    dmc2gym.register_task("quadruped", "goal", load, batched=Form)
    assert_rewards_are_dm_controls("quadruped-goal", load)
