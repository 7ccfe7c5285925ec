"""Every write to Neo4j goes through here.

A marker node says whose graph this is, which step of the projection it has reached, and who may write. Each step moves
the marker in its own transaction, so a step is applied exactly once and a second projector cannot interleave.

The writer changes the marker's `beat` every few seconds. Another takes its place once it has watched the beat stand
still for a whole lease. No clocks are compared, and time in which Neo4j was down counts against nobody.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import compress
from typing import Any, NamedTuple

import neo4j
from neo4j.exceptions import DriverError, Neo4jError, TransientError

from graph.database import Database
from graph.schema import FORMAT, INDEXES, LABELS
from graph.write.changes import Rows
from graph.write.statements import EVERYDAY, STATEMENTS
from model.errors import UnavailableError, UpriverError

log = logging.getLogger("upriver.graph")

LEASE_SECONDS = 10
BEAT_SECONDS = 2
MEMORY_PAUSE_SECONDS = 2
BROKEN = -1  # the step of a graph that no projection can continue from
BUSY = "another collector is writing to this Neo4j database; waiting for it to stop"


class OutOfStepError(Exception):
    """The graph is not where the projector left it."""


class _Unlogged(list[Any]):
    """The driver spells out every statement's parameters for its debug log, whether or not that is on."""

    def __repr__(self) -> str:
        return f"<{len(self)} rows>"


class Marker(NamedTuple):
    projection: str | None
    step: int


_IN_USE = ", ".join(f"EXISTS {{ (:{label}) }}" for label in LABELS)
_READ_MARKER = f"OPTIONAL MATCH (m:Upriver {{key: 1}}) RETURN m {{.*}}, [{_IN_USE}]"
# The labels of a graph whose marker does not list them. Nodes with any newer one were there before we used it.
_FIRST_LABELS = ("Dataset", "Alias", "Column", "Job", "Mapping", "Span", "Run", "Declaration")
# Setting a property first takes the node's lock, so that the test after it cannot race.
_CLAIM = """
    MERGE (m:Upriver {key: 1}) SET m.format = coalesce(m.format, $format)
    WITH m WHERE m.holder IS NULL OR m.holder = $holder OR coalesce(m.beat, "") = $lapsed
    SET m.holder = $holder, m.labels = $labels, m.beat = randomUUID()
    RETURN m.projection, CASE m.format WHEN $format THEN coalesce(m.step, -1) ELSE -1 END"""
_ADVANCE = """
    MATCH (m:Upriver {key: 1}) SET m.key = 1
    WITH m WHERE m.holder = $holder AND ($from IS NULL OR m.projection = $projection AND m.step = $from)
    SET m += $properties, m.projection = $projection, m.step = $to, m.beat = randomUUID()
    RETURN m.step"""
_BEAT = "MATCH (m:Upriver {key: 1, holder: $holder}) SET m.beat = randomUUID()"
_RELEASE = "MATCH (m:Upriver {key: 1}) SET m.key = 1 WITH m WHERE m.holder = $holder REMOVE m.holder"
# Every write is told to seek its nodes by a unique key, so no growth of the graph could give it a better plan.
_PLANNED_ONCE = "CYPHER replan=skip "
_IN_PARTS = """MATCH (n:%s) WITH n LIMIT 20000
    CALL (n) { DETACH DELETE n } IN 2 CONCURRENT TRANSACTIONS OF 500 ROWS ON ERROR CONTINUE REPORT STATUS AS part
    RETURN count(CASE WHEN part.committed THEN 1 END)"""
_WIPE: tuple[str, ...] = (
    # These are most of a graph, and nothing else can be written meanwhile. A part that loses a deadlock is left over.
    *(_IN_PARTS % label for label in ("Run", "ExternalId", "Transform", "Column")),
    f"MATCH (n:{'|'.join(LABELS)}) WITH n LIMIT 5000 DETACH DELETE n RETURN count(*)",
)


@contextmanager
def _reaching_neo4j() -> Iterator[None]:
    try:
        yield
    except (DriverError, Neo4jError, OSError) as error:
        raise UnavailableError(f"Neo4j cannot be written: {getattr(error, 'message', None) or error}") from error


class Writer:
    def __init__(self, database: Database, holder: str, store: str) -> None:
        """`holder` stands for this collector's folder, `store` for its journal and that journal's backups."""
        self._database, self._holder, self._store = database, holder, store
        self._watched: tuple[str, float] | None = None  # another writer's beat, and since when it has stood still
        self._heart = threading.Thread(target=self._keep_beating, name="lease", daemon=True)

    def attach(self, *, take_over: bool) -> Marker:
        """Becomes the database's only writer, and says how far its graph has come."""
        watched, self._watched = self._watched, None
        with _reaching_neo4j(), self._database.session() as session:
            marker, in_use = session.run(_READ_MARKER).single(strict=True)
            self._check_ours(marker or {}, list(compress(LABELS, in_use)), take_over=take_over)
            lapsed = self._lapsed_beat(marker or {}, watched)
            for index in INDEXES:
                session.run(index).consume()
            session.run("CALL db.awaitIndexes(600)").consume()
            claim = session.run(_CLAIM, holder=self._holder, lapsed=lapsed, format=FORMAT, labels=LABELS)
            if not (claimed := claim.single()):
                raise UnavailableError(BUSY)
            with session.begin_transaction() as transaction:
                self._plan_ahead(transaction)
        # Only the claim shows it: a long step holds the marker's lock, and its beat comes with its commit.
        if lapsed is not None:
            log.warning("the collector that wrote to this Neo4j database has fallen silent; taking its place")
        if not self._heart.is_alive():
            self._heart.start()
        return Marker(*claimed)

    def _plan_ahead(self, transaction: neo4j.Transaction) -> None:
        """A new server takes seconds to plan the statements. It may as well do so before the first events come."""
        # Neo4j keeps separate plans for transactions that have changed something, as a step's has.
        transaction.run(_BEAT, holder=self._holder).consume()
        for name in EVERYDAY:
            transaction.run(_PLANNED_ONCE + STATEMENTS[name], rows=[]).consume()

    def _lapsed_beat(self, marker: dict[str, Any], watched: tuple[str, float] | None) -> str | None:
        """The last beat of a writer that is gone, if it is another that holds the database."""
        if marker.get("holder", self._holder) == self._holder:
            return None
        beat, since = (
            watched if watched and watched[0] == marker.get("beat") else (marker.get("beat", ""), time.monotonic())
        )
        if time.monotonic() - since < LEASE_SECONDS:
            self._watched = (beat, since)
            raise UnavailableError(BUSY)
        return beat

    def _keep_beating(self) -> None:
        """In a thread, since working out one step can take longer than a lease."""
        while True:
            time.sleep(BEAT_SECONDS)
            with suppress(UnavailableError), _reaching_neo4j(), self._database.session() as session:
                session.run(_BEAT, holder=self._holder).consume()

    def _check_ours(self, marker: dict[str, Any], in_use: list[str], *, take_over: bool) -> None:
        """A wipe deletes every node with one of our labels, so each label in use must be known to be ours."""
        if marker.get("format", 0) > FORMAT:
            raise UpriverError(f"the graph has format {marker['format']}, and this Upriver knows {FORMAT}; upgrade it")
        ours = marker.get("labels", _FIRST_LABELS) if "store" in marker else ()
        if foreign := [label for label in in_use if label not in ours]:
            held = f"{', '.join(foreign)} nodes that are not Upriver's"
        elif in_use and marker["store"] != self._store:
            held = "another collector's graph"
        else:
            return
        if not take_over:
            raise UpriverError(f"the Neo4j database holds {held}; use another database, or replace it with --take-over")

    def release(self) -> None:
        with _reaching_neo4j(), self._database.session() as session:
            session.run(_RELEASE, holder=self._holder).consume()

    def renew(self, marker: Marker, **properties: Any) -> None:
        """Notices a graph that was deleted or taken over."""
        with _reaching_neo4j(), self._database.session() as session:
            self._advance(session, marker.projection, marker.step, marker.step, properties)

    def disown(self, projection: str, **properties: Any) -> None:
        """Gives the graph to a new projection, so that no question is answered from it any more."""
        with _reaching_neo4j(), self._database.session() as session:
            self._advance(session, projection, None, BROKEN, {"store": self._store, "format": FORMAT, **properties})

    def wipe(self, projection: str) -> None:
        self.disown(projection)
        with _reaching_neo4j(), self._database.session() as session:
            for statement in _WIPE:
                while session.run(statement).single(strict=True)[0]:
                    self._advance(session, projection, BROKEN, BROKEN)
            self._advance(session, projection, BROKEN, 0)

    def apply(self, projection: str, step: int, rows: Rows) -> list[str]:
        """Makes one step's changes, and returns why Neo4j refused any of its rows."""
        with _reaching_neo4j(), self._database.session() as session:
            try:
                with session.begin_transaction() as transaction:
                    self._advance(transaction, projection, step - 1, step)
                    for name, statement in STATEMENTS.items():
                        if rows.get(name):
                            transaction.run(_PLANNED_ONCE + statement, rows=_Unlogged(rows[name])).consume()
                return []
            except Neo4jError as error:
                if not _is_about_the_rows(error):
                    raise
                log.warning("Neo4j refused a step (%s); writing it in parts", error.message)
            # Parts cannot be repeated safely, so a crash among them must lead to a rebuild.
            self._advance(session, projection, step - 1, BROKEN)
            refusals = [reason for name in STATEMENTS for reason in _in_parts(session, name, rows.get(name, []))]
            self._advance(session, projection, BROKEN, step)
            return refusals

    def _advance(
        self,
        runner: neo4j.Session | neo4j.Transaction,
        projection: str | None,
        start: int | None,
        end: int,
        properties: dict[str, Any] | None = None,
    ) -> None:
        move = {"projection": projection, "from": start, "to": end, "properties": properties or {}}
        if not runner.run(_ADVANCE, move, holder=self._holder).single():
            raise OutOfStepError


def _is_about_the_rows(error: Neo4jError) -> bool:
    code = error.code or ""
    return (
        code.startswith(("Neo.ClientError.Statement", "Neo.ClientError.Schema", "Neo.ClientError.Procedure"))
        or "Memory" in code
    )


def _run_part(session: neo4j.Session, name: str, rows: list[Any]) -> None:
    """A single row waits for memory that other queries hold. Only its own transaction's limit is a row's fault."""
    while True:
        try:
            session.run(STATEMENTS[name], rows=rows).consume()
            return
        except TransientError as error:
            if len(rows) > 1 or "Memory" not in (error.code or ""):
                raise
            log.warning("Neo4j is short of memory (%s); trying again", error.message)
            time.sleep(MEMORY_PAUSE_SECONDS)


def _in_parts(session: neo4j.Session, name: str, rows: list[Any]) -> Iterator[str]:
    if not rows:
        return
    try:
        _run_part(session, name, rows)
    except Neo4jError as error:
        if not _is_about_the_rows(error):
            raise
        if len(rows) == 1:
            yield f"Neo4j refused one of the {name}: {(error.message or '')[:300]}"
        else:
            yield from _in_parts(session, name, rows[: len(rows) // 2])
            yield from _in_parts(session, name, rows[len(rows) // 2 :])
