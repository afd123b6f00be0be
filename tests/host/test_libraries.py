import pytest

from tests.support import run_python

GL_LIBRARIES_LOADED = """
def gl_libraries():
    import re
    return set(re.findall(r"lib(?:E?GL|OpenGL|OSMesa|glfw)\\w*", open("/proc/self/maps").read()))
"""


def test_importing_the_package_loads_neither_mujoco_nor_gl():
    run_python("""
        import sys, dmc2gym
        assert len(dmc2gym.list_tasks()) == 51 and "RecordVideo" in dir(dmc2gym.wrappers)
        assert not {"mujoco", "dm_control", "OpenGL", "glfw"} & set(sys.modules)
    """)


@pytest.mark.parametrize("variables", [{}, {"MUJOCO_GL": "egl"}, {"MUJOCO_GL": "nonsense"}])
@pytest.mark.slow
def test_state_envs_never_touch_gl_and_print_nothing(variables):
    code = """
import os, sys, dmc2gym
before = dict(os.environ)
for task in ("quadruped-escape", "cheetah-run"):
    for env in (dmc2gym.make(task), dmc2gym.make_vec(task, num_envs=2)):
        env.reset()
        env.step(env.action_space.sample())
assert not gl_libraries() and not {"OpenGL", "glfw"} & set(sys.modules), gl_libraries()
assert dict(os.environ) == before
"""
    result = run_python(GL_LIBRARIES_LOADED + code, **variables)
    assert result.stdout == result.stderr == ""


def test_libraries_that_the_user_imported_first_are_left_alone():
    code = """
import mujoco, dm_control._render as render
before = dict(vars(render))
import dmc2gym
dmc2gym.make("cartpole", "balance").reset()
assert all(vars(render)[name] is before[name] for name in before)
assert "__getattr__" not in vars(mujoco) | vars(render)
"""
    run_python(code, MUJOCO_GL="off")


@pytest.mark.gl("egl")
@pytest.mark.slow
def test_the_users_own_rendering_still_works():
    code = """
import dmc2gym
env = dmc2gym.make("cartpole", "balance")
env.reset()
import mujoco
with mujoco.Renderer(env.physics.model.ptr, 32, 32) as renderer:
    renderer.update_scene(env.physics.data.ptr, 0)
    assert renderer.render().std() > 10
assert env.physics.render(32, 32, 0).std() > 10 and "libEGL" in gl_libraries()
"""
    run_python(GL_LIBRARIES_LOADED + code, MUJOCO_GL="egl")
