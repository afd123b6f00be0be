"""The host's side of the JAX env's calls: NumPy's arrays in and out, and the handle's rules."""

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import jax
import numpy as np

from dmc2gym.common.arrays import Array, Observation
from dmc2gym.engine.actions import check_finite
from dmc2gym.engine.base_env import engine_of
from dmc2gym.integrations.jax.gpu_frames import FrameCarrier
from dmc2gym.integrations.jax.layout import HANDLE, Layout
from dmc2gym.rendering import cuda

if TYPE_CHECKING:
    from dmc2gym.engine.batch import BatchEngine, Results
    from dmc2gym.envs.vector_env import BatchedEnv

_batch_numbers = itertools.count(1)


class Operation(NamedTuple):
    """Something that XLA can ask of the host."""

    name: str
    run: Callable[..., list[Array]]
    outputs: tuple[jax.ShapeDtypeStruct, ...]
    carrier: FrameCarrier | None  # of its pictures, if they are drawn on JAX's GPU

    def __repr__(self) -> str:
        return self.name  # as a jaxpr shows it


class Host:
    """One batch. The native engine shares `handle`, and follows `step` without coming here.

    Attributes:
        handle: The only one that a step takes now.
        step: The operation that takes a handle and actions.
    """

    def __init__(self, batch: "BatchedEnv") -> None:
        self.engine = cast("BatchEngine", engine_of(batch))
        self.layout = Layout(self.engine, batch.single_observation_space)
        self.number = next(_batch_numbers)
        self.handle = np.array([self.number, 0], HANDLE.dtype)
        card = cuda.wanted_card.get()
        stays = card is not None and self.engine.observations.on_gpu
        self._carrier = FrameCarrier(self.engine, self.layout, card or 0) if stays else None
        self.step = Operation("step", self._step, (HANDLE, *self.layout.step), self._carrier)

    def start(self, name: str, begin: Callable[..., Observation]) -> Operation:
        """An operation that gives the observations of `begin`, and a handle to go on with."""

        def run(*inputs: Array) -> list[Array]:
            with self.engine.lock:
                obs = begin(*inputs)
                self._next_turn()
                return [self.handle.copy(), *self.layout.list_obs(obs)]

        return Operation(name, run, (HANDLE, *self.layout.obs.values()), self._carrier)

    def outputs_of(self, results: "Results") -> list[Array]:
        """Those of the step that has just been taken."""
        return [self.handle.copy(), *self.layout.list_step(results)]

    def _step(self, handle: Array, actions: Array) -> list[Array]:
        with self.engine.lock:
            self.engine.check_open()
            self._check_handle(handle.tolist())
            check_finite(actions, "action")
            self._next_turn()  # first, since a step that fails may have moved some envs
            return self.outputs_of(self.engine.step_and_autoreset(actions))

    def _next_turn(self) -> None:
        self.handle[1:] += 1

    def _check_handle(self, handle: Sequence[int]) -> None:
        number, turn = handle
        if number != self.number:
            raise ValueError("This handle is not of these envs. Give one from their reset or step.")
        if turn != self.handle[1]:
            raise ValueError(
                "This handle is stale: the envs have been stepped or reset since it was given. "
                "Give each step the handle that the call before it returned, or call reset()."
            )
