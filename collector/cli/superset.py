"""`upriver superset`."""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

import typer

from collector.cli.client import DEFAULT_URL, Client, Folder, Secret, Url, connected
from collector.cli.findings import Source, known_tables
from collector.cli.superset_api import Credentials, SupersetApi
from collector.cli.terminal import counted, note, say
from model.datasets.names import Name, plain_namespace
from model.errors import InvalidError, NotFoundError
from model.readers.boards import Boards, Contents
from model.readers.connections import Address, Connection, address_of
from model.readers.superset.answers import Database, Superset
from model.readers.superset.readers import Readers

MOST_NAMED = 20
# What people have in their browser's address bar.
_PAGE = re.compile(r"(?:/api/v1|/login|/superset/(?:welcome|dashboard/[^/]+)|/(?:chart|dashboard)/list|/explore)?/*$")

app = typer.Typer(help="Readers from Apache Superset.", no_args_is_help=True)


@app.command("import")
def import_superset(
    address: Annotated[str, typer.Argument(metavar="URL", help="Superset's address. Links are made from it.")],
    username: Annotated[str | None, typer.Option("--username", "--user", envvar="SUPERSET_USERNAME")] = None,
    password: Annotated[str | None, typer.Option(envvar="SUPERSET_PASSWORD", help="It is not stored.")] = None,
    provider: Annotated[Literal["db", "ldap"], typer.Option(help="What checks the password.")] = "db",
    superset_token: Annotated[
        str | None, typer.Option(envvar="SUPERSET_TOKEN", help="An access token, in place of a login.")
    ] = None,
    namespace: Annotated[
        list[str] | None,
        typer.Option(metavar="[DATABASE=]NAMESPACE", help="Where other tools know a database by another address."),
    ] = None,
    wait: Annotated[bool, typer.Option(help="Return only once the charts are in the graph.")] = True,
    url: Url = DEFAULT_URL,
    token: Secret = None,
    data: Folder = None,
) -> None:
    """Store which columns Superset's datasets, metrics, charts and dashboards use, and end what is gone from it."""
    home, credentials = _login(address, Credentials(username, password, provider, superset_token))
    superset = SupersetApi(home, credentials).everything()
    addresses = _addresses(superset, namespace or [])
    own = plain_namespace(f"superset://{home.partition('://')[2]}")
    with connected(url, token, data) as client:
        source = Source(client, Name(own, "import"), "SUPERSET")
        readers = Readers(superset, _connections(superset, addresses, client), home, own)
        boards = Boards(own, contents := readers.contents())
        _summarise(superset, contents, [chart.slice_name or str(chart.id) for chart in readers.without_dataset])
        source.send(boards.found(source.earlier().values() if contents.hidden else ()), wait=wait, ending=boards.ending)


def _login(address: str, given: Credentials) -> tuple[str, Credentials]:
    """The address without a login that it may hold."""
    try:
        parts = urlsplit(address.strip() if "://" in address else f"http://{address.strip()}")
        host, port = parts.hostname or "", parts.port
        host.encode("idna")
    except ValueError:
        host = ""
    if not re.fullmatch(r"[\w.:-]+", host) or parts.scheme not in ("http", "https") or not parts.path.isprintable():
        raise InvalidError("give Superset's address, such as https://superset.example.com")
    server = (f"[{host}]" if ":" in host else host) + ("" if port in (None, 80, 443) else f":{port}")
    username, password = (
        given.username or unquote(parts.username or ""),
        given.password or unquote(parts.password or ""),
    )
    if username and not (password or given.token) and sys.stdin.isatty():
        password = typer.prompt(f"Password of {username}", hide_input=True, err=True)
    if not (given.token or (username and password)):
        raise InvalidError("give a login for Superset, with --username and SUPERSET_PASSWORD, or --superset-token")
    if given.token and not re.fullmatch(r"[!-~]+", given.token):
        raise InvalidError("--superset-token is not a token")
    return f"{parts.scheme}://{server}{_PAGE.sub('', parts.path)}", given._replace(username=username, password=password)


def _addresses(superset: Superset, namespaces: Sequence[str]) -> dict[int, Address]:
    databases = {dataset.database.id: dataset.database for dataset in superset.datasets}
    labels = {database.database_name for database in databases.values()}
    given = {label: plain_namespace(text.strip()) for label, _, text in (each.rpartition("=") for each in namespaces)}
    if unknown := sorted(given.keys() - labels - {""}):
        raise InvalidError(f"no dataset is in a database {unknown[0]}; there are {', '.join(sorted(labels))}")
    if "" in given.values():
        raise InvalidError("a namespace cannot be empty")
    return {number: _address(each, given.get(each.database_name, given.get(""))) for number, each in databases.items()}


def _address(database: Database, namespace: str | None) -> Address:
    address = address_of(database.sqlalchemy_uri or "")
    if namespace:
        return address._replace(namespace=namespace) if address else Address(namespace)
    if not address:
        why = "does not tell its host" if database.sqlalchemy_uri else "is shown only to a login that may edit it"
        name = database.database_name
        raise InvalidError(f"the address of the database {name} {why}; give --namespace '{name}=SCHEME://HOST:PORT'")
    return address


def _connections(superset: Superset, addresses: dict[int, Address], client: Client) -> dict[int, Connection]:
    known = {each: set(known_tables(client, each)) for each in {address.namespace for address in addresses.values()}}
    engines = {dataset.database.id: dataset.database.backend for dataset in superset.datasets}

    on_file: dict[Name, set[str]] = defaultdict(set)

    @cache
    def columns_of(table: Name) -> set[str]:
        stored = []
        with suppress(NotFoundError):
            stored = client.get("/dataset", **table._asdict())["columns"]
        return on_file[table] | {column["name"].lower() for column in stored if column["inSchema"]}

    def connected_with_known() -> dict[int, Connection]:
        return {
            key: Connection(engines[key], each, known[each.namespace], columns_of) for key, each in addresses.items()
        }

    # With Superset's own tables among the known ones, the first import finds what the second does.
    first = connected_with_known()
    for dataset in (dataset for dataset in superset.datasets if not dataset.sql):
        table = first[dataset.database.id].within(dataset.catalog, dataset.schema).stored(dataset.table_name)
        known[table.namespace].add(table.name)
        on_file[table].update(column.column_name.lower() for column in dataset.columns if not column.expression)
    return connected_with_known()


def _summarise(superset: Superset, contents: Contents, without_dataset: list[str]) -> None:
    counts = {"dataset": len(superset.datasets), "chart": len(superset.charts), "dashboard": len(superset.dashboards)}
    tables = Counter(table.namespace for table in {table for reader in contents.readers for table in reader.needs})
    say("Found", ", ".join(counted(count, kind) for kind, count in counts.items()) + ".")
    if databases := [
        f"{name} ({count:,})" for name, count in sorted(tables.items()) if not name.startswith("superset:")
    ]:
        say("Their tables are in", ", ".join(databases) + ".")
    doubts = [
        f"The {exposure.type} {exposure.name} may use any column, since {doubt}."
        for exposure, needs in contents.readers
        if (doubt := next((use.doubt for use in needs.values() if use.doubt), None))
    ]
    doubts += (f"The chart {name} is on no dataset that this login sees, and is left out." for name in without_dataset)
    for line in (*doubts[:MOST_NAMED], *[f"And {len(doubts) - MOST_NAMED:,} more."] * (len(doubts) > MOST_NAMED)):
        note(line)
    if contents.hidden:
        note(
            f"This login may not see every {', '.join(contents.hidden)}. Those that it cannot see are missing, unless "
            "an earlier import had them, and none of their uses is ended. A login with the role Admin sees all."
        )
