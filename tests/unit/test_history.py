"""The shapes of queries, the files that hold them, and the names in code that no parser follows."""

import csv
import gzip
import json
from pathlib import Path

import pytest

from collector.ingest.history import HistoryFile
from collector.ingest.history_times import Times
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.errors import InvalidError
from model.readers.mentions import Needs, statements_of
from model.readers.shapes import NUMBER, Shapes
from model.times import instant

SAMPLE = Path(__file__).parents[1] / "data" / "history" / "snowflake.csv"


@pytest.mark.parametrize(
    ("dialect", "query", "shape"),
    [
        (
            "postgres",
            r"select a1 from t2 where b = 'c:\' and c = E'it\'s' and d = 1.5e3",
            "select a1 from t2 where b = '?' and c = '?' and d = ?",
        ),
        (
            "postgres",
            "select $x$ it's $$ $x$, \"o'k  2\", .5 /* a /* b */ c */ from t -- d",
            "select '?', \"o'k  2\", ? from t",
        ),
        (
            "postgres",
            "select a, b from t where c in ($1, $2) and d > date $3 group by 1, 2",
            "select a, b from t where c in (?) and d > date '?' group by 1, 2",
        ),
        ("trino", "select 1, f(a, 2), b from t group by f(a, 2), 3", "select ?, f(a, ?), b from t group by f(a, ?), 3"),
        (
            "trino",
            "select a, b from t order by 2 desc, 7 - a limit 5",
            "select a, b from t order by 2 desc, ? - a limit ?",
        ),
        ("postgres", "insert into t values (1, 'a'), (-2, null)", "insert into t values (?, '?')"),
        (
            "postgres",
            "do $$ begin delete from t where a = 'x'; end $$",
            "do $$ begin delete from t where a = '?'; end $$",
        ),
        (
            "snowflake",
            r"select 'it\'s', $$x$$ from identifier('d.s.t') // y",
            "select '?', '?' from identifier('d.s.t')",
        ),
        ("snowflake", "select a from t where b = 'cut sho", "select a from t where b = '?'"),
        (
            "bigquery",
            "select \"x\", '''it's''', r'y', 0xFF from my-project-12.d.t # z",
            "select '?', '?', '?', ? from my-project-12.d.t",
        ),
        ("databricks", r"select r'c:\', 'x', 10L, `a 1` from t", "select '?', '?', ?, `a 1` from t"),
        (
            "redshift",
            "unload ('select a from t where b = ''x''') to 's3://b/k'",
            "unload ($$select a from t where b = '?'$$) to '?'",
        ),
        ("trino", "select '-- no comment', '/* {\"app\": \"dbt\"} */' from t", "select '?', '?' from t"),
    ],
)
def test_a_shape_has_no_literal_and_no_comment(dialect, query, shape):
    assert Shapes(dialect).of(query).text.replace(NUMBER, "?").replace("$1", "?") == shape


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14T17:05:00Z", "2026-03-14 09:05:00.000 -0800", "2026-03-14 17:05:00 UTC", "2026-03-14 18:05:00+01"),
        *("2026-03-14 18:05:00.000 CET", "2026-03-14 18:05:00.000 Europe/Berlin", "3/14/2026 5:05 PM"),
        *("14/03/26 17:05", "14.03.2026 17:05:00", "14-Mar-2026 17:05", "March 14, 2026, 5:05:00 pm"),
        *("2026/03/14 17:05", "1773507900", "1773507900000", "1.7735079E9", "46095.7118055556"),
    ],
)
def test_a_time_in_any_spelling(text):
    assert Times(None, list).read(text) == instant("2026-03-14T17:05:00Z")


def queries(path, dialect="snowflake", day_first=None):
    return [*HistoryFile(path, dialect, day_first, lambda _: None).queries()]


def saved(path, rows, encoding="utf-8", **options):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def test_a_file_as_others_save_it_gives_the_same_queries(tmp_path):
    header, *rows = csv.reader(SAMPLE.open(newline="", encoding="utf-8"))
    titled = [["Query history, March"], [], [name.replace("_", " ").title() for name in header], *rows, [""] * 6]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    (tmp_path / "lines.gz").write_bytes(gzip.compress("\r\n\r\n".join(map(json.dumps, records)).encode()))
    (tmp_path / "array").write_text(json.dumps(records, indent=2))
    saved(tmp_path / "semicolons", titled, "utf-8-sig", delimiter=";")
    saved(tmp_path / "tabs", [*(row[::-1] for row in (header, *rows, header)), ["(8 rows)"]], "utf-16", delimiter="\t")
    assert len(clean := queries(SAMPLE)) == 7
    assert [queries(path) for path in tmp_path.iterdir()] == [clean] * 4


def test_the_order_of_day_and_month_is_shown_or_told_and_never_guessed(tmp_path):
    rows = [["query", "end"], ["select 1", "01/02/2026"]]
    with pytest.raises(InvalidError, match="line 2: 01/02/2026 can be read in two ways; give --day-first"):
        queries(saved(tmp_path / "f", rows))
    assert queries(tmp_path / "f", day_first=False)[0].time == instant("2026-01-02")
    assert queries(saved(tmp_path / "f", [*rows, ["select 1", "13/02/2026"]]))[0].time == instant("2026-02-01")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is no query history"),
        ("a,b\n1,2\n", "needs a column for the SQL"),
        ('{"a": 1}\n', "needs a column for the SQL"),
        ("query,end\nselect 1,soon\n", "line 2: 'soon' is not a time"),
        ("query,end\nselect 1\n", "line 2: the query has no time"),
        ("end,query\n2026-03-01,select a, b from t\n", "line 2: there are 3 values for 2 columns"),
        ('end,query\n2026-03-01,"select a', "cut short"),
        ('{"query": "select 1", "end": "2026-03-01"}\n{"query"', "line 2: this is not a JSON object"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "f").write_text(content)
    with pytest.raises(InvalidError, match=cause):
        queries(tmp_path / "f")


def test_bigquery_tells_a_failure_by_its_error_and_redshift_escapes_line_ends(tmp_path):
    done = {"query": "select 1 -- one\\nfrom t", "end_time": "2026-03-01 10:00:00 UTC", "state": "DONE"}
    (tmp_path / "f").write_text("\n".join(map(json.dumps, (done, done | {"error_result": {"reason": "invalidQuery"}}))))
    assert len(queries(tmp_path / "f", "bigquery")) == 1
    assert queries(tmp_path / "f", "redshift")[0].text == "select 1 -- one\nfrom t"


@pytest.mark.parametrize(
    ("code", "needed"),
    [
        ("select t.a, x.b * 2 as c from t join u x on true", "t.a u.b"),
        ("select count(*) from t, lateral (select 1) s, u where c > 0", "t.c u.c"),
        ("select * from (t join (select a from u) s on true)", "t.a t.b t.c u.a"),
        ("select distinct on (1) * from only t", "t.a t.b t.c"),
        ("select 1 from t where exists (select * from u where u.a = 1) for update of t", "u.a"),
        ("select to_json(x) from u as x", "u.a u.b u.c"),
        ("select p from t x (p, q)", "t.a t.b t.c"),
        ("select 1 from t natural join u", "t.a t.b t.c u.a u.b u.c"),
        ("select extract(day from a), b is distinct from c from t", "t.a t.b t.c"),
        ("insert into t values (1)", "t.a t.b t.c"),
        ("insert into t (a) values (1); copy u (b) to stdout", "t.a u.b"),
        ("update t set a = 1 returning *", "t.a t.b t.c"),
        ("delete from t using u where u.a = t.b", "t.b u.a"),
        ("merge into t using u on u.a = 1 when not matched then insert values (1)", "t.a t.b t.c u.a"),
        ("table u", "u.a u.b u.c"),
        ("declare r t%rowtype; n u.a%type; begin return (r).b; end", "t.b u.a"),
        ("select 'a', \"A\" /* b */ from t", ""),
    ],
)
def test_the_columns_that_code_names(code, needed):
    tables = {(name,): [Table(Name("", name), columns=("a", "b", "c"))] for name in "tu"}
    found = Needs(statements_of(code), lambda parts: tables.get(parts, [])).columns
    assert sorted(f"{table.name.name}.{column}" for table in found for column in found[table]) == needed.split()
