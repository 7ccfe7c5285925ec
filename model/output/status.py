"""Answers about the collector itself."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from model.errors import UnavailableError


class SetAside(TypedDict):
    """A stored event that could not be projected, or a Kafka record that is no event."""

    id: str
    reason: str


class KafkaStatus(TypedDict):
    topic: str
    lag: int | None


class Rebuilding(TypedDict):
    """How many of the journal's events are in the new graph. Both are 0 until the projector has begun."""

    done: int
    total: int


class RebuildingError(UnavailableError):
    """An answer from half a graph could be a false all-clear, so there is none."""

    def __init__(self, progress: Rebuilding) -> None:
        done, total = progress["done"], progress["total"]
        reached = f"{done:,} of {total:,} events, {100 * done // total}%" if total else "no progress yet"
        super().__init__(f"the graph is being rebuilt ({reached}); ask again when that is done")
        self.progress = progress


class FutureRun(TypedDict):
    """A run dated more than a day ahead. Its writes count as the latest until then, unless `command` voids it."""

    runId: str
    time: str
    command: str


class Status(TypedDict):
    """`pending` counts the events not yet in the graph in use. `setAsideLatest` holds the newest of `setAside`.

    `rebuilding` is there until a new graph is whole and in use. `rebuildFailure` says why the latest was given up.
    """

    events: int
    pending: int
    graph: Literal["up", "down"]
    role: str
    version: str
    setAside: int
    setAsideLatest: list[SetAside]
    futureRuns: list[FutureRun]
    rebuilding: NotRequired[Rebuilding]
    rebuildFailure: NotRequired[str]
    kafka: NotRequired[KafkaStatus]
    prunedBefore: NotRequired[str]


class Setup(TypedDict):
    """What a client needs to know first: what it may do, and the Spark settings that report here."""

    version: str
    roles: list[str]
    tokenName: str | None
    namespaces: list[str]
    spark: dict[str, str]
    sparkKafka: dict[str, str]
