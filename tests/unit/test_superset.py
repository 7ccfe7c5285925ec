"""What Superset's settings and SQL need of a table, and what that table is called."""

import json

import msgspec
import pytest

from model.readers.connections import Address, Connection, address_of
from model.readers.superset.answers import Superset
from model.readers.superset.readers import Readers

NS = "postgres://db:5432"
KNOWN = ("shop.public.t", "shop.public.u", "shop.public.sales_2025", "shop.public.sales_2026", "other.public.sales_1")
ALL = "?"


def dataset(number=1, name="t", **more):
    columns = [{"column_name": column} for column in ("a", "b", "c", "Two Words", "shadow")]
    columns[-1] |= {"expression": "shadow / b"}
    columns += [{"column_name": "day", "is_dttm": True}, {"column_name": "calc", "expression": "a + 1"}]
    metrics = {"m": "sum(b)", "c": "max(a)", "over_calc": "sum(calc)", "ratio": "{{ metric('m') }} / sum(c)"}
    metrics |= {"loop": "{{ metric('loop') }} + sum(a)", "count": "count(*)"}
    return {
        "id": number,
        "table_name": name,
        "database": {"id": 1, "database_name": "Shop", "backend": "postgresql"},
        "columns": columns,
        "metrics": [{"metric_name": name, "expression": text} for name, text in metrics.items()],
        "main_dttm_col": "day",
    } | more


def chart(params, number=1, **more):
    own = {"id": number, "slice_name": "x", "datasource_id": number, "datasource_type": "table", "viz_type": "table"}
    return own | {"dashboards": [{"id": 1}], "params": json.dumps({"metric": "count"} | params)} | more


def read(datasets, charts=(), dashboards=()):
    parts = {"login": {}, "datasets": datasets, "charts": charts, "dashboards": dashboards, "rules": []}
    connections = {1: Connection("postgresql", Address(NS, "shop"), KNOWN, lambda _: {"b"})}
    return Readers(msgspec.convert(parts, Superset), connections, "http://bi", "superset://bi").contents()


def needs(contents, kind):
    """As `table.column`, where `?` is a doubt. Those of `t` are bare."""
    [reader] = (reader for reader in contents.readers if reader.exposure.type == kind)
    return {
        f"{table.name}.{column}".removeprefix("shop.public.").removeprefix("t.")
        for table, use in reader.needs.items()
        for column in (*use.columns, *ALL * bool(use.doubt))
        if table.namespace == NS
    }


def sql(text, **more):
    return {"expressionType": "SQL", "sqlExpression": text} | more


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"x_axis_title": "a", "color_scheme": "b", "temporal_columns_lookup": {"day": True}}, set()),
        ({"groupby": ["a", "Two Words"], "groupby_b": ["b"], "new": None}, {"a", "Two Words", "b"}),
        ({"groupby": ["c"]}, {"c"}),
        ({"metrics": ["c"]}, {"a"}),
        ({"groupby": ["calc"]}, {"a"}),
        ({"groupby": ["shadow"]}, {"shadow", "b"}),
        ({"x_axis": sql("Two Words")}, {"Two Words"}),
        ({"metrics": ["over_calc"]}, {"a", "calc"}),
        ({"metrics": ["ratio"]}, {"b", "c"}),
        ({"metrics": ["loop"]}, {"a"}),
        ({"metrics": [sql("sum(b)", column={"column_name": "a"})]}, {"b"}),
        ({"metrics": [{"expressionType": "SIMPLE", "sqlExpression": "b", "column": {"column_name": "a"}}]}, {"a"}),
        ({"metrics": [sql("SUM(T.A) filter (where \"Two Words\" = 'b')")]}, {"a", "Two Words"}),
        ({"adhoc_filters": [{"subject": "a", "comparator": "b"}, sql("c > 1 -- b")]}, {"a", "c"}),
        ({"adhoc_filters": [{"clause": "HAVING", "subject": "c"}]}, {"a"}),
        ({"adhoc_filters": [sql("a in (select k from U where z = t.b)")]}, {"a", "b", "u.k", "u.z"}),
        ({"adhoc_filters": [sql("a in (select b from u where c > 1)")]}, {"a", "c", "u.b", "u.c"}),
        ({"adhoc_filters": [sql("a in {{ filter_values('x') | where_in }}")]}, {"a"}),
        ({"extra_form_data": {"filters": [{"col": "b"}]}, "where": "c = 1"}, {"b", "c"}),
        ({"order_by_cols": ['["a", false]'], "all_columns": ["b"]}, {"a", "b"}),
        ({"query_mode": "aggregate", "all_columns": ["b"], "groupby": ["a"]}, {"a"}),
        ({"spatial": {"type": "latlong", "lonCol": "a", "latCol": "b"}}, {"a", "b"}),
        ({"point_radius_fixed": {"type": "metric", "value": "m"}, "point_radius": "Auto"}, {"b"}),
        ({"time_range": "Last week"}, {"day"}),
        ({"granularity_sqla": "a"}, {"a", "day"}),
        ({"groupby": ["a"], "sparkle": True}, {"a", ALL}),
        ({"groupby": [{"new": "a"}]}, {ALL}),
        ({"metrics": [sql("sum(((")]}, {ALL}),
        ({"metrics": [sql("max(row_to_json(t.*))")]}, {*"abc", "Two Words", "day", ALL}),
        ({"metrics": [sql("sum(a) + {{ url_param('x') }}")]}, {"a", ALL}),
    ],
    ids=str,
)
def test_a_chart_needs_what_its_settings_name(params, expected):
    assert needs(read([dataset()], [chart(params)]), "chart") == expected


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({"viz_type": "my_plugin"}, {ALL}),
        ({"params": None}, {ALL}),
        ({"params": "{'a'"}, {ALL}),
        ({"params": "[1]"}, {ALL}),
        ({"viz_type": "echarts_timeseries_line"}, {"day"}),
        ({"query_context": '{"queries": [{"orderby": [["m", false]], "extras": {"having": "max(c) > 1"}}]}'}, {*"bc"}),
        ({"query_context": '{"queries": [{"new": ["a"]}]}'}, {ALL}),
    ],
    ids=str,
)
def test_a_charts_type_and_saved_query_count(more, expected):
    assert needs(read([dataset()], [chart({}) | more]), "chart") == expected


@pytest.mark.parametrize(
    ("query", "tables", "doubted"),
    [
        ("with w as (select * from U) select a from w;", {"u"}, False),
        ("select a from u where b = '{{ url_param('it\\'s') }}' {# c #}", {"u"}, False),
        ("select a from u where 1 = 1 {% if x %} and b in {{ x | where_in }} {% endif %}", {"u"}, False),
        ("select {% if x %} a {% else %} b {% endif %} from u", {"u"}, True),
        ("select\n-- {% if x %}\na\n-- {% else %}\nb\n-- {% endif %}\nfrom u", {"u"}, True),
        ("select \"it's\", {{ x }}, '' from u", {"u"}, True),
        ("select a from sales_{{ year }}", {"sales_2025", "sales_2026"}, True),
        ("select a from {{ dataset(2) }}", {"t"}, True),
        ("select ((( from u, t join new on", {"u", "t", "new"}, True),
    ],
)
def test_a_chart_shares_the_doubts_about_its_virtual_dataset(query, tables, doubted):
    contents = read([dataset(name="v", sql=query), dataset(2)], [chart({})])
    assert {table.name.removeprefix("shop.public.") for table in contents.queries[0].tables} == tables
    assert needs(contents, "chart") == ({f"{table}.?".removeprefix("t.") for table in tables} if doubted else set())


def native(kind="filter_select", column="a", **more):
    target = {"datasetId": 1, "column": {"name": column}} if column else {"datasetId": 1}
    return {"native_filter_configuration": [{"filterType": kind, "targets": [target]} | more]}


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({"default_filters": "{}", "color_scheme": "a"}, set()),
        ({"cross_filters_enabled": True}, {"u.c"}),
        (native(), {"a", "u.a"}),
        (native(scope={"excluded": [2]}, adhoc_filters=[sql("b > 1")]), {"a", "b"}),
        (native(controlValues={"multiSelect": True, "sortMetric": "m"}), {"a", "b", "u.a"}),
        (native("filter_timecolumn", None), {"day", "u.day"}),
        ({"native_filter_configuration": [{"type": "DIVIDER", "title": "a"}]}, set()),
        (native("filter_new", None), {ALL, "u.?"}),
        (native(sparkle=1), {"a", "u.a", ALL, "u.?"}),
        ({"native_filter_configuration": [1]}, {ALL, "u.?"}),
        ({"chart_customization_config": [{}]}, {ALL, "u.?"}),
    ],
    ids=str,
)
def test_a_dashboards_filters_reach_every_chart_with_such_a_column(metadata, expected):
    dashboard = {"id": 1, "dashboard_title": "d"}
    dashboard["json_metadata"] = json.dumps({"cross_filters_enabled": False} | metadata)
    contents = read([dataset(), dataset(2, "u")], [chart({"groupby": ["c"]}), chart({}, 2)], [dashboard])
    assert needs(contents, "dashboard") == {"c", *expected}


@pytest.mark.parametrize(
    ("uri", "namespace", "name"),
    [
        ("postgresql+psycopg2://u:XXX@DB/shop?sslmode=require", NS, "shop.public.t"),
        ("postgresql://u@db:5433/shop?options=-csearch_path%3Dmart", "postgres://db:5433", "shop.mart.t"),
        ("mysql+mysqldb://u:XXX@db/shop?charset=utf8", "mysql://db:3306", "shop.t"),
        ("mssql+pymssql://u@corp:XXX@db/shop", "mssql://db:1433", "shop.dbo.t"),
        ("snowflake://u:XXX@org-account/SHOP/MART?role=r", "snowflake://org-account", "SHOP.MART.t"),
        ("bigquery://project/mart", "bigquery", "project.mart.t"),
        ("trino://u@db:8080/lake/mart", "trino://db:8080", "lake.mart.t"),
        ("redshift+psycopg2://u:XXX@db/shop", "redshift://db:5439", "shop.public.t"),
        ("clickhousedb+connect://u:XXX@db/shop", "clickhouse://db:8123", "shop.t"),
        ("databricks://token:XXX@db:443?http_path=/x&catalog=main&schema=mart", "databricks://db", "main.mart.t"),
        ("awsathena+rest://k:XXX@athena.x.example:443/mart", "awsathena://athena.x.example", "awsdatacatalog.mart.t"),
        ("duckdb:////data/bikes.duckdb", "duckdb:///data/bikes.duckdb", "bikes.main.t"),
    ],
)
def test_a_table_has_the_name_that_other_producers_give_it(uri, namespace, name):
    engine = uri.partition(":")[0].partition("+")[0]
    assert Connection(engine, address_of(uri), ()).stored("t") == (namespace, name)


def test_a_socket_tells_no_host():
    assert address_of("postgresql:///shop?host=/run/postgresql") is None


def test_a_typed_name_is_matched_with_the_known_tables():
    connection = Connection("postgresql", Address(NS, "shop"), ["shop.mart.only", "shop.public.Mixed"])
    typed = [("ONLY",), ("Mixed",), ("Mart", "New"), ("new",)]
    expected = ["shop.mart.only", "shop.public.Mixed", "shop.mart.new", "shop.public.new"]
    assert [connection.typed(parts).name for parts in typed] == expected
    assert connection.within(None, "ops").typed(("only",)).name == "shop.ops.only"
