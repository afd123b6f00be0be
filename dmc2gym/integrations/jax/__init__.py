"""JAX: a vector env whose `reset` and `step` run under `jit`, `scan`, `while_loop` and `cond`."""

# env.py        what users call
# primitive.py  a call as JAX traces it, and what XLA makes of it on each device
# host.py       that call on the host, with NumPy's arrays
# relay.py      a step in the native engine, straight from XLA
# gpu_frames.py pictures from renderer="cuda", straight into XLA's arrays
# layout.py     the arrays that cross between them

from typing_extensions import Unpack

from dmc2gym.common import extras, gymnasium_vector
from dmc2gym.envs import factory
from dmc2gym.options.keywords import BatchOptions
from dmc2gym.options.mix import Tasks
from dmc2gym.rendering import cuda

with extras.needs("jax", "The JAX env"):
    from dmc2gym.integrations.jax import gpu_frames
    from dmc2gym.integrations.jax.env import JaxEnv

__all__ = ["make_vec"]


def make_vec(
    domain_name: Tasks,
    task_name: str | None = None,
    num_envs: int | None = None,
    **options: Unpack[BatchOptions],
) -> JaxEnv:
    """Make a batch of envs for compiled JAX code. Its episodes are `dmc2gym.make_vec`'s.

    The physics runs on the CPU, and the simulator holds the state. A handle orders the calls:
    `reset` gives one, and each `step` takes the latest and gives the next.

    Args:
        domain_name: Such as "walker", the whole name "walker-walk", or a list of whole names.
        task_name: Such as "walk", unless `domain_name` has it.
        num_envs: How many envs take each step together; one for each task by default.
        **options: Those of `dmc2gym.make_vec`, except `autoreset_mode`.

    Returns:
        The envs, which reset in the step that ends an episode.

    Example:
        ```python
        import jax
        import jax.numpy as jnp
        from dmc2gym.integrations.jax import make_vec

        with make_vec("walker-walk", num_envs=4) as envs:
            handle, obs = envs.reset(seed=0)
            handle, steps = jax.lax.scan(envs.step, handle, jnp.zeros((100, 4, 6)))
        assert steps.obs.shape == (100, 4, 24) and steps.reward.shape == (100, 4)
        ```
    """
    gymnasium_vector.require("The JAX env")
    card = gpu_frames.default_card() if options.get("renderer") == "cuda" else None
    with cuda.frames_stay_on(card):
        batch = factory.make_vec_for("same_step", domain_name, task_name, num_envs, options)
        try:
            return JaxEnv(batch)
        except BaseException:
            batch.close()
            raise
