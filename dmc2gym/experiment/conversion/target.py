"""The options of a converted dataset: the source's, and over them those that the user gives."""

import dataclasses
from typing import cast

from dmc2gym.common import checks
from dmc2gym.experiment import runs
from dmc2gym.experiment.datasets import physics
from dmc2gym.experiment.datasets.episodes import Episode
from dmc2gym.options import presets
from dmc2gym.options.config import Config
from dmc2gym.options.keywords import RunOptions
from dmc2gym.options.mix import TaskName, resolve_task
from dmc2gym.variations import option
from dmc2gym.variations.disturbances import Noise
from dmc2gym.variations.variation import Variation

# These decide which actions were taken and when, so they are part of the motions.
_FIXED = ("frame_skip", "episode_length", "time_limit", "normalize_actions")


def config_for(source: Config, task: TaskName | None, options: RunOptions) -> Config:
    if "seed" in options:
        raise TypeError("convert takes no seed, since each episode keeps its own. Leave it out.")
    if options.get("backgrounds") is not None and "variations" not in options:
        raise TypeError(
            "backgrounds is the footage of a benchmark. Name that too, as in "
            "variations='video_hard'."
        )
    inherited = source.options()
    names = (inherited.pop("domain_name"), inherited.pop("task_name"))
    if task is not None and resolve_task(task) != names:
        names = resolve_task(task)
        del inherited["task_kwargs"]  # which are arguments of the source's task alone

    if preset := options.get("preset"):
        checks.choice("preset", preset, presets.PRESETS)
        for name in presets.preset_options(preset, *names):
            del inherited[name]
    if options.get("from_pixels") is not None:
        inherited.pop("obs_type", None)
    target = runs.env_config(*names, cast(RunOptions, {**inherited, **options}))

    for name in _FIXED:
        stored = getattr(source, name)
        if getattr(target, name) != stored:
            raise ValueError(
                f"The episodes were played with {name}={stored}, which convert can't change to "
                f"{getattr(target, name)}. Give {name}={stored}, or collect new episodes."
            )
    return _without_unseen_noise(_with_dynamics_of(source, target))


def as_played(source: Config, episode: Episode) -> Config:
    """`source`, with the variations that a loop's user had set by the time of this episode."""
    text = (episode.reset_values or {}).get(physics.VARIATIONS)
    if text is None:
        return source
    return dataclasses.replace(source, variations=option.parse(str(text), source.domain_name))


def under_other_variations(source: Config, target: Config, played: Config) -> Config:
    """What `target` is to `source`, for episodes that were played with other variations."""
    variations = played.variations
    if _visual(target) != _visual(source):
        variations = (*_physical(played), *_visual(target))
    return _without_unseen_noise(dataclasses.replace(target, variations=variations))


def _visual(config: Config) -> list[Variation]:
    return [each for each in config.variations if each.visual]


def _with_dynamics_of(source: Config, target: Config) -> Config:
    """New variations replace the visual ones. The others have shaped the motions, and stay."""
    if _physical(target) == _physical(source):
        return target
    if _physical(target):
        raise ValueError(
            f"The episodes were not played with {_physical(target)}, and convert can't change "
            "their physics. Give only visual variations, or collect new episodes."
        )
    return dataclasses.replace(target, variations=(*_physical(source), *target.variations))


def _without_unseen_noise(target: Config) -> Config:
    """Pictures take no noise, so that of a state which is no longer observed goes with it."""
    if target.has_state:
        return target
    variations = [
        Noise(each.actions) if type(each) is Noise else each for each in target.variations
    ]
    return dataclasses.replace(target, variations=tuple(variations))


def _physical(config: Config) -> list[Variation]:
    return [variation for variation in config.variations if not variation.visual]


def is_same_task(first: Config, second: Config) -> bool:
    names = ("domain_name", "task_name", "task_kwargs", "environment_kwargs")
    return all(getattr(first, name) == getattr(second, name) for name in names)
