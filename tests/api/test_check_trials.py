"""The check of two trial runs, on what Spark's listener, dbt-ol and Airflow really sent."""

import copy
import gzip
import json
from pathlib import Path

import pytest

from tests.support.cases.story import Story, facets
from tests.support.recordings import events_of

DATA = Path(__file__).parents[1] / "data"
TO_PRODUCTION = {"/lake/ci": "/lake"}


def lines_of(file):
    return [json.loads(line) for line in gzip.decompress((DATA / file).read_bytes()).splitlines()]


def trial_of(event):
    return next(tag["value"] for tag in event["run"]["facets"]["tags"]["tags"] if tag["key"] == "trial")


TRIALS = {}
for each in events_of("trials"):
    TRIALS.setdefault(trial_of(each), []).append(each)
CHARGING = lines_of("charging/three-days.jsonl.gz")
DBT = [event for event in CHARGING if "dbt" in event["producer"]]


@pytest.fixture(scope="module", autouse=True)
def production(collector):
    story = Story()
    report = {"sql": {"query": "SELECT day, revenue FROM daily"}}
    daily = {"namespace": "file", "name": "/lake/daily"}
    event = copy.deepcopy(TRIALS["production"][-1]) | {"producer": "report", "inputs": [daily], "outputs": []}
    event["run"], event["job"] = {"runId": "report"}, {"namespace": "shop", "name": "report", "facets": facets(report)}
    event["inputs"][0]["facets"] = facets({"symlinks": {"identifiers": [{"namespace": "hive://h", "name": "daily"}]}})
    collector.send([*story.events, *TRIALS["production"], event, *CHARGING])


@pytest.fixture
def check(collector):
    def run(head, base=TRIALS["base"], rename=TO_PRODUCTION):
        return collector.post("/check", {"events": head, "baseEvents": base, "rename": rename})

    return run


def told(answer):
    return [
        (".".join(filter(None, (each["name"].rpartition("/")[2], each["column"]))), each["kind"], each["verdict"])
        for each in answer["changes"]
    ]


@pytest.mark.parametrize(
    ("trial", "verdict", "changes"),
    [
        ("production", "safe", []),
        ("sql", "safe", []),
        ("tuned", "safe", []),
        ("added", "safe", []),
        ("dropped_unused", "safe", [("sales.shipping", "dropped", "safe")]),
        ("renamed", "safe", [("sales.gross", "renamed", "safe")]),
        ("renamed_alone", "breaks", [("sales.gross", "renamed", "breaks"), ("daily", "rows", "changes")]),
        ("dropped", "changes", [("daily", "rows", "changes"), ("sales.place", "dropped", "safe")]),
        ("constant", "changes", [("sales.gross", "expression", "changes")]),
        ("filter", "changes", [("sales", "rows", "changes")]),
        ("join", "changes", [("sales", "rows", "changes")]),
        ("window", "changes", [("sales.place", "expression", "changes")]),
        ("udf", "unknown", [("sales.country", "expression", "safe")]),
        ("driver", "unknown", []),
        ("static", "changes", [("daily", "rows", "changes")]),
        ("append", "changes", [("sales", "rows", "changes")]),
    ],
)
def test_verdict(check, trial, verdict, changes):
    answer = check(TRIALS[trial])
    assert (answer["verdict"], told(answer)) == (verdict, changes), (answer["changes"], answer["doubts"])
    assert all(change["before"] != change["after"] for change in answer["changes"])
