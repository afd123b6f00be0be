"""Policies, agents and comparisons for the experiment tests."""

import csv
import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np

from dmc2gym.experiment import Dataset, LoopConfig, collect
from dmc2gym.experiment.datasets.layout import Layout
from dmc2gym.experiment.datasets.writer import Writer
from dmc2gym.options.config import Config
from tests.support import assert_same

TASK = ("reacher", "easy")
SHORT = {"episode_length": 10, "frame_skip": 2}  # five agent steps
PIXELS = {"height": 32, "width": 32}
CONFIG = LoopConfig(*TASK, total_steps=100, num_envs=3, seed=7, options=SHORT)  # 17 steps of 6


def reach(obs):
    """A fixed policy for reacher, whose result for a row doesn't depend on the other rows."""
    return 3 * obs[:, 2:4] - 0.1 * obs[:, 4:6]


class Learner:
    """Its actions depend on its generator and on all that it has observed."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.bias = 0.0
        self.seen = []

    def act(self, obs):
        count = len(_state(obs))
        return self.random.normal(self.bias, 1, (count, 2)), self.random.random(count)

    def observe(self, transition):
        self.seen.append(transition)
        self.bias = float(np.tanh(_state(transition.next_obs).sum()))
        return {"bias": self.bias}

    def to_bytes(self):
        return pickle.dumps((self.random, self.bias))

    def load_bytes(self, saved):
        self.random, self.bias = pickle.loads(saved)


def _state(obs):
    return obs["state"] if isinstance(obs, dict) else obs


def run(loop, until=None):
    """Step to the end of the run, or to `until` environment steps."""
    while loop.state.env_steps != until and not loop.step():
        pass


def logged(folder, metric):
    """The `(env_steps, value)` pairs in a log, read as a user's own script would."""
    with Path(folder, "log.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["metric"] == metric]
    return [(int(row["env_steps"]), float(row["value"])) for row in rows]


def collect_some(policy="random", path="data-v0", episodes=3, **options):
    return collect(policy, *TASK, path=path, episodes=episodes, **SHORT | options)


def write_episodes(path, episodes, *task, **options):
    """A Parquet dataset of made-up episodes, which have the shapes of `task`."""
    layout = Layout.of_config(Config.from_options(*task, **options))
    folder = Path(path).absolute()
    writer = Writer(folder, "parquet", layout, seed=0, policy_name="made up", overwrite=False)
    writer.open()
    writer.add(episodes)
    writer.release()
    return Dataset(folder)


def write_as_exorl(dataset, folder):
    Path(folder).mkdir(parents=True)
    for episode in dataset:
        np.savez_compressed(
            Path(folder, f"episode_{episode.number:06d}_{len(episode)}.npz"),
            observation=episode.observations,
            action=np.pad(episode.actions, ((1, 0), (0, 0))),
            reward=np.pad(episode.rewards, (1, 0))[:, None].astype(np.float32),
            discount=np.ones((len(episode) + 1, 1), np.float32),
            physics=episode.states,
        )


def write_run(folder, task, seed, returns):
    """A run's folder from states, with evaluations that `returns` maps steps to."""
    Path(folder).mkdir(parents=True)
    record = {"task": task, "seed": seed, "options": {"obs_type": "state"}}
    Path(folder, "run.json").write_text(json.dumps(record))
    rows = [f"{steps},eval_mean,{value}" for steps, value in returns.items()]
    Path(folder, "log.csv").write_text("\n".join(["env_steps,metric,value", *rows]))


def assert_same_datasets(actual, expected):
    assert len(expected) > 0
    assert_same(list(map(dataclasses.asdict, actual)), list(map(dataclasses.asdict, expected)))
    assert actual.statistics == expected.statistics


def write_linear_onnx(path, weights, inputs=("obs",), with_probability=False):
    """A model that multiplies its first input, of batch size 1, by `weights`.

    Its probability, if it has one, is the size of its action.
    """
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
    if with_probability:
        name = "action_probability"
        graph.node.append(helper.make_node("Abs", ["action"], [name]))
        graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, columns]))
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    external = {"save_as_external_data": True, "location": f"{path}.data", "size_threshold": 0}
    onnx.save(model, path, **external)
