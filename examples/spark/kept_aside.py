"""A day's ordinary work for a shop. It measures the analysis of plans, so do not debug that on it."""

import os

import pandas as pd
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

LAKE = os.environ["LAKE"]
spark = SparkSession.builder.appName("kept_aside").getOrCreate()
customers = spark.read.parquet(f"{LAKE}/raw/customers")
orders = spark.read.parquet(f"{LAKE}/raw/orders")
old_orders = spark.read.parquet(f"{LAKE}/raw/old_orders")


def write(name, frame):
    frame.write.mode("overwrite").parquet(f"{LAKE}/out/{name}")
    return spark.read.parquet(f"{LAKE}/out/{name}")


@F.udf("string")
def normalised(email):
    return email and email.strip().lower()


@F.pandas_udf("double")
def margin(amount: pd.Series, shipping: pd.Series) -> pd.Series:
    return amount * 0.3 - shipping


latest = Window.partitionBy("mail").orderBy(F.desc("id"))
people = write(
    "people",
    customers.withColumn("mail", normalised("email"))
    .withColumn("n", F.row_number().over(latest))
    .where("n = 1")
    .select(
        F.col("id").alias("person"),
        "mail",
        F.split("name", " ")[0].alias("given"),
        F.concat_ws(", ", "address.city", F.upper("country")).alias("place"),
        F.array_contains("tags", "vip").alias("vip"),
    ),
)

sales = write(
    "sales",
    orders.unionByName(old_orders.drop("discount"), allowMissingColumns=True)
    .fillna({"discount": 0.0})
    .where(F.col("status") != "cancelled")
    .select(
        "id",
        "customer_id",
        F.to_date("ordered_at").alias("day"),
        (F.col("amount") - F.col("discount")).alias("net"),
        margin("amount", "shipping").alias("margin"),
    ),
)

history = Window.partitionBy("customer_id").orderBy("day")
write(
    "journeys",
    sales.join(F.broadcast(people), sales.customer_id == people.person, "left").select(
        "id",
        F.coalesce("mail", "given").alias("contact"),
        F.datediff("day", F.lag("day").over(history)).alias("pause"),
        F.sum("net").over(history).alias("so_far"),
        F.when(F.col("vip"), F.col("margin") * 0.9).otherwise(F.col("margin")).alias("kept"),
    ),
)

totals = sales.groupBy("customer_id").agg(
    F.sum("net").alias("spent"),
    F.percentile_approx("margin", 0.5).alias("usual"),
    F.sort_array(F.collect_set("day")).alias("days"),
)
write(
    "profiles",
    totals.crossJoin(totals.agg(F.sum("spent").alias("everyone")))
    .join(people.withColumnRenamed("person", "customer_id"), "customer_id", "full")
    .select(
        "customer_id",
        F.try_divide("spent", "everyone").alias("share"),
        F.try_element_at("days", F.lit(-1)).alias("last_day"),
        F.to_json(F.struct("given", "usual")).alias("card"),
        F.sha2(normalised("mail"), 256).alias("key"),
    ),
)

write(
    "tag_sales",
    customers.select("id", normalised("country").alias("country"), F.explode_outer("tags").alias("tag"))
    .join(orders.withColumnRenamed("id", "order"), F.col("id") == F.col("customer_id"))
    .groupBy("tag", "country")
    .agg(F.countDistinct("order").alias("orders"), F.avg(margin("amount", "shipping")).alias("margin")),
)

write(
    "corrections",
    orders.alias("now")
    .join(old_orders.alias("then"), "id")
    .where(~F.col("now.status").eqNullSafe(F.col("then.status")) | (F.col("now.amount") >= F.col("then.amount")))
    .select(
        "id",
        (F.col("now.amount") - F.col("then.amount")).alias("more"),
        normalised("then.status").alias("was"),
        F.greatest("now.ordered_at", "then.ordered_at").alias("seen"),
    ),
)

spark.udf.register("normalised", normalised)
write(
    "cohorts",
    spark.sql(
        """
        WITH firsts AS (SELECT customer_id, trunc(min(day), 'MM') AS cohort FROM {sales} GROUP BY ALL)
        SELECT cohort, normalised(place) AS place, months_between(trunc(day, 'MM'), cohort) AS age,
               sum(net) / count(DISTINCT customer_id) AS per_head, sum(IF(vip, margin, 0)) AS from_vips
        FROM {sales} s JOIN firsts USING (customer_id) JOIN {people} p ON p.person = customer_id
        WHERE net > (SELECT min(net) FROM {sales})
        GROUP BY ALL
        """,
        sales=sales,
        people=people,
    ),
)

write(
    "calendar",
    sales.groupBy("customer_id")
    .agg(F.min("day").alias("since"), F.max("day").alias("until"), F.collect_list("net").alias("nets"))
    .select(
        F.format_string("c-%d", "customer_id").alias("customer"),
        F.explode(F.sequence("since", "until")).alias("day"),
        F.aggregate("nets", F.lit(0.0), lambda total, net: total + net).alias("total"),
    ),
)
