"""`report`."""

import itertools
from collections.abc import Mapping
from pathlib import Path

from dmc2gym.common import checks, errors, files
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import PathLike
from dmc2gym.experiment import scores
from dmc2gym.experiment.curves import Runs
from dmc2gym.experiment.reporting import aggregates, reading, tables
from dmc2gym.experiment.reporting.baselines import read_baselines
from dmc2gym.experiment.reporting.comparison import Comparison, compare
from dmc2gym.experiment.reporting.drawing import Drawing

_PAGE = "report.md"
_MARK = "<!-- Written by dmc2gym report -->"
_PARTS = ("scores", "curves", "aggregates", "profiles", "improvement")
_SUFFIXES = ("md", "tex", "csv", "pdf", "png")


def report(
    runs: Mapping[str, Runs],
    path: PathLike,
    *,
    baselines: PathLike | None = None,
    env_steps: int | None = None,
) -> Path:
    """Write the tables and figures that compare methods across tasks and seeds.

    This needs the `plot` extra.

    Args:
        runs: Maps each method's name to the folders that `Logging` wrote, or to one above them.
        path: The folder to write to. An earlier report there is replaced.
        baselines: A CSV file of other methods' scores, with the columns method, obs, task, seed,
            env_steps and return.
        env_steps: Where to compare. By default, each task's latest step that leaves out the least.

    Returns:
        The page `report.md`, which shows it all and says what was left out.

    Raises:
        ValueError: Two runs of a task have episodes of other lengths or other task keywords, or
            two of one method have other options or the same seed.
        FileExistsError: `path` has a file of the report's, which no earlier report wrote.

    Example:
        ```python
        from pathlib import Path

        from dmc2gym.experiment import report

        with Path("published.csv").open("w") as file:
            print("method,obs,task,seed,env_steps,return", file=file)
            print("SAC,state,walker-walk,0,1000,950", file=file)
        page = report({}, "paper", baselines="published.csv")
        assert "950" in page.read_text()
        ```
    """
    if not isinstance(runs, Mapping):
        raise TypeError(f"runs must map each method's name to its folders, got {runs!r}.")
    if env_steps is not None:
        env_steps = checks.integer("env_steps", env_steps, 0)
    notes: list[str] = []
    found = reading.read_runs(runs, notes)
    if baselines is not None:
        found += read_baselines(files.as_path(baselines, "baselines' file"), found, notes)
    comparisons = compare(found, env_steps, notes)
    if not comparisons:
        raise ValueError("No run has a score to report. Give some runs, or another env_steps.")
    compared = {method for each in comparisons.values() for method in each.runs}
    methods = list(dict.fromkeys(run.method for run in found if run.method in compared))

    folder = _claim(path)
    drawing = Drawing(folder, methods)
    drawing.curves(comparisons)
    sections = [_MARK, "# Report", "Brackets and bands are 95% bootstrap intervals over seeds."]
    sections += ["## By task", _score_table(folder, comparisons, methods), "![curves](curves.png)"]
    if normalised := _on_shared_tasks(comparisons, methods, notes):
        num_shared = len(normalised[methods[0]])
        scope = f"Return ÷ episode length, on the {num_shared} tasks that all methods have."
        sections += ["## Across tasks", scope, *_across_tasks(folder, drawing, normalised)]
    if notes:
        sections += ["## Notes", "\n".join(f"- {tables.markdown_text(note)}" for note in notes)]
    _write(folder / _PAGE, "\n\n".join(section.strip() for section in sections) + "\n")
    if any(note.startswith("Left out") for note in notes):
        errors.warn(f"Some runs or tasks were left out. The end of {folder / _PAGE} lists them.")
    return folder / _PAGE


def _claim(path: PathLike) -> Path:
    """Clear an earlier report, so that none of its figures passes for a new one."""
    folder = files.prepare_folder(path, "the report")
    page = folder / _PAGE
    names = [_PAGE, *(f"{part}.{suffix}" for part in _PARTS for suffix in _SUFFIXES)]
    taken = [folder / name for name in names if (folder / name).exists()]
    if taken and not (page.is_file() and page.read_bytes().startswith(_MARK.encode())):
        raise FileExistsError(f"{taken[0]} is not from an earlier report. Choose another folder.")
    _write(page, _MARK)
    for old in set(taken) - {page}:
        old.unlink()
    return folder


def _score_table(folder: Path, comparisons: dict[str, Comparison], methods: list[str]) -> str:
    shown = [["Task", "Steps", *methods]]
    exact: list[list[str | float]] = [
        ["task", "env_steps", "method", "seeds", "mean", "low", "high"]
    ]
    for task, comparison in comparisons.items():
        cells = dict.fromkeys(methods, "")
        for method in comparison.runs:
            returns = comparison.scores(method)
            estimate = [float(returns.mean()), *scores.mean_interval(returns)]
            cells[method] = _cell(estimate, decimals=0 if comparison.best_return >= 100 else 2)
            exact.append([task, comparison.env_steps, method, len(returns), *estimate])
        shown.append([task, f"{comparison.env_steps:,}", *cells.values()])
    return _write_table(folder, "scores", shown, exact)


def _on_shared_tasks(
    comparisons: dict[str, Comparison], methods: list[str], notes: list[str]
) -> dict[str, aggregates.Scores]:
    """Each method's normalised scores on the tasks that all have. Empty if there are none."""
    shared = [each for each in comparisons.values() if len(each.runs) == len(methods)]
    unshared = [task for task, each in comparisons.items() if len(each.runs) < len(methods)]
    if unshared:
        notes.append(f"Left out of the aggregates, as a method lacks them: {', '.join(unshared)}.")
    if not shared:
        return {}

    normalised = {
        method: [each.scores(method) / each.best_return for each in shared] for method in methods
    }
    seed_counts = [set(map(len, by_task)) for by_task in normalised.values()]
    if any(len(counts) > 1 for counts in seed_counts):
        notes.append("In the IQM, the gap and the profiles, a task with more seeds weighs more.")
    if any(1 in counts for counts in seed_counts):
        notes.append("Some scores have one seed, whose spread the intervals leave out.")
    return normalised


def _across_tasks(folder: Path, drawing: Drawing, of: dict[str, aggregates.Scores]) -> list[str]:
    summaries = {
        method: aggregates.with_interval(aggregates.summaries, own, resamples=50_000)
        for method, own in of.items()
    }
    drawing.summaries(summaries)
    drawing.profiles({name: aggregates.with_interval(aggregates.profile, of[name]) for name in of})
    shown = [["Method", *aggregates.SUMMARIES]]
    exact: list[list[str | float]] = [["method", "statistic", "value", "low", "high"]]
    for method, estimates in summaries.items():
        shown.append([method, *map(_cell, estimates.T)])
        for name, estimate in zip(aggregates.SUMMARIES, estimates.T.tolist(), strict=True):
            exact.append([method, name, *estimate])
    sections = [_write_table(folder, "aggregates", shown, exact)]
    sections += ["![aggregates](aggregates.png)", "![profiles](profiles.png)"]

    chances = {
        (x, y): aggregates.with_interval(aggregates.improvement, of[x], of[y])
        for x, y in itertools.combinations(of, 2)
    }
    if not chances:
        return sections
    drawing.improvement(chances)
    shown = [["X", "Y", "P(X > Y)"], *([*pair, _cell(each)] for pair, each in chances.items())]
    exact = [["x", "y", "probability", "low", "high"]]
    exact += [[*pair, *each.tolist()] for pair, each in chances.items()]
    table = _write_table(folder, "improvement", shown, exact)
    return [*sections, table, "![improvement](improvement.png)"]


def _cell(estimate: Array | list[float], decimals: int = 2) -> str:
    value, low, high = (f"{number:.{decimals}f}" for number in estimate)
    return f"{value} [{low}, {high}]"


def _write_table(folder: Path, name: str, shown: tables.Rows, exact: tables.Rows) -> str:
    """Return its Markdown."""
    _write(folder / f"{name}.md", tables.markdown(shown))
    _write(folder / f"{name}.tex", tables.latex(shown))
    _write(folder / f"{name}.csv", tables.comma_separated(exact))
    return tables.markdown(shown)


def _write(path: Path, text: str) -> None:
    with files.replacing(path, "report") as file:
        file.write(text.encode())
