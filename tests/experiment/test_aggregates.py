"""A report's statistics and their stratified bootstrap intervals, against SciPy's."""

import numpy as np
import pytest
from scipy import stats

from dmc2gym.experiment import scores
from dmc2gym.experiment.reporting import aggregates

# Tasks with uneven seeds and far apart, so that a bootstrap across them would be much wider.
_RANDOM = np.random.default_rng(0)
OWN = [_RANDOM.normal(mean, 0.1, seeds).round(2) for mean, seeds in [(0.2, 5), (0.5, 8), (1, 6)]]
OTHERS = [_RANDOM.normal(mean, 0.1, 7).round(2) for mean in (0.1, 0.5, 0.9)]


def scipys(statistic, samples):
    """The value and its interval. SciPy resamples each sample apart, which is to stratify."""
    result = stats.bootstrap(samples, statistic, n_resamples=4000, method="percentile", rng=0)
    return np.array([statistic(*samples, axis=-1), *result.confidence_interval])


def assert_alike(actual, expected, tolerance):
    """The values are the same. The intervals differ by the luck of their resamples."""
    np.testing.assert_allclose(actual[0], expected[0], atol=1e-12)
    np.testing.assert_allclose(actual[1:], expected[1:], atol=tolerance)


def task_means(tasks, axis):
    return np.array([runs.mean(axis) for runs in tasks])


def pooled(tasks, axis=-1):
    """Each task's runs are repeated until it has 120, so that all weigh the same."""
    return np.concatenate([runs.repeat(120 // runs.shape[axis], axis) for runs in tasks], axis)


SUMMARIES = {
    "IQM": lambda *tasks, axis: stats.trim_mean(pooled(tasks, axis), 0.25, axis),
    "Mean": lambda *tasks, axis: task_means(tasks, axis).mean(0),
    "Median": lambda *tasks, axis: np.median(task_means(tasks, axis), 0),
    "Optimality gap": lambda *tasks, axis: (1 - pooled(tasks, axis)).clip(0).mean(axis),
}


@pytest.mark.parametrize("name", SUMMARIES)
def test_a_summary(name):
    actual = aggregates.with_interval(aggregates.summaries, OWN, resamples=10_000)
    expected = scipys(SUMMARIES[name], OWN)
    width = expected[2] - expected[1]
    assert_alike(actual[:, aggregates.SUMMARIES.index(name)], expected, tolerance=0.04 * width)


def test_more_seeds_on_an_easy_task_gain_nothing():
    hard, easy = np.array([0.1, 0.2]), np.array([0.8, 0.9])
    for statistic in (aggregates.summaries, aggregates.profile):
        np.testing.assert_allclose(statistic([hard, easy.repeat(5)]), statistic([hard, easy]))


def test_one_seed_gives_no_interval():
    value, *ends = aggregates.with_interval(aggregates.summaries, [*OWN, np.array([0.5])])
    assert np.isfinite(value).all() and np.isnan(ends).all()


def test_the_profile():
    actual = aggregates.with_interval(aggregates.profile, OWN)
    expected = stats.ecdf(pooled(OWN)).sf.evaluate(aggregates.THRESHOLDS)
    np.testing.assert_allclose(actual[0], expected, atol=1e-12)

    def share_above_half(*tasks, axis):
        return (pooled(tasks, axis) > 0.5).mean(axis)

    one_run = 1.01 / 3 / len(OWN[1])  # a share moves in steps of this
    assert_alike(actual[:, 50], scipys(share_above_half, OWN), tolerance=one_run)


def test_the_probability_of_improvement():
    def mann_whitney(*samples, axis):
        shares = [
            stats.mannwhitneyu(x, y, axis=axis, method="asymptotic").statistic
            / (x.shape[axis] * y.shape[axis])
            for x, y in zip(samples[:3], samples[3:], strict=True)
        ]
        return np.mean(shares, axis=0)

    assert any(np.isin(x, y).any() for x, y in zip(OWN, OTHERS, strict=True))  # there are ties
    actual = aggregates.with_interval(aggregates.improvement, OWN, OTHERS)
    assert_alike(actual, scipys(mann_whitney, [*OWN, *OTHERS]), tolerance=0.015)


def test_the_interval_of_one_tasks_mean():
    _, low, high = scipys(np.mean, [OWN[1]])
    assert scores.mean_interval(OWN[1]) == pytest.approx((low, high), abs=0.04 * (high - low))
