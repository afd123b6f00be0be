"""Random forms give the same bits when compiled as in NumPy, or are not compiled."""

import random

import numpy as np
import pytest

from dmc2gym import batched
from dmc2gym.sim.forms import compiling, fast_path, samples
from dmc2gym.sim.forms.terms import UntraceableError
from dmc2gym.tasks.form import Form
from tests.support import oracle

LEAVES = (
    *("f.qpos[0]", "f.qpos[1]", "f.qvel[0]", "f.qvel[1]", "f.time", "f.body_mass[1]"),
    *("(f.qpos[0] > 0)", "(f.qvel[1] <= f.qvel[0])", "np.where(f.qpos[1] > 0, 0, -2)"),
    *("f.geom_type[2]", "f.jnt_limited[0]", "f.geom_rgba[1, 0].astype(float)"),
)
NUMBERS = ("0", "1", "2", "-3", "0.5", "-0.0", "0.1", "True", "np.float32(0.1)", "np.uint8(200)")
SHAPES = (
    *(f"({{a}} {sign} {{b}})" for sign in "+ - * / // % ** < >= == != & | ^".split()),  # noqa: SIM905
    *(f"({{n}} {sign} {{a}})" for sign in ("+", "-", "*", "/", "//", "<")),
    *(f"({{a}} {sign} {{n}})" for sign in ("+", "*", "**", "%", "==")),
    *(f"np.{name}({{a}})" for name in "sqrt exp log tanh sin sign floor square isnan".split()),  # noqa: SIM905
    *(f"np.{name}({{a}}, {{b}})" for name in "maximum minimum fmax arctan2 copysign".split()),  # noqa: SIM905
    *(f"np.stack([{{a}}, {{b}}]).{name}(axis=0)" for name in "sum prod max any all mean".split()),  # noqa: SIM905
    *(f"{{a}}[None].{name}(axis=0)" for name in ("sum", "any", "all", "min")),
    *(f"batched.{name}(np.stack([{{a}}, {{b}}, {{a}}]))" for name in ("total", "mean", "largest")),
    *("(-{a})", "(~{a})", "abs({a})", "({a} ** -1)", "np.logical_not({a})"),
    *("{a}.astype(float)", "{a}.astype(bool)", "{a}.astype(int)", "batched.total({a}[None])"),
    *("np.where({a}, {b}, {n})", "np.where({a} > 0, {n}, {b})", "np.clip({a}, 0, 1)"),
    *("np.clip({a}, -1.0, 0.0)", "np.clip({a}, None, {b})", "batched.tolerance({a}, (0, 1), 2)"),
)


def formula(choice, depth):
    if depth == 0:
        return choice(LEAVES)
    a, b = formula(choice, depth - 1), formula(choice, choice(range(depth)))
    return choice(SHAPES).format(a=a, b=b, n=choice(NUMBERS))


class Written(Form):
    """It is not marked as a user's, so that no check but this test's holds the tracer to NumPy."""

    def __init__(self, text):
        self.reward = eval(f"lambda f: {text}", {"np": np, "batched": batched})

    def observe(self, fields):
        return [fields.qpos]


def bits(values):
    return np.where(np.isnan(values), np.nan, values).tobytes()  # NaN has many


@pytest.mark.parametrize("seed", range(2))
def test_a_program_has_numpys_bits(seed):
    env = oracle("cartpole", "balance", 0)
    choice = random.Random(seed).choice
    batch = samples.scattered(fast_path.live_fields(Written("0"), env), with_edge_cases=True)
    num_compiled = 0
    for _ in range(400):
        text = formula(choice, depth=choice((1, 2, 3)))
        form = Written(text)
        try:
            expected = samples.results(form, batch)
        except (TypeError, ValueError, OverflowError):  # such as `~` on floats
            continue
        try:
            programs = compiling.compile_form(form, env, is_live=False)
        except UntraceableError:
            continue
        assert bits(compiling.run(programs, batch, env.physics.data.ptr)) == bits(expected), text
        num_compiled += 1
    assert num_compiled > 200
