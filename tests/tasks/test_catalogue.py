"""What we hold to be true of dm_control. A release that changes any of it must fail here."""

import copy
import hashlib
import json
from pathlib import Path

import dm_control
import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from dmc2gym.sim import loading
from dmc2gym.tasks import catalogue, stock
from tests.support import oracle

DIGESTS = json.loads(Path(__file__).with_name("reviewed_sources.json").read_text())


def test_the_catalogue_lists_the_suite():
    assert dmc2gym.list_tasks() == list(suite.ALL_TASKS), "run scripts/update_catalogue.py"


@pytest.mark.parametrize(("domain", "task"), suite.ALL_TASKS)
def test_sizes_and_what_a_reset_writes(domain, task):
    env = oracle(domain, task, seed=0)
    assert catalogue.lookup(domain, task) == catalogue.TaskInfo.measure(env)

    model, kernel = env.physics.model.ptr, stock.find_kernel(env)
    before = copy.copy(model)
    with loading.without_terrain_upload(env):
        env.reset()
    arrays = [name for name in dir(model) if isinstance(getattr(model, name), np.ndarray)]
    written = {
        name for name in arrays if getattr(model, name).tobytes() != getattr(before, name).tobytes()
    }
    assert written <= set(kernel.reset_writes)


@pytest.mark.parametrize("path", DIGESTS)
def test_the_sources_that_the_kernels_follow_are_unchanged(path):
    lines = (Path(dm_control.__file__).parent / path).read_text().splitlines()
    code = [line.rstrip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
    digest = hashlib.sha256("\n".join(code).encode()).hexdigest()[:16]
    assert digest == DIGESTS[path], "read the change, mend the kernel, then store the new digest"


def test_every_domain_has_a_digest():
    assert {f"suite/{domain}.py" for domain, _ in suite.ALL_TASKS} <= set(DIGESTS)


@pytest.mark.parametrize(
    ("domain", "task", "expected"),
    [
        ("Cart-pole", "Swing up", ("cartpole", "swingup")),
        ("ball in cup", "catch", ("ball_in_cup", "catch")),
        ("cup", "catch", ("ball_in_cup", "catch")),
        ("cup_catch", None, ("ball_in_cup", "catch")),
        ("walker-walk", None, ("walker", "walk")),
        ("humanoid_cmu_run", None, ("humanoid_CMU", "run")),
        ("finger turn-hard", None, ("finger", "turn_hard")),
    ],
)
def test_loose_names(domain, task, expected):
    assert catalogue.resolve(domain, task) == expected


def test_every_task_resolves_from_one_string():
    for pair in dmc2gym.list_tasks():
        assert catalogue.resolve("_".join(pair), None) == pair
