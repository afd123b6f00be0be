"""The checked `Config` that an env's options become.

A new option gets a key in `KeywordOptions`, and a field with its default and check in `Config`.
"""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias, TypeVar, get_args

import numpy as np
from typing_extensions import Self

from dmc2gym.common import checks
from dmc2gym.common.errors import unknown_name
from dmc2gym.options import length
from dmc2gym.options.keywords import (
    ArrayMode,
    OnDivergence,
    RendererName,
    RenderMode,
)
from dmc2gym.options.pictures import PICTURES
from dmc2gym.options.presets import Preset, preset_options
from dmc2gym.tasks import names, registry
from dmc2gym.tasks.sizes import Sizes
from dmc2gym.variations import option
from dmc2gym.variations.variation import Variation


class _Default(int):
    """A default in a signature, which can be told from the same number given by the user."""


DEFAULT_LENGTH: int = _Default(length.USUAL_LENGTH)  # stands for the task's own

_MAX_CAMERAS = 64

RENDERERS: tuple[str, ...] = get_args(RendererName)
ARRAY_MODES: tuple[str, ...] = get_args(ArrayMode)
RENDER_MODES: tuple[str, ...] = get_args(RenderMode)


Default = TypeVar("Default")
Check: TypeAlias = Callable[[str, object], object]  # from an option's name and value to the value


def _option(default: Default, check: Check) -> Default:
    return dataclasses.field(default=default, metadata={"check": check})


def _one_of(choices: object) -> Check:
    return partial(checks.choice, choices=get_args(choices))


def _or_none(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def _obs_type(name: str, value: object) -> str:
    """Its parts are sorted, so that each choice has one spelling."""
    if not isinstance(value, str) or "+" not in value:
        return checks.choice(name, value, ["state", "dict", *PICTURES])
    parts = sorted(part.strip() for part in value.split("+"))
    for part in parts:
        checks.choice(f"part of {name}", part, ["state", "dict", *PICTURES])
    if {"state", "dict"} <= set(parts):
        raise ValueError(f"{name}={value!r} has the state twice. Give 'state' or 'dict'.")
    if len(set(parts)) < len(parts):
        raise ValueError(f"{name}={value!r} repeats a part. For several cameras, list camera_id.")
    return "+".join(parts)


def _cameras(name: str, value: object) -> int | str | tuple[int | str, ...]:
    if not isinstance(value, list | tuple):
        return _camera(name, value)
    checks.integer(f"the number of cameras in {name}", len(value), 1, _MAX_CAMERAS)
    return tuple(_camera(f"each of {name}", camera) for camera in value)


def _camera(name: str, value: object) -> int | str:
    return value if isinstance(value, str) else checks.integer(name, value, -1)


def _float_type(name: str, value: object) -> str:
    if isinstance(value, str) and value == "auto":
        return value
    try:
        dtype = "" if value is None else np.dtype(value).name  # type: ignore[call-overload]
    except TypeError:
        dtype = ""
    if dtype not in ("float32", "float64"):
        raise ValueError(f"{name} must be float32 or float64, or 'auto', got {value!r}.")
    return dtype


def _keywords(name: str, value: object) -> dict[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise TypeError(f"{name} must be a dict or None, got {value!r}.")
    return dict(value or {})


_positive = partial(checks.integer, low=1)


@dataclasses.dataclass(frozen=True)
class Config:
    """An env's task and options. Build it with `from_options`, which checks them."""

    domain_name: str
    task_name: str
    seed: int | None = _option(None, lambda name, value: checks.seed(value))
    obs_type: str = _option("state", _obs_type)
    dtype: str = _option("float32", _float_type)
    height: int = _option(84, checks.side)
    width: int = _option(84, checks.side)
    camera_id: int | str | tuple[int | str, ...] = _option(0, _cameras)
    channels_first: bool = _option(True, checks.flag)
    frame_skip: int = _option(1, _positive)
    frame_stack: int = _option(1, partial(_positive, high=checks.MAX_STACK))
    episode_length: int | None = _option(length.USUAL_LENGTH, _or_none(_positive))
    time_limit: float = _option(math.inf, checks.seconds)
    normalize_actions: bool = _option(True, checks.flag)
    visualize_reward: bool = _option(False, checks.flag)
    renderer: str = _option("auto", _one_of(RendererName))
    render_mode: str | None = _option(None, _or_none(_one_of(RenderMode)))
    on_divergence: str = _option("raise", _one_of(OnDivergence))
    environment_kwargs: Mapping[str, Any] = dataclasses.field(
        default_factory=dict, metadata={"check": _keywords}
    )
    task_kwargs: Mapping[str, Any] = dataclasses.field(
        default_factory=dict, metadata={"check": _keywords}
    )
    variations: tuple[Variation, ...] = ()

    @classmethod
    def from_options(
        cls, domain_name: str, task_name: str | None = None, **options: object
    ) -> Self:
        """Check a user's options, and look up a task whose name may be spelt loosely."""
        return cls.for_task(*registry.resolve(domain_name, task_name), **options)

    @classmethod
    def for_classic(cls, domain_name: str, task_name: str | None, /, **options: object) -> Self:
        """`from_options`, but the suite's tasks last 1000 control steps, as in the 2022 dmc2gym."""
        pair = registry.resolve(domain_name, task_name)
        is_open = _is_left_open("episode_length", options.get("episode_length", DEFAULT_LENGTH))
        if is_open and "episode_length" not in registry.default_options(*pair):
            options["episode_length"] = length.USUAL_LENGTH
        return cls.for_task(*pair, **options)

    @classmethod
    def from_stored(cls, options: Mapping[str, object], source: object) -> Self:
        """The inverse of `options`, for what the file `source` held. It imports nothing."""
        others = dict(options)
        pair = registry.resolve_stored(others.pop("domain_name"), others.pop("task_name"), source)
        config = cls.for_task(*pair, **others)
        if config._own_image_sides():  # which had the size in task_kwargs, or else the task's own
            return cls.for_task(*pair, **others | {"height": None, "width": None})
        return config

    @classmethod
    def for_batch(
        cls, domain_name: str, task_name: str | None, options: Mapping[str, object]
    ) -> Self:
        """`from_options` for many envs, of which one that diverges must not stop the others."""
        config = cls.from_options(
            domain_name, task_name, **{"on_divergence": "truncate", **options}
        )
        if config.render_mode == "human":
            raise ValueError("render_mode='human' shows a single env. For a batch use 'rgb_array'.")
        if "random" in config.task_kwargs:
            raise TypeError(
                "The envs of a batch can't share the RandomState in task_kwargs['random']. "
                "Give an integer seed."
            )
        return config

    @classmethod
    def for_task(cls, domain_name: str, task_name: str, /, **options: object) -> Self:
        """Check a user's options. The names are taken as they are, and need not be registered."""
        for name in options:
            if name not in OPTION_NAMES:
                raise TypeError(unknown_name("option", name, OPTION_NAMES))
        given: dict[str, Any] = {
            name: _CHECKS[name](name, value)
            for name, value in options.items()
            if not _is_left_open(name, value)
        }
        _merge_from_pixels(given)
        _merge_task_kwargs(given)
        body = names.without_collection(domain_name)
        option.merge(given, body)
        preset = preset_options(given.pop("preset", None), body, task_name)
        if given.get("obs_type") in ("state", "dict"):  # the papers stack only pictures
            preset.pop("frame_stack", None)
        defaults: dict[str, Any] = registry.default_options(domain_name, task_name) | preset
        config = cls(domain_name, task_name, **defaults | given)._with_images_sized(given)
        if config.visualize_reward and config.has_pixels:
            raise ValueError(
                "visualize_reward=True would leak the reward into pixel observations. "
                "Turn it off, or use state observations."
            )
        if "episode_length" in given:
            return config
        own_length = length.own_length(config.sizes(), given.get("time_limit"))
        return dataclasses.replace(config, episode_length=own_length)

    @property
    def name(self) -> str:
        return names.join(self.domain_name, self.task_name)

    @property
    def has_pixels(self) -> bool:
        return "pixels" in self.pictures

    @property
    def pictures(self) -> list[str]:
        """The kinds that are observed, as keys of `PICTURES`."""
        return [part for part in self.obs_type.split("+") if part in PICTURES]

    @property
    def cameras(self) -> tuple[int | str, ...]:
        """Those that take the pictures."""
        return self.camera_id if isinstance(self.camera_id, tuple) else (self.camera_id,)

    @property
    def has_state(self) -> bool:
        return self.has_dict or "state" in self.obs_type

    @property
    def has_dict(self) -> bool:
        """Whether the state is observed under dm_control's keys, and not as one vector."""
        return "dict" in self.obs_type

    @property
    def float_type(self) -> str:
        """Of floating-point observations. With "auto", the others keep their own types."""
        return "float32" if self.dtype == "auto" else self.dtype

    def known_sizes(self) -> Sizes | None:
        """None if only loading the task tells."""
        if self.task_kwargs or self.environment_kwargs:
            return None
        return registry.find(self.domain_name, self.task_name).sizes

    def sizes(self) -> Sizes:
        """The task's with these options. It is loaded if they aren't known."""
        task = registry.find(self.domain_name, self.task_name)
        return self.known_sizes() or length.measure(
            task, self.task_kwargs, self.environment_kwargs, self.renderer
        )

    def _own_image_sides(self) -> dict[str, int]:
        """Of the images that the task takes itself, if those are the only pictures observed."""
        sizes = registry.sizes_with_images(self.domain_name, self.task_name)
        if sizes is None or self.pictures:
            return {}
        height, width, _ = sizes.observations[sizes.images[0]][-3:]
        return {"height": height, "width": width}

    def _with_images_sized(self, given: Mapping[str, Any]) -> Self:
        """Such a task is told `height` and `width` through its `task_kwargs`."""
        config = self
        for side, own in self._own_image_sides().items():
            pixels = checks.side(side, given.get(side, self.task_kwargs.get(side, own)))
            task_kwargs = {key: each for key, each in config.task_kwargs.items() if key != side}
            task_kwargs |= {} if pixels == own else {side: pixels}
            changes: dict[str, Any] = {side: pixels, "task_kwargs": task_kwargs}
            config = dataclasses.replace(config, **changes)
        return config

    def options(self) -> dict[str, Any]:
        """All that decides an episode but its seed, for storing as JSON."""
        options = dict(vars(self))
        del options["seed"], options["render_mode"], options["variations"]
        if self.variations:  # else the options are stored as before there were any
            options["variations"] = option.to_stored(self.variations)
        if math.isinf(self.time_limit):
            options["time_limit"] = None
        try:
            return json.loads(json.dumps(options, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"task_kwargs and environment_kwargs must hold plain values to be stored: {error}"
            ) from error

    def agent_steps(self, control_timestep: float) -> int | None:
        """An episode's length after `frame_skip`; None if it never ends."""
        return self.in_agent_steps(self.control_steps(control_timestep))

    def in_agent_steps(self, control_steps: int | None) -> int | None:
        return None if control_steps is None else math.ceil(control_steps / self.frame_skip)

    def control_steps(self, control_timestep: float) -> int | None:
        """An episode's length before `frame_skip`; None if it never ends."""
        if math.isinf(self.time_limit):
            return self.episode_length
        timed = math.ceil(self.time_limit / control_timestep)
        return timed if self.episode_length is None else min(timed, self.episode_length)


_CHECKS: dict[str, Check] = {
    **{
        field.name: field.metadata["check"]
        for field in dataclasses.fields(Config)
        if field.metadata
    },
    # These two only stand for other options, so a Config doesn't keep them.
    "from_pixels": checks.flag,
    "preset": _or_none(_one_of(Preset)),
    # These are checked together, as they become `variations`.
    **dict.fromkeys(option.NAMES, lambda name, value: value),
}
OPTION_NAMES = ("domain_name", "task_name", *_CHECKS)

# For these, None stands for the preset's value or else the default.
_LEFT_TO_PRESET = ("from_pixels", "height", "width", "camera_id", "frame_skip", "channels_first")
_LEFT_OPEN = (*_LEFT_TO_PRESET, "time_limit")


def _is_left_open(name: str, value: object) -> bool:
    """Whether an option's value only asks for the preset's or the task's."""
    return name in _LEFT_OPEN if value is None else isinstance(value, _Default)


def _merge_from_pixels(given: dict[str, Any]) -> None:
    if "from_pixels" not in given:
        return
    from_pixels = given.pop("from_pixels")
    obs_type = given.setdefault("obs_type", "pixels" if from_pixels else "state")
    if from_pixels != ("pixels" in obs_type):
        raise ValueError(f"from_pixels={from_pixels} contradicts obs_type={obs_type!r}. Give one.")


def _merge_task_kwargs(given: dict[str, Any]) -> None:
    """Move dm_control's own spellings of our options out of `task_kwargs`."""
    task_kwargs = given.get("task_kwargs", {})
    if "time_limit" in task_kwargs:
        limit = checks.seconds("task_kwargs['time_limit']", task_kwargs.pop("time_limit"))
        given["time_limit"] = min(limit, given.get("time_limit", math.inf))
    if "environment_kwargs" in task_kwargs:
        inner = _keywords("environment_kwargs", task_kwargs.pop("environment_kwargs"))
        given["environment_kwargs"] = inner | given.get("environment_kwargs", {})
    if "random" in task_kwargs and not isinstance(task_kwargs["random"], np.random.RandomState):
        given["seed"] = checks.seed(task_kwargs.pop("random"))
