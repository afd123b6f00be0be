# From the repository's root:  docker build -f docker/Dockerfile -t dmc2gym .

# Debian or Ubuntu, with Python 3.10 to 3.12 as its python3.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates g++ python3-dev python3-venv
ARG EXTRAS=onnx,parquet,plot
COPY setup.cfg setup.py pyproject.toml MANIFEST.in README.md LICENSE /source/
COPY dmc2gym /source/dmc2gym
# Behind a proxy with its own certificates, give them as the secret "certificates".
RUN --mount=type=secret,id=certificates \
    if [ -s /run/secrets/certificates ]; then export PIP_CERT=/run/secrets/certificates; fi \
    && python3 -m venv /opt/dmc2gym \
    && DMC2GYM_MUST_COMPILE=1 /opt/dmc2gym/bin/pip install --no-cache-dir "/source[${EXTRAS}]" \
    && /opt/dmc2gym/bin/dmc2gym doctor

FROM ${BASE}
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates libegl1 libgl1-mesa-dri libopengl0 python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --non-unique --create-home dmc2gym \
    && install -d -o dmc2gym /work
COPY --from=build /opt/dmc2gym /opt/dmc2gym
# With these two, the NVIDIA runtime mounts its EGL driver and EGL finds it.
COPY docker/10_nvidia.json /usr/share/glvnd/egl_vendor.d/
ENV NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility
ENV PATH=/opt/dmc2gym/bin:$PATH
USER dmc2gym
WORKDIR /work
ENTRYPOINT ["dmc2gym"]
CMD ["--help"]
