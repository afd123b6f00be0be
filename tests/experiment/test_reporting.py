from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from dmc2gym.experiment import report
from dmc2gym.experiment.reporting import aggregates, tables


def test_the_statistics_are_scipys():
    x, y = np.random.default_rng(0).random((2, 3, 7)).round(1)
    assert aggregates.summaries(list(x))[0] == pytest.approx(stats.trim_mean(x.ravel(), 0.25))
    expected = stats.mannwhitneyu(x, y, axis=1).statistic.mean() / 49
    assert aggregates.improvement(list(x), list(y)) == pytest.approx(expected)


def test_names_stay_text():
    assert r"a\_b \& \textbackslash{}input" in tables.latex([[r"a_b & \input"]])
    assert tables.comma_separated([["=1+1", -1.0]]) == "'=1+1,-1.0\r\n"


def test_a_spreadsheets_baselines_are_compared_at_equal_steps():
    rows = ["A;state;t;0;100;10,5", "A;state;t;0;300;30,5", "B;state;t;0;200;7", "C;state;t;0;9;1"]
    text = "\r\n".join(["Method;Obs;Task;Seed;Env steps;Return", *rows])
    Path("b.csv").write_bytes(text.encode("utf-16"))
    with pytest.warns(UserWarning, match="left out"):
        page = report({}, "out", baselines="b.csv")
    assert "t,200,A,1,20.5," in Path("out/scores.csv").read_text()
    assert "Left out: C on t" in page.read_text()
