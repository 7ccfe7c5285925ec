"""Finding runs by the ids that people have, and the answers of a parent with thousands of children."""

import gzip
import json
from pathlib import Path

import pytest

from collector.projector.state.run_tree import MANY_CHILDREN
from graph.read.many_children import MOST_KINDS
from tests.support.cases.story import Story

pytestmark = pytest.mark.slow

PLATFORM = Path(__file__).parents[1] / "data" / "platform" / "events"


@pytest.fixture(scope="module")
def platform(collector):
    files = sorted(PLATFORM.iterdir())[:2]
    collector.send(json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines())
    return collector


@pytest.mark.parametrize(
    ("identifier", "kind", "job", "count"),
    [
        ("local-1798275983373", "Spark application", "enrich_orders", 9),
        ("44a96681-2968-4d43-817e-e4feaa4bcb91", "dbt invocation", "dbt-run-shop", 9),
    ],
)
def test_an_external_id_leads_with_its_top_run(platform, identifier, kind, job, count):
    top, *below = platform.get("/runs", externalId=identifier)["items"]
    assert (top["job"]["name"], {"kind": kind, "id": identifier} in top["externalIds"]) == (job, True)
    assert [run["parentRunId"] for run in below] == [top["runId"]] * (count - 1)
    first = platform.get("/runs", externalId=identifier, limit=4)
    assert first["items"] + platform.get("/runs", externalId=identifier, cursor=first["next"])["items"] == [top, *below]
    assert [found["runId"] for found in platform.get("/search", q=identifier)["items"]] == [top["runId"]]
    assert platform.get(f"/runs/{identifier}/diff")["runId"] == top["runId"]
    assert top["runId"] in platform.run("run", identifier).stdout


def test_an_unknown_external_id_finds_nothing(platform):
    assert platform.get("/runs", externalId="local-1")["items"] == []


@pytest.mark.parametrize("kinds", [3, MOST_KINDS + 5])
def test_many_children_give_the_answers_that_looking_at_each_would(collector, kinds):
    s, count = Story(), MANY_CHILDREN + 100
    s.run("task", "daily.stream", 0, end=None, engine="AIRFLOW")
    s.run("app", "app", 0, end=None, parent=("task", "daily.stream"))
    for n in range(count):
        s.event(f"b{n}", "app.append", "COMPLETE", n / 60, [f"in{n % kinds}"], ["visits"], parent=("app", "app"))
    collector.send(s.events[:500])
    collector.send(s.events[500:])
    s.events = []
    s.run("below", "below", 1, ["deep"], ["deeper"], parent=("b7", "app.append"), end="FAIL")
    collector.send(s.events)

    page = collector.get(f"/runs/{s.id('app')}")
    assert (page["childCount"], page["failedSteps"]) == (count, 1)
    assert [child["runId"] for child in page["children"]] == [s.id(f"b{n}") for n in range(1000)]
    latest = {f"in{n % kinds}": s.id(f"b{n}") for n in range(count)} | {"deep": s.id("below")}
    assert {read["name"]: read["runId"] for read in page["inputs"]} == latest
    for run in ("app", "task"):
        edges = collector.get(f"/runs/{s.id(run)}/lineage")["edges"]
        assert {edge["source"]["name"]: edge["runId"] for edge in edges} == latest


def test_a_run_with_a_failed_step_is_found_and_is_no_measure_for_the_next(collector):
    s = Story()
    app, failing = s.salt, {"end": "FAIL", "errorMessage": {"message": "no disk"}}
    for run, minute in (("whole", 0), ("lame", 10), ("next", 20)):
        s.run(run, app, minute, took=5, engine="AIRFLOW")
        s.run(f"{run} task", "task", minute + 1, parent=(run, app), took=3, engine="AIRFLOW")
    s.run("deep", "deep", 12, parent=("lame task", "task"), **failing)
    s.run("early", app, 30, engine="AIRFLOW", **failing)
    collector.send(s.events)

    def listed(**query):
        return [s.labels[run["runId"]] for run in collector.get("/runs", job=app, **query)["items"]]

    assert (listed(failedSteps=True), listed(failedSteps=False)) == (["lame"], ["early", "next", "whole"])
    assert [step["error"] for step in collector.get(f"/runs/{s.id('lame')}")["failures"]] == ["no disk"]
    assert collector.get(f"/runs/{s.id('next')}/diff")["against"] == s.id("whole")
    job = collector.get("/job", **s.ref(app))
    assert (job["steps"], job["stepsOf"]) == ([s.ref("task")], [s.id("next"), s.id("early")])

    edit = collector.post("/edits", {"action": "void", "runId": s.id("lame"), "reason": "a trial", "author": "ann"})
    for run in ("lame", "deep"):
        detail = collector.http.get(f"/runs/{s.id(run)}").json()["detail"]
        assert f"was voided by ann (a trial); undoing the edit {edit['id']}" in detail
