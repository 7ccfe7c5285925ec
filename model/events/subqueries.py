"""Spark can report a JDBC subquery as a table, as in `shop.(select id from clients) q`. It is a read of `clients`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from model import sql
from model.datasets.mapping import Flow, Table, distinct
from model.datasets.names import Name, plain
from model.datasets.table_names import dialect_of, seemingly_read
from model.errors import InvalidError
from model.events.column_lineage import Lineage

_SUBQUERY = re.compile(r"((?:[^\s()]+\.)?)(\(\s*\(*\s*(?:select|with)\b.*\))[^()]*", re.IGNORECASE | re.DOTALL)
# Where a name of two parts already begins with its database.
_WITHOUT_SCHEMAS = ("mysql:", "mariadb:", "clickhouse:", "oceanbase:", "teradata:")


def tables_behind(name: Name) -> tuple[Name, ...]:
    """Empty for a name that is no subquery. Of one that does not parse, they are what follows FROM and JOIN."""
    return query.sources if "(" in name.name and (query := _query(name)) else ()


def through_subqueries(lineage: Lineage) -> Lineage:
    queries = {source: query for source in lineage.sources if "(" in source.name and (query := _query(source))}
    if not queries:
        return lineage
    flows = [flow for query in queries.values() for flow in query.flows if flow.column is None]
    for flow in lineage.flows:
        flows += _behind(flow, queries[flow.source]) if flow.source in queries else [flow]
    sources = lineage.sources.difference(queries).union(*(query.sources for query in queries.values()))
    return Lineage(sources, distinct(flows), lineage.literals)


def _behind(outer: Flow, query: sql.Statement) -> Iterator[Flow]:
    wanted = outer.source_column.lower()
    for inner in query.flows:
        if inner.column and inner.column.lower() == wanted:
            stronger = inner if outer.type != "INDIRECT" and inner.subtypes != ("IDENTITY",) else outer
            masked = stronger.type != "INDIRECT" and (inner.masked or outer.masked)
            yield replace(
                stronger, source=inner.source, source_column=inner.source_column, column=outer.column, masked=masked
            )
    # The rest came through a `*`.
    if wanted not in map(str.lower, query.columns) and len(query.sources) == 1 and query.is_whole:
        yield replace(outer, source=query.sources[0])


@lru_cache(maxsize=1024)
def _query(name: Name) -> sql.Statement | None:
    if not (match := _SUBQUERY.fullmatch(name.name)):
        return None

    def table(parts: tuple[str, ...]) -> Table:
        qualified = len(parts) >= (2 if name.namespace.startswith(_WITHOUT_SCHEMAS) else 3)
        return Table(plain(Name(name.namespace, ("" if qualified else match[1]) + ".".join(parts))))

    try:
        statements = sql.analyse(match[2][1:-1], dialect_of(None, [Table(name)]), table)
    except InvalidError as error:
        named = {table(parts).name for parts in seemingly_read(match[2])}
        statements = [sql.Statement(None, "unknown", sources=tuple(sorted(named)), unfollowed=(str(error),))]
    return statements[0] if len(statements) == 1 and statements[0].sources else None
