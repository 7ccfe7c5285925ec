"""The columns that a table had when a run read it, which is what `*` in that run's SQL stands for.

Each answer is kept as a hash with the run that got it. When a table's schema changes, only the runs from that moment
on are looked at, and only those whose answer is now another are interpreted again.
"""

from collections import Counter
from collections.abc import Iterable

import msgspec

from collector.journal.format import packed_run
from collector.projector.state.descriptions import Descriptions
from collector.projector.state.mappings import Mappings
from collector.projector.state.records import RunRecord
from collector.projector.state.store import ProjectorState, pack
from collector.projector.state.timelines import Timelines
from model.datasets.known_columns import Columns, Hints, columns_from
from model.datasets.mapping import Mapping
from model.datasets.names import Name, key_of, name_key
from model.lineage.timeline import Span
from model.runs.activity import Activity
from model.runs.writes import Write

_Hint = tuple[int, str, bool]  # a dataset, a column, and whether it is used or lacking
_read_hints = msgspec.msgpack.Decoder(Hints).decode


class Schemas:
    def __init__(
        self, state: ProjectorState, descriptions: Descriptions, timelines: Timelines, mappings: Mappings
    ) -> None:
        self._state, self._descriptions, self._timelines, self._mappings = state, descriptions, timelines, mappings
        self._answers: dict[Name, Columns] = {}  # those that the run being interpreted got
        self._given: dict[Name, Hints] = {}
        self._changed_from: dict[int, int] = {}
        # This step's overwrites, which have no spans yet. Going by them spares a chain of models a pass for each link.
        self._expected: dict[int, tuple[Write, Mapping]] = {}

    def at(self, dataset: Name, moment: int) -> Columns:
        key = name_key(dataset)
        if (expected := self._expected.get(key)) and expected[0].effect <= moment:
            self._doubt(key, moment)
            answer = columns_from([(expected[0].mode, expected[1])])
        else:
            answer = self._stored(key, moment)
        self._answers[dataset] = answer
        return answer

    def hints(self, dataset: Name, run: str) -> Hints:
        self._state.depend(run, [_hints_topic(key := name_key(dataset))])
        rows = self._state.execute("SELECT name, is_used FROM hints WHERE dataset = ? ORDER BY name", (key,)).fetchall()
        return Hints(tuple(name for name, used in rows if used), tuple(name for name, used in rows if not used))

    def give_hints(self, dataset: Name, hints: Hints) -> None:
        self._given[dataset] = hints

    def keep_answers(self, run: str, record: RunRecord, moment: int, activity: Activity | None) -> None:
        """Puts what a run has just been told, and made of it, in the place of what it was told before."""
        answers, given, self._answers, self._given = self._answers, self._given, {}, {}
        if answers or record.read_schemas:
            self._exchange(packed_run(run), record, moment, answers, given)
        for write in activity.writes if activity else ():
            if activity and write.schema == "defines" and write.status == "settled":
                self._expected[write.dataset] = (write, activity.mappings[write.mapping])

    def _exchange(
        self, key: bytes, record: RunRecord, moment: int, answers: dict[Name, Columns], given: dict[Name, Hints]
    ) -> None:
        uses: Counter[_Hint] = Counter()
        query = "DELETE FROM schemas_read WHERE run = ? RETURNING dataset, hints"
        for dataset, stored in self._state.execute(query, (key,)).fetchall() if record.read_schemas else ():
            uses.subtract(_each(dataset, _read_hints(stored)))
        for table, answer in answers.items():
            uses.update(_each(name_key(table), hints := given.get(table, Hints())))
            row = (key, name_key(table), answer.dated, moment, key_of(answer), pack(hints))
            self._state.execute("INSERT OR REPLACE INTO schemas_read VALUES (?, ?, ?, ?, ?, ?)", row)
        self._count(uses)
        record.read_schemas = bool(answers)

    def _count(self, uses: Counter[_Hint]) -> None:
        query = "INSERT INTO hints VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET uses = uses + ?4 RETURNING uses"
        changed = set()
        for hint, more in uses.items():
            if more and (now := self._state.one(query, *hint, more)) in (0, more):
                changed.add(hint[0])
                if not now:
                    self._state.execute("DELETE FROM hints WHERE dataset = ? AND name = ? AND is_used = ?", hint)
        self._state.disturb(map(_hints_topic, changed))

    def follow_spans(self, dataset: int, before: dict[int, Span], after: dict[int, Span]) -> None:
        old, new = ({(span.slot, span.since): span for span in _of_schema(spans)} for spans in (before, after))
        for start in old.keys() | new.keys():
            was, now = old.get(start), new.get(start)
            if not (was and now) or (was.last.kind != now.last.kind and self._given_by(was) != self._given_by(now)):
                self._doubt(dataset, start[1])
            elif was.until != now.until:
                self._doubt(dataset, min(was.until, now.until))

    def recheck(self, renamed: Iterable[int]) -> None:
        """Makes stale the runs whose answers no longer hold. `renamed` are datasets whose current columns changed."""
        doubted, self._changed_from, self._expected = self._changed_from, {}, {}
        since = "SELECT run, moment, answer FROM schemas_read WHERE dataset = ? AND dated IN (0, 1) AND moment >= ?"
        for dataset, moment in doubted.items():
            self._compare(dataset, self._state.execute(since, (dataset, moment)).fetchall())
        undated = "SELECT run, moment, answer FROM schemas_read WHERE dataset = ? AND dated = 0"
        for dataset in renamed:
            self._compare(dataset, self._state.execute(undated, (dataset,)).fetchall())

    def _compare(self, dataset: int, rows: list[tuple[bytes, int, int]]) -> None:
        stale = [(run,) for run, moment, answer in rows if key_of(self._stored(dataset, moment)) != answer]
        self._state.executemany("INSERT OR IGNORE INTO stale (run) VALUES (?)", stale)

    def _stored(self, dataset: int, moment: int) -> Columns:
        if spans := self._timelines.schemas_at(dataset, moment):
            spans.sort(key=lambda span: (span.since, span.last.schema != "defines", span.slot))
            return self._given_by(*spans)
        if not (record := self._descriptions.datasets.find(dataset)):
            return Columns()
        return Columns(tuple(field.name for field in self._descriptions.schema(record)))

    def _given_by(self, *spans: Span) -> Columns:
        return columns_from([(span.last.mode, self._mappings[span.last.mapping].mapping) for span in spans])

    def _doubt(self, dataset: int, moment: int) -> None:
        self._changed_from[dataset] = min(moment, self._changed_from.get(dataset, moment))


def _of_schema(spans: dict[int, Span]) -> Iterable[Span]:
    return (span for span in spans.values() if span.slot[0] == "schema")


def _each(dataset: int, hints: Hints) -> list[_Hint]:
    return [*((dataset, name, True) for name in hints.used), *((dataset, name, False) for name in hints.lacking)]


def _hints_topic(dataset: int) -> int:
    return key_of("hints", dataset)
