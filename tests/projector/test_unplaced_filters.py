"""A filter on a column that either of two tables may have, as SQL analysis and dbt meet it."""

from datetime import UTC, datetime

import pytest

from model import sql
from model.datasets.mapping import Table
from model.datasets.names import Name
from tests.support.projector import Projected

FILTERED = "SELECT o.id FROM shop.orders o JOIN shop.customers c ON c.id = o.customer WHERE status = 'paid'"


def stored(script):
    statements = sql.analyse(script, "postgres", lambda parts: Table(Name("db", ".".join(parts))))
    return sql.as_events(statements, Name("jobs", script), datetime(2026, 3, 1, tzinfo=UTC), "postgres", script)


def sent_with_its_sql(integration):
    facets = {"sql": {"query": FILTERED}, "jobType": {"integration": integration, "jobType": "MODEL"}}
    return [
        {
            "eventType": "COMPLETE",
            "eventTime": "2026-03-01T00:00:00Z",
            "run": {"runId": "0195500e-0000-7000-8000-000000000001"},
            "job": {"namespace": "jobs", "name": "paid", "facets": facets},
            "inputs": [{"namespace": "db", "name": name} for name in ("shop.orders", "shop.customers")],
            "outputs": [{"namespace": "db", "name": "shop.paid"}],
        }
    ]


@pytest.mark.parametrize(
    "events",
    [stored(f"CREATE TABLE shop.paid AS {FILTERED}"), sent_with_its_sql("DBT"), sent_with_its_sql("OTHER")],
    ids=["script", "dbt", "facet"],
)
def test_it_is_no_all_clear_and_makes_up_no_column(tmp_path, events):
    store = Projected(tmp_path)
    store.send([*events, *stored("CREATE TABLE shop.statuses AS SELECT status FROM shop.orders")])

    answer = store.get("/impact", namespace="db", name="shop.orders", column="status")

    found = [(item["effect"], item["possible"]) for item in answer["items"] if item["name"] == "shop.paid"]
    assert found == [("influence", True)]
    assert [(doubt["kind"], doubt["at"]["name"]) for doubt in answer["doubts"]] == [("gap", "shop.paid")]
    graph = store.get("/graph", namespace="db", name="shop.paid", columns=True, indirect=True)
    assert ("shop.customers", "status") not in {
        (e["source"]["name"], e["source"]["column"]) for e in graph["columnEdges"]
    }
    assert "(rows)" not in str(graph)


def test_a_stored_count_is_no_gap(tmp_path):
    store = Projected(tmp_path)
    store.send([*stored("CREATE TABLE orders (id int)"), *stored("CREATE TABLE n AS SELECT count(*) n FROM orders")])
    answer = store.get("/impact", namespace="db", name="orders", column="id")
    assert (answer["items"], answer["doubts"]) == ([], [])


@pytest.mark.parametrize("integration", ["DBT", "OTHER"])
def test_sql_that_is_too_large_is_a_named_gap(tmp_path, integration):
    events = sent_with_its_sql(integration)
    events[0]["job"]["facets"]["sql"]["query"] += " " * 1_000_000
    store = Projected(tmp_path)
    store.send([*events, *stored("CREATE TABLE shop.statuses AS SELECT status FROM shop.orders")])
    answer = store.get("/impact", namespace="db", name="shop.orders", column="status")
    assert any("SQL too large to follow" in doubt["reason"] for doubt in answer["doubts"]), answer["doubts"]


@pytest.mark.parametrize("integration", ["DBT", "OTHER"])
def test_a_column_that_is_only_named_is_used(tmp_path, integration):
    events = sent_with_its_sql(integration)
    events[0]["job"]["facets"]["sql"]["query"] = "WITH o AS (SELECT id, status FROM shop.orders) SELECT id FROM o"
    store = Projected(tmp_path)
    store.send([*stored("CREATE TABLE shop.orders (id int, status text, note text)"), *events])

    def readers(column):
        answer = store.get("/impact", namespace="db", name="shop.orders", column=column)
        return [reader["name"] for reader in answer["readers"]]

    assert (readers("status"), readers("note")) == (["paid"], [])


@pytest.mark.parametrize("is_stored", [True, False], ids=["script", "facet"])
@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM t WHERE stale",
        "DELETE FROM t USING u WHERE t.id = u.id",
        "UPDATE t SET id = 0 WHERE stale",
        "UPDATE t SET id = u.id FROM u WHERE t.stale",
        "MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN DELETE",
        "MERGE INTO t USING u ON t.id = u.id WHEN MATCHED THEN UPDATE SET stale = true",
        "INSERT INTO t (id) SELECT id FROM u",
        "TRUNCATE t",
    ],
)
def test_a_change_of_rows_puts_no_spare_column_in_doubt(tmp_path, change, is_stored):
    [run] = sent_with_its_sql("AIRFLOW")
    run["job"]["facets"]["sql"]["query"] = change
    t, u = ({"namespace": "db", "name": name} for name in "tu")
    run |= {"eventTime": "2026-03-02T00:00:00Z", "inputs": [u] if " u" in change else [t], "outputs": [t]}
    store = Projected(tmp_path)
    store.send(stored("CREATE TABLE t (id int, stale boolean, spare int); CREATE TABLE u (id int, spare int)"))
    store.send(stored(change) if is_stored else [run])
    for table in (t, u):
        answer = store.get("/impact", **table, column="spare")
        assert (answer["items"], answer["doubts"]) == ([], [])
    assert [column["name"] for column in store.get("/dataset", **t)["columns"]] == ["id", "stale", "spare"]
