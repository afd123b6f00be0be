"""Named sets of options, under each of which one policy is evaluated."""

import re
from collections.abc import Mapping
from typing import cast

from dmc2gym.envs.selective import SelectiveEnvs
from dmc2gym.options import mix
from dmc2gym.options.config import Config
from dmc2gym.options.keywords import RunOptions

_EXAMPLE = '{"clean": {}, "hard": {"variations": "color_hard"}}'


def checked(option_sets: object) -> dict[str, RunOptions]:
    """A copy. The names become those of metrics and folders."""
    is_mapping = isinstance(option_sets, Mapping) and option_sets
    sets = dict(cast(Mapping[str, RunOptions], option_sets)) if is_mapping else {}
    if not sets or not all(isinstance(options, Mapping) for options in sets.values()):
        raise TypeError(f"option_sets must be a dict such as {_EXAMPLE}, got {option_sets!r}.")
    for name in sets:
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]*", name):
            raise ValueError(
                f"{name!r} can't name a set of options. Use letters, digits, _, -, + and dots."
            )
        if "seed" in sets[name]:
            raise TypeError(f"All sets play the same episodes, so {name!r} can't have a seed.")
    return {name: cast(RunOptions, dict(options)) for name, options in sets.items()}


def lay_over(shared: RunOptions, own: RunOptions) -> RunOptions:
    """`shared` may hold the `backgrounds` of some sets, which the others have no use for."""
    return {"variations": None, **shared, **own}


def try_out(config: Config) -> None:
    """Raise now what making its envs would, such as for missing footage."""
    if config.variations:
        SelectiveEnvs.from_config(config, len(mix.parts_of(config)), num_threads=1).close()
