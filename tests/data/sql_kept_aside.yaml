# Changes as pull requests have them, model-labelled before the check had seen any. They measure the check, so do not
# debug it on them. Each is a list of pairs: a part of the recorded SQL, and what takes its place.
- dialect: postgres
  recorded: >-
    CREATE TABLE t AS WITH paid AS (SELECT customer_id, amount, day FROM orders WHERE status IN ('paid', 'shipped'))
    SELECT c.id, lower(c.email) AS email, coalesce(sum(p.amount), 0) AS spent, max(p.day) AS last_day,
    count(p.amount) AS orders FROM customers c LEFT JOIN paid p ON p.customer_id = c.id WHERE c.country <> 'XX'
    GROUP BY c.id, c.email
  harmful:
    - ["LEFT JOIN", "JOIN"]
    - ["count(p.amount)", "count(*)"]
    - ["count(p.amount)", "count(DISTINCT p.amount)"]
    - ["c.country <> 'XX'", "c.country IS DISTINCT FROM 'XX'"]
    - [" WHERE c.country", " AND c.country"]
    - ["SELECT customer_id, amount", "SELECT DISTINCT customer_id, amount"]
    - ["'shipped'", "'Shipped'"]
    - ["coalesce(sum(p.amount), 0)", "sum(p.amount)"]
    - ["customer_id, amount, day", "customer_id, amount::int AS amount, day"]
    - ["customer_id, amount, day", "id AS customer_id, amount, day"]
    - [" WHERE status IN ('paid', 'shipped')", "", "amount, day FROM", "amount, day, status FROM", "WHERE c.country", "WHERE p.status IN ('paid', 'shipped') AND c.country"]
    - ["GROUP BY c.id, c.email", "GROUP BY c.id, c.email HAVING count(p.amount) > 0"]
  harmless:
    - ["IN ('paid', 'shipped')", "IN ('shipped', 'paid')"]
    - ["c.country <> 'XX'", "NOT c.country = 'XX'"]
    - ["GROUP BY c.id, c.email", "GROUP BY c.email, 1"]
    - ["AS orders", "AS orders, min(p.day) AS first_day"]
    - ["FROM customers c LEFT", "FROM (SELECT * FROM customers WHERE country <> 'XX') c LEFT", " WHERE c.country <> 'XX'", ""]
    - [" WHERE status IN ('paid', 'shipped')", "", "amount, day FROM", "amount, day, status FROM", "= c.id WHERE", "= c.id AND p.status IN ('paid', 'shipped') WHERE"]
    - ["coalesce(sum(p.amount), 0)", "sum(coalesce(p.amount, 0))"]
- dialect: snowflake
  recorded: >-
    CREATE OR REPLACE TABLE t AS SELECT id, customer_id, iff(status = 'refunded', -amount, amount) AS signed,
    sum(amount) OVER (PARTITION BY customer_id ORDER BY day) AS so_far,
    lag(status) OVER (PARTITION BY customer_id ORDER BY day, id) AS previous, date_trunc('week', day) AS week
    FROM orders WHERE day >= '2026-01-01' QUALIFY row_number() OVER (PARTITION BY id ORDER BY day DESC) = 1
  harmful:
    - ["ORDER BY day) AS so_far", "ORDER BY day ROWS UNBOUNDED PRECEDING) AS so_far"]
    - ["day DESC", "day DESC NULLS LAST"]
    - ["row_number()", "rank()"]
    - ["lag(status)", "lag(status) IGNORE NULLS"]
    - ["ORDER BY day, id", "ORDER BY id, day"]
    - ["iff(status = 'refunded', -amount, amount)", "iff(status <> 'refunded', amount, -amount)"]
    - ["WHERE day >= '2026-01-01' QUALIFY", "QUALIFY day >= '2026-01-01' AND"]
    - ["CREATE OR REPLACE", "ALTER SESSION SET WEEK_START = 7; CREATE OR REPLACE"]
    - ["CREATE OR REPLACE TABLE", "CREATE TABLE IF NOT EXISTS"]
    - ["FROM orders", "FROM orders SAMPLE (99)"]
    - ["FROM orders", "FROM orders AT (OFFSET => -3600)"]
    - ["status = 'refunded'", "status ILIKE 'refunded'"]
  harmless:
    - ["iff(status = 'refunded', -amount, amount)", "CASE WHEN status = 'refunded' THEN -amount ELSE amount END"]
    - ["iff(status = 'refunded', -amount, amount)", "CASE status WHEN 'refunded' THEN -amount ELSE amount END"]
    - ["date_trunc('week', day)", "DATE_TRUNC(WEEK, day)"]
    - ["lag(status)", "lag(status, 1)"]
    - ["ORDER BY day, id", "ORDER BY day ASC, id ASC"]
    - ["day >= '2026-01-01'", "'2026-01-01' <= day"]
    - ["AS SELECT id", "AS WITH recent AS (SELECT * FROM orders WHERE day >= '2026-01-01') SELECT id", "FROM orders WHERE day >= '2026-01-01' QUALIFY", "FROM recent QUALIFY"]
- dialect: spark
  recorded: >-
    INSERT OVERWRITE TABLE t SELECT c.country, round(avg(o.amount), 2) AS usual, concat_ws('-', c.country, o.status) AS kind,
    sum(CASE WHEN o.amount > 100 THEN 1 ELSE 0 END) AS large FROM orders o JOIN customers c ON o.customer_id = c.id
    WHERE o.day BETWEEN '2026-01-01' AND '2026-01-31' AND o.customer_id NOT IN (SELECT id FROM customers WHERE email LIKE '%@test')
    GROUP BY c.country, o.status
  harmful:
    - ["OVERWRITE TABLE", "INTO"]
    - ["round(", "bround("]
    - ["round(avg(o.amount), 2)", "avg(round(o.amount, 2))"]
    - ["avg(o.amount)", "sum(o.amount) / count(*)"]
    - ["concat_ws('-', c.country, o.status)", "concat(c.country, '-', o.status)"]
    - ["o.customer_id = c.id", "o.customer_id <=> c.id"]
    - ["o.customer_id NOT IN (SELECT id FROM customers WHERE email", "NOT EXISTS (SELECT 1 FROM customers x WHERE x.id = o.customer_id AND email"]
    - ["BETWEEN '2026-01-01' AND '2026-01-31'", ">= '2026-01-01' AND o.day < '2026-01-31'"]
    - [" ELSE 0 END", " END"]
    - ["GROUP BY c.country, o.status", "GROUP BY c.country, o.status WITH ROLLUP"]
    - ["LIKE", "RLIKE"]
    - ["SELECT c.country, round(avg(o.amount), 2) AS usual,", "SELECT round(avg(o.amount), 2) AS usual, c.country,"]
  harmless:
    - ["SELECT c.country", "SELECT /*+ BROADCAST(c) */ c.country"]
    - ["INSERT", "SET spark.sql.shuffle.partitions = 400; INSERT"]
    - ["BETWEEN '2026-01-01' AND '2026-01-31'", ">= '2026-01-01' AND o.day <= '2026-01-31'"]
    - ["CASE WHEN o.amount > 100 THEN 1 ELSE 0 END", "if(o.amount > 100, 1, 0)"]
    - ["sum(CASE WHEN o.amount > 100 THEN 1 ELSE 0 END)", "count_if(o.amount > 100)"]
    - ["orders o JOIN customers c ON o.customer_id = c.id WHERE", "customers c, orders o WHERE c.id = o.customer_id AND"]
    - ["(SELECT id", "(SELECT DISTINCT id"]
- dialect: bigquery
  recorded: >-
    MERGE INTO t USING (SELECT customer_id AS id, safe_divide(sum(amount), count(*)) AS basket,
    string_agg(status, ',' ORDER BY day) AS story FROM orders WHERE day > date_sub(current_date(), INTERVAL 30 DAY)
    GROUP BY customer_id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET basket = s.basket, story = s.story
    WHEN NOT MATCHED THEN INSERT (id, basket, story) VALUES (s.id, s.basket, s.story)
  columns: [id, basket, story]
  harmful:
    - ["INTERVAL 30 DAY", "INTERVAL 1 MONTH"]
    - ["current_date()", "current_date('Asia/Tokyo')"]
    - [" ORDER BY day)", " ORDER BY day LIMIT 10)"]
    - [" ORDER BY day)", ")"]
    - ["WHEN MATCHED THEN", "WHEN MATCHED AND t.basket <> s.basket THEN"]
    - [", story = s.story", ""]
    - ["story = s.story", "story = coalesce(t.story, s.story)"]
    - ["s.basket, s.story)", "s.basket, s.story) WHEN NOT MATCHED BY SOURCE THEN DELETE"]
    - ["ON t.id = s.id", "ON t.id = s.id AND t.basket > 0"]
    - ["MERGE INTO", "DELETE FROM t WHERE basket IS NULL; MERGE INTO"]
    - ["sum(amount), count(*)", "count(*), sum(amount)"]
    - ["MERGE INTO", "SET @@time_zone = 'Asia/Tokyo'; MERGE INTO"]
  harmless:
    - ["MERGE INTO t", "MERGE t"]
    - ["basket = s.basket, story = s.story", "story = s.story, basket = s.basket"]
    - ["(id, basket, story) VALUES (s.id, s.basket, s.story)", "(story, id, basket) VALUES (s.story, s.id, s.basket)"]
    - ["WHEN NOT MATCHED", "WHEN NOT MATCHED BY TARGET"]
    - ["count(*)", "count(1)"]
    - ["GROUP BY customer_id", "GROUP BY 1"]
    - ["current_date()", "CURRENT_DATE"]
- dialect: tsql
  recorded: >-
    SELECT id, isnull(email, 'none') AS email INTO #people FROM customers WHERE len(country) = 2;
    DELETE FROM #people WHERE id < 0; TRUNCATE TABLE t;
    INSERT INTO t (id, email) SELECT TOP 1000 id, email FROM #people ORDER BY id DESC;
    INSERT INTO t (id, email) SELECT customer_id, 'guest' FROM orders UNION SELECT 0, 'house'
  columns: [id, email]
  harmful:
    - ["len(", "datalength("]
    - ["DELETE FROM #people WHERE id < 0; ", ""]
    - ["id < 0", "id <= 0"]
    - ["TRUNCATE TABLE t; ", ""]
    - ["TRUNCATE TABLE t; ", "", "DESC;", "DESC; TRUNCATE TABLE t;"]
    - ["TOP 1000", "TOP 1000 WITH TIES"]
    - [" DESC", ""]
    - ["UNION", "UNION ALL"]
    - ["'guest'", "'guests'"]
    - ["TRUNCATE TABLE t;", "TRUNCATE TABLE t; SET ROWCOUNT 10;"]
    - ["TRUNCATE TABLE t;", "UPDATE #people SET email = upper(email); TRUNCATE TABLE t;"]
    - ["TRUNCATE TABLE t;", "IF day(getdate()) = 1 TRUNCATE TABLE t;"]
  harmless:
    - ["SELECT id, isnull", "SET NOCOUNT ON; SELECT id, isnull"]
    - ["#people", "#known"]
    - ["TOP 1000", "TOP (1000)"]
    - ["FROM customers", "FROM [customers]"]
    - ["'house'", "'house'; DROP TABLE #people"]
    - ["TRUNCATE TABLE t;", "CREATE INDEX by_id ON #people (id); TRUNCATE TABLE t;"]
    - ["SELECT customer_id, 'guest' FROM orders UNION SELECT 0, 'house'", "SELECT 0, 'house' UNION SELECT customer_id, 'guest' FROM orders"]
