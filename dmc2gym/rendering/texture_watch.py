"""Noticing edits to a model's textures, of which each renderer holds its own copy."""

import numpy as np

from dmc2gym.common.contents import has_bytes, shared_copy
from dmc2gym.host import features
from dmc2gym.host.libraries import MjModel

_SAMPLES_PER_TEXTURE = 256  # bytes


class TextureWatch:
    """Tells when a model's textures have been edited.

    A suite model has 12 MB of textures, and reading them takes longer than drawing a frame. So
    `version` compares a sample of the bytes, and `check_all` is for the occasional full check.
    """

    def __init__(self, model: MjModel) -> None:
        self._texels = features.texels(model)
        self._formats = [getattr(model, name) for name in features.TEXTURE_FORMATS]

        # The same number of places in each texture, so that a small one is not overlooked.
        starts = model.tex_adr.reshape(-1, 1)
        sizes = np.diff([*model.tex_adr, len(self._texels)]).reshape(-1, 1)
        fractions = np.random.default_rng(0).random((model.ntex, _SAMPLES_PER_TEXTURE))
        self._places = (starts + sizes * fractions).astype(np.intp).ravel()

        self._version = 0
        self._copy = shared_copy(self._texels)
        self._sample = self._take_sample()

    def version(self) -> int:
        """A number that rises with each edit that the sample, or `check_all`, has shown.

        Note it only once the textures have been copied. Then Ctrl-C can't lose an edit.
        """
        if self._take_sample() != self._sample:
            self._note_edit()
        return self._version

    def check_all(self) -> None:
        """Read the textures whole, so that `version` knows of even the smallest edit."""
        if not has_bytes(self._texels, self._copy.content):
            self._note_edit()

    def _note_edit(self) -> None:
        self._version += 1
        self._copy = shared_copy(self._texels)
        self._sample = self._take_sample()

    def _take_sample(self) -> bytes:
        return b"".join([self._texels.take(self._places), *self._formats])
