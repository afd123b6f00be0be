"""The way from `renderer="cuda"` into JAX's arrays on the same GPU.

The host's call gives the frames' addresses in place of pictures. A second call, to which XLA
hands its own outputs and its stream, then has the GPU join the frames there.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import Buffer, ExecutionContext, buffer_callback

from dmc2gym.common.arrays import Array
from dmc2gym.integrations.jax.layout import HANDLE, Layout
from dmc2gym.rendering import cuda

if TYPE_CHECKING:
    from dmc2gym.engine.batch import BatchEngine


def default_card() -> int | None:
    """The index of the GPU on which JAX puts new arrays, if it does."""
    (device,) = jnp.zeros(()).devices()
    return device.local_hardware_id if device.platform == "gpu" else None


def locate(context: ExecutionContext, output: Buffer) -> tuple[int, int, int]:
    """The index of an output's GPU, its address there, and the stream of the work around it."""
    _, card = output.__dlpack_device__()
    return card, output.__cuda_array_interface__["data"][0], context.stream


class FrameCarrier:
    """Carries the pictures among the outputs of one batch's operations."""

    def __init__(self, engine: "BatchEngine", layout: Layout, card: int) -> None:
        self._engine = engine
        self._card = card
        # By the identity of an output's description, since two kinds may have the same shape.
        self._kinds = {
            id(struct): kind
            for key, struct in layout.obs.items()
            if (kind := key or engine.config.obs_type) in engine.observations.on_gpu
        }
        self._waiting: list[Array] = []  # the addresses for each picture of the last operation
        self._fill_by_outputs: dict[tuple[int, ...], Callable[[jax.Array], list[jax.Array]]] = {}

    def others(self, outputs: tuple[jax.ShapeDtypeStruct, ...]) -> list[jax.ShapeDtypeStruct]:
        """Those that aren't pictures."""
        return [each for each in outputs if id(each) not in self._kinds]

    def run(self, operation: Callable[..., list[Array]], *inputs: Array) -> list[Array]:
        """The other outputs. `complete` must come before the next operation draws anew."""
        with cuda.frames_stay_on(self._card):
            outputs = operation(*inputs)
        self._waiting = [each for each in outputs if each.dtype == cuda.ADDRESS]
        return [each for each in outputs if each.dtype != cuda.ADDRESS]

    def complete(
        self, outputs: tuple[jax.ShapeDtypeStruct, ...], others: list[jax.Array]
    ) -> list[jax.Array]:
        """All the outputs, from those that `run` gave. The handle comes once the rest is queued."""
        handle, *pictures = self._fill(outputs)(others[0])
        remaining = [handle, *others[1:]]
        return [(pictures if id(each) in self._kinds else remaining).pop(0) for each in outputs]

    def _fill(
        self, outputs: tuple[jax.ShapeDtypeStruct, ...]
    ) -> Callable[[jax.Array], list[jax.Array]]:
        """It is kept, so that calls outside `jit` compile it once."""
        pictures = [each for each in outputs if id(each) in self._kinds]
        key = tuple(map(id, pictures))
        if key not in self._fill_by_outputs:
            # Passing the handle through puts this after the host's call, and before what follows.
            self._fill_by_outputs[key] = buffer_callback(
                lambda context, buffers, _: self._join(key, context, buffers[1:]),
                [HANDLE, *pictures],
                input_output_aliases={0: 0},
            )
        return self._fill_by_outputs[key]

    def _join(self, key: tuple[int, ...], context: ExecutionContext, buffers: list[Buffer]) -> None:
        with self._engine.lock:
            for name, addresses, buffer in zip(key, self._waiting, buffers, strict=True):
                card, target, stream = locate(context, buffer)
                if card != self._card:
                    raise ValueError(
                        f"These envs draw on GPU {self._card}, and JAX steps them on GPU {card}. "
                        "Make them under jax.default_device of that one."
                    )
                if addresses.any():  # final observations have none unless an episode has ended
                    # Their other rows are never read, so any frame will do for those.
                    filled = np.where(addresses == 0, addresses.max(), addresses)
                    self._engine.observations.on_gpu[self._kinds[name]].join(filled, target, stream)
