#!/usr/bin/env bash
# Builds the package two more ways, away from the checkout, and tests each. Takes a Python that has
# the test dependencies. Needs GCC on Linux.
set -euo pipefail
python=$(realpath --no-symlinks "$1")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Installs a copy of the sources, with the tests beside it, into $work/$1.
install_copy() {
  mkdir "$work/$1-source"
  tar --create --exclude='*.so' --exclude=__pycache__ dmc2gym setup.* pyproject.toml MANIFEST.in \
    README.md LICENSE | tar --extract --directory "$work/$1-source"
  "$python" -m pip install --quiet --no-compile --no-deps --target "$work/$1" "$work/$1-source"
  cp -r tests pyproject.toml "$work/$1"
}

echo "Without a compiler"
CC=false CXX=false install_copy plain
(cd "$work/plain" && "$python" -m pytest -q tests/rendering/without_extension.py)

echo "Under AddressSanitizer and UBSan"
flags="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
DMC2GYM_OPTIMIZATION=-O1 CFLAGS=$flags CXXFLAGS=$flags LDFLAGS=$flags install_copy sanitized
cd "$work/sanitized"
grep -q __asan_report dmc2gym/rendering/builtin/_kernel*.so
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0 "$python" -m pytest -q --capture=sys \
  tests/rendering/test_{kernel,batch_drawer}.py tests/sim/test_compiled.py -m "not slow"
