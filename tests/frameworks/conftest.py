import pytest


@pytest.fixture
def local_ray():
    import ray

    if not ray.is_initialized():
        pytest.fail("Run these tests through scripts/local_ray.py, which starts Ray safely.")
    return ray
