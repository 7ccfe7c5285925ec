"""Which of production's recorded writes and reads are those of the base's code, and so give way to the change's."""

from collections.abc import Iterable

from model.check.records import ProposedUses, Records, Rewrite, Writer
from model.check.trials.steps import Step, Trial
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
            steps = self._head.writes(table)
            is_complete = len(steps) >= len(self._base.writes(table)) or not self._head.failures
            if mappings := [step.mapping for step in steps if step.mapping and not step.is_sql]:
                found[table] = Rewrite(self.jobs_replaced(table) if is_complete else (), mappings, steps[-1].job)
        return found

    def uses(self) -> ProposedUses:
        uses, head = ProposedUses(), self._head
        for program in head.programs - head.failures.keys() - head.hiding:
            steps = [step for step in self._base.steps if step.program == program]
            writers = (writer for step in steps if step.target for writer in self.replaced.get(step.target, ()))
            for name in {letters(step.application) for step in steps}.union(*map(_applications, writers)):
                for table, column in (pair for step in steps for pair in _columns_read(step)):
                    uses.superseded.setdefault((name, table), set()).add(column.partition(".")[0].lower())
        for at, step in ((at, step) for at, step in enumerate(head.steps) if step.kind == "read"):
            later = (each for each in head.steps[at + 1 :] if each.program == step.program)
            uses.written_after[step.run.id] = [(each.target, each.job) for each in later if each.target]
            for need in (need for need in step.needs if need.purpose != "listing"):
                seen = step.run.started
                use = RecordedUse(step.job, step.job, "read", origin=need.origin, seen=seen, run=step.run.id)
                use.columns, use.possibly_all = dict.fromkeys(need.columns, seen), seen if need.possibly_all else None
                uses.added.setdefault(need.table, []).append(use)
        return uses


def _writers_like(steps: list[Step], writers: Iterable[Writer]) -> list[Writer]:
    """Those that have the steps' name and no other sources, or else the only application with just their sources."""
    names = {letters(step.application) for step in steps}
    tables = {table for step in steps for table in (*step.sources, step.target)}
    beyond = [(writer, {steps[0].target, *(source.name for source in writer.sources)}) for writer in writers]
    if named := [writer for writer, its in beyond if its <= tables and names & _applications(writer)]:
        return named
    alike = [writer for writer, its in beyond if its == tables]
    return alike if len({frozenset(_applications(writer)) for writer in alike}) == 1 else []


def _applications(writer: Writer) -> set[str]:
    """The name of a Spark execution begins with that of its application."""
    names = (job.name for job in writer.jobs if job)
    return {letters(name.partition(".")[0] if writer.integration == "SPARK" else name) for name in names}


def _columns_read(step: Step) -> list[tuple[Name, str]]:
    """A table's rows stand as a column without a name."""
    mapping = step.mapping
    return [
        *((table, "") for table in step.sources),
        *((flow.source, flow.source_column) for flow in (mapping.flows if mapping else ())),
        *(each for gap in (mapping.gaps if mapping else ()) for each in gap.inputs),
        *((need.table, column) for need in step.needs for column in ("", *need.columns)),
    ]
