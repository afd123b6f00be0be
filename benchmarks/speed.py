"""State steps a second against dm_control, EnvPool and Shimmy.

python -m benchmarks.speed --tasks all --chart docs/images/speed.png
"""

import argparse
import logging
import math
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks import races
from benchmarks.report import GROUPS, Task, describe_machine, median_ratio, table

RACES = {
    race.__name__: race
    for race in (
        races.single,
        races.recoloured,
        races.small_batch,
        races.shimmy_async,
    )
}

# Starting Shimmy's 64 processes takes longer than all else, and some domains have no highlights.
CORE_ONLY = ("shimmy_async", "recoloured")


class Ratio(NamedTuple):
    title: str
    race: str
    ours: str
    peer: str


RATIOS = [
    Ratio("1 env ÷ dm_control", "single", "gymnasium", "dm_control"),
    Ratio("1 classic env ÷ dm_control", "single", "classic", "dm_control"),
    Ratio("1 env, visualize_reward ÷ dm_control", "recoloured", "gymnasium", "dm_control"),
    Ratio("64 envs ÷ EnvPool", "small_batch", "dmc2gym", "envpool"),
    Ratio("64 envs ÷ Shimmy", "shimmy_async", "dmc2gym", "shimmy"),
]
RATES = [("1 env, steps/s", "single", "gymnasium"), ("64 envs, steps/s", "small_batch", "dmc2gym")]

Results = dict[Task, dict[str, races.Rates]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", choices=GROUPS, default="core")
    parser.add_argument("--races", nargs="+", choices=RACES, default=list(RACES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="where to save a chart of the 64-env races")
    arguments = parser.parse_args()
    logging.getLogger("absl").setLevel(logging.ERROR)

    print(describe_machine("gymnasium", "envpool", "shimmy"))
    print(f"EnvPool has its own MuJoCo {races.envpool_mujoco_version()}.\n")
    results: Results = {}
    for task in sorted(GROUPS[arguments.tasks], key=lambda task: task not in GROUPS["core"]):
        names = [
            name for name in arguments.races if name not in CORE_ONLY or task in GROUPS["core"]
        ]
        results[task] = {name: RACES[name](task, arguments.repeats) for name in names}
        print("-".join(task), results[task], file=sys.stderr, flush=True)

    results = {task: results[task] for task in GROUPS[arguments.tasks]}
    print(f"EnvPool's trials won, by thread count: {dict(races.envpool_trial_wins)}\n")
    ratios = [ratio for ratio in RATIOS if ratio.race in arguments.races]
    print(summary_table(results, ratios), task_table(results, ratios), sep="\n\n")
    if arguments.chart:
        draw_chart(results, arguments.chart)


def value(results: Results, task: Task, ratio: Ratio) -> float:
    rates = results[task][ratio.race]
    return median_ratio(rates[ratio.ours], rates[ratio.peer])


def summary_table(results: Results, ratios: list[Ratio]) -> str:
    groups = {name: tasks for name, tasks in GROUPS.items() if set(tasks) <= set(results)}
    rows = []
    for ratio in ratios:
        values = {t: value(results, t, ratio) for t in results if ratio.race in results[t]}
        means = [
            f"{statistics.geometric_mean(map(values.get, tasks)):.2f}"
            if set(tasks) <= set(values)
            else ""
            for tasks in groups.values()
        ]
        worst = min(values, key=values.get)
        lowest = f"{values[worst]:.2f} ({'-'.join(worst)})"
        rows.append([ratio.title, *means, lowest])
    return table(
        ["", *(f"{name} ({len(tasks)})" for name, tasks in groups.items()), "lowest"], rows
    )


def task_table(results: Results, ratios: list[Ratio]) -> str:
    rates = [rate for rate in RATES if any(ratio.race == rate[1] for ratio in ratios)]
    rows = [
        [
            "-".join(task),
            *(f"{round(statistics.median(result[race][who]), -2):,.0f}" for _, race, who in rates),
            *(f"{value(results, task, r):.2f}" if r.race in result else "" for r in ratios),
        ]
        for task, result in results.items()
    ]
    return table(["task", *(rate[0] for rate in rates), *(ratio.title for ratio in ratios)], rows)


def draw_chart(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    series = [
        ("dmc2gym", "small_batch", "dmc2gym", "o"),
        ("EnvPool", "small_batch", "envpool", "s"),
        ("Shimmy under AsyncVectorEnv", "shimmy_async", "shimmy", "^"),
    ]

    def rate(task: Task, race: str, who: str) -> float:
        return statistics.median(results[task][race][who])

    tasks = sorted(results, key=lambda task: rate(task, "small_batch", "dmc2gym"))
    figure = Figure(figsize=(8, 1.5 + 0.19 * len(tasks)), layout="constrained")
    axes = figure.subplots()
    names = ["-".join(task) for task in tasks]
    for label, race, who, marker in series:
        if not any(race in result for result in results.values()):
            continue
        rates = [rate(task, race, who) if race in results[task] else math.nan for task in tasks]
        axes.plot(rates, names, marker, label=label)
    axes.set(xscale="log", xlabel="environment steps a second, 64 envs", ymargin=0.015)
    axes.tick_params(axis="y", labelsize=8)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(series), frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main()
