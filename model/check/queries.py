"""From a query to its definition, in which no CTE or alias has left a trace."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from sqlglot import Dialect, exp

from model import deadline
from model.check.expressions import Aliased, Expressions, Scope, conjuncts
from model.check.formulas import Column, Definition, Formula, Rows, Star, opaque
from model.sql.queries import RECURSIVE_UNASKED, in_written_order, is_all, is_from_item, is_named

# The clauses that have a rule below, or no bearing on the result. Any other is compared whole.
_ORDERING = ("limit", "offset", "order", "with_")
_OF_A_SELECT = (
    *("expressions", "from_", "joins", "laterals", "where", "group", "having", "qualify", "distinct", "windows"),
    *("cluster", "distribute", "format", "hint", "into", "locks", "options", "sort", *_ORDERING),
)
_OF_A_TABLE = ("alias", "catalog", "db", "hints", "joins", "laterals", "pivots", "this", *_ORDERING)
# Functions that give many rows, and that SQLGlot does not know to.
_RETURNS_A_SET = re.compile(
    r"jsonb?_(?:array_elements|each|object_keys|to_recordset|populate_recordset|path_query)(?:_text|_tz)?"
    r"|regexp_(?:matches|split_to_table)|string_to_table|generate_subscripts|each|skeys|svals|st_dump\w*|stack",
    re.IGNORECASE,
)


class Tables(Protocol):
    def definition(self, table: exp.Expr) -> Definition: ...
    def note_unlisted(self, stars: Sequence[Star], name: str) -> None: ...


class Queries:
    def __init__(self, tables: Tables, dialect: str, ignores: Callable[[exp.Expr], bool]) -> None:
        """A condition of a WHERE clause is left out if `ignores` says so."""
        self._tables, self._dialect, self._ignores = tables, dialect, ignores
        self._grammar = Dialect.get_or_raise(dialect)
        self.expressions = Expressions(dialect, self.read, tables.note_unlisted)

    def read(self, node: exp.Expr, outer: Scope) -> Definition:
        deadline.check()
        scope = self.scope_of(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, scope)
        if is_from_item(node):
            self.add_table(node, scope)
            return scope.row
        if isinstance(node, exp.SetOperation):
            scope.row = self._combined(node, scope)
        elif isinstance(node, exp.Subquery | exp.Paren):
            scope.row = self.read(node.this, scope)
        elif isinstance(node, exp.Values):
            return self._values(node, scope)
        else:
            return opaque(self.expressions.whole(node, scope))
        return self._limited(node, scope.row, scope)

    def scope_of(self, node: exp.Expr, outer: Scope) -> Scope:
        scope, clause = Scope(outer, dict(outer.ctes)), node.args.get("with_")
        for cte in clause.expressions if clause else ():
            name = cte.alias.lower()
            may_recur = (clause and clause.args.get("recursive")) or self._dialect in RECURSIVE_UNASKED
            if may_recur and isinstance(cte.this.unnest(), exp.Union) and _names(cte.this, name):
                scope.ctes[name] = opaque(Formula("recursion"))
                rows = self.read(cte.this, scope).named(cte.alias_column_names)
                whole = Formula("recursive", [rows.formula, *rows.labels])
                columns = tuple(Column(column.name, Star(whole).column(column.name)) for column in rows.columns)
                scope.ctes[name] = replace(opaque(whole, rows.rows.origins), slots=columns or (Star(whole),))
            else:
                scope.ctes[name] = self.read(cte.this, scope).named(cte.alias_column_names)
        return scope

    def _values(self, node: exp.Expr, scope: Scope) -> Definition:
        rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
        table = Formula(f"{len(rows)} values", written=f"{len(rows)} rows of VALUES")
        columns = (
            Column(f"col{place}", Formula("values", (self.expressions.entry(cell, scope) for cell in cells)))
            for place, cells in enumerate(zip(*rows, strict=False), 1)
        )
        return Definition(tuple(columns), Rows.of(table))

    def _combined(self, node: exp.SetOperation, scope: Scope) -> Definition:
        operator, queries = _operator(node), [node.expression]
        while isinstance(first := node.this, exp.SetOperation) and _operator(first) == operator and _is_bare(first):
            node = first
            queries.append(node.expression)
        branches = [self.read(query, scope) for query in (node.this, *reversed(queries))]
        origins = frozenset[bytes]().union(*(branch.rows.origins for branch in branches))
        is_union, names = isinstance(node, exp.Union), branches[0].columns

        def stacked(parts: Iterable[Formula], places: Iterable[Formula]) -> Formula:
            return Formula(operator, map(Formula.within, parts, places), unordered=is_union)

        widths = {len(branch.columns) for branch in branches}
        if any(branch.is_open for branch in branches) or len(widths) > 1 or node.args.get("by_name"):
            labels = (label for branch in branches for label in branch.labels)
            whole = Formula(operator, [*(branch.formula for branch in branches), *labels], written=operator)
            return opaque(whole, origins)
        rows, marks = [branch.rows.formula for branch in branches], _marks(branches)
        columns = tuple(
            column._replace(formula=stacked((branch.columns[place].formula for branch in branches), marks))
            for place, column in enumerate(names)
        )
        # Only UNION ALL keeps a row whatever its values are.
        values = [] if operator == "UNION ALL" else [Formula("on", (c.formula for c in columns), unordered=True)]
        table = Formula(operator, [stacked(rows, rows), *values], written=operator)
        return Definition(columns, Rows.of(table, origins))

    def _select(self, node: exp.Select, scope: Scope) -> Definition:
        if clause := node.args.get("from_"):
            self.add_table(clause.this, scope)
        self.add_joins(node, scope)
        scope.aliases = {entry.alias.lower(): entry for entry in node.expressions if isinstance(entry, exp.Alias)}
        scope.aliases_compete = self._dialect == "clickhouse"
        self.filter(node.args.get("where"), scope)
        _change_rows(scope, self._with_other_clauses(node, scope.row.rows, _OF_A_SELECT, scope))
        scope.aliases_compete = True
        self._group(node, scope)
        self.filter(node.args.get("having"), scope)
        slots = tuple(self._select_list(node, scope))
        self.filter(node.args.get("qualify"), scope)
        result = Definition(slots, scope.row.rows)
        if distinct := node.args.get("distinct"):
            on = distinct.args.get("on")
            keys = [self._key(key, result, scope) for key in on.expressions] if on else result.visible
            step = Formula("distinct", {key.key: key for key in keys}.values(), unordered=True, written=distinct)
            order = self._order(node, result, scope) if on else ()
            result = Definition(slots, result.rows.then(Formula("first", [step, *order])))
        return self._limited(node, result, scope)

    def filter(self, clause: exp.Expr | None, scope: Scope) -> None:
        kept = (part for part in conjuncts(clause) if not self._ignores(part))
        filters = [formula for part in kept for formula in self.expressions.conditions(part, scope)]
        rows = scope.row.rows.where(filters)
        takes_first = clause and any(map(self.expressions.is_rownum, clause.find_all(exp.Column)))
        _change_rows(scope, rows.then(Formula("first")) if takes_first else rows)

    def _group(self, node: exp.Select, scope: Scope) -> None:
        group = node.args.get("group")
        if not group and not any(map(_aggregates, node.expressions)):
            return
        entries = group.expressions if group else []
        if group and group.args.get("all") and not entries:
            keys = [self.expressions.entry(entry, scope) for entry in node.expressions if _is_grouped(entry)]
        else:
            has_positions = group and any(literal.is_int for literal in group.find_all(exp.Literal))
            listed = Definition(tuple(self._select_list(node, scope)) if has_positions else ())
            keys = [self._key(key, listed, scope) for key in entries]
            # ROLLUP, CUBE and GROUPING SETS may hold positions too.
            if group and (any(v for role, v in group.args.items() if role != "expressions") or _has_sets(group)):
                keys += [self.expressions.whole(group, scope), *listed.visible]
                scope.row, scope.tables = _or_null(scope.row, scope.tables, Formula("totals"))
        keys = [key for key in keys if not isinstance(key.written, exp.Literal)] or keys  # A constant splits no group.
        scope.ungrouped = scope.row.rows
        step = Formula("group", {key.key: key for key in keys}.values(), unordered=True, written=group or "aggregated")
        _change_rows(scope, scope.row.rows.then(step))

    def _key(self, key: exp.Expr, listed: Definition, scope: Scope) -> Formula:
        """An expression, or a position in the select list."""
        if key.is_int and not listed.is_open and 0 < key.to_py() <= len(listed.columns):
            return listed.columns[int(key.name) - 1].formula
        is_positional = key.is_int or is_all(key)
        formula = self.expressions.formula(key, scope)
        return Formula("place", [formula, *listed.visible]) if is_positional else formula

    def _order(self, node: exp.Expr, result: Definition, scope: Scope) -> tuple[Formula, ...]:
        if not (order := node.args.get("order")):
            return result.rows.order
        return tuple(
            Formula(
                "by", [self._key(key.this, result, scope), self.expressions.whole(key, scope, ["this"])], written=key
            )
            for key in order.expressions
        )

    def _limited(self, node: exp.Expr, result: Definition, scope: Scope) -> Definition:
        rows, order = result.rows, self._order(node, result, scope)
        if (ordering := node.args.get("order")) and ordering.find(exp.WithFill):
            rows = rows.then(Formula("filled", order, written=ordering))
        for clause in filter(None, map(node.args.get, ("offset", "limit"))):
            rows = rows.then(Formula("first", [self.expressions.formula(clause, scope).shown_as(clause), *order]))
        return Definition(result.slots, replace(rows, order=order))

    def _with_other_clauses(self, node: exp.Expr, rows: Rows, known: Sequence[str], scope: Scope) -> Rows:
        others = [role for role, value in node.args.items() if value and role not in known]
        return rows.then(self.expressions.whole(node, scope, known).shown_as(", ".join(others))) if others else rows

    def _select_list(self, node: exp.Expr, scope: Scope) -> Iterator[Column | Star]:
        for place, entry in enumerate(node.expressions):
            if isinstance(entry, exp.Star):
                yield from self._star(entry, scope.row, scope)
            elif isinstance(entry, exp.Column) and entry.is_star and (table := scope.table(entry.table)):
                yield from self._star(entry.this, table, scope)
            elif isinstance(entry, exp.Columns | exp.Aliases) or (
                isinstance(entry, exp.Column | exp.Dot) and entry.is_star
            ):
                yield Star(Formula("spread", [self.expressions.formula(entry, scope), *scope.row.visible]))
            else:
                yield self._column(entry, place, scope)
            # A function such as explode() makes rows, wherever it stands.
            for generator in filter(_makes_rows, entry.walk()):
                if generator.parent_select is node and not isinstance(generator.parent, exp.In):
                    _change_rows(scope, scope.row.rows.where([self.expressions.entry(generator, scope)]))

    def _column(self, entry: exp.Expr, place: int, scope: Scope) -> Column:
        inner = entry.unnest() if isinstance(entry, exp.Paren) else entry
        identifier = entry.args.get("alias") or (inner.this if isinstance(inner, exp.Column) else None)
        formula = self.expressions.entry(entry, scope)
        if isinstance(identifier, exp.Identifier):
            return Column(identifier.name, formula, self._grammar.normalize_identifier(identifier.copy()).name)
        is_named_inside = isinstance(inner, exp.Cast | exp.Dot | exp.Subquery)
        return Column((inner.output_name if is_named_inside else "") or f"_c{place}", formula)

    def _star(self, star: exp.Expr, table: Definition, scope: Scope) -> list[Column | Star]:
        if star.args.get("ilike"):
            return [Star(Formula("spread", [self.expressions.whole(star, scope), *table.visible]))]
        left_out = {column.name.lower() for column in star.args.get("except_") or ()}
        for name in left_out:
            self.expressions.column_of(table, name)  # It has to be there.
        changes = {alias.alias.lower(): alias for alias in star.args.get("replace") or ()}
        changes |= {alias.this.name.lower(): alias for alias in star.args.get("rename") or ()}
        changed = {name: self._column(alias, 0, scope) for name, alias in changes.items()}
        slots = [
            changed.pop(slot.name.lower(), slot) if isinstance(slot, Column) else _without(slot, changes)
            for slot in _slots_without(table.slots, left_out)
        ]
        return [*slots, *changed.values()]

    def add_table(self, node: exp.Expr, scope: Scope) -> None:
        """Brings an item of a FROM clause into scope, with whatever is joined to it."""
        if isinstance(node, exp.Subquery) and is_from_item(node.this) and not node.alias:
            self.add_table(node.this, scope)
        elif isinstance(node, exp.Final):
            self.add_table(node.this, scope)
            _change_rows(scope, scope.row.rows.where([self.expressions.whole(node, scope).shown_as("FINAL")]))
        else:
            table = _apart(self._source(node, scope), scope)
            alias = next((pivot.alias for pivot in node.args.get("pivots") or () if pivot.alias), node.alias_or_name)
            scope.tables.append((alias.lower(), table))
            scope.row = Definition(scope.row.slots + table.slots, scope.row.rows.times(table.rows))
        self.add_joins(node, scope)

    def add_joins(self, node: exp.Expr, scope: Scope) -> None:
        for item in in_written_order(node):
            if isinstance(item, exp.Join):
                self._join(item, scope)
            else:
                self.add_table(item, scope)

    def _join(self, join: exp.Join, scope: Scope) -> None:
        left, beside = scope.row, Scope(scope, scope.ctes)
        self.add_table(join.this, beside)
        right, count = beside.row, len(scope.tables)
        scope.tables += beside.tables
        scope.row = Definition(left.slots + right.slots, left.rows.times(right.rows))
        names = [key.name for key in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = [column.name for column in left.columns if column.name.lower() in right.by_name]
        pairs = {name: [self.expressions.column_of(side, name) for side in (left, right)] for name in names}
        conditions = self.expressions.conditions(join.args.get("on"), scope)
        conditions += [Formula("eq", pair, unordered=True, written=f"USING ({name})") for name, pair in pairs.items()]
        rows = scope.row.rows.where(conditions)
        if (kind := _kind_of(join)) or join.args.get("match_condition"):
            others = self.expressions.whole(join, scope, ("hint", "kind", "method", "on", "side", "this", "using"))
            on = Formula("on", conditions, unordered=True)
            step = Formula(kind, [right.rows.formula, on, others], written=f"{kind} JOIN")
            # A left join keeps every row of the left, whose filters may as well come after it.
            kept = left.rows.filters if join.side == "LEFT" else ()
            rows = (replace(left.rows, filters=()) if kept else left.rows).then(step).where(kept)
            rows = replace(rows, origins=rows.origins | right.rows.origins)
            if join.side in ("LEFT", "FULL"):
                right, scope.tables[count:] = _or_null(right, scope.tables[count:], Formula("right of", [step]))
            if join.side in ("RIGHT", "FULL"):
                left, scope.tables[:count] = _or_null(left, scope.tables[:count], Formula("left of", [step]))
        shared = [Column(name, _shared(pair, join.side)) for name, pair in pairs.items()]
        slots = left.slots if join.kind in ("SEMI", "ANTI") else left.slots + right.slots
        scope.row = Definition((*shared, *_slots_without(slots, {name.lower() for name in names})), rows)

    def _source(self, node: exp.Expr, scope: Scope) -> Definition:
        if is_named(node):
            cte = None if node.args.get("db") else scope.ctes.get(node.name.lower())
            table = cte or self._tables.definition(node)
        elif isinstance(node, exp.Subquery):
            inner = self.scope_of(node, Scope(_beyond(scope), scope.ctes))
            inner.row = self.read(node.this, inner)
            table = self._limited(node, inner.row, inner)
        elif isinstance(node, exp.Values):
            table = self._values(node, scope)
        else:
            return self._generated(node, scope)
        rows = (
            table.rows
            if isinstance(node, exp.Values)
            else self._with_other_clauses(node, table.rows, _OF_A_TABLE, scope)
        )
        table = Definition(table.slots, rows).named(node.alias_column_names)
        for pivot in node.args.get("pivots") or ():
            inside = Scope(scope, scope.ctes, [(node.alias_or_name.lower(), table)], table)
            whole = Formula("pivot", [table.formula, self.expressions.whole(pivot, inside, ["alias"]), *table.labels])
            table = opaque(whole.shown_as(pivot), table.rows.origins).named(pivot.alias_column_names)
        return table

    def _generated(self, node: exp.Expr, scope: Scope) -> Definition:
        """UNNEST, LATERAL or a table function."""
        whole = self.expressions.whole(node, scope, ("alias", "joins", "laterals")).shown_as(node)
        if (alias := node.args.get("alias")) and (declared := list(alias.find_all(exp.ColumnDef))):
            # As with `json_to_record`, the list says which members are read, and as what.
            whole = Formula("as", [whole, *(self.expressions.whole(column, scope) for column in declared)])
        if isinstance(node.this, exp.Query):
            whole = Formula("lateral", [whole, *self.read(node.this, scope).labels])
        return opaque(whole).named(node.alias_column_names)


def _change_rows(scope: Scope, rows: Rows) -> None:
    if rows != scope.row.rows:
        scope.row = Definition(scope.row.slots, rows)


def _beyond(scope: Scope) -> Scope | None:
    """A subquery in FROM cannot see the tables beside it, only those of the queries around its own."""
    while scope.outer and scope.outer.ctes is scope.ctes:
        scope = scope.outer
    return scope.outer


def _apart(table: Definition, scope: Scope) -> Definition:
    """A second use of a table, as in a self-join, has other values in the same columns."""
    earlier = [around.row.rows for around in scope.outwards() if around.row.rows.origins & table.rows.origins]
    if not earlier:
        return table
    place = Formula("after", (Formula("tables", rows.tables, unordered=True) for rows in earlier))
    slots = tuple(slot._replace(formula=slot.formula.within(place)) for slot in table.slots)
    tables, filters = (tuple(part.within(place) for part in parts) for parts in (table.rows.tables, table.rows.filters))
    return Definition(slots, replace(table.rows, tables=tables, filters=filters))


def _or_null(row: Definition, tables: Aliased, step: Formula) -> tuple[Definition, Aliased]:
    """An outer join or a ROLLUP makes nulls, so `coalesce(a, 0)` before it is not `coalesce(a, 0)` after it."""

    def after(table: Definition) -> Definition:
        slots = (
            slot if isinstance(slot, Star) or slot.formula.stored else slot._replace(formula=slot.formula.within(step))
            for slot in table.slots
        )
        return Definition(tuple(slots), table.rows)

    return after(row), [(alias, after(table)) for alias, table in tables]


def _shared(pair: list[Formula], side: str) -> Formula:
    """The one column that USING makes of two."""
    return Formula("coalesce", pair) if side == "FULL" else pair[side == "RIGHT"]


def _kind_of(join: exp.Join) -> str:
    """Empty for a plain inner join."""
    words = (join.method, join.side, join.kind)
    return " ".join(word for word in words if word not in ("", "CROSS", "INNER", "OUTER"))


def _operator(node: exp.Expr) -> str:
    words = [node.text("side"), node.text("kind"), node.key, "" if node.args.get("distinct") else "all"]
    return " ".join(filter(None, [*words, "by name" if node.args.get("by_name") else ""])).upper()


def _marks(branches: list[Definition]) -> list[Formula]:
    """What tells a branch from the others in any order: its rows, and among equals the first columns that differ."""
    marks = [branch.rows.formula for branch in branches]
    for columns in zip(*(branch.columns for branch in branches), strict=True):
        pairs, values = list(zip(marks, columns, strict=True)), defaultdict(set)
        for mark, column in pairs:
            values[mark.key].add(column.formula.key)
        marks = [Formula("with", [mark, c.formula]) if len(values[mark.key]) > 1 else mark for mark, c in pairs]
    return marks


def _makes_rows(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return bool(_RETURNS_A_SET.fullmatch(node.name))
    return isinstance(node, exp.UDTF | exp.Explode | exp.GenerateSeries)


def _is_bare(node: exp.Expr) -> bool:
    return not any(map(node.args.get, _ORDERING))


def _names(query: exp.Expr, name: str) -> bool:
    return any(table.name.lower() == name and not table.db for table in query.find_all(exp.Table))


def _aggregates(entry: exp.Expr) -> bool:
    nodes = entry.walk(prune=lambda node: isinstance(node, exp.Query | exp.Window))
    return any(isinstance(node, exp.AggFunc) for node in nodes)


def _is_grouped(entry: exp.Expr) -> bool:
    return not entry.find(exp.AggFunc, exp.Window) and bool(entry.find(exp.Column, exp.Star))


def _has_sets(group: exp.Expr) -> bool:
    return bool(group.find(exp.Rollup, exp.Cube, exp.GroupingSets))


def _without(star: Star, names: "set[str] | dict[str, exp.Expr]") -> Star:
    return star._replace(without=star.without.union(names))


def _slots_without(slots: Sequence[Column | Star], names: set[str]) -> list[Column | Star]:
    return [
        _without(slot, names) if isinstance(slot, Star) else slot
        for slot in slots
        if isinstance(slot, Star) or slot.name.lower() not in names
    ]
