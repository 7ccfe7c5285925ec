import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from model.datasets.mapping import Flow, Table
from model.datasets.names import Name
from model.errors import InvalidError, TooLargeError
from model.sql import Statement, analyse, as_events, plain_mode

CASES = yaml.safe_load((Path(__file__).parents[1] / "data/sql_cases.yaml").read_text())
SCRIPTS = [json.loads(line) for line in (Path(__file__).parents[1] / "data/sql_scripts.jsonl").read_text().splitlines()]
REVENUE = (Path(__file__).parents[2] / "examples/sql/revenue.sql").read_text()
SCHEMAS = {
    "customers": ("id", "Email", "country"),
    "orders": ("id", "customer_id", "amount", "day"),
    "totals": ("id", "total"),
}
JOB = Name("scripts", "revenue")
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def find_table(parts: tuple[str, ...]) -> Table:
    name = ".".join(parts)
    return Table(Name("db", name), columns=SCHEMAS.get(name, ()))


def facts(statement: Statement) -> Iterator[str]:
    head = f"{statement.change} {statement.target.name}" if statement.target else "read"
    if statement.kind == "other":
        gap = f" -> a gap on {statement.target.name}" if statement.target else ""
        reads = "".join(f" <- {source.name}" for source in statement.sources if source != statement.target)
        yield from (f"! {reason}{gap}{reads}" for reason in statement.unfollowed)
        return
    partitions = "".join(f" [{partition}]" for partition in statement.partitions)
    sources = " <- " + ", ".join(source.name for source in statement.sources) if statement.sources else ""
    yield f"{head} ({', '.join(statement.columns)}){partitions}{sources}"
    for column in (*statement.columns, None):
        for flow in statement.flows:
            if (flow.column and flow.column.partition(".")[0]) == column:
                how = "+".join(flow.subtypes) + "!" * flow.masked
                yield f"{flow.column or '*'} <- {flow.source.name}.{flow.source_column} {how}"
    yield from (f"{gap.column} ? {gap.reason}" for gap in statement.gaps)
    yield from (f"! {reason.rpartition(': ')[2]}" for reason in statement.unfollowed)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_lineage(case: dict[str, str]) -> None:
    statements = analyse(case["sql"], case.get("dialect", "spark"), find_table)
    assert [fact for statement in statements for fact in facts(statement)] == case["facts"].splitlines()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("case", SCRIPTS, ids=lambda case: case["kind"])
def test_scripts_as_people_write_them(case, line_end):
    schemas = {name.lower(): tuple(map(str.lower, columns)) for name, columns in case.get("schemas", {}).items()}

    def known(parts):
        return Table(Name("db", ".".join(parts)), columns=schemas.get(".".join(parts).lower(), ()))

    statements = analyse(case["sql"].replace("\n", line_end), case["dialect"], known)
    direct = ((statement, flow) for statement in statements for flow in statement.flows if flow.type == "DIRECT")
    edges = [[flow.source.name, flow.source_column, statement.target.name, flow.column] for statement, flow in direct]
    assert sorted(edges) == sorted(case["edges"])


@pytest.mark.parametrize(
    ("dialect", "sql", "needed"),
    [
        (
            "postgres",
            "CREATE TEMP TABLE s AS SELECT id, amount FROM orders; INSERT INTO t SELECT id FROM s",
            "amount id",
        ),
        ("postgres", "CREATE TEMP TABLE s AS SELECT * FROM orders; INSERT INTO t SELECT id FROM s", "id"),
        ("postgres", "CREATE TEMP TABLE s AS SELECT * FROM totals", "id total"),
        ("tsql", "CREATE TABLE #s (a int); INSERT INTO #s SELECT amount FROM orders; DROP TABLE #s", "amount"),
        ("postgres", "DELETE FROM orders WHERE id = 1 RETURNING amount", "amount id"),
        ("tsql", "UPDATE o SET day = NULL OUTPUT deleted.amount FROM orders o", "amount"),
        ("snowflake", "SELECT 1 FROM totals PIVOT (sum(total) FOR id IN (SELECT day FROM orders))", "day id total"),
        ("hive", "SELECT id FROM orders DISTRIBUTE BY day", "day id"),
        ("spark", "SELECT /*+ REPARTITION(4, day) */ id FROM orders", "day id"),
        ("snowflake", "SELECT object_construct(upper(country), id) FROM customers", "country id"),
    ],
)
def test_a_column_that_reaches_no_table_is_needed_all_the_same(dialect, sql, needed):
    uses = [use for statement in analyse(sql, dialect, find_table) for use in statement.uses]
    assert sorted({column for use in uses for column in use.columns}) == needed.split()
    assert not any(use.possibly_all for use in uses)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("bigquery", "ASSERT NOT EXISTS (SELECT 1 FROM orders WHERE amount < 0) AS 'no refunds'"),
        ("tsql", "IF EXISTS (SELECT 1 FROM orders WHERE amount < 0) DROP TABLE t"),
        ("postgres", "DO $$ BEGIN RAISE NOTICE '%', (SELECT max(amount) FROM orders); END $$"),
        ("postgres", "SELECT * FROM crosstab('SELECT id, day, amount FROM orders') AS x(id int, monday int)"),
        ("databricks", "SELECT id FROM table_changes('orders', 1)"),
        ("spark", "SELECT id FROM scored(TABLE(orders))"),
        ("clickhouse", "INSERT INTO FUNCTION s3('url', 'CSV') SELECT amount FROM orders"),
    ],
)
def test_a_table_that_is_read_inside_something_else_is_possibly_needed_whole(dialect, sql):
    uses = (use for statement in analyse(sql, dialect, find_table) for use in statement.uses)
    assert Name("db", "orders") in [use.table for use in uses if use.possibly_all]


def test_the_known_columns_of_a_partial_table_have_no_place():
    def partial(parts):
        return Table(Name("db", parts[0]), columns=("a",), partial=True)

    [starred] = analyse("SELECT * EXCEPT (b) FROM x", "bigquery", partial)
    assert (starred.columns, starred.stars) == (("a",), ((Name("db", "x"), {"b"}),))
    [united] = analyse("SELECT * FROM x UNION ALL SELECT * FROM y", "bigquery", partial)
    assert [flow.source.name for flow in united.flows] == ["x"]


def test_flows_carry_the_expression_nearest_the_output() -> None:
    sql = "SELECT twice FROM (SELECT amount * 2 AS twice FROM orders WHERE day > 3) s"
    [statement] = analyse(f"-- doubled\n{sql};\n", None, find_table)
    orders = Name("db", "orders")
    assert statement.text == sql
    assert statement.flows == (
        Flow(orders, "day", None, "INDIRECT", ("FILTER",), origin="sql", expression="day > 3"),
        Flow(orders, "amount", "twice", "DIRECT", ("TRANSFORMATION",), origin="sql", expression="amount * 2"),
    )


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        ("SELECT a FROM x", "select"),
        ("SELECT a INTO t FROM x", "create"),
        ("CREATE VIEW v AS SELECT a FROM x", "create"),
        ("INSERT INTO t SELECT a FROM x", "insert"),
        ("INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2", "merge"),
        ("MERGE INTO t USING x ON t.a = x.a WHEN MATCHED THEN DELETE", "merge"),
        ("UPDATE t SET a = 1", "update"),
        ("DELETE FROM t", "delete"),
        ("TRUNCATE t", "truncate"),
        ("DROP TABLE t", "drop"),
    ],
)
def test_kinds(sql: str, kind: str) -> None:
    assert [statement.kind for statement in analyse(sql, "postgres", find_table)] == [kind]


def test_long_generated_sql() -> None:
    unions = " UNION ALL ".join(f"SELECT a FROM t{n}" for n in range(1000))
    conditions = " OR ".join(f"a = {n}" for n in range(1000))
    [statement] = analyse(f"SELECT a FROM ({unions}) s WHERE {conditions}", "trino", find_table)
    assert (len(statement.sources), len(statement.flows)) == (1000, 2000)


DOUBLING = ", ".join(f"c{n + 1} AS (SELECT *, * FROM c{n})" for n in range(40))


@pytest.mark.parametrize(
    ("sql", "dialect", "message"),
    [
        ("SELECT 1;\nSELECT a FROM t WHERE (b", "spark", r"line 2, column 24: Expecting \)"),
        ("SELECT a\nFROM t WHERE b = 'open", "spark", "line 2, column 18: a quote"),
        ("SELECT 1;\n  hello world", None, "line 2, column 3"),
        ("SELECT", None, "line 1, column 1"),
        ("CREATE TABLE t WIBBLE WOBBLE AS SELECT a FROM x", "postgres", "line 1, column 1"),
        ("SELECT 1", "klingon", "unknown SQL dialect 'klingon'; choose from .*postgres"),
        ("SELECT " + "(" * 3000 + "1" + ")" * 3000, None, "nested too deeply|recursion depth"),
        (f"WITH {DOUBLING} SELECT 1", None, "at most 20,000 columns"),
        ("SET a=xx;\n" + "SET a=${a}${a};\n" * 40, "hive", "at most 10,000 characters"),
    ],
    ids=["bracket", "quote", "prose", "bare", "skimmed", "dialect", "deep", "wide", "swelling"],
)
def test_refusals(sql: str, dialect: str | None, message: str) -> None:
    with pytest.raises(InvalidError, match=message):
        analyse(sql, dialect, find_table)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.sampled_from(list(CASES.values())), st.integers(0, 40), st.integers(1, 3))
def test_damaged_sql_is_read_or_refused(case: dict[str, str], start: int, length: int) -> None:
    words = case["sql"].split()
    del words[start % len(words) : start % len(words) + length]
    try:
        statements = analyse(" ".join(words), case.get("dialect", "spark"), find_table)
    except InvalidError:
        return
    assert all(flow.source in statement.sources for statement in statements for flow in statement.flows)
    assert (
        len(as_events(statements, JOB, NOON, None, ""))
        == sum(s.kind != "other" or bool(s.sources) for s in statements) + 2
    )


@pytest.mark.parametrize(
    ("sql", "mode"),
    [
        ("INSERT INTO t SELECT * FROM x;", "append"),
        ("WITH s AS (SELECT 1) INSERT INTO t SELECT * FROM s", "append"),
        ("INSERT OVERWRITE TABLE t SELECT * FROM x", "overwrite"),
        ("FROM x INSERT OVERWRITE TABLE t SELECT a", "overwrite"),
        ("INSERT OVERWRITE TABLE t PARTITION (day=1) SELECT * FROM x", "append"),
        ("INSERT OVERWRITE TABLE t PARTITION (day) SELECT * FROM x", "append"),
        ("/* dbt */ CREATE OR REPLACE TABLE t AS SELECT 1", "overwrite"),
        ("TRUNCATE TABLE t", "overwrite"),
        ("CREATE TABLE t AS SELECT replace(a, 'b', 'c') FROM x", None),
        ("CREATE OR REPLACE TEMPORARY VIEW v AS SELECT 1", None),
        ("CREATE OR REPLACE FUNCTION f AS 'F'", None),
        ("INSERT INTO t REPLACE WHERE day = 1 SELECT * FROM x", None),
        ("INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2", None),
        ("MERGE INTO t USING x ON t.a = x.a WHEN NOT MATCHED THEN INSERT *", None),
        ("TRUNCATE TABLE t; INSERT INTO t SELECT 1", None),
        ("SELECT * FROM t", None),
        ("INSERT INTO (", None),
    ],
)
def test_plain_mode(sql: str, mode: str | None) -> None:
    assert plain_mode(sql, "spark") == mode


def events_of(sql: str, time: datetime = NOON) -> list[dict[str, Any]]:
    return as_events(analyse(sql, "spark", find_table), JOB, time, "spark", sql)


def test_a_script_is_a_parent_run_around_its_statements() -> None:
    start, first, second, end = events = events_of(REVENUE)
    assert [(event["eventType"], datetime.fromisoformat(event["eventTime"]).microsecond) for event in events] == [
        ("START", 0),
        ("COMPLETE", 1),
        ("COMPLETE", 2),
        ("COMPLETE", 3),
    ]
    assert start["run"]["runId"] == end["run"]["runId"] == first["run"]["facets"]["parent"]["run"]["runId"]
    assert len({event["run"]["runId"] for event in events}) == 3
    assert {event["job"]["facets"]["jobType"]["integration"] for event in events} == {"SQL"}
    assert [dataset["name"] for dataset in first["inputs"]] == ["customers", "orders"]
    assert second["job"]["facets"]["sql"]["query"].startswith("INSERT OVERWRITE TABLE reports.country_revenue")


def test_events_depend_on_the_script_and_the_time_alone() -> None:
    assert events_of(REVENUE) == events_of(REVENUE, NOON.replace(tzinfo=None))
    assert events_of(REVENUE)[0]["run"] != events_of(REVENUE, NOON.replace(hour=13))[0]["run"]


def test_output_facets() -> None:
    created, filled = (event["outputs"][0]["facets"] for event in events_of(REVENUE)[1:3])
    assert [field["name"] for field in created["schema"]["fields"]] == ["email_hash", "country", "day", "revenue"]
    assert created["columnLineage"]["fields"]["email_hash"]["inputFields"] == [
        {
            "namespace": "db",
            "name": "customers",
            "field": "Email",
            "transformations": [
                {"type": "DIRECT", "subtype": "TRANSFORMATION", "description": "SHA2(c.email, 256)", "masking": True}
            ],
        }
    ]
    assert "status" in {entry["field"] for entry in created["columnLineage"]["dataset"]}
    assert "schema" not in filled
    assert filled["lifecycleStateChange"]["lifecycleStateChange"] == "OVERWRITE"
    assert filled["columnLineage"]["fields"]["currency"] == {"inputFields": []}


def test_partitions_are_a_subset() -> None:
    [output] = events_of("INSERT OVERWRITE t PARTITION (day='1/2') SELECT a FROM x")[1]["outputs"]
    assert output["outputFacets"]["subset"]["outputCondition"]["locations"] == ["t/day=1%2F2"]


@pytest.mark.parametrize("dialect", ["postgres", "athena"])
def test_sql_that_would_keep_the_parser_busy_is_too_large(monkeypatch, dialect) -> None:
    monkeypatch.setattr("model.sql.parsing.MOST_SECONDS", 0.05)
    with pytest.raises(TooLargeError, match="seconds to analyse"):
        analyse("SELECT " + "ARRAY[" * 40 + "1" + "]" * 40, dialect, find_table)
    with pytest.raises(TooLargeError, match="seconds to analyse"):
        analyse("CREATE TABLE t (a int) WITH (SYSTEM_VERSIONING = ON (wibble))", dialect, find_table)
    with pytest.raises(TooLargeError, match="longer than 1,000,000 characters"):
        analyse("SELECT 1" + " " * 1_000_000, "postgres", find_table)
