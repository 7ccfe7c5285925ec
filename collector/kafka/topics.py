"""All that a collector has to do with Kafka: the producers' topic, and the one that it shares with its standby.

Whatever is posted to one collector goes through the shared topic, so all of them have the same events and edits. Only
collectors may write to it, which is why an edit is believed there.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from collector.auth.tokens import Token
from collector.config.settings import Settings
from collector.ingest.intake import Intake
from collector.journal import format
from collector.journal.packing import Packed
from collector.journal.reader import JournalReader
from collector.journal.writer import JournalWriter
from collector.kafka.consumer import Consumer
from collector.kafka.publisher import Publisher
from collector.kafka.turns import Turns
from collector.webhooks.delivery import note_receipts
from model.errors import UpriverError
from model.output.status import KafkaStatus

log = logging.getLogger("upriver.kafka")

# Whoever may write to the producers' topic may report events, and no more than that.
_PRODUCER = Token("kafka", ["ingest"])
_COLLECTOR = Token("kafka", ["admin"])


class Topics:
    """`intake` is the one for what is posted to this collector."""

    def __init__(self, settings: Settings, journal: JournalWriter, intake: Intake) -> None:
        self.intake, self._topic = intake, settings.kafka_topic
        self._consumers = [events := Consumer(settings, journal, intake, _PRODUCER)]
        self._shared: _Shared | None = None
        self._turns: Turns | None = None
        self.work: dict[str, Callable[[], Awaitable[None]]] = {
            "kafka watch": events.keep_watching,
            "kafka consumer": events.keep_consuming,
        }
        if settings.kafka_edits_topic:
            self._share(settings.model_copy(update={"kafka_topic": settings.kafka_edits_topic}), journal)

    def _share(self, settings: Settings, journal: JournalWriter) -> None:
        edits = Consumer(settings, journal, self.intake, _COLLECTOR, partial(note_receipts, settings.data))
        self._consumers.append(edits)
        self._shared = shared = _Shared(settings, publisher := Publisher(settings), journal)
        self.intake = Intake(shared, settings)
        self.work |= {
            "kafka edits watch": edits.keep_watching,
            "kafka edits consumer": edits.keep_consuming,
            "kafka edits publisher": publisher.keep_watching,
            "kafka earlier edits": partial(shared.publish_earlier_edits, self.intake),
        }
        if settings.webhooks:
            self._turns = Turns(settings, edits, publisher)
            self.work["kafka webhook turns"] = self._turns.keep_asking

    async def close(self) -> None:
        for part in (self._turns, self._shared, *self._consumers):
            if part:
                await part.close()

    def is_replaying(self) -> bool:
        return any(consumer.is_replaying() for consumer in self._consumers)

    def is_our_turn(self) -> bool:
        """To deliver webhooks."""
        return not self._turns or self._turns.is_ours

    def tell(self, receipt: str) -> None:
        if self._turns:
            self._turns.tell(receipt)

    def trouble(self) -> str | None:
        # Without its topic, a standby would lack the edits and not know it.
        missing = [f"Kafka has no topic {each.topic}" for each in self._consumers[1:] if each.is_missing()]
        return next(filter(None, [*(consumer.trouble() for consumer in self._consumers), *missing]), None)

    async def status(self, wait: float) -> KafkaStatus:
        """Waits for the records that the topics hold now."""
        lags = await asyncio.gather(*(consumer.lag(wait) for consumer in self._consumers))
        is_unknown = None in lags or any(each.is_missing() for each in self._consumers[1:])
        return {"topic": self._topic, "lag": None if is_unknown else sum(filter(None, lags))}


class _Shared:
    """A sink that stores only what Kafka has taken, so that no collector has what the others never get."""

    def __init__(self, settings: Settings, publisher: Publisher, journal: JournalWriter) -> None:
        self._publisher, self._journal = publisher, journal
        self._stored = JournalReader(settings.data / format.FILE)

    async def close(self) -> None:
        self._stored.close()

    async def append(self, events: Sequence[Packed]) -> list[bool | UpriverError]:
        # Afterwards, this collector's own consumer may have been first to store them.
        seen = {event.id for event in events if self._stored.by_id(event.id)}
        outcomes = await self._publisher.append(events)
        await self._journal.append([event for event, outcome in zip(events, outcomes, strict=True) if outcome is True])
        for place, event in enumerate(events):
            if outcomes[place] is True:
                outcomes[place] = event.id not in seen
                seen.add(event.id)
        return outcomes

    async def publish_earlier_edits(self, intake: Intake) -> None:
        """Once for each start, since some may be older than the topic. They are few, and a repeat is harmless."""
        edits = []
        for entry in self._stored.edits():
            if (edit := intake.read(entry.body, _COLLECTOR)).id == entry.id:
                edits.append(edit)
            else:
                log.warning("the edit %s held a secret, and reaches a standby only in a backup", entry.id)
        for outcome in await self._publisher.append(edits):
            if isinstance(outcome, UpriverError):
                raise outcome
        await asyncio.Event().wait()
