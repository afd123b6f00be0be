import pytest

from dmc2gym.host import versions
from tests.support import run_python


@pytest.mark.parametrize(
    ("damage", "symptom"),
    [
        ("sys.modules['dm_control.rl.control'] = None", "dm_control.rl.control"),
        (
            "from dm_control.mujoco.wrapper.mjbindings import sizes; "
            "sizes.array_sizes['mjmodel']['tex_rgb'] = ('ntexdata',)",
            "dm_control expects MjModel.tex_rgb",
        ),
    ],
)
def test_a_pair_that_does_not_fit(damage, symptom):
    result = run_python(
        f"""
        import sys
        from importlib.metadata import version
        {damage}
        import dmc2gym
        print(f"mujoco {{version('mujoco')}} and dm_control {{version('dm_control')}}")
        dmc2gym.make("cup-catch")
        """,
        status=1,
        MUJOCO_GL="off",
    )
    error = result.stderr.splitlines()[-1]
    assert result.stdout.strip() in error and symptom in error and "pip install" in error


def test_a_pinned_dm_control_is_called_too_old(monkeypatch):
    pinned = {"dm_control": "1.0.16", "mujoco": "3.1.2"}
    monkeypatch.setattr(versions, "installed", pinned.get)
    message = str(versions.misfit("No module named 'mujoco._enums'"))
    assert "dm_control 1.0.16 is too old" in message
    assert '"dm_control==1.0.54"' in message
