"""Partitions, views, and what replaces what. The answers are model-labelled."""

from tests.support.cases.producers import TRINO, untyped
from tests.support.cases.reported import AIRFLOW, DBT, counted, with_sql
from tests.support.cases.story import Story

CASES = []
case = CASES.append
VIEW = {"datasetType": {"datasetType": "VIEW"}}
DYNAMIC = {"spark_properties": {"properties": {"spark.sql.sources.partitionOverwriteMode": "dynamic"}}}


def day_of(s: Story, table: str, day: int | None = None, change=None) -> dict:
    dataset = s.data((f"s3://{s.salt}", table if day is None else f"{table}/dt=2026-03-0{day}"), change)
    return counted(dataset) if change else dataset


def where(field: str, comparison: str, value: str) -> dict:
    sides = {"left": {"type": "field", "field": field}, "right": {"type": "literal", "value": value}}
    return {"type": "compare", "comparison": comparison, **sides}


def joined(left: dict, operator: str, right: dict) -> dict:
    return {"type": "binary", "left": left, "operator": operator, "right": right}


@case
def a_bad_day_spoils_only_what_read_that_day(s: Story):
    for day in (1, 2, 3):
        s.run(f"bill {day}", "bill", day * 100, ["feed"], [day_of(s, "bills", day, "OVERWRITE")])
        s.run(f"sum {day}", "sum", day * 100 + 10, [day_of(s, "bills", day)], [day_of(s, "sums", day, "OVERWRITE")])
    s.run("export", "export", 400, [day_of(s, "sums")], [counted(s.data("file", "OVERWRITE"))])
    spoiled = ["bills dt=2026-03-02", "sums dt=2026-03-02", "file"]
    redo = "bill dt=2026-03-02, sum dt=2026-03-02, export"
    s.expect_run("bill 2", "/taint", tainted=["sum 2", "export"], spoiled=spoiled, redo=redo)
    s.expect_run("sum 3", "/sources", read=["bill 3"])


@case
def a_day_that_was_rewritten_is_clean_within_a_bad_backfill(s: Story):
    s.run("bad", "backfill", 0, ["feed"], [day_of(s, "bills", None, "OVERWRITE")])
    s.run("again", "bill", 10, ["feed"], [day_of(s, "bills", 1, "OVERWRITE")])
    for day in (1, 2):
        s.run(f"sum {day}", "sum", 20 + day, [day_of(s, "bills", day)], [day_of(s, "sums", day, "OVERWRITE")])
    s.expect_run("bad", "/taint", tainted=["sum 2"], spoiled=["bills?", "sums dt=2026-03-02?"])


@case
def a_run_that_lists_a_table_whole_and_in_part_read_all_of_it(s: Story):
    s.run("bad", "bill", 0, ["feed"], [day_of(s, "bills", 1, "OVERWRITE")])
    part = s.data((f"s3://{s.salt}", "bills"), subset={"inputCondition": {"locations": ["bills/dt=2026-03-02"]}})
    s.run("compare", "compare", 10, [day_of(s, "bills"), part], [counted(s.ref("report"))])
    s.expect_run("bad", "/taint", tainted=["compare"])


@case
def conditions_in_a_subset_limit_writes_and_reads(s: Story):
    def write(run, minute, condition):
        s.run(
            run,
            "bill",
            minute,
            ["feed"],
            [counted(s.data("bills", "OVERWRITE", subset={"outputCondition": condition}))],
        )

    days = [where("dt", "EQUAL", f"2026-03-0{day}") for day in range(1, 5)]
    write("bad", 0, joined(days[0], "OR", joined(days[1], "OR", days[2])))
    write("again", 10, joined(where("dt", "GREATER_THAN", "2026-03-02"), "AND", where("dt", "LESS_THAN", "2026-03-05")))
    for run, first in (("late", "2026-03-03"), ("early", "2026-03-02")):
        read = s.data("bills", subset={"inputCondition": where("DT", "GREATER_EQUAL_THAN", first)})
        s.run(run, run, 20, [read])
    s.expect_run("bad", "/taint", tainted=["early"], spoiled=["bills dt=2026-03-01 dt=2026-03-02"])


@case
def an_overwrite_under_a_condition_that_is_not_understood_is_not_whole(s: Story):
    s.run("bad", "bill", 0, ["feed"], [counted(s.data("bills", "OVERWRITE"))])
    condition = {"outputCondition": where("region", "LIKE", "eu%")}
    s.run("next", "bill", 10, ["feed"], [counted(s.data("bills", "OVERWRITE", subset=condition))])
    s.expect_run("bad", "/taint", spoiled=["bills?"], redo="bill?")


@case
def unknown_partitions_are_possibly_still_spoiled(s: Story):
    for run, minute in (("bad", 0), ("next day", 100)):
        s.run(run, "bill", minute, ["feed"], [day_of(s, "bills", None, "OVERWRITE")], **DYNAMIC)
        s.run(f"after {run}", "log", minute + 10, [day_of(s, "bills")], [counted(s.ref(f"log of {run}"))])
    s.expect_run(
        "bad", "/taint", spoiled=["bills?", "log of bad", "log of next day?"], redo="bill?, log (delete first)"
    )


@case
def static_partitions_in_sql_replace_only_themselves(s: Story):
    feed, bills = ((f"hive://{s.salt}:9083", f"fleet.{name}") for name in ("feed", "bills"))
    for minute, (run, day) in enumerate((("first", 1), ("second", 2), ("first again", 1))):
        s.run(run, "daily.bill", minute * 10, [feed], [bills], **AIRFLOW)
        with_sql(
            s, run, f"INSERT OVERWRITE TABLE fleet.bills PARTITION (dt = '2026-03-0{day}') SELECT km FROM fleet.feed"
        )
    s.run("empty", "tidy.truncate_table", 40, [], [s.data(bills, "TRUNCATE")])
    with_sql(s, "empty", "TRUNCATE TABLE fleet.bills PARTITION (dt = '2026-03-03')")
    s.expect_run("first", "/taint", spoiled=[])
    s.expect_run("second", "/taint", spoiled=["fleet.bills dt=2026-03-02"])


@case
def a_script_that_deletes_one_day_does_not_clear_another(s: Story):
    feed, bills = ((f"postgres://{s.salt}:5432", f"fleet.public.{name}") for name in ("feed", "bills"))
    for day in (1, 2):
        s.run(f"day {day}", "daily.bill", day * 10, [feed], [s.data(bills, schema=["dt"])], **AIRFLOW)
        with_sql(
            s, f"day {day}", f"DELETE FROM bills WHERE dt = '2026-03-0{day}'; INSERT INTO bills SELECT dt FROM feed"
        )
    s.expect_run("day 1", "/taint", spoiled=["fleet.public.bills"])


@case
def a_later_write_of_unknown_mode_is_only_presumed_to_repair(s: Story):
    for run, minute in (("bad", 0), ("next", 10)):
        s.run(run, "daily.bill", minute, ["feed"], ["bills"], **AIRFLOW)
    s.expect_run("bad", "/taint", spoiled=[], presumedClean=[s.ref("bills")])


@case
def views_show_their_tables_as_they_are_defined_when_read(s: Story):
    s.run("inner", "define inner", 0, ["trips"], [s.data("inner", **VIEW)], **AIRFLOW)
    s.run("outer", "define outer", 0, ["inner"], [s.data("outer", **VIEW)], **AIRFLOW)
    s.run("bad", "load", 10, ["feed"], [counted(s.data("trips", "OVERWRITE"))])
    s.run("before", "early", 20, ["outer"], [counted(s.data("early", "OVERWRITE"))])
    s.run("moved", "define outer", 30, ["archive"], [s.data("outer", **VIEW)], **AIRFLOW)
    s.run("inner again", "define inner", 30, ["trips"], [s.data("inner", **VIEW)], **AIRFLOW)
    s.run("after", "late", 40, ["outer"], [counted(s.data("late", "OVERWRITE"))])
    s.expect_run("bad", "/taint", tainted=["before"], spoiled=["trips", "early", "inner"], redo="load, early")
    s.expect_run("before", "/sources", read=["outer", "inner", "bad"])
    s.expect("/dataset", s.ref("inner"), type="VIEW")


@case
def an_incremental_model_needs_a_full_refresh(s: Story):
    model = s.data("revenue", dbt_model={"config": {"materialized": "incremental"}})
    s.run("bad", "load", 0, ["feed"], [counted(s.data("trips", "OVERWRITE"))])
    s.run("built", "revenue", 10, ["trips"], [model], **DBT)
    s.run("good", "load", 20, ["feed"], [counted(s.data("trips", "OVERWRITE"))])
    s.run("built again", "revenue", 30, ["trips"], [model], **DBT)
    s.expect_run("bad", "/taint", spoiled=["revenue"], redo="revenue (full refresh)")


@case
def taint_does_not_pass_through_an_older_copy(s: Story):
    trips, copy, bills = (
        (f"postgres://{s.salt}:5432", f"fleet.public.{name}") for name in ("trips", "long_trips", "bills")
    )
    s.run("define", "setup.view", 0, [trips], [copy], **AIRFLOW)
    with_sql(s, "define", "CREATE MATERIALIZED VIEW long_trips AS SELECT plate, km FROM trips WHERE km > 100")
    s.run("bad", "daily.load", 10, ["feed"], [trips], **AIRFLOW)
    s.run("bill", "daily.bill", 20, [copy], [bills], **AIRFLOW)
    s.expect_run("bad", "/taint", tainted=[])


@case
def taint_passes_through_what_refreshes_by_itself(s: Story):
    definitions = {
        "snowflake": "CREATE DYNAMIC TABLE F.P.COPY TARGET_LAG = '1 minute' WAREHOUSE = w AS",
        "clickhouse": "CREATE MATERIALIZED VIEW F.P.COPY ENGINE = Memory AS",
        "redshift": "CREATE MATERIALIZED VIEW F.P.COPY AUTO REFRESH YES AS",
        "oracle": "CREATE MATERIALIZED VIEW F.P.COPY REFRESH FAST ON COMMIT AS",
        "databricks": "CREATE MATERIALIZED VIEW F.P.COPY SCHEDULE EVERY 1 HOUR AS",
        "materialize": None,
    }
    for scheme, definition in definitions.items():
        trips, copy = ((f"{scheme}://{s.salt}", f"F.P.{name}") for name in ("TRIPS", "COPY"))
        model = s.data(copy, dbt_model=None if definition else {"config": {"materialized": "materialized_view"}})
        s.run(f"define {scheme}", f"define {scheme}", 0, [trips], [model], **(AIRFLOW if definition else DBT))
        with_sql(s, f"define {scheme}", f"{definition or ''} SELECT KM FROM F.P.TRIPS")
        s.run(f"bad {scheme}", f"load {scheme}", 10, ["feed"], [trips], **AIRFLOW)
        s.run(f"bill {scheme}", f"bill {scheme}", 20, [copy], [f"bills {scheme}"], **AIRFLOW)
        s.expect_run(f"bad {scheme}", "/taint", tainted=[f"bill {scheme}"])


@case
def a_view_that_is_fed_keeps_the_bad_rows(s: Story):
    trips, vans, copy, sums = ((f"clickhouse://{s.salt}", f"f.{name}") for name in ("trips", "vans", "copy", "sums"))
    for name, source, target in (("a", trips, copy), ("b", vans, copy), ("c", copy, sums)):
        s.run(name, f"feed {name}", ord(name) - 100, [source], [target], **AIRFLOW)
        with_sql(s, name, f"CREATE MATERIALIZED VIEW f.{name} TO {target[1]} AS SELECT km FROM {source[1]}")
    s.run("empty", "empty", 5, [], [s.data(copy, "TRUNCATE")], **AIRFLOW)
    s.run("bad", "load", 10, ["feed"], [s.data(trips, "OVERWRITE")], **AIRFLOW)
    s.run("good", "load", 20, ["feed"], [s.data(trips, "OVERWRITE")], **AIRFLOW)
    s.run("bill", "bill", 30, [copy], ["bills"], **AIRFLOW)
    s.run("empty again", "empty", 100, [], [s.data(copy, "TRUNCATE")], **AIRFLOW)
    s.run("late", "report", 110, [copy], ["report"], **AIRFLOW)
    s.expect_run("bad", "/taint", tainted=["bill"], spoiled=["f.sums", "bills"])
    s.expect_run("good", "/taint", spoiled=["f.trips", "f.copy", "f.sums", "bills", "report"])


@case
def a_view_that_is_refreshed_later_is_not_known_to_be_clean(s: Story):
    kinds = {"DYNAMIC TABLE F.P.COPY TARGET_LAG = '1 hour' WAREHOUSE = w": ["gap"], "MATERIALIZED VIEW F.P.COPY": []}
    for n, (kind, doubted) in enumerate(kinds.items()):
        trips, copy = ((f"snowflake://{s.salt}-{n}", f"F.P.{name}") for name in ("TRIPS", "COPY"))
        s.run(f"define {n}", f"define {n}", 0, [trips], [copy], **AIRFLOW)
        with_sql(s, f"define {n}", f"CREATE {kind} AS SELECT KM FROM F.P.TRIPS")
        for run, minute in (("bad", 10), ("good", 20)):
            s.run(f"{run} {n}", f"load {n}", minute, ["feed"], [s.data(trips, "OVERWRITE")], **AIRFLOW)
        s.expect_run(f"bad {n}", "/taint", spoiled=[], doubted=doubted)


@case
def an_overwrite_of_files_without_plan_or_mode_is_only_presumed_whole(s: Story):
    static = {"spark_properties": {"properties": {"spark.sql.sources.partitionOverwriteMode": "static"}}}
    for table, mode in (("bills", {}), ("sums", static)):
        for run, minute in (("bad", 0), ("next", 100)):
            s.run(f"{run} {table}", table, minute, ["feed"], [day_of(s, table, None, "OVERWRITE")], **mode)
        presumed = [] if mode else [s.ref((f"s3://{s.salt}", table))]
        s.expect_run(f"bad {table}", "/taint", spoiled=[], presumedClean=presumed)


@case
def taint_doubts_a_read_under_a_name_that_looks_alike(s: Story):
    here, there = ((f"postgres://{host}:5530", f"{s.salt}.orders_{s.salt}") for host in ("localhost", "127.0.0.1"))
    s.run("bad", "load", 0, ["raw"], [counted(s.data(here, "OVERWRITE"))])
    s.run("read", "model", 10, [there], [counted(s.ref("mart"))])
    s.run("late", "load", 20, ["raw"], [counted(s.data(here, "OVERWRITE"))])
    s.expect_run("bad", "/taint", spoiled=[], doubted=["lookalike"])
    s.expect_run("late", "/taint", doubted=[])


@case
def a_table_that_is_written_on_one_host_and_only_read_on_another_may_be_one(s: Story):
    def table(host, name):
        return s.data((f"postgres://{host}.{s.salt}:5432", f"{s.salt}.s.{name}"), schema="abcde")

    s.run("load", "load", 0, ["raw"], [counted(table("db", "orders")), counted(table("db", "vans"))])
    s.run("copy", "copy", 10, [table("pool", "orders")], [counted(s.ref("mart"))])
    for host in ("db", "staging"):
        s.run(host, host, 10, [table(host, "vans")], [counted(table(host, "fleet"))])
    s.expect_run("load", "/taint", doubted=["lookalike"])
    for name, doubted in (("orders", ["lookalike"]), ("vans", [])):
        s.expect("/impact", {key: table("db", name)[key] for key in ("namespace", "name")}, doubted=doubted)


@case
def taint_passes_through_a_dbt_view(s: Story):
    view = s.data("stg_trips", dbt_model={"config": {"materialized": "view"}})
    s.run("define", "model.fleet.stg_trips", 0, ["trips"], [view], **DBT)
    with_sql(s, "define", "select plate, km from trips")
    s.run("bad", "load.insert", 10, ["feed"], [counted(s.ref("trips"))])
    s.run(
        "bill",
        "model.fleet.bills",
        20,
        ["stg_trips"],
        [s.data("bills", dbt_model={"config": {"materialized": "table"}})],
        **DBT,
    )
    s.expect_run("bad", "/taint", tainted=["bill"])


@case
def impact_passes_through_a_view(s: Story):
    trips, view, bills = ((f"trino://{s.salt}:8080", f"lake.fleet.{name}") for name in ("trips", "long_trips", "bills"))
    s.run("define", "q1", 0, [trips], [view], **TRINO)
    with_sql(s, "define", "CREATE VIEW long_trips AS SELECT plate, km FROM trips WHERE km > 100")
    # Trino lists the view as the input, and the table behind it in the column lineage.
    s.run("bill", "q2", 20, [view], [s.data(bills, columns=untyped(s, due=[(trips, "km")]))], **TRINO)
    with_sql(s, "bill", "INSERT INTO bills (due) SELECT km * 2 FROM long_trips")
    s.expect("/impact", {**s.ref(trips), "column": "km"}, reached=["lake.fleet.bills", "lake.fleet.long_trips"])


@case
def a_dynamic_overwrite_leaves_the_other_partitions_spoiled(s: Story):
    daily = f"hdfs://{s.salt}:8020", "/wh/daily"
    dynamic = {"spark_properties": {"properties": {"spark.sql.sources.partitionOverwriteMode": "dynamic"}}}
    for run, minute in (("bad", 0), ("next day", 1440)):
        target = counted(s.data(daily, "OVERWRITE", schema=["km", "day"]))
        s.run(
            run, "load.execute_insert_into_hadoop_fs_relation_command.wh_daily", minute, ["feed"], [target], **dynamic
        )
        query = f"SELECT km, day FROM feed WHERE day = '2026-03-0{1 + minute // 1440}'"
        with_sql(s, run, f"INSERT OVERWRITE TABLE daily PARTITION (day) {query}")
    s.run("sum", "sum.insert", 1500, [daily], [counted(s.ref("totals"))])
    s.expect_run("bad", "/taint", tainted=["sum"], dirty=["/wh/daily", "totals"])


@case
def a_job_named_for_a_dynamic_overwrite_keeps_the_other_partitions(s: Story):
    daily = f"s3://{s.salt}", "ice/daily"
    for run, minute in (("first day", 0), ("next day", 1440)):
        s.run(
            run, "load.overwrite_partitions_dynamic.ice_daily", minute, ["feed"], [counted(s.data(daily, "OVERWRITE"))]
        )
    s.run("sum", "sum.insert", 1500, [daily], [counted(s.ref("totals"))])
    s.expect_run("sum", "/sources", read=["first day", "next day"])


@case
def a_static_overwrite_still_clears_the_table(s: Story):
    daily = f"hdfs://{s.salt}:8020", "/wh/daily"
    static = {"spark_properties": {"properties": {"spark.sql.sources.partitionOverwriteMode": "static"}}}
    for run, minute in (("bad", 0), ("next day", 1440)):
        target = counted(s.data(daily, "OVERWRITE", schema=["km", "day"]))
        s.run(run, "load.execute_insert_into_hadoop_fs_relation_command.wh_daily", minute, ["feed"], [target], **static)
    s.run("sum", "sum.insert", 1500, [daily], [counted(s.ref("totals"))])
    s.expect_run("bad", "/taint", tainted=[], dirty=[])


@case
def a_table_made_again_has_only_its_new_columns(s: Story):
    s.run("r1", "old.save", 0, ["raw"], [counted(s.data("vans", "OVERWRITE", schema=["plate", "colour"]))])
    s.run("r2", "move.drop_table", 10, [], [s.data("vans", "DROP", schema=["plate", "colour"])])
    s.run("r3", "move.create_table", 20, [], [s.data("vans", "CREATE", schema=["plate", "axles"])])
    s.run("r4", "new.insert", 30, ["raw"], [counted(s.data("vans", schema=["plate", "axles"]))])
    s.expect("/dataset", s.ref("vans"), columns=["plate", "axles"])


@case
def taint_passes_through_a_view(s: Story):
    trips, view, bills = (
        (f"postgres://{s.salt}:5432", f"fleet.public.{name}") for name in ("trips", "long_trips", "bills")
    )
    s.run("define", "setup.view", 0, [trips], [view], **AIRFLOW)
    with_sql(s, "define", "CREATE OR REPLACE VIEW long_trips AS SELECT plate, km FROM trips WHERE km > 100")
    s.run("bad", "daily.load", 10, ["feed"], [trips], **AIRFLOW)
    s.run("bill", "daily.bill", 20, [view], [bills], **AIRFLOW)
    with_sql(s, "bill", "INSERT INTO bills (plate, due) SELECT plate, km * 2 FROM long_trips")
    s.expect_run("bad", "/taint", tainted=["bill"])


@case
def filters_in_sql_say_which_day_is_written_and_read(s: Story):
    feed, bills, sums = ((f"hive://{s.salt}:9083", f"fleet.{name}") for name in ("feed", "bills", "sums"))
    for minute, (run, day) in enumerate((("first", 1), ("second", 2), ("first again", 1))):
        rows = f"SELECT km, dt FROM {{}} WHERE dt = '2026-03-0{day}'"
        for step, (source, target) in enumerate(((feed, bills), (bills, sums))):
            name, tables = run + " sum" * step, [s.data(each, schema=["km", "dt"]) for each in (source, target)]
            s.run(name, f"daily.step_{step}", 10 * minute + 3 * step, tables[:1], tables[1:], **AIRFLOW)
            with_sql(s, name, f"INSERT OVERWRITE TABLE {target[1]} PARTITION (dt) {rows.format(source[1])}")
    s.expect_run("first", "/taint", tainted=["first sum"], spoiled=[])
    spoiled = ["fleet.bills dt=2026-03-02", "fleet.sums dt=2026-03-02"]
    s.expect_run("second", "/taint", tainted=["second sum"], spoiled=spoiled)


@case
def a_partition_that_both_the_subset_and_the_sql_name_is_one(s: Story):
    feed, bills = ((f"hive://{s.salt}:9083", f"fleet.{name}") for name in ("feed", "bills"))
    subset = {"outputCondition": {"type": "location", "locations": ["fleet.bills/dt=1"]}}
    s.run("bad", "query", 0, [feed], [s.data(bills, "OVERWRITE", subset=subset)], engine="HIVE")
    with_sql(s, "bad", "INSERT OVERWRITE TABLE fleet.bills PARTITION (dt = 1) SELECT km FROM fleet.feed")
    s.expect_run("bad", "/taint", spoiled=["fleet.bills dt=1"])


@case
def a_static_day_with_dynamic_hours_is_no_whole_overwrite(s: Story):
    feed, bills = ((f"hive://{s.salt}:9083", f"fleet.{name}") for name in ("feed", "bills"))
    static = {"spark_properties": {"properties": {"spark.sql.sources.partitionOverwriteMode": "static"}}}
    for day in (1, 2):
        s.run(f"day {day}", "bill.insert", 10 * day, [feed], [counted(s.data(bills, "OVERWRITE"))], **static)
        with_sql(
            s, f"day {day}", f"INSERT OVERWRITE fleet.bills PARTITION (dt = {day}, h) SELECT km, h FROM fleet.feed"
        )
    s.expect_run("day 1", "/taint", spoiled=["fleet.bills dt=1"])
