# Two images from one recipe: `--target cpu` and `--target cuda`. Build from the repository's root.
FROM python:3.11.13-slim-bookworm AS base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home nesydrop \
    && install --directory --owner nesydrop /workspace /workspace/.nesydrop /airflow /airflow/logs

FROM base AS cpu-packages
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV VIRTUAL_ENV=/opt/venv UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1
RUN pip install --no-cache-dir uv==0.14.0 && uv venv "$VIRTUAL_ENV"
COPY requirements.lock /source/
WORKDIR /source
RUN uv pip install --no-deps --index-url "$TORCH_INDEX" torch==2.13.0
COPY . /source
RUN uv pip install --constraints requirements.lock ".[cluster,evaluate,explain,ingest]"

# These builds of torch bring the CUDA libraries with them. The host supplies only the driver: 580 or later
# for PyPI's. For an older one, name an index such as https://download.pytorch.org/whl/cu126.
FROM cpu-packages AS cuda-packages
ARG CUDA_INDEX=https://pypi.org/simple
RUN uv pip install --index-url "$CUDA_INDEX" --reinstall-package torch torch==2.13.0

FROM base AS runtime
ENV PATH=/opt/venv/bin:$PATH AIRFLOW_HOME=/airflow
WORKDIR /workspace
USER 10001
CMD ["nesydrop", "--help"]

FROM runtime AS cuda
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=cuda-packages /opt/venv /opt/venv
RUN nesydrop init /workspace

FROM runtime AS cpu
COPY --from=cpu-packages /opt/venv /opt/venv
RUN nesydrop init /workspace
