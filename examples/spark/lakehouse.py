"""Writes and row-level changes through Python functions. The argument is the table format: delta or iceberg."""

import os
import sys

from pyspark.sql import SparkSession

LAKE = os.environ["LAKE"]
FORMAT = sys.argv[1]
SETTINGS = {
    "delta": {
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": "1",
    },
    "iceberg": {
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.ice.type": "hadoop",
        "spark.sql.catalog.ice.warehouse": f"{LAKE}/warehouse",
    },
}
DB = {"delta": "default", "iceberg": "ice.shop"}[FORMAT]
spark = SparkSession.builder.appName(FORMAT).config(map=SETTINGS[FORMAT]).getOrCreate()
orders = spark.read.parquet(f"{LAKE}/raw/orders")
orders.createTempView("orders")
half = spark.udf.register("half", lambda number: number and number / 2, "double")

for statement in [
    f"CREATE TABLE {DB}.fixes USING {FORMAT} AS SELECT id, half(amount) AS value, discount AS fee FROM orders",
    f"CREATE TABLE {DB}.sales (id BIGINT, value DOUBLE, fee DOUBLE) USING {FORMAT}",
    f"INSERT INTO {DB}.sales SELECT id + 1, half(shipping), 0 FROM orders",
    f"""MERGE INTO {DB}.sales t USING {DB}.fixes s ON t.id = s.id
        WHEN MATCHED AND s.fee > 100 THEN DELETE
        WHEN MATCHED THEN UPDATE SET value = s.value - s.fee
        WHEN NOT MATCHED THEN INSERT (id, value, fee) VALUES (s.id, 0, s.fee * 2)""",
    f"UPDATE {DB}.fixes SET fee = value / 10 WHERE id > 11",
    f"DELETE FROM {DB}.fixes WHERE value + fee < 6",
    f"CREATE TABLE {DB}.joined (value DOUBLE, fee DOUBLE) USING {FORMAT}",
]:
    spark.sql(statement)

sales, fixes = spark.table(f"{DB}.sales"), spark.table(f"{DB}.fixes")
sales.join(fixes, "id").select(half(fixes.fee).alias("fee"), half(sales.value).alias("value")).writeTo(
    f"{DB}.joined"
).append()
sales.select(half("fee").alias("halved")).writeTo(f"{DB}.replaced").using(FORMAT).createOrReplace()
fixes.select(half("value").alias("halved")).write.parquet(f"{LAKE}/out/halved")
spark.stop()
