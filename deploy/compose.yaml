# A scheduler and workers that speak mutual TLS, the nightly job, and the desk. docs/operations.md has the steps.
#
#     docker compose up --detach --scale worker=4
#     docker compose run --rm nightly
#     docker compose up --detach desk
name: melscreen

x-container: &container
  image: melscreen:0.2.0
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [cluster]
  environment:
    DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION: "True"

x-data: &data
  type: bind
  source: ${MELSCREEN_VOLUME:-./data}
  target: /data

services:
  scheduler:
    <<: *container
    build: {context: .., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    # Dask serves HTTP even with no dashboard, and without TLS, so that stays on loopback.
    command: >-
      dask scheduler --protocol tls --interface eth0 --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /certs/ca.pem
      --tls-cert /certs/scheduler.pem --tls-key /certs/scheduler.key
    secrets:
      - &ca {source: ca, target: /certs/ca.pem}
      - {source: scheduler-cert, target: /certs/scheduler.pem}
      - {source: scheduler-key, target: /certs/scheduler.key}

  worker:
    <<: *container
    depends_on: [scheduler]
    restart: unless-stopped
    # Dask would count mapped shards as used memory, and pause. The container's limit does not.
    command: >-
      dask worker tls://scheduler:8786 --interface eth0 --nthreads 1 --memory-limit 0
      --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /certs/ca.pem
      --tls-cert /certs/worker.pem --tls-key /certs/worker.key
    deploy:
      replicas: 2
      resources:
        limits: {memory: 4g}
    volumes: [*data]
    secrets:
      - *ca
      - {source: worker-cert, target: /certs/worker.pem}
      - {source: worker-key, target: /certs/worker.key}

  nightly:
    <<: *container
    profiles: [job]
    depends_on: [worker]
    command: melscreen run /etc/melscreen/nightly.toml
    volumes:
      - *data
      - ./nightly.toml:/etc/melscreen/nightly.toml:ro
    secrets:
      - *ca
      - {source: client-cert, target: /certs/client.pem}
      - {source: client-key, target: /certs/client.key}

  # It has no key to the cluster, and is not on its network.
  desk:
    <<: *container
    profiles: [desk]
    restart: unless-stopped
    networks: [desk]
    command: >-
      melscreen serve /data/catalog --nights /data/results --host 0.0.0.0 --url ${MELSCREEN_URL:-https://localhost:8765}
      --tls-cert /certs/desk.pem --tls-key /certs/desk.key
    ports: ["${MELSCREEN_PUBLISH:-127.0.0.1:8765}:8765"]
    stop_grace_period: 15s
    deploy:
      resources:
        limits: {memory: 6g}
    volumes: [*data]
    secrets:
      - {source: desk-cert, target: /certs/desk.pem}
      - {source: desk-key, target: /certs/desk.key}

# The cluster publishes no port, and its containers reach nothing but each other.
networks:
  cluster: {internal: true}
  desk: {}

secrets:
  ca: {file: certs/ca.pem}
  scheduler-cert: {file: certs/scheduler.pem}
  scheduler-key: {file: certs/scheduler.key}
  worker-cert: {file: certs/worker.pem}
  worker-key: {file: certs/worker.key}
  client-cert: {file: certs/client.pem}
  client-key: {file: certs/client.key}
  desk-cert: {file: certs/desk.pem}
  desk-key: {file: certs/desk.key}
