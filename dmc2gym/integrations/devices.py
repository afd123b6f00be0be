"""Between the simulator's arrays and tensors on a PyTorch device."""

from typing import TypeAlias, TypeVar

import numpy as np
import torch

from dmc2gym.common.arrays import Array, Observation
from dmc2gym.engine.engine import Engine

TensorObservation: TypeAlias = torch.Tensor | dict[str, torch.Tensor]
Value = TypeVar("Value")


def to_host(value: Value) -> Value | Array:
    """A tensor as an array, and anything else as it is. On a GPU it waits for the tensor."""
    if not isinstance(value, torch.Tensor):
        return value
    if value.dtype is torch.bfloat16:  # which NumPy doesn't know
        return value.float().numpy(force=True)
    return value.numpy(force=True)


def find_device(name: torch.device | str | int) -> torch.device:
    """The device that tensors get by that name, such as "cuda:0" for "cuda"."""
    try:
        return torch.empty(0, device=name).device
    except (AssertionError, ImportError, RuntimeError) as error:  # each backend has its own
        reason = str(error).splitlines()[0]
        raise ValueError(f"PyTorch can't use device={name!r} here: {reason}") from error


def make_sender(engine: Engine, device: torch.device) -> "Sender":
    return Sender(device) if device.type == "cpu" else DeviceSender(engine, device)


class Sender:
    """Makes tensors on the CPU, which take over their arrays' memory."""

    send = staticmethod(torch.from_numpy)

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def observations(self, obs: Observation) -> TensorObservation:
        """`obs` must be what all envs observe now."""
        if isinstance(obs, dict):
            return {key: self.send(values) for key, values in obs.items()}
        return self.send(obs)

    def with_rows(self, tensor: torch.Tensor, rows: Array, values: Array) -> torch.Tensor:
        """A copy of `tensor` that has `values` in `rows`."""
        return tensor.index_copy(0, self.send(rows), self.send(values))

    def forget(self) -> None:
        """Assume nothing about what was sent before."""


class DeviceSender(Sender):
    """Copies to a device. Of a stack of pictures it sends only the newest, and keeps the others.

    It listens to the engine, so it knows whose stacks have moved by exactly one step, even if the
    envs were reset or restored from underneath. Any other stack is sent whole.
    """

    def __init__(self, engine: Engine, device: torch.device) -> None:
        super().__init__(device)
        self._config = engine.config
        self._stacked_kinds = engine.config.pictures if engine.config.frame_stack > 1 else []
        self._channel_axis = 1 if engine.config.channels_first else 3
        self._older_frames: dict[str, torch.Tensor] = {}  # all but the oldest of the last stacks
        # For each env, since the last observations were sent.
        self._steps = np.zeros(engine.num_envs, int)
        self._was_reset = np.zeros(engine.num_envs, bool)
        if self._stacked_kinds:
            engine.listeners.append(self)

    def send(self, values: Array) -> torch.Tensor:
        """Queue a copy on the current stream, and return without waiting for it."""
        if self.device.type == "mps" and values.dtype == np.float64:  # Apple's GPUs lack it
            values = values.astype(np.float32)
        # PyTorch caches pinned buffers, and reuses each only once the copy from it is done.
        is_pinned = self.device.type == "cuda"
        dtype = getattr(torch, values.dtype.name)
        staged = torch.empty(values.shape, dtype=dtype, device="cpu", pin_memory=is_pinned)
        staged.numpy()[...] = values
        return staged.to(self.device, non_blocking=is_pinned)

    def observations(self, obs: Observation) -> TensorObservation:
        """See `Sender.observations`."""
        older_frames = self._older_frames
        whole_rows = np.flatnonzero((self._steps != 1) | self._was_reset)
        self.forget()  # in case Ctrl-C cuts this short
        self._steps[:] = 0
        self._was_reset[:] = False

        def send_part(kind: str, values: Array) -> torch.Tensor:
            if kind not in self._stacked_kinds:
                return self.send(values)
            return self._send_stacks(kind, values, older_frames.get(kind), whole_rows)

        if isinstance(obs, dict):
            return {kind: send_part(kind, values) for kind, values in obs.items()}
        return send_part(self._config.obs_type, obs)

    def forget(self) -> None:
        """See `Sender.forget`."""
        self._older_frames = {}

    def on_reset(self, rows: list[int]) -> None:
        self._was_reset[rows] = True

    def on_step(self, rows: list[int]) -> None:
        self._steps[rows] += 1

    def close(self) -> None:
        self.forget()

    def _send_stacks(
        self, kind: str, stacks: Array, older: torch.Tensor | None, whole_rows: Array
    ) -> torch.Tensor:
        axis = self._channel_axis
        length = self._config.frame_stack
        if older is None or len(whole_rows) == len(stacks):
            sent = self.send(stacks)
        else:
            newest = np.split(stacks, length, axis)[-1]
            sent = torch.cat([older, self.send(newest)], axis)
            if len(whole_rows):
                sent = self.with_rows(sent, whole_rows, stacks[whole_rows])
        # This is a copy, so the learner may edit what it gets.
        self._older_frames[kind] = torch.cat(sent.chunk(length, axis)[1:], axis)
        return sent
