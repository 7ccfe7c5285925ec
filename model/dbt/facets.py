"""dbt-ol's own facets, as far as they bear on lineage."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from model.events.facets import Facet, JobType, Tag, value_of

T = TypeVar("T")

IMPORTER = "urn:upriver:dbt"
HOOKS_FACET = "dbt_hooks"
REBUILT = ("table", "view", "materialized_view", "dynamic_table", "external", "seed")
BUILDERS = ("MODEL", "SNAPSHOT", "SEED")  # the job types that write a table


class NodeFacet(Struct):
    unique_id: str = ""
    original_file_path: str | None = None

    @property
    def is_python(self) -> bool:
        return (self.original_file_path or "").endswith(".py")


class Incremental(Struct):
    full_refresh: bool | None = None
    strategy: str | None = None
    unique_key: Any = None
    incremental_predicates: Any = None
    partition_by: Any = None
    event_time: Any = None
    batch_size: Any = None
    lookback: Any = None
    begin: Any = None
    on_schema_change: Any = None


class _Config(Struct):
    materialized: str | None = None
    incremental: Incremental | None = None


class ModelFacet(Struct):
    config: _Config = field(default_factory=_Config)


class RunFacet(Struct):
    invocation_id: str | None = None
    project_name: str | None = None
    full_refresh: bool | None = None


class SnapshotFacet(Struct):
    """The importer's: the columns that dbt adds, each with its SQL."""

    columns: dict[str, str] = {}


class HooksFacet(Struct):
    """Our own, from a model's statements in structured logs."""

    statements: tuple[str, ...] = ()


class SchemaFacet(Struct, rename="camel"):
    from_catalog: bool | None = None  # said only by the importer


class TagsFacet(Struct):
    tags: list[Tag] = []


def read(kind: type[T], facet: Facet | None) -> T:
    """A facet that is absent or broken says nothing."""
    try:
        return msgspec.json.decode(facet.raw, type=kind) if facet else kind()
    except msgspec.ValidationError:
        return kind()


def job_type(job_facets: dict[str, Facet]) -> str | None:
    """MODEL, TEST, SQL and so on, for a job of dbt."""
    kind: JobType | None = value_of(job_facets, "jobType")
    return (kind.job_type or "").upper() if kind and (kind.integration or "").upper() == "DBT" else None


def node_of(job_facets: dict[str, Facet]) -> NodeFacet:
    return read(NodeFacet, job_facets.get("dbt_node"))


def materialization(dataset_facets: dict[str, Facet]) -> str | None:
    """None for a source, and for anything from a version of dbt-ol that does not tell."""
    return read(ModelFacet, dataset_facets.get("dbt_model")).config.materialized
