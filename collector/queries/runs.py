"""A run's page, its plan, and lists of runs. Facets and plans are read from the run's events in the journal."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec

from collector.journal.reader import JournalReader
from collector.projector.folding import run_from
from collector.projector.state.claims import Claim, named_as_parent
from collector.projector.state.dependencies import agreed_clue
from collector.queries import failed_tests
from collector.queries.context import QueryContext, page, place_in
from collector.queries.visibility import may_quote
from graph.read.history import read_limits
from graph.read.runs import Access, RunFilter
from model import spark_plan
from model.datasets.names import Name, key_of
from model.datasets.partitions import partitions_within
from model.errors import ForbiddenError, NotFoundError
from model.events.facets import Facet, value_of, web_url
from model.events.plans import PLAN_FACET
from model.output.answers import Page, RunItem, ref
from model.output.runs import Input, Link, Output, PlanNode, RunPage
from model.producers import facts
from model.runs.clues import Clue
from model.runs.contents import partition_columns
from model.runs.plan_lineage import leaf_clues, read_plan
from model.runs.run import Run


def folded(context: QueryContext, identifiers: Iterable[str]) -> list[Run]:
    with context.stores.journal() as journal:
        return runs_in(context, journal, identifiers)


def runs_in(context: QueryContext, journal: JournalReader, identifiers: Iterable[str]) -> list[Run]:
    named = partial(_claim, context)
    return [run for each in identifiers if (run := run_from(each, partial(journal.of_run, each), named))]


def _claim(context: QueryContext, run: str) -> Claim | None:
    with context.stores.ledger() as db:
        return named_as_parent(db, run) if db else None


def runs(context: QueryContext, wanted: RunFilter, limit: int, cursor: str | None) -> Page[RunItem]:
    wanted = wanted._replace(namespaces=wanted.namespaces or context.scope.regex())
    if wanted.external_id is not None:
        skip = max(0, place_in(cursor, int) or 0)
        found = context.run_items(context.stores.runs.identified(wanted, limit + 1, skip))
        return page(found, limit, lambda _: skip + limit)
    rows = context.stores.runs.matching(wanted, limit + 1, place_in(cursor, tuple[int, str]))
    answer = page(context.run_items(rows), limit, lambda index: (rows[index].at, rows[index].id))
    context.note_pruning(answer, rows[limit - 1].at if answer["next"] else wanted.since)
    return answer


def run(context: QueryContext, identifier: str) -> RunPage:
    detail = context.about_run(identifier, context.stores.runs.detail)
    item, *children = context.run_items([detail.run, *detail.children])
    failures = context.run_items(context.stores.runs.failed_below(detail.run))
    events = next(iter(folded(context, [detail.run.id])), None) if context.stores.folder else None
    if not may_quote(context, detail.run.id, events):
        events, item["error"] = None, None
    failure, sql = (events.failure, value_of(events.job_facets, "sql")) if events else (None, None)
    if failure:
        item["error"] = failure.message
    return {
        **item,
        "children": [child for child in children if not context.scope.hides_any(child["job"])],
        "failures": [step for step in failures if not context.scope.hides_any(step["job"])],
        "childCount": detail.child_count,
        "stackTrace": failure.stack_trace if failure else None,
        "sql": sql.query if sql else None,
        "hasPlan": bool(events and PLAN_FACET in events.facets),
        "links": _links(events) if events else [],
        "testFailures": failed_tests.of_run(context, detail.run.id) if item["failedTests"] else [],
        "inputs": [_input(context, access) for access in detail.accesses if access.type == "READ"],
        "outputs": [_output(access) for access in detail.accesses if access.type != "READ"],
        "facets": _shown(events.facets) if events else {},
        "jobFacets": _shown(events.job_facets) if events else {},
        "warnings": detail.warnings,
    }


def _links(run: Run) -> list[Link]:
    return [{"name": name, "url": url} for name, path in facts.LINKS if (url := web_url(run.told(*path)))]


def _shown(facets: dict[str, Facet]) -> dict[str, Any]:
    return {name: msgspec.Raw(facet.raw) for name, facet in sorted(facets.items()) if not facet.deleted}


def _input(context: QueryContext, access: Access) -> Input:
    read = access.properties
    # A test's name and result are its job's words, and a step's job may be hidden.
    tester = context.stores.runs.find(access.run) if context.scope.limited and "assertions" in read else None
    withheld = tester and context.scope.hides_any(context.job_of(tester.job))
    return {
        **ref(access.dataset),
        "runId": access.run,
        "version": read.get("version"),
        "rows": read.get("rows"),
        "bytes": read.get("bytes"),
        "partitions": read.get("partitions") or _partitions_within(context, read),
        "assertions": [] if withheld else msgspec.json.decode(read.get("assertions", "[]")),
    }


def _partitions_within(context: QueryContext, read: dict[str, Any]) -> list[str]:
    """Only the dataset's writes tell which of the columns that a read filters by are its partition columns."""
    if "limits" not in read:
        return []
    latest = context.stores.past.latest_writes({read["dataset"]: read["reach"]}, 1).get(read["dataset"], [])
    return list(partitions_within(read_limits(read["limits"]), partition_columns(latest))[0])


def _output(access: Access) -> Output:
    write = access.properties
    settled: Any = "pending" if write.get("pending") else "written" if write["confirmed"] else "unconfirmed"
    return {
        **ref(access.dataset),
        "runId": access.run,
        "status": "tried" if access.type == "TRIED" else "described" if access.type == "TOUCHED" else settled,
        "mode": write.get("mode"),
        "confirmed": write["confirmed"],
        "version": write.get("version"),
        "rows": write.get("rows"),
        "bytes": write.get("bytes"),
        "partitions": write.get("partitions", []),
        "replaces": "partitions" if "overwritesPartitions" in write else "possibly" if "mayReplace" in write else None,
        "partOf": write.get("partOf"),
    }


def plan(context: QueryContext, identifier: str) -> PlanNode:
    row = context.run(identifier)
    events = next(iter(folded(context, [row.id])), None)
    if not events or PLAN_FACET not in events.facets:
        raise NotFoundError(f"run {row.id} sent no plan; a Spark execution does with the {PLAN_FACET} facet on")
    _refuse_hidden(context, (*events.first_seen, *events.foreign))
    siblings = partial(_clues, context, row.parent)
    if isinstance(parsed := read_plan(events.facets[PLAN_FACET].raw, siblings), str):
        raise NotFoundError(f"the plan of run {row.id} cannot be read: {parsed}")
    clues = leaf_clues(parsed, siblings)
    _refuse_hidden(context, (table.name for table in clues.values()))
    summaries = {name: context.stores.catalog.find(name) for name in (*events.inputs, *events.outputs)}
    datasets = {name: summary.name if summary else name for name, summary in summaries.items()}
    inputs = {datasets[name]: usage.table(datasets[name]) for name, usage in sorted(events.inputs.items())}
    root = _node(spark_plan.operators(parsed, list(inputs.values()), clues))
    if root["kind"] == "write" and not root["dataset"] and len(events.outputs) == 1:
        root["dataset"] = ref(datasets[next(iter(events.outputs))])
    return root


def _refuse_hidden(context: QueryContext, datasets: Iterable[Name]) -> None:
    if not all(context.scope.allows(name.namespace) for name in datasets):
        raise ForbiddenError("this run's plan describes datasets outside this token's namespaces")


def _clues(context: QueryContext, application: str | None, keys: Iterable[str]) -> dict[str, Clue]:
    if not application:
        return {}
    with context.stores.ledger() as db:
        return {key: clue for key in keys if (clue := agreed_clue(db, key_of(application, key)))} if db else {}


def _node(operator: spark_plan.Operator) -> PlanNode:
    return {
        "kind": operator.kind,
        "name": operator.name,
        "detail": operator.detail,
        "dataset": ref(operator.dataset) if operator.dataset else None,
        "columns": [{"name": c.name, "type": c.type, "expression": c.expression} for c in operator.columns],
        "children": [_node(child) for child in operator.children],
    }
