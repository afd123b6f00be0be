"""The engine of a single env, under the classic and the Gymnasium faces alike."""

from collections.abc import Sequence
from typing import Any

from dmc2gym.common import checks
from dmc2gym.common.arrays import ONLY_ROW, Array, Rows
from dmc2gym.engine import snapshots
from dmc2gym.engine.engine import Engine
from dmc2gym.engine.memory import check_memory
from dmc2gym.host import gl_backend
from dmc2gym.options.config import RENDER_MODES, Config
from dmc2gym.rendering.window import Window
from dmc2gym.sim.single import SingleSimulator


class SingleEngine(Engine):
    simulator: SingleSimulator

    is_single = True

    def __init__(self, config: Config, env: Any = None) -> None:
        simulator = SingleSimulator(config, env)
        check_memory(config, simulator.info, num_envs=1)
        super().__init__(config, simulator)
        self._live_view: _LiveView | None = None
        if config.render_mode == "human":
            self._live_view = _LiveView(self)
            self.listeners.append(self._live_view)

    def __getstate__(self) -> dict[str, Any]:
        """A copy opens its own renderer when it needs one, and has no window."""
        listeners = [listener for listener in self.listeners if listener is not self._live_view]
        return vars(self) | {"_renderer": None, "_live_view": None, "listeners": listeners}

    def restore(self, arrays: dict[str, Array]) -> None:
        """Take up what `snapshots.read` gave."""
        snapshots.restore(self, arrays)
        if self._renderer is not None and "model/tex_data" in arrays:
            self._renderer.check_textures()

    def reset(self, rows: Rows, seeds: Sequence[int | None] | None = None) -> None:
        if self._renderer is not None:
            self._renderer.check_textures()  # the user can reach this env's model
        super().reset(rows, seeds)

    def single_info(self) -> dict[str, Any]:
        """The info of the Gymnasium and PettingZoo faces, after a reset or a step alike."""
        return {"discount": self.discount.item(), "diverged": self.diverged.item()}

    def picture(self, mode: str | None, *view_options: Any) -> Array | None:
        """Render in one of `RENDER_MODES`, with the arguments of `Engine.view`."""
        view = self.view(*view_options)._replace(
            mode=checks.choice("render mode", mode, RENDER_MODES)
        )
        if mode != "human":
            return self.render(ONLY_ROW, view)
        self.check_open()
        if self._live_view not in self.listeners:  # else each step has shown itself already
            self._live_view = self._live_view or _LiveView(self)
            self._live_view.show(view.camera)
        return None

    def metadata(self) -> dict[str, Any]:
        modes = [mode for mode in RENDER_MODES if mode != "human" or gl_backend.has_display()]
        return {"render_modes": modes, "render_fps": self.frames_per_second}

    def close(self) -> None:
        if self._live_view is not None:
            self._live_view.close()
        super().close()


class _LiveView:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._window = Window(engine.config.name, engine.seconds_per_step)

    def show(self, camera: int) -> None:
        self._window.show(*self._engine.simulator.scene(ONLY_ROW), camera)

    def on_step(self, rows: list[int]) -> None:
        self.show(self._engine.view().camera)

    on_reset = on_step

    def close(self) -> None:
        self._window.close()
