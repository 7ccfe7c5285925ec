"""Names and lineage that producers get wrong, from users' reports and the spec. The answers are model-labelled."""

from tests.support.cases.reported import AIRFLOW, DBT, UP, counted, with_sql
from tests.support.cases.story import Story, facets

CASES = []
case = CASES.append
TRINO, FLINK = {"engine": "TRINO"}, {"engine": "FLINK", "mode": "STREAMING"}


def untyped(s: Story, **columns: list) -> dict:
    """Column lineage without transformations, from lists of (table, column)."""
    return {column: [s.field(source) for source in sources] for column, sources in columns.items()}


def expect_reach(s: Story, start, name: str, column: str | None = None) -> None:
    """Impact gets to `name`, for certain or possibly, and whatever lies between."""
    plain = s.view
    s.view = lambda key, answer: name in plain("reached", answer) if key == f"reaches {name}" else plain(key, answer)
    s.expect("/impact", s.ref(start) | ({"column": column} if column else {}), **{f"reaches {name}": True})


@case
def a_table_of_the_same_name_in_another_schema_is_not_read(s: Story):
    db = f"postgres://{s.salt}:5432"
    live, old, garage = ((db, f"fleet.{name}") for name in ("live.vans", "archive.vans", "live.garage"))
    # Airflow looks the bare name up in every schema and lists each match, but its column lineage names the right one.
    target = s.data(garage, schema=["reg"], columns=untyped(s, reg=[(live, "plate")]))
    s.run("r1", "daily.park", 0, [s.data(live, schema=["plate"]), s.data(old, schema=["plate"])], [target], **AIRFLOW)
    with_sql(s, "r1", "INSERT INTO garage (reg) SELECT plate FROM vans")
    s.expect_graph(garage, {**UP, "column": "reg"}, flows=["fleet.live.vans.plate > fleet.live.garage.reg"])
    s.expect_graph(garage, UP, edges=["fleet.live.vans > fleet.live.garage"])


@case
def a_bare_name_beside_a_qualified_one_of_another_schema(s: Story):
    db = f"postgres://{s.salt}:5432"
    live, old = ((db, f"fleet.{name}") for name in ("live.vans", "archive.vans"))
    s.run("r1", "daily.archive", 0, [s.data(live, schema=["plate"])], [s.data(old, schema=["plate"])], **AIRFLOW)
    with_sql(s, "r1", "INSERT INTO archive.vans (plate) SELECT plate FROM vans")
    s.expect_graph(old, {**UP, "column": "plate"}, flows=["fleet.live.vans.plate > fleet.archive.vans.plate"])


@case
def a_topic_on_a_broker_called_null_is_not_cut_off(s: Story):
    topic = f"rides_{s.salt}"
    s.run("in", "collect", 0, ["meters"], [(f"kafka://{s.salt}.example:9093", topic)], end=None, **FLINK)
    s.run("out", "land.stream", 10, [("kafka://null:-1", topic)], ["lake"], end=None, mode="STREAMING")
    # The only topic of that name: as a lookalike or as the same, impact has to go on.
    s.expect("/impact", s.ref("meters"), reached=["lake", topic])


@case
def a_broker_address_without_a_scheme_is_kafka(s: Story):
    broker = f"{s.salt}.example:9092"
    s.run("in", "collect", 0, ["meters"], [(broker, "rides")], end=None, **FLINK)
    s.run("out", "land.stream", 10, [(f"kafka://{broker}", "rides")], ["lake"], end=None, mode="STREAMING")
    s.expect("/impact", s.ref("meters"), reached=["lake", "rides"])


@case
def the_bigquery_connectors_temporary_folder_joins_the_chain(s: Story):
    app, source, target = ("app", "bill"), ("bigquery", f"{s.salt}.fleet.trips"), ("bigquery", f"{s.salt}.fleet.bills")
    folder = f"gs://{s.salt}", f".spark-bigquery-application_1772323200000_0007-{s.id('folder')}"
    s.run(
        "save",
        "bill.execute_save_into_data_source_command",
        0,
        [],
        [counted(s.data(target, "OVERWRITE"))],
        parent=app,
        took=5,
    )
    s.run(
        "stage",
        "bill.execute_insert_into_hadoop_fs_relation_command",
        1,
        [source],
        [counted(s.ref(folder))],
        parent=app,
    )
    expect_reach(s, source, target[1])


@case
def trino_leaves_unnested_columns_without_sources(s: Story):
    trips, legs = ((f"trino://{s.salt}:8080", f"lake.fleet.{name}") for name in ("trips", "legs"))
    read = [s.field((trips, "plate")), s.field((trips, "stops"))]
    target = s.data(legs, schema=["plate", "stop"], columns=untyped(s, plate=[(trips, "plate")], stop=[]), whole=read)
    s.run("r1", "q1", 0, [s.data(trips, schema=["plate", "stops"])], [target], **TRINO)
    with_sql(s, "r1", "INSERT INTO legs SELECT plate, stop FROM trips CROSS JOIN UNNEST(stops) AS u (stop)")
    s.expect_graph(legs, {**UP, "column": "stop"}, flows=["lake.fleet.trips.stops > lake.fleet.legs.stop"])


@case
def a_dataset_without_a_name_costs_only_itself(s: Story):
    s.run("r1", "daily.query", 0, ["trips"], ["bills", (f"s3://{s.salt}", "")], **AIRFLOW)
    s.expect_run("r1", state="COMPLETED")
    s.expect_graph("bills", UP, edges=["trips > bills"])


@case
def a_swap_brings_the_lineage_of_the_other_table(s: Story):
    vans, spare, garage = (
        (f"snowflake://acme-{s.salt}", f"FLEET.PUBLIC.{name}") for name in ("VANS", "GARAGE_NEXT", "GARAGE")
    )
    s.run("build", "daily.build", 0, [vans], [spare], **AIRFLOW)
    with_sql(s, "build", "CREATE OR REPLACE TABLE garage_next AS SELECT plate AS reg FROM vans")
    s.run("swap", "daily.swap", 10, [garage, spare], [garage, spare], **AIRFLOW)
    with_sql(s, "swap", "ALTER TABLE garage SWAP WITH garage_next")
    s.expect("/impact", s.ref(vans), reached=["FLEET.PUBLIC.GARAGE", "FLEET.PUBLIC.GARAGE_NEXT"])


@case
def trino_names_only_the_first_branch_of_a_union(s: Story):
    vans, lorries, fleet = ((f"trino://{s.salt}:8080", f"lake.yard.{name}") for name in ("vans", "lorries", "fleet"))
    target = s.data(fleet, schema=["plate"], columns=untyped(s, plate=[(vans, "plate")]))
    s.run("r1", "q1", 0, [s.data(vans, schema=["plate"]), s.data(lorries, schema=["plate"])], [target], **TRINO)
    with_sql(
        s, "r1", "INSERT INTO fleet SELECT plate FROM (SELECT plate FROM vans UNION ALL SELECT plate FROM lorries) t"
    )
    flows = [f"lake.yard.{name}.plate > lake.yard.fleet.plate" for name in ("vans", "lorries")]
    s.expect_graph(fleet, {**UP, "column": "plate"}, flows=flows)


@case
def azure_storage_with_and_without_tls(s: Story):
    box = f"gold@{s.salt}.dfs.core.windows.net"
    s.run("w", "load.insert", 0, ["raw"], [counted(s.ref((f"abfs://{box}", "/trips")))])
    s.run("r", "sum.insert", 10, [(f"abfss://{box}", "trips")], [counted(s.ref("totals"))])
    s.expect_run("r", "/sources", read=["w"])


@case
def a_jdbc_namespace_that_holds_the_database(s: Story):
    s.run("w", "load.save", 0, ["raw"], [counted(s.ref((f"postgres://{s.salt}:5432/fleet", "public.trips")))])
    s.run("r", "daily.sum", 10, [(f"postgres://{s.salt}:5432", "fleet.public.trips")], ["totals"], **AIRFLOW)
    expect_reach(s, "raw", "totals")


@case
def a_sql_server_namespace_with_connection_properties(s: Story):
    s.run(
        "w",
        "load.save",
        0,
        ["raw"],
        [counted(s.ref((f"sqlserver://{s.salt}:1433;databaseName=fleet;encrypt=true", "dbo.trips")))],
    )
    s.run("r", "daily.sum", 10, [(f"mssql://{s.salt}:1433", "fleet.dbo.trips")], ["totals"], **AIRFLOW)
    expect_reach(s, "raw", "totals")


@case
def dbt_calls_a_missing_database_none(s: Story):
    thrift = f"spark://{s.salt}:10000"
    trips, bills = (thrift, "None.fleet.trips"), (thrift, "None.fleet.bills")
    s.run("r0", "daily.load", 0, ["feed"], [(thrift, "fleet.trips")], **AIRFLOW)
    s.run("r1", "None.fleet.yard.bills", 10, [trips], [bills], **DBT)
    with_sql(s, "r1", "select km * 2 as due from fleet.trips")
    s.run("r2", "daily.mail", 20, [bills], ["letters"], **AIRFLOW)
    expect_reach(s, "feed", "letters")


@case
def each_staging_folder_feeds_the_write_around_it(s: Story):
    app = ("app", "load")
    for minute, source in ((0, "trips"), (10, "vans")):
        folder = f"s3://{s.salt}", f"tmp/{s.id(source)}"
        s.run(f"save {source}", "load.save", minute, [], [counted(s.ref(f"{source}_copy"))], parent=app, took=5)
        s.run(f"stage {source}", "load.insert", minute + 1, [source], [counted(s.ref(folder))], parent=app)
    s.run("bad", "feed.insert", -10, ["feed"], [counted(s.ref("vans"))])
    s.expect_graph("trips_copy", UP, edges=["trips > trips_copy"])
    s.expect_run("bad", "/taint", tainted=["save vans", "stage vans"])


@case
def a_bare_target_beside_a_qualified_source(s: Story):
    live, old = ((f"postgres://{s.salt}:5432", f"fleet.{name}") for name in ("live.vans", "archive.vans"))
    s.run("r1", "daily.restore", 0, [s.data(old, schema=["plate"])], [s.data(live, schema=["plate"])], **AIRFLOW)
    with_sql(s, "r1", "INSERT INTO vans (plate) SELECT plate FROM archive.vans")
    s.expect_graph(live, {**UP, "column": "plate"}, flows=["fleet.archive.vans.plate > fleet.live.vans.plate"])


@case
def a_bare_name_that_nothing_settles_may_be_either_table(s: Story):
    live, old, garage = (
        (f"postgres://{s.salt}:5432", f"fleet.{n}") for n in ("live.vans", "archive.vans", "live.garage")
    )
    reads = [s.data(live, schema=["plate"]), s.data(old, schema=["plate"])]
    s.run("r1", "daily.park", 0, reads, [s.data(garage, schema=["reg"])], **AIRFLOW)
    with_sql(s, "r1", "INSERT INTO garage (reg) SELECT plate FROM vans")
    for table in (live, old):
        s.expect("/impact", {**s.ref(table), "column": "plate"}, reached=["fleet.live.garage"])


@case
def trino_knows_the_order_of_columns_better_than_its_schemas_do(s: Story):
    trips, copy = ((f"trino://{s.salt}:8080", f"lake.fleet.{name}") for name in ("trips", "copy"))
    target = s.data(copy, schema=["a", "b"], columns=untyped(s, a=[(trips, "plate")], b=[(trips, "km")]))
    s.run("r1", "q1", 0, [s.data(trips, schema=["km", "plate"])], [target], **TRINO)
    with_sql(s, "r1", "INSERT INTO copy SELECT * FROM trips")
    s.expect_graph(copy, {**UP, "column": "a"}, flows=["lake.fleet.trips.plate > lake.fleet.copy.a"])


@case
def data_flows_through_the_jobs_of_the_lineage_facet(s: Story):
    own, other = {"type": "JOB"}, {"type": "JOB", **s.ref("other")}
    raw, spare, clean, sums = ({"type": "DATASET", **s.ref(name)} for name in ("raw", "spare", "clean", "sums"))
    entries = [own | {"inputs": [raw]}, other | {"inputs": [spare]}, sums | {"inputs": [other]}]
    for kind, minute, told in (("START", 0, entries), ("COMPLETE", 1, [clean | {"inputs": [own | s.ref("job")]}])):
        s.event("r", "job", kind, minute, engine="CUSTOM")["job"]["facets"].update(
            facets({"lineage": {"entries": told}})
        )
    s.expect_run("r", "/lineage", edges=["raw > clean", "spare > sums"])
    s.expect("/impact", {**s.ref("raw")}, reached=["clean"])


@case
def what_a_producer_failed_to_extract_is_a_gap(s: Story):
    failed = {"totalTasks": 2, "failedTasks": 1, "errors": [{"errorMessage": "cannot parse"}]}
    for name, error in (("partly", failed), ("wholly", {"totalTasks": 2, "failedTasks": 0, "errors": []})):
        target = s.data(name, schema=["id"], columns={"id": ["raw.id"]})
        s.run(name, name, 0, [s.data("raw", schema=["id", "paid"])], [target], extractionError=error, **AIRFLOW)
    s.expect("/impact", {**s.ref("raw"), "column": "paid"}, reached=["partly"])
    s.expect_run("partly", warned=True)


@case
def a_test_that_names_no_dataset_is_about_what_its_run_read(s: Story):
    tests = [
        {"name": "no_orphans", "status": "fail"},
        {"name": "fresh", "status": "pass"},
        {"name": "x", "status": "skip"},
    ]
    s.run("test", "tests", 0, ["trips"], test={"tests": tests}, engine="CUSTOM")
    s.run("load", "load", 10, ["trips"], ["bills"], test={"tests": tests}, engine="CUSTOM")
    plain = s.view
    s.view = lambda key, page: [t["name"] for t in page["testFailures"]] if key == "failed" else plain(key, page)
    s.expect("/dataset", s.ref("trips"), failed=["no_orphans"])
    s.expect_run("load", failed=[], warned=True)
