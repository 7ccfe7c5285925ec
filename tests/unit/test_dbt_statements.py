"""A model's SELECT, in the DDL that each adapter puts around it, and the tables that it reads."""

import pytest

from model.datasets.names import Name
from model.dbt.statements import model_select
from model.dbt.tables import match_labels, tables_read

SELECT = "with a as (select 'x;)' as x from db.raw.t) select * from a"


@pytest.mark.parametrize(
    ("dialect", "statements"),
    [
        ("postgres", ['create view "db"."s"."orders__dbt_tmp" as (\n{}\n);']),
        ("snowflake", ["create or replace transient table db.s.ORDERS copy grants as ({});"]),
        ("snowflake", ["create or replace view db.s.orders (x comment $$as (select$$) as ({})"]),
        (
            "snowflake",
            [
                "create or replace temporary view db.s.orders__dbt_tmp as ({});",
                "merge into db.s.orders as d using db.s.orders__dbt_tmp as s on true when matched then delete",
            ],
        ),
        ("bigquery", ['create or replace table `my-db`.`s`.`orders` partition by date(d) OPTIONS(a="b") as ({});']),
        ("bigquery", ["merge into `db`.`s`.`orders` as d using ({}) as s on false when not matched then insert row"]),
        ("databricks", ["create or replace table `db`.`s`.`orders` using delta as {}"]),
        ("postgres", ["create table orders (x text); insert into orders (x) (select x from ({}) as model_subq);"]),
        ("postgres", ["create table s.orders as (select *, md5(x) as dbt_scd_id from ({}) sbq);"]),
        (
            "postgres",
            ["create temporary table orders__dbt_tmp1 as (with snapshot_query as ({}) select * from snapshot_query)"],
        ),
        (
            "postgres",
            ["create temporary table ord__dbt_tmp1 as ({})", "insert into s.orders (x) (select x from ord__dbt_tmp1)"],
        ),
        ("redshift", ['create view "db"."s"."orders__dbt_tmp" as (\n{}\n) with no schema binding;']),
        ("postgres", ["create materialized view s.orders__dbt_tmp as {} with data;"]),
        # In a block, and where statements need no semicolons.
        ("bigquery", ["begin\ncreate or replace table `db`.`s`.`orders` as ({}); end"]),
        ("sqlserver", ["use [db]\ncreate view s.orders__dbt_tmp as {}\ngrant select on s.orders to bi"]),
        # Hooks before and after.
        (
            "postgres",
            ["insert into s.orders select 1", "create table s.log as select 1", "create table s.orders as ({})"],
        ),
    ],
)
def test_the_select_is_cut_out(dialect, statements):
    assert model_select([statement.format(SELECT) for statement in statements], "orders", dialect) == SELECT


def test_sql_server_runs_it_from_a_string():
    quoted = SELECT.replace("'", "''")
    statement = f'USE [db]; EXEC(\'create view "s"."orders__dbt_tmp_vw" as {quoted};\');'
    assert model_select([statement], "orders", "sqlserver") == SELECT


@pytest.mark.parametrize(
    "query", ["(select 1) union (select 2)", "(select 1) limit 0", "(select 1) order  by 1 limit 5"]
)
def test_what_carries_on_a_bracketed_query_stays_with_it(query):
    assert model_select([f"create table orders as {query}"], "orders", None) == query


@pytest.mark.parametrize("statement", ["refresh materialized view s.orders", "create", "create table orders as 'x", ""])
def test_other_statements_have_none(statement):
    assert model_select([statement], "orders", "postgres") is None


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ('with c as (select * from "db"."raw"."a") select * from c, db.raw.b', {"db.raw.a", "db.raw.b"}),
        ("select extract(day from o.d) from raw.a as o, o.items", {"db.raw.a"}),
        ('select ?? ?? from "db"."raw"."a" join db.raw.b on extract(day from o.d) where', {"db.raw.a", "db.raw.b"}),
    ],
)
def test_tables_are_named_in_full_even_if_the_sql_does_not_parse(sql, tables):
    assert {table.name for table in tables_read(sql, "redshift", Name("ns", "db.s.model"))} == tables


@pytest.mark.parametrize(
    ("labels", "tables", "pairs"),
    [
        ("s.people", "s.crm_7 other.t", {"s.people": "s.crm_7"}),
        (
            "s.order s.order_line",
            "s.order_v2 s.order_line_v2",
            {"s.order": "s.order_v2", "s.order_line": "s.order_line_v2"},
        ),
        ("s.a s.b", "s.t1 s.t2", {}),
    ],
)
def test_a_label_is_paired_only_where_that_is_plain(labels, tables, pairs):
    found = match_labels(*([Name("ns", name) for name in names.split()] for names in (labels, tables)))
    assert {label.name: table.name for label, table in found.items()} == pairs
