"""What `renderer="cuda"` needs before it draws: NVRTC's code, the extra and a driver."""

import re

import pytest

import dmc2gym
from dmc2gym.rendering.cuda import GpuError, compiling, renderer
from tests.support import run_python

H100 = 90
# Each is exact, or rounds to the nearest as the CPU does. The assembler may fuse a `mul` and an
# `add` unless they have ".rn".
EXACT_INSTRUCTION = re.compile(
    r"(add|sub|mul|div|rcp|sqrt)\.rn\.f32"
    r"|(mov|neg|abs|min|max|selp|setp\.\w+|(ld|st)(\.\w+)*)\.f32"
    r"|cvt\.(rn\.f32\.[su]32|rzi\.[su]32\.f32|rmi\.f32\.f32)"
)
MAKE = "import dmc2gym; dmc2gym.make_vec('cartpole-balance', num_envs=2, renderer='cuda')"


def inexact_instructions(ptx):
    on_floats = set(re.findall(r"\b[a-z][\w.]*\.b?f(?:16|32|64)[\w.]*", ptx))
    assert {"mul.rn.f32", "mul.rn.ftz.f32", "mul.f32"} & on_floats
    return {name for name in on_floats if not EXACT_INSTRUCTION.fullmatch(name) or "ftz" in name}


@pytest.fixture
def small_kernels(tmp_path, monkeypatch):
    """The real ones take ten seconds to assemble."""
    path = tmp_path / "kernels.cu"
    path.write_text(
        "__global__ void f(float* x) { x[0] = x[1] * x[2] + x[3] / sqrtf(x[4]); x[5] *= x[6]; }"
    )
    monkeypatch.setattr(compiling, "KERNELS", path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return path


@pytest.mark.slow
def test_the_kernels_have_no_fused_or_approximate_arithmetic():
    assert inexact_instructions(compiling.ptx(H100)) == set()


@pytest.mark.parametrize(
    "option", ["--fmad=true", "--ftz=true", "--prec-div=false", "--prec-sqrt=false"]
)
def test_that_check_sees_each_kind(small_kernels, monkeypatch, option):
    assert not inexact_instructions(compiling.ptx(H100))
    others = [each for each in compiling._OPTIONS if each.split("=")[0] != option.split("=")[0]]
    monkeypatch.setattr(compiling, "_OPTIONS", (*others, option))
    assert inexact_instructions(compiling.ptx(H100))


@pytest.mark.slow
def test_the_kernels_assemble(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    code = compiling.machine_code(H100)
    assert code.startswith(b"\x7fELF") and b"draw_frames" in code and b"copy_frames" in code


def test_the_code_is_kept_until_its_file_is_damaged(small_kernels, tmp_path):
    code = compiling.machine_code(H100)
    source = small_kernels.read_text()
    small_kernels.write_text("not C++")
    assert compiling.machine_code(H100) == code

    (kept,) = (tmp_path / "cache" / "dmc2gym").iterdir()
    kept.write_bytes(kept.read_bytes()[:-1])
    with pytest.raises(GpuError, match=r"can't compile the kernels \(kernels.cu"):
        compiling.machine_code(H100)
    small_kernels.write_text(source)
    assert compiling.machine_code(H100) == code


def test_an_edit_to_the_shading_is_compiled(tmp_path, monkeypatch):
    for folder in ("flat", "shading", "gpu"):
        (tmp_path / folder).mkdir()
    monkeypatch.setattr(compiling, "SOURCE_FOLDER", tmp_path)
    before = compiling._fingerprint()
    (tmp_path / "shading" / "sky.h").write_text("// new")
    assert compiling._fingerprint() != before


def test_a_cache_that_cannot_be_written_is_only_slow(small_kernels, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(small_kernels))
    with pytest.warns(dmc2gym.SlowPathWarning, match="XDG_CACHE_HOME"):
        assert compiling.machine_code(H100).startswith(b"\x7fELF")


@pytest.mark.parametrize(("architecture", "fix"), [(35, "a newer card"), (990, "upgrade nvidia")])
def test_a_card_that_nvrtc_does_not_know(architecture, fix):
    with pytest.raises(GpuError, match=f"sm_{architecture}.*{fix}"):
        compiling.machine_code(architecture)


@pytest.mark.slow
def test_without_the_extra():
    error = run_python(f"import sys; sys.modules['cuda'] = None; {MAKE}", status=1).stderr
    assert 'pip install ".[cuda]"' in error


@pytest.mark.slow
def test_without_a_gpu():
    error = run_python(MAKE, status=1, CUDA_VISIBLE_DEVICES="").stderr
    assert re.search(r"GpuError: .*(no NVIDIA driver|no such GPU).*builtin", error)


@pytest.mark.gpu
def test_too_little_memory():
    with pytest.raises(GpuError, match="too little free memory"):
        renderer.open_gpu(0).card.allocate(1 << 50)
