"""More constructs, most with a Python function inside so that only the plan can explain them."""

import os

import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

LAKE = os.environ["LAKE"]
spark = SparkSession.builder.appName("constructs").getOrCreate()
customers, orders, old_orders = (
    spark.read.parquet(f"{LAKE}/raw/{name}") for name in ("customers", "orders", "old_orders")
)
customers.createTempView("customers")
orders.createTempView("orders")
old_orders.createTempView("old_orders")
shout = spark.udf.register("shout", lambda text: text and text.upper(), "string")
half = spark.udf.register("half", lambda number: number and number / 2, "double")
words = spark.udf.register("words", lambda text: text.split(), "array<string>")


def write(name, frame):
    (spark.sql(frame) if isinstance(frame, str) else frame).write.parquet(f"{LAKE}/out/{name}")


def count_both(left, right):
    return pd.DataFrame({"now": [len(left)], "before": [len(right)]})


def first_column(batches):
    for batch in batches:
        yield pa.RecordBatch.from_arrays([batch.column(0)], ["key"])


# First, while no other run has revealed which of the twins is which.
write("twin_union", orders.union(old_orders).distinct().select(half("amount").alias("halved")))

by_customer = Window.partitionBy("customer_id").orderBy("ordered_at")
write("window_lag", orders.select("id", F.lag(half("amount")).over(by_customer).alias("previous")))
write(
    "window_rank",
    orders.select("id", F.rank().over(Window.partitionBy("status").orderBy(half("amount"))).alias("place")),
)
write(
    "window_top",
    orders.withColumn("n", F.row_number().over(by_customer))
    .where("n = 1")
    .select("customer_id", half("amount").alias("first")),
)
write(
    "case_on_udf",
    orders.select(F.when(half("amount") > 20, F.col("shipping")).otherwise(F.col("discount")).alias("fee")),
)
write(
    "coalesce", "SELECT coalesce(shout(email), name) AS contact, nullif(shout(country), name) AS place FROM customers"
)
write("two_paths", customers.select(F.concat(F.md5("email"), shout("email")).alias("leaky")))
write("encrypted", "SELECT base64(aes_encrypt(shout(email), 'sixteen byte key')) AS sealed FROM customers")
write("today", "SELECT datediff(current_date(), shout(ordered_at)) AS age, half(amount) * rand() AS noisy FROM orders")

write("explode_udf", customers.select("id", F.explode(words("name")).alias("word")))
write("posexplode", "SELECT id, shout(tag) AS tag FROM customers LATERAL VIEW OUTER posexplode(tags) t AS place, tag")
write("stack", "SELECT id, stack(2, 'net', half(amount), 'fee', shipping) AS (kind, value) FROM orders")
write(
    "inline",
    "SELECT inline(array(named_struct('who', shout(name), 'place', country),"
    " named_struct('who', email, 'place', address.city))) FROM customers",
)
write("explode_map", "SELECT explode(map(shout(name), shout(country))) AS (who, place) FROM customers")
write(
    "explode_union",
    customers.select("name", F.explode("tags").alias("text")).union(orders.select("status", shout("ordered_at"))),
)
write(
    "lateral",
    "SELECT c.id, t.spent FROM customers c, LATERAL (SELECT sum(half(amount)) AS spent"
    " FROM orders WHERE customer_id = c.id) t",
)

write("semi", customers.join(orders, customers.id == orders.customer_id, "semi").select(shout("name").alias("name")))
write("anti", orders.join(old_orders.where("amount > 100"), "id", "anti").select(half("amount").alias("halved")))
write(
    "exists",
    "SELECT shout(name) AS name, EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id) AS buys FROM customers c",
)
write("full_outer", orders.join(old_orders, "id", "full").select("id", half(old_orders.shipping).alias("fee")))
write("intersect", "SELECT shout(name) AS text FROM customers INTERSECT SELECT shout(status) FROM orders")
write("except", "SELECT shout(name) AS text FROM customers EXCEPT SELECT shout(status) FROM orders")
write("except_all", "SELECT shout(name) AS text FROM customers EXCEPT ALL SELECT shout(status) FROM orders")
write(
    "union_by_name",
    orders.select("id", half("amount").alias("a")).unionByName(
        old_orders.select(half("shipping").alias("b"), "id"), allowMissingColumns=True
    ),
)
write(
    "union_same_frame",
    orders.select("amount", "shipping")
    .union(orders.select("discount", "amount"))
    .distinct()
    .select(half("shipping").alias("halved")),
)

write(
    "cte_twice",
    """
    WITH spend AS (SELECT customer_id, sum(half(amount)) AS total, max(shipping) AS fee FROM orders GROUP BY 1)
    SELECT a.total, b.fee FROM spend a JOIN spend b ON a.customer_id = b.customer_id + 1
""",
)
write(
    "cte_random",
    """
    WITH drawn AS (SELECT id, half(amount) AS halved, discount * rand() AS luck FROM orders)
    SELECT a.halved, b.luck FROM drawn a JOIN drawn b USING (id)
""",
)
write(
    "two_subqueries",
    "SELECT id, (SELECT max(amount) FROM orders) AS most, (SELECT min(discount) FROM orders) AS least FROM customers",
)
write("twin_subquery", "SELECT half(amount) / (SELECT max(shipping) FROM old_orders) AS ratio FROM orders")
write(
    "grouping_sets",
    """
    SELECT shout(status) AS state, ordered_at, sum(half(amount)) AS total
    FROM orders GROUP BY GROUPING SETS ((shout(status)), (ordered_at)) HAVING max(discount) >= 0
""",
)
write(
    "filtered_aggregate",
    "SELECT sum(half(amount)) FILTER (WHERE status = 'paid') AS paid, max_by(shout(status), shipping) AS dearest"
    " FROM orders",
)
write(
    "mixed_distincts",
    "SELECT count(DISTINCT shout(status)) AS states, count(DISTINCT customer_id) AS buyers, sum(amount) AS total"
    " FROM orders",
)
write(
    "latest_struct",
    "SELECT customer_id, max(struct(ordered_at, half(amount) AS halved)).halved AS latest FROM orders GROUP BY 1",
)
write(
    "higher_order",
    "SELECT transform(words(name), w -> concat(w, country)) AS tagged, filter(words(name), w -> w != email) AS kept"
    " FROM customers",
)

write(
    "cogroup",
    orders.select("id", "amount")
    .groupBy("id")
    .cogroup(old_orders.select("id").groupBy("id"))
    .applyInPandas(count_both, "now long, before long"),
)
write("map_in_arrow", customers.select("id", "name").mapInArrow(first_column, "key long"))
write(
    "opaque_join",
    customers.select("id")
    .mapInArrow(first_column, "key long")
    .join(orders, F.col("key") == orders.customer_id)
    .select("key", half("amount").alias("halved")),
)
write(
    "shuffled",
    orders.select("id", half("amount").alias("halved"))
    .sample(0.9)
    .repartition(2, "id")
    .orderBy("halved")
    .limit(3)
    .coalesce(1),
)
write(
    "ranged", spark.range(3).join(customers, "id").select((F.col("id") * 2).alias("twice"), shout("name").alias("name"))
)
orders.select("status", half("amount").alias("halved"), "id").write.partitionBy("status").parquet(
    f"{LAKE}/out/partitioned"
)
write("from_partitions", spark.read.parquet(f"{LAKE}/out/partitioned").select(shout("status").alias("state"), "halved"))
write(
    "two_folders",
    spark.read.parquet(f"{LAKE}/raw/orders", f"{LAKE}/raw/old_orders").select(half("amount").alias("halved")),
)

# Last, because a cache changes the plans of later queries.
spend = (
    orders.groupBy("customer_id")
    .agg(F.sum(half("amount")).alias("total"), F.countDistinct("status").alias("states"))
    .cache()
)
named = spend.join(customers, spend.customer_id == customers.id).select("name", "total", "states").cache()
named.count()
write("nested_caches", named.select(shout("name").alias("name"), half("total").alias("quarter"), "states"))
write(
    "cache_twice",
    spend.alias("a").join(spend.alias("b"), "customer_id").select(half("a.total").alias("quarter"), "b.states"),
)
spark.stop()
