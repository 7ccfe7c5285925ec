"""Which names are one dataset. Groups of names only grow, so the order in which links arrive cannot matter.

The one way back is `dissolve`, after which the links that still hold are learnt again.
"""

import msgspec
from msgspec import Struct

from collector.projector.state.store import ProjectorState, pack
from model.cache import Memo
from model.datasets.conventions import Conventions
from model.datasets.names import Name, folder_of, is_path, key_of, name_key, plain, table_likeness
from model.datasets.sameness import Sameness
from model.events.event import symlinks
from model.runs.run import Run
from model.times import ALWAYS


class Known(Struct, array_like=True):
    """A name. It has no `first_seen` if only the settings, an edit, SQL or another team's read gave it."""

    name: Name
    first_seen: int | None = None
    first_run: str | None = None
    linked_to: bool = False
    # The run that showed it to be a file of its folder, and whether a run that could not tell names it too.
    folded_by: str | None = None
    taken_for_dataset: bool = False
    dated: bool = False
    read_by_others: bool = False
    # Whether it has been joined with the names that the settings and edits make it the same as.
    met: bool = False
    # Whether a sender without limits has linked to it.
    vouched_for: bool = False

    @property
    def is_part(self) -> bool:
        return self.dated or self.folded_by is not None

    @property
    def standing(self) -> tuple[bool, int, int, bool, Name]:
        """The best standing names the dataset: a table before a path, then the one first seen latest."""
        seen = ALWAYS if self.first_seen is None else self.first_seen
        return not self.is_part, table_likeness(self.name), seen, self.linked_to, self.name


read_known = msgspec.msgpack.Decoder(Known).decode


def tail_topic(table: str) -> int:
    return key_of("tail", table.replace("/", ".").rpartition(".")[2].lower())


class Identities:
    def __init__(self, state: ProjectorState, conventions: Conventions) -> None:
        self._state, self._conventions = state, conventions
        self._known: Memo[Name, Known] = Memo(10_000)
        self._datasets: Memo[Name, Name] = Memo(10_000)
        self.sameness = Sameness(())
        # Names that led a group, or lead one now, whose group has changed.
        self.disturbed: set[Name] = set()

    def resolve(self, name: Name) -> Name:
        if dataset := self._datasets.get(name):
            return dataset
        record = self._state.one(
            "SELECT d.record FROM names n JOIN names d ON d.key = n.dataset WHERE n.key = ?", name_key(name)
        )
        return self._datasets.put(name, read_known(record).name) if record else name

    def names(self, dataset: Name) -> list[Name]:
        return sorted(known.name for known in self._group(name_key(dataset)))

    def is_part(self, name: Name) -> bool:
        return self._know(name).is_part

    def first_run(self, name: Name) -> str | None:
        return self._know(name).first_run

    def is_reported(self, dataset: Name) -> bool:
        return any(known.first_seen is not None or known.read_by_others for known in self._group(name_key(dataset)))

    def is_reported_at_home(self, dataset: Name) -> bool:
        """By a sender that covers its namespace."""
        return any(known.first_seen is not None for known in self._group(name_key(dataset)))

    def called(self, last_part: str) -> list[Known]:
        rows = self._state.execute("SELECT record FROM names WHERE tail = ?", (tail_topic(last_part),))
        return [read_known(record) for (record,) in rows]

    def learn(self, run: Run) -> None:
        files = run.data_files()
        for name, time in run.first_seen.items():
            self._see(name, time, run.id, as_file=name in files)
        for name in run.foreign:
            self._see_from_afar(name)
        for received, facets, _ in run.described:
            for link, _ in facets.once(symlinks, plain(received)):
                self._link(plain(received), link, vouched=not run.sender)
        for mounted, storage in run.mounted.items():
            self.meet(storage)
            self._join(mounted, storage)
        for file in files:
            if folder := folder_of(file):
                self._fold(file, folder, run)

    def meet(self, name: Name) -> Known:
        """Takes in a name that is in use."""
        if (known := self._know(name)).met:
            return known
        dated = self._conventions.dated(name)
        known.met, known.dated = True, bool(dated)
        self._save(known)
        if dated:
            self.meet(dated[0])
            self._join(name, dated[0])
        else:
            self._join_others(name)
        return known

    def join_by(self, sameness: Sameness) -> set[Name]:
        """Puts other `same` edits in force. Returns the datasets that must be dissolved, since one was undone."""
        before, self.sameness = self.sameness, sameness
        if before == sameness:
            return set()
        rows = self._state.execute("SELECT record FROM names").fetchall()
        names = [known.name for (record,) in rows if (known := read_known(record)).met and not known.dated]
        changed = [name for name in names if before.others(name) != sameness.others(name)]
        undone = {self.resolve(name) for name in changed if before.others(name) - sameness.others(name)}
        for name in changed:
            self._join_others(name)
        return {self.resolve(name) for name in undone}

    def dissolve(self, dataset: Name) -> None:
        rows = self._state.execute("DELETE FROM names WHERE dataset = ? RETURNING record", (name_key(dataset),))
        for name in [read_known(record).name for (record,) in rows]:
            self._known.discard(name)
            self._datasets.discard(name)
            self._state.disturb([tail_topic(name.name)])
        self._know(dataset)

    def _know(self, name: Name) -> Known:
        if known := self._known.get(name):
            return known
        if record := self._state.one("SELECT record FROM names WHERE key = ?", name_key(name)):
            return self._known.put(name, read_known(record))
        known = Known(name)
        self._state.execute("INSERT INTO names VALUES (?1, ?1, 0, NULL, ?2)", (name_key(name), pack(known)))
        self.disturbed.add(name)
        return self._known.put(name, known)

    def _see(self, name: Name, time: int, run: str, *, as_file: bool) -> None:
        known = self.meet(name)
        if not as_file and not known.taken_for_dataset:
            known.taken_for_dataset = True
            self._save(known)
        if known.first_seen is not None and known.first_seen <= time:
            return
        if known.first_seen is None:
            self._appear(name)
        known.first_seen, known.first_run = time, run
        self._restand(known)
        if dated := self._conventions.dated(name):
            self._see(dated[0], time, run, as_file=False)

    def _see_from_afar(self, name: Name) -> None:
        """A limited token's read makes a dataset exist, and has no say in its names."""
        dated = self._conventions.dated(name)
        if not (known := self.meet(dated[0] if dated else name)).read_by_others:
            known.read_by_others = True
            self._save(known)
            self._appear(known.name)

    def _appear(self, name: Name) -> None:
        self.disturbed.add(self.resolve(name))
        self._state.disturb([name_key(name), tail_topic(name.name)])

    def _link(self, name: Name, link: Name, *, vouched: bool) -> None:
        if not (known := self.meet(link)).linked_to or vouched > known.vouched_for:
            known.linked_to, known.vouched_for = True, vouched
            self._restand(known)
            self._state.disturb([tail_topic(link.name)])
        self._join(name, link)

    def _fold(self, file: Name, folder: Name, run: Run) -> None:
        if not (known := self.meet(file)).folded_by:
            self.meet(folder)
            known.folded_by = run.id
            self._save(known)
            self._join(file, folder)
        self._see(folder, run.first_seen.get(file, run.first_time), run.id, as_file=False)

    def _join_others(self, name: Name) -> None:
        for other in (*self._conventions.other_names(name), *sorted(self.sameness.others(name))):
            self._know(other)
            self._join(name, other)

    def _save(self, known: Known) -> None:
        tail = None if is_path(known.name) else tail_topic(known.name.name)
        row = (known.is_part, tail, pack(known), name_key(known.name))
        self._state.execute("UPDATE names SET is_part = ?, tail = ?, record = ? WHERE key = ?", row)

    def _restand(self, known: Known) -> None:
        self._save(known)
        self._regroup({self.resolve(known.name)})

    def _join(self, one: Name, other: Name) -> None:
        if len(leaders := {self.resolve(one), self.resolve(other)}) == 2:
            self._regroup(leaders)

    def _regroup(self, leaders: set[Name]) -> None:
        members = [known for leader in leaders for known in self._group(name_key(leader))]
        best = max(members or map(self._know, leaders), key=lambda known: known.standing).name
        if leaders == {best}:
            return
        self.disturbed |= {best, *leaders}
        for leader in leaders - {best}:
            moved = self._state.execute(
                "UPDATE names SET dataset = ? WHERE dataset = ? RETURNING record", (name_key(best), name_key(leader))
            )
            for (record,) in moved:
                self._datasets.discard(read_known(record).name)

    def _group(self, dataset: int) -> list[Known]:
        rows = self._state.execute("SELECT record FROM names WHERE dataset = ? AND is_part = 0", (dataset,))
        return [read_known(record) for (record,) in rows]
