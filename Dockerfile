FROM python:3.11-slim AS build

# PyTorch's CPU build, which is a tenth of the size. docker-compose.gpu.yml empties this, for PyPI's CUDA build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python -m venv /opt/askwell
ENV PATH=/opt/askwell/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY constraints.txt .
RUN pip install --constraint constraints.txt ${TORCH_INDEX:+--extra-index-url $TORCH_INDEX} torch
COPY . .
RUN pip install --constraint constraints.txt '.[oidc]'

FROM python:3.11-slim

COPY --from=build /opt/askwell /opt/askwell
RUN useradd --uid 10001 --create-home askwell && install -d -o askwell -g askwell /data /models /backups
USER 10001
ENV PATH=/opt/askwell/bin:$PATH ASKWELL_DATA_DIR=/data HF_HOME=/models PYTHONUNBUFFERED=1
VOLUME /data /models
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz', timeout=5)"]
CMD ["askwell", "up", "--host", "0.0.0.0"]
