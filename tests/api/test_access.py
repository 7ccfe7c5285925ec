"""Tokens, roles, and what a token that is limited to namespaces cannot see."""

import json

import httpx2
import psutil
import pytest
from openlineage.client import OpenLineageClient
from typer.testing import CliRunner

from collector.auth.tokens import Tokens
from collector.cli import app
from examples import chain
from tests.support.cases.story import Story
from tests.support.collector import upriver

FLAGS = {"token": "the-first-token"}
SECRET = ("db://vault", "salaries")


@pytest.fixture(scope="module")
def tokens(collector):
    return Tokens(collector.data / "tokens.json")


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture(scope="module")
def story(collector):
    """`raw` feeds a hidden table, which feeds `report`."""
    s = Story()
    vault = s.data(SECRET, "OVERWRITE", schema=["bonus"], columns={"bonus": ["raw.id"]})
    s.run("hidden", ("db://vault", "payroll"), 0, ["raw"], [vault])
    report = s.data(
        "report", schema=["total"], columns={"total": [(SECRET, "bonus")]}, alias=("db://vault", "/salaries_copy")
    )
    for run, minute in (("first", 5), ("open", 10)):
        s.run(run, "publish", minute, [SECRET], [report], errorMessage={"message": "salaries was slow"})
    s.events[-1]["job"]["facets"]["sql"] = {"query": "select bonus from salaries"}
    s.run("plain", "copy", 20, ["raw"], ["copy"])
    # Spark reports a failure on the application too, whose events name no dataset.
    leak, own = {"message": "cannot read salaries", "stackTrace": "at vault"}, {"message": "raw is empty"}
    s.run("application", "nightly", 21, end="FAIL", errorMessage=leak)
    s.run("early", "nightly", 23, end="FAIL", errorMessage=leak)
    s.run("step", "nightly.step", 21, [SECRET], ["copy"], end=None, parent=("application", "nightly"))
    s.event("step", "nightly.step", "FAIL", 22, errorMessage=leak)
    s.run("own", "copy", 25, ["raw"], ["copy"], end=None, parent=("own application", "daily"))
    s.event("own", "copy", "FAIL", 26, errorMessage=own)
    s.event("own application", "daily", "FAIL", 26, errorMessage=own)
    collector.send(s.events)
    return s


@pytest.fixture(scope="module")
def limited(collector, tokens, story):
    secret = tokens.create("limited", ["read", "ingest"], [story.ns])
    return lambda method, path, **options: collector.http.request(method, path, headers=bearing(secret), **options)


def test_the_query_server_answers_only_the_collector(collector):
    [port] = [
        each.laddr.port for each in collector.child("query").net_connections() if each.status == psutil.CONN_LISTEN
    ]
    assert httpx2.get(f"http://127.0.0.1:{port}/api/v1/runs", headers=bearing(FLAGS["token"])).status_code == 403
    assert collector.http.get("/runs/").headers.get("location", collector.url).startswith(collector.url)


def test_roles(collector, tokens):
    event = Story().event("r", "job", "START", 0)
    requests = [("POST", "/lineage", event), ("GET", "/runs", None), ("POST", "/admin/prune?before=2000-01-01", None)]
    secrets = {role: tokens.create(role, [role], []) for role in ("ingest", "read", "admin")} | {"none": "wrong"}
    statuses = {
        role: [
            collector.http.request(m, path, json=body, headers=bearing(secret)).status_code
            for m, path, body in requests
        ]
        for role, secret in secrets.items()
    }
    assert statuses == {"ingest": [200, 403, 403], "read": [403, 200, 403], "admin": [200] * 3, "none": [401] * 3}


def test_only_probes_and_the_page_need_no_token(collector):
    anonymous = {"Authorization": ""}
    assert collector.http.get(f"{collector.url}/healthz", headers=anonymous).status_code == 200
    for path in ("/metrics", "/api/v1/status", "/api/v1/export"):
        reply = collector.http.get(collector.url + path, headers=anonymous)
        assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")


def test_a_token_made_and_revoked_on_the_command_line(collector):
    secret = upriver("token", "create", "spark", "--role", "ingest", "--data", collector.data).stdout.strip()
    assert secret not in (collector.data / "tokens.json").read_text()
    transport = {"type": "http", "url": collector.url, "auth": {"type": "api_key", "apiKey": secret}}
    event = next(chain.events())
    OpenLineageClient(config={"transport": transport}).emit(event)
    collector.settle()
    assert collector.get(f"/runs/{event.run.runId}")["state"] == "RUNNING"

    assert upriver("token", "revoke", "spark", "--data", collector.data).returncode == 0
    assert collector.http.get("/status", headers=bearing(secret)).status_code == 401
    listed = json.loads(upriver("token", "list", "--json", "--data", collector.data).stdout)
    assert [bool(token["revoked"]) for token in listed if token["name"] == "spark"] == [True]


def test_an_edit_cannot_be_slipped_in_as_an_event(collector, tokens, story):
    collector.post("/edits", {"action": "setTag", "target": story.ref("copy"), "key": "k", "reason": "r"})
    [carrier] = collector.get("/events", type="EDIT")["items"]
    reply = collector.http.post(
        "/lineage", json=carrier["event"], headers=bearing(tokens.create("sly", ["ingest"], []))
    )
    assert reply.status_code == 403


def test_a_hidden_dataset_is_an_unnamed_node(limited, story):
    graph = limited("GET", "/graph", params=story.ref("report") | {"column": "total"}).json()
    [hidden] = [dataset for dataset in graph["datasets"] if dataset.get("hidden")]
    assert [(e["source"]["name"], e["target"]["name"]) for e in graph["columnEdges"]] == [
        (hidden["name"], "report"),
        ("raw", hidden["name"]),
    ]
    assert limited("GET", "/graph", params=story.ref(SECRET)).status_code == 404
    assert limited("GET", f"/runs/{story.id('hidden')}").status_code == 404


@pytest.mark.slow
def test_no_answer_names_anything_hidden(limited, story):
    run, raw, report = f"/runs/{story.id('open')}", story.ref("raw"), story.ref("report")
    questions = [
        *((path, {}) for path in ("/datasets", "/jobs", "/runs", "/events", "/export", "/edits", "/status")),
        *((run + part, {}) for part in ("", "/lineage", "/sources", "/taint", "/diff")),
        *((f"/runs/{story.id(failed)}", {}) for failed in ("application", "early", "step")),
        *(("/search", {"q": text}) for text in ("*", "sal", "salarie5", "bon")),
        *(
            (f"/reports/{each['name']}", report if each["needsDataset"] else {})
            for each in limited("GET", "/reports").json()["items"]
        ),
        *(("/graph", report | {"columns": True, "format": form}) for form in ("json", "mermaid", "dot")),
        *((path, report) for path in ("/dataset", "/dataset/versions", "/trace")),
        ("/datasets", {"q": "sal"}),
        ("/impact", raw | {"column": "id"}),
        ("/impact", raw | {"format": "csv"}),
        ("/job", story.ref("publish")),
    ]
    for path, query in questions:
        reply = limited("GET", path, params=query)
        assert reply.status_code == 200, (path, reply.text)
        assert not [word for word in ("vault", "salaries", "bonus", "payroll") if word in reply.text], (
            path,
            reply.text,
        )
    listed = {story.labels.get(item["runId"]) for item in limited("GET", "/events").json()["items"]}
    assert listed - {None} == {"plain", "own", "own application"}
    script = {"sql": "CREATE TABLE t AS SELECT * FROM salaries", "namespace": "db://vault"}
    assert "bonus" not in limited("POST", "/sql", json=script).text


def test_an_error_about_visible_datasets_is_shown(limited, story):
    for run in ("own", "own application"):
        page = limited("GET", f"/runs/{story.id(run)}").json()
        assert page["error"] == "raw is empty"
    assert "concealed" not in limited("GET", f"/runs/{story.id('own')}").json()


def test_an_answer_says_when_something_is_hidden(collector, limited, story):
    assert limited("GET", "/setup").json()["namespaces"] == [story.ns]
    questions = [
        ("/impact", story.ref("raw")),
        ("/graph", story.ref("report")),
        ("/reports/causes", story.ref("report")),
        (f"/runs/{story.id('open')}/sources", {}),
        (f"/runs/{story.id('early')}", {}),
    ]
    assert [path for path, query in questions if not limited("GET", path, params=query).json().get("concealed")] == []
    assert "concealed" not in limited("GET", "/graph", params=story.ref("copy") | {"direction": "downstream"}).json()
    assert "concealed" not in collector.get("/impact", **story.ref("raw"))


def test_a_limited_sender_reports_only_on_its_own(limited, story):
    def status(job, writes, reads=()):
        return limited("POST", "/lineage", json=story.event("r", job, "START", 30, reads, writes)).status_code

    assert status("mine", ["mine"], reads=[SECRET]) == 200
    assert status(("db://vault", "theirs"), ["mine"]) == 403
    assert status("mine", [SECRET]) == 403
    assert status("mine", [story.data("mine", alias=SECRET)]) == 403


def test_listening_beyond_loopback_needs_a_token(tmp_path):
    refused = upriver("serve", "--host", "0.0.0.0", "--data", tmp_path)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "--allow-anonymous" in refused.stderr


def test_a_limited_token_that_came_first_does_not_keep_the_id_of_a_silent_parent(collector, tokens):
    s = Story()
    s.run("scheduler", ("squatters", "job"), 0, end="FAIL", errorMessage={"message": "ours"})
    s.run("step", "step", 5, ["raw"], ["copy"], parent=("scheduler", "nightly"))
    squatter, page = bearing(tokens.create("squatter", ["ingest"], ["squatters"])), f"/runs/{s.id('scheduler')}"
    assert collector.http.post("/lineage/batch", json=s.events[:2], headers=squatter).json()["status"] == "success"
    collector.settle()
    assert collector.get(page)["state"] == "FAILED"
    collector.send(s.events[2:])
    parent = collector.get(page)
    assert (parent["job"]["name"], parent["state"], parent["error"]) == ("nightly", "UNKNOWN", None)
    assert [child["runId"] for child in parent["children"]] == [s.id("step")]


@pytest.mark.parametrize(
    "command", ["taint {run}", "run {run}", "upstream report --format dot", "events --csv", "export"]
)
def test_commands_say_that_something_is_hidden(collector, tokens, story, command):
    words = command.format(run=story.id("first" if command.startswith("run") else "fed")).split()
    story.run("fed", "feed", -5, [], ["raw"])
    collector.send(story.events[-2:])
    secret = tokens.create(f"terminal-{words[0]}", ["read"], [story.ns])
    for token, is_said in ((secret, True), (FLAGS["token"], False)):
        result = CliRunner().invoke(app, [*words, "--url", collector.url, "--token", token], catch_exceptions=False)
        assert (result.exit_code, "are hidden" in result.stderr) == (0, is_said)


def test_commands_say_that_runs_were_pruned(collector, story):
    story.run("ancient", "copy", -1_000_000, ["raw"], ["copy"], end="FAIL")
    collector.send(story.events[-2:])
    assert collector.post("/admin/prune", None, before=story.events[-1]["eventTime"][:4] + "-12-31")["runs"]
    for words in (["runs", "--limit", "9999", "--csv"], ["sources", story.id("plain")], ["export"]):
        result = CliRunner().invoke(app, [*words, "--url", collector.url, "--token", FLAGS["token"]])
        assert (result.exit_code, "were pruned" in result.stderr) == (0, True)
