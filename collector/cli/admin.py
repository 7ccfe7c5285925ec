"""Commands that look after a store."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from collector.app import data_folder
from collector.cli.client import DEFAULT_URL, Client, Folder, Json, Secret, Url, connected, print_raw
from collector.cli.serve import neo4j_jars
from collector.cli.terminal import note, notes
from collector.config import settings
from model.errors import InvalidError, UpriverError

DataFolder = Annotated[Path | None, typer.Option("--data", help="The data folder. Default: that of `serve`.")]
# A projector that is starting again takes a few seconds to reach Neo4j.
DOWN_SECONDS = 10
POLL_SECONDS = 0.25
STORED_BUT_DOWN = "Neo4j is down. The events are stored, and will reach the graph when it is back."


def follow_graph(client: Client) -> None:
    """Shows the graph catching up with the events that are stored now. Others may be sending too."""
    total = None
    with _bar("Projecting") as show:
        for status in _statuses(client, wait=1):
            total = total or status["events"]
            if not status["pending"] or (done := status["events"] - status["pending"]) >= total:
                return
            show(done, total)
    note(STORED_BUT_DOWN)


def rebuild(url: Url = DEFAULT_URL, token: Secret = None, data: Folder = None) -> None:
    """Make the graph again from the journal, with the settings file as it is now. The old one answers meanwhile."""
    with connected(url, token, data) as client:
        events, noted = client.call("POST", "/admin/rebuild")["events"], None
        with _bar("Rebuilding") as show:
            for status in _statuses(client):
                if failure := status.get("rebuildFailure"):
                    raise UpriverError(failure)
                if progress := status.get("rebuilding"):
                    show(progress["done"], progress["total"])
                    if not notes.is_terminal and noted != (noted := 100 * progress["done"] // (progress["total"] or 1)):
                        note(f"{progress['done']:,} of {progress['total']:,} events")
                elif status["graph"] == "up":
                    print(f"Rebuilt the graph from {events:,} events")
                    return
                time.sleep(POLL_SECONDS)
    note(STORED_BUT_DOWN)
    raise typer.Exit(1)


def _statuses(client: Client, **query: float) -> Iterator[Any]:
    """Ends once Neo4j has been down for a while."""
    up = time.monotonic()
    while time.monotonic() - up < DOWN_SECONDS:
        yield (status := client.get("/status", **query))
        if status["graph"] == "up" or "rebuilding" in status:
            up = time.monotonic()


@contextmanager
def _bar(title: str) -> Iterator[Callable[[int, int], None]]:
    columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=notes, transient=True, disable=not notes.is_terminal) as bar:
        task = bar.add_task("")
        yield lambda done, total: bar.update(task, completed=done, total=total)


def prune(
    before: Annotated[str, typer.Option("--before", "--older-than", help="RFC 3339, or how long ago, such as 365d.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    as_json: Json = False,
    url: Url = DEFAULT_URL,
    token: Secret = None,
    data: Folder = None,
) -> None:
    """Remove the runs that ended before a time, and their events. Current answers do not change.

    It keeps the runs on which current lineage, uses, failed tests, schemas, aliases, tags and owners rest, and their
    parents. It also keeps unfinished runs, job and dataset events, and edits. A dataset or job that only pruned runs
    named stays listed until the next rebuild.
    """
    with connected(url, token, data) as client:
        pruned = client.call("POST", "/admin/prune", before=before, dryRun=dry_run)
    if as_json:
        print_raw(pruned)
        return
    print(
        f"{'Would remove' if dry_run else 'Removed'} {pruned['runs']:,} runs that ended before {pruned['before']}, and "
        f"their {pruned['events']:,} events. {pruned['kept']:,} more are as old, but current answers rest on them."
    )


def backup(
    archive: Annotated[Path, typer.Argument(help="The file to write.")],
    data: DataFolder = None,
    config: Annotated[Path | None, typer.Option(help="The settings file. Default: that of the latest `serve`.")] = None,
) -> None:
    """Copy the journal, tokens and settings of a data folder to one file. The collector may be running.

    It takes the settings file and the tokens that the latest `serve` on that folder used, wherever they are. `restore`
    puts both into the data folder, and says so if `serve` would read others.
    """
    if archive.is_dir():
        raise InvalidError(f"{archive} is a folder; name the file to write")
    if not archive.parent.is_dir():
        raise UpriverError(f"there is no folder {archive.parent}")
    chosen = settings.load(data=data, config=config)
    files = data_folder.files_to_keep(chosen) | ({data_folder.SETTINGS: config} if config else {})
    print(f"Wrote {data_folder.back_up(chosen.data, files, archive):,} events to {archive}")
    for what, name in (("tokens", data_folder.TOKENS), ("settings", data_folder.SETTINGS)):
        note(f"It has the {what} in {files[name]}." if name in files else f"There is no file of {what} to keep.")


def restore(archive: Annotated[Path, typer.Argument(help="A backup.")], data: DataFolder = None) -> None:
    """Fill a new data folder from a backup. The next `serve` builds the graph."""
    data = settings.load(data=data).data
    print(f"Restored {data_folder.restore(archive, data):,} events to {data}")
    served = settings.load(data=data)
    for restored, used in (
        (data / data_folder.SETTINGS, served.config),
        (data / data_folder.TOKENS, served.tokens_path),
    ):
        if restored.exists() and used and used.resolve() != restored.resolve():
            note(f"`serve` would read {used}, and not {restored}; copy that there to use it.")


def fetch(
    cache: Annotated[Path | None, typer.Option(help="The folder to fill. Default: that of `serve`.")] = None,
    maven_mirror: Annotated[str | None, typer.Option(help="A Maven repository to fetch from.")] = None,
) -> None:
    """Fetch and verify Neo4j's jars without starting anything, for a machine that has no network."""
    from graph.embedded.jars import default_cache

    chosen = settings.load(cache=cache, maven_mirror=maven_mirror)
    print(f"{len(neo4j_jars(chosen))} jars are in {chosen.cache or default_cache()}")
