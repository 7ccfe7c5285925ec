"""What a command finds in another system, sent again and again."""

from uuid import uuid4

import pytest

from collector.cli.client import Client
from collector.cli.findings import Source
from model.datasets.names import Name
from model.events.findings import StatedUse
from model.readers import findings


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
