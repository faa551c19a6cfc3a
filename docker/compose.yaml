# Run docker/write-secrets first. docs/deployment.md describes the stack and its variables.
# `make test-services` runs these same commands and environments as plain processes.
name: nesydrop

x-service: &service
  restart: unless-stopped
  init: true

x-postgres-client: &postgres-client
  PGHOST: postgres
  PGPORT: "5432"
  PGUSER: nesydrop
  PGPASSWORD: ${POSTGRES_PASSWORD:?run docker/write-secrets}

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?run docker/write-secrets}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run docker/write-secrets}

x-s3-client: &s3-client
  <<: *s3-keys
  AWS_ENDPOINT_URL: ${S3_ENDPOINT:-http://s3:8333}
  AWS_DEFAULT_REGION: ${S3_REGION:-us-east-1}
  AWS_EC2_METADATA_DISABLED: "true"

x-airflow-environment: &airflow-environment
  <<: [*postgres-client, *s3-client]
  AIRFLOW__API__BASE_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
  AIRFLOW__API__SECRET_KEY: ${SIGNING_KEY:?run docker/write-secrets}
  AIRFLOW__API_AUTH__JWT_SECRET: ${SIGNING_KEY:?run docker/write-secrets}
  AIRFLOW__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run docker/write-secrets}@redis:6379/0
  # Redis hands a task to a second worker after this many seconds, so it must outlast training.
  AIRFLOW__CELERY_BROKER_TRANSPORT_OPTIONS__VISIBILITY_TIMEOUT: "86400"
  AIRFLOW__CELERY__SYNC_PARALLELISM: "1"
  AIRFLOW__CORE__DAGS_FOLDER: /workspace/dags
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow:8080/execution/
  AIRFLOW__CORE__EXECUTOR: CeleryExecutor
  AIRFLOW__CORE__FERNET_KEY: ${FERNET_KEY:?run docker/write-secrets}
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__PLUGINS_FOLDER: /workspace/plugins
  AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: "300"
  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2:///airflow
  AIRFLOW__LOGGING__BASE_LOG_FOLDER: /airflow/logs
  AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT: "60"
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_TRACKING_URI: http://mlflow:5000
  MLFLOW_TRACKING_USERNAME: admin
  MLFLOW_TRACKING_PASSWORD: ${ADMIN_PASSWORD:?run docker/write-secrets}
  NESYDROP_DROP: ${NESYDROP_DROP:-s3://${S3_BUCKET:-nesydrop}/drop}
  NESYDROP_MLFLOW_URL: http://127.0.0.1:${MLFLOW_PORT:-5000}
  NESYDROP_STORE: s3://${S3_BUCKET:-nesydrop}/store
  NESYDROP_STORE_URL: ${NESYDROP_STORE_URL:-http://127.0.0.1:${AIRFLOW_PORT:-8080}/nesydrop}
  NESYDROP_WEBHOOK_URL: ${NESYDROP_WEBHOOK_URL:-}

x-cpu-image: &cpu-image
  build: {context: .., dockerfile: docker/Dockerfile, target: cpu}

x-airflow: &airflow
  <<: [*service, *cpu-image]
  environment: *airflow-environment
  volumes:
    - ${WORKSPACE:-..}/params.yaml:/workspace/params.yaml:ro
    - ${WORKSPACE:-..}/dags:/workspace/dags:ro
    - ${WORKSPACE:-..}/expectations:/workspace/expectations:ro
    - task-logs:/airflow/logs
  depends_on:
    migrate: {condition: service_completed_successfully}
    bucket: {condition: service_completed_successfully}
    redis: {condition: service_started}

x-rclone: &rclone
  image: rclone/rclone:1.73.3
  environment: &rclone-environment
    <<: *s3-client
    RCLONE_CONFIG_STORE_TYPE: s3
    RCLONE_CONFIG_STORE_PROVIDER: Other
    RCLONE_CONFIG_STORE_ENV_AUTH: "true"
    RCLONE_CONFIG_STORE_ENDPOINT: ${S3_ENDPOINT:-http://s3:8333}
    RCLONE_CONFIG_STORE_REGION: ${S3_REGION:-us-east-1}
  depends_on: [s3]

services:
  postgres:
    <<: *service
    image: postgres:18.1
    environment:
      POSTGRES_DB: airflow
      POSTGRES_USER: nesydrop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/write-secrets}
    volumes:
      - postgres:/var/lib/postgresql
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, nesydrop, --dbname, airflow]
      interval: 5s
      retries: 20

  redis:
    <<: *service
    image: redis:8.2.2
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run docker/write-secrets}"]

  s3:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    # The filer serves objects without credentials, so it stays on the container's loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -master.volumeSizeLimitMB=1024 -volume.max=0 -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0
    environment: *s3-keys
    volumes: [s3:/data]

  bucket:
    <<: *rclone
    # A bucket that is there already needs no permission to create one.
    entrypoint: [sh, -c]
    command:
      - >-
        rclone lsd --low-level-retries=1 --retries=1 "store:${S3_BUCKET:-nesydrop}"
        || rclone mkdir --retries=30 --retries-sleep=1s "store:${S3_BUCKET:-nesydrop}"

  # Copies drops in and reports out: docker compose run --rm files ls store:nesydrop
  files:
    <<: *rclone
    profiles: [tools]
    environment:
      <<: *rclone-environment
      RCLONE_CONFIG_STORE_NO_CHECK_BUCKET: "true"
      # Oldest first and one at a time, so that a drop's _SUCCESS arrives after its tables.
      RCLONE_CHECK_FIRST: "true"
      RCLONE_ORDER_BY: modtime,ascending
      RCLONE_TRANSFERS: "1"

  mlflow:
    <<: [*service, *cpu-image]
    command: >-
      mlflow server --app-name basic-auth --host 0.0.0.0 --port 5000 --workers 1
      --allowed-hosts mlflow:5000,127.0.0.1:*,localhost:*
      --backend-store-uri postgresql+psycopg2:///mlflow
      --artifacts-destination s3://${S3_BUCKET:-nesydrop}/mlflow
    environment:
      <<: [*postgres-client, *s3-client]
      MLFLOW_AUTH_ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run docker/write-secrets}
      MLFLOW_AUTH_CONFIG_PATH: /etc/mlflow_auth.ini
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_ENABLE_AI_GATEWAY: "false"
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${SIGNING_KEY:?run docker/write-secrets}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    volumes: [./mlflow_auth.ini:/etc/mlflow_auth.ini:ro]
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]
    depends_on:
      postgres: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}

  migrate:
    <<: *airflow
    command: airflow db migrate
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  airflow:
    <<: *airflow
    command:
      - sh
      - -c
      - >-
        printf '{"admin": "%s"}' "$$ADMIN_PASSWORD" > "$$AIRFLOW_HOME/simple_auth_manager_passwords.json.generated"
        && exec airflow api-server --host 0.0.0.0 --port 8080
    environment:
      <<: *airflow-environment
      ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run docker/write-secrets}
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]

  dag-processor:
    <<: *airflow
    command: airflow dag-processor

  scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs

  # With the `gpu` profile, set WORKER_QUEUES=default so that this worker leaves training alone.
  worker:
    <<: *airflow
    command: >-
      airflow celery worker --skip-serve-logs --without-mingle --without-gossip --celery-hostname default@%h
      --queues ${WORKER_QUEUES:-default,gpu} --concurrency ${WORKER_SLOTS:-2}
    environment:
      <<: *airflow-environment
      # Tasks are forked from the worker, so what it imports once no task imports again.
      AIRFLOW__CELERY__EXTRA_CELERY_CONFIG: >-
        {"imports": ["nesydrop.pipeline.cohort_night", "nesydrop.services.mlflow.tracking"]}
      OMP_WAIT_POLICY: PASSIVE
    stop_grace_period: 5m

  gpu-worker:
    <<: *airflow
    profiles: [gpu]
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cuda
      args: {CUDA_INDEX: "${CUDA_INDEX:-https://pypi.org/simple}"}
    environment:
      <<: *airflow-environment
      NESYDROP_DEVICE: ${GPU_WORKER_DEVICE:-cuda}
    command: >-
      airflow celery worker --skip-serve-logs --without-mingle --without-gossip --celery-hostname gpu@%h
      --queues gpu --concurrency 1
    stop_grace_period: 5m
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

volumes:
  postgres:
  s3:
  task-logs:
