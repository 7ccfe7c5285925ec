"""`upriver history`."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from collector.cli.client import DEFAULT_URL, Client, Folder, Secret, Url, connected
from collector.cli.findings import entries, known_tables
from collector.cli.terminal import counted, note, notes
from collector.cli.transfer import send_entries
from collector.ingest.history import HistoryFile
from model.datasets.names import plain_namespace
from model.errors import InvalidError, NotFoundError
from model.readers.history import History
from model.readers.postgres import PARTITIONS_FACET, partitions_job
from model.readers.shapes import DIALECTS

SECONDS_BETWEEN_NOTES = 3
_LEFT_OUT = {"failed": "failed", "dbt": "dbt's own", "no table": "without a table", "hidden": "without their text"}


def history(
    files: Annotated[list[Path], typer.Argument(help="Exports as CSV or JSON Lines, or Postgres's csvlog or jsonlog.")],
    dialect: Annotated[str, typer.Option(help=f"One of {', '.join(DIALECTS)}.")],
    namespace: Annotated[str, typer.Option(help="The tables' namespace, as other producers name it.")],
    database: Annotated[
        str | None, typer.Option(help="DATABASE or DATABASE.SCHEMA, for the queries of which the file gives none.")
    ] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026, if no date shows it.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Return only once the queries are in the graph.")] = True,
    url: Url = DEFAULT_URL,
    token: Secret = None,
    data: Folder = None,
) -> None:
    """Store what a warehouse's queries read and write, folded by their shape and without their literals."""
    if (dialect := dialect.strip().lower().replace("postgresql", "postgres")) not in DIALECTS:
        raise InvalidError(f"--dialect must be one of {', '.join(DIALECTS)}")
    if not namespace.strip():
        raise InvalidError("a namespace cannot be empty")
    namespace = plain_namespace(namespace.strip())
    folded, counts = History(dialect, namespace, database), Counter[str]()
    for path in files:
        with _progress(path) as advance:
            file = HistoryFile(path, dialect, day_first, advance)
            for query in file.queries():
                folded.add(query)
        counts += file.counts
    if not (folded.databases or folded.counts or counts["failed"]):
        raise InvalidError(f"there is no query in {', '.join(map(str, files))}" + _why_none(dialect, counts))
    with connected(url, token, data) as client:
        events = folded.events(known_tables(client, namespace), _parents(client, namespace, folded.databases))
        print(_summary(counts + folded.counts, len(events)))
        if counts["hidden"]:
            note("What the queries without their text use is not known. Export as a user who may see it.")
        send_entries(client, entries(events), wait=wait)


def _why_none(dialect: str, counts: Counter[str]) -> str:
    if counts["hidden"]:
        return ", only rows without their text; export as a user who may see it"
    return "; a log needs `log_statement = all`, and its messages in English" if dialect == "postgres" else ""


def _summary(counts: Counter[str], shapes: int) -> str:
    left_out = ", ".join(f"{counts[kind]:,} {words}" for kind, words in _LEFT_OUT.items() if counts[kind])
    doubts = ", which are doubts on the tables that they name" if counts["not understood"] else ""
    return (
        f"{counts.total():,} {'query' if counts.total() == 1 else 'queries'}, {counted(shapes, 'shape')} kept; "
        f"{counts['not understood']:,} not understood{doubts}" + (f"\nLeft out: {left_out}" if left_out else "")
    )


def _parents(client: Client, namespace: str, databases: Iterable[str]) -> dict[str, str]:
    """Of the partitions that a scan has found."""
    parents: dict[str, str] = {}
    for job in (partitions_job(namespace, database) for database in databases if database):
        with suppress(NotFoundError):
            page = client.get("/job", namespace=job.namespace, name=job.name)
            listed = () if page["retired"] else page["facets"][PARTITIONS_FACET]["partitions"]
            parents |= {partition["name"]: partition["of"] for partition in listed}
    return parents


@contextmanager
def _progress(path: Path) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and else a line now and then."""
    size, noted = path.stat().st_size, time.monotonic()
    columns = (TextColumn("Reading"), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(*columns, console=notes, transient=True, disable=not notes.is_terminal) as bar:
        task = bar.add_task("", total=size)

        def advance(position: int) -> None:
            nonlocal noted
            bar.update(task, completed=position)
            if size and not notes.is_terminal and time.monotonic() - noted > SECONDS_BETWEEN_NOTES:
                noted = time.monotonic()
                note(f"Read {position / size:.0%} of {path}")

        yield advance
