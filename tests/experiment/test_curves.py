from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dmc2gym.experiment import plot


def write_log(folder, *rows, header="env_steps,metric,value"):
    Path(folder).mkdir()
    Path(folder, "log.csv").write_text("\n".join([header, *rows]) + "\n")


def band(figure):
    return {tuple(point) for point in figure.axes[0].collections[0].get_paths()[0].vertices}


def test_one_run_shows_its_evaluations_and_their_interval():
    rows = ["10,eval_mean,5", "10,eval_low,4", "10,eval_high,7", "15,episode_return,1"]
    write_log("_a $\\b$", *rows, "20,eval_mean,8", "20,eval_low,6", "20,eval_high,9")
    figure = plot("_a $\\b$", "new/curve.png")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[10, 5], [20, 8]]
    assert band(figure) == {(10, 4), (10, 7), (20, 6), (20, 9)}
    assert figure.axes[0].get_legend().get_texts()[0].get_text() == "_a $\\b$"
    assert np.array(Image.open("new/curve.png")).std() > 5


def test_seeds_are_averaged_where_all_have_data():
    write_log("a", "0,episode_return,0", "20,episode_return,20", "30,episode_return,0")
    write_log("b", "10,episode_return,0", "20,episode_return,10")
    figure = plot({"both": ["a", "b/log.csv"]}, "curve.svg")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[10, 5], [20, 15]]
    assert band(figure) == {(10, 0), (10, 10), (20, 10), (20, 20)}


def test_returns_are_drawn_unless_every_run_has_evaluations():
    write_log("a", "10,episode_return,1", "10,eval_mean,5")
    write_log("b", "10,episode_return,2")
    axes = plot(["a", "b"], "curve.png").axes[0]
    assert axes.get_ylabel() == "episode_return"
    assert [line.get_ydata().tolist() for line in axes.lines] == [[1], [2]]


def test_bad_requests():
    write_log("good", "1,loss,2")
    write_log("torn", "1,loss,2", "2,loss")
    write_log("other", "1,loss,2", header="step,tag,value")
    write_log("empty")
    write_log("joined", "1,loss,2", "1,loss,3")
    write_log("later", "2,loss,2")
    for runs, output, metric, message in [
        ("good", "a.png", "los", "Did you mean 'loss'"),
        ("good", "a.docx", "loss", "End its name in .png"),
        ("torn", "a.png", "loss", "Line 3 of"),
        ("other", "a.png", "loss", "header should be"),
        ("empty", "a.png", "loss", "is empty"),
        ("joined", "a.png", "loss", "twice at 1 steps"),
        ({"apart": ["good", "later"]}, "a.png", "loss", "can't be averaged"),
        ("missing", "a.png", "loss", "There is no log"),
        ([], "a.png", "loss", "no runs"),
    ]:
        with pytest.raises((ValueError, OSError), match=message):
            plot(runs, output, metric=metric)
    assert not list(Path().glob("a.*"))
