"""Partitions in what real Spark sent, and in short stories about what a recording does not hold."""

import gzip
import json
from pathlib import Path

from tests.support.cases.reported import AIRFLOW, counted, with_sql
from tests.support.cases.story import Story, faults_of
from tests.support.partitions import assert_taint_is_as_on_disk
from tests.support.projector import Projected

RECORDED = Path(__file__).parents[1] / "data" / "partitions"


def test_the_recorded_days_are_spoiled_as_on_disk(tmp_path):
    store = Projected(tmp_path)
    store.send(map(json.loads, gzip.decompress((RECORDED / "events.jsonl.gz").read_bytes()).splitlines()))
    assert_taint_is_as_on_disk(store, "/lake", json.loads((RECORDED / "on_disk.json").read_text()))
    # It was written in static mode, but with the rows of one day, and no event shows a writer's own option.
    [wrong] = store.get("/dataset/versions", namespace="file", name="/lake/wrong")["items"]
    assert "/lake/wiped" in [each["name"] for each in store.get(f"/runs/{wrong['runId']}/taint")["presumedClean"]]


def test_what_a_driver_read_possibly_spoils_its_later_writes(tmp_path):
    s, store, app = Story(), Projected(tmp_path), ("app", "bill")
    s.run("bad", "load", 0, ["feed"], [counted(s.data("rates", "OVERWRITE"))])
    s.run("before", "bill.insert", 10, ["trips"], [counted(s.data("log", "OVERWRITE"))], parent=app)
    s.run("collect", "bill.collect_limit", 12, ["rates"], parent=app)
    s.run("after", "bill.save", 14, ["trips"], [counted(s.data("bills", "OVERWRITE"))], parent=app)
    s.expect_run("bad", "/taint", tainted=["collect", "after"], spoiled=["rates", "bills?"])
    store.send(s.events)
    assert faults_of(store.call, s) == []


def test_copies_outside_production_are_counted_and_left_out(tmp_path):
    s, store = Story(), Projected(tmp_path)
    s.run("bad", "load", 0, ["feed"], [counted(s.data("rates", "OVERWRITE"))])
    s.run("ci", "copy", 10, ["rates"], [counted(s.ref("copy"))], tags={"tags": [{"key": "env", "value": "ci"}]})
    s.expect_run("bad", "/taint", tainted=[], spoiled=["rates"], leftOut={"tables": 1, "jobs": 1})
    s.expect_run("bad", "/taint", query={"environment": "all"}, spoiled=["rates", "copy"])
    store.send(s.events)
    assert faults_of(store.call, s) == []


def changes_in(tmp_path, *selects):
    s, store = Story(), Projected(tmp_path)
    for n, select in enumerate(selects):
        s.run(f"r{n}", "load", 10 * n, [s.data("raw", schema=["v", "dt"])], ["sales"], **AIRFLOW)
        with_sql(s, f"r{n}", f"INSERT INTO sales SELECT {select}")
    store.send(s.events)
    versions = store.get("/dataset/versions", **s.ref("sales"))["items"]
    return [(each["before"], each["after"]) for version in reversed(versions) for each in version["formulas"]]


def test_dates_and_literals_that_always_move_are_no_change(tmp_path):
    selects = (f"v + {n * 7} AS v FROM raw WHERE dt = '2026-03-0{n}' AND v IN (0, {n})" for n in range(1, 6))
    assert changes_in(tmp_path, *selects) == []


def test_a_literal_that_stood_still_is_a_change_beside_one_that_moves(tmp_path):
    selects = (f"v * {12 if n == 4 else 2} + {n} AS v FROM raw" for n in range(1, 5))
    assert changes_in(tmp_path, *selects) == [("v * 2 + 3", "v * 12 + 4")]


def test_a_copy_that_becomes_a_formula_and_a_changed_filter_are_changes(tmp_path):
    selects = ("v FROM raw WHERE v > 0", "v * 100 AS v FROM raw WHERE v > 0", "v * 100 AS v FROM raw WHERE v >= 0")
    assert changes_in(tmp_path, *selects) == [("v", "v * 100"), ("v > 0", "v >= 0")]
