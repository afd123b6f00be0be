import dataclasses
from pathlib import Path

import numpy as np
import pytest

import dmc2gym
from dmc2gym.experiment import Dataset, Evaluating, Logging, Loop, Recording
from tests.experiment.support import (
    CONFIG,
    SHORT,
    TASK,
    Learner,
    logged,
    reach,
    run,
)
from tests.support import assert_same, decode


def test_evaluations_come_at_each_multiple_and_at_the_end():
    loop = Evaluating(Loop(CONFIG, Learner()), "random", every=40, episodes=2, video_folder="video")
    loop = Logging(loop, "logs")
    run(loop)
    expected = dmc2gym.evaluate("random", *TASK, episodes=2, **SHORT).mean
    assert logged("logs", "eval_mean") == [(steps, expected) for steps in (42, 84, 102)]
    assert [len(decode(path)[1]) for path in Path("video").iterdir()] == [6] * 3
    with pytest.raises(TypeError, match="Wrap Logging around Evaluating"):
        Evaluating(loop, reach, every=40)


def test_an_evaluation_reports_the_statistics_of_the_episodes_that_its_seed_chooses():
    config = dataclasses.replace(CONFIG, domain_name="point_mass", total_steps=6)
    loop = Evaluating(Loop(config, Learner()), "random", every=6, episodes=8, seed=3)
    loop.step()
    expected = dmc2gym.evaluate("random", "point_mass-easy", episodes=8, seed=3, **SHORT)
    assert_same(loop.evaluation.seeds, expected.seeds)
    metrics = loop.state.metrics
    assert metrics["eval_low"] < metrics["eval_high"]
    assert (metrics["eval_low"], metrics["eval_high"]) == expected.interval
    assert (metrics["eval_mean"], metrics["eval_iqm"]) == (expected.mean, expected.iqm)


def test_tensorboard_reads_what_the_csv_has():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run(Logging(Loop(CONFIG, Learner()), "logs", tensorboard=True))
    events = EventAccumulator("logs").Reload().Scalars("bias")
    expected = [(steps, np.float32(value)) for steps, value in logged("logs", "bias")]
    assert [(event.step, event.value) for event in events] == expected
    assert len(events) == 17


@pytest.mark.parametrize("wrapper", [Logging, Recording])
def test_a_new_run_does_not_write_over_an_old_one_unasked(wrapper):
    def contents():
        return {path: path.read_bytes() for path in Path("out").iterdir()}

    run(wrapper(Loop(CONFIG, Learner()), "out"))
    before = contents()
    second = wrapper(Loop(CONFIG, Learner()), "out")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        second.step()
    assert contents() == before and second.state.env_steps == 0
    run(
        wrapper(Loop(dataclasses.replace(CONFIG, total_steps=30), Learner()), "out", overwrite=True)
    )
    assert sum(map(len, contents().values())) < sum(map(len, before.values()))


def test_recording_that_starts_late_leaves_out_the_episodes_under_way():
    loop = Loop(CONFIG, Learner())
    run(loop, until=12)
    run(Recording(loop, "data"))
    assert [episode.number for episode in Dataset("data")] == list(range(3, 9))
    Dataset("data").verify([0])


def test_recording_that_starts_late_is_no_resumed_run():
    def record_late(**options):
        loop = Loop(CONFIG, Learner())
        run(loop, until=60)
        run(Recording(loop, "data", **options))

    run(Recording(Loop(CONFIG, Learner()), "data"))
    with pytest.raises(FileExistsError):
        record_late()
    record_late(overwrite=True)
    assert len(Dataset("data")) == 3
