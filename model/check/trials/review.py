"""Sets two trials against what production has recorded, and hands their SQL to the review of scripts."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from model.check.drafts import scripts_of
from model.check.records import Findings, Model, Proposal, Recorded, Records, Uncertainty, Writer
from model.check.reviewer import Review
from model.check.trials.actions import Action, Trial
from model.check.trials.comparison import compare
from model.check.trials.plans import Plans
from model.check.trials.production import Production
from model.check.trials.runs import DRY_RUN, Renames
from model.check.trials.statements import compare_statements
from model.datasets.mapping import Table
from model.datasets.names import Name
from model.datasets.table_names import table_among
from model.dbt.facets import node_of
from model.events.redaction import redact_sql

_UNRECORDED = "production has no such table, so its readers are not known; if it has another name there, give --rename"
_ONLY_CREATED = "production appends to it, and a write that creates it shows no save mode; run the trials with it there"
_NOT_IN_EVENTS = (
    "the options of Spark's readers and writers, the filters of a `SELECT *` over JDBC, the `try_` of a cast or a sum, "
    "or the save mode of a write that creates its table; `--spark` compares those"
)


def review_trials(
    base: Trial, head: Trial, tables: Mapping[Name, Table], records: Records, renames: Renames
) -> Findings:
    """`tables` are those of the trials, with the names that these have for them. `records` has production's."""
    production, plans = Production(base, head, records), Plans(base, head)
    statements, doubts = compare_statements(base, head, renames)

    def find_table(parts: tuple[str, ...]) -> Table:
        renamed = tuple(renames.text(".".join(parts)).split("."))
        found = (table_among(list(tables.values()), each) for each in (parts, renamed))
        return next((each for each in found if each.name.namespace), None) or records.find_table(renamed)

    new = set(head.targets) - set(base.targets) - records.tables.keys()
    as_base = {name: _as_base_left_it(name, base, tables, records, production) for name in tables.keys() - new}
    review = Review(_sql_of(base, head, statements, tables), Records(records.tables | as_base, find_table))
    review.findings.rewrites |= production.rewrites()
    review.keep([*compare(plans), *doubts])
    for name, reshaped in plans.reshaped.items():
        review.reshape(name, *reshaped)
    findings = review.run()
    are_named_alike = not records.tables.keys().isdisjoint(base.targets or tables)
    findings.doubts += _unrecorded(findings, records.tables.keys() | (new if are_named_alike else set()))
    findings.doubts += _only_created(head, records)
    if any(action.run.integration == "SPARK" and DRY_RUN not in action.run.facets for action in head.actions):
        findings.unseen[_NOT_IN_EVENTS] = None
    findings.uses = production.uses()
    return _redacted(findings)


def _sql_of(base: Trial, head: Trial, statements: Sequence[Action], tables: Mapping[Name, Table]) -> Proposal:
    """SQL that names no table to write is a model of the table that its run wrote."""
    writes = [action for action in head.actions if action.is_sql and base.is_all_sql(action.target)]
    dialect = next(filter(None, (action.dialect for action in (*writes, *statements))), None)
    models = [s for s in writes if s.run.integration == "DBT" or not scripts_of([s.code or ""], dialect).written]
    scripts = {action.run.id: action.code or "" for action in (*statements, *writes) if action not in models}
    return Proposal(
        dialect,
        scripts_of(list(scripts.values()), dialect),
        models=[Model(tables[s.target], s.code, node_of(s.run.job_facets).is_python) for s in models if s.target],
    )


def _as_base_left_it(
    name: Name, base: Trial, tables: Mapping[Name, Table], records: Records, production: Production
) -> Recorded:
    """The base's SQL takes the place of production's code."""
    recorded = records.tables.get(name) or Recorded(tables[name])
    writers = [each for each in recorded.writers if each not in production.replaced.get(name, ())]
    if actions := [action for action in base.writes(name) if action.is_sql]:
        sources = tuple(
            tables.get(each, Table(each)) for each in sorted({s for action in actions for s in action.sources})
        )
        flows = tuple(flow for action in actions if action.mapping for flow in action.mapping.flows)
        code, last = tuple(action.code or "" for action in actions), actions[-1]
        writers = [Writer(production.jobs_replaced(name), last.run.integration, code, last.dialect, sources, flows)]
    return replace(recorded, table=tables[name], writers=writers)


def _unrecorded(findings: Findings, known: set[Name]) -> Iterator[Uncertainty]:
    places = (*(each.node for each in findings.differences), *(each.at for each in findings.doubts if each.if_used))
    for table in dict.fromkeys(place[0] for place in places if place and place[0] not in known):
        yield Uncertainty("target", _UNRECORDED, (table, None))


def _only_created(head: Trial, records: Records) -> Iterator[Uncertainty]:
    for table in (table for table in head.targets if table in records.tables):
        is_created = all(each.creates and each.how.get("mode") == "overwrite" for each in head.writes(table))
        if is_created and records.tables[table].is_appended_to():
            yield Uncertainty("uncompared", _ONLY_CREATED, (table, None), may_break=False, if_used=True)


def _redacted(findings: Findings) -> Findings:
    """Plans and a dry run's notes are compared as they came."""
    findings.doubts = [doubt._replace(reason=redact_sql(doubt.reason)) for doubt in findings.doubts]
    findings.differences = [
        each._replace(before=each.before and redact_sql(each.before), after=each.after and redact_sql(each.after))
        for each in findings.differences
    ]
    return findings
