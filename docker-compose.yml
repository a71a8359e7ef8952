# Neo4j, Redis, an object store and a worker for each queue. docs/queue.md has the commands.
name: graphmend

x-s3-login: &s3-login
  AWS_ACCESS_KEY_ID: graphmend
  AWS_SECRET_ACCESS_KEY: ${REDIS_PASSWORD:?} # whoever needs one of the two servers needs the other

x-environment: &environment
  <<: *s3-login
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  GRAPHMEND_WORK: s3://graphmend/work
  GRAPHMEND_BROKER: redis://:${REDIS_PASSWORD:?Set REDIS_PASSWORD, to letters and digits}@redis:6379/0

x-graphmend: &graphmend
  build: .
  environment: *environment
  depends_on: &servers
    s3:
      condition: service_healthy
    redis:
      condition: service_healthy
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *graphmend
  restart: unless-stopped
  healthcheck:
    test: [CMD, graphmend, worker, --check]
    interval: 30s
    timeout: 20s
    start_period: 30s

services:
  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Set NEO4J_PASSWORD, to 8 or more letters and digits}
      NEO4J_dbms_usage__report_enabled: "false"
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - neo4j:/data
    healthcheck:
      test: [CMD-SHELL, 'cypher-shell -u neo4j -p "$${NEO4J_AUTH#*/}" "RETURN 1"']
      interval: 15s
      timeout: 15s
      start_period: 90s

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    ports:
      - 127.0.0.1:6379:6379
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 10s

  # Only its S3 interface asks for a login, so its other parts listen within the container.
  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *s3-login
    ports:
      - 127.0.0.1:8333:8333
    volumes:
      - s3:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 10s
      start_period: 30s

  miner:
    <<: *worker
    command: [worker, --queue, miner]

  gig:
    <<: *worker
    command: [worker, --queue, gig]

  dini:
    <<: *worker
    command: [worker, --queue, dini]

  # Only this worker reaches the graph and the users' files.
  store:
    <<: *worker
    command: [worker, --queue, store]
    environment:
      <<: *environment
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?}
    volumes:
      - ${GRAPHMEND_DATA:-./data}:/data
    depends_on:
      <<: *servers
      neo4j:
        condition: service_healthy

  # For `docker compose run --rm cli submit ...` and `... cli jobs`.
  cli:
    <<: *graphmend
    profiles: [cli]
    command: [jobs]
    environment:
      <<: *environment
      GRAPHMEND_STORE: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?}

volumes:
  neo4j:
  redis:
  s3:
