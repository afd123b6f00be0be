"""What the benchmarks share: the choice of tasks, and how results are summed up and printed."""

import os
import platform
import statistics
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from dmc2gym.host import resources
from dmc2gym.host.libraries import suite

Task = tuple[str, str]

CORE: list[Task] = [
    ("ball_in_cup", "catch"),
    ("cartpole", "balance"),
    ("cartpole", "swingup"),
    ("cheetah", "run"),
    ("finger", "spin"),
    ("point_mass", "easy"),
    ("reacher", "easy"),
    ("walker", "walk"),
]
GROUPS: dict[str, list[Task]] = {
    "cheap": [task for task in CORE if task[0] in ("cartpole", "point_mass", "reacher")],
    "core": CORE,
    "limbed": [
        ("cheetah", "run"),
        ("finger", "spin"),
        ("hopper", "hop"),
        ("humanoid", "walk"),
        ("quadruped", "walk"),
        ("walker", "walk"),
    ],
    "benchmarking": list(suite.BENCHMARKING),
    "all": list(suite.ALL_TASKS),
}


def describe_machine(*packages: str) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    versions = ", ".join(
        f"{name} {metadata.version(name)}" for name in ("dm_control", "mujoco", "numpy", *packages)
    )
    load = f"; load {os.getloadavg()[0]:.1f} at the start" if hasattr(os, "getloadavg") else ""
    return (
        f"{resources.usable_cpus()} CPUs ({names[0] if names else platform.machine()}), "
        f"Python {platform.python_version()}, {versions}{load}"
    )


def median_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> float:
    """The median of each repeat's own ratio, which cancels the machine's drift between repeats."""
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)
