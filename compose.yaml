# Choose two secrets, in the environment or in a .env file beside this one:
#
#   export UPRIVER_TOKEN=$(openssl rand -hex 24) UPRIVER_NEO4J_PASSWORD=$(openssl rand -hex 16)
#
# Then start the collector (port 5000) and Neo4j (Browser on port 7474):
#
#   docker compose up --build
#
# Or add Kafka and a gateway (port 5001) that publishes to the topic which the collector then consumes:
#
#   UPRIVER_KAFKA=kafka:9092 docker compose --profile kafka up --build
name: upriver

x-upriver: &upriver
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 1m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-shared-settings: &shared-settings
  UPRIVER_TOKEN: ${UPRIVER_TOKEN:?choose a first admin token}
  # Passed on only if set. Sharing it means that no gateway runs without a collector consuming.
  UPRIVER_KAFKA:
  UPRIVER_KAFKA_TOPIC: &topic openlineage

services:
  collector:
    <<: *upriver
    environment:
      <<: *shared-settings
      UPRIVER_NEO4J_URL: bolt://neo4j:7687
      UPRIVER_NEO4J_USER: neo4j
      UPRIVER_NEO4J_PASSWORD: ${UPRIVER_NEO4J_PASSWORD:?choose a Neo4j password of 8 or more characters}
      UPRIVER_NEO4J_DATABASE: neo4j
    ports: ["127.0.0.1:5000:5000"]
    volumes: ["journal:/data"]
    depends_on:
      neo4j: {condition: service_healthy}
      topic: {condition: service_completed_successfully, required: false}

  neo4j:
    image: neo4j:5.26
    restart: unless-stopped
    stop_grace_period: 1m
    environment:
      NEO4J_AUTH: neo4j/${UPRIVER_NEO4J_PASSWORD:?choose a Neo4j password of 8 or more characters}
      NEO4J_server_memory_heap_max__size: 1g
      NEO4J_server_memory_pagecache_size: 512m
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      # The journal is the history, so old transaction logs are of no use.
      NEO4J_db_tx__log_rotation_retention__policy: 256M size
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: ["graph:/data"]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/7687"]
      interval: 5s
      start_period: 3m

  gateway:
    <<: *upriver
    profiles: [kafka]
    environment:
      <<: *shared-settings
      UPRIVER_ROLE: gateway
    ports: ["127.0.0.1:5001:5000"]
    depends_on:
      topic: {condition: service_completed_successfully}

  # One node without authentication, which is why it publishes no port.
  kafka:
    image: &kafka-image apache/kafka:4.1.1
    profiles: [kafka]
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]
      interval: 5s
      start_period: 2m

  # Keeps every event, so that a collector with an empty volume can replay the topic, and takes large ones.
  topic:
    image: *kafka-image
    profiles: [kafka]
    entrypoint: [/opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092"]
    command:
      - --create
      - --if-not-exists
      - --topic
      - *topic
      - --partitions=3
      - --config=retention.ms=-1
      - --config=max.message.bytes=67108864
    depends_on:
      kafka: {condition: service_healthy}

volumes:
  journal:
  graph:
  kafka:
