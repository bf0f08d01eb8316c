# One drone's software, for amd64 and arm64. Build from the repository root:
#   docker build -f docker/Dockerfile -t swarm .
ARG ROS_DISTRO=jazzy

FROM ros:${ROS_DISTRO}-ros-core AS base
# numba keys its machine code on the CPU, and the one that builds the image is not the drone's.
ENV PATH=/opt/swarm/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/swarm \
    NUMBA_CPU_NAME=generic \
    OMP_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1 \
    PYTHONUNBUFFERED=1

FROM base AS build
# Ubuntu keeps only the newest version of a package, so a pinned one would soon be gone.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends binutils python3-venv \
    && rm -rf /var/lib/apt/lists/*
COPY . /src
RUN /src/docker/install.sh /src /opt/swarm

FROM base
RUN useradd --uid 1400 --user-group --groups dialout --home-dir /var/lib/swarm --create-home swarm
COPY --from=build /opt/swarm /opt/swarm
# numba reads a cache only where it could also write.
COPY --from=build --chown=1400:1400 /var/cache/swarm /var/cache/swarm
COPY docker/entrypoint.sh docker/health.py /opt/swarm/
USER 1400
WORKDIR /var/lib/swarm
STOPSIGNAL SIGINT
HEALTHCHECK --interval=60s --timeout=20s --start-period=30s --retries=2 \
    CMD ["/opt/swarm/entrypoint.sh", "nice", "python3", "/opt/swarm/health.py"]
ENTRYPOINT ["/opt/swarm/entrypoint.sh"]
