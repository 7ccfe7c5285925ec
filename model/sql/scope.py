"""The columns of tables and queries, and which of them a name means at one place in a query."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from model.plan import algebra
from model.plan.algebra import REST, Attribute, Call, Expression, Member, Relation, Unknown, marker, passing

# How the select list's aliases rank against the columns of tables: ahead of all, ahead of those that a table of
# unknown schema may have, level with those, or behind.
AliasRank = Literal["first", "second", "level", "last"]


class Field(Struct, frozen=True):
    name: str
    value: Expression
    # The name as the database stores it, if the SQL gives it. Where quotes keep case, `"Total"` is not `total`.
    spelled: str | None = None

    def holding(self, value: Expression) -> "Field":
        return Field(self.name, value, self.spelled)


class Rest(Struct, frozen=True):
    """Any number of columns whose names are not known, but for those that it is `without`."""

    value: Expression
    without: frozenset[str] = frozenset()
    # The stored table whose columns they are, if there is just one.
    table: object = None
    name: str = REST

    def holding(self, value: Expression) -> "Rest":
        return Rest(value, self.without, self.table)


Slot = Field | Rest


@lru_cache(maxsize=4096)
def _column_in(rest: Expression, name: str) -> Member:
    return Member(rest, name, is_column=True)


class Row(Struct, frozen=True, dict=True):
    slots: tuple[Slot, ...] = ()
    # That of a stored table, which may have more columns than have been reported.
    unreported: Attribute | None = None

    @cached_property
    def fields(self) -> list[Field]:
        return [slot for slot in self.slots if isinstance(slot, Field)]

    @cached_property
    def rests(self) -> list[Rest]:
        return [slot for slot in self.slots if isinstance(slot, Rest)]

    @cached_property
    def _by_name(self) -> dict[str, list[Field]]:
        found: dict[str, list[Field]] = {}
        for column in self.fields:
            found.setdefault(column.name.lower(), []).append(column)
        return found

    @property
    def schema(self) -> Sequence[str]:
        """The names of its columns, if all are known."""
        return () if self.rests else [column.name for column in self.fields]

    @property
    def is_plain(self) -> bool:
        return all(type(slot.value) is Attribute for slot in self.slots)

    @property
    def values(self) -> tuple[Expression, ...]:
        """Of all that `*` gives."""
        return tuple(
            passing(f"but {sorted(slot.without)}", slot.value)
            if isinstance(slot, Rest) and slot.without
            else slot.value
            for slot in self.slots
        )

    @property
    def record(self) -> algebra.Record:
        """The row as one value, in which its names are data."""
        names = tuple((slot.spelled if isinstance(slot, Field) else None) or slot.name for slot in self.slots)
        return algebra.Record(names, self.values)

    @property
    def packed(self) -> Call:
        """The row as one value, in which only places count."""
        return Call("row", self.values)

    def known(self, name: str) -> list[Field]:
        alike = self._by_name.get(name.lower(), [])
        return (
            alike
            if len(alike) < 2
            else [column for column in alike if (column.spelled or column.name) == name] or alike
        )

    def possible(self, name: str) -> list[Field]:
        return [Field(name, _column_in(rest.value, name)) for rest in self.rests if name.lower() not in rest.without]

    def candidates(self, name: str) -> list[Field]:
        return self.known(name) or self.possible(name)

    def column(self, name: str) -> Field:
        """A column that the SQL says is here."""
        found = only(self.candidates(name))
        return found or Field(name, _column_in(self.unreported, name) if self.unreported else Unknown(name.lower()))

    def by_position(self, count: int) -> list[Expression]:
        """The first `count` columns. Where some are unknown, only those before and after them can be placed."""
        unknown = [index for index, slot in enumerate(self.slots) if isinstance(slot, Rest)]
        values = [column.value for column in self.fields]
        before, after = (unknown[0], len(self.slots) - unknown[-1] - 1) if unknown else (len(values), 0)
        whole = (self.packed,) if before + after < count else ()
        kind: type[Call | Unknown] = Call if len(self.slots) == len(unknown) == 1 else Unknown
        between = [kind(f"column {at} of {count}", whole) for at in range(before, count - after)]
        return [*values[:before], *between, *values[len(values) - after :]][:count]

    def without(self, names: Iterable[str]) -> "Row":
        if not (gone := {name.lower() for name in names}):
            return Row(self.slots)
        kept = (slot for slot in self.slots if isinstance(slot, Rest) or slot.name.lower() not in gone)
        return Row(tuple(replace(s, without=s.without | gone) if isinstance(s, Rest) else s for s in kept))


class Rows(NamedTuple):
    """A table or a query: its plan, and its columns by name."""

    plan: Relation
    row: Row = Row()

    @property
    def query(self) -> algebra.Query:
        return algebra.Query(self.plan, self.row.values)

    def under(self, slots: Iterable[Slot]) -> "Rows":
        """The same rows with other columns."""
        return Rows(self.plan, Row(tuple(slots)))

    def renamed(self, names: Sequence[str]) -> "Rows":
        """Under a column list, which may name just the first columns."""
        others = () if self.row.rests else self.row.slots[len(names) :]
        return self.under((*map(Field, names, self.row.by_position(len(names))), *others)) if names else self

    def where(self, tests: Iterable[Expression]) -> "Rows":
        return Rows(reduce(algebra.Filter, tests, self.plan), self.row)

    def selecting(
        self, slots: Iterable[Slot], hidden: Mapping[Attribute, Expression] | None = None, *, extends: bool = False
    ) -> "Rows":
        """With an attribute for each of these. Unless it `extends` them, these rows can be used again elsewhere."""
        given = list(slots)
        names = {slot.value: Attribute(slot.name) for slot in given}
        columns = (*((name, value) for value, name in names.items()), *(hidden or {}).items())
        projected = algebra.Project(self.plan, columns, extends)
        return Rows(projected, Row(tuple([slot.holding(names[slot.value]) for slot in given])))

    def afresh(self, kept: str = "") -> "Rows":
        """The same columns, with attributes of their own."""
        rows = self.selecting(self.row.slots)
        return Rows(replace(rows.plan, kept=kept), rows.row) if kept else rows

    def behind(self, name: str, *arguments: Expression, written: object = None, keeps_rows: bool = False) -> "Rows":
        """After something that is not understood has chosen among them, by these arguments."""
        query = algebra.Query(self.plan, arguments)
        return Rows(algebra.Opaque(name, (query,), keeps_rows=keeps_rows, written=written or name), self.row)

    def reshaped(self, name: str, written: object = None, keeps_rows: bool = False) -> "Rows":
        """After something that is not understood, to which each column matters by its place."""
        return self.behind(name, marker("", *self.row.values), written=written, keeps_rows=keeps_rows)


def one_row(*slots: Slot) -> Rows:
    return Rows(algebra.OneRow(), Row(slots))


def only(candidates: Sequence[Field]) -> Field | None:
    """The one candidate. Between several there is no guessing."""
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    values = tuple(dict.fromkeys(candidate.value for candidate in candidates))
    return candidates[0].holding(Unknown(candidates[0].name.lower(), values) if values[1:] else values[0])


def stacked(kind: Literal["union", "intersect", "except"], sides: Sequence[Rows], *, by_name: bool, all: bool) -> Rows:
    """The rows of all, under the column names of the first."""
    slots = list(sides[0].row.slots)
    if by_name:
        first = {column.name.lower(): column for side in sides[::-1] for column in side.row.fields[::-1]}
        order = dict.fromkeys(column.name.lower() for side in sides for column in side.row.fields)
        slots = [*map(first.__getitem__, order), *(rest for side in sides for rest in side.row.rests)]
    lined_up = (_by_name(slots, side.row) if by_name else by_place(sides[0].row, side.row) for side in sides)
    queries = tuple(algebra.Query(side.plan, tuple(values)) for side, values in zip(sides, lined_up, strict=True))
    names = tuple(Attribute(slot.name) for slot in slots)
    row = Row(tuple(slot.holding(name) for slot, name in zip(slots, names, strict=True)))
    return Rows(algebra.SetOperation(kind, queries, names, all, written=kind.upper()), row)


def _by_name(slots: Sequence[Slot], row: Row) -> Iterator[Expression]:
    for slot in slots:
        if isinstance(slot, Rest):
            yield slot.value if slot in row.rests else algebra.NULL
        else:
            values = tuple(dict.fromkeys(each.value for each in row.candidates(slot.name))) or (algebra.NULL,)
            yield Call("any of", values, ((algebra.IDENTITY,),) * len(values)) if values[1:] else values[0]


def by_place(top: Row, row: Row) -> Sequence[Expression]:
    """Beside unknown columns, only the known ones at either end line up."""
    if row is top or not top.rests:
        return row.values if row is top else row.by_position(len(top.slots))
    below: dict[int, Expression] = {}
    for places, slots in ((range(len(top.slots)), row.slots), (range(len(top.slots) - 1, -1, -1), row.slots[::-1])):
        for at, slot in zip(places, slots, strict=False):
            mine = top.slots[at]
            is_twin = isinstance(mine, Rest) and mine.table and mine.holding(slot.value) == slot
            if not is_twin and (isinstance(slot, Rest) or isinstance(mine, Rest)):
                break
            below[at] = slot.value
    whole = (row.packed,)
    return [below.get(at) or Unknown(f"column {at}", whole) for at in range(len(top.slots))]


class FromItem(NamedTuple):
    """A table in a FROM clause, under its alias or else its name."""

    name: tuple[str, ...]
    row: Row
    # The name behind an alias, which some engines still take.
    hidden_name: tuple[str, ...] = ()

    def answers_to(self, qualifier: Sequence[str]) -> bool:
        for mine, theirs in zip(reversed(self.name), reversed(qualifier), strict=False):
            if mine.lower() != theirs.lower():
                return False
        return bool(self.name)


class Scope(Struct):
    outer: "Scope | None" = None
    ctes: Mapping[str, Rows] = {}
    tables: list[FromItem] = []
    row: Row = Row()  # The tables side by side: what `*` means.
    aliases: dict[str, Field] = {}
    alias_rank: AliasRank = "last"
    # The aliases that are made from a column of their own name, as `trim(name) AS name` is.
    hiding: set[str] = set()
    has_aggregates: bool = False
    # Whether a condition is more than a test of one row, as one on Oracle's ROWNUM is.
    counts_rows: bool = False

    def inner(self, *tables: FromItem) -> "Scope":
        return Scope(self, self.ctes, list(tables), Row(tuple(slot for table in tables for slot in table.row.slots)))

    def table(self, qualifier: Sequence[str]) -> Row | None:
        for scope in self._outwards():
            if matches := [table for table in scope.tables if table.answers_to(qualifier)]:
                return max(matches, key=lambda it: (len(it.name) == len(qualifier), it.name[-1] == qualifier[-1])).row
        hidden = (FromItem(table.hidden_name, table.row) for table in self.tables)
        return next((t.row for t in hidden if t.answers_to(qualifier) and not self.knows(qualifier[0])), None)

    def knows(self, name: str) -> bool:
        return any(scope.row.known(name) or name.lower() in scope.aliases for scope in self._outwards())

    def may_have(self, name: str) -> bool:
        return any(scope.row.possible(name) for scope in self._outwards())

    def qualified(self, parts: Sequence[str]) -> tuple[Field, Sequence[str]] | None:
        """If a dotted name begins with a table: the column, and the names of the members after it."""
        for split in range(len(parts) - 1, 0, -1):
            if row := self.table(parts[:split]):
                return row.column(parts[split]), parts[split + 1 :]
        return None

    def unqualified(self, name: str) -> Field:
        for scope in self._outwards():
            if found := scope._find(name):
                return found
        return self.tables[0].row.column(name) if len(self.tables) == 1 else Field(name, Unknown(name.lower()))

    def _find(self, name: str) -> Field | None:
        # The query is taken to be valid, so a column that one table is known to have is in no other.
        alias, known = self.aliases.get(name.lower()), only(self.row.known(name))
        column = known or only(self.row.possible(name))
        if not alias:
            outer = None if known else next((f for s in self._outwards() for f in s.row.known(name)), None)
            return known or self._whole_row(name, column) or (column and _rather(column, outer))
        if not column or (self.alias_rank == "first" and not known):
            return alias
        if self.alias_rank == "first" or (self.alias_rank == "second" and not known):
            return _rather(alias, column)
        if known or self.alias_rank == "last" or name.lower() in self.hiding:
            return _rather(column, alias if self.alias_rank == "second" else None)
        return Field(name, Unknown(name.lower(), (column.value, alias.value)))

    def _whole_row(self, name: str, possible: Field | None) -> Field | None:
        """A table's alias as a value, as in `to_json(o)`."""
        rows = (table.row for table in self.tables if table.answers_to([name]))
        return next((Field(name, row.record) for row in rows if not (possible and row.rests)), None)

    def _outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def with_cte(self, name: str, rows: Rows) -> "Scope":
        return replace(self, ctes={**self.ctes, name: rows})


def _rather(likely: Field, other: Field | None) -> Field:
    """Lineage takes the likely meaning of a name. A change to either meaning is a change."""
    if not other or other.value is likely.value:
        return likely
    return likely.holding(passing("or perhaps", likely.value, other.value))
