"""Which of production's recorded writes and reads are those of the base's code, and so give way to the change's."""

from collections.abc import Iterable

from model.check.records import ProposedUses, Records, Rewrite, Writer
from model.check.trials.actions import Action, Trial
from model.datasets.conventions import letters
from model.datasets.names import Name
from model.lineage.uses import RecordedUse


class Production:
    def __init__(self, base: Trial, head: Trial, records: Records) -> None:
        self._base, self._head = base, head
        self.replaced = {
            table: _writers_like(base.writes(table), records.tables[table].writers)
            for table in base.targets
            if table in records.tables
        }

    def jobs_replaced(self, table: Name) -> tuple[Name | None, ...]:
        return tuple(job for writer in self.replaced.get(table, ()) for job in writer.jobs)

    def rewrites(self) -> dict[Name, Rewrite]:
        """Those of SQL come from its review. What a failed job no longer writes keeps its recorded lineage."""
        found = {}
        for table in self._head.targets:
            actions = self._head.writes(table)
            is_complete = len(actions) >= len(self._base.writes(table)) or not self._head.failures
            own = (action for action in actions if not (action.is_sql and self._base.is_all_sql(table)))
            if mappings := [action.mapping for action in own if action.mapping]:
                found[table] = Rewrite(self.jobs_replaced(table) if is_complete else (), mappings, actions[-1].job)
        return found

    def uses(self) -> ProposedUses:
        uses, head = ProposedUses(), self._head
        for program in head.programs - head.failures.keys() - head.hiding:
            actions = [action for action in self._base.actions if action.program == program]
            writers = (writer for action in actions if action.target for writer in self.replaced.get(action.target, ()))
            for name in {letters(action.application) for action in actions}.union(*map(_applications, writers)):
                for table, column in (pair for action in actions for pair in _columns_read(action)):
                    uses.superseded.setdefault((name, table), set()).add(column.partition(".")[0].lower())
        for at, action in ((at, action) for at, action in enumerate(head.actions) if action.kind == "read"):
            later = (each for each in head.actions[at + 1 :] if each.program == action.program)
            uses.written_after[action.run.id] = [(each.target, each.job) for each in later if each.target]
            for need in (need for need in action.needs if need.purpose != "listing"):
                seen = action.run.started
                use = RecordedUse(action.job, action.job, "read", origin=need.origin, seen=seen, run=action.run.id)
                use.columns, use.possibly_all = dict.fromkeys(need.columns, seen), seen if need.possibly_all else None
                uses.added.setdefault(need.table, []).append(use)
        return uses


def _writers_like(actions: list[Action], writers: Iterable[Writer]) -> list[Writer]:
    """Those that have the actions' name and no other sources, or else the only application with just their sources."""
    names = {letters(action.application) for action in actions}
    tables = {table for action in actions for table in (*action.sources, action.target)}
    beyond = [(writer, {actions[0].target, *(source.name for source in writer.sources)}) for writer in writers]
    if named := [writer for writer, its in beyond if its <= tables and names & _applications(writer)]:
        return named
    alike = [writer for writer, its in beyond if its == tables]
    return alike if len({frozenset(_applications(writer)) for writer in alike}) == 1 else []


def _applications(writer: Writer) -> set[str]:
    """The name of a Spark execution begins with that of its application."""
    names = (job.name for job in writer.jobs if job)
    return {letters(name.partition(".")[0] if writer.integration == "SPARK" else name) for name in names}


def _columns_read(action: Action) -> list[tuple[Name, str]]:
    """A table's rows stand as a column without a name."""
    mapping = action.mapping
    return [
        *((table, "") for table in action.sources),
        *((flow.source, flow.source_column) for flow in (mapping.flows if mapping else ())),
        *(each for gap in (mapping.gaps if mapping else ()) for each in gap.inputs),
        *((need.table, column) for need in action.needs for column in ("", *need.columns)),
    ]
