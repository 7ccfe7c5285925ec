from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.appName("bills").getOrCreate()

orders = spark.read.csv("orders.csv", header=True, inferSchema=True)
bills = orders.groupBy("customer", "country").agg(F.sum(F.col("net") * 1.2).alias("gross"))
bills.write.mode("overwrite").parquet("lake/bills")
