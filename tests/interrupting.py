"""Pressing Ctrl-C at a chosen moment of a call."""

import itertools
import sys


def interrupt(call, moment):
    """Raise `KeyboardInterrupt` in `call`, at the `moment`th of the places where Python would.

    Return how many places were passed, which is at most `moment` if the call got to its end.
    """
    places = itertools.count()

    def press(frame, event, argument):
        if event in ("call", "c_return") and next(places) == moment:
            raise KeyboardInterrupt

    hook = sys.unraisablehook
    sys.unraisablehook = lambda unraisable: None  # it may strike in a `__del__`
    try:
        sys.setprofile(press)
        call()
        sys.setprofile(None)
    except KeyboardInterrupt:
        pass
    finally:
        sys.setprofile(None)
        sys.unraisablehook = hook
    return next(places)
