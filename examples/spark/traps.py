"""Queries that tempt a reader of plans into a false edge, and plans that the optimiser has not seen."""

import os

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

LAKE = os.environ["LAKE"]
spark = SparkSession.builder.appName("traps").getOrCreate()
shout = spark.udf.register("shout", lambda text: text and text.upper(), "string")
half = spark.udf.register("half", lambda number: number and number / 2, "double")


def read(name):
    """A fresh frame each time, so that no other run can tell which of two twins it is."""
    return spark.read.parquet(f"{LAKE}/raw/{name}")


def write(name, frame):
    (spark.sql(frame) if isinstance(frame, str) else frame).write.parquet(f"{LAKE}/out/{name}")


def create(name, query):
    """The outer run of CREATE TABLE AS SELECT sends its plan as analysed, with subqueries and CTEs in place."""
    spark.sql(f"CREATE TABLE {name} USING parquet LOCATION '{LAKE}/out/{name}' AS {query}")


@F.pandas_udf("first string, last string")
def split_name(names: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"first": names.str.split().str[0], "last": names.str.split().str[1]})


@F.udtf(returnType="total: double")
class Totals:
    def eval(self, row):
        yield (row.amount + row.shipping,)


customers, orders = read("customers"), read("orders")
customers.createTempView("customers")
orders.createTempView("orders")
spark.udtf.register("totals", Totals)

now, before = read("orders"), read("old_orders")
write("twins_unknown", now.join(before, "id").select(half(now.amount).alias("a"), half(before.shipping).alias("b")))
now, before = read("orders"), read("old_orders").localCheckpoint()
write("twin_checkpoint", now.join(before, "id").select(half(now.amount).alias("a"), half(before.shipping).alias("b")))
now, before = read("orders"), read("old_orders").rdd.toDF()
write("twin_rdd", now.join(before, "id").select(half(now.amount).alias("a"), half(before.shipping).alias("b")))
now, before = read("orders"), read("old_orders")
write("twins_by_filter", now.where("discount > 0").join(before, "id").select("id", half(before.amount).alias("b")))
read("old_orders").write.saveAsTable("archive")
now, before = read("orders"), spark.table("archive")
write("twin_table", now.join(before, "id").select(half(now.amount).alias("a"), half(before.shipping).alias("b")))
read("orders").createTempView("fresh")
write("table_and_subquery", "SELECT half(amount) AS a, (SELECT max(shipping) FROM fresh) AS b FROM archive")

write("swapped_names", orders.select(half("amount"), half("shipping")).toDF("shipping", "AMOUNT"))
write("filled", orders.select(half("amount").alias("a"), "status").fillna(0).replace("paid", "done"))
write("file_name", orders.select(F.input_file_name().alias("file"), "_metadata.file_size", half("amount").alias("a")))
write("struct_result", customers.select(split_name("name").alias("parts"), "id").select("parts.*", "id"))
write("table_argument", "SELECT total FROM totals(TABLE(SELECT amount, shipping FROM orders))")
write(
    "struct_in_lambda",
    "SELECT inline(transform(tags, t -> struct(t AS tag, loud AS who))) FROM (SELECT tags, shout(name) AS loud"
    " FROM customers)",
)
pairs = orders.groupBy("status").agg(F.collect_list(F.struct("id", half("amount").alias("a"))).alias("pairs"))
write("collected", pairs.select(F.explode("pairs").alias("pair")).select("pair.a"))
zipped = F.arrays_zip("tags", F.split(shout("name"), " ").alias("words"))
write("zipped", customers.select(F.explode(zipped).alias("pair")).select("pair.words"))
write(
    "pivot_twice",
    orders.groupBy("id").pivot("status", ["paid"]).agg(F.sum(half("amount")).alias("a"), F.max("shipping").alias("b")),
)
write("unpivot_pairs", "SELECT a, b FROM orders UNPIVOT ((a, b) FOR kind IN ((amount, id), (shipping, customer_id)))")
write(
    "daily",
    orders.groupBy(F.window(F.to_timestamp(shout("ordered_at")), "1 day"))
    .agg(F.sum("amount").alias("a"))
    .select("window.start", "a"),
)

create(
    "analysed_subqueries",
    """SELECT shout(name) AS name, (SELECT max(half(amount)) FROM orders WHERE customer_id = c.id) AS most
    FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE status = 'paid' AND customer_id = c.id)
    AND id IN (SELECT customer_id FROM orders)""",
)
create(
    "analysed_lateral",
    "SELECT id, a FROM customers c, LATERAL (SELECT half(amount) AS a FROM orders WHERE customer_id = c.id)",
)
create(
    "analysed_sets",
    "SELECT DISTINCT shout(name) AS a FROM customers EXCEPT SELECT status FROM orders UNION SELECT ordered_at"
    " FROM orders",
)
create(
    "analysed_rollup",
    "SELECT status, grouping(status) AS level, sum(half(amount)) AS a FROM orders GROUP BY ROLLUP(status)",
)
create("analysed_unpivot", "SELECT id, half(a) AS a FROM orders UNPIVOT (a FOR kind IN (amount, shipping))")
create(
    "analysed_functions",
    """WITH unused AS (SELECT * FROM customers WHERE country = 'us')
    SELECT nvl2(status, half(amount), shipping) AS a, CASE WHEN id BETWEEN 1 AND customer_id THEN discount END AS b,
           mask(shout(status)) AS c FROM orders""",
)

# Last, because a cache changes the plans of later queries.
now, before = read("orders"), read("old_orders").select("id", half("shipping").alias("b")).cache()
write("twin_cache", now.join(before, "id").select(half("amount").alias("a"), "b"))
spark.stop()
