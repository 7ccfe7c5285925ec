"""`import` and `export`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_fixed

from collector.app.data_folder import journal_in, running_url
from collector.cli import lists, marquez
from collector.cli.admin import follow_graph
from collector.cli.client import DEFAULT_URL, Client, Folder, Secret, Time, Url, connected
from collector.cli.terminal import note
from collector.ingest.files import Entry, Unreadable, read_entries
from collector.journal.reader import Selection
from model.errors import UpriverError

BATCH_EVENTS, BATCH_BYTES = 500, 3_500_000
_unavailable = retry_if_exception(lambda error: isinstance(error, UpriverError) and error.status == 503)
_patiently = Retrying(retry=_unavailable, stop=stop_after_attempt(6), wait=wait_fixed(1), reraise=True)


def import_files(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders; - is standard input.", allow_dash=True)
    ] = None,
    marquez_url: marquez.Address = None,
    marquez_token: marquez.Secret = None,
    since: marquez.Since = None,
    until: marquez.Until = None,
    hive_namespace: Annotated[
        str | None, typer.Option("--hive-namespace", "--namespace", help="The metastore of a HiveServer2 log's tables.")
    ] = None,
    wait: Annotated[bool, typer.Option(help="Return only once the events are in the graph.")] = True,
    url: Url = DEFAULT_URL,
    token: Secret = None,
    data: Folder = None,
) -> None:
    """Send events from JSON, JSON Lines, gzip, Spark driver logs, HiveServer2 logs, or Marquez and its exports.

    It reads JSON Lines, indented or concatenated objects and arrays, in UTF-8 or UTF-16. It names the file and line of
    whatever it cannot take, takes the rest, and then exits with 1. Through a gateway, every event counts as new, and
    the command returns once they are in Kafka.

    With `--marquez`, it prints as it stops the `--since` that skips what is done. To recognise events that were sent to
    both, its token needs the `read` role as well as `ingest`; otherwise set `--until` to when you began sending to
    both. Jobs and datasets from Marquez's older write API return only with their next event.
    """
    pull = marquez.pull_asked_for(marquez_url, marquez_token, since, until, with_files=bool(files))
    with connected(url, token, data) as client, sending(client, wait, hive_namespace) as sender:
        sender.send_all(entry for file in files or () for entry in read_entries(file))
        if pull:
            sender.count_stored(marquez.pull(pull, client, sender.send_all))


def send_entries(
    client: Client, entries: Iterable[Entry | Unreadable], *, wait: bool, hive_namespace: str | None = None
) -> None:
    with sending(client, wait, hive_namespace) as sender:
        sender.send_all(entries)


@contextmanager
def sending(client: Client, wait: bool, hive_namespace: str | None = None) -> Iterator["_Sender"]:
    """Says how it went, and ends the command with 1 if any entry was not taken."""
    client.get("/setup")
    yield (sender := _Sender(client, hive_namespace or "hive://localhost:9083"))
    if wait:
        follow_graph(client)
    counts = sum(sender.tallies, Counter[str]())
    print(f"{counts['new']:,} new events, {counts['duplicates']:,} stored already, {counts['faults']:,} not taken")
    if counts["hive"] and not hive_namespace:
        note("Hive tables were put in hive://localhost:9083; name the metastore with --hive-namespace.")
    if counts["faults"]:
        raise typer.Exit(1)


def _batches(entries: Iterable[Entry | Unreadable], sender: "_Sender") -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        if isinstance(entry, Unreadable):
            sender.fault(entry.place, entry.reason)
            continue
        if batch and (len(batch) == BATCH_EVENTS or size + len(entry.body) > BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += len(entry.body)
    if batch:
        yield batch


class _Sender:
    def __init__(self, client: Client, hive_namespace: str) -> None:
        self._client, self._hive_namespace = client, hive_namespace
        self.tallies: list[Counter[str]] = []

    def fault(self, place: str, reason: str) -> None:
        note(f"{place}: {reason}")
        self.tallies.append(Counter(faults=1))

    def count_stored(self, count: int) -> None:
        """Those that need not be sent."""
        self.tallies.append(Counter(duplicates=count))

    @property
    def has_faults(self) -> bool:
        return any(tally["faults"] for tally in self.tallies)

    def send_all(self, entries: Iterable[Entry | Unreadable]) -> None:
        """Returns once they are stored."""
        with ThreadPoolExecutor(2) as senders:
            under_way: list[Future[None]] = []
            for batch in _batches(entries, self):
                if len(under_way) == 2:
                    under_way.pop(0).result()
                under_way.append(senders.submit(self.send, batch))
            for future in under_way:
                future.result()

    def send(self, batch: list[Entry]) -> None:
        if events := [entry for entry in batch if entry.kind == "event"]:
            self._send_events(events)
        for record in (entry for entry in batch if entry.kind == "hive"):
            if receipt := self._post("/hive", record.body, [record], namespace=self._hive_namespace):
                self.tallies.append(Counter({"hive": 1, "duplicates" if receipt["duplicate"] else "new": 1}))

    def _send_events(self, events: list[Entry]) -> None:
        if answer := self._post("/lineage/batch", b"[%b]" % b",".join(entry.body for entry in events), events):
            summary = answer["summary"]
            self.tallies.append(
                Counter(new=summary["successful"] - summary["duplicates"], duplicates=summary["duplicates"])
            )
            for failed in answer["failed_events"]:
                self.fault(events[failed["index"]].place, failed["reason"])

    def _post(self, path: str, body: bytes, entries: list[Entry], **query: str) -> Any:
        """A batch that is refused whole is halved, so that only the event at fault is lost."""
        try:
            return _patiently(self._client.call, "POST", path, body, **query)
        except UpriverError as error:
            if error.status not in (400, 413):
                raise UpriverError(f"stopped at {entries[0].place}: {error}") from None
            if len(entries) == 1:
                self.fault(entries[0].place, str(error))
            else:
                self._send_events(entries[: len(entries) // 2])
                self._send_events(entries[len(entries) // 2 :])
            return None


def export(
    job: lists.JobPart = None,
    dataset: lists.DatasetFilter = None,
    run: lists.RunFilter = None,
    state: lists.State = None,
    event_type: lists.EventTypes = None,
    user: lists.User = None,
    since: Time = None,
    until: Time = None,
    min_bytes: lists.MinBytes = None,
    max_bytes: lists.MaxBytes = None,
    url: Url = DEFAULT_URL,
    token: Secret = None,
    data: Folder = None,
) -> None:
    """Write the stored events to standard output as JSON Lines, earliest first."""
    query = {
        "run": run,
        "type": [each.upper() for each in event_type or ()] or None,
        "minBytes": min_bytes,
        "maxBytes": max_bytes,
    }
    filtered = any(value is not None for value in (job, dataset, state, user, since, until, *query.values()))
    if data and not filtered and not running_url(data):
        with journal_in(data) as journal:
            sys.stdout.buffer.writelines(
                entry.body + b"\n" for entry in journal.select(Selection(), newest_first=False)
            )
        return
    with connected(url, token, data) as client:
        query |= lists.filters(client, job, dataset, state, user, since, until)
        with client.stream("GET", "/export", **query) as reply:
            sys.stdout.buffer.writelines(reply.iter_bytes())
