"""One table under two unrelated host names, and two tables that only share their name."""

import pytest

from tests.support.cases.story import Story
from tests.support.projector import Projected


class Hosts:
    def __init__(self, folder):
        self.story, self.store = Story(), Projected(folder)

    def table(self, host, columns, name="orders"):
        return self.story.data((f"postgres://{host}.example.com:5432", f"d.s.{name}"), schema=columns)

    def run(self, job, reads=(), writes=(), engine="AIRFLOW"):
        self.story.run(str(len(self.story.events)), job, 0, reads, writes, engine=engine)

    def is_doubted(self):
        self.store.send(self.story.events)
        answer = self.store.get("/impact", namespace="postgres://db.example.com:5432", name="d.s.orders", column="a")
        return "lookalike" in [doubt["kind"] for doubt in answer["doubts"]]


@pytest.fixture
def h(tmp_path):
    return Hosts(tmp_path)


@pytest.mark.parametrize("writers", [(), ("db",), ("db", "pool")], ids=["neither", "one", "both"])
@pytest.mark.parametrize(
    ("columns", "engine", "expected"),
    [("abcde", "AIRFLOW", True), ("ab", "FLINK", True), ("ab", "AIRFLOW", False), ("avwxy", "FLINK", False)],
)
def test_its_columns_or_its_tools_show_it(h, writers, columns, engine, expected):
    for host, known, tool in (("db", "abcde", "AIRFLOW"), ("pool", columns, engine)):
        h.run(f"read {host}", [h.table(host, known)], [f"from {host}"], tool)
        if host in writers:
            h.run(f"load {host}", ["feed"], [h.table(host, known)], tool)
    assert h.is_doubted() == expected


def test_a_narrow_table_goes_with_the_wide_ones_of_its_hosts(h):
    for host in ("db", "pool"):
        h.run(f"read {host}", [h.table(host, "ab"), h.table(host, "abcde", "vans")], [f"from {host}"])
    assert h.is_doubted()


@pytest.mark.parametrize("sign", ["job", "reader", "source", "host", "edit"])
def test_two_deployments_are_two_servers(h, sign):
    other = "db-staging" if sign == "host" else "pool"
    for host in ("db", other):
        source = h.table(host, "ab", "raw") if sign == "source" else "feed"
        h.run("load" if sign == "job" else f"load {host}", [source], [h.table(host, "abcde")])
        h.run("read" if sign == "reader" else f"read {host}", [h.table(host, "abcde")], [f"from {host}"])
    if sign == "edit":
        assert h.is_doubted()
        ends = ({key: h.table(host, "a")[key] for key in ("namespace", "name")} for host in (other, "db"))
        h.store.edit("hideEdge", source=next(ends), target=next(ends))
    assert not h.is_doubted()
