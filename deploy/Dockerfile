# From the repository's root: docker build -f deploy/Dockerfile -t backscan .
FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY requirements.txt ./
RUN python -m venv /opt/backscan
RUN /opt/backscan/bin/pip install --no-deps -r requirements.txt
COPY LICENSE README.md pyproject.toml ./
COPY backscan backscan
COPY models models
COPY tasks tasks
COPY worker worker
RUN /opt/backscan/bin/pip install --no-deps . && /opt/backscan/bin/pip check

FROM python:3.11-slim
RUN groupadd --gid 10001 backscan && useradd --uid 10001 --gid 10001 --home-dir /tmp backscan
COPY --from=build /opt/backscan /opt/backscan
# Only /tmp needs to be writable.
ENV PATH=/opt/backscan/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
ENTRYPOINT ["backscan"]
CMD ["--help"]
