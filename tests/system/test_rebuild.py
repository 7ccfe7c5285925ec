"""A graph that is built beside the one in use: by `rebuild`, and for an upgrade by `serve --prepare`."""

import shutil
import sqlite3
import threading
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx2
import psutil
import pytest

from collector.app import generations
from graph.embedded.server import end_orphan
from graph.schema import FORMAT
from tests.support.cases.story import Story, clock
from tests.support.collector import UPRIVER, Collector, eventually, upriver
from tests.support.load import Load, events_of, stored_ids
from tests.support.neo4j import Cypher, differences
from tests.support.receiver import failure, receiver
from tests.support.releases import previous_release
from tests.system.test_faults import PRIVATE_MOUNTS, can_mount_privately, own_graph

pytestmark = pytest.mark.slow

TABLE = {"namespace": "hive://metastore:9083", "name": "layer0.table_0"}
PROJECTION = "MATCH (m:Upriver) RETURN m.projection"
DATED = Story()
DATED.run("dated", "load_20260301", 0, ["raw"], ["clean"])
UNDATING = "job_names = [{pattern = '_\\d{8}$'}]"


@pytest.fixture
def start(tmp_path):
    """Starts collectors with a Neo4j of their own."""

    def leave_nothing(collector):
        collector.stop()
        for generation in generations.all_in(collector.data):
            end_orphan(generation.folder)

    def started(folder="data", **flags):
        stack.callback(leave_nothing, collector := Collector(tmp_path / folder, **flags))
        return collector.start()

    with ExitStack() as stack:
        yield started


@pytest.fixture
def graph_of(start_collector, cypher):
    """The graph that a collector's events make when nothing is in their way."""

    def undisturbed(collector):
        fresh = start_collector("undisturbed")
        assert fresh.run("import", "-", input=collector.get("/export")).returncode == 0
        fresh.settle()
        return cypher.whole_graph()

    return undisturbed


@contextmanager
def asked_all_along(collector):
    """Every question meanwhile must get the same, whole answer."""
    expected, surprises, over = collector.get("/impact", **TABLE)["items"], [], threading.Event()

    def ask():
        with httpx2.Client(timeout=60) as http:
            while not over.wait(0.1):
                ready, reply = (
                    http.get(f"{collector.url}/{path}", params=TABLE) for path in ("readyz", "api/v1/impact")
                )
                if (ready.status_code, reply.status_code) != (200, 200) or len(reply.json()["items"]) != len(expected):
                    surprises.append((ready.text, reply.text))

    (asker := threading.Thread(target=ask)).start()
    try:
        yield
        assert asker.is_alive()
    finally:
        over.set()
        asker.join()
    assert expected
    assert surprises == []


def dated_job(collector):
    return collector.get(f"/runs/{DATED.id('dated')}")["job"]["name"]


def children(collector, word):
    """Oldest first."""
    found = psutil.Process(collector.process.pid).children()
    return sorted((each for each in found if word in " ".join(each.cmdline()[1:])), key=psutil.Process.create_time)


def graphs_in(data):
    return [each.number for each in generations.all_in(data) if each.exists()]


def test_the_old_graph_answers_until_the_new_one_takes_over_at_the_same_addresses(start, graph_of, tmp_path):
    failed = []
    # It is so slow that some webhook is under way when the new graph takes over.
    with receiver(seconds=0.9) as (webhooks, told):
        collector = start(webhooks=webhooks)
        collector.send([*events_of(range(5)), *DATED.events])
        bolt, password = Cypher.of(collector).flags.values()
        with (
            closing(Cypher(bolt, password)) as direct,
            closing(Cypher(bolt.replace("bolt", "neo4j"), password)) as routed,
        ):
            [before] = {*direct(PROJECTION), *routed(PROJECTION)}
            (tmp_path / "upriver.toml").write_text(UNDATING)

            with asked_all_along(collector), Load(events_of(range(5, 10)), collector) as load:
                assert collector.post("/admin/rebuild", None)["rebuilding"]["done"] == 0
                assert dated_job(collector) == "load_20260301"
                assert collector.http.post("/admin/prune", params={"before": "1d"}).status_code == 503
                # Not by `send`, which expects that no other events come while it waits.
                while collector.post("/lineage", failure(failed)) and "rebuilding" in collector.get("/status", wait=60):
                    assert collector.get(f"/runs/{failed[-1]}")["state"] == "FAILED"
                    eventually(lambda: len(told) > len(failed) - 7, "the webhooks to keep up")
                assert dated_job(collector) == "load"
                [after] = {*direct(PROJECTION), *routed(PROJECTION)}
                eventually(lambda: graphs_in(collector.data) == [1], "the old graph to go")
        collector.send([failure(failed)])
        eventually(lambda: failed[-1] in told, "the last webhook")

    assert told == failed
    assert before != after
    assert [len(children(collector, word)) for word in ("neo4j", "projector", "query")] == [1, 1, 1]
    browser = f"http://127.0.0.1:{collector.flags['browser_port']}"
    assert "Neo4j Browser" in httpx2.get(f"{browser}/browser/").text
    assert httpx2.get(browser, headers={"Accept": "application/json"}).json()["bolt_direct"] == bolt
    assert set(load.acknowledged) <= set(stored_ids(collector))
    assert differences(graph_of(collector), own_graph(collector)) == []
    assert "Traceback" not in collector.log


def test_kills_during_a_rebuild_leave_the_old_graph_and_it_goes_on(start, graph_of, tmp_path):
    collector = start()
    collector.send([*events_of(range(40)), *DATED.events])
    (tmp_path / "upriver.toml").write_text(UNDATING)
    collector.post("/admin/rebuild", None)
    with asked_all_along(collector):
        eventually(lambda: len(children(collector, "projector")) == 2, "the second projector")
        children(collector, "projector")[1].kill()
        eventually(lambda: collector.get("/status")["rebuilding"]["done"], "the first step")
    with Load(events_of(range(40, 42)), collector) as load:
        children(collector, "neo4j")[1].kill()
        collector.kill()
        collector.start()
        assert dated_job(collector) == "load_20260301"
    with asked_all_along(collector):
        collector.rebuilt()
        assert dated_job(collector) == "load"

    assert set(load.acknowledged) <= set(stored_ids(collector))
    assert differences(graph_of(collector), own_graph(collector)) == []
    eventually(lambda: graphs_in(collector.data) == [1], "the old graph to go")
    assert "Traceback" not in collector.log


def test_a_rebuild_needs_room_and_gives_it_back_when_the_disk_fills(start, tmp_path):
    (disk := tmp_path / "data").mkdir()
    if not can_mount_privately(disk):
        pytest.skip("needs a tmpfs in a mount namespace")
    mount = ("sh", "-c", 'mount -t tmpfs -o size=400m small "$0" && exec "$@"', str(disk))
    collector = start(command=(*PRIVATE_MOUNTS, *mount, *UPRIVER))
    collector.send(events_of(range(2)))
    inside = Path(f"/proc/{collector.process.pid}/root{disk}")

    with asked_all_along(collector), Load(events_of(range(2, 4)), collector):
        (inside / "filler").write_bytes(bytes(250 * generations.MB))
        refused = upriver("rebuild", "--url", collector.url)
        assert (refused.returncode, "a second graph needs" in refused.stderr) == (1, True)
        (inside / "filler").unlink()

        collector.post("/admin/rebuild", None)
        (inside / "filler").write_bytes(bytes(320 * generations.MB))
        reason = eventually(lambda: collector.get("/status").get("rebuildFailure"), "the rebuild to be given up")
    assert "less than 100 MB free" in reason
    assert graphs_in(inside) == [0]
    assert collector.settle()["events"] == 360


def test_an_upgrade_is_prepared_while_the_previous_release_serves_or_not_at_all(start, graph_of, tmp_path):
    s, failed, secret = Story(), [], "ALTER ROLE etl PASSWORD $$hunter2$$"
    for day in range(3):
        s.run(f"r{day}", "load", 10 * day, [f"day{day}"], [s.data("t", "OVERWRITE")])
    s.run("leak", "grant", 200, end="FAIL", errorMessage={"message": f"syntax error in: {secret}"})
    with receiver() as (webhooks, told):
        old = start(env=previous_release(tmp_path / "release"), webhooks=webhooks)
        old.send([*events_of(range(200, 205)), *s.events, failure(failed)])
        assert "hunter2" in str(own_graph(old))

        with asked_all_along(old), Load(events_of(range(205, 207)), old):
            prepared = upriver(*old.arguments(), "--prepare")
            assert (prepared.returncode, prepared.stdout[:18]) == (0, "Prepared the graph"), prepared.stderr
        with closing(sqlite3.connect(old.data / "journal.db")) as journal:
            assert journal.execute("SELECT * FROM about WHERE name = 'redacted'").fetchall() == []
        assert old.post("/admin/prune", None, before=clock(100))["runs"] >= 2
        old.send([*events_of(range(207, 208)), failure(failed)])
        eventually(lambda: told == failed, "the webhooks")
        old.stop()
        shutil.copytree(old.data, tmp_path / "unprepared", ignore=shutil.ignore_patterns("graph-1"))

        new = start(**{flag: value for flag, value in old.flags.items() if flag != "data"})
        assert new.get("/impact", **TABLE)["items"]
        new.send([failure(failed)])
        eventually(lambda: failed[-1] in told, "the last webhook")
    assert told == failed
    assert new.log.count("building the graph") == 0
    assert graphs_in(new.data) == [1]
    assert new.http.get(f"/runs/{s.id('r0')}").status_code == 404
    graph = own_graph(new)
    assert "hunter2" not in str(graph)
    # Only a later rebuild forgets a dataset that none but pruned runs named.
    expected = graph_of(new)
    assert differences(expected, expected & graph) == []
    assert [item[0] for item in graph - expected] == ["Dataset", "Dataset"]

    unprepared = start("unprepared")
    unprepared.send(new.get(f"/events/{each['id']}") for each in new.get("/events", run=failed[-1])["items"])
    assert differences(expected, own_graph(unprepared)) == []


def test_an_external_neo4j_is_prepared_in_another_database(start, start_collector, cypher):
    collector = start_collector()
    collector.send(events_of(range(2)))
    expected = cypher.whole_graph()
    refused = upriver(*collector.arguments(), "--prepare")
    assert (refused.returncode, "prepare in another" in refused.stderr) == (1, True)
    assert differences(expected, cypher.whole_graph()) == []

    # The managed one stands in for it.
    assert upriver(*Collector(collector.data).arguments(), "--prepare").returncode == 0
    collector.stop()
    moved = start()
    assert moved.get("/impact", **TABLE)["items"]
    assert "building the graph" not in moved.log
    assert differences(expected, own_graph(moved)) == []
    with closing(Cypher.of(moved)) as own:
        assert own("MATCH (m:Upriver) RETURN m.format") == [(FORMAT,)]
