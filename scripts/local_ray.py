"""Run a script or a module beside a local Ray that can reach nothing but loopback.

    python scripts/local_ray.py examples/rllib_ppo.py
    python scripts/local_ray.py -m pytest tests/frameworks/test_rllib.py

Left to itself, Ray asks cloud metadata services who hosts it, and finds its own address through a
public DNS server. The settings here stop that in Ray 2.61, and a network namespace makes sure.
It needs Linux, with `unshare` and `ip`.
"""

import os
import runpy
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

if [name for _, name in socket.if_nameindex()] != ["lo"] or "LOCAL_RAY_ISOLATED" not in os.environ:
    if "LOCAL_RAY_ISOLATED" in os.environ:
        sys.exit("The new network namespace has more than loopback, so Ray was not started.")
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    command = ["unshare", "--net", *as_root, sys.executable, *sys.argv]
    os.execvpe(command[0], command, os.environ | {"LOCAL_RAY_ISOLATED": "1"})

subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
with tempfile.TemporaryDirectory(prefix="ray") as home:
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(
        HOME=home,
        RAY_USAGE_STATS_ENABLED="0",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
        RAY_ENABLE_AUTO_CONNECT="0",
    )
    import ray

    ray.init(
        address="local",
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},
        object_store_memory=200 * 2**20,
        _temp_dir=home,
    )
    try:
        is_module = sys.argv[1] == "-m"
        sys.argv = sys.argv[1 + is_module :]
        (runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
    finally:
        ray.shutdown()
