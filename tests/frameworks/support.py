"""What the frameworks' tests share. Each file here runs in its own environment."""

import re
import runpy
import sys
from unittest import mock

import numpy as np

import dmc2gym
from tests.support import ROOT

EXAMPLES = ROOT / "examples"


def run_example(name, steps):
    """Run a script for that many environment steps, and return its variables."""
    with mock.patch.object(sys, "argv", [name, str(steps)]):
        return runpy.run_path(str(EXAMPLES / name), run_name="__main__")


def printed_returns(capsys):
    return [float(value) for value in re.findall(r"return (\d+)", capsys.readouterr().out)]


def single_episode(task, seed, actions, **options):
    """The observations, from the first on, and the rewards that a single env gives."""
    env = dmc2gym.make(*task, seed=seed, **options)
    first = env.reset()
    steps = [env.step(action) for action in actions]
    return np.array([first, *(step[0] for step in steps)]), np.array([step[1] for step in steps])


def weights(module):
    return np.concatenate([each.detach().numpy().ravel() for each in module.parameters()])


def assert_trained(before, after):
    assert np.isfinite(after).all() and not np.array_equal(before, after)
