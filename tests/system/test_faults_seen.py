"""Faults that lose nothing, but that must show: in a refusal, in /readyz and in the metrics."""

import json
import shlex
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from neo4j.exceptions import Neo4jError

from collector.auth.tokens import Tokens
from graph import database
from graph.database import Address, Database
from graph.schema import LABELS
from graph.write import writer
from graph.write.changes import STATEMENTS
from model.errors import UpriverError
from tests.support.collector import Collector, eventually, upriver
from tests.support.load import events_of

pytestmark = pytest.mark.slow

TABLE = {"namespace": "hive://metastore:9083", "name": "layer0.table_0"}
QUESTIONS = ["/graph", "/impact", "/dataset", "/runs", "/runs/unknown", "/reports/cycles", "/events?state=FAILED"]


def readiness(collector):
    return collector.http.get(f"{collector.url}/readyz")


def metrics(collector):
    return collector.http.get(f"{collector.url}/metrics").text.splitlines()


def ask(collector, path):
    return collector.http.get(path, params=None if "?" in path else TABLE)


def database_of(cypher):
    return closing(Database(Address(cypher.flags["neo4j_url"], "neo4j", cypher.flags["neo4j_password"], "neo4j")))


@contextmanager
def holding_up_the_wipe(cypher):
    with database_of(cypher) as held, held.session() as session, session.begin_transaction() as transaction:
        transaction.run("MATCH (r:Run) WITH r LIMIT 1 SET r.held = true").consume()
        yield
        transaction.rollback()


def test_nothing_is_answered_from_half_a_graph(start_collector, cypher, tmp_path):
    collector = start_collector(token="first")
    limited = Tokens(collector.data / "tokens.json").create("team", ["read"], ["*"])
    collector.send(events_of(range(1)))
    whole = collector.get("/impact", **TABLE)

    with Collector(tmp_path / "reader", role="reader", token="first", **cypher.flags) as reader:
        assert reader.get("/impact", **TABLE) == whole
        with holding_up_the_wipe(cypher):
            assert collector.post("/admin/rebuild", None)["rebuilding"] == {"done": 0, "total": 90}
            for server in (collector, reader):
                for reply in (readiness(server), *(ask(server, path) for path in QUESTIONS)):
                    assert (reply.status_code, reply.json()["rebuilding"]) == (503, {"done": 0, "total": 90})
            gate = collector.run("impact", TABLE["name"], "--fail-on", "any")
            assert (gate.returncode, "0 of 90 events" in gate.stderr) == (4, True)
            assert "upriver_rebuilding 1.0" in metrics(collector)
            # The journal is whole all along.
            assert len(collector.get("/export").splitlines()) == 90
            # Only the graph can say what a limited token may see.
            for path in ("/export", "/events"):
                assert collector.http.get(path, headers={"Authorization": f"Bearer {limited}"}).status_code == 503
            assert upriver("export", "--url", collector.url, "--token", limited).returncode == 4
        assert "rebuilding" not in collector.settle()
        assert collector.get("/impact", **TABLE) == reader.get("/impact", **TABLE) == whole

        collector.stop()
        cypher("MATCH (m:Upriver) SET m.format = m.format - 1")
        assert ask(reader, "/impact").status_code == 503
    with holding_up_the_wipe(cypher):
        collector.start()
        assert (readiness(collector).status_code, ask(collector, "/impact").status_code) == (503, 503)
    collector.settle()
    assert (readiness(collector).status_code, collector.get("/impact", **TABLE)) == (200, whole)


def test_a_frozen_neo4j_is_reported_and_ingest_goes_on(tmp_path):
    with Collector(tmp_path / "data") as collector:
        collector.send(events_of(range(1)))
        whole, frozen = collector.get("/impact", **TABLE), collector.child("neo4j")
        frozen.suspend()
        try:
            for reply in (ask(collector, "/impact"), readiness(collector)):
                assert (reply.status_code, "Neo4j does not answer" in reply.text) == (503, True)
            assert collector.get("/status")["graph"] == "down"
            assert not collector.post("/lineage", events_of(range(1))[0] | {"note": "x" * 5_000_000})["duplicate"]
        finally:
            frozen.resume()
        eventually(lambda: readiness(collector).status_code == 200, "Neo4j to be noticed")
        collector.settle()
        assert collector.get("/impact", **TABLE) == whole
    assert "Traceback" not in collector.log


def test_background_work_comes_back(start_collector, tmp_path):
    # SQLite cannot open a folder.
    (queue := tmp_path / "data/webhooks.db").mkdir(parents=True)
    collector = start_collector(webhooks=[{"url": "http://127.0.0.1/unused", "secret": "s", "on": []}])
    eventually(lambda: "webhooks failed" in readiness(collector).text, "the failure to show")
    assert 'upriver_background_up{work="webhooks"} 0.0' in metrics(collector)
    queue.rmdir()
    collector.send(events_of(range(1)))

    collector.child("query").kill()
    eventually(lambda: 'upriver_background_failures_total{work="query server"} 1.0' in metrics(collector), "failure")
    eventually(lambda: readiness(collector).status_code == 200, "both to be mended")
    assert collector.get("/impact", **TABLE)["items"]


def test_a_run_dated_in_the_future_is_listed_until_it_is_voided(start_collector):
    collector, event = start_collector(), events_of(range(1))[0]
    run = event["run"]["runId"]
    [listed] = collector.send([event | {"eventTime": "2999-01-01T00:00:00Z"}])["futureRuns"]
    assert (listed["runId"], listed["command"]) == (run, f"upriver edit void {run}")
    checks = {row["check"]: row for row in json.loads(upriver("doctor", "--data", collector.data, "--json").stdout)}
    assert (checks["clocks"]["verdict"], listed["command"] in checks["clocks"]["detail"]) == ("warning", True)
    assert collector.run(*shlex.split(listed["command"])[1:]).returncode == 0
    assert collector.settle()["futureRuns"] == []


@pytest.mark.parametrize("label", LABELS)
def test_nodes_that_a_wipe_would_delete_must_be_ours(cypher, label):
    """The marker is that of a graph from before Upriver used this label."""
    cypher("MATCH (n) DETACH DELETE n")
    others = [other for other in LABELS if other != label]
    cypher(f"CREATE (:{label} {{mine: true}}), (:Upriver {{key: 1, store: 'ours', labels: $others}})", others=others)
    with database_of(cypher) as held, pytest.raises(UpriverError, match=f"{label} nodes that are not Upriver's"):
        writer.Writer(held, "holder", "ours").attach(take_over=False)
    assert cypher("MATCH (n) DETACH DELETE n RETURN count(*)") == [(2,)]


@pytest.mark.parametrize(
    ("code", "refusals"),
    [
        ("Neo.TransientError.General.MemoryPoolOutOfMemoryError", 0),
        ("Neo.ClientError.General.TransactionOutOfMemoryError", 1),
    ],
)
def test_a_row_is_not_blamed_for_memory_that_others_hold(monkeypatch, code, refusals):
    """No real server can be made to run short for one statement and recover by the next."""
    failures, written = [Neo4jError._hydrate_neo4j(code=code, message="no memory")] * 2, []

    def run(_, rows):
        if failures:
            raise failures.pop()
        written.extend(rows)
        return SimpleNamespace(consume=lambda: None)

    monkeypatch.setattr(writer, "MEMORY_PAUSE_SECONDS", 0)
    refused = list(writer._in_parts(SimpleNamespace(run=run), next(iter(STATEMENTS)), ["a", "b"]))
    assert (len(refused), len(written)) == (refusals, 2 - refusals)


def test_a_neo4j_that_is_too_old_is_named(cypher, monkeypatch):
    monkeypatch.setattr(database, "OLDEST_NEO4J", (9999, 1))
    with database_of(cypher) as held, pytest.raises(UpriverError, match=r"is version \d+\.\d+.*needs 9999\.1 or later"):
        held.check_server()
