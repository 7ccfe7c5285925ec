openapi: 3.1.0
info:
  title: Upriver
  summary: An OpenLineage collector that keeps run-aware, column-level lineage in Neo4j.
  version: 0.2.0
paths:
  /api/v1/lineage:
    post:
      tags:
      - Ingest
      summary: Post Event
      description: 'Stores one event, plain, chunked or gzip, and answers once it is on disk.


        A gateway answers once Kafka has it, and its `duplicate` is always false. It publishes an event that is too large

        for the topic without its Spark plan, and gives 413 if that is not enough, and 403 for an edit. After a 503 the

        event may still have arrived, and sending it again does no harm.'
      operationId: post_event
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required:
              - eventTime
              description: An OpenLineage run, job or dataset event.
            example:
              eventType: COMPLETE
              eventTime: '2026-12-25T12:00:00Z'
              run:
                runId: 0b9a4c6e-5f0e-4c57-9d0a-3f1f7c2d8e11
              job:
                namespace: shop
                name: export_orders
              inputs:
              - namespace: file
                name: /lake/clean/orders
              outputs:
              - namespace: s3://exports
                name: orders
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
              example:
                id: 00066374103c300011cb9e06a31d5844bc6e8656
                duplicate: false
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/lineage/batch:
    post:
      tags:
      - Ingest
      summary: Post Batch
      description: Stores the good events of an array, and says what is wrong with each of the others.
      operationId: post_batch
      requestBody:
        content:
          application/json:
            schema:
              items:
                type: object
                required:
                - eventTime
                description: An OpenLineage run, job or dataset event.
              type: array
            example:
            - eventType: COMPLETE
              eventTime: '2026-12-25T12:00:00Z'
              run:
                runId: 0b9a4c6e-5f0e-4c57-9d0a-3f1f7c2d8e11
              job:
                namespace: shop
                name: export_orders
              inputs:
              - namespace: file
                name: /lake/clean/orders
              outputs:
              - namespace: s3://exports
                name: orders
            - eventTime: soon
        required: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BatchAnswer'
              example:
                status: partial_success
                summary:
                  received: 2
                  successful: 1
                  failed: 1
                  retriable: 0
                  non_retriable: 1
                  duplicates: 1
                failed_events:
                - index: 1
                  reason: eventTime is missing or is not an ISO 8601 time
                  retriable: false
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/hive:
    post:
      tags:
      - Ingest
      summary: Post Hive Record
      description: Stores one record of Hive's LineageLogger as an event.
      operationId: post_hive_record
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          minLength: 1
          description: The metastore.
          examples:
          - hive://metastore:9083
          title: Namespace
        description: The metastore.
        example: hive://metastore:9083
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Receipt'
              example:
                id: 0006637410531360a52bb80e11d3eebd3425c258
                duplicate: false
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
            example:
              user: etl
              timestamp: 1798200000
              duration: 1500
              database: shop
              hash: 5d41402a
              queryText: insert into totals select amount from orders
              vertices:
              - id: 0
                vertexType: COLUMN
                vertexId: shop.totals.amount
              - id: 1
                vertexType: COLUMN
                vertexId: shop.orders.amount
              edges:
              - sources:
                - 1
                targets:
                - 0
                edgeType: PROJECTION
  /api/v1/sql:
    post:
      tags:
      - Lineage
      summary: Post Sql
      description: The lineage of a script, without running it. `*` is expanded from the schemas that Upriver knows.
      operationId: post_sql
      parameters:
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - mermaid
          - dot
          type: string
          default: json
          title: Format
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SqlRequest'
            example:
              sql: INSERT OVERWRITE TABLE shop.customers SELECT id AS customer_id FROM parquet.`/lake/raw/customers`
              dialect: spark
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SqlGraph'
              example:
                datasets:
                - namespace: file
                  name: /lake/raw/customers
                  aliases: []
                  columns:
                  - id
                  tags:
                  - key: pii
                    value: email
                    column: email
                - namespace: file:/lake/warehouse
                  name: shop.customers
                  aliases:
                  - namespace: file
                    name: /lake/warehouse/shop.db/customers
                  columns:
                  - customer_id
                edges:
                - source:
                    namespace: file
                    name: /lake/raw/customers
                  target:
                    namespace: file:/lake/warehouse
                    name: shop.customers
                  job: null
                  runId: null
                  origin: sql
                  pending: false
                columnEdges:
                - source:
                    namespace: file
                    name: /lake/raw/customers
                    column: id
                  target:
                    namespace: file:/lake/warehouse
                    name: shop.customers
                    column: customer_id
                  type: DIRECT
                  subtypes:
                  - IDENTITY
                  masked: false
                  job: null
                  runId: null
                  origin: sql
                  expression: null
                  function: null
                gaps: []
                truncated: false
                unfollowed: []
            text/plain: {}
            text/vnd.graphviz: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/impact:
    post:
      tags:
      - Lineage
      summary: Post Impact
      description: The check of one script, as `POST /check` gives it, except that SQL which does not parse is refused.
      operationId: post_impact
      parameters:
      - name: depth
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          description: How many datasets away to go.
          default: 20
          title: Depth
        description: How many datasets away to go.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most datasets or columns to visit.
          default: 5000
          title: Limit
        description: The most datasets or columns to visit.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SqlRequest'
            example:
              sql: INSERT OVERWRITE TABLE shop.customers SELECT id AS customer_id FROM parquet.`/lake/raw/customers`
              dialect: spark
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Check'
              example:
                verdict: changes
                changes:
                - namespace: file:/lake/warehouse
                  name: shop.customers
                  column: null
                  kind: rows
                  verdict: changes
                  before: /lake/raw/customers.email
                  after: null
                  line: null
                  reaches:
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: null
                    effect: influence
                    possible: false
                    distance: 1
                    path:
                    - namespace: file:/lake/warehouse
                      name: shop.customers
                      column: null
                    - namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: null
                    job:
                      namespace: shop
                      name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  readers: []
                  exposures:
                  - name: loyalty_dashboard
                    type: dashboard
                    url: https://bi.example.com/loyalty
                    owners:
                    - team:marketing
                    effect: value
                    possible: false
                    distance: 4
                    path:
                    - namespace: file:/lake/warehouse
                      name: shop.customers
                      column: null
                    - namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: email_hash
                    dashboards: []
                  owners:
                  - name: team:data
                    effect: value
                    distance: 2
                    owns:
                    - namespace: shop
                      name: shop_publish.save_into_data_source_command
                    exposures: []
                doubts:
                - kind: gap
                  reason: the job shop_contacts may take any column to Spark's driver unseen; set and capture spark.openlineage.filter.allowedSparkNodes,
                    as `upriver spark-settings` shows
                  at:
                    namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: null
                  mayBreak: false
                changed:
                - namespace: file:/lake/warehouse
                  name: shop.customers
                  column: null
                columnEdges:
                  added: []
                  removed:
                  - source:
                      namespace: file
                      name: /lake/raw/customers
                      column: email
                    target:
                      namespace: file:/lake/warehouse
                      name: shop.customers
                      column: null
                    type: INDIRECT
                    subtypes:
                    - FILTER
                    masked: false
                    job:
                      namespace: shop
                      name: shop_clean.execute_create_data_source_table_as_select_command.shop_customers
                    runId: 01a2ad08-b00c-76a3-aa86-c98a434d323c
                    origin: reported
                    expression: email IS NOT NULL
                    function: null
                items:
                - namespace: file:/lake/warehouse
                  name: shop.customer_value
                  column: null
                  effect: influence
                  possible: false
                  distance: 1
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: null
                  job:
                    namespace: shop
                    name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                datasets:
                - namespace: file:/lake/warehouse
                  name: shop.customer_value
                  effect: value
                  possible: false
                  distance: 1
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: country
                - namespace: file
                  name: /lake/report/country_revenue
                  effect: value
                  possible: false
                  distance: 2
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: country
                jobs:
                - namespace: shop
                  name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  effect: value
                  possible: false
                  distance: 1
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: country
                readers: []
                exposures:
                - name: loyalty_dashboard
                  type: dashboard
                  url: https://bi.example.com/loyalty
                  owners:
                  - team:marketing
                  effect: value
                  possible: false
                  distance: 4
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: email_hash
                  dashboards: []
                owners:
                - name: team:data
                  effect: value
                  distance: 2
                  owns:
                  - namespace: shop
                    name: shop_publish.save_into_data_source_command
                  exposures: []
                basis:
                  readers:
                    dbt: 2
                    exposure: 1
                    flink: 1
                    spark: 5
                  asOf: '2026-12-25T14:28:22.074000Z'
                unseen: []
                truncated: false
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    get:
      tags:
      - Lineage
      summary: Get Impact
      description: 'What a change to a dataset or column would reach, and whom to tell.


        With `wait`, it waits up to five seconds for the events that were acknowledged before it, and as long again for

        those in Kafka. If any is missing, the answer has the doubt `incomplete`. Without `wait` it has that doubt at once,

        and does not look at Kafka. A reader asks its collector, so one without `collector_url` cannot know.'
      operationId: get_impact
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          description: The namespace, in any spelling.
          examples:
          - file:/lake/warehouse
          title: Namespace
        description: The namespace, in any spelling.
        example: file
      - name: name
        in: query
        required: true
        schema:
          type: string
          description: The name, or any alias.
          examples:
          - shop.customer_value
          title: Name
        description: The name, or any alias.
        example: /lake/clean/orders
      - name: column
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: One column of the dataset.
          examples:
          - revenue
          title: Column
        description: One column of the dataset.
        example: discount
      - name: depth
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          description: How many datasets away to go.
          default: 20
          title: Depth
        description: How many datasets away to go.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most datasets or columns to visit.
          default: 5000
          title: Limit
        description: The most datasets or columns to visit.
      - name: wait
        in: query
        required: false
        schema:
          type: boolean
          description: Wait a few seconds for the events that came before, as a gate should.
          default: false
          title: Wait
        description: Wait a few seconds for the events that came before, as a gate should.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          - sheet
          type: string
          description: '`csv` holds the `items`; `sheet` is CSV too, with owners, exposures, jobs and doubts.'
          default: json
          title: Format
        description: '`csv` holds the `items`; `sheet` is CSV too, with owners, exposures, jobs and doubts.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Impact'
              example:
                items:
                - namespace: file:/lake/warehouse
                  name: shop.customer_value
                  column: country_rank
                  effect: influence
                  possible: false
                  distance: 1
                  path:
                  - namespace: file
                    name: /lake/clean/orders
                    column: discount
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: country_rank
                  job:
                    namespace: shop
                    name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                datasets:
                - namespace: file:/lake/warehouse
                  name: shop.customer_value
                  effect: value
                  possible: false
                  distance: 1
                  path:
                  - namespace: file
                    name: /lake/clean/orders
                    column: discount
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: country_revenue
                - namespace: file
                  name: /lake/report/country_revenue
                  effect: value
                  possible: false
                  distance: 2
                  path:
                  - namespace: file
                    name: /lake/clean/orders
                    column: discount
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: revenue
                jobs:
                - namespace: shop
                  name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  effect: value
                  possible: false
                  distance: 1
                  path:
                  - namespace: file
                    name: /lake/clean/orders
                    column: discount
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: country_revenue
                readers: []
                exposures:
                - name: loyalty_dashboard
                  type: dashboard
                  url: https://bi.example.com/loyalty
                  owners:
                  - team:marketing
                  effect: value
                  possible: false
                  distance: 4
                  path:
                  - namespace: file
                    name: /lake/clean/orders
                    column: discount
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: revenue
                  dashboards: []
                owners:
                - name: team:data
                  effect: value
                  distance: 2
                  owns:
                  - namespace: shop
                    name: shop_publish.save_into_data_source_command
                  exposures: []
                doubts:
                - kind: gap
                  reason: the job shop_chores may take any column to Spark's driver unseen; set and capture spark.openlineage.filter.allowedSparkNodes,
                    as `upriver spark-settings` shows
                  at:
                    namespace: file
                    name: /lake/clean/orders
                    column: null
                basis:
                  readers:
                    dbt: 2
                    exposure: 1
                    flink: 1
                    spark: 7
                  asOf: '2026-12-25T14:28:22.074000Z'
                truncated: false
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/check:
    post:
      tags:
      - Lineage
      summary: Post Check
      description: Compares changed SQL with the recorded SQL, or two trial runs, and judges the differences by what they
        reach.
      operationId: post_check
      parameters:
      - name: depth
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          description: How many datasets away to go.
          default: 20
          title: Depth
        description: How many datasets away to go.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most datasets or columns to visit.
          default: 5000
          title: Limit
        description: The most datasets or columns to visit.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - markdown
          type: string
          default: json
          title: Format
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CheckRequest'
            example:
              sql: INSERT OVERWRITE TABLE shop.customers SELECT id AS customer_id FROM parquet.`/lake/raw/customers`
              dialect: spark
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Check'
              example:
                verdict: changes
                changes:
                - namespace: file:/lake/warehouse
                  name: shop.customers
                  column: null
                  kind: rows
                  verdict: changes
                  before: /lake/raw/customers.email
                  after: null
                  line: null
                  reaches:
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: null
                    effect: influence
                    possible: false
                    distance: 1
                    path:
                    - namespace: file:/lake/warehouse
                      name: shop.customers
                      column: null
                    - namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: null
                    job:
                      namespace: shop
                      name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  readers: []
                  exposures:
                  - name: loyalty_dashboard
                    type: dashboard
                    url: https://bi.example.com/loyalty
                    owners:
                    - team:marketing
                    effect: value
                    possible: false
                    distance: 4
                    path:
                    - namespace: file:/lake/warehouse
                      name: shop.customers
                      column: null
                    - namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: email_hash
                    dashboards: []
                  owners:
                  - name: team:data
                    effect: value
                    distance: 2
                    owns:
                    - namespace: shop
                      name: shop_publish.save_into_data_source_command
                    exposures: []
                doubts:
                - kind: gap
                  reason: the job shop_contacts may take any column to Spark's driver unseen; set and capture spark.openlineage.filter.allowedSparkNodes,
                    as `upriver spark-settings` shows
                  at:
                    namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: null
                  mayBreak: false
                changed:
                - namespace: file:/lake/warehouse
                  name: shop.customers
                  column: null
                columnEdges:
                  added: []
                  removed:
                  - source:
                      namespace: file
                      name: /lake/raw/customers
                      column: email
                    target:
                      namespace: file:/lake/warehouse
                      name: shop.customers
                      column: null
                    type: INDIRECT
                    subtypes:
                    - FILTER
                    masked: false
                    job:
                      namespace: shop
                      name: shop_clean.execute_create_data_source_table_as_select_command.shop_customers
                    runId: 01a2ad08-b00c-76a3-aa86-c98a434d323c
                    origin: reported
                    expression: email IS NOT NULL
                    function: null
                items:
                - namespace: file:/lake/warehouse
                  name: shop.customer_value
                  column: null
                  effect: influence
                  possible: false
                  distance: 1
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: null
                  job:
                    namespace: shop
                    name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                datasets:
                - namespace: file:/lake/warehouse
                  name: shop.customer_value
                  effect: value
                  possible: false
                  distance: 1
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: country
                - namespace: file
                  name: /lake/report/country_revenue
                  effect: value
                  possible: false
                  distance: 2
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: country
                jobs:
                - namespace: shop
                  name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  effect: value
                  possible: false
                  distance: 1
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: country
                readers: []
                exposures:
                - name: loyalty_dashboard
                  type: dashboard
                  url: https://bi.example.com/loyalty
                  owners:
                  - team:marketing
                  effect: value
                  possible: false
                  distance: 4
                  path:
                  - namespace: file:/lake/warehouse
                    name: shop.customers
                    column: null
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: email_hash
                  dashboards: []
                owners:
                - name: team:data
                  effect: value
                  distance: 2
                  owns:
                  - namespace: shop
                    name: shop_publish.save_into_data_source_command
                  exposures: []
                basis:
                  readers:
                    dbt: 2
                    exposure: 1
                    flink: 1
                    spark: 5
                  asOf: '2026-12-25T14:28:22.074000Z'
                unseen: []
                truncated: false
            text/markdown: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/edits:
    get:
      tags:
      - Edits
      summary: Get Edits
      description: All edits, latest first.
      operationId: get_edits
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 100
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_EditItem_'
              example:
                items:
                - id: 00066374103c3000ed05983bb57c9a5984aff87b
                  time: '2026-12-25T12:00:00Z'
                  action: setTag
                  author: demo
                  reason: personal data
                  source: null
                  target:
                    namespace: file
                    name: /lake/raw/customers
                    column: email
                  job: null
                  type: DIRECT
                  masked: false
                  key: pii
                  value: email
                  undoes: null
                  runId: null
                  partitions: []
                  at: null
                  exposure: null
                  environment: null
                  jobNamespace: null
                  dataset: null
                  user: null
                  inForce: true
                next: null
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      tags:
      - Edits
      summary: Post Edit
      description: 'Adds or hides an edge, sets or removes a tag, retires a job, joins names, voids a run, records a repair,

        declares an exposure or an environment, or undoes an edit.


        Needs the admin role.'
      operationId: post_edit
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/EditRequest'
            example:
              action: setTag
              target:
                namespace: file:/lake/warehouse
                name: shop.customer_value
                column: revenue
              key: finance
              reason: audited figure
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EditItem'
              example:
                id: 000663f5c987d9f132c07b71920c5bc43e93a219
                time: '2026-12-31T22:45:59.524849Z'
                action: setTag
                author: anonymous
                reason: audited figure
                source: null
                target:
                  namespace: file:/lake/warehouse
                  name: shop.customer_value
                  column: revenue
                job: null
                type: DIRECT
                masked: false
                key: finance
                value: null
                undoes: null
                runId: null
                partitions: []
                at: null
                exposure: null
                environment: null
                jobNamespace: null
                dataset: null
                user: null
                inForce: true
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/edits/{id}:
    delete:
      tags:
      - Edits
      summary: Undo Edit
      description: Undoes an edit, which stays in the list. The edit before it, of the same thing, is in force again.
      operationId: undo_edit
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
        example: 000663f5c987d9f132c07b71920c5bc43e93a219
      - name: reason
        in: query
        required: false
        schema:
          type: string
          minLength: 1
          default: undone
          title: Reason
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EditItem'
              example:
                id: 000663f5c988fadc13b0434e60e80a855a263f63
                time: '2026-12-31T22:45:59.598812Z'
                action: undo
                author: anonymous
                reason: undone
                source: null
                target: null
                job: null
                type: DIRECT
                masked: false
                key: null
                value: null
                undoes: 000663f5c987d9f132c07b71920c5bc43e93a219
                runId: null
                partitions: []
                at: null
                exposure: null
                environment: null
                jobNamespace: null
                dataset: null
                user: null
                inForce: false
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/graph:
    get:
      tags:
      - Lineage
      summary: Get Graph
      description: 'The lineage around a dataset or a column: now, `at` a moment, or of every write from `since` to `until`.


        The walk is breadth-first. `depth=N` gives the edges that leave nodes fewer than N datasets from the start.

        `truncated` is true if there is a further edge, or if the walk reached `limit` nodes.'
      operationId: get_graph
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          description: The namespace, in any spelling.
          examples:
          - file:/lake/warehouse
          title: Namespace
        description: The namespace, in any spelling.
        example: file:/lake/warehouse
      - name: name
        in: query
        required: true
        schema:
          type: string
          description: The name, or any alias.
          examples:
          - shop.customer_value
          title: Name
        description: The name, or any alias.
        example: shop.customer_value
      - name: column
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: One column of the dataset.
          examples:
          - revenue
          title: Column
        description: One column of the dataset.
        example: revenue
      - name: direction
        in: query
        required: false
        schema:
          enum:
          - upstream
          - downstream
          - both
          type: string
          default: both
          title: Direction
        example: upstream
      - name: depth
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          description: How many datasets away to go.
          default: 20
          title: Depth
        description: How many datasets away to go.
        example: 1
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most datasets or columns to visit.
          default: 5000
          title: Limit
        description: The most datasets or columns to visit.
      - name: columns
        in: query
        required: false
        schema:
          type: boolean
          description: Around a dataset, give column edges too.
          default: false
          title: Columns
        description: Around a dataset, give column edges too.
      - name: indirect
        in: query
        required: false
        schema:
          type: boolean
          description: Around a column, follow influence too.
          default: false
          title: Indirect
        description: Around a column, follow influence too.
      - name: tests
        in: query
        required: false
        schema:
          type: boolean
          description: Give each dataset's failing tests too.
          default: false
          title: Tests
        description: Give each dataset's failing tests too.
      - name: at
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: At
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Since
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Until
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - mermaid
          - dot
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Graph'
              example:
                datasets:
                - namespace: file:/lake/warehouse
                  name: shop.customer_value
                  aliases:
                  - namespace: file
                    name: /lake/warehouse/shop.db/customer_value
                  columns:
                  - customer_id
                - namespace: file
                  name: /lake/clean/orders
                  aliases: []
                  columns:
                  - order_id
                edges:
                - source:
                    namespace: file
                    name: /lake/clean/orders
                  target:
                    namespace: file:/lake/warehouse
                    name: shop.customer_value
                  job:
                    namespace: shop
                    name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                  origin: reported
                  pending: false
                columnEdges:
                - source:
                    namespace: file
                    name: /lake/clean/orders
                    column: amount
                  target:
                    namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: revenue
                  type: DIRECT
                  subtypes:
                  - AGGREGATION
                  masked: false
                  job:
                    namespace: shop
                    name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                  origin: reported
                  expression: sum(CAST(amount AS double) - discount)
                  function: null
                gaps: []
                truncated: true
            text/plain: {}
            text/vnd.graphviz: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/trace:
    get:
      tags:
      - Lineage
      summary: Get Trace
      description: Paths to the original sources, or to the last readers, with each step's transformation.
      operationId: get_trace
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          description: The namespace, in any spelling.
          examples:
          - file:/lake/warehouse
          title: Namespace
        description: The namespace, in any spelling.
        example: file:/lake/warehouse
      - name: name
        in: query
        required: true
        schema:
          type: string
          description: The name, or any alias.
          examples:
          - shop.customer_value
          title: Name
        description: The name, or any alias.
        example: shop.customer_value
      - name: column
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: One column of the dataset.
          examples:
          - revenue
          title: Column
        description: One column of the dataset.
        example: revenue
      - name: direction
        in: query
        required: false
        schema:
          enum:
          - upstream
          - downstream
          type: string
          default: upstream
          title: Direction
      - name: depth
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          description: How many datasets away to go.
          default: 20
          title: Depth
        description: How many datasets away to go.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most datasets or columns to visit.
          default: 5000
          title: Limit
        description: The most datasets or columns to visit.
      - name: indirect
        in: query
        required: false
        schema:
          type: boolean
          default: false
          title: Indirect
      - name: at
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: At
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Since
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Until
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Trace'
              example:
                start:
                  namespace: file:/lake/warehouse
                  name: shop.customer_value
                  column: revenue
                items:
                - end:
                    column: amount
                    namespace: file
                    name: /lake/raw/orders
                  ending: source
                  reason: null
                  steps:
                  - source:
                      namespace: file
                      name: /lake/clean/orders
                      column: amount
                    target:
                      namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: revenue
                    type: DIRECT
                    subtypes:
                    - AGGREGATION
                    masked: false
                    job:
                      namespace: shop
                      name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                    runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                    origin: reported
                    expression: sum(CAST(amount AS double) - discount)
                    function: null
                truncated: false
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/graph/diff:
    get:
      tags:
      - Lineage
      summary: Get Graph Diff
      description: The edges and columns that were added, removed or changed between `from` and `to`, which is now by default.
      operationId: get_graph_diff
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          description: The namespace, in any spelling.
          examples:
          - file:/lake/warehouse
          title: Namespace
        description: The namespace, in any spelling.
        example: file:/lake/warehouse
      - name: name
        in: query
        required: true
        schema:
          type: string
          description: The name, or any alias.
          examples:
          - shop.customer_value
          title: Name
        description: The name, or any alias.
        example: shop.customer_value
      - name: from
        in: query
        required: true
        schema:
          type: string
          description: RFC 3339, or how long ago, such as `7d`.
          examples:
          - '2026-12-25T11:49:00Z'
          title: From
        description: RFC 3339, or how long ago, such as `7d`.
        example: '2026-12-01T00:00:00Z'
      - name: to
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: To
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: column
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: One column of the dataset.
          examples:
          - revenue
          title: Column
        description: One column of the dataset.
      - name: direction
        in: query
        required: false
        schema:
          enum:
          - upstream
          - downstream
          - both
          type: string
          default: both
          title: Direction
        example: upstream
      - name: depth
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          description: How many datasets away to go.
          default: 20
          title: Depth
        description: How many datasets away to go.
        example: 1
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most datasets or columns to visit.
          default: 5000
          title: Limit
        description: The most datasets or columns to visit.
      - name: columns
        in: query
        required: false
        schema:
          type: boolean
          description: Around a dataset, compare column edges too.
          default: true
          title: Columns
        description: Around a dataset, compare column edges too.
      - name: indirect
        in: query
        required: false
        schema:
          type: boolean
          description: Around a column, follow influence too.
          default: false
          title: Indirect
        description: Around a column, follow influence too.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - mermaid
          - dot
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GraphDiff'
              example:
                from: '2026-12-01T00:00:00Z'
                to: null
                datasets:
                  added:
                  - namespace: file
                    name: /lake/clean/orders
                  removed: []
                edges:
                  added:
                  - source:
                      namespace: file
                      name: /lake/clean/orders
                    target:
                      namespace: file:/lake/warehouse
                      name: shop.customer_value
                    job:
                      namespace: shop
                      name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                    runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                    origin: reported
                    pending: false
                  removed: []
                  changed: []
                columnEdges:
                  added:
                  - source:
                      namespace: file
                      name: /lake/clean/orders
                      column: customer_id
                    target:
                      namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: null
                    type: INDIRECT
                    subtypes:
                    - FILTER
                    masked: false
                    job:
                      namespace: shop
                      name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                    runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                    origin: reported
                    expression: customer_id = customer_id; customer_id IS NOT NULL
                    function: null
                  removed: []
                  changed: []
                columns:
                  added:
                  - namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: customer_id
                    type: long
                  removed: []
                  changed: []
                truncated: true
            text/plain: {}
            text/vnd.graphviz: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/graph/timeline:
    get:
      tags:
      - Lineage
      summary: Get Graph Timeline
      description: The latest 200 moments at which a write changed this lineage. A run that only repeats an earlier one is
        none.
      operationId: get_graph_timeline
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          description: The namespace, in any spelling.
          examples:
          - file:/lake/warehouse
          title: Namespace
        description: The namespace, in any spelling.
        example: file:/lake/warehouse
      - name: name
        in: query
        required: true
        schema:
          type: string
          description: The name, or any alias.
          examples:
          - shop.customer_value
          title: Name
        description: The name, or any alias.
        example: shop.customer_value
      - name: column
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: One column of the dataset.
          examples:
          - revenue
          title: Column
        description: One column of the dataset.
      - name: direction
        in: query
        required: false
        schema:
          enum:
          - upstream
          - downstream
          - both
          type: string
          default: both
          title: Direction
      - name: depth
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          description: How many datasets away to go.
          default: 20
          title: Depth
        description: How many datasets away to go.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most datasets or columns to visit.
          default: 5000
          title: Limit
        description: The most datasets or columns to visit.
      - name: indirect
        in: query
        required: false
        schema:
          type: boolean
          description: Around a column, follow influence too.
          default: false
          title: Indirect
        description: Around a column, follow influence too.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GraphTimeline'
              example:
                items:
                - time: '2026-12-25T13:53:13.369000Z'
                  datasets:
                  - namespace: file
                    name: /lake/scores/campaign
                truncated: false
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/dataset:
    get:
      tags:
      - Catalog
      summary: Get Dataset
      description: 'A dataset''s names, columns, tags, owners and facets: now, or with its columns as they were `at` a moment.'
      operationId: get_dataset
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          description: The namespace, in any spelling.
          examples:
          - file:/lake/warehouse
          title: Namespace
        description: The namespace, in any spelling.
        example: file:/lake/warehouse
      - name: name
        in: query
        required: true
        schema:
          type: string
          description: The name, or any alias.
          examples:
          - shop.customer_value
          title: Name
        description: The name, or any alias.
        example: shop.customer_value
      - name: at
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: At
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetPage'
              example:
                namespace: file:/lake/warehouse
                name: shop.customer_value
                aliases:
                - namespace: file
                  name: /lake/warehouse/shop.db/customer_value
                dropped: false
                type: null
                environment: null
                partitionedBy: []
                description: null
                columns:
                - name: customer_id
                  type: long
                  description: null
                  fields: []
                  members: []
                  inSchema: true
                  tags: []
                owners: []
                tags: []
                writers:
                - namespace: shop
                  name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                readers:
                - namespace: shop
                  name: shop_contacts.adaptive_spark_plan.scores_contacts
                exposures: []
                lookalikes: []
                metrics: null
                testFailures: []
                facets: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/dataset/versions:
    get:
      tags:
      - Catalog
      summary: Get Versions
      description: A dataset's writes, latest first, with what each changed.
      operationId: get_versions
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          description: The namespace, in any spelling.
          examples:
          - file:/lake/warehouse
          title: Namespace
        description: The namespace, in any spelling.
        example: file:/lake/warehouse
      - name: name
        in: query
        required: true
        schema:
          type: string
          description: The name, or any alias.
          examples:
          - shop.customer_value
          title: Name
        description: The name, or any alias.
        example: shop.customer_value
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 100
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Version_'
              example:
                items:
                - time: '2026-12-25T11:50:09.638000Z'
                  runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                  job:
                    namespace: shop
                    name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  mode: overwrite
                  pending: false
                  confirmed: true
                  version: null
                  rows: 2
                  bytes: 3107
                  partitions: []
                  replaces: null
                  schemaChange: null
                  mappingChanged: true
                  formulas:
                  - column: country_rank
                    before: rank() OVER (PARTITION BY country ORDER BY sum(CAST(amount AS double) + shipping) DESC)
                    after: rank() OVER (PARTITION BY country ORDER BY sum(CAST(amount AS double) - discount) DESC)
                  commit: null
                next: null
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/dataset/uses:
    get:
      tags:
      - Catalog
      summary: Get Uses
      description: The exposures and jobs that use a dataset, or may use one of its columns, each with the columns that it
        needs.
      operationId: get_uses
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          description: The namespace, in any spelling.
          examples:
          - file:/lake/warehouse
          title: Namespace
        description: The namespace, in any spelling.
        example: file:/lake/warehouse
      - name: name
        in: query
        required: true
        schema:
          type: string
          description: The name, or any alias.
          examples:
          - shop.customer_value
          title: Name
        description: The name, or any alias.
        example: shop.customer_value
      - name: column
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: One column of the dataset.
          examples:
          - revenue
          title: Column
        description: One column of the dataset.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 1000
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UsePage'
              example:
                items:
                - job:
                    namespace: shop
                    name: shop_contacts.adaptive_spark_plan.scores_contacts
                  exposure: null
                  columns:
                  - customer_id
                  possiblyAll: false
                  unseen: false
                  into:
                    namespace: file
                    name: /lake/scores/contacts
                  lapsed: false
                  lastSeen: '2026-12-25T13:52:00.365000Z'
                  environment: null
                next: null
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/dataset/partitions:
    get:
      tags:
      - Catalog
      summary: Get Partitions
      description: The partitions that a dataset holds, from the highest down, each with its latest write.
      operationId: get_partitions
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          description: The namespace, in any spelling.
          examples:
          - file:/lake/warehouse
          title: Namespace
        description: The namespace, in any spelling.
        example: hive://metastore:9083
      - name: name
        in: query
        required: true
        schema:
          type: string
          description: The name, or any alias.
          examples:
          - shop.customer_value
          title: Name
        description: The name, or any alias.
        example: till.sales
      - name: taint
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A run that wrote bad data, to mark what it spoiled.
          title: Taint
        description: A run that wrote bad data, to mark what it spoiled.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 1000
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Partition_'
              example:
                items:
                - partition: dt=2026-12-20
                  time: '2026-12-20T02:00:40Z'
                  runId: 61a5e762-180e-5337-901a-23d73528865a
                  job:
                    namespace: till
                    name: till.tax
                  commit: e52a61c8b07d4f93a1c6e8205b7d9f31a4c6e802
                  rows: 5222
                  spoiled: null
                next: null
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/datasets:
    get:
      tags:
      - Catalog
      summary: Get Datasets
      description: Datasets by name.
      operationId: get_datasets
      parameters:
      - name: namespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Namespace
      - name: q
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only names that contain this, in any case.
          title: Q
        description: Only names that contain this, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 100
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_DatasetItem_'
              example:
                items:
                - namespace: file
                  name: /lake/clean/orders
                  aliases: []
                  dropped: false
                next: null
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/jobs:
    get:
      tags:
      - Catalog
      summary: Get Jobs
      description: Jobs by name, each with its latest run.
      operationId: get_jobs
      parameters:
      - name: namespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Namespace
      - name: q
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only names that contain this, in any case.
          title: Q
        description: Only names that contain this, in any case.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 100
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_JobItem_'
              example:
                items:
                - namespace: flink
                  name: copy_to_postgres
                  integration: FLINK
                  type: JOB
                  retired: false
                  latestRun:
                    runId: 280e9f4f-6a72-56a9-8b70-9c43e56015d1
                    job:
                      namespace: flink
                      name: copy_to_postgres
                    state: RUNNING
                    startedAt: '2026-12-22T14:09:00Z'
                    endedAt: null
                    durationMs: null
                    parentRunId: null
                    user: null
                    error: null
                    externalIds: []
                    failedSteps: 0
                    failedTests: 0
                    environment: null
                    commit: null
                    codeUrl: null
                    tags: []
                next: null
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/job:
    get:
      tags:
      - Catalog
      summary: Get Job
      description: A job's current inputs and outputs, owners, SQL and facets.
      operationId: get_job
      parameters:
      - name: namespace
        in: query
        required: true
        schema:
          type: string
          title: Namespace
        example: shop
      - name: name
        in: query
        required: true
        schema:
          type: string
          title: Name
        example: shop_value
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JobPage'
              example:
                namespace: shop
                name: shop_value
                integration: SPARK
                type: APPLICATION
                retired: false
                latestRun:
                  runId: 01a2ad09-0984-7b19-813c-f13d9d582078
                  job:
                    namespace: shop
                    name: shop_value
                  state: COMPLETED
                  startedAt: '2026-12-25T11:49:36.412000Z'
                  endedAt: '2026-12-25T11:50:09.648000Z'
                  durationMs: 33236.0
                  parentRunId: null
                  user: etl
                  error: null
                  externalIds:
                  - kind: Spark application
                    id: local-1798199377990
                  failedSteps: 0
                  failedTests: 0
                  environment: null
                  commit: null
                  codeUrl: null
                  tags: []
                steps:
                - namespace: shop
                  name: shop_value.map_partitions_parallel_collection
                stepsOf:
                - 01a2ad09-0984-7b19-813c-f13d9d582078
                inputs: []
                outputs: []
                owners: []
                sql: null
                facets: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/search:
    get:
      tags:
      - Catalog
      summary: Get Search
      description: Datasets, columns, jobs and exposures by name, description or owner, and runs by id or commit. Best first.
      operationId: get_search
      parameters:
      - name: q
        in: query
        required: true
        schema:
          type: string
          minLength: 1
          maxLength: 2000
          description: Part of a name, or a whole one with `*`.
          title: Q
        description: Part of a name, or a whole one with `*`.
        example: revenue
      - name: kind
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - dataset
            - column
            - job
            - run
            - exposure
            type: string
          - type: 'null'
          title: Kind
      - name: namespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Namespace
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 50
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SearchPage'
              example:
                items:
                - namespace: kafka://broker:9092
                  name: spend
                  column: revenue
                  kind: column
                  matched: null
                  text: null
                  runId: null
                next: null
                suggestions: []
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs:
    get:
      tags:
      - Runs
      summary: Get Runs
      description: Runs, latest start first. With `externalId`, those at the top come before their descendants.
      operationId: get_runs
      parameters:
      - name: externalId
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The id of a Spark application, an Airflow run, a dbt invocation, a query.
          title: Externalid
        description: The id of a Spark application, an Airflow run, a dbt invocation, a query.
      - name: environment
        in: query
        required: false
        schema:
          type: string
          minLength: 1
          description: '`all`, `production`, or one such as `ci`.'
          default: all
          title: Environment
        description: '`all`, `production`, or one such as `ci`.'
      - name: commit
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          description: A commit, or its first characters.
          title: Commit
        description: A commit, or its first characters.
      - name: tag
        in: query
        required: false
        schema:
          anyOf:
          - type: array
            items:
              type: string
          - type: 'null'
          description: '`key` or `key=value`. A run must have all of them.'
          title: Tag
        description: '`key` or `key=value`. A run must have all of them.'
      - name: parent
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only this run's children.
          title: Parent
        description: Only this run's children.
      - name: topLevel
        in: query
        required: false
        schema:
          type: boolean
          description: Only runs without a parent.
          default: false
          title: Toplevel
        description: Only runs without a parent.
      - name: failedSteps
        in: query
        required: false
        schema:
          anyOf:
          - type: boolean
          - type: 'null'
          description: Only runs with a failed step, or if false only others.
          title: Failedsteps
        description: Only runs with a failed step, or if false only others.
      - name: minRows
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 4611686018427387904
          - type: 'null'
          description: Only runs that wrote as many rows.
          title: Minrows
        description: Only runs that wrote as many rows.
      - name: minBytes
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 4611686018427387904
          - type: 'null'
          description: Only runs that wrote as many bytes.
          title: Minbytes
        description: Only runs that wrote as many bytes.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 100
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      - name: job
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A job's name.
          title: Job
        description: A job's name.
      - name: jobNamespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Needed if `job` is in several.
          title: Jobnamespace
        description: Needed if `job` is in several.
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A dataset that was read or written.
          title: Dataset
        description: A dataset that was read or written.
      - name: datasetNamespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Datasetnamespace
      - name: jobContains
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Part of a job's name.
          title: Jobcontains
        description: Part of a job's name.
      - name: datasetContains
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Part of a dataset's.
          title: Datasetcontains
        description: Part of a dataset's.
      - name: state
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - RUNNING
            - COMPLETED
            - FAILED
            - ABORTED
            - UNKNOWN
            type: string
          - type: 'null'
          description: The run's state.
          title: State
        description: The run's state.
      - name: user
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: User
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Since
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Until
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_RunItem_'
              example:
                items:
                - runId: 01a2ad9a-5409-7f3e-be85-e2716c242881
                  job:
                    namespace: shop
                    name: shop_chores.execute_insert_into_hadoop_fs_relation_command.clean_orders
                  state: FAILED
                  startedAt: '2026-12-25T14:28:22.074000Z'
                  endedAt: '2026-12-25T14:28:22.591000Z'
                  durationMs: 517.0
                  parentRunId: 01a2ad9a-02ca-7884-8b54-28a8c436a422
                  user: etl
                  error: '[USER_RAISED_EXCEPTION] amount is above the limit SQLSTATE: P0001'
                  externalIds:
                  - kind: Spark application
                    id: local-1798208879679
                  failedSteps: 0
                  failedTests: 0
                  environment: null
                  commit: null
                  codeUrl: null
                  tags: []
                next: ks8ABmJSEEQPANkkYTBmMTAxMjUtMjE4MS01MWNlLTk2NzEtZTA1ZThiNDRhMTVm
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/lineage:
    get:
      tags:
      - Runs
      summary: Get Run Lineage
      description: What a run and its descendants did or tried, with all column edges.
      operationId: get_run_lineage
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: A run's id, a UUID in any spelling; or an external id, for its top run.
          title: Id
        description: A run's id, a UUID in any spelling; or an external id, for its top run.
        example: 01a2ad09-0984-7b19-813c-f13d9d582078
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - mermaid
          - dot
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Graph'
              example:
                datasets:
                - namespace: file
                  name: /lake/clean/orders
                  aliases: []
                  columns:
                  - order_id
                - namespace: file:/lake/warehouse
                  name: shop.customers
                  aliases:
                  - namespace: file
                    name: /lake/warehouse/shop.db/customers
                  columns:
                  - customer_id
                edges:
                - source:
                    namespace: file
                    name: /lake/clean/orders
                  target:
                    namespace: file:/lake/warehouse
                    name: shop.customer_value
                  job:
                    namespace: shop
                    name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                  origin: reported
                  pending: false
                columnEdges:
                - source:
                    namespace: file
                    name: /lake/clean/orders
                    column: customer_id
                  target:
                    namespace: file:/lake/warehouse
                    name: shop.customer_value
                    column: null
                  type: INDIRECT
                  subtypes:
                  - FILTER
                  masked: false
                  job:
                    namespace: shop
                    name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                  origin: reported
                  expression: customer_id = customer_id; customer_id IS NOT NULL
                  function: null
                gaps: []
                truncated: false
            text/plain: {}
            text/vnd.graphviz: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/sources:
    get:
      tags:
      - Runs
      summary: Get Run Sources
      description: The writes that a run and its descendants read, and with more `depth` those that their writers read.
      operationId: get_run_sources
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: A run's id, a UUID in any spelling; or an external id, for its top run.
          title: Id
        description: A run's id, a UUID in any spelling; or an external id, for its top run.
        example: 01a2ad09-0984-7b19-813c-f13d9d582078
      - name: depth
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          description: How many datasets away to go.
          default: 1
          title: Depth
        description: How many datasets away to go.
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 5000
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_UpstreamWrite_'
              example:
                items:
                - dataset:
                    namespace: file:/lake/warehouse
                    name: shop.customers
                  runId: 01a2ad08-b00c-76a3-aa86-c98a434d323c
                  job:
                    namespace: shop
                    name: shop_clean.execute_create_data_source_table_as_select_command.shop_customers
                  mode: overwrite
                  confirmed: true
                  version: null
                  time: '2026-12-25T11:49:27.250000Z'
                  depth: 1
                next: null
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/taint:
    get:
      tags:
      - Runs
      summary: Get Run Taint
      description: 'If this run wrote bad data: the runs that read it, the datasets that still hold it, and what to rerun.'
      operationId: get_run_taint
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: A run's id, a UUID in any spelling; or an external id, for its top run.
          title: Id
        description: A run's id, a UUID in any spelling; or an external id, for its top run.
        example: 01a2ad09-0984-7b19-813c-f13d9d582078
      - name: column
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          description: Only this column was bad.
          title: Column
        description: Only this column was bad.
      - name: namespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Namespace
      - name: name
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only this output was bad.
          title: Name
        description: Only this output was bad.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Taint'
              example:
                runs:
                - runId: 01a2ad09-b8f5-7f1e-83c4-4faf66b65b77
                  job:
                    namespace: shop
                    name: shop_report.map_partitions_parallel_collection
                  possibly: false
                datasets:
                - namespace: postgres://crm:5432
                  name: crm.raw.spend
                  partitions: []
                  possibly: false
                  view: false
                - namespace: file:/lake/warehouse
                  name: shop.customer_value
                  partitions: []
                  possibly: false
                  view: false
                presumedClean: []
                doubts: []
                rerun:
                - namespace: shop
                  name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                  partitions: []
                  remedy: rerun
                  possibly: false
                rerunAsSpoiled:
                - namespace: shop
                  name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                exposures:
                - name: loyalty_dashboard
                  type: dashboard
                  url: https://bi.example.com/loyalty
                  owners:
                  - team:marketing
                  path:
                  - namespace: postgres://crm:5432
                    name: crm.marts.best_customers
                    column: null
                  dashboards: []
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/diff:
    get:
      tags:
      - Runs
      summary: Get Run Diff
      description: 'What changed since another run: by default the job''s previous one that completed without a failed step.'
      operationId: get_run_diff
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: A run's id, a UUID in any spelling; or an external id, for its top run.
          title: Id
        description: A run's id, a UUID in any spelling; or an external id, for its top run.
        example: 01a2ad09-0984-7b19-813c-f13d9d582078
      - name: against
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Against
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Diff'
              example:
                runId: 01a2ad09-0984-7b19-813c-f13d9d582078
                against: 01a2ad07-6fb7-7883-9f3f-f4efa24de3cd
                columnEdges:
                  added:
                  - source:
                      namespace: file
                      name: /lake/clean/orders
                      column: discount
                    target:
                      namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: country_rank
                    type: INDIRECT
                    subtypes:
                    - WINDOW
                    masked: false
                    job:
                      namespace: shop
                      name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                    runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                    origin: plan
                    expression: rank() OVER (PARTITION BY country ORDER BY sum(CAST(amount AS double) - discount) DESC)
                    function: null
                  removed:
                  - source:
                      namespace: file
                      name: /lake/clean/orders
                      column: shipping
                    target:
                      namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: country_rank
                    type: INDIRECT
                    subtypes:
                    - WINDOW
                    masked: false
                    job:
                      namespace: shop
                      name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                    runId: 01a2ad07-9e2b-7d22-87ed-f4fbf23fd0ee
                    origin: plan
                    expression: rank() OVER (PARTITION BY country ORDER BY sum(CAST(amount AS double) + shipping) DESC)
                    function: null
                rewritten:
                - before:
                    source:
                      namespace: file
                      name: /lake/clean/orders
                      column: amount
                    target:
                      namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: country_rank
                    type: INDIRECT
                    subtypes:
                    - WINDOW
                    masked: false
                    job:
                      namespace: shop
                      name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                    runId: 01a2ad07-9e2b-7d22-87ed-f4fbf23fd0ee
                    origin: plan
                    expression: rank() OVER (PARTITION BY country ORDER BY sum(CAST(amount AS double) + shipping) DESC)
                    function: null
                  after:
                    source:
                      namespace: file
                      name: /lake/clean/orders
                      column: amount
                    target:
                      namespace: file:/lake/warehouse
                      name: shop.customer_value
                      column: country_rank
                    type: INDIRECT
                    subtypes:
                    - WINDOW
                    masked: false
                    job:
                      namespace: shop
                      name: shop_value.execute_create_data_source_table_as_select_command.shop_customer_value
                    runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                    origin: plan
                    expression: rank() OVER (PARTITION BY country ORDER BY sum(CAST(amount AS double) - discount) DESC)
                    function: null
                formulas:
                - dataset:
                    namespace: file:/lake/warehouse
                    name: shop.customer_value
                  column: country_rank
                  before: rank() OVER (PARTITION BY country ORDER BY sum(CAST(amount AS double) + shipping) DESC)
                  after: rank() OVER (PARTITION BY country ORDER BY sum(CAST(amount AS double) - discount) DESC)
                commit: null
                inputs:
                  added: []
                  removed: []
                outputs:
                  added: []
                  removed: []
                versionsRead:
                - dataset:
                    namespace: file
                    name: /lake/clean/orders
                  before:
                  - dataset:
                      namespace: file
                      name: /lake/clean/orders
                    runId: 01a2ad07-4d44-7df4-8372-faa84f88d2e6
                    job:
                      namespace: shop
                      name: shop_clean.execute_insert_into_hadoop_fs_relation_command.clean_orders
                    mode: overwrite
                    confirmed: true
                    version: null
                    time: '2026-12-25T11:47:47.165000Z'
                    depth: 1
                  after:
                  - dataset:
                      namespace: file
                      name: /lake/clean/orders
                    runId: 01a2ad08-d84f-762e-a320-c00a472f094c
                    job:
                      namespace: shop
                      name: shop_clean.execute_insert_into_hadoop_fs_relation_command.clean_orders
                    mode: overwrite
                    confirmed: true
                    version: null
                    time: '2026-12-25T11:49:28.774000Z'
                    depth: 1
                schema: []
                sql: null
                engine: null
                rows:
                - dataset:
                    namespace: file:/lake/warehouse
                    name: shop.customer_value
                  before: 2
                  after: 2
                durationMs:
                  before: 18498.0
                  after: 33236.0
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}/plan:
    get:
      tags:
      - Runs
      summary: Get Run Plan
      description: The operator tree of a Spark execution that sent its plan.
      operationId: get_run_plan
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: A run's id, a UUID in any spelling; or an external id, for its top run.
          title: Id
        description: A run's id, a UUID in any spelling; or an external id, for its top run.
        example: 01a2ad79-7335-7953-8648-3c4482d8cea9
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PlanNode'
              example:
                kind: write
                name: InsertIntoHadoopFsRelationCommand
                detail: null
                dataset:
                  namespace: file
                  name: /lake/scores/churn
                columns:
                - name: customer_id
                  type: long
                  expression: null
                children:
                - kind: function
                  name: MapInPandas
                  detail: score_churn
                  dataset: null
                  columns:
                  - name: customer_id
                    type: long
                    expression: null
                  children:
                  - kind: project
                    name: Project
                    detail: null
                    dataset: null
                    columns:
                    - name: customer_id
                      type: long
                      expression: null
                    children:
                    - kind: read
                      name: LogicalRelation
                      detail: null
                      dataset:
                        namespace: file
                        name: /lake/clean/orders
                      columns:
                      - name: order_id
                        type: long
                        expression: null
                      children: []
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/runs/{id}:
    get:
      tags:
      - Runs
      summary: Get Run
      description: Who ran it, how it went, its steps, and what it read and wrote.
      operationId: get_run
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          description: A run's id, a UUID in any spelling; or an external id, for its top run.
          title: Id
        description: A run's id, a UUID in any spelling; or an external id, for its top run.
        example: 01a2ad09-0984-7b19-813c-f13d9d582078
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RunPage'
              example:
                runId: 01a2ad09-0984-7b19-813c-f13d9d582078
                job:
                  namespace: shop
                  name: shop_value
                state: COMPLETED
                startedAt: '2026-12-25T11:49:36.412000Z'
                endedAt: '2026-12-25T11:50:09.648000Z'
                durationMs: 33236.0
                parentRunId: null
                user: etl
                error: null
                externalIds:
                - kind: Spark application
                  id: local-1798199377990
                failedSteps: 0
                failedTests: 0
                environment: null
                commit: null
                codeUrl: null
                tags: []
                children:
                - runId: 01a2ad09-47f4-721c-a947-36d224b99e6b
                  job:
                    namespace: shop
                    name: shop_value.map_partitions_parallel_collection
                  state: UNKNOWN
                  startedAt: '2026-12-25T11:49:56.235000Z'
                  endedAt: null
                  durationMs: null
                  parentRunId: 01a2ad09-0984-7b19-813c-f13d9d582078
                  user: etl
                  error: null
                  externalIds:
                  - kind: Spark application
                    id: local-1798199377990
                  failedSteps: 0
                  failedTests: 0
                  environment: null
                  commit: null
                  codeUrl: null
                  tags: []
                failures: []
                childCount: 3
                stackTrace: null
                sql: null
                hasPlan: false
                links: []
                testFailures: []
                inputs:
                - namespace: file
                  name: /lake/clean/orders
                  runId: 01a2ad09-5bd2-71cc-bc74-04a34fa27f46
                  version: null
                  rows: null
                  bytes: 2054
                  partitions: []
                  assertions: []
                outputs:
                - namespace: file:/lake/warehouse
                  name: shop.customer_value
                  runId: 01a2ad09-576c-7750-a694-e4a67dab894c
                  status: written
                  mode: overwrite
                  confirmed: true
                  version: null
                  rows: 2
                  bytes: 3107
                  partitions: []
                  replaces: null
                  partOf: null
                facets: {}
                jobFacets: {}
                warnings: []
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/events:
    get:
      tags:
      - Events
      summary: Get Events
      description: Stored events, latest event time first.
      operationId: get_events
      parameters:
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 100
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      - name: run
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A run's id.
          title: Run
        description: A run's id.
      - name: type
        in: query
        required: false
        schema:
          anyOf:
          - type: array
            items:
              enum:
              - START
              - RUNNING
              - OTHER
              - COMPLETE
              - ABORT
              - FAIL
              - JOB
              - DATASET
              - EDIT
              type: string
          - type: 'null'
          description: May be given several times.
          title: Type
        description: May be given several times.
      - name: minBytes
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 4611686018427387904
          - type: 'null'
          title: Minbytes
      - name: maxBytes
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 4611686018427387904
          - type: 'null'
          title: Maxbytes
      - name: job
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A job's name.
          title: Job
        description: A job's name.
        example: crm_sync
      - name: jobNamespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Needed if `job` is in several.
          title: Jobnamespace
        description: Needed if `job` is in several.
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A dataset that was read or written.
          title: Dataset
        description: A dataset that was read or written.
      - name: datasetNamespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Datasetnamespace
      - name: jobContains
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Part of a job's name.
          title: Jobcontains
        description: Part of a job's name.
      - name: datasetContains
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Part of a dataset's.
          title: Datasetcontains
        description: Part of a dataset's.
      - name: state
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - RUNNING
            - COMPLETED
            - FAILED
            - ABORTED
            - UNKNOWN
            type: string
          - type: 'null'
          description: The run's state.
          title: State
        description: The run's state.
      - name: user
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: User
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Since
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Until
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_EventItem_'
              example:
                items:
                - id: 00066375e4ba4500e02983703d56c3382ae5adf4
                  time: '2026-12-25T14:11:00Z'
                  kind: run
                  type: COMPLETE
                  runId: 3437bc39-daf7-5c38-928a-c2c8c889b50b
                  job:
                    namespace: airflow
                    name: crm_sync
                  bytes: 589
                  event:
                    eventTime: '2026-12-25T14:11:00+00:00'
                    eventType: COMPLETE
                    inputs: []
                    job:
                      facets: {}
                      name: crm_sync
                      namespace: airflow
                    outputs: []
                    producer: urn:upriver:example
                    run:
                      facets: {}
                      runId: 3437bc39-daf7-5c38-928a-c2c8c889b50b
                    schemaURL: https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent
                next: null
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/events/{id}:
    get:
      tags:
      - Events
      summary: Get Event
      description: 'One event as it is stored: redacted, with its keys sorted.'
      operationId: get_event
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
          title: Id
        example: 00066375e4ba4500e02983703d56c3382ae5adf4
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                type: object
                additionalProperties: true
                title: Response Get Event
              example:
                eventTime: '2026-12-25T14:11:00+00:00'
                eventType: COMPLETE
                inputs: []
                job:
                  facets: {}
                  name: crm_sync
                  namespace: airflow
                outputs: []
                producer: urn:upriver:example
                run:
                  facets: {}
                  runId: 3437bc39-daf7-5c38-928a-c2c8c889b50b
                schemaURL: https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/export:
    get:
      tags:
      - Events
      summary: Get Export
      description: 'Stored events as JSON Lines, earliest first, ready for `upriver import` or another collector.


        For a token that is limited to namespaces, only the graph can tell what is hidden. So the export waits up to ten

        seconds for the graph, gets 503 while there is none, and always counts as `concealed`.'
      operationId: get_export
      parameters:
      - name: run
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A run's id.
          title: Run
        description: A run's id.
      - name: type
        in: query
        required: false
        schema:
          anyOf:
          - type: array
            items:
              enum:
              - START
              - RUNNING
              - OTHER
              - COMPLETE
              - ABORT
              - FAIL
              - JOB
              - DATASET
              - EDIT
              type: string
          - type: 'null'
          description: May be given several times.
          title: Type
        description: May be given several times.
      - name: minBytes
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 4611686018427387904
          - type: 'null'
          title: Minbytes
      - name: maxBytes
        in: query
        required: false
        schema:
          anyOf:
          - type: integer
            minimum: 0
            exclusiveMaximum: 4611686018427387904
          - type: 'null'
          title: Maxbytes
      - name: job
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A job's name.
          title: Job
        description: A job's name.
        example: crm_sync
      - name: jobNamespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Needed if `job` is in several.
          title: Jobnamespace
        description: Needed if `job` is in several.
      - name: dataset
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: A dataset that was read or written.
          title: Dataset
        description: A dataset that was read or written.
      - name: datasetNamespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: Datasetnamespace
      - name: jobContains
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Part of a job's name.
          title: Jobcontains
        description: Part of a job's name.
      - name: datasetContains
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Part of a dataset's.
          title: Datasetcontains
        description: Part of a dataset's.
      - name: state
        in: query
        required: false
        schema:
          anyOf:
          - enum:
            - RUNNING
            - COMPLETED
            - FAILED
            - ABORTED
            - UNKNOWN
            type: string
          - type: 'null'
          description: The run's state.
          title: State
        description: The run's state.
      - name: user
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          title: User
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Since
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Until
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      responses:
        '200':
          description: Successful Response
          content:
            application/x-ndjson:
              example: '{"eventTime":"2026-12-22T14:10:00+00:00","eventType":"START","inputs":[],"job":{"facets":{"jobType":{"_producer":"https://github.com/OpenLineage/OpenLineage/tree/1.56.0/client/python","_schemaURL":"https://openlineage.io/spec/facets/2-0-4/JobTypeJobFacet.json#/$defs/JobTypeJobFacet","integration":"AIRFLOW","jobType":"DAG","processingType":"BATCH"}},"name":"crm_sync","namespace":"airflow"},"outputs":[],"producer":"urn:upriver:example","run":{"facets":{},"runId":"81796bb9-b0ef-5ad5-928b-cf43d182e655"},"schemaURL":"https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent"}'
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/reports:
    get:
      tags:
      - Reports
      summary: Get Reports
      description: The reports that there are.
      operationId: get_reports
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ReportInfo_'
              example:
                items:
                - name: causes
                  description: 'Why a dataset, column or exposure may be wrong: changed formulas, then failures and changes,
                    nearest first.'
                  fields:
                  - distance
                  needsDataset: true
                next: null
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/reports/{report}:
    get:
      tags:
      - Reports
      summary: Get Report
      description: One report's rows. `/reports` lists each one's fields.
      operationId: get_report
      parameters:
      - name: report
        in: path
        required: true
        schema:
          type: string
          examples:
          - causes
          - tags
          - coverage
          - lookalikes
          - cycles
          - implied
          - duplicates
          - writers
          - unused-tables
          - unused-columns
          - stale
          - heat
          title: Report
        example: cycles
      - name: namespace
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: Only this namespace's datasets, or that of `name`.
          title: Namespace
        description: Only this namespace's datasets, or that of `name`.
      - name: name
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'For causes and tags: a dataset.'
          title: Name
        description: 'For causes and tags: a dataset.'
      - name: column
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'For causes: one of its columns.'
          title: Column
        description: 'For causes: one of its columns.'
      - name: exposure
        in: query
        required: false
        schema:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          description: 'For causes: an exposure''s name.'
          title: Exposure
        description: 'For causes: an exposure''s name.'
      - name: tag
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: 'For tags: `key` or `key=value`.'
          title: Tag
        description: 'For tags: `key` or `key=value`.'
      - name: since
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Since
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: until
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: RFC 3339, or how long ago, such as `7d` or `12h`.
          examples:
          - '2026-12-25T12:00:00Z'
          title: Until
        description: RFC 3339, or how long ago, such as `7d` or `12h`.
      - name: depth
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
          description: How many datasets away to go.
          default: 20
          title: Depth
        description: How many datasets away to go.
      - name: environment
        in: query
        required: false
        schema:
          enum:
          - production
          - all
          type: string
          description: '`all` takes in the runs and tables outside production.'
          default: production
          title: Environment
        description: '`all` takes in the runs and tables outside production.'
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 1
          description: The most items on the page.
          default: 1000
          title: Limit
        description: The most items on the page.
      - name: cursor
        in: query
        required: false
        schema:
          anyOf:
          - type: string
          - type: 'null'
          description: The `next` of the page before.
          title: Cursor
        description: The `next` of the page before.
      - name: format
        in: query
        required: false
        schema:
          enum:
          - json
          - csv
          type: string
          default: json
          title: Format
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_dict_str__Any__'
              example:
                items:
                - datasets:
                  - namespace: file
                    name: /lake/ops/disputes
                  - namespace: file
                    name: /lake/ops/ledger
                  jobs:
                  - namespace: shop
                    name: shop_chores.adaptive_spark_plan.ops_ledger
                next: null
            text/csv: {}
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/status:
    get:
      tags:
      - Operation
      summary: Get Status
      description: 'How many events are stored, and how many of them are not yet in the graph.


        `kafka.lag` counts the records that are not yet in the journal, and is null while Kafka does not answer. A gateway

        gives its collector''s lag, 0 `events` and a `graph` that is `down`.'
      operationId: get_status
      parameters:
      - name: wait
        in: query
        required: false
        schema:
          type: number
          maximum: 3600
          minimum: 0
          description: Seconds to wait for the events acknowledged so far.
          default: 0
          title: Wait
        description: Seconds to wait for the events acknowledged so far.
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
              example:
                events: 322
                pending: 0
                graph: up
                role: collector
                version: 0.2.0
                setAside: 0
                setAsideLatest: []
                futureRuns: []
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/setup:
    get:
      tags:
      - Operation
      summary: Get Setup
      description: What the caller's token may do, and the settings that make Spark report here.
      operationId: get_setup
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Setup'
              example:
                version: 0.2.0
                roles:
                - ingest
                tokenName: null
                namespaces: []
                spark:
                  spark.jars.packages: io.openlineage:openlineage-spark_2.13:1.53.0
                  spark.extraListeners: io.openlineage.spark.agent.OpenLineageSparkListener
                  spark.openlineage.transport.type: http
                  spark.openlineage.transport.url: http://127.0.0.1:5611
                  spark.openlineage.facets.spark.logicalPlan.disabled: 'false'
                  spark.openlineage.filter.allowedSparkNodes: '[org.apache.spark.sql.catalyst.plans.logical.Project;org.apache.spark.sql.catalyst.plans.logical.Aggregate;org.apache.spark.sql.catalyst.plans.logical.Repartition]'
                  spark.openlineage.capturedProperties: spark.master,spark.app.name,spark.sql.sources.partitionOverwriteMode,spark.openlineage.filter.allowedSparkNodes
                sparkKafka:
                  spark.openlineage.transport.type: kafka
                  spark.openlineage.transport.topicName: openlineage
                  spark.openlineage.transport.properties.bootstrap.servers: YOUR_BROKER:9092
                  spark.openlineage.transport.properties.key.serializer: org.apache.kafka.common.serialization.StringSerializer
                  spark.openlineage.transport.properties.value.serializer: org.apache.kafka.common.serialization.StringSerializer
                  spark.openlineage.transport.properties.max.request.size: '67108864'
                  spark.openlineage.transport.properties.buffer.memory: '134217728'
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/admin/rebuild:
    post:
      tags:
      - Operation
      summary: Post Rebuild
      description: 'Reads the settings file again and starts making the graph anew, which `rebuilding` in the status follows.


        The graph in use answers meanwhile. With an external Neo4j, questions get 503 instead.'
      operationId: post_rebuild
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Status'
              example:
                events: 326
                pending: 326
                graph: up
                role: collector
                version: 0.2.0
                setAside: 0
                setAsideLatest: []
                futureRuns: []
                rebuilding:
                  done: 0
                  total: 326
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /api/v1/admin/prune:
    post:
      tags:
      - Operation
      summary: Post Prune
      description: Removes the runs that ended before a time, and their events, except what current answers rest on.
      operationId: post_prune
      parameters:
      - name: before
        in: query
        required: true
        schema:
          type: string
          description: RFC 3339, or how long ago, such as `365d`.
          examples:
          - 365d
          title: Before
        description: RFC 3339, or how long ago, such as `365d`.
        example: '2020-01-01T00:00:00Z'
      - name: dryRun
        in: query
        required: false
        schema:
          type: boolean
          description: Only count.
          default: false
          title: Dryrun
        description: Only count.
        example: true
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pruned'
              example:
                before: '2020-01-01T00:00:00Z'
                dryRun: true
                runs: 0
                events: 0
                kept: 0
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /healthz:
    get:
      tags:
      - Operation
      summary: Get Health
      description: 200 while the process answers at all.
      operationId: get_health
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                additionalProperties:
                  type: string
                type: object
                title: Response Get Health
              example:
                status: ok
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security: []
  /readyz:
    get:
      tags:
      - Operation
      summary: Get Readiness
      description: 200 while the process can do all of its role's work. A collector that is not ready still takes events.
      operationId: get_readiness
      responses:
        '200':
          description: Successful Response
          content:
            application/json:
              schema:
                additionalProperties:
                  type: string
                type: object
                title: Response Get Readiness
              example:
                status: ready
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security: []
  /metrics:
    get:
      tags:
      - Operation
      summary: Get Metrics
      description: Prometheus metrics.
      operationId: get_metrics
      responses:
        '200':
          description: Successful Response
          content:
            text/plain:
              example: upriver_events_taken_total 322.0
        4XX:
          description: Refused; `detail` names the cause.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '503':
          description: A store is down, full or being rebuilt. Try again after `Retry-After`.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
components:
  schemas:
    Affected:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        member:
          type: string
          title: Member
        effect:
          type: string
          enum:
          - value
          - masked
          - influence
          title: Effect
        possible:
          type: boolean
          title: Possible
        distance:
          type: integer
          title: Distance
        path:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Path
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
      type: object
      required:
      - namespace
      - name
      - column
      - effect
      - possible
      - distance
      - path
      - job
      title: Affected
    AffectedExposure:
      properties:
        name:
          type: string
          title: Name
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        url:
          anyOf:
          - type: string
          - type: 'null'
          title: Url
        owners:
          items:
            type: string
          type: array
          title: Owners
        dashboards:
          items:
            type: string
          type: array
          title: Dashboards
        effect:
          type: string
          enum:
          - value
          - masked
          - influence
          title: Effect
        possible:
          type: boolean
          title: Possible
        distance:
          type: integer
          title: Distance
        path:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Path
      type: object
      required:
      - name
      - type
      - url
      - owners
      - dashboards
      - effect
      - possible
      - distance
      - path
      title: AffectedExposure
      description: '`path` ends at the table that it uses.'
    AffectedRef:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        effect:
          type: string
          enum:
          - value
          - masked
          - influence
          title: Effect
        possible:
          type: boolean
          title: Possible
        distance:
          type: integer
          title: Distance
        path:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Path
      type: object
      required:
      - namespace
      - name
      - effect
      - possible
      - distance
      - path
      title: AffectedRef
      description: A dataset or a job that a change reaches.
    Basis:
      properties:
        readers:
          additionalProperties:
            type: integer
          type: object
          title: Readers
        asOf:
          anyOf:
          - type: string
          - type: 'null'
          title: Asof
      type: object
      required:
      - readers
      - asOf
      title: Basis
      description: 'What an all-clear rests on: how many `readers` of each kind these tables have, and when the latest run
        began.'
    BatchAnswer:
      properties:
        status:
          type: string
          enum:
          - success
          - partial_success
          title: Status
        summary:
          $ref: '#/components/schemas/Summary'
        failed_events:
          items:
            $ref: '#/components/schemas/FailedEvent'
          type: array
          title: Failed Events
      type: object
      required:
      - status
      - summary
      - failed_events
      title: BatchAnswer
    ChangeMoment:
      properties:
        time:
          type: string
          title: Time
        datasets:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Datasets
      type: object
      required:
      - time
      - datasets
      title: ChangeMoment
      description: '`datasets` are those whose sources, formulas or columns changed at that time.'
    Change_ColumnEdge_:
      properties:
        added:
          items:
            $ref: '#/components/schemas/ColumnEdge'
          type: array
          title: Added
        removed:
          items:
            $ref: '#/components/schemas/ColumnEdge'
          type: array
          title: Removed
      type: object
      required:
      - added
      - removed
      title: Change
    Change_Ref_:
      properties:
        added:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Added
        removed:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Removed
      type: object
      required:
      - added
      - removed
      title: Change
    ChangedColumnEdge:
      properties:
        source:
          $ref: '#/components/schemas/ColumnRef'
        target:
          $ref: '#/components/schemas/ColumnRef'
        before:
          $ref: '#/components/schemas/ColumnEdge'
        after:
          $ref: '#/components/schemas/ColumnEdge'
      type: object
      required:
      - source
      - target
      - before
      - after
      title: ChangedColumnEdge
      description: Both times have it, with another expression, kind of transformation or masking.
    ChangedEdge:
      properties:
        source:
          $ref: '#/components/schemas/Ref'
        target:
          $ref: '#/components/schemas/Ref'
        before:
          $ref: '#/components/schemas/Edge'
        after:
          $ref: '#/components/schemas/Edge'
      type: object
      required:
      - source
      - target
      - before
      - after
      title: ChangedEdge
      description: Both times have it, but another job makes it.
    Check:
      properties:
        verdict:
          type: string
          enum:
          - breaks
          - changes
          - unknown
          - safe
          title: Verdict
        changes:
          items:
            $ref: '#/components/schemas/CheckedChange'
          type: array
          title: Changes
        doubts:
          items:
            $ref: '#/components/schemas/CheckDoubt'
          type: array
          title: Doubts
        changed:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Changed
        columnEdges:
          $ref: '#/components/schemas/Change_ColumnEdge_'
        items:
          items:
            $ref: '#/components/schemas/Affected'
          type: array
          title: Items
        datasets:
          items:
            $ref: '#/components/schemas/AffectedRef'
          type: array
          title: Datasets
        jobs:
          items:
            $ref: '#/components/schemas/AffectedRef'
          type: array
          title: Jobs
        readers:
          items:
            $ref: '#/components/schemas/Reader'
          type: array
          title: Readers
        exposures:
          items:
            $ref: '#/components/schemas/AffectedExposure'
          type: array
          title: Exposures
        owners:
          items:
            $ref: '#/components/schemas/Owner'
          type: array
          title: Owners
        basis:
          $ref: '#/components/schemas/Basis'
        unseen:
          items:
            type: string
          type: array
          title: Unseen
        truncated:
          type: boolean
          title: Truncated
        leftOut:
          $ref: '#/components/schemas/LeftOut'
      type: object
      required:
      - verdict
      - changes
      - doubts
      - changed
      - columnEdges
      - items
      - datasets
      - jobs
      - readers
      - exposures
      - owners
      - basis
      - unseen
      - truncated
      title: Check
      description: '`changes` has the worst first. The fields from `items` on are the impact of all of them together.


        `unseen` is what could differ without any sign in the events, and so is not covered by `safe`.'
    CheckDoubt:
      properties:
        kind:
          type: string
          enum:
          - gap
          - lookalike
          - cut
          - incomplete
          - lapsed
          - clock
          - unread
          - target
          - uncompared
          - edges
          title: Kind
        reason:
          type: string
          title: Reason
        at:
          anyOf:
          - $ref: '#/components/schemas/ColumnRef'
          - type: 'null'
        mayBreak:
          type: boolean
          title: Maybreak
      type: object
      required:
      - kind
      - reason
      - at
      - mayBreak
      title: CheckDoubt
      description: Why the answer may be short of something. Unless it `mayBreak`, that can only be other values or rows.
    CheckRequest:
      properties:
        dialect:
          anyOf:
          - type: string
          - type: 'null'
          title: Dialect
          description: 'Any of SQLGlot''s: spark, hive, trino, postgres, snowflake, ...'
        namespace:
          anyOf:
          - type: string
          - type: 'null'
          title: Namespace
          description: 'The tables'' namespace. Default: that of the only known match.'
        database:
          anyOf:
          - type: string
          - type: 'null'
          title: Database
          description: The database of tables that name none.
        sql:
          anyOf:
          - type: string
          - items:
              type: string
            type: array
          - type: 'null'
          title: Sql
          description: A script, or several that are judged together.
        target:
          anyOf:
          - type: string
          - type: 'null'
          title: Target
          description: The table that a bare SELECT fills.
        dbt:
          anyOf:
          - $ref: '#/components/schemas/DbtProject'
          - type: 'null'
          description: A compiled dbt project, in place of `sql`.
        events:
          anyOf:
          - items: {}
            type: array
          - type: 'null'
          title: Events
          description: The OpenLineage events of a trial run of the change.
        baseEvents:
          anyOf:
          - items: {}
            type: array
          - type: 'null'
          title: Baseevents
          description: Those of a trial run without it.
        rename:
          additionalProperties:
            type: string
          type: object
          title: Rename
          description: Parts of the trials' dataset names, each with production's.
          default: {}
      additionalProperties: false
      type: object
      title: CheckRequest
    CheckedChange:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        member:
          type: string
          title: Member
        kind:
          type: string
          enum:
          - dropped
          - renamed
          - retyped
          - expression
          - rows
          - fails
          title: Kind
        verdict:
          type: string
          enum:
          - breaks
          - changes
          - unknown
          - safe
          title: Verdict
        before:
          anyOf:
          - type: string
          - type: 'null'
          title: Before
        after:
          anyOf:
          - type: string
          - type: 'null'
          title: After
        line:
          anyOf:
          - type: string
          - type: 'null'
          title: Line
        reaches:
          items:
            $ref: '#/components/schemas/Affected'
          type: array
          title: Reaches
        readers:
          items:
            anyOf:
            - $ref: '#/components/schemas/Reader'
            - $ref: '#/components/schemas/Ref'
          type: array
          title: Readers
        exposures:
          items:
            $ref: '#/components/schemas/AffectedExposure'
          type: array
          title: Exposures
        owners:
          items:
            $ref: '#/components/schemas/Owner'
          type: array
          title: Owners
      type: object
      required:
      - namespace
      - name
      - column
      - kind
      - verdict
      - before
      - after
      - line
      - reaches
      - readers
      - exposures
      - owners
      title: CheckedChange
      description: 'A column or a table that would change, and what that reaches. It is `safe` if nothing uses it.


        `before` and `after` are the SQL that differs, the two types, or the new name. `readers` are the jobs that use it,

        or may, though no edge leads to them: those that only read, and those that write to what goes.

        `line` is the place in a Spark script, as `jobs/clean.py:12`. A table `fails` if its job no longer finds a column.'
    ColumnChanges:
      properties:
        added:
          items:
            $ref: '#/components/schemas/TypedColumn'
          type: array
          title: Added
        removed:
          items:
            $ref: '#/components/schemas/TypedColumn'
          type: array
          title: Removed
        changed:
          items:
            $ref: '#/components/schemas/RetypedColumn'
          type: array
          title: Changed
      type: object
      required:
      - added
      - removed
      - changed
      title: ColumnChanges
    ColumnEdge:
      properties:
        source:
          $ref: '#/components/schemas/ColumnRef'
        target:
          $ref: '#/components/schemas/ColumnRef'
        type:
          type: string
          enum:
          - DIRECT
          - INDIRECT
          - UNKNOWN
          title: Type
        subtypes:
          items:
            type: string
          type: array
          title: Subtypes
        masked:
          type: boolean
          title: Masked
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        runId:
          anyOf:
          - type: string
          - type: 'null'
          title: Runid
        origin:
          type: string
          enum:
          - reported
          - inferred
          - plan
          - sql
          - manual
          - declared
          - code
          - probe
          title: Origin
        expression:
          anyOf:
          - type: string
          - type: 'null'
          title: Expression
        withheld:
          type: boolean
          title: Withheld
        function:
          anyOf:
          - type: string
          - type: 'null'
          title: Function
      type: object
      required:
      - source
      - target
      - type
      - subtypes
      - masked
      - job
      - runId
      - origin
      - expression
      - function
      title: ColumnEdge
      description: 'It is `withheld` if it has an `expression`, which might name something that the token may not see.


        There is one for each source, target, job and type. A column that influences a whole dataset, as a filter does, has

        a target whose `column` is null.'
    ColumnEdgeChanges:
      properties:
        added:
          items:
            $ref: '#/components/schemas/ColumnEdge'
          type: array
          title: Added
        removed:
          items:
            $ref: '#/components/schemas/ColumnEdge'
          type: array
          title: Removed
        changed:
          items:
            $ref: '#/components/schemas/ChangedColumnEdge'
          type: array
          title: Changed
      type: object
      required:
      - added
      - removed
      - changed
      title: ColumnEdgeChanges
    ColumnRef:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        member:
          type: string
          title: Member
      type: object
      required:
      - namespace
      - name
      - column
      title: ColumnRef
      description: Without a `column` it is the whole dataset. `member` is the dotted path to a member of a struct column.
    DatasetChanges:
      properties:
        added:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Added
        removed:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Removed
      type: object
      required:
      - added
      - removed
      title: DatasetChanges
      description: The datasets that joined this lineage or left it.
    DatasetColumn:
      properties:
        name:
          type: string
          title: Name
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        description:
          anyOf:
          - type: string
          - type: 'null'
          title: Description
        inheritedFrom:
          $ref: '#/components/schemas/ColumnRef'
        fields:
          items:
            additionalProperties: true
            type: object
          type: array
          title: Fields
        members:
          items:
            $ref: '#/components/schemas/Member'
          type: array
          title: Members
        inSchema:
          type: boolean
          title: Inschema
        tags:
          items:
            $ref: '#/components/schemas/TagItem'
          type: array
          title: Tags
      type: object
      required:
      - name
      - type
      - description
      - fields
      - members
      - inSchema
      - tags
      title: DatasetColumn
      description: '`inSchema` is false for a column that only current lineage names. `fields` nests what `members` lists.


        A column without a description of its own has that of the column which it copies unchanged, `inheritedFrom`.'
    DatasetFormulaChange:
      properties:
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        before:
          type: string
          title: Before
        after:
          type: string
          title: After
        dataset:
          $ref: '#/components/schemas/Ref'
      type: object
      required:
      - column
      - before
      - after
      - dataset
      title: DatasetFormulaChange
    DatasetItem:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        aliases:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Aliases
        dropped:
          type: boolean
          title: Dropped
      type: object
      required:
      - namespace
      - name
      - aliases
      - dropped
      title: DatasetItem
    DatasetPage:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        aliases:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Aliases
        dropped:
          type: boolean
          title: Dropped
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        environment:
          anyOf:
          - type: string
          - type: 'null'
          title: Environment
        partitionedBy:
          items:
            type: string
          type: array
          title: Partitionedby
        description:
          anyOf:
          - type: string
          - type: 'null'
          title: Description
        columns:
          items:
            $ref: '#/components/schemas/DatasetColumn'
          type: array
          title: Columns
        owners:
          items:
            type: string
          type: array
          title: Owners
        tags:
          items:
            $ref: '#/components/schemas/TagItem'
          type: array
          title: Tags
        writers:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Writers
        readers:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Readers
        exposures:
          items:
            $ref: '#/components/schemas/ExposureItem'
          type: array
          title: Exposures
        lookalikes:
          items:
            $ref: '#/components/schemas/Lookalike'
          type: array
          title: Lookalikes
        metrics:
          anyOf:
          - $ref: '#/components/schemas/Metrics'
          - type: 'null'
        testFailures:
          items:
            $ref: '#/components/schemas/FailedTest'
          type: array
          title: Testfailures
        facets:
          additionalProperties: true
          type: object
          title: Facets
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - namespace
      - name
      - aliases
      - dropped
      - type
      - environment
      - partitionedBy
      - description
      - columns
      - owners
      - tags
      - writers
      - readers
      - exposures
      - lookalikes
      - metrics
      - testFailures
      - facets
      title: DatasetPage
      description: 'With `at`, the `columns`, `dropped`, `writers` and `readers` are those of that moment.


        `type` is such as TABLE, VIEW or TOPIC, where a producer tells it. `environment` is null in production.'
    DatasetSchemaChange:
      properties:
        added:
          items: {}
          type: array
          title: Added
        removed:
          items: {}
          type: array
          title: Removed
        retyped:
          items:
            $ref: '#/components/schemas/Retyped'
          type: array
          title: Retyped
        dataset:
          $ref: '#/components/schemas/Ref'
      type: object
      required:
      - added
      - removed
      - retyped
      - dataset
      title: DatasetSchemaChange
    DbtModel:
      properties:
        table:
          type: string
          minLength: 1
          title: Table
          description: 'As dbt-ol names it: `database.schema.alias`.'
        sql:
          anyOf:
          - type: string
          - type: 'null'
          title: Sql
          description: Its `compiled_code`; null if it was not compiled.
        language:
          type: string
          enum:
          - sql
          - python
          title: Language
          default: sql
      additionalProperties: false
      type: object
      required:
      - table
      - sql
      title: DbtModel
    DbtProject:
      properties:
        name:
          anyOf:
          - type: string
          - type: 'null'
          title: Name
          description: With it, a recorded model that is not listed counts as deleted.
        models:
          items:
            $ref: '#/components/schemas/DbtModel'
          type: array
          minItems: 1
          title: Models
          description: Models and snapshots, each after those that it reads.
        inputs:
          items:
            type: string
          type: array
          title: Inputs
          description: The tables of its sources and seeds.
          default: []
        seeds:
          additionalProperties:
            items:
              type: string
            type: array
          type: object
          title: Seeds
          description: For a seed's table, the columns that its file has.
          default: {}
        invocationId:
          anyOf:
          - type: string
          - type: 'null'
          title: Invocationid
          description: The manifest's, which models may hold.
        configs:
          additionalProperties:
            additionalProperties: true
            type: object
          type: object
          title: Configs
          description: For a model's or a seed's table, its `config`.
          default: {}
        checksums:
          additionalProperties:
            type: string
          type: object
          title: Checksums
          description: For a seed's table, the manifest's checksum of its file.
          default: {}
      additionalProperties: false
      type: object
      required:
      - models
      title: DbtProject
    Diff:
      properties:
        runId:
          type: string
          title: Runid
        against:
          anyOf:
          - type: string
          - type: 'null'
          title: Against
        columnEdges:
          $ref: '#/components/schemas/Change_ColumnEdge_'
        rewritten:
          items:
            $ref: '#/components/schemas/Pair_ColumnEdge_'
          type: array
          title: Rewritten
        formulas:
          items:
            $ref: '#/components/schemas/DatasetFormulaChange'
          type: array
          title: Formulas
        commit:
          anyOf:
          - $ref: '#/components/schemas/Pair_Union_str__NoneType__'
          - type: 'null'
        inputs:
          $ref: '#/components/schemas/Change_Ref_'
        outputs:
          $ref: '#/components/schemas/Change_Ref_'
        versionsRead:
          items:
            $ref: '#/components/schemas/VersionsRead'
          type: array
          title: Versionsread
        schema:
          items:
            $ref: '#/components/schemas/DatasetSchemaChange'
          type: array
          title: Schema
        sql:
          anyOf:
          - $ref: '#/components/schemas/Pair_list_str__'
          - type: 'null'
        engine:
          anyOf:
          - $ref: '#/components/schemas/Pair_Union_str__NoneType__'
          - type: 'null'
        rows:
          items:
            $ref: '#/components/schemas/RowCount'
          type: array
          title: Rows
        durationMs:
          $ref: '#/components/schemas/Pair_Union_float__NoneType__'
      type: object
      required:
      - runId
      - against
      - columnEdges
      - rewritten
      - formulas
      - commit
      - inputs
      - outputs
      - versionsRead
      - schema
      - sql
      - engine
      - rows
      - durationMs
      title: Diff
      description: '`before` is the run compared against. `commit`, `sql` and `engine` are null if they did not change.


        `rewritten` holds the column edges that both runs have, with another expression or masking. `formulas` has each

        column that is computed otherwise, once. Another date or time is no other formula.'
    Doubt:
      properties:
        kind:
          type: string
          enum:
          - gap
          - lookalike
          - cut
          - incomplete
          - lapsed
          - clock
          title: Kind
        reason:
          type: string
          title: Reason
        at:
          anyOf:
          - $ref: '#/components/schemas/ColumnRef'
          - type: 'null'
      type: object
      required:
      - kind
      - reason
      - at
      title: Doubt
      description: Why more may be affected than the answer is sure of.
    Edge:
      properties:
        source:
          $ref: '#/components/schemas/Ref'
        target:
          $ref: '#/components/schemas/Ref'
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        runId:
          anyOf:
          - type: string
          - type: 'null'
          title: Runid
        origin:
          type: string
          enum:
          - reported
          - inferred
          - plan
          - sql
          - manual
          - declared
          - code
          - probe
          title: Origin
        pending:
          type: boolean
          title: Pending
      type: object
      required:
      - source
      - target
      - job
      - runId
      - origin
      - pending
      title: Edge
      description: 'It is `pending` if only unfinished runs say so. An edit or a dataset event has no job and no run.


        There is one for each source, target and job, and `runId` is the latest run that gives it. Its `origin` is

        `reported` by the producer, `inferred` from inputs and outputs alone, Spark''s `plan`, the run''s `sql`, a `manual`

        edit, or what `upriver_spark` found for a function: `declared`, `code` or `probe`.'
    EdgeChanges:
      properties:
        added:
          items:
            $ref: '#/components/schemas/Edge'
          type: array
          title: Added
        removed:
          items:
            $ref: '#/components/schemas/Edge'
          type: array
          title: Removed
        changed:
          items:
            $ref: '#/components/schemas/ChangedEdge'
          type: array
          title: Changed
      type: object
      required:
      - added
      - removed
      - changed
      title: EdgeChanges
    EditExposure:
      properties:
        name:
          type: string
          minLength: 1
          title: Name
        uses:
          items:
            $ref: '#/components/schemas/EditPlace'
          type: array
          minItems: 1
          title: Uses
          description: Whole datasets, or some of their columns.
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        url:
          anyOf:
          - type: string
          - type: 'null'
          title: Url
        owners:
          items:
            type: string
          type: array
          title: Owners
          default: []
      additionalProperties: false
      type: object
      required:
      - name
      - uses
      title: EditExposure
    EditItem:
      properties:
        id:
          type: string
          title: Id
        time:
          type: string
          title: Time
        action:
          type: string
          enum:
          - addEdge
          - hideEdge
          - setTag
          - removeTag
          - retireJob
          - same
          - void
          - repaired
          - setExposure
          - setEnvironment
          - undo
          title: Action
        author:
          type: string
          title: Author
        reason:
          type: string
          title: Reason
        source:
          anyOf:
          - $ref: '#/components/schemas/ColumnRef'
          - type: 'null'
        target:
          anyOf:
          - $ref: '#/components/schemas/ColumnRef'
          - type: 'null'
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        type:
          type: string
          title: Type
        masked:
          type: boolean
          title: Masked
        key:
          anyOf:
          - type: string
          - type: 'null'
          title: Key
        value:
          anyOf:
          - type: string
          - type: 'null'
          title: Value
        undoes:
          anyOf:
          - type: string
          - type: 'null'
          title: Undoes
        runId:
          anyOf:
          - type: string
          - type: 'null'
          title: Runid
        partitions:
          items:
            type: string
          type: array
          title: Partitions
        at:
          anyOf:
          - type: string
          - type: 'null'
          title: At
        exposure:
          anyOf:
          - $ref: '#/components/schemas/EditedExposure'
          - type: 'null'
        environment:
          anyOf:
          - type: string
          - type: 'null'
          title: Environment
        jobNamespace:
          anyOf:
          - type: string
          - type: 'null'
          title: Jobnamespace
        dataset:
          anyOf:
          - type: string
          - type: 'null'
          title: Dataset
        user:
          anyOf:
          - type: string
          - type: 'null'
          title: User
        inForce:
          type: boolean
          title: Inforce
      type: object
      required:
      - id
      - time
      - action
      - author
      - reason
      - source
      - target
      - job
      - type
      - masked
      - key
      - value
      - undoes
      - runId
      - partitions
      - at
      - exposure
      - environment
      - jobNamespace
      - dataset
      - user
      - inForce
      title: EditItem
      description: It is `inForce` unless it was undone or a later edit of the same thing won. The name `*` is a namespace.
    EditPlace:
      properties:
        namespace:
          type: string
          minLength: 1
          title: Namespace
        name:
          type: string
          minLength: 1
          title: Name
          description: For `same`, `*` is every dataset of the namespace.
          default: '*'
        column:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          title: Column
      additionalProperties: false
      type: object
      required:
      - namespace
      title: EditPlace
    EditRequest:
      properties:
        action:
          type: string
          enum:
          - addEdge
          - hideEdge
          - setTag
          - removeTag
          - retireJob
          - same
          - void
          - repaired
          - setExposure
          - setEnvironment
          - undo
          title: Action
        reason:
          type: string
          minLength: 1
          title: Reason
        author:
          anyOf:
          - type: string
          - type: 'null'
          title: Author
          description: 'Default: the token''s name.'
        source:
          anyOf:
          - $ref: '#/components/schemas/EditPlace'
          - type: 'null'
        target:
          anyOf:
          - $ref: '#/components/schemas/EditPlace'
          - type: 'null'
        job:
          anyOf:
          - $ref: '#/components/schemas/JobName'
          - type: 'null'
        type:
          type: string
          enum:
          - DIRECT
          - INDIRECT
          title: Type
          default: DIRECT
        masked:
          type: boolean
          title: Masked
          default: false
        key:
          anyOf:
          - type: string
          - type: 'null'
          title: Key
        value:
          anyOf:
          - type: string
          - type: 'null'
          title: Value
        undoes:
          anyOf:
          - type: string
          - type: 'null'
          title: Undoes
          description: The id of an edit.
        runId:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          title: Runid
          description: A run, or a job or dataset event.
        partitions:
          items:
            type: string
            minLength: 1
          type: array
          title: Partitions
          description: Only these were repaired.
          default: []
        at:
          anyOf:
          - type: string
          - type: 'null'
          title: At
          description: 'When it was repaired. Default: now.'
        exposure:
          anyOf:
          - $ref: '#/components/schemas/EditExposure'
          - type: 'null'
        environment:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          title: Environment
          description: Such as `dev`, `ci` or `production`.
        jobNamespace:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          title: Jobnamespace
          description: A pattern with `*`.
        dataset:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          title: Dataset
          description: A pattern that all of a run's outputs fit.
        user:
          anyOf:
          - type: string
            minLength: 1
          - type: 'null'
          title: User
          description: A pattern for who ran it.
      additionalProperties: false
      type: object
      required:
      - action
      - reason
      title: EditRequest
      description: 'An edge and `same` need `source` and `target`, a tag `target` and `key`, a job `job`, `void` a `runId`,

        `repaired` the `runId` that wrote bad data and the `target` that is free of it, `setExposure` an `exposure`,

        `setEnvironment` an `environment` and at least one pattern, and an undo `undoes`.'
    EditedExposure:
      properties:
        name:
          type: string
          title: Name
        uses:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Uses
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        url:
          anyOf:
          - type: string
          - type: 'null'
          title: Url
        owners:
          items:
            type: string
          type: array
          title: Owners
      type: object
      required:
      - name
      - uses
      - type
      - url
      - owners
      title: EditedExposure
    EventItem:
      properties:
        id:
          type: string
          title: Id
        time:
          type: string
          title: Time
        kind:
          type: string
          enum:
          - run
          - job
          - dataset
          title: Kind
        type:
          type: string
          title: Type
        runId:
          anyOf:
          - type: string
          - type: 'null'
          title: Runid
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        bytes:
          type: integer
          title: Bytes
        event:
          additionalProperties: true
          type: object
          title: Event
      type: object
      required:
      - id
      - time
      - kind
      - type
      - runId
      - job
      - bytes
      - event
      title: EventItem
    ExposureItem:
      properties:
        name:
          type: string
          title: Name
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        url:
          anyOf:
          - type: string
          - type: 'null'
          title: Url
        owners:
          items:
            type: string
          type: array
          title: Owners
        dashboards:
          items:
            type: string
          type: array
          title: Dashboards
      type: object
      required:
      - name
      - type
      - url
      - owners
      - dashboards
      title: ExposureItem
      description: 'A dashboard, a model or another use of a table. Its `url` is only ever http or https.


        `dashboards` names those that a chart is on.'
    ExternalId:
      properties:
        kind:
          type: string
          title: Kind
        id:
          type: string
          title: Id
      type: object
      required:
      - kind
      - id
      title: ExternalId
      description: An id by which the producer knows a run, such as a Spark application's.
    FailedEvent:
      properties:
        index:
          type: integer
          title: Index
        reason:
          type: string
          title: Reason
        retriable:
          type: boolean
          title: Retriable
      type: object
      required:
      - index
      - reason
      - retriable
      title: FailedEvent
    FailedTest:
      properties:
        name:
          type: string
          title: Name
        assertion:
          type: string
          title: Assertion
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        severity:
          anyOf:
          - type: string
          - type: 'null'
          title: Severity
        actual:
          anyOf:
          - type: string
          - type: 'null'
          title: Actual
        dataset:
          $ref: '#/components/schemas/Ref'
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        runId:
          type: string
          title: Runid
        time:
          type: string
          title: Time
        owners:
          items:
            type: string
          type: array
          title: Owners
      type: object
      required:
      - name
      - assertion
      - column
      - severity
      - actual
      - dataset
      - job
      - runId
      - time
      - owners
      title: FailedTest
      description: '`assertion` is its kind, such as not_null. `owners` are those of the dataset: whom to tell.'
    FormulaChange:
      properties:
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        before:
          type: string
          title: Before
        after:
          type: string
          title: After
      type: object
      required:
      - column
      - before
      - after
      title: FormulaChange
      description: Without a `column`, it is the filters and joins that choose the rows.
    Found:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        member:
          type: string
          title: Member
        kind:
          type: string
          enum:
          - dataset
          - column
          - job
          - run
          - exposure
          title: Kind
        matched:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        text:
          anyOf:
          - type: string
          - type: 'null'
          title: Text
        runId:
          anyOf:
          - type: string
          - type: 'null'
          title: Runid
      type: object
      required:
      - namespace
      - name
      - column
      - kind
      - matched
      - text
      - runId
      title: Found
      description: '`matched` is the name that fitted: for an alias, not the dataset''s own. A run is found under its job''s
        name.


        An exposure is found in the namespace of a dataset that it uses, and that dataset is `matched`.


        Where no name fitted, `text` is the description, the owner or the id that did.'
    FutureRun:
      properties:
        runId:
          type: string
          title: Runid
        time:
          type: string
          title: Time
        command:
          type: string
          title: Command
      type: object
      required:
      - runId
      - time
      - command
      title: FutureRun
      description: A run dated more than a day ahead. Its writes count as the latest until then, unless `command` voids it.
    GapItem:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        member:
          type: string
          title: Member
        reason:
          type: string
          title: Reason
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        inputs:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Inputs
        function:
          anyOf:
          - type: string
          - type: 'null'
          title: Function
      type: object
      required:
      - namespace
      - name
      - column
      - reason
      - job
      - inputs
      - function
      title: GapItem
      description: 'A column without lineage. `inputs` went into the opaque `function` that made it.


        These are the `reason`s:


        - `literal`: no column flows into it, as with a constant or `count(*)`.

        - `opaque function`: code made it that the plan cannot see into.

        - `plan facet off`: Spark''s listener left it out, and sent no plan.

        - `no column lineage sent`: the producer said nothing about any column.

        - `left out of the column lineage`: the producer described only other columns.

        - `extraction error`: the producer failed to read part of what the run did. The run''s `warnings` say why.

        - `ambiguous source`: it comes from one of several tables that cannot be told apart.

        - `unknown plan node`: it passes through an operator that Upriver does not know.

        - `columns not known`: the SQL takes it from a table whose columns are not known.

        - `statement not followed`, `SQL too large to follow`: Upriver could not analyse the SQL that writes it.

        - `dbt model not compiled`, `Python model`: dbt has no SQL for its model.

        - `added by a dbt snapshot`: dbt fills it outside the snapshot''s SQL, from the `inputs`.'
    Graph:
      properties:
        datasets:
          items:
            $ref: '#/components/schemas/GraphDataset'
          type: array
          title: Datasets
        edges:
          items:
            $ref: '#/components/schemas/Edge'
          type: array
          title: Edges
        columnEdges:
          items:
            $ref: '#/components/schemas/ColumnEdge'
          type: array
          title: Columnedges
        gaps:
          items:
            $ref: '#/components/schemas/GapItem'
          type: array
          title: Gaps
        truncated:
          type: boolean
          title: Truncated
        leftOut:
          $ref: '#/components/schemas/LeftOut'
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - datasets
      - edges
      - columnEdges
      - gaps
      - truncated
      title: Graph
    GraphDataset:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        aliases:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Aliases
        columns:
          items:
            type: string
          type: array
          title: Columns
        tags:
          items:
            $ref: '#/components/schemas/OwnTag'
          type: array
          title: Tags
        exposures:
          items:
            $ref: '#/components/schemas/GraphExposure'
          type: array
          title: Exposures
        lookalikes:
          items:
            $ref: '#/components/schemas/Lookalike'
          type: array
          title: Lookalikes
        testFailures:
          items:
            $ref: '#/components/schemas/FailedTest'
          type: array
          title: Testfailures
      type: object
      required:
      - namespace
      - name
      - aliases
      title: GraphDataset
      description: '`columns` is there when the graph has column edges, and each of the other lists when it is not empty.'
    GraphDiff:
      properties:
        datasets:
          $ref: '#/components/schemas/DatasetChanges'
        edges:
          $ref: '#/components/schemas/EdgeChanges'
        columnEdges:
          $ref: '#/components/schemas/ColumnEdgeChanges'
        columns:
          $ref: '#/components/schemas/ColumnChanges'
        truncated:
          type: boolean
          title: Truncated
        from:
          type: string
          title: From
        to:
          anyOf:
          - type: string
          - type: 'null'
          title: To
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - datasets
      - edges
      - columnEdges
      - columns
      - truncated
      - from
      - to
      title: GraphDiff
      description: How the lineage at `to` differs from that at `from`. Without a `to` it is today's.
    GraphExposure:
      properties:
        name:
          type: string
          title: Name
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        url:
          anyOf:
          - type: string
          - type: 'null'
          title: Url
        owners:
          items:
            type: string
          type: array
          title: Owners
        dashboards:
          items:
            type: string
          type: array
          title: Dashboards
        columns:
          items:
            type: string
          type: array
          title: Columns
        possiblyAll:
          type: boolean
          title: Possiblyall
      type: object
      required:
      - name
      - type
      - url
      - owners
      - dashboards
      - columns
      - possiblyAll
      title: GraphExposure
      description: It uses these `columns` of the dataset, and if it is `possiblyAll` may use any other too.
    GraphTimeline:
      properties:
        items:
          items:
            $ref: '#/components/schemas/ChangeMoment'
          type: array
          title: Items
        truncated:
          type: boolean
          title: Truncated
      type: object
      required:
      - items
      - truncated
      title: GraphTimeline
      description: Latest first. If it is `truncated`, there are earlier changes too.
    Impact:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Affected'
          type: array
          title: Items
        datasets:
          items:
            $ref: '#/components/schemas/AffectedRef'
          type: array
          title: Datasets
        jobs:
          items:
            $ref: '#/components/schemas/AffectedRef'
          type: array
          title: Jobs
        readers:
          items:
            $ref: '#/components/schemas/Reader'
          type: array
          title: Readers
        exposures:
          items:
            $ref: '#/components/schemas/AffectedExposure'
          type: array
          title: Exposures
        owners:
          items:
            $ref: '#/components/schemas/Owner'
          type: array
          title: Owners
        doubts:
          items:
            $ref: '#/components/schemas/Doubt'
          type: array
          title: Doubts
        basis:
          $ref: '#/components/schemas/Basis'
        truncated:
          type: boolean
          title: Truncated
        leftOut:
          $ref: '#/components/schemas/LeftOut'
      type: object
      required:
      - items
      - datasets
      - jobs
      - readers
      - exposures
      - owners
      - doubts
      - basis
      - truncated
      title: Impact
      description: Nothing else is affected only if there are no `doubts`.
    Input:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        runId:
          type: string
          title: Runid
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
        bytes:
          anyOf:
          - type: integer
          - type: 'null'
          title: Bytes
        partitions:
          items:
            type: string
          type: array
          title: Partitions
        assertions:
          items:
            additionalProperties: true
            type: object
          type: array
          title: Assertions
      type: object
      required:
      - namespace
      - name
      - runId
      - version
      - rows
      - bytes
      - partitions
      - assertions
      title: Input
      description: '`runId` is the run itself, or the latest of its steps that read the dataset.'
    JobItem:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        integration:
          anyOf:
          - type: string
          - type: 'null'
          title: Integration
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        retired:
          type: boolean
          title: Retired
        latestRun:
          anyOf:
          - $ref: '#/components/schemas/RunItem'
          - type: 'null'
      type: object
      required:
      - namespace
      - name
      - integration
      - type
      - retired
      - latestRun
      title: JobItem
    JobName:
      properties:
        namespace:
          type: string
          minLength: 1
          title: Namespace
        name:
          type: string
          minLength: 1
          title: Name
      additionalProperties: false
      type: object
      required:
      - namespace
      - name
      title: JobName
    JobPage:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        integration:
          anyOf:
          - type: string
          - type: 'null'
          title: Integration
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        retired:
          type: boolean
          title: Retired
        latestRun:
          anyOf:
          - $ref: '#/components/schemas/RunItem'
          - type: 'null'
        inputs:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Inputs
        outputs:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Outputs
        steps:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Steps
        stepsOf:
          items:
            type: string
          type: array
          title: Stepsof
        owners:
          items:
            type: string
          type: array
          title: Owners
        sql:
          anyOf:
          - type: string
          - type: 'null'
          title: Sql
        facets:
          additionalProperties: true
          type: object
          title: Facets
      type: object
      required:
      - namespace
      - name
      - integration
      - type
      - retired
      - latestRun
      - inputs
      - outputs
      - steps
      - stepsOf
      - owners
      - sql
      - facets
      title: JobPage
      description: '`inputs` and `outputs` are those of current lineage.


        `steps` are the jobs of the children of the runs in `stepsOf`: its latest run that completed without a failed step,

        and up to five of the latest since.'
    KafkaStatus:
      properties:
        topic:
          type: string
          title: Topic
        lag:
          anyOf:
          - type: integer
          - type: 'null'
          title: Lag
      type: object
      required:
      - topic
      - lag
      title: KafkaStatus
    LeftOut:
      properties:
        tables:
          type: integer
          title: Tables
        jobs:
          type: integer
          title: Jobs
      type: object
      required:
      - tables
      - jobs
      title: LeftOut
      description: How many tables and jobs outside production were met and left out. `environment=all` takes them in.
    Link:
      properties:
        name:
          type: string
          title: Name
        url:
          type: string
          title: Url
      type: object
      required:
      - name
      - url
      title: Link
      description: Back to the producer's logs. The `url` is only ever http or https.
    Lookalike:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        reason:
          type: string
          title: Reason
      type: object
      required:
      - namespace
      - name
      - reason
      title: Lookalike
      description: A dataset that may be the same one under another name.
    Member:
      properties:
        name:
          type: string
          title: Name
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        tags:
          items:
            $ref: '#/components/schemas/TagItem'
          type: array
          title: Tags
      type: object
      required:
      - name
      - type
      - tags
      title: Member
      description: A member of a struct at any depth, by its dotted path below the column.
    Metrics:
      properties:
        time:
          type: string
          title: Time
        runId:
          type: string
          title: Runid
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
        bytes:
          anyOf:
          - type: integer
          - type: 'null'
          title: Bytes
        columns:
          additionalProperties:
            additionalProperties: true
            type: object
          type: object
          title: Columns
      type: object
      required:
      - time
      - runId
      - rows
      - bytes
      - columns
      title: Metrics
      description: The latest data-quality metrics. `columns` has each column's measures as the producer names them.
    Output:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        runId:
          type: string
          title: Runid
        status:
          type: string
          enum:
          - written
          - unconfirmed
          - pending
          - tried
          - described
          title: Status
        mode:
          anyOf:
          - type: string
            enum:
            - overwrite
            - append
            - drop
            - unknown
          - type: 'null'
          title: Mode
        confirmed:
          type: boolean
          title: Confirmed
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
        bytes:
          anyOf:
          - type: integer
          - type: 'null'
          title: Bytes
        partitions:
          items:
            type: string
          type: array
          title: Partitions
        replaces:
          anyOf:
          - type: string
            enum:
            - partitions
            - possibly
          - type: 'null'
          title: Replaces
        partOf:
          anyOf:
          - type: string
          - type: 'null'
          title: Partof
      type: object
      required:
      - namespace
      - name
      - runId
      - status
      - mode
      - confirmed
      - version
      - rows
      - bytes
      - partitions
      - replaces
      - partOf
      title: Output
      description: '`mode` is null for what is no write. `partOf` is the run whose write this one is the inner half of.


        `runId` is the run itself, or the latest of its steps that did this to the dataset.'
    OwnTag:
      properties:
        key:
          type: string
          title: Key
        value:
          anyOf:
          - type: string
          - type: 'null'
          title: Value
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
      type: object
      required:
      - key
      - value
      - column
      title: OwnTag
    Owner:
      properties:
        name:
          type: string
          title: Name
        effect:
          type: string
          enum:
          - value
          - masked
          - influence
          title: Effect
        distance:
          type: integer
          title: Distance
        owns:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Owns
        exposures:
          items:
            type: string
          type: array
          title: Exposures
      type: object
      required:
      - name
      - effect
      - distance
      - owns
      - exposures
      title: Owner
      description: '`owns` lists the affected datasets and jobs, and `exposures` names the others.'
    Page_DatasetItem_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/DatasetItem'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Page_EditItem_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/EditItem'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Page_EventItem_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/EventItem'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Page_JobItem_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/JobItem'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Page_Partition_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Partition'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Page_ReportInfo_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/ReportInfo'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Page_RunItem_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/RunItem'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Page_UpstreamWrite_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/UpstreamWrite'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Page_Version_:
      properties:
        items:
          items:
            $ref: '#/components/schemas/Version'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Page_dict_str__Any__:
      properties:
        items:
          items:
            additionalProperties: true
            type: object
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - items
      - next
      title: Page
      description: Pass `next` as `cursor` for the following page. `prunedBefore` says that earlier history is gone.
    Pair_ColumnEdge_:
      properties:
        before:
          $ref: '#/components/schemas/ColumnEdge'
        after:
          $ref: '#/components/schemas/ColumnEdge'
      type: object
      required:
      - before
      - after
      title: Pair
    Pair_Union_float__NoneType__:
      properties:
        before:
          anyOf:
          - type: number
          - type: 'null'
          title: Before
        after:
          anyOf:
          - type: number
          - type: 'null'
          title: After
      type: object
      required:
      - before
      - after
      title: Pair
    Pair_Union_str__NoneType__:
      properties:
        before:
          anyOf:
          - type: string
          - type: 'null'
          title: Before
        after:
          anyOf:
          - type: string
          - type: 'null'
          title: After
      type: object
      required:
      - before
      - after
      title: Pair
    Pair_list_str__:
      properties:
        before:
          items:
            type: string
          type: array
          title: Before
        after:
          items:
            type: string
          type: array
          title: After
      type: object
      required:
      - before
      - after
      title: Pair
    Partition:
      properties:
        partition:
          anyOf:
          - type: string
          - type: 'null'
          title: Partition
        time:
          type: string
          title: Time
        runId:
          type: string
          title: Runid
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        commit:
          anyOf:
          - type: string
          - type: 'null'
          title: Commit
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
        spoiled:
          anyOf:
          - type: string
            enum:
            - 'yes'
            - possibly
          - type: 'null'
          title: Spoiled
      type: object
      required:
      - partition
      - time
      - runId
      - job
      - commit
      - rows
      - spoiled
      title: Partition
      description: 'What a partition holds, with its latest write. Rows whose `partition` is not known are listed under null.


        `spoiled` says whether it holds the bad data of the run that was asked about.'
    PlanColumn:
      properties:
        name:
          type: string
          title: Name
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        expression:
          anyOf:
          - type: string
          - type: 'null'
          title: Expression
      type: object
      required:
      - name
      - type
      - expression
      title: PlanColumn
    PlanNode:
      properties:
        kind:
          type: string
          title: Kind
        name:
          type: string
          title: Name
        detail:
          anyOf:
          - type: string
          - type: 'null'
          title: Detail
        dataset:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        columns:
          items:
            $ref: '#/components/schemas/PlanColumn'
          type: array
          title: Columns
        children:
          items:
            $ref: '#/components/schemas/PlanNode'
          type: array
          title: Children
      type: object
      required:
      - kind
      - name
      - detail
      - dataset
      - columns
      - children
      title: PlanNode
      description: An operator of Spark's plan; its `children` feed it.
    Pruned:
      properties:
        before:
          type: string
          title: Before
        dryRun:
          type: boolean
          title: Dryrun
        runs:
          type: integer
          title: Runs
        events:
          type: integer
          title: Events
        kept:
          type: integer
          title: Kept
      type: object
      required:
      - before
      - dryRun
      - runs
      - events
      - kept
      title: Pruned
      description: '`kept` counts the runs that are old enough, but that current answers rest on.'
    Reader:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        effect:
          type: string
          enum:
          - value
          - masked
          - influence
          title: Effect
        possible:
          type: boolean
          title: Possible
        distance:
          type: integer
          title: Distance
        path:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Path
        uses:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Uses
        possiblyAll:
          type: boolean
          title: Possiblyall
        into:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        lastSeen:
          type: string
          title: Lastseen
        origin:
          type: string
          enum:
          - reported
          - inferred
          - plan
          - sql
          - manual
          - declared
          - code
          - probe
          title: Origin
      type: object
      required:
      - namespace
      - name
      - effect
      - possible
      - distance
      - path
      - uses
      - possiblyAll
      - into
      - lastSeen
      - origin
      title: Reader
      description: 'A job that needs what a change reaches, although no edge leads to it. `path` ends at what it needs.


        `uses` has all that it is known to need of that table, and is empty if that is just the rows. It may need any other

        column too if it is `possiblyAll`. With `into`, it needs them to write that table.'
    Rebuilding:
      description: How many of the journal's events are in the new graph. Both are 0 until the projector has begun.
      properties:
        done:
          title: Done
          type: integer
        total:
          title: Total
          type: integer
      required:
      - done
      - total
      title: Rebuilding
      type: object
    Receipt:
      properties:
        id:
          type: string
          title: Id
        duplicate:
          type: boolean
          title: Duplicate
      type: object
      required:
      - id
      - duplicate
      title: Receipt
    Ref:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
      type: object
      required:
      - namespace
      - name
      title: Ref
      description: A dataset or a job. One outside a token's namespaces is `hidden`, under a name that tells nothing.
    ReportInfo:
      properties:
        name:
          type: string
          title: Name
        description:
          type: string
          title: Description
        fields:
          items:
            type: string
          type: array
          title: Fields
        needsDataset:
          type: boolean
          title: Needsdataset
      type: object
      required:
      - name
      - description
      - fields
      - needsDataset
      title: ReportInfo
      description: '`fields` are the keys of the report''s items, in reading order; `needsDataset` if it is about one dataset.'
    Rerun:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        partitions:
          items:
            type: string
          type: array
          title: Partitions
        remedy:
          type: string
          enum:
          - rerun
          - delete first
          - full refresh
          title: Remedy
        possibly:
          type: boolean
          title: Possibly
      type: object
      required:
      - namespace
      - name
      - partitions
      - remedy
      - possibly
      title: Rerun
      description: 'A job, and the `partitions` that it must write again. Without any, it is all that it wrote or they are
        not known.


        A job that appends needs its bad rows deleted first, and an incremental model needs a full refresh.'
    Retyped:
      properties:
        column:
          type: string
          title: Column
        before:
          type: string
          title: Before
        after:
          type: string
          title: After
      type: object
      required:
      - column
      - before
      - after
      title: Retyped
    RetypedColumn:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        member:
          type: string
          title: Member
        before:
          type: string
          title: Before
        after:
          type: string
          title: After
      type: object
      required:
      - namespace
      - name
      - column
      - before
      - after
      title: RetypedColumn
      description: '`before` and `after` are its types.'
    RowCount:
      properties:
        before:
          title: Before
        after:
          title: After
        dataset:
          $ref: '#/components/schemas/Ref'
      type: object
      required:
      - before
      - after
      - dataset
      title: RowCount
    RunItem:
      properties:
        runId:
          type: string
          title: Runid
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        state:
          type: string
          enum:
          - RUNNING
          - COMPLETED
          - FAILED
          - ABORTED
          - UNKNOWN
          title: State
        startedAt:
          anyOf:
          - type: string
          - type: 'null'
          title: Startedat
        endedAt:
          anyOf:
          - type: string
          - type: 'null'
          title: Endedat
        durationMs:
          anyOf:
          - type: number
          - type: 'null'
          title: Durationms
        parentRunId:
          anyOf:
          - type: string
          - type: 'null'
          title: Parentrunid
        user:
          anyOf:
          - type: string
          - type: 'null'
          title: User
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        externalIds:
          items:
            $ref: '#/components/schemas/ExternalId'
          type: array
          title: Externalids
        failedSteps:
          type: integer
          title: Failedsteps
        failedTests:
          type: integer
          title: Failedtests
        environment:
          anyOf:
          - type: string
          - type: 'null'
          title: Environment
        commit:
          anyOf:
          - type: string
          - type: 'null'
          title: Commit
        codeUrl:
          anyOf:
          - type: string
          - type: 'null'
          title: Codeurl
        tags:
          items:
            $ref: '#/components/schemas/RunTag'
          type: array
          title: Tags
      type: object
      required:
      - runId
      - job
      - state
      - startedAt
      - endedAt
      - durationMs
      - parentRunId
      - user
      - error
      - externalIds
      - failedSteps
      - failedTests
      - environment
      - commit
      - codeUrl
      - tags
      title: RunItem
      description: '`failedSteps` counts its descendants that failed or were aborted, and `failedTests` theirs and its own.


        `environment` is null in production. `codeUrl` is only ever http or https.'
    RunPage:
      properties:
        runId:
          type: string
          title: Runid
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        state:
          type: string
          enum:
          - RUNNING
          - COMPLETED
          - FAILED
          - ABORTED
          - UNKNOWN
          title: State
        startedAt:
          anyOf:
          - type: string
          - type: 'null'
          title: Startedat
        endedAt:
          anyOf:
          - type: string
          - type: 'null'
          title: Endedat
        durationMs:
          anyOf:
          - type: number
          - type: 'null'
          title: Durationms
        parentRunId:
          anyOf:
          - type: string
          - type: 'null'
          title: Parentrunid
        user:
          anyOf:
          - type: string
          - type: 'null'
          title: User
        error:
          anyOf:
          - type: string
          - type: 'null'
          title: Error
        externalIds:
          items:
            $ref: '#/components/schemas/ExternalId'
          type: array
          title: Externalids
        failedSteps:
          type: integer
          title: Failedsteps
        failedTests:
          type: integer
          title: Failedtests
        environment:
          anyOf:
          - type: string
          - type: 'null'
          title: Environment
        commit:
          anyOf:
          - type: string
          - type: 'null'
          title: Commit
        codeUrl:
          anyOf:
          - type: string
          - type: 'null'
          title: Codeurl
        tags:
          items:
            $ref: '#/components/schemas/RunTag'
          type: array
          title: Tags
        children:
          items:
            $ref: '#/components/schemas/RunItem'
          type: array
          title: Children
        childCount:
          type: integer
          title: Childcount
        failures:
          items:
            $ref: '#/components/schemas/RunItem'
          type: array
          title: Failures
        stackTrace:
          anyOf:
          - type: string
          - type: 'null'
          title: Stacktrace
        sql:
          anyOf:
          - type: string
          - type: 'null'
          title: Sql
        hasPlan:
          type: boolean
          title: Hasplan
        links:
          items:
            $ref: '#/components/schemas/Link'
          type: array
          title: Links
        testFailures:
          items:
            $ref: '#/components/schemas/FailedTest'
          type: array
          title: Testfailures
        inputs:
          items:
            $ref: '#/components/schemas/Input'
          type: array
          title: Inputs
        outputs:
          items:
            $ref: '#/components/schemas/Output'
          type: array
          title: Outputs
        facets:
          additionalProperties: true
          type: object
          title: Facets
        jobFacets:
          additionalProperties: true
          type: object
          title: Jobfacets
        warnings:
          items:
            type: string
          type: array
          title: Warnings
      type: object
      required:
      - runId
      - job
      - state
      - startedAt
      - endedAt
      - durationMs
      - parentRunId
      - user
      - error
      - externalIds
      - failedSteps
      - failedTests
      - environment
      - commit
      - codeUrl
      - tags
      - children
      - childCount
      - failures
      - stackTrace
      - sql
      - hasPlan
      - links
      - testFailures
      - inputs
      - outputs
      - facets
      - jobFacets
      - warnings
      title: RunPage
      description: '`children` holds the first 1,000 of `childCount`; `/runs?parent=` pages through them all.


        `inputs` and `outputs` are its own, and those of its descendants. `failures` holds the first 100 of its

        `failedSteps`, at any depth.'
    RunTag:
      properties:
        key:
          type: string
          title: Key
        value:
          anyOf:
          - type: string
          - type: 'null'
          title: Value
      type: object
      required:
      - key
      - value
      title: RunTag
    SchemaChange:
      properties:
        added:
          items: {}
          type: array
          title: Added
        removed:
          items: {}
          type: array
          title: Removed
        retyped:
          items:
            $ref: '#/components/schemas/Retyped'
          type: array
          title: Retyped
      type: object
      required:
      - added
      - removed
      - retyped
      title: SchemaChange
    SearchPage:
      properties:
        items:
          items: {}
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        prunedBefore:
          type: string
          title: Prunedbefore
        suggestions:
          items:
            $ref: '#/components/schemas/Found'
          type: array
          title: Suggestions
      type: object
      required:
      - items
      - next
      - suggestions
      title: SearchPage
      description: If nothing fits, `suggestions` holds near names.
    SetAside:
      properties:
        id:
          type: string
          title: Id
        reason:
          type: string
          title: Reason
      type: object
      required:
      - id
      - reason
      title: SetAside
      description: A stored event that could not be projected, or a Kafka record that is no event.
    Setup:
      properties:
        version:
          type: string
          title: Version
        roles:
          items:
            type: string
          type: array
          title: Roles
        tokenName:
          anyOf:
          - type: string
          - type: 'null'
          title: Tokenname
        namespaces:
          items:
            type: string
          type: array
          title: Namespaces
        spark:
          additionalProperties:
            type: string
          type: object
          title: Spark
        sparkKafka:
          additionalProperties:
            type: string
          type: object
          title: Sparkkafka
      type: object
      required:
      - version
      - roles
      - tokenName
      - namespaces
      - spark
      - sparkKafka
      title: Setup
      description: 'What a client needs to know first: what it may do, and the Spark settings that report here.'
    SpoiledDataset:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        partitions:
          items:
            type: string
          type: array
          title: Partitions
        possibly:
          type: boolean
          title: Possibly
        view:
          type: boolean
          title: View
      type: object
      required:
      - namespace
      - name
      - partitions
      - possibly
      - view
      title: SpoiledDataset
      description: Without `partitions`, it is all of it or they are not known. A `view` is clean as soon as its tables are.
    SpoiledExposure:
      properties:
        name:
          type: string
          title: Name
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
        url:
          anyOf:
          - type: string
          - type: 'null'
          title: Url
        owners:
          items:
            type: string
          type: array
          title: Owners
        dashboards:
          items:
            type: string
          type: array
          title: Dashboards
        path:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Path
      type: object
      required:
      - name
      - type
      - url
      - owners
      - dashboards
      - path
      title: SpoiledExposure
      description: '`path` holds the spoiled table that it uses.'
    SqlGraph:
      properties:
        datasets:
          items:
            $ref: '#/components/schemas/GraphDataset'
          type: array
          title: Datasets
        edges:
          items:
            $ref: '#/components/schemas/Edge'
          type: array
          title: Edges
        columnEdges:
          items:
            $ref: '#/components/schemas/ColumnEdge'
          type: array
          title: Columnedges
        gaps:
          items:
            $ref: '#/components/schemas/GapItem'
          type: array
          title: Gaps
        truncated:
          type: boolean
          title: Truncated
        leftOut:
          $ref: '#/components/schemas/LeftOut'
        prunedBefore:
          type: string
          title: Prunedbefore
        unfollowed:
          items:
            type: string
          type: array
          title: Unfollowed
      type: object
      required:
      - datasets
      - edges
      - columnEdges
      - gaps
      - truncated
      - unfollowed
      title: SqlGraph
      description: '`unfollowed` quotes each statement that was not understood whole, and says why.'
    SqlRequest:
      properties:
        dialect:
          anyOf:
          - type: string
          - type: 'null'
          title: Dialect
          description: 'Any of SQLGlot''s: spark, hive, trino, postgres, snowflake, ...'
        namespace:
          anyOf:
          - type: string
          - type: 'null'
          title: Namespace
          description: 'The tables'' namespace. Default: that of the only known match.'
        database:
          anyOf:
          - type: string
          - type: 'null'
          title: Database
          description: The database of tables that name none.
        sql:
          type: string
          title: Sql
        job:
          anyOf:
          - $ref: '#/components/schemas/JobName'
          - type: string
          - type: 'null'
          title: Job
          description: The script's job; a bare name is in the tables' namespace.
        store:
          type: boolean
          title: Store
          description: Keep the lineage, as a run of `job`. Needs the ingest role too.
          default: false
      additionalProperties: false
      type: object
      required:
      - sql
      title: SqlRequest
    Status:
      properties:
        events:
          type: integer
          title: Events
        pending:
          type: integer
          title: Pending
        graph:
          type: string
          enum:
          - up
          - down
          title: Graph
        role:
          type: string
          title: Role
        version:
          type: string
          title: Version
        setAside:
          type: integer
          title: Setaside
        setAsideLatest:
          items:
            $ref: '#/components/schemas/SetAside'
          type: array
          title: Setasidelatest
        futureRuns:
          items:
            $ref: '#/components/schemas/FutureRun'
          type: array
          title: Futureruns
        rebuilding:
          $ref: '#/components/schemas/Rebuilding'
        rebuildFailure:
          type: string
          title: Rebuildfailure
        kafka:
          $ref: '#/components/schemas/KafkaStatus'
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - events
      - pending
      - graph
      - role
      - version
      - setAside
      - setAsideLatest
      - futureRuns
      title: Status
      description: '`pending` counts the events not yet in the graph in use. `setAsideLatest` holds the newest of `setAside`.


        `rebuilding` is there until a new graph is whole and in use. `rebuildFailure` says why the latest was given up.'
    Summary:
      properties:
        received:
          type: integer
          title: Received
        successful:
          type: integer
          title: Successful
        failed:
          type: integer
          title: Failed
        retriable:
          type: integer
          title: Retriable
        non_retriable:
          type: integer
          title: Non Retriable
        duplicates:
          type: integer
          title: Duplicates
      type: object
      required:
      - received
      - successful
      - failed
      - retriable
      - non_retriable
      - duplicates
      title: Summary
    TagItem:
      properties:
        key:
          type: string
          title: Key
        value:
          anyOf:
          - type: string
          - type: 'null'
          title: Value
        origin:
          type: string
          enum:
          - reported
          - manual
          title: Origin
        inherited:
          type: boolean
          title: Inherited
        path:
          items:
            $ref: '#/components/schemas/ColumnRef'
          type: array
          title: Path
      type: object
      required:
      - key
      - value
      - origin
      - inherited
      - path
      title: TagItem
      description: An `inherited` tag came along `path`, from the column that was tagged.
    Taint:
      properties:
        runs:
          items:
            $ref: '#/components/schemas/TaintedRun'
          type: array
          title: Runs
        datasets:
          items:
            $ref: '#/components/schemas/SpoiledDataset'
          type: array
          title: Datasets
        presumedClean:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Presumedclean
        rerun:
          items:
            $ref: '#/components/schemas/Rerun'
          type: array
          title: Rerun
        rerunAsSpoiled:
          items:
            $ref: '#/components/schemas/Ref'
          type: array
          title: Rerunasspoiled
        exposures:
          items:
            $ref: '#/components/schemas/SpoiledExposure'
          type: array
          title: Exposures
        doubts:
          items:
            $ref: '#/components/schemas/Doubt'
          type: array
          title: Doubts
        leftOut:
          $ref: '#/components/schemas/LeftOut'
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - runs
      - datasets
      - presumedClean
      - rerun
      - rerunAsSpoiled
      - exposures
      - doubts
      title: Taint
      description: '`rerun` has each job after those that feed it. `rerunAsSpoiled` has them as the bad data reached them.


        What is `possibly` so depends on partitions that the events do not show. A dataset is `presumedClean` if it was

        written again, and the events do not show that this worked and replaced the bad rows. `doubts` says where the bad

        data may have gone on unseen.'
    TaintedRun:
      properties:
        runId:
          type: string
          title: Runid
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        possibly:
          type: boolean
          title: Possibly
      type: object
      required:
      - runId
      - job
      - possibly
      title: TaintedRun
    Trace:
      properties:
        start:
          $ref: '#/components/schemas/ColumnRef'
        items:
          items:
            $ref: '#/components/schemas/Trail'
          type: array
          title: Items
        lookalikes:
          items:
            $ref: '#/components/schemas/Lookalike'
          type: array
          title: Lookalikes
        truncated:
          type: boolean
          title: Truncated
        leftOut:
          $ref: '#/components/schemas/LeftOut'
        prunedBefore:
          type: string
          title: Prunedbefore
      type: object
      required:
      - start
      - items
      - truncated
      title: Trace
      description: '`lookalikes` may be datasets on these paths under other names, and have lineage of their own.'
    Trail:
      properties:
        end:
          $ref: '#/components/schemas/ColumnRef'
        ending:
          type: string
          enum:
          - source
          - sink
          - gap
          - cycle
          - depth
          title: Ending
        reason:
          anyOf:
          - type: string
          - type: 'null'
          title: Reason
        steps:
          anyOf:
          - items:
              $ref: '#/components/schemas/ColumnEdge'
            type: array
          - items:
              $ref: '#/components/schemas/Edge'
            type: array
          title: Steps
      type: object
      required:
      - end
      - ending
      - reason
      - steps
      title: Trail
      description: A shortest path from the start to `end`, nearest step first, and why it goes no further.
    TypedColumn:
      properties:
        namespace:
          type: string
          title: Namespace
        name:
          type: string
          title: Name
        hidden:
          type: boolean
          title: Hidden
        column:
          anyOf:
          - type: string
          - type: 'null'
          title: Column
        member:
          type: string
          title: Member
        type:
          anyOf:
          - type: string
          - type: 'null'
          title: Type
      type: object
      required:
      - namespace
      - name
      - column
      - type
      title: TypedColumn
    UpstreamWrite:
      properties:
        dataset:
          $ref: '#/components/schemas/Ref'
        runId:
          type: string
          title: Runid
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        mode:
          anyOf:
          - type: string
            enum:
            - overwrite
            - append
            - drop
            - unknown
          - type: 'null'
          title: Mode
        confirmed:
          type: boolean
          title: Confirmed
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
        time:
          type: string
          title: Time
        depth:
          type: integer
          title: Depth
      type: object
      required:
      - dataset
      - runId
      - job
      - mode
      - confirmed
      - version
      - time
      - depth
      title: UpstreamWrite
      description: A write that was read, `depth` runs upstream.
    UseItem:
      properties:
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        exposure:
          anyOf:
          - $ref: '#/components/schemas/ExposureItem'
          - type: 'null'
        columns:
          items:
            type: string
          type: array
          title: Columns
        possiblyAll:
          type: boolean
          title: Possiblyall
        unseen:
          type: boolean
          title: Unseen
        into:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        lapsed:
          type: boolean
          title: Lapsed
        lastSeen:
          anyOf:
          - type: string
          - type: 'null'
          title: Lastseen
        environment:
          anyOf:
          - type: string
          - type: 'null'
          title: Environment
      type: object
      required:
      - job
      - exposure
      - columns
      - possiblyAll
      - unseen
      - into
      - lapsed
      - lastSeen
      - environment
      title: UseItem
      description: 'What a `job` or an `exposure` needs of a dataset: these `columns`, or without any just its rows.


        It may need any other column too if it is `possiblyAll`, which for an `unseen` one is because Spark does not report

        what reaches its driver. With `into`, it needs them to write that table. A `lapsed` use is one that the latest run

        of its code did without. For a write that no longer stands, `lastSeen` may be up to a week early.'
    UsePage:
      properties:
        items:
          items:
            $ref: '#/components/schemas/UseItem'
          type: array
          title: Items
        next:
          anyOf:
          - type: string
          - type: 'null'
          title: Next
        leftOut:
          $ref: '#/components/schemas/LeftOut'
      type: object
      required:
      - items
      - next
      title: UsePage
    Version:
      properties:
        time:
          type: string
          title: Time
        runId:
          anyOf:
          - type: string
          - type: 'null'
          title: Runid
        job:
          anyOf:
          - $ref: '#/components/schemas/Ref'
          - type: 'null'
        mode:
          anyOf:
          - type: string
            enum:
            - overwrite
            - append
            - drop
            - unknown
          - type: 'null'
          title: Mode
        pending:
          type: boolean
          title: Pending
        confirmed:
          type: boolean
          title: Confirmed
        version:
          anyOf:
          - type: string
          - type: 'null'
          title: Version
        rows:
          anyOf:
          - type: integer
          - type: 'null'
          title: Rows
        bytes:
          anyOf:
          - type: integer
          - type: 'null'
          title: Bytes
        partitions:
          items:
            type: string
          type: array
          title: Partitions
        replaces:
          anyOf:
          - type: string
            enum:
            - partitions
            - possibly
          - type: 'null'
          title: Replaces
        schemaChange:
          anyOf:
          - $ref: '#/components/schemas/SchemaChange'
          - type: 'null'
        mappingChanged:
          type: boolean
          title: Mappingchanged
        formulas:
          items:
            $ref: '#/components/schemas/FormulaChange'
          type: array
          title: Formulas
        commit:
          anyOf:
          - type: string
          - type: 'null'
          title: Commit
      type: object
      required:
      - time
      - runId
      - job
      - mode
      - pending
      - confirmed
      - version
      - rows
      - bytes
      - partitions
      - replaces
      - schemaChange
      - mappingChanged
      - formulas
      - commit
      title: Version
      description: One write of a dataset. `time` is when it took effect.
    VersionsRead:
      properties:
        before:
          title: Before
        after:
          title: After
        dataset:
          $ref: '#/components/schemas/Ref'
      type: object
      required:
      - before
      - after
      - dataset
      title: VersionsRead
    Problem:
      properties:
        type:
          title: Type
          type: string
        title:
          title: Title
          type: string
        status:
          title: Status
          type: integer
        detail:
          title: Detail
          type: string
        rebuilding:
          $ref: '#/components/schemas/Rebuilding'
      required:
      - type
      - title
      - status
      - detail
      title: Problem
      type: object
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
security:
- bearer: []
- {}
