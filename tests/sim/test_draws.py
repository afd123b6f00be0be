"""The draws that a step makes, in NumPy and in the native engine."""

import numpy as np
import pytest
from scipy import stats

from dmc2gym.common import draws
from dmc2gym.sim.compiled import _stepper


@pytest.mark.parametrize("kind", ["uniform", "normal"])
def test_the_native_engine_draws_numpys_bits(kind):
    key, count = 2**52 + 12345, 5000
    constant, draw = map(_stepper.OPERATIONS.index, ["constant", kind])
    instructions = [(constant, 0, 0, 0), *((draw, 0, number, 0) for number in range(count))]
    program = _stepper.Program(instructions, [key], [], list(range(1, count + 1)))

    bits = draws.branch(draws.branch(np.array([key], np.uint64), 0), np.arange(count))
    assert program.run(0, []) == getattr(draws, kind)(bits).tolist()


@pytest.mark.parametrize(("kind", "law"), [("uniform", "uniform"), ("normal", "norm")])
def test_neighbouring_keys_and_numbers_follow_the_law_independently(kind, law):
    keys = draws.branch(np.arange(400, dtype=np.uint64), 0)
    values = getattr(draws, kind)(draws.branch(keys[:, None], np.arange(400)))

    assert stats.kstest(values.ravel(), law).pvalue > 0.01
    for one, next_one in [(values[1:], values[:-1]), (values[:, 1:], values[:, :-1])]:
        assert abs(np.corrcoef(one.ravel(), next_one.ravel())[0, 1]) < 0.01


def test_normal_draws_are_box_and_mullers_even_at_the_ends():
    halves = np.array([0, 1, 2**31 - 1, 2**31, 2**32 - 1], np.uint64)
    high, low = np.meshgrid(halves, halves)
    radius = np.sqrt(-2 * np.log((high + 0.5) / 2**32))
    expected = radius * np.sin((low.astype(np.int32) + 0.5) * np.pi / 2**32)

    np.testing.assert_allclose(draws.normal(high << np.uint64(32) | low), expected, atol=1e-9)
