"""Tables, subqueries and their columns, each told by the stored columns that it is made from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

from msgspec import Struct, structs

from model.datasets.mapping import REPEATING, Table
from model.datasets.names import Name

_DIRECT = ("IDENTITY", "TRANSFORMATION", "AGGREGATION")  # Along a path, a later one outranks an earlier one.


class Step(NamedTuple):
    """What happens to a value on its way."""

    subtype: str = "IDENTITY"
    masked: bool = False
    # Whether a struct, or an array of them, comes out with the members that it went in with.
    keeps_members: bool = False

    @property
    def is_direct(self) -> bool:
        return self.subtype in _DIRECT

    @cache  # noqa: B019 (there are only a few dozen steps)
    def after(self, earlier: "Step") -> "Step":
        if not self.is_direct:
            return self
        if not earlier.is_direct:
            return earlier
        subtype = max(self.subtype, earlier.subtype, key=_DIRECT.index)
        return Step(subtype, self.masked or earlier.masked, self.keeps_members and earlier.keeps_members)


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


class Trace(NamedTuple):
    """A path from a stored column, with the last expression on it."""

    source: Name
    column: str
    step: Step = IDENTITY
    expression: str = ""


# Among what influences rows, it stands for any column that could not be placed.
UNPLACED = Trace(Name("", ""), "")


class Value(Struct, frozen=True):
    traces: frozenset[Trace] = frozenset()
    # Whether some of it comes from a column that could not be placed.
    is_ambiguous: bool = False
    # Set for a struct that the SQL builds.
    members: "tuple[Slot, ...]" = ()

    def through(self, step: Step, expression: str = "") -> "Value":
        if step == IDENTITY:
            return self
        traces = [Trace(t.source, t.column, step.after(t.step), expression or t.expression) for t in self.traces]
        if not (self.members and step.keeps_members):
            return Value(frozenset(traces), self.is_ambiguous)
        members = (
            Field(slot.name, slot.value.through(step, expression)) if isinstance(slot, Field) else slot
            for slot in self.members
        )
        return Value(frozenset(traces), self.is_ambiguous, tuple(members))

    def as_influence(self, step: Step, expression: str = "") -> frozenset[Trace]:
        traces = self.through(step, expression).traces
        return traces | {UNPLACED} if self.is_ambiguous else traces

    def member(self, name: str) -> "Value":
        """Once a function has had the struct, any of its members may be in any of the result's."""
        if self is LITERAL:
            return self
        if self.members:
            return Relation(self.members).column(name).value
        traces = (t._replace(column=f"{t.column}.{name}") if t.step.keeps_members else t for t in self.traces)
        return Value(frozenset(traces), self.is_ambiguous)


LITERAL = Value()
AMBIGUOUS = Value(is_ambiguous=True)


def stored(table: Name, column: str) -> Value:
    return Value(frozenset({Trace(table, column)}))


def blend(values: Iterable[Value]) -> Value:
    parts = [value for value in values if value is not LITERAL]
    if len(parts) == 1:
        return parts[0]
    traces: frozenset[Trace] = frozenset().union(*(part.traces for part in parts))
    return Value(traces, any(part.is_ambiguous for part in parts), _blended_members(parts))


def _blended_members(parts: Sequence[Value]) -> "tuple[Slot, ...]":
    built = [part.members for part in parts if part.members]
    if not built or any(isinstance(slot, Rest) for members in built for slot in members):
        return built[0] if len(built) == 1 == sum(bool(part.traces or part.members) for part in parts) else ()
    names, *others = ([column.name for column in Relation(members).fields] for members in built)
    if any(other != names for other in others):
        return ()
    return tuple(Field(name, blend(part.member(name) for part in parts)) for name in names)


def struct_of(slots: "Sequence[Slot]") -> Value:
    return structs.replace(all_of(slots).through(TRANSFORMATION), members=tuple(slots))


def all_of(slots: "Sequence[Slot]") -> Value:
    return blend(
        slot.value if isinstance(slot, Field) else AMBIGUOUS if slot.tables else slot.besides for slot in slots
    )


class Field(NamedTuple):
    name: str
    value: Value


@dataclass(frozen=True)
class Rest:
    """Any number of columns whose names are not known. Each is the column of that name in `tables` and `besides`."""

    tables: tuple[Name, ...] = ()
    besides: Value = LITERAL
    without: frozenset[str] = frozenset()

    def value_of(self, column: str) -> Value:
        return blend([self.besides.member(column), *(stored(table, column) for table in self.tables)])


Slot = Field | Rest


@dataclass(frozen=True)
class Relation:
    slots: tuple[Slot, ...] = ()
    # What chose or arranged its rows.
    influence: frozenset[Trace] = frozenset()
    sources: frozenset[Name] = frozenset()
    # Set for a stored table, which may have more columns than have been reported.
    table: Name | None = field(default=None, compare=False)

    @staticmethod
    def of_table(table: Table) -> "Relation":
        fields = tuple(Field(column, stored(table.name, column)) for column in table.columns)
        rest = Rest((table.name,))
        # Where only some columns are known, so is the place of none.
        listed: tuple[Field | Rest, ...] = (rest, *fields, rest) if table.partial else fields
        return Relation(listed if fields else (rest,), sources=frozenset({table.name}), table=table.name)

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

    def known(self, name: str) -> list[Field]:
        alike = self._by_name.get(name.lower(), [])
        return alike if len(alike) < 2 else [column for column in alike if column.name == name] or alike

    def possible(self, name: str) -> list[Field]:
        return [Field(name, rest.value_of(name)) for rest in self.rests if name.lower() not in rest.without]

    def column(self, name: str) -> Field:
        """A column that the SQL says is here."""
        found = only(self.known(name) or self.possible(name))
        return found or Field(name, stored(self.table, name) if self.table else AMBIGUOUS)

    def with_slots(self, slots: Iterable[Slot]) -> "Relation":
        return replace(self, slots=tuple(slots), table=None)

    def by_position(self, count: int) -> list[Value]:
        """The first `count` columns. Where some are unknown, only those before and after them can be placed."""
        unknown = [index for index, slot in enumerate(self.slots) if isinstance(slot, Rest)]
        values = [column.value for column in self.fields]
        if not unknown:
            return (values + [AMBIGUOUS] * count)[:count]
        before, after = unknown[0], len(self.slots) - unknown[-1] - 1
        between = all_of(self.slots).through(TRANSFORMATION) if len(self.slots) == 1 else AMBIGUOUS
        return (values[:before] + [between] * (count - before - after) + values[len(values) - after :])[:count]

    def renamed(self, names: Sequence[str]) -> "Relation":
        """Under a column list, which may name just the first columns."""
        if not names:
            return self
        renamed = list(map(Field, names, self.by_position(len(names))))
        return self.with_slots(renamed if self.rests else [*renamed, *self.slots[len(names) :]])


def only(candidates: Sequence[Field]) -> Field | None:
    """The one candidate. Between several there is no guessing."""
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    first = candidates[0]
    return first if all(other.value == first.value for other in candidates) else Field(first.name, AMBIGUOUS)


def without(slots: Iterable[Slot], names: Iterable[str]) -> list[Slot]:
    dropped = {name.lower() for name in names}
    return [
        replace(slot, without=slot.without | dropped) if isinstance(slot, Rest) else slot
        for slot in slots
        if isinstance(slot, Rest) or slot.name.lower() not in dropped
    ]


def stacked(top: Relation, bottom: Relation, by_name: bool = False) -> Relation:
    """The rows of both, under the column names of the first."""
    if by_name:
        slots = _stacked_by_name(top, bottom)
    elif not top.rests:
        below = bottom.by_position(len(top.fields))
        slots = [Field(name, blend([value, other])) for (name, value), other in zip(top.fields, below, strict=True)]
    else:
        slots = _stacked_with_unknown_columns(top, bottom)
    return Relation(tuple(slots), top.influence | bottom.influence, top.sources | bottom.sources)


def _stacked_by_name(top: Relation, bottom: Relation) -> list[Slot]:
    names = [column.name for column in top.fields] + [c.name for c in bottom.fields if not top.known(c.name)]
    slots: list[Slot] = [
        Field(name, blend(c.value for side in (top, bottom) for c in side.known(name) or side.possible(name)))
        for name in names
    ]
    return [*slots, *top.rests, *bottom.rests]


def _stacked_with_unknown_columns(top: Relation, bottom: Relation) -> list[Slot]:
    """Only the known columns at either end line up; which of `bottom`'s lie under the others cannot be told."""
    below: dict[int, Value] = {}
    for upper, lower in (
        (range(len(top.slots)), bottom.slots),
        (range(len(top.slots) - 1, -1, -1), bottom.slots[::-1]),
    ):
        for index, slot in zip(upper, lower, strict=False):
            if isinstance(slot, Rest) or isinstance(top.slots[index], Rest):
                break
            below[index] = slot.value
    return [
        Field(slot.name, blend([slot.value, below.get(index, AMBIGUOUS)]))
        if isinstance(slot, Field)
        else (slot if slot in bottom.rests else replace(slot, besides=blend([slot.besides, AMBIGUOUS])))
        for index, slot in enumerate(top.slots)
    ]
