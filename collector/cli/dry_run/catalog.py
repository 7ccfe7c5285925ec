"""Answers a script's questions about tables: from what earlier scripts wrote, and else from Upriver."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from collector.cli.dry_run.schemas import spark_schema
from collector.client import Client
from model.datasets.names import OBJECT_STORES, Name, above_date_folders, is_path, locate, plain, plain_namespace
from model.datasets.table_names import dialect_of, full_names
from model.errors import NotFoundError

_URI = re.compile(r"(?:([A-Za-z][\w+.-]+):)?(?://([^/]*))?(.*)", re.DOTALL)
_JDBC = re.compile(r"jdbc:(\w+):(?:thin:[^@]*@(?://)?|//(?:[^/?;]*@)?)([^/?;]*)(?:/([^?;]*))?(.*)", re.DOTALL)
_DATABASE = re.compile(r"[?&;](?:database|databaseName|db)=([^&;]+)", re.IGNORECASE)
_SCHEMA = re.compile(r"[?&;](?:currentSchema|schema)=([^&;,]+)", re.IGNORECASE)
# Where a path without a scheme may be, if it is not on the local disk.
_DEFAULT_FILE_SYSTEMS = ("hdfs", "dbfs", "viewfs")
CANDIDATES = 1000


@dataclass(frozen=True)
class Table:
    """`problem` is why its schema is missing or in doubt."""

    name: Name
    exists: bool = False
    schema: dict[str, Any] | None = None
    partitioned_by: list[str] = field(default_factory=list)
    problem: str | None = None


class Known:
    """What Upriver knows, asked once for both passes."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._page, self._search = cache(self._fetch_page), cache(self._fetch_search)

    def table(self, asked: dict[str, Any]) -> tuple[Table, Name]:
        """With the name to use in events, which for a path has its partition's folders."""
        if "path" in asked:
            return self._at_path(asked["path"])
        table = self._over_jdbc(asked["url"], asked["name"]) if "url" in asked else self._in_catalog(**asked)
        return table, table.name

    def _at_path(self, path: str) -> tuple[Table, Name]:
        name = _name_of_path(path)
        dataset = plain(name)
        for each in (dataset, *(above_date_folders(dataset) or ())[:1]):
            if page := self._page(each):
                return self._described(page), name
        elsewhere = [
            each
            for each in self._named(dataset.name if path.startswith("/") else None)
            if each.namespace.startswith(_DEFAULT_FILE_SYSTEMS)
        ]
        table = self._one_of(elsewhere, dataset)
        return table, Name(table.name.namespace if table.exists else name.namespace, name.name)

    def _over_jdbc(self, url: str, typed: str) -> Table:
        parts = tuple(part.strip('"`[]') for part in typed.strip().split("."))
        if not (server := _JDBC.fullmatch(url)):
            namespace, database, schema = url.removeprefix("jdbc:").partition(";")[0].partition("?")[0], None, None
        else:
            namespace = plain_namespace(f"{server[1]}://{server[2]}")
            database = server[3] or ((given := _DATABASE.search(server[4])) and given[1]) or None
            schema = (given := _SCHEMA.search(server[4])) and given[1]
        # The listener joins the URL's database and the name as typed. Other producers give the schema too.
        as_listener = ".".join([database, *parts] if database and len(parts) < 3 else parts)
        within = f"{database}.{schema}" if database and schema else database
        for name in dict.fromkeys([as_listener, *full_names(parts, within, None, namespace)]):
            found = [each for each in self._named(name) if each.namespace.partition(";")[0] == namespace]
            if found:
                return self._one_of([each for each in found if each.name == name] or found, found[0])
        return self._one_of([], Name(namespace, as_listener))

    def _in_catalog(self, catalog: str, name: str, warehouse: str) -> Table:
        spellings = [f"{catalog}.{name}".lower(), name, f"table/{name.replace('.', '/')}"]
        found = [each for spelling in spellings for each in self._named(spelling) if _is_in_a_catalog(each)]
        home = plain_namespace(warehouse if ":" in warehouse else f"file:{warehouse}") if warehouse else catalog
        found = (
            [each for each in found if each.namespace == home]
            or [each for each in found if each.name.lower() == spellings[0]]
            or found
        )
        return self._one_of(found, Name(home, name))

    def _one_of(self, names: list[Name], otherwise: Name) -> Table:
        pages = {(page["namespace"], page["name"]): page for page in map(self._page, names) if page}
        candidates = [page for page in pages.values() if not page["environment"]] or list(pages.values())
        candidates = [page for page in candidates if not page["dropped"]] or candidates
        if not candidates:
            return Table(otherwise, problem=_unknown(otherwise))
        table = self._described(candidates[0])
        if len(candidates) == 1:
            return table
        places = " and ".join(sorted(page["namespace"] for page in candidates))
        problem = f"{otherwise.name} is known in {places}; mark all but one with `upriver edit environment`"
        return replace(table, problem=problem)

    def _described(self, page: dict[str, Any]) -> Table:
        name, columns = Name(page["namespace"], page["name"]), [each for each in page["columns"] if each["inSchema"]]
        if page["dropped"] or not columns:
            return Table(name, not page["dropped"], problem=_unknown(name))
        schema, untyped = spark_schema(columns)
        problem = (
            f"Upriver knows no Spark type for {', '.join(untyped)} of {name.name}; let a Spark job that reads it report"
        )
        return Table(name, True, schema, page["partitionedBy"], problem if untyped else None)

    def _named(self, name: str | None) -> Iterator[Name]:
        for item in self._search(name) if name else ():
            spellings = (Name(each["namespace"], each["name"]) for each in (item, *item["aliases"]))
            yield from (each for each in spellings if each.name.lower() == str(name).lower())

    def _fetch_search(self, name: str) -> list[dict[str, Any]]:
        page = self._client.get("/datasets", q=name, limit=CANDIDATES)
        items: list[dict[str, Any]] = page["items"]
        while page["next"]:
            page = self._client.get("/datasets", q=name, limit=CANDIDATES, cursor=page["next"])
            items += page["items"]
        return items

    def _fetch_page(self, name: Name) -> dict[str, Any] | None:
        try:
            return dict(self._client.get("/dataset", namespace=name.namespace, name=name.name))
        except NotFoundError:
            return None


def _unknown(name: Name) -> str:
    return (
        f"Upriver knows no columns of {name.name} in {name.namespace}; give the job production's paths and arguments, "
        "or put the script that writes it earlier"
    )


def _is_in_a_catalog(name: Name) -> bool:
    """A table of a database is reached by JDBC, and never by its name alone."""
    scheme = name.namespace.partition(":")[0]
    databases = (
        "postgres",
        "mysql",
        "mssql",
        "oracle",
        "snowflake",
        "redshift",
        "bigquery",
        "duckdb",
        "clickhouse",
        "h2",
    )
    return scheme not in databases and not (is_path(name) and "/" in name.name and not name.name.startswith("table/"))


def _name_of_path(path: str) -> Name:
    scheme, host, rest = _URI.fullmatch(path).groups()  # type: ignore[union-attr]
    rest = re.sub("/+", "/", rest).rstrip("/") or "/"
    # A password may stand before the host, and in Azure a container does.
    namespace = plain_namespace(f"{scheme}://{re.sub(r'^[^@]*:[^@]*@', '', host)}" if host else scheme or "file")
    return Name(namespace, rest.lstrip("/") or "/" if namespace.partition(":")[0] in OBJECT_STORES else rest)


def as_spark_sql(query: str, url: str) -> str | None:
    """A database's query in Spark's dialect, which is enough to find its tables, columns and types."""
    import sqlglot  # Imported on first use, as all of SQLGlot is.

    try:
        return sqlglot.transpile(query, dialect_of(url.split(":")[1] if ":" in url else None, []), "spark")[0]
    except sqlglot.errors.SqlglotError:
        return None


class Catalog:
    """The tables as one pass has left them so far."""

    def __init__(self, known: Known) -> None:
        self._known = known
        self._written: dict[Name, Table] = {}
        self._folders: dict[Name, dict[str, Any]] = {}

    def copy(self) -> "Catalog":
        copy = Catalog(self._known)
        copy._written, copy._folders = dict(self._written), dict(self._folders)
        return copy

    def link(self, asked: dict[str, Any], folder: dict[str, Any]) -> None:
        self._folders[self._known.table(asked)[0].name] = folder

    def answer(self, asked: dict[str, Any]) -> dict[str, Any]:
        table, name = self._table(asked)
        return {
            "dataset": name._asdict(),
            "exists": table.exists,
            "schema": table.schema,
            "partitionedBy": table.partitioned_by,
            "problem": table.problem,
        }

    def remember(self, asked: dict[str, Any], schema: dict[str, Any] | None, partitioned_by: list[str]) -> None:
        """A write into a partition's folder leaves the columns of that folder in the table."""
        table, name = self._table(asked)
        folders = re.findall(r"([^/=]+)=", locate(name)[1] or "")
        if schema and folders:
            earlier = {each["name"]: each for each in (table.schema or {"fields": []})["fields"]}
            texts = spark_schema([{"name": each, "type": "string"} for each in folders])[0]["fields"]
            added = [
                earlier.get(each["name"], each)
                for each in texts
                if each["name"] not in [f["name"] for f in schema["fields"]]
            ]
            schema = schema | {"fields": [*schema["fields"], *added]}
        problem = None if schema else f"{table.name.name} is dropped before this read; write it first"
        self._written[table.name] = Table(table.name, bool(schema), schema, [*folders, *partitioned_by], problem)

    def _table(self, asked: dict[str, Any]) -> tuple[Table, Name]:
        table, name = self._known.table(asked)
        if folder := self._folders.get(table.name):
            table, name = self._known.table(folder)
        return self._written.get(table.name, table), name
