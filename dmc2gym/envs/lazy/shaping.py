"""What DI-engine's keys do to one array of an observation: warp, scale, normalise, stack."""

import functools
from collections.abc import Mapping
from types import ModuleType

import numpy as np
from gymnasium.spaces import Box

from dmc2gym.common.arrays import Array
from dmc2gym.engine.history import History
from dmc2gym.envs.lazy.normalizers import FrozenNormalizer, ObservationNormalizer
from dmc2gym.envs.lazy.settings import Settings

_LUMA = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601


class Shaper:
    """Shapes the arrays of `box`, the inner env's space for `key`. Pixels are those in uint8."""

    def __init__(self, settings: Settings, key: str, box: Box) -> None:
        is_pixels = box.dtype == np.uint8
        self._settings = settings
        self._side = settings.resize if is_pixels else None
        self._scales = settings.scale and is_pixels

        self._frame_shape = box.shape
        if self._side:
            colours = (3,) if settings.config.channels_first else ()
            self._frame_shape = (*colours, self._side, self._side)

        self._dtype = box.dtype
        if self._scales or (settings.norm_obs and box.dtype.kind != "f"):
            self._dtype = np.dtype(np.float32)

        self._bounds = (box.low.min().item(), box.high.max().item())
        if settings.norm_obs:
            self._bounds = (-np.inf, np.inf)
        elif self._scales:
            self._bounds = (0.0, 1.0)

        self._history = History(1, 1, (), self._dtype)  # until `first`, so that a new env is small
        self._normalizer: ObservationNormalizer | None = None
        self._frozen: FrozenNormalizer | None = None
        if settings.statistics is not None:
            mean, std = (
                each.get(key, each) if isinstance(each, Mapping) else each
                for each in settings.statistics
            )
            self._frozen = FrozenNormalizer(mean, std, self._frame_shape)

    def space(self, spaces: ModuleType) -> Box:
        stack = self._settings.frame_stack
        shape = (stack, *self._frame_shape) if stack > 1 else self._frame_shape
        return spaces.Box(*self._bounds, shape, self._dtype)

    def first(self, frame: Array) -> Array:
        """Begin an episode with `frame`, and return the shaped observation."""
        self._normalizer = None
        frame = self._shape(frame)
        if self._settings.norm_obs and self._frozen is None:
            self._normalizer = ObservationNormalizer(self._frame_shape)
        self._history = History(1, self._settings.frame_stack, self._frame_shape, self._dtype)
        self._history.restart(0, frame)
        return self.current()

    def next(self, frame: Array) -> Array:
        """Go on with `frame`, and return the shaped observation."""
        self._history.push(0, self._shape(frame))
        return self.current()

    def current(self) -> Array:
        frames = self._history.frames[0]
        return (frames if len(frames) > 1 else frames[0]).copy()

    def save(self) -> dict[str, Array]:
        saved = {"frames": self._history.frames[0].copy()}
        if self._normalizer is not None:
            saved["moments"] = self._normalizer.moments.save()
        return saved

    def load(self, saved: dict[str, Array]) -> None:
        """Take up what `save` gave, after `first`, unless it was saved under other settings."""
        if _layout(saved) != _layout(self.save()):
            return
        self._history.frames[0] = saved["frames"]
        if self._normalizer is not None:
            self._normalizer.moments.load(saved["moments"])

    def _shape(self, frame: Array) -> Array:
        if self._side:
            planes = frame if self._settings.config.channels_first else np.rint(frame @ _LUMA)
            height, width = planes.shape[-2:]
            down = _area_weights(height, self._side)
            across = _area_weights(width, self._side)
            frame = np.rint(down @ planes @ across.T)
        if self._frozen is not None:  # its statistics are of unscaled pixels
            frame = self._frozen(frame)
        elif self._scales:
            frame = frame / 255
        if self._normalizer is not None:
            frame = self._normalizer(frame)
        return frame.astype(self._dtype, copy=False)


def _layout(arrays: dict[str, Array]) -> dict[str, object]:
    return {name: (array.shape, array.dtype) for name, array in arrays.items()}


@functools.lru_cache(maxsize=8)
def _area_weights(old_size: int, new_size: int) -> Array:
    """The share of each new pixel that each old pixel covers, along one axis."""
    edges = np.linspace(0, old_size, new_size + 1)[:, None]
    old_starts = np.arange(old_size)
    overlaps = np.minimum(edges[1:], old_starts + 1) - np.maximum(edges[:-1], old_starts)
    return np.maximum(overlaps, 0) * (new_size / old_size)
