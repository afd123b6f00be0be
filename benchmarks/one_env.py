"""One env against dm_control's, on whichever MuJoCo is installed. It needs no other peer.

python -m benchmarks.one_env
"""

import argparse
import statistics

from benchmarks import races
from benchmarks.report import GROUPS, describe_machine, median_ratio, table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", choices=GROUPS, default="core")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(describe_machine(), end="\n\n")

    ratios = {}
    for task in GROUPS[arguments.tasks]:
        rates = races.single(task, arguments.repeats)
        ratios["-".join(task)] = median_ratio(rates["gymnasium"], rates["dm_control"])
    ratios["geometric mean"] = statistics.geometric_mean(ratios.values())
    rows = [[name, f"{ratio:.2f}"] for name, ratio in ratios.items()]
    print(table(["task", "1 env ÷ dm_control"], rows))


if __name__ == "__main__":
    main()
