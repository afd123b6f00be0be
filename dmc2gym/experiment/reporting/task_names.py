"""One name for each task, however a file spells it."""

import re

from dmc2gym.tasks import names, registry

# As in "dmc_walker_walk" and "dm_control/walker-walk-v0".
_LIBRARYS_PARTS = re.compile(r"^(dmc2gym|dmc|dm[ _-]?control)[\s/_:-]+|-v\d+$", re.IGNORECASE)


class TaskNames:
    """A shipped task gets its own name, and any other the first spelling that was met."""

    def __init__(self) -> None:
        self._name_of: dict[str, str] = {}  # by the letters of each spelling so far

    def of_own_run(self, text: str) -> str:
        """Its task may be the user's own, so a missing collection isn't filled in."""
        return self._name(text, may_lack_collection=False)

    def of_baseline(self, text: str) -> str:
        """Papers write "cheetah-jump" for "tdmpc2/cheetah-jump". That holds if it is unique."""
        return self._name(text, may_lack_collection=True)

    def _name(self, text: str, may_lack_collection: bool) -> str:
        bare = _LIBRARYS_PARTS.sub("", text)
        letters = names.letters(bare)
        if letters not in self._name_of:
            pairs = registry.shipped_pairs()
            meant = [pair for pair in pairs if names.is_spelt(pair, bare)]
            if not meant and may_lack_collection:
                meant = [
                    (domain, task)
                    for domain, task in pairs
                    if names.is_spelt((names.without_collection(domain), task), bare)
                ]
            self._name_of[letters] = names.join(*meant[0]) if len(meant) == 1 else text
        return self._name_of[letters]
