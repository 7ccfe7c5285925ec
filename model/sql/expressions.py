"""From an expression's syntax tree to the plan's. A node without a rule becomes a call with all its arguments."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace
from sqlglot import Generator, exp
from sqlglot.helper import ensure_list

from model.plan import algebra as plan
from model.plan.algebra import CONDITIONAL, NULL, PICK, WINDOW, Call, Expression, Literal, Trait, Unknown, passing
from model.sql import functions, spelling
from model.sql.functions import steps_of
from model.sql.lexing import UNFILLED, engine
from model.sql.parsing import Parsed
from model.sql.scope import Field, Rest, Row, Rows, Scope, Slot
from model.sql.syntax import AROUND_A_CALL, entries, given, left_over

LONGEST_EXPRESSION = 1000
QUOTES_KEEP_CASE = frozenset({"clickhouse", "oracle", "postgres", "snowflake"})

_UNFILLED = re.compile(f"{UNFILLED}+")
_NUMBER = re.compile(r"-?\d{1,18}(\.\d{1,9})?")
# Names that parse as columns in some dialects, and are none.
_NO_COLUMNS = frozenset(
    {"_table_suffix", "connect_by_isleaf", "current_user", "default", "rownum", "session_user", "sysdate"}
    | {"systimestamp", "block__offset__inside__file", "grouping__id", "input__file__name", "row__id"}
)
# In these, `a.b` is never the member `b` of a column `a`.
_NO_DOTTED_MEMBERS = frozenset({"fabric", "mysql", "oracle", "postgres", "snowflake", "sqlite", "teradata", "tsql"})
_RESERVES_USER = frozenset({"oracle", "postgres", "redshift", "tsql"})
_ROWS_ARE_VALUES = frozenset({"bigquery", "duckdb", "postgres"})
_PLUS_JOINS_TEXTS = frozenset({"", "fabric", "redshift", "tsql"})
# In these, every comparison with NaN is false.
_UNORDERED_NAN = frozenset({"athena", "bigquery", "clickhouse", "presto", "trino"})
_OPERATORS: dict[type[exp.Expr], str] = {
    exp.EQ: "=", exp.NullSafeEQ: "same", exp.LT: "<", exp.LTE: "<=", exp.Add: "+", exp.Sub: "-", exp.Mul: "*",
    exp.Not: "not", exp.Coalesce: "coalesce", exp.Filter: "filter", exp.Distinct: "distinct", exp.Cast: "cast",
    exp.Avg: "avg", exp.Count: "count", exp.Max: "max", exp.Min: "min", exp.Sum: "sum", exp.Grouping: "grouping",
    exp.RowNumber: "row_number",
}  # fmt: skip
# ClickHouse's give 0 where others give null. SQLite's go by the collation and the type of their left side.
_UNLIKE_THE_PLANS: dict[str, tuple[type[exp.Expr], ...]] = {
    "clickhouse": (exp.Avg, exp.Filter, exp.In, exp.Max, exp.Min, exp.Sum),
    "sqlite": (exp.In,),
}
_ONE_ARGUMENT = frozenset({"avg", "count", "distinct", "max", "min", "sum"})
_MIRRORED: dict[type[exp.Expr], str] = {exp.GT: "<", exp.GTE: "<="}
_NEGATED: dict[type[exp.Expr], str] = {exp.NEQ: "=", exp.NullSafeNEQ: "same"}
_PRINTED_AS_THEY_ARE = frozenset(
    {exp.Add, exp.And, exp.Coalesce, exp.Column, exp.EQ, exp.Identifier, exp.Literal, exp.Mul, exp.Sub, exp.Sum}
)
_FOLDS: dict[str, Callable[[str], str]] = {"LOWERCASE": str.lower, "UPPERCASE": str.upper}
# The texts in these are keywords or names, whose case does not count.
_CASELESS = (exp.Anonymous, exp.AnonymousAggFunc, exp.Window, exp.WindowSpec)


@dataclass(eq=False)
class Written:
    """A piece of SQL, which is printed only if somebody will read it."""

    node: exp.Expr
    generator: Generator

    @cached_property
    def _text(self) -> str:
        text = _UNFILLED.sub("?", self.generator.generate(self.node, copy=not _is_simple(self.node))).strip()
        return text if len(text) <= LONGEST_EXPRESSION else text[: LONGEST_EXPRESSION - 1] + "…"

    def __str__(self) -> str:
        return self._text


@dataclass
class Notes:
    """What the reading of one statement finds besides its plan."""

    # Why it is only partly understood, in order and once each.
    unfollowed: dict[str, None] = field(default_factory=dict)
    # The columns that it names and its CTEs, even where nothing builds on them.
    named: list[Expression] = field(default_factory=list)
    ctes: list[plan.Relation] = field(default_factory=list)
    # The aliases of NULL in lower case, and the names made up for columns that have none.
    nulls: set[str] = field(default_factory=set)
    unnamed: set[str] = field(default_factory=set)
    has_variables: bool = False
    calls_unknown: bool = False
    has_counter: bool = False


class Expressions:
    def __init__(self, parsed: Parsed, read_query: Callable[[exp.Expr, Scope], Rows]) -> None:
        self.parsed, self.dialect, self.notes = parsed, parsed.source.dialect, Notes()
        self._read_query, grammar = read_query, engine(self.dialect)
        self._fold = _FOLDS.get(grammar.normalization_strategy.name, str)
        self._quoted = parsed.source.quoted if self.dialect in QUOTES_KEEP_CASE else ()
        self._generator = grammar.generator(comments=False)

    def written(self, node: exp.Expr) -> Written:
        return Written(node, self._generator)

    def spelled(self, name: exp.Expr) -> str:
        """As the database stores it."""
        return name.name if name.args.get("quoted") else self._fold(name.name)

    def key(self, name: exp.Expr) -> str:
        """Two are the same just if the names mean the same."""
        return self.spelled(name) if self.dialect in QUOTES_KEEP_CASE else name.name.lower()

    def _as_meant(self, name: exp.Expr) -> str:
        """As it is written, unless that could be taken for another name of the statement."""
        return self.spelled(name) if (written := name.name) in self._quoted else written

    def odd_case(self, name: exp.Expr) -> str:
        """A name that, as `"Trips"` in Postgres, is another one than the same letters without quotes."""
        is_odd = name.args.get("quoted") and name.name != self._fold(name.name)
        return name.name if is_odd else ""

    def field(self, node: exp.Expr, scope: Scope) -> Field:
        """An entry of a select list. Its name is empty if it has none."""
        inner, label = (node.this, node.args.get("alias")) if isinstance(node, exp.Alias) else (node, None)
        while isinstance(inner, exp.Paren):
            inner = inner.this
        if isinstance(inner, exp.Column) and not inner.is_star:
            found, label = self._column(inner, scope), label or inner.this
        else:
            found = Field(inner.output_name if isinstance(inner, exp.Cast | exp.Dot) else "", self.value(inner, scope))
        if label and isinstance(inner.this if isinstance(inner, exp.Cast) else inner, exp.Null):
            self.notes.nulls.add(label.name.lower())
        if label and spelling.is_suffix(label, self.parsed.source):
            found = found.holding(passing(f"suffix {label.name.lower()}", found.value))
        spelled = self.spelled(label) if isinstance(label, exp.Identifier) else None
        return Field(node.alias or found.name, found.value, spelled)

    def value(self, node: exp.Expr, scope: Scope) -> Expression:
        while isinstance(node, exp.Paren):
            node = node.this
        if type(node) is exp.Column and not node.is_star:
            return self._column(node, scope).value
        return self._name(node, scope) or self._constant(node) or self._compound(node, scope) or self._call(node, scope)

    def values(self, nodes: Iterable[exp.Expr], scope: Scope) -> tuple[Expression, ...]:
        return tuple([self.value(node, scope) for node in nodes])

    def others(self, node: exp.Expr, scope: Scope, *consumed: str) -> tuple[Expression, ...]:
        """All that is left of a node when some of its arguments have been dealt with. Usually that is nothing."""
        return (self._whole(node, scope, consumed),) if left_over(node, *consumed) else ()

    def _name(self, node: exp.Expr, scope: Scope) -> Expression | None:
        match node:
            case exp.Star() if isinstance(node.parent, exp.Count) and not left_over(node):
                return Literal("1", "INT")
            case exp.Column() | exp.Star():
                row, star = starred(node, scope), node.this if isinstance(node, exp.Column) else node
                return Call("*row", (row.record if row else Unknown("*"), *self.others(star, scope)))
            case exp.Columns():
                return Unknown("columns", (self._whole(node, scope), scope.row.record))
            case exp.PositionalColumn() | exp.Parameter() if isinstance(node, exp.PositionalColumn) or (
                node.this.is_int and self.dialect == "snowflake"
            ):
                return _at_position(scope.row, node)
            case exp.Parameter() | exp.Placeholder():
                return self._variable(node.sql(self.dialect), node.name)
        return None

    def _constant(self, node: exp.Expr) -> Expression | None:
        match node:
            case exp.Literal() if node.is_string:
                is_null = not node.name and self.dialect in ("exasol", "oracle")
                return Literal(node.name, None if is_null else functions.text_type(self.dialect))
            case exp.Literal() | exp.Neg() if node.is_number and (number := _NUMBER.fullmatch(_digits(node))):
                return Literal(number[0], "DECIMAL" if number[1] else "INT")
            case exp.Null() | exp.Boolean():
                return NULL if isinstance(node, exp.Null) else plan.TRUE if node.this else plan.FALSE
            case exp.DataType():
                return Literal(functions.type_name(node, self.dialect))
            case exp.Var():
                is_unit = isinstance(node.parent, exp.Interval) and len(node.name) > len("ms")
                return Literal(node.name.lower().removesuffix("s" if is_unit else ""))
            case exp.Identifier():
                return Literal(_as_a_parameter(node) or f"name {self.spelled(node)}")
        return None

    def _compound(self, node: exp.Expr, scope: Scope) -> Expression | None:
        match node:
            case exp.Dot(expression=exp.Identifier()):
                return plan.Member(self.value(node.this, scope), node.name, written=self.written(node))
            case exp.Dot() if owner := _column_with_method(node, scope):
                return Call("method", (self._column(owner, scope).value, self.value(node.expression, scope)))
            case exp.Struct() if not any(map(_has_computed_key, node.expressions)):
                built = Row(tuple(slot for entry in node.expressions for slot in self._built(entry, scope)))
                return replace(built.record, written=self.written(node))
            case exp.Exists(this=exp.Query()) if not left_over(node, "this"):
                return plan.Subquery(plan.Query(self._read_query(node.this, scope).plan), written=self.written(node))
            case exp.Query() | exp.Table() | exp.Values():
                rows = self._read_query(node, scope)
                return plan.Subquery(rows.query, written=self.written(node))
            case exp.Window():
                return self._window(node, scope)
            case exp.Anonymous() if node.name.lower().startswith(("dictget", "dicthas", "joinget")):
                return self._looked_up(node, scope)
        return None

    def _call(self, node: exp.Expr, scope: Scope) -> Expression:
        modified = node.parent if node.arg_key == "this" else None
        is_inside = isinstance(modified, AROUND_A_CALL)
        if is_own := functions.is_aggregate(node) and not is_inside:
            # Within an aggregate, a name is that of a column.
            scope.has_aggregates, rank, scope.alias_rank = True, scope.alias_rank, "last"
        call = self._operator(node, scope) or self._whole(node, scope)
        if is_own:
            scope.alias_rank = rank
        traits = functions.traits_of_aggregate(node) if is_own else Trait.NONE if is_inside else call.traits
        call = replace(call, traits=traits, written=self.written(node))
        if isinstance(node, exp.Cast) and spelling.is_typed_literal(node, self.dialect):
            return passing("typed literal", call)
        return passing("without parentheses", call) if spelling.rests_on_precedence(node) else call

    def _operator(self, node: exp.Expr, scope: Scope) -> Call | None:
        """Under the plan's own name for it, if it has one."""

        def of(*parts: exp.Expr) -> tuple[Expression, ...]:
            return self.values(parts, scope)

        match node:
            case _ if isinstance(node, _UNLIKE_THE_PLANS.get(self.dialect, ())):
                return None
            case exp.And() | exp.Or():
                return Call(node.key, of(*node.flatten()))
            case exp.Case() | exp.If() if not left_over(node, "this", "ifs", "default", "true", "false"):
                return self._case(node, scope)
            case exp.Is(expression=exp.Null() | exp.Boolean()) | exp.Like() | exp.ILike() if not _is_quantified(node):
                test = self._is(node, scope) if isinstance(node, exp.Is) else self._whole(node, scope, ["negate"])
                return Call("not", (test,)) if node.args.get("negate") else test
            case exp.Between() if not left_over(node, "this", "low", "high"):
                low, value, high = of(node.args["low"], node.this, node.args["high"])
                return Call("and", (self._comparison("<=", low, value), self._comparison("<=", value, high)))
            case exp.In() if not left_over(node, "this", "expressions") and not node.find(exp.Tuple, exp.Query):
                return Call("in", of(node.this, *node.expressions))
            case exp.In() if not left_over(node, "this", "query"):
                return Call("in query", of(node.this, node.args["query"]))
            case exp.Nullif():
                value, other = of(node.this, node.expression)
                steps = (CONDITIONAL,), (), (plan.TRANSFORMATION,)
                return Call("case", (Call("=", (value, other), ((), (plan.IDENTITY,))), NULL, value), steps)
        return self._plain_operator(node, scope)

    def _plain_operator(self, node: exp.Expr, scope: Scope) -> Call | None:
        kind = (
            exp.Cast if isinstance(node, exp.TryCast) and node.this.is_string and node.is_type("date") else type(node)
        )
        name = _OPERATORS.get(kind) or _MIRRORED.get(kind) or _NEGATED.get(kind)
        consumed = ("this", "expression", "expressions", "to", "big_int", "is_nvl" * (self.dialect != "oracle"))
        if not name or left_over(node, *consumed) or _is_quantified(node):
            return None
        if name == "+" and self.dialect in _PLUS_JOINS_TEXTS:
            return None
        parts = [
            (role, part.this if isinstance(part, exp.Where) else part)
            for role in filter(node.args.get, node.arg_types)
            for part in ensure_list(node.args[role])
            if isinstance(part, exp.Expr)
        ]
        if name in _ONE_ARGUMENT and (len(parts) != 1 or not _is_one_value(parts[0][1])):
            return None
        values = [self.value(part, scope) for _, part in parts]
        if self.dialect == "sqlite" and isinstance(node, exp.Predicate):
            values = _collated(*values)
        if name in ("<", "<="):
            return self._comparison(name, *(values[::-1] if kind in _MIRRORED else values))
        call = Call(name, tuple(values), tuple(steps_of(node, role) for role, _ in parts))
        return Call("not", (call,)) if kind in _NEGATED else call

    def _comparison(self, name: str, *values: Expression) -> Call:
        return Call(f"float {name}" if self.dialect in _UNORDERED_NAN else name, values)

    def _is(self, node: exp.Is, scope: Scope) -> Call:
        value = self.value(node.this, scope)
        if isinstance(node.expression, exp.Null):  # A row with some nulls is neither NULL nor NOT NULL.
            return Call("is null", (passing(node.sql(), value) if isinstance(value, plan.Record) else value,))
        return Call("is true", (value if node.expression.this else Call("not", (value,)),))

    def _case(self, node: exp.Expr, scope: Scope) -> Call:
        is_case = isinstance(node, exp.Case)
        subject = self.value(node.this, scope) if is_case and node.this else None
        arguments: list[Expression] = []
        for branch in node.args["ifs"] if is_case else [node]:
            test = self.value(branch.this, scope)
            arguments += [Call("=", (subject, test)) if subject else test, self.value(branch.args["true"], scope)]
        otherwise = self.value(node.args.get("default" if is_case else "false") or exp.Null(), scope)
        return Call("case", (*arguments, otherwise), (*[(CONDITIONAL,), (PICK,)] * (len(arguments) // 2), (PICK,)))

    def _whole(self, node: exp.Expr, scope: Scope, but: Sequence[str] = ()) -> Call:
        """Whatever arguments SQLGlot gives a node, now or in a later version, count."""
        called = self.parsed.source.name_at(node.meta_get("start")) if isinstance(node, exp.Func) else ""
        spelled, names = spelling.of_call(node, self.parsed.source) if isinstance(node, exp.Func) else ([], [])
        words = [type(node).__name__, *spelled]
        is_open = names and spelling.quotes_its_unit(node, self.parsed.source)
        columns = (name for name in names if scope.knows(name) or (is_open and scope.may_have(name)))
        arguments: list[Expression] = [self._column(exp.column(name), scope).value for name in columns]
        steps: list[tuple[plan.Step, ...]] = [(plan.TRANSFORMATION,)] * len(arguments)
        for role in sorted(left_over(node, *but)):
            for part in ensure_list(node.args[role]):
                if isinstance(part, exp.Expr):
                    words.append(f"{role} query" if isinstance(part, exp.Query) else role)
                    arguments.append(self.value(self._listed(part, scope) if isinstance(node, exp.In) else part, scope))
                    steps.append(steps_of(node, role))
                else:
                    words.append(f"{role}={str(part).lower() if isinstance(node, _CASELESS) else part}")
        self.notes.calls_unknown |= functions.is_unknown(node)
        name = called or (node.name.lower() if isinstance(node, exp.Anonymous) else "")
        traits = functions.traits_of(node, name, self.dialect)
        self.notes.has_counter |= traits == functions.COUNTER
        return Call(ascii(words), tuple(arguments), tuple(steps), traits)

    def _listed(self, node: exp.Expr, scope: Scope) -> exp.Expr:
        """In ClickHouse and SQLite, `IN paid` may name a table or a CTE."""
        if self.dialect not in ("clickhouse", "sqlite") or not isinstance(node, exp.Column) or node.arg_key == "this":
            return node
        may_be = node.arg_key == "field" or self.key(node.this) in scope.ctes
        is_table = may_be and not (scope.knows(node.name) or scope.table([node.table]))
        return exp.Table(this=node.this.copy(), db=node.args.get("table")) if is_table else node

    def _window(self, node: exp.Window, scope: Scope) -> Call:
        """With the parts of the named windows that it builds on."""
        partition: list[exp.Expr] = []
        order: list[exp.Expr] = []
        others: list[Expression] = []
        part: exp.Expr | None = node
        while isinstance(part, exp.Window):
            partition = partition or given(part, "partition_by")
            order = order or entries(part, "order")
            others += self.others(part, scope, "this", "alias", "over", "partition_by", "order")
            part = _named_window(part)
        keys, sort = Call("set", self.values(partition, scope)), Call("order", self.values(order, scope))
        arguments = (self.value(node.this, scope), keys, sort, Call("frame", tuple(others)))
        steps = (PICK,), (WINDOW,), (WINDOW,), (WINDOW,)
        return Call("window", arguments, steps, Trait.WINDOW, written=self.written(node))

    def _looked_up(self, node: exp.Anonymous, scope: Scope) -> Expression:
        """ClickHouse's `dictGet('dictionary', 'attribute', key)` reads a table that only a string names."""
        call, (table, *rest) = self._whole(node, scope), node.expressions or [node]
        if not table.is_string:
            self.notes.unfollowed[f"what {node.name[:60]} reads is not known"] = None
            return Unknown("dictionary", (call,))
        rows = self._read_query(exp.to_table(table.name, dialect=self.dialect), scope)
        wanted = rest[0].expressions or rest[:1] if rest[1:] else []
        columns = [rows.row.column(each.name).value for each in wanted if each.is_string]
        self.notes.named += columns
        found = plan.Subquery(plan.Query(rows.plan, tuple(columns) or rows.row.values))
        return Call("dictionary", (replace(call, traits=Trait.NONE), found), written=self.written(node))

    def _built(self, entry: exp.Expr, scope: Scope) -> Sequence[Slot]:
        """The members that one argument of STRUCT gives."""
        if entry.is_star and not left_over(entry.find(exp.Star) or entry) and isinstance(entry, exp.Star | exp.Column):
            return row.slots if (row := starred(entry, scope)) else [Rest(Unknown("*"))]
        if isinstance(entry, exp.PropertyEQ):
            return [Field(entry.name, self.value(entry.expression, scope))]
        found = self.field(entry, scope)
        return [found if found.name else replace(found, name=f"col{(entry.index or 0) + 1}")]

    def _column(self, node: exp.Column, scope: Scope) -> Field:
        parts = [self._as_meant(part) for part in map(node.args.get, ("catalog", "db", "table", "this")) if part]
        if UNFILLED in "".join(parts):
            self.notes.unfollowed["a placeholder has no value"] = None
            return Field("", Unknown("placeholder"))
        if self.dialect in _RESERVES_USER and parts[0].lower() == "user" and not (parts[1:] or node.this.quoted):
            return Field(parts[0], Call("the user"))
        if isinstance(node.this, exp.Parameter):
            return Field("", _at_position(scope.table(parts[:-1]) or Row(), node.this))
        is_known = (qualified := scope.qualified(parts)) or scope.knows(parts[0])
        if not is_known and (other := self._no_column(node, parts, scope)):
            return Field(parts[-1], other)
        found, members = qualified or (scope.unqualified(parts[0]), parts[1:])
        if isinstance(found.value, plan.Member) and not members and (odd := self.odd_case(node.this)):
            found = found.holding(passing(f"spelled {odd}", found.value))
        for member in members:
            found = Field(member, plan.Member(found.value, member, written=".".join(parts)))
        self.notes.named.append(found.value)
        if node.args.get("join_mark"):
            scope.counts_rows, found = True, found.holding(passing("(+)", found.value))
        return found

    def _no_column(self, node: exp.Column, parts: Sequence[str], scope: Scope) -> Expression | None:
        """What a name is that no table is known to have, if it is no column."""
        name = ".".join(parts).lower()
        if parts[0].lower() in self.parsed.surroundings.variables:
            return self._variable(name, parts[0])
        if _is_pseudo_column(node):
            scope.counts_rows |= name == "rownum"
            return Call(f"pseudo {name}", traits=Trait.WINDOW if name == "rownum" else Trait.VOLATILE)
        if len(parts) > 1 and parts[-1].lower() in ("nextval", "currval"):
            self.notes.has_counter = True
            return Call(f"sequence {name}", traits=functions.COUNTER)
        if len(parts) > 1 and (self.dialect in _NO_DOTTED_MEMBERS or not scope.may_have(parts[0])):
            self.notes.unfollowed[f"{parts[0]} is no table or column of its query"] = None
            return Unknown(name)
        row = _aliased_as(node, scope) if self.dialect in _ROWS_ARE_VALUES else None
        return row.record if row else None

    def _variable(self, text: str, name: str) -> Expression:
        self.notes.has_variables = True
        return Unknown(text) if name.lower() in self.parsed.surroundings.loaded else Literal(f"variable {text}")


def starred(star: exp.Expr, scope: Scope) -> Row | None:
    """What `*` or `t.*` stands for, if `t` is a table."""
    return scope.table([part.name for part in star.parts[:-1]]) if isinstance(star, exp.Column) else scope.row


def _collated(left: Expression, right: Expression) -> list[Expression]:
    """Of two texts, SQLite compares by the collation of the left one."""
    has_constant = isinstance(left, Literal) or isinstance(right, Literal)
    return [left if has_constant else passing("collated", left), right]


def _is_simple(node: exp.Expr) -> bool:
    """SQLGlot changes some nodes as it prints them, so it copies all first. These it leaves alone."""
    return all(type(each) in _PRINTED_AS_THEY_ARE for each in node.walk())


def _has_computed_key(entry: exp.Expr) -> bool:
    return isinstance(entry, exp.PropertyEQ) and not isinstance(entry.this, exp.Identifier | exp.Literal)


def _digits(number: exp.Expr) -> str:
    return f"-{number.this.name}" if isinstance(number, exp.Neg) else number.name


def _is_one_value(node: exp.Expr) -> bool:
    return not isinstance(node, exp.Order | exp.Limit) and not (isinstance(node, exp.Column) and node.is_star)


def _is_quantified(node: exp.Expr) -> bool:
    """`<> ANY` is the opposite of `= ALL`, not of `= ANY`. Rows are compared column by column."""
    parts = (node.args.get("this"), node.args.get("expression")) if isinstance(node, exp.Predicate) else ()
    calls = (part for part in parts if isinstance(part, exp.Anonymous) and part.name.lower() in ("all", "some", "row"))
    return any(calls) or any(isinstance(part, exp.Any | exp.All | exp.Tuple) for part in parts)


def _is_pseudo_column(column: exp.Column) -> bool:
    name = column.name.lower()
    is_level = name == "level" and (select := column.parent_select) is not None and bool(select.args.get("connect"))
    return (name in _NO_COLUMNS or is_level) and not column.table and not column.this.args.get("quoted")


def _aliased_as(column: exp.Column, scope: Scope) -> Row | None:
    """In `to_json(o)`, the name of a table whose columns are not known means its row rather than one of those."""
    row = None if column.table else scope.table([column.name])
    if not (row and any(rest.table for rest in row.rests) and (select := column.parent_select)):
        return None
    aliases, call = (table.alias for table in select.find_all(exp.Table, exp.Subquery)), column.parent
    is_packed = isinstance(call, exp.JSONFormat) or (isinstance(call, exp.Anonymous) and "to_json" in call.name.lower())
    return row if is_packed or column.name.lower() in map(str.lower, aliases) else None


def _at_position(row: Row, parameter: exp.Expr) -> Expression:
    """Snowflake's `$2`, or DuckDB's `#2`. That is all the name that a column of a staged file has."""
    place = parameter.this.to_py() if parameter.this.is_int else 0
    if isinstance(parameter, exp.Parameter) and len(row.slots) == 1 and (found := row.possible(f"${place}")):
        return found[0].value
    is_placed = 0 < place <= len(row.fields) and not row.rests
    return row.fields[place - 1].value if is_placed else Unknown(f"column {place}", (row.packed,))


def _column_with_method(call: exp.Dot, scope: Scope) -> exp.Column | None:
    """In `o.payload.value(…)` the first parts are a column, and in `dbo.net(…)` a schema."""
    names = list(call.this.flatten()) if isinstance(call.this, exp.Dot) else [call.this]
    parts = [name.name if isinstance(name, exp.Identifier) else "" for name in names]
    is_column = all(parts) and len(parts) < 5 and (scope.qualified(parts) or scope.row.known(parts[0]))
    return exp.column(*parts[::-1]) if is_column and isinstance(call.expression, exp.Func) else None


def _as_a_parameter(name: exp.Expr) -> str | None:
    """A lambda's parameters go by their places."""
    for level, function in enumerate(_lambdas_around(name)):
        if name.name.lower() in (names := [parameter.name.lower() for parameter in function.expressions]):
            return f"parameter {names.index(name.name.lower())}, {level} levels up"
    return None


def _lambdas_around(node: exp.Expr) -> Iterator[exp.Expr]:
    while outer := node.find_ancestor(exp.Lambda):
        yield (node := outer)


def _named_window(window: exp.Window) -> exp.Expr | None:
    """`OVER w` refers to the WINDOW clause, where a definition may build on an earlier one."""
    if not window.alias or not (select := window.find_ancestor(exp.Select)):
        return None
    earlier = given(select, "windows")[: window.index if window.arg_key == "windows" else None]
    return next((definition for definition in earlier if definition.name.lower() == window.alias.lower()), None)
