"""What a report compares, what it leaves out, and what it refuses."""

import csv
import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from dmc2gym.experiment import Evaluating, Logging, Loop, LoopConfig, evaluate_all, figures, report
from dmc2gym.experiment.reporting import tables
from dmc2gym.variations import Dynamics
from tests.experiment.support import CONFIG, Learner, logged, run, write_run

pytestmark = pytest.mark.filterwarnings("ignore:Some runs or tasks were left out")


@pytest.fixture(autouse=True)
def drawn(monkeypatch):
    """The figures by their files' names. Saving is slow, so only the command's test does it."""
    by_name = {}
    monkeypatch.setattr(figures, "save", lambda figure, path: by_name.update({path.name: figure}))
    return by_name


def table(name):
    with Path(f"out/{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def scores():
    return {
        (row["task"], row["method"]): (int(row["env_steps"]), int(row["seeds"]), float(row["mean"]))
        for row in table("scores")
    }


def write_baselines(*rows):
    Path("b.csv").write_text("\n".join(["method,obs,task,seed,env_steps,return", *rows]))
    return "b.csv"


def test_a_logged_run_says_what_it_was_and_is_scored_by_its_own_length():
    config = dataclasses.replace(
        CONFIG, domain_name="cartpole", task_name="balance", options={"time_limit": 0.05}
    )
    agent = Learner()
    agent.act = lambda obs: obs[:, :1]
    with Logging(Loop(config, agent), "runs/7") as loop:
        run(loop)
    record = json.loads(Path("runs/7/run.json").read_text())
    assert (record["task"], record["seed"]) == ("cartpole-balance", 7)
    assert record["options"]["time_limit"] == 0.05 and "mujoco" in record["versions"]

    page = report({"Mine": "runs"}, "out")
    steps, last_return = logged("runs/7", "episode_return")[-1]
    assert scores() == {("cartpole-balance", "Mine"): (steps, 1, last_return)}
    assert float(table("aggregates")[0]["value"]) == pytest.approx(last_return / 5)
    assert "scored by their training episodes" in page.read_text()


def test_methods_are_compared_at_equal_steps_and_the_rest_is_named(drawn):
    write_run("a/0", "walker-walk", 0, {100: 100, 300: 500})
    write_run("a/1", "walker-walk", 1, {100: 200, 200: 400})
    write_run("a/2", "cheetah-run", 0, {100: 50})
    write_run("b/0", "walker-walk", 0, {200: 380, 900: 900})
    baselines = write_baselines(
        "SAC,state,walker-walk,0,200,10",
        "SAC,state,walker-walk,1,50,999",
        "SAC,pixels,walker-walk,0,200,999",
    )
    with pytest.warns(UserWarning, match="left out"):
        page = report({"A": "a", "B": ["b/0"]}, "out", baselines=baselines).read_text()
    assert scores() == {
        ("cheetah-run", "A"): (100, 1, 50),
        ("walker-walk", "A"): (200, 2, 350),
        ("walker-walk", "B"): (200, 1, 380),
        ("walker-walk", "SAC"): (200, 1, 10),
    }
    assert [row["probability"] for row in table("improvement")] == ["0.5", "1.0", "1.0"]
    assert "no score at those steps: SAC on walker-walk at 200 (seeds 1)" in page
    assert "a method lacks them: cheetah-run" in page and "1 baseline runs of other" in page
    curve = drawn["curves.pdf"].axes[1].lines[0]
    assert curve.get_xydata().tolist() == [[100, 150], [200, 350]]

    report({"A": "a"}, "out", env_steps=100)
    assert scores()["walker-walk", "A"] == (100, 2, 150)
    assert not Path("out/improvement.csv").exists()


def test_a_papers_name_for_a_task_counts_only_if_it_can_mean_no_other():
    tasks = ["ball_in_cup-catch", "tdmpc2/cheetah-jump", "exorl/cheetah-flip"]
    for number, task in enumerate(tasks):
        write_run(f"runs/{number}", task, 0, {100: 1})
    rows = [f"SAC,State,{task},0,100,5" for task in ("cup-catch", "cheetah-jump", "cheetah-flip")]
    page = report({"Mine": "runs"}, "out", baselines=write_baselines(*rows))
    assert [task for task, method in scores() if method == "SAC"] == tasks[:2]
    assert "No baseline has your observations on exorl/cheetah-flip" in page.read_text()


def test_a_spreadsheets_baselines_give_the_same_scores():
    rows = ["A;state;t;0;100;10,5", "A;state;t;0;3E+02;30,5", ";;;;;", "B;state;t;0;200;7"]
    text = "\r\n".join(["Table 1;;;;;", "Method;Obs;Task;Seed;Env steps;Return", *rows])
    Path("b.csv").write_bytes(text.encode("utf-8-sig"))
    report({}, "out", baselines="b.csv")
    assert scores() == {("t", "A"): (200, 1, 20.5), ("t", "B"): (200, 1, 7)}


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ('A,state,t,0,"500,000",1', "thousands separator"),
        ("A,proprio,t,0,200,1", "should be state or pixels"),
        (",state,t,0,200,1", "its method is empty"),
        ("a,state,t,0,200,1", "'a' is spelt 'A' on an earlier line"),
        ("A,state,t,0,100,2", "the same run and step"),
    ],
)
def test_a_baseline_that_could_be_misread_is_refused(row, reason):
    with pytest.raises(ValueError, match=f"Line 3 of .*{reason}"):
        report({}, "out", baselines=write_baselines("A,state,t,0,100,1", row))


@pytest.mark.parametrize(
    ("method", "changes", "message"),
    [
        ("A", {"seed": 0}, "both are seed 0"),
        ("A", {"options": {"obs_type": "pixels"}}, "obs_type='state' and 'pixels'"),
        ("B", {"control_steps": 500}, "control_steps=1000 and 500"),
        ("B", {"task": None}, "needs a task of type str"),
        ("B", {"version": 2}, "Upgrade dmc2gym"),
    ],
)
def test_runs_that_differ_under_one_name_are_refused(method, changes, message):
    write_run("A/0", "walker-walk", 0, {100: 1})
    write_run(f"{method}/1", "walker-walk", 1, {100: 1})
    record = Path(method, "1/run.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | changes))
    with pytest.raises(ValueError, match=message):
        report({"A": "A", method: method}, "out")
    assert not Path("out").exists()


def test_a_file_of_the_users_is_never_replaced():
    Path("out").mkdir()
    baselines = Path(write_baselines("A,state,t,0,100,1")).rename("out/scores.csv")
    before = baselines.read_bytes()
    with pytest.raises(FileExistsError, match="not from an earlier report"):
        report({}, "out", baselines=baselines)
    assert baselines.read_bytes() == before


def test_names_stay_text():
    latex = tables.latex([[r"a_b & \input"], ["[x]---50%"]])
    assert r"a\_b \& \textbackslash{}input" in latex and r"{}[x]-{}-{}-50\%" in latex
    assert tables.comma_separated([["=1+1", -1.0]]) == "'=1+1,-1.0\r\n"
    assert tables.markdown_text("[a](b) | 1 [0, 2]") == r"[a\](b) \| 1 [0, 2]"


def edit_record(folder, **changes):
    path = Path(folder, "run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_runs_with_and_without_variations_are_no_seeds_of_one_method():
    for seed in range(2):
        write_run(f"runs/{seed}", "walker-walk", seed, {100: 1})
    edit_record("runs/1", options={"obs_type": "state", "variations": [{"type": "Dynamics"}]})
    with pytest.raises(ValueError, match="have variations=None and"):
        report({"Mine": "runs"}, "out")
    with pytest.raises(ValueError, match=r"have variations=None and .* the same option_sets"):
        report({"Plain": "runs/0", "Varied": "runs/1"}, "out")


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"control_steps": 500}, "control_steps"),
        ({"options": {"variations": [{"type": "Colors"}]}}, "variations"),
        ({"options": {"variations": ["of a class that can't be stored"]}}, "variations"),
        ({"options": {"task_kwargs": {"speed": 2}}}, "task_kwargs"),
    ],
)
def test_baselines_are_not_compared_with_scores_of_a_changed_task(changes, name):
    write_run("runs/0", "walker-walk", 0, {100: 250})
    edit_record("runs/0", **changes)
    baselines = write_baselines("SAC,state,walker-walk,0,100,900")
    page = report({"Mine": "runs"}, "out", baselines=baselines)
    assert list(scores()) == [("walker-walk", "Mine")]
    expected = f"baselines on walker-walk, where your scores have other {name}"
    assert tables.markdown_text(expected) in page.read_text()


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "walker-walk",
            "walker_walk",
            "dmc_walker_walk",
            "Walker Walk",
            "dm_control/walker-walk-v0",
        ],
        ["ball_in_cup-catch", "cup_catch", "Dmc-cup-catch"],
        ["my-task", "My_Task", "dmc_my_task"],
    ],
)
def test_spellings_are_one_task(spellings):
    rows = [f"M{number},state,{task},0,100,5" for number, task in enumerate(spellings)]
    report({}, "out", baselines=write_baselines(*rows))
    assert [task for task, _ in scores()] == spellings[:1] * len(spellings)

    for seed, task in enumerate(spellings):
        write_run(f"runs/{seed}", task, seed, {100: 1})
    report({"Mine": "runs"}, "out", baselines="b.csv")
    assert scores()[spellings[0], "Mine"] == (100, len(spellings), 1)
    assert len(scores()) == len(spellings) + 1


def push(obs):
    return np.ones((len(obs), 1))


class Pusher:
    act = staticmethod(push)

    def observe(self, transition):
        return {"-loss": 0.25}


HEAVY = Dynamics(body_mass=5.0)
BRIEF = {"frame_skip": 10, "episode_length": 20}


def log_two_methods(option_sets):
    """One policy under two names. Return its evaluations."""
    for name, variations in [("Fixed", None), ("Varied", HEAVY)]:
        options = BRIEF | {"variations": variations}
        loop = Loop(LoopConfig("cartpole-balance", total_steps=20, options=options), Pusher())
        loop = Evaluating(loop, push, every=20, episodes=2, option_sets=option_sets)
        with Logging(loop, name) as outermost:
            run(outermost)
    return loop.evaluations


def means():
    return [mean for _, _, mean in scores().values()]


def test_methods_that_trained_on_other_variations_are_scored_on_the_set_that_they_share():
    evaluations = log_two_methods({"clean": {"variations": None}, "as_trained": {}})
    methods = {"Fixed": "Fixed", "Varied": "Varied"}
    page = report(methods, "out")
    assert means() == [evaluations["clean"].mean] * 2
    assert r"scored by eval\_clean\_mean" in page.read_text()
    for choice in [
        {"test_set": "as_trained"},
        {"metric": "eval_iqm"},
        {"metric": "episode_return"},
    ]:
        with pytest.raises(ValueError, match=r"can't be compared.* a test_set from: clean\."):
            report(methods, "out", **choice)

    for folder in methods:  # as in a record that names no sets
        edit_record(folder, test_sets=None)
    with pytest.raises(ValueError, match=r"Choose a test_set from: as_trained, clean\."):
        report(methods, "out")
    assert "taken to be alike" in report(methods, "out", test_set="clean").read_text()


def test_a_test_set_and_a_metric_can_be_chosen(drawn):
    evaluations = log_two_methods({"clean": {"variations": None}, "heavy": {"variations": HEAVY}})
    methods = {"Fixed": "Fixed", "Varied": "Varied"}
    report(methods, "out", test_set="heavy", metric="eval_iqm")
    assert means() == [evaluations["heavy"].iqm] * 2 != [evaluations["clean"].iqm] * 2

    report(methods, "out", metric="-loss")
    assert means() == [0.25] * 2 and not Path("out/aggregates.csv").exists()
    assert drawn["curves.pdf"].get_supylabel() == "-loss"

    baselines = write_baselines("SAC,state,cartpole-balance,0,20,5")
    for choice, message in [
        ({}, "Choose a test_set from: clean, heavy"),
        ({"test_set": "heavi"}, "Did you mean 'heavy'"),
        ({"metric": "loss"}, "Did you mean '-loss'"),
        ({"metric": "-loss", "test_set": "heavy"}, "A test set has no -loss"),
        ({"metric": "-loss", "baselines": baselines}, "Baselines have only returns"),
    ]:
        with pytest.raises(ValueError, match=message):
            report(methods, "out", **choice)


def test_evaluate_alls_results_are_runs():
    def evaluated(policy, **options):
        return evaluate_all(policy, ["cartpole-balance"], [0, 1], episodes=2, **BRIEF | options)

    def mean_of(results):
        return pytest.approx(np.mean([each.mean for each in results.values()]))

    pushed, random = evaluated(push), evaluated("random")
    page = report({"Push": pushed, "Both": [pushed, random]}, "out", env_steps=7).read_text()
    assert scores()["cartpole-balance", "Push"] == (7, 2, mean_of(pushed))
    both = dict(enumerate([*pushed.values(), *random.values()]))
    assert scores()["cartpole-balance", "Both"] == (7, 2, mean_of(both))
    assert float(table("aggregates")[1]["value"]) * 20 == mean_of(pushed)
    assert "seeds of Push are sets of one policy's" in page and "seeds of Both" not in page

    heavy = evaluated(push, variations=HEAVY)
    sets = evaluated(push, option_sets={"clean": {}, "heavy": {"variations": HEAVY}})
    report({"Push": sets}, "out", env_steps=7, test_set="heavy")
    assert means() == [mean_of(heavy)]

    write_run("logged/0", "cartpole-balance", 0, {100: 1})
    for methods, message in [
        ({"A": pushed, "B": heavy}, "variations=None and"),
        ({"A": sets}, "Choose a test_set from: clean, heavy"),
        ({"A": pushed, "B": "logged"}, "give that as env_steps"),
        ({"A": {"cartpole-balance": 1}}, "as evaluate_all returns it"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            report(methods, "out")


def test_a_loop_refuses_what_it_could_not_do():
    with pytest.raises(ValueError, match="total_steps must be an integer from 1 to"):
        dataclasses.replace(CONFIG, total_steps=10**400)
    with Loop(CONFIG, Learner()) as loop:
        with pytest.raises(ValueError, match="episodes must be an integer from 1 to"):
            Evaluating(loop, "random", every=9, episodes=10**12)
        with pytest.raises(TypeError, match="can't have a seed"):
            Evaluating(loop, "random", every=9, option_sets={"other": {"seed": 1}})


def test_two_evaluating_wrappers_are_not_logged_as_one():
    loop = Evaluating(Evaluating(Loop(CONFIG, Learner()), "random", every=9), push, every=9)
    with loop, pytest.raises(TypeError, match="under the same names"):
        Logging(loop, "run")


@pytest.mark.parametrize("row", ["M{0},state,t,0,1,1", "M,state,t{0},0,1,1", "M,state,t,{0},1,1"])
def test_a_report_has_a_greatest_size(row):
    with pytest.raises(ValueError, match=r"takes at most .* got 501"):
        report({}, "out", baselines=write_baselines(*map(row.format, range(501))))
