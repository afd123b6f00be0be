"""The kinds of picture that an env can observe."""

from typing import NamedTuple

import numpy as np


class Picture(NamedTuple):
    """What one pixel of one camera's frame holds."""

    render_mode: str
    channels: int
    dtype: str
    low: float
    high: float

    @property
    def bytes_per_pixel(self) -> int:
        return self.channels * np.dtype(self.dtype).itemsize


# By their names in `obs_type`.
PICTURES = {
    "depth": Picture("depth_array", 1, "float32", 0.0, np.inf),  # metres
    "pixels": Picture("rgb_array", 3, "uint8", 0, 255),
    "segmentation": Picture("segmentation_array", 2, "int32", -1, 2**31 - 1),  # id and mjtObj
}
