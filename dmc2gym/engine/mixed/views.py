"""The actions, observations and cameras of a mixed batch, over those of its tasks."""

import dataclasses
from collections.abc import Sequence
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common import arrays
from dmc2gym.common.arrays import ALL_ROWS, Array, Observation, Rows
from dmc2gym.engine import actions, spaces
from dmc2gym.engine.engine import Engine
from dmc2gym.engine.mixed.rows import TaskRows
from dmc2gym.engine.observations import Layout
from dmc2gym.rendering.view import View
from dmc2gym.tasks.sizes import InfoSpec, Sizes


def padded_sizes(parts: Sequence[Engine]) -> Sizes:
    """The largest observation, and bounds that hold the actions of every task."""
    bounds = np.full((2, len(parts), max(part.actions.size for part in parts)), np.nan)
    for task_id, part in enumerate(parts):
        bounds[:, task_id, : part.actions.size] = part.sizes.action_low, part.sizes.action_high
    return dataclasses.replace(
        _widest(parts).sizes,
        action_low=np.nanmin(bounds[0], axis=0).tolist(),
        action_high=np.nanmax(bounds[1], axis=0).tolist(),
        infos=_padded_infos(parts),
    )


def _padded_infos(parts: Sequence[Engine]) -> dict[str, InfoSpec]:
    infos: dict[str, InfoSpec] = {}
    for part in parts:
        for name, spec in part.sizes.infos.items():
            known = infos.get(name, spec)
            if len(known.shape) != len(spec.shape):
                raise ValueError(
                    f"The info {name!r} has another number of axes in some of these tasks, so one "
                    "array can't hold it for them all. Give it the same in each."
                )
            dtype = np.promote_types(known.dtype, spec.dtype).name
            infos[name] = InfoSpec(tuple(map(max, known.shape, spec.shape)), dtype)
    return infos


class MixedActions:
    """An `ActionMap` with a row for each env. The entries beyond a task's own are ignored."""

    def __init__(self, parts: Sequence[Engine], rows: TaskRows) -> None:
        self.size = max(part.actions.size for part in parts)
        table = np.zeros((4, len(parts), self.size))
        low, high, centre, half_range = table
        centre[:] = -0.0  # which changes no number that it is added to, not even -0.0
        half_range[:] = 1
        for task_id, part in enumerate(parts):
            own = (task_id, slice(part.actions.size))
            low[own], high[own] = part.actions.low, part.actions.high
            if part.actions.needs_scaling:
                centre[own], half_range[own] = part.actions.centre, part.actions.half_range
        self._table = table[:, rows.task_ids]

    def to_controls(
        self, action: ArrayLike, batch_shape: tuple[int, ...], rows: Rows = ALL_ROWS
    ) -> Array:
        values = actions.as_array(action, (*batch_shape, self.size), "action")
        actions.check_finite(values, "action")
        low, high, centre, half_range = self._table[:, rows]
        return centre + half_range * np.minimum(np.maximum(values, low), high)


class MixedObservations:
    """Reads each task's `Observations`. Every frame of a stack of states is padded by itself."""

    def __init__(self, parts: Sequence[Engine], rows: TaskRows) -> None:
        self._parts = parts
        self._rows = rows
        self._widest = _widest(parts)
        config = self._widest.config
        self._length = config.frame_stack
        self._state_key = arrays.WHOLE if config.obs_type == "state" else "state"
        boxes = arrays.leaves(spaces.observation_space(config, self._widest.sizes))
        self._leaves = [(key, box.shape, box.dtype) for key, box in boxes.items()]
        # One task's stacks can join the frames of any other, since they go by their addresses.
        self.on_gpu = self._widest.observations.on_gpu
        if "dict" in config.obs_type:
            _check_same_keys(parts)

    def layout(self) -> Layout:
        count = self._rows.count(ALL_ROWS)
        return [((count, *shape[1:]), dtype) for shape, dtype in self._widest.observations.layout()]

    @property
    def is_one_array(self) -> bool:
        return self._widest.observations.is_one_array

    def assemble(self, buffers: list[Array]) -> Observation:
        return self._widest.observations.assemble(buffers)

    def read(self, rows: Rows) -> Observation:
        count = self._rows.count(rows)
        if self._state_key == arrays.WHOLE:
            return self._read_states(rows, count)
        leaves = self._leaves
        if self.on_gpu:  # the caller may get addresses in place of pictures
            of_no_env = arrays.leaves(self._widest.observations.read(slice(0)))
            leaves = [(key, each.shape[1:], each.dtype) for key, each in of_no_env.items()]
        joined = {key: np.zeros((count, *shape), dtype) for key, shape, dtype in leaves}
        for task_id, places, envs in self._rows.split(rows):
            for key, own in arrays.leaves(self._parts[task_id].observations.read(envs)).items():
                if key == self._state_key:
                    frames = own.reshape(len(own), self._length, -1)
                    padded = joined[key].reshape(count, self._length, -1)
                    padded[places, :, : frames.shape[2]] = frames
                else:
                    joined[key][places] = own
        return arrays.from_leaves(joined)

    def _read_states(self, rows: Rows, count: int) -> Array:
        """The usual case, more quickly. A pool and a loop read at every step."""
        widest = cast(Array, self._widest.observations.state_frames)
        padded = np.zeros((count, *widest.shape[1:]), widest.dtype)
        for task_id, places, envs in self._rows.split(rows):
            frames = cast(Array, self._parts[task_id].observations.state_frames)
            padded[places, :, : frames.shape[2]] = frames[envs]
        return padded.reshape(count, self._length * widest.shape[2])


class _MixedView(View):
    of_tasks: list[View]  # whose cameras may differ


class MixedCameras:
    """Has each task's `Cameras` draw its envs."""

    def __init__(self, parts: Sequence[Engine], rows: TaskRows) -> None:
        self._parts = parts
        self._rows = rows

    @property
    def renderer_name(self) -> str:
        return self._parts[0].cameras.renderer_name

    def view(
        self,
        height: int | None = None,
        width: int | None = None,
        camera_id: int | str | None = None,
        mode: str = "rgb_array",
    ) -> View:
        views = [part.cameras.view(height, width, camera_id, mode) for part in self._parts]
        view = _MixedView(*views[0])
        view.of_tasks = views
        return view

    def render(self, rows: Rows, view: _MixedView) -> Array:
        frames = view.empty_frames(self._rows.count(rows))
        for task_id, places, envs in self._rows.split(rows):
            frames[places] = self._parts[task_id].cameras.render(envs, view.of_tasks[task_id])
        return frames


def _widest(parts: Sequence[Engine]) -> Engine:
    return max(parts, key=lambda part: part.sizes.observation_size)


def _check_same_keys(parts: Sequence[Engine]) -> None:
    def keys(part: Engine) -> object:
        return list(part.sizes.observations.items()), part.sizes.leaf_types

    for part in parts:
        if keys(part) != keys(parts[0]):
            raise ValueError(
                f"The observations of {parts[0].config.name} and {part.config.name} have other "
                "keys or shapes, so one dict can't hold both. Give obs_type='state', which pads."
            )
