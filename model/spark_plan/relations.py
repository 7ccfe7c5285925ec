"""Parts of the algebra together with what the walk must know of them: Spark's ids, and their text for people."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from msgspec import Struct

from model.plan.algebra import Attribute, Expression, Query, Relation
from model.spark_plan.nodes import Node, kind_of
from model.spark_plan.text import Text

K = TypeVar("K")
V = TypeVar("V")


class Term(Struct, frozen=True, gc=False):
    """An expression. `formula` is its text in terms of the leaves' columns, and `label` in those of the operator below.

    `node` and `parts` are the function and the arguments that made it, also where it has since become a column.
    `type` has the members of a struct, where the plan shows them.
    """

    value: Expression
    formula: Text
    label: Text
    type: Node | str | None = None
    node: Node | None = None
    parts: "tuple[Term, ...]" = ()

    @property
    def members(self) -> "tuple[Term, ...]":
        """Those of a struct that the plan builds, even if it then casts it or may leave it null."""
        kind = kind_of(self.node) if self.node else None
        if kind == "Cast" or (kind == "If" and self.parts[1].formula.sql == "NULL"):
            return self.parts[-1].members
        return self.parts[1::2] if kind == "CreateNamedStruct" else ()


class Heading(Struct, frozen=True, gc=False):
    """A column as it is shown. Its `id` is unique within one application."""

    id: str
    name: str
    type: str | None
    label: str


class Output(Struct, frozen=True, gc=False):
    """A column of an operator. Its `term` refers to its `attribute`."""

    attribute: Attribute
    term: Term
    heading: Heading


class Leaf(Struct, frozen=True):
    """A read of a dataset that the plan does not name.

    `ids` are those of its columns; a DataFrame keeps them for the life of its application. `table` is its name in a
    catalog. A `pruned` leaf shows only the columns in use. The listener's inputs cover only `listed` leaves.
    Spark renumbers a leaf whose query reads the same view elsewhere too, as its `original`.
    A dry run has `stated` what it reads, and how. A DataSourceV2 scan, which may have taken over filters, has `scanned`
    some of its columns.
    """

    ids: tuple[str, ...]
    columns: tuple[str, ...]
    table: tuple[str, ...] = ()
    pruned: bool = False
    listed: bool = True
    original: str | None = None
    stated: Node | None = None
    scanned: tuple[str, ...] | None = None

    @property
    def key(self) -> str:
        return self.ids[0]

    def column_of(self, path: str) -> str:
        """The column that a dotted member is in. A column's own name may have dots too."""
        while "." in path and path not in self.columns:
            path = path.rpartition(".")[0]
        return path


class Outline(Struct, frozen=True):
    """An operator as it is shown, before its leaves have names."""

    kind: str
    name: str
    detail: str | None
    leaf: str | None
    columns: tuple[Heading, ...]
    children: "tuple[Outline, ...]"


class Rows(Struct):
    """An operator's result. `columns` is empty where even the shape of the row is unknown.

    `hidden` columns may be referred to from above, but have no place in the row.
    """

    kind: str
    relation: Relation
    columns: tuple[Output, ...] = ()
    detail: str | None = None
    hidden: tuple[Output, ...] = ()
    leaf: str | None = None
    outline: Outline | None = None

    @property
    def query(self) -> Query:
        return Query(self.relation, tuple([column.attribute for column in self.columns]))

    @property
    def everything(self) -> Query:
        return Query(self.relation, tuple([column.attribute for column in self.columns + self.hidden]))

    def over(self, kind: str, relation: Relation, detail: str | None = None) -> "Rows":
        """The same columns, after an operator that changes no value."""
        return Rows(kind, relation, self.columns, detail, self.hidden)


def grouped(pairs: Iterable[tuple[K, V]]) -> defaultdict[K, list[V]]:
    groups: defaultdict[K, list[V]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def scope_of(children: Iterable[Rows]) -> dict[str, Output]:
    return {column.heading.id: column for child in children for column in child.hidden + child.columns}


def values(terms: Iterable[Term]) -> tuple[Expression, ...]:
    return tuple([term.value for term in terms])


def named(value: Expression, name: str) -> Term:
    """A value that is known by a name alone, with no expression to show."""
    return Term(value, text := Text(name), text)
