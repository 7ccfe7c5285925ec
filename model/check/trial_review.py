"""Sets two trials against what production has recorded, and hands their SQL to the review of scripts."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from model.check.drafts import scripts_of
from model.check.records import (
    Difference,
    Findings,
    Model,
    Proposal,
    ProposedUses,
    Recorded,
    Records,
    Rewrite,
    Uncertainty,
    Writer,
)
from model.check.reviewer import Review
from model.check.steps import Step, Trial
from model.check.trial_comparison import TrialComparison
from model.check.trials import Renames
from model.datasets.conventions import letters
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.datasets.table_names import dialect_of, table_among
from model.dbt.facets import node_of
from model.errors import InvalidError
from model.events.facets import value_of
from model.events.redaction import redact_sql
from model.lineage.uses import RecordedUse
from model.sql.parsing import explaining_failures, parse

_UNRECORDED = "production has no such table, so its readers are not known; if it has another name there, give --rename"
_IS_A_QUERY = re.compile(r"(?:\s|\(|--[^\n]*+|/\*.*?\*/)*+(?:select|with)\b", re.IGNORECASE | re.DOTALL)


class TrialReview:
    def __init__(self, base: Trial, head: Trial, tables: Collection[Table], records: Records, renames: Renames) -> None:
        """`tables` are those of the trials, with the names that these have for them. `records` has production's."""
        self.base, self.head, self.records, self.renames = base, head, records, renames
        self.tables = {table.name: table for table in tables}
        self._replaced = {table: self._writers_replaced(table) for table in base.targets}

    def run(self) -> Findings:
        comparison = TrialComparison(self.base, self.head)
        found = list(comparison.findings())
        statements = self._new_statements(found)
        review = Review(self._proposal(statements), self._with_base_as_recorded())
        review.findings.rewrites |= self._rewrites()
        review.keep(found)
        for name, reshaped in comparison.reshaped.items():
            review.reshape(name, *reshaped)
        findings = review.run()
        findings.doubts += self._unrecorded(findings)
        findings.uses = self._uses()
        return _redacted(findings)

    def _writers_replaced(self, table: Name) -> list[Writer]:
        """Production's jobs that ran the base's code: those of its name, or else the only one with its sources."""
        steps, recorded = self.base.writes(table), self.records.tables.get(table)
        sources, names = {name for step in steps for name in step.sources}, {letters(s.application) for s in steps}
        fitting = [each for each in (recorded.writers if recorded else ()) if _sources_of(each) - {table} <= sources]
        if named := [each for each in fitting if names & _applications(each)]:
            return named
        alike = [each for each in fitting if _sources_of(each) | {table} == sources | {table}]
        return alike if len({frozenset(_applications(each)) for each in alike}) == 1 else []

    def _jobs_replaced(self, table: Name) -> tuple[Name | None, ...]:
        return tuple(job for writer in self._replaced.get(table, ()) for job in writer.jobs)

    def _rewrites(self) -> dict[Name, Rewrite]:
        """Those of SQL come from its review. What a failed job no longer writes keeps its recorded lineage."""
        found = {}
        for table in self.head.targets:
            steps = self.head.writes(table)
            is_complete = len(steps) >= len(self.base.writes(table)) or not self.head.failures
            if mappings := [step.mapping for step in steps if step.mapping and not step.is_sql]:
                found[table] = Rewrite(self._jobs_replaced(table) if is_complete else (), mappings, steps[-1].run.job)
        return found

    def _new_statements(self, found: list[Difference | Uncertainty]) -> list[Step]:
        """Returns those that the review of scripts can judge. Any other that comes or goes is a doubt."""
        old, new = ([step for step in side.steps if step.kind == "statement"] for side in (self.base, self.head))
        texts = [[" ".join(self.renames.text(step.code or "").split()) for step in side] for side in (old, new)]
        added = [
            step for at, step in enumerate(new) if texts[1][: at + 1].count(texts[1][at]) > texts[0].count(texts[1][at])
        ]
        gone = [
            step for at, step in enumerate(old) if texts[0][: at + 1].count(texts[0][at]) > texts[1].count(texts[0][at])
        ]
        ran = self.head.programs - self.head.failures.keys()
        judged = [
            step for step in added if _roles(step) == {"data"} and not (step.target and self.head.writes(step.target))
        ]
        doubted = [(s, "is new") for s in added if not any(s is each for each in judged)]
        doubted += [(step, "has gone") for step in gone if step.program in ran]
        if not (added or gone) and self._order(self.base) != self._order(self.head) and ran >= self.base.programs:
            doubted += [(step, "may have moved") for step in new if step.target]
        found += (
            Uncertainty("uncompared", f"{step.at.place or step.program}: `{step.code}` {what}; review it yourself")
            for step, what in doubted
            if _roles(step) != {"harmless"}
        )
        return judged

    @staticmethod
    def _order(trial: Trial) -> list[tuple[Name, list[str]]]:
        """For each table that has a statement, whether its reads and writes come before or after that."""
        tables = sorted({step.target for step in trial.steps if step.kind == "statement" and step.target})
        return [(each, [s.kind for s in trial.steps if each == s.target or each in s.sources]) for each in tables]

    def _proposal(self, statements: Sequence[Step]) -> Proposal:
        writes = [
            step
            for step in self.head.steps
            if step.is_sql and all(s.is_sql for s in self.base.writes(step.target or Name("", "")))
        ]
        models = [step for step in writes if step.run.integration == "DBT" or _IS_A_QUERY.match(step.code or "")]
        scripts = {step.run.id: step for step in (*statements, *writes) if not any(step is each for each in models)}
        dialect = next(filter(None, map(_dialect, (*writes, *statements))), None)
        return Proposal(
            dialect,
            scripts_of([step.code or "" for step in scripts.values()], dialect),
            models=[
                Model(self.tables[step.target], step.code, node_of(step.run.job_facets).is_python)
                for step in models
                if step.target
            ],
        )

    def _with_base_as_recorded(self) -> Records:
        """What the base wrote in SQL takes the place of production's code, as do its columns."""
        tables = dict(self.records.tables)
        for name, table in self.tables.items():
            steps = self.base.writes(name)
            if name not in tables and not steps and self.head.writes(name):
                continue
            recorded = tables.get(name) or Recorded(table)
            writers = [each for each in recorded.writers if each not in self._replaced.get(name, ())]
            if coded := [step for step in steps if step.is_sql]:
                writers = [self._as_writer(name, coded)]
            tables[name] = replace(recorded, table=table, writers=writers)

        def find_table(parts: tuple[str, ...]) -> Table:
            renamed = tuple(self.renames.text(".".join(parts)).split("."))
            found = (table_among(list(self.tables.values()), each) for each in (parts, renamed))
            return next((each for each in found if each.name.namespace), None) or self.records.find_table(renamed)

        return Records(tables, find_table)

    def _as_writer(self, table: Name, steps: Sequence[Step]) -> Writer:
        sources = dict.fromkeys(source for step in steps for source in sorted(step.sources))
        return Writer(
            self._jobs_replaced(table),
            steps[-1].run.integration or None,
            tuple(step.code or "" for step in steps),
            _dialect(steps[-1]),
            tuple(self.tables.get(source, Table(source)) for source in sources),
            tuple(flow for step in steps if step.mapping for flow in step.mapping.flows),
        )

    def _unrecorded(self, findings: Findings) -> Iterator[Uncertainty]:
        """A table that only the change writes is new, if the trials' other names are those of production."""
        places = (*(each.node for each in findings.differences), *(each.at for each in findings.doubts if each.if_used))
        known = self.records.tables.keys()
        are_named_alike = known & set(self.base.targets or self.tables)
        for table in dict.fromkeys(place[0] for place in places if place and place[0] not in known):
            if self.base.writes(table) or not are_named_alike:
                yield Uncertainty("target", _UNRECORDED, (table, None))

    def _uses(self) -> ProposedUses:
        """What the change reads takes the place of what production's runs of the base are recorded to read."""
        uses, names = ProposedUses(), {step.program: {letters(step.application)} for step in self.base.steps}
        for step in (step for step in self.base.steps if step.target):
            names[step.program].update(*map(_applications, self._replaced.get(step.target or Name("", ""), ())))
        whole = self.head.programs - self.head.failures.keys() - self.head.hiding
        for step in (step for step in self.base.steps if step.program in whole):
            for table, columns in _columns_read(step).items():
                for name in names[step.program]:
                    uses.superseded.setdefault((name, table), set()).update(columns)
        for at, step in enumerate(self.head.steps):
            later = (each for each in self.head.steps[at + 1 :] if each.program == step.program)
            uses.written_after[step.run.id] = [(s.target, s.run.job) for s in later if s.target and s.run.job]
            for need in (need for need in step.needs if step.kind == "read" and need.purpose != "listing"):
                job, seen = step.run.job or Name("", step.program), step.run.started
                use = RecordedUse(job, job, "read", origin=need.origin, seen=seen, run=step.run.id)
                use.columns, use.possibly_all = dict.fromkeys(need.columns, seen), seen if need.possibly_all else None
                uses.added.setdefault(need.table, []).append(use)
        return uses


def _sources_of(writer: Writer) -> set[Name]:
    return {source.name for source in writer.sources}


def _applications(writer: Writer) -> set[str]:
    """The name of a Spark execution begins with that of its application."""
    names = (job.name for job in writer.jobs if job)
    return {letters(name.partition(".")[0] if writer.integration == "SPARK" else name) for name in names}


def _columns_read(step: Step) -> dict[Name, set[str]]:
    found: dict[Name, set[str]] = {table: set() for table in step.sources}
    flows = ((flow.source, flow.source_column) for flow in (step.mapping.flows if step.mapping else ()))
    gaps = (each for gap in (step.mapping.gaps if step.mapping else ()) for each in gap.inputs)
    for table, column in (*flows, *gaps, *((need.table, column) for need in step.needs for column in need.columns)):
        found.setdefault(table, set()).add(column.partition(".")[0].lower())
    return found


def _dialect(step: Step) -> str | None:
    facet = value_of(step.run.job_facets, "sql")
    if step.at.file or step.run.integration == "SPARK":
        return "spark"
    return dialect_of(facet and facet.dialect, map(Table, (*step.run.outputs, *step.run.inputs)))


def _roles(step: Step) -> set[str]:
    with suppress(InvalidError), explaining_failures():
        return {parsed.role for parsed in parse(step.code or "", _dialect(step))}
    return set()


def _redacted(findings: Findings) -> Findings:
    """Plans and a dry run's notes are compared as they came."""
    findings.doubts = [doubt._replace(reason=redact_sql(doubt.reason)) for doubt in findings.doubts]
    findings.differences = [
        each._replace(before=each.before and redact_sql(each.before), after=each.after and redact_sql(each.after))
        for each in findings.differences
    ]
    return findings
