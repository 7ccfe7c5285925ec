"""The operators and expressions of a plan, with every name resolved.

Nodes are equal only to themselves, and one that is used twice is shared, so a plan is as large as its text. What a
front end has no rule for stays in the plan, as `Opaque` rows or an `Unknown` value.
"""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from enum import Flag, auto
from functools import lru_cache
from typing import Literal as OneOf
from typing import NamedTuple, TypeVar

from msgspec import Struct

from model.datasets.mapping import REPEATING, Origin, Reason
from model.datasets.names import Name

T = TypeVar("T", bound=Hashable)

# The subtypes through which a value flows, weakest first. Every other subtype is an influence.
DIRECT = ("IDENTITY", "TRANSFORMATION", "AGGREGATION")
# The name of an attribute that holds all those columns of a row whose names are not known.
REST = "*"
# For lineage, a map is a `Record` with these two members.
KEYS, VALUES = "(keys)", "(values)"


class Step(NamedTuple):
    """What happens to a value on its way."""

    subtype: str = "IDENTITY"
    masked: bool = False
    # Whether a struct, or an array of them, comes out with the members that it went in with.
    keeps_members: bool = False
    # The user's function nearest the output, and who vouches for the way through it.
    function: str | None = None
    origin: Origin = "plan"
    # Whether structs are compared, so that each member has a say in those after it.
    compares: bool = False
    # The names that the members have afterwards, by position.
    renames: tuple[str, ...] = ()

    @property
    def is_direct(self) -> bool:
        return self.subtype in DIRECT

    @lru_cache(maxsize=4096)  # noqa: B019 (steps are few and small)
    def after(self, earlier: "Step") -> "Step":
        if self.is_direct and earlier.is_direct:
            subtype = max(self.subtype, earlier.subtype, key=DIRECT.index)
        else:
            subtype = earlier.subtype if self.is_direct else self.subtype
        # A whole-row function keeps its place before a UDF, as the edge rests on what was found out about it.
        named = self if self.function and (self.origin != "plan" or earlier.origin == "plan") else earlier
        keeps_members = self.keeps_members and earlier.keeps_members
        to_members = (self.compares or earlier.compares, self.renames or earlier.renames) if keeps_members else ()
        return Step(subtype, self.masked or earlier.masked, keeps_members, named.function, named.origin, *to_members)


IDENTITY = Step(keeps_members=True)
PICK = Step("TRANSFORMATION", keeps_members=True)  # A member, an element, or one of several values.
TRANSFORMATION = Step("TRANSFORMATION")
AGGREGATION = Step("AGGREGATION")
CONDITIONAL = Step("CONDITIONAL")
WINDOW = Step("WINDOW")
JOIN = Step("JOIN")
FILTER = Step("FILTER")
GROUP_BY = Step("GROUP_BY")
SORT = Step("SORT")
REPEAT = Step(REPEATING)


class Trait(Flag):
    """How a function differs from one whose value only its arguments decide."""

    NONE = 0
    STRICT = auto()  # It is null if an argument is.
    VOLATILE = auto()  # It may give another value at each call.
    AGGREGATE = auto()  # It takes a group of the nearest `Aggregate` below.
    COMMUTATIVE = auto()  # As an aggregate, it gives the same in any order of its rows.
    WINDOW = auto()  # It sees all the rows that its operator does.
    SET = auto()  # It may give any number of values, and the row is repeated for each.


class Node(Struct, frozen=True, eq=False, kw_only=True):
    # Its `str` is the text that the node came from, for people to read. Nothing else depends on it.
    written: object = None


class Attribute(Node, frozen=True):
    """A column, which one operator defines and those above it refer to. A stored struct may list its `members`."""

    name: str
    members: "tuple[Attribute, ...]" = ()


class Literal(Node, frozen=True):
    """A value of a `type`, as plain text. Without one it is null, or any other word that counts.

    INT and DECIMAL are numbers. Values of TEXT, DATE and BOOLEAN are equal only if they are spelled the same.
    """

    text: str
    type: str | None = None


class Call(Node, frozen=True):
    """A function or operator. `scalars.OPERATORS` lists the names that have a meaning; others equal only themselves.

    `steps` are the ways in which each argument reaches the result. Without them, each is transformed.
    """

    name: str
    arguments: "tuple[Expression, ...]" = ()
    steps: tuple[tuple[Step, ...], ...] = ()
    traits: Trait = Trait.NONE


class Record(Node, frozen=True):
    """A struct that the query builds. A member without a name is known by its position alone."""

    names: tuple[str, ...]
    arguments: "tuple[Expression, ...]"


class Member(Node, frozen=True):
    """A member of a struct or, if it `is_column`, one of the columns in a `REST`."""

    of: "Expression"
    name: str
    is_column: bool = False
    # Where the front end knows it. The name must then tell it too, for identity.
    position: int | None = None


class Subquery(Node, frozen=True):
    """The values of a query. Without columns, it is whether the query has a row."""

    query: "Query"


class Unknown(Node, frozen=True):
    """A value that any of the `arguments` may reach. Without arguments, anything may."""

    name: str
    arguments: "tuple[Expression, ...]" = ()
    reason: Reason = Reason.AMBIGUOUS


Expression = Attribute | Literal | Call | Record | Member | Subquery | Unknown

NULL, TRUE, FALSE = Literal("NULL"), Literal("TRUE", "BOOLEAN"), Literal("FALSE", "BOOLEAN")


class Query(NamedTuple):
    rows: "Relation"
    columns: tuple[Expression, ...] = ()


class Scan(Node, frozen=True):
    """A stored table after `version` writes of the same script. `spelling` tells apart tables that share a name."""

    table: Name
    columns: tuple[Attribute, ...]
    rest: Attribute
    spelling: str = ""
    version: int = 0


class OneRow(Node, frozen=True):
    """What a SELECT without FROM reads."""


class Project(Node, frozen=True):
    """Defines attributes. Unless it `extends` its input, it hides those below, which lets the input be shared."""

    input: "Relation"
    columns: tuple[tuple[Attribute, Expression], ...]
    extends: bool = False
    # How it is kept between its uses, which decides whether each sees the same random values.
    kept: str = ""


class Filter(Node, frozen=True):
    input: "Relation"
    condition: Expression


class Join(Node, frozen=True):
    """The right side may refer to the left. A kind but inner, left, right, full, semi and anti equals only itself."""

    left: "Relation"
    right: "Relation"
    kind: str = "inner"
    conditions: tuple[Expression, ...] = ()


class Aggregate(Node, frozen=True):
    """One row for each group, or with no keys one in all. Outside aggregates, attributes are those of any of its rows.

    With `sets`, it groups by each set of positions in `keys` in turn, and the other keys are null.
    """

    input: "Relation"
    keys: tuple[Expression, ...]
    sets: tuple[frozenset[int], ...] = ()


class SetOperation(Node, frozen=True):
    """A union keeps its duplicates, and the others do only if they are `all`."""

    kind: OneOf["union", "intersect", "except"]
    queries: tuple[Query, ...]
    columns: tuple[Attribute, ...]
    all: bool = False


class Sort(Node, frozen=True):
    """One that `rearranges` gives an order that also depends on the order before it, as a shuffle does."""

    input: "Relation"
    keys: tuple[Expression, ...]
    rearranges: bool = False


class Limit(Node, frozen=True):
    input: "Relation"
    count: Expression = NULL
    offset: Expression = NULL


class Recursion(Node, frozen=True):
    """The rows of `seed`, and what `step` makes of the `previous` ones."""

    seed: Query
    step: Query
    previous: "Opaque"
    columns: tuple[Attribute, ...]


class Opaque(Node, frozen=True):
    """An operator that is not understood. `name` holds all of it that the `queries`, which go into it, do not.

    All that goes in possibly reaches all its `columns`. Without those it passes on the attributes of its one query,
    whose columns then only choose the rows, through `step`. If it `keeps_rows`, it gives only rows that it took.
    """

    name: str
    queries: tuple[Query, ...] = ()
    columns: tuple[Attribute, ...] | None = None
    reason: Reason = Reason.AMBIGUOUS
    step: Step = FILTER
    keeps_rows: bool = False


Relation = Scan | OneRow | Project | Filter | Join | Aggregate | SetOperation | Sort | Limit | Recursion | Opaque


def inputs(node: Relation) -> tuple[Relation, ...]:
    match node:
        case Project() | Filter() | Aggregate() | Sort() | Limit():
            return (node.input,)
        case Scan() | OneRow():
            return ()
        case Join():
            return node.left, node.right
        case SetOperation() | Opaque():
            return tuple([query.rows for query in node.queries])
        case Recursion():
            return (node.seed.rows,)  # Its step has to be taken in rounds.


def operands(node: Expression) -> tuple[Expression, ...]:
    if isinstance(node, Call | Record | Unknown):
        return node.arguments
    return (node.of,) if isinstance(node, Member) else ()


def bottom_up(roots: Iterable[T], below: Callable[[T], Iterable[T]], done: Container[T] = ()) -> Iterator[T]:
    """Each node once, after those below it, from left to right. Plans can be thousands deep, so it does not recurse."""
    seen: set[T] = set()
    waiting: list[tuple[T | None, Iterator[T]]] = [(None, iter(roots))]
    while waiting:
        for node in waiting[-1][1]:
            if node not in seen and node not in done:
                seen.add(node)
                waiting.append((node, iter(below(node))))
                break
        else:
            if (finished := waiting.pop()[0]) is not None:
                yield finished


def flattened(test: Expression, connective: str) -> list[Expression]:
    """The operands of nested ANDs, or ORs."""

    def below(node: Expression) -> tuple[Expression, ...]:
        return node.arguments if isinstance(node, Call) and node.name == connective else ()

    return [node for node in bottom_up([test], below) if not below(node)]


def passing(name: str, value: Expression, *others: Expression, written: object = None) -> Call:
    """The value as it is for lineage. For identity, the name and the others count too."""
    return Call(name, (value, *others), ((IDENTITY,), *[()] * len(others)), written=written)


def marker(name: str, *values: Expression) -> Call:
    """Counts for identity, and has no lineage."""
    return Call(name, values, ((),) * len(values))
