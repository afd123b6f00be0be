"""One frozen, validated description of an env, whichever way it was asked for."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from dmc2gym import checks
from dmc2gym.errors import unknown_name
from dmc2gym.presets import preset_options
from dmc2gym.tasks import catalogue

OBS_TYPES = ("state", "dict", "pixels", "pixels+state")
RENDERERS = ("auto", "builtin", "gl")
ARRAY_MODES = ("rgb_array", "depth_array", "segmentation_array")
RENDER_MODES = (*ARRAY_MODES, "human")

# For these, None stands for the preset's value or else the default.
_LEFT_TO_PRESET = ("from_pixels", "height", "width", "camera_id", "frame_skip", "channels_first")


@dataclasses.dataclass(frozen=True)
class Config:
    """An env's options. Build it with `from_options`, which checks them."""

    domain_name: str
    task_name: str
    seed: int | None = None
    obs_type: str = "state"
    dtype: str = "float32"
    height: int = 84
    width: int = 84
    camera_id: int | str = 0
    channels_first: bool = True
    frame_skip: int = 1
    frame_stack: int = 1
    episode_length: int | None = 1000
    time_limit: float = math.inf
    normalize_actions: bool = True
    visualize_reward: bool = False
    renderer: str = "auto"
    render_mode: str | None = None
    on_divergence: str = "raise"
    environment_kwargs: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    task_kwargs: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_options(cls, domain_name: str, task_name: str | None = None, **options: Any) -> Self:
        return cls.for_task(*catalogue.resolve(domain_name, task_name), **options)

    @classmethod
    def for_task(cls, domain_name: str, task_name: str, /, **options: Any) -> Self:
        """The names are taken as they are, so they need not be the suite's."""
        for name in options:
            if name not in OPTION_NAMES:
                raise TypeError(unknown_name("option", name, OPTION_NAMES))
        given = {
            name: _check(name, value)
            for name, value in options.items()
            if value is not None or name not in _LEFT_TO_PRESET
        }
        _merge_from_pixels(given)
        _merge_task_kwargs(given)
        preset = preset_options(given.pop("preset", None), domain_name)
        config = cls(domain_name, task_name, **preset | given)
        if config.visualize_reward and config.has_pixels:
            raise ValueError(
                "visualize_reward=True would leak the reward into pixel observations. "
                "Turn it off, or use state observations."
            )
        return config

    @property
    def name(self) -> str:
        return f"{self.domain_name}-{self.task_name}"

    @property
    def has_pixels(self) -> bool:
        return self.obs_type in ("pixels", "pixels+state")

    @property
    def has_state(self) -> bool:
        return self.obs_type != "pixels"

    def options(self) -> dict[str, Any]:
        """All that decides an episode but its seed, for storing as JSON."""
        options = {k: v for k, v in vars(self).items() if k not in ("seed", "render_mode")}
        options["time_limit"] = None if math.isinf(self.time_limit) else self.time_limit
        try:
            return json.loads(json.dumps(options, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"task_kwargs and environment_kwargs must hold plain values to be stored: {error}"
            ) from error

    def control_steps(self, control_timestep: float) -> int | None:
        """An episode's length before `frame_skip`; None if it never ends."""
        if math.isinf(self.time_limit):
            return self.episode_length
        timed = math.ceil(self.time_limit / control_timestep)
        return timed if self.episode_length is None else min(timed, self.episode_length)


OPTION_NAMES = (*(field.name for field in dataclasses.fields(Config)), "from_pixels", "preset")


def _check(name: str, value: Any) -> Any:
    match name:
        case "seed":
            return checks.seed(value)
        case "episode_length" | "render_mode" | "preset" if value is None:
            return None
        case "frame_skip" | "episode_length":
            return checks.integer(name, value, 1)
        case "frame_stack":
            return checks.integer(name, value, 1, checks.MAX_STACK)
        case "height" | "width":
            return checks.side(name, value)
        case "camera_id":
            return value if isinstance(value, str) else checks.integer(name, value, -1)
        case "time_limit":
            return checks.seconds(name, value)
        case "from_pixels" | "channels_first" | "normalize_actions" | "visualize_reward":
            return checks.flag(name, value)
        case "obs_type":
            return checks.choice(name, value, OBS_TYPES)
        case "renderer":
            return checks.choice(name, value, RENDERERS)
        case "render_mode":
            return checks.choice(name, value, RENDER_MODES)
        case "on_divergence":
            return checks.choice(name, value, ("raise", "truncate"))
        case "dtype":
            return _float_type(value)
        case "environment_kwargs" | "task_kwargs":
            if value is not None and not isinstance(value, Mapping):
                raise TypeError(f"{name} must be a dict or None, got {value!r}.")
            return dict(value or {})
    return value


def _float_type(value: Any) -> str:
    try:
        name = "" if value is None else np.dtype(value).name
    except TypeError:
        name = ""
    if name not in ("float32", "float64"):
        raise ValueError(f"dtype must be float32 or float64, got {value!r}.")
    return name


def _merge_from_pixels(given: dict[str, Any]) -> None:
    if "from_pixels" not in given:
        return
    from_pixels = given.pop("from_pixels")
    obs_type = given.setdefault("obs_type", "pixels" if from_pixels else "state")
    if from_pixels and "pixels" not in obs_type:
        raise ValueError(f"from_pixels=True contradicts obs_type={obs_type!r}. Give only one.")


def _merge_task_kwargs(given: dict[str, Any]) -> None:
    """Move dm_control's own spellings of our options out of `task_kwargs`."""
    task_kwargs = given.get("task_kwargs", {})
    if "time_limit" in task_kwargs:
        limit = checks.seconds("task_kwargs['time_limit']", task_kwargs.pop("time_limit"))
        given["time_limit"] = min(limit, given.get("time_limit", math.inf))
    if "environment_kwargs" in task_kwargs:
        inner = _check("environment_kwargs", task_kwargs.pop("environment_kwargs"))
        given["environment_kwargs"] = given.get("environment_kwargs") or inner
    if "random" in task_kwargs and not isinstance(task_kwargs["random"], np.random.RandomState):
        given["seed"] = checks.seed(task_kwargs.pop("random"))
