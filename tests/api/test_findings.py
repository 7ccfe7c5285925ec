"""What a command finds in another system, sent again and again."""

from pathlib import Path
from uuid import uuid4

import pytest

from collector.cli.client import Client
from collector.cli.findings import Source
from model.datasets.names import Name
from model.events.findings import StatedUse
from model.readers import findings

pytestmark = pytest.mark.slow


class Catalog:
    def __init__(self, collector):
        self.collector, self.namespace = collector, f"postgres://h{uuid4().hex[:8]}.example.com:5432"
        self.table = Name(self.namespace, "d.s.t")

    def source(self):
        return Source(Client(self.collector.url, None), Name(self.namespace, "scan"), "SCAN")

    def look(self, sql=None, use=None, *, table=True, **options):
        schema = findings.facet(fields=[{"name": name, "type": "int"} for name in "abc"])
        found = {"table": {"dataset": findings.dataset(self.table, schema=schema)}} if table else {}
        if sql:
            found["view"] = findings.view(Name(self.namespace, "d.s.v"), "SCAN", sql, "postgres", {self.table: use})
        self.source().send(found, wait=True, **options)
        return self.collector.get("/status")["events"]

    def used(self):
        answers = {c: self.collector.get("/impact", **self.table._asdict(), column=c) for c in "abc"}
        return "".join(c for c, answer in answers.items() if answer["items"] or answer["readers"] or answer["doubts"])


@pytest.fixture
def catalog(collector):
    return Catalog(collector)


def test_the_same_findings_add_nothing_and_earlier_ones_can_return(catalog):
    assert catalog.look("select a from s.t") == catalog.look("select a from s.t")
    assert catalog.source().earlier().keys() == {"table", "view"}
    for sql, used in (("select b from s.t", "b"), ("select a from s.t", "a"), (None, ""), ("select c from s.t", "c")):
        catalog.look(sql)
        assert catalog.used() == used


def test_a_partial_look_ends_nothing_until_a_whole_one(catalog):
    catalog.look("select a from s.t")
    catalog.look(ending=lambda _: None)
    assert catalog.used() == "a"
    catalog.look()
    assert catalog.used() == ""


def test_a_table_goes_and_returns(catalog):
    for is_there in (True, False, True):
        catalog.look(table=is_there)
        assert catalog.collector.get("/dataset", **catalog.table._asdict())["dropped"] is not is_there


def test_a_stated_use_bounds_sql_that_is_not_understood(catalog):
    catalog.look("select (((", StatedUse(("b",)))
    assert catalog.used() == "b"
    catalog.look("select (((", StatedUse(("b",), doubt="builds SQL"))
    assert catalog.used() == "abc"


def test_a_history_is_summed_up_and_stored_once_or_not_at_all(collector, tmp_path):
    sample, broken = Path(__file__).parents[1] / "data" / "history" / "snowflake.csv", tmp_path / "broken.csv"
    broken.write_bytes(sample.read_bytes() + b"select a from late,soon,TOM,SHOP,SALES,SUCCESS\n")
    flags = ("--dialect", "snowflake", "--namespace", "snowflake://acme-prod")
    refused, first, second = (collector.run("history", file, *flags) for file in (broken, sample, sample))
    assert (refused.returncode, refused.stderr) == (1, f"upriver: {broken}, line 12: 'soon' is not a time\n")
    assert first.stdout.splitlines() == [
        "8 queries, 3 shapes kept; 1 not understood, which are doubts on the tables that they name",
        "Left out: 1 failed, 1 dbt's own, 1 without a table",
        "3 new events, 0 stored already, 0 not taken",
    ]
    assert "0 new events, 3 stored already" in second.stdout
    assert "example.com'" not in collector.get("/export")
