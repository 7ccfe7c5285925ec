# Each case is a script and what its statements do, one line per fact:
#   change target (columns) [partitions] <- sources
#   column <- table.column SUBTYPES      (`*` is the whole output; a final `!` means masked)
#   column ? reason
#   ! what was not followed, with the table that it is a gap on and those that it reads
# The tables that are known are in test_sql.py. The dialect is spark unless it is given.

star over a known table:
  sql: INSERT INTO copy SELECT * FROM customers
  facts: |
    append copy (id, Email, country) <- customers
    id <- customers.id IDENTITY
    Email <- customers.Email IDENTITY
    country <- customers.country IDENTITY
star over an unknown table:
  sql: CREATE TABLE t AS SELECT *, a + 1 AS b FROM x
  facts: |
    create t (b) <- x
    b <- x.a TRANSFORMATION
    * ? ambiguous source
a name reaches through the star of an unknown table:
  sql: WITH s AS (SELECT * FROM x), unused AS (SELECT * FROM y WHERE z) SELECT a FROM s
  facts: |
    read (a) <- x
    a <- x.a IDENTITY
no guess between unknown tables:
  sql: SELECT a, y.b FROM x CROSS JOIN y
  facts: |
    read (a, b) <- x, y
    b <- y.b IDENTITY
    a ? ambiguous source
a known schema settles unqualified columns:
  sql: SELECT EMAIL, other FROM customers c JOIN x ON c.id = x.owner
  facts: |
    read (Email, other) <- customers, x
    Email <- customers.Email IDENTITY
    other <- x.other IDENTITY
    * <- customers.id JOIN
    * <- x.owner JOIN
a column that was never reported:
  sql: SELECT phone FROM customers
  facts: |
    read (phone) <- customers
    phone <- customers.phone IDENTITY
insert by position:
  sql: INSERT INTO totals SELECT customer_id, sum(amount) FROM orders GROUP BY 1 HAVING max(day) > 1 ORDER BY 2
  facts: |
    append totals (id, total) <- orders
    id <- orders.customer_id IDENTITY
    total <- orders.amount AGGREGATION
    * <- orders.amount SORT
    * <- orders.customer_id GROUP_BY
    * <- orders.day FILTER
insert with a column list:
  sql: INSERT INTO totals (TOTAL, id) SELECT amount, 7 FROM orders
  facts: |
    append totals (total, id) <- orders
    total <- orders.amount IDENTITY
    id ? literal
insert by name:
  sql: INSERT INTO totals BY NAME SELECT amount AS total, id FROM orders
  facts: |
    append totals (total, id) <- orders
    total <- orders.amount IDENTITY
    id <- orders.id IDENTITY
unknown columns are not placed by position:
  sql: INSERT INTO totals SELECT *, a FROM x
  facts: |
    append totals (id, total) <- x
    total <- x.a IDENTITY
    id ? ambiguous source
    * ? ambiguous source
insert values:
  sql: INSERT INTO totals VALUES (1, (SELECT max(a) FROM x)), (2, 3)
  facts: |
    append totals (id, total) <- x
    total <- x.a AGGREGATION
    id ? literal
static partitions:
  dialect: hive
  sql: INSERT OVERWRITE TABLE t PARTITION (day=1, hour='2') SELECT a FROM x
  facts: |
    overwrite t (a, day, hour) [day=1/hour=2] <- x
    a <- x.a IDENTITY
    day ? literal
    hour ? literal
dynamic partitions:
  dialect: hive
  sql: INSERT OVERWRITE TABLE t PARTITION (day) SELECT a, b FROM x
  facts: |
    append t (a, day) <- x
    a <- x.a IDENTITY
    day <- x.b IDENTITY
multi-insert:
  dialect: hive
  sql: FROM (SELECT a, b FROM x) s INSERT OVERWRITE TABLE t SELECT a WHERE b > 0 INSERT INTO TABLE u SELECT s.b
  facts: |
    overwrite t (a) <- x
    a <- x.a IDENTITY
    * <- x.b FILTER
    append u (b) <- x
    b <- x.b IDENTITY
insert first:
  dialect: snowflake
  sql: INSERT FIRST WHEN a > 1 THEN INTO t (c) VALUES (b) SELECT a, b FROM x
  facts: |
    append t (c) <- x
    c <- x.b IDENTITY
    * <- x.a FILTER
lateral view:
  dialect: hive
  sql: SELECT id, tag FROM x LATERAL VIEW explode(split(tags, ',')) e AS tag
  facts: |
    read (id, tag) <- x
    id <- x.id IDENTITY
    tag <- x.tags TRANSFORMATION
transform script:
  dialect: hive
  sql: SELECT TRANSFORM(a) USING 'clean.py' AS (b, c) FROM x
  facts: |
    read (b, c) <- x
    b <- x.a TRANSFORMATION
    c <- x.a TRANSFORMATION
unnest of two arrays:
  dialect: trino
  sql: SELECT u.p, q FROM x CROSS JOIN UNNEST(x.a, x.b) AS u (p, q)
  facts: |
    read (p, q) <- x
    p <- x.a TRANSFORMATION
    q <- x.b TRANSFORMATION
unnest of structs:
  dialect: bigquery
  sql: SELECT item.price FROM `p.d.x` o, UNNEST(o.items) AS item
  facts: |
    read (price) <- p.d.x
    price <- p.d.x.items.price TRANSFORMATION
flatten:
  dialect: snowflake
  sql: SELECT id, f.value:name::string AS name FROM x, LATERAL FLATTEN(input => x.body) f
  facts: |
    read (id, name) <- x
    id <- x.id IDENTITY
    name <- x.body TRANSFORMATION
star with exceptions:
  dialect: bigquery
  sql: SELECT * EXCEPT (id) REPLACE (md5(email) AS Email) FROM customers
  facts: |
    read (Email, country) <- customers
    Email <- customers.Email TRANSFORMATION!
    country <- customers.country IDENTITY
struct members and lambdas:
  sql: SELECT address.city, transform(x.items, i -> i.price * rate) AS prices FROM x
  facts: |
    read (city, prices) <- x
    city <- x.address.city TRANSFORMATION
    prices <- x.items TRANSFORMATION
    prices <- x.rate TRANSFORMATION
masked only on every path:
  sql: SELECT upper(sha2(a, 256)) AS h, concat(md5(a), a) AS leak, count(b) AS n, count(*) AS total FROM x
  facts: |
    read (h, leak, n, total) <- x
    h <- x.a TRANSFORMATION!
    leak <- x.a TRANSFORMATION
    n <- x.b AGGREGATION!
    total ? literal
conditions:
  sql: SELECT CASE WHEN a > 0 THEN b END AS c, coalesce(d, 0) AS e, sum(f) FILTER (WHERE g) AS h FROM x
  facts: |
    read (c, e, h) <- x
    c <- x.a CONDITIONAL
    c <- x.b TRANSFORMATION
    e <- x.d TRANSFORMATION
    e <- x.d CONDITIONAL
    h <- x.f AGGREGATION
    h <- x.g CONDITIONAL
windows:
  dialect: postgres
  sql: SELECT lag(a) OVER w AS l, rank() OVER (ORDER BY c) AS r FROM x WINDOW w AS (PARTITION BY b)
  facts: |
    read (l, r) <- x
    l <- x.a TRANSFORMATION
    l <- x.b WINDOW
    r <- x.c WINDOW
qualify:
  dialect: snowflake
  sql: SELECT a, row_number() OVER (ORDER BY b) AS n FROM x QUALIFY n = 1
  facts: |
    read (a, n) <- x
    a <- x.a IDENTITY
    n <- x.b WINDOW
    * <- x.b FILTER
order within aggregates:
  dialect: postgres
  sql: SELECT array_agg(a ORDER BY b) AS l, percentile_cont(0.5) WITHIN GROUP (ORDER BY c) AS m FROM x
  facts: |
    read (l, m) <- x
    l <- x.a AGGREGATION
    m <- x.c AGGREGATION
    * <- x.b SORT
an earlier alias in the select list:
  sql: SELECT amount * 2 AS twice, twice + 1 AS more FROM orders
  facts: |
    read (twice, more) <- orders
    twice <- orders.amount TRANSFORMATION
    more <- orders.amount TRANSFORMATION
grouping by an alias that hides its column:
  sql: SELECT trim(a) AS a, b AS c FROM x GROUP BY ROLLUP (a, c)
  facts: |
    read (a, c) <- x
    a <- x.a TRANSFORMATION
    c <- x.b IDENTITY
    * <- x.a GROUP_BY
    * <- x.b GROUP_BY
group by all:
  sql: SELECT a, sum(b) AS s FROM x GROUP BY ALL
  facts: |
    read (a, s) <- x
    a <- x.a IDENTITY
    s <- x.b AGGREGATION
    * <- x.a GROUP_BY
union and except:
  sql: SELECT a FROM x UNION ALL SELECT b FROM y EXCEPT SELECT c FROM z ORDER BY a
  facts: |
    read (a) <- x, y, z
    a <- x.a IDENTITY
    a <- y.b IDENTITY
    * <- x.a FILTER+SORT
    * <- y.b FILTER+SORT
    * <- z.c FILTER
a column that only keeps rows apart:
  sql: SELECT count(*) AS n FROM (SELECT DISTINCT a FROM x UNION ALL SELECT b FROM y)
  facts: |
    read (n) <- x, y
    * <- x.a GROUP_BY
    n ? literal
a union without all, and an intersection:
  sql: SELECT a FROM ((SELECT a, b FROM x UNION SELECT a, b FROM y) INTERSECT SELECT 1, c FROM z)
  facts: |
    read (a) <- x, y, z
    a <- x.a IDENTITY
    a <- y.a IDENTITY
    * <- x.a FILTER+GROUP_BY
    * <- x.b FILTER+GROUP_BY
    * <- y.a FILTER+GROUP_BY
    * <- y.b FILTER+GROUP_BY
    * <- z.c FILTER
a filter on a column of either table:
  sql: CREATE TEMP VIEW v AS SELECT x.a FROM x, y WHERE b > 0; SELECT a FROM v
  facts: |
    read (a) <- x, y
    a <- x.a IDENTITY
    (rows) ? ambiguous source
    read () <- x, y
arrays that only make rows:
  sql: SELECT a FROM (SELECT a, explode(b) AS e FROM x LATERAL VIEW explode(c) v AS f)
  facts: |
    read (a) <- x
    a <- x.a IDENTITY
    * <- x.b JOIN
    * <- x.c JOIN
columns by place, and all of them:
  dialect: duckdb
  sql: "SELECT #2 AS t FROM (SELECT * FROM totals ORDER BY ALL LIMIT 1)"
  facts: |
    read (t) <- totals
    t <- totals.total IDENTITY
    * <- totals.id SORT
    * <- totals.total SORT
a natural join and a whole row, of unknown columns:
  dialect: postgres
  sql: SELECT row_to_json(o) AS j FROM x o NATURAL JOIN y
  facts: |
    read (j) <- x, y
    j ? ambiguous source
    (rows) ? ambiguous source
union of unknown stars:
  sql: SELECT a FROM (SELECT * FROM x UNION ALL SELECT * FROM y)
  facts: |
    read (a) <- x, y
    a <- x.a IDENTITY
    a ? ambiguous source
subqueries:
  sql: >
    SELECT (SELECT max(amount) FROM orders WHERE customer_id = c.id) AS top FROM customers c
    WHERE country IN (SELECT code FROM x) AND EXISTS (SELECT * FROM y WHERE y.mail = c.email)
  facts: |
    read (top) <- customers, orders, x, y
    top <- orders.amount AGGREGATION
    * <- customers.Email FILTER
    * <- customers.country FILTER
    * <- customers.id FILTER
    * <- orders.customer_id FILTER
    * <- x.code FILTER
    * <- y.mail FILTER
using:
  sql: SELECT * FROM totals FULL JOIN customers USING (id)
  facts: |
    read (id, total, Email, country) <- customers, totals
    id <- customers.id TRANSFORMATION
    id <- totals.id TRANSFORMATION
    total <- totals.total IDENTITY
    Email <- customers.Email IDENTITY
    country <- customers.country IDENTITY
    * <- customers.id JOIN
    * <- totals.id JOIN
using between unknown tables:
  sql: SELECT k FROM x JOIN y USING (k) LEFT JOIN z USING (k)
  facts: |
    read (k) <- x, y, z
    k <- x.k IDENTITY
    * <- x.k JOIN
    * <- y.k JOIN
    * <- z.k JOIN
semi join:
  sql: SELECT * FROM totals t LEFT SEMI JOIN x ON t.id = x.k
  facts: |
    read (id, total) <- totals, x
    id <- totals.id IDENTITY
    total <- totals.total IDENTITY
    * <- totals.id JOIN
    * <- x.k JOIN
recursion moves values between columns:
  dialect: postgres
  sql: WITH RECURSIVE r (p, q, s) AS (SELECT a, b, c FROM x UNION ALL SELECT q, s, s FROM r) SELECT p FROM r
  facts: |
    read (p) <- x
    p <- x.a IDENTITY
    p <- x.b IDENTITY
    p <- x.c IDENTITY
a CTE named like the table it reads:
  sql: WITH x AS (SELECT a AS b FROM x) SELECT b FROM x
  facts: |
    read (b) <- x
    b <- x.a IDENTITY
pivot:
  sql: SELECT * FROM (SELECT a, k, v FROM x) PIVOT (sum(v) FOR k IN ('n' AS north, 's'))
  facts: |
    read (a, north, s) <- x
    a <- x.a IDENTITY
    north <- x.k CONDITIONAL
    north <- x.v AGGREGATION
    s <- x.k CONDITIONAL
    s <- x.v AGGREGATION
    * <- x.a GROUP_BY
unpivot:
  sql: SELECT quarter, sales FROM x UNPIVOT (sales FOR quarter IN (q1, q2))
  facts: |
    read (quarter, sales) <- x
    sales <- x.q1 TRANSFORMATION
    sales <- x.q2 TRANSFORMATION
    quarter ? literal
the pivot statement names its columns by the data:
  dialect: duckdb
  sql: PIVOT (SELECT a, k, v FROM x) ON k USING sum(v)
  facts: |
    read (a) <- x
    a <- x.a IDENTITY
    * <- x.a GROUP_BY
    * ? ambiguous source
the pivot statement with a list, in a CTE:
  dialect: duckdb
  sql: WITH wide AS (PIVOT x ON k IN ('n', 's') USING sum(v) GROUP BY a) SELECT a, n FROM wide
  facts: |
    read (a, n) <- x
    a <- x.a IDENTITY
    n <- x.k CONDITIONAL
    n <- x.v AGGREGATION
    * <- x.a GROUP_BY
the unpivot statement:
  dialect: duckdb
  sql: CREATE TABLE t AS (UNPIVOT (SELECT a, q1, q2 FROM x) ON q1, q2 INTO NAME quarter VALUE sales)
  facts: |
    create t (a, quarter, sales) <- x
    a <- x.a IDENTITY
    sales <- x.q1 TRANSFORMATION
    sales <- x.q2 TRANSFORMATION
    quarter ? literal
a pattern picks among known columns, and a second column of one name is numbered:
  dialect: duckdb
  sql: SELECT columns('^(net|tax)_.*'), columns(* EXCLUDE (net_a, tax_b)), b AS A FROM (SELECT a, b, net_a, tax_b FROM x)
  facts: |
    read (net_a, tax_b, a, b, A_1) <- x
    net_a <- x.net_a IDENTITY
    tax_b <- x.tax_b IDENTITY
    a <- x.a IDENTITY
    b <- x.b IDENTITY
    A_1 <- x.b IDENTITY
a pattern that could take for ever is a gap:
  dialect: duckdb
  sql: SELECT columns('(a*)*b') FROM (SELECT aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa FROM x)
  facts: |
    read () <- x
    * ? ambiguous source
a materialized view as pg_dump writes it:
  dialect: postgres
  sql: CREATE MATERIALIZED VIEW v (p) AS SELECT a FROM x WITH NO DATA
  facts: |
    create v (p) <- x
    p <- x.a IDENTITY
merge:
  sql: >
    MERGE INTO totals t USING (SELECT k, v, gone FROM x) s ON t.id = s.k
    WHEN MATCHED AND s.gone THEN DELETE
    WHEN MATCHED THEN UPDATE SET t.total = total + v
    WHEN NOT MATCHED THEN INSERT (id, total) VALUES (k, v)
  facts: |
    unknown totals (total, id) <- totals, x
    total <- totals.total TRANSFORMATION
    total <- x.v IDENTITY+TRANSFORMATION
    id <- x.k IDENTITY
    * <- totals.id JOIN
    * <- x.gone FILTER
    * <- x.k JOIN
merge star:
  sql: MERGE INTO totals t USING x ON t.id = x.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *
  facts: |
    unknown totals (id, total) <- totals, x
    id <- x.id IDENTITY
    total <- x.total IDENTITY
    * <- totals.id JOIN
    * <- x.id JOIN
update from:
  dialect: postgres
  sql: UPDATE totals t SET total = o.amount FROM orders o WHERE o.customer_id = t.id
  facts: |
    unknown totals (total) <- orders, totals
    total <- orders.amount IDENTITY
    * <- orders.customer_id FILTER
    * <- totals.id FILTER
update by alias:
  dialect: tsql
  sql: UPDATE t SET total = x.v FROM totals t JOIN x ON x.k = t.id
  facts: |
    unknown totals (total) <- totals, x
    total <- x.v IDENTITY
    * <- totals.id JOIN
    * <- x.k JOIN
delete:
  sql: DELETE FROM totals WHERE id IN (SELECT k FROM x); DELETE FROM y
  facts: |
    unknown totals () <- totals, x
    * <- totals.id FILTER
    * <- x.k FILTER
    unknown y ()
upsert:
  dialect: postgres
  sql: INSERT INTO totals SELECT k, v FROM x ON CONFLICT (id) DO UPDATE SET total = totals.total + excluded.total
  facts: |
    unknown totals (id, total) <- totals, x
    id <- x.k IDENTITY
    total <- totals.total TRANSFORMATION
    total <- x.v IDENTITY+TRANSFORMATION
rows moved by a CTE:
  dialect: postgres
  sql: WITH moved AS (DELETE FROM x WHERE old RETURNING a) INSERT INTO t SELECT * FROM moved
  facts: |
    unknown x () <- x
    * <- x.old FILTER
    append t (a) <- x
    a <- x.a IDENTITY
a script knows the tables it has made:
  sql: >
    USE mart; SET spark.sql.shuffle.partitions = 4;
    CREATE TABLE T (p INT) PARTITIONED BY (q STRING); INSERT INTO t SELECT a, b FROM raw.x;
    CREATE OR REPLACE VIEW v (r, s) AS SELECT * FROM t; TRUNCATE TABLE t; DROP TABLE t;;
  facts: |
    create mart.T (p, q)
    append mart.T (p, q) <- raw.x
    p <- raw.x.a IDENTITY
    q <- raw.x.b IDENTITY
    overwrite mart.v (r, s) <- mart.T
    r <- mart.T.p IDENTITY
    s <- mart.T.q IDENTITY
    overwrite mart.T ()
    drop mart.T ()
temporary views are seen through:
  sql: CREATE TEMP VIEW v AS SELECT md5(a) AS h FROM x WHERE b; CREATE TABLE t AS SELECT * FROM v; DROP VIEW v
  facts: |
    create t (h) <- x
    h <- x.a TRANSFORMATION!
    * <- x.b FILTER
a temporary table in a schema:
  dialect: snowflake
  sql: CREATE TEMP TABLE db.s.v AS SELECT a FROM x; CREATE TABLE t AS SELECT a FROM s.v
  facts: |
    create t (a) <- x
    a <- x.a IDENTITY
a schema called temp:
  dialect: postgres
  sql: CREATE TEMP TABLE v AS SELECT 1 AS a; CREATE TABLE t AS SELECT a FROM temp.v
  facts: |
    create t (a) <- temp.v
    a <- temp.v.a IDENTITY
a CTE whose quoted name is not that of a table:
  dialect: postgres
  sql: CREATE TABLE t AS WITH "X" AS (SELECT b AS a FROM y) SELECT a FROM x
  facts: |
    create t (a) <- x
    a <- x.a IDENTITY
an arrow in an argument is no lambda:
  dialect: postgres
  sql: SELECT jsonb_array_length(body -> 'items') || (now() -> 'a') AS n, coalesce(b -> 'x' ->> 'y', (c) -> k) AS m FROM x
  facts: |
    read (n, m) <- x
    n <- x.body TRANSFORMATION
    m <- x.b TRANSFORMATION
    m <- x.b CONDITIONAL
    m <- x.c TRANSFORMATION
    m <- x.c CONDITIONAL
    m <- x.k TRANSFORMATION
    m <- x.k CONDITIONAL
an arrow beside lambdas:
  dialect: duckdb
  sql: SELECT json_keys(body -> 'a') AS n, list_transform(l, e -> e || 'a') AS m, list_transform(l, e -> 1) AS o FROM x
  facts: |
    read (n, m, o) <- x
    n <- x.body TRANSFORMATION
    m <- x.l TRANSFORMATION
    o <- x.l TRANSFORMATION
a unit that is a column:
  dialect: postgres
  sql: SELECT date_trunc(period, ts) AS p, date_trunc('day', ts) AS d, extract(day FROM ts) AS e FROM x
  facts: |
    read (p, d, e) <- x
    p <- x.period TRANSFORMATION
    p <- x.ts TRANSFORMATION
    d <- x.ts TRANSFORMATION
    e <- x.ts TRANSFORMATION
a table after IN:
  dialect: clickhouse
  sql: WITH paid AS (SELECT b FROM y) SELECT a FROM x WHERE a IN paid
  facts: |
    read (a) <- x, y
    a <- x.a IDENTITY
    * <- x.a FILTER
    * <- y.b FILTER
several functions side by side:
  dialect: postgres
  sql: SELECT p, q FROM x, ROWS FROM (unnest(x.a), unnest(x.b)) AS r(p, q)
  facts: |
    read (p, q) <- x
    p <- x.a TRANSFORMATION
    q <- x.b TRANSFORMATION
temporary tables gather what is inserted:
  dialect: tsql
  sql: "SELECT a INTO #x FROM x; INSERT INTO #x SELECT b FROM y; SELECT * INTO t FROM #x"
  facts: |
    create t (a) <- x, y
    a <- x.a IDENTITY
    a <- y.b IDENTITY
altered and renamed:
  dialect: postgres
  sql: >
    ALTER TABLE totals DROP COLUMN id; ALTER TABLE totals ADD COLUMN note text;
    ALTER TABLE totals RENAME COLUMN total TO amount; ALTER TABLE totals RENAME TO old
  facts: |
    overwrite old (amount, note) <- totals
    amount <- totals.amount IDENTITY
    note <- totals.note IDENTITY
    drop totals ()
paths:
  sql: INSERT OVERWRITE DIRECTORY 's3a://lake/out/' SELECT a FROM parquet.`s3://lake/in`
  facts: |
    overwrite out (a) <- in
    a <- in.a IDENTITY
a declared variable is no column:
  dialect: bigquery
  sql: DECLARE since DATE DEFAULT CURRENT_DATE(); SELECT a FROM d.x WHERE b > since
  facts: |
    read (a) <- d.x
    a <- d.x.a IDENTITY
    * <- d.x.b FILTER
batches:
  dialect: tsql
  sql: "DROP TABLE t\nGO\nDROP TABLE u\ngo\n"
  facts: |
    drop t ()
    drop u ()
housekeeping is passed over:
  sql: RESET; CLEAR CACHE; REFRESH TABLE t; MSCK REPAIR TABLE t; SHOW TABLES; DROP TABLE t
  facts: |
    drop t ()
an update of two tables:
  dialect: mysql
  sql: UPDATE t JOIN x ON t.k = x.k SET t.a = x.b, x.seen = 1
  facts: |
    unknown t (a) <- t, x
    a <- x.b IDENTITY
    * <- t.k JOIN
    * <- x.k JOIN
    unknown x (seen) <- t, x
    * <- t.k JOIN
    * <- x.k JOIN
    seen ? literal
a built struct keeps its members apart:
  sql: CREATE TABLE t AS SELECT named_struct('city', a, 'geo', struct(b AS lat, p.lon)) AS address FROM x
  facts: |
    create t (address) <- x
    address.city <- x.a TRANSFORMATION
    address.geo.lat <- x.b TRANSFORMATION
    address.geo.lon <- x.p.lon TRANSFORMATION
members through CTEs, arrays and conditions:
  sql: >
    WITH s AS (SELECT struct(a, b) AS pair, address.geo AS geo, if(c, home, work) AS place, items FROM x)
    SELECT pair.b, geo.lat, place.zip, items[0].price, f(geo).lon, item.sku FROM s LATERAL VIEW explode(items) e AS item
  facts: |
    read (b, lat, zip, price, lon, sku) <- x
    b <- x.b TRANSFORMATION
    lat <- x.address.geo.lat TRANSFORMATION
    zip <- x.c CONDITIONAL
    zip <- x.home.zip TRANSFORMATION
    zip <- x.work.zip TRANSFORMATION
    price <- x.items.price TRANSFORMATION
    lon <- x.address.geo TRANSFORMATION
    sku <- x.items.sku TRANSFORMATION
a whole row as a struct, and its star:
  dialect: bigquery
  sql: SELECT ARRAY_AGG(t ORDER BY total DESC LIMIT 1)[OFFSET(0)].* FROM totals t GROUP BY id
  facts: |
    read (id, total) <- totals
    id <- totals.id AGGREGATION
    total <- totals.total AGGREGATION
    * <- totals.id GROUP_BY
    * <- totals.total SORT

a procedure without semicolons:
  dialect: tsql
  sql: |
    CREATE OR ALTER PROCEDURE dbo.load @since AS DATE, @full BIT = 0 WITH EXECUTE AS OWNER AS
    BEGIN
      SET NOCOUNT ON
      DECLARE @top INT = (SELECT MAX(id) FROM totals)
      IF OBJECT_ID('tempdb..#s') IS NOT NULL DROP TABLE #s
      BEGIN TRY
        BEGIN TRANSACTION
        SELECT id, CASE WHEN amount > 0 THEN amount END AS amount INTO #s FROM orders WITH (NOLOCK)
        TRUNCATE TABLE totals
        INSERT INTO totals SELECT @top, amount FROM #s UNION ALL SELECT 0, 0
        UPDATE t SET total = 0 FROM totals t
        DROP TABLE IF EXISTS old
        COMMIT
      END TRY
      BEGIN CATCH
        PRINT 'failed'
        EXEC dbo.tell @full
        THROW
      END CATCH
    END
    GO 2
    DROP TABLE old
  facts: |
    ! DECLARE @top INT = (SELECT MAX(id) FROM totals): values are not traced through variables <- totals
    unknown totals ()
    append totals (id, total) <- orders
    total <- orders.amount TRANSFORMATION
    total <- orders.amount CONDITIONAL
    id ? ambiguous source
    unknown totals (total)
    total ? literal
    ! DROP TABLE IF EXISTS old: a definition drops nothing until it is run
    ! EXEC dbo.tell @full: this kind of statement is not followed
    ! GO 2: this kind of statement is not followed
    drop old ()
    read () <- orders
statements that hold verbs:
  dialect: tsql
  sql: |
    GRANT SELECT, INSERT ON totals TO bi
    CREATE TABLE k (id INT REFERENCES orders (id) ON DELETE SET NULL ON UPDATE CASCADE)
    ALTER TABLE k DROP COLUMN IF EXISTS id
    ;WITH c AS (SELECT id FROM orders) INSERT INTO k (id) SELECT id FROM c ORDER BY id OFFSET 1 ROWS FETCH NEXT 1 ROWS ONLY
    WHILE @n < 3 BEGIN SET @n += 1 DELETE FROM k END
    MERGE totals t USING orders o ON t.id = o.id WHEN MATCHED THEN UPDATE SET total = o.amount WHEN NOT MATCHED BY SOURCE THEN DELETE;
    GO
    CREATE VIEW v AS WITH c AS (SELECT id FROM orders) SELECT id FROM c
  facts: |
    create k (id)
    append k (id) <- orders
    id <- orders.id IDENTITY
    * <- orders.id SORT
    ! WHILE @n < 3: every branch is taken, whatever the condition
    unknown k ()
    unknown totals (total) <- orders, totals
    total <- orders.amount IDENTITY
    * <- orders.id JOIN
    * <- totals.id JOIN
    create v (id) <- orders
    id <- orders.id IDENTITY
a trigger is named and not read:
  dialect: tsql
  sql: |
    CREATE TRIGGER audit ON orders AFTER INSERT, UPDATE AS INSERT INTO log (id) SELECT id FROM inserted
    GO
    INSERT INTO t (a) SELECT a FROM x
  facts: |
    ! CREATE TRIGGER audit ON orders AFTER INSERT, UPDATE: the uses of a trigger are not followed -> a gap on orders
    append t (a) <- x
    a <- x.a IDENTITY
sqlcmd variables:
  dialect: tsql
  sql: |
    :setvar db "shop"
    INSERT INTO $(db).dbo.t (a) SELECT a FROM x
    INSERT INTO $(other).dbo.t (a) SELECT a FROM x
  facts: |
    append shop.dbo.t (a) <- x
    a <- x.a IDENTITY
    ! INSERT INTO $(other).dbo.t (a) SELECT a FROM x: a placeholder in a table's name has no value <- x
a function's body:
  dialect: postgres
  sql: |
    \set ON_ERROR_STOP on
    SET search_path TO shop, public;
    CREATE OR REPLACE FUNCTION load(rate numeric, OUT n int) RETURNS int AS $body$
    <<top>>
    DECLARE
      r record;
      latest date := now();
    BEGIN
      SELECT max(day) INTO STRICT latest FROM x;
      FOR r IN SELECT a FROM x LOOP
        INSERT INTO t (a, b) VALUES (r.a, latest);
      END LOOP;
      INSERT INTO t (a) SELECT a * rate FROM x;
      EXECUTE 'TRUNCATE ' || quote_ident('t');
      GET DIAGNOSTICS n = ROW_COUNT;
    EXCEPTION WHEN unique_violation THEN
      RAISE NOTICE 'twice';
    END top;
    $body$ LANGUAGE plpgsql;
    \i more.sql
    INSERT INTO u (rate) SELECT rate FROM x;
  facts: |
    ! CREATE OR REPLACE FUNCTION load(rate numeric, OUT n int) RETURNS int: the uses of a function are not followed
    ! SELECT max(day) INTO STRICT latest FROM x: values are not traced through variables <- shop.x
    ! FOR r IN SELECT a FROM x: every branch is taken, whatever the condition <- shop.x
    append shop.t (a, b)
    a ? ambiguous source
    b ? ambiguous source
    append shop.t (a) <- shop.x
    a <- shop.x.a TRANSFORMATION
    ! EXECUTE 'TRUNCATE ' || quote_ident('t'): this kind of statement is not followed -> a gap on shop.t
    ! \i more.sql: this kind of statement is not followed
    append shop.u (rate) <- shop.x
    rate <- shop.x.rate IDENTITY
a transaction is no block:
  dialect: postgres
  sql: |
    BEGIN; SELECT a INTO t FROM x; COPY t FROM '/in.csv'; END;
  facts: |
    create t (a) <- x
    a <- x.a IDENTITY
    append t () <- /in.csv
    * ? ambiguous source
a package:
  dialect: oracle
  sql: |
    SET SERVEROUTPUT ON
    PROMPT it's loading
    CREATE OR REPLACE PACKAGE BODY loads AS
      rate NUMBER := 2;
      PROCEDURE daily(p_day IN DATE) IS
        n NUMBER;
      BEGIN
        IF p_day IS NULL THEN RETURN; END IF;
        EXECUTE IMMEDIATE 'DROP TABLE old';
        INSERT INTO t (id, a, d) SELECT ids.NEXTVAL, a * rate, p_day FROM x;
        n := SQL%ROWCOUNT;
        dbms_output.put_line(n);
        other.tidy(n);
      END daily;
    END loads;
    /
    INSERT INTO t (a) SELECT a
    /
    rate FROM x
    /
  facts: |
    ! IF p_day IS NULL: every branch is taken, whatever the condition
    ! DROP TABLE old: a definition drops nothing until it is run
    append t (id, a, d) <- x
    a <- x.a TRANSFORMATION
    id ? literal
    d ? literal
    ! other.tidy(n): it does not parse
    append t (a) <- x
    a <- x.a TRANSFORMATION
    a <- x.rate TRANSFORMATION
another delimiter:
  dialect: mysql
  sql: |
    DELIMITER $$
    CREATE DEFINER = `root`@`%` PROCEDURE fill(IN rate INT)
    main: BEGIN
      DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; END;
      REPLACE INTO t (a) SELECT a * rate FROM x;
      DROP TABLE old;
    END$$
    DELIMITER ;
    RENAME TABLE totals TO old;
  facts: |
    unknown t (a) <- x
    a <- x.a TRANSFORMATION
    ! DROP TABLE old: a definition drops nothing until it is run
    overwrite old (id, total) <- totals
    id <- totals.id IDENTITY
    total <- totals.total IDENTITY
    drop totals ()
branches and loops:
  dialect: bigquery
  sql: |
    DECLARE n, m INT64 DEFAULT 0;
    BEGIN
      WHILE n < 3 DO
        SET n = n + 1;
        IF n = 1 THEN INSERT INTO t (a) SELECT a + m FROM x; ELSEIF n = 2 THEN DELETE FROM t WHERE TRUE; END IF;
      END WHILE;
    EXCEPTION WHEN ERROR THEN
      EXECUTE IMMEDIATE FORMAT('DROP TABLE %s', 't');
    END;
  facts: |
    ! WHILE n < 3: every branch is taken, whatever the condition
    ! IF n = 1: every branch is taken, whatever the condition
    append t (a) <- x
    a <- x.a TRANSFORMATION
    ! ELSEIF n = 2: every branch is taken, whatever the condition
    unknown t ()
    ! EXECUTE IMMEDIATE FORMAT('DROP TABLE %s', 't'): its SQL is not in the script -> a gap on t
procedures, tasks and names in strings:
  dialect: snowflake
  sql: |
    CREATE PROCEDURE p(rate FLOAT) RETURNS VARCHAR LANGUAGE SQL EXECUTE AS CALLER AS
    $$ BEGIN LET k := 1; CREATE OR REPLACE TABLE t AS SELECT a * :rate AS a FROM TABLE('db.x'); RETURN 'ok'; END; $$;
    CREATE PROCEDURE q() RETURNS VARCHAR LANGUAGE JAVASCRIPT AS $$ return 'it'; $$;
    CREATE TASK nightly WAREHOUSE = w SCHEDULE = '5 MINUTE' AS INSERT INTO u (a) SELECT a FROM x;
    INSERT INTO IDENTIFIER($name) SELECT a FROM x;
    DROP TABLE old;
  facts: |
    unknown t (a) <- db.x
    a <- db.x.a TRANSFORMATION
    ! CREATE PROCEDURE q() RETURNS VARCHAR LANGUAGE JAVASCRIPT AS $$ return 'it'; $$: its SQL is not in the script
    append u (a) <- x
    a <- x.a IDENTITY
    ! INSERT INTO IDENTIFIER($name) SELECT a FROM x: a placeholder in a table's name has no value <- x
    drop old ()
placeholders without a value:
  dialect: hive
  sql: |
    SET hive.exec.parallel=true
    INSERT OVERWRITE TABLE t PARTITION (day='${day}') SELECT a, ${extra} AS b FROM x;
    INSERT INTO t_${env} SELECT a FROM x;
    INSERT INTO t SELECT a FROM {{ ref('x') }};
  facts: |
    overwrite t (a, b, day) [day=${day}] <- x
    a <- x.a IDENTITY
    b ? ambiguous source
    day ? literal
    ! a placeholder has no value
    ! INSERT INTO t_${env} SELECT a FROM x: a placeholder in a table's name has no value <- x
    ! INSERT INTO t SELECT a FROM {{ ref('x') }}: a placeholder in a table's name has no value -> a gap on t
a function that gives rows:
  dialect: postgres
  sql: |
    INSERT INTO t (a) SELECT a FROM recent(7)
  facts: |
    append t (a)
    a ? ambiguous source
    (rows) ? ambiguous source
    ! what recent reads is not known
joins in parentheses under an alias:
  dialect: postgres
  sql: |
    SELECT j.amount, s.n FROM ((SELECT a AS n FROM x) s CROSS JOIN (orders JOIN totals USING (id)) j)
  facts: |
    read (amount, n) <- orders, totals, x
    amount <- orders.amount IDENTITY
    n <- x.a IDENTITY
    * <- orders.id JOIN
    * <- totals.id JOIN
phrases that name a column:
  dialect: teradata
  sql: |
    REPLACE VIEW v AS SEL amount (NAMED cents, FORMAT '9(5)') FROM orders
  facts: |
    overwrite v (cents) <- orders
    cents <- orders.amount IDENTITY
a script's inputs and outputs without parentheses:
  dialect: hive
  sql: FROM (FROM x MAP a USING 'cat' AS k, v CLUSTER BY k) m INSERT INTO t REDUCE m.v USING 'uniq' AS c, d
  facts: |
    append t (c, d) <- x
    c <- x.a TRANSFORMATION
    d <- x.a TRANSFORMATION
    * <- x.a SORT
options of a table, and of a partition:
  dialect: hive
  sql: |
    CREATE TRANSACTIONAL TABLE t STORED BY ICEBERG STORED AS ORC AS SELECT a FROM x;
    INSERT OVERWRITE TABLE u PARTITION (day='1') IF NOT EXISTS SELECT a FROM t
  facts: |
    create t (a) <- x
    a <- x.a IDENTITY
    overwrite u (a, day) [day=1] <- t
    a <- t.a IDENTITY
    day ? literal
a virtual column and a pattern are no columns:
  dialect: hive
  sql: SELECT INPUT__FILE__NAME AS file, `(day)?+.+` FROM orders
  facts: |
    read (file) <- orders
    file ? literal
    * ? ambiguous source
writes in batches, with hints and compound assignments:
  dialect: tsql
  sql: |
    INSERT TOP (9) INTO t WITH (TABLOCK) (a) SELECT b FROM x
    UPDATE TOP (9) totals SET total += 1
    DELETE TOP (9) PERCENT totals
  facts: |
    append t (a) <- x
    a <- x.b IDENTITY
    unknown totals (total) <- totals
    total <- totals.total TRANSFORMATION
    unknown totals ()
a method of a subquery:
  dialect: tsql
  sql: SELECT (SELECT a FROM x FOR XML PATH(''), TYPE).value('.', 'text') AS joined
  facts: |
    read (joined) <- x
    joined <- x.a TRANSFORMATION
an insert shows some of its table's columns:
  sql: INSERT INTO t (a) SELECT b FROM x; INSERT INTO u SELECT * FROM t
  facts: |
    append t (a) <- x
    a <- x.b IDENTITY
    append u (a) <- t
    a <- t.a IDENTITY
    * ? ambiguous source
a dictionary is read:
  dialect: clickhouse
  sql: SELECT dictGet('towns', 'name', a) AS town FROM x
  facts: |
    read (town) <- towns, x
    town <- towns.name TRANSFORMATION
    town <- x.a TRANSFORMATION
a stage, in and out:
  dialect: snowflake
  sql: |
    CREATE STAGE landing URL = 's3://lake/in/';
    COPY INTO totals FROM (SELECT $1, s.$3 * 2 FROM @landing/day s) FILE_FORMAT = (TYPE = CSV);
    COPY INTO @other/out FROM (SELECT id FROM totals WHERE total > 0);
    COPY INTO x FROM @other/out
  facts: |
    create landing () <- in
    * ? ambiguous source
    append totals (id, total) <- in/day
    id <- in/day.$1 IDENTITY
    total <- in/day.$3 TRANSFORMATION
    unknown other (id) <- totals
    id <- totals.id IDENTITY
    * <- totals.total FILTER
    append x () <- other
    * ? ambiguous source
an unload:
  dialect: redshift
  sql: |
    UNLOAD ('SELECT id FROM orders WHERE day > ''2026''') TO 's3://lake/out/' IAM_ROLE default PARQUET;
    COPY totals FROM 's3://lake/out/' IAM_ROLE default PARQUET
  facts: |
    unknown out (id) <- orders
    id <- orders.id IDENTITY
    * <- orders.day FILTER
    append totals () <- out
    * ? ambiguous source
copies of Postgres's:
  dialect: postgres
  sql: |
    COPY totals (id) TO '/out.csv' CSV; COPY (SELECT amount FROM orders) TO STDOUT; COPY totals FROM STDIN;
    COPY totals FROM PROGRAM 'gunzip -c in.gz'
  facts: |
    unknown /out.csv (id) <- totals
    id <- totals.id IDENTITY
    read (amount) <- orders
    amount <- orders.amount IDENTITY
    append totals ()
    * ? ambiguous source
    ! COPY totals FROM PROGRAM 'gunzip -c in.gz': what PROGRAM reads is not known -> a gap on totals
an export and a load:
  dialect: bigquery
  sql: |
    EXPORT DATA OPTIONS (uri = 'gs://lake/out/*.csv', format = 'CSV') AS SELECT id FROM orders;
    LOAD DATA OVERWRITE totals FROM FILES (uris = ['gs://lake/in'], format = 'CSV')
  facts: |
    unknown out (id) <- orders
    id <- orders.id IDENTITY
    overwrite totals () <- in
    * ? ambiguous source
what is rolled back erases nothing:
  dialect: postgres
  sql: BEGIN; DROP TABLE customers; TRUNCATE totals; ROLLBACK; TRUNCATE orders
  facts: |
    unknown totals ()
    overwrite orders ()
positions in a rollup, and a key of LIMIT BY:
  dialect: clickhouse
  sql: SELECT n FROM (SELECT day, count(*) AS n FROM orders GROUP BY ROLLUP (1)) s, totals LIMIT 1 BY total
  facts: |
    read (n) <- orders, totals
    * <- orders.day GROUP_BY
    * <- totals.total FILTER
    n ? literal
a function that gives a set:
  dialect: postgres
  sql: SELECT id, count(*) AS n FROM (SELECT id, jsonb_array_elements(day) FROM orders) t GROUP BY id
  facts: |
    read (id, n) <- orders
    id <- orders.id IDENTITY
    * <- orders.day JOIN
    * <- orders.id GROUP_BY
    n ? literal
each statement of Athena's is read as its engine would:
  dialect: athena
  sql: |
    CREATE EXTERNAL TABLE `x` (`a` string COMMENT 'it\'s') LOCATION 's3://lake/x';
    UNLOAD (SELECT "a" FROM x WHERE a <> '\') TO 's3://lake/out' WITH (format = 'PARQUET')
  facts: |
    create x (a)
    unknown out (a) <- x
    a <- x.a IDENTITY
    * <- x.a FILTER
comments that MySQL runs:
  dialect: mysql
  sql: |
    CREATE TABLE x (a int /*!80023 INVISIBLE */) /*!50100 PARTITION BY KEY (a) (PARTITION p ENGINE = InnoDB) */;
    /*!50001 CREATE ALGORITHM=UNDEFINED */ /*!50001 VIEW v AS SELECT a FROM x */;
  facts: |
    create x (a)
    create v (a) <- x
    a <- x.a IDENTITY
