"""What real producers send, and users have reported against lineage tools. The answers are model-labelled."""

from tests.support.cases.story import Story, clock, facets

CASES = []
case = CASES.append
UP, DOWN = {"direction": "upstream"}, {"direction": "downstream"}
AIRFLOW, DBT = {"engine": "AIRFLOW"}, {"engine": "DBT"}
MERGE = (
    "MERGE INTO city.trips t USING city.fixes f ON f.id = t.id "
    "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
)


def counted(dataset: dict) -> dict:
    """An output with the statistics that Spark sends for a write that worked."""
    return {**dataset, "outputFacets": facets({"outputStatistics": {"rowCount": 10, "size": 900}})}


def with_sql(s: Story, run: str, query: str) -> None:
    for event in s.events:
        if event["run"]["runId"] == s.id(run):
            event["job"]["facets"].update(facets({"sql": {"query": query}}))


def untyped(s: Story, table, *columns: str) -> dict:
    """Column lineage as the SQL parser of Airflow and dbt gives it: without transformations."""
    return {column: [s.field((table, column))] for column in columns}


def lake_table(s: Story, name: str, change=None, **more) -> dict:
    path, table = (f"hdfs://{s.salt}:8020", f"/wh/city.db/{name}"), (f"hive://{s.salt}:9083", f"city.{name}")
    return s.data(path, change, alias=table, schema=["id", "fare"], **more)


def lake_name(s: Story, name: str) -> tuple[str, str]:
    return f"hive://{s.salt}:9083", f"city.{name}"


@case
def a_glob_below_a_partition_is_the_table(s: Story):
    lake = f"s3://{s.salt}"
    read = "trips/day=2026-03-01/*.parquet"
    s.run("r1", "load.insert", 0, ["raw"], [counted(s.ref((lake, "trips")))])
    s.run("r2", "sum.insert", 10, [(lake, read)], [counted(s.ref("totals"))])
    s.expect_graph("totals", UP, edges=["raw > trips", "trips > totals"])


@case
def a_databricks_mount_is_the_storage_behind_it(s: Story):
    store, mount = f"abfss://gold@{s.salt}.dfs.core.windows.net", f"/mnt/{s.salt}"
    mounts = [
        {"mountPoint": mount, "source": f"abfss://bronze@{s.salt}.dfs.core.windows.net/"},
        {"mountPoint": f"{mount}/gold", "source": f"{store}/live/"},
    ]
    environment = {"environment-properties": {"environment-properties": {"mountPoints": mounts}}}
    target = "dbfs", f"{mount}/gold/trips"
    s.run("r1", "ws.insert.gold_trips", 0, ["raw"], [counted(s.data(target, "OVERWRITE"))], **environment)
    s.run("r2", "sum.insert", 10, [(store, "/live/trips")], [counted(s.ref("totals"))])
    s.expect_run("r2", "/sources", read=["r1"])


@case
def snowflake_names_in_either_case(s: Story):
    account = f"snowflake://acme-{s.salt}"
    s.run("r1", "sync.load", 0, ["crm"], [(account, "SHOP.RAW.CLIENTS")], **AIRFLOW)
    read = "shop.raw.clients"
    s.run("r2", "model.clients", 10, [(account, read)], [(account, "shop.marts.clients")], **DBT)
    s.expect_run("r2", "/sources", read=["r1"])


@case
def quotes_are_no_part_of_a_snowflake_name(s: Story):
    account = f"snowflake://acme-{s.salt}"
    name, column = '"shop"."raw"."clients"', '"city"'
    table = s.data((account, name), "OVERWRITE", schema=[column], columns={column: ["raw.city"]})
    s.run("r1", "load.save", 0, ["raw"], [counted(table)])
    source = (account, "shop.raw.clients")
    s.run("r2", "model.cities", 10, [source], [s.data("cities", columns=untyped(s, source, "city"))], **DBT)
    s.expect_run("r2", "/sources", read=["r1"])
    s.expect_graph(
        "cities",
        {**UP, "column": "city"},
        flows=["raw.city > shop.raw.clients.city", "shop.raw.clients.city > cities.city"],
    )


@case
def a_bigquery_wildcard_reads_its_shards(s: Story):
    shards = [("bigquery", f"{s.salt}.web.visits_2026030{day}") for day in (1, 2)]
    for n, shard in enumerate(shards):
        s.run(f"w{n}", "daily.load", n * 10, ["raw"], [shard], **AIRFLOW)
    s.run("r", "daily.sum", 30, [("bigquery", f"{s.salt}.web.visits_*")], ["totals"], **AIRFLOW)
    s.expect_run("r", "/sources", read=["w0", "w1"])


@case
def a_jdbc_subquery_reads_its_table(s: Story):
    db = f"mysql://{s.salt}:3306"
    read = "shop.(select id, city from clients where id > 100) q"
    s.run("r1", "sync.load", 0, ["crm"], [(db, "shop.clients")], **AIRFLOW)
    s.run("r2", "copy.insert", 10, [s.data((db, read), schema=["id", "city"])], [counted(s.ref("copy"))])
    s.expect_graph("copy", UP, edges=["crm > shop.clients", "shop.clients > copy"])


@case
def column_lineage_that_stops_at_a_cte(s: Story):
    db = f"postgres://{s.salt}:5432"
    source = (db, "shop.public.clients")
    target = s.data((db, "shop.public.cities"), schema=["city"], columns=untyped(s, (db, "shop.public.step_a"), "city"))
    s.run("r1", "daily.cities", 0, [s.data(source, schema=["id", "city"])], [target], **AIRFLOW)
    with_sql(
        s,
        "r1",
        "INSERT INTO cities WITH step_a AS (SELECT city FROM clients), "
        "step_b AS (SELECT city FROM step_a) SELECT city FROM step_b",
    )
    s.expect_graph((db, "shop.public.cities"), UP, edges=["shop.public.clients > shop.public.cities"])
    s.expect_graph(source, {**DOWN, "column": "city"}, flows=["shop.public.clients.city > shop.public.cities.city"])


@case
def an_iceberg_merge_without_outputs(s: Story):
    s.run("r1", "fix.write_delta", 0, [lake_table(s, "trips"), lake_table(s, "fixes")], [])
    with_sql(s, "r1", MERGE)
    s.expect_graph(lake_name(s, "fixes"), {**DOWN, "depth": 1}, edges=["city.fixes > city.trips"])


@case
def an_iceberg_merge_called_an_overwrite_keeps_the_load(s: Story):
    s.run("load", "load.append_data.city_trips", 0, ["raw"], [counted(lake_table(s, "trips", "OVERWRITE"))])
    merged = counted(lake_table(s, "trips", "OVERWRITE"))
    s.run("merge", "fix.replace_data.city_trips", 10, [lake_table(s, "trips"), lake_table(s, "fixes")], [merged])
    with_sql(s, "merge", MERGE)
    s.expect_graph("raw", {**DOWN, "depth": 1}, edges=["raw > city.trips"])


@case
def a_bigquery_script_is_as_exact_as_its_statements(s: Story):
    task = ("task", "daily.call")
    s.event(*task, "START", 0, parent=("dag", "daily"), **AIRFLOW)
    for n, (source, target) in enumerate([("trips", "fares"), ("staff", "wages")], 1):
        s.run(f"q{n}", f"daily.call.query.{n}", n * 2, [source], [target], parent=task, engine="BIGQUERY")
    summary = (["trips", "staff"], ["fares", "wages"])
    s.event(*task, "COMPLETE", 6, *summary, parent=("dag", "daily"), **AIRFLOW)
    s.expect_run("q2", "/taint", dirty=["wages"])
    s.expect("/impact", s.ref("staff"), reached=["wages"])


@case
def clearing_one_mapped_task_leaves_the_others(s: Story):
    def mapped(run, region, minute, dag_run, index, attempt):
        about = {
            "taskInstance": {"map_index": index, "try_number": attempt},
            "dagRun": {"run_id": "scheduled__2026-03-01"},
        }
        s.run(
            run, "daily.regions.load", minute, [region], ["sales"], parent=(dag_run, "daily"), airflow=about, **AIRFLOW
        )
        with_sql(s, run, f"INSERT INTO sales SELECT * FROM {region}")

    for index, region in enumerate(["north", "south", "west"]):
        mapped(region, region, index * 2, "dag", index, 1)
    mapped("west again", "west", 30, "dag, cleared once", 2, 2)
    s.expect_graph("sales", UP, edges=["north > sales", "south > sales", "west > sales"])


@case
def a_cleared_dag_run_that_keeps_its_id_and_succeeds(s: Story):
    s.run("dag", "daily", 0, end="FAIL", took=5, **AIRFLOW)
    s.run("dag", "daily", 60, took=5, **AIRFLOW)
    s.expect_run("dag", state="COMPLETED")


@case
def for_each_batch_joins_the_topic_to_the_sink(s: Story):
    topic, app = (f"kafka://{s.salt}:9092", "rides"), ("app", "ingest")
    s.run("batch", "ingest.project", 0, [topic], [], parent=app, mode="STREAMING", took=3)
    s.run(
        "write",
        "ingest.execute_insert_into_hadoop_fs_relation_command.lake_rides",
        1,
        [],
        [counted(s.ref("lake"))],
        parent=app,
    )
    s.expect_graph("lake", UP, edges=["rides > lake"])


@case
def two_inserts_into_one_hive_table_both_count(s: Story):
    for n, region in enumerate(["north", "south"]):
        s.run(region, "query.city.sales", n * 10, [region], ["sales"], engine="HIVE")
        with_sql(s, region, f"INSERT INTO sales SELECT fare FROM {region}")
    s.expect_graph("sales", UP, edges=["north > sales", "south > sales"])


@case
def a_job_is_rerun_after_the_jobs_that_feed_it(s: Story):
    def step(run, job, minute, source, target):
        s.run(run, job, minute, [source], [counted(s.data(target, "OVERWRITE"))])

    step("bad", "load", 0, "feed", "raw")
    step("c1", "clean", 10, "raw", "cleaned")
    step("r1", "report", 20, "cleaned", "summary")
    step("c2", "clean", 30, "raw", "cleaned")
    s.expect_run("bad", "/taint", rerun="load clean report")


@case
def a_partition_key_is_no_secret(s: Story):
    lake = f"s3://{s.salt}"
    for n, coin in enumerate(["BTC", "ETH"]):
        subset = {"outputCondition": {"type": "partition", "partitions": [{"dimensions": {"token": coin}}]}}
        s.run(coin, f"load_{n}", n * 10, ["feed"], [counted(s.data((lake, "prices"), "OVERWRITE", subset=subset))])
    s.run("r", "sum", 30, [(lake, "prices")], [counted(s.ref("totals"))])
    s.expect_run("r", "/sources", read=["BTC", "ETH"])


def load_then_read(s: Story, written, read) -> None:
    s.run("w", "load", 0, ["raw"], [written], **AIRFLOW)
    s.run("r", "sum", 10, [read], ["totals"], **AIRFLOW)
    s.expect_run("r", "/sources", read=["w"])
    for namespace, name in (written, read):
        s.expect("/impact", {"namespace": namespace, "name": name}, reached=["totals"])


def one_dataset(label: str, written: tuple[str, str], read: tuple[str, str]) -> None:
    def tell(s: Story):
        load_then_read(s, *(tuple(part.replace("@", s.salt) for part in name) for name in (written, read)))

    tell.__name__ = f"one_dataset_{label}"
    case(tell)


one_dataset("globs_at_two_levels", ("s3://@", "trips"), ("s3a://@", "/trips/*/*.csv"))
one_dataset("a_glob_of_choices", ("hdfs://@", "/trips"), ("hdfs://@", "/trips/day={1,2}"))
one_dataset("a_day_and_its_month", ("gs://@", "trips/2026/03/01"), ("gs://@", "trips/2026/03/*"))
one_dataset("an_hour_and_the_folder", ("s3://@", "trips/2026/03/01/07"), ("s3://@", "trips"))
one_dataset("a_dashed_date", ("s3://@", "trips/2026-03-01/"), ("s3://@", "trips/2026-03-*"))
one_dataset("a_snowflake_domain", ("snowflake://@.snowflakecomputing.com", "A.B.C"), ("snowflake://@", 'a."B".c'))
one_dataset("a_bigquery_decorator", ("bigquery", "@.web.visits$20260301"), ("bigquery", "@.web.visits"))
one_dataset(
    "a_subquery_with_a_cte",
    ("mysql://@", "shop.a"),
    ("mysql://@", "shop.(with x as (select 1 from a) select * from x) q"),
)


@case
def overwriting_one_date_folder_leaves_the_others(s: Story):
    for day in (1, 2):
        folder = s.data((f"s3://{s.salt}", f"trips/2026/03/0{day}"), "OVERWRITE")
        s.run(f"w{day}", "load", day * 10, ["raw"], [counted(folder)])
    s.run("r", "sum", 30, [(f"s3://{s.salt}", "trips")], [counted(s.ref("totals"))])
    s.expect_run("r", "/sources", read=["w1", "w2"])


@case
def a_year_alone_is_no_date(s: Story):
    lake = f"s3://{s.salt}"
    s.run("w", "load", 0, ["raw"], [(lake, "census/2020")], **AIRFLOW)
    s.run("r", "sum", 10, [(lake, "census/2010")], ["totals"], **AIRFLOW)
    s.expect_run("r", "/sources", read=[])


@case
def snowflake_columns_in_either_case_without_a_schema(s: Story):
    table = (f"snowflake://{s.salt}", "SHOP.RAW.CLIENTS")
    s.run("w", "load", 0, ["raw"], [s.data(table, columns={"CITY": ["raw.city"]})], **AIRFLOW)
    s.run("r", "model", 10, [table], [s.data("cities", columns=untyped(s, table, "city"))], **AIRFLOW)
    s.expect("/impact", {**s.ref("raw"), "column": "city"}, reached=["SHOP.RAW.CLIENTS", "cities"])


@case
def glues_run_id_is_no_part_of_a_jobs_name(s: Story):
    for n, source in enumerate(["old", "new"]):
        s.run(source, f"load_jr_{n:064x}", n * 10, [source], ["sales"], engine="GLUE")
    s.expect_run("new", job="load")
    s.expect_graph("sales", UP, edges=["new > sales"])


@case
def a_compaction_keeps_the_load(s: Story):
    s.run("load", "load", 0, ["raw"], [counted(s.data("trips", "OVERWRITE"))])
    s.run("compact", "compact", 10, ["trips"], [counted(s.data("trips", "OVERWRITE"))])
    s.expect_graph("trips", UP, edges=["raw > trips", "trips > trips"])


@case
def a_delete_with_a_subquery_keeps_the_load(s: Story):
    s.run("load", "load", 0, ["raw"], [counted(lake_table(s, "trips", "OVERWRITE"))])
    s.run("cut", "cut", 10, [lake_table(s, "fixes")], [counted(lake_table(s, "trips", "OVERWRITE"))])
    with_sql(s, "cut", "-- void rides\ndelete from city.trips where id in (select id from city.fixes)")
    s.expect_graph("raw", {**DOWN, "depth": 1}, edges=["raw > city.trips"])
    s.expect_run("load", "/taint", dirty=["city.trips"])


@case
def two_notebooks_on_one_cluster_both_count(s: Story):
    for n, (notebook, source) in enumerate([("/a", "north"), ("/b", "south"), ("/a", "west")]):
        about = {"environment-properties": {"environment-properties": {"spark.databricks.notebook.path": notebook}}}
        s.run(
            source,
            "cluster.append",
            n * 10,
            [source],
            [counted(s.ref("sales"))],
            parent=(f"app{n}", "cluster"),
            **about,
        )
    s.expect_graph("sales", UP, edges=["south > sales", "west > sales"])


@case
def a_hive_overwrite_ends_the_inserts_before_it(s: Story):
    for n, (region, verb) in enumerate([("north", "INTO"), ("south", "OVERWRITE TABLE")]):
        s.run(region, "query.city.sales", n * 10, [region], ["sales"], engine="HIVE")
        with_sql(s, region, f"INSERT {verb} sales SELECT fare FROM {region}")
    s.expect_graph("sales", UP, edges=["south > sales"])


@case
def trinos_dataset_list_is_not_all_filters(s: Story):
    whole = [s.field("raw.id"), s.field("raw.paid")]
    s.run(
        "q",
        "20260301_101500_00042_abcde",
        0,
        ["raw"],
        [s.data("clean", columns=untyped(s, "raw", "id"), whole=whole)],
        engine="TRINO",
    )
    s.expect_run("q", "/lineage", flows=["raw.id > clean.id", "raw.paid ~ clean.*"])


@case
def a_service_writes_from_its_start(s: Story):
    s.run("api", "api", 0, ["clicks"], ["visits"], end=None, engine="CUSTOM", mode="SERVICE")
    s.run("r", "sum", 10, ["visits"], [counted(s.ref("totals"))])
    s.expect_run("r", "/sources", read=["api"])


@case
def a_task_left_open_by_its_dag_run_is_unknown(s: Story):
    s.run("dag", "daily", 0, took=9, **AIRFLOW)
    s.run("task", "daily.load", 1, end=None, parent=("dag", "daily"), **AIRFLOW)
    s.run("flink", "stream", 2, end=None, parent=("dag", "daily"), engine="FLINK")
    s.expect_run("task", state="UNKNOWN")
    s.expect_run("flink", state="RUNNING")


@case
def a_completed_application_shows_its_failed_step_and_all_its_tables(s: Story):
    s.run("app", "app", 0, took=9)
    s.run("look", "app.count", 1, ["seen"], parent=("app", "app"))
    s.run("good", "app.save", 2, [], [counted(s.ref("made"))], parent=("app", "app"))
    s.run("bad", "app.copy", 4, ["raw"], [counted(s.ref("missed"))], parent=("app", "app"), end="FAIL")
    s.expect_run("app", state="COMPLETED", failedSteps=1, did=["tried missed", "written made"])


@case
def a_job_whose_temporary_table_is_gone_is_rerun(s: Story):
    s.run("bad", "load", 0, ["feed"], [counted(s.data("raw", "OVERWRITE"))])
    s.run("stage", "stage", 10, ["raw"], [counted(s.data("tmp", "OVERWRITE"))])
    s.run("copy", "publish", 20, ["tmp"], [counted(s.data("final", "OVERWRITE"))])
    s.run("drop", "tidy", 30, [], [s.data("tmp", "DROP")])
    s.run("good", "load", 40, ["feed"], [counted(s.data("raw", "OVERWRITE"))])
    s.expect_run("bad", "/taint", dirty=["final"], rerun="stage publish")


@case
def struct_members_are_covered_and_not_mixed(s: Story):
    def table(name, **more):
        address = {"name": "address", "type": "struct", "fields": [{"name": "city"}, {"name": "zip"}]}
        return s.data(name, **more) | {
            "facets": s.data(name, **more)["facets"] | facets({"schema": {"fields": [address]}})
        }

    s.run("copy", "copy", 0, [table("raw")], [counted(table("clean", columns={"address": ["raw.address"]}))])
    for n, member in enumerate(["city", "zip"], 1):
        made = s.data(
            f"by_{member}",
            schema=["key"],
            columns={"key": [s.field(("clean", f"Address.{member}"), "DIRECT/IDENTITY")]},
        )
        s.run(member, member, n * 10, ["clean"], [counted(made)])
    s.expect("/impact", {**s.ref("raw"), "column": "address"}, affected=["clean.address", "by_city.key", "by_zip.key"])
    s.expect("/impact", {**s.ref("raw"), "column": "address.zip"}, affected=["clean.address:zip", "by_zip.key"])
    upstream = ["raw.address:city > clean.address:city", "clean.address:city > by_city.key"]
    s.expect_graph("by_city", {**UP, "column": "key"}, flows=upstream)
    s.expect_graph("raw", {**DOWN, "column": "address.city"}, flows=upstream)
    s.expect("/dataset", s.ref("clean"), columns=["address"])
    s.expect("/search", {"q": "raw.address.zip", "namespace": s.ns}, found=["raw.address:zip"])


@case
def impact_crosses_a_lookalike_as_possible(s: Story):
    here, there = ((f"postgres://{host}:5530", f"{s.salt}.orders_{s.salt}") for host in ("localhost", "127.0.0.1"))
    s.run("w", "load", 0, ["raw"], [counted(s.data(here, schema=["id"], columns={"id": ["raw.id"]}))])
    made = s.data("mart", schema=["id"], columns={"id": [s.field((there, "id"), "DIRECT/IDENTITY")]})
    s.run("r", "model", 10, [there], [counted(made)])
    affected = [f"{here[1]}.id", f"{here[1]}.id?", "mart.id?"]
    s.expect("/impact", {**s.ref("raw"), "column": "id"}, affected=affected, doubted=["lookalike"])


@case
def lineage_without_filters_leaves_a_doubt(s: Story):
    raw = s.data("raw", schema=["id", "paid"])
    s.run("r", "copy", 0, [raw], [s.data("clean", schema=["id"], columns=untyped(s, "raw", "id"))], **AIRFLOW)
    s.expect("/impact", {**s.ref("raw"), "column": "paid"}, affected=[], doubted=["gap"])
    s.expect("/impact", s.ref("raw"), doubted=[])


@case
def a_past_moment_has_its_own_columns(s: Story):
    for n, schema in enumerate([["id", "old"], ["id", "new"]]):
        s.run(f"r{n}", "load", n * 10, ["raw"], [counted(s.data("clean", "OVERWRITE", schema=schema))])
    s.run("drop", "tidy", 20, [], [s.data("clean", "DROP")])
    s.expect("/dataset", {**s.ref("clean"), "at": clock(0)}, columns=[], dropped=False)
    s.expect("/dataset", {**s.ref("clean"), "at": clock(1)}, columns=["id", "old"], dropped=False)
    s.expect("/dataset", {**s.ref("clean"), "at": clock(30)}, columns=["id", "new"], dropped=True)


@case
def an_external_id_finds_its_top_run(s: Story):
    details = {
        "applicationId": f"local-{s.salt}",
        "uiWebUrl": "javascript:alert(1)",
        "historyUrl": "https://h.example/1",
    }
    s.run("app", "app", 0, took=9, spark_applicationDetails=details)
    s.run("step", "app.save", 1, parent=("app", "app"), spark_applicationDetails=details)
    s.expect("/search", {"q": f"local-{s.salt}"}, found=["app"])
    s.expect(
        f"/runs/local-{s.salt}", runId=s.id("app"), links=[{"name": "Spark history", "url": "https://h.example/1"}]
    )
