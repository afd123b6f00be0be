"""A run, before and after it is known what it is scored by."""

from typing import NamedTuple

from dmc2gym.common.arrays import Array
from dmc2gym.experiment.curves import Log
from dmc2gym.experiment.run_record import Record, Setting


class Found(NamedTuple):
    """One of the user's runs, with all its metrics.

    Attributes:
        place: What a message calls it.
        is_logged: If not, it is an evaluation, which knows nothing of steps.
    """

    method: str
    place: str
    record: Record
    log: Log
    is_logged: bool


class Run(NamedTuple):
    """The curve of one seed of a method on a task, and the setting that it was measured in."""

    method: str
    task: str
    seed: str
    steps: Array
    values: Array
    setting: Setting
    is_baseline: bool = False
