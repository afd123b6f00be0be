"""A scene with its assets in OpenGL, for offscreen frames and for the window alike."""

from dmc2gym.host.libraries import MjModel, mujoco
from dmc2gym.rendering.scene import Scene


class GLScene(Scene):
    """A scene that OpenGL can draw.

    Make it, `draw` it and free its `context` with one and the same GL context current.

    Attributes:
        context: The `MjrContext` with the model's meshes and textures, and the offscreen buffers.
    """

    def __init__(self, model: MjModel) -> None:
        super().__init__(model)
        self.context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        self._uploaded_heights = model.hfield_data.tobytes()

    def draw(self, viewport: mujoco.MjrRect) -> None:
        """Draw the last `update` into the current framebuffer."""
        self._upload_edits()
        mujoco.mjr_render(viewport, self.mjv_scene, self.context)

    def _upload_edits(self) -> None:
        """OpenGL has its own copy of the assets, which a task's reset may have rewritten."""
        model = self.model
        heights = model.hfield_data.tobytes()
        if heights != self._uploaded_heights:
            for index in range(model.nhfield):
                mujoco.mjr_uploadHField(model, self.context, index)
            self._uploaded_heights = heights
        if self.textures.changed():
            for index in range(model.ntex):
                mujoco.mjr_uploadTexture(model, self.context, index)
