"""From a query's syntax tree to its plan. A clause without a rule becomes an `Opaque` operator."""

import re
from collections.abc import Sequence

from msgspec.structs import replace
from sqlglot import exp

from model import deadline
from model.errors import TooLargeError
from model.plan import algebra as plan
from model.plan.algebra import PICK, REST, Attribute, Call, Expression, Literal, Trait, Unknown, marker
from model.plan.lineage import Tracer
from model.sql.expressions import Expressions
from model.sql.grouping import grouped, is_all, key_of
from model.sql.joins import Joins, check_width, is_from_item
from model.sql.parsing import Parsed
from model.sql.pivots import pivot_statement
from model.sql.rewriting import HIVE_FAMILY
from model.sql.scope import AliasRank, Field, FromItem, Rest, Row, Rows, Scope, Slot, by_place, one_row, stacked
from model.sql.syntax import entries, given, left_over, members_of, table_in
from model.sql.tables import NotFollowedError, Tables, is_named

# A few lines of nested `*` or recursion can ask for any amount of work.
MOST_QUERIES = 20_000

_NO_ALIASES_IN_SELECT = frozenset(
    {"athena", "bigquery", "fabric", "hive", "mysql", "oracle", "postgres", "presto", "spark2", "sqlite"}
    | {"trino", "tsql"}
)
_ALIASES_IN_WHERE = frozenset({"clickhouse", "duckdb", "redshift", "snowflake", "sqlite", "teradata"})
_RECURSIVE_UNASKED = frozenset({"fabric", "oracle", "snowflake", "sqlite", "tsql"})
_SORTING = ("order", "sort", "cluster", "distribute")
# These have a rule, or no bearing on the result.
_OF_ANY_QUERY = (*_SORTING, "limit", "offset", "with_", "format", "hint", "into")
_OF_A_SELECT = (
    *("distinct", "expressions", "exclude", "from_", "joins", "laterals"),
    *("prewhere", "where", "group", "having", "qualify", "windows"),
)
# These choose rows by what they name alone, and the second kind packs the result with its names into one value.
_CHOOSING = ("connect", "locks", "operation_modifiers", "options", "sample", "settings")
_PACKING = ("for_", "kind")
# Words, classes, one group of alternatives, and at most two repetitions, neither of them of the group.
_SIMPLE_PATTERN = re.compile(
    r"(?!.*\(.*\()(?!.*\)[*+?])(?:[\w ^$.|()\[\]\\-]{0,500}+[*+?]){0,2}[\w ^$.|()\[\]\\-]{0,500}"
)


class Queries:
    """Reads the queries of one statement."""

    def __init__(self, parsed: Parsed, tables: Tables) -> None:
        self.expressions = Expressions(parsed, self.read)
        self.joins = Joins(tables, self.expressions, self._derived)
        self.dialect, self.notes = self.expressions.dialect, self.expressions.notes
        self._queries_read = self._recursions = 0

    def read(self, node: exp.Expr, outer: Scope) -> Rows:
        return self.joins.read(node, outer.inner()) if is_from_item(node) else self._derived(node, outer)

    def _derived(self, node: exp.Expr, outer: Scope) -> Rows:
        """A query without what is joined to it."""
        deadline.check()
        self._queries_read += 1
        if self._queries_read > MOST_QUERIES:
            raise TooLargeError(f"a SQL statement may hold at most {MOST_QUERIES:,} queries")
        scope = self.scope_of(node, outer)
        match node:
            case exp.Select():
                return self.select(node, scope, self._from(node, scope))
            case exp.SetOperation():
                rows = self._combined(node, scope)
                return self._finished(node, rows, scope, "this", "expression", "distinct", "by_name")
            case exp.Subquery() | exp.Paren():
                rows = self.read(node.this, scope)
                return self._finished(node, rows, scope, "this", "alias", "joins", "laterals", "pivots")
            case exp.Values():
                return self._finished(node, self._values(node, scope), scope, "expressions", "alias", "joins", "pivots")
            case exp.Pivot() if node.this:
                return pivot_statement(node, self.joins.read(node.this, scope), self.expressions, scope)
            case exp.DML() if returning := node.args.get("returning"):
                rows = self.joins.read(table_in(node.this), scope)
                listed = self._select_list(returning.expressions, scope, rows)
                return rows.behind(node.sql(comments=False)).selecting(listed)
        self.notes.unfollowed[f"{node.key.upper()} is not read as a query"] = None
        tables = (self.joins.read(table, scope.inner()) for table in node.find_all(exp.Table) if is_named(table))
        read = tuple(plan.Subquery(rows.query) for rows in tables)
        return one_row().selecting([Rest(Unknown(node.sql(comments=False), read))])

    def scope_of(self, node: exp.Expr, outer: Scope) -> Scope:
        """A new scope that knows the node's CTEs."""
        scope, clause = outer.inner(), node.args.get("with_")
        if not clause:
            return scope
        scope.ctes = ctes = dict(scope.ctes)
        may_recur = clause.args.get("recursive") or self.dialect in _RECURSIVE_UNASKED
        for cte in clause.expressions:
            if isinstance(cte.this, exp.DML) and node.parent:
                raise NotFollowedError("it changes rows within a query")
            rows = (self._recursive(cte, scope) if may_recur else None) or self.read(cte.this, scope)
            rows = rows.renamed(cte.alias_column_names)
            inside = scope.inner(FromItem((), rows.row))
            others = self.expressions.others(cte, inside, "this", "alias", "materialized")
            others += self.expressions.others(clause, inside, "expressions", "recursive")
            rows = rows.behind("WITH", *others) if others else rows
            kept = cte.args.get("materialized")
            ctes[self._name_of(cte)] = rows if kept is None else rows.afresh(f"materialized {kept}")
            self.notes.ctes.append(rows.plan)
        return scope

    def _name_of(self, cte: exp.CTE) -> str:
        return self.expressions.key(cte.args["alias"].this)

    def _recursive(self, cte: exp.CTE, scope: Scope) -> Rows | None:
        name, body = self._name_of(cte), cte.this.unnest()
        first = body
        while isinstance(first, exp.SetOperation) and any(
            table.name.lower() == name.lower() and not table.db for table in first.find_all(exp.Table)
        ):
            first = first.this
        if first is body:
            return None
        seed, row = self.read(first, scope).renamed(cte.alias_column_names)
        self._recursions += 1
        earlier, result = ([slot.holding(Attribute(slot.name)) for slot in row.slots] for _ in range(2))
        previous = plan.Opaque(f"the rows so far, {self._recursions}", (), _attributes(earlier))
        whole = self.read(cte.this, scope.with_cte(name, Rows(previous, Row(tuple(earlier)))))
        again = plan.Query(whole.plan, tuple(by_place(row, whole.row)))
        recursion = plan.Recursion(plan.Query(seed, row.values), again, previous, _attributes(result))
        return Rows(recursion, Row(tuple(result)))

    def _combined(self, node: exp.SetOperation, scope: Scope) -> Rows:
        """A chain of one operator is one node, however long it is."""
        manner, queries, first = set(left_over(node)) & {"distinct", "by_name"}, [node.expression], node.this
        is_plain = not left_over(node, "this", "expression", *manner, *_OF_ANY_QUERY)
        while is_plain and type(first) is type(node) and set(left_over(first, "this", "expression")) == manner:
            queries.append(first.expression)
            first = first.this
        sides = [self.read(query, scope) for query in (first, *reversed(queries))]
        is_distinct, by_name = "distinct" in manner, "by_name" in manner
        if isinstance(node, exp.Except):
            return stacked("except", sides, by_name=by_name, all=not is_distinct)
        if isinstance(node, exp.Intersect):
            return stacked("intersect", sides, by_name=by_name, all=not is_distinct)
        rows = stacked("union", sides, by_name=by_name, all=True)
        return Rows(plan.Aggregate(rows.plan, rows.row.values, written="UNION"), rows.row) if is_distinct else rows

    def _values(self, node: exp.Values, scope: Scope) -> Rows:
        lists = (enumerate(self.expressions.values(members_of(row), scope), 1) for row in node.expressions)
        rows = [one_row(*(Field(f"col{number}", value) for number, value in each)) for each in lists]
        return stacked("union", rows, by_name=False, all=True)

    def _finished(self, node: exp.Expr, rows: Rows, outer: Scope, *consumed: str) -> Rows:
        """With the clauses that may follow any query."""
        scope = outer.inner(FromItem((), rows.row))
        rows = self._limited(node, self._sorted(node, rows, self._order(node, rows.row, scope)), scope)
        return self._with_other_clauses(node, rows, scope, *consumed)

    def _from(self, node: exp.Expr, scope: Scope) -> Rows:
        clause = node.args.get("from_")
        return self.joins.joined(self.joins.read(clause.this, scope) if clause else one_row(), node, scope)

    def select(self, node: exp.Expr, scope: Scope, rows: Rows) -> Rows:
        """`rows` are those of its FROM clause, whose tables are in scope."""
        if others := left_over(node, *_OF_A_SELECT, *_OF_ANY_QUERY):
            rows = rows.behind(", ".join(others))  # They may apply to the tables, or to the result.
        # A hint or an unused window changes no result, but fails without its columns.
        idle = (column for clause in given(node, "hint", "windows") for column in clause.find_all(exp.Column))
        self.notes.named += (known.value for column in idle for known in scope.row.known(column.name))
        level: AliasRank = "first" if self.dialect == "clickhouse" else "level"
        scope.alias_rank = "last" if self.dialect in _NO_ALIASES_IN_SELECT else level
        listed = Row(tuple(self._select_list(node.expressions, scope, rows)))
        listed = listed.without(each.name for each in node.args["exclude"]) if node.args.get("exclude") else listed
        scope.alias_rank = level if self.dialect in _ALIASES_IN_WHERE else "last"
        rows = self.filtered(node, rows, scope, "prewhere", "where")
        scope.alias_rank = "first"
        order, on = self._order(node, listed, scope), self._distinct_on(node, listed, scope)
        scope.alias_rank = "second"
        having, qualify = self._conditions(node, scope, "having"), self._conditions(node, scope, "qualify")
        rows, after = grouped(node, rows, listed, self.expressions, scope)
        rows = rows.where(map(after, having))
        # Windows are taken before QUALIFY, and so are the values that later clauses share with the select list.
        later = {value: Attribute("") for value in (*qualify, *order, *on)}
        if later or scope.has_aggregates or node.args.get("group") or not listed.is_plain:
            slots = (slot.holding(after(slot.value)) for slot in listed.slots)
            rows = rows.selecting(slots, {name: after(value) for value, name in later.items()}, extends=bool(others))
        else:
            rows = Rows(rows.plan, listed)
        rows = self._sorted(node, rows.where(later[test] for test in qualify), [later[key] for key in order])
        if order and self.notes.has_counter:
            rows = rows.behind("numbered in this order")
        if distinct := node.args.get("distinct"):
            keys = tuple(later[key] for key in on)
            below = rows.behind("DISTINCT ON", marker("keys", *keys)) if keys else rows
            written = self.expressions.written(distinct)
            rows = rows._replace(plan=plan.Aggregate(below.plan, keys or rows.row.values, written=written))
        return self._with_other_clauses(node, self._limited(node, rows, scope), scope, *_OF_A_SELECT)

    def _distinct_on(self, node: exp.Expr, listed: Row, scope: Scope) -> list[Expression]:
        on = node.args["distinct"].args.get("on") if node.args.get("distinct") else None
        return [key_of(key, listed, self.expressions, scope) for key in on.expressions or [on]] if on else []

    def _conditions(self, node: exp.Expr, scope: Scope, *clauses: str) -> list[Expression]:
        return [self.expressions.value(clause.this or clause, scope) for clause in given(node, *clauses)]

    def filtered(self, node: exp.Expr, rows: Rows, scope: Scope, *clauses: str) -> Rows:
        rows = rows.where(self._conditions(node, scope, *clauses))
        return rows.behind("ROWNUM or (+)") if scope.counts_rows else rows

    def _order(self, node: exp.Expr, listed: Row, scope: Scope) -> list[Expression]:
        keys: list[Expression] = []
        for clause in given(node, *_SORTING):
            manner = (Literal(clause.key), *self.expressions.others(clause, scope, "expressions"))
            for key in clause.expressions:
                inner = key.this if isinstance(key, exp.Ordered) else key
                way = self.expressions.others(key, scope, "this") if isinstance(key, exp.Ordered) else ()
                is_output = isinstance(inner, exp.Column) and not inner.table and not is_all(inner)
                found = listed.known(inner.name) if is_output else []
                value = found[0].value if found else key_of(inner, listed, self.expressions, scope)
                keys.append((marker if clause.key == "distribute" else plan.passing)("by", value, *manner, *way))
        return keys

    def _sorted(self, node: exp.Expr, rows: Rows, keys: Sequence[Expression]) -> Rows:
        if not keys:
            return rows
        order = given(node, *_SORTING)[0]
        # All but ORDER BY work on partitions, which an earlier clause may have made.
        sort = plan.Sort(rows.plan, tuple(keys), order.key != "order", written=self.expressions.written(order))
        rows = Rows(sort, rows.row)
        return rows.behind("WITH FILL") if any(key.args.get("with_fill") for key in order.expressions) else rows

    def _limited(self, node: exp.Expr, rows: Rows, scope: Scope) -> Rows:
        limit, offset = node.args.get("limit"), node.args.get("offset")
        if not (limit or offset):
            return rows
        written = " ".join(str(self.expressions.written(each)) for each in (limit, offset) if each)
        count, skipped = (self._amount(each, scope) if each else plan.NULL for each in (limit, offset))
        return rows._replace(plan=plan.Limit(rows.plan, count, skipped, written=written))

    def _amount(self, clause: exp.Expr, scope: Scope) -> Expression:
        """The number of a LIMIT, FETCH or OFFSET, with whatever else it says, such as PERCENT or BY."""
        options = clause.args.get("limit_options")
        plain = () if options and left_over(options, "rows") else ("limit_options",)
        others = self.expressions.others(clause, scope, "expression", "count", "direction", *plain)
        unsaid = exp.Literal.number(1) if isinstance(clause, exp.Fetch) else clause
        value = self.expressions.value(clause.expression or clause.args.get("count") or unsaid, scope)
        return Call("with", (value, *others)) if others else value

    def _with_other_clauses(self, node: exp.Expr, rows: Rows, scope: Scope, *consumed: str) -> Rows:
        if not (roles := left_over(node, *consumed, *_OF_ANY_QUERY)):
            return rows
        arguments = self.expressions.others(node, scope, *consumed, *_OF_ANY_QUERY)
        if set(roles).difference(_CHOOSING, _PACKING):
            arguments += (Unknown("", (rows.row.record,)),)
        elif set(roles).intersection(_PACKING):
            arguments += (marker("", rows.row.record),)
        shown = next((each for each in map(node.args.get, roles) if isinstance(each, exp.Expr)), None)
        return rows.behind(", ".join(roles), *arguments, written=shown and self.expressions.written(shown))

    def _select_list(self, listed: Sequence[exp.Expr], scope: Scope, rows: Rows) -> list[Slot]:
        slots: list[Slot] = []
        for entry in listed:
            for slot in self._entry(entry, scope, rows):
                slots.append(slot if slot.name else replace(slot, name=self._made_up(f"_c{len(slots)}")))
            if isinstance(entry, exp.Alias) and isinstance(slots[-1], Field):
                scope.aliases[name := entry.alias.lower()] = slots[-1]
                is_hiding = scope.row.rests and any(each.name.lower() == name for each in entry.find_all(exp.Column))
                scope.hiding.update([name] if is_hiding else [])
            check_width(slots)
        # ORDER BY also knows a plain column by its output name, whichever tables have that name.
        for slot in slots:
            if isinstance(slot, Field):
                scope.aliases.setdefault(slot.name.lower(), slot)
        return slots

    def _made_up(self, name: str) -> str:
        """Hive's name for a column that has none."""
        self.notes.unnamed.add(name)
        return name

    def _entry(self, entry: exp.Expr, scope: Scope, rows: Rows) -> Sequence[Slot]:
        match entry:
            case exp.Star():
                return self._star(entry, scope.row, scope)
            case exp.Column() if entry.is_star:
                qualifier = [part.name for part in entry.parts[:-1]]
                row = scope.table(qualifier) or self._members(exp.column(*qualifier[::-1]), scope, rows)
                return self._star(entry.this, row, scope)
            case exp.Dot() if entry.is_star:
                return self._star(entry.expression, self._members(entry.this, scope, rows), scope)
            case exp.Columns() | exp.Column() if isinstance(entry, exp.Columns) or self._is_pattern(entry, scope):
                return self._picked(entry, scope) or [Rest(Unknown(entry.sql(), (scope.row.record,)))]
            case exp.Aliases() | exp.QueryTransform():
                labels = entry.aliases if isinstance(entry, exp.Aliases) else entries(entry, "schema")
                value = self.expressions.value(entry.this if isinstance(entry, exp.Aliases) else entry, scope)
                names = [label.name for label in labels] or ["key", "value"]
                return [Field(name, plan.passing(f"part {at}", value)) for at, name in enumerate(names)]
            case exp.Explode() if not isinstance(entry, exp.Posexplode):
                call = self.expressions.value(entry, scope)
                assert isinstance(call, Call)
                element = Call(call.name, call.arguments, ((PICK,),) * len(call.arguments), Trait.SET)
                return [Field(self._made_up("col"), element)]
        return [self.expressions.field(entry, scope)]

    def _members(self, struct: exp.Expr, scope: Scope, rows: Rows) -> Row:
        """What `struct.*` stands for. Only its lineage knows the members of a struct that was built further down."""
        written = self.expressions.written(struct)
        value = Call("members", self.expressions.values([struct], scope), ((PICK,),), written=written)
        (traced,) = Tracer().columns(plan.Query(rows.plan, (value,)))
        names = [name for name, _ in traced.members] or [REST]
        return Row(tuple(Rest(value) if name == REST else Field(name, plan.Member(value, name)) for name in names))

    def _picked(self, entry: exp.Expr, scope: Scope) -> Sequence[Slot]:
        """What `COLUMNS(…)` stands for. Python can take for ever over a pattern that is not a simple one."""
        if isinstance(pattern := entry.this, exp.Star):
            return self._star(pattern, scope.row, scope)
        if scope.row.rests or not pattern.is_string or not _SIMPLE_PATTERN.fullmatch(pattern.name):
            return []
        try:
            return [column for column in scope.row.fields if re.search(pattern.name, column.name[:255])]
        except re.error:
            return []

    def _is_pattern(self, entry: exp.Expr, scope: Scope) -> bool:
        """Hive and Spark can take a quoted name as a regular expression, which picks columns."""
        may_be = self.dialect in HIVE_FAMILY and not scope.knows(entry.name)
        return may_be and any(mark in entry.name for mark in (".+", ".*", ")?"))

    def _star(self, star: exp.Expr, row: Row, scope: Scope) -> Sequence[Slot]:
        """`*`, with EXCEPT, REPLACE and RENAME."""
        if not left_over(star):
            return row.slots
        excepted = given(star, "except_")
        has_members = any(each.text("table") and not scope.table([each.text("table")]) for each in excepted)
        if has_members or left_over(star, "except_", "replace", "rename"):
            return [Rest(Unknown(star.sql(), (row.record,)))]
        self.notes.named += [known.value for each in excepted for known in row.known(each.name)]
        # Of several columns of one name, `EXCEPT (t.a)` takes out only that of its table.
        twins = [each for each in excepted if each.text("table") and len(row.known(each.name)) > 1]
        gone = {self.expressions.value(each, scope) for each in twins}
        kept = Row(tuple(slot for slot in row.slots if slot.value not in gone))
        kept = kept.without(each.name for each in excepted if each not in twins)
        changes = {alias.alias.lower(): alias for alias in given(star, "replace")}
        changes |= {alias.this.name.lower(): alias for alias in given(star, "rename")}
        changed = {name: self.expressions.field(alias, scope) for name, alias in changes.items()}
        result = [
            changed.pop(slot.name.lower(), slot)
            if isinstance(slot, Field)
            else replace(slot, without=slot.without.union(changes))
            for slot in kept.slots
        ]
        return [*result, *changed.values()]


def _attributes(slots: Sequence[Slot]) -> tuple[Attribute, ...]:
    return tuple(slot.value for slot in slots if isinstance(slot.value, Attribute))
