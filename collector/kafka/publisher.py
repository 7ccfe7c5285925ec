"""A gateway's sink, and a collector's way to its standby.

An event counts as stored once all of the topic's in-sync replicas have it.

The key is the run's id. Events go uncompressed unless `compression.type` says otherwise, so the topic's limit applies
to their JSON. A gateway waits 4 seconds for Kafka, or `message.timeout.ms`, because OpenLineage's clients give up after
5.
"""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Producer

from collector.config.settings import Settings
from collector.journal.packing import Packed, whole
from collector.kafka.clients import error_in, new_client
from collector.kafka.watch import PAUSE, Watch
from model.errors import ForbiddenError, TooLargeError, UnavailableError, UpriverError
from model.events.plans import without_plans
from model.output.status import KafkaStatus

log = logging.getLogger("upriver.kafka")

# OpenLineage's clients wait five seconds for an answer, and Java's retries a 503 but not a timeout.
DELIVERY_MS = 4000
_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


class _Record(NamedTuple):
    key: str
    value: bytes | None


class _Line:
    """One producer, whose reports of delivery are served on the event loop."""

    def __init__(self, settings: Settings, options: dict[str, object]) -> None:
        self._settings = settings
        self._options = options | {
            "acks": "all",
            "enable.idempotence": True,
            "linger.ms": 1,
            "message.timeout.ms": DELIVERY_MS,
            # The topic decides what is too large.
            "message.max.bytes": min(settings.max_body_bytes + 2**20, 10**9),
            "queue.buffering.max.kbytes": max(2**18, settings.max_body_bytes // 2**9),
        }
        self._producer = new_client(Producer, settings, self._options)
        self._awaited = 0
        self._polling: asyncio.Task[None] | None = None
        self._broken = False

    async def send(self, records: Sequence[_Record]) -> list[KafkaError | None]:
        if self._broken and not self._awaited:
            # After a fatal error an idempotent producer refuses everything.
            self._producer, self._broken = new_client(Producer, self._settings, self._options), False
        reports = [self._produce(record) for record in records]
        if not self._polling:
            self._polling = asyncio.create_task(self._poll_while_awaited())
        return [await report for report in reports]

    def _produce(self, record: _Record) -> asyncio.Future[KafkaError | None]:
        report: asyncio.Future[KafkaError | None] = asyncio.get_running_loop().create_future()

        def delivered(error: KafkaError | None, _: object = None) -> None:
            self._awaited -= 1
            if not report.cancelled():
                report.set_result(error)

        self._awaited += 1
        try:
            self._producer.produce(self._settings.kafka_topic, record.value, record.key.encode(), on_delivery=delivered)
        except BufferError:
            delivered(KafkaError(KafkaError._QUEUE_FULL))
        except KafkaException as exception:
            error = error_in(exception) or KafkaError(KafkaError._FAIL)
            self._broken |= error.code() == KafkaError._FATAL
            delivered(error)
        return report

    async def _poll_while_awaited(self) -> None:
        while self._awaited:
            await asyncio.sleep(0.001)
            self.poll()
        self._polling = None

    def poll(self) -> None:
        try:
            self._producer.poll(0)
        except KafkaException:
            self._broken = True


class Publisher:
    def __init__(self, settings: Settings) -> None:
        self._topic, self._watch = settings.kafka_topic, Watch(settings)
        self._batched = _Line(settings, {})
        self._singly = _Line(settings, {"batch.num.messages": 1})
        self._takes_edits = settings.role == "collector"
        self._failure: str | None = None

    async def keep_watching(self) -> None:
        while True:
            await self._watch.look()
            self._batched.poll()
            self._singly.poll()
            await asyncio.sleep(PAUSE)

    def trouble(self) -> str | None:
        # A failed delivery is none: a gateway taken out of service would never see the next one succeed.
        return self._watch.trouble

    async def status(self, wait: float) -> KafkaStatus:
        """The lag is the collector's, as it last told its group. Waits for the records that the topic holds now."""
        extent = await self._watch.look() if wait or self._watch.extent else None
        reached = await self._watch.ask_group() if extent else None
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                while extent and reached is not None and extent.lag(reached):
                    await asyncio.sleep(0.2)
                    reached = await self._watch.ask_group()
        return {"topic": self._topic, "lag": extent.lag(reached) if extent and reached is not None else None}

    async def append(self, events: Sequence[Packed]) -> list[bool | UpriverError]:
        """Every event counts as new: only the collector can tell a duplicate."""
        if self._failure and self._watch.trouble:
            raise UnavailableError(self._watch.trouble)
        refused = [event.is_edit and not self._takes_edits for event in events]
        errors = iter(await self._publish([event for event, no in zip(events, refused, strict=True) if not no]))
        outcomes = [
            _no_edits() if no else self._outcome(event, next(errors)) for event, no in zip(events, refused, strict=True)
        ]
        failure = next((outcome for outcome in outcomes if isinstance(outcome, UnavailableError)), None)
        if failure and not self._failure:
            log.warning("%s", failure)
        self._failure = str(failure) if failure else None
        if failure and not any(outcome is True for outcome in outcomes):
            raise failure
        return outcomes

    async def publish_keys(self, keys: Sequence[str]) -> None:
        if error := next(filter(None, await self._batched.send([_Record(key, None) for key in keys])), None):
            raise UnavailableError(f"Kafka did not take a record into {self._topic}: {error.str()}")

    async def _publish(self, events: list[Packed]) -> list[KafkaError | None]:
        records = [_Record(event.heading.run or event.id, whole(event.piece)) for event in events]
        errors = await self._batched.send(records)
        # A broker refuses a whole batch for its size, so each of its events is tried again by itself.
        await self._try_again(errors, {place: records[place] for place in _too_large(errors)})
        reason = f"the event is larger than the Kafka topic {self._topic} takes (`max.message.bytes`)"
        lighter = {
            place: records[place]._replace(value=await asyncio.to_thread(_lighter, events[place], reason))
            for place in _too_large(errors)
        }
        await self._try_again(errors, {place: record for place, record in lighter.items() if record != records[place]})
        return errors

    async def _try_again(self, errors: list[KafkaError | None], records: dict[int, _Record]) -> None:
        if records:
            for place, error in zip(records, await self._singly.send(list(records.values())), strict=True):
                errors[place] = error

    def _outcome(self, event: Packed, error: KafkaError | None) -> bool | UpriverError:
        if error is None:
            return True
        if error.code() in _TOO_LARGE:
            return TooLargeError(
                f"the event's {event.piece.size} bytes are more than the Kafka topic {self._topic} takes "
                "(`max.message.bytes`)"
            )
        return UnavailableError(f"Kafka did not take the event into {self._topic}: {error.str()}")


def _lighter(event: Packed, reason: str) -> bytes:
    return without_plans(whole(event.piece), reason)


def _too_large(errors: list[KafkaError | None]) -> list[int]:
    return [place for place, error in enumerate(errors) if error and error.code() in _TOO_LARGE]


def _no_edits() -> ForbiddenError:
    # The collector would set it aside, after we had acknowledged it.
    return ForbiddenError("an edit cannot travel with the producers' events; send it to the collector")
