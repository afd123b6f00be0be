"""`report`."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path

from dmc2gym.common import checks, errors, files
from dmc2gym.common.arrays import Array
from dmc2gym.common.files import PathLike
from dmc2gym.experiment.reporting import aggregates, reading, scoring, tables
from dmc2gym.experiment.reporting.baselines import read_baselines
from dmc2gym.experiment.reporting.comparison import Comparison, compare
from dmc2gym.experiment.reporting.drawing import Drawing
from dmc2gym.experiment.reporting.reading import Sources
from dmc2gym.experiment.reporting.task_names import TaskNames

_PAGE = "report.md"
_MARK = "<!-- Written by dmc2gym report -->"
_PARTS = ("scores", "curves", "aggregates", "profiles", "improvement")
_SUFFIXES = ("md", "tex", "csv", "pdf", "png")


def report(
    runs: Mapping[str, Sources],
    path: PathLike,
    *,
    baselines: PathLike | None = None,
    env_steps: int | None = None,
    metric: str | None = None,
    test_set: str | None = None,
) -> Path:
    """Write the tables and figures that compare methods across tasks and seeds.

    This needs the `plot` extra.

    Args:
        runs: Maps each method's name to the folders that `Logging` wrote, or to one above them.
            Or it maps it to a result of `evaluate_all`, or to a list with one for each training
            run. A file from `dmc2gym evaluate --json` may stand for such a result.
        path: The folder to write to. An earlier report there is replaced.
        baselines: A CSV file of other methods' scores, with the columns method, obs, task, seed,
            env_steps and return.
        env_steps: Where to compare. By default, each task's latest step that leaves out the least.
            Results of `evaluate_all` count as taken there.
        metric: What to score by, as the log names it. By default eval_mean, or else episode_return.
        test_set: The name of one of the `option_sets` that the runs were evaluated with. By
            default none, unless the runs differ in their variations and share exactly one.

    Returns:
        The page `report.md`, which shows it all and says what was left out.

    Raises:
        ValueError: Two scores of a task are from other variations, episode lengths or task
            keywords, or two runs of one method have other options or the same seed.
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
        env_steps = checks.integer("env_steps", env_steps, 0, checks.MAX_STEPS)
    for name, given in [("metric", metric), ("test_set", test_set)]:
        if not isinstance(given, str | None):
            raise TypeError(f"{name} must be a name or None, got {given!r}.")

    notes: list[str] = []
    task_names = TaskNames()
    own = reading.read_runs(runs, env_steps or 0, task_names, notes)
    has_curves = baselines is not None or any(run.is_logged for run in own)
    if has_curves and env_steps is None and not all(run.is_logged for run in own):
        raise ValueError(
            "Evaluations don't say how long their policies were trained. To compare them with logs "
            "or baselines, give that as env_steps."
        )
    metric = scoring.choose_metric(own, metric, test_set, notes)
    other_metric = None if scoring.is_return(metric) else metric
    scored = scoring.score(own, metric)
    if baselines is not None:
        if other_metric is not None:
            raise ValueError(f"Baselines have only returns, and no {metric}. Leave them out.")
        baselines_file = files.as_path(baselines, "baselines' file")
        scored += read_baselines(baselines_file, scored, task_names, notes)
    comparisons = compare(scored, env_steps, notes)
    if not comparisons:
        raise ValueError("No run has a score to report. Give some runs, or another env_steps.")
    compared = {method for each in comparisons.values() for method in each.runs}
    methods = list(dict.fromkeys(run.method for run in scored if run.method in compared))

    folder = _claim(path)
    drawing = Drawing(folder, methods)
    sections = [_MARK, "# Report", "Brackets and bands are 95% bootstrap intervals over seeds."]
    if own:
        sections.append(f"Your runs are scored by {tables.markdown_text(metric)}.")
    has_steps = has_curves or env_steps is not None
    sections += ["## By task", _score_table(folder, comparisons, methods, other_metric, has_steps)]
    if has_curves:
        drawing.curves(comparisons, other_metric)
        sections.append("![curves](curves.png)")
    if any(len(seeds) == 1 for each in comparisons.values() for seeds in each.runs.values()):
        notes.append("A score with one seed has no interval, and nor has an aggregate of it.")
    if other_metric is not None:
        notes.append(f"There are no aggregates, since {metric} has no known scale across tasks.")
    elif normalised := _on_shared_tasks(comparisons, methods, notes):
        num_shared = len(normalised[methods[0]])
        scope = f"Return ÷ episode length, on the {num_shared} tasks that all methods have."
        sections += ["## Across tasks", scope, *_across_tasks(folder, drawing, normalised)]
    if notes:
        items = [f"- {tables.markdown_text(note)}" for note in dict.fromkeys(notes)]
        sections += ["## Notes", "\n".join(items)]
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


def _score_table(
    folder: Path,
    comparisons: dict[str, Comparison],
    methods: list[str],
    other_metric: str | None,
    has_steps: bool,
) -> str:
    shown = [["Task", "Steps", *methods]]
    exact: list[list[str | float]] = [
        ["task", "env_steps", "method", "seeds", "mean", "low", "high"]
    ]
    for task, comparison in comparisons.items():
        steps = comparison.env_steps if has_steps else math.nan
        style = ".0f" if comparison.best_return >= 100 else ".2f"
        cells = dict.fromkeys(methods, "")
        for method in comparison.runs:
            values = comparison.scores(method)
            estimate = aggregates.with_interval(lambda of: of[0].mean(axis=-1), [values])
            cells[method] = _cell(estimate, style if other_metric is None else ".4g")
            exact.append([task, steps, method, len(values), *estimate.tolist()])
        shown.append([task, f"{steps:,}" if has_steps else "", *cells.values()])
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
    return {
        method: [each.scores(method) / each.best_return for each in shared] for method in methods
    }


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


def _cell(estimate: Array, style: str = ".2f") -> str:
    value, low, high = (format(number, style) for number in estimate)
    return value if math.isnan(estimate[1]) else f"{value} [{low}, {high}]"


def _write_table(folder: Path, name: str, shown: tables.Rows, exact: tables.Rows) -> str:
    """Return its Markdown."""
    _write(folder / f"{name}.md", tables.markdown(shown))
    _write(folder / f"{name}.tex", tables.latex(shown))
    _write(folder / f"{name}.csv", tables.comma_separated(exact))
    return tables.markdown(shown)


def _write(path: Path, text: str) -> None:
    with files.replacing(path, "report") as file:
        file.write(text.encode())
