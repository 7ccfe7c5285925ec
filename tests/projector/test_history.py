"""From the queries of a history to uses and lineage."""

import json

import pytest

from model.readers.history import History, Query
from model.times import DAY, now
from tests.support.projector import Projected

NAMESPACE, COLUMNS = "warehouse://one", ("a", "b", "c")


class Warehouse:
    def __init__(self, folder):
        self.projected = Projected(folder)

    def load(self, dialect, *texts, tables=("d.s.t", "d.s.u"), schema="s", days=1):
        """The tables' columns arrive only after the queries."""
        self.history = History(dialect, NAMESPACE)
        for text in texts:
            self.history.add(Query(text, now() - days * DAY, "maria", "d", schema))
        self.projected.send(events := self.history.events(tables, {}))
        self.tables, facets = tables, {"schema": {"fields": [{"name": column} for column in COLUMNS]}}
        described = ({"namespace": NAMESPACE, "name": table, "facets": facets} for table in tables)
        self.projected.send({"eventTime": "2020-01-01", "dataset": table} for table in described)
        return events

    def impact(self, table, column):
        return self.projected.get("/impact", namespace=NAMESPACE, name=table, column=column)

    def used(self):
        """Such as `t.a`, or `t.a?` for a doubt."""
        found = []
        for table, column in ((table, column) for table in self.tables for column in COLUMNS):
            answer = self.impact(table, column)
            others = (item for item in answer["items"] if item["name"] != table)
            is_sure = any(not each["possible"] for each in (*others, *answer["readers"]))
            name = f"{table.removeprefix('d.').removeprefix('s.')}.{column}"
            found += [name] if is_sure else [f"{name}?"] if answer["doubts"] else []
        return " ".join(found)


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path)


@pytest.mark.parametrize(
    ("dialect", "queries", "used"),
    [
        ("snowflake", ["SELECT T.A FROM T JOIN S.U ON U.B = 7 LIMIT 5"], "t.a u.b"),
        ("snowflake", ["select a::varchar(9) from t where b > current_date - interval '1 day'"], "t.a t.b"),
        ("snowflake", ["select a from t, u where ((("], "t.a? t.b? t.c? u.a? u.b? u.c?"),
        ("snowflake", ["copy into @out/day from (select a from t)"], "t.a"),
        ("snowflake", ["alter table t add column z int", "drop table u", "grant select on t to r"], ""),
        ("snowflake", ["execute immediate 'select a from t where b = ''x'''"], "t.a t.b"),
        ("snowflake", [f"select a from t where b in ({'1,' * 60_000}"[:100_000]], "t.a? t.b? t.c?"),
        ("bigquery", ['select a from `d.s.t` where b = "x"', "select count(*) from s.u"], "t.a t.b"),
        ("redshift", ["unload ('select a from t') to 's3://b/k' iam_role 'r'"], "t.a"),
        ("redshift", ["select a into #kept from t", "insert into u (c) select a from #kept"], "t.a"),
        ("trino", ["prepare p from select a from t where b = ?"], "t.a t.b"),
        ("postgres", ["create temp table kept on commit drop as select b from t"], "t.b"),
        ("postgres", ["declare c cursor with hold for select a from t", "explain analyze select b from u"], "t.a u.b"),
        ("databricks", ["merge into u using t on u.a = t.a when matched then update set u.b = 1"], "t.a u.a u.b"),
        ("postgres", ["delete from t where a = $1", "update u set b = 0 returning c"], "t.a u.b u.c"),
        ("postgres", ["insert into t values (1, 2, 3)"], "t.a t.b t.c"),
        ("postgres", ["insert into u (a) values (1) returning b", "delete from t"], "u.b"),
        ("snowflake", ["select top 5 a from t group by lower(b), 1"], "t.a t.b"),
    ],
)
def test_what_queries_use(warehouse, dialect, queries, used):
    warehouse.load(dialect, *queries)
    assert warehouse.used() == used


def test_queries_are_folded_by_shape_and_keep_no_literal(warehouse):
    texts = ["select a from t where b in ('ada', 'bob')", "SELECT a\nFROM d.s.t WHERE b IN ('cy')"]
    texts += ["SELECT a  FROM t WHERE b IN('di'); -- ed", '/* {"app": "dbt"} */ select c from t', "select 4711"]
    events = warehouse.load("snowflake", *texts)
    assert sorted(event["run"]["facets"]["upriver_query"]["count"] for event in events) == [1, 2]
    assert warehouse.history.counts == {"understood": 3, "dbt": 1, "no table": 1}
    assert not any(f"{secret}'" in json.dumps(events) for secret in ("ada", "bob", "cy", "di"))
    answer = warehouse.impact("d.s.t", "a")
    assert ([owner["name"] for owner in answer["owners"]], answer["basis"]["readers"]) == (["maria"], {"history": 2})


def test_writes_are_lineage_also_through_a_temporary_table(warehouse):
    warehouse.load("snowflake", "create temporary table k as select a as x from t", "insert into u (c) select x from k")
    reached = [(item["name"], item["column"].lower()) for item in warehouse.impact("d.s.t", "a")["items"]]
    assert reached == [("d.TEMPORARY.K", "x"), ("d.s.u", "c")]


def test_without_a_schema_a_bare_name_is_each_table_that_it_may_be(warehouse):
    warehouse.load("postgres", "select a from t", tables=("d.s.t", "d.old.t", "other.s.t"), schema="")
    assert warehouse.used() == "t.a old.t.a"


def test_a_shard_is_its_table(warehouse):
    history = History("bigquery", "bigquery")
    history.add(Query("select a from `d.s.visits_20260301`", now()))
    warehouse.projected.send(history.events((), {}))
    [reader] = warehouse.projected.get("/impact", namespace="bigquery", name="d.s.visits", column="a")["readers"]
    assert ([use["column"] for use in reader["uses"]], reader["possiblyAll"]) == (["a"], False)


def test_a_masked_literal_names_no_partition(warehouse):
    warehouse.load("databricks", "insert overwrite u partition (c = 'x') select a, b from t")
    [write] = warehouse.projected.get("/dataset/versions", namespace=NAMESPACE, name="d.s.u")["items"][:1]
    assert (write["mode"], write["partitions"], write["replaces"]) == ("append", [], "possibly")


def test_a_query_is_forgotten_in_time(warehouse):
    warehouse.load("trino", "select a from t", "select ((( from u", days=101)
    assert warehouse.used() == ""
