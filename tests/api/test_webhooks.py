"""Webhooks, received by a real server on loopback."""

import hmac
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.cases.story import EPOCH, Story
from tests.support.collector import eventually
from tests.support.dbt import recorded

pytestmark = pytest.mark.slow


@pytest.fixture
def receiver():
    """Refuses its first request, and keeps the others."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if len(requests) == 1 else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", requests
        server.shutdown()


def history(start):
    s = Story()
    owned = {"owners": [{"name": "team:reports"}]}
    s.run("r1", "load", start, ["raw"], [s.data("t", "OVERWRITE", schema=["v", "w"], columns={"v": ["raw.a"]})])
    s.run("use", "report", start + 2, ["t"], [s.data("sheet", columns={"x": ["t.v"], "y": ["t.w"]}, ownership=owned)])
    s.run("r2", "load", start + 4, ["raw"], [s.data("t", "OVERWRITE", schema=["v"], columns={"v": ["raw.b"]})])
    s.run("r3", "load", start + 6, ["raw"], ["t"], end="FAIL", errorMessage={"message": "out of disk"})
    return s


def test_news_is_told_once_signed_and_retried_and_history_is_not(start_collector, receiver):
    url, requests = receiver
    collector = start_collector(webhooks=[{"url": url, "secret": "shared"}])
    minutes_ago = (datetime.now(UTC) - EPOCH).total_seconds() / 60
    old, recent = history(minutes_ago - 600), history(minutes_ago - 20)
    collector.send(old.events + recent.events)
    eventually(lambda: len(requests) == 4, "three notices and one retry")

    collector.post("/admin/rebuild", None)
    recent.event("r3", "load", "FAIL", minutes_ago - 5)
    recent.run("last", "other", minutes_ago - 2, end="FAIL")
    collector.send(recent.events)
    eventually(lambda: len(requests) >= 5, "the last notice")

    for headers, body in requests:
        signed = hmac.new(b"shared", headers["Upriver-Timestamp"].encode() + b"." + body, "sha256").hexdigest()
        assert headers["Upriver-Signature"] == f"sha256={signed}"
    *told, last = (json.loads(body) for _, body in requests[1:])
    assert last["runId"] == recent.id("last")
    by_type = {notice["type"]: notice for notice in told}
    assert {kind: recent.labels[notice["runId"]] for kind, notice in by_type.items()} == {
        "runFailed": "r3",
        "schemaChanged": "r2",
        "mappingChanged": "r2",
    }
    assert all([each["name"] for each in n["affected"]] == ["sheet"] and n["owners"] == ["team:reports"] for n in told)
    assert (by_type["runFailed"]["error"], by_type["schemaChanged"]["schemaChange"]["removed"]) == (
        "out of disk",
        ["w"],
    )
    assert by_type["mappingChanged"]["mappingChange"]["added"] == [
        {"source": recent.ref("raw") | {"column": "b"}, "column": "v"}
    ]


def test_a_failed_dbt_test_is_told_with_its_name_and_owner(start_collector, receiver):
    url, requests = receiver
    hooks = [{"url": url, "secret": "shared", "on": ["testFailed"]}]
    hooks += [{"url": f"{url}/{chat}", "format": chat, "on": ["testFailed"]} for chat in ("slack", "teams")]
    collector = start_collector(webhooks=hooks, webhook_max_age="9999d")
    collector.send(recorded("default-first"))
    eventually(lambda: len(requests) == 4, "the notice, two messages and a retry")
    slack, teams, notice = (json.loads(body) for _, body in requests[1:])
    assert slack["text"] == "Tests failed on bikes.main.rider_value"
    link = teams["attachments"][0]["content"]["actions"][0]["url"]
    assert link.startswith(f"{collector.url}/dataset?namespace=duckdb")
    assert [test["name"] for test in notice["testFailures"]] == ["every_rider_has_a_city"]
    assert [dataset["name"] for dataset in notice["datasets"]] == ["bikes.main.rider_value"]
    assert "growth@example.com" in notice["owners"]
