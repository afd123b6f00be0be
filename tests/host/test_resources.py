import os
import resource

import pytest

import dmc2gym
from dmc2gym.host import resources


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Sixteen CPUs, and a function that writes files of /proc and of the control groups."""
    monkeypatch.setattr(resources, "_PROC", tmp_path / "proc")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(16)), raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def test_no_control_group(machine):
    assert resources.usable_cpus() == 16


def test_cgroup_v2_takes_the_tightest_limit_up_the_tree(machine):
    machine(
        {
            "proc/self/cgroup": "0::/jobs/mine\n",
            "cgroup/jobs/mine/cpu.max": "max 100000\n",
            "cgroup/jobs/cpu.max": "250000 100000\n",
            "cgroup/jobs/mine/memory.max": "1000000\n",
            "cgroup/jobs/memory.max": "max\n",
        }
    )
    assert (resources.usable_cpus(), resources.usable_memory()) == (3, 1_000_000)


def test_cgroup_v1(machine):
    machine(
        {
            "proc/self/cgroup": "5:memory:/box\n4:cpu,cpuacct:/box\n",
            "cgroup/cpu,cpuacct/cpu.cfs_quota_us": "200000\n",
            "cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
            "cgroup/cpu,cpuacct/box/cpu.cfs_quota_us": "-1\n",
            "cgroup/cpu,cpuacct/box/cpu.cfs_period_us": "100000\n",
            "cgroup/memory/box/memory.limit_in_bytes": "2000000\n",
        }
    )
    assert (resources.usable_cpus(), resources.usable_memory()) == (2, 2_000_000)


@pytest.mark.parametrize(
    ("listed", "mounted", "limit"),
    [
        (
            "4:cpuacct,cpu",
            "cgroup x rw,cpuacct,cpu",
            {"cpu.cfs_quota_us": 3, "cpu.cfs_period_us": 1},
        ),
        ("0:", "cgroup2 x rw", {"cpu.max": "3 1"}),
    ],
    ids=["v1", "v2"],
)
def test_a_group_is_found_where_it_is_mounted(machine, tmp_path, listed, mounted, limit):
    machine(
        {
            "proc/self/cgroup": f"{listed}:/container/job\n",
            "proc/self/mountinfo": f"30 25 0:26 /container {tmp_path}/elsewhere rw - {mounted}\n",
            **{f"elsewhere/job/{name}": str(text) for name, text in limit.items()},
        }
    )
    assert resources.usable_cpus() == 3


def test_a_limit_on_the_address_space_bounds_the_memory(machine, monkeypatch):
    limits = {resource.RLIMIT_AS: (3_000_000, resource.RLIM_INFINITY)}
    monkeypatch.setattr(resource, "getrlimit", limits.get)
    assert resources.usable_memory() == 3_000_000


def test_a_vector_env_takes_as_many_threads_as_the_container_has_cpus(machine):
    machine({"proc/self/cgroup": "0::/\n", "cgroup/cpu.max": "300000 100000\n"})
    assert dmc2gym.make_vec("cartpole", "balance", num_envs=64).num_threads == 3
