"""The log's file: one writer, whole lines, and the ways that people save it."""

import csv
import dataclasses
import multiprocessing
import resource
import zlib
from pathlib import Path

import pytest

from dmc2gym.experiment import Dataset, Logging, Loop, Recording, logs
from dmc2gym.experiment.folder_lock import FolderLock
from tests.experiment.support import CONFIG, Learner, logged, run

SPELLINGS = {
    "semicolons": "env_steps;metric;value\r\n4000;loss;1,5\r\n8000;loss;2,25\r\n",
    "tabs": "env_steps\tmetric\tvalue\r4000\tloss\t1.5\r8000\tloss\t2.25",
    "quotes": '"env_steps","metric","value"\n"4000","loss","1.5"\n\n,,\n"8000","loss","2.25"\n',
    "title": "My run,,\n\nEnv Steps, Metric, VALUE\n4000.0, loss, 1.5\n8E+03, loss, 2.25\n",
    "columns": ",value,note,metric,env_steps\n0,1.5,ok,loss,4000\n1,2.25,,loss,8000\n",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_log_that_a_spreadsheet_saved_has_the_same_rows(name):
    Path("log.csv").write_bytes(SPELLINGS[name].encode("utf-8-sig"))
    assert logs.read(Path("log.csv")) == [(4000, "loss", 1.5), (8000, "loss", 2.25)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("4.000,loss,1", "thousands separator"),
        ('4000,loss,"1,234"', "thousands separator"),
        ('4000,loss,"1,234.5"', "'1,234.5' may have"),
        ("4000,loss,1,5", "more cells"),
        ("4000.5,loss,1", "whole number"),
        ("1e99,loss,1", "whole number from 0 to"),
        ('4000,loss,1.000\n8000,loss,"0,5"', "'1.000' may have"),
        ("4000,loss,", "its value is empty"),
        ("4000,loss,n/a", "not a plain number"),
    ],
)
def test_a_line_that_could_be_misread_is_refused(line, reason):
    Path("log.csv").write_text(f"env_steps,metric,value\n{line}\n")
    with pytest.raises(ValueError, match=f"Line 2 of log.csv .*{reason}"):
        logs.read(Path("log.csv"))


def test_three_decimals_are_read_only_where_they_can_mean_nothing_else():
    Path("log.csv").write_text("env_steps,metric,value\n1,loss,1.125\n")
    assert logs.read(Path("log.csv")) == [(1, "loss", 1.125)]
    Path("log.csv").write_text("env_steps;metric;value\n1;loss;0,125\n2;loss;1.000\n")
    with pytest.raises(ValueError, match=r"Line 3 .*'1\.000' may have a thousands separator"):
        logs.read(Path("log.csv"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(encoding):
    Path("log.csv").write_text("env_steps,metric,value\n1,é,1\n", encoding)
    with pytest.raises(ValueError, match="UTF-8"):
        logs.read(Path("log.csv"))


def test_any_metrics_name_stays_text_and_is_read_as_it_was_written():
    formulas = ["-log_prob", "=1+1", " +x", "\t@x", "'-x", "a\r=1"]
    metrics = dict.fromkeys([" a ", 'b;"c",', "d\ne", "'é'", "", *formulas], float("inf"))
    writer = logs.Writer(Path("log.csv"))
    writer.write(1, metrics)
    writer.close()
    rows = logs.read(Path("log.csv"))
    assert rows == [(1, *item) for item in metrics.items()]
    assert logs.checksum(rows) == writer.checksum
    with Path("log.csv").open(newline="") as file:
        cells = [cell.strip() for row in csv.reader(file) for cell in row]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_a_log_without_guards_has_the_checksum_that_its_checkpoint_stored():
    lines = b'1,-log_prob,-0.5\n2,"a,b",1e-07\n'
    Path("log.csv").write_bytes(b"env_steps,metric,value\n" + lines)
    rows = logs.read(Path("log.csv"))
    assert rows[0].metric == "-log_prob" and logs.checksum(rows) == zlib.crc32(lines)


@pytest.mark.filterwarnings("ignore:.*fork")  # of threads, which the child doesn't use
def test_a_forked_child_neither_frees_nor_keeps_a_folder():
    context = multiprocessing.get_context("fork")
    own, other = FolderLock(Path(), ".lock"), FolderLock(Path(), ".lock")
    own.acquire()
    releaser = context.Process(target=own.release)
    releaser.start()
    releaser.join()
    assert releaser.exitcode == 0
    with pytest.raises(FileExistsError, match="Another run is writing"):
        other.acquire()

    may_end = context.Event()
    lingerer = context.Process(target=may_end.wait, daemon=True)
    lingerer.start()
    own.release()
    other.acquire()
    assert other.is_held and lingerer.is_alive()
    may_end.set()
    lingerer.join()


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
