#!/usr/bin/env bash
# Builds the sdist, and from it a manylinux wheel for each Python, into dist/. Takes a Python that
# has uv, and the versions. Needs micromamba on Linux, which fetches those Pythons and a compiler
# that targets an old glibc. They stay in .venvs/tools.
set -euo pipefail
python=$(realpath --no-symlinks "$1")
cd "$(dirname "$0")/.."
tools=$PWD/.venvs/tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
machine=$(uname -m)
platform=linux-${machine#x86_}
glibc=2.17 # the oldest that MuJoCo's own wheels run on

if ! command -v micromamba >/dev/null; then
  echo "Building the wheels needs micromamba: https://mamba.readthedocs.io" >&2
  exit 1
fi

# Takes a name and packages.
fetch() {
  [ ! -f "$tools/$1/.fetched" ] || return 0
  rm -rf "${tools:?}/$1"
  micromamba create --quiet --yes --root-prefix "$tools/cache" --prefix "$tools/$1" \
    --override-channels --channel conda-forge "${@:2}"
  touch "$tools/$1/.fetched"
}

fetch compiler "gxx_impl_$platform=12" "sysroot_$platform=$glibc" ccache patchelf
export PATH=$tools/compiler/bin:$PATH

# With the same flags for each Python, ccache compiles once whatever doesn't include Python.h.
compiler=$machine-conda-linux-gnu-g++
export CCACHE_DIR=$tools/ccache CC="ccache $compiler" CXX="ccache $compiler"
export CFLAGS=-DNDEBUG CXXFLAGS=-DNDEBUG DMC2GYM_MUST_COMPILE=1
# An old system's libstdc++ is too old, so each extension has a private copy.
export LDSHARED="$compiler -shared" LDCXXSHARED="$compiler -shared"
export LDFLAGS="-s -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL"

# From a copy, since setuptools writes beside the sources while other checks read them.
rm -rf dist
cp -r dmc2gym setup.* pyproject.toml MANIFEST.in README.md LICENSE "$work"
"$python" -m uv build --quiet --sdist --python "$python" --out-dir dist "$work"
for version in "${@:2}"; do
  fetch "$version" "python=$version"
  # Build tools that stay in one place let ccache serve the next `make wheels` too.
  target=(--quiet --python "$tools/$version/bin/python")
  "$python" -m uv pip install "${target[@]}" pybind11 setuptools
  "$python" -m uv build "${target[@]}" --wheel --no-build-isolation --out-dir "$work" dist/*.tar.gz
done
# It refuses a wheel that needs more of the system than the tag allows.
"$python" -m uv tool run --quiet --python "$python" auditwheel repair --only-plat \
  --plat "manylinux_${glibc/./_}_$machine" --wheel-dir dist "$work"/*.whl 2>"$work/log" ||
  { cat "$work/log" >&2 && exit 1; }
ls dist
