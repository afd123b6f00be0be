"""The collections, and `check_task` over every shipped task."""

import warnings

import numpy as np
import pytest

import dmc2gym
from dmc2gym.tasks import registry
from dmc2gym.tasks.sizes import Sizes

SUITE_LIKE = [pair for each in ("suite", "tdmpc2", "exorl") for pair in dmc2gym.list_tasks(each)]


@pytest.mark.slow
@pytest.mark.parametrize("pair", SUITE_LIKE, ids="-".join)
def test_a_shipped_task_keeps_the_rules_on_the_compiled_path(pair):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        dmc2gym.check_task(*pair, seeds=[3], steps=20)
        assert dmc2gym.make_vec(*pair).is_batched
    task = registry.find(*pair)
    assert task.sizes == Sizes.measure(task.load({}, {}, False)), "run scripts/update_catalogue.py"


def test_names():
    assert [len(dmc2gym.list_tasks(each)) for each in ("suite", "tdmpc2", "exorl")] == [51, 28, 15]
    assert registry.resolve("tdmpc2/cup-spin", None) == ("tdmpc2/ball_in_cup", "spin")
    with pytest.raises(ValueError, match="'tdmpc2/cheetah-flip' or 'exorl/cheetah-flip'"):
        dmc2gym.make("cheetah", "flip")


def test_the_spinning_cup_starts_as_if_every_draw_were_simulated():
    env = registry.find("tdmpc2/ball_in_cup", "spin").load({"random": 5}, {}, False)
    physics, random = env.physics, np.random.RandomState(5)
    for _ in range(12):
        start = env.reset().observation["position"]
        anywhere = random.uniform() < 0.1
        while True:
            physics.data.qpos[2:] = random.uniform(-0.2, 0.2), random.uniform(0.2, 0.5)
            physics.after_reset()
            if not physics.data.ncon and (anywhere or physics.in_target()):
                break
        assert start.tolist() == physics.data.qpos.tolist()
