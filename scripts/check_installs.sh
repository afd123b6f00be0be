#!/usr/bin/env bash
# Installs one Python's wheel from `make wheels` into a clean environment with no compiler on its
# path, and runs the main job and some tests there. Takes a Python that has the dev extra and uv,
# and the version.
set -euo pipefail
python=$(realpath --no-symlinks "$1")
cd "$(dirname "$0")/.."
root=$PWD
version=$2
wheel=$(realpath dist/*-"cp${version/./}"-*.whl)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
export PIP_QUIET=1 PIP_NO_COMPILE=0 # pip reads this backwards: it skips compiling bytecode

# The environment's own programs, and nothing else.
inside() { VIRTUAL_ENV=$work/env PATH=$work/env/bin "$@"; }

# Takes pins. They are installed first, as a researcher's are, and we must leave them alone.
install_beside() {
  inside uv pip install --quiet "$@"
  inside uv pip freeze --quiet >"$work/before"
  inside pip install "$wheel"
  inside uv pip freeze --quiet >"$work/after"
  if grep --invert-match --line-regexp --fixed-strings --file "$work/after" "$work/before"; then
    echo "Installing the wheel changed these." >&2
    exit 1
  fi
}

install_without_labmaze() {
  local command
  read -ra command < <(sed -n '/^## Python 3.13/,$p' docs/install.md | grep -m 1 '^uv pip install')
  inside "${command[@]/#./$wheel}" --quiet
}

run_the_main_job() (
  cd "$(mktemp -d -p "$work")"
  inside dmc2gym doctor
  inside dmc2gym rollout walker-walk --obs-type pixels --episode-length 20 --video video 2>errors ||
    echo "It failed." >>errors
  [ ! -s errors ] || { cat errors && exit 1; }
  "$python" "$root/scripts/check_video.py" video 21
)

run_tests() (
  inside uv pip install --quiet pytest
  cp -r tests pyproject.toml "$work"
  cd "$work"
  inside python -m pytest -q --disable-warnings "$@"
)

check_a_programs_types() (
  inside uv pip install --quiet 'numpy<2.5' # on NumPy 2.6, mypy never gets through Gymnasium 1.4
  cd "$work"
  timeout 300 "$python" -m mypy --strict --config-file= --python-executable env/bin/python \
    tests/typed_program.py
)

# As the README does. The wheels have had the full optimization.
install_the_last_commit_from_source() {
  git clone --quiet . "$work/clone"
  inside pip uninstall --yes dmc2gym
  (cd "$work/clone" && DMC2GYM_OPTIMIZATION=-O0 "$work/env/bin/pip" install .)
}

echo "The wheel for Python $version"
".venvs/tools/$version/bin/python" -m venv "$work/env"
ln -s "$("$python" -c 'import uv; print(uv.find_uv_bin())')" "$work/env/bin/uv"
quick=(-m "not slow and not gl" tests/agents tests/engine/test_threads.py tests/test_exactness.py)

case $version in
  3.10) # the nearest to DrQ-v2's versions, on which it needs no edit
    install_beside numpy==1.24.4 dm_control
    tests=(tests/agents/test_drqv2.py tests/engine/test_threads.py)
    ;;
  3.11) # TD-MPC2's
    install_beside numpy==1.24.4 dm_control==1.0.16 mujoco==3.1.2 gymnasium==0.29.1
    tests=(tests/agents)
    ;;
  3.12)
    inside pip install "$wheel"
    tests=("${quick[@]}")
    ;;
  *)
    install_without_labmaze
    tests=("${quick[@]}")
    ;;
esac
run_the_main_job
run_tests "${tests[@]}"

if [ "$version" = 3.12 ]; then
  check_a_programs_types
  install_the_last_commit_from_source
  run_the_main_job
fi
