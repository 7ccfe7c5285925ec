# Edits of the charging project and of examples/spark, for tests/system/test_spark_edits.py, which runs each on data.
# An edit is pairs of old and new text by file. It runs the jobs of those files, or else its `jobs`.
# `kind` is model-labelled, and the test holds it against the rows: a harmless edit changes no used column, and every
# other edit does. `changes` and `breaks` are also the verdict. One that is `harmful` may have any but `safe`.
charging:
  renamed variables and a comment:
    kind: harmless
    bill_sessions.py: [[blocked = , "# Those who may not charge.\nbarred = "], [isin(blocked), isin(barred)], ["r.driver_id for r in", "row.driver_id for row in"], [out = , bills = ], ["spark, out,", "spark, bills,"]]
  a condition as text:
    kind: harmless
    bill_sessions.py: [['where(F.col("kwh") > 0.5)', 'filter("kwh > 0.5D")']]
  SQL for DataFrame calls:
    kind: harmless
    charger_daily.py: [['b.groupBy("charger_id", "dt").agg(F.sum("kwh").alias("kwh"), F.sum(F.col("energy_cost") + F.col("idle_cost")).alias("revenue"))', 'spark.sql(f"SELECT charger_id, dt, sum(kwh) AS kwh, sum(energy_cost + idle_cost) AS revenue FROM {SRC}.billing WHERE dt = ''{DAY}'' GROUP BY charger_id, dt")']]
  a formula moved to a helper:
    kind: harmless
    jobs: [bill_sessions.py]
    common.py: [[def put_day, "VAT = 1.2\ndef with_vat(net):\n    return net * VAT\ndef put_day"]]
    bill_sessions.py: [['(F.col("kwh") * F.col("price") * 1.2)', 'with_vat(F.col("kwh") * F.col("price"))']]
  cache, repartition, a hint and a count for the log:
    kind: harmless
    bill_sessions.py: [['join(t, "plan")', 'join(F.broadcast(t), "plan")'], ["put_day(spark, out,", "out = out.cache()\nprint(out.count())\nput_day(spark, out.repartition(2),"]]
  a UDF moved and renamed, and a new column:
    kind: harmless
    jobs: [dim_drivers.py]
    common.py: [[def put_day, "def outward(code):\n    \"\"\"The first half.\"\"\"\n    return code.split(\" \")[0]\ndef put_day"]]
    dim_drivers.py: [["@F.udf(\"string\")\ndef area(postcode): return postcode.split(\" \")[0]", 'area = F.udf(outward, "string")'], ['"fax"', '"fax", F.length("phone").alias("digits")']]
  a constant:
    kind: changes
    bill_sessions.py: [["* 1.2)", "* 12)"]]
  a filter:
    kind: changes
    ingest_sessions.py: [['!= "test"', '!= "trial"']]
  a join kind:
    kind: changes
    bill_sessions.py: [['join(spark.table("d"), "driver_id")', 'join(spark.table("d"), "driver_id", "right")']]
  the body of a UDF:
    kind: changes
    dim_drivers.py: [['split(" ")[0]', 'split(" ")[1]']]
  the query of a value that passes through the driver:
    kind: harmful
    bill_sessions.py: [['where("blocked")', 'where("blocked AND fleet_id > 0")']]
  a cut of the driver's rows that made-up ones are too few to show:
    kind: harmful
    bill_sessions.py: [[".collect()]", ".collect()][:3]"]]
  the overwrite mode, in another module:
    kind: changes
    jobs: [charger_daily.py]
    common.py: [['Mode", "dynamic"', 'Mode", "static"']]
  the save mode:
    kind: changes
    jobs: [ingest_sessions.py]
    common.py: [['mode("overwrite").insertInto', 'mode("append").insertInto']]
  two columns swapped in an insert by position:
    kind: changes
    ingest_sessions.py: [['"driver_id", "charger_id"', '"charger_id", "driver_id"']]
  a used column dropped:
    kind: breaks
    dim_drivers.py: [['"plan", "fleet_id"', '"fleet_id"']]
  a column renamed in a table that is written by partition:
    kind: harmful
    charger_daily.py: [['alias("revenue")', 'alias("takings")']]
shop:
  a condition as a column, in a main function:
    kind: harmless
    shop_clean.py: [['where("status = ''paid''")', 'where(is_paid())'], ["LAKE = ", "def is_paid():\n    return F.col('status') == 'paid'\n\n\nLAKE = "]]
  # The recordings lack the setting that shows reads to the driver, so only a reader that is run is known in full.
  an unused column dropped:
    kind: harmless
    jobs: [shop_clean.py, shop_value.py]
    shop_clean.py: [['F.col("name").alias("full_name"),', ""]]
  a rename in both writer and reader:
    kind: harmless
    renamed: {discount: rebate}
    jobs: [shop_clean.py, shop_value.py, shop_scores.py churn]
    shop_clean.py: [['"discount",', 'F.col("discount").alias("rebate"),']]
    shop_value.py: [[discount, rebate]]
  # It does not pass, since the function could be using the old name.
  a rename of a column that goes into a pandas function:
    kind: harmless
    renamed: {order_date: ordered_on}
    jobs: [shop_clean.py, shop_value.py, shop_scores.py churn]
    shop_clean.py: [[order_date, ordered_on]]
    shop_value.py: [[order_date, ordered_on]]
    shop_scores.py: [[order_date, ordered_on]]
  local names in a pandas function:
    kind: harmless
    jobs: [shop_scores.py churn]
    shop_scores.py: [[batches, frames], [batch, frame], ["    for frame", "    # One at a time.\n\n    for frame"]]
  the body of a pandas function:
    kind: changes
    jobs: [shop_scores.py churn]
    shop_scores.py: [["1 / (1 +", "1 / (2 +"]]
  a constant behind a UDF:
    kind: changes
    jobs: [shop_scores.py contacts]
    shop_scores.py: [['split("@")', "split(SIGN)"], ["LAKE = ", "SIGN = '.'\nLAKE = "]]
  the condition of a join:
    kind: changes
    jobs: [shop_scores.py contacts]
    shop_scores.py: [["value.customer_id == customers.id)", "(value.customer_id == customers.id) & (customers.id > 1), 'inner')"]]
  a window:
    kind: changes
    shop_value.py: [['F.desc("revenue")', 'F.asc("revenue")'], ['partitionBy("country")', "partitionBy()"]]
  a used column renamed in the writer alone:
    kind: breaks
    jobs: [shop_clean.py, shop_value.py]
    shop_clean.py: [['"discount",', 'F.col("discount").alias("rebate"),']]
