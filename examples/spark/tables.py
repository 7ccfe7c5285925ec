"""Hive tables, partitions and the statements that write them, each through a Python function."""

import os

from pyspark.sql import SparkSession

LAKE = os.environ["LAKE"]
spark = (
    SparkSession.builder.appName("tables")
    .config("hive.exec.dynamic.partition.mode", "nonstrict")
    .enableHiveSupport()
    .getOrCreate()
)
orders = spark.read.parquet(f"{LAKE}/raw/orders")
orders.createTempView("orders")
shout = spark.udf.register("shout", lambda text: text and text.upper(), "string")
half = spark.udf.register("half", lambda number: number and number / 2, "double")

for statement in [
    "CREATE DATABASE mart",
    "CREATE TABLE mart.sales (id BIGINT, value DOUBLE) PARTITIONED BY (state STRING) STORED AS TEXTFILE",
    "CREATE TABLE mart.fees (id BIGINT, value DOUBLE) PARTITIONED BY (state STRING) STORED AS TEXTFILE",
    "CREATE TABLE mart.swapped (shipping DOUBLE, amount DOUBLE) USING parquet",
    "INSERT INTO mart.sales SELECT id, half(amount), shout(status) FROM orders",
    "INSERT OVERWRITE TABLE mart.fees PARTITION (state = 'PAID') SELECT id, half(shipping) FROM orders",
    "CREATE TABLE mart.margins STORED AS ORC AS SELECT s.id, half(f.value) AS fee"
    " FROM mart.sales s JOIN mart.fees f ON s.id = f.id",
    "CREATE VIEW mart.large AS SELECT id, value * 2 AS doubled FROM mart.sales WHERE value > 10",
    "CREATE TABLE mart.from_view USING parquet AS SELECT half(doubled) AS value FROM mart.large",
    """CREATE TABLE mart.by_state USING parquet PARTITIONED BY (state) AS
       WITH top AS (SELECT max(value) AS most FROM mart.fees)
       SELECT shout(state) AS state, half(value) / most AS share, nullif(id, value) AS id FROM mart.sales, top""",
    f"INSERT OVERWRITE DIRECTORY '{LAKE}/out/directory' USING parquet SELECT half(value) AS value FROM mart.fees",
]:
    spark.sql(statement)

# `insertInto` goes by position, whatever the names say.
orders.select(half("amount").alias("amount"), half("shipping").alias("shipping")).write.insertInto("mart.swapped")
spark.sql("SELECT half(value) AS value, (SELECT max(value) FROM mart.fees) AS most FROM mart.sales").write.parquet(
    f"{LAKE}/out/table_subquery"
)
spark.stop()
