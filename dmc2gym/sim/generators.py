"""Tasks' random generators, to and from the arrays of a snapshot."""

from collections.abc import Sequence

import numpy as np

from dmc2gym import snapshot
from dmc2gym.common.arrays import Array

_KEY_WORDS = 624  # of the Mersenne Twister


def save(generators: Sequence[np.random.RandomState]) -> dict[str, Array]:
    _, keys, *cursor = zip(*(generator.get_state() for generator in generators), strict=True)
    # The cursor is the position in the key, whether a normal number is in store, and that number.
    return {"random_key": np.array(keys), "random_cursor": np.array(cursor, np.float64).T}


def check(arrays: dict[str, Array]) -> None:
    snapshot.require(arrays, "random_key", (_KEY_WORDS,))
    snapshot.require(arrays, "random_cursor", (3,))
    positions = arrays["random_cursor"][:, 0]
    if not ((positions >= 0) & (positions <= _KEY_WORDS)).all():
        raise ValueError("This snapshot's random generator is damaged. Use another copy.")


def load(generators: Sequence[np.random.RandomState], arrays: dict[str, Array]) -> None:
    rows = zip(generators, arrays["random_key"], arrays["random_cursor"].tolist(), strict=True)
    for generator, key, (position, has_normal, normal) in rows:
        # NumPy reads the key word by word, which is quicker from a list.
        generator.set_state(("MT19937", key.tolist(), int(position), int(has_normal), normal))
