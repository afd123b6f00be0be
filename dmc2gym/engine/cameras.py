"""Pictures of a simulator's envs, from whichever renderer the options ask for."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from dmc2gym.common import checks, errors
from dmc2gym.common.arrays import Array, Rows
from dmc2gym.engine.varying.succession import Succession
from dmc2gym.engine.varying.varier import Varier
from dmc2gym.options.config import Config
from dmc2gym.rendering import choice
from dmc2gym.rendering.gl import GLRenderer
from dmc2gym.rendering.in_workers import WorkerRenderer
from dmc2gym.rendering.view import Renderer, View
from dmc2gym.sim.simulator import Painter, Simulator
from dmc2gym.sim.workers.simulator import WorkerSimulator

if TYPE_CHECKING:
    from dmc2gym.rendering.cuda.gpu import Gpu, GpuFrames
    from dmc2gym.rendering.cuda.renderer import CudaRenderer


class Cameras:
    """Opens its renderer at the first picture, or at once if the options rely on one.

    Attributes:
        num_changes: Of the variations and their scenery. After one, earlier painters are no good.
    """

    def __init__(
        self,
        config: Config,
        simulator: Simulator,
        num_threads: int | None,
        varier: Varier | Succession | None,
    ) -> None:
        simulator.sizes.check_cameras(config.cameras, bool(config.pictures))
        self._config = config
        self._simulator = simulator
        self.num_threads = num_threads
        self.num_changes = 0
        self._varier = varier
        self._shown: Varier | None = None  # the one whose scenery the renderer has
        self._row_numbers = np.arange(simulator.num_envs, dtype=np.int32)
        self._use_gl = choice.wants_gl(config.renderer)
        self._renderer: Renderer | None = None
        if config.pictures or config.renderer in ("builtin", "cuda"):
            self._open_renderer()  # so that a missing one is reported now

    def __getstate__(self) -> dict[str, Any]:
        """A copy opens a renderer of its own."""
        return vars(self) | {"_renderer": None, "_shown": None}

    @property
    def renderer_name(self) -> str:
        """What "auto" has come to. "cuda" counts as "builtin", whose bytes it gives."""
        renderer = self._renderer
        is_gl = (
            renderer.is_gl
            if isinstance(renderer, WorkerRenderer)
            else isinstance(renderer, GLRenderer)
        )
        return "gl" if self._use_gl or is_gl else "builtin"

    @property
    def gpu(self) -> "Gpu | None":
        """The one that draws, if any does."""
        if self._config.renderer != "cuda":
            return None
        return cast("CudaRenderer", self._open_renderer()).gpu

    def view(
        self,
        height: int | None = None,
        width: int | None = None,
        camera_id: int | str | None = None,
        mode: str = "rgb_array",
    ) -> View:
        """Check a request for a picture. What it leaves out is as in the observations."""
        config = self._config
        if camera_id is None:
            camera_id = config.cameras[0]
        return View(
            height=config.height if height is None else checks.side("height", height),
            width=config.width if width is None else checks.side("width", width),
            camera=self._simulator.sizes.camera_index(camera_id),
            mode=mode,
        )

    def observed_views(self, mode: str) -> list[View]:
        """One for each of the options' cameras."""
        return [self.view(camera_id=camera, mode=mode) for camera in self._config.cameras]

    def render(self, rows: Rows, view: View) -> Array:
        """A frame for each of `rows`."""
        renderer = self._open_renderer()
        if self.settle():
            return renderer.render(self._simulator, self._row_numbers[rows].tolist(), view)
        count = len(self._row_numbers[rows])
        frames = view.empty_frames(count)
        for numbers, places in self._in_turn(rows, np.arange(count)):
            frames[places] = renderer.render(self._simulator, numbers.tolist(), view)
        return frames

    def render_into(self, rows: Rows, view: View, frames: Array, slots: Array) -> None:
        """Draw each of `rows`, which must rise, into the frame that its entry of `slots` names."""
        renderer = self._open_renderer()
        for numbers, own_slots in self._in_turn(rows, slots):
            renderer.render_into(self._simulator, numbers, view, frames, own_slots)

    def render_on_gpu(self, rows: Rows, view: View, frames: "GpuFrames", slots: Array) -> None:
        """As `render_into`, for frames that stay on `gpu`. It doesn't wait for them."""
        renderer = cast("CudaRenderer", self._open_renderer())
        for numbers, own_slots in self._in_turn(rows, slots):
            renderer.render_on_gpu(self._simulator, numbers.tolist(), view, frames, own_slots)

    def painter(self, view: View) -> Painter | None:
        """How the native engine can draw such pictures, if it can."""
        renderer = self._open_renderer()
        return renderer.painter(self._simulator, view) if self.settle() else None

    def follow(self, varier: Varier | Succession | None) -> None:
        self._varier = varier
        self.num_changes += 1
        if not isinstance(varier, Succession):
            self._show(varier)

    def settle(self) -> bool:
        """Give the renderer the scenery of all envs. Return False if they have different ones."""
        if not isinstance(self._varier, Succession) or self._renderer is None:
            return True
        first, *others = self._varier.in_use()
        if others and any(each.has_scenery for each in (first, *others)):
            return False
        self._show(first)
        return True

    def check_textures(self) -> None:
        """Have the next frame follow every edit that the user's code has made to a texture."""
        if self._renderer is not None and self._simulator.textures_may_change:
            self._renderer.check_textures()

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()

    def _in_turn(self, rows: Rows, slots: Array) -> Iterator[tuple[Array, Array]]:
        """Some of `rows` and their `slots`, while the renderer has their scenery."""
        numbers = np.ascontiguousarray(self._row_numbers[rows])
        if self.settle() or self._varier is None:
            yield numbers, slots
            return
        errors.warn(
            "Until their episodes end, some envs show the pictures of earlier variations. The "
            "renderer takes each set in turn, which is slow. Resetting all envs ends that.",
            errors.SlowPathWarning,
        )
        for varier, own_rows in self._varier.split(rows):
            self._show(varier)
            is_own = np.isin(numbers, self._row_numbers[own_rows])
            yield numbers[is_own], slots[is_own]

    def _show(self, varier: Varier | None) -> None:
        shown = varier if varier is not None and varier.has_scenery else None
        if self._renderer is not None and shown is not self._shown:
            self.num_changes += 1
            self._renderer.set_scenery(None if shown is None else shown.scenery())
            self._shown = shown

    def _open_renderer(self) -> Renderer:
        if self._renderer is None:
            arguments = (self._config.renderer, self._use_gl, self.num_threads)
            renderer: Renderer
            if isinstance(self._simulator, WorkerSimulator):
                renderer = WorkerRenderer(self._simulator, *arguments)
            else:
                renderer = choice.make_renderer(*arguments)
            self._renderer = renderer
            if not isinstance(self._varier, Succession):
                self._show(self._varier)
        return self._renderer
