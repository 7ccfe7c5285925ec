from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.appName("report").getOrCreate()

bills = spark.read.parquet("lake/bills")
bills.groupBy("country").agg(F.sum("gross").alias("revenue")).write.mode("overwrite").parquet("lake/report")
