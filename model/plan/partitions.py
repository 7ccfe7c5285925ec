"""The values that a plan's constants and filters leave to the columns that it reads and writes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from model.datasets.names import Name
from model.datasets.partitions import Limit, Limits, compared
from model.plan import algebra as plan
from model.plan.algebra import Expression, Query, Relation, T, Trait


class _Known(Struct, frozen=True):
    """The limits that a column is within, and the stored columns that a filter on it may as well be applied to."""

    limits: Limits = ()
    copies: tuple[tuple[plan.Scan, str], ...] = ()


_NOTHING = _Known()
_Row = dict[Expression, _Known]


def limits_of(
    query: Query, names: Sequence[str], operators: Iterable[Relation]
) -> tuple[tuple[tuple[Name, Limits], ...], Limits]:
    """Those that hold for every scan of each table, and those of the query's columns under these names.

    `operators` are all of the query's, from `Tracer.operators`.
    """
    nodes = list(operators)
    if not (_has_constant(query.columns) or any(map(_may_set_limits, nodes))):
        return (), ()
    walk = _Walk(Counter(below for node in nodes for below in plan.inputs(node)))
    for node in nodes:
        walk.visit(node)
    scans: dict[Name, list[Limits]] = defaultdict(list)
    for scan in (node for node in nodes if isinstance(node, plan.Scan)):
        scans[scan.table].append(tuple(walk.read[scan]))
    found = (_known(column, walk.rows[query.rows]) for column in query.columns)
    written = (replace(each, column=name.lower()) for name, it in zip(names, found, strict=True) for each in it.limits)
    return tuple((table, limits) for table, each in scans.items() if (limits := either(each))), tuple(written)


def _may_set_limits(node: Relation) -> bool:
    match node:
        case plan.Project():
            return _has_constant(value for _, value in node.columns)
        case plan.Filter() | plan.Join():
            tests = node.conditions if isinstance(node, plan.Join) else [node.condition]
            return any(limit for test in tests for part in plan.flattened(test, "and") for limit in _limits_in(part))
        case plan.SetOperation():
            return any(_has_constant(query.columns) for query in node.queries)
    return False


def _has_constant(values: Iterable[Expression]) -> bool:
    return any(_constant(value) is not None for value in values if not isinstance(value, plan.Attribute))


class _Walk:
    def __init__(self, readers: Counter[Relation]) -> None:
        self._readers = readers
        self.rows: dict[Relation, _Row] = {}
        self.read: dict[plan.Scan, dict[Limit, None]] = defaultdict(dict)

    def visit(self, node: Relation) -> None:
        """A filter above one use of a shared query says nothing of its other uses."""
        row = self._row(node, *(self.rows[each] for each in plan.inputs(node)))
        self.rows[node] = _sealed(row) if self._readers[node] > 1 else row

    def _row(self, node: Relation, *below: _Row) -> _Row:
        match node:
            case plan.Scan():
                return {column: _Known((), ((node, column.name),)) for column in (*node.columns, node.rest)}
            case plan.Project():
                row = _sealed(below[0]) if _has_window(value for _, value in node.columns) else below[0]
                return (row if node.extends else {}) | {name: _known(value, row) for name, value in node.columns}
            case plan.Filter():
                return self._where(node.condition, _sealed(below[0]) if _has_window([node.condition]) else below[0])
            case plan.Join():
                return self._joined(node, *below)
            case plan.Aggregate() if node.keys and not node.sets:
                keys = {_place(key): _known(key, below[0]) for key in node.keys}
                return {name: known for name, known in keys.items() if name}
            case plan.SetOperation(kind="union"):
                sides = (
                    [_known(c, row) for c in query.columns] for query, row in zip(node.queries, below, strict=True)
                )
                return {
                    name: _Known(either([it.limits for it in each]), tuple(c for it in each for c in it.copies))
                    for name, each in zip(node.columns, zip(*sides, strict=True), strict=True)
                }
            case plan.Sort() | plan.Limit():
                return below[0] if isinstance(node, plan.Sort) else _sealed(below[0])
            case plan.Opaque(keeps_rows=True):
                return _sealed(below[0])
        return {}

    def _joined(self, node: plan.Join, left: _Row, right: _Row) -> _Row:
        kept, other = (right, left) if node.kind == "right" else (left, right)
        if node.kind not in ("inner", "semi", "left", "right", "anti"):
            return {}
        row = kept | other if node.kind in ("inner", "semi") else _sealed(kept) | other
        for test in node.conditions:
            row = self._where(test, row)
        return row if node.kind in ("inner", "semi") else kept

    def _where(self, test: Expression, given: _Row) -> _Row:
        row = dict(given)
        for part in plan.flattened(test, "and"):
            match part:
                case plan.Call(name="=", arguments=[one, other]) if _place(one) and _place(other):
                    first, second = _known(one, row), _known(other, row)
                    self._limit(first, second.limits)
                    self._limit(second, first.limits)
                    both = _Known(_once(first.limits + second.limits), _once(first.copies + second.copies))
                    row |= {name: both for name in (_place(one), _place(other)) if name}
            for column, limit in _limits_in(part):
                self._limit(known := _known(column, row), [limit])
                row |= {name: replace(known, limits=(*known.limits, limit)) for name in [_place(column)] if name}
        return row

    def _limit(self, known: _Known, limits: Iterable[Limit]) -> None:
        for limit in limits:
            for scan, column in known.copies:
                self.read[scan][replace(limit, column=column.lower())] = None


def _place(value: Expression) -> Expression | None:
    """A column. Front ends make one `Member` for each column of a `REST`, however often it is named."""
    return value if isinstance(value, plan.Attribute) or (isinstance(value, plan.Member) and value.is_column) else None


def _known(value: Expression, row: _Row) -> _Known:
    if isinstance(value, plan.Attribute):
        return row.get(value, _NOTHING)
    if (constant := _constant(value)) is not None:
        return _Known((Limit("", (constant,)),))
    if isinstance(value, plan.Member) and value.is_column and value not in row:
        return _Known((), tuple((scan, value.name) for scan, _ in _known(value.of, row).copies))
    return row.get(value, _NOTHING)


def _sealed(row: _Row) -> _Row:
    return {name: _Known(known.limits) for name, known in row.items() if known.limits}


def _has_window(values: Iterable[Expression]) -> bool:
    computed: list[Expression] = [each for each in values if not isinstance(each, plan.Attribute)]
    nodes = plan.bottom_up(computed, plan.operands)
    return any(isinstance(node, plan.Call) and Trait.WINDOW in node.traits for node in nodes)


def _as_a_day(value: Expression) -> Expression:
    match value:
        case plan.Call(name="cast", arguments=[inner, plan.Literal(text="DATE")]):
            return inner
    return value


def _constant(value: Expression) -> str | None:
    value = _as_a_day(value)
    return value.text if isinstance(value, plan.Literal) and value.type else None


def _limits_in(test: Expression) -> Iterator[tuple[Expression, Limit]]:
    match test:
        case plan.Call(name="=" | "<" | "<=" | "float <" | "float <=", arguments=[left, right]):
            operator = test.name.removeprefix("float ")
            for column, way, other in ((left, operator, right), (right, operator.replace("<", ">"), left)):
                if (constant := _constant(other)) is not None and (limit := compared("", way, constant)):
                    yield _as_a_day(column), limit
        case plan.Call(name="in", arguments=[column, *choices]):
            if choices and len(values := [c for c in map(_constant, choices) if c is not None]) == len(choices):
                yield _as_a_day(column), Limit("", tuple(values))
        case plan.Call(name="or"):
            choices_of = [dict(_limits_in(part)) for part in plan.flattened(test, "or")]
            for column in (each for each in choices_of[0] if all(each in others for others in choices_of)):
                yield from ((column, limit) for limit in either([(each[column],) for each in choices_of]))


def either(sides: Sequence[Limits]) -> Limits:
    """The limits that hold wherever those of any one side do."""
    if len(sides) == 1:
        return _once(sides[0])
    common = [limit for limit in sides[0] if all(limit in side for side in sides)]
    listed = [{limit.column: limit.values for limit in side if limit.values} for side in sides]
    columns = (column for column in listed[0] if all(column in side for side in listed))
    merged = (Limit(column, _once(v for side in listed for v in side[column])) for column in columns)
    return _once([*common, *merged])


def _once(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
