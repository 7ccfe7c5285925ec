"""Real databases, to run SQL on small random tables that all have the same columns."""

import sqlite3
from collections import Counter
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from random import Random

import duckdb
import psycopg

from tests.support.postgres import running_postgres

TABLES = ("p", "q", "r", "t")
TYPES = {"a": "integer", "b": "integer", "d": "decimal(6,2)", "s": "text"}
# Few values, so that there are matches, duplicates and nulls.
_NUMBERS = ("0", "1", "1", "2", "2", "3", "NULL")
_VALUES = {"a": _NUMBERS, "b": _NUMBERS, "d": ("1", "1.5", "2", "0", "NULL"), "s": ("'u'", "'u'", "'v'", "'1'", "NULL")}


def database(seed, changed=()):
    """The statements that fill the tables. The `changed` pairs of a table and a column get other values."""
    for table in TABLES:
        size = Random(f"{seed} {table}").choice((0, 1, 3, 4, 5, 5, 6, 7))
        columns = [Random(f"{seed} {table} {c} {(table, c) in changed}").choices(_VALUES[c], k=size) for c in TYPES]
        rows = [f"({', '.join(row)})" for row in zip(*columns, strict=True)]
        yield f"DELETE FROM {table}"
        if rows:
            yield f"INSERT INTO {table} VALUES {', '.join(rows + rows[: seed % 2])}"


class Engine:
    def __init__(self, dialect, connection, error):
        self.dialect, self._connection, self._error = dialect, connection, error
        self._loaded = None
        for table in TABLES:
            connection.execute(f"CREATE TABLE {table} ({', '.join(map(' '.join, TYPES.items()))})")

    def rows(self, sql, seed, changed=()):
        """What a query gives, or what a script leaves in `t`. None if the engine refuses it."""
        if self._loaded != (seed, changed):
            for statement in database(seed, changed):
                self._connection.execute(statement)
        self._loaded = seed, changed
        try:
            cursor = self._after(sql) if ";" in sql else self._connection.execute(sql)
            names = [column[0].lower() for column in cursor.description]
            return [dict(zip(names, map(_plain, row), strict=True)) for row in cursor.fetchall()]
        except self._error:
            return None

    def _after(self, script):
        self._loaded = None
        try:
            for statement in script.split(";"):
                self._connection.execute(statement)
        finally:
            for statement in ("ROLLBACK", "DROP TABLE IF EXISTS w", "RESET TimeZone"):  # As the session's end does.
                with suppress(self._error):
                    self._connection.execute(statement)
        return self._connection.execute("SELECT * FROM t")


def _plain(value):
    return round(float(value), 6) if isinstance(value, float | Decimal) else value


def differ(one, other, columns=TYPES):
    if one is None or other is None:
        return False
    first, second = (Counter(tuple(row[column] for column in columns) for row in rows) for rows in (one, other))
    return first != second


@contextmanager
def in_duckdb():
    # Its optimiser has rewrites of its own, and takes longer than these few rows do.
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("PRAGMA disable_optimizer")
        yield Engine("duckdb", connection, duckdb.Error)


@contextmanager
def in_sqlite():
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        yield Engine("sqlite", connection, sqlite3.Error)


@contextmanager
def in_postgres():
    with running_postgres(statement_timeout="5s") as server, server.connect() as connection:
        yield Engine("postgres", connection, psycopg.Error)
