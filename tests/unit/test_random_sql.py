"""Whatever lineage or the check calls unaffected must stay the same when a database runs the query."""

import os
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import product
from random import Random

import pytest

from model.datasets.mapping import Reason, Table
from model.datasets.names import Name
from model.sql import analyse
from tests.support.random_sql import COLUMNS, TABLES, database, edited, generated
from tests.support.warehouse import Warehouse

QUERIES = int(os.environ.get("QUERIES", "80"))
EDITS = 20
# Longer queries join so many tables that SQLite takes minutes.
LONGEST = 600

pytestmark = pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 39), reason="older SQLite has no FULL JOIN")


def results(sql, columns=COLUMNS, change=""):
    """From several databases. None if an edit has moved a name to where it means nothing."""
    found = []
    for seed in range(6):
        with closing(database(Random(seed))) as connection:
            connection.execute(change)
            try:
                found.append(Counter(connection.execute(f"SELECT {', '.join(('1', *columns))} FROM ({sql})")))
            except sqlite3.OperationalError:
                return None
    return found


def queries():
    for seed in range(QUERIES):
        random = Random(seed)
        query = generated(random, depth=random.choice((3, 4, 5)))
        if len(str(query)) <= LONGEST and results(str(query)):
            yield query, random


def edits_that_matter():
    for query, random in queries():
        expected = results(str(query))
        for after in sorted({str(edited(random, query)) for _ in range(EDITS)}):
            if len(after) <= LONGEST and results(after) not in (None, expected):
                yield str(query), after


def may_reach(statement, table, column):
    """The columns that a stored one may change, with None for all of them."""
    flows = (flow.column for flow in statement.flows if (flow.source.name, flow.source_column) == (table, column))
    gaps = (gap.column for gap in statement.gaps if gap.reason != Reason.LITERAL)
    return {*flows, *(name if name in COLUMNS else None for name in gaps)}


@pytest.mark.parametrize("schema", [COLUMNS, ()], ids=["known schemas", "unknown schemas"])
def test_lineage_misses_no_dependency_that_sqlite_shows(schema):
    compared = 0
    for query, _ in queries():
        (statement,) = analyse(sql := str(query), "sqlite", lambda parts: Table(Name("db", parts[-1]), columns=schema))
        for table, column in product(TABLES, COLUMNS):
            if None not in (reached := may_reach(statement, table, column)):
                others = [each for each in COLUMNS if each not in reached]
                change = f"UPDATE {table} SET {column} = iif(rowid % 2, coalesce({column} + 1, 0), nullif(1, {column}))"
                assert results(sql, others, change) == results(sql, others), f"{table}.{column}\n{sql}"
                compared += 1
    assert compared > QUERIES


def test_the_check_misses_no_difference_that_sqlite_shows():
    compared = 0
    for before, after in edits_that_matter():
        findings = Warehouse({"t": before}, "sqlite", columns=dict.fromkeys((*TABLES, "main.p"), COLUMNS)).check(after)
        reported = {difference.node[1] for difference in findings.differences}
        if None not in reported and not findings.doubts:
            unreported = [column for column in COLUMNS if column not in reported]
            assert results(after, unreported) == results(before, unreported), f"{before}\n{after}"
            compared += 1
    assert compared > QUERIES / 2
