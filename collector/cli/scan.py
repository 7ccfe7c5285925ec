"""`upriver scan`."""

from functools import cache
from typing import Annotated, Any

import typer

from collector.cli.client import DEFAULT_URL, Client, Folder, Secret, Url, connected
from collector.cli.findings import Source, known_tables
from collector.cli.terminal import counted, note
from model.datasets.names import Name, plain_namespace
from model.errors import InvalidError
from model.readers.postgres import SCAN, Scan

NAMED = 10


def scan(
    address: Annotated[
        str, typer.Argument(help="postgresql://USER@HOST:PORT/DATABASE. PGPASSWORD or ~/.pgpass may hold the password.")
    ],
    namespace: Annotated[
        str | None, typer.Option(help="The tables' namespace, if other producers do not call it postgres://HOST:PORT.")
    ] = None,
    queries: Annotated[bool, typer.Option(help="Read pg_stat_statements too.")] = True,
    wait: Annotated[bool, typer.Option(help="Return only once the findings are in the graph.")] = True,
    url: Url = DEFAULT_URL,
    token: Secret = None,
    data: Folder = None,
) -> None:
    """Store a Postgres database's tables, and the views, functions, triggers, keys and queries that use them."""
    # Every other command can do without psycopg, which is slow to import.
    from collector.ingest.postgres import read_catalog

    if namespace is not None and not namespace.strip():
        raise InvalidError("a namespace cannot be empty")
    catalog, server, lacks = read_catalog(address, with_queries=queries)
    namespace = plain_namespace(namespace or server)
    with connected(url, token, data) as client:
        source = Source(client, Name(namespace, f"scan of {catalog.database}"), SCAN)
        found = Scan(catalog, namespace, _Stored(client, set(known_tables(client, namespace))))
        findings = found.findings()
        views = sum(bool(relation.definition) for relation in found.tables)
        counts = {"table": len(found.tables) - views, "view": views, "function": len(catalog.functions)}
        counts |= {"trigger": len(catalog.triggers), "query shape": found.shapes}
        print(f"{catalog.database} in {namespace}: {', '.join(counted(n, noun) for noun, n in counts.items())}")
        if lacks:
            note(f"No queries were read, so what only they use is not known: {lacks}.")
        if hidden := sum(unseen.count for unseen in catalog.unseen):
            users = ", ".join(unseen.user for unseen in catalog.unseen[:NAMED])
            note(
                f"This login is not allowed to see {counted(hidden, 'recorded statement')}, of {users}. "
                "Grant it pg_read_all_stats."
            )
        if found.unplaced:
            more = f" and {len(found.unplaced) - NAMED:,} more" if found.unplaced[NAMED:] else ""
            note(f"These build their SQL and name no table in it: {', '.join(found.unplaced[:NAMED])}{more}")
        if ended := source.send(findings, wait=wait, ending=found.ending):
            print(f"{ended:,} gone since the last scan")


class _Stored:
    def __init__(self, client: Client, known: set[str]) -> None:
        self._known = known
        self._get = cache(lambda path, name: client.get(path, namespace=name.namespace, name=name.name))

    def page(self, table: Name) -> dict[str, Any]:
        return self._get("/dataset", table) if table.name in self._known else {}

    def is_built_by_dbt(self, table: Name) -> bool:
        jobs = (Name(job["namespace"], job["name"]) for job in self.page(table).get("writers", ()))
        return any((self._get("/job", job)["integration"] or "").upper() == "DBT" for job in jobs if job != table)
