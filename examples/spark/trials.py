"""One job and its changes, each run as an application of its own whose tag `trial` names it."""

import os

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

LAKE = os.environ["LAKE"]
MODE = "spark.sql.sources.partitionOverwriteMode"
DRIVER_SETTING = "spark.openlineage.filter.allowedSparkNodes"
NODES = ";".join(f"org.apache.spark.sql.catalyst.plans.logical.{n}" for n in ("Project", "Aggregate", "Repartition"))


def sales(spark, trial, lake):
    orders, customers = (spark.read.parquet(f"{LAKE}/raw/{name}") for name in ("orders", "customers"))
    floor = orders.where("discount > 1" if trial == "driver" else "discount > 0").agg(F.min("shipping")).first()[0]
    paid = orders.where(F.col("status") == "paid").where(F.col("amount") > (50 if trial == "filter" else floor))
    countries = customers.select(F.col("id").alias("customer_id"), "country")
    if trial == "tuned":
        paid, countries = paid.repartition(3, "id"), F.broadcast(countries)
    joined = paid.join(countries, "customer_id", "left" if trial == "join" else "inner")
    ranks = Window.partitionBy("country").orderBy(F.desc("amount") if trial == "window" else "amount")
    gross = F.col("amount") * (12 if trial == "constant" else 1.2)
    columns = {
        "id": F.col("id"),
        "country": F.udf(lambda code: code)("country") if trial == "udf" else F.col("country"),
        "total" if trial.startswith("renamed") else "gross": gross,
        "place": F.rank().over(ranks),
        "shipping": F.col("shipping"),
        **({"discount": F.col("discount")} if trial == "added" else {}),
        "day": F.col("ordered_at"),
    }
    columns.pop({"dropped_unused": "shipping", "dropped": "place"}.get(trial), None)
    rows = joined.select(*(column.alias(name) for name, column in columns.items()))
    if trial == "sql":
        rows = spark.sql(
            """SELECT o.id, c.country, 1.2 * amount AS gross,
                      rank() OVER (PARTITION BY country ORDER BY amount) AS place, shipping, ordered_at AS day
               FROM {customers} c JOIN {orders} o ON c.id = o.customer_id WHERE amount > {floor} AND 'paid' = status""",
            customers=customers,
            orders=orders,
            floor=floor,
        )
    rows.write.mode("append" if trial == "append" else "overwrite").parquet(f"{lake}/sales")
    if trial != "renamed_alone":
        stored = spark.read.parquet(f"{lake}/sales")
        total = F.sum("total" if trial == "renamed" else "gross").alias("revenue")
        best = stored.where("place < 3") if trial != "dropped" else stored
        best.groupBy("day").agg(total).write.mode("overwrite").partitionBy("day").parquet(f"{lake}/daily")


TRIALS = "production base sql tuned added dropped_unused renamed renamed_alone dropped constant filter join window"
for trial in [*TRIALS.split(), "udf", "driver", "static", "append"]:
    settings = {
        "spark.openlineage.run.tags": f"trial:{trial}",
        "spark.openlineage.capturedProperties": f"spark.master,spark.app.name,{MODE},{DRIVER_SETTING}",
        DRIVER_SETTING: f"[{NODES}]",
        MODE: "static" if trial == "static" else "dynamic",
    }
    spark = SparkSession.builder.appName("sales").config(map=settings).getOrCreate()
    sales(spark, trial, LAKE if trial == "production" else f"{LAKE}/ci")
    spark.stop()
