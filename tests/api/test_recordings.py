"""What real Spark sent, against what its jobs did. The recordings arrive last event first."""

import json
from pathlib import Path

import pytest

from tests.support.recordings import NAMES, applications, events_of, true_edges, value_edges

pytestmark = pytest.mark.slow

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"


@pytest.fixture(scope="module", autouse=True)
def _loaded(collector):
    for name in NAMES:
        events = events_of(name, f"/{name}")
        if name.startswith("jdbc"):
            events = json.loads(json.dumps(events).replace("mem:crm", f"mem:{name}"))
        assert collector.post("/lineage/batch", events[::-1])["failed_events"] == []
    assert collector.settle()["setAside"] == 0


def edges_of(collector, runs):
    return {edge for run in runs for edge in value_edges(collector.get(f"/runs/{run}/lineage"))}


def path(name):
    return {"namespace": "file", "name": name}


def now_from(collector, name, column):
    graph = collector.get("/graph", **path(name), column=column, direction="upstream", depth=1)
    return sorted(edge["source"]["column"] for edge in graph["columnEdges"])


def modes(collector, name):
    versions = collector.get("/dataset/versions", **path(name))["items"][::-1]
    return " ".join(version["mode"] + ("" if version["confirmed"] else "?") for version in versions)


@pytest.mark.parametrize(("recording", "overstated"), [("shop", {"tier", "country_rank"}), ("shop-legacy", set())])
@pytest.mark.parametrize(("truth", "which"), [("shop-first-pass", slice(3)), ("shop", slice(3, 6))])
def test_each_pass_of_the_shop_has_its_own_23_edges(collector, recording, overstated, truth, which):
    found, true = edges_of(collector, applications(events_of(recording))[which]), true_edges(truth, f"/{recording}")
    assert len(true) == 23
    assert true <= found
    # Without a plan, nothing can tell that the newer listener calls these influences values.
    assert {column for *_, column in found - true} == overstated


def test_an_execution_has_its_own_lineage(collector):
    report = collector.get(f"/runs/{applications(events_of('shop'))[-1]}")
    inference, execution = report["children"]
    assert (report["state"], report["user"], inference["state"]) == ("COMPLETED", "etl", "UNKNOWN")
    assert {edge[2] for edge in edges_of(collector, [execution["runId"]])} == {"/shop/report/country_revenue"}
    page = collector.get(f"/runs/{execution['runId']}")
    assert "sum(revenue)" in page["sql"]
    assert [(output["mode"], output["confirmed"], output["rows"]) for output in page["outputs"]] == [
        ("overwrite", True, 2)
    ]


@pytest.mark.parametrize("recording", ["shop", "shop-legacy"])
def test_cypher_has_only_the_current_definition_of_revenue(cypher, recording):
    sources = cypher(
        """MATCH (source:Column)-[:FLOWS_TO]->(c:Column {name: 'revenue', dataset: 'shop.customer_value'})
           WHERE c.namespace = $catalog RETURN source.name""",
        catalog=f"file:/{recording}/warehouse",
    )
    assert sorted(sources) == [("amount",), ("discount",)]


def test_save_as_table_is_one_write_and_a_path_reader_reads_it(collector):
    table = collector.get("/dataset", **path("/shop/warehouse/shop.db/customer_value"))
    assert (table["name"], len(table["writers"]), len(table["readers"])) == ("shop.customer_value", 1, 1)
    assert modes(collector, "/shop/warehouse/shop.db/customer_value") == "overwrite overwrite"


@pytest.mark.parametrize(
    ("name", "writes", "value_from"),
    [
        ("ledger", "overwrite append append", ["amount", "discount", "shipping"]),
        # Spark reports the dynamic partition overwrite as a full one, unlike the write to a partition's path.
        ("daily", "overwrite overwrite append", ["discount", "shipping"]),
        ("warehouse/sales", "overwrite append overwrite drop", ["discount", "shipping"]),
        # It is renamed into being, dropped, created, filled with other columns and truncated.
        ("warehouse/sales_old", "overwrite drop append append overwrite", []),
        ("day_by_path", "append", ["value"]),
    ],
)
def test_write_modes(collector, name, writes, value_from):
    assert modes(collector, f"/modes/{name}") == writes
    assert now_from(collector, f"/modes/{name}", "value") == value_from


def test_files_and_globs_belong_to_their_folders(collector):
    for name, sources in (("from_one_file", {"orders"}), ("from_globs", {"orders", "old_orders"})):
        edges = collector.get("/graph", **path(f"/modes/{name}"))["edges"]
        assert {edge["source"]["name"] for edge in edges} == {f"/modes/raw/{source}" for source in sources}


def test_no_failed_write_is_confirmed(collector):
    [application] = applications(events_of("failure"))
    steps = [collector.get(f"/runs/{child['runId']}") for child in collector.get(f"/runs/{application}")["children"]]
    writers = [step for step in steps if step["outputs"]]
    assert sorted(step["state"] for step in writers) == ["COMPLETED"] * 4 + ["FAILED"] * 5
    assert not any(output["confirmed"] for step in writers for output in step["outputs"])
    assert all("too large" in step["error"] and step["stackTrace"] for step in writers if step["state"] == "FAILED")
    assert collector.get("/graph", **path("/failure/out/plain_aqe_on"))["edges"] == []


def test_micro_batches_read_one_folder(collector):
    assert [each["name"] for each in collector.get("/datasets", q="/streaming/")["items"]] == [
        "/streaming/inbox",
        "/streaming/out/foreach_batch",
    ]
    assert modes(collector, "/streaming/out/foreach_batch") == " ".join(["append"] * 5)


@pytest.mark.parametrize(
    ("table", "writes"),
    [("/delta/warehouse/sales", "append? append append"), ("/iceberg/iceberg/shop/sales", "append append append")],
)
def test_a_merge_reads_the_version_before_its_own(collector, table, writes):
    assert modes(collector, table) == writes
    merge, *earlier = collector.get("/dataset/versions", **path(table))["items"]
    read = [
        item["runId"]
        for item in collector.get(f"/runs/{merge['runId']}/sources")["items"]
        if "sales" in item["dataset"]["name"]
    ]
    assert read == [version["runId"] for version in reversed(earlier)]


def test_jdbc_columns_take_the_tables_case_and_a_pushed_down_query_is_a_gap(collector):
    assert now_from(collector, "/jdbc/out/by_table", "amount") == ["AMOUNT"]
    assert [gap["column"] for gap in collector.get("/graph", **path("/jdbc/out/by_query_upper"))["gaps"]] == [
        "ID",
        "TOTAL",
    ]


@pytest.mark.parametrize(
    ("recording", "truth", "found", "false"),
    [
        ("udf", "udf", 57, 2),
        ("udf-plan", "udf", 93, 0),
        ("udf-plan-spark35", "udf", 93, 0),
        ("constructs-plan", "constructs", 87, 4),
        ("traps-plan", "traps", 52, 4),
        ("tables-plan", "tables", 17, 0),
        ("iceberg-plan", "iceberg-plan", 20, 0),
        ("delta-plan", "delta-plan", 15, 0),
    ],
)
def test_recovery_from_the_plan(collector, recording, truth, found, false):
    """The false edges are the listener's own."""
    edges, true = edges_of(collector, applications(events_of(recording))), true_edges(truth, f"/{recording}")
    assert (len(edges & true), len(edges - true)) == (found, false)


def test_a_clue_that_arrives_later_still_names_a_leaf(collector):
    events = json.loads(json.dumps(events_of("udf-plan", "/late")).replace('"runId": "01', '"runId": "ff'))
    twin = [e for e in events if any(o["name"] == "/late/out/udf_twin_join_only" for o in e["outputs"])]
    collector.send(twin)
    [gap] = collector.get("/graph", **path("/late/out/udf_twin_join_only"))["gaps"]
    assert (gap["column"], gap["reason"]) == ("net", "ambiguous source")
    collector.send(events)
    graph = collector.get("/graph", **path("/late/out/udf_twin_join_only"), column="net")
    assert {(e["source"]["name"], e["source"]["column"], e["origin"], e["function"]) for e in graph["columnEdges"]} == {
        ("/late/raw/orders", "amount", "plan", "net"),
        ("/late/raw/old_orders", "discount", "plan", "net"),
    }


@pytest.mark.parametrize(
    ("name", "column", "reason", "inputs"),
    [
        ("/udf/out/udf_one_arg", "domain", "plan facet off", []),
        ("/udf-plan/out/literal", "source", "literal", []),
        ("/typed/out/typed_map", "loud_name", "opaque function", ["country", "name"]),
    ],
)
def test_gaps_have_reasons(collector, name, column, reason, inputs):
    [gap] = collector.get("/graph", **path(name), column=column)["gaps"]
    assert (gap["reason"], sorted(each["column"] for each in gap["inputs"])) == (reason, inputs)


def test_the_plan_shows_filters_and_names_its_reads(collector):
    [version] = collector.get("/dataset/versions", **path("/udf-plan/out/udf_filter"))["items"]
    operators = [collector.get(f"/runs/{version['runId']}/plan")]
    for operator in operators:
        operators += operator["children"]
    assert [o["dataset"]["name"] for o in operators if o["dataset"]] == [
        "/udf-plan/out/udf_filter",
        "/udf-plan/raw/customers",
    ]
    assert any(o["kind"] == "filter" and "example.com" in o["detail"] for o in operators)


@pytest.mark.skipif(not CORPUS.is_dir(), reason="the public events are other people's, and are not kept here")
def test_public_events_of_other_producers_are_all_taken(collector):
    imported = collector.run("import", *sorted(CORPUS.glob("*/*.jsonl")))
    assert (imported.returncode, imported.stderr) == (0, "")
    assert collector.settle()["setAside"] == 0
    # Hive names the table and links the path; Spark does the reverse.
    table = collector.get(
        "/dataset", namespace="hdfs://test-hadoop:9820", name="/user/hive/warehouse/mydatabase.db/source_table"
    )
    assert (table["name"], len(table["readers"])) == ("mydatabase.source_table", 2)
    flink = collector.get("/graph", namespace="kafka://kafka-host1:9092", name="input_topic")
    assert [(edge["target"]["name"], edge["pending"]) for edge in flink["edges"]] == [("output_topic", False)]
    assert [dataset["aliases"] for dataset in flink["datasets"]] == [[], []]
    airflow = collector.get("/graph", namespace="gs://mock-bucket", name="test.csv", direction="downstream")
    assert [edge["target"]["name"] for edge in airflow["edges"]] == [
        "mock-project.test.upload",
        "mock-project.test.upload_cp",
        "result.csv",
    ]
    # A failed dbt model lists its output only at START.
    failed = collector.get(
        "/runs", state="FAILED", dataset="random-gcp-project.dbt_test1.test_second_parallel_dbt_model"
    )
    assert len(failed["items"]) == 1
