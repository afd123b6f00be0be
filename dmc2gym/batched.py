"""All that it takes to run a task of your own at the stock tasks' speed.

Subclass `BatchedTask`, and give the class to `dmc2gym.register_task`. Shapes are those of a single
env. A batch adds one axis at the end, which every function here passes through.
"""

from dmc2gym.tasks.batched import BatchedTask, Fields
from dmc2gym.tasks.maths import flatten, in_frame, largest, length, mean, product, total
from dmc2gym.tasks.tolerance import tolerance

__all__ = [
    "BatchedTask",
    "Fields",
    "flatten",
    "in_frame",
    "largest",
    "length",
    "mean",
    "product",
    "tolerance",
    "total",
]


def __dir__() -> list[str]:
    return __all__
