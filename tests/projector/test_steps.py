"""How much a step takes on."""

import json
from itertools import islice

import pytest
from msgspec.structs import replace

from benchmarks import growth
from benchmarks.lakehouse import Lakehouse
from collector.projector import projector
from collector.projector.projector import STEP_ROWS_BYTES
from collector.projector.state import timelines
from collector.projector.state.mappings import Mappings
from collector.projector.state.store import ProjectorState
from model.datasets.mapping import Mapping
from model.datasets.names import Name
from model.lineage.timeline import sweep
from model.runs.writes import Write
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


def test_a_write_comes_back_from_the_ledger_whole_and_shares_what_its_job_repeats(tmp_path):
    state, mapping = ProjectorState(tmp_path / "ledger.db", "test"), Mapping(Name("s3://lake", "sales"))
    first = Write(90, 10, "first", 1, 2, "pending", "append", job=3, owner=4, partitioned_by=("day",))
    own = {"ended": 200, "parent": "app", "rows": 0, "size": 7, "version": "v2", "part_of": "outer"}
    second = replace(first, effect=200, started=110, run="second", partitions=("day=2",), **own)
    kept = timelines.Timelines(state, Mappings(state))
    for write in (first, second):
        kept.exchange(write.run, [], [write], {2: mapping})
    assert list(timelines.writes_from(state.db, 1, 0)) == [first, second]
    assert state.one("SELECT count(*) FROM write_patterns") == 1


@pytest.mark.parametrize("integration", ["SPARK", "AIRFLOW"])
@pytest.mark.parametrize("shape", growth.SHAPES)
def test_one_more_run_asks_no_more_of_the_ledger_after_a_longer_history(tmp_path, shape, integration):
    store, runs = Projected(tmp_path), growth.runs_of(shape, Story())

    def send(count):
        bodies = (body.replace(b"SPARK", integration.encode()) for run in islice(runs, count) for body in run)
        store.send(map(json.loads, bodies))

    def instructions_after(count):
        send(count)
        ticks = []
        store.state.db.set_progress_handler(lambda: ticks.append(1), 1)
        send(1)
        store.state.db.set_progress_handler(None, 1)
        return len(ticks)

    young, old = instructions_after(110), instructions_after(330)
    assert old < 1.2 * young
