#!/usr/bin/env bash
# Builds .venvs/NAME, one of the environments that the frameworks' pins keep apart. Takes a Python
# that has pip and uv, and NAME. The package itself is the checkout, with the extension built there.
set -euo pipefail
python=$(realpath --no-symlinks "$1")
cd "$(dirname "$0")/.."
venv=.venvs/$2
wheels=.venvs/wheels
torch=torch==2.13.0

install() { "$python" -m uv pip install --quiet --python "$venv" "$@"; }
install_with_torch() {
  # pip fetches it, so that its settings can choose a CPU build.
  flock .venvs "$python" -m pip download --quiet --no-deps --dest "$wheels" "$torch"
  install --find-links "$wheels" "$torch" "$@"
}
override() { printf '%s\n' "$@" >"$venv/overrides.txt"; }

base=$python
[ "$2" != jax ] || base=.venvs/tools/3.12/bin/python # the newest JAX has left 3.11
"$python" -m uv venv --quiet --clear --python "$base" "$venv"
ours=(--requirements setup.cfg --extra test --overrides "$venv/overrides.txt")
override ""
case $2 in
  torch)
    install_with_torch "${ours[@]}" --extra={onnx,parquet,plot,rltools,rsl-rl,sb3,tensorboard,tianshou,torchrl} onnxscript gym==0.26.2
    ;;
  ding) # also the oldest NumPy that the package supports
    override setuptools==66.1.1 # DI-engine's cap, which is below PyTorch's floor
    install_with_torch "${ours[@]}" --extra={ding,onnx,parquet} onnx \
      'numpy==1.26.*' gymnasium==1.2.2 'pyarrow==17.*' # the newest pyarrow needs NumPy 2
    ;;
  ray)
    # Ray is held to the version whose start-up scripts/local_ray.py keeps on this machine.
    install_with_torch "${ours[@]}" --extra={minari,onnx,rllib} onnx 'ray==2.61.*'
    ;;
  tensorforce)
    override 'numpy==1.26.*' 'typing-extensions>=4.12' 'jax; python_version < "3"'
    install "${ours[@]}" tensorflow-cpu==2.12.1 h5py matplotlib msgpack msgpack-numpy tqdm
    install --no-deps tensorforce==0.6.5
    # gym 0.21's metadata is invalid, and only tools this old overlook it.
    install pip==24.0 setuptools==65.5.0 wheel==0.38.4
    "$venv/bin/python" -m pip install --quiet --no-build-isolation --no-deps gym==0.21.0
    ;;
  jax)
    install "${ours[@]}" --extra=jax optax
    # The checkout gets this Python's extensions from its wheel, and keeps them beside its own.
    "$python" - dist/*-cp312-*.whl <<'END'
import sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as wheel:
    wheel.extractall(members=[name for name in wheel.namelist() if name.endswith(".so")])
END
    ;;
  jax-oldest)
    install "${ours[@]}" --extra=jax jax==0.6.2
    ;;
  pinned) # as TD-MPC2 and CleanRL pin them
    install "${ours[@]}" --extra=parquet gymnasium==0.29.1 shimmy==1.1.0
    ;;
  *)
    echo "Unknown environment '$2'. Choose from: torch, ding, ray, tensorforce, jax, jax-oldest, pinned." >&2
    exit 2
    ;;
esac
pwd >"$("$venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')/dmc2gym.pth"
