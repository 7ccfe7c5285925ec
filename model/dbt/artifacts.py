"""dbt's `manifest.json`, `catalog.json` and `run_results.json`, read into the little that lineage needs.

dbt adds fields without changing a file's version, so whatever can be absent has a default.
"""

import re
from collections.abc import Iterable
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from model.datasets.mapping import Field
from model.errors import InvalidError
from model.times import instant

# From this version on, which came with dbt 1.3, a model's SQL is its `compiled_code`.
OLDEST_MANIFEST = 7


class Metadata(Struct):
    dbt_schema_version: str
    generated_at: str
    dbt_version: str | None = None
    invocation_id: str | None = None
    project_name: str | None = None
    adapter_type: str | None = None

    def __post_init__(self) -> None:
        instant(self.generated_at)

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d{1,9}", self.dbt_version or "")[:2]))

    @property
    def is_fusion(self) -> bool:
        return self.version >= (2,)


class Pointer(Struct):
    enabled: bool | None = None
    alias: str | None = None


class Config(Struct):
    """The settings that bear on lineage and descriptions. The check compares all, in a node's `raw_config`."""

    materialized: str | None = None
    tags: list[str] | str | None = None
    meta: dict[str, Any] | None = None
    full_refresh: bool | None = None
    severity: str | None = None
    latest_version_pointer: Pointer | None = None
    delimiter: str | None = None  # of a seed
    # Of a snapshot:
    unique_key: Any = None
    updated_at: str | None = None
    hard_deletes: str | None = None
    snapshot_meta_column_names: dict[str, str | None] | None = None


class DeclaredColumn(Struct):
    """As the project's YAML declares it."""

    name: str
    description: str | None = None
    data_type: str | None = None
    tags: list[str] | None = None
    meta: dict[str, Any] | None = None
    config: Config | None = None


class DependsOn(Struct):
    nodes: list[str] = []


class GenericTest(Struct):
    name: str


class Owner(Struct):
    name: str | None = None
    email: str | list[str] | None = None


class Checksum(Struct):
    name: str | None = None
    checksum: str | None = None


class _Granularity(Struct):
    name: str
    column_name: str | None = None


class TimeSpine(Struct):
    standard_granularity_column: str
    custom_granularities: list[_Granularity] = []


class Node(Struct, dict=True):
    """A model, snapshot, seed, source or test. `compiled_code` is absent unless the last command compiled it."""

    unique_id: str
    resource_type: str
    name: str
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    identifier: str | None = None
    language: str | None = None
    raw_code: str | None = None
    compiled_code: str | None = None
    checksum: Checksum | None = None
    # In seconds since 1970: when dbt parsed it, or when a seed's file was written if that is earlier.
    created_at: float | None = None
    # When it was last built from the project's folder. No manifest has this.
    ran_at: float | None = None
    package_name: str = ""
    original_file_path: str | None = None
    description: str | None = None
    tags: list[str] | None = None
    meta: dict[str, Any] | None = None
    source_meta: dict[str, Any] | None = None
    group: str | None = None
    raw_config: dict[str, Any] = field(name="config", default_factory=dict)
    columns: dict[str, DeclaredColumn] = {}
    depends_on: DependsOn = field(default_factory=DependsOn)
    test_metadata: GenericTest | None = None
    column_name: str | None = None
    attached_node: str | None = None
    may_be_stale: bool = False  # whether `compiled_code` may be that of an earlier command
    relation_name: str | None = None
    version: str | int | float | None = None
    latest_version: str | int | float | None = None
    time_spine: TimeSpine | None = None
    # Of a function:
    arguments: Any = None
    returns: Any = None

    def __post_init__(self) -> None:
        self.config  # noqa: B018  A setting of the wrong type is an error of the file.

    @cached_property
    def config(self) -> Config:
        return msgspec.convert(self.raw_config, Config)

    @property
    def is_built_here(self) -> bool:
        """A model of another project is in the manifest too, without a file."""
        return self.resource_type in ("model", "snapshot", "seed") and self.original_file_path != ""

    @property
    def parts(self) -> tuple[str, ...]:
        """Of its table's name. A source's `name` is only dbt's label for it."""
        return tuple(filter(None, (self.database, self.schema, self.identifier or self.alias or self.name)))

    @property
    def table(self) -> str:
        return ".".join(self.parts)

    @property
    def is_table(self) -> bool:
        is_stored = self.resource_type in ("model", "snapshot", "seed", "source")
        return is_stored and self.config.materialized != "ephemeral"

    @property
    def sql(self) -> str | None:
        """Its SELECT, with those of ephemeral models inlined."""
        return None if self.language == "python" else self.compiled_code

    @property
    def seed_checksum(self) -> str | None:
        return self.checksum.checksum if self.resource_type == "seed" and self.checksum else None

    @property
    def is_large_seed(self) -> bool:
        """For a file of over a megabyte, dbt gives its path in the place of a hash."""
        return self.resource_type == "seed" and bool(self.checksum and self.checksum.name == "path")


class Exposure(Struct):
    unique_id: str
    name: str
    type: str | None = None
    url: str | None = None
    owner: Owner | None = None
    depends_on: DependsOn = field(default_factory=DependsOn)


class Group(Struct):
    name: str
    owner: Owner | None = None


class _Dependent(Struct):
    depends_on: DependsOn = field(default_factory=DependsOn)


class Element(Struct):
    """An entity, a dimension or a measure."""

    name: str
    expr: Any = None
    agg_time_dimension: str | None = None
    non_additive_dimension: Any = None

    @property
    def sql(self) -> str:
        return self.name if self.expr is None else str(self.expr)


class SemanticModel(_Dependent, kw_only=True):
    name: str
    defaults: Any = None
    entities: list[Element] = []
    dimensions: list[Element] = []
    measures: list[Element] = []


class Metric(_Dependent, kw_only=True):
    name: str
    type_params: dict[str, Any] = {}
    filter: Any = None


class Macro(Struct):
    name: str
    package_name: str = ""
    macro_sql: str = ""
    created_at: float | None = None


class Manifest(Struct, dict=True):
    metadata: Metadata
    nodes: dict[str, Node]
    sources: dict[str, Node] = {}
    exposures: dict[str, Exposure] = {}
    groups: dict[str, Group] = {}
    metrics: dict[str, Metric] = {}
    semantic_models: dict[str, SemanticModel] = {}
    saved_queries: dict[str, _Dependent] = {}
    functions: dict[str, Node] = {}
    macros: dict[str, Macro] = {}
    # No manifest has these. The project's are known if it is at hand, and those of `--vars` from the run's results.
    variables: dict[str, Any] | None = None
    given_variables: dict[str, Any] = {}
    # That of the command which reads it, for the hooks that call `env_var`.
    environment: dict[str, str] = {}

    @cached_property
    def tables(self) -> dict[str, Node]:
        """The sources, seeds, snapshots and models that are tables or views, each after those that it reads."""
        found = {key: node for key, node in (self.sources | self.nodes).items() if node.is_table}
        return {key: found[key] for key in self._tables_of if key in found}

    def tables_behind(self, keys: Iterable[str]) -> list[Node]:
        """The tables that these nodes are. Ephemeral models and metrics stand for the tables that they read."""
        return [self.tables[key] for key in sorted({table for key in keys for table in self._tables_of.get(key, ())})]

    def functions_of(self, node: Node) -> list[Node]:
        """The project's functions that a node calls, however indirectly."""
        called = [self.functions[key] for key in sorted(node.depends_on.nodes) if key in self.functions]
        return [each for function in called for each in (function, *self.functions_of(function))]

    @cached_property
    def _tables_of(self) -> dict[str, set[str]]:
        nodes: dict[str, Node | _Dependent] = {**self.metrics, **self.semantic_models, **self.sources, **self.nodes}
        found: dict[str, set[str]] = {}
        try:
            every = {**self.functions, **self.saved_queries, **nodes}
            order = list(TopologicalSorter({key: node.depends_on.nodes for key, node in every.items()}).static_order())
        except CycleError as error:
            raise InvalidError(f"the manifest has a cycle: {' -> '.join(error.args[1])}") from None
        for key in filter(nodes.__contains__, order):
            node = nodes[key]
            behind = (table for parent in node.depends_on.nodes for table in found.get(parent, ()))
            found[key] = {key} if isinstance(node, Node) and node.is_table else set(behind)
        return found


class _StoredColumn(Struct):
    name: str
    index: int = 0
    type: str | None = None
    comment: str | None = None


class _StoredTable(Struct):
    columns: dict[str, _StoredColumn] = {}


class Catalog(Struct):
    """The columns that the warehouse had at the last `dbt docs generate`."""

    metadata: Metadata
    nodes: dict[str, _StoredTable] = {}
    sources: dict[str, _StoredTable] = {}

    def fields(self, node: Node) -> list[Field]:
        table = self.nodes.get(node.unique_id) or self.sources.get(node.unique_id) or _StoredTable()
        columns = sorted(table.columns.values(), key=lambda column: column.index)
        return [Field(column.name, column.type, column.comment or None) for column in columns]


class Timing(Struct):
    name: str
    started_at: str | None = None
    completed_at: str | None = None

    def __post_init__(self) -> None:
        for time in filter(None, (self.started_at, self.completed_at)):
            instant(time)


class Result(Struct):
    unique_id: str
    status: str
    timing: list[Timing] = []
    message: str | None = None
    failures: int | None = None
    compiled_code: str | None = None
    batch_results: dict[str, Any] | None = None  # of a microbatch model
    adapter_response: dict[str, Any] | None = None


class Arguments(Struct):
    which: str | None = None
    full_refresh: bool | None = None
    empty: bool | None = None
    sample: Any = None
    vars: Any = None
    latest_version_pointer_enabled_by_default: bool | None = None


class RunResults(Struct):
    metadata: Metadata
    results: list[Result]
    args: Arguments = field(default_factory=Arguments)


class _Heading(Struct):
    metadata: Metadata


A = TypeVar("A", Manifest, Catalog, RunResults)
_KINDS: dict[type, str] = {Manifest: "manifest", Catalog: "catalog", RunResults: "run-results"}


def read_artifact(kind: type[A], text: str, place: str) -> A:
    """`place` names the file in errors."""
    try:
        # The version is an address such as https://schemas.getdbt.com/dbt/manifest/v12.json.
        address = msgspec.json.decode(text, type=_Heading).metadata.dbt_schema_version
        named, version = address.removesuffix(".json").split("/")[-2:]
        if named != _KINDS[kind]:
            raise ValueError(f"it is dbt's {named}")
        if kind is Manifest and int(version.removeprefix("v")) < OLDEST_MANIFEST:
            raise InvalidError(f"{place} is a manifest {version}; that of dbt 1.3 or later is needed")
        return msgspec.json.decode(text, type=kind)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{place} is not a dbt {_KINDS[kind]} file: {error}") from None
