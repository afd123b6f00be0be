"""The pixel protocols of published agents, as sets of options."""

from typing import Any

from dmc2gym import checks

_PLANET_FRAME_SKIP = {"cartpole": 8, "cheetah": 4, "reacher": 4, "ball_in_cup": 4}
_QUADRUPED_CAMERA = 2

PRESETS = ("planet", "drq", "drqv2", "tdmpc2", "dreamerv3")


def preset_options(preset: str | None, domain_name: str) -> dict[str, Any]:
    if preset is None:
        return {}
    planet_skip = _PLANET_FRAME_SKIP.get(domain_name, 2)
    frame_skip, side, frame_stack = {
        "planet": (planet_skip, 64, 1),
        "drq": (planet_skip, 84, 3),
        "drqv2": (2, 84, 3),
        "tdmpc2": (2, 64, 3),
        "dreamerv3": (1, 64, 1),
    }[checks.choice("preset", preset, PRESETS)]
    return {
        "obs_type": "pixels",
        "frame_skip": frame_skip,
        "frame_stack": frame_stack,
        "height": side,
        "width": side,
        "channels_first": preset != "dreamerv3",
        "camera_id": _QUADRUPED_CAMERA if domain_name == "quadruped" else 0,
    }
