"""The FROM clause: tables, subqueries and table functions, and how they are joined."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace
from sqlglot import exp

from model.datasets.table_names import seemingly_read
from model.errors import TooLargeError
from model.plan import algebra as plan
from model.plan.algebra import PICK, TRANSFORMATION, Call, Expression, Literal, Trait, Unknown, bottom_up, operands
from model.sql.expressions import Expressions
from model.sql.pivots import matched, pivoted
from model.sql.scope import Field, FromItem, Rest, Row, Rows, Scope, Slot, one_row, only
from model.sql.syntax import entries, given, left_over
from model.sql.tables import Tables, is_named, parts_of

MOST_COLUMNS = 20_000

_ONE_COLUMN = (exp.Unnest, exp.GenerateSeries)
_FLATTEN_COLUMNS = ("SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS")
_OF_ANY_ITEM = ("alias", "joins", "laterals", "pivots")
_OF_A_LATERAL = ("this", "alias", "cross_apply", "outer")
_OF_A_JOIN = ("this", "expressions", "on", "using", "side", "kind", "method", "hint", "directed")
# In these, `FROM orders o, o.items` spreads an array of each order.
_NESTED_TABLES = frozenset({"", "bigquery", "hive", "redshift"})
# In these, the name of a table keeps its case even without quotes.
_CASED_TABLES = frozenset({"bigquery", "clickhouse", "mysql"})


class Joins:
    def __init__(
        self, tables: Tables, expressions: Expressions, read_derived: Callable[[exp.Expr, Scope], Rows]
    ) -> None:
        self.tables, self.expressions, self._read_derived = tables, expressions, read_derived
        self.dialect, self._used = expressions.dialect, set[plan.Relation]()

    def read(self, node: exp.Expr, scope: Scope) -> Rows:
        """Brings an item of a FROM clause into scope, with whatever is joined to it."""
        if isinstance(node, exp.Final):
            rows = self.read(node.this, scope).behind("FINAL")
        elif isinstance(node, exp.Subquery) and is_from_item(node.this) and not left_over(node, "this", "joins"):
            rows = self.read(node.this, scope)
        else:
            rows = self._item(node, scope)
        return self.joined(rows, node, scope)

    def joined(self, rows: Rows, node: exp.Expr, scope: Scope) -> Rows:
        """A comma binds less tightly than JOIN, except in the dialects where SQLGlot reads it as CROSS JOIN."""
        beside, finished = scope.row.slots[: len(scope.row.slots) - len(rows.row.slots)], list[Rows]()
        for item in _in_written_order(node):
            if not isinstance(item, exp.Join):
                rows = _product([rows, self.read(item, scope)])
            elif not left_over(item, "this") and not isinstance(item.this, exp.Lateral):
                finished.append(rows)
                rows = self.read(item.this, scope)
            else:
                rows = self._join(item, rows, scope)
            scope.row = Row((*beside, *(slot for each in (*finished, rows) for slot in each.row.slots)))
            check_width(scope.row.slots)
        return _product([*finished, rows])

    def _join(self, join: exp.Join, left: Rows, scope: Scope) -> Rows:
        right = _product([self.read(item, scope) for item in (join.this, *join.expressions)])
        names = [key.name for key in given(join, "using")]
        conditions: list[Expression] = []
        if join.method == "NATURAL":
            names = [column.name for column in left.row.fields if right.row.known(column.name)]
            if left.row.rests or right.row.rests:
                conditions.append(Unknown("NATURAL", (left.row.record, right.row.record)))
        shared = []
        for name in names:
            one, other = _key(name, left.row, scope.tables[0].row), _key(name, right.row, scope.tables[-1].row)
            conditions.append(Call("=", (one.value, other.value), written=f"USING ({name})"))
            both = Field(one.name, Call("coalesce", (one.value, other.value)))
            shared.append(both if join.side == "FULL" else other if join.side == "RIGHT" else one)
        conditions += self.expressions.values(given(join, "on"), scope)
        others = self.expressions.others(join, scope, *_OF_A_JOIN)
        # Where ClickHouse finds no row, it gives zeros and empty texts rather than nulls.
        kind = _kind_of(join) + " and more" * bool(others or (join.side and self.dialect == "clickhouse"))
        joined = plan.Join(left.plan, right.plan, kind, (*conditions, *others), written=f"{kind.upper()} JOIN")
        kept = (right if join.side == "RIGHT" else left).row if join.kind in ("SEMI", "ANTI") else None
        slots = kept.slots if kept else (*shared, *Row(left.row.slots + right.row.slots).without(names).slots)
        rows = Rows(joined, Row(slots))
        return rows.selecting(slots, extends=True) if shared and join.side == "FULL" else rows

    def _item(self, node: exp.Expr, scope: Scope) -> Rows:
        name = (node.alias,) if node.alias else parts_of(node) if is_named(node) else ()
        rows = self._rows(node, scope).renamed(node.alias_column_names)
        if not rows.row.is_plain:
            rows = rows.afresh()  # An outer join must be able to make them null.
        for pivot in given(node, "pivots"):
            rows = pivoted(pivot, rows, self.expressions, scope.inner(FromItem(name, rows.row)))
            rows, name = rows.renamed(pivot.alias_column_names), (pivot.alias,) if pivot.alias else name
        scope.tables.append(FromItem(name, rows.row, parts_of(node) if is_named(node) and not self.dialect else ()))
        scope.row = Row(scope.row.slots + rows.row.slots)
        check_width(scope.row.slots)
        return rows

    def _rows(self, node: exp.Expr, scope: Scope) -> Rows:
        match node:
            case exp.Table() if rows := self._table(node, scope):
                inside = scope.inner(FromItem((node.alias_or_name,), rows.row))
                consumed = ("this", "db", "catalog", *_OF_ANY_ITEM, *(() if _skips_rows(node) else ("hints",)))
                others = self.expressions.others(node, inside, *consumed, "indexed")
                return rows.behind("table", *others, written=self.expressions.written(node)) if others else rows
            case exp.MatchRecognize():
                inside = Scope(scope.outer, scope.ctes)
                return matched(node, self.read(node.this, inside), self.expressions, inside)
            case exp.Alias() | exp.Column():  # ARRAY JOIN
                array = Call("array join", (self.expressions.value(node.unalias(), scope),), ((PICK,),), Trait.SET)
                return one_row().selecting([Field(node.alias_or_name, array)])
            case exp.Subquery() | exp.Values():
                # Unless it is LATERAL, a subquery cannot see the tables beside it. In DuckDB it always is.
                is_lateral = self.dialect == "duckdb" or isinstance(node, exp.Values)
                return self._read_derived(node, scope if is_lateral else Scope(scope.outer, scope.ctes))
            case exp.Lateral(this=exp.Query() | exp.Values()) if not left_over(node, *_OF_A_LATERAL):
                rows = self._read_derived(node.this, scope)
                if node.args.get("outer") or node.args.get("cross_apply") is False:
                    return rows._replace(plan=plan.Join(plan.OneRow(), rows.plan, "left", written="OUTER APPLY"))
                return rows
        return self._generated(node, scope)

    def _table(self, node: exp.Table, scope: Scope) -> Rows | None:
        if not is_named(node):
            return self._files(node)
        parts = parts_of(node)
        array = scope.qualified(parts) if len(parts) == 2 and self.dialect in _NESTED_TABLES else None
        if array and _is_alias(parts[0], node):
            items = Call("items", (array[0].value,), ((PICK,),), Trait.SET)
            return one_row().selecting([Rest(items)])
        held = scope.ctes.get(self.expressions.key(node.this)) if len(parts) == 1 else None
        if held and held.plan not in self._used:  # Only a further use needs attributes of its own.
            self._used.add(held.plan)
            return held
        if not held and (name := self.tables.temporary_name(node)):
            self.tables.unread.discard(name)
            held = self.tables.temporary[name]
        if held:
            return held.afresh()
        if len(parts) == 1 and parts[0].lower() == "dual" and self.dialect in ("oracle", "mysql", "snowflake"):
            return one_row()
        return self.tables.scan(self.tables.table(node), self.spelling(node))

    def spelling(self, table: exp.Expr) -> str:
        """What may make it another table than the one whose name has the same letters."""
        parts = table.parts if isinstance(table, exp.Table) else []
        is_cased = self.dialect in _CASED_TABLES and table.name != table.name.lower()
        return "".join(map(self.expressions.odd_case, parts)) + table.name * is_cased + table.name.partition("$")[2]

    def _files(self, node: exp.Table) -> Rows | None:
        """`FROM 'a.csv'`, `read_csv('a.csv')`, `read_parquet('a.parquet')` or a stage."""
        is_call = isinstance(node.this, exp.ReadCSV | exp.ReadParquet)
        first = next(node.this.iter_expressions(), node) if is_call else node.this
        files = self.tables.files(first) if first else None
        return self.tables.scan(files, node.this.sql()) if files else None

    def _generated(self, node: exp.Expr, scope: Scope) -> Rows:
        """The columns of UNNEST, explode() or another table function, made from its arguments."""
        function = node if isinstance(node, exp.Unnest) else node.args.get("this") or node
        names, alias = node.alias_column_names, node.args.get("alias")
        arguments = function.expressions if isinstance(function, exp.Unnest) else [function]
        if type(function) is exp.Explode and len(names) == 1:
            arguments = [function.this]
        arguments = [each.this or each for each in given(node, "rows_from")] or arguments
        values = [_once(self.expressions.value(argument, scope)) for argument in arguments]
        called = arguments if node.args.get("rows_from") else [function]
        unknown = next((each for each in called if isinstance(each, exp.Anonymous | exp.Var | exp.Dot)), None)
        if unknown and not _is_made_of_columns(function, values):
            self.expressions.notes.unfollowed[f"what {unknown.name[:60]} reads is not known"] = None
            values = [Unknown("rows", (Literal(function.sql()), *values, *self._named_in(function, scope)))]
        # As with `json_to_record`, a list with types says which members are read, and as what.
        declared = [Literal(column.sql().lower()) for column in alias.find_all(exp.ColumnDef)] if alias else []
        others = self.expressions.others(node, scope, *_OF_ANY_ITEM, "this", "expressions", "view", "rows_from")
        others += self.expressions.others(function, scope, "this") if arguments[0] is function.this else ()
        head = f"{type(function).__name__} of {len(names)}"
        rows = Call(
            head, (*values, *map(_once, others), *declared), traits=Trait.SET, written=self.expressions.written(node)
        )
        return one_row().selecting(self._columns_of(node, function, values, rows), {plan.Attribute(""): rows})

    def _named_in(self, function: exp.Expr, scope: Scope) -> Iterator[Expression]:
        """The CTEs and known tables that a table function's arguments name, in texts too."""
        texts = [each.name for each in function.find_all(exp.Literal) if each.is_string]
        names = [tuple(part.name for part in column.parts) for column in function.find_all(exp.Column)]
        names += (parts for text in texts for parts in sorted(seemingly_read(text if " " in text else f"from {text}")))
        for parts in (parts for parts in dict.fromkeys(names) if all(parts) and len(parts) < 4):
            table = exp.Table(**dict(zip(("this", "db", "catalog"), map(exp.to_identifier, parts[::-1]), strict=False)))
            is_local = parts[0].lower() in map(str.lower, scope.ctes) or self.tables.temporary_name(table)
            if not scope.knows(parts[-1]) and (is_local or self.tables.named(parts).columns):
                yield plan.Subquery(self.read(table, scope.inner()).query)

    def _columns_of(
        self, node: exp.Expr, function: exp.Expr, values: Sequence[Expression], rows: Call
    ) -> Iterator[Slot]:
        names = node.alias_column_names
        step = PICK if len(names) <= len(values) else TRANSFORMATION

        def made(place: object, *sources: Expression) -> Call:
            return Call(f"part {place}", (rows, *sources), ((), *[(step,)] * len(sources)))

        if not names and isinstance(function, exp.Explode) and self.dialect == "snowflake":
            names = list(_FLATTEN_COLUMNS)
        if not names and node.alias and self.dialect in ("postgres", "redshift") and isinstance(function, _ONE_COLUMN):
            names = [node.alias]
        ordinal = function.args.get("offset")
        paired = len(names) - (ordinal is True or bool(node.args.get("ordinality")))
        for at, name in enumerate(names):
            yield Field(name, made(at, *(values[at : at + 1] if at < paired == len(values) else values)))
        if not names:
            yield Rest(made("*", *values))
        if isinstance(ordinal, exp.Identifier):
            yield Field(ordinal.name, made("position", *values))


def _is_made_of_columns(function: exp.Expr, values: Sequence[Expression]) -> bool:
    """Otherwise it may read any table."""
    leaves = [each for each in bottom_up(values, operands) if not isinstance(each, Call | Literal)]
    has_query = any(seemingly_read(each.name) for each in function.find_all(exp.Literal) if each.is_string)
    is_unplaced = any(isinstance(each, Unknown) and not each.arguments for each in leaves)
    return bool(leaves) and not (has_query or is_unplaced)


def is_from_item(node: exp.Expr) -> bool:
    """Whether parentheses around this hold tables and joins, as in `((a JOIN b ON …) JOIN c ON …)`, and no query."""
    while isinstance(node, exp.Subquery) and not (node.alias or node.args.get("joins")):
        node = node.this
    return isinstance(node, exp.Table | exp.Subquery)


def check_width(slots: Sequence[Slot]) -> None:
    if len(slots) > MOST_COLUMNS:
        raise TooLargeError(f"a SQL query may have at most {MOST_COLUMNS:,} columns")


def _product(sides: Sequence[Rows]) -> Rows:
    rows = sides[0]
    for side in sides[1:]:
        rows = Rows(plan.Join(rows.plan, side.plan), Row(rows.row.slots + side.row.slots))
    return rows


def _key(name: str, side: Row, first: Row) -> Field:
    """A column of USING. If no table on its side is known to have it, the first must."""
    return only(side.candidates(name)) or first.column(name)


def _kind_of(join: exp.Join) -> str:
    unsaid = ("", "CROSS", "INNER", "NATURAL", "OUTER")
    kind = " ".join(word for word in (join.method, join.side, join.kind) if word not in unsaid).lower() or "inner"
    return {"left semi": "semi", "left anti": "anti", "straight_join": "inner"}.get(kind, kind)


def _is_alias(name: str, node: exp.Expr) -> bool:
    return any(alias.name.lower() == name.lower() for alias in node.root().find_all(exp.TableAlias))


def _skips_rows(table: exp.Table) -> bool:
    return any(word.name.upper() == "READPAST" for word in entries(table, "hints"))


def _once(value: Expression) -> Expression:
    """A function in FROM makes its rows as the table, and not again as an argument."""
    return replace(value, traits=Trait.NONE) if isinstance(value, Call) and Trait.SET in value.traits else value


def _in_written_order(node: exp.Expr) -> list[exp.Expr]:
    """The tree keeps joins and lateral views apart, but each may use whichever were written before it."""
    joins, laterals = given(node, "joins"), given(node, "laterals")
    return sorted([*joins, *laterals], key=_position) if joins and laterals else joins or laterals


def _position(node: exp.Expr) -> int:
    return next((int(name.meta["start"]) for name in node.find_all(exp.Identifier) if "start" in name.meta), 0)
