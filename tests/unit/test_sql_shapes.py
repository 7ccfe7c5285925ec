"""SQL that differs only in its dates, times and ids is analysed once, and each run still gets its own answer."""

import re
from pathlib import Path

import pytest
import yaml

from model import sql
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.datasets.table_names import table_among
from model.errors import InvalidError
from model.sql.cached import analysed, plain_mode

CASES = yaml.safe_load((Path(__file__).parents[1] / "data/sql_cases.yaml").read_text())
TABLES = [Table(Name("db", "raw"), columns=("id", "v", "dt")), Table(Name("db", "sales"))]
STAMPS = [
    ("2026-03-01", "2027-11-30"),
    ("20260301", "20271130"),
    ("2026/03/01", "2027/11/30"),
    ("2026-03-01 07:15:00.123456", "2027-11-30 23:59:59.999999"),
    ("2026-03-01T07:15:00Z", "2027-11-30T23:59:59Z"),
    ("1772323200", "1827532800"),
    ("0b9f6a3e-1c2d-4e5f-8a7b-9c0d1e2f3a4b", "ffffffff-1c2d-4e5f-8a7b-000000000001"),
]
SHAPES = [
    "INSERT OVERWRITE sales PARTITION (dt) SELECT id, v, '@' AS dt FROM raw WHERE dt = '@'",
    "INSERT INTO sales SELECT id, concat(v, '@') AS v, '@' AS dt FROM raw WHERE dt BETWEEN '2020-01-01' AND '@'",
    "-- run @\nDELETE FROM sales WHERE dt IN ('@', '2020-01-01'); INSERT INTO sales SELECT * FROM raw WHERE dt < '@'",
    "INSERT INTO sales SELECT v AS `@` FROM raw",
]


def afresh(query, dialect="spark", tables=TABLES):
    try:
        return sql.analyse(query, dialect, lambda parts: table_among(tables, parts))
    except InvalidError as error:
        return str(error)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("first", "later"), STAMPS)
def test_a_later_run_has_its_own_values_without_being_analysed(shape, first, later, monkeypatch):
    one, other = shape.replace("@", first), shape.replace("@", later)
    expected = afresh(other), sql.plain_mode(other, "spark")
    assert (analysed(one, "spark", TABLES), plain_mode(one, "spark")) == (afresh(one), sql.plain_mode(one, "spark"))

    monkeypatch.setattr("model.sql.parsing.parse", None)
    assert (analysed(other, "spark", TABLES), plain_mode(other, "spark")) == expected


@pytest.mark.parametrize("day", [stamp for pair in STAMPS for stamp in pair])
def test_each_run_names_its_own_partition(day):
    query = f"INSERT OVERWRITE sales PARTITION (dt = '{day}') SELECT id, v FROM raw"
    assert analysed(query, "spark", TABLES) == afresh(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM raw WHERE dt = '2026-03-01' UNION ALL SELECT * FROM raw WHERE dt = '2026-03-01'",
        "SELECT * FROM raw WHERE dt = '2026-03-01' UNION ALL SELECT * FROM raw WHERE dt = '2026-03-02'",
        "SELECT * FROM raw WHERE dt > '1901-01-02' AND v = 'in 1901' AND dt < '2026-03-01'",
        "SELECT * FROM `2026-03-01` JOIN day_20260301 USING (id)",
        "SET day=20260301; INSERT INTO sales SELECT * FROM day_${day} WHERE dt = '20260301'",
        "INSERT INTO sales SELECT * FROM parquet.`s3://lake/raw/2026/03/01` JOIN csv.`s3://b/dt=2026-03-01` USING (id)",
        "SELECT FROM WHERE '2026-03-01' (",
        *(f"CALL refresh('{'x' * pad}', '2026-03-01')" for pad in range(56, 64)),
        *(f"SELECT concat(v, '{'x' * pad}', '2026-03-01') AS v FROM raw" for pad in range(974, 986)),
    ],
    ids=lambda query: f"{query[:40]}{len(query)}",
)
@pytest.mark.parametrize("dated", [[], [Table(Name("db", n), columns=("id",)) for n in ("2026-03-01", "day_20260301")]])
def test_stamps_that_repeat_are_cut_off_or_are_names(query, dated):
    assert analysed(query, "spark", TABLES + dated) == afresh(query, tables=TABLES + dated)


def test_every_case_means_the_same_with_dates_for_its_strings():
    for case in CASES.values():
        query, dialect = re.sub(r"'[\w -]*'", "'2026-03-01'", case["sql"]), case.get("dialect", "spark")
        assert analysed(query, dialect, TABLES) == afresh(query, dialect), query
