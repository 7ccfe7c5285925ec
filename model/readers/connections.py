"""A dashboard tool's connection to a database, and the names that OpenLineage has for the tables behind it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import parse_qs, unquote

from model.datasets.mapping import Table
from model.datasets.names import Name, plain_namespace
from model.datasets.table_names import dialect_of

# The columns that a table is known to have, in lower case.
Columns = Callable[[Name], Collection[str]]

_URI = re.compile(r"(\w+)[\w+]*://(?:[^/]*@)?([^/?]*)(?:/([^?]*))?(?:\?(.*))?", re.DOTALL)
_SCHEMES = {"clickhousedb": "clickhouse", "mariadb": "mysql", "cockroachdb": "postgres", "timescaledb": "postgres"}
# In these, a table's name is that of its database and its own.
_WITHOUT_SCHEMAS = ("mysql", "clickhouse", "hive", "impala", "teradata", "sqlite", "druid", "crate")
_DEFAULT_SCHEMAS = {"postgres": "public", "redshift": "public", "snowflake": "public", "mssql": "dbo", "duckdb": "main"}
_FOLDS_TO_LOWER_CASE = ("postgres", "redshift", "trino", "presto", "awsathena", "databricks", "hive")


class Address(NamedTuple):
    """`catalog` and `schema` are those in which a bare name is looked for."""

    namespace: str
    catalog: str | None = None
    schema: str | None = None


def scheme_of(engine: str) -> str:
    return plain_namespace(f"{_SCHEMES.get(engine, engine)}://").partition(":")[0]


def address_of(uri: str) -> Address | None:
    """From SQLAlchemy's spelling. None if that does not tell where the database is."""
    if not (parts := _URI.fullmatch(uri)):
        return None
    scheme, path = scheme_of(parts[1]), unquote(parts[3] or "")
    options = {name: values[0] for name, values in parse_qs(parts[4] or "").items()}
    first, second = (*path.split("/"), "")[:2]
    host = parts[2] or options.get("host", "")
    if scheme == "bigquery":
        return Address(scheme, host or None, first or None)
    if scheme in ("duckdb", "sqlite"):
        return Address(f"{scheme}://{path}", PurePosixPath(path).stem if scheme == "duckdb" else None)
    if not host or host.startswith("/"):
        return None
    if scheme == "databricks":
        return Address(f"{scheme}://{host.partition(':')[0]}", options.get("catalog"), options.get("schema") or first)
    if scheme == "awsathena":
        return Address(f"{scheme}://{host.partition(':')[0]}", options.get("catalog_name", "awsdatacatalog"), first)
    port = f":{options['port']}" if "port" in options and ":" not in host else ""
    namespace = plain_namespace(f"{scheme}://{host}{port}")
    if scheme in _WITHOUT_SCHEMAS:
        return Address(namespace, None, first or None)
    searched = re.search(r"search_path=([^,\s]+)", options.get("options", ""))
    schema = second or (searched[1] if searched else None)
    return Address(namespace, first or options.get("service_name") or options.get("dbname"), schema)


class Connection:
    """`known` are the tables of its namespace that the collector or the tool knows of."""

    def __init__(self, engine: str, address: Address, known: Iterable[str], columns_of: Columns = lambda _: ()) -> None:
        self._scheme, self.columns_of = scheme_of(engine), columns_of
        self.namespace, self._catalog, self._schema = address
        self.dialect = dialect_of(None, [Table(Name(self._scheme, ""))])
        self._by_last_part: dict[str, list[str]] = defaultdict(list)
        for name in sorted(set(known)):
            self._by_last_part[name.rpartition(".")[2].lower()].append(name)

    def within(self, catalog: str | None, schema: str | None) -> "Connection":
        other = copy(self)
        other._catalog, other._schema = catalog or self._catalog, schema or self._schema
        return other

    def stored(self, table: str) -> Name:
        """One whose name is spelled as the database stores it."""
        return self._named([table], fold=False)

    def typed(self, parts: Sequence[str]) -> Name:
        """One that SQL names, in any case."""
        return self._named(parts, fold=self._scheme in _FOLDS_TO_LOWER_CASE)

    def _named(self, parts: Sequence[str], *, fold: bool) -> Name:
        namesakes = self._by_last_part.get(parts[-1].lower(), [])
        exact = self._in_full(parts)
        folded = self._in_full([part.lower() for part in parts]) if fold else exact
        fitting = [name for name in (exact, folded) if name in namesakes]
        if fold or self._scheme == "snowflake":
            fitting += (name for name in namesakes if name.lower() == exact.lower())
        # Without a schema, the login's own search path decides, and without a catalog its default.
        if not fitting and len(parts) == 1 and not self._schema:
            inside = [name for name in namesakes if name.lower().startswith((self._catalog or "").lower())]
            fitting = inside if len(inside) == 1 else []
        return Name(self.namespace, next(iter(fitting), folded))

    def _in_full(self, parts: Sequence[str]) -> str:
        above = [self._schema or _DEFAULT_SCHEMAS.get(self._scheme)]
        above = above if self._scheme in _WITHOUT_SCHEMAS else [self._catalog, *above]
        return ".".join(filter(None, [*above[: max(0, len(above) + 1 - len(parts))], *parts]))

    def called(self, words: Iterable[str]) -> set[Name]:
        """The known tables of this catalog that have one of these as their own name."""
        return self._here(name for word in words for name in self._by_last_part.get(word.lower(), ()))

    def like(self, pattern: re.Pattern[str]) -> set[Name]:
        return self.called(filter(pattern.fullmatch, self._by_last_part))

    def _here(self, names: Iterable[str]) -> set[Name]:
        start = f"{self._catalog}.".lower() if self._catalog else ""
        return {Name(self.namespace, name) for name in names if name.lower().startswith(start)}
