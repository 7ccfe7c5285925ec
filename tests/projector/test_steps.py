"""How much a step takes on."""

import json

import pytest

from benchmarks.lakehouse import Lakehouse
from collector.projector import projector
from collector.projector.projector import STEP_ROWS_BYTES
from collector.projector.state import timelines
from model.lineage.timeline import sweep
from tests.support.cases.story import Story
from tests.support.projector import Projected

LAKE = Lakehouse(layers=6)


def days(first, count):
    return [json.loads(body) for bodies in LAKE.applications(range(first, first + count)) for body in bodies]


@pytest.mark.slow
def test_new_tables_come_in_small_steps_and_repeated_runs_in_large_ones(tmp_path):
    projected = Projected(tmp_path)
    # One light event must not open the way for a step of all the new tables at once.
    first, *others = days(0, 1)
    projected.send([first])
    projected.send(others)
    assert sum(map(len, projected.steps)) > 5 * STEP_ROWS_BYTES
    assert max(map(len, projected.steps)) < 2 * STEP_ROWS_BYTES

    for day in (1, 2):
        projected.send(days(day, 1))
    projected.steps.clear()
    projected.send(days(3, 1))
    assert len(projected.steps) == 1


def test_a_late_alias_sweeps_each_write_a_few_times_however_many_steps_it_takes(tmp_path, monkeypatch):
    s, projected, runs, swept = Story(), Projected(tmp_path), 600, []
    path = (f"s3://{s.salt}", "orders")
    for run in range(runs):
        s.run(f"r{run}", "load", run * 2, ["raw"], [s.data(path, "OVERWRITE", columns={"v": ["raw.v"]})])
    projected.send(s.events)
    monkeypatch.setattr(projector, "BATCH_STALE_RUNS", 30)
    monkeypatch.setattr(timelines, "sweep", lambda spans, writes: swept.extend(writes) or sweep(spans, writes))
    projected.send([s.static(0, "DatasetEvent", dataset=s.data(path, alias="shop.orders"))])
    assert projected.get("/graph", **s.ref("raw"))["edges"][0]["target"]["name"] == "shop.orders"
    assert runs <= len(swept) < 3 * runs
