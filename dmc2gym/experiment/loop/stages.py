"""What a loop is doing. An exception leaves its stage as it is, so the next call knows what's left.

They are no `enum.Enum`, whose members are slow enough to look up that a cheap step would show it.
"""

from typing import Final

BETWEEN_STEPS: Final = 0  # the agent's `act` is here too, since it changes nothing
SIMULATING: Final = 1  # can't be taken up again
STORING: Final = 2  # the episodes that have ended; can be done again
OBSERVING: Final = 3  # the agent may or may not have learned from the step
REPORTING: Final = 4  # the wrappers' work after a step; can be done again
LOADING: Final = 5  # a checkpoint
