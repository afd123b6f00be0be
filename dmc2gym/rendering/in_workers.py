"""Drawing each env in the worker process that has it."""

import dataclasses
from functools import partial
from typing import cast

import numpy as np

from dmc2gym.common.arrays import Array
from dmc2gym.rendering import choice
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.scenery import Pictures, Scenery
from dmc2gym.rendering.view import Renderer, View
from dmc2gym.sim.simulator import Simulator
from dmc2gym.sim.workers.part import Part
from dmc2gym.sim.workers.simulator import WorkerSimulator

# For each of a scenery's `Pictures`: what its envs show, and in which palettes.
_Shown = list[tuple[Array, Array | None]]


class WorkerRenderer:
    """A `Renderer` that is one in each of the simulator's workers. See `choice.make_renderer`.

    Attributes:
        is_gl: Whether those are OpenGL's.
    """

    def __init__(
        self, simulator: WorkerSimulator, option: str, use_gl: bool, num_threads: int | None
    ) -> None:
        if choice.resolve(option) == "cuda":
            raise ValueError(
                'renderer="cuda" can\'t reach the envs of num_workers. Use "builtin", which draws '
                "the same bytes."
            )
        self._processes = simulator.processes
        self._shares = simulator.shares
        self._scenery: Scenery | None = None
        threads_each = max(1, (num_threads or 1) // len(self._processes))
        arguments = (choice.resolve(option), use_gl, threads_each)
        self.is_gl = all(self._processes.call_all(partial(_open, arguments)))

    def render(self, simulator: Simulator, rows: list[int], view: View) -> Array:
        """See `Renderer.render`."""
        frames = view.empty_frames(len(rows))
        self.render_into(simulator, np.array(rows, np.intp), view, frames, np.arange(len(rows)))
        return frames

    def render_into(
        self, simulator: Simulator, rows: Array, view: View, frames: Array, slots: Array
    ) -> None:
        """See `Renderer.render_into`."""
        shares = self._shares(rows)
        calls = {
            worker: partial(_render, cast(Array, own).tolist(), view, self._shown_in(worker))
            for worker, _, own in shares
        }
        for share, drawn in zip(shares, self._processes.call(calls), strict=True):
            frames[slots[share.places]] = drawn

    def painter(self, simulator: Simulator, view: View) -> None:
        """See `Renderer.painter`."""

    def set_scenery(self, scenery: Scenery | None) -> None:
        """See `Renderer.set_scenery`. Each worker gets a copy of the pictures."""
        self._scenery = scenery
        for worker in range(len(self._processes)):
            own = None if scenery is None else self._for_worker(scenery, worker)
            self._processes.call({worker: partial(_set_scenery, own)})

    def check_textures(self) -> None:
        """See `Renderer.check_textures`."""
        self._processes.call_all(_check_textures)

    def close(self) -> None:
        """See `Renderer.close`. The renderers end with their workers."""

    def _shown_in(self, worker: int) -> _Shown:
        return [self._rows_of(each, worker) for each in _all_pictures(self._scenery)]

    def _rows_of(self, pictures: Pictures, worker: int) -> tuple[Array, Array | None]:
        own = slice(worker, None, len(self._processes))
        palette = None if pictures.palette is None else pictures.palette[own].copy()
        return pictures.shown[own].copy(), palette

    def _for_worker(self, scenery: Scenery, worker: int) -> Scenery:
        def own(pictures: Pictures) -> Pictures:
            shown, palette = self._rows_of(pictures, worker)
            return dataclasses.replace(pictures, shown=shown, palette=palette)

        textures = {index: own(pictures) for index, pictures in scenery.textures.items()}
        return Scenery(textures, None if scenery.screen is None else own(scenery.screen))


def _all_pictures(scenery: Scenery | None) -> list[Pictures]:
    if scenery is None:
        return []
    return [each for each in (*scenery.textures.values(), scenery.screen) if each is not None]


# These run in the workers.


def _open(arguments: tuple[str, bool, int], part: Part) -> bool:
    part.kept["renderer"] = renderer = choice.make_renderer(*arguments)
    return isinstance(renderer, GLRenderer)


def _renderer_of(part: Part) -> Renderer:
    return cast(Renderer, part.kept["renderer"])


def _set_scenery(scenery: Scenery | None, part: Part) -> None:
    part.kept["scenery"] = scenery
    _renderer_of(part).set_scenery(scenery)


def _check_textures(part: Part) -> None:
    _renderer_of(part).check_textures()


def _render(rows: list[int], view: View, now: _Shown, part: Part) -> Array:
    scenery = cast(Scenery | None, part.kept.get("scenery"))
    for pictures, (shown, palette) in zip(_all_pictures(scenery), now, strict=True):
        pictures.shown[:] = shown
        if pictures.palette is not None:
            pictures.palette[:] = palette
    return _renderer_of(part).render(part.simulator, rows, view)
