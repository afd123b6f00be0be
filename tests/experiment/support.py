"""Policies, agents and comparisons for the experiment tests."""

import dataclasses
import pickle

import numpy as np

from tests.support import assert_same

TASK = ("reacher", "easy")
SHORT = {"episode_length": 10, "frame_skip": 2}  # five agent steps


def reach(obs):
    """A fixed policy for reacher, whose result for a row doesn't depend on the other rows."""
    return 3 * obs[:, 2:4] - 0.1 * obs[:, 4:6]


class Learner:
    """Its actions depend on its generator and on all that it has observed."""

    def __init__(self):
        self.random, self.bias, self.seen = np.random.default_rng(0), 0.0, []

    def act(self, obs):
        count = len(obs["state"] if isinstance(obs, dict) else obs)
        return self.random.normal(self.bias, 1, (count, 2)), self.random.random(count)

    def observe(self, transition):
        self.seen.append(transition)
        next_obs = transition.next_obs
        self.bias = float(
            np.tanh((next_obs["state"] if type(next_obs) is dict else next_obs).sum())
        )
        return {"bias": self.bias}

    def to_bytes(self):
        return pickle.dumps((self.random, self.bias))

    def load_bytes(self, saved):
        self.random, self.bias = pickle.loads(saved)


def assert_same_datasets(actual, expected):
    assert len(expected) > 0
    assert_same(*([dataclasses.asdict(episode) for episode in each] for each in (actual, expected)))
    assert actual.statistics == expected.statistics


def write_linear_onnx(path, weights, inputs=("obs",)):
    """A model that multiplies its first input, of batch size 1, by `weights`."""
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    rows, columns = weights.shape
    graph = helper.make_graph(
        [helper.make_node("MatMul", [inputs[0], "weights"], ["action"])],
        "linear",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, rows]) for name in inputs],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, [1, columns])],
        [numpy_helper.from_array(weights.astype(np.float32), "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    external = {"save_as_external_data": True, "location": f"{path}.data", "size_threshold": 0}
    onnx.save(model, path, **external)
