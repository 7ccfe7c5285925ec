"""What would a change of code do, and whom would it hurt?"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from collector.queries.check_records import RecordFetcher
from collector.queries.context import QueryContext
from collector.queries.datasets import names_containing
from collector.queries.diff import by_ends, change
from collector.queries.environments import home_of_project
from collector.queries.freshness import missing_events
from collector.queries.impact import Impacts
from collector.queries.scripts import graph
from collector.queries.trials import Trials, trials_reviewed
from model.check import read_scripts, review
from model.check.records import Findings, Model, Proposal, Records
from model.check.verdict import judge, places
from model.datasets.mapping import Table
from model.datasets.names import Name, Node, is_path
from model.datasets.table_names import full_names
from model.dbt.changes import as_scratch
from model.dbt.settings import Settings
from model.lineage import walks
from model.lineage.views import Indexed, Standing, View
from model.output.answers import Change, named, node_of
from model.output.check import Check
from model.output.lineage import ColumnEdge, Impact
from model.times import FOREVER

_JDBC_STAR = (
    "the filters of a `SELECT *` that Spark sends over JDBC; `upriver scan` and `upriver history` find such queries"
)


class Project(NamedTuple):
    """A compiled dbt project: each model's table, code and language, upstream first, and its sources and seeds."""

    name: str | None
    models: Sequence[tuple[str, str | None, str]]
    inputs: Sequence[str]
    seeds: Mapping[str, Sequence[str]]
    invocation: str | None
    settings: Mapping[str, Settings]


class Question(NamedTuple):
    dialect: str | None
    namespace: str | None
    database: str | None
    scripts: Sequence[str] = ()
    target: str | None = None
    project: Project | None = None
    # The job whose code it is. Otherwise it is that of the job whose code it is most like.
    job: Name | None = None
    # Whether the runs and tables outside production count.
    everywhere: bool = False
    trials: Trials | None = None


def check(context: QueryContext, question: Question, depth: int, limit: int) -> Check:
    missing = missing_events(context, wait=True)
    fetcher = RecordFetcher(
        context, question.namespace or _namespace_of(context, question), question.database, question.dialect
    )
    findings, records = _reviewed(context, question, fetcher)
    after = _view_after(context, findings)
    impact = Impacts(context, after, depth, limit, missing, everywhere=question.everywhere, proposed=findings.uses)
    impacts = {node: impact([node] if node else []) for node in places(findings)}
    verdict, changes, doubts = judge(findings, impacts, after.place)
    if context.scope.limited:  # Recorded SQL may name what the token may not see.
        changes = [{**each, "before": None} for each in changes]
    changed = _changed(findings, records)
    whole = impact([node for node in changed if node not in findings.added])
    answer: Check = {
        "verdict": verdict,
        "changes": changes,
        "doubts": doubts,
        "changed": [after.place(node) for node in changed],
        "columnEdges": _edge_changes(context, findings, fetcher.view, question.job),
        "items": whole["items"],
        "datasets": whole["datasets"],
        "jobs": whole["jobs"],
        "readers": whole["readers"],
        "exposures": whole["exposures"],
        "owners": whole["owners"],
        "basis": whole["basis"],
        "unseen": [*findings.unseen, *_unseen_queries(findings, records, whole)],
        "truncated": whole["truncated"],
    }
    if "leftOut" in whole:
        answer["leftOut"] = whole["leftOut"]
    return answer


def _reviewed(context: QueryContext, question: Question, fetcher: RecordFetcher) -> tuple[Findings, Records]:
    if question.trials:
        return trials_reviewed(context, fetcher, question.trials, everywhere=question.everywhere)
    proposal, changing = _proposal(context, question, fetcher)
    records = fetcher.records(changing, question.job)
    return review(proposal, records), records


def _unseen_queries(findings: Findings, records: Records, whole: Impact) -> list[str]:
    """The events of such a query are those of a plain read."""
    tables = (records.tables.get(each.node[0]) for each in findings.differences if each.node[1])
    in_a_database = any(each and not any(map(is_path, (each.table.name, *each.table.aliases))) for each in tables)
    return [_JDBC_STAR] if in_a_database and "spark" in whole["basis"]["readers"] else []


def _namespace_of(context: QueryContext, question: Question) -> str | None:
    models = question.project.models if question.project else ()
    names = (full_names(_parts(table), question.database, question.dialect, None) for table, *_ in models)
    return home_of_project(context, names)


def _proposal(context: QueryContext, question: Question, fetcher: RecordFetcher) -> tuple[Proposal, list[Name]]:
    """With the tables that it may change."""
    scripts = read_scripts(question.scripts, question.dialect)
    target = _target(context, question.target, fetcher) if question.target else None
    fetcher.named(scripts.named)
    written = [table.name for table in fetcher.named(scripts.written)]
    builds = fetcher.named([scratch.model for name in written if (scratch := as_scratch(name))])
    changing = [*written, *(table.name for table in (*builds, target) if table)]
    if not (project := question.project):
        return Proposal(question.dialect, scripts, target), changing
    own = [*(table for table, *_ in project.models), *project.inputs]
    listed = list(dict.fromkeys([*own, *project.seeds, *project.settings]))
    tables = dict(zip(listed, fetcher.named([*map(_parts, listed)]), strict=True))
    models = [Model(tables[table], code, language == "python") for table, code, language in project.models]
    deleted = fetcher.models_beyond(project.name, (tables[each].name for each in own)) if project.name else []
    seeds = [Table(tables[table].name, columns=tuple(names)) for table, names in project.seeds.items()]
    settings = [(tables[table].name, its) for table, its in project.settings.items()]
    changing += [*(each.table.name for each in models), *deleted, *(s.name for s in seeds), *(n for n, _ in settings)]
    return Proposal(question.dialect, scripts, target, models, deleted, seeds, project.invocation, settings), changing


def _target(context: QueryContext, name: str, fetcher: RecordFetcher) -> Table:
    """The last parts of a name are enough, if only one table ends in them."""
    (table,), ending = fetcher.named([_parts(name)]), ".".join(("", *_parts(name))).lower()
    if fetcher.known([table.name]):
        return table
    named_so = {known.name for _, known in names_containing(context, ending) if known.name.lower().endswith(ending)}
    return fetcher.named([_parts(named_so.pop())])[0] if len(named_so) == 1 else table


def _parts(name: str) -> tuple[str, ...]:
    return tuple(part.strip('"`[]') for part in name.split("."))


def _view_after(context: QueryContext, findings: Findings) -> View:
    """Current lineage, with the proposed writes in the place of those that they replace."""
    view = context.stores.views.current()
    shown = {name: rewrite for name, rewrite in findings.rewrites.items() if context.scope.allows(name.namespace)}
    view.load(shown)
    for name, (replaces, mappings, writer) in shown.items():
        standing = view.writes(name)
        job = next(iter(replaces), writer or (standing[0].job if standing else None))
        proposed = [Standing((FOREVER, at, ""), job, None, False, Indexed(m)) for at, m in enumerate(mappings)]
        view.take([(view.summary(name), [*proposed, *(write for write in standing if write.job not in replaces)])])
    return view


def _changed(findings: Findings, records: Records) -> list[Node]:
    """A table that goes is listed by its columns, and new columns count too."""
    nodes = set(findings.added)
    for (name, column), kind, *_ in findings.differences:
        recorded = records.tables.get(name) if column is None and kind not in ("rows", "fails") else None
        nodes.update([(name, each) for each in (recorded.table.columns if recorded else ())] or [(name, column)])
    return sorted(nodes, key=lambda node: (node[0], node[1] or ""))


def _edge_changes(context: QueryContext, findings: Findings, view: View, job: Name | None) -> Change[ColumnEdge]:
    """The edges that come and go, into the tables that change."""
    touched = {node[0] for node in (*findings.added, *(difference.node for difference in findings.differences))}
    statements = [statement for statement in findings.statements if statement.target in touched]
    proposed = graph(context, statements, job)["columnEdges"]
    targets = list(dict.fromkeys(statement.target for statement in statements if statement.target))
    view.load(targets)
    flows = (edge for name in targets for edge in view.flows_of(name))
    current = [walks.flow_item(edge) for edge in flows if job in (None, edge.job)]
    edges = change(by_ends(current), by_ends(proposed))
    # Engines differ in what they report as an influence, and Spark calls some influences values. Only a column that
    # begins or ceases to matter at all is a change.
    before, after = ({_gist(edge) for edge in side} for side in (current, proposed))
    return {
        "added": [edge for edge in edges["added"] if _gist(edge) not in before],
        "removed": [edge for edge in edges["removed"] if _gist(edge) not in after],
    }


def _gist(edge: ColumnEdge) -> object:
    return node_of(edge["source"]), named(edge["target"]), edge["target"]["column"]
