"""Which dataset a table name in SQL text means."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from model.datasets.mapping import Table
from model.datasets.names import Name, is_path

_DIALECT_OF_SCHEME = {"mssql": "tsql", "awsathena": "athena", "postgresql": "postgres", "sqlserver": "tsql"}
# Where a database holds schemas, the one that a bare name is in, if there is such a default.
_DEFAULT_SCHEMAS = {
    **dict.fromkeys(("postgres", "redshift", "materialize", "risingwave", "snowflake"), ("public",)),
    **dict.fromkeys(("tsql", "fabric"), ("dbo",)),
    **dict.fromkeys(("trino", "presto", "bigquery"), ()),
    "duckdb": ("main",),
}
_READ = re.compile(r"""\b(?:from|join|using)\s+([\w."`\[\]]++)(?!\s*\()""", re.IGNORECASE)


def seemingly_read(text: str) -> set[tuple[str, ...]]:
    """For SQL that does not parse: the names that follow FROM, JOIN and USING, in their parts."""
    return {tuple(re.sub(r'["`\[\]]', "", name).split(".")) for name in _READ.findall(text)}


def dialect_of(declared: str | None, tables: Iterable[Table]) -> str | None:
    """Most producers name no dialect, but the scheme of their datasets does."""
    schemes = [table.name.namespace.partition(":")[0] for table in tables]
    return next(filter(None, map(_dialect_called, filter(None, [declared, *schemes]))), None)


@lru_cache(maxsize=1024)
def _dialect_called(name: str) -> str | None:
    """SQLGlot searches every installed package for a dialect that it does not know, each time that it is asked."""
    # Imported on first use, as all of SQLGlot is.
    from sqlglot.dialects.dialect import Dialect

    dialect = _DIALECT_OF_SCHEME.get(name.lower(), name.lower())
    return dialect if dialect.isalnum() and Dialect.get(dialect) else None


def full_names(parts: tuple[str, ...], database: str | None, dialect: str | None, namespace: str | None) -> list[str]:
    """What a table may be called, the likeliest first. `database` may have two parts, as `crm.public` does."""
    given = database.split(".") if database else []
    names = [[*given[: max(0, len(given) + 1 - len(parts))], *parts], [*given[:1], *parts]]
    schema = _DEFAULT_SCHEMAS.get(dialect_of(dialect, [Table(Name(namespace or "", ""))]) or "")
    if schema is not None and len(given) == 1 and len(parts) < 3:
        names.insert(0, [*given, *(schema if len(parts) == 1 else ()), *parts])
    return [".".join(name) for name in names]


def table_among(tables: Sequence[Table], parts: tuple[str, ...]) -> Table:
    """The only table with a name that ends as the SQL's does, or else a table that is none of them."""
    typed = [part.lower() for part in parts]
    matches = {table: max(_agreement(name, typed) for name in (table.name, *table.aliases)) for table in tables}
    best = max(matches.values(), default=0)
    found = [table for table, agreement in matches.items() if agreement == best]
    return found[0] if best and len(found) == 1 else Table(Name("", ".".join(parts)))


def _agreement(name: Name, typed: list[str]) -> int:
    if is_path(name):
        return 0
    # Glue writes `table/db/name`.
    known = name.name.lower().removeprefix("table/").replace("/", ".").split(".")
    shared = min(len(known), len(typed))
    return 2 * shared + (known == typed) if shared and known[-shared:] == typed[-shared:] else 0
