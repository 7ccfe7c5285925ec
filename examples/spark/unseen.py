"""Reads and writes of which Spark's plan, or the listener, leaves something out."""

import os

from pyspark.sql import SparkSession

LAKE = os.environ["LAKE"]
URL = "jdbc:derby:memory:crm;create=true"
SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.ice.type": "hadoop",
    "spark.sql.catalog.ice.warehouse": f"{LAKE}/warehouse",
    "spark.sql.catalog.crm": "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
    "spark.sql.catalog.crm.url": URL,
}
spark = SparkSession.builder.appName("unseen").config(map=SETTINGS).getOrCreate()


def query(text):
    return spark.read.format("jdbc").options(url=URL, query=text).load()


spark.sql("SELECT 1 AS id, 5 AS amount, 'eu' AS region, '2026-03-01' AS dt").write.parquet(f"{LAKE}/feed")
feed = spark.read.parquet(f"{LAKE}/feed")

# Iceberg answers a filter on a partition column by itself, so Spark drops it from the plan.
for table in ("ice.db.copied", "ice.db.collected"):
    feed.writeTo(table).partitionedBy("region").create()
spark.table("ice.db.copied").where("region = 'eu'").select("id").write.parquet(f"{LAKE}/from_iceberg")
spark.table("ice.db.collected").where("region = 'eu'").select("id").collect()

for table in ("WHOLE", "PUSHED", "QUERIED", "COLLECTED"):
    feed.selectExpr("id AS ID", "amount AS AMOUNT", "id AS PAID").write.jdbc(URL, f"APP.{table}")
spark.read.jdbc(URL, "APP.WHOLE").where("PAID = 1").select("ID").write.parquet(f"{LAKE}/from_table")
spark.table("crm.APP.PUSHED").where("PAID = 1").select("ID").write.parquet(f"{LAKE}/from_catalog")
query("SELECT ID FROM APP.QUERIED WHERE PAID = 1").write.parquet(f"{LAKE}/from_query")
query("SELECT ID FROM APP.COLLECTED WHERE PAID = 1").collect()

# The listener's parser does not know this type, and then reports no input.
feed.selectExpr("id AS SKU", "amount AS STOCK", "id AS LISTED").write.jdbc(URL, "APP.UNPARSED")
unparsed = "SELECT SKU, STOCK FROM APP.UNPARSED WHERE LISTED = 1 AND CAST(NULL AS CHAR(1) FOR BIT DATA) IS NULL"
query(unparsed).write.parquet(f"{LAKE}/from_unparsed")

spark.sql("CREATE TABLE days (amount INT, dt STRING) USING delta PARTITIONED BY (dt)")
spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
feed.select("amount", "dt").write.mode("overwrite").insertInto("days")
spark.stop()
