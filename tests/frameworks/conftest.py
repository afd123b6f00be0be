import pytest


@pytest.fixture
def local_ray():
    import ray

    if not ray.is_initialized():
        pytest.fail("Run these tests through scripts/local_ray.py, which starts Ray safely.")
    return ray


@pytest.fixture
def copying_sender(monkeypatch):
    """Has the CPU treated as a GPU is: results are staged and copied, and stacked after that."""
    from dmc2gym.integrations import devices

    monkeypatch.setattr(devices, "make_sender", devices.DeviceSender)


@pytest.fixture(params=["cpu", "cpu as a device", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "cpu as a device":
        request.getfixturevalue("copying_sender")
        return "cpu"
    return request.param


@pytest.fixture(params=["handler", "callback", pytest.param("cuda", marks=pytest.mark.gpu)])
def way(request, monkeypatch):
    """How XLA reaches the JAX env. On the CPU, "callback" takes the way of a GPU."""
    import jax

    from dmc2gym.integrations.jax import primitive

    if request.param == "callback":
        monkeypatch.setattr(primitive, "why_no_handler", lambda: "this is a test")
    with jax.default_device(jax.devices("cuda" if request.param == "cuda" else "cpu")[0]):
        yield request.param
