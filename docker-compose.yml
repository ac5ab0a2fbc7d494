# A fleet on one machine: see docs/operations.md. It needs PROXIUM_SECRET and POSTGRES_PASSWORD.
name: proxium

x-environment: &environment
  PROXIUM_DATABASE_URL: postgres://proxium:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32, and keep it}@postgres:5432/proxium
  PROXIUM_SECRET: ${PROXIUM_SECRET:?make one with openssl rand -hex 32, and keep it}
  PROXIUM_PREVIOUS_SECRET: ${PROXIUM_PREVIOUS_SECRET:-}
  PROXIUM_LOG_FORMAT: json

x-server-environment: &server-environment
  <<: *environment
  PROXIUM_LISTEN: 0.0.0.0:8790
  PROXIUM_ALLOW_PRIVATE_UPSTREAMS: ${PROXIUM_ALLOW_PRIVATE_UPSTREAMS:-false}

x-role: &role
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment: *environment
  depends_on:
    migrate:
      condition: service_completed_successfully
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-gateway: &gateway
  <<: *role
  command: [gateway]
  environment: *server-environment
  # 600 seconds for calls under way, and 30 to store their records and send their spans.
  stop_grace_period: 630s

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: proxium
      POSTGRES_DB: proxium
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32, and keep it}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on the Unix socket too early.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=proxium]
      interval: 2s
      timeout: 5s
      retries: 30
    restart: unless-stopped

  migrate:
    <<: *role
    command: [migrate]
    depends_on:
      postgres:
        condition: service_healthy
    restart: "no"

  gateway-1:
    <<: *gateway
    ports: ["127.0.0.1:8791:8790"]

  gateway-2:
    <<: *gateway
    ports: ["127.0.0.1:8792:8790"]

  control:
    <<: *role
    command: [control]
    environment:
      <<: *server-environment
      PROXIUM_PUBLIC_URL: ${PROXIUM_PUBLIC_URL:-http://127.0.0.1:8790}
      PROXIUM_GATEWAY_URL: ${PROXIUM_GATEWAY_URL:-http://127.0.0.1:8791}
    ports: ["127.0.0.1:8790:8790"]

  worker:
    <<: *role
    command: [worker]
    environment: *server-environment

volumes:
  postgres:
