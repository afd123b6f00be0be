"""Array types that the layers share."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Observation: TypeAlias = Array | dict[str, Array]

# Some rows of a batch, as a NumPy index: a slice, sorted row numbers, or the plain 0 of a single
# env. Indexing with 0 drops the batch axis, so code written for a batch serves one env at the
# speed of scalars.
Rows: TypeAlias = int | slice | Array
ALL_ROWS = slice(None)
ONLY_ROW = 0
