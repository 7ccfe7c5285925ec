"""Commits, tags and recorded repairs, over HTTP and in the terminal."""

import pytest

from tests.support.cases.partitions import day_of
from tests.support.cases.reported import AIRFLOW, with_sql
from tests.support.cases.story import Story, clock


def test_runs_are_filtered_by_commit_and_tags(collector):
    s = Story()
    commit = s.salt[1:] + "0" * 28
    for run, told, team in (("whole", commit, "bills"), ("short", commit[:8], "sums"), ("other", "f" * 40, "bills")):
        s.run(run, "bill", 0, tags={"tags": [{"key": "git_sha", "value": told}, {"key": s.salt, "value": team}]})
    collector.send(s.events)

    def found(**query):
        return sorted(s.labels[run["runId"]] for run in collector.get("/runs", **query)["items"])

    assert found(commit=commit[:7].upper()) == found(commit=commit) == ["short", "whole"]
    assert found(tag=s.salt) == ["other", "short", "whole"]
    assert found(tag=[f"{s.salt}=bills", f"git_sha={commit}"]) == ["whole"]
    assert found(tag=f"{s.salt}=bill") == []


def test_a_recorded_repair_clears_its_partition_from_then_on(collector):
    s = Story()
    s.run("bad", "bill", 0, ["feed"], [day_of(s, "bills", day, "OVERWRITE") for day in (1, 2)])
    for run, minute in (("before", 10), ("after", 30)):
        s.run(run, "sum", minute, [day_of(s, "bills", 1)])
    collector.send(s.events)
    bills = s.ref((f"s3://{s.salt}", "bills"))
    repair = {"action": "repaired", "runId": s.id("bad"), "target": bills, "reason": "by hand"}

    mistyped = collector.http.post("/edits", json=repair | {"partitions": ["dt=2026-3-1"]})
    assert (mistyped.status_code, "dt=2026-03-01" in mistyped.json()["detail"]) == (400, True)
    options = ("--namespace", bills["namespace"], "--partition", "dt=2026-03-01", "--at", clock(20))
    collector.run("edit", "repaired", s.id("bad"), "bills", *options)
    collector.settle()

    taint = collector.get(f"/runs/{s.id('bad')}/taint")
    assert (s.view("tainted", taint), s.view("spoiled", taint)) == (["before"], ["bills dt=2026-03-02"])
    listed = collector.get("/dataset/partitions", **bills, taint=s.id("bad"))["items"]
    assert [(each["partition"], each["spoiled"]) for each in listed] == [
        ("dt=2026-03-02", "yes"),
        ("dt=2026-03-01", None),
    ]


@pytest.mark.parametrize(
    ("scheme", "kind", "left"),
    [("snowflake", "DYNAMIC TABLE", "doubts"), ("clickhouse", "MATERIALIZED VIEW", "datasets")],
)
def test_a_repair_clears_a_view_that_holds_rows(collector, scheme, kind, left):
    s = Story()
    trips, copy = ((f"{scheme}://{s.salt}", f"F.{name}") for name in ("TRIPS", "COPY"))
    s.run("define", "define", 0, [trips], [copy], **AIRFLOW)
    with_sql(s, "define", f"CREATE {kind} F.COPY AS SELECT KM FROM F.TRIPS")
    for run, minute in (("bad", 10), ("good", 20)):
        s.run(run, "load", minute, ["feed"], [s.data(trips, "OVERWRITE")], **AIRFLOW)
    collector.send(s.events)
    assert len(collector.get(taint := f"/runs/{s.id('bad')}/taint")[left]) == 1
    collector.post("/edits", {"action": "repaired", "runId": s.id("bad"), "target": s.ref(copy), "reason": "rebuilt"})
    assert collector.get(taint)[left] == []
