"""Changes that must not pass as safe, and harmless ones that must, against stored scripts. Model-labelled."""

import json
from pathlib import Path

import pytest

from tests.support.cases.story import Story, facets

pytestmark = pytest.mark.slow

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "data/verdicts.jsonl").read_text().splitlines()]
SCHEMES = {"tsql": "mssql", "spark": "hive"}


def place_of(case):
    return {
        "dialect": case["dialect"],
        "namespace": f"{SCHEMES.get(case['dialect'], case['dialect'])}://{case['kind']}",
    }


@pytest.fixture(scope="module", autouse=True)
def recorded(collector):
    story = Story()
    for case in CASES:
        for name, columns in case["tables"].items():
            schema = {"fields": [{"name": column, "type": kind} for column, kind in columns.items()]}
            dataset = {"namespace": place_of(case)["namespace"], "name": name, "facets": facets({"schema": schema})}
            story.static(0, "DatasetEvent", dataset=dataset)
    collector.send(story.events)
    for step in range(max(len(case["recorded"]) for case in CASES)):
        for case in CASES:
            for sql in case["recorded"][step : step + 1]:
                collector.post("/sql", {"sql": sql, "job": f"job{step}", "store": True, **place_of(case)})
        collector.settle()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_verdict(collector, case):
    answer = collector.post("/check", {"sql": case["change"], **place_of(case)})
    assert (answer["verdict"] == "safe") == (case["must"] == "safe"), (answer["changes"], answer["doubts"])
    assert all(change["before"] != change["after"] for change in answer["changes"])
