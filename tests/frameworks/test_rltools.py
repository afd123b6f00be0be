import collections

import gymnasium
import numpy as np

from tests.frameworks.support import assert_trained, printed_returns, run_example


def test_its_ppo_trains_on_whole_episodes(capsys):
    names = run_example("rltools_ppo.py", 1)
    assert printed_returns(capsys)[0] > 50
    endings = collections.Counter()

    class Watched(gymnasium.Wrapper):
        steps, outcome = 0, None

        def reset(self, **options):
            if self.steps:
                endings[(self.steps, *self.outcome)] += 1
            self.steps = 0
            return self.env.reset(**options)

        def step(self, action):
            result = self.env.step(action)
            self.steps, self.outcome = self.steps + 1, result[2:4]
            return result

    def policy():
        return np.array([state.action(obs) for obs in np.eye(5, dtype=np.float32)])

    names["ppo"].set_environment_factory(lambda: Watched(names["make_env"]()))
    state = names["ppo"].State(1)
    before = policy()
    state.step()
    state.step()
    assert_trained(before, policy())
    assert endings == {(250, False, True): 16}
