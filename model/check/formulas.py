"""What SQL computes, apart from how it is written.

Two formulas have one key only if they surely compute the same. The reverse does not hold: a rewrite that is too clever
for this module counts as a change.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

from sqlglot import exp

from model.datasets.names import Name


class Formula:
    """An operator and its inputs. `written` is the SQL that it came from, where that is worth showing.

    `over` is the rows that an aggregate, a window or a table's second use depends on. `key` counts them and `shape`
    does not, so that a changed filter need not be reported again for each sum below it.
    """

    __slots__ = ("inputs", "key", "over", "shape", "stored", "written")

    def __init__(
        self,
        operator: str,
        inputs: "Iterable[Formula]" = (),
        *,
        over: "Iterable[Formula]" = (),
        unordered: bool = False,
        written: exp.Expr | str | None = None,
        stored: tuple[Name, str] | None = None,
    ) -> None:
        self.inputs, self.over, self.written, self.stored = tuple(inputs), tuple(over), written, stored
        arrange = sorted if unordered else list
        self.shape: bytes = _digest(operator, arrange(each.shape for each in self.inputs))
        self.key: bytes = _digest(operator, [*arrange(f.key for f in self.inputs), b"/", *(f.key for f in self.over)])

    def shown_as(self, written: exp.Expr | str) -> "Formula":
        shown = Formula("", [self], written=written, stored=self.stored)
        shown.key, shown.shape = self.key, self.shape
        return shown

    def within(self, place: "Formula") -> "Formula":
        """The same expression, in a place where it gives other values."""
        placed = Formula("within", [self], over=[place], stored=self.stored)
        placed.shape = self.shape
        return placed

    def parts(self) -> "Iterator[Formula]":
        """Itself and all below it, each after its inputs."""
        seen, waiting = set(), [(self, False)]
        while waiting:
            formula, is_ready = waiting.pop()
            if is_ready:
                yield formula
            elif id(formula) not in seen:
                seen.add(id(formula))
                waiting += [(formula, True), *((part, False) for part in reversed(formula.inputs))]


def _digest(operator: str, keys: list[bytes]) -> bytes:
    return blake2b(b"".join([ascii(operator).encode(), *keys]), digest_size=16).digest()


def only_in(formula: Formula, other: Formula) -> list[exp.Expr | str]:
    """The smallest pieces of SQL in one formula that the other lacks."""
    shared = {part.shape for part in other.parts()}
    found: list[exp.Expr | str] = []
    explained: set[int] = set()
    for part in formula.parts():
        if any(id(below) in explained for below in part.inputs):
            explained.add(id(part))
        elif part.written is not None and part.shape not in shared:
            explained.add(id(part))
            found.append(part.written)
    return found


@dataclass(frozen=True)
class Rows:
    """The combinations of rows from `tables` that pass all `filters`.

    An inner join adds to both, so the order of joins does not count, nor whether a condition is in ON, WHERE or a CTE.
    Any other step, such as grouping, makes one new table of all this.
    """

    tables: tuple[Formula, ...] = ()
    filters: tuple[Formula, ...] = ()
    # The keys of every table at any depth.
    origins: frozenset[bytes] = frozenset()
    # Order counts only for what takes the first rows, or lists them.
    order: tuple[Formula, ...] = ()

    @staticmethod
    def of(table: Formula, origins: frozenset[bytes] = frozenset()) -> "Rows":
        return Rows((table,), (), origins | {table.key})

    @cached_property
    def formula(self) -> Formula:
        filters = {condition.key: condition for condition in self.filters}
        return Formula("rows", [*self.tables, Formula("where", filters.values(), unordered=True)], unordered=True)

    def where(self, filters: Iterable[Formula]) -> "Rows":
        return replace(self, filters=(*self.filters, *filters))

    def times(self, other: "Rows") -> "Rows":
        return Rows(self.tables + other.tables, self.filters + other.filters, self.origins | other.origins, other.order)

    def then(self, step: Formula) -> "Rows":
        return Rows.of(Formula("then", [self.formula, step]), self.origins)


class Column(NamedTuple):
    name: str
    formula: Formula
    # The name as the database stores it, if the SQL gives it. Where quotes keep case, `"Total"` is not `total`.
    spelled: str | None = None


class Star(NamedTuple):
    """The columns of `table` that are not known by name. Unless it `is_open`, there should be none."""

    formula: Formula
    table: Name | None = None
    is_open: bool = True
    without: frozenset[str] = frozenset()

    def column(self, name: str) -> Formula:
        stored = (self.table, name) if self.table else None
        return Formula(f"column {name.lower()}", [self.formula], stored=stored)


@dataclass(frozen=True)
class Definition:
    """What a query, or a statement that writes, gives."""

    slots: tuple[Column | Star, ...] = ()
    rows: Rows = Rows()

    @cached_property
    def columns(self) -> list[Column]:
        return [slot for slot in self.slots if isinstance(slot, Column)]

    @cached_property
    def stars(self) -> list[Star]:
        return [slot for slot in self.slots if isinstance(slot, Star)]

    @cached_property
    def by_name(self) -> dict[str, Column]:
        found: dict[str, Column] = {}
        for column in self.columns:
            first = found.setdefault(column.name.lower(), column)
            if first is not column and (either := one_of([first.formula, column.formula])):
                found[column.name.lower()] = first._replace(formula=either)
        return found

    @cached_property
    def visible(self) -> list[Formula]:
        """Of all that `*` gives, in order."""
        return [
            slot.formula if isinstance(slot, Column) else Formula(f"* but {sorted(slot.without)}", [slot.formula])
            for slot in self.slots
            if isinstance(slot, Column) or slot.is_open
        ]

    @property
    def labels(self) -> list[Formula]:
        """The names of its columns, for where they become part of a value."""
        return [Formula(column.name.lower()) for column in self.columns]

    @property
    def is_open(self) -> bool:
        return any(star.is_open for star in self.stars)

    @property
    def formula(self) -> Formula:
        return Formula("query", [self.rows.formula, *self.visible])

    def stars_with(self, name: str) -> list[Star]:
        """Those that could hold a column which is not known by name."""
        stars = [star for star in self.stars if name.lower() not in star.without]
        return [star for star in stars if star.is_open] or stars

    def column(self, name: str) -> Formula | None:
        if known := self.by_name.get(name.lower()):
            return known.formula
        return one_of([star.column(name) for star in self.stars_with(name) if star.is_open])

    def named(self, names: list[str]) -> "Definition":
        """Under a column list, which may name just the first columns."""
        if not names:
            return self
        if not self.is_open:
            renamed = [Column(name, column.formula) for name, column in zip(names, self.columns, strict=False)]
            return replace(self, slots=(*renamed, *self.columns[len(names) :]))
        placed = (Column(name, Formula(f"place {place}", self.visible)) for place, name in enumerate(names))
        return replace(self, slots=tuple(placed))


def one_of(candidates: list[Formula]) -> Formula | None:
    """A name that may mean several things changes when any of them does."""
    distinct = list({candidate.key: candidate for candidate in candidates}.values())
    return Formula("one of", distinct, unordered=True) if len(distinct) > 1 else next(iter(distinct), None)


def opaque(formula: Formula, origins: frozenset[bytes] = frozenset()) -> Definition:
    """Rows and columns that all depend on the whole of something, such as a PIVOT."""
    return Definition((Star(formula),), Rows.of(formula, origins))
