"""What can be deleted, and what the columns that stay mean."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.uses import Warehouse


@pytest.fixture
def w():
    return Warehouse()


def rows(collector, w, report):
    collector.send(w.take())
    items = collector.get(f"/reports/{report}", namespace=w.namespace)["items"]
    return {row["column"]["column"] if "column" in row else row["dataset"]["name"]: row for row in items}


def days_ago(row):
    return row["lastRead"] and (datetime.now(UTC) - datetime.fromisoformat(row["lastRead"])) // timedelta(days=1)


def overwrite(w, days, columns):
    sql = f"create table d.s.b as select {columns} from d.s.a"
    w.run("build", days, sql, ["d.s.a"], [w.table("d.s.b", "OVERWRITE")], engine="AIRFLOW", namespace=w.namespace)


def test_a_column_says_when_a_write_last_took_it(collector, w):
    overwrite(w, 30, "id, 1 as v")
    assert days_ago(rows(collector, w, "unused-columns")["v"]) is None
    for days in (50, 40):
        overwrite(w, days, "id, v")
    row = rows(collector, w, "unused-columns")["v"]
    assert (days_ago(row), row["certain"], row["restsOn"]) == (40, True, ["airflow"])


def test_a_column_says_when_a_forgotten_use_last_needed_it(collector, w):
    for days, columns in ((200, "id, v"), (1, "id")):
        w.read("report", days, columns, namespace=w.namespace)
    row = rows(collector, w, "unused-columns")["v"]
    assert (days_ago(row), row["certain"]) == (200, True)


def test_a_table_rests_on_the_readers_of_its_own_database(collector, w):
    overwrite(w, 3, "id, v")
    w.read("elsewhere", 1, "id", "other.s.a", engine="TRINO", namespace=w.namespace)
    board = {"name": "board", "source": "superset"}
    w.events[0]["inputs"][0]["facets"]["dbt_exposures"] = {"exposures": [board]}
    row = rows(collector, w, "unused-tables")["d.s.b"]
    assert (row["lastRead"], row["certain"], row["restsOn"]) == (None, True, ["airflow", "superset"])


def test_a_table_that_updates_itself_is_unused_only_until_another_reads_it(collector, w):
    w.append("again", 3, "d.s.a", "d.s.a", namespace=w.namespace)
    assert "d.s.a" in rows(collector, w, "unused-tables")
    w.read("report", 5, "id", namespace=w.namespace)
    assert "d.s.a" not in rows(collector, w, "unused-tables")


def test_a_table_that_a_scanned_function_needs_is_used_however_old_that_is(collector, w):
    overwrite(w, 30, "id, v")
    w.read("function", 20, "id", "d.s.b", engine="SCAN", namespace=w.namespace)
    collector.send(w.take())
    since = datetime.now(UTC).isoformat()
    assert collector.get("/reports/unused-tables", namespace=w.namespace, since=since)["items"] == []


def test_nothing_is_certain_whose_lookalike_is_used(collector, w):
    overwrite(w, 3, "id, 1 as v")
    for table in ("s.a", "s.b"):
        w.read(table, 1, "v", table, namespace=w.namespace)
    assert rows(collector, w, "unused-tables")["d.s.b"]["certain"] is False
    items = collector.get("/reports/unused-columns", namespace=w.namespace)["items"]
    assert [row["certain"] for row in items if row["column"]["name"] == "d.s.a"] == [False]


def test_a_copy_shows_the_description_of_the_nearest_original_that_has_one(collector, w):
    def described(name, change=None, **columns):
        fields = [{"name": column, "description": text} for column, text in columns.items()]
        return w.table(name, change) | {"facets": w.table(name, change)["facets"] | {"schema": {"fields": fields}}}

    a = described("d.s.a", id="The key", v="The value")
    b = described("d.s.b", "OVERWRITE", id=None, v="The value in euros")
    c = described("d.s.c", "OVERWRITE", key=None, v=None, twice=None, either=None, own="Mine")
    w.run("b", 2, "create table d.s.b as select id, v from d.s.a", [a], [b], namespace=w.namespace)
    sql = """create table d.s.c as select id as key, v, v * 2 as twice, id as either, v as own from d.s.b
             union all select id, v, v * 2, v, v from d.s.b where v > 0"""
    w.run("c", 1, sql, [b], [c], namespace=w.namespace)
    collector.send(w.take())
    columns = collector.get("/dataset", namespace=w.namespace, name="d.s.c")["columns"]
    assert {each["name"]: (each["description"], each.get("inheritedFrom", {}).get("name")) for each in columns} == {
        "key": ("The key", "d.s.a"),
        "v": ("The value in euros", "d.s.b"),
        "twice": (None, None),
        "either": (None, None),
        "own": ("Mine", None),
    }
