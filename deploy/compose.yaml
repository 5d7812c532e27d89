# Prefect and MLflow on PostgreSQL, and polyscout with its schedule and dashboard.
#   POSTGRES_PASSWORD=... docker compose -f deploy/compose.yaml up
# The servers have no login, so their ports are published on loopback only.
name: polyscout

x-polyscout: &polyscout
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped

x-health: &health
  interval: 5s
  retries: 60

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: polyscout
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one of letters and digits}
      POSTGRES_DB: prefect
    configs:
      - {source: databases, target: /docker-entrypoint-initdb.d/databases.sql}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, polyscout]

  prefect:
    <<: *polyscout
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://polyscout:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
    ports: ["127.0.0.1:4200:4200"]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]

  mlflow:
    <<: *polyscout
    command: mlflow server --host 0.0.0.0 --port 5000 --workers 2 --artifacts-destination /data/artifacts
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://polyscout:${POSTGRES_PASSWORD}@postgres/mlflow
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,127.0.0.1:5000,localhost:5000
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["artifacts:/data"]
    depends_on: {postgres: {condition: service_healthy}}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:5000/health').raise_for_status()"]

  polyscout:
    <<: *polyscout
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      MLFLOW_TRACKING_URI: http://mlflow:5000
      # The addresses for the dashboard's links, as a browser on the host reaches them.
      POLYSCOUT_LINKS: '{"prefect": "http://127.0.0.1:4200", "mlflow": "http://127.0.0.1:5000"}'
    ports: ["127.0.0.1:8501:8501"]
    volumes: ["workspace:/data"]
    depends_on:
      prefect: {condition: service_healthy}
      mlflow: {condition: service_healthy}

configs:
  databases:
    content: CREATE DATABASE mlflow;

volumes:
  postgres:
  artifacts:
  workspace:
