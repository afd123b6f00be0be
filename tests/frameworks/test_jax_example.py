import numpy as np

from tests.frameworks.support import printed_returns, run_example


def test_ppo_learns_and_the_replay_takes_the_same_steps(capsys):
    variables = run_example("jax_ppo.py", 320_000)
    returns = printed_returns(capsys)
    assert returns[-1] > returns[0] + 300
    replayed = np.asarray(variables["rewards"]).reshape(len(returns), -1, variables["NUM_ENVS"])
    assert np.abs(replayed.sum(1).mean(1) - returns).max() < 0.51
