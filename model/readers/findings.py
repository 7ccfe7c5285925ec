"""A finding is an event without a time, under a key that is the same whenever its thing is found again."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import msgspec

from model.datasets.mapping import USE_FACET
from model.datasets.names import Name, key_of
from model.events.findings import FINDING_FACET, SPELLINGS_FACET, StatedUse
from model.times import rfc3339

Json = dict[str, Any]
# The names of the partitions and shards by which some SQL means each table.
Spellings = Mapping[Name, list[str]]
PRODUCER = "urn:upriver:readers"
_SPEC = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs"


def facet(**members: Any) -> Json:
    return {"_producer": PRODUCER, "_schemaURL": f"{_SPEC}/BaseFacet", **members}


def dataset(name: Name, **facets: Json | None) -> Json:
    return {"namespace": name.namespace, "name": name.name, "facets": {k: v for k, v in facets.items() if v}}


def job(name: Name, integration: str, kind: str, **facets: Json | None) -> Json:
    """Answers count a table's readers by their `integration`."""
    return dataset(name, jobType=facet(processingType="BATCH", integration=integration, jobType=kind), **facets)


def inputs(uses: Mapping[Name, StatedUse | None], spellings: Spellings | None = None) -> list[Json]:
    """Where no use is stated, the job's SQL tells it."""
    stated = {table: {USE_FACET: facet(**msgspec.to_builtins(use))} if use else {} for table, use in uses.items()}
    return [dataset(table) | {"inputFacets": stated[table] | _spelled(table, spellings)} for table in sorted(uses)]


def outputs(facets: Mapping[Name, Json], spellings: Spellings) -> list[Json]:
    return [dataset(table, **facets[table]) | {"outputFacets": _spelled(table, spellings)} for table in sorted(facets)]


def _spelled(table: Name, spellings: Spellings | None) -> Json:
    return {SPELLINGS_FACET: facet(names=names)} if spellings and (names := spellings.get(table)) else {}


def view(name: Name, integration: str, sql: str, dialect: str | None, uses: Mapping[Name, StatedUse | None]) -> Json:
    """`sql` is a bare SELECT or a CREATE VIEW. The job has the view's own name."""
    return {
        "job": job(name, integration, "VIEW", sql=facet(query=sql, dialect=dialect)),
        "inputs": inputs(uses),
        "outputs": [dataset(name, datasetType=facet(datasetType="VIEW"))],
    }


def owned_by(owners: Iterable[str]) -> Json | None:
    return facet(owners=listed) if (listed := [{"name": owner} for owner in owners]) else None


def ending(earlier: Json) -> Json:
    """What is said of a finding that is gone: a job is retired, and a table dropped."""
    subject = earlier.get("job") or earlier["dataset"]
    name = Name(subject["namespace"], subject["name"])
    if "job" in earlier:
        return {"job": dataset(name)}
    return {"dataset": dataset(name, lifecycleStateChange=facet(lifecycleStateChange="DROP"))}


def identity(key: str) -> str:
    """Redaction may change a key, and leaves this alone."""
    return f"{key_of(key):x}"


def marked(finding: Json, key: str, *, gone: bool = False) -> Json:
    part = "job" if "job" in finding else "dataset"
    mark = {FINDING_FACET: facet(id=identity(key), name=key, gone=gone)}
    return finding | {part: finding[part] | {"facets": finding[part].get("facets", {}) | mark}}


def mark_of(event: Json) -> Json:
    found: Json = (event.get("job") or event["dataset"]).get("facets", {}).get(FINDING_FACET, {})
    return found


def as_event(finding: Json, time: int) -> Json:
    """One that has a `run` is a run that completed then."""
    kind = "RunEvent" if "run" in finding else "JobEvent" if "job" in finding else "DatasetEvent"
    event = finding | {"eventTime": rfc3339(time), "producer": PRODUCER, "schemaURL": f"{_SPEC}/{kind}"}
    if "run" in finding:
        run_id = str(uuid5(NAMESPACE_URL, ascii((finding["job"]["namespace"], finding["job"]["name"], time))))
        event |= {"eventType": "COMPLETE", "run": finding["run"] | {"runId": run_id}}
    return event
