"""Several processes on one Neo4j: a second collector, and readers."""

from contextlib import closing

import pytest

from graph.database import Address, Database
from tests.support.collector import Collector, eventually, upriver
from tests.support.load import events_of
from tests.support.neo4j import differences
from tests.support.ports import free_port

pytestmark = pytest.mark.slow

DAYS = events_of(range(2))
RUN = DAYS[-2]["run"]["runId"]
TABLE = {"namespace": "hive://metastore:9083", "name": "layer3.table_4"}
FROM_THE_GRAPH = [
    ("/graph", TABLE | {"column": "field_1"}),
    ("/impact", TABLE | {"name": "layer0.table_0"}),
    ("/dataset", TABLE),
    ("/dataset/versions", TABLE),
    ("/search", {"q": "table_4"}),
    *((path, {}) for path in ("/datasets", "/jobs", "/runs")),
    *((f"/runs/{RUN}/{question}", {}) for question in ("lineage", "sources", "taint")),
]
FROM_THE_JOURNAL = ["/events", "/export", "/edits", f"/runs/{RUN}/plan"]


def readiness(collector):
    return collector.http.get(f"{collector.url}/readyz")


def refusal(data, **flags):
    ended = upriver(*Collector(data, **flags).arguments())
    assert ended.returncode == 1
    return ended.stderr.strip()


def reader_of(cypher, folder, **flags):
    routed = cypher.flags["neo4j_url"].replace("bolt://", "neo4j://")
    return Collector(folder / "reader", role="reader", **cypher.flags | {"neo4j_url": routed} | flags)


def test_another_folders_graph_is_not_replaced_unasked(start_collector, cypher, tmp_path):
    first = start_collector()
    first.send(DAYS)
    expected = cypher.whole_graph()

    assert refusal(tmp_path / "second", **cypher.flags) == (
        "upriver: the Neo4j database holds another collector's graph; "
        "use another database, or replace it with --take-over"
    )
    assert differences(expected, cypher.whole_graph()) == []


def test_nodes_that_are_not_uprivers_are_left_alone(cypher, tmp_path):
    cypher("MATCH (n) DETACH DELETE n")
    cypher("CREATE (:Job {title: 'Baker'}), (:Person {name: 'Ada'})")
    assert "nodes that are not Upriver's" in refusal(tmp_path / "data", **cypher.flags)
    assert cypher("MATCH (j:Job) RETURN j.title") == [("Baker",)]

    with Collector(tmp_path / "data", **cypher.flags, take_over=True) as collector:
        collector.send(DAYS[:6])
    assert cypher("MATCH (n) WHERE n:Person OR n.title IS NOT NULL DELETE n RETURN count(*)") == [(1,)]


def test_a_second_projector_waits_until_the_first_stops(start_collector, cypher, tmp_path):
    first = start_collector()
    first.send(DAYS)
    expected = cypher.whole_graph()
    with Collector(tmp_path / "second", **cypher.flags, take_over=True) as second:
        second.post("/lineage/batch", DAYS[:6])
        first.post("/admin/rebuild", None)
        first.settle()
        # Longer than a lease, which an idle writer must keep too.
        status = second.get("/status", wait=12)
        assert (status["pending"], status["graph"]) == (6, "down")
        assert "another collector is writing" in readiness(second).json()["detail"]
        assert differences(expected, cypher.whole_graph()) == []

        first.stop()
        second.settle()
        assert cypher("MATCH (r:Run) RETURN count(r)") == [(2,)]
        assert "fallen silent" not in second.log


def test_a_frozen_projector_that_was_replaced_writes_no_more(start_collector, cypher, tmp_path):
    first = start_collector()
    first.send(DAYS[:90])
    projector = first.child("projector")
    with Collector(tmp_path / "second", **cypher.flags, take_over=True) as second:
        projector.suspend()
        try:
            first.post("/lineage/batch", DAYS[90:])
            second.send(DAYS[:6])
        finally:
            projector.resume()
        eventually(lambda: "another collector is writing" in readiness(first).text, "the first to notice")
        assert cypher("MATCH (r:Run) RETURN count(r)") == [(2,)]
        first.stop()


def test_a_reader_answers_from_the_graph_alone(start_collector, cypher, tmp_path):
    collector = start_collector()
    collector.send(DAYS)
    with reader_of(cypher, tmp_path) as reader:
        for path, query in FROM_THE_GRAPH:
            assert reader.get(path, **query) == collector.get(path, **query), path
        for report in collector.get("/reports")["items"]:
            path = f"/reports/{report['name']}"
            assert reader.http.get(path).status_code == collector.http.get(path).status_code, path
        script = {"sql": "INSERT INTO copy SELECT * FROM layer3.table_4", "namespace": TABLE["namespace"]}
        assert len(reader.post("/sql", script)["columnEdges"]) == 6

        page, whole_page = reader.get(f"/runs/{RUN}"), collector.get(f"/runs/{RUN}")
        assert (page["state"], page["facets"]) == ("COMPLETED", {})
        assert [output["name"] for output in page["outputs"]] == [output["name"] for output in whole_page["outputs"]]
        assert reader.get(f"/runs/{RUN}/diff")["against"] == collector.get(f"/runs/{RUN}/diff")["against"]
        for path in FROM_THE_JOURNAL:
            reply = reader.http.get(path)
            assert (reply.status_code, "--collector-url" in reply.json()["detail"]) == (503, True), path

        assert "incomplete" in [doubt["kind"] for doubt in reader.get("/impact", **TABLE, wait=True)["doubts"]]
        status = reader.get("/status")
        assert (status["role"], status["graph"], readiness(reader).status_code) == ("reader", "up", 200)
        assert reader.http.post("/lineage", json=DAYS[0]).status_code == 404
        assert reader.http.post("/sql", json=script | {"job": "copy", "store": True}).status_code == 404
        assert reader.http.post("/admin/rebuild").status_code == 404
        assert not reader.data.exists()


def test_a_reader_passes_what_needs_the_journal_to_the_collector(start_collector, cypher, tmp_path):
    collector = start_collector(token="shared-token")
    collector.send(DAYS)
    with reader_of(cypher, tmp_path, token="shared-token", collector_url=collector.url) as reader:
        event = collector.get("/events", limit=1)["items"][0]["id"]
        for path in [*FROM_THE_JOURNAL, f"/events/{event}", f"/runs/{RUN}", f"/runs/{RUN}/diff", "/status"]:
            passed, direct = reader.http.get(path), collector.http.get(path)
            assert (passed.status_code, passed.text) == (direct.status_code, direct.text), path
        assert len(reader.get("/events", run=RUN)["items"]) == 4
        assert reader.http.get("/events", headers={"Authorization": "Bearer wrong"}).status_code == 401

        expected = collector.get("/graph", **TABLE)
        assert "incomplete" not in [doubt["kind"] for doubt in reader.get("/impact", **TABLE, wait=True)["doubts"]]
        collector.stop()
        assert "incomplete" in [doubt["kind"] for doubt in reader.get("/impact", **TABLE, wait=True)["doubts"]]
        assert reader.get("/graph", **TABLE) == expected
        assert reader.get(f"/runs/{RUN}")["state"] == "COMPLETED"
        assert reader.http.get("/events").status_code == 503


def test_routed_reads_carry_the_bookmark_of_the_latest_write(cypher):
    """One server cannot lag behind itself, so this shows only what the members of a cluster would be told."""
    url, password = cypher.flags.values()
    with closing(Database(Address(url.replace("bolt://", "neo4j://"), "neo4j", password, "neo4j"))) as database:
        database.catch_up()
        before = database._bookmarks.get_bookmarks()
        cypher("CREATE (:Probe)")
        database.catch_up()
        assert before
        assert database._bookmarks.get_bookmarks() not in (before, set())
        assert database.rows("MATCH (p:Probe) RETURN [count(p)]") == [1]
    cypher("MATCH (p:Probe) DELETE p")


def test_a_reader_starts_while_neo4j_is_down(tmp_path):
    with Collector(tmp_path / "reader", role="reader", neo4j_url=f"neo4j://127.0.0.1:{free_port()}") as reader:
        assert reader.get("/status")["graph"] == "down"
        assert readiness(reader).json()["detail"] == "Neo4j is down"
        assert reader.http.get("/datasets").status_code == 503
