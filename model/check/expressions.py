"""From an expression to its formula. Whatever has no rule here is kept whole, so that no difference is overlooked."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from sqlglot import Dialect, exp

from model.check.formulas import Definition, Formula, Rows, Star, one_of
from model.sql.expressions import named_window

SPELLINGS = "spellings"
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_SYMMETRIC = (exp.EQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Mul)
_PLUS_JOINS_TEXTS = frozenset({"", "fabric", "redshift", "tsql"})
_ONE_TEXT_TYPE = frozenset({"duckdb", "postgres", "snowflake"})
# The texts in these are keywords or names, whose case does not count.
_CASELESS = (
    exp.Anonymous,
    exp.AnonymousAggFunc,
    exp.DataType,
    exp.Identifier,
    exp.Struct,
    exp.Var,
    exp.Window,
    exp.WindowSpec,
)
_IN_ANY_ORDER = (exp.Avg, exp.Count, exp.Max, exp.Min, exp.Sum)

Aliased = list[tuple[str, Definition]]


@dataclass
class Scope:
    """What names mean at one place in a query."""

    outer: "Scope | None" = None
    ctes: dict[str, Definition] = field(default_factory=dict)
    tables: Aliased = field(default_factory=list)
    # The tables side by side, with the rows that the clauses so far have left.
    row: Definition = field(default_factory=Definition)
    aliases: dict[str, exp.Expr] = field(default_factory=dict)
    # Whether an alias may hide a table's column, as it may from GROUP BY on.
    aliases_compete: bool = False
    # What aggregates are taken over.
    ungrouped: Rows | None = None

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def table(self, name: str) -> Definition | None:
        return next((rows for s in self.outwards() for alias, rows in s.tables if alias == name.lower()), None)


class Expressions:
    def __init__(
        self,
        dialect: str,
        read: Callable[[exp.Expr, Scope], Definition],
        on_unlisted: Callable[[Sequence[Star], str], None],
    ) -> None:
        """`on_unlisted` hears of each name that no table is known to have."""
        self._dialect, self._read, self._on_unlisted = dialect, read, on_unlisted
        self._expanding: set[int] = set()
        self._aliased: dict[tuple[int, bytes], Formula] = {}

    def formula(self, node: exp.Expr, scope: Scope) -> Formula:
        if isinstance(node, exp.Paren | exp.Alias):
            return self.formula(node.this, scope)
        if isinstance(node, exp.Column | exp.Star):
            column = self._column(node, scope)
            return Formula("(+)", [column]) if node.args.get("join_mark") else column
        if isinstance(node, exp.Query | exp.Table):
            return self._subquery(node, scope)
        if isinstance(node, exp.Columns | exp.PositionalColumn):
            return Formula("picked", [self.whole(node, scope), *scope.row.visible, *scope.row.labels])
        if isinstance(node, exp.Case | exp.If):
            return self._choice(node, scope)
        if isinstance(node, exp.Connector):
            return Formula(node.key, (self.formula(part, scope) for part in node.flatten()), unordered=True)
        if word := self._as_a_word(node):
            return Formula(word)
        return self._operation(node, scope) or self.whole(node, scope)

    def _subquery(self, node: exp.Expr, scope: Scope) -> Formula:
        """An array keeps the order of its rows, and a struct or a document the names of its columns."""
        query = self._read(node, scope)
        if isinstance(node.parent, exp.Exists):
            return query.rows.formula
        is_named = any(map(node.unnest().args.get, ("kind", "for_")))
        return Formula("subquery", [query.formula, *query.rows.order, *(query.labels if is_named else ())])

    def _as_a_word(self, node: exp.Expr) -> str | None:
        match node:
            case exp.DataType() if self._dialect in _ONE_TEXT_TYPE and not node.expressions:
                return "text" if node.this in (exp.DType.TEXT, exp.DType.VARCHAR) else None
            case exp.Var() if isinstance(node.parent, exp.Interval) and len(node.name) > len("ms"):
                return f"unit {node.name.lower().removesuffix('s')}"
            case exp.Literal() if spellings := node.meta.get(SPELLINGS):
                return f"format {spellings}"
            case exp.Identifier():
                is_member = isinstance(node.parent, exp.Dot) and node.arg_key == "expression"
                return f"member {node.name}" if is_member else _as_a_parameter(node)
        return None

    def _operation(self, node: exp.Expr, scope: Scope) -> Formula | None:
        """In one form, where SQL has several ways to say it."""

        def of(*parts: exp.Expr) -> list[Formula]:
            return [self.formula(part, scope) for part in parts]

        match node:
            # `<> ANY` is the opposite of `= ALL`, not of `= ANY`.
            case exp.Binary() if _is_quantified(node.expression):
                return None
            case _ if isinstance(node, _SYMMETRIC) or (
                type(node) is exp.Add and self._dialect not in _PLUS_JOINS_TEXTS
            ):
                return Formula(node.key, of(node.this, node.expression), unordered=True)
            case exp.NEQ():
                return Formula("not", [Formula("eq", of(node.this, node.expression), unordered=True)])
            case exp.Not():
                return Formula("not", of(node.this))
            case exp.Is() | exp.Like() | exp.ILike() if node.args.get("negate"):
                return Formula("not", [self.whole(node, scope, ["negate"])])
            case exp.LT() | exp.LTE():
                return Formula(node.key, of(node.this, node.expression))
            case exp.GT() | exp.GTE():
                return Formula(node.key.replace("g", "l"), of(node.expression, node.this))
            case exp.Between() if not node.args.get("symmetric"):
                low, value, high = of(node.args["low"], node.this, node.args["high"])
                return Formula("and", [Formula("lte", [low, value]), Formula("lte", [value, high])], unordered=True)
        return None

    def _choice(self, node: exp.Expr, scope: Scope) -> Formula:
        is_case = isinstance(node, exp.Case)
        subject, branches = (node.this, node.args["ifs"]) if is_case else (None, [node])
        otherwise = node.args.get("default" if is_case else "false") or exp.Null()
        inputs = []
        for branch in branches:
            condition = self.formula(branch.this, scope)
            if subject:
                condition = Formula("eq", [self.formula(subject, scope), condition], unordered=True)
            inputs += [condition, self.formula(branch.args["true"], scope)]
        return Formula("case", [*inputs, self.formula(otherwise, scope)])

    def whole(self, node: exp.Expr, scope: Scope, but: Sequence[str] = ()) -> Formula:
        """A node with all its arguments but some."""
        if isinstance(node, exp.Count) and isinstance(node.this, exp.Star | exp.Literal):
            return Formula("count of rows", over=_over(node, scope))
        arguments = {role: value for role, value in node.args.items() if role not in but}
        if isinstance(node, exp.Window):
            arguments = _window_arguments(node)
        if isinstance(node, exp.Identifier):
            arguments = {"this": node.this}
        if isinstance(node, exp.Struct):  # A plain column gives a member its name.
            arguments["names"] = [entry.name for entry in node.expressions if isinstance(entry, exp.Column)]
        inputs = [
            Formula(role, self._values(node, value, scope), unordered=_is_a_set(node, role))
            for role, value in sorted(arguments.items())
            if value is not None and value is not False and value != []
        ]
        return Formula(node.key, inputs, over=_over(node, scope))

    def conditions(self, clause: exp.Expr | None, scope: Scope) -> list[Formula]:
        found = []
        for part in conjuncts(clause):
            formula = self.formula(part, scope)
            is_range = isinstance(part, exp.Between) and not part.args.get("symmetric")
            found += [each.shown_as(part) for each in (formula.inputs if is_range else [formula])]
        return found

    def _values(self, node: exp.Expr, value: object, scope: Scope) -> Iterator[Formula]:
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, exp.Alias):  # As in `xmlforest(a AS b)`, the name is part of the value.
                yield self.whole(item, scope)
            elif isinstance(item, exp.Expr):
                yield self.formula(item, scope)
            else:
                yield Formula(str(item).lower() if isinstance(node, _CASELESS) else str(item))

    def is_rownum(self, column: exp.Expr) -> bool:
        return self._dialect == "oracle" and column.name.lower() == "rownum"

    def _column(self, node: exp.Expr, scope: Scope) -> Formula:
        if self.is_rownum(node):
            return Formula("rownum", over=[scope.row.rows.formula, *scope.row.rows.order])
        parts = [part.name for part in node.parts] if isinstance(node, exp.Column) else ["*"]
        split = next((at for at in range(len(parts) - 1, 0, -1) if scope.table(parts[at - 1])), 0)
        table = scope.table(parts[split - 1]) if split else None
        if parts[split] == "*":
            row, stars = table or scope.row, (self.whole(star, scope) for star in node.find_all(exp.Star))
            return Formula("*", [*row.visible, *row.labels, *stars])
        found = self.column_of(table, parts[split]) if table else self._unqualified(parts[0], scope)
        for member in parts[split + 1 :]:
            found = Formula(f"member {member}", [found])
        return found

    def column_of(self, table: Definition, name: str) -> Formula:
        if known := table.by_name.get(name.lower()):
            return known.formula
        self._on_unlisted(table.stars, name)
        return one_of([star.column(name) for star in table.stars_with(name)]) or Formula(f"name {name.lower()}")

    def _unqualified(self, name: str, scope: Scope) -> Formula:
        known = scope.row.by_name.get(name.lower())
        if known and not scope.aliases_compete:
            return known.formula
        aliased = self._alias(name, scope)
        if known or aliased:
            column = known.formula if known else scope.row.column(name)
            return one_of([found for found in (column, aliased) if found]) or Formula("")
        outer = next((s.row for s in scope.outwards() if name.lower() in s.row.by_name), None)
        if (table := scope.table(name)) and not outer:  # A whole row, as in `to_json(o)`.
            return Formula("row", [*table.visible, *table.labels])
        if outer and scope.row.is_open:
            return Formula("one of", [self.column_of(scope.row, name), self.column_of(outer, name)])
        return self.column_of(outer or scope.row, name)

    def _alias(self, name: str, scope: Scope) -> Formula | None:
        """Within its own expression, as in `trim(name) AS name`, an alias is the table's column."""
        node = scope.aliases.get(name.lower())
        if node is None or id(node) in self._expanding:
            return None
        return self.entry(node, scope)

    def entry(self, node: exp.Expr, scope: Scope) -> Formula:
        """An entry of a select list. Aliases may build on each other, so each is worked out once."""
        place = (id(node), scope.row.rows.formula.key)
        if place not in self._aliased:
            competed, scope.aliases_compete = scope.aliases_compete, False
            self._expanding.add(id(node))
            formula = self.formula(node, scope)
            self._expanding.remove(id(node))
            scope.aliases_compete = competed
            inner = node.unalias().unnest()
            self._aliased[place] = formula if isinstance(inner, exp.Column) else formula.shown_as(inner)
        return self._aliased[place]


def note_format_spellings(tree: exp.Expr, text: str, dialect: str) -> None:
    """SQLGlot reads dates' formats into one notation, in which Java's `YYYY` and `yyyy` are the same. They are not."""
    formats = [literal for literal in tree.find_all(exp.Literal) if literal.arg_key == "format"]
    texts = ["".join(found) for found in _QUOTED.findall(text)] if formats else ()
    grammar, spellings = Dialect.get_or_raise(dialect), defaultdict(list)
    for written in texts:
        if read := grammar.format_time(exp.Literal.string(written)):
            spellings[read.name.replace("strict", "")].append(written)
    for literal in formats:
        # Which of several spellings is whose cannot be told, so then all count, in their order.
        used = spellings[literal.name.replace("strict", "")]
        literal.meta[SPELLINGS] = used if len(set(used)) > 1 else used[:1]


def _as_a_parameter(name: exp.Expr) -> str | None:
    """A lambda's parameters go by their places."""
    function, level = name, 0
    while outer := function.find_ancestor(exp.Lambda):
        if name.name.lower() in (names := [parameter.name.lower() for parameter in outer.expressions]):
            return f"parameter {names.index(name.name.lower())}, {level} levels up"
        function, level = outer, level + 1
    return None


def _is_quantified(node: exp.Expr | None) -> bool:
    is_call = isinstance(node, exp.Anonymous) and node.name.lower() in ("all", "some")
    return is_call or isinstance(node, exp.Any | exp.All)


def conjuncts(clause: exp.Expr | None) -> list[exp.Expr]:
    """The conditions that must all hold, without those such as `1 = 1`."""
    found, waiting = [], [clause] if clause else []
    while waiting:
        node = waiting.pop()
        if isinstance(node, exp.And | exp.Paren | exp.Where | exp.Having | exp.Qualify):
            waiting += node.iter_expressions(reverse=True)
        elif node != exp.true() and not (isinstance(node, exp.EQ) and node.this.is_number and node.this == node.right):
            found.append(node)
    return found


def _over(node: exp.Expr, scope: Scope) -> list[Formula]:
    if isinstance(node, exp.Window):
        return [scope.row.rows.formula, *(() if node.args.get("order") else scope.row.rows.order)]
    if not isinstance(node, exp.AggFunc):
        return []
    rows = scope.ungrouped or scope.row.rows
    return [rows.formula, *(() if isinstance(node, _IN_ANY_ORDER) else rows.order)]


def _is_a_set(node: exp.Expr, role: str) -> bool:
    return role == "partition_by" or (isinstance(node, exp.In) and role == "expressions")


def _window_arguments(window: exp.Window) -> dict[str, object]:
    """With those of the named windows that it builds on."""
    arguments: dict[str, object] = {"this": window.this}
    part: exp.Expr | None = window
    while isinstance(part, exp.Window):
        arguments = {role: value for role, value in part.args.items() if value and role != "alias"} | arguments
        part = named_window(part)
    return arguments
