"""What is public is listed here, so that it grows only on purpose."""

import pytest

import dmc2gym

PUBLIC = {
    dmc2gym: "DMC2GymEnv SlowPathWarning Snapshot batched check_task evaluate experiment "
    "from_dm_env list_tasks make make_multiagent make_pool make_vec register_task variations "
    "wrappers",
    dmc2gym.batched: "BatchedTask Fields flatten in_frame largest length mean product tolerance "
    "total",
    dmc2gym.suite: "load patch",
    dmc2gym.variations: "Background Camera Colors Delay Dynamics Lights Noise Pushes Variation "
    "VariedEnvs",
    dmc2gym.wrappers: "DMCWrapper RecordVideo _flatten_obs",
    dmc2gym.experiment: "Dataset Episode Evaluating Evaluation Logging Loop LoopConfig LoopState "
    "Recording Transition Windows collect collect_all estimate evaluate evaluate_all "
    "feature_importance plot report",
}


@pytest.mark.parametrize("module", PUBLIC, ids=lambda module: module.__name__)
def test_a_module_shows_its_public_names_alone(module):
    shown = [name for name in dir(module) if not name.startswith("__")]
    if module is dmc2gym:
        shown.remove("suite")  # which `import *` must not load
    assert shown == sorted(module.__all__) == PUBLIC[module].split()
