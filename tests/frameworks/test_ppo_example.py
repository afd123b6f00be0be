import shutil
from pathlib import Path
from unittest import mock

import pytest

from dmc2gym.experiment import Logging, logs
from tests.frameworks.support import run_example, weights
from tests.support import assert_same


def logged(metric):
    return [row.value for row in logs.read(Path("runs/ppo/log.csv")) if row.metric == metric]


def test_it_learns_changes_its_learning_rate_and_exports_its_policy():
    names = run_example("ppo.py", 400_000)
    assert names["result"].mean >= 950  # of the ONNX file, on other seeds
    assert logged("eval_mean")[0] < 700 and logged("eval_mean")[-1] >= 950
    assert set(logged("learning_rate")) == {2e-3, 5e-4}


@mock.patch("torch.onnx.export")
@mock.patch("dmc2gym.evaluate")
def test_it_resumes_bit_for_bit(*slow_parts):
    whole, losses = run_example("ppo.py", 40_000), logged("value_loss")
    shutil.rmtree("runs")
    step = Logging.step

    def interrupted_step(loop):
        if loop.state.env_steps > 27_000:
            raise InterruptedError
        return step(loop)

    with mock.patch.object(Logging, "step", interrupted_step), pytest.raises(InterruptedError):
        run_example("ppo.py", 40_000)
    assert Path("runs/ppo/checkpoint.npz").exists()
    assert_same(weights(run_example("ppo.py", 40_000)["agent"]), weights(whole["agent"]))
    assert logged("value_loss") == losses
