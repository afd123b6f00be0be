#!/usr/bin/env bash
# Installs the package in each way that the docs give, with plain pip, into clean environments away
# from the checkout, and runs the main job in each. Takes a Python that has the dev extra and uv.
# What is checked is the last commit.
set -euo pipefail
python=$(realpath --no-symlinks "$1")
cd "$(dirname "$0")/.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PIP_NO_COMPILE=0 # pip reads this backwards: it skips compiling bytecode

find_python() {
  local pyenv_pythons=("${PYENV_ROOT:-$HOME/.pyenv}/versions/$1".*/bin/python)
  if [ -x "${pyenv_pythons[-1]}" ]; then
    echo "${pyenv_pythons[-1]}"
  else
    "$python" -m uv python find --system "$1" ||
      { "$python" -m uv python install --no-bin "$1" >&2 && "$python" -m uv python find --system "$1"; }
  fi
}

# Takes a name, a Python version, and the command that installs.
check() {
  echo "Installing from $1 on Python $2"
  "$(find_python "$2")" -m venv "$work/env"
  (
    export PATH=$work/env/bin:$PATH PIP_QUIET=1
    "${@:3}"
    cd "$work/env"
    dmc2gym doctor
    dmc2gym rollout walker-walk --obs-type pixels --episode-length 20 --video video 2>errors
    [ ! -s errors ] || { cat errors && exit 1; }
    "$python" "$root/scripts/check_video.py" video 21
  )
  rm -rf "${work:?}/env"
}

install_the_wheel_and_check_its_types() {
  pip install "$work"/dist/*.whl
  cp tests/typed_program.py "$work/env"
  (cd "$work/env" && "$python" -m mypy --strict --python-executable bin/python typed_program.py)
}

follow_the_recipe_for_3_13() {
  cd "$work/clone"
  sed -n '/^## Python 3.13/,/^## [^P]/p' docs/install.md | grep '^pip install' >recipe.sh
  bash -e recipe.sh
}

git clone --quiet "$root" "$work/clone"
# The wheel is built from the sdist, which shows that the sdist is whole.
"$python" -m uv build --quiet --python "$python" --out-dir "$work/dist" "$work/clone"
this_version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')

check wheel "$this_version" install_the_wheel_and_check_its_types
export DMC2GYM_OPTIMIZATION=-O0 # the wheel has been built as users build it
check sdist 3.12 pip install "$work"/dist/*.tar.gz
check git 3.11 pip install "git+file://$work/clone"
check clone 3.13 follow_the_recipe_for_3_13
