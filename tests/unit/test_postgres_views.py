"""Postgres knows which columns a view needs. Its own views, made again over copies of its catalog, are the cases."""

from contextlib import suppress

import psycopg
import pytest

from model.datasets.mapping import Table
from model.datasets.names import Name
from model.errors import InvalidError
from model.sql import analyse
from tests.support.postgres import running_postgres

# It notes no dependency on the catalog itself. Columns of some types cannot be copied.
TABLES = """
    SELECT relname::text, array_agg(attname::text ORDER BY attnum) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
    WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind IN ('r', 'v') AND attnum > 0 AND attname <> 'xmin'
        AND format_type(atttypid, NULL) !~ 'anyarray|pg_statistic' GROUP BY 1"""
NEEDED = """
    SELECT relname::text, attname::text FROM pg_depend
    JOIN pg_rewrite r ON r.oid = objid AND classid = 'pg_rewrite'::regclass JOIN pg_class c ON c.oid = refobjid
    JOIN pg_attribute ON attrelid = c.oid AND attnum = refobjsubid
    WHERE ev_class = %s::regclass AND relnamespace = 'copies'::regnamespace"""


@pytest.mark.slow
def test_a_view_uses_just_the_columns_that_postgres_says():
    with running_postgres() as postgres, postgres.connect() as db, postgres.connect() as copies:
        tables, compared = dict(db.execute(TABLES).fetchall()), 0
        copies.execute("CREATE SCHEMA copies; SET search_path = copies, pg_catalog")
        for table, columns in tables.items():
            listed = ", ".join(f'"{column}"' for column in columns)
            copies.execute(f"CREATE TABLE {table} AS SELECT {listed} FROM pg_catalog.{table} LIMIT 0")

        def find_table(parts):
            return Table(Name("db", parts[-1]), columns=tuple(tables.get(parts[-1], ())))

        for number, (sql,) in enumerate(db.execute("SELECT definition FROM pg_views").fetchall()):
            with suppress(psycopg.ProgrammingError, InvalidError):
                copies.execute(f"CREATE VIEW view_{number} AS {sql}")
                [statement] = analyse(sql, "postgres", find_table)
                uses = (use for use in statement.uses if use.table.name in tables)
                found = {(use.table.name, column.partition(".")[0]) for use in uses for column in use.columns}
                assert found == set(db.execute(NEEDED, [f"copies.view_{number}"])), sql
                compared += 1
    assert compared > 130
