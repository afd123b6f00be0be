"""Run through scripts/local_ray.py, which starts the only Ray that these tests use."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest

import dmc2gym
from dmc2gym.experiment import collect, collect_all, evaluate_all
from tests.experiment.support import SHORT, assert_same_datasets, write_linear_onnx
from tests.support import ROOT, assert_same, run_page, run_python

TASKS, SEEDS = ["cartpole-balance", "point_mass-easy"], [0, 1]
RUN = {"episodes": 5, "batch_size": 2, **SHORT}

pytestmark = pytest.mark.usefixtures("local_ray")


def noting_policy(folder, dies=False):
    """It notes each process that runs it. The first to reach its third step may kill itself."""
    folder = Path(folder).absolute()
    folder.mkdir()

    class Policy:
        def start_episodes(self, seeds):
            self.randoms, self.steps = [np.random.default_rng(seed) for seed in seeds], 0
            (folder / str(os.getpid())).touch()

        def __call__(self, obs):
            self.steps += 1
            if dies and self.steps == 3 and not (folder / "killed").exists():
                (folder / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return obs[:, :1] + [random.normal(size=1) for random in self.randoms]

    return Policy()


@pytest.mark.parametrize("workers", [1, 2])
def test_evaluations_are_those_of_this_process(workers):
    write_linear_onnx("policy.onnx", np.ones((5, 1)))
    policies = dict(zip(TASKS, ["policy.onnx", "random"], strict=True))
    expected = evaluate_all(policies, TASKS, SEEDS, **RUN)
    results = evaluate_all(policies, TASKS, SEEDS, ray_workers=workers, **RUN)
    assert list(results) == list(expected)
    for run, result in results.items():
        assert_same(result.returns, expected[run].returns)


@pytest.mark.parametrize(("workers", "format"), [(1, "parquet"), (2, "minari")])
def test_datasets_are_those_of_this_process(workers, format):
    options = RUN | {"format": format, "obs_type": "pixels+state", "height": 8, "width": 8}
    expected = collect_all("random", TASKS, SEEDS, folder="here", **options)
    datasets = collect_all("random", TASKS, SEEDS, folder="there", ray_workers=workers, **options)
    for run, dataset in expected.items():
        assert_same_datasets(datasets[run], dataset)


def test_a_worker_killed_mid_episode_changes_nothing():
    expected = collect(noting_policy("calm"), TASKS[0], path="here", **RUN)
    dataset = collect(noting_policy("one", dies=True), TASKS[0], path="there", ray_workers=2, **RUN)
    assert_same_datasets(dataset, expected)
    result = dmc2gym.evaluate(noting_policy("two", dies=True), TASKS[0], ray_workers=2, **RUN)
    assert_same(result.returns, dmc2gym.evaluate(noting_policy("still"), TASKS[0], **RUN).returns)
    for folder in ("one", "two"):
        notes = {path.name for path in Path(folder).iterdir()}
        assert "killed" in notes and str(os.getpid()) not in notes and len(notes) >= 3


def test_the_code_in_the_docs():
    assert len(run_page(ROOT / "docs/experiments.md", "python ray")["results"]) == 4


def test_a_policys_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        dmc2gym.evaluate(lambda obs: 1 / 0, TASKS[0], ray_workers=2, **RUN)


def test_the_package_never_starts_a_cluster():
    code = "import dmc2gym; dmc2gym.evaluate('random', 'cartpole-balance', ray_workers=1)"
    assert "with ray.init() first" in run_python(code, status=1).stderr


def test_a_registered_task_reaches_the_workers():
    def hold(random=None):
        from dm_control.suite import pendulum

        return pendulum.swingup(time_limit=0.1, random=random)

    dmc2gym.register_task("pendulum", "hold", hold)
    there, here = (
        evaluate_all("random", ["pendulum-hold"], [0], episodes=2, **where)["pendulum-hold", 0]
        for where in ({"ray_workers": 1}, {})
    )
    assert there.lengths.tolist() == [5, 5]
    assert_same(there.returns, here.returns)
