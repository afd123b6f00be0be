import gc

import pytest


@pytest.fixture(autouse=True)
def _collector_looks_at_new_objects_alone():
    """Each batch of a dataset ends with `gc.collect()`, which many loaded libraries make slow."""
    gc.freeze()
    yield
    gc.collect()
    gc.unfreeze()
