# The layout of `picket up` in containers: three sentinels, and three shards with a replica each.
#
#   docker compose up --build --wait
#   docker compose exec sentinel-1 cat /credentials/token    # for the dashboard, at http://127.0.0.1:8500
#   REDISCLI_AUTH=$(docker compose exec -T sentinel-1 cat /credentials/password) redis-cli -c -p 7000
#
# A node announces one address to its peers and its clients alike. So all services share one network namespace and
# announce 127.0.0.1, which also works from the host because each port is published under its own number.
name: picket

x-container: &container
  image: picket:local
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-server: &server
  <<: *container
  network_mode: service:network
  restart: unless-stopped
  stop_grace_period: 30s

x-sentinel: &sentinel
  <<: *server
  environment:
    PICKET_SECRET_FILE: /credentials/secret
    PICKET_PASSWORD_FILE: /credentials/password
    PICKET_TOKEN_FILE: /credentials/token
  depends_on:
    credentials: { condition: service_completed_successfully }

x-node: &node
  <<: *server
  environment:
    PICKET_SECRET_FILE: /credentials/secret
    PICKET_PASSWORD_FILE: /credentials/password
  # `up --wait` takes a finished one-shot service for a failure unless something waits for it to finish.
  depends_on:
    declare: { condition: service_completed_successfully }

x-healthcheck: &healthcheck
  interval: 5s
  timeout: 5s
  retries: 3
  start_period: 60s

services:
  # Owns the namespace and does nothing else, so that any server can be killed without taking the others' network.
  network:
    <<: *container
    build: { context: ., dockerfile: deploy/Dockerfile }
    pull_policy: build
    command: sleep infinity
    restart: unless-stopped
    ports:
      - 127.0.0.1:7000-7005:7000-7005 # nodes
      - 127.0.0.1:7090-7092:7090-7092 # sentinels
      - 127.0.0.1:8500-8502:8500-8502 # REST and dashboard

  credentials:
    <<: *container
    network_mode: none
    command: node deploy/generate-credentials.mjs /credentials
    volumes: ["credentials:/credentials"]

  declare:
    <<: *container
    network_mode: service:network
    command:
      - node
      - deploy/declare-group.mjs
      - http://127.0.0.1:8500/v1/groups/main
      - '{"kind": "sharded", "shards": 3, "replicas": 1}'
    environment:
      PICKET_TOKEN_FILE: /credentials/token
    volumes: ["credentials:/credentials:ro"]
    depends_on: [sentinel-1, sentinel-2, sentinel-3]

  sentinel-1:
    <<: *sentinel
    command: >-
      picket sentinel --port 7090 --http-port 8500 --dir /data --bind 0.0.0.0 --announce-host 127.0.0.1
      --peers 127.0.0.1:7090,127.0.0.1:7091,127.0.0.1:7092
    volumes: ["sentinel-1:/data", "credentials:/credentials:ro"]
    healthcheck: { <<: *healthcheck, test: [CMD, node, deploy/probe.mjs, sentinel, "8500"] }

  sentinel-2:
    <<: *sentinel
    command: >-
      picket sentinel --port 7091 --http-port 8501 --dir /data --bind 0.0.0.0 --announce-host 127.0.0.1
      --peers 127.0.0.1:7090,127.0.0.1:7091,127.0.0.1:7092
    volumes: ["sentinel-2:/data", "credentials:/credentials:ro"]
    healthcheck: { <<: *healthcheck, test: [CMD, node, deploy/probe.mjs, sentinel, "8501"] }

  sentinel-3:
    <<: *sentinel
    command: >-
      picket sentinel --port 7092 --http-port 8502 --dir /data --bind 0.0.0.0 --announce-host 127.0.0.1
      --peers 127.0.0.1:7090,127.0.0.1:7091,127.0.0.1:7092
    volumes: ["sentinel-3:/data", "credentials:/credentials:ro"]
    healthcheck: { <<: *healthcheck, test: [CMD, node, deploy/probe.mjs, sentinel, "8502"] }

  node-7000:
    <<: *node
    command: >-
      picket node --port 7000 --dir /data --bind 0.0.0.0 --announce-host 127.0.0.1
      --group main --sentinels 127.0.0.1:7090,127.0.0.1:7091,127.0.0.1:7092
    volumes: ["node-7000:/data", "credentials:/credentials:ro"]
    healthcheck: { <<: *healthcheck, test: [CMD, node, deploy/probe.mjs, node, "7000"] }

  node-7001:
    <<: *node
    command: >-
      picket node --port 7001 --dir /data --bind 0.0.0.0 --announce-host 127.0.0.1
      --group main --sentinels 127.0.0.1:7090,127.0.0.1:7091,127.0.0.1:7092
    volumes: ["node-7001:/data", "credentials:/credentials:ro"]
    healthcheck: { <<: *healthcheck, test: [CMD, node, deploy/probe.mjs, node, "7001"] }

  node-7002:
    <<: *node
    command: >-
      picket node --port 7002 --dir /data --bind 0.0.0.0 --announce-host 127.0.0.1
      --group main --sentinels 127.0.0.1:7090,127.0.0.1:7091,127.0.0.1:7092
    volumes: ["node-7002:/data", "credentials:/credentials:ro"]
    healthcheck: { <<: *healthcheck, test: [CMD, node, deploy/probe.mjs, node, "7002"] }

  node-7003:
    <<: *node
    command: >-
      picket node --port 7003 --dir /data --bind 0.0.0.0 --announce-host 127.0.0.1
      --group main --sentinels 127.0.0.1:7090,127.0.0.1:7091,127.0.0.1:7092
    volumes: ["node-7003:/data", "credentials:/credentials:ro"]
    healthcheck: { <<: *healthcheck, test: [CMD, node, deploy/probe.mjs, node, "7003"] }

  node-7004:
    <<: *node
    command: >-
      picket node --port 7004 --dir /data --bind 0.0.0.0 --announce-host 127.0.0.1
      --group main --sentinels 127.0.0.1:7090,127.0.0.1:7091,127.0.0.1:7092
    volumes: ["node-7004:/data", "credentials:/credentials:ro"]
    healthcheck: { <<: *healthcheck, test: [CMD, node, deploy/probe.mjs, node, "7004"] }

  node-7005:
    <<: *node
    command: >-
      picket node --port 7005 --dir /data --bind 0.0.0.0 --announce-host 127.0.0.1
      --group main --sentinels 127.0.0.1:7090,127.0.0.1:7091,127.0.0.1:7092
    volumes: ["node-7005:/data", "credentials:/credentials:ro"]
    healthcheck: { <<: *healthcheck, test: [CMD, node, deploy/probe.mjs, node, "7005"] }

volumes:
  credentials:
  sentinel-1:
  sentinel-2:
  sentinel-3:
  node-7000:
  node-7001:
  node-7002:
  node-7003:
  node-7004:
  node-7005:
