"""Runs and their parents: placeholders for parents that never report, cycles, children left open, and failures."""

from collections.abc import Iterator

from collector.journal.format import packed_run, unpacked_run
from collector.projector.state.records import JobRecord, Records, RunRecord, read_run_record
from collector.projector.state.store import ProjectorState
from model.datasets.conventions import Conventions, within
from model.datasets.names import Name, key_of, name_key
from model.events.event import Rank
from model.events.facets import Parent
from model.runs.run import Run, State
from model.times import SECOND

# The children of a parent with this many are indexed, so that its page and lineage need not look at each.
MANY_CHILDREN = 2000


class RunTree:
    """Holds one step's run records."""

    def __init__(self, state: ProjectorState, jobs: Records[JobRecord], conventions: Conventions) -> None:
        self._state, self._jobs, self._conventions = state, jobs, conventions
        self._records: dict[str, RunRecord | None] = {}
        # Runs whose counts of failures have changed.
        self.recounted: set[str] = set()
        # Parents whose records their children have changed.
        self._adopting: set[str] = set()

    def find(self, run: str) -> RunRecord | None:
        if run not in self._records:
            stored = self._state.one("SELECT record FROM runs WHERE run = ?", packed_run(run))
            self._records[run] = read_run_record(stored) if stored else None
        return self._records[run]

    def record(self, run: str) -> RunRecord:
        if not (record := self._records.get(run) or self.find(run)):
            record = self._records[run] = RunRecord(reported=False)
        return record

    def every_record(self) -> Iterator[tuple[str, RunRecord]]:
        """Slow, and only for the rare edit."""
        rows = self._state.execute("SELECT run, record FROM runs")
        return ((unpacked_run(run), read_run_record(record)) for run, record in rows)

    def save(self, run: str, *, is_open: bool = False, last_heard: int = 0) -> None:
        record = self.record(run)
        row = (packed_run(run), record.parent if is_open else None, last_heard // SECOND, record.packed())
        self._state.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", row)

    def amend(self, run: str) -> None:
        """Saves a change to a run that is not among the step's own."""
        self._state.execute("UPDATE runs SET record = ? WHERE run = ?", (self.record(run).packed(), packed_run(run)))

    def remove(self, run: str) -> None:
        self.count_failures(run, (0, 0), linked=False)
        self._records[run] = None
        self._state.execute("DELETE FROM runs WHERE run = ?", (packed_run(run),))

    def set_aside(self, run: str, parent: str | None) -> None:
        """A void run keeps a record without a node, by which an undo finds it."""
        self._unreport(run).void_under = parent or ""
        self.save(run)

    def silence(self, run: str) -> RunRecord:
        """Makes a run that had reported a silent parent, for its children to name again."""
        shown, record = self.record(run).shown, self._unreport(run)
        record.shown = shown
        self._state.disturb([_job_topic(run)])
        return record

    def _unreport(self, run: str) -> RunRecord:
        self.count_failures(run, (0, 0), linked=False)
        self._state.make_stale(self._mark_cycle(run, on=False) - {run})
        was = self.record(run)
        self._records[run] = RunRecord(
            reported=False, has_children=was.has_children, children=was.children, failures_below=was.failures_below
        )
        return self.record(run)

    def forget_naming(self, run: str) -> bool:
        """Returns whether it is a silent parent. Its children then name it again."""
        if not (record := self.find(run)) or record.reported or not record.shown:
            return False
        record.naming = None
        self.amend(run)
        return True

    def forget(self) -> None:
        self._records.clear()
        self.recounted.clear()
        self._adopting.clear()

    def learn(self, runs: dict[str, Run]) -> set[str]:
        """Returns the silent parents that the runs name. Other runs whose state or link this changes become stale."""
        silent: set[str] = set()
        affected: set[str] = set()
        for run in runs.values():
            affected |= self._learn_own(run) | self._learn_parent(run)
            silent.update(self._learn_namings(run))
        self._state.make_stale(affected - runs.keys())
        for parent in self._adopting - runs.keys():
            self.amend(parent)
        return {run for run in silent if not self.record(run).reported}

    def _learn_own(self, run: Run) -> set[str]:
        record, job = self.record(run.id), name_key(self._conventions.job(run.job)) if run.job else None
        closing = record.ended is not None and record.integration
        if record.has_children and record.job != job:
            self._state.disturb([_job_topic(run.id)])
        record.reported, record.declared, record.naming, record.void_under = True, run.kind != "run", None, None
        record.integration, record.ended, record.job = run.integration, run.ended, job
        record.limited = bool(run.sender)
        if not record.shown or closing == (record.ended is not None and record.integration):
            return set()
        rows = self._state.execute("SELECT run FROM runs WHERE open_under = ?", (packed_run(run.id),))
        return {unpacked_run(child) for (child,) in rows}

    def _learn_parent(self, run: Run) -> set[str]:
        record, parent = self.record(run.id), packed_run(run.parent.run) if run.parent else None
        if record.parent == parent:
            return set()
        self.count_failures(run.id, record.failures, linked=False)
        left = self._mark_cycle(run.id, on=False) if record.on_cycle else set()
        record.parent = parent
        left |= self._count_child(run.parent.run) if run.parent else set()
        # A run that is nobody's parent closes no cycle, which spares the walk up a long chain.
        may_close = record.has_children or parent == packed_run(run.id)
        return left | (self._mark_cycle(run.id, on=True) if may_close else set())

    def _count_child(self, parent: str) -> set[str]:
        """Returns the earlier children, if this one makes them many."""
        (above := self.record(parent)).children += 1
        self._adopting.add(parent)
        if above.children != MANY_CHILDREN:
            return set()
        rows = self._state.execute("SELECT run FROM runs WHERE instr(record, ?)", (packed_run(parent),))
        return {parent, *(unpacked_run(run) for (run,) in rows)}

    def has_many_children(self, run: str) -> bool:
        return self.record(run).children >= MANY_CHILDREN

    def _learn_namings(self, run: Run) -> Iterator[str]:
        for named, naming in run.parents_named.items():
            if not (above := self.record(named)).has_children:
                above.has_children = True
                if above.parent and self.has_many_children(unpacked_run(above.parent)):
                    self._state.make_stale([named])
                self._adopting.add(named)
            if not above.reported and above.void_under is None and self._may_join(run, named):
                self._name(named, naming, limited=bool(run.sender))
                yield named

    def _name(self, parent: str, naming: tuple[int, Rank, Name | None], *, limited: bool) -> None:
        """A limited token that came first loses a silent parent which a sender without limits places elsewhere."""
        above = self.record(parent)
        known = before = above.naming or naming
        homes = {job.namespace for job in (known[2], naming[2]) if job}
        if above.named_by_limited and not limited and len(homes) > 1:
            known = naming
        above.named_by_limited = limited and (above.named_by_limited or not above.naming)
        latest = naming if naming[1] > known[1] else known
        above.naming = (min(naming[0], known[0]), *latest[1:])
        if before[2] != latest[2]:
            self._state.disturb([_job_topic(parent)])

    def _mark_cycle(self, start: str, *, on: bool) -> set[str]:
        path, run = set[str](), start
        while run not in path:
            path.add(run)
            if not ((record := self.find(run)) and record.parent):
                return set()
            run = unpacked_run(record.parent)
        if run != start:
            return set()
        for member in path:
            self.record(member).on_cycle = on
            self.amend(member)
        return path

    def _may_join(self, run: Run, parent: str) -> bool:
        """A limited token adds nothing to another team's run, whichever job it says that run has."""
        if not run.sender:
            return True
        self._state.depend(run.id, [_job_topic(parent)])
        above = self.record(parent)
        job = self._jobs[above.job].name if above.job is not None else above.naming and above.naming[2]
        return not job or within(run.sender, job.namespace)

    def parent(self, run: Run) -> Parent | None:
        parent = None if self.record(run.id).on_cycle else run.parent
        if parent and self.record(parent.run).void_under is not None:
            self._state.depend(run.id, [_job_topic(parent.run)])
            return None
        return parent if parent and self._may_join(run, parent.run) else None

    def state(self, run: Run, parent: Parent | None) -> State:
        """A child that is still open when a parent of its own kind has ended will never say how it went."""
        if run.state == "RUNNING" and parent and (above := self.record(parent.run)).ended is not None:
            return "UNKNOWN" if above.integration in ("SPARK", run.integration or None) else run.state
        return run.state

    def count_failures(self, run: str, own: tuple[int, int], *, linked: bool) -> None:
        """Sets a run's own failed runs and tests, and whether its ancestors count them."""
        record = self.record(run)
        if (record.failures, record.linked) == (own, linked):
            return
        self._pass_up(record, -1)
        if record.failures != own:
            self.recounted.add(run)
        record.failures, record.linked = own, linked
        self._pass_up(record, 1)

    def _pass_up(self, record: RunRecord, sign: int) -> None:
        own, below = record.failures, record.failures_below
        runs, tests = sign * (own[0] + below[0]), sign * (own[1] + below[1])
        while (runs or tests) and record.linked and record.parent and self.find(parent := unpacked_run(record.parent)):
            record = self.record(parent)
            record.failures_below = (record.failures_below[0] + runs, record.failures_below[1] + tests)
            self.recounted.add(parent)
            self.amend(parent)


def _job_topic(run: str) -> int:
    return key_of("job of", run)
