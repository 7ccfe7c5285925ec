"""Shop, untidy: a duplicate, a second writer, a shortcut, two tables that feed each other, and a write that fails."""

import os
from contextlib import suppress

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

LAKE = os.environ["LAKE"]
spark = SparkSession.builder.appName("Shop Chores").getOrCreate()
raw_orders = spark.read.parquet(f"{LAKE}/raw/orders")
orders = spark.read.parquet(f"{LAKE}/clean/orders")

for team in ("finance", "sales"):
    orders.groupBy("order_date").agg(F.sum("amount").alias("takings")).write.parquet(f"{LAKE}/{team}/daily_takings")

spark.read.parquet(f"{LAKE}/raw/old_orders").select(
    F.col("id").alias("order_id"), F.col("amount").cast("decimal(10,2)").alias("owed")
).write.parquet(f"{LAKE}/ops/ledger")

orders.join(raw_orders, orders.order_id == raw_orders.id).select("order_id", "status").write.parquet(
    f"{LAKE}/ops/status"
)

spark.read.parquet(f"{LAKE}/ops/ledger").where("owed > 100").write.parquet(f"{LAKE}/ops/disputes")
spark.read.parquet(f"{LAKE}/ops/disputes").dropDuplicates().write.mode("append").parquet(f"{LAKE}/ops/ledger")

checked = F.when(F.col("amount") > 100, F.raise_error("amount is above the limit")).otherwise(F.col("amount"))
with suppress(PySparkException, Py4JJavaError):
    raw_orders.select(F.col("id").alias("order_id"), checked.alias("amount")).write.mode("append").parquet(
        f"{LAKE}/clean/orders"
    )
spark.stop()
