"""Progress bars, which show only on a terminal."""

from typing import Any


def bar(description: str, total: int, unit: str, initial: int = 0) -> Any:
    from tqdm import tqdm

    return tqdm(
        desc=description,
        total=total,
        initial=initial,
        unit=f" {unit}",
        unit_scale=total >= 10_000,
        disable=None,
        leave=False,
    )
