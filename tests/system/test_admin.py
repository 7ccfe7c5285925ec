"""Looking after a store: settings and rebuilds, backups, exports, pruning, formats, TLS and time limits."""

import json
import shlex
import shutil
import sqlite3
import ssl
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.cases.story import Story, clock
from tests.support.collector import Collector, upriver
from tests.support.neo4j import differences
from tests.support.recordings import file_of

pytestmark = pytest.mark.slow

FIRST_FORMAT = Path(__file__).parents[1] / "data" / "stores" / "format-1"


def edges(collector, place, **query):
    graph = collector.get("/graph", **place, **query)
    return sorted(
        f"{e['source']['name']} > {e['target']['name']} by {e['job'] and e['job']['name']}" for e in graph["edges"]
    )


def test_rebuild_applies_changed_settings_to_all_history(start_collector, tmp_path):
    s, settings = Story(), tmp_path / "upriver.toml"
    s.run("r1", "load_20260301", 0, ["monday"], [s.data("t", "OVERWRITE")])
    s.run("r2", "load_20260302", 10, ["tuesday"], [s.data("t", "OVERWRITE")], engine="AIRFLOW")
    s.run("r3", "query", 20, [("trino://coordinator", "hive.t")], ["sheet"])
    collector = start_collector()
    collector.send(s.events)
    as_reported = ["tuesday > t by load_20260302"]
    assert edges(collector, s.ref("t")) == as_reported

    settings.write_text(f"""
        job_names = [{{pattern = '_\\d{{8}}$'}}]
        write_modes = [{{namespace = "{s.ns}", name = "t", mode = "append"}}]
        [[aliases]]
        namespace = "trino://coordinator:443"
        name = "hive.*"
        same_as = {{namespace = "{s.ns}", name = "*"}}
    """)
    assert collector.run("rebuild").stdout == "Rebuilt the graph from 6 events\n"
    assert edges(collector, s.ref("t")) == ["hive.t > sheet by query", "tuesday > hive.t by load"]
    assert [item["runId"] for item in collector.get(f"/runs/{s.id('r3')}/sources")["items"]] == [s.id("r1"), s.id("r2")]

    settings.write_text("aliases = 5")
    assert "aliases" in collector.run("rebuild").stderr
    settings.unlink()
    collector.post("/admin/rebuild", None)
    collector.send([s.event("r4", "other", "START", 30, ["x"], ["y"])])
    assert edges(collector, s.ref("t")) == as_reported
    assert edges(collector, s.ref("y")) == ["x > y by other"]


def test_a_backup_and_an_export_both_give_the_same_graph(start_collector, cypher, tmp_path):
    first = start_collector()
    assert first.run("import", file_of("shop")).stdout == "72 new events, 0 stored already, 0 not taken\n"
    first.post("/edits", {"action": "retireJob", "job": {"namespace": "shop", "name": "shop_report"}, "reason": "gone"})
    graph, exported = cypher.whole_graph(), first.run("export").stdout
    secret = upriver("token", "create", "ops", "--role", "admin", "--data", first.data).stdout.strip()
    assert upriver("backup", tmp_path / "backup.tgz", "--data", first.data).returncode == 0
    first.stop()
    assert upriver("export", "--data", first.data).stdout == exported

    assert "has a journal already" in upriver("restore", tmp_path / "backup.tgz", "--data", first.data).stderr
    assert upriver("restore", tmp_path / "backup.tgz", "--data", tmp_path / "restored").returncode == 0
    restored = start_collector("restored")
    assert restored.http.get("/status").status_code == 401
    restored.http.headers["Authorization"] = f"Bearer {secret}"
    restored.settle()
    assert differences(graph, cypher.whole_graph()) == []
    restored.stop()

    second = start_collector("second")
    assert second.run("import", "-", input=exported).returncode == 0
    assert second.run("export").stdout == exported
    assert differences(graph, cypher.whole_graph()) == []


def test_import_names_what_it_cannot_take_and_takes_the_rest(start_collector, tmp_path):
    s = Story()
    s.run("r", "load", 0, ["raw"], ["clean"])
    lines = [json.dumps(s.events[0]), '{"eventTime": "soon"}', "{broken", json.dumps(s.events[1])]
    (tmp_path / "events.jsonl").write_text("\r\n".join(lines), encoding="utf-16")
    collector = start_collector()
    imported = collector.run("import", "events.jsonl", "absent.json", cwd=tmp_path)
    assert (imported.returncode, imported.stdout) == (1, "2 new events, 0 stored already, 3 not taken\n")
    assert sorted(line.split(": ")[0] for line in imported.stderr.splitlines()) == [
        "absent.json",
        "events.jsonl:2",
        "events.jsonl:3",
    ]
    assert collector.get(f"/runs/{s.id('r')}")["state"] == "COMPLETED"


def test_pruning_keeps_what_current_answers_rest_on(start_collector):
    s = Story()
    s.run("top_up", "top_up", 0, ["extra"], ["t"])
    for day in range(1, 5):
        table = s.data("t", "OVERWRITE", schema=["v"], columns={"v": [f"day{day}.v"]}, note={"text": f"{day}" * 2000})
        s.run(f"app{day}", "app", day * 10, took=5)
        s.run(f"r{day}", "app.load", day * 10 + 1, [f"day{day}"], [table], parent=(f"app{day}", "app"))
    collector = start_collector()
    collector.send(s.events)
    collector.post("/edits", {"action": "addEdge", "source": s.ref("sheet"), "target": s.ref("t"), "reason": "by hand"})
    current = collector.get("/graph", **s.ref("t"), columns=True), collector.get("/dataset", **s.ref("t"))

    dry = json.loads(collector.run("prune", "--before", clock(100), "--dry-run", "--json").stdout)
    assert (dry["runs"], dry["events"], dry["kept"], collector.get("/status")["events"]) == (6, 12, 3, 19)
    assert collector.run("prune", "--before", clock(100)).stdout.startswith("Removed 6 runs")
    for _ in ("pruned", "and rebuilt"):
        assert collector.settle()["events"] == 7
        assert (collector.get("/graph", **s.ref("t"), columns=True), collector.get("/dataset", **s.ref("t"))) == current
        assert {run["runId"] for run in collector.get("/runs")["items"]} == set(map(s.id, ("top_up", "app4", "r4")))
        assert collector.get("/graph", **s.ref("t"), at=clock(15))["prunedBefore"] == clock(100)
        assert "pruned" in collector.http.get(f"/runs/{s.id('r1')}").json()["detail"]
        collector.post("/admin/rebuild", None)
    # The pieces that went with the events are stored anew when the events come again.
    assert collector.send(s.events)["events"] == 19
    assert [json.loads(line) for line in collector.get("/export", run=s.id("r1")).splitlines()] == s.events[4:6]

    collector.stop()
    with_retention = start_collector(retention="1d")
    assert with_retention.run("prune", "--before", "1d", "--dry-run").stdout.startswith("Would remove 0 runs")


def test_a_store_of_the_first_format_opens_whole(start_collector, tmp_path):
    shutil.copytree(FIRST_FORMAT, tmp_path / "data")
    collector = start_collector()
    collector.http.headers["Authorization"] = f"Bearer {(FIRST_FORMAT / 'token.txt').read_text().strip()}"
    assert collector.settle()["setAside"] == 0
    assert collector.get("/export") == (FIRST_FORMAT / "events.jsonl").read_text()
    trace = collector.get("/trace", namespace="postgres://crm", name="crm.marts.best_customers", column="contact")
    assert [trail["end"]["column"] for trail in trace["items"]] == ["email_hash"]
    assert [edit["inForce"] for edit in collector.get("/edits")["items"]] == [True]
    # An event is still known by the same id, or one sent again would be stored twice.
    again = collector.post("/lineage/batch", [json.loads(line) for line in collector.get("/export").splitlines()])
    assert again["summary"]["duplicates"] == again["summary"]["received"]


def test_a_newer_format_is_refused_and_an_older_graph_rebuilt(start_collector, cypher):
    s = Story()
    s.run("r", "load", 0, ["raw"], ["clean"])
    collector = start_collector()
    collector.send(s.events)
    collector.stop()

    cypher("MATCH (m:Upriver) SET m.format = 99")
    refused = upriver(*collector.arguments())
    cypher("MATCH (m:Upriver) SET m.format = 0 WITH m MATCH ()-[feeds:FEEDS]->() DELETE feeds")
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "graph has format 99" in refused.stderr
    # The first format had this in the place of a plain index.
    cypher("DROP INDEX column_by_key")
    cypher("CREATE CONSTRAINT column_key FOR (n:Column) REQUIRE n.key IS UNIQUE")
    collector.start().settle()
    assert cypher("MATCH (a)-[:FEEDS]->(b) RETURN a.name, b.name") == [("raw", "clean")]
    assert cypher("SHOW INDEXES YIELD name WHERE name ENDS WITH 'key' AND name STARTS WITH 'column'") == [
        ("column_by_key",)
    ]
    collector.stop()

    with closing(sqlite3.connect(collector.data / "journal.db")) as journal:
        journal.execute("PRAGMA user_version = 99")
    assert "journal.db has format 99" in upriver(*collector.arguments()).stderr


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_tls_json_logs_and_the_query_time_limit(start_collector, tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    trusting = ssl.create_default_context(cafile=certificate)
    collector = start_collector(
        tls_cert=certificate, tls_key=key, verify=trusting, log_json=True, max_query_seconds=0.0001
    )
    assert collector.url.startswith("https://")
    reply = collector.http.get("/datasets")
    assert (reply.status_code, "max_query_seconds" in reply.json()["detail"]) == (413, True)
    assert [json.loads(line)["level"] for line in collector.log.splitlines()] == ["info"]


def test_a_start_with_another_naming_setting_rebuilds(start_collector):
    s, collector = Story(), start_collector()
    s.run("r", "load", 0, ["raw"], [("s3://lake", "events/2026/03/01")])
    collector.send(s.events)
    assert edges(collector, s.ref("raw")) == ["raw > events by load"]
    collector.stop()

    collector = start_collector(no_date_folders=True)
    collector.settle()
    assert edges(collector, s.ref("raw")) == ["raw > events/2026/03/01 by load"]


def test_doctor(start_collector, tmp_path):
    collector = start_collector()
    checks = json.loads(upriver("doctor", "--data", collector.data, "--json").stdout)
    assert {check["check"]: check["verdict"] for check in checks if check["check"] != "disk"} == dict.fromkeys(
        ("Java", "jars", "ports", "journal", "Neo4j", "lag", "work", "clocks", "lookalikes"), "ok"
    )

    s = Story()
    s.run("load", "load", 0, ["raw"], [("postgres://localhost:5432", "shop.public.orders")])
    s.run("sum", "sum", 5, [("postgres://127.0.0.1:5432", "shop.public.orders")], ["revenue"])
    collector.send(s.events)
    found = json.loads(upriver("doctor", "--data", collector.data, "--json").stdout)[-1]
    assert (found["check"], found["verdict"]) == ("lookalikes", "warning")
    assert collector.run(*shlex.split(found["detail"].splitlines()[-1])[1:]).returncode == 0
    collector.settle()
    assert len(edges(collector, s.ref("revenue"), direction="upstream")) == 2

    clash = upriver("doctor", "--data", tmp_path / "other", env={"UPRIVER_PORT": str(collector.flags["port"])})
    assert (clash.returncode, "--port" in clash.stdout) == (1, True)


def test_commands_start_a_collector_for_a_folder_that_has_none(tmp_path):
    assert upriver("import", file_of("typed"), "--data", tmp_path / "data").returncode == 0
    with Collector(tmp_path / "data") as collector:
        assert collector.settle()["events"] == len(collector.get("/export").splitlines()) > 0
