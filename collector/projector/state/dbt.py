"""What dbt's runs tell each other: a statement's SQL is its model's, and a model's SQL shows what a label means."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import msgspec

from collector.journal.format import packed_run, unpacked_run
from collector.projector.state.store import ProjectorState, pack
from model.datasets.names import Name, key_of
from model.dbt.normalising import Label, normalise, writing_statement
from model.events.event import Event
from model.events.facets import Sql, value_of

EventsOf = Callable[[str], Sequence[Event]]

_read_name = msgspec.msgpack.Decoder(Name).decode


class DbtRuns:
    def __init__(self, state: ProjectorState, events_of: EventsOf) -> None:
        self._state, self._events_of = state, events_of
        self._disowned: list[tuple[Name, str]] = []

    def note_statements(self, events: Iterable[Event]) -> set[str]:
        """Returns the runs that may have come by their SQL."""
        parents = set()
        for event in events:
            if event.run and writing_statement(event) and (parent := value_of(event.run_facets.by_name, "parent")):
                row = (packed_run(parent.run), packed_run(event.run))
                if self._state.execute("INSERT OR IGNORE INTO dbt_statements VALUES (?, ?)", row).rowcount:
                    parents.add(parent.run)
        return parents

    def normalised(self, run: str, events: Sequence[Event]) -> list[Event]:
        normalised = normalise(events, _Project(self._state, self._events_of, run, events[-1]))
        kept = {dataset.name for event in normalised for dataset in (*event.inputs, *event.outputs)}
        self._disowned += ((name, run) for name in {d.name for event in events for d in event.inputs} - kept)
        return normalised

    def take_disowned(self) -> list[tuple[Name, str]]:
        disowned, self._disowned = self._disowned, []
        return disowned

    def forget(self, runs: Iterable[str]) -> None:
        self._state.executemany("DELETE FROM dbt_statements WHERE parent = ?", [(packed_run(run),) for run in runs])


class _Project(NamedTuple):
    """As one run sees it. Jobs of another namespace, which another token may have sent, have no say."""

    state: ProjectorState
    events_of: EventsOf
    run: str
    latest: Event

    def statements(self) -> list[Sql]:
        rows = self.state.execute("SELECT run FROM dbt_statements WHERE parent = ?", (packed_run(self.run),)).fetchall()
        events = (event for (run,) in rows for event in self.events_of(unpacked_run(run))[:1])
        ours = (event for event in events if _namespace(event) == _namespace(self.latest))
        return list(filter(None, map(writing_statement, sorted(ours, key=lambda event: event.rank))))

    def table(self, label: Label) -> Name | None:
        self.state.depend(self.run, [key := self._key(label)])
        stored = self.state.one("SELECT name FROM dbt_labels WHERE label = ?", key)
        return _read_name(stored) if stored else None

    def learn(self, label: Label, table: Name) -> None:
        """The latest run's word counts."""
        key, said = self._key(label), (self.latest.rank[0], pack(table))
        known = self.state.execute("SELECT time, name FROM dbt_labels WHERE label = ?", (key,)).fetchone()
        if known and (known >= said or label.kind != "source"):
            return
        self.state.execute("INSERT OR REPLACE INTO dbt_labels VALUES (?, ?, ?)", (key, *said))
        if not known or known[1] != said[1]:
            self.state.disturb([key])

    def _key(self, label: Label) -> int:
        return key_of(_namespace(self.latest), label)


def _namespace(event: Event) -> str | None:
    return event.job.namespace if event.job else None
