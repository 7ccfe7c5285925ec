"""Reads the catalog of a Postgres database, in one read-only transaction. It reads no table's rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import msgspec
import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row, tuple_row

from model.errors import InvalidError, UpriverError
from model.readers.drops import Thing, obstacles
from model.readers.postgres import Catalog, Dependent, Function, Recorded, Relation, Trigger, Unseen

T = TypeVar("T")
Connection = psycopg.Connection[dict[str, Any]]

# With no search path, Postgres gives every name with its schema.
# The catalogs' statistics are often stale, and a scan of one for each table would take minutes.
_SETTINGS = """
    SET LOCAL search_path = ''; SET LOCAL standard_conforming_strings = on; SET LOCAL lock_timeout = '30s';
    SET LOCAL jit = off; SET LOCAL enable_seqscan = off"""
# Marks the queries whose CTEs could be taken for tables, when the next scan finds them recorded.
_OWN = "/* upriver scan */"
_USERS_OWN = f"""
    {_OWN} relations AS (
        SELECT c.*, n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND n.nspname !~ '^(pg_|information_schema$)'
            AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')),
    columns AS NOT MATERIALIZED (SELECT * FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped)"""
_KEY_COLUMNS = """(
    SELECT json_agg((SELECT attname FROM columns WHERE (attrelid, attnum) = ({1}, number)) ORDER BY place)
    FROM unnest({0}) WITH ORDINALITY AS key (number, place))"""
_RELATIONS = f"""
    WITH {_USERS_OWN}
    SELECT c.oid, coalesce(pg_partition_root(c.oid)::oid, c.oid) AS root, nspname AS schema, relname AS name,
        relkind AS kind, obj_description(c.oid, 'pg_class') AS comment,
        CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid, true) END AS definition,
        ARRAY(SELECT json_build_object('name', attname, 'type', format_type(atttypid, atttypmod),
                  'comment', col_description(c.oid, attnum), 'inherited', attinhcount > 0,
                  'generated', attgenerated <> '')
              FROM columns WHERE attrelid = c.oid AND NOT relispartition ORDER BY attnum) AS columns,
        ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno) AS parents,
        ARRAY(SELECT json_strip_nulls(json_build_object('name', conname,
                  'type', CASE contype WHEN 'p' THEN 'primary' WHEN 'f' THEN 'foreign' ELSE 'unique' END,
                  'columns', {_KEY_COLUMNS.format("conkey", "conrelid")},
                  'references', nullif(confrelid, 0)::regclass::text,
                  'referencedColumns', {_KEY_COLUMNS.format("confkey", "confrelid")}))
              FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('p', 'u', 'f') AND conparentid = 0
              ORDER BY conname) AS keys
    FROM relations c ORDER BY nspname, relname"""
# The numbers below 16384 are those of Postgres's own things.
_DEPENDENCIES = """
    SELECT classid, objid, objsubid, refclassid, refobjid, refobjsubid, deptype
    FROM pg_depend WHERE refobjid >= 16384"""
_DEPENDENTS = f"""
    WITH {_USERS_OWN},
    found AS (
        SELECT CASE WHEN k.contype = 'f' THEN 'foreign key' ELSE named.type END AS type, named.identity,
            (SELECT ev_class FROM pg_rewrite WHERE (classid, objid, '_RETURN') = (tableoid, oid, rulename)) AS view,
            relation, number, is_part
        FROM unnest(%s::oid[], %s::oid[], %s::int[], %s::oid[], %s::int[], %s::bool[])
            AS obstacle (classid, objid, objsubid, relation, number, is_part)
        LEFT JOIN LATERAL (
            SELECT contype, conparentid FROM pg_constraint WHERE (classid, objid) = (tableoid, oid) LIMIT 1) k ON true,
            pg_identify_object(classid, objid, objsubid) named
        WHERE coalesce(k.conparentid, 0) = 0 AND named.identity !~ 'pg_temp'
        UNION ALL
        SELECT 'partition key', 'of ' || objid::regclass, NULL, objid, objsubid, true FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objsubid > 0 AND (refobjid, refobjsubid, deptype) = (objid, 0, 'i')
        UNION ALL
        SELECT 'type', 'of ' || r.oid::regclass, NULL, r.oid, attnum, true
        FROM relations r JOIN columns ON attrelid = r.oid WHERE reloftype <> 0)
    SELECT type, identity, view, relation, bool_and(is_part) AS is_part, array_remove(array_agg(DISTINCT (
        SELECT attname::text FROM columns WHERE (attrelid, attnum) = (relation, number))), NULL) AS columns
    FROM found GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 4"""
_ROWS_AMONG = """ARRAY(
    SELECT (SELECT max(typrelid) FROM pg_type WHERE oid = ANY (ARRAY[t.oid, t.typelem, t.typbasetype]))
    FROM pg_type t WHERE t.oid = ANY ({}))"""
_OUTPUTS = "ARRAY(SELECT type FROM unnest(proallargtypes, proargmodes) AS given (type, mode) WHERE mode <> 'i')"
# A BEGIN ATOMIC body has no source, and Postgres knows what it depends on.
_FUNCTIONS = f"""
    SELECT p.oid, named.type, named.identity, proname AS name, lanname AS language, prosrc AS body,
        pg_get_functiondef(p.oid) AS definition,
        (SELECT substr(setting, 13) FROM unnest(proconfig) setting WHERE setting LIKE 'search_path=%') AS search_path,
        {_ROWS_AMONG.format("proargtypes")} AS takes, {_ROWS_AMONG.format(f"prorettype || {_OUTPUTS}")} AS returns
    FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang,
        pg_identify_object('pg_proc'::regclass, p.oid, 0) named
    WHERE nspname !~ '^(pg_|information_schema$)' AND lanname NOT IN ('c', 'internal')
        AND p.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype = 'e')
    ORDER BY named.identity"""
_TRIGGERS = """
    SELECT named.identity, tgrelid AS relation, tgfoid AS function, tgargs AS arguments,
        array_remove(ARRAY[tgoldtable, tgnewtable]::text[], NULL) AS transition_tables
    FROM pg_trigger t, pg_identify_object('pg_trigger'::regclass, t.oid, 0) named
    WHERE NOT tgisinternal
        AND t.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_trigger'::regclass AND deptype = 'P')
    ORDER BY 1"""
_EXTENSION = """
    SELECT nspname FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'pg_stat_statements'"""
_HERE = "dbid = (SELECT oid FROM pg_database WHERE datname = current_database())"
_RECORDED = f"""
    SELECT query, pg_get_userbyid(userid) AS user, calls FROM {{}}.pg_stat_statements
    WHERE {_HERE} AND queryid IS NOT NULL AND query NOT LIKE '%{_OWN}%' AND calls > 0"""
_UNSEEN = f"""
    WITH {_USERS_OWN}
    SELECT rolname AS user, count(*), ARRAY(
        SELECT r.oid FROM relations r
        WHERE has_any_column_privilege(userid, r.oid, 'SELECT, INSERT, UPDATE') ORDER BY 1) AS relations
    FROM {{}}.pg_stat_statements JOIN pg_roles u ON u.oid = userid
    WHERE {_HERE} AND (queryid IS NULL OR query IS NULL) GROUP BY userid, rolname ORDER BY 1"""


class Scanned(NamedTuple):
    """`namespace` is the one that other producers give the server. `lacks` says why no queries were read."""

    catalog: Catalog
    namespace: str
    lacks: str | None


def read_catalog(address: str, *, with_queries: bool) -> Scanned:
    with _connected(address) as connection:
        connection.execute(_SETTINGS)
        triggers = [
            row | {"arguments": row["arguments"].decode(errors="replace").split("\0")[:-1]}
            for row in connection.execute(_TRIGGERS)
        ]
        relations = _rows(connection, _RELATIONS, Relation)
        catalog = Catalog(
            connection.info.dbname,
            relations,
            _dependents(connection, relations),
            _rows(connection, _FUNCTIONS, Function),
            msgspec.convert(triggers, list[Trigger]),
        )
        lacks = _add_queries(connection, catalog) if with_queries else None
        host = "localhost" if (host := connection.info.host).startswith(("/", "@")) else host
        return Scanned(catalog, f"postgres://{f'[{host}]' if ':' in host else host}:{connection.info.port}", lacks)


@contextmanager
def _connected(address: str) -> Iterator[Connection]:
    try:
        given: dict[str, Any] = {"connect_timeout": 10, "application_name": "upriver scan"}
        given |= conninfo_to_dict(address) | {"client_encoding": "UTF8"}
    except psycopg.Error:
        # Its message quotes the address, password and all.
        raise InvalidError("the address is not like postgresql://USER@HOST:PORT/DATABASE") from None
    try:
        with psycopg.connect(**given, row_factory=dict_row, prepare_threshold=None) as connection:
            if connection.info.server_version < 120_000:
                raise UpriverError("a scan needs Postgres 12 or later")
            connection.read_only, connection.isolation_level = True, psycopg.IsolationLevel.REPEATABLE_READ
            yield connection
    except psycopg.Error as error:
        raise UpriverError(f"cannot scan the database: {_reason(error)}") from None


def _reason(error: psycopg.Error) -> str:
    return str(error).strip().partition("\n")[0]


def _rows(connection: Connection, query: str, kind: type[T], schema: str = "") -> list[T]:
    statement = sql.SQL(query).format(sql.Identifier(schema)) if schema else query
    return [msgspec.convert(row, kind) for row in connection.execute(statement)]


def _dependents(connection: Connection, relations: list[Relation]) -> list[Dependent]:
    """A recursive query could find them, but the planner makes minutes of that on a large catalog."""
    rows = connection.cursor(row_factory=tuple_row).execute(_DEPENDENCIES)
    dependencies = ((Thing(*row[:3]), Thing(*row[3:6]), row[6]) for row in rows)
    found = [(*each.thing, *each[1:]) for each in obstacles(dependencies, (each.oid for each in relations))]
    lists = [[row[place] for row in found] for place in range(6)]
    return [msgspec.convert(row, Dependent) for row in connection.execute(_DEPENDENTS, lists)]


def _add_queries(connection: Connection, catalog: Catalog) -> str | None:
    """Returns why there are none."""
    if not (extension := connection.execute(_EXTENSION).fetchone()):
        return "pg_stat_statements is not installed in this database"
    try:
        with connection.transaction():
            catalog.recorded = _rows(connection, _RECORDED, Recorded, extension["nspname"])
            catalog.unseen = _rows(connection, _UNSEEN, Unseen, extension["nspname"])
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.ObjectNotInPrerequisiteState) as error:
        return f"pg_stat_statements cannot be read: {_reason(error)}"
    return None
