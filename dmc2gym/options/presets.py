"""The pixel protocols of published agents, as sets of options."""

from typing import Literal, NamedTuple, TypeAlias, get_args

Preset: TypeAlias = Literal["planet", "drq", "drqv2", "tdmpc2", "dreamerv3"]
PRESETS: tuple[str, ...] = get_args(Preset)

_PLANET_FRAME_SKIP = {"cartpole": 8, "cheetah": 4, "reacher": 4, "ball_in_cup": 4}
_QUADRUPED_CAMERA = 2
# DrQ has PlaNet's frame skips on PlaNet's six tasks only. It ran these with Dreamer's, which is 2.
_DRQ_AS_DREAMER = {
    ("cartpole", "balance"),
    ("cartpole", "balance_sparse"),
    ("cartpole", "swingup_sparse"),
    ("reacher", "hard"),
}


class _Protocol(NamedTuple):
    frame_skip: int
    side: int  # pixels
    frame_stack: int
    channels_first: bool = True


def preset_options(preset: Preset | None, domain_name: str, task_name: str) -> dict[str, object]:
    """The options that `preset` stands for on one task."""
    if preset is None:
        return {}
    planet_skip = _PLANET_FRAME_SKIP.get(domain_name, 2)
    drq_skip = 2 if (domain_name, task_name) in _DRQ_AS_DREAMER else planet_skip
    protocol = {
        "planet": _Protocol(frame_skip=planet_skip, side=64, frame_stack=1),
        "drq": _Protocol(frame_skip=drq_skip, side=84, frame_stack=3),
        "drqv2": _Protocol(frame_skip=2, side=84, frame_stack=3),
        "tdmpc2": _Protocol(frame_skip=2, side=64, frame_stack=3),
        "dreamerv3": _Protocol(frame_skip=1, side=64, frame_stack=1, channels_first=False),
    }[preset]
    return {
        "obs_type": "pixels",
        "frame_skip": protocol.frame_skip,
        "frame_stack": protocol.frame_stack,
        "height": protocol.side,
        "width": protocol.side,
        "channels_first": protocol.channels_first,
        "camera_id": _QUADRUPED_CAMERA if domain_name == "quadruped" else 0,
    }
