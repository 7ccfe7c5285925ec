"""A canonical form of a query: where two are equal, the queries give the same rows from the same tables.

It may deny that equal queries are equal, and must never do the reverse. Each operator becomes a union of branches, each
a set of sources and conditions with a term for every attribute. `scalars` and `rewrites` then give those one form.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import count
from typing import NamedTuple

from model import deadline
from model.datasets.names import Name, is_path
from model.plan import algebra as plan
from model.plan import scalars
from model.plan.algebra import Attribute, Expression, Query, Relation, Trait
from model.plan.groups import by_branch
from model.plan.places import SOURCES, choice_of, defined, rows_of, substituted
from model.plan.rewrites import closed, exists, is_empty, rewritten
from model.plan.scalars import FALSE, NULL, OPERATORS, TRUE, call, common_type, condition, family, number
from model.plan.terms import Term, bound, parts, replaced, uses_only, variables

# Copying is what lets a CTE equal its inlined text, and a join go into a union. It could double at each step.
# Up to the first size a CTE is always copied, and larger ones are until they add up to the second.
SMALL_COPY = 4
MOST_COPIED = 40
MOST_PRODUCTS = 16

# In a branch's columns: what its rows are sorted by.
_ORDER = Attribute("order")
_UNSORTED = Term("order")


class Branch(NamedTuple):
    parts: tuple[Term, ...] = ()
    columns: Mapping[Attribute, Term] = {}
    # Above an aggregation: the variable of its groups, unless there is just one, and the rows that it took.
    grouped: "tuple[Term | None, Branch] | None" = None

    @property
    def own(self) -> frozenset[Term]:
        return variables([*self.parts, *self.columns.values()])

    @property
    def order(self) -> Term:
        return self.columns.get(_ORDER, _UNSORTED)

    def where(self, *parts: Term) -> "Branch":
        return Branch(self.parts + parts, self.columns, self.grouped)

    def having(self, names: Sequence[Attribute], terms: Sequence[Term]) -> "Branch":
        return Branch(self.parts, {**self.columns, **dict(zip(names, terms, strict=True))}, self.grouped)

    def changed(self, change: Callable[[list[Term]], list[Term]]) -> "Branch":
        terms = change([*self.parts, *self.columns.values()])
        return Branch(tuple(terms[: len(self.parts)]), dict(zip(self.columns, terms[len(self.parts) :], strict=True)))


class Tables(NamedTuple):
    """What is known of the tables that a plan scans."""

    type_of: Callable[[Name, str], str | None] = lambda table, column: None
    # What to read in the place of a scan.
    substitutes: Mapping[plan.Scan, Relation] = {}
    # What tells a scan from one of the same table at another moment of the script.
    version: Callable[[plan.Scan], object] = lambda scan: 0
    # In Postgres a sum of integers is an integer, and a sum of such sums is a decimal, which divides in another way.
    sums_grow: bool = True


class Form:
    """A query after all rewrites. To name its variables by their roles costs much, so it waits until that decides."""

    def __init__(self, query: Term) -> None:
        self.is_empty = FALSE in query.inputs[0].inputs
        self._query = FALSE if self.is_empty else query

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Form) or self._query.shape != other._query.shape:
            return False
        return self._query == other._query or self._named == other._named

    def __hash__(self) -> int:
        return self._query.shape

    @cached_property
    def _named(self) -> Term:
        return bound(self._query, variables([self._query]))


class Identity:
    def __init__(self, tables: Tables = Tables(), ignores: Callable[[Expression], bool] = lambda _: False) -> None:  # noqa: B008
        """A condition of a filter is left out if `ignores` says so."""
        self._tables, self._ignores = tables, ignores
        # The text that the terms of each shape came from.
        self.written: dict[int, object] = {}
        self.scanned: dict[str, Name] = {}
        self._branches: dict[Relation, list[Branch]] = {}
        self._numbers = count()
        self._uses = Counter[Relation]()
        self._copied: set[Relation] = set()
        self._copied_size = 0
        self._subqueries: dict[Query, Branch] = {}
        self._aggregates: dict[plan.Call, Attribute] = {}
        # What stands for an attribute of an outer query, until the subquery is put in its place.
        self._parameters: dict[Term, Attribute] = {}
        self._parameter_of: dict[Attribute, Term] = {}

    def of(self, query: Query) -> Form:
        rows, *columns = self.as_written(query)
        return Form(rewritten(rows_of(rows.inputs), columns))

    def as_written(self, query: Query) -> Sequence[Term]:
        """Its rows and its columns before they are rewritten. If they equal another's, so does its identity."""
        self._evaluate(query.rows)
        whole = self._single(self._selected(query, self._branches[query.rows]))
        return [Term("rows", whole.parts), *(whole.columns[each] for each in _places(len(query.columns)))]

    def _evaluate(self, rows: Relation) -> None:
        if rows in self._branches:
            return
        nodes = list(plan.bottom_up([rows], self._inputs, self._branches))
        self._uses.update(each for node in nodes for each in self._inputs(node))
        for node in (node for node in nodes if node not in self._branches):
            deadline.check()
            branches = self._operator(node)
            self._branches[node] = [branch for branch in branches if FALSE not in branch.parts] or branches[:1]

    def _inputs(self, node: Relation) -> Sequence[Relation]:
        substitute = self._tables.substitutes.get(node) if isinstance(node, plan.Scan) else None
        return [substitute] if substitute else plan.inputs(node)

    def _variable(self, kind: str) -> Term:
        """A new one, whose `type` says what it ranges over. Queries that are written alike get the same ones."""
        return Term("variable", (), str(next(self._numbers)), kind)

    def _copy(self, branch: Branch) -> Branch:
        fresh = {old: self._variable(old.type or "") for old in sorted(branch.own, key=lambda each: int(each.text))}
        return branch.changed(lambda terms: replaced(terms, fresh))

    def _volatile(self, term: Term, branch: Branch) -> Term:
        """One value for each row and each place in the query. It may follow their sort, as a seeded one does."""
        row = Term("set", variables(branch.parts))
        return Term("volatile", [term, self._variable("call"), row, _sort_in(branch.order)], "", term.type)

    def _single(self, branches: Sequence[Branch]) -> Branch:
        """A union as one source."""
        if len(branches) == 1:
            return branches[0]
        rows = [self._variable("branch") for _ in branches]
        columns = {
            name: choice_of({row: b.columns.get(name, _UNSORTED) for row, b in zip(rows, branches, strict=True)})
            for name in dict.fromkeys(name for branch in branches for name in branch.columns)
        }
        sources = (Term("branch", [row, rows_of(branch.parts)]) for row, branch in zip(rows, branches, strict=True))
        return Branch((Term("either", sources),), columns)

    def _table(self, name: str, queries: Sequence[Term], columns: Iterable[Attribute]) -> Branch:
        """Rows that are known only by the queries that they are made from."""
        row = self._variable("query")
        terms = {column: Term("column", [row], f"{name} {at}") for at, column in enumerate(columns)}
        return Branch((Term("table", [row, *queries], name),), terms)

    def _take(self, rows: Relation) -> list[Branch]:
        """Each use of shared rows has variables of its own."""
        self._evaluate(rows)
        if self._uses[rows] < 2:
            self._uses[rows] = 2  # A subquery may yet turn out to use them.
            return self._branches[rows]
        if rows not in self._copied:
            self._copied.add(rows)
            self._branches[rows] = self._fit_to_copy(
                self._branches[rows], rows.kept if isinstance(rows, plan.Project) else ""
            )
        return [self._copy(branch) for branch in self._branches[rows]]

    def _fit_to_copy(self, branches: list[Branch], kept: str) -> list[Branch]:
        """As a table, if they are too large or hold a value that differs from call to call."""
        size, is_volatile = sum(len(branch.own) or 1 for branch in branches), _is_volatile(branches)
        if not is_volatile and (size <= SMALL_COPY or self._copied_size + size <= MOST_COPIED):
            self._copied_size += size if size > SMALL_COPY else 0
            return branches
        whole = self._single(branches)
        query = closed(rows_of(whole.parts), list(whole.columns.values()), whole.own)
        return [self._table(f"shared {len(self._copied)} {kept}" if is_volatile else "shared", [query], whole.columns)]

    def _operator(self, node: Relation) -> list[Branch]:
        match node:
            case plan.Scan():
                return self._take(found[0]) if (found := self._inputs(node)) else [self._scan(node)]
            case plan.OneRow():
                return [Branch()]
            case plan.Project() | plan.Filter() | plan.Sort():
                return self._row_by_row(node)
            case plan.Join():
                return self._join(node)
            case plan.Aggregate():
                return self._aggregate(node)
            case plan.SetOperation():
                return self._set_operation(node)
            case plan.Limit():
                return [self._limit(node)]
            case plan.Recursion() | plan.Opaque():
                return [self._opaque(node)]

    def _noted(self, term: Term, node: plan.Node) -> Term:
        if node.written is not None:
            self.written.setdefault(term.shape, node.written)
        return term

    def _scan(self, scan: plan.Scan) -> Branch:
        version = self._tables.version(scan)
        label = ascii((*(part if is_path(scan.table) else part.lower() for part in scan.table), scan.spelling, version))
        row, self.scanned[label] = self._variable(label), scan.table
        has_twins = len({each.name.lower() for each in scan.columns}) < len(scan.columns)
        columns = {each: self._column(row, each.name if has_twins else each.name.lower()) for each in scan.columns}
        source = Term("table", [row], label)
        self.written.setdefault(source.shape, scan.written or scan.table.name)
        return Branch((source,), {**columns, scan.rest: Term("rest", [row], label)})

    def _column(self, row: Term, name: str) -> Term:
        table = self.scanned[row.type or ""]
        column = Term("column", [row], f"{row.type} {name}", self._tables.type_of(table, name))
        self.written.setdefault(column.shape, f"{table.name}.{name}")
        return column

    def _row_by_row(self, node: plan.Project | plan.Filter | plan.Sort) -> list[Branch]:
        taken = self._take(node.input)
        taken = [self._single(taken)] if len(taken) > MOST_PRODUCTS and not taken[0].grouped else taken
        if isinstance(node, plan.Filter):
            tests = [test for test in plan.flattened(node.condition, "and") if not self._ignores(test)]
            return [b.where(*terms) for b, terms in self._terms(taken, tests, self._condition)]
        if isinstance(node, plan.Sort):
            found = ((b, [*keys, b.order] if node.rearranges else keys) for b, keys in self._terms(taken, node.keys))
            return [branch.having([_ORDER], [self._noted(Term("order", keys), node)]) for branch, keys in found]
        names, made = [name for name, _ in node.columns], self._terms(taken, [value for _, value in node.columns])
        return [(b if node.extends else Branch(b.parts, {_ORDER: b.order})).having(names, terms) for b, terms in made]

    def _join(self, node: plan.Join) -> list[Branch]:
        lefts, rights = self._take(node.left), self._take(node.right)
        kind, (lefts, rights) = ("left", (rights, lefts)) if node.kind == "right" else (node.kind, (lefts, rights))
        is_large = len(lefts) * len(rights) > MOST_PRODUCTS or _is_volatile(lefts + rights)
        lefts = [self._single(lefts)] if is_large or kind not in ("inner", "left", "semi", "anti") else lefts
        rights = [self._single(rights)] if is_large and kind == "inner" else rights
        branches: list[Branch] = []
        for left in lefts:
            matches = [
                self._match(node, left, self._copy(right) if len(lefts) > 1 else right, kind) for right in rights
            ]
            if kind == "inner":
                pairs = (_beside(left, right) for right in matches)
                branches += map(self._copy, pairs) if len(rights) > 1 else pairs
            elif kind == "left":
                branches.append(_beside(left, self._optional(self._single(matches), node)))
            elif kind in ("semi", "anti"):
                found = exists((right := self._single(matches)).parts, right.own - left.own)
                branches.append(left.where(self._noted(found if kind == "semi" else call("not", found), node)))
            else:
                branches.append(self._other_join(node, left, self._single(matches)))
        return branches

    def _match(self, node: plan.Join, left: Branch, right: Branch, kind: str) -> Branch:
        """The rows of the right side that go with a row of the left."""
        right = right.changed(lambda terms: self._given(terms, left))
        return right.where(*self._on(node, left, right)) if kind in ("inner", "left", "semi", "anti") else right

    def _on(self, node: plan.Join, left: Branch, right: Branch) -> list[Term]:
        tests = [test for each in node.conditions for test in plan.flattened(each, "and")]
        both = _beside(left, right)
        [(after, terms)] = self._terms([both], tests, self._condition)
        return [*after.parts[len(both.parts) :], *terms]

    def _other_join(self, node: plan.Join, left: Branch, right: Branch) -> Branch:
        on = condition(call("and", *self._on(node, left, right)))
        both = _beside(self._optional(left, node), self._optional(right, node))
        sides = Term("set" if node.kind == "full" else "sides", both.parts)
        return Branch((self._noted(Term("join", [sides, on], node.kind), node),), both.columns)

    def _optional(self, side: Branch, node: plan.Join) -> Branch:
        """An outer join makes nulls, so `coalesce(a, 0)` before it is not `coalesce(a, 0)` after it."""
        row, rows = self._variable("optional"), rows_of(side.parts)
        own = defined(rows)
        columns = {
            name: term if term.nulls & own or term in (NULL, _UNSORTED) else call("matched", row, term)
            for name, term in side.columns.items()
        }
        return Branch((self._noted(Term("optional", [row, rows]), node),), columns)

    def _aggregate(self, node: plan.Aggregate) -> list[Branch]:
        taken = self._terms(self._take(node.input), node.keys)
        places = [Attribute("key") for _ in node.keys]
        whole = self._single([branch.having(places, keys) for branch, keys in taken])
        if not node.keys:
            return [Branch(grouped=(None, whole))]
        branches = []
        for chosen in node.sets or [frozenset(range(len(places)))]:
            below, row = self._copy(whole) if node.sets else whole, self._variable("groups" if chosen else "total")
            keys = Term("set", {below.columns[places[at]] for at in chosen})
            source = Term("groups" if chosen else "total", [row, rows_of(below.parts), keys])
            left_out = {key for key in node.keys if isinstance(key, Attribute)} - {node.keys[at] for at in chosen}
            columns = {**below.columns, **dict.fromkeys(left_out, NULL), _ORDER: _sort_in(below.order)}
            branches.append(Branch((self._noted(source, node),), columns, (row, below)))
        return branches

    def _set_operation(self, node: plan.SetOperation) -> list[Branch]:
        sides = _widened([self._selected(query, self._take(query.rows), node.columns) for query in node.queries], node)
        if node.kind == "union":
            # Engines give the rows branch by branch, which a LIMIT, an upsert or a list may show.
            branches = enumerate(branch for side in sides for branch in side)
            return [branch.having([_ORDER], [Term("place", [branch.order], str(at))]) for at, branch in branches]
        wholes = [self._single(side) for side in sides]
        if node.all:
            queries = [closed(rows_of(b.parts), [b.columns[each] for each in node.columns], b.own) for b in wholes]
            return [self._table(node.kind, queries, node.columns)]
        if node.kind == "intersect":
            wholes.sort(key=lambda branch: sorted(branch.columns[each].shape for each in node.columns))
        first, tests = wholes[0], []
        for other in wholes[1:]:
            same = (call("same", first.columns[each], other.columns[each]) for each in node.columns)
            found = exists([*other.parts, *same], other.own)
            tests.append(self._noted(found if node.kind == "intersect" else call("not", found), node))
        keys = Term("set", {first.columns[each] for each in node.columns})
        return [
            Branch((Term("groups", [self._variable("groups"), rows_of([*first.parts, *tests]), keys]),), first.columns)
        ]

    def _limit(self, node: plan.Limit) -> Branch:
        [(below, (most, offset))] = self._terms([self._single(self._take(node.input))], [node.count, node.offset])
        source = Term("limit", [rows_of(below.parts), below.order, most, NULL if number(offset) == 0 else offset])
        return Branch((self._noted(source, node), *[FALSE] * (number(most) == 0)), below.columns)

    def _opaque(self, node: plan.Recursion | plan.Opaque) -> Branch:
        if isinstance(node, plan.Opaque) and node.columns is None:
            (query,), row = node.queries, self._variable("opaque")
            [(below, terms)] = self._terms([self._single(self._take(query.rows))], query.columns)
            source = Term("opaque", [row, rows_of(below.parts), below.order, *terms], node.name)
            after = {name: Term("after", [row, term], "", term.type) for name, term in below.columns.items()}
            return Branch((self._noted(source, node),), after, below.grouped)
        name, queries = (node.name, node.queries) if isinstance(node, plan.Opaque) else ("", (node.seed, node.step))
        table = self._table(name, [self._closed(query) for query in queries], node.columns or ())
        self._noted(table.parts[0], node)
        return table

    def _selected(self, query: Query, branches: list[Branch], names: Sequence[Attribute] = ()) -> list[Branch]:
        """With just the query's columns, under these names or else in their order."""
        names = names or _places(len(query.columns))
        found = self._terms(branches, query.columns)
        return [Branch(b.parts, {**dict(zip(names, terms, strict=True)), _ORDER: b.order}) for b, terms in found]

    def _closed(self, query: Query) -> Term:
        """With the order of its rows."""
        whole = self._single(self._selected(query, self._take(query.rows)))
        columns = [whole.columns[each] for each in _places(len(query.columns))]
        return closed(rows_of(whole.parts), [*columns, whole.order], whole.own)

    def _terms(
        self,
        branches: list[Branch],
        expressions: Sequence[Expression],
        finish: Callable[[Expression, Term, Branch], Term] = lambda _, term, __: term,
    ) -> list[tuple[Branch, list[Term]]]:
        """For each branch, the expressions of one operator. Those that give sets add a source to it."""
        nodes = list(plan.bottom_up(expressions, _evaluated_with))
        traits = {trait for node in nodes if isinstance(node, plan.Call) for trait in node.traits}
        found = []
        for branch in self._whole(branches, nodes) if Trait.WINDOW in traits else branches:
            row, sets = self._variable("generate") if Trait.SET in traits else TRUE, set[Term]()
            done = self._values(nodes, branch, row, sets)
            terms = [finish(each, done[each], branch) for each in expressions]
            found.append((branch.where(Term("generate", [row, Term("set", sets)])) if sets else branch, terms))
        return found

    def _whole(self, branches: list[Branch], nodes: Sequence[Expression]) -> list[Branch]:
        """A window sees all branches. Aggregates belong to the groups of each, so they are taken first."""
        if len(branches) == 1:
            return branches
        calls = [node for node in nodes if isinstance(node, plan.Call) and Trait.AGGREGATE in node.traits]
        names = [self._name_of(each) for each in calls]
        return [self._single([branch.having(names, terms) for branch, terms in self._terms(branches, calls)])]

    def _name_of(self, aggregate: plan.Call) -> Attribute:
        return self._aggregates.setdefault(aggregate, Attribute(aggregate.name))

    def _values(
        self, nodes: Iterable[Expression], branch: Branch, row: Term, sets: set[Term]
    ) -> dict[Expression, Term]:
        done: dict[Expression, Term] = {}
        for node in nodes:
            term = self._value(node, [done[each] for each in _evaluated_with(node)], branch)
            if isinstance(node, plan.Call) and Trait.SET in node.traits:
                sets.add(self._noted(term, node))
                term = Term("element", [row, term])
            done[node] = term if isinstance(node, Attribute) else self._noted(term, node)
        return done

    def _value(self, node: Expression, inputs: list[Term], branch: Branch) -> Term:
        match node:
            case Attribute():
                return self._attribute(node, branch) or self._parameter(node)
            case plan.Literal():
                return Term("literal", (), node.text, node.type)
            case plan.Member() if node.is_column and inputs[0].operator == "rest":
                return self._column(inputs[0].inputs[0], node.name.lower())
            case plan.Member():
                return Term("member", inputs, node.name.lower() if node.is_column else node.name)
            case plan.Record():
                return Term("record", inputs, ascii(node.names))
            case plan.Subquery():
                return self._subquery(node.query, branch)
            case plan.Unknown():
                term = Term("unknown", [Term("set", inputs)], node.name)
                return term if inputs else self._volatile(term, branch)
            case plan.Call():
                return self._call(node, inputs, branch)

    def _attribute(self, node: Attribute, branch: Branch) -> Term | None:
        if node in branch.columns or not branch.grouped or not (term := branch.grouped[1].columns.get(node)):
            return branch.columns.get(node)
        return _over(branch.grouped[1], Term("any", [term]))

    def _parameter(self, node: Attribute) -> Term:
        term = self._parameter_of.setdefault(node, Term("parameter", (), f"{id(self)} {len(self._parameter_of)}"))
        self._parameters[term] = node
        return term

    def _given(self, terms: list[Term], outer: Branch) -> list[Term]:
        wanted = {each for term in terms for each in term.free if each in self._parameters}
        found = {each: value for each in wanted if (value := self._attribute(self._parameters[each], outer))}
        return substituted(terms, found) if found else terms

    def _call(self, node: plan.Call, inputs: list[Term], branch: Branch) -> Term:
        if Trait.AGGREGATE in node.traits:
            return self._aggregated(node, branch)
        term = _applied(node, inputs)
        if Trait.WINDOW in node.traits:
            term = _windowed(term, branch)
        return self._volatile(term, branch) if Trait.VOLATILE in node.traits else term

    def _aggregated(self, node: plan.Call, branch: Branch) -> Term:
        if taken := branch.columns.get(self._name_of(node)):
            return taken
        row, below = branch.grouped or (None, branch)
        [(below, inputs)] = self._terms([below], node.arguments)
        term = _applied(node, inputs)
        if node.name == "grouping":  # It tells which keys the branch leaves out.
            term = Term("grouping", [term, *(self._value(each, [], branch) for each in node.arguments)])
        elif term.operator not in OPERATORS and Trait.COMMUTATIVE not in node.traits:
            term = Term("in order", [term, below.order])
        term = self._volatile(term, below) if Trait.VOLATILE in node.traits else term
        if term.operator in scalars.AGGREGATES:
            return self._plain_aggregate(term, row, below)
        return Term("aggregate", [row, term], "", term.type) if row else _over(below, term)

    def _plain_aggregate(self, function: Term, row: Term | None, below: Branch) -> Term:
        """A count is a sum of ones and zeros, or zero. Without GROUP BY there is one group, or none and so a null."""
        name, (value,) = function.operator, function.inputs
        if value.operator != "distinct":
            name, value = ("sum", scalars.counted(value)) if name == "count" else (name, value)
            if [part.operator for part in below.parts] == ["either"]:
                value = by_branch(value, below.parts[0])
            if function.operator == "sum" and self._tables.sums_grow and _has_sum_of_integers(value):
                value = Term("strict", [value], "grown")
        groups, applied = row or self._variable("groups"), call(name, value)
        term = Term("aggregate", [groups, applied], "", applied.type)
        if not row:
            term = _over(Branch((Term("groups", [groups, rows_of(below.parts), Term("set")]),)), term)
        return call("coalesce", term, scalars.ZERO) if function.operator == "count" else term

    def _inner(self, query: Query, outer: Branch) -> tuple[Branch, frozenset[Term]]:
        """A subquery in its place, and its own variables."""
        if query not in self._subqueries:
            self._subqueries[query] = self._single(self._selected(query, self._take(query.rows)))
        inner = self._subqueries[query]
        return inner.changed(lambda terms: self._given(terms, outer)), inner.own

    def _subquery(self, query: Query, branch: Branch) -> Term:
        inner, own = self._inner(query, branch)
        if not query.columns:
            found = exists(inner.parts, own)
        elif not inner.parts and len(query.columns) == 1:
            found = inner.columns[_places(1)[0]]
        else:
            found = closed(rows_of(inner.parts), list(inner.columns.values()), own)
        return self._volatile(found, branch) if found.volatile else found

    def _condition(self, node: Expression, term: Term, branch: Branch) -> Term:
        """Where null counts as false, `a IN (SELECT b …)` is `EXISTS (SELECT … WHERE a = b)`."""
        match node:
            case plan.Call(name="in query", arguments=[_, plan.Subquery(query=Query(columns=[_]) as query)]):
                inner, own = self._inner(query, branch)
                if not term.volatile and term.operator == "function":
                    term = exists([*inner.parts, call("=", term.inputs[0], inner.columns[_places(1)[0]])], own)
        return self._noted(condition(term), node)


@cache
def _place(number: int) -> Attribute:
    return Attribute(str(number))


def _places(width: int) -> list[Attribute]:
    return [_place(number) for number in range(width)]


def _evaluated_with(node: Expression) -> Sequence[Expression]:
    """The arguments of an aggregate are of the rows below it."""
    return () if isinstance(node, plan.Call) and Trait.AGGREGATE in node.traits else plan.operands(node)


def _applied(node: plan.Call, inputs: list[Term]) -> Term:
    if node.name in OPERATORS:
        return call(node.name, *inputs)
    return Term("strict" if Trait.STRICT in node.traits else "function", inputs, node.name)


def _over(rows: Branch, term: Term) -> Term:
    query = closed(rows_of(rows.parts), [term], rows.own | variables([term]))
    return NULL if term.operator == "aggregate" and is_empty(query) else Term("over", [query], "", term.type)


def _sort_in(order: Term) -> Term:
    """Unless it is only that of a union's branches, which does not outlast a DISTINCT as a sort does."""
    return order if any(term.operator == "order" and term.inputs for term in parts([order])) else _UNSORTED


def _has_sum_of_integers(value: Term) -> bool:
    sums = (term for term in parts([value], lambda term: term.free) if term.operator == "sum")
    return any(not (each.inputs[0].type or "").startswith("DECIMAL") for each in sums)


def _windowed(term: Term, branch: Branch) -> Term:
    """A condition on the keys of its partitions takes away whole partitions, before or after."""
    keys, order = term.inputs[1:3] if term.text == "window" else (_UNSORTED, _UNSORTED)
    kept = [
        p for p in branch.parts if p.operator in SOURCES or not uses_only([p], branch.own, keys.inputs.__contains__)
    ]
    # Rows with equal values may get different numbers, so it is a function of the row and not just of its columns.
    is_by_value = term.text == "window" and term.inputs[0].operator in scalars.AGGREGATES and not term.inputs[3].inputs
    whole = Term("in order", [term, _UNSORTED if order.inputs or is_by_value else branch.order])
    used = variables([term])
    row = Term("set", () if used and is_by_value else used or branch.own)
    return Term("window", [_over(branch._replace(parts=tuple(kept)), whole), term, row, whole.inputs[1]])


def _is_volatile(branches: Iterable[Branch]) -> bool:
    return any(term.volatile for branch in branches for term in (*branch.parts, *branch.columns.values()))


def _beside(left: Branch, right: Branch) -> Branch:
    orders = [branch.order for branch in (left, right) if branch.order != _UNSORTED] or [_UNSORTED]
    order = Term("orders", orders) if orders[1:] else orders[0]
    return Branch(left.parts + right.parts, {**left.columns, **right.columns, _ORDER: order})


def _widened(sides: list[list[Branch]], node: plan.SetOperation) -> list[list[Branch]]:
    """The branches of a union get a common type, so `a / 2` above it need not be `a / 2` in each."""
    changes = {}
    for name in node.columns:
        terms = [branch.columns[name] for side in sides for branch in side]
        if not common_type(terms) and len({term.shape for term in terms}) > 1:
            families = {family(term.type) or term.type for term in terms} - {None}
            changes[name] = "widened" if len(families) < 2 else "strict"

    def widened(name: Attribute, term: Term) -> Term:
        return Term(changes[name], [term]) if changes[name] != term.operator else term

    return [[b.having(list(changes), [widened(n, b.columns[n]) for n in changes]) for b in side] for side in sides]
