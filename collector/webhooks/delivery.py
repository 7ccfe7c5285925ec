"""Follows the journal, queues notices on disk, and delivers them.

Its place in the journal is its own, apart from the projector's, so a rebuild does not move it. The projectors of
one collector share that place and the queue. A standby has its own, and learns from receipts what has been told.
"""

import hmac
import logging
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Self

import httpx2
import msgspec
from filelock import FileLock

from collector.auth.scope import Scope
from collector.config.settings import Webhook
from collector.journal.format import EDIT, KINDS
from collector.projector.state import store
from collector.queries.context import QueryContext, Stores
from collector.webhooks.chat import for_slack, for_teams
from collector.webhooks.notices import Notice, notices
from model.datasets.names import key_of
from model.errors import UpriverError
from model.times import DAY, SECOND, now

log = logging.getLogger("upriver.webhooks")

FILE = "webhooks.db"
# `saveAsTable` reports its inner write first. By this time the outer one, which completes it, has usually come too.
SETTLE_SECONDS = 3
LONGEST_PAUSE, GIVE_UP_AFTER = 3600 * SECOND, DAY
ENTRIES_AT_ONCE = 2000

_MESSAGES = {"slack": for_slack, "teams": for_teams}

_TABLES = """
    CREATE TABLE IF NOT EXISTS place (seq INTEGER NOT NULL);
    -- A delivery that is done keeps its row without a `due`, so that the same news is not told twice.
    CREATE TABLE IF NOT EXISTS deliveries (
        id TEXT, url TEXT, body BLOB, queued INTEGER, attempts INTEGER DEFAULT 0, due INTEGER, PRIMARY KEY (id, url)
    );
    CREATE INDEX IF NOT EXISTS deliveries_due ON deliveries (due) WHERE due IS NOT NULL;
    CREATE INDEX IF NOT EXISTS deliveries_queued ON deliveries (queued);
    -- What any collector has delivered, where several take turns.
    CREATE TABLE IF NOT EXISTS receipts (receipt TEXT PRIMARY KEY, noted INTEGER);
"""


def signature(secret: str, timestamp: str, body: bytes) -> str:
    return "sha256=" + hmac.digest(secret.encode(), timestamp.encode() + b"." + body, "sha256").hex()


def note_receipts(folder: Path, receipts: Iterable[str]) -> None:
    with closing(sqlite3.connect(folder / FILE, timeout=30)) as db, db:
        db.executescript(_TABLES)
        db.executemany("INSERT OR IGNORE INTO receipts VALUES (?, ?)", [(receipt, now()) for receipt in receipts])


class Delivery:
    def __init__(self, folder: Path, stores: Stores, hooks: Sequence[Webhook], max_age: int, page: str) -> None:
        self._context, self._max_age = QueryContext(stores, Scope()), max_age
        self._hooks, self._page = {hook.url: hook for hook in hooks}, page
        self._http = httpx2.Client(timeout=5)
        self._file, self._lock = folder / FILE, FileLock(folder / "webhooks.lock")
        self._positions: deque[int] = deque(maxlen=SETTLE_SECONDS + 1)

    def __enter__(self) -> Self:
        if store.is_damaged(self._file):
            log.warning("%s is damaged; the notices that it held are lost", self._file)
            store.discard(self._file)
        self._db = sqlite3.connect(self._file, timeout=30)
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()
        self._http.close()

    def begin_at(self, place: int) -> None:
        """Counts only where no place is stored yet."""
        self._db.executescript(_TABLES)
        with self._db:
            self._db.execute("INSERT INTO place SELECT ? WHERE NOT EXISTS (SELECT 1 FROM place)", (place,))

    def round(self, projected: int, is_our_turn: Callable[[], bool]) -> Iterator[str]:
        """To be run once a second. Yields a receipt for each notice that it delivers."""
        self._positions.append(projected)
        if not is_our_turn():
            return
        with self._lock:
            try:
                while is_our_turn() and self._queue_news(min(self._positions)):
                    pass
            except UpriverError as error:
                log.debug("no notices for now: %s", error)
            except sqlite3.Error:
                raise
            except Exception:
                log.exception("notices could not be worked out, and are skipped")
                self._move_to(min(self._positions))
            yield from self._deliver(is_our_turn)

    def _queue_news(self, projected: int) -> bool:
        [(place,)] = self._db.execute("SELECT seq FROM place")
        if place >= projected:
            return False
        self._context.stores.database.catch_up()
        since, up_to = now() - self._max_age, min(projected, place + ENTRIES_AT_ONCE)
        with self._context.stores.journal() as journal:
            recent = [(identifier, kind) for identifier, kind in journal.recent(place, up_to, since) if kind < EDIT]
        failed = list(dict.fromkeys(identifier for identifier, kind in recent if KINDS[kind] == "FAIL"))
        found = list(notices(self._context, failed, {identifier for identifier, _ in recent}, since)) if recent else []
        with self._db:
            self._db.executemany(
                "INSERT OR IGNORE INTO deliveries (id, url, body, queued, due) VALUES (?1, ?2, ?3, ?4, ?4)",
                [
                    (notice["id"], url, self._body(hook, notice), now())
                    for notice in found
                    for url, hook in self._hooks.items()
                    if notice["type"] in hook.on
                ],
            )
            self._db.execute("DELETE FROM deliveries WHERE queued < ?", (since - 2 * GIVE_UP_AFTER,))
            self._db.execute("DELETE FROM receipts WHERE noted < ?", (since - 2 * GIVE_UP_AFTER,))
            self._move_to(up_to)
        return True

    def _body(self, hook: Webhook, notice: Notice) -> bytes:
        as_message = _MESSAGES.get(hook.format or "")
        return msgspec.json.encode(as_message(notice, self._page) if as_message else notice)

    def _move_to(self, place: int) -> None:
        with self._db:
            self._db.execute("UPDATE place SET seq = max(seq, ?)", (place,))

    def _deliver(self, is_our_turn: Callable[[], bool]) -> Iterator[str]:
        """After one failure a receiver gets no more in this round, so a dead one delays the others by one time-out."""
        failing: set[str] = set()
        query = "SELECT rowid, id, url, queued, attempts FROM deliveries WHERE due <= ? ORDER BY rowid"
        for row, identifier, url, queued, attempts in self._db.execute(query, (now(),)).fetchall():
            if url in failing or not is_our_turn():
                continue
            [(body,)] = self._db.execute("SELECT body FROM deliveries WHERE rowid = ?", (row,))
            due, receipt = None, f"{key_of(identifier, url):016x}"
            is_told = self._db.execute("SELECT 1 FROM receipts WHERE receipt = ?", (receipt,)).fetchall()
            if url in self._hooks and not is_told and (fault := self._post(self._hooks[url], identifier, body)):
                failing.add(url)
                due = (
                    now() + min(SECOND << min(attempts, 20), LONGEST_PAUSE) if now() - queued < GIVE_UP_AFTER else None
                )
                # The rest of a webhook's address is often a secret.
                log.warning(
                    "a webhook at %s failed (%s); %s",
                    httpx2.URL(url).host,
                    fault,
                    "trying again" if due else "giving up",
                )
            with self._db:
                self._db.execute(
                    """UPDATE deliveries SET attempts = attempts + 1, due = ?1, body = iif(?1, body, NULL)
                       WHERE rowid = ?2""",
                    (due, row),
                )
            if not (due or is_told):
                yield receipt

    def _post(self, hook: Webhook, identifier: str, body: bytes) -> str | None:
        timestamp = str(now() // SECOND)
        headers = {
            "Content-Type": "application/json",
            "Upriver-Id": identifier,
            "Upriver-Timestamp": timestamp,
        }
        if hook.secret:
            headers["Upriver-Signature"] = signature(hook.secret, timestamp, body)
        try:
            with self._http.stream("POST", hook.url, content=body, headers=headers) as reply:
                return None if reply.is_success else f"status {reply.status_code}"
        except (httpx2.HTTPError, UnicodeError) as error:
            return type(error).__name__
