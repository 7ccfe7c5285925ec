"""Shop, step 4: Python functions, which only the plan can see through. The argument picks the application."""

import os
import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

LAKE = os.environ["LAKE"]


@F.udf(StringType())
def domain_of(email):
    return email and email.split("@")[1]


def score_churn(batches):
    for batch in batches:
        yield batch.assign(risk=1 / (1 + batch.amount.astype(float)))[["customer_id", "risk"]]


def contacts(spark):
    customers = spark.read.parquet(f"{LAKE}/raw/customers").where(F.col("email").isNotNull())
    value = spark.read.parquet(f"{LAKE}/warehouse/shop.db/customer_value")
    return (
        value.join(customers, value.customer_id == customers.id)
        .where(domain_of("email") != "shop.example")
        .select(
            "customer_id", domain_of("email").alias("email_domain"), "tier", "revenue", F.lit("crm").alias("source")
        )
    )


def churn(spark):
    orders = spark.read.parquet(f"{LAKE}/clean/orders").select("customer_id", "amount", "order_date")
    return orders.mapInPandas(score_churn, "customer_id long, risk double")


def campaign(spark):
    risks = spark.read.parquet(f"{LAKE}/scores/churn").groupBy("customer_id").agg(F.max("risk").alias("risk"))
    return (
        spark.read.parquet(f"{LAKE}/scores/contacts")
        .join(risks, "customer_id")
        .where("risk > 0.01")
        .select("customer_id", "email_domain", F.round(F.col("revenue") * F.col("risk"), 2).alias("revenue_at_risk"))
    )


name = sys.argv[1]
session = SparkSession.builder.appName(f"Shop {name.title()}").getOrCreate()
scores = {"contacts": contacts, "churn": churn, "campaign": campaign}[name](session)
scores.write.mode("overwrite").parquet(f"{LAKE}/scores/{name}")
session.stop()
