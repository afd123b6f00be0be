"""Contenders that live in processes of their own, and take turns.

That keeps apart what belongs to a process: the version of the package, and MuJoCo's clock.
"""

import contextlib
import inspect
import os
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

ROOT = Path(__file__).parents[1]

# Each line that it reads is a call that builds a new `turn`, or is empty and asks for a turn.
_SERVER = """
import logging, sys, time, warnings
warnings.simplefilter("ignore")
logging.disable(logging.WARNING)
for line in sys.stdin:
    start = time.perf_counter()
    if line.strip():
        turn = None
        turn = eval(line)
    else:
        turn()
    print(time.perf_counter() - start, flush=True)
"""


class Contender:
    """Runs the source of `builders`, each a function that returns one turn's work as a function."""

    def __init__(
        self,
        *builders: Callable[..., Callable[[], object]],
        package: Path = ROOT,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        source = "\n".join(textwrap.dedent(inspect.getsource(each)) for each in builders)
        self._process = subprocess.Popen(
            [sys.executable, "-c", source + _SERVER],
            cwd=package,  # which Python searches first
            env=os.environ | dict(variables or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def build(self, builder: Callable[..., object], *arguments: object) -> float:
        """Return the seconds that it took."""
        return self._ask(f"{builder.__name__}(*{arguments!r})")

    def take_turn(self) -> float:
        """Return the seconds that it took."""
        return self._ask("")

    def __enter__(self) -> "Contender":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.communicate()

    def _ask(self, line: str) -> float:
        print(line, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())


def race(contenders: list[Contender], least_turns: int, seconds: float) -> list[list[float]]:
    """Each contender's seconds for each turn, after one to warm up."""
    for contender in contenders:
        contender.take_turn()
    turns = [[] for _ in contenders]
    while len(turns[0]) < least_turns or sum(map(sum, turns)) < seconds:
        for contender, own in zip(contenders, turns, strict=True):
            own.append(contender.take_turn())
    return turns


@contextlib.contextmanager
def built_commit(commit: str) -> Iterator[Path]:
    """A folder from which Python imports the package as it was at `commit`."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source")
        subprocess.run(["git", "clone", "--quiet", ROOT, source], check=True)
        subprocess.run(["git", "-C", source, "checkout", "--quiet", commit], check=True)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*install, "--target", Path(folder, "built"), source], check=True)
        yield Path(folder, "built")
