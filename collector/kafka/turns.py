"""Which of the collectors that share a topic delivers the webhooks: the one to which their group gives partition 0.

For each delivery it publishes a receipt, as the key of a record without a value. Whoever is next skips those.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import confluent_kafka

from collector.config.settings import Settings
from collector.kafka.clients import new_consumer
from collector.kafka.consumer import Consumer
from collector.kafka.publisher import Publisher
from model.errors import UnavailableError

POLL_SECONDS = 0.2
# For the last receipts of a collector that still runs, and only gave up its turn.
HANDOVER_SECONDS = 2
_GROUP = {"session.timeout.ms": 10_000, "heartbeat.interval.ms": 1000}
# A collector that joins leaves the turn where it is.
_STICKY = {"partition.assignment.strategy": "cooperative-sticky"}


class Turns:
    def __init__(self, settings: Settings, receipts: Consumer, publisher: Publisher) -> None:
        options = _GROUP | settings.kafka_options | _STICKY | {"group.id": f"{settings.kafka_topic}-webhooks"}
        self._member = new_consumer(settings.model_copy(update={"kafka_options": options}))
        self._receipts, self._publisher = receipts, publisher
        self._thread = ThreadPoolExecutor(1, "turns")
        self._untold: list[str] = []
        self.is_ours = False

    def tell(self, receipt: str) -> None:
        self._untold.append(receipt)

    async def keep_asking(self) -> None:
        try:
            while await self._receipts.lag(0) is None or self._receipts.is_missing():
                await asyncio.sleep(POLL_SECONDS)
            self._member.subscribe([self._receipts.topic])
            while True:
                if not await asyncio.get_running_loop().run_in_executor(self._thread, _has_first, self._member):
                    self.is_ours = False
                elif not self.is_ours:
                    await asyncio.sleep(HANDOVER_SECONDS)
                    self.is_ours = await self._receipts.lag(HANDOVER_SECONDS) == 0
                await self._publish_receipts()
        finally:
            self.is_ours = False

    async def close(self) -> None:
        """Leaves the group last, so that the next in turn finds every receipt."""
        with suppress(UnavailableError):
            await self._publish_receipts()
        await asyncio.get_running_loop().run_in_executor(self._thread, self._member.close)

    async def _publish_receipts(self) -> None:
        if receipts := list(self._untold):
            await self._publisher.publish_keys(receipts)
            del self._untold[: len(receipts)]


def _has_first(member: confluent_kafka.Consumer) -> bool:
    record = member.poll(POLL_SECONDS)
    # It is a member for the turn alone, and reads nothing.
    member.pause(assigned := member.assignment())
    if record is not None and (error := record.error()) and error.code() != confluent_kafka.KafkaError._PARTITION_EOF:
        raise UnavailableError(error.str())
    return any(each.partition == 0 for each in assigned)
