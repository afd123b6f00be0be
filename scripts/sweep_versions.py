"""Run `check_release.py` on every dm_control from 1.0.16, with each MuJoCo that it fits.

It prints a table. The releases go into a temporary environment of this Python, which uses the
checkout and the extensions that are built there: those don't link against MuJoCo.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]

# Each dm_control, with the MuJoCo releases that it was made for. None fits 3.9.0 or 4.0.0.
RELEASES = {
    "1.0.16": ["3.1.2"],
    "1.0.17": ["3.1.3"],
    "1.0.18": ["3.1.4"],
    "1.0.19": ["3.1.5"],
    "1.0.20": ["3.1.6"],
    "1.0.21": ["3.2.0"],
    "1.0.21.post1": ["3.2.0"],
    "1.0.22": ["3.2.1", "3.2.2"],
    "1.0.23": ["3.2.3"],
    "1.0.24": ["3.2.4"],
    "1.0.25": ["3.2.5"],
    "1.0.26": ["3.2.6"],
    "1.0.27": ["3.2.7"],
    "1.0.28": ["3.3.0", "3.3.1"],
    "1.0.30": ["3.3.2"],
    "1.0.31": ["3.3.3", "3.3.4", "3.3.5"],
    "1.0.34": ["3.3.6", "3.3.7"],
    "1.0.36": ["3.4.0"],
    "1.0.37": ["3.5.0"],
    "1.0.38": ["3.6.0"],
    "1.0.39": ["3.7.0"],
    "1.0.40": ["3.8.0"],
    "1.0.41": ["3.8.1"],
    "1.0.43": ["3.10.0"],
    "1.0.44": ["3.11.0"],
    "1.0.45": ["3.12.0"],
    "1.0.46": ["3.13.0"],
    "1.0.47": ["3.14.0"],
    "1.0.48": ["3.15.0"],
    "1.0.49": ["3.16.0"],
    "1.0.50": ["3.17.0"],
    "1.0.52": ["4.0.1"],
    "1.0.53": ["4.1.0"],
    "1.0.54": ["4.2.0"],
}
# The oldest, one whose textures come through materials, and the last before those moved on planes.
IN_CI = ["1.0.16", "1.0.23", "1.0.44"]
TESTS_IN_CI = [
    "tests/suite/test_environment.py",
    "tests/suite/test_patch.py",
    "tests/test_snapshot.py",
    "tests/host/test_geometry.py",
    "tests/rendering/test_releases.py",
    "tests/sim/test_live_state.py",
]
# The least that setup.cfg admits, but for Gymnasium, which `make_vec` needs at 1.1.
FLOORS = ["numpy==1.24.*", "scipy==1.10.*", "click==8.0.*", "filelock==3.12.*", "gymnasium==1.1.*"]


def other_pins(dm_control: str) -> list[str]:
    """The newest NumPy that this dm_control itself works with, or the floors on the oldest."""
    patch = int(dm_control.split(".")[2])
    if patch == 16 and sys.version_info < (3, 12):
        return FLOORS
    return ["numpy<2" if patch <= 20 else "numpy<2.4" if patch <= 34 else "numpy"]


def install(python: Path, dm_control: str, mujoco: str) -> None:
    pins = [f"dm_control=={dm_control}", f"mujoco=={mujoco}", *other_pins(dm_control)]
    upgrades = [f"--upgrade-package={pin.partition('==')[0]}" for pin in FLOORS]
    ours = ["--requirements=setup.cfg", "--extra=test", "--overrides=scripts/overrides.txt"]
    uv("pip", "install", f"--python={python}", *upgrades, *ours, "shimmy", *pins)


def uv(*arguments: str) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], cwd=ROOT, check=True)


def passes(python: Path, *arguments: str) -> bool:
    variables = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run([python, "-m", *arguments], cwd=ROOT, env=variables).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", help="of dm_control; by default all")
    parser.add_argument(
        "--ci", action="store_true", help="a few, with the tests of the suite's API"
    )
    parser.add_argument("--all-tasks", action="store_true", help="not just one of each domain")
    arguments = parser.parse_args()
    releases = arguments.releases or (IN_CI if arguments.ci else RELEASES)
    if unknown := set(releases) - RELEASES.keys():
        parser.error(f"add {', '.join(unknown)} to RELEASES, with its MuJoCo")
    checks = [["scripts.check_release", *["--all-tasks"] * arguments.all_tasks]]
    if arguments.ci:
        checks.append(["pytest", "-q", "--disable-warnings", "-m", "not slow", *TESTS_IN_CI])

    print(
        "| dm_control | MuJoCo | NumPy | exact: single, vector | mean dB | worst dB | self-test |"
    )
    print("|---|---|---|---|--:|---|---|", flush=True)
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        uv("venv", f"--python={sys.executable}", folder)
        python = Path(folder, "bin", "python")
        for dm_control in releases:
            for mujoco in RELEASES[dm_control]:
                install(python, dm_control, mujoco)
                if [check for check in checks if not passes(python, *check)]:
                    failed.append(f"dm_control {dm_control} with MuJoCo {mujoco}")
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
