"""Keeping two of MuJoCo's messages, which dm_control logs, from showing on our account."""

import logging
import sys
import traceback

_NEEDLESS = (
    "'settotalmass' is deprecated",  # of dm_control's cheetah, which no user can fix
    "The simulation is unstable",  # we raise or warn ourselves
)


def _keep(record: logging.LogRecord) -> bool:
    if not any(words in str(record.msg) for words in _NEEDLESS):
        return True
    callers = [
        frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(1))
    ]
    on_a_batch_thread = callers[-1].startswith("dm_control.")  # it has no Python above the callback
    return not (on_a_batch_thread or any(name.startswith("dmc2gym.") for name in callers))


def install_filter() -> None:
    logging.getLogger("absl").addFilter(_keep)
