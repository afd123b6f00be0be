"""`dmc2gym convert` and `dmc2gym report`."""

import json
from pathlib import Path

import pytest

from dmc2gym.cli.main import main
from dmc2gym.experiment import Dataset, collect
from tests.experiment.support import assert_same_datasets, write_as_exorl, write_run


@pytest.fixture
def command(capsys):
    def run(line, status=0):
        with pytest.raises(SystemExit) as exit:
            main(line.split())
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        return err if status else out

    return run


def test_convert_writes_what_the_method_does(command):
    old = collect("random", "cartpole-balance", path="old", episodes=2, episode_length=4)
    flags = "--task cartpole-swingup --obs-type pixels --height 8 --width 8"
    assert "8 steps in 2 episodes" in command(f"convert old new {flags}")
    expected = old.convert("same", "cartpole-swingup", obs_type="pixels", height=8, width=8)
    assert_same_datasets(Dataset("new"), expected)

    assert "ask to overwrite" in command("convert old new", status=1)
    result = json.loads(command("convert old new --overwrite --json"))
    assert result == {"path": str(Path("new").absolute()), "episodes": 2, "steps": 8}
    assert_same_datasets(Dataset("new"), old)
    assert "another body" in command("convert old other --task pendulum-swingup", status=1)


def test_convert_takes_exorls_files_with_their_task(command):
    own = collect("random", "cartpole-balance", path="own", episodes=1, episode_length=4)
    write_as_exorl(own, "buffer")
    assert "give the task" in command("convert buffer new-v0", status=1)
    command("convert buffer new-v0 --source-task cartpole-balance --format minari")
    new = Dataset("new-v0")
    assert new.format == "minari" and new[0].rewards == pytest.approx(own[0].rewards, abs=1e-12)


def test_report_writes_each_table_and_figure(command):
    write_run("runs/0", "walker-walk", 0, {100: 10, 200: 20})
    write_run("lr=3/0", "walker-walk", 0, {100: 30, 200: 40})
    Path("b.csv").write_text("method,obs,task,seed,env_steps,return\nSAC,state,walker-walk,0,100,5")
    out = command("report $Mine_1=runs lr=3 --baselines b.csv --env-steps 100 --output out --json")
    page = Path(json.loads(out)["path"]).read_text()
    assert r"| Task | Steps | \$Mine\_1 | lr=3 | SAC |" in page
    assert "| walker-walk | 100 | 10 | 30 | 5 |" in page
    for name in ("curves", "aggregates", "profiles", "improvement"):
        assert Path(f"out/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert Path(f"out/{name}.png").read_bytes().startswith(b"\x89PNG")
    assert r"\$Mine\_1" in Path("out/aggregates.tex").read_text()


def test_report_takes_what_evaluate_prints_and_a_metric(command, monkeypatch):
    monkeypatch.setattr("dmc2gym.experiment.figures.save", lambda figure, path: None)
    printed = command("evaluate cartpole-balance --episodes 5 --episode-length 50 --json")
    Path("Random.json").write_text(printed)
    command("report Random.json --metric eval_iqm")
    iqm = json.loads(printed)[0]["iqm"]
    assert f"cartpole-balance,,Random,1,{iqm},," in Path("report/scores.csv").read_text()
    assert f"Random,IQM,{iqm / 50}" in Path("report/aggregates.csv").read_text()
    assert "has no test sets" in command("report Random.json --test-set hard", status=1)


def test_report_says_what_it_lacks(command):
    assert "Give some runs" in command("report", status=1)
    assert "has no log" in command("report Mine=nowhere", status=1)
    write_run("runs/0", "walker-walk", 0, {100: 10})
    Path("runs/0/run.json").write_text("{'task': 'walker-walk', 'seed': 0}")
    assert "is not JSON (Expecting property name" in command("report runs", status=1)
