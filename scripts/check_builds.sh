#!/usr/bin/env bash
# Builds the package another way, in .venvs/builds, and tests it there. Takes a Python that has the
# test dependencies and uv, and the way: plain, address or thread. Needs GCC on Linux.
set -euo pipefail
python=$(realpath --no-symlinks "$1")
cd "$(dirname "$0")/.."
root=$PWD
folder=$root/.venvs/builds/$2

# Installs a copy of the sources, with the tests beside it, and goes there.
install_copy() {
  rm -rf "$folder"
  mkdir -p "$folder/source"
  tar --create --exclude='*.so' --exclude=__pycache__ dmc2gym setup.* pyproject.toml MANIFEST.in \
    README.md LICENSE | tar --extract --directory "$folder/source"
  "$python" -m uv pip install --quiet --python "$python" --no-deps --target "$folder" "$folder/source"
  cp -r tests pyproject.toml "$folder"
  cd "$folder"
  export PYTHONPATH=$folder # for the processes that the tests start
}

# Takes the runtime's short name, and the compiler's flags.
install_sanitized() {
  DMC2GYM_MUST_COMPILE=1 DMC2GYM_OPTIMIZATION=-O1 CFLAGS=$2 CXXFLAGS=$2 LDFLAGS=$2 install_copy
  for extension in dmc2gym/*/*/*.so; do grep -q "__$1_" "$extension"; done
  # Python wasn't built with the runtime, which must still be the first library to load.
  runtime="$(g++ -print-file-name="lib$1.so") $(g++ -print-file-name=libstdc++.so)"
}

# GCC's runtimes want their memory at fixed addresses, which a new kernel's random layout can take.
run_sanitized() {
  setarch --addr-no-randomize env LD_PRELOAD="$runtime" \
    "$python" -m pytest -q --capture=sys -m "not slow and not gl" "$@"
}

case $2 in
  plain)
    echo "Without a compiler"
    CC=false CXX=false install_copy
    "$python" -m pytest -q tests/rendering/without_extension.py
    ;;
  address)
    echo "Under AddressSanitizer and UBSan"
    install_sanitized asan \
      "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
    ASAN_OPTIONS=detect_leaks=0 run_sanitized \
      tests/rendering/test_{kernel,batch_drawer}.py tests/sim/test_compiled.py \
      tests/engine/test_{native,threads}.py
    ;;
  thread)
    echo "Under ThreadSanitizer"
    install_sanitized tsan "-fsanitize=thread -g1"
    TSAN_OPTIONS="halt_on_error=1 suppressions=$root/scripts/not_races.txt" run_sanitized \
      tests/engine/test_{native,threads}.py tests/envs/test_pool.py tests/rendering/test_batch_drawer.py \
      -k "not dog and not sleeping" # these spend long in MuJoCo, which isn't instrumented
    ;;
  *)
    echo "Unknown build '$2'. Choose from: plain, address, thread." >&2
    exit 2
    ;;
esac
