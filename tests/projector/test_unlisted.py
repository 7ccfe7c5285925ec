"""Reads that a run's events leave out: filters that a source runs, and tables that only SQL or a plan shows."""

import pytest

from tests.support.projector import Projected
from tests.support.recordings import events_of
from tests.support.uses import Warehouse

DERBY = "file:/metastore_db"


@pytest.fixture(scope="module")
def events():
    return events_of("unseen-plan")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, events):
    store = Projected(tmp_path_factory.mktemp("unseen"))
    store.send(events)
    return store


def reached(store, namespace, table, column):
    """What is next to a column, with a question mark if possible, and then the kinds of doubt at those places."""
    answer = store.get("/impact", namespace=namespace, name=table, column=column)
    readers = [reader for reader in answer["readers"] if reader["distance"] == 1]
    tables = [each for each in answer["datasets"] if each["distance"] == 1 and not readers]
    places = {table, *(each["name"] for each in tables)}
    return [
        *("reader" + "?" * reader["possible"] for reader in readers),
        *(each["name"] + "?" * each["possible"] for each in tables),
        *sorted({f"({doubt['kind']})" for doubt in answer["doubts"] if doubt["at"]["name"] in places}),
    ]


@pytest.mark.parametrize(
    ("table", "column", "found"),
    [
        ("db.copied", "region", ["/lake/from_iceberg"]),
        ("db.copied", "amount", []),
        ("db.collected", "region", ["reader"]),
        ("db.collected", "amount", []),
        ("APP.WHOLE", "PAID", ["/lake/from_table"]),
        ("APP.WHOLE", "AMOUNT", []),
        ("APP.PUSHED", "PAID", ["/lake/from_catalog?", "(gap)"]),
        ("APP.QUERIED", "PAID", ["/lake/from_query?", "(gap)"]),
        ("APP.QUERIED", "ID", ["/lake/from_query"]),
        ("APP.COLLECTED", "PAID", ["reader?", "(gap)"]),
        ("APP.UNPARSED", "LISTED", ["(gap)"]),
    ],
)
def test_a_filter_that_the_source_runs_counts(recorded, table, column, found):
    assert reached(recorded, DERBY if table.startswith("APP") else "file:/lake/warehouse", table, column) == found


def test_without_its_scan_report_what_iceberg_read_and_nothing_needs_is_in_doubt(tmp_path, events):
    def without_reports(event):
        return event | {"inputs": [each | {"inputFacets": {}} for each in event["inputs"]]}

    (store := Projected(tmp_path)).send(map(without_reports, events))
    found = [reached(store, "file:/lake/warehouse", "db.copied", column) for column in ("region", "amount")]
    assert found == [["/lake/from_iceberg?", "(gap)"], []]


def test_an_edge_by_hand_ends_the_doubt(tmp_path, events):
    (store := Projected(tmp_path)).send(events)
    for table, column, target in (("QUERIED", "PAID", "query"), ("UNPARSED", "LISTED", "unparsed")):
        source = {"namespace": DERBY, "name": f"APP.{table}", "column": column}
        store.edit("addEdge", source=source, target={"namespace": "file", "name": f"/lake/from_{target}"})
        assert reached(store, DERBY, f"APP.{table}", column) == [f"/lake/from_{target}"]
    assert reached(store, DERBY, "APP.QUERIED", "AMOUNT") == []


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("sql", "writes", "found"),
    [
        ("select v from d.s.a", [], ["reader"]),
        ("select id from a where v > 0", [], ["reader"]),
        ("select id from a", [], []),
        ("select v from other.a", [], []),
        ("select v from a where (", [], ["reader?", "(gap)"]),
        ("insert into d.s.b (id, v) select id, v from a", ["d.s.b"], ["d.s.b"]),
    ],
)
def test_sql_without_inputs_uses_its_tables(tmp_path, order, sql, writes, found):
    w, store = Warehouse(), Projected(tmp_path)
    w.build("build", 2, "d.s.raw", "d.s.a")
    w.run("report", 1, sql, [], writes)
    for event in order(w.events):
        store.send([event])
    assert reached(store, w.namespace, "d.s.a", "v") == found


def test_a_name_that_two_servers_have_is_a_doubt_unless_the_job_names_its_server(tmp_path):
    here, there, store = Warehouse(), Warehouse(), Projected(tmp_path)
    for w in (here, there):
        w.build("build", 3, "d.s.raw", "d.s.a", namespace=w.namespace)
    here.run("report", 2, "select v from a", namespace=here.namespace)
    store.send([*here.take(), *there.take()])
    assert [reached(store, w.namespace, "d.s.a", "v") for w in (here, there)] == [["reader"], []]
    here.run("report", 1, "select v from a")
    store.send(here.take())
    assert reached(store, there.namespace, "d.s.a", "v") == ["reader?", "(gap)"]


def test_a_subquery_that_does_not_parse_may_use_any_column_of_its_tables(tmp_path):
    w, store = Warehouse(), Projected(tmp_path)
    query = {"namespace": w.namespace, "name": "d.(select id from s.a where v ~~~ ~) q"}
    copied = {"id": {"inputFields": [query | {"field": "id", "transformations": [{"type": "DIRECT"}]}]}}
    w.build("build", 2, "d.s.raw", "d.s.a")
    w.run("copy", 1, None, [query], [w.table("d.s.b", columnLineage={"fields": copied})], engine="SPARK")
    store.send(w.events)
    assert reached(store, w.namespace, "d.s.a", "v") == ["d.s.b?", "(gap)"]


def test_taint_says_where_the_events_name_no_table(recorded):
    [feed] = recorded.get("/dataset/versions", namespace="file", name="/lake/feed")["items"]
    doubts = recorded.get(f"/runs/{feed['runId']}/taint")["doubts"]
    assert [doubt["at"] and doubt["at"]["name"] for doubt in doubts] == ["APP.UNPARSED", None]
    assert "delta_dynamic_partition_overwrite" in doubts[1]["reason"]


@pytest.mark.parametrize(("writes", "found"), [([], "reader?"), (["d.s.b"], "d.s.b?")])
@pytest.mark.parametrize("column", ["v", "u.v"])
def test_a_subquery_over_an_unknown_table_may_borrow_a_column(tmp_path, writes, found, column):
    w, store = Warehouse(), Projected(tmp_path)
    query = f"select id, 0 from d.s.a where exists (select 1 from d.s.u where k = {column})"
    unknown = {"namespace": w.namespace, "name": "d.s.u"}
    w.run("job", 1, "insert into d.s.b " * len(writes) + query, ["d.s.a", unknown], writes)
    store.send(w.events)
    assert reached(store, w.namespace, "d.s.a", "v") == ([found, "(gap)"] if column == "v" else [])


@pytest.mark.parametrize(
    ("columns", "read", "found"),
    [("", "w", ["b.v", "b.w?", "c.v?"]), ("", "v", ["b.v", "c.v"]), ("(id, v)", "w", ["b.v"])],
)
def test_an_insert_by_position_may_fill_what_is_read_under_another_name(tmp_path, columns, read, found):
    w, store = Warehouse(), Projected(tmp_path)
    unknown = {"namespace": w.namespace, "name": "d.s.b"}
    w.run("fill", 2, f"insert into d.s.b {columns} select id, v from d.s.a", ["d.s.a"], [unknown])
    w.run("copy", 1, f"insert into d.s.c select 0, {read} from d.s.b", [unknown], ["d.s.c"])
    store.send(w.events)
    answer = store.get("/impact", namespace=w.namespace, name="d.s.a", column="v")
    assert [f"{item['name'][4:]}.{item['column']}" + "?" * item["possible"] for item in answer["items"]] == found
    assert len(answer["doubts"]) == ("b.w?" in found)


@pytest.mark.parametrize(
    ("read", "table", "column", "is_doubted"),
    [
        ("plain", "T", "PAID", False),
        ("named", "T", "PAID", True),
        ("joined", "T", "PAID", True),
        ("joined", "U", "OK", True),
        ("semi", "T", "PAID", True),
        ("semi", "U", "OK", True),
    ],
)
def test_a_jdbc_query_with_every_column_is_no_plain_read(tmp_path, read, table, column, is_doubted):
    events = [e for e in events_of("options-plan") if e["job"]["name"].endswith(("options", "_T", "_U", read))]
    (store := Projected(tmp_path)).send(events)
    namespace = next(event["outputs"][0]["namespace"] for event in events if event["outputs"])
    assert reached(store, namespace, f"APP.{table}", column) == [f"/lake/{read}?", "(gap)"] * is_doubted
