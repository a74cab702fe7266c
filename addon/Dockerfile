# Home Assistant builds this on the user's machine, with this directory as the build context.
# Debian, because the model's runtimes have no wheels for Alpine.
FROM debian:trixie-slim

# The Supervisor sets TZ, possibly to a name such as US/Pacific, which is in tzdata-legacy.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3-venv \
        espeak-ng tzdata tzdata-legacy libasound2-plugins libportaudio2 pulseaudio-utils \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home wsbridge \
    && python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PYTHONPATH=/opt/app LANG=C.UTF-8

WORKDIR /opt/app
COPY requirements.lock ./
RUN pip install --no-cache-dir --no-deps --only-binary :all: --require-hashes -r requirements.lock
COPY run.sh ./
COPY wsbridge wsbridge
RUN python -m compileall -q wsbridge

ENTRYPOINT ["/opt/app/run.sh"]
