# From the repository's root:
#   docker build --file docker/Dockerfile --target cpu --tag arena .
#   docker build --file docker/Dockerfile --target cuda --tag arena:cuda .

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/arena/bin:$PATH \
    PIP_NO_CACHE_DIR=1 \
    PYTHONUNBUFFERED=1 \
    ARENA_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/cache/numba
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 arena \
    && install --directory --owner arena --group arena /data /blobs \
    && python -m venv /opt/arena
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["tini", "--", "arena"]
CMD ["serve", "--host", "0.0.0.0"]

# PyPI's torch for Linux brings its own CUDA libraries; the host supplies only the driver.
FROM base AS cuda
RUN --mount=source=constraints.txt,target=/constraints.txt \
    pip install --constraint /constraints.txt torch
# The two builds of ONNX Runtime share one folder, so the one for CPUs must go first.
RUN --mount=target=/source \
    pip install --constraint /source/constraints.txt "/source[parquet]" \
    && pip uninstall --yes onnxruntime \
    && pip install "onnxruntime-gpu>=1.32,<2"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER arena

FROM base AS cpu
RUN --mount=source=constraints.txt,target=/constraints.txt \
    pip install --no-deps --constraint /constraints.txt \
        --index-url https://download.pytorch.org/whl/cpu torch
RUN --mount=target=/source \
    pip install --constraint /source/constraints.txt "/source[parquet]"
USER arena
