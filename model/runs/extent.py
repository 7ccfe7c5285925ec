"""Which part of its table a write fills, and which part it replaces. An overwrite is whole only on proof."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from model.datasets.names import is_path
from model.datasets.partitions import Coverage, Limits, Selection, is_day, meaning, partitions_within, slice_of
from model.dbt.facets import materialization
from model.events.facets import Sql, value_of
from model.events.reported import Usage
from model.producers.spark import is_named_dynamic
from model.runs.run import Run
from model.runs.writes import Form, Write
from model.spark_plan.targets import Target
from model.sql import Statement

# How Spark spells the mode that nobody set.
_DEFAULT_MODE = "STATIC"
# For SQL that could not be analysed, or whose table could not be placed.
_NAMES_A_PART = re.compile(r"\bpartition\s*\(|\breplace\s+(?:where|using|on)\b", re.IGNORECASE)
_TELLS_EXTENT = re.compile(r"\b(?:partition|partitioned|overwrite|replace|view|dynamic|streaming)\b", re.IGNORECASE)
# Where every materialized view follows its tables, and what makes one do so elsewhere.
_REFRESHING = ("bigquery", "clickhouse", "materialize", "risingwave", "snowflake")
_REFRESHES = re.compile(
    r"""\b(?:(?:dynamic|streaming)\s+table | auto\s+refresh\s+yes | timescaledb\.continuous | trigger\s+on\s+update
    | refresh\s+(?:\w+\s+)?(?:async|every|on\s+(?:commit|statement|schedule)) | schedule\s+(?:refresh|every|cron))\b""",
    re.IGNORECASE | re.VERBOSE,
)
# Where a materialized view is a standing insert, unless it has a schedule.
_FEEDING = "clickhouse"
_IN_STEP = re.compile(r"\bon\s+(?:commit|statement)\b", re.IGNORECASE)
_STREAMING = re.compile(r"\bstreaming\s+table\b", re.IGNORECASE)
_OF_DBT: dict[str | None, Form] = {
    "incremental": "incremental",
    "view": "view",
    "dynamic_table": "refreshed",
    "streaming_table": "fed",
}
_MATERIALIZES = re.compile(r"\bcreate\s+(?:\w+\s+){0,3}materialized\s+view\b", re.IGNORECASE)
_UNIT_OF_TIME = re.compile(r"(?:.*_)?(?:year|quarter|month|week|day|hour|hr|minute|yyyy|mm|dd|hh)")


class Evidence(NamedTuple):
    """`statements` are those of the run's SQL that write the table. `target` is None without a plan."""

    run: Run
    output: Usage
    change: str | None
    target: Target | None
    statements: Sequence[Statement]
    coverage: Coverage

    @property
    def mode(self) -> str:
        """Where its events disagree, the one that proves least."""
        return min(self.run.overwrite_modes, key=lambda mode: (mode.lower() == "static", mode), default="")

    @property
    def query(self) -> str:
        facet: Sql | None = value_of(self.run.job_facets, "sql")
        return facet.query if facet else ""

    @property
    def columns(self) -> tuple[str, ...]:
        told = self.target.partitioned_by if self.target else None
        return self.coverage.partitioned_by if told is None else told

    @property
    def format(self) -> str | None:
        """Such as `delta`. It is empty for plain files, and None for what is not kept in files."""
        if self.run.outputs and not any(is_path(name) for name in self.run.outputs):
            return None
        storage = self.output.facets.get("storage")
        return str(storage.at("storageLayer") or "").lower() if storage else ""


class Part(NamedTuple):
    """The new rows are within `partitions`, if there are any. The old rows of those are gone if it is `exact`.

    With `maybe_all`, the write may have replaced the whole table after all.
    """

    partitions: tuple[str, ...] = ()
    exact: bool = False
    maybe_all: bool = False

    def within(self, named: "Part") -> "Part":
        """A write to a partition's folder may fill partitions below it. Or the name only repeats what the SQL says."""
        columns = {column for folder in named.partitions for column, _ in slice_of(folder)}
        below = [
            [part for part in inner.split("/") if part.partition("=")[0] not in columns] for inner in self.partitions
        ]
        paths = {"/".join([folder, *parts]) for folder in named.partitions for parts in below or [[]]}
        return Part(tuple(sorted(paths)) or self.partitions, self.exact and named.exact, self.maybe_all)


def may_tell_extent(run: Run) -> bool:
    """Whether its SQL is worth analysing for this alone."""
    return bool((facet := value_of(run.job_facets, "sql")) and _TELLS_EXTENT.search(facet.query))


def form_of(evidence: Evidence) -> Form | None:
    """What refreshes by itself sends no event when it does, and shows its tables' rows as a view does."""
    output = evidence.output
    kind = output.facets["datasetType"].at if "datasetType" in output.facets else lambda _: None
    is_live = any(name.namespace.startswith(_REFRESHING) for name in evidence.run.outputs)
    is_materialized = str(kind("subType")).upper() == "MATERIALIZED"
    is_typed_view = str(kind("datasetType")).upper() == "VIEW" and (is_live or not is_materialized)
    if form := _OF_DBT.get(built_as := materialization(output.facets)):
        return form
    if built_as == "materialized_view" and is_live:
        return _live_form(evidence.run)
    for last in evidence.statements[-1:]:
        if last.is_view:
            return "view"
        if last.kind in ("create", "other") and (found := _REFRESHES.search(last.text)):
            return "fed" if _STREAMING.match(found[0]) else "view" if _IN_STEP.search(found[0]) else "refreshed"
        if last.kind in ("create", "other") and is_live and _MATERIALIZES.search(last.text):
            return _live_form(evidence.run)
    # A run that inserts through a view does not define it.
    if is_typed_view and all(each.kind in ("create", "select") for each in evidence.statements):
        return _live_form(evidence.run) if is_materialized else "view"
    return None


def _live_form(run: Run) -> Form:
    return "fed" if any(name.namespace.startswith(_FEEDING) for name in run.outputs) else "view"


def settle_extent(write: Write, evidence: Evidence, *, is_set: bool) -> None:
    """Narrows a write whose mode is as reported, or `is_set` by the settings, to the part that it concerns."""
    named = _listed(selection) if (selection := evidence.output.selection()) else None
    write.partitioned_by = evidence.columns
    replaced = None if is_set else _replaced(write, evidence)
    part = replaced.within(named) if replaced and named else replaced or named
    write.partitions = part.partitions if part else _filled(evidence).partitions if write.mode != "unknown" else ()
    if part and (replaced or write.mode == "overwrite" or (write.mode == "unknown" and not part.exact)):
        write.mode, write.overwrites_partitions = "append", part.exact and bool(part.partitions)
        write.may_replace = _doubt(part)
    write.presumed_whole = write.mode == "overwrite" and not is_set and _may_be_narrower(evidence)


def _may_be_narrower(evidence: Evidence) -> bool:
    """Whether a DataFrame's overwrite of files, which nothing shows to be dynamic, may have been so all the same."""
    is_of_files = evidence.run.integration == "SPARK" and evidence.format not in (None, "iceberg")
    if not is_of_files or evidence.change != "OVERWRITE" or evidence.statements:
        return False
    if not evidence.target:
        return not evidence.mode
    return evidence.target.replaces == "by mode" and (evidence.mode == _DEFAULT_MODE or _holds_only_a_part(evidence))


def _doubt(part: Part) -> Literal["partitions", "table"] | None:
    return "table" if part.maybe_all or not part.partitions else None if part.exact else "partitions"


def _listed(selection: Selection) -> Part:
    listed = selection.listed()
    return Part(listed.partitions, listed.exact)


def _replaced(write: Write, evidence: Evidence) -> Part | None:
    """The part that a write replaced. None if that is the whole table, or nothing."""
    target = evidence.target or Target()
    if target.replaces == "matching":
        return _listed(target.condition)
    is_stated_dynamic = any(statement.dynamic_overwrite for statement in evidence.statements)
    if static := _static_partitions(evidence):
        is_all = all(set(evidence.columns) <= dict(slice_of(partition)).keys() for partition in static)
        is_static = evidence.mode.lower() == "static" and target.replaces == "by mode"
        return Part(static, exact=True) if is_all or is_static else _dynamic(write, evidence)
    # Without a plan, only a mode that the job has set itself shows that this is no table of Hive's.
    if is_named_dynamic(evidence.run) or (is_stated_dynamic and not evidence.target and evidence.mode != "static"):
        return _dynamic(write, evidence)
    if write.mode != "overwrite":
        return None
    if not evidence.statements and _NAMES_A_PART.search(evidence.query):
        return _dynamic(write, evidence)
    if evidence.change in ("TRUNCATE", "RENAME"):
        return None
    return _dynamic(write, evidence) if _is_dynamic(evidence, target) else _replaced_by_option(write, evidence)


def _replaced_by_option(write: Write, evidence: Evidence) -> Part | None:
    """No event shows the options of Spark's DataFrame writer, such as `replaceWhere` and `partitionOverwriteMode`.

    Delta's `replaceWhere` is known by its row count, which Delta's other overwrites lack.
    """
    target = evidence.target
    if not target or target.replaces == "all" or evidence.statements or evidence.format in (None, "iceberg"):
        return None
    # Of Delta's overwrites, only those with `replaceWhere` count their rows.
    if target.replaces == "by options" and write.counted:
        return _dynamic(write, evidence)
    if _holds_only_a_part(evidence) and (target.replaces != "by mode" or evidence.mode == _DEFAULT_MODE):
        return _dynamic(write, evidence)._replace(maybe_all=True)
    return None


def _static_partitions(evidence: Evidence) -> tuple[str, ...]:
    """Those that the SQL names, if it replaces them and writes nowhere else."""
    statements = evidence.statements
    replaces = all(s.partitions and (s.change == "overwrite" or s.dynamic_overwrite) for s in statements)
    return tuple(sorted({part for statement in statements for part in statement.partitions})) if replaces else ()


def _is_dynamic(evidence: Evidence, target: Target) -> bool:
    mode = evidence.mode.lower()
    if target.replaces == "dynamic":
        return True
    if target.replaces == "by mode":
        return mode != "static"
    creates = any(statement.kind != "insert" for statement in evidence.statements)
    return mode == "dynamic" and target.replaces != "all" and not creates and evidence.format not in (None, "iceberg")


def _dynamic(write: Write, evidence: Evidence) -> Part:
    """A partition is replaced only if it gets rows, which is known only if all rows go to one."""
    filled = _filled(evidence)
    return Part(filled.partitions, filled.exact and len(filled.partitions) == 1 and write.rows != 0)


def _filled(evidence: Evidence) -> Part:
    limits, columns, target = evidence.coverage.written, evidence.columns, evidence.target
    if not columns and target and target.partitioned_by is None and target.replaces != "unknown":
        columns = _likely_partition_columns(limits) if evidence.format is not None else ()
    partitions, is_all = partitions_within(limits, columns)
    stated = (part for statement in evidence.statements for part in statement.partitions)
    if not partitions and all(statement.partitions for statement in evidence.statements):
        return Part(tuple(sorted(set(stated))))
    return Part(partitions, is_all)


def _likely_partition_columns(limits: Limits) -> tuple[str, ...]:
    """Plans do not show how a Delta or an Iceberg table is partitioned. Amounts and times of day are not how.

    To take a column too many only makes the write replace less.
    """

    def is_likely(column: str, value: str) -> bool:
        return is_day(value) or isinstance(meaning(value), str) or bool(_UNIT_OF_TIME.fullmatch(column))

    values = {limit.column: limit.values or (limit.low or limit.high or "",) for limit in limits}
    return tuple(sorted(column for column, listed in values.items() if all(is_likely(column, v) for v in listed)))


def _holds_only_a_part(evidence: Evidence) -> bool:
    """Whether its rows are those of some days or partitions, which a job seldom puts in the place of all others."""
    for limit in evidence.coverage.written:
        is_dated = any(is_day(value or "") for value in (*limit.values, limit.low, limit.high))
        if limit.column in evidence.columns or (is_dated and not evidence.columns):
            return True
    return any(usage.selection() for usage in evidence.run.inputs.values())
