import json
import os
import pty
import subprocess
import sys
import termios
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import dmc2gym
from dmc2gym.cli.main import main
from dmc2gym.experiment import Dataset
from tests.experiment.support import write_linear_onnx
from tests.support import decode, oracle, run_python

SHORT = ["--episode-length", "6", "--frame-skip", "2"]
OPTIONS = {"episode_length": 6, "frame_skip": 2}


@pytest.fixture
def command(capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as exit:
            main(list(arguments))
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        if status and not out:
            assert err.startswith("Error: ") and err.count("\n") == 1
            return err
        assert err == ""
        return json.loads(out) if "--json" in arguments else out

    return run


def in_a_new_process(*arguments, before="", **options):
    code = f"{before}\nfrom dmc2gym.cli.main import main\nmain({list(arguments)})"
    return run_python(code, **options)


def test_list_has_the_simulators_sizes(command):
    tasks = {each["name"]: each for each in command("list", "--json")}
    reference = oracle("walker", "walk", 0)
    assert len(tasks) == 51
    assert len(command("list", "all", "--json")) == 51 + 28 + 15 + 25 + 9
    assert len(command("list", "exorl", "--json")) == 15
    assert tasks["walker-walk"]["control_hz"] == 1 / reference.control_timestep()
    rows = [line.split() for line in command("list").splitlines()]
    assert ["walker-walk", "18", "6", "24", "40", "side", "back"] in rows


def test_rollout_writes_a_video_for_each_episode(command):
    folder = "my videos; $(date)"
    played = command(
        "rollout", "walker-walk", "--episodes", "2", "--video", folder, *SHORT, "--json"
    )
    expected = dmc2gym.evaluate("random", "walker-walk", episodes=2, **OPTIONS)
    assert [each["return"] for each in played] == expected.returns.tolist()
    assert {Path(each["video"]) for each in played} == set(Path(folder).absolute().iterdir())
    assert [len(decode(each["video"])[1]) for each in played] == [4, 4]


def test_repeated_variations_all_act(command):
    both = [{"type": "Dynamics", "gravity": 3.0}, {"type": "Dynamics", "body_mass": 2.0}]
    flags = [f"--variations={json.dumps(each)}" for each in both]
    (played,) = command("rollout", "cartpole-balance", *flags, *SHORT, "--json")
    returns = [
        dmc2gym.evaluate("random", "cartpole-balance", episodes=1, variations=each, **OPTIONS).mean
        for each in (both, *both)
    ]
    assert played["return"] == returns[0] and len(set(returns)) == 3


def test_a_function_as_the_policy_gets_the_observations_asked_for(command):
    Path("my_policy.py").write_text(
        "def act(obs):\n"
        "    assert obs['pixels'].shape == (1, 8, 9, 3) and obs['state'].dtype == 'float64'\n"
        "    return obs['state'][:, :1]\n"
    )
    flags = ["--obs-type", "pixels+state", "--height", "8", "--width", "9", "--camera-id", "-1"]
    flags += ["--option", "channels_first=False", "--option", "dtype=float64"]
    text = command("rollout", "cartpole-balance", "--policy", "my_policy:act", *SHORT, *flags)
    assert text == "Episode 0: return 6.0\n"
    error = command("rollout", "cartpole-balance", "--policy", "my_policy:act", status=1)
    assert "IndexError" in error and "my_policy.py:2" in error
    with pytest.raises(IndexError):
        main(["--traceback", "rollout", "cartpole-balance", "--policy", "my_policy:act"])


def test_what_a_policy_prints_stays_out_of_the_json():
    Path("test.py").write_text("print('loading')\ndef act(obs):\n print('hm')\n return obs[:, :1]")
    result = in_a_new_process(
        "rollout", "cartpole-balance", "--policy", "test:act", "--json", *SHORT
    )
    assert json.loads(result.stdout)[0]["episode_seed"] >= 2**31
    assert result.stderr.split() == ["loading", "hm", "hm", "hm"]


def test_evaluate_takes_an_onnx_file_and_many_tasks_and_seeds(command):
    write_linear_onnx("policy.onnx", np.ones((5, 1)))
    arguments = ["evaluate", "cartpole-balance", "cartpole-swingup", "--policy", "policy.onnx"]
    arguments += ["--seed", "1", "--seed", "2", "--episodes", "3", *SHORT]
    results = command(*arguments, "--json")
    expected = dmc2gym.evaluate("policy.onnx", "cartpole-balance", episodes=3, seed=2, **OPTIONS)
    assert len(results) == 4 and results[1]["returns"] == expected.returns.tolist()
    assert (results[1]["iqm"], *results[1]["interval"]) == (expected.iqm, *expected.interval)
    row = command(*arguments).splitlines()[2]
    assert row.split()[:3] == ["cartpole-balance", "2", f"{expected.mean:.1f}"]


def test_collect_resumes_verifies_and_overwrites_only_when_asked(command):
    arguments = ["collect", "reacher-easy", "data", *SHORT, "--episodes"]
    assert command(*arguments, "2").endswith("data: 6 steps in 2 episodes\n")
    assert command(*arguments, "3", "--verify", "--json")["episodes"] == 3
    assert "seed 0, not 1" in command(*arguments, "1", "--seed", "1", status=1)
    command(*arguments, "1", "--seed", "1", "--overwrite")
    assert (len(Dataset("data")), Dataset("data").seed) == (1, 1)


def test_collect_with_verify_fails_on_a_changed_dataset(command):
    arguments = ["collect", "reacher-easy", "data", *SHORT, "--episodes", "1"]
    command(*arguments)
    (path,) = Path("data").glob("*.parquet")
    table = pq.read_table(path)
    changed = table.set_column(table.column_names.index("reward"), "reward", [[9.0] * 3])
    pq.write_table(changed, path)
    assert "has been changed" in command(*arguments, "--verify", status=1)


def test_plot_draws_the_logs(command):
    for name in "ab":
        Path(name).write_text("env_steps,metric,value\n1,loss,2\n2,loss,1\n")
    path = command("plot", "a", "b", "--metric", "loss", "--average", "both", "--json")["path"]
    assert Path(path).read_bytes().startswith(b"\x89PNG")


@pytest.mark.gl
@pytest.mark.slow
def test_bench_measures_beside_dm_control(command):
    result = command("bench", "pendulum-swingup", "--num-envs", "2", "--seconds", "0.01", "--json")
    rows = [(each["obs_type"], each["num_envs"]) for each in result["rates"]]
    assert rows == [("state", 1), ("state", 2), ("pixels", 1), ("pixels", 2)]
    assert all(each["dmc2gym"] > 0 and each["dm_control"] > 0 for each in result["rates"])


def test_bench_does_without_opengl(command, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "off")
    lines = command("bench", "pendulum-swingup", "--seconds", "0.01").splitlines()
    assert lines[5].split()[-2:] == ["-", "-"] and "does not work here" in lines[6]
    assert lines[9].split()[0] == "threads" and lines[10].split()[::2] == ["1", "1.0", "1.0"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["rollout", "walker-wlak"], 1, "Did you mean 'walker-walk'"),
        (["rollout", "walker-walk", "--frame-skip", "0"], 1, "frame_skip must be"),
        (["rollout", "walker-walk", "--episodes", "two"], 2, "not a valid integer"),
        (["rollout", "walker-walk", "--option", "dtyp=1"], 2, "Did you mean 'dtype'"),
        (["rollout", "walker-walk", "--option", "dtype"], 2, "NAME=VALUE"),
        (["rollout", "walker-walk", "--policy", "nowhere:act"], 2, "No module named 'nowhere'"),
        (["rollout", "walker-walk", "--policy", "math:pi"], 2, "must be a function"),
        (["rollout", "walker-walk", "--policy", "a.onnx"], 1, "There is no file"),
        (["rollout", "walker-walk", "--video", f"{__file__}/x"], 1, "Error: Can't write videos"),
        (["rollout", "walker-walk", "--policy", "./mine.py:go"], 2, "such as mine:go"),
        (["rollout", "cartpole", "balance"], 2, "one word, one of: cartpole-balance"),
        (["rollout", "walker-walk", "--seed", "0", "--seed=1"], 2, "--seed is given 2 times"),
        (["rollout", "walker-walk", "--frame-skip=2", "--option=frame_skip=4"], 2, "given twice"),
        (["rollout", "walker-walk", "--video", "v", "--height", "64"], 2, "there are none"),
        (["evaluate", "walker-walk", "--camera-id", "1"], 2, "Add --obs-type pixels"),
        (["evaluate", "walker-walk", "--episodes", "10000000000"], 1, "from 1 to 1000000"),
        (["report", "a/runs", "b/runs"], 2, "would both be the method runs"),
        (["rolout"], 2, "No such command"),
    ],
)
def test_an_error_is_one_line(command, arguments, status, message):
    assert message in command(*arguments, status=status)


@pytest.mark.gl("egl", "osmesa")
@pytest.mark.slow
def test_doctor_on_a_sound_machine_flags_only_software_egl():
    report = json.loads(in_a_new_process("doctor", "--json").stdout)
    checks = {each["name"]: each for each in report["checks"]}
    assert report["versions"]["numpy"] == np.__version__
    required = ["simulator", "compiled step", "built-in renderer", "video encoder"]
    for name in [*required, "OpenGL through osmesa"]:
        assert checks[name]["status"] == "ok"
        assert list(checks[name]) == ["name", "status", "detail", "fix"]
    egl = checks["OpenGL through egl"]
    assert (egl["status"] == "note") == ("llvmpipe" in egl["detail"])


@pytest.mark.slow
def test_doctor_says_how_to_fix_each_failure():
    hidden = "mujoco._structs", "dmc2gym.rendering.builtin._kernel"
    before = f"import sys; sys.modules.update(dict.fromkeys({hidden}))"
    broken = {"IMAGEIO_FFMPEG_EXE": "false", "__EGL_VENDOR_LIBRARY_FILENAMES": "none"}
    text = in_a_new_process("doctor", before=before, status=1, **broken).stdout
    assert text.count("failed  ") == 3
    for fix in ('"mujoco==4.2.0"', "apt-get install g++", "imageio-ffmpeg", "install libegl1"):
        assert sum(fix in line and "To fix it" in line for line in text.splitlines()) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "status", "finding"),
    [
        ("import sys; sys.modules['dmc2gym.sim.compiled._stepper'] = None", 1, "failed"),
        ("from dmc2gym.host import trust; trust.objection = {'step': 'no'}.get", 0, "note  "),
    ],
)
def test_doctor_fails_without_a_compiled_step_that_should_be_there(before, status, finding):
    text = in_a_new_process("doctor", before=before, status=status).stdout
    assert f"{finding}  compiled step: dmc2gym steps from Python" in text


@pytest.mark.slow
def test_a_normal_run_is_silent_in_a_pipe_and_shows_a_bar_on_a_terminal():
    arguments = [sys.executable, "-m", "dmc2gym", "rollout", "cheetah-run", *SHORT, "--video", "v"]
    result = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert result.stderr == "" and result.stdout.startswith("Episode 0: return")

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    assert b"Evaluating:   0%|" in os.read(screen, 4096)
    os.close(screen)


def test_view_without_a_display_points_to_video(command, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    assert "dmc2gym rollout --video" in command("view", "cartpole-balance", status=1)


@pytest.mark.program("xvfb-run")
@pytest.mark.slow
def test_view_shows_the_episodes_that_rollout_plays():
    watch = """
import time
from PIL import ImageGrab
import numpy as np

def wait_for_the_sky(obs):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        red, _, blue = np.array(ImageGrab.grab().convert("RGB"), int).T
        if np.mean(blue > red + 40) > 0.05:
            return obs[:, :1]
    raise TimeoutError("The window never showed the scene.")
"""
    arguments = ["view", "cartpole-swingup", "--policy", "__main__:wait_for_the_sky", "--json"]
    xvfb = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 640x480x24"]
    result = in_a_new_process(*arguments, "--episodes", "2", *SHORT, before=watch, prefix=xvfb)
    expected = dmc2gym.evaluate(lambda obs: obs[:, :1], "cartpole-swingup", episodes=2, **OPTIONS)
    assert [each["return"] for each in json.loads(result.stdout)] == expected.returns.tolist()
