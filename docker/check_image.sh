#!/usr/bin/env bash
# Builds the image, records a pixel rollout in it and decodes the video. Takes a Python that has the
# package. Without a Docker engine it needs root, buildah and debootstrap, and pulls no image.
set -euo pipefail
python=$(realpath --no-symlinks "$1")
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
install -d -m 777 "$work/out"
image=localhost/dmc2gym-check
build=(--file docker/Dockerfile --tag "$image" --quiet)
certificates=${PIP_CERT:-${SSL_CERT_FILE:-}}
[ -z "$certificates" ] || build+=(--secret "id=certificates,src=$certificates")

if docker info >/dev/null 2>&1; then
  docker build "${build[@]}" .
  entry_point=$(docker inspect --format '{{.Config.Entrypoint}}' "$image")
  inside() { docker run --rm --volume "$work/out:/work" --entrypoint "$1" "$image" "${@:2}"; }
else
  lacking=()
  for tool in buildah debootstrap; do
    command -v "$tool" >/dev/null || lacking+=("$tool")
  done
  [ "$(id -u)" = 0 ] || lacking+=("root")
  if [ ${#lacking[@]} -gt 0 ]; then
    echo "No Docker engine answers, and the check without one lacks: ${lacking[*]}." >&2
    echo "Install and start Docker, or run as root after: apt-get install buildah debootstrap" >&2
    exit 1
  fi
  export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs
  buildah() { command buildah --root "$work/storage" --runroot "$work/run" "$@"; }
  debootstrap --variant=minbase bookworm "$work/base" >/dev/null
  empty=$(buildah from scratch)
  buildah add --quiet "$empty" "$work/base" /
  buildah commit --quiet --rm "$empty" localhost/base >/dev/null
  buildah build --pull-never --build-arg BASE=localhost/base "${build[@]}" . >"$work/log" 2>&1 ||
    { tail -n 40 "$work/log" && exit 1; }
  entry_point=$(buildah inspect --format '{{.OCIv1.Config.Entrypoint}}' "$image")
  container=$(buildah from --pull-never "$image")
  inside() { buildah run --volume "$work/out:/work" "$container" -- "$@"; }
fi

expect() { [ "$2" = "$3" ] || { echo "The image's $1 should be '$3', but is '$2'." >&2 && exit 1; }; }
expect "entry point" "$entry_point" "[dmc2gym]"
expect user "$(inside id -u)" 1000
expect "list of compilers" "$(inside sh -c 'ls /usr/bin | grep -Ex "cc|gcc.*|g\+\+.*|clang.*" || true')" ""
inside dmc2gym doctor
rollout=(dmc2gym rollout walker-walk --obs-type pixels --episode-length 20 --video .)
for renderer in auto gl; do
  inside "${rollout[@]}" --renderer "$renderer"
  "$python" scripts/check_video.py "$work/out" 21
  rm -f "$work"/out/*.mp4
done
