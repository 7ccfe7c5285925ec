"""Which stored columns feed or influence each value of a plan."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from math import inf
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from model import deadline
from model.datasets.mapping import Reason
from model.datasets.names import Name
from model.errors import TooLargeError
from model.plan import algebra as plan
from model.plan.algebra import IDENTITY, PICK, REST, TRANSFORMATION, Attribute, Expression, Relation, Step, Trait

# Nested structs can double at each step. Past this many members, the inner ones are no longer told apart.
MOST_MEMBERS = 2000


class Budget:
    """A bound on work that, unlike a clock, gives one answer on every machine. A step is one trace, moved once."""

    def __init__(self, steps: float = inf) -> None:
        self._left = steps

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooLargeError("the plan is too large to follow")


class Trace(Struct, frozen=True):
    """A path from a stored column, or a dotted member of one, with the last expression on it."""

    table: Name
    column: str
    step: Step = IDENTITY
    written: object = None


class DeadEnd(NamedTuple):
    """A place beyond which a value cannot be followed, and the columns that went in. Without any, anything may have."""

    reason: Reason = Reason.AMBIGUOUS
    name: str = ""
    inputs: frozenset[tuple[Name, str]] = frozenset()


class Value(Struct, frozen=True):
    """The origins of a value. A constant has none."""

    traces: frozenset[Trace] = frozenset()
    dead_ends: frozenset[DeadEnd] = frozenset()
    # Those of a struct, where they are known.
    members: "tuple[tuple[str, Value], ...]" = ()
    # For a `REST`: the tables whose columns it holds, under their own names.
    tables: tuple[Name, ...] = ()
    # Whether it holds a struct that the query built, even if the members have since been lost track of.
    is_packed: bool = False

    @property
    def size(self) -> int:
        own = len(self.traces) + len(self.dead_ends)
        return own + sum(each.size + 1 for _, each in self.members) if self.members else own

    def through(self, step: Step, written: object = None) -> "Value":
        """This value as seen after one more step towards the output."""
        if self is CONSTANT or step == IDENTITY:
            return self
        traces = [Trace(t.table, t.column, step.after(t.step), written or t.written) for t in self.traces]
        dead_ends = self.dead_ends | {DeadEnd()} if self.tables else self.dead_ends
        members = self._members_through(step, written) if self.members and step.keeps_members else ()
        return Value(frozenset(traces), dead_ends, members, (), self.is_packed and step.is_direct and not step.function)

    def _members_through(self, step: Step, written: object) -> "tuple[tuple[str, Value], ...]":
        names = step.renames if len(step.renames) == len(self.members) else [name for name, _ in self.members]
        inner, members, earlier = step._replace(renames=()) if step.renames else step, [], CONSTANT
        for name, (_, each) in zip(names, self.members, strict=True):
            members.append((name, each if name == REST else blend([each.through(inner, written), earlier])))
            earlier = blend([earlier, each.through(plan.CONDITIONAL, written)]) if step.compares else earlier
        return tuple(members)

    def at(self, position: int) -> "Value":
        """A member by its position. Where the members are not known, as in a UDF's result, it counts as the whole."""
        if 0 <= position < len(self.members):
            return self.members[position][1]
        if self.is_packed and len({(trace.table, trace.column) for trace in self.traces}) > 1:
            return dead_end(Reason.UNKNOWN_NODE, "member of a computed struct", self)
        return self.through(TRANSFORMATION)

    def member(self, name: str) -> "Value":
        """Once a function has had the struct, any of its members may be in any of the result's."""
        if name in (plan.KEYS, plan.VALUES):  # Of a map that the query built. Any other collection is all values.
            return dict(self.members).get(name, self if name == plan.VALUES else CONSTANT)
        if self.members:
            named = [value for each, value in self.members if each.lower() == name.lower()]
            found = named or [value.member(name) for each, value in self.members if each == REST]
            return blend(found) if found else UNPLACED
        traces = [replace(t, column=f"{t.column}.{name}") if t.step.keeps_members else t for t in self.traces]
        return Value(frozenset([*traces, *(Trace(table, name) for table in self.tables)]), self.dead_ends)


CONSTANT = Value()
_TRANSFORMED = repeat((TRANSFORMATION,))
_NEVER_CHOOSE = (plan.Scan, plan.Project)
UNPLACED = Value(dead_ends=frozenset({DeadEnd()}))


def blend(values: Iterable[Value]) -> Value:
    """A value that is made of all of these, or is any one of them."""
    parts = [value for value in values if value is not CONSTANT]
    if len(parts) < 2:
        return parts[0] if parts else CONSTANT
    packed = [part for part in parts if part.members or part.tables or part.is_packed]
    return Value(
        CONSTANT.traces.union(*[part.traces for part in parts]),
        CONSTANT.dead_ends.union(*[part.dead_ends for part in parts]),
        _blended_members([part for part in parts if part.traces or part.members]) if packed else (),
        tuple(dict.fromkeys(table for part in packed for table in part.tables)) if packed else (),
        any(part.is_packed for part in packed) if packed else False,
    )


def _blended_members(parts: Sequence[Value]) -> tuple[tuple[str, Value], ...]:
    if len(parts) == 1:
        return parts[0].members
    shapes = {tuple(name for name, _ in part.members) for part in parts if part.members}
    if len(shapes) != 1 or REST in (names := shapes.pop()):
        return ()

    def member(part: Value, position: int, name: str) -> Value:
        if part.members:
            return part.members[position][1]
        return part if name in ("", plan.KEYS, plan.VALUES) else part.member(name)

    return tuple((name, blend(member(part, at, name) for part in parts)) for at, name in enumerate(names))


def _count(members: Iterable[tuple[str, Value]]) -> int:
    return sum(1 + _count(each.members) for _, each in members)


def dead_end(reason: Reason, name: str, taken: Value) -> Value:
    """What comes out of something that is not understood. To name only some of its inputs would clear the others."""
    inputs = {(trace.table, trace.column) for trace in taken.traces}.union(*(end.inputs for end in taken.dead_ends))
    is_bounded = not taken.tables and all(end.inputs for end in taken.dead_ends)
    return Value(dead_ends=frozenset({DeadEnd(reason, name, frozenset(inputs if is_bounded else ()))}))


def stored(table: Name, column: Attribute, within: str = "") -> Value:
    path = within + column.name
    members = tuple([(each.name, stored(table, each, f"{path}.")) for each in column.members]) if column.members else ()
    return Value(frozenset({Trace(table, path)}), CONSTANT.dead_ends, members)


class Tracer:
    """Traces each operator once, however many plans share it."""

    def __init__(self, budget: Budget | None = None) -> None:
        self._budget = budget or Budget()
        self._values: dict[Attribute, Value] = {}
        # For each operator: how it chooses or arranges rows itself, and the relations that it reads.
        self._traced: dict[Relation, tuple[list[Value], list[Relation]]] = {}
        self._influence: list[Value] = []
        self._read: list[Relation] = []
        # The last answer of `operators`, which is often asked for again.
        self._reached: list[Relation] = []

    def columns(self, query: plan.Query) -> list[Value]:
        self._trace(query.rows)
        return list(map(self.value, query.columns))

    def influence(self, rows: Relation) -> Value:
        """All that joined, filtered, grouped or sorted the rows."""
        return blend([value for node in self.operators(rows) for value in self._traced[node][0]])

    def operators(self, rows: Relation) -> Iterator[Relation]:
        """Those in subqueries too."""
        self._trace(rows)
        if not self._reached or self._reached[-1] is not rows:
            self._reached = list(plan.bottom_up([rows], lambda node: self._traced[node][1]))
        return iter(self._reached)

    def scans(self, rows: Relation) -> list[plan.Scan]:
        return [node for node in self.operators(rows) if isinstance(node, plan.Scan)]

    def traced(self, attributes: Iterable[Attribute]) -> list[Value]:
        """Of those that a traced operator defines."""
        return [self._values[each] for each in attributes if each in self._values]

    def origins(self, values: Sequence[Value]) -> Value:
        """All that is behind any of the values, without members."""
        traces = [value.traces for value in values]
        self._budget.spend(sum(map(len, traces)) // 16)
        return Value(CONSTANT.traces.union(*traces), CONSTANT.dead_ends.union(*[value.dead_ends for value in values]))

    def _trace(self, rows: Relation) -> None:
        if rows in self._traced:
            return
        around = self._influence, self._read
        for node in plan.bottom_up([rows], plan.inputs, self._traced):
            deadline.check()
            self._influence, self._read = [], list(plan.inputs(node))
            self._define(node)
            if not isinstance(node, _NEVER_CHOOSE):
                self._choose(node)
            self._traced[node] = self._influence, self._read
        self._influence, self._read = around

    def _define(self, node: Relation) -> None:
        match node:
            case plan.Scan():
                self._values |= {column: stored(node.table, column) for column in node.columns}
                self._values[node.rest] = Value(tables=(node.table,))
            case plan.Project():
                for column, expression in node.columns:
                    if expression is not column:
                        self._values[column] = self.value(expression)
            case plan.SetOperation():
                branches = [self.columns(query) for query in node.queries]
                kept = branches[:1] if node.kind == "except" else branches
                self._values.update(zip(node.columns, map(blend, zip(*kept, strict=True)), strict=True))
                # To merge sets costs far less than to move each trace.
                self._budget.spend(sum(value.size for branch in branches for value in branch) // 16)
                compared = (value for branch in branches for value in branch if node.kind != "union")
                self._influence.append(blend(compared).through(plan.FILTER))
            case plan.Recursion():
                self._recur(node)
            case plan.Opaque() if node.columns is not None:
                taken = blend([value for query in node.queries for value in self.columns(query)])
                self._budget.spend(taken.size + sum(len(end.inputs) for end in taken.dead_ends))
                self._influence.append(result := dead_end(node.reason, node.name, taken))
                self._values.update(dict.fromkeys(node.columns, result))

    def _choose(self, node: Relation) -> None:
        match node:
            case plan.Filter():
                self._influenced([node.condition], plan.FILTER)
            case plan.Join():
                self._influenced(node.conditions, plan.JOIN)
            case plan.Aggregate():
                self._influenced(node.keys, plan.GROUP_BY)
            case plan.Sort():
                self._influenced(node.keys, plan.SORT)
            case plan.Limit():
                self._influenced([node.count, node.offset], plan.FILTER)
            case plan.Opaque() if node.columns is None:
                self._influenced(node.queries[0].columns, node.step)

    def _influenced(self, expressions: Iterable[Expression], step: Step) -> None:
        for expression in expressions:
            self._influence.append(self.value(expression, step))

    def _recur(self, node: plan.Recursion) -> None:
        """Each round lets values move one column further, until no new path turns up."""
        values, earlier = self.columns(node.seed), {**self._traced, node.previous: ([], [])}
        for _ in range(len(values) + 3):
            self._traced, self._reached = dict(earlier), []
            self._values.update(zip(node.previous.columns or (), values, strict=True))
            last, values = values, list(map(blend, zip(values, self.columns(node.step), strict=True)))
            if values == last:
                break
        self._read.append(node.step.rows)
        self._values.update(zip(node.columns, values, strict=True))

    def value(self, root: Expression, step: Step = IDENTITY) -> Value:
        """Of an expression over operators that have been traced."""
        if isinstance(root, Attribute):
            value = self._values.get(root, UNPLACED)
            return value if step is IDENTITY else self._moved(value, step)
        found: list[Value] = []
        seen: set[tuple[Expression, Step]] = set()
        # A stack, since generated SQL chains thousands of ORs.
        waiting: list[tuple[Expression, Step, object]] = [(root, step, None)]
        while waiting:
            node, outer, written = waiting.pop()
            if isinstance(node, plan.Literal) or (visit := (node, outer)) in seen:
                continue
            seen.add(visit)
            if isinstance(node, plan.Call):
                written = written or node.written
                for argument, steps in zip(node.arguments, node.steps or _TRANSFORMED, strict=False):
                    for inner in steps:
                        waiting.append((argument, outer.after(inner), written))
                if node.traits is not Trait.NONE and Trait.SET in node.traits:
                    waiting += [(argument, plan.REPEAT, written) for argument in node.arguments]
            else:
                value = self._moved(self._whole(node), outer, written)
                # The order within an aggregate, and an array that makes rows, bear on the whole output.
                is_aside = outer.subtype != step.subtype and outer.subtype in (plan.SORT.subtype, plan.REPEAT.subtype)
                (self._influence if is_aside else found).append(value)
        self._budget.spend(len(seen))
        return blend(found)

    def _moved(self, value: Value, step: Step, written: object = None) -> Value:
        self._budget.spend(value.size * (len(value.members) + 1 if step.compares else 1))
        return value.through(step, written)

    def _whole(self, node: Attribute | plan.Record | plan.Member | plan.Subquery | plan.Unknown) -> Value:
        match node:
            case Attribute():
                return self._values.get(node, UNPLACED)
            case plan.Member():
                whole = self.value(node.of)
                member = whole.member(node.name) if node.position is None else whole.at(node.position)
                return member if node.is_column else member.through(PICK, node.written)
            case plan.Record():
                members = tuple(zip(node.names, map(self.value, node.arguments), strict=True))
                whole = blend(value for _, value in members).through(TRANSFORMATION)
                if _count(members) > MOST_MEMBERS:
                    members = tuple((name, it.through(TRANSFORMATION) if it.members else it) for name, it in members)
                return replace(whole, members=members, is_packed=True).through(PICK, node.written)
            case plan.Subquery():
                self._read.append(node.query.rows)
                if not node.query.columns:
                    return self.influence(node.query.rows).through(plan.CONDITIONAL, node.written)
                return blend(self.columns(node.query))
            case plan.Unknown():
                return dead_end(node.reason, node.name, blend(map(self.value, node.arguments)))
