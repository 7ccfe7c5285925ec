"""Whatever the check does not report must be the same when a database runs both queries."""

import os
import sqlite3
from collections import Counter
from contextlib import closing
from random import Random

import pytest

from tests.support.random_sql import COLUMNS, TABLES, database, edited, generated
from tests.support.warehouse import Warehouse

QUERIES = int(os.environ.get("QUERIES", "80"))
EDITS = 20
# Longer queries join so many tables that SQLite takes minutes.
LONGEST = 600

pytestmark = pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 39), reason="older SQLite has no FULL JOIN")


def results(sql, columns=COLUMNS):
    """From several databases. None if an edit has moved a name to where it means nothing."""
    found = []
    for seed in range(6):
        with closing(database(Random(seed))) as connection:
            try:
                found.append(Counter(connection.execute(f"SELECT {', '.join(('1', *columns))} FROM ({sql})")))
            except sqlite3.OperationalError:
                return None
    return found


def edits_that_matter():
    for seed in range(QUERIES):
        random = Random(seed)
        query = generated(random, depth=random.choice((3, 4, 5)))
        if len(before := str(query)) <= LONGEST and (expected := results(before)):
            for after in sorted({str(edited(random, query)) for _ in range(EDITS)}):
                if len(after) <= LONGEST and results(after) not in (None, expected):
                    yield before, after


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
