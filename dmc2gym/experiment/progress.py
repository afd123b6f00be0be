"""Progress bars, which show only on a terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm


def bar(description: str, total: int, unit: str, initial: int = 0) -> "tqdm":
    """A bar on standard error that counts from `initial` to `total`, and vanishes once closed."""
    from tqdm import tqdm  # on use, to keep `import dmc2gym` quick

    return tqdm(
        desc=description,
        total=total,
        initial=initial,
        unit=f" {unit}",
        unit_scale=total >= 10_000,  # "12.5k"
        disable=None,  # tqdm's way to say "unless this is a terminal"
        leave=False,
    )
