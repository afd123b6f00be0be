"""What the engine and `native/episodes.h` tell each other of a step."""

import enum

# The bits of a step's status.
DECLINED = 1  # nothing has changed, and Python is to take the step or say why it can't be
WAITING = 2
ENDED = 4
DIVERGED = 8
RECALLED = 16  # a pool's thread is wanted back, and has no chunk in hand

NUM_OUTCOMES = 5  # the buffers before the observations: reward, terminated, truncated and so on


class Autoreset(enum.IntEnum):
    DISABLED = 0
    NEXT_STEP = 1
    SAME_STEP = 2
