"""One step's changes to the graph, as rows for the statements that make them."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, Literal

import msgspec

from graph.schema import (
    Described,
    Details,
    JobSummary,
    SchemaBody,
    SpanBody,
    column_key,
    indexable,
    mapping_body,
    short_kind,
)
from graph.write.statements import STATEMENTS
from graph.write.uses import exposure_row, use_rows
from model.datasets.mapping import Mapping
from model.datasets.names import Name, key_of, name_key
from model.datasets.schemas import Spelling
from model.lineage.timeline import Span
from model.lineage.transforms import Transform
from model.lineage.uses import RecordedUse
from model.lineage.views import DatasetSummary, Label
from model.runs.code import Code
from model.runs.run import State
from model.runs.writes import Read, Write
from model.times import FOREVER, SECOND, rfc3339

Rows = dict[str, list[Any]]
# By name, each column's type and whether it is current.
Columns = dict[str, tuple[str | None, bool]]


class RunSummary(msgspec.Struct, array_like=True):
    """`at` orders runs: the start, or for a parent that never reported, when it was first named."""

    id: str
    state: State
    at: int
    job: int | None
    started: int | None = None
    ended: int | None = None
    parent: str | None = None
    streaming: bool = False
    user: str | None = None
    error: str | None = None
    warnings: tuple[str, ...] = ()
    code: Code = Code()
    environment: str | None = None
    # Whether it has many children, and its own likeness if its parent has.
    many_children: bool = False
    likeness: int | None = None


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _set_only(**properties: Any) -> dict[str, Any]:
    """Leaves out what is absent, since every stored property costs bytes for every run."""
    return {name: value for name, value in properties.items() if value or type(value) is int}


def _caption(moment: int) -> str:
    """Neo4j stores a text of just these characters in the node's own record."""
    return rfc3339(moment)[:19].replace("T", " ")


def _epoch(micros: int | None) -> tuple[int, int] | None:
    return None if micros is None else (micros // SECOND, micros % SECOND * 1000)


class Changes:
    def __init__(self) -> None:
        self.rows: Rows = {statement: [] for statement in STATEMENTS}
        self._identified: dict[str, list[tuple[str, str]]] = {}

    def dataset(self, summary: DatasetSummary, details: Details, described: Described, *, dropped: bool) -> None:
        names = (summary.name, *summary.aliases)
        self.rows["datasets"].append(
            {
                "key": name_key(summary.name),
                "namespace": summary.name.namespace,
                "name": indexable(summary.name.name),
                "dropped": dropped,
                "environment": summary.environment,
                "summary": _json(summary),
                "details": _json(details),
                "nameWords": "\n".join(name.name for name in names).lower(),
                "descriptions": _json(described) if described.own or described.columns else None,
                "tagged": bool(summary.tags) or None,
            }
        )

    def list_anew(self, key: int) -> None:
        """Has readers fetch a dataset or a job again, since what search knows of it has changed."""
        if not self.rows["directory"]:
            self.rows["directory"].append([])
        self.rows["directory"][0].append(key)

    def aliases(self, dataset: Name, before: Iterable[Name], after: Collection[Name]) -> None:
        """Any of these names, the dataset's own included, may have been an alias of another until now."""
        self.rows["unalias"] += map(name_key, {dataset, *before, *after})
        self.rows["aliases"] += ({"key": name_key(a), "dataset": name_key(dataset), **a._asdict()} for a in after)

    def job(self, summary: JobSummary, facets: dict[str, Any], *, retired: bool) -> None:
        name = summary.name
        self.rows["jobs"].append(
            {
                "key": name_key(name),
                "namespace": name.namespace,
                "name": indexable(name.name),
                "summary": _json(summary),
                "facets": _json(facets),
                "retired": retired or None,
            }
        )

    def annotate_dataset(
        self, summary: DatasetSummary, tags: Iterable[Label], columns: Columns, *, again: bool
    ) -> None:
        dataset = name_key(summary.name)
        if again:
            self._unannotate("datasets", dataset)
        for tag in tags:
            caption = tag.key if tag.value is None else f"{tag.key}={tag.value}"
            node = {"id": key_of(tag.key, tag.value), "name": caption, "key": tag.key, "value": tag.value}
            if tag.column is None:
                self.rows["dataset tags"].append((dataset, node, tag.origin))
            else:
                self.rows["column tags"].append((column_key(dataset, tag.column), node, tag.origin))
        self._own("dataset", dataset, summary.owners)
        for exposure in summary.exposures:
            self.rows["exposures"].append(row := exposure_row(summary, exposure, columns))
            self._own("exposure", row[1]["key"], exposure.owners)

    def uses(self, key: int, dataset: int, uses: list[RecordedUse], columns: dict[str, str], *, again: bool) -> None:
        """One piece of code's uses of a table. `columns` gives the node of each column that has one."""
        if again:
            self.rows["unuse"].append(key)
        self.rows["uses"] += use_rows(key, dataset, uses, columns)

    def annotate_job(self, summary: JobSummary, *, again: bool) -> None:
        if again:
            self._unannotate("jobs", name_key(summary.name))
        self._own("job", name_key(summary.name), summary.owners)

    def _own(self, kind: str, key: int, owners: Iterable[str]) -> None:
        self.rows[f"{kind} owners"] += ((key, key_of(owner), owner) for owner in dict.fromkeys(owners))

    def _unannotate(self, kind: str, key: int) -> None:
        self.rows[f"unannotate {kind}"].append(key)
        self.rows["unused annotations"] = [0]

    def remove_described(self, kind: Literal["datasets", "jobs"], key: int, *, annotated: bool) -> None:
        self.rows[f"remove {kind}"].append(key)
        if annotated:
            self._unannotate(kind, key)
        self.list_anew(key)

    def columns(self, dataset: int, before: Columns, after: Columns) -> None:
        new: dict[str, list[tuple[int, str, str | None]]] = {}
        for column, (kind, is_current) in after.items():
            key = column_key(dataset, column)
            if column not in before:
                new.setdefault("columns" if is_current else "past columns", []).append((key, indexable(column), kind))
                continue
            if before[column][0] != kind:
                self.rows["retype columns"].append((key, kind))
            if before[column][1] != is_current:
                self.rows["returned columns" if is_current else "gone columns"].append(key)
        for statement, columns in new.items():
            self.rows[statement].append((dataset, columns))
        self.rows["remove columns"] += (column_key(dataset, column) for column in before if column not in after)

    def respell(self, dataset: int, spelled: str, old: str, new: str) -> None:
        ends = {"old": column_key(dataset, old), "new": column_key(dataset, new)}
        self.rows["respell"].append(ends | {"before": _unless(old, spelled), "after": _unless(new, spelled)})

    def link(self, kind: str, start: int, end: int, *properties: object) -> None:
        self.rows[f"link {kind}"].append((start, end, *properties))

    def unlink(self, kind: str, start: int, end: int) -> None:
        self.rows[f"unlink {kind}"].append((start, end))

    def mapping(
        self,
        key: int,
        mapping: Mapping,
        own: dict[int, Transform],
        shared: list[int],
        summary: Callable[[Name], DatasetSummary],
    ) -> None:
        """Its `own` transforms are new, and the `shared` ones are there already."""
        flows, names = mapping.flows, {mapping.target, *(flow.source for flow in mapping.flows)}
        spellings = {name: (name_key(name), summary(name).spelling) for name in names}
        linked = {column for flow in flows for column in (flow.source_column, flow.column)}
        properties = {
            "key": key,
            "name": indexable(mapping.target.name),
            "body": mapping_body(mapping),
            "columns": sorted({*(field.name for field in mapping.schema), *(c for c in linked if c is not None)}),
            # Lists that pair up by position, so that one run's column lineage can also be read as a table.
            "sources": [f"{flow.source.name}.{flow.source_column}" for flow in flows],
            "targets": ["*" if flow.column is None else flow.column for flow in flows],
            "types": [flow.type for flow in flows],
            "view": mapping.view or None,
        }
        self.rows["mappings"].append(
            {
                "target": name_key(mapping.target),
                "sources": [name_key(source) for source, _ in mapping.sources],
                "properties": properties,
                "transforms": [_transform_row(*transform, spellings) for transform in own.items()],
            }
        )
        if shared:
            self.rows["shared transforms"].append((key, shared))

    def remove_mapping(self, key: int, transforms: Iterable[int]) -> None:
        self.rows["remove mappings"].append(key)
        self.rows["remove transforms"] += transforms

    def span(self, key: int, span: Span, job: Name | None, *, new: bool) -> None:
        last, kind = span.last, short_kind(span.last.kind)
        body = _json(SpanBody(last.order, job, last.declared, last.status == "pending", last.mapping, kind))
        if new:
            statement = "current spans" if span.until == FOREVER else "past spans"
            self.rows[statement].append(
                (last.dataset, key, body, span.since, span.until, last.mapping, _caption(span.since))
            )
        else:
            self.rows["extend spans"].append((key, body))

    def schema_span(self, key: int, span: Span, mapping: Mapping) -> None:
        body = (
            SchemaBody(dropped=True)
            if span.slot[0] == "dropped"
            else SchemaBody(mapping.schema, mapping.partial_schema)
        )
        row = (span.last.dataset, key, _json(body), span.since, span.until, _caption(span.since))
        self.rows["schema spans"].append(row)

    def remove(self, what: Literal["spans", "runs", "declarations"], key: int | str) -> None:
        self.rows[f"remove {what}"].append(key)

    def external_ids(self, run: str, ids: Iterable[tuple[str, str]], *, again: bool) -> None:
        if again:
            self.rows["unidentify runs"].append(run)
        for kind, name in ids:
            if name not in self._identified:
                self.rows["external ids"].append((key_of(name), name, self._identified.setdefault(name, [])))
            self._identified[name].append((run, kind))

    def failures(self, run: str, steps: int, tests: int) -> None:
        self.rows["failures"].append((run, steps or None, tests or None))

    def run(self, summary: RunSummary, reads: Iterable[Read], writes: Collection[Write], *, new: bool) -> None:
        wrote = []
        for write in writes:
            if write.mode and write.status != "failed":
                wrote.append((write.dataset, _write_properties(write)))
            else:
                self.rows["TRIED" if write.mode else "TOUCHED"].append(
                    (summary.id, write.dataset, _write_properties(write))
                )
        row = _set_only(
            id=summary.id,
            name=_caption(summary.at),
            state=summary.state,
            at=summary.at,
            incompleteAt=None if summary.state == "COMPLETED" else summary.at,
            job=summary.job,
            user=summary.user,
            started=_epoch(summary.started),
            ended=_epoch(summary.ended),
            streaming=summary.streaming,
            error=summary.error and summary.error[:500],
            warnings=summary.warnings,
            commit=summary.code.commit,
            codeUrl=summary.code.url,
            tags=summary.code.tags,
            environment=summary.environment,
            read=[_read_properties(read) for read in reads],
            wrote=wrote,
            applied=sorted({write.mapping for write in writes if write.mode not in (None, "drop")}),
        )
        self.rows["new runs" if new else "changed runs"].append(row)
        if not new:
            self.rows["unrelate runs"].append(summary.id)
        if summary.parent:
            self.rows["parents"].append((summary.id, summary.parent))
        if summary.many_children:
            self.rows["runs with many children"].append(summary.id)
        if summary.likeness is not None:
            self.rows["likenesses"].append((summary.id, key_of(summary.parent), summary.likeness))

    def declaration(self, summary: RunSummary, writes: Iterable[Write], *, new: bool) -> None:
        if not new:
            self.remove("declarations", summary.id)
        wrote = [(write.dataset, _write_properties(write)) for write in writes]
        self.rows["declarations"].append({"id": summary.id, "at": summary.at, "job": summary.job, "wrote": wrote})


def _unless(column: str, spelled: str) -> str | None:
    return None if spelled == column else spelled


def _transform_row(key: int, transform: Transform, spellings: dict[Name, tuple[int, Spelling]]) -> tuple[Any, ...]:
    def column(dataset: Name, spelled: str) -> tuple[int, str | None]:
        dataset_key, spelling = spellings[dataset]
        return column_key(dataset_key, meant := spelling(spelled)), _unless(meant, spelled)

    made = (None, None) if transform.column is None else column(transform.target, transform.column)
    inputs = [(*column(i.dataset, i.column), i.type, i.masked, i.subtypes or None) for i in transform.inputs]
    return key, transform.caption, transform.expression, transform.origin, transform.function, *made, inputs


def _read_properties(read: Read) -> dict[str, Any]:
    return _set_only(
        dataset=read.dataset,
        reach=read.reach,
        version=read.version,
        implied=read.implied,
        partitions=read.partitions,
        toDriver=read.to_driver,
        limits=read.limits and _json(read.limits),
        rows=read.rows,
        bytes=read.size,
        assertions=read.assertions and _json(read.assertions),
        checkedAt=read.started if read.assertions else None,
    )


def _write_properties(write: Write) -> dict[str, Any]:
    # The inner half of a write has no `dataset`, which keeps it out of the indexes that history is read from.
    return {"confirmed": write.confirmed} | _set_only(
        mode=write.mode,
        dataset=None if write.part_of else write.dataset,
        effect=write.effect,
        mapping=write.mapping,
        kind=short_kind(write.kind),
        rows=write.rows,
        bytes=write.size,
        counted=write.counted and write.rows is None,
        pending=write.status == "pending",
        version=write.version,
        partitions=write.partitions,
        overwritesPartitions=write.overwrites_partitions,
        mayReplace=write.may_replace,
        presumedWhole=write.presumed_whole,
        partitionedBy=write.partitioned_by,
        form=write.form,
        partOf=write.part_of,
        variant=write.variant or None,
        streamedUntil=write.streaming and (FOREVER if write.ended is None else write.ended),
    )
