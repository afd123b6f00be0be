"""The CPUs and memory that this process may use, a container's limits included.

A container's limits are in Linux's control groups, which `os.cpu_count` and the like don't read.
Their files have one set of names in cgroup v2 and another in v1.
"""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_PROC = Path("/proc")
_CGROUPS = Path("/sys/fs/cgroup")


class _Mount(NamedTuple):
    folder: Path
    top_group: Path  # the group that `folder` shows, which in a container is the container's


def usable_cpus() -> int:
    """How many threads this process can keep busy. A part of a CPU counts as a whole one."""
    if hasattr(os, "sched_getaffinity"):
        limits = [len(os.sched_getaffinity(0))]
    else:
        limits = [os.cpu_count() or 1]

    for folder in _cgroup_folders("cpu"):
        numbers = _read_numbers(folder / "cpu.max")  # v2
        if not numbers:  # v1
            numbers = _read_numbers(folder / "cpu.cfs_quota_us")
            numbers += _read_numbers(folder / "cpu.cfs_period_us")
        if len(numbers) == 2:  # no limit reads "max" or "-1", which leaves only the period
            quota, period = numbers
            limits.append(math.ceil(quota / period))
    return min(limits)


def usable_memory() -> float:
    """The most bytes that this process could ever hold; infinite where the system doesn't say."""
    limits = [address_space_limit()]
    if sys.platform != "win32":
        physical_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        limits.append(physical_memory)
    for folder in _cgroup_folders("memory"):
        limits += _read_numbers(folder / "memory.max")  # v2
        limits += _read_numbers(folder / "memory.limit_in_bytes")  # v1
    return min(limits)


def address_space_limit() -> float:
    """The bytes that `ulimit -v` lets this process reserve, used or not; usually infinite."""
    if sys.platform == "win32":
        return math.inf
    import resource  # Windows has no such module

    soft_limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return math.inf if soft_limit == resource.RLIM_INFINITY else soft_limit


def release_free_memory() -> None:
    """Hand the whole process's freed memory back to the system.

    glibc keeps the freed blocks of models and textures: hundreds of megabytes, after a while.
    """
    if sys.platform != "linux":
        return
    libc = ctypes.CDLL(None)
    if hasattr(libc, "malloc_trim"):  # musl has none
        libc.malloc_trim(0)


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of those above it, whose limits all apply."""
    for line in _read_text(_PROC / "self/cgroup").splitlines():
        # A line reads "0::/path" in v2, and such as "4:cpu,cpuacct:/path" in v1.
        _, controllers, path = line.split(":", 2)
        is_v2 = not controllers
        if not is_v2 and controller not in controllers.split(","):
            continue
        usual_mount = _Mount(_CGROUPS / controllers, top_group=Path("/"))
        for mount in _cgroup_mounts(None if is_v2 else controller) or [usual_mount]:
            is_below_top = Path(path).is_relative_to(mount.top_group)
            own_group = Path(path).relative_to(mount.top_group) if is_below_top else Path()
            for group in (own_group, *own_group.parents):
                yield mount.folder / group


def _cgroup_mounts(v1_controller: str | None) -> list[_Mount]:
    """Where the groups of a v1 controller are mounted, or with None those of v2."""
    mounts = []
    for line in _read_text(_PROC / "self/mountinfo").splitlines():
        # Such as "30 25 0:26 /top /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpuacct,cpu".
        place, _, file_system = line.partition(" - ")
        kind = file_system.partition(" ")[0]
        options = file_system.rpartition(" ")[2]
        if v1_controller is None:
            is_wanted = kind == "cgroup2"
        else:
            is_wanted = kind == "cgroup" and v1_controller in options.split(",")
        if is_wanted:
            top_group, folder = place.split(" ")[3:5]
            mounts.append(_Mount(Path(folder), Path(top_group)))
    return mounts


def _read_numbers(path: Path) -> list[int]:
    """The words of a file that are whole numbers without a sign."""
    return [int(word) for word in _read_text(path).split() if word.isdigit()]


def _read_text(path: Path) -> str:
    """Empty for a file that is missing or can't be read."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
