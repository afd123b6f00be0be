"""What a variation reads and writes."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dmc2gym.common.arrays import Array
from dmc2gym.variations.streams import Streams

if TYPE_CHECKING:
    from dmc2gym.host.libraries import MjModel


class Stage(NamedTuple):
    """The envs that are being varied, as the engine gives them."""

    model: "MjModel"
    cameras: tuple[int, ...]
    frame_size: tuple[int, int]
    field: Callable[[str], Array]
    data: Callable[[str], Array]
    will_be_seen: bool = True


class Showing(NamedTuple):
    """The arguments of `VariedEnvs.show`."""

    pictures: Array
    chosen: ArrayLike
    palette: ArrayLike | None


class VariedEnvs:
    """The envs that a `Variation` is asked to vary: one, some or all of a batch.

    `envs["body_mass"]` is that field of the model, with a leading axis of `len(envs)`. Write into
    it, or assign to it. The fields of `MjOption` go by their own names, such as `"gravity"`.

    Attributes:
        model: An `MjModel` of the task, for names, sizes and types. Don't write to it.
        cameras: The numbers of the cameras that the observations are taken with.
        frame_size: The height and width of the observations' frames.
        state: Arrays with a row for each env, which `reset` leaves for `step`. Snapshots keep them,
            and `variation_values` gives those whose names don't start with an underscore.
        will_be_seen: False in a `step` that another follows before the next observation. Such a
            step need only bring `state` up to date.

    Example:
        ```python
        import dmc2gym
        from dmc2gym.variations import Variation, VariedEnvs


        class Zoom(Variation):
            visual = True

            def reset(self, envs: VariedEnvs):
                envs["cam_fovy"] *= envs.uniform(0.8, 1.2, shape=(envs.model.ncam,))


        envs = dmc2gym.make_vec("walker-walk", num_envs=4, variations=Zoom())
        envs.reset(seed=0)
        assert envs.variation_values()["cam_fovy"].shape == (4, 2)
        ```
    """

    def __init__(self, stage: Stage, keys: Array, state: dict[str, Array]) -> None:
        self.model = stage.model
        self.cameras = stage.cameras
        self.frame_size = stage.frame_size
        self.state = state
        self.will_be_seen = stage.will_be_seen
        self._stage = stage
        self._count = len(keys)
        self._streams = Streams(keys)
        self._showings: dict[str, Showing] = {}

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, field: str) -> Array:
        return self._stage.field(field)

    def __setitem__(self, field: str, values: ArrayLike) -> None:
        self._stage.field(field)[...] = values

    def data(self, name: str) -> Array:
        """Read the pose that each episode starts in, in the `reset` of a visual variation.

        Args:
            name: A position or an orientation in `MjData`, such as "xpos" or "subtree_com".

        Returns:
            A copy of that array, with a leading axis of `len(envs)`.
        """
        return self._stage.data(name)

    def uniform(self, low: ArrayLike, high: ArrayLike, shape: tuple[int, ...] = ()) -> Array:
        """Draw uniformly, from each env's own stream.

        Args:
            low: The least value. It is broadcast against the result.
            high: The greatest value, likewise.
            shape: Of one env's draw.

        Returns:
            An array of shape `(len(envs), *shape)`.
        """
        return np.add(low, np.subtract(high, low) * self._streams.uniform(shape))

    def normal(self, deviation: ArrayLike, shape: tuple[int, ...] = ()) -> Array:
        """Draw normally around 0, from each env's own stream.

        Args:
            deviation: The standard deviation. It is broadcast against the result.
            shape: Of one env's draw.

        Returns:
            An array of shape `(len(envs), *shape)`.
        """
        return np.multiply(deviation, self._streams.normal(shape))

    def integers(self, count: ArrayLike, shape: tuple[int, ...] = ()) -> Array:
        """Draw from `range(count)`, from each env's own stream.

        Args:
            count: How many there are to choose from. It is broadcast against the result.
            shape: Of one env's draw.

        Returns:
            An int64 array of shape `(len(envs), *shape)`.
        """
        return self.uniform(0, count, shape).astype(np.int64)

    def show(
        self, place: str, pictures: Array, chosen: ArrayLike, palette: ArrayLike | None = None
    ) -> None:
        """Give each env a picture of its own, in a visual variation.

        Args:
            place: "sky", "screen" for behind everything, or the name of a texture to replace.
            pictures: uint8, of shape `(count, height, width, 3)`. Make them in `prepare`, give the
                same array each time, and don't write to it.
            chosen: The number of each env's picture, or one number for all.
            palette: Of shape `(len(envs), 3, 3)`. With it, a pixel's three channels are the weights
                of the env's three colours, so one picture serves every colour scheme.
        """
        self._showings[place] = Showing(pictures, chosen, palette)
