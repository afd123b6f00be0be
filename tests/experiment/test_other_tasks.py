"""Datasets of the collections' tasks, and of those that users register."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from dm_control.rl import control
from dm_control.suite import pendulum

import dmc2gym
from dmc2gym.batched import BatchedTask
from dmc2gym.experiment import Dataset, collect, estimate
from dmc2gym.tasks import registry
from tests.experiment.support import PIXELS, write_as_exorl
from tests.support import assert_close

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*runs through its own Python methods"),
]


class Point(pendulum.SwingUp):
    """It draws an angle to point at, and pays for its controls."""

    def initialize_episode(self, physics):
        super().initialize_episode(physics)
        self.goal = self.random.uniform(-1, 1)

    def get_reward(self, physics):
        return -abs(physics.data.qpos[0] - self.goal) - physics.data.ctrl[0] ** 2


class BatchedPoint(BatchedTask):
    def reward(self, fields):
        return -np.abs(fields.qpos[0] - fields.goal) - fields.ctrl[0] ** 2


def point(random=None):
    physics = pendulum.Physics.from_xml_string(*pendulum.get_model_and_assets())
    return control.Environment(physics, Point(random), time_limit=20)


def collect_few(task, path, episodes=2, **options):
    return collect("random", task, path=path, episodes=episodes, episode_length=4, **options)


@pytest.mark.parametrize("batched", [BatchedPoint, None])
def test_a_registered_task_is_collected_converted_and_estimated(batched):
    dmc2gym.register_task("pendulum", "point", point, batched=batched)
    own = collect_few("pendulum-point", "own", episodes=10)
    assert -1 < own[0].reset_values["task/goal"] < 1
    relabelled = collect_few("pendulum-swingup", "stock", episodes=10).convert(
        "new", "pendulum-point"
    )
    assert_close(relabelled.transitions().reward, own.transitions().reward)
    result = estimate("random", "new", method="wis", discount=1)
    assert result.value == pytest.approx(own.transitions().reward.sum() / 10)


def test_a_dataset_outlasts_its_task_gaining_a_batched_form():
    dmc2gym.register_task("pendulum", "point", point)
    old = collect_few("pendulum-point", "old")
    dmc2gym.register_task("pendulum", "point", point, batched=BatchedPoint, replace=True)
    new = old.convert("new", obs_type="pixels", **PIXELS)
    assert new[1].reset_values["task/goal"] == old[1].reset_values["task/goal"]
    new.verify(1)


def test_a_stored_name_imports_nothing(monkeypatch):
    dmc2gym.register_task("pendulum", "point", point, batched=BatchedPoint)
    collect_few("pendulum-point", "own")
    registry._registered.clear()
    dataset = Dataset("own")
    assert len(dataset.transitions().reward) == 8  # which needs no simulator

    Path("planted.py").write_text("")
    monkeypatch.syspath_prepend(Path.cwd())
    stored = json.loads(Path("own/_dmc2gym.json").read_text())["options"]
    for domain in (stored["domain_name"], "planted:pendulum"):
        dataset.options["domain_name"] = dataset._manifest["options"]["domain_name"] = domain
        for use in (
            dataset.verify,
            lambda: dataset.convert("new"),
            lambda: estimate("random", dataset),
        ):
            with pytest.raises(ValueError, match="Call register_task for it first"):
                use()
    assert "planted" not in sys.modules


def test_convert_imports_the_users_module_before_it_looks_for_the_sources_task(monkeypatch):
    dmc2gym.register_task("pendulum", "point", point)
    dataset = collect_few("pendulum-point", "own")
    registry._registered.clear()
    code = f"import dmc2gym, {__name__} as m; dmc2gym.register_task('pendulum', 'point', m.point)"
    Path("my_tasks.py").write_text(code)
    monkeypatch.syspath_prepend(Path.cwd())
    assert len(Dataset(dataset.path).convert("new", "my_tasks:pendulum-point")) == 2
    del sys.modules["my_tasks"]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("cheetah-run", "tdmpc2/cheetah-jump"),
        ("tdmpc2/walker-backflip", "exorl/walker-flip"),
        ("tdmpc2/reacher-three_easy", "tdmpc2/reacher-three_hard"),
        pytest.param("quadruped-walk", "exorl/quadruped-jump", marks=pytest.mark.slow),
    ],
)
def test_a_collections_task_gets_the_episodes_that_it_would_have_played(source, target):
    new = collect_few(source, "old").convert("new", target).transitions()
    direct = collect_few(target, "direct").transitions()
    assert_close(new.reward, direct.reward)
    np.testing.assert_allclose(new.next_obs, direct.next_obs, atol=1e-6)


def test_exorls_files_of_exorls_tasks_get_the_named_tasks_rewards():
    maze = "exorl/point_mass_maze-reach_"
    own = collect_few(maze + "top_left", "own", episodes=10)
    write_as_exorl(own, "buffer")
    assert Dataset("buffer", maze + "top_left").transitions().reward.any()

    # Nothing says which task's rewards the files have, so they are never copied.
    misnamed = Dataset("buffer", maze + "bottom_right")
    expected = own.convert("expected", maze + "bottom_right")
    assert_close(misnamed.convert("new").transitions().reward, expected.transitions().reward)
    assert not np.allclose(expected.transitions().reward, own.transitions().reward)

    result = estimate("random", misnamed, q_function=lambda obs, act, steps_left: obs[:, 0])
    assert result.value == pytest.approx(np.mean([each.observations[0, 0] for each in own]))
