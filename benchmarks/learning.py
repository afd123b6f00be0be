"""Run each framework's example to its end, and draw the curves.

python -m benchmarks.learning --pictures docs/images

It needs the dev extra, and the environments that `make test-frameworks` builds.
"""

import argparse
import contextlib
import re
import subprocess
import tempfile
import time
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dmc2gym
from benchmarks.report import describe_machine, table
from dmc2gym.experiment import logs, plot

ROOT = Path(__file__).parents[1]
FRAME_SKIP = 4  # of every example
TEAM = "rllib_multiagent"
ON_DEVICE = ("jax_ppo", "rsl_rl_ppo")  # which have a picture of their own
EXAMPLES = {  # each with its label and its environment
    "ding_ddpg": ("DI-engine DDPG", "ding"),
    "rltools_ppo": ("RLtools PPO", "torch"),
    "sb3_ppo": ("Stable-Baselines3 PPO", "torch"),
    "jax_ppo": ("JAX PPO", "jax"),
    "rsl_rl_ppo": ("rsl_rl PPO", "torch"),
    "rllib_ppo": ("RLlib PPO", "ray"),
    "tianshou_ddpg": ("Tianshou DDPG", "torch"),
    "torchrl_ppo": ("TorchRL PPO", "torch"),
    "tensorforce_ppo": ("Tensorforce PPO", "tensorforce"),
    "ppo": ("PPO on the stepped loop", "torch"),
    TEAM: ("two RLlib agents", "ray"),
}

Curve = list[tuple[int, float]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path, default=Path("runs"))
    pictures = parser.parse_args().pictures
    print(describe_machine(), "\n")
    rows = []
    curves = {}
    for name, (label, _) in EXAMPLES.items():
        curves[label], seconds = train(name)
        reached = next((f"{steps:,}" for steps, value in curves[label] if value >= 950), "")
        steps, last = curves[label][-1]
        rows.append([f"`{name}.py`", f"{steps:,}", f"{last:.0f}", reached, f"{seconds:.0f}"])
    print(table(["example", "steps", "last return", "first at 950", "seconds"], rows))

    random = dmc2gym.evaluate("random", "cheetah-run", episodes=100, frame_skip=FRAME_SKIP)
    print(f"\nA random team on cheetah-run: {random}")
    label = EXAMPLES[TEAM][0]
    team = curves.pop(label)
    on_device = [EXAMPLES[name][0] for name in ON_DEVICE]
    draw({each: curves.pop(each) for each in on_device}, pictures / "on_device.png")
    draw(curves, pictures / "frameworks.png")
    floor = [(steps, random.mean) for steps, _ in team]
    draw({label: team, "a random team": floor}, pictures / "multiagent.png")


def train(name: str) -> tuple[Curve, float]:
    """An example's returns by environment step, and the seconds from its start to its exit."""
    environment = EXAMPLES[name][1]
    launcher = [ROOT / "scripts/local_ray.py"] * (environment == "ray")
    command = [ROOT / f".venvs/{environment}/bin/python", *launcher, ROOT / f"examples/{name}.py"]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
        return _read_curve(
            name, Path(folder, "runs", name), result.stdout
        ), time.perf_counter() - start


def _read_curve(name: str, folder: Path, printed: str) -> Curve:
    if name == "ppo":
        rows = logs.read(folder / logs.NAME)
        return [(row.env_steps, row.value) for row in rows if row.metric == "eval_mean"]
    if name == "ding_ddpg":
        events = EventAccumulator(str(folder / "log/serial")).Reload()
        evaluations = events.Scalars("evaluator_step/reward_mean")
        return [(event.step * FRAME_SKIP, event.value) for event in evaluations]
    return [
        (int(n), float(value)) for n, value in re.findall(r"(\d+) steps: return (\d+)", printed)
    ]


def draw(curves: dict[str, Curve], picture: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = {label: Path(folder, str(index)) for index, label in enumerate(curves)}
        for label, curve in curves.items():
            with contextlib.closing(logs.Writer(paths[label])) as log:
                for steps, value in curve:
                    log.write(steps, {"return": value})
        plot(paths, picture, metric="return")


if __name__ == "__main__":
    main()
