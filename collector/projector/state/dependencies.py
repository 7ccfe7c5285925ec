"""Answers what interpreting a run asks of the wider world, and notes the question so that a new answer reaches it."""

import sqlite3
from collections.abc import Hashable, Iterable

import msgspec

from collector.projector.state import batches
from collector.projector.state.descriptions import Descriptions
from collector.projector.state.identities import Identities, tail_topic
from collector.projector.state.records import RunRecord
from collector.projector.state.schemas import Schemas
from collector.projector.state.store import ProjectorState, pack
from model.cache import Memo
from model.datasets.conventions import within
from model.datasets.known_columns import Columns, Hints
from model.datasets.mapping import Keyed, Table
from model.datasets.names import Name, key_of, name_key
from model.runs.activity import Activity
from model.runs.clues import Clue
from model.runs.run import Run

_read_clue = msgspec.msgpack.Decoder(Clue).decode


class Dependencies:
    def __init__(
        self, state: ProjectorState, identities: Identities, descriptions: Descriptions, schemas: Schemas
    ) -> None:
        self._state, self._identities, self._descriptions, self._schemas = state, identities, descriptions, schemas
        self.mappings: Memo[Hashable, Keyed] = Memo(32_000)
        self._run = ""
        self._application: str | None = None
        self._wants_streams = False
        self._sender: tuple[str, ...] = ()
        self._inputs: Iterable[Name] = ()

    def turn_to(self, run: Run, application: str | None) -> None:
        self._run, self._sender, self._application, self._wants_streams = run.id, run.sender, application, False
        self._inputs = run.inputs

    def resolve(self, name: Name) -> Name:
        self._identities.meet(name)
        return self._identities.resolve(name)

    def names(self, dataset: Name) -> list[Name]:
        return self._identities.names(dataset)

    def columns(self, dataset: Name) -> tuple[str, ...]:
        """A limited sender could otherwise learn any table's columns by selecting `*` from it."""
        if not within(self._sender, dataset.namespace):
            return ()
        self._state.depend(self._run, [_schema_topic(name_key(dataset))])
        return record.firm if (record := self._descriptions.datasets.find(name_key(dataset))) else ()

    def columns_at(self, dataset: Name, moment: int) -> Columns:
        return self._schemas.at(dataset, moment)

    def hints(self, dataset: Name) -> Hints:
        return self._schemas.hints(dataset, self._run)

    def give_hints(self, dataset: Name, hints: Hints) -> None:
        self._schemas.give_hints(dataset, hints)

    def exists(self, name: Name) -> bool:
        dataset = self._identities.resolve(name)
        self._state.depend(self._run, {name_key(name), name_key(dataset)})
        return self._identities.is_reported_at_home(dataset)

    def catalog_tables(self, last_part: str) -> list[Table]:
        """A limited token's table neither takes another team's statement nor makes it ambiguous."""
        known = [each for each in self._identities.called(last_part) if each.linked_to]
        if self._sender:
            names = sorted(each.name for each in known if within(self._sender, each.name.namespace))
        else:
            in_use = {self.resolve(name).namespace for name in self._inputs}
            names = sorted(each.name for each in known if each.vouched_for or each.name.namespace in in_use)
        return self._tables(last_part, names)

    def tables_called(self, last_part: str) -> list[Table]:
        names = (each.name for each in self._identities.called(last_part) if each.first_seen is not None)
        return self._tables(last_part, sorted(name for name in names if within(self._sender, name.namespace)))

    def _tables(self, last_part: str, names: list[Name]) -> list[Table]:
        datasets = {name: self._identities.resolve(name) for name in names}
        self._state.depend(self._run, [tail_topic(last_part), *map(name_key, datasets.values())])
        return [Table(table, tuple(n for n in names if datasets[n] == table)) for table in set(datasets.values())]

    def read_around(self, started: int, ended: int) -> list[Name]:
        self._wants_streams = True
        found = batches.around(self._state.db, self._application or "", started, ended)
        return sorted({self.resolve(name) for _, inputs in found for name in inputs})

    def columns_changed(self, datasets: Iterable[int]) -> None:
        self._state.disturb(map(_schema_topic, datasets))

    def sibling_clues(self, leaves: Iterable[str]) -> dict[str, Clue]:
        return self._clues_under(self._application, leaves) if self._application else {}

    def children_clues(self, leaves: Iterable[str]) -> dict[str, Clue]:
        return self._clues_under(self._run, leaves)

    def _clues_under(self, parent: str, leaves: Iterable[str]) -> dict[str, Clue]:
        keys = {leaf: key_of(parent, leaf) for leaf in leaves}
        self._state.depend(self._run, keys.values())
        return {leaf: clue for leaf, key in keys.items() if (clue := agreed_clue(self._state.db, key))}

    def leave(self, record: RunRecord, run: Run, activity: Activity) -> None:
        """Puts what the current run tells its relatives in the place of what it told before."""
        self._leave_clues(record, activity.clues)
        self._schemas.keep_answers(run.id, record, run.started, activity)
        takes_part = self._application and (activity.streamed or activity.staged or self._wants_streams)
        if takes_part or record.batch:
            batches.leave(self._state, run.id, record, (run, activity) if takes_part else None)

    def note_names(self, run: Run, activity: Activity) -> None:
        """A dataset's writers are found through its writes, so this notes the others that a run names."""
        if run.first_seen or run.foreign:
            named = {name_key(self._identities.resolve(name)) for name in (*run.first_seen, *run.foreign)}
            named.update(read.dataset for read in activity.reads)
            self._state.depend(run.id, named.difference(write.dataset for write in activity.writes))

    def withdraw(self, identifier: str, record: RunRecord) -> None:
        self._leave_clues(record, {})
        self._schemas.keep_answers(identifier, record, 0, None)
        batches.leave(self._state, identifier, record, None)

    def _leave_clues(self, record: RunRecord, clues: dict[str, Clue]) -> None:
        if not (clues or record.clues):
            return
        told = ((key_of(self._application, leaf), pack(clue)) for leaf, clue in clues.items() if self._application)
        given = sorted((leaf, key_of(clue), clue) for leaf, clue in told)
        old, record.clues = record.clues, tuple((leaf, key) for leaf, key, _ in given)
        if old == record.clues:
            return
        before = {leaf: agreed_clue(self._state.db, leaf) for leaf, _ in (*old, *record.clues)}
        self._state.executemany("UPDATE clues SET uses = uses - 1 WHERE leaf = ? AND key = ?", old)
        count = "INSERT INTO clues VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET uses = uses + 1"
        self._state.executemany(count, given)
        self._state.executemany("DELETE FROM clues WHERE leaf = ? AND key = ? AND uses = 0", old)
        self._state.disturb(leaf for leaf, table in before.items() if table != agreed_clue(self._state.db, leaf))


def _schema_topic(dataset: int) -> int:
    """Keys are never negative, so this is no other topic's."""
    return ~dataset


def agreed_clue(state: sqlite3.Connection, leaf: int) -> Clue | None:
    """Runs that disagree on a leaf's dataset, or on a function, tell nothing."""
    rows = state.execute("SELECT record FROM clues WHERE leaf = ?", (leaf,))
    clues: list[Clue] = [_read_clue(record) for (record,) in rows]
    if len({clue.name if isinstance(clue, Table) else clue for clue in clues}) != 1:
        return None
    return max(clues, key=lambda clue: (len(clue.columns) if isinstance(clue, Table) else 0, pack(clue)))
