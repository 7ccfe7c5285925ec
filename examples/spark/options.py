"""Reads over JDBC, a writer's options, and tables that a write creates. The events show little of them."""

import os

from pyspark.sql import SparkSession

LAKE = os.environ["LAKE"]
URL = "jdbc:derby:memory:crm;create=true"
READS = {
    "plain": {"dbtable": "APP.T"},
    "star": {"query": "SELECT * FROM APP.T WHERE PAID > 0"},
    "named": {"query": "SELECT ID, AMOUNT, PAID, TAX FROM APP.T WHERE PAID > 0"},
    "sub": {"dbtable": "(SELECT * FROM APP.T WHERE PAID > 0) q"},
    "joined": {"query": "SELECT T.* FROM APP.T T JOIN APP.U U ON T.PAID = U.ID WHERE U.OK > 0"},
    "semi": {"query": "SELECT * FROM APP.T WHERE PAID IN (SELECT OK FROM APP.U)"},
    "swap": {"query": "SELECT TAX AS ID, AMOUNT FROM APP.T"},
    "part": {"query": "SELECT ID, AMOUNT FROM APP.T"},
    "calc": {"query": "SELECT ID + TAX AS ID, AMOUNT FROM APP.T"},
}
spark = SparkSession.builder.appName("options").getOrCreate()

rows = spark.range(4).selectExpr("id AS ID", "id*2 AS AMOUNT", "id AS PAID", "id AS TAX")
rows.write.jdbc(URL, "APP.T")
rows.selectExpr("ID", "PAID AS OK").write.jdbc(URL, "APP.U")
rows.write.parquet(f"{LAKE}/src")
for name, options in READS.items():
    spark.read.format("jdbc").options(url=URL, **options).load().select("ID").write.parquet(f"{LAKE}/{name}")

source = spark.read.parquet(f"{LAKE}/src")
source.write.mode("append").saveAsTable("a")
source.write.mode("overwrite").saveAsTable("b")
source.write.format("orc").saveAsTable("c")
source.write.bucketBy(2, "ID").saveAsTable("e")
source.write.mode("append").saveAsTable("a")
source.write.csv(f"{LAKE}/csv")
source.write.option("header", True).csv(f"{LAKE}/csvh")
source.write.json(f"{LAKE}/json")
spark.stop()
