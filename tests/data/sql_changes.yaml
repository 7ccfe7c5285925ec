# Each group has the SELECT that is recorded for the table `t`, and rewrites of it.
# Those under `same` are no change. Each of the others is followed by what differs: `column kind`, or `rows`.
# The tables that are known are in support/warehouse.py. The dialect is postgres unless it is given. Model-labelled.

plain:
  recorded: SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b')
  same:
    - |
      select   ID, -- the key
        (AMOUNT * 2) twice, /* fixed */ 'EUR' currency
      from "orders" where (amount > 0) and status in ('a','b');
    - SELECT o.id, 2 * o.amount AS twice, 'EUR' AS currency FROM orders o WHERE 1 = 1 AND status IN ('b', 'a') AND 0 < amount
    - SELECT 'EUR' AS currency, id, amount * 2 AS twice, day, rank() OVER (ORDER BY id) r FROM orders WHERE amount > 0 AND status IN ('a', 'b') ORDER BY 1
    - |
      WITH source AS (SELECT * FROM orders), paid AS (SELECT id AS k, amount * 2 AS x, status FROM source WHERE amount > 0),
        unused AS (SELECT 1 FROM customers)
      SELECT k AS id, x AS twice, 'EUR' AS currency FROM paid WHERE status IN ('a', 'b')
    - CREATE VIEW t (id, twice, currency) AS (SELECT id, amount * 2, 'EUR' FROM orders WHERE amount > 0 AND status IN ('a', 'b'))
    - |
      CREATE TEMP TABLE s AS SELECT * FROM orders WHERE amount > 0 AND status IN ('a', 'b');
      DROP TABLE t; CREATE TABLE t AS SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM s; GRANT SELECT ON t TO bi
    - |
      CREATE TABLE t_new AS SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b');
      ALTER TABLE t RENAME TO t_old; ALTER TABLE t_new RENAME TO t; DROP TABLE t_old
    - CREATE TABLE t__dbt_tmp AS SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b')
  differs:
    SELECT id, amount * 3 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): twice expression
    SELECT id, amount * 2 AS twice, 'eur' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): currency expression
    SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount >= 0 AND status IN ('a', 'b'): rows
    SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount < 0 AND status IN ('a', 'b'): rows
    SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 OR status IN ('a', 'b'): rows
    SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status NOT IN ('a', 'b'): rows
    SELECT DISTINCT id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): rows
    SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b') LIMIT 9: rows
    SELECT id, amount * 2 AS twice, 'EUR' AS currency FROM orders TABLESAMPLE SYSTEM (1) WHERE amount > 0 AND status IN ('a', 'b'): rows
    SELECT id, amount * 2 AS twice, 'EUR' AS currency, unnest(ARRAY[1, 2]) n FROM orders WHERE amount > 0 AND status IN ('a', 'b'): rows
    SELECT id, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): twice dropped
    SELECT id, amount * 2 AS doubled, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): twice renamed
    SELECT id, amount * 2 AS "Twice", 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): twice renamed
    SELECT id::text, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): id retyped
    SELECT 'o' || id AS id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): id retyped
    SELECT status AS id, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): id retyped
    SELECT id::bigint, amount * 2 AS twice, 'EUR' AS currency FROM orders WHERE amount > 0 AND status IN ('a', 'b'): id expression

brackets:
  recorded: SELECT (id + amount) * 2 AS a, id - amount AS b FROM orders
  differs:
    SELECT id + amount * 2 AS a, amount - id AS b FROM orders: a expression, b expression

aggregates:
  recorded: SELECT status, sum(amount) AS total, count(*) AS n FROM orders GROUP BY 1 HAVING sum(amount) > 9
  same:
    - SELECT o.status, SUM(o.amount) total, COUNT(1) n, max(day) FROM orders o GROUP BY o.status HAVING SUM(amount) > 9
    - SELECT * FROM (SELECT status, sum(amount) AS total, count(*) AS n FROM orders GROUP BY status) s WHERE total > 9
  differs:
    SELECT status, avg(amount) AS total, count(*) AS n FROM orders GROUP BY 1 HAVING sum(amount) > 9: total expression
    SELECT status, sum(DISTINCT amount) AS total, count(id) AS n FROM orders GROUP BY 1 HAVING sum(amount) > 9: total expression, n expression
    SELECT status, sum(amount) AS total, count(*) AS n, day FROM orders GROUP BY 1, 4 HAVING sum(amount) > 9: rows
    SELECT status, sum(amount) AS total, count(*) AS n FROM orders GROUP BY ROLLUP (status) HAVING sum(amount) > 9: rows
    SELECT status, sum(amount) AS total, count(*) AS n FROM orders WHERE id > 1 GROUP BY 1 HAVING sum(amount) > 9: rows
    SELECT status, sum(amount) AS total, count(*) AS n FROM orders GROUP BY 1: rows

group by all:
  dialect: duckdb
  recorded: SELECT status, sum(amount) AS total FROM orders GROUP BY ALL
  same:
    - SELECT status, sum(amount) AS total, min(day) AS since FROM orders GROUP BY status
  differs:
    SELECT status, day, sum(amount) AS total FROM orders GROUP BY ALL: rows

distinct:
  recorded: SELECT DISTINCT status, day FROM orders
  same:
    - SELECT DISTINCT day, status FROM orders
  differs:
    SELECT DISTINCT status, day, id FROM orders: rows

inner joins:
  recorded: SELECT o.id, email FROM orders o JOIN customers c ON c.id = o.customer_id WHERE country = 'DE'
  same:
    - SELECT b.id, a.email FROM customers a INNER JOIN orders b ON b.customer_id = a.id AND a.country = 'DE'
    - SELECT o.id, email FROM orders o, (SELECT * FROM customers WHERE country = 'DE') c WHERE c.id = o.customer_id
    - SELECT o.id, email FROM orders o LEFT JOIN customers c ON c.id = o.customer_id WHERE country = 'DE'
    - SELECT o.id, email FROM (orders o JOIN customers c ON ((c.id = o.customer_id))) WHERE country = 'DE'
  differs:
    SELECT c.id, email FROM orders o JOIN customers c ON c.id = o.customer_id WHERE country = 'DE': id expression
    SELECT o.id, email FROM orders o JOIN customers c ON c.id = o.id WHERE country = 'DE': rows
    SELECT o.id, email FROM orders o LEFT JOIN customers c ON c.id = o.customer_id AND country = 'DE': rows

outer joins:
  recorded: SELECT o.id, coalesce(email, '') AS e FROM orders o LEFT JOIN customers c ON c.id = o.id WHERE country = 'DE'
  same:
    - SELECT o.id, coalesce(email, '') AS e FROM orders o LEFT OUTER JOIN customers c USING (id) WHERE country = 'DE'
  differs:
    SELECT o.id, coalesce(email, '') AS e FROM orders o LEFT JOIN customers c ON c.id = o.id AND country = 'DE': rows
    SELECT o.id, coalesce(email, '') AS e FROM orders o RIGHT JOIN customers c ON c.id = o.id WHERE country = 'DE': rows

before and after an outer join:
  recorded: SELECT o.id, coalesce(email, '') AS e FROM orders o LEFT JOIN customers c ON c.id = o.id
  same:
    - SELECT o.id, coalesce(email, '') AS e FROM customers c RIGHT JOIN orders o ON c.id = o.id
  differs:
    SELECT o.id, e FROM orders o LEFT JOIN (SELECT *, coalesce(email, '') e FROM customers) c ON c.id = o.id: e expression

self-joins:
  recorded: SELECT a.id, b.amount FROM orders a JOIN orders b ON a.customer_id = b.id WHERE a.status = 'x'
  same:
    - WITH o AS (SELECT * FROM orders) SELECT x.id, y.amount FROM o x JOIN o y ON x.customer_id = y.id WHERE x.status = 'x'
  differs:
    SELECT a.id, a.amount FROM orders a JOIN orders b ON a.customer_id = b.id WHERE a.status = 'x': amount expression
    SELECT a.id, b.amount FROM orders a JOIN orders b ON a.customer_id = b.id WHERE b.status = 'x': rows
    SELECT a.id, b.amount FROM orders a JOIN orders b ON b.customer_id = a.id WHERE a.status = 'x': rows

two counts:
  recorded: SELECT a.n AS x, b.n AS y FROM (SELECT count(*) n FROM orders) a, (SELECT count(*) n FROM customers) b
  differs:
    SELECT b.n AS x, a.n AS y FROM (SELECT count(*) n FROM orders) a, (SELECT count(*) n FROM customers) b: x expression, y expression

windows:
  recorded: SELECT id, sum(amount) OVER (PARTITION BY status ORDER BY day) AS running FROM orders WHERE id > 1
  same:
    - SELECT id, sum(amount) OVER w AS running FROM orders WHERE id > 1 WINDOW w AS (PARTITION BY status ORDER BY day ASC)
  differs:
    SELECT id, sum(amount) OVER (PARTITION BY status ORDER BY day DESC) AS running FROM orders WHERE id > 1: running expression
    SELECT id, sum(amount) OVER (PARTITION BY status ORDER BY day ROWS 2 PRECEDING) AS running FROM orders WHERE id > 1: running expression
    SELECT * FROM (SELECT id, sum(amount) OVER (PARTITION BY status ORDER BY day) AS running FROM orders) s WHERE id > 1: running expression

latest row:
  dialect: snowflake
  recorded: SELECT id, amount FROM orders QUALIFY row_number() OVER (PARTITION BY id ORDER BY day DESC) = 1
  same:
    - SELECT id, amount, row_number() OVER (PARTITION BY id ORDER BY day DESC) AS n FROM orders QUALIFY n = 1
    - SELECT id, amount FROM (SELECT *, row_number() OVER (PARTITION BY id ORDER BY day DESC) n FROM orders) WHERE n = 1
  differs:
    SELECT id, amount FROM orders QUALIFY row_number() OVER (PARTITION BY id ORDER BY day) = 1: rows

top rows:
  recorded: SELECT id, amount FROM orders ORDER BY amount DESC LIMIT 10
  same:
    - SELECT id, amount FROM orders ORDER BY 2 DESC LIMIT 10
  differs:
    SELECT id, amount FROM orders ORDER BY amount LIMIT 10: rows
    SELECT id, amount FROM orders ORDER BY amount DESC LIMIT 10 OFFSET 1: rows

order that an aggregate takes:
  recorded: SELECT array_agg(id) AS ids, sum(amount) AS total FROM (SELECT * FROM orders ORDER BY day) s
  differs:
    SELECT array_agg(id) AS ids, sum(amount) AS total FROM (SELECT * FROM orders ORDER BY day DESC) s: ids expression

unions:
  recorded: SELECT id, status FROM orders UNION ALL SELECT id, email FROM customers
  same:
    - SELECT id, email AS status, 1 AS new FROM customers UNION ALL SELECT id, status, 2 FROM orders
  differs:
    SELECT id, status FROM orders UNION SELECT id, email FROM customers: rows
    SELECT id, status FROM orders UNION ALL SELECT id, country FROM customers: status expression
    SELECT id, status FROM orders UNION ALL SELECT id, email FROM customers WHERE id > 0: rows

subqueries:
  recorded: SELECT id, (SELECT max(amount) FROM orders o WHERE o.customer_id = c.id) AS most FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE status = 'x')
  same:
    - SELECT id, (SELECT max(amount) FROM orders WHERE customer_id = k.id) AS most FROM customers k WHERE EXISTS (SELECT * FROM orders WHERE status = 'x')
  differs:
    SELECT id, (SELECT max(amount) FROM orders o WHERE o.customer_id = o.id) AS most FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE status = 'x'): most expression
    SELECT id, (SELECT max(amount) FROM orders o WHERE o.customer_id = c.id) AS most FROM customers c WHERE NOT EXISTS (SELECT 1 FROM orders WHERE status = 'x'): rows

recursion:
  recorded: WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 9) SELECT n FROM r
  same:
    - WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter c WHERE c.n < 9) SELECT n FROM counter
  differs:
    WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 2 FROM r WHERE n < 9) SELECT n FROM r: rows

generators:
  dialect: spark
  recorded: SELECT id, word FROM orders LATERAL VIEW explode(split(status, ' ')) w AS word
  same:
    - SELECT o.id, x.w AS word FROM orders o LATERAL VIEW explode(split(o.status, ' ')) x AS w
  differs:
    SELECT id, word FROM orders LATERAL VIEW OUTER explode(split(status, ' ')) w AS word: rows, word expression

structs:
  dialect: spark
  recorded: SELECT struct(email, country AS land) AS contact FROM customers
  differs:
    SELECT struct(email) AS contact FROM customers: contact expression, contact.land dropped

stars:
  dialect: duckdb
  recorded: SELECT * FROM customers
  same:
    - SELECT id, email, country FROM customers
  differs:
    SELECT * EXCLUDE (email) FROM customers: email dropped
    SELECT * REPLACE (lower(email) AS email) FROM customers: email expression

unknown schemas:
  recorded: WITH s AS (SELECT * FROM mystery) SELECT a, b + 1 AS c FROM s
  same:
    - SELECT m.a, m.b + 1 AS c FROM mystery m
  differs:
    SELECT z AS a, b + 1 AS c FROM mystery: a expression

incremental models:
  recorded: SELECT id, day FROM orders WHERE amount > 0 AND day > (SELECT max(day) FROM t)
  same:
    - SELECT id, day FROM orders WHERE amount > 0
  differs:
    SELECT id, day FROM orders WHERE amount > 0 AND day >= (SELECT max(day) FROM t): rows
    SELECT id, day FROM orders: rows

inserts:
  recorded: INSERT INTO t (id, total) SELECT id, amount FROM orders
  columns: [id, total]
  same:
    - INSERT INTO t (total, id) SELECT amount AS x, id AS y FROM orders
    - INSERT INTO t SELECT id, amount FROM orders
    - ALTER TABLE t ADD COLUMN day date; INSERT INTO t SELECT id, amount, day FROM orders
    - CREATE TABLE IF NOT EXISTS t (id int); INSERT INTO t SELECT id, amount FROM orders
  differs:
    INSERT INTO t SELECT amount, id FROM orders: id expression, total expression
    INSERT INTO t (id) SELECT id FROM orders: total expression
    INSERT INTO t SELECT id, amount FROM orders ON CONFLICT (id) DO NOTHING: rows
    TRUNCATE t; INSERT INTO t SELECT id, amount FROM orders: rows
    INSERT INTO t SELECT id, amount FROM orders; DELETE FROM t WHERE total = 0: rows
    UPDATE t SET total = 0: rows
    TRUNCATE t: rows

merges:
  recorded: |
    MERGE INTO t USING orders o ON t.id = o.id WHEN MATCHED THEN UPDATE SET total = o.amount
    WHEN NOT MATCHED THEN INSERT (id, total) VALUES (o.id, o.amount)
  columns: [id, total]
  same:
    - |
      MERGE INTO t AS a USING (SELECT * FROM orders) b ON b.id = a.id WHEN MATCHED THEN UPDATE SET a.total = b.amount
      WHEN NOT MATCHED THEN INSERT (total, id, day) VALUES (amount, id, day)
  differs:
    MERGE INTO t USING orders o ON t.id = o.id WHEN MATCHED THEN UPDATE SET total = t.total + o.amount WHEN NOT MATCHED THEN INSERT (id, total) VALUES (o.id, o.amount): total expression
    MERGE INTO t USING orders o ON t.id = o.id WHEN MATCHED AND o.amount > 0 THEN UPDATE SET total = o.amount WHEN NOT MATCHED THEN INSERT (id, total) VALUES (o.id, o.amount): rows

alterations:
  recorded: SELECT id, email, amount FROM customers JOIN orders USING (id)
  same:
    - ALTER TABLE t ADD COLUMN note text
    - ALTER TABLE t ALTER COLUMN id TYPE bigint, ALTER COLUMN email TYPE text, ALTER COLUMN amount TYPE numeric(12, 3)
    - ALTER TABLE t ALTER COLUMN id SET NOT NULL; ALTER TABLE t OWNER TO bi; CREATE INDEX i ON t (id)
  differs:
    ALTER TABLE t DROP COLUMN email, DROP id: email dropped, id dropped
    ALTER TABLE t RENAME email TO mail: email renamed
    ALTER TABLE t RENAME email TO "Email": email renamed
    ALTER TABLE t DROP COLUMN email; ALTER TABLE t ADD COLUMN email text: email expression
    ALTER TABLE t ALTER COLUMN id TYPE text: id retyped
    ALTER TABLE t ALTER COLUMN id TYPE smallint, ALTER COLUMN email TYPE varchar(5): id retyped, email retyped
    ALTER TABLE t ALTER COLUMN amount TYPE numeric(10, 4): amount retyped
    ALTER TABLE t ALTER COLUMN id TYPE bigint USING id * 100: id expression
    ALTER TABLE t RENAME TO u: renamed
    DROP VIEW IF EXISTS t CASCADE: dropped
    DROP TABLE t; CREATE TABLE t (id text, amount numeric): id retyped, email dropped, rows

a declared table that is filled:
  recorded: CREATE TABLE t (id serial, x numeric(10,2), y real); INSERT INTO t (x, y) SELECT amount / 3, amount FROM orders
  columns: [id, x, y]
  same:
    - CREATE TABLE t (id bigserial PRIMARY KEY, x numeric(12,2), y real); INSERT INTO t (x, y) SELECT amount / 3, amount FROM orders
  differs:
    CREATE TABLE t (id bigint, x numeric(12,4), y double precision); INSERT INTO t (x, y) SELECT amount / 3, amount FROM orders:
      id expression, x expression, y expression

the keys of an upsert:
  recorded: CREATE TABLE t (id int PRIMARY KEY, x int); INSERT INTO t SELECT id, customer_id FROM orders ON CONFLICT DO NOTHING
  columns: [id, x]
  same:
    - CREATE TABLE t (id int PRIMARY KEY, x int CHECK (x > 0)); INSERT INTO t SELECT id, customer_id FROM orders ON CONFLICT DO NOTHING
  differs:
    CREATE TABLE t (id int, x int); INSERT INTO t SELECT id, customer_id FROM orders ON CONFLICT DO NOTHING: rows
    CREATE TABLE t (id int, x int PRIMARY KEY); INSERT INTO t SELECT id, customer_id FROM orders ON CONFLICT DO NOTHING: rows
    ALTER TABLE t ADD UNIQUE (x): rows
    CREATE UNIQUE INDEX one ON t USING btree (abs(x)) WHERE x > 0: rows
    ALTER TABLE t DROP CONSTRAINT t_pkey: rows
    DROP INDEX t_id: rows

the order of a union:
  recorded: SELECT id, bool_or(is_big(n)) AS x FROM (SELECT id, amount AS n FROM orders UNION ALL SELECT 0, 0.5) u GROUP BY id
  same:
    - SELECT id, bool_or(is_big(n)) AS x FROM (SELECT 0 AS id, 0.5 AS n UNION ALL SELECT id, amount FROM orders) u GROUP BY id
  differs:
    SELECT id, bool_and(is_big(n)) AS x FROM (SELECT id, amount AS n FROM orders UNION ALL SELECT 0, 0.5) u GROUP BY id: x expression

a JSON arrow in an argument:
  recorded: SELECT id, jsonb_array_length(status -> 'items') AS x FROM orders
  same:
    - SELECT id, jsonb_array_length(o.status -> 'items') AS x FROM orders o
    - "SELECT id, --+ the key, and\n jsonb_array_length(status -> 'items') AS x /* LIKE '{%' */ FROM orders"
  differs:
    SELECT id, jsonb_array_length(day -> 'items') AS x FROM orders: x expression

how an ALTER is run:
  dialect: mysql
  recorded: INSERT INTO t (id, x) SELECT id, customer_id FROM orders
  columns: [id, x]
  same:
    - ALTER TABLE t ADD COLUMN y int, ALGORITHM = INPLACE, LOCK = NONE; ANALYZE TABLE t UPDATE HISTOGRAM ON x
  differs:
    ALTER TABLE t CHANGE x y int FIRST: x renamed, rows

a column that numbers the rows:
  recorded: INSERT INTO t (x) SELECT customer_id FROM orders ORDER BY day
  columns: [id, x, status]
  same:
    - INSERT INTO t (x) SELECT /*+ IndexScan(o by_day) */ o.customer_id FROM orders o ORDER BY o.day ASC
    - DROP INDEX by_x; INSERT INTO t (x) SELECT customer_id FROM orders ORDER BY day; CREATE INDEX by_x ON t (x)
    - >-
      CREATE INDEX ON t ((status ->> 'a')); ALTER INDEX by_x RENAME TO old; ALTER TABLE t ADD FOREIGN KEY (x) REFERENCES customers;
      INSERT INTO t (x) SELECT customer_id FROM orders ORDER BY day
  differs:
    INSERT INTO t (x) SELECT customer_id FROM orders ORDER BY day DESC: id expression, status expression
    INSERT INTO t (x) SELECT customer_id FROM orders: id expression, status expression

a column that numbers the rows, and that only the script declares:
  recorded: CREATE TABLE t (n serial, at timestamp, x int); INSERT INTO t (x) SELECT id FROM orders ORDER BY day
  columns: [x]
  differs:
    CREATE TABLE t (n serial, at timestamp, x int); INSERT INTO t (x) SELECT id FROM orders: n expression

a slash after a statement:
  dialect: oracle
  recorded: INSERT INTO t (x) SELECT id FROM orders;
  same:
    - "INSERT INTO t (x) SELECT id FROM orders\n/"
  differs:
    "INSERT INTO t (x) SELECT id FROM orders;\n/": rows

a slash after a block:
  dialect: oracle
  recorded: BEGIN INSERT INTO t (x) SELECT id FROM orders; END;
  same:
    - "BEGIN INSERT INTO t (x) SELECT id FROM orders; END;\n/"
  differs: {}

a database that is read as Postgres, and has its own place for nulls:
  dialect: cockroachdb
  recorded: SELECT id FROM orders ORDER BY day NULLS LAST LIMIT 1
  same:
    - select id from orders order by day nulls last limit 1 -- the first
  differs:
    SELECT id FROM orders ORDER BY day LIMIT 1: rows

a model without rows:
  recorded: SELECT id, status::text AS x FROM orders WHERE false
  same:
    - SELECT id, 'a' AS x FROM orders LIMIT 0
  differs:
    SELECT id, status::int AS x FROM orders WHERE false: x retyped

files whose columns are told by their places:
  dialect: spark
  recorded: CREATE TABLE t USING csv LOCATION '/out/t' AS SELECT id, status FROM orders
  same:
    - CREATE TABLE t USING csv LOCATION '/out/t' AS SELECT id, status, day FROM orders
  differs:
    CREATE TABLE t USING csv LOCATION '/out/t' AS SELECT status, id FROM orders: rows

temporary tables:
  dialect: tsql
  recorded: |
    SELECT id, amount INTO #s FROM orders
    UPDATE x SET amount = 0 FROM #s x WHERE id < 0
    INSERT INTO t (id, total) SELECT id, amount FROM #s
  columns: [id, total]
  differs:
    "SELECT id, amount INTO #s FROM orders; UPDATE x SET amount = 1 FROM #s x WHERE id < 0; INSERT INTO t SELECT * FROM #s":
      rows, total expression

several targets:
  recorded: WITH gone AS (DELETE FROM t WHERE id < 0 RETURNING id) INSERT INTO t (id) SELECT id FROM orders
  columns: [id]
  differs:
    WITH gone AS (DELETE FROM t WHERE id < 9 RETURNING id) INSERT INTO t (id) SELECT id FROM orders: rows

other spellings:
  recorded: |
    SELECT id + amount AS a, CASE status WHEN 'x' THEN 1 ELSE NULL END AS b, day::text AS c, day + INTERVAL '2 days' AS d
    FROM orders WHERE day IS NOT NULL AND status <> 'y' AND amount BETWEEN 1 AND 9
  same:
    - |
      SELECT amount + id AS a, CASE WHEN status = 'x' THEN 1 END AS b, day::varchar AS c, day + INTERVAL '2' DAY AS d
      FROM orders WHERE NOT day IS NULL AND NOT status = 'y' AND amount >= 1 AND 9 >= amount
  differs:
    ? |
      SELECT id + amount AS a, CASE status WHEN 'x' THEN 1 ELSE 0 END AS b, day::varchar(4) AS c, day + INTERVAL '2 years' AS d
      FROM orders WHERE day IS NULL AND status <> 'y' AND amount BETWEEN 1 AND 9
    : rows, b expression, c expression, d expression

a plus that joins texts:
  dialect: tsql
  recorded: SELECT email + country AS both_parts FROM customers
  differs:
    SELECT country + email AS both_parts FROM customers: both_parts expression

formats and lambdas:
  dialect: spark
  recorded: SELECT date_format(day, 'yyyy-MM') AS m, aggregate(status, 0, (x, y) -> x - y) AS a FROM orders
  same:
    - SELECT date_format(day, "yyyy-MM") AS m, aggregate(status, 0, (y, x) -> y - x) AS a FROM orders
  differs:
    SELECT date_format(day, 'YYYY-MM') AS m, aggregate(status, 0, (y, x) -> x - y) AS a FROM orders: m expression, a expression

a new constant, and a name twice:
  recorded: SELECT status, sum(amount) AS total FROM orders GROUP BY 1
  same:
    - SELECT status, 'EUR' AS currency, sum(amount) AS total FROM orders GROUP BY 1, 2
  differs:
    SELECT status, sum(amount) AS total, count(*) AS total FROM orders GROUP BY 1: total expression

branches over the same rows:
  recorded: SELECT 'in' AS side, amount AS v FROM orders UNION ALL SELECT 'out', -amount FROM orders
  same:
    - SELECT 'out' AS side, -amount AS v FROM orders UNION ALL SELECT 'in', amount FROM orders
    - SELECT 'in' AS side, amount AS v, id FROM orders UNION ALL SELECT 'out', -amount, customer_id FROM orders
  differs:
    SELECT 'in' AS side, -amount AS v FROM orders UNION ALL SELECT 'out', amount FROM orders: v expression

flags from two outer joins:
  recorded: |
    SELECT o.id, a.f FROM orders o LEFT JOIN (SELECT id, 1 f FROM customers) a ON a.id = o.id
    LEFT JOIN (SELECT id, 1 f FROM refunds) b ON b.id = o.id WHERE b.f IS NULL
  same:
    - |
      WITH c AS (SELECT id, 1 AS seen FROM customers), r AS (SELECT id, 1 AS back FROM refunds)
      SELECT o.id, seen AS f FROM orders o LEFT JOIN c ON c.id = o.id LEFT JOIN r ON r.id = o.id WHERE back IS NULL
  differs:
    ? |
      SELECT o.id, b.f FROM orders o LEFT JOIN (SELECT id, 1 f FROM customers) a ON a.id = o.id
      LEFT JOIN (SELECT id, 1 f FROM refunds) b ON b.id = o.id WHERE b.f IS NULL
    : f expression
    ? |
      SELECT o.id, a.f FROM orders o LEFT JOIN (SELECT id, 1 f FROM customers) a ON a.id = o.id
      LEFT JOIN (SELECT id, 1 f FROM refunds) b ON b.id = o.id WHERE a.f IS NULL
    : rows

flags from both sides of a full join:
  recorded: SELECT a.f FROM (SELECT id, 1 f FROM orders) a FULL JOIN (SELECT id, 1 f FROM customers) b USING (id)
  differs:
    SELECT b.f FROM (SELECT id, 1 f FROM orders) a FULL JOIN (SELECT id, 1 f FROM customers) b USING (id): f expression

before and after a rollup:
  recorded: SELECT c FROM (SELECT status, coalesce(status, '-') c FROM orders) o GROUP BY ROLLUP (status, c)
  same:
    - WITH x AS (SELECT status, coalesce(status, '-') d FROM orders) SELECT d AS c FROM x GROUP BY ROLLUP (status, d)
  differs:
    SELECT coalesce(status, '-') c FROM (SELECT status, coalesce(status, '-') c FROM orders) o GROUP BY ROLLUP (status, o.c):
      c expression

new columns that make rows:
  recorded: SELECT id FROM orders
  same:
    - SELECT id, jsonb_array_length(status::jsonb) AS n FROM orders
  differs:
    SELECT id, jsonb_array_elements_text(status::jsonb) AS n FROM orders: rows
    SELECT id, trim(regexp_split_to_table(status, ',')) AS n FROM orders: rows

any and all:
  recorded: SELECT id FROM orders WHERE id <> ALL (SELECT id FROM customers) AND status <> ANY (ARRAY['a', 'b'])
  differs:
    SELECT id FROM orders WHERE NOT id = ALL (SELECT id FROM customers) AND status <> ANY (ARRAY['a', 'b']): rows
    SELECT id FROM orders WHERE id <> ALL (SELECT id FROM customers) AND NOT status = ANY (ARRAY['a', 'b']): rows

names in a document:
  recorded: SELECT to_json(o) AS j, xmlforest(1 AS a) AS x FROM (SELECT id AS k FROM orders) o
  same:
    - SELECT to_json(p) AS j, xmlforest(1 AS a) AS x FROM (SELECT id AS k FROM orders) p
  differs:
    SELECT to_json(o) AS j, xmlforest(1 AS b) AS x FROM (SELECT id AS n FROM orders) o: j expression, x expression

names in a struct:
  dialect: bigquery
  recorded: SELECT STRUCT(k) AS s, (SELECT AS STRUCT 1 AS a) AS q FROM (SELECT id AS k FROM orders)
  differs:
    SELECT STRUCT(n) AS s, (SELECT AS STRUCT 1 AS b) AS q FROM (SELECT id AS n FROM orders):
      s expression, s.k dropped, q expression

the order of an array:
  recorded: SELECT ARRAY(SELECT id FROM orders ORDER BY day) AS ids
  differs:
    SELECT ARRAY(SELECT id FROM orders ORDER BY day DESC) AS ids: ids expression

the labels of an unpivot:
  dialect: bigquery
  recorded: SELECT k, v FROM orders UNPIVOT (v FOR k IN (id AS 'a', amount AS 'b'))
  differs:
    SELECT k, v FROM orders UNPIVOT (v FOR k IN (id AS 'b', amount AS 'a')): rows

the types of a record:
  recorded: SELECT u.a FROM orders, json_to_record(status::json) AS u(a numeric)
  same:
    - SELECT r.a FROM orders, json_to_record(status::json) AS r(a NUMERIC)
  differs:
    SELECT u.a FROM orders, json_to_record(status::json) AS u(a int): rows, a expression

columns by place or pattern:
  dialect: duckdb
  recorded: "SELECT #1 AS a, greatest(*COLUMNS('x.*')) AS b FROM (SELECT id AS x1, amount AS x2 FROM orders)"
  differs:
    "SELECT #1 AS a, greatest(*COLUMNS('x.*')) AS b FROM (SELECT day AS x1, amount AS x2 FROM orders)":
      a expression, b expression

outer joins in Oracle:
  dialect: oracle
  recorded: SELECT o.id FROM orders o, customers c WHERE c.id (+) = o.id
  differs:
    SELECT o.id FROM orders o, customers c WHERE c.id = o.id: rows

the first rows in Oracle:
  dialect: oracle
  recorded: SELECT id FROM (SELECT * FROM orders ORDER BY day) WHERE ROWNUM < 9
  differs:
    SELECT id FROM (SELECT * FROM orders ORDER BY day DESC) WHERE ROWNUM < 9: rows

an order that fills gaps:
  dialect: clickhouse
  recorded: SELECT day FROM orders ORDER BY day
  differs:
    SELECT day FROM orders ORDER BY day WITH FILL: rows

two spellings of a format:
  dialect: spark
  recorded: SELECT date_format(day, 'yyyy') AS a, date_format(day, 'YYYY') AS b FROM orders
  differs:
    SELECT date_format(day, 'YYYY') AS a, date_format(day, 'yyyy') AS b FROM orders: a expression, b expression

folder of a stage:
  dialect: snowflake
  recorded: COPY INTO @t/out FROM (SELECT id FROM orders)
  same:
    - copy into @t/out from (select o.id from orders o)
  differs:
    COPY INTO @t/other FROM (SELECT id FROM orders): rows

synonyms:
  dialect: snowflake
  recorded: SELECT CAST(amount AS NUMBER) AS a, amount::FLOAT AS b, DATEADD(day, 1, day) AS c, DATE_TRUNC('month', day) AS d FROM orders
  same:
    - SELECT amount::NUMERIC AS a, amount::DOUBLE PRECISION AS b, DATEADD('DAYS', 1, day) AS c, DATE_TRUNC(MM, day) AS d FROM orders
    - WITH s AS (SELECT amount, day AS x FROM orders) SELECT amount::NUMBER a, amount::FLOAT b, DATEADD(dd, 1, x) c, DATE_TRUNC(month, s.x) d FROM s
  differs:
    SELECT amount::NUMBER AS a, amount::FLOAT AS b, DATEADD(day, 1, day) AS c, DATE_TRUNC(m, day) AS d FROM orders: d expression
