"""The log's file: one writer, whole lines, and the ways that people save it."""

import dataclasses
import resource
from pathlib import Path

import pytest

from dmc2gym.experiment import Dataset, Logging, Loop, Recording, logs
from tests.experiment.support import CONFIG, Learner, logged, run

SPELLINGS = {
    "semicolons": "env_steps;metric;value\r\n4000;loss;1,5\r\n8000;loss;2,125\r\n",
    "tabs": "env_steps\tmetric\tvalue\r4000\tloss\t1.5\r8000\tloss\t2.125",
    "quotes": '"env_steps","metric","value"\n"4000","loss","1.5"\n\n,,\n"8000","loss","2.125"\n',
    "title": "My run,,\n\nEnv Steps, Metric, VALUE\n4000.0, loss, 1.5\n8E+03, loss, 2.125\n",
    "columns": ",value,note,metric,env_steps\n0,1.5,ok,loss,4000\n1,2.125,,loss,8000\n",
}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", SPELLINGS)
def test_a_log_that_a_spreadsheet_saved_has_the_same_rows(name, encoding):
    Path("log.csv").write_bytes(SPELLINGS[name].encode(encoding))
    assert logs.read(Path("log.csv")) == [(4000, "loss", 1.5), (8000, "loss", 2.125)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("4.000,loss,1", "thousands separator"),
        ('4000,loss,"1,234"', "thousands separator"),
        ('4000,loss,"1,234.5"', "'1,234.5' may have"),
        ("4000,loss,1,5", "more cells"),
        ("4000.5,loss,1", "whole number"),
        ("4000,loss,", "its value is empty"),
        ("4000,loss,n/a", "not a plain number"),
    ],
)
def test_a_line_that_could_be_misread_is_refused(line, reason):
    Path("log.csv").write_text(f"env_steps,metric,value\n{line}\n")
    with pytest.raises(ValueError, match=f"Line 2 of log.csv .*{reason}"):
        logs.read(Path("log.csv"))


def test_any_metrics_name_is_read_as_it_was_written():
    metrics = dict.fromkeys([" a ", 'b;"c",', "d\ne", "'é'"], float("inf"))
    writer = logs.Writer(Path("log.csv"))
    writer.write(1, metrics)
    writer.close()
    assert logs.read(Path("log.csv")) == [(1, *item) for item in metrics.items()]


def test_a_run_under_way_keeps_its_log_and_a_dropped_one_does_not():
    first = Logging(Loop(CONFIG, Learner()), "run")
    first.step()
    second = Logging(Loop(CONFIG, Learner()), "run", overwrite=True)
    with pytest.raises(FileExistsError, match="Another run is writing"):
        second.step()
    del first
    run(second)
    assert len(logged("run", "bias")) == 17


def test_a_full_disk_leaves_whole_lines_and_the_run_goes_on_once_there_is_room():
    loop = Logging(Loop(CONFIG, Learner()), "run")
    loop.step()
    before = Path("run/log.csv").read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 5, limits[1]))
    try:
        with pytest.raises(OSError, match=r"log\.csv"):
            loop.step()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Path("run/log.csv").read_bytes() == before
    run(loop)
    assert [steps for steps, _ in logged("run", "bias")] == list(range(6, 108, 6))


@pytest.mark.parametrize("wrapper", [Logging, Recording])
def test_overwriting_with_a_bad_agent_keeps_the_old_files(wrapper):
    def contents():
        return {path: path.read_bytes() for path in Path("out").iterdir()}

    run(wrapper(Loop(CONFIG, Learner()), "out"))
    before = contents()
    agent = Learner()
    agent.observe = lambda transition: 1 / 0
    with (
        pytest.raises(ZeroDivisionError),
        wrapper(Loop(CONFIG, agent), "out", overwrite=True) as loop,
    ):
        run(loop)
    assert contents() == before


@pytest.mark.parametrize("wrapper", [Logging, Recording])
def test_a_checkpoint_does_not_adopt_the_files_of_a_run_with_the_same_settings(wrapper):
    def resume(**options):
        loop = wrapper(
            Loop(dataclasses.replace(CONFIG, total_steps=30), Learner()), "out", **options
        )
        loop.load("checkpoint")
        run(loop)

    wrapper(Loop(CONFIG, Learner()), "elsewhere").save("checkpoint")
    run(wrapper(Loop(CONFIG, Learner()), "out"))
    with pytest.raises(FileExistsError, match="another run's"):
        resume()
    resume(overwrite=True)
    if wrapper is Recording:
        assert len(Dataset("out")) == 3
    else:
        assert len(logged("out", "bias")) == 5
