"""Between the simulator's arrays and tensors on a PyTorch device."""

import contextlib
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from dmc2gym.common.arrays import Array, Observation
from dmc2gym.engine.engine import Engine
from dmc2gym.rendering import cuda

if TYPE_CHECKING:
    from dmc2gym.engine.batch import Results
    from dmc2gym.envs.vector_env import BatchedEnv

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


def card_of(device: torch.device) -> int | None:
    """The index of an NVIDIA GPU, and None for any other device."""
    return device.index if device.type == "cuda" else None


def stream_of(device: torch.device) -> int:
    """The address of the stream on which PyTorch now queues its work for that GPU."""
    return torch.cuda.current_stream(device).cuda_stream


def frames_stay_on(device: torch.device) -> contextlib.AbstractContextManager[None]:
    """Make the envs in such a block, and get in one each observation that goes to a `Sender`."""
    return cuda.frames_stay_on(card_of(device))


def make_sender(engine: Engine, device: torch.device) -> "Sender":
    return Sender(device) if device.type == "cpu" else DeviceSender(engine, device)


class Sender:
    """Makes tensors on the CPU, which take over their arrays' memory."""

    send = staticmethod(torch.from_numpy)

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def step(self, batch: "BatchedEnv", actions: torch.Tensor | ArrayLike) -> "Results":
        """Step the envs whose results are to be sent."""
        return batch.step(to_host(actions))

    def observations(self, obs: Observation) -> TensorObservation:
        """`obs` must be what all envs observe now."""
        if isinstance(obs, dict):
            return {key: self.send(values) for key, values in obs.items()}
        return self.send(obs)

    def send_part(self, key: str, values: Array) -> torch.Tensor:
        """Some rows of one of an observation's `arrays.leaves`."""
        return self.send(values)

    def with_rows(self, tensor: torch.Tensor, rows: Array, values: torch.Tensor) -> torch.Tensor:
        """A copy of `tensor` that has `values` in `rows`."""
        return tensor.index_copy(0, self.send(rows), values)


class DeviceSender(Sender):
    """Copies to a device. Of a stack of pictures it sends only the newest, and keeps the others.

    It listens to the engine, so it knows whose stacks have moved by exactly one step, even if the
    envs were reset or restored from underneath. Any other stack is sent whole.

    What the GPU itself has drawn goes straight into a tensor.
    """

    def __init__(self, engine: Engine, device: torch.device) -> None:
        super().__init__(device)
        self._config = engine.config
        self._engine = engine
        sends_stacks = engine.config.frame_stack > 1 and not engine.observations.on_gpu
        self._stacked_kinds = engine.config.pictures if sends_stacks else []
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

    def send_part(self, key: str, values: Array) -> torch.Tensor:
        """See `Sender.send_part`."""
        stacks = self._engine.observations.on_gpu.get(key or self._config.obs_type)
        if stacks is None or values.dtype != cuda.ADDRESS:
            return self.send(values)
        shape = (len(values), *stacks.picture_shape)
        dtype = getattr(torch, stacks.picture_dtype.name)
        tensor = torch.empty(shape, dtype=dtype, device=self.device)
        stacks.join(values, tensor.data_ptr(), stream_of(self.device))
        return tensor

    def step(self, batch: "BatchedEnv", actions: torch.Tensor | ArrayLike) -> "Results":
        """See `Sender.step`."""
        host_actions = to_host(actions)
        try:
            with frames_stay_on(self.device):
                return batch.step(host_actions)
        except BaseException:
            self.forget()  # some envs may have moved unnoticed
            raise

    def observations(self, obs: Observation) -> TensorObservation:
        """See `Sender.observations`."""
        older_frames = self._older_frames
        whole_rows = np.flatnonzero((self._steps != 1) | self._was_reset)
        self.forget()  # in case Ctrl-C cuts this short
        self._steps[:] = 0
        self._was_reset[:] = False

        def send_all_rows(kind: str, values: Array) -> torch.Tensor:
            if kind not in self._stacked_kinds:
                return self.send_part(kind, values)
            return self._send_stacks(kind, values, older_frames.get(kind), whole_rows)

        if isinstance(obs, dict):
            return {kind: send_all_rows(kind, values) for kind, values in obs.items()}
        return send_all_rows(self._config.obs_type, obs)

    def forget(self) -> None:
        """Assume nothing about what was sent before."""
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
                sent = self.with_rows(sent, whole_rows, self.send(stacks[whole_rows]))
        # This is a copy, so the learner may edit what it gets.
        self._older_frames[kind] = torch.cat(sent.chunk(length, axis)[1:], axis)
        return sent
