"""Consumes a topic into the journal.

The journal holds the offsets, and commits them with the events. So an empty folder replays the topic, a restored backup
resumes where it ends, and a standby needs no group of its own. Each collector reads every partition.

- A record that is no event, is past a limit or carries an edit is set aside, with its first 4 KB, redacted.
- Tombstones and aborted transactions are skipped.
- A topic that is missing is waited for. New partitions, and a topic that was made again, are read from their start.
- Where retention has deleted unread records, it goes on from the oldest one left, and logs how many were lost.
- While the journal's disk is full, it pauses.
"""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import confluent_kafka
import msgspec
from confluent_kafka import KafkaError, Message, TopicPartition

from collector.auth.tokens import Token
from collector.config import metrics
from collector.config.settings import Settings
from collector.ingest.intake import LARGE_BODY, Intake
from collector.journal import format
from collector.journal.packing import Packed
from collector.journal.reader import JournalReader
from collector.journal.writer import JournalWriter
from collector.kafka.clients import new_consumer
from collector.kafka.watch import PAUSE, Extent, Offsets, Watch
from model.errors import InvalidError, TooLargeError, UnavailableError, UpriverError
from model.events.redaction import redact

log = logging.getLogger("upriver.kafka")

KEPT_BYTES = 4096  # of a record that is set aside
POLL_SECONDS = 0.2
SLICE = 100  # records
# The client steps over a batch that it cannot unpack.
_UNREADABLE = (KafkaError._BAD_COMPRESSION, KafkaError._BAD_MSG, KafkaError._NOT_IMPLEMENTED)
_HARMLESS = (KafkaError.GROUP_AUTHORIZATION_FAILED, KafkaError._AUTO_OFFSET_RESET)


@dataclass
class _Slice:
    events: list[Packed] = field(default_factory=list)
    refused: list[tuple[str, UpriverError, bytes]] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    reached: Offsets = field(default_factory=dict)
    failure: str | None = None


class Consumer:
    """Records count as sent with the token `sender`. `note_keys` is given the keys of those that have no value."""

    def __init__(
        self,
        settings: Settings,
        journal: JournalWriter,
        intake: Intake,
        sender: Token,
        note_keys: Callable[[list[str]], None] | None = None,
    ) -> None:
        self._settings, self.topic = settings, settings.kafka_topic
        self._journal, self._intake, self._sender, self._note_keys = journal, intake, sender, note_keys
        self._watch = Watch(settings)
        self._fetcher = ThreadPoolExecutor(1, "kafka")
        # The topic that is being read, and how far it is in the journal.
        self._identity = ""
        self._reached: Offsets = {}
        self._failure: str | None = None
        self._at_start: Extent | None = None
        self._replayed = False

    async def close(self) -> None:
        await asyncio.to_thread(self._fetcher.shutdown)

    def is_replaying(self) -> bool:
        """Whether the journal lacks records that the topic held at the start. Nobody waits for a Kafka that is down."""
        if self._replayed or not self._watch.has_looked:
            return not self._replayed
        self._at_start = self._at_start or self._watch.extent
        now = self._watch.extent
        self._replayed = not (self._at_start and now and self._lag(now) and self._lag(self._at_start))
        return not self._replayed

    def trouble(self) -> str | None:
        return self._watch.trouble or self._failure

    def is_missing(self) -> bool:
        return bool(self._watch.extent and not self._watch.extent.identity)

    async def lag(self, wait: float) -> int | None:
        """Waits for the records that the topic holds now."""
        extent = await self._watch.look() if wait or self._watch.extent else None
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                while extent and (now := self._watch.extent) and self._lag(now) and self._lag(extent):
                    await asyncio.sleep(0.01)
        return self._lag(self._watch.extent) if self._watch.extent else None

    def _lag(self, extent: Extent) -> int:
        return extent.lag(self._reached if extent.identity == self._identity else {})

    async def keep_watching(self) -> None:
        told = None
        while True:
            extent = await self._watch.look()
            news = (self._identity, dict(self._reached))
            current = extent and extent.identity == self._identity and self._reached
            if current and news != told and await self._watch.tell_group(news[1]):
                told = news
            await asyncio.sleep(PAUSE)

    async def keep_consuming(self) -> None:
        while True:
            if not ((extent := self._watch.extent) and extent.identity):
                await asyncio.sleep(0.05)
                continue
            try:
                # Only an extent measured while nothing is being read can show an offset to be past the end.
                if (extent := await self._watch.look()) and extent.identity:
                    await self._consume(extent)
            except Exception as error:
                # Starting again from the journal's offsets is right whatever went wrong, a full disk included.
                self._complain(f"consuming {self.topic} has paused: {error}", not isinstance(error, UpriverError))
                await asyncio.sleep(PAUSE)

    def _complain(self, failure: str, unforeseen: bool = False) -> None:
        if failure != self._failure:
            log.error("%s", failure, exc_info=unforeseen)
        self._failure = failure

    async def _consume(self, extent: Extent) -> None:
        """Returns when the topic has been made again or has more partitions."""
        self._reached, self._identity = await asyncio.to_thread(self._resume_at, extent), extent.identity
        client = new_consumer(self._settings)
        loop, storing = asyncio.get_running_loop(), None
        try:
            client.assign([TopicPartition(self.topic, number, self._reached[number]) for number in extent.ends])
            fetching = loop.run_in_executor(self._fetcher, _fetch, client)
            while self._still_is(extent):
                records = await fetching
                fetching = loop.run_in_executor(self._fetcher, _fetch, client)
                large = any(len(record) > LARGE_BODY for record in records)
                read = await self._intake.aside(self._read, records) if large else self._read(records)
                # One slice is read while the one before is committed, but none may overtake one that fails.
                if storing:
                    await storing
                storing = asyncio.create_task(self._store(read))
                # The journal takes two turns of the loop to hand a commit to its thread.
                await asyncio.sleep(0)
                await asyncio.sleep(0)
        finally:
            self._fetcher.submit(client.close)
            if storing:
                await asyncio.gather(storing, return_exceptions=True)

    def _still_is(self, extent: Extent) -> bool:
        now = self._watch.extent
        return not now or (now.identity == extent.identity and now.ends.keys() <= extent.ends.keys())

    def _resume_at(self, extent: Extent) -> Offsets:
        with JournalReader(self._settings.data / format.FILE) as journal:
            stored = journal.offsets(extent.identity)
        for number, start in extent.starts.items():
            offset = stored.setdefault(number, start)
            if offset < start:
                log.warning("Kafka deleted %d records of %s/%d unread", start - offset, self.topic, number)
                stored[number] = start
            elif offset > extent.ends[number]:
                log.warning("Kafka has lost the end of %s/%d; reading it from its start", self.topic, number)
                stored[number] = start
        return stored

    def _read(self, records: list[Message]) -> _Slice:
        read = _Slice()
        for record in records:
            partition, offset = record.partition() or 0, record.offset() or 0
            place = f"{self.topic}/{partition}@{offset}"
            if error := record.error():
                if error.code() == KafkaError._PARTITION_EOF:
                    read.reached[partition] = offset
                elif error.code() in _UNREADABLE:
                    read.refused.append((place, InvalidError(error.str()), b""))
                elif error.code() not in _HARMLESS:
                    read.failure = error.str()
                continue
            read.reached[partition] = offset + 1
            # A record without a value is a tombstone.
            if (body := record.value()) is not None:
                try:
                    read.events.append(self._event_in(body))
                except UpriverError as fault:
                    read.refused.append((place, fault, _without_secrets(body)))
            elif key := record.key():
                read.keys.append(key.decode(errors="replace"))
        return read

    def _event_in(self, body: bytes) -> Packed:
        if len(body) > (most := self._settings.max_body_bytes):
            raise TooLargeError(f"the record is larger than {most} bytes (`max_body_bytes`)")
        return self._intake.read(body, self._sender)

    async def _store(self, read: _Slice) -> None:
        moved = {number: offset for number, offset in read.reached.items() if offset != self._reached.get(number)}
        if read.keys and self._note_keys:
            await asyncio.to_thread(self._note_keys, read.keys)
        if moved or read.events or read.refused:
            offsets = {(self._identity, number): offset for number, offset in moved.items()}
            refused = [(place, str(fault), text) for place, fault, text in read.refused]
            new = sum(await self._journal.append_records(read.events, refused, offsets))
            self._reached |= moved
            metrics.TAKEN.inc(new)
            metrics.DUPLICATES.inc(len(read.events) - new)
        for _, fault, _ in read.refused:
            metrics.REFUSED.labels(fault.status).inc()
        if read.refused:
            place, reason, _ = read.refused[0]
            others = f" (and {len(read.refused) - 1} more)" if len(read.refused) > 1 else ""
            log.warning("set aside %s%s: %s", place, others, reason)
        if read.failure:
            raise UnavailableError(read.failure)
        if moved or (read.reached and self._watch.extent and not self._lag(self._watch.extent)):
            self._failure = None


def _fetch(client: confluent_kafka.Consumer) -> list[Message]:
    """Waits for one record, but not for a whole slice."""
    if records := client.consume(SLICE, 0):
        return records
    first = client.poll(POLL_SECONDS)
    return [] if first is None else [first, *client.consume(SLICE - 1, 0)]


def _without_secrets(body: bytes) -> bytes:
    """The start of a bad record. It is cut after redaction, since a secret is known by what stands around it."""
    start = body[: 16 * KEPT_BYTES]
    try:
        return msgspec.json.encode(redact(msgspec.json.decode(start)))[:KEPT_BYTES]
    except (ValueError, RecursionError, UpriverError):
        text: str = redact(start.decode(errors="replace"))
        return text.encode()[:KEPT_BYTES]
