"""A mapping says how one dataset is made from others. It is stored once, by content, and runs point at it."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from model.datasets.names import Name, key_of

FlowType = Literal["DIRECT", "INDIRECT", "UNKNOWN"]
Origin = Literal["reported", "inferred", "plan", "sql", "manual", "declared", "code", "probe"]

# These choose or arrange rows, so they influence a whole output rather than one of its columns.
WHOLE_DATASET = frozenset({"JOIN", "FILTER", "GROUP_BY", "SORT"})
# Making several rows of one, or none, as explode() does. No finished flow has this subtype.
REPEATING = "REPEATING"


class Reason(StrEnum):
    """Why a column has no lineage."""

    LITERAL = "literal"
    OPAQUE = "opaque function"
    PLAN_OFF = "plan facet off"
    NOT_SENT = "no column lineage sent"
    NOT_REPORTED = "left out of the column lineage"
    AMBIGUOUS = "ambiguous source"
    UNKNOWN_NODE = "unknown plan node"
    NOT_COMPILED = "dbt model not compiled"
    PYTHON_MODEL = "Python model"
    SNAPSHOT = "added by a dbt snapshot"
    NOT_EXTRACTED = "extraction error"
    NO_SCHEMA = "columns not known"
    NOT_FOLLOWED = "statement not followed"
    PUSHED_DOWN = "filter run by the source"
    TOO_LARGE = "SQL too large to follow"


# As a gap's column: those of a write's columns whose very names are unknown.
UNNAMED = "*"
# As a gap's column: the choice of rows, where a filter or a join uses a column that could not be placed.
ROWS = "(rows)"
# As a use's table: one that Spark's listener left out, as it does when it cannot parse a JDBC query.
UNNAMED_SOURCE = Name("upriver", "a source that no event names")
# The facet in which Upriver's own events state a use of an input.
USE_FACET = "upriver_use"


class Flow(Struct, frozen=True, array_like=True):
    """A column edge into the mapping's dataset. Without a `column` it influences the whole dataset."""

    source: Name
    source_column: str
    column: str | None
    type: FlowType
    subtypes: tuple[str, ...] = ()
    masked: bool = False
    origin: Origin = "reported"
    expression: str | None = None
    function: str | None = None


class Gap(Struct, frozen=True, array_like=True):
    """An output column that no flow explains. `inputs` are the columns that went into an opaque `function`.

    A `partial` gap stands although flows explain the column, since they are not all of its sources.
    """

    column: str
    reason: Reason
    inputs: tuple[tuple[Name, str], ...] = ()
    function: str | None = None
    partial: bool = False

    def may_come_from(self, source: Name, column: str | None) -> bool:
        """Whether a column of one of the write's sources, or any of its columns, could be what fills this one."""
        given = (name for dataset, name in self.inputs if dataset == source)
        fits = not self.inputs or any(column is None or overlap(name.lower(), column.lower()) for name in given)
        return fits and self.reason != Reason.LITERAL


class Table(Struct, frozen=True):
    """A dataset as plan and SQL analysis see it. `columns` is empty where its schema is not known."""

    name: Name
    aliases: tuple[Name, ...] = ()
    columns: tuple[str, ...] = ()
    # Whether it may have other columns than these.
    partial: bool = False


class Use(Struct, frozen=True, array_like=True):
    """What a query needs of one stored table: these `columns` for sure, or without any just its rows.

    It is `possibly_all` where more may be needed, as behind a `*` over unknown columns or an opaque operator.
    """

    table: Name
    columns: frozenset[str] = frozenset()
    possibly_all: bool = False


class Field(Struct, frozen=True, omit_defaults=True):
    """A column of a schema. Members of structs, arrays and maps nest in `fields`."""

    name: str
    type: str | None = None
    description: str | None = None
    fields: "tuple[Field, ...] | None" = None


class Mapping(Struct, frozen=True, array_like=True):
    """Column names are as the producer spelled them; views match them to the dataset's schema.

    `unexplained` is why any other column without a flow is a gap. It is None for a write that moves no data.
    A `partial_schema` holds only some of the dataset's columns, such as those that an INSERT lists.
    That of a `view` is applied whenever the view is read. One that `guesses_columns` is of an INSERT by position, into
    a table whose own names for them are not known.
    """

    target: Name
    sources: tuple[tuple[Name, Origin], ...] = ()
    flows: tuple[Flow, ...] = ()
    gaps: tuple[Gap, ...] = ()
    schema: tuple[Field, ...] = ()
    unexplained: Reason | None = None
    partial_schema: bool = False
    view: bool = False
    guesses_columns: bool = False


def overlap(one: str, other: str) -> bool:
    """Whether two columns are the same, or one is a member of the other, as `address.city` is of `address`."""
    return one == other or one.startswith(f"{other}.") or other.startswith(f"{one}.")


class Keyed(NamedTuple):
    key: int
    mapping: Mapping


def keyed(mapping: Mapping) -> Keyed:
    return Keyed(key_of(mapping), mapping)


def joined(first: Flow, second: Flow) -> Flow:
    """Two paths between the same columns. The value is masked only if it is on both."""
    return replace(
        first,
        subtypes=tuple(sorted({*first.subtypes, *second.subtypes})),
        masked=first.masked and second.masked,
        origin="reported" if second.origin == "reported" else first.origin,
        expression=first.expression or second.expression,
        function=first.function or second.function,
    )


def with_repeats_settled(flows: Sequence[Flow]) -> list[Flow]:
    """An array that is spread into rows is shown to influence them, as a join does, only if its values go nowhere."""

    def start(flow: Flow) -> tuple[Name, str]:
        return flow.source, flow.source_column.partition(".")[0]

    others = [flow for flow in flows if flow.subtypes != (REPEATING,)]
    used = {start(flow) for flow in others if flow.column}
    repeats = (flow for flow in flows if flow.subtypes == (REPEATING,) and start(flow) not in used)
    return [*others, *(replace(flow, subtypes=("JOIN",)) for flow in repeats)]


def distinct(flows: Iterable[Flow]) -> tuple[Flow, ...]:
    """One flow per source, target and type, in a fixed order."""
    found: dict[tuple[str, bool, Name, str, str], Flow] = {}
    for flow in flows:
        ends = (flow.column or "", flow.column is None, flow.source, flow.source_column, flow.type)
        found[ends] = joined(found[ends], flow) if ends in found else flow
    return tuple(found[ends] for ends in sorted(found))
