"""Facet maps, read once per distinct content. A broken facet costs that facet alone."""

import re
from collections.abc import Callable, Hashable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct, field
from msgspec.structs import replace

from model.cache import once_per_content
from model.datasets.mapping import Field
from model.datasets.names import Name, run_id, unquoted
from model.events.column_lineage import read_column_lineage, read_dataset_lineage, read_job_lineage
from model.events.edits import EDIT_FACET, Edit
from model.events.subsets import read_subset
from model.times import instant

T = TypeVar("T")
# A table's columns as a reader has them on file. They may be stale, so they count only as those of a read do.
SEEN_SCHEMA = "upriver_seenSchema"
_WEB_URL = re.compile(r"https?://[^\s\x00-\x1f\x7f/\\][^\x00-\x1f\x7f]{0,4000}", re.IGNORECASE)
Count = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]


class Facet(Struct, eq=False):
    """`value` is what Upriver understands of `raw`: None for a facet that is unknown or deleted."""

    raw: bytes
    value: Any = None
    deleted: bool = False
    _decoded: Any = None

    def at(self, *path: str) -> Any:
        """A member of a facet that has no reader, or None."""
        if self._decoded is None:
            self._decoded = msgspec.json.decode(self.raw)
        found = self._decoded
        for member in path:
            found = found.get(member) if isinstance(found, dict) else None
        return found


class Facets(Struct, eq=False):
    by_name: dict[str, Facet] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # What others have worked out from these facets. Kept here, it leaves memory when they do.
    derived: dict[object, Any] = field(default_factory=dict)

    def once(self, work: Callable[..., T], *arguments: Hashable) -> T:
        if (found := self.derived.get((work, arguments))) is None:
            found = work(self, *arguments)
            if len(self.derived) < 16:
                self.derived[work, arguments] = found
        return found


def value_of(facets: dict[str, Facet], name: str) -> Any:
    return facet.value if (facet := facets.get(name)) else None


def web_url(told: object) -> str | None:
    """People click on these, so nothing but http and https passes."""
    return told if isinstance(told, str) and _WEB_URL.fullmatch(told) else None


class Identifier(Struct):
    name: str
    namespace: str | None = None
    type: str | None = None

    def as_name(self) -> Name:
        return Name(self.namespace or "default", self.name)


class Lifecycle(Struct):
    change: str = field(name="lifecycleStateChange")
    previous: Identifier | None = field(name="previousIdentifier", default=None)


class Statistics(Struct):
    rows: Count | None = field(name="rowCount", default=None)
    size: Count | None = None


class JobType(Struct, rename="camel"):
    processing_type: str | None = None
    integration: str | None = None
    job_type: str | None = None


class Sql(Struct):
    query: str
    dialect: str | None = None


class Failure(Struct, rename="camel"):
    message: str | None = None
    stack_trace: str | None = None


class Engine(Struct):
    name: str | None = None
    version: str | None = None


class Parent(Struct):
    run: str
    job: Name | None


class Tag(Struct, frozen=True):
    key: str
    value: str | bool | int | float | None = None
    field: str | None = None
    source: str | None = None


class Assertion(Struct, frozen=True):
    assertion: str
    success: bool
    column: str | None = None
    severity: str | None = None
    name: str | None = None
    actual: str | int | float | None = None


class Exposure(Struct, frozen=True):
    """A dashboard, a model or another use of a table that sends no events of its own.

    It uses these `columns` of the table: all of them if that is None, and just the rows if it is empty. With a `doubt`,
    which says why, it may use any other too. A chart is on `dashboards`.
    """

    name: str
    unique_id: str | None = None
    type: str | None = None
    url: str | None = None
    owners: tuple[str, ...] = ()
    columns: tuple[str, ...] | None = None
    doubt: str | None = None
    dashboards: tuple[str, ...] = ()
    # The tool that it was imported from, as a source of readers.
    source: str = "exposure"

    @property
    def possibly_all(self) -> bool:
        return self.columns is None or self.doubt is not None


class _Test(Struct):
    name: str
    status: str
    severity: str | None = None
    type: str | None = None
    actual: str | int | float | None = None


class _ExtractionErrors(Struct, rename="camel"):
    failed_tasks: int | None = None
    errors: list[dict[str, Any]] | None = None


class _Contact(Struct):
    name: str | None = None
    email: str | tuple[str, ...] | None = None


class _Exposure(Exposure, frozen=True):
    owner: _Contact | None = None


class _Owner(Struct):
    name: str


class _RunId(Struct):
    id: Annotated[str, Meta(min_length=1)] = field(name="runId")


class _ParentFacet(Struct):
    run: _RunId
    job: Identifier | None = None


def _whole(kind: type[T]) -> Callable[[bytes], T]:
    return msgspec.json.Decoder(kind, strict=False).decode


def _member(name: str, kind: Any) -> Callable[[bytes], Any]:
    decode = _whole(msgspec.defstruct("Facet", [(name, kind | None, None)]))
    return lambda raw: getattr(decode(raw), name)


def _read_parent(raw: bytes) -> Parent:
    facet = msgspec.json.decode(raw, type=_ParentFacet)
    return Parent(run_id(facet.run.id), facet.job.as_name() if facet.job and facet.job.name else None)


def _read_exposures(raw: bytes) -> tuple[Exposure, ...]:
    def owners(contact: _Contact) -> tuple[str, ...]:
        emails = (contact.email,) if isinstance(contact.email, str) else contact.email or ()
        return (contact.name,) if contact.name else emails

    def plain(e: _Exposure) -> Exposure:
        named = e.owners or owners(e.owner or _Contact())
        return Exposure(e.name, e.unique_id, e.type, web_url(e.url), named, e.columns, e.doubt, e.dashboards, e.source)

    return tuple(map(plain, _exposures(raw) or ()))


def _read_tests(raw: bytes) -> tuple[Assertion, ...]:
    ran = (test for test in _tests(raw) or () if not test.status.lower().startswith("skip"))
    return tuple(
        Assertion(
            t.type or t.name, t.status.lower() in ("pass", "passed", "success"), None, t.severity, t.name, t.actual
        )
        for t in ran
    )


def _read_extraction_error(raw: bytes) -> str | None:
    """The first message, if anything failed."""
    facet = msgspec.json.decode(raw, type=_ExtractionErrors, strict=False)
    messages = (str(error.get("errorMessage") or "") for error in facet.errors or ())
    return next(filter(None, messages), "it gave no reason")[:300] if facet.failed_tasks or facet.errors else None


def _read_schema(raw: bytes) -> tuple[Field, ...] | None:
    fields: tuple[Field, ...] | None = _fields(raw)
    return tuple(replace(f, name=unquoted(f.name)) for f in fields) if fields and b'\\"' in raw else fields


_fields = _member("fields", tuple[Field, ...])
_exposures = _member("exposures", tuple[_Exposure, ...])
_tests = _member("tests", tuple[_Test, ...])
_owners = _member("owners", tuple[_Owner, ...])
_version = _member("datasetVersion", str | int)
_started = _member("startedAt", str)

Readers = dict[str, Callable[[bytes], Any]]
_SHARED: Readers = {
    "ownership": lambda raw: [owner.name for owner in _owners(raw) or ()],
    "tags": _member("tags", tuple[Tag, ...]),
    EDIT_FACET: _whole(Edit),
}
_DATASET: Readers = _SHARED | {
    "schema": _read_schema,
    SEEN_SCHEMA: _read_schema,
    "documentation": _member("description", str),
    "dbt_exposures": _read_exposures,
    "columnLineage": read_column_lineage,
    "lineage": read_dataset_lineage,
    "symlinks": _member("identifiers", tuple[Identifier, ...]),
    "lifecycleStateChange": _whole(Lifecycle),
    "version": lambda raw: None if (version := _version(raw)) is None else str(version),
    "outputStatistics": _whole(Statistics),
    "inputStatistics": _whole(Statistics),
    "subset": read_subset,
    "dataQualityAssertions": _member("assertions", tuple[Assertion, ...]),
}
_JOB: Readers = _SHARED | {"jobType": _whole(JobType), "sql": _whole(Sql), "lineage": read_job_lineage}
_RUN: Readers = {
    "parent": _read_parent,
    "tags": _SHARED["tags"],
    "test": _read_tests,
    "extractionError": _read_extraction_error,
    "errorMessage": _whole(Failure),
    "spark.exception": _whole(Failure),
    "processing_engine": _whole(Engine),
    "hive_lineage": lambda raw: instant(_started(raw) or ""),
}

_split = msgspec.json.Decoder(dict[str, Raw] | None).decode
_deleted = _member("_deleted", bool)
_VERSION_IN_URL = re.compile(r"v?\d+([.-]\w+)+")
_producer = _member("_producer", str)


def _read(raw: bytes, readers: Readers) -> Facets:
    try:
        members = _split(raw or b"null") or {}
    except msgspec.ValidationError:
        return Facets(warnings=("facets are not an object, and were ignored",))
    facets, warnings = {}, []
    for name, member in members.items():
        if (content := bytes(member)) == b"null":
            continue
        try:
            if b'"_deleted"' in content and _deleted(content):
                facets[name] = Facet(content, deleted=True)
            else:
                facets[name] = Facet(content, readers[name](content) if name in readers else None)
        except ValueError as error:
            warnings.append(f"facet {name} was ignored: {error}")
    return Facets(facets, tuple(warnings))


@once_per_content(4_000_000)
def dataset_facets(raw: bytes) -> Facets:
    return _read(raw, _DATASET)


@once_per_content(100_000)
def usage_facets(raw: bytes) -> Facets:
    """`inputFacets` and `outputFacets` differ from run to run, so they get a small cache of their own."""
    return _read(raw, _DATASET)


@once_per_content(500_000)
def job_facets(raw: bytes) -> Facets:
    return _read(raw, _JOB)


def run_facets(raw: bytes) -> Facets:
    return _read(raw, _RUN)


def producer_of(facet: Facet) -> str:
    """Who sent a facet, whatever their version."""
    try:
        return _VERSION_IN_URL.sub("", _producer(facet.raw) or "")
    except ValueError:
        return ""
