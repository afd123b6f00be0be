"""The last few pictures of each env, kept on the GPU that draws them."""

from typing import Any, cast

import numpy as np

from dmc2gym.common import errors
from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.cameras import Cameras
from dmc2gym.engine.frame_stacks import FrameStacks, Joining, Ring
from dmc2gym.rendering import cuda
from dmc2gym.rendering.cuda.gpu import Gpu, GpuFrames


class GpuStacks(FrameStacks):
    """A ring that holds the address of each frame in place of its pixels.

    The engine turns, repeats and reads those as it would frames. `deliver` or `join` then fetches
    the pictures.

    Args:
        spare: How many frames of each camera stay good after they have left their stack. With one,
            an episode's last stack outlives the next one's first frame.

    Attributes:
        picture_shape: Of one env's observation. `joined_shape` is that of its addresses.
        picture_dtype: Of the same.
    """

    def __init__(
        self,
        cameras: Cameras,
        kind: str,
        channels_first: bool,
        num_envs: int,
        length: int,
        spare: int = 1,
    ) -> None:
        super().__init__(cameras, kind, channels_first, num_envs, length)
        self.picture_shape = self.joined_shape
        self.picture_dtype = self._frames.dtype
        self.joined_shape = self._slots.shape[1:]

        self._frames = np.zeros(self._slots.size, cuda.ADDRESS)
        size = cuda.ADDRESS.itemsize
        self.ring = Ring(
            self._frames, self._slots, length, len(self._views), size, size, Joining.END_TO_END
        )
        self._places = length + spare  # on the GPU, in which an env's frames take turns
        self._next_place = np.zeros(num_envs, int)
        self._store: GpuFrames | None = None
        self._open()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_store": None if self._store is None else self.save()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _store=None)
        if state["_store"] is not None:
            self._open()
            self.load(state["_store"])

    def deliver(self, addresses: Array) -> Array:
        """The pictures on the host, unless the caller will `join` them on this GPU."""
        wanted = cuda.wanted_card.get()
        index = self._on_gpu.gpu.index
        if wanted == index:
            return addresses
        if wanted is not None:
            errors.warn(
                f"These envs draw on GPU {index}, so their frames reach GPU {wanted} through the "
                "host. Make them anew with that device.",
                errors.SlowPathWarning,
            )
        pictures = np.empty((*addresses.shape[:-1], *self.picture_shape), self.picture_dtype)
        if pictures.size:
            stacks = addresses.reshape(-1, addresses.shape[-1])
            self._on_gpu.join_on_host(stacks, self._channels_first, pictures)
        return pictures

    def join(self, addresses: Array, target: int, stream: int) -> None:
        """Queue the copy of some stacks into a framework's array.

        Args:
            addresses: From `deliver`, with a row for each stack.
            target: The address of a contiguous array, with a row of `picture_shape` for each.
            stream: The framework's. Its later work waits for the copy, and this call doesn't.
        """
        self._on_gpu.join(addresses, self._channels_first, target, stream)

    def read_with_numpy(self, rows: Rows) -> Array:
        return self._frames[self._slots[rows]]

    def save(self) -> Array:
        saved = np.empty(self.shape, self.picture_dtype)
        each_alone = self._frames[self._slots].reshape(-1, 1)
        self._on_gpu.join_on_host(each_alone, self._is_planar, saved)
        return saved

    def load(self, saved: Array) -> None:
        num_envs, frames_per_env = self._slots.shape
        first_slots = np.arange(num_envs) * self._places * len(self._views)
        slots = first_slots[:, None] + np.arange(frames_per_env)
        frames = saved.reshape(-1, *self.shape[2:]).astype(self.picture_dtype, copy=False)
        frames = frames.transpose(0, 2, 3, 1) if self._is_planar else frames
        self._on_gpu.upload(frames, slots.ravel())
        self._frames[self._slots] = self._on_gpu.addresses(slots)
        self._next_place[:] = self.ring.length

    def draw_newest(self, rows: Rows) -> None:
        store = self._on_gpu
        envs = self._row_numbers[rows]
        cameras = len(self._views)
        first_slots = (envs * self._places + self._next_place[envs]) * cameras
        self._next_place[envs] = (self._next_place[envs] + 1) % self._places
        for camera, view in enumerate(self._views):
            slots = (first_slots + camera).astype(np.int32)
            self._cameras.render_on_gpu(envs, view, store, slots)
            self._frames[self._slots[envs, camera - cameras]] = store.addresses(slots)

    def close(self) -> None:
        store, self._store = self._store, None
        if store is not None:
            store.release()

    @property
    def _on_gpu(self) -> GpuFrames:
        if self._store is None:
            raise ValueError("This env is closed. Make a new one.")
        return self._store

    def _open(self) -> None:
        """An env shows a blank frame until its first reset."""
        view = self._views[0]
        blank_slot = np.array([len(self._slots) * self._places * len(self._views)])
        self._store = GpuFrames(cast(Gpu, self._cameras.gpu), view, blank_slot.item() + 1)
        self._store.upload(np.zeros_like(view.empty_frames(1)), blank_slot)
        self._frames[:] = self._store.addresses(blank_slot)
