"""Noticing edits to a model's textures, of which each renderer holds its own copy."""

import numpy as np

from dmc2gym.host.libraries import MjModel

_SAMPLES_PER_TEXTURE = 256  # bytes


class TextureWatch:
    """Tells when `model.tex_data` has been written to.

    A suite model has 12 MB of textures, and reading them takes longer than drawing a frame. So
    `changed` compares a sample of the bytes, and `check_all` is for the occasional full check.
    """

    def __init__(self, model: MjModel) -> None:
        self._bytes = model.tex_data

        # The same number of places in each texture, so that a small one is not overlooked.
        starts = model.tex_adr.reshape(-1, 1)
        sizes = np.diff([*model.tex_adr, len(self._bytes)]).reshape(-1, 1)
        fractions = np.random.default_rng(0).random((model.ntex, _SAMPLES_PER_TEXTURE))
        self._places = (starts + sizes * fractions).astype(np.intp).ravel()

        self._sample = self._take_sample()
        self._checksum = self._take_checksum()
        self._found_edit = False

    def changed(self) -> bool:
        """Whether the sample, or `check_all`, has shown an edit since the last call."""
        sample = self._take_sample()
        changed = self._found_edit or sample != self._sample
        self._sample = sample
        self._found_edit = False
        return changed

    def check_all(self) -> None:
        """Read the textures whole, so that `changed` knows of even the smallest edit."""
        checksum = self._take_checksum()
        if checksum != self._checksum:
            self._found_edit = True
        self._checksum = checksum

    def _take_sample(self) -> bytes:
        return self._bytes[self._places].tobytes()

    def _take_checksum(self) -> tuple[int, bytes]:
        """The sum of the 8-byte words, which is quick to take, and the bytes left over."""
        end_of_words = len(self._bytes) // 8 * 8
        words = self._bytes[:end_of_words].view(np.uint64)
        return int(words.sum()), self._bytes[end_of_words:].tobytes()
