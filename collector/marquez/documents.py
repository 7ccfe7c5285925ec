"""Our answers in Marquez's shapes. Whatever comes from our queries passes the token's scope before it is reshaped.

A parent's input and output versions include those of its steps. `createdAt` and `updatedAt` are the times of events,
and 1970 for what no run has touched. Each namespace that holds datasets is a source, and has no owner. For a limited
token, the `totalCount` of events looks only one past the page.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import msgspec

from collector.queries import datasets, lineage, provenance, runs
from collector.queries.context import QueryContext
from graph.read.inventory import Inventory, Lifetime
from graph.read.runs import RunFilter
from model.datasets.names import UUID_SPELLING, Name, name_key
from model.errors import NotFoundError
from model.output.answers import Ref, RunItem, named, node_of, ref
from model.output.datasets import DatasetColumn, TagItem, Version
from model.output.lineage import ColumnEdge
from model.times import instant, rfc3339

Document = dict[str, Any]

LATEST_RUNS = 10
VERSIONS_AT_ONCE = 200
_JOB_TYPES = {"STREAMING": "STREAM", "SERVICE": "SERVICE"}


def times(lifetimes: Iterable[Lifetime | None]) -> Document:
    """Marquez never leaves these out, so a thing that no run has touched dates from 1970."""
    moments = [moment for lifetime in lifetimes if lifetime for moment in lifetime] or [0]
    return {"createdAt": rfc3339(min(moments)), "updatedAt": rfc3339(max(moments))}


def version_id(run: str) -> str:
    """A version is known by the id of the run that wrote it. Marquez's clients expect a UUID."""
    return run if UUID_SPELLING.fullmatch(run) else str(uuid5(NAMESPACE_URL, run))


def tag_name(tag: TagItem) -> str:
    return tag["key"] if tag["value"] in (None, "", "true") else f"{tag['key']}={tag['value']}"


def transformation(edge: ColumnEdge) -> Document:
    kind = "MASKED" if edge["masked"] else next(iter(edge["subtypes"]), None)
    return {"transformationType": kind, "transformationDescription": edge["expression"]}


def input_field(edge: ColumnEdge) -> Document:
    """Marquez knows a struct's member only as a field with a dotted name."""
    (namespace, dataset), field = node_of(edge["source"])
    return {"namespace": namespace, "dataset": dataset, "field": field} | transformation(edge)


def _identity(thing: Ref) -> Document:
    return {"id": ref(named(thing)), **ref(named(thing))}


def _own_tags(tags: list[TagItem]) -> list[str]:
    return sorted({tag_name(tag) for tag in tags if not tag["inherited"]})


def _field(column: DatasetColumn) -> Document:
    return {
        "name": column["name"],
        "type": column["type"],
        "description": column["description"],
        "tags": _own_tags(column["tags"]),
    }


def _member(facets: dict[str, Any], facet: str, member: str) -> Any:
    value = facets.get(facet)
    value = msgspec.json.decode(value) if isinstance(value, msgspec.Raw) else value
    return value.get(member) if isinstance(value, dict) else None


def _run(item: RunItem) -> Document:
    began = item["startedAt"] or item["endedAt"] or rfc3339(0)
    return {
        "id": item["runId"],
        "state": "NEW" if item["state"] == "UNKNOWN" else item["state"],
        "createdAt": began,
        "updatedAt": item["endedAt"] or began,
        "startedAt": item["startedAt"],
        "endedAt": item["endedAt"],
        "durationMs": None if item["durationMs"] is None else int(item["durationMs"]),
        "nominalStartTime": None,
        "nominalEndTime": None,
        "jobVersion": item["job"] and {**ref(named(item["job"])), "version": version_id(item["runId"])},
        "args": {},
        "facets": {},
    }


def _versioned(dataset: Ref, run: str) -> Document:
    return {"datasetVersionId": {**ref(named(dataset)), "version": version_id(run)}, "facets": {}}


class Documents:
    """An outline is what a node of a lineage graph holds; many are fetched at once. The whole document adds to it."""

    def __init__(self, context: QueryContext) -> None:
        self.context, self.inventory = context, Inventory(context.stores.database)
        self._conceal = context.scope.conceal

    def shown(self, name: Name) -> Ref:
        return ref(named(self._conceal(ref(name))))

    def _visible(self, names: Iterable[Name]) -> list[Name]:
        return [name for name in names if self.context.scope.allows(name.namespace)]

    def dataset_outlines(self, names: Sequence[Name]) -> list[Document]:
        visible = self._visible(names)
        lifetimes, schemas = self.inventory.dataset_lifetimes(visible), self.inventory.schemas(visible)
        outlines = []
        for name in names:
            shown, seen = self.shown(name), times([lifetimes.get(name)])
            fields: list[Document] = [
                {"name": field.name, "type": field.type, "description": None, "tags": []}
                for field in schemas.get(name, ())
            ]
            outlines.append(
                _identity(shown)
                | seen
                | {"type": "DB_TABLE", "physicalName": shown["name"], "sourceName": shown["namespace"]}
                | {"fields": fields, "tags": [], "description": None, "lastModifiedAt": None}
            )
        return outlines

    def datasets(self, names: Sequence[Name]) -> list[Document]:
        return [
            outline | self._dataset(name) for name, outline in zip(names, self.dataset_outlines(names), strict=True)
        ]

    def _dataset(self, name: Name) -> Document:
        page = self._conceal(datasets.dataset(self.context, name))
        latest = next(iter(datasets.versions(self.context, name, 1, None)["items"]), None)
        graph = self._conceal(lineage.graph(self.context, (name, None), lineage.Walk("upstream", 1), columns=True))
        inputs: dict[str, list[Document]] = defaultdict(list)
        for edge in graph["columnEdges"]:
            if column := node_of(edge["target"])[1]:
                inputs[column].append(input_field(edge))
        return {
            "fields": [_field(column) for column in page["columns"]],
            "tags": _own_tags(page["tags"]),
            "description": page["description"],
            "facets": page["facets"],
            "deleted": page["dropped"],
            "lastModifiedAt": latest and latest["time"],
            "currentVersion": latest and self.id_of(latest),
            "columnLineage": [{"name": column, "inputFields": fields} for column, fields in inputs.items()] or None,
        }

    @staticmethod
    def id_of(write: Version) -> str:
        """A job or dataset event has no run."""
        return version_id(write["runId"] or write["time"])

    def writes(self, name: Name) -> Iterator[Version]:
        """Latest first."""
        cursor = None
        while True:
            page = datasets.versions(self.context, name, VERSIONS_AT_ONCE, cursor)
            yield from page["items"]
            if not (cursor := page["next"]):
                return

    def write(self, name: Name, version: str) -> Version:
        if found := next((write for write in self.writes(name) if self.id_of(write) == version.lower()), None):
            return found
        raise NotFoundError(f"{name.name} has no version {version}")

    def versions(self, name: Name, writes: Iterable[Version]) -> list[Document]:
        [outline] = self.dataset_outlines([name])
        return [outline | self._version(name, write) for write in writes]

    def _version(self, name: Name, write: Version) -> Document:
        page = self._conceal(datasets.dataset(self.context, name, instant(write["time"])))
        by_visible_run = write["runId"] and not self.context.scope.hides_any(write["job"])
        return {
            "id": {**ref(name), "version": self.id_of(write)},
            "version": self.id_of(write),
            "createdAt": write["time"],
            "updatedAt": write["time"],
            "lifecycleState": {"overwrite": "OVERWRITE", "drop": "DROP"}.get(write["mode"] or ""),
            "fields": [_field(column) for column in page["columns"]],
            "createdByRun": self.run(write["runId"]) if write["runId"] and by_visible_run else None,
            "facets": {},
        }

    def job_outlines(self, names: Sequence[Name]) -> list[Document]:
        visible = self._visible(names)
        lifetimes, ends = self.inventory.job_lifetimes(visible), self.inventory.ends(visible)
        types = {
            summary.name: summary.type
            for summary in self.context.stores.catalog.job_summaries([*map(name_key, visible)])
        }
        latest = self.latest_runs(visible)
        outlines: list[Document] = []
        for name in names:
            shown, (inputs, outputs) = self.shown(name), ends.get(name, ([], []))
            outlines.append(
                _identity(shown)
                | times([lifetimes.get(name)])
                | {"type": _JOB_TYPES.get(types.get(name) or "", "BATCH"), "simpleName": shown["name"]}
                | {"inputs": [*map(self.shown, inputs)], "outputs": [*map(self.shown, outputs)]}
                | {"latestRun": latest.get(name), "location": None, "description": None, "tags": []}
                | {"parentJobName": None, "parentJobUuid": None}
            )
        return outlines

    def latest_runs(self, jobs: Sequence[Name]) -> dict[Name, Document]:
        rows = self.context.stores.runs.latest([*map(name_key, jobs)])
        return {named(item["job"]): _run(item) for item in self.context.run_items(list(rows.values())) if item["job"]}

    def jobs(self, names: Sequence[Name]) -> list[Document]:
        return [outline | self._job(name) for name, outline in zip(names, self.job_outlines(names), strict=True)]

    def _job(self, name: Name) -> Document:
        facets = self._conceal(datasets.job(self.context, name))["facets"]
        latest = self.runs_of(name, LATEST_RUNS)
        above = latest[0]["parentRunId"] if latest else None
        parent = self.context.stores.runs.find(above) if above else None
        parent_job = self.context.job_of(parent.job) if parent else None
        return {
            "description": _member(facets, "documentation", "description"),
            "location": _member(facets, "sourceCodeLocation", "url"),
            "facets": facets,
            "latestRun": self.run(latest[0]["runId"]) if latest else None,
            "latestRuns": [_run(item) for item in latest],
            "parentJobName": parent_job and self._conceal(parent_job)["name"],
        }

    def runs_of(self, job: Name, count: int) -> list[RunItem]:
        return runs.runs(self.context, RunFilter(job=name_key(job)), count, None)["items"] if count else []

    def run(self, identifier: str) -> Document:
        page = self._conceal(runs.run(self.context, identifier))
        return _run(page) | {
            "nominalStartTime": _member(page["facets"], "nominalTime", "nominalStartTime"),
            "nominalEndTime": _member(page["facets"], "nominalTime", "nominalEndTime"),
            "facets": page["facets"],
            "outputDatasetVersions": [
                _versioned(output, output["partOf"] or output["runId"] or page["runId"])
                for output in page["outputs"]
                if output["mode"] and output["status"] != "tried"
            ],
        }

    def versions_read(self, identifier: str, most: int) -> list[Document]:
        """Of each input, the latest write that the run read."""
        read = self._conceal(provenance.sources(self.context, identifier, 1, most, None))["items"]
        latest = {named(source["dataset"]): source for source in sorted(read, key=lambda s: instant(s["time"]))}
        return [_versioned(source["dataset"], source["runId"]) for source in latest.values()]
