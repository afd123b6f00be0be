"""What we hold to be true of dm_control. A release that changes any of it must fail here."""

import copy

import numpy as np
import pytest
from dm_control import suite

import dmc2gym
from dmc2gym.sim import loading
from dmc2gym.tasks import registry
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.tasks.suite import review
from tests.support import for_tasks, oracle


def test_the_catalogue_lists_the_suite():
    assert dmc2gym.list_tasks() == list(suite.ALL_TASKS), "run scripts/update_catalogue.py"


@for_tasks(suite.ALL_TASKS)
def test_sizes_and_what_a_reset_writes(domain, task):
    env = oracle(domain, task, seed=0)
    entry = registry.find(domain, task)
    assert entry.is_stock and entry.sizes == Sizes.measure(env)

    model = env.physics.model.ptr
    before = copy.copy(model)
    loading.without_terrain_upload(entry, env, env.reset)
    arrays = [name for name in dir(model) if isinstance(getattr(model, name), np.ndarray)]
    written = {
        name for name in arrays if getattr(model, name).tobytes() != getattr(before, name).tobytes()
    }
    assert written <= set(entry.reset_writes)


@pytest.mark.parametrize("path", review.read_catalogue()["reviewed"])
def test_the_installed_sources_are_the_reviewed_ones(path):
    """Both digests, so that each version of Python is shown to outline the code alike."""
    advice = "read the change, fix the batched form, then run scripts/update_catalogue.py"
    for kind, digest in review.digests(path).items():
        assert digest in review.read_catalogue()["reviewed"][path][kind], advice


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
    assert registry.resolve(domain, task) == expected


def test_every_task_resolves_from_one_string():
    for pair in dmc2gym.list_tasks():
        assert registry.resolve("_".join(pair), None) == pair
