import pytest

from tests.support import run_python


@pytest.mark.parametrize(
    ("damage", "symptom"),
    [
        ("sys.modules['dm_control.rl.control'] = None", "dm_control.rl.control"),
        (
            "from dm_control.mujoco.wrapper.mjbindings import sizes; "
            "sizes.array_sizes['mjmodel']['tex_gone'] = ('ntexdata',)",
            "dm_control expects MjModel.tex_gone",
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


@pytest.mark.parametrize(("package", "pin"), [("dm_control", "1.0.14"), ("mujoco", "2.3.7")])
def test_an_older_release_is_refused_with_the_oldest_pair(package, pin):
    code = f"""
        import dmc2gym
        from dmc2gym.host import versions
        installed = versions.installed
        versions.installed = lambda name: "{pin}" if name == "{package}" else installed(name)
        dmc2gym.make("cup-catch")
    """
    error = run_python(code, status=1).stderr.splitlines()[-1]
    assert f"{package} {pin} is too old" in error
    assert '"dm_control==1.0.16" "mujoco==3.1.2"' in error
