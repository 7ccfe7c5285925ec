"""Reads a query into the relation that it yields."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from model import deadline
from model.errors import TooLargeError
from model.sql.blocks import Surroundings
from model.sql.expressions import Expressions
from model.sql.pivots import pivot_statement, pivoted
from model.sql.relations import (
    AMBIGUOUS,
    FILTER,
    GROUP_BY,
    JOIN,
    LITERAL,
    PICK,
    REPEAT,
    SORT,
    TRANSFORMATION,
    UNPLACED,
    Field,
    Relation,
    Rest,
    Slot,
    Step,
    all_of,
    blend,
    only,
    stacked,
    without,
)
from model.sql.rewriting import HIVE_FAMILY
from model.sql.scope import Scope, Source
from model.sql.tables import Tables, at_location, parts_of

# A few lines of nested `*` or recursion can ask for any amount of work.
MOST_COLUMNS = 20_000
MOST_QUERIES = 20_000

_NO_ALIASES_IN_SELECT = frozenset(
    {
        "athena",
        "bigquery",
        "fabric",
        "hive",
        "mysql",
        "oracle",
        "postgres",
        "presto",
        "spark2",
        "sqlite",
        "trino",
        "tsql",
    }
)
_ALIASES_IN_WHERE = frozenset({"clickhouse", "duckdb", "redshift", "snowflake", "sqlite", "teradata"})
RECURSIVE_UNASKED = frozenset({"fabric", "oracle", "snowflake", "sqlite", "tsql"})
_ONE_COLUMN = (exp.Unnest, exp.GenerateSeries)
_GENERATORS = (exp.Explode, exp.ExplodingGenerateSeries, exp.Inline)
_FLATTEN_COLUMNS = ("SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS")
# Words, classes, one group of alternatives, and at most two repetitions, neither of them of the group.
_SIMPLE_PATTERN = re.compile(
    r"(?!.*\(.*\()(?!.*\)[*+?])(?:[\w ^$.|()\[\]\\-]{0,500}+[*+?]){0,2}[\w ^$.|()\[\]\\-]{0,500}"
)


class Queries:
    """Reads the queries of one statement."""

    def __init__(self, tables: Tables, dialect: str, surroundings: Surroundings) -> None:
        self.tables = tables
        self.dialect = dialect
        self.expressions = Expressions(dialect, surroundings, self.read)
        # Why the statement is only partly understood, in order and once each.
        self.unfollowed = self.expressions.unfollowed
        self._queries_read = 0
        self._tables_read: set[int] = set()

    def note_unread(self, tree: exp.Expr) -> None:
        """A table inside a clause that has no rule here must not be lost in silence."""
        nodes = tree.bfs(prune=lambda node: isinstance(node, exp.Column))
        for table in (node for node in nodes if isinstance(node, exp.Table)):
            if id(table) not in self._tables_read and is_named(table) and table.find_ancestor(exp.From, exp.Join):
                self.unfollowed[f"the use of {table.name[:60]} is not understood"] = None

    def read(self, node: exp.Expr, outer: Scope) -> Relation:
        deadline.check()
        self._queries_read += 1
        if self._queries_read > MOST_QUERIES:
            raise TooLargeError(f"a SQL statement may hold at most {MOST_QUERIES:,} queries")
        scope = self.scope_of(node, outer)
        if isinstance(node, exp.Select):
            return self.select(node, scope)
        if isinstance(node, exp.SetOperation):
            return self._sorted(node, self._combined(node, scope), scope)
        if is_from_item(node):
            self.add_table(node, scope)
            return scope.result(scope.row.slots)
        if isinstance(node, exp.Subquery | exp.Paren):
            return self._sorted(node, self.read(node.this, scope), scope)
        if isinstance(node, exp.Values):
            return self._values(node, scope)
        if isinstance(node, exp.Pivot) and node.this:
            self.add_table(node.this, scope)
            return pivot_statement(node, self.expressions, scope)
        if isinstance(node, exp.DML) and (returning := node.args.get("returning")):
            self.add_table(node.this.this if isinstance(node.this, exp.Schema) else node.this, scope)
            return scope.result(self._select_list(returning.expressions, scope))
        self.unfollowed[f"{node.key.upper()} is not read as a query"] = None
        return Relation((Rest(besides=AMBIGUOUS),))

    def scope_of(self, node: exp.Expr, outer: Scope | None) -> Scope:
        """A new scope that knows the node's CTEs."""
        scope = Scope(outer)
        clause = node.args.get("with_")
        for cte in clause.expressions if clause else ():
            may_recur = (clause and clause.args.get("recursive")) or self.dialect in RECURSIVE_UNASKED
            scope.ctes[cte.alias.lower()] = self._cte(cte, scope, bool(may_recur))
        return scope

    def _cte(self, cte: exp.CTE, scope: Scope, may_recur: bool) -> Relation:
        name, body = cte.alias.lower(), cte.this.unnest()

        def recurs(query: exp.Expr) -> bool:
            return any(table.name.lower() == name and not table.db for table in query.find_all(exp.Table))

        anchor = body
        while may_recur and isinstance(anchor, exp.SetOperation) and recurs(anchor):
            anchor = anchor.this
        rows = self.read(anchor, scope).renamed(cte.alias_column_names)
        # Each round lets values move one column further, until no new path turns up.
        for _ in range(0 if anchor is body else len(rows.slots) + 3):
            earlier, rows = rows, self.read(body, Scope(scope, {**scope.ctes, name: rows}))
            rows = rows.renamed(cte.alias_column_names)
            if rows == earlier:
                break
        return rows

    def _combined(self, node: exp.SetOperation, scope: Scope) -> Relation:
        operations = [node]
        while isinstance(operations[-1].this, exp.SetOperation) and not operations[-1].this.args.get("with_"):
            operations.append(operations[-1].this)
        rows = self.read(operations[-1].this, scope)
        # Only UNION ALL keeps a row whatever its values are.
        compared = {GROUP_BY: LITERAL, FILTER: LITERAL}
        for operation in reversed(operations):
            other = self.read(operation.expression, scope)
            both = stacked(rows, other, bool(operation.args.get("by_name")))
            if not isinstance(operation, exp.Union) or operation.args.get("distinct"):
                step = GROUP_BY if isinstance(operation, exp.Union) else FILTER
                compared[step] = blend([compared[step], all_of((*rows.slots, *other.slots))])
            rows = both.with_slots(rows.slots) if isinstance(operation, exp.Except) else both
        influence = rows.influence.union(*(values.as_influence(step) for step, values in compared.items()))
        return Relation(rows.slots, influence, rows.sources)

    def _sorted(self, node: exp.Expr, rows: Relation, outer: Scope) -> Relation:
        scope = Scope(outer)
        scope.add(Source((), rows))
        self._order(node, rows.slots, scope)
        return scope.result(rows.slots)

    def _values(self, node: exp.Values, scope: Scope) -> Relation:
        rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
        values = [
            blend(self.expressions.value(cell, scope) for cell in cells if not isinstance(cell, exp.Literal))
            for cells in zip(*rows, strict=False)
        ]
        return scope.result([Field(f"col{number}", value) for number, value in enumerate(values, 1)])

    def select(self, node: exp.Expr, scope: Scope) -> Relation:
        if clause := node.args.get("from_"):
            self.add_table(clause.this, scope)
        self.add_joins(node, scope)
        scope.alias_rank = "last" if self.dialect in _NO_ALIASES_IN_SELECT else "level"
        slots = self._select_list(node.expressions, scope)
        scope.alias_rank = "level" if self.dialect in _ALIASES_IN_WHERE else "last"
        self.filter(node, scope, "prewhere", "where", "connect")
        scope.alias_rank = "second"
        if group := node.args.get("group"):
            self._group(group, node, slots, scope)
        self.filter(node, scope, "having", "qualify")
        scope.alias_rank = "first"
        if (distinct := node.args.get("distinct")) and (keys := distinct.args.get("on")):
            self._keys(keys.expressions, slots, scope, GROUP_BY)
        elif distinct:
            scope.influence |= all_of(slots).as_influence(GROUP_BY)
        self._order(node, slots, scope)
        return scope.result(slots)

    def filter(self, node: exp.Expr, scope: Scope, *clauses: str) -> None:
        for clause in filter(None, map(node.args.get, clauses)):
            self.expressions.influence(clause.args.get("this") or clause, scope, FILTER)

    def _group(self, group: exp.Expr, select: exp.Expr, slots: Sequence[Slot], scope: Scope) -> None:
        keys = list(group.iter_expressions())
        if group.args.get("all") and not keys:
            keys = [entry.unalias() for entry in select.expressions if not entry.find(exp.AggFunc, exp.Window)]
            keys = [key for key in keys if not key.is_int]
        self._keys(keys, slots, scope, GROUP_BY)

    def _order(self, node: exp.Expr, slots: Sequence[Slot], scope: Scope) -> None:
        for clause in filter(None, map(node.args.get, ("order", "sort", "cluster"))):
            keys = [key.this if isinstance(key, exp.Ordered) else key for key in clause.expressions]
            self._keys(keys, slots, scope, SORT)

    def _keys(self, keys: Sequence[exp.Expr], slots: Sequence[Slot], scope: Scope, step: Step) -> None:
        """Keys are expressions, or positions in the select list."""
        for key in keys:
            if is_all(key):
                scope.influence |= all_of(slots).as_influence(step)
            elif not key.is_int:
                self.expressions.influence(key, scope, step)
            elif leading := slots[: max(0, key.to_py())]:
                is_placed = all(isinstance(slot, Field) for slot in leading)
                scope.influence |= (all_of(leading[-1:]) if is_placed else AMBIGUOUS).as_influence(step)

    def _select_list(self, entries: Sequence[exp.Expr], scope: Scope) -> list[Slot]:
        slots: list[Slot] = []
        for entry in entries:
            for slot in self._entry(entry, scope):
                slots.append(
                    Field(f"_c{len(slots)}", slot.value) if isinstance(slot, Field) and not slot.name else slot
                )
            if isinstance(entry, exp.Alias) and isinstance(slots[-1], Field):
                scope.aliases[entry.alias.lower()] = slots[-1]
            for generator in entry.find_all(*_GENERATORS):
                if generator.parent_select is entry.parent:
                    self.expressions.influence(generator, scope, REPEAT)
            _check_width(slots)
        # ORDER BY also knows a plain column by its output name, whichever tables have that name.
        for slot in slots:
            if isinstance(slot, Field):
                scope.aliases.setdefault(slot.name.lower(), slot)
        return slots

    def _entry(self, entry: exp.Expr, scope: Scope) -> Sequence[Slot]:
        if isinstance(entry, exp.Star):
            return self._star(entry, scope.row.slots, scope)
        if isinstance(entry, exp.Column) and entry.is_star:
            qualifier = [part.name for part in entry.parts[:-1]]
            if table := scope.table(qualifier):
                return self._star(entry.this, table.slots, scope)
            return self._star(entry.this, self.expressions.members(exp.column(*qualifier[::-1]), scope), scope)
        if isinstance(entry, exp.Dot) and entry.is_star:
            return self._star(entry.expression, self.expressions.members(entry.this, scope), scope)
        if isinstance(entry, exp.Columns) or self._is_pattern(entry, scope):
            return self._picked(entry.this, scope) or [Rest(besides=AMBIGUOUS)]
        if isinstance(entry, exp.Aliases):
            value = self.expressions.value(entry.this, scope)
            return [Field(alias.name, value) for alias in entry.aliases]
        if isinstance(entry, exp.QueryTransform):
            schema = entry.args.get("schema")
            names = [column.name for column in schema.expressions] if schema else ["key", "value"]
            value = self.expressions.value(entry, scope)
            return [Field(name, value) for name in names]
        if isinstance(entry, exp.Explode) and not isinstance(entry, exp.Posexplode):
            return [Field("col", self.expressions.value(entry.this, scope, PICK))]
        return [self.expressions.field(entry, scope)]

    def _picked(self, pattern: exp.Expr, scope: Scope) -> Sequence[Slot]:
        """What `COLUMNS(…)` stands for. Python can take for ever over a pattern that is not a simple one."""
        if isinstance(pattern, exp.Star):
            return self._star(pattern, scope.row.slots, scope)
        if scope.row.rests or not pattern.is_string or not _SIMPLE_PATTERN.fullmatch(pattern.name):
            return []
        try:
            return [column for column in scope.row.fields if re.search(pattern.name, column.name[:255])]
        except re.error:
            return []

    def _is_pattern(self, entry: exp.Expr, scope: Scope) -> bool:
        """Hive and Spark can take a quoted name as a regular expression, which picks columns."""
        may_be = self.dialect in HIVE_FAMILY and isinstance(entry, exp.Column) and not scope.knows(entry.name)
        return may_be and any(mark in entry.name for mark in (".+", ".*", ")?"))

    def _star(self, star: exp.Expr, slots: Sequence[Slot], scope: Scope) -> list[Slot]:
        """`*`, with EXCEPT, REPLACE and RENAME."""
        if star.args.get("ilike"):
            return [Rest(besides=AMBIGUOUS)]
        slots = without(slots, [column.name for column in star.args.get("except_") or ()])
        changes = {alias.alias.lower(): alias for alias in star.args.get("replace") or ()}
        changes |= {alias.this.name.lower(): alias for alias in star.args.get("rename") or ()}
        changed = {name: self.expressions.field(alias, scope) for name, alias in changes.items()}
        result = [
            changed.pop(slot.name.lower(), slot) if isinstance(slot, Field) else without([slot], changes)[0]
            for slot in slots
        ]
        return [*result, *changed.values()]

    def add_table(self, node: exp.Expr, scope: Scope) -> None:
        """Brings an item of a FROM clause into scope, with whatever is joined to it."""
        is_bracketed = isinstance(node, exp.Subquery) and is_from_item(node.this) and not node.alias
        if is_bracketed or isinstance(node, exp.Final):
            self.add_table(node.this, scope)
        else:
            scope.add(self._source(node, scope))
        self.add_joins(node, scope)
        _check_width(scope.row.slots)

    def add_joins(self, node: exp.Expr, scope: Scope) -> None:
        for item in in_written_order(node):
            if isinstance(item, exp.Join):
                self._join(item, scope)
            else:
                self.add_table(item, scope)

    def _join(self, join: exp.Join, scope: Scope) -> None:
        left = scope.row
        for item in (join.this, *join.expressions):
            self.add_table(item, scope)
        right = Relation(scope.row.slots[len(left.slots) :])
        names = [key.name for key in join.args.get("using") or ()]
        if join.method == "NATURAL":
            names = [column.name for column in left.fields if right.known(column.name)]
            scope.influence |= {UNPLACED} if left.rests or right.rests else set()
        shared = [self._shared(name, left, right, join, scope) for name in names]
        scope.row = Relation((*shared, *without(scope.row.slots, names))) if shared else scope.row
        for condition in filter(None, map(join.args.get, ("on", "match_condition"))):
            self.expressions.influence(condition, scope, JOIN)
        if join.kind in ("SEMI", "ANTI"):
            scope.row = left

    def _shared(self, name: str, left: Relation, right: Relation, join: exp.Join, scope: Scope) -> Field:
        """The one column that USING makes of two."""
        first, second = (
            only(side.known(name) or side.possible(name)) or table.relation.column(name)
            for side, table in ((left, scope.tables[0]), (right, scope.tables[-1]))
        )
        scope.influence |= blend([first.value, second.value]).as_influence(JOIN, f"USING ({name})")
        if join.side == "FULL":
            return Field(first.name, blend([first.value, second.value]).through(TRANSFORMATION))
        return second if join.side == "RIGHT" else first

    def _source(self, node: exp.Expr, scope: Scope) -> Source:
        name = (node.alias,) if node.alias else parts_of(node) if is_named(node) else ()
        rows = self._rows(node, scope).renamed(node.alias_column_names)
        source = Source(name, rows, parts_of(node) if is_named(node) and not self.dialect else ())
        if isinstance(ordinal := _generator(node).args.get("offset"), exp.Identifier):
            position = Field(ordinal.name, all_of(source.relation.slots))
            source = Source(name, source.relation.with_slots([*source.relation.slots, position]))
        for pivot in node.args.get("pivots") or ():
            rows = pivoted(source, pivot, self.expressions, scope).renamed(pivot.alias_column_names)
            source = Source((pivot.alias,) if pivot.alias else source.name, rows)
        return source

    def _rows(self, node: exp.Expr, scope: Scope) -> Relation:
        if is_named(node):
            return self._named(node, scope)
        if isinstance(node, exp.Table) and (path := _path_of(node.this)):
            return Relation.of_table(at_location(path))
        if isinstance(node, exp.MatchRecognize):
            return self._matched(node, scope)
        if isinstance(node, exp.Alias | exp.Column):  # ARRAY JOIN
            value = self.expressions.value(node.unalias(), scope, PICK)
            return Relation((Field(node.alias_or_name, value),), value.as_influence(REPEAT))
        if isinstance(node, exp.Subquery | exp.Values):
            return self.read(node, scope) if isinstance(node, exp.Values) else self._derived(node, scope)
        if isinstance(node.this, exp.Query | exp.Values):
            return self.read(node.this, scope)
        slots = tuple(self._generated(node, scope))
        return Relation(slots, all_of(slots).as_influence(REPEAT))

    def _matched(self, node: exp.Expr, outer: Scope) -> Relation:
        """MATCH_RECOGNIZE, in which each variable of the pattern is a name for the table."""
        scope, definitions = Scope(outer.outer, outer.ctes), node.args.get("define") or ()
        self.add_table(node.this, scope)
        scope.tables += [Source((definition.alias,), scope.row) for definition in definitions]
        for definition in definitions:
            self.expressions.influence(definition.this, scope, FILTER)
        measures = [self.expressions.field(measure.this, scope) for measure in node.args.get("measures") or ()]
        if "ALL" in node.text("rows").upper():
            return scope.result([*scope.row.slots, *measures])
        return scope.result(
            [*(self.expressions.field(key, scope) for key in node.args.get("partition_by") or ()), *measures]
        )

    def _derived(self, subquery: exp.Expr, scope: Scope) -> Relation:
        # Unless it is LATERAL, a subquery cannot see the tables beside it.
        inner = self.scope_of(subquery, Scope(scope.outer, scope.ctes))
        return self._sorted(subquery, self.read(subquery.this, inner), inner)

    def _named(self, table: exp.Expr, scope: Scope) -> Relation:
        self._tables_read.add(id(table))
        parts = parts_of(table)
        if len(parts) == 1 and parts[0].lower() in scope.ctes:
            return scope.ctes[parts[0].lower()]
        if name := self.tables.temporary_name(table):
            return self.tables.temporary[name]
        if len(parts) == 1 and parts[0].lower() == "dual" and self.dialect in ("oracle", "mysql", "snowflake"):
            return Relation()
        return Relation.of_table(self.tables.table(table))

    def _generated(self, node: exp.Expr, scope: Scope) -> Iterator[Slot]:
        """The columns of UNNEST, explode() or another table function, made from its arguments."""
        function, names = _generator(node), node.alias_column_names
        arguments = function.expressions if isinstance(function, exp.Unnest) else [function]
        if type(function) is exp.Explode and len(names) == 1:
            arguments = [function.this]
        step = PICK if len(names) <= len(arguments) else TRANSFORMATION
        values = [self.expressions.value(argument, scope, step) for argument in arguments]
        if isinstance(function, exp.Anonymous | exp.Var | exp.Dot) and not values[0].traces:
            # One that is given no column has its rows from somewhere else.
            self.unfollowed[f"what {function.name[:60]} reads is not known"] = None
            values = [AMBIGUOUS]
        if not names and isinstance(function, exp.Explode):
            names = list(_FLATTEN_COLUMNS) if self.dialect == "snowflake" else []
        if not names and node.alias and self.dialect in ("postgres", "redshift") and isinstance(function, _ONE_COLUMN):
            names = [node.alias]
        yield from map(Field, names, values if len(values) == len(names) else [blend(values)] * len(names))
        if not names:
            yield Rest(besides=blend(values))


def is_from_item(node: exp.Expr) -> bool:
    """Whether parentheses around this hold tables and joins, as in `((a JOIN b ON …) JOIN c ON …)`, and no query."""
    while isinstance(node, exp.Subquery) and not (node.alias or node.args.get("joins")):
        node = node.this
    return isinstance(node, exp.Table | exp.Subquery)


def in_written_order(node: exp.Expr) -> list[exp.Expr]:
    """The tree keeps joins and lateral views apart, but each may use whichever were written before it."""
    return sorted([*(node.args.get("joins") or ()), *(node.args.get("laterals") or ())], key=_position)


def _position(node: exp.Expr) -> int:
    return next((int(name.meta["start"]) for name in node.find_all(exp.Identifier) if "start" in name.meta), 0)


def is_all(key: exp.Expr) -> bool:
    """As in `ORDER BY ALL`."""
    return isinstance(key, exp.Var) and key.name.upper() == "ALL"


def is_named(node: exp.Expr) -> bool:
    return isinstance(node, exp.Table) and isinstance(
        node.this, exp.Identifier | exp.Parameter | exp.Placeholder | exp.Dot
    )


def _path_of(node: exp.Expr) -> str | None:
    """`FROM 'a.csv'`, `read_csv('a.csv')` or `read_parquet('a.parquet')`."""
    first = next(node.iter_expressions(), node) if isinstance(node, exp.ReadCSV | exp.ReadParquet) else node
    return first.name if first.is_string else None


def _generator(node: exp.Expr) -> exp.Expr:
    function: exp.Expr = node if isinstance(node, exp.Unnest) else node.args.get("this") or node
    return function


def _check_width(slots: Sequence[Slot]) -> None:
    if len(slots) > MOST_COLUMNS:
        raise TooLargeError(f"a SQL query may have at most {MOST_COLUMNS:,} columns")
