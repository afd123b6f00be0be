"""Showing a single env in a window as it runs."""

from dmc2gym.engine.engine import Engine
from dmc2gym.rendering.window import Window


class LiveView:
    """As a listener, it shows every reset and step."""

    def __init__(self, engine: Engine) -> None:
        if engine.varier is not None and engine.varier.scenery() is not None:
            raise ValueError(
                "A window can't show the variations' pictures. Record a video instead."
            )
        self._engine = engine
        self._window = Window(engine.config.name, seconds_per_frame=1 / engine.frames_per_second)

    def show(self, camera: int) -> None:
        model, data = self._engine.simulator.scene(0)
        self._window.show(model, data, camera)

    def on_step(self, rows: list[int]) -> None:
        self.show(self._engine.cameras.view().camera)

    on_reset = on_step

    def close(self) -> None:
        self._window.close()
