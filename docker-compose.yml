# Write .env first, with deploy/compose/write-env. See docs/deployment.md.
name: backscan

x-service: &service
  restart: unless-stopped
  read_only: true
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  BACKSCAN_DATABASE_URL: postgresql://backscan@postgres:5432/backscan
  PGPASSWORD: ${POSTGRES_PASSWORD:?run deploy/compose/write-env}
  BACKSCAN_BROKER_URL: redis://:${REDIS_PASSWORD:?run deploy/compose/write-env}@redis:6379/0
  BACKSCAN_CONFIG: /etc/backscan/settings/backscan.yaml

# Folders rather than files: a mounted file does not follow an editor that replaces it.
x-settings: &settings
  type: bind
  source: ${BACKSCAN_SETTINGS_FOLDER:-./deploy/compose}
  target: /etc/backscan/settings
  read_only: true
  bind: {create_host_path: false}

x-policies: &policies
  type: bind
  source: ${BACKSCAN_POLICY_FOLDER:-./examples/policies}
  target: /etc/backscan/policies
  read_only: true
  bind: {create_host_path: false}

x-healthcheck: &healthcheck
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 60s

x-backscan: &backscan
  <<: *service
  image: backscan
  pull_policy: never
  # The owner of the mounted files, since a kubeconfig is readable by nobody else.
  user: ${BACKSCAN_USER:-10001:10001}
  cap_drop: [ALL]
  tmpfs: [/tmp]
  volumes: [*settings, *policies]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  healthcheck:
    <<: *healthcheck
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9100/readyz')"]

services:
  redis:
    <<: *service
    image: redis:8
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}", --appendonly, "yes"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *healthcheck
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

  postgres:
    <<: *service
    image: postgres:18
    environment:
      POSTGRES_USER: backscan
      POSTGRES_DB: backscan
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5432}:5432"]
    volumes: ["postgres:/var/lib/postgresql"]
    tmpfs: [/tmp, /var/run/postgresql]
    shm_size: 256mb
    healthcheck:
      <<: *healthcheck
      # Over TCP, which the image's temporary first-start server does not offer.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, backscan]

  scheduler:
    <<: *backscan
    command: [scheduler, --listen, "0.0.0.0:9100"]
    environment: *environment

  worker:
    <<: *backscan
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [worker, --concurrency, "${BACKSCAN_CONCURRENCY:-2}", --listen, "0.0.0.0:9100"]
    scale: 2
    stop_grace_period: 2m
    environment:
      <<: *environment
      KUBECONFIG: /etc/backscan/kubeconfig
    volumes:
      - *settings
      - *policies
      - type: bind
        source: ${BACKSCAN_KUBECONFIG:?run deploy/compose/write-env}
        target: /etc/backscan/kubeconfig
        read_only: true
        bind: {create_host_path: false}

  dashboard:
    <<: *backscan
    command: [dashboard, --host, 0.0.0.0, --port, "8080"]
    environment:
      <<: *environment
      BACKSCAN_DASHBOARD_TOKEN: ${BACKSCAN_DASHBOARD_TOKEN:?run deploy/compose/write-env}
    ports: ["127.0.0.1:${DASHBOARD_PORT:-8080}:8080"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/healthz')"]

volumes:
  postgres:
  redis:
