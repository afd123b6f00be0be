import gc

import pytest

from dmc2gym.host import resources


@pytest.fixture(autouse=True)
def _freed_memory_is_used_again(monkeypatch):
    """These tests make hundreds of envs, each of which would else ask the system for its pages."""
    monkeypatch.setattr(resources, "release_free_memory", lambda: None)


@pytest.fixture(autouse=True)
def _collector_looks_at_new_objects_alone():
    """Each batch of a dataset ends with `gc.collect()`, which many loaded libraries make slow."""
    gc.freeze()
    yield
    gc.collect()
    gc.unfreeze()
