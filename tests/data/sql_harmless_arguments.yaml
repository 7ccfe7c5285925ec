# Changes of an argument that the check need not notice, each named by a piece of the SQL that it gives. Model-labelled.

# They give the same rows.
Case.default: ["CASE status WHEN 'x' THEN 1 END"]
Coalesce.expressions: ["COALESCE(status) AS c FROM orders) AS o GROUP BY ROLLUP"]
Group.all: [GROUP BY ALL 1]
Group.expressions: ["'EUR' AS currency, SUM(amount) AS total FROM orders GROUP BY 1"]
Join.side:
  - AS o JOIN customers AS c ON c.id = o.customer_id WHERE country = 'DE'
  - AS o JOIN customers AS c ON c.id = o.id WHERE country = 'DE'
  - AS o OUTER JOIN customers AS c USING (id) WHERE country = 'DE'
  - AS t SEMI JOIN
Literal.this:
  - COUNT(17)
  - shuffle.partitions = 47
  - GROUP BY 1, 27
  - "'-7') AS c FROM orders) AS o GROUP BY ROLLUP (status, o.c)"
  - "'a7' AS x FROM orders LIMIT 0"
  - CHECK (x > 07)
Literal.is_string: [FOR k IN (id AS, a AS x FROM orders LIMIT 0]
Select.from_: [AS x WHERE FALSE, AS x LIMIT 0]
Insert.this: [UPDATE SET * WHEN NOT MATCHED THEN INSERT, "THEN INSERT VALUES (k, v)"]
TableAlias.columns: [FLATTEN(input => x.body) AS f]
Union.distinct: ["FROM y) INTERSECT SELECT"]
Select.into: ["SELECT * FROM #x", "BEGIN; SELECT a FROM x;"]

# A CHECK, or a constraint's name, can make a write fail and changes no row.
ColumnConstraint.this: [CONSTRAINT other PRIMARY KEY]
ColumnDef.constraints: ["t (id INT PRIMARY KEY, x INT); INSERT"]
CheckColumnConstraint.enforced: [ENFORCED]

# The table or the column is there already, or the name is in a CHECK or in a query without rows.
Identifier.this:
  - ADD COLUMN day7
  - CREATE TABLE IF NOT EXISTS t (id7
  - CHECK (x7 > 0)
  - FROM orders7 WHERE FALSE
  - FROM orders7 LIMIT 0
  - CAST(status7 AS TEXT) AS x FROM orders WHERE FALSE
  - CAST(status7 AS INT) AS x FROM orders WHERE FALSE
  # These are in an index or a foreign key, or nothing uses them.
  - INDEX by_x7
  - INDEX by_x ON t7
  - INDEX by_x ON t(x7)
  - INDEX ON t7
  - INDEX ON t((status7
  - RENAME TO old7
  - TABLE t7 ADD FOREIGN KEY
  - FOREIGN KEY (x7)
  - REFERENCES customers7
  - TABLE v7 AS SELECT 1 AS a; CREATE TABLE t AS SELECT a FROM temp.v
  - "LAMBDA body7 : 'a'"
  - "LAMBDA e7 : 1"
Schema.expressions: [CREATE TABLE IF NOT EXISTS t;]
DataType.this: [ADD COLUMN day UUID, CREATE TABLE IF NOT EXISTS t (id UUID]

# A table that was temporary stays, which no reader depends on.
Create.properties: &kept [CREATE TABLE s AS, CREATE VIEW v AS]
Properties.expressions: *kept

# A branch of a MERGE that sets nothing does not run.
Update.expressions: [WHEN MATCHED THEN UPDATE WHEN]

# An index or a foreign key changes, beside a plain INSERT that stays as it was.
Index.this: &beside
  - "; INSERT INTO t (x) SELECT customer_id FROM orders ORDER BY day; CREATE INDEX"
  - RENAME TO old;
IndexParameters.columns: *beside
ForeignKey.expressions: *beside
ForeignKey.reference: *beside
JSONExtractScalar.only_json_types: *beside
JSONPathKey.this: *beside
Alter.this: [ALTER INDEX RENAME]

# The name of a temporary table has fewer parts, or nothing reads that table or CTE.
Table.db: ["db.s.v AS SELECT a FROM x; CREATE TABLE t AS SELECT a FROM v"]
Create.expression: ["CREATE TEMPORARY TABLE v; CREATE TABLE t AS SELECT a FROM temp.v"]
Select.with_: [CREATE TABLE t AS SELECT a FROM x]
