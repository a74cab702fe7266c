# docker build -t wsbridge .
# docker build -t wsbridge:cuda --target cuda .
FROM debian:trixie-slim AS base

# tzdata-legacy has zone names such as US/Pacific. The last three packages are for microphones,
# directly or through PulseAudio or PipeWire.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3-venv tini \
        espeak-ng tzdata tzdata-legacy libasound2-plugins libportaudio2 pulseaudio-utils \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home --groups audio wsbridge \
    && install --directory --owner wsbridge --group wsbridge /data \
    && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH LANG=C.UTF-8 \
    XDG_DATA_HOME=/data WSBRIDGE_MODELS=/data/models HF_HOME=/data/models/hub \
    WSBRIDGE_HEALTH_URL=http://127.0.0.1:8099/healthz

COPY addon/requirements.lock /opt/
RUN pip install --no-cache-dir --no-deps --only-binary :all: --require-hashes \
    -r /opt/requirements.lock
COPY . /tmp/source
RUN pip install --no-cache-dir --no-deps /tmp/source && rm -r /tmp/source

WORKDIR /config
VOLUME /data
HEALTHCHECK --start-period=1m CMD ["python", "-c", \
    "import os, urllib.request as r; r.urlopen(os.environ['WSBRIDGE_HEALTH_URL'], timeout=10)"]
ENTRYPOINT ["tini", "--", "wsbridge"]
CMD ["run"]


# CTranslate2 loads cuBLAS 12, and onnxruntime-gpu loads CUDA 13 and cuDNN. PYTHONPATH gives the
# latter precedence over onnxruntime. NVIDIA's Container Toolkit provides the driver at run time.
FROM base AS cuda
COPY deploy/requirements-cuda.lock /opt/
RUN pip install --no-cache-dir --no-deps --only-binary :all: --require-hashes \
        --target /opt/cuda -r /opt/requirements-cuda.lock
ENV LD_LIBRARY_PATH=/opt/cuda/nvidia/cublas/lib:/opt/cuda/nvidia/cuda_nvrtc/lib \
    PYTHONPATH=/opt/cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000


FROM base AS cpu
USER 1000
