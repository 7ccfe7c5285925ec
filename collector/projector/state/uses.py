"""Every run's footprint, how each footprint stands, and the uses that Neo4j has been told of.

A status follows from a footprint's latest sighting and from the proofs after it. More events can only move it on, from
current to lapsed to ended, so a step looks again only at those that its proofs could move. When a run is taken back or
comes late, it looks at all the footprints of that code.
"""

import sqlite3
from collections.abc import Iterable, Iterator

import msgspec

from collector.journal.format import packed_run, unpacked_run
from collector.projector.state.descriptions import Descriptions
from collector.projector.state.records import RunRecord
from collector.projector.state.store import ProjectorState, pack
from graph.write.changes import Changes
from model.cache import Memo
from model.datasets.names import key_of, name_key
from model.lineage.footprints import Footprint, Sighting
from model.lineage.uses import Seen, Status, recorded_uses

_read_footprint = msgspec.msgpack.Decoder(Footprint).decode
_read_sighting = msgspec.msgpack.Decoder(Sighting).decode

_LATEST = """
    SELECT time, run, round, version,
        EXISTS (SELECT 1 FROM proofs p WHERE p.code = ?2 AND p.target = 0 AND p.time > s.time AND p.round != s.round)
    FROM sightings s WHERE footprint = ?1 ORDER BY time DESC, run DESC LIMIT 1"""
_OVERWRITTEN = "SELECT 1 FROM proofs WHERE code = ? AND target = ? AND time > ? AND round != ? AND overwrites LIMIT 1"
# A trial of other code that writes elsewhere is no proof: the new version must write a table that the old one wrote.
_CODE_CHANGED = """
    WITH old AS (SELECT DISTINCT target FROM proofs
                 WHERE code = ?1 AND target != 0 AND version = ?3 AND (time <= ?2 OR round = ?4))
    SELECT 1 WHERE EXISTS (SELECT 1 FROM proofs WHERE code = ?1 AND target = 0 AND time > ?2 AND version != ?3)
        AND (NOT EXISTS (SELECT 1 FROM old) OR EXISTS (
            SELECT 1 FROM old CROSS JOIN proofs p
            WHERE p.code = ?1 AND p.target = old.target AND p.time > ?2 AND p.version != ?3))"""
_UNLIST = "DELETE FROM footprint_tables WHERE (dataset, code, likeness, time, footprint) = (?, ?, ?, ?, ?)"
_MOVED_BY = f"""
    SELECT footprint FROM standings INDEXED BY standings_of_code
    WHERE ?4 = 0 AND code = ?1 AND status = {Status.CURRENT} AND round < ?2
    UNION ALL SELECT footprint FROM standings INDEXED BY standings_of_code
    WHERE ?4 = 0 AND code = ?1 AND status = {Status.CURRENT} AND round > ?2
    UNION ALL SELECT footprint FROM standings INDEXED BY standings_of_code
    WHERE code = ?1 AND status = {Status.LAPSED} AND ?3 IS NOT NULL AND version != ?3
    UNION ALL SELECT footprint FROM standings INDEXED BY standings_ended_by WHERE code = ?1 AND ended_by = ?4"""
# Of footprints that are alike, the latest speaks for all. A job may write a table of a new name in every run.
_NEXT_LIKENESS = """
    SELECT likeness, footprint, status, time, run FROM footprint_tables WHERE dataset = ? AND code = ? AND likeness <= ?
    ORDER BY likeness DESC, time DESC, footprint DESC LIMIT 1"""


class Uses:
    def __init__(self, state: ProjectorState, descriptions: Descriptions) -> None:
        self._state, self._descriptions = state, descriptions
        self._footprints: Memo[int, Footprint] = Memo(60_000)
        # Since the last `settle`: the footprints that were sighted, the codes to redo whole, and the new proofs.
        self._sighted: set[int] = set()
        self._upset: set[int] = set()
        self._proven: set[tuple[int, int, int | None, int]] = set()
        # The tables and codes whose uses may have changed.
        self._changed: set[tuple[int, int]] = set()

    def exchange(self, run: str, record: RunRecord, sighting: Sighting | None, footprint: Footprint | None) -> None:
        """Puts what a run shows in the place of what it showed."""
        if record.sighting == (packed := pack(sighting) if sighting else b""):
            return
        old, record.sighting = _read_sighting(record.sighting) if record.sighting else None, packed
        if old:
            self._remove(packed_run(run), old)
            if old.proofs or not sighting or (old.code, old.time) != (sighting.code, sighting.time):
                self._upset.add(old.code)
        if sighting:
            self._add(packed_run(run), sighting, footprint)

    def _remove(self, run: bytes, old: Sighting) -> None:
        query = "DELETE FROM proofs WHERE code = ? AND target = ? AND time = ? AND run = ?"
        self._state.executemany(query, [(old.code, target, old.time, run) for target, _ in old.proofs])
        if old.footprint is not None:
            query = "DELETE FROM sightings WHERE footprint = ? AND time = ? AND run = ?"
            self._state.execute(query, (old.footprint, old.time, run))
            self._sighted.add(old.footprint)

    def _add(self, run: bytes, new: Sighting, footprint: Footprint | None) -> None:
        when = (new.time, run, new.round, new.version)
        for target, overwrites in new.proofs:
            self._state.execute(
                "INSERT OR REPLACE INTO proofs VALUES (?, ?, ?, ?, ?, ?, ?)", (new.code, target, *when, overwrites)
            )
            self._proven.add((new.code, new.round, new.version, target))
        if new.version and any(target for target, _ in new.proofs):
            query = "SELECT 1 FROM proofs WHERE code = ? AND target = 0 AND time > ? AND round != ? LIMIT 1"
            self._upset.update([new.code] if self._state.one(query, new.code, new.time, new.round) else [])
        if footprint and new.footprint is not None:
            if not self._find(new.footprint):
                self._file(new.footprint, footprint)
            self._state.execute("INSERT INTO sightings VALUES (?, ?, ?, ?, ?)", (new.footprint, *when))
            self._sighted.add(new.footprint)

    def _find(self, key: int) -> Footprint | None:
        if footprint := self._footprints.get(key):
            return footprint
        body = self._state.one("SELECT body FROM footprints WHERE key = ?", key)
        return self._footprints.put(key, _read_footprint(body), 1 + len(body) // 20) if body else None

    def _footprint(self, key: int) -> Footprint:
        footprint = self._find(key)
        assert footprint
        return footprint

    def _file(self, key: int, footprint: Footprint) -> None:
        self._state.execute("INSERT INTO footprints VALUES (?, ?)", (key, pack(footprint)))
        self._count_environments(footprint, 1)

    def _discard(self, key: int, footprint: Footprint) -> None:
        self._state.execute("DELETE FROM footprints WHERE key = ?", (key,))
        self._state.execute("DELETE FROM standings WHERE footprint = ?", (key,))
        self._footprints.discard(key)
        self._count_environments(footprint, -1)

    def _count_environments(self, footprint: Footprint, more: int) -> None:
        """A table that production reads is production's, whoever writes it."""
        read = () if footprint.environment else footprint.tables
        for table in {*read, *(target for target, _ in footprint.targets)}:
            self._descriptions.count_environment(table, footprint.environment, more)

    def settle(self) -> None:
        """Brings the status of the footprints level with the step's sightings and proofs."""
        moved = self._sighted
        for code in self._upset:
            moved.update(self._keys("SELECT footprint FROM standings WHERE code = ?", code))
        for proven in self._proven:
            moved.update(self._keys(_MOVED_BY, *proven))
        for key in moved:
            footprint = self._footprint(key)
            stored = self._state.execute(
                "SELECT status, time, run FROM standings WHERE footprint = ?", (key,)
            ).fetchone()
            before, after = (
                seen and Seen(*seen).as_shown(footprint) for seen in (stored, self._restate(key, footprint))
            )
            if before != after:
                self._relist(key, footprint, before, after)
        self._sighted, self._upset, self._proven = set(), set(), set()

    def _keys(self, query: str, *parameters: object) -> list[int]:
        return [key for (key,) in self._state.execute(query, parameters)]

    def _restate(self, key: int, footprint: Footprint) -> Seen | None:
        """None if it has no run any more."""
        if not (latest := self._state.execute(_LATEST, (key, footprint.code)).fetchone()):
            self._discard(key, footprint)
            return None
        time, run, round_, version, is_outrun = latest
        # Lineage follows an overwrite at once, and so does what it needed.
        overwrites = footprint.only_writes and {overwrites for _, overwrites in footprint.targets} == {True}
        targets = (name_key(target) for target, _ in footprint.targets if overwrites)
        standing = (each for each in targets if not self._state.one(_OVERWRITTEN, footprint.code, each, time, round_))
        ended_by = next(standing, None)  # It cannot end that way until this table is overwritten again.
        is_ended = overwrites and ended_by is None
        if is_outrun and not is_ended:
            is_ended = footprint.failed or bool(
                version and self._state.one(_CODE_CHANGED, footprint.code, time, version, round_)
            )
        status = Status.ENDED if is_ended else Status.LAPSED if is_outrun else Status.CURRENT
        row = (key, footprint.code, status, round_, version, None if is_ended else ended_by, time, run)
        self._state.execute("INSERT OR REPLACE INTO standings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        return Seen(status, time, run)

    def _relist(self, key: int, footprint: Footprint, before: Seen | None, after: Seen | None) -> None:
        """Lists a footprint under each of its tables until it has ended."""
        places = [(name_key(table), footprint.code) for table in footprint.tables]
        self._changed.update(places)
        if before and before.status != Status.ENDED:
            where = (footprint.likeness(lapsed=before.status == Status.LAPSED), before.time, key)
            self._state.executemany(_UNLIST, [(*place, *where) for place in places])
        if after and after.status != Status.ENDED:
            row = (footprint.likeness(lapsed=after.status == Status.LAPSED), after.time, key, after.status, after.run)
            self._state.executemany(
                "INSERT INTO footprint_tables VALUES (?, ?, ?, ?, ?, ?, ?)", [(*p, *row) for p in places]
            )

    def _listed(self, dataset: int, code: int) -> Iterator[tuple[Footprint, Seen]]:
        most = 2**63 - 1
        while row := self._state.execute(_NEXT_LIKENESS, (dataset, code, most)).fetchone():
            likeness, key, status, time, run = row
            yield self._footprint(key), Seen(status, time, run and unpacked_run(run))
            most = likeness - 1

    def follow_jobs(self, retired_or_back: set[int]) -> None:
        """That is rare enough to look through every footprint."""
        for (body,) in self._state.execute("SELECT body FROM footprints") if retired_or_back else ():
            if not retired_or_back.isdisjoint((footprint := _read_footprint(body)).jobs):
                self._changed.update((name_key(table), footprint.code) for table in footprint.tables)

    def show(self, datasets: Iterable[int], changes: Changes) -> None:
        """`datasets` are those whose columns have changed."""
        query = "SELECT DISTINCT dataset, code FROM footprint_tables WHERE dataset = ?"
        for dataset in datasets:
            self._changed.update(self._state.execute(query, (dataset,)))
        for dataset, code in sorted(self._changed):
            self._show(dataset, code, changes)
        self._changed.clear()

    def _show(self, dataset: int, code: int, changes: Changes) -> None:
        record, retired = self._descriptions.datasets.find(dataset), self._descriptions.retired
        standing = [each for each in self._listed(dataset, code) if retired.isdisjoint(each[0].jobs)]
        uses = recorded_uses(record.name, standing) if record and record.shown else []
        spelling = self._descriptions.summary(dataset).spelling if uses else str
        named = {column: spelling(column) for use in uses for column in use.columns}
        nodes = {column: meant for column, meant in named.items() if record and meant in record.columns}
        key, shown = key_of(dataset, code), key_of(uses, nodes) if uses else None
        if (before := self._state.one("SELECT shown FROM uses_shown WHERE key = ?", key)) != shown:
            changes.uses(key, dataset, uses, nodes, again=before is not None)
            self._state.execute("DELETE FROM uses_shown WHERE key = ?", (key,))
            self._state.executemany("INSERT INTO uses_shown VALUES (?, ?)", [(key, shown)] if uses else [])


def runs_behind_uses(db: sqlite3.Connection, forgotten: int) -> Iterator[str]:
    """The latest run of each use that still counts, and the latest round that lacks it. Lineage keeps its own."""
    query = f"""SELECT body, status, time, run,
                    (SELECT run FROM proofs p WHERE p.code = s.code AND target = 0 ORDER BY p.time DESC LIMIT 1)
                FROM standings s JOIN footprints ON key = footprint WHERE status != {Status.ENDED}"""
    for body, status, time, run, latest_round in db.execute(query):
        footprint = _read_footprint(body)
        lasts = status == Status.CURRENT and not (footprint.unnamed or footprint.only_writes)
        if footprint.needs and (lasts or time >= forgotten):
            yield unpacked_run(run)
        # Even a forgotten use would be current again without that round, if its run is kept for another reason.
        if status == Status.LAPSED and (time >= forgotten or not footprint.only_writes):
            yield unpacked_run(latest_round)
