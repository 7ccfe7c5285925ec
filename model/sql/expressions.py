"""Which columns an expression uses, and how."""

import re
from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from model.datasets.names import Name
from model.sql.blocks import Surroundings
from model.sql.lexing import UNFILLED, engine
from model.sql.relations import (
    AGGREGATION,
    AMBIGUOUS,
    CONDITIONAL,
    IDENTITY,
    LITERAL,
    PICK,
    SORT,
    TRANSFORMATION,
    UNPLACED,
    WINDOW,
    Field,
    Relation,
    Rest,
    Slot,
    Step,
    Value,
    all_of,
    blend,
    struct_of,
)
from model.sql.scope import Scope

LONGEST_EXPRESSION = 1000

_UNFILLED = re.compile(f"{UNFILLED}+")
# Names that parse as columns in some dialects, and are none.
_NO_COLUMNS = frozenset(
    {"_table_suffix", "connect_by_isleaf", "current_user", "default", "rownum", "session_user", "sysdate"}
    | {"systimestamp", "block__offset__inside__file", "grouping__id", "input__file__name", "row__id"}
)
# In these, `a.b` is never the member `b` of a column `a`.
_NO_DOTTED_MEMBERS = frozenset({"fabric", "mysql", "oracle", "postgres", "snowflake", "sqlite", "teradata", "tsql"})
_ROWS_ARE_VALUES = frozenset({"bigquery", "duckdb", "postgres"})

# Like the Spark listener, take hashes and counts to obscure a value, and encryption not to.
_MASKS = frozenset(
    {"count", "crc32", "farm_fingerprint", "hash", "hashbytes", "mask", "mask_hash", "md5", "md5_digest", "md5digest"}
    | {"murmur3", "sha", "sha1", "sha1digest", "sha2", "sha2digest", "sha256", "sha512", "standard_hash", "xxhash64"}
)
# SQLGlot counts these among the aggregates, but each picks one row's value.
_PICKS_A_ROW = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_ORDERED_SETS = (exp.PercentileCont, exp.PercentileDisc, exp.Mode)

# These give one of their operands, or an array of them; the second kind, their first.
_CHOOSES = (exp.Array, exp.Case, exp.Distinct, exp.If)
_HANDS_ON = (
    *_PICKS_A_ROW,
    *(exp.AnyValue, exp.ArgMax, exp.ArgMin, exp.ArrayAgg, exp.ArrayUniqueAgg, exp.First, exp.Last),
    *(exp.Filter, exp.IgnoreNulls, exp.Limit, exp.Order, exp.Window, exp.WithinGroup),
)


class Expressions:
    def __init__(
        self, dialect: str, surroundings: Surroundings, read_query: Callable[[exp.Expr, Scope], Relation]
    ) -> None:
        self.dialect = dialect
        self.surroundings = surroundings
        self.unfollowed: dict[str, None] = {}
        # The stored columns that the SQL names, even in a part that nothing builds on.
        self.named: set[tuple[Name, str]] = set()
        self.read_query = read_query
        self._generator = engine(dialect).generator(comments=False)

    def field(self, node: exp.Expr, scope: Scope) -> Field:
        """An entry of a select list. Its name is empty if it has none."""
        inner = node.unalias()
        while isinstance(inner, exp.Paren):
            inner = inner.this
        if isinstance(inner, exp.Column) and not inner.is_star:
            name, value = self._column(inner, scope)
        else:
            name, value = inner.output_name if isinstance(inner, exp.Cast | exp.Dot) else "", self.value(inner, scope)
        return Field(node.alias or name, value)

    def value(self, root: exp.Expr, scope: Scope, step: Step = IDENTITY) -> Value:
        text = "" if isinstance(root, exp.Column) else self.text(root)
        found = []
        # A stack, since generated SQL chains thousands of ORs.
        pending = [(root, step)]
        while pending:
            node, outer = pending.pop()
            if (used := self._leaf(node, scope)) is None:
                pending += [(child, outer.after(inner)) for child, inner in _operands(node)]
            elif outer == SORT:  # Also the order within an aggregate: sorts influence the whole output.
                scope.influence |= used.as_influence(outer, text)
            else:
                found.append(used.through(outer, text))
        return blend(found)

    def members(self, struct: exp.Expr, scope: Scope) -> list[Slot]:
        """What `struct.*` stands for."""
        value = self.value(struct, scope, PICK)
        return list(value.members) or [Rest(besides=value)]

    def influence(self, node: exp.Expr, scope: Scope, step: Step) -> None:
        traces = self.value(node, scope, step).as_influence(IDENTITY)
        scope.influence |= traces

    def text(self, node: exp.Expr) -> str:
        text = _UNFILLED.sub("?", self._generator.generate(node))
        return text if len(text) <= LONGEST_EXPRESSION else text[: LONGEST_EXPRESSION - 1] + "…"

    def _leaf(self, node: exp.Expr, scope: Scope) -> Value | None:
        if isinstance(node, exp.Column) and node.is_star:
            table = scope.table([part.name for part in node.parts[:-1]])
            return all_of(table.slots) if table else AMBIGUOUS
        if isinstance(node, exp.Column):
            return self._column(node, scope).value
        if isinstance(node, exp.Star):
            return LITERAL if isinstance(node.parent, exp.Count) else all_of(scope.row.slots)
        if isinstance(node, exp.Columns):
            return AMBIGUOUS
        if isinstance(node, exp.PositionalColumn) or (
            isinstance(node, exp.Parameter) and node.this.is_int and self.dialect == "snowflake"
        ):
            return _at_position(scope.row, node)
        if isinstance(node, exp.Parameter | exp.Placeholder):
            return self._variable(node.name)
        return self._compound(node, scope)

    def _compound(self, node: exp.Expr, scope: Scope) -> Value | None:
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
            return self.value(node.this, scope).member(node.name).through(PICK, self.text(node))
        if isinstance(node, exp.Dot) and (owner := _column_with_method(node, scope)):
            return blend([scope.resolve(owner).value, self.value(node.expression, scope)]).through(TRANSFORMATION)
        if isinstance(node, exp.Anonymous) and node.name.lower().startswith(("dictget", "joinget")):
            self.unfollowed[f"what {node.name[:60]} reads is not known"] = None
        if isinstance(node, exp.Struct):
            return struct_of([slot for entry in node.expressions for slot in self._built(entry, scope)])
        if isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            rows = self.read_query(node.this, scope)
            scope.depend_on(rows)
            return Value(rows.influence - {UNPLACED}, UNPLACED in rows.influence).through(CONDITIONAL)
        if isinstance(node, exp.Query):
            rows = self.read_query(node, scope)
            scope.depend_on(rows)
            return all_of(rows.slots)
        return None

    def _built(self, entry: exp.Expr, scope: Scope) -> Sequence[Slot]:
        """The members that one argument of STRUCT gives."""
        if isinstance(entry, exp.Star):
            return scope.row.slots
        if isinstance(entry, exp.Column) and entry.is_star:
            table = scope.table([part.name for part in entry.parts[:-1]])
            return table.slots if table else [Rest(besides=AMBIGUOUS)]
        is_pair = isinstance(entry, exp.PropertyEQ)
        name, value = self.field(entry.expression if is_pair else entry, scope)
        name = entry.name if is_pair else name
        return [Field(name or f"col{(entry.index or 0) + 1}", value.through(PICK))]

    def _column(self, node: exp.Column, scope: Scope) -> Field:
        parts = [part.name for part in node.parts]
        first = parts[0].lower()
        if UNFILLED in "".join(parts):
            self.unfollowed["a placeholder has no value"] = None
            return Field("", AMBIGUOUS)
        if isinstance(node.this, exp.Parameter):
            return Field("", _at_position(scope.table(parts[:-1]) or Relation(), node.this))
        if qualified := scope.qualified(parts):
            return self._noted(qualified)
        if scope.knows(first):
            return self._noted(scope.resolve(parts))
        if first in self.surroundings.variables or _is_pseudo_column(node):
            return Field(parts[-1], self._variable(first))
        if len(parts) > 1 and parts[-1].lower() in ("nextval", "currval"):
            return Field(parts[-1], LITERAL)
        if len(parts) > 1 and (self.dialect in _NO_DOTTED_MEMBERS or not scope.may_have(first)):
            self.unfollowed[f"{parts[0]} is no table or column of its query"] = None
            return Field(parts[-1], AMBIGUOUS)
        if self.dialect in _ROWS_ARE_VALUES and (table := _aliased_as(node, scope)):
            return Field(parts[0], struct_of(table.slots))
        return self._noted(scope.resolve(parts))

    def _noted(self, found: Field) -> Field:
        self.named.update([(trace.source, trace.column) for trace in found.value.traces])
        return found

    def _variable(self, name: str) -> Value:
        return AMBIGUOUS if name.lower() in self.surroundings.loaded else LITERAL


def _is_pseudo_column(column: exp.Column) -> bool:
    name, select = column.name.lower(), column.parent_select
    is_level = name == "level" and select is not None and bool(select.args.get("connect"))
    return (name in _NO_COLUMNS or is_level) and not column.table and not column.this.args.get("quoted")


def _aliased_as(column: exp.Column, scope: Scope) -> Relation | None:
    """In `to_json(o)`, the alias of a table whose columns are not known means its row rather than one of those."""
    table, select = None if column.table else scope.table([column.name]), column.parent_select
    if not (table and select and any(rest.tables for rest in table.rests)):
        return None
    aliases = (node.alias.lower() for node in select.find_all(exp.Table, exp.Subquery))
    return table if column.name.lower() in aliases else None


def _at_position(table: Relation, parameter: exp.Expr) -> Value:
    """Snowflake's `$2`, or DuckDB's `#2`."""
    place = parameter.this.to_py() if parameter.this.is_int else 0
    return table.fields[place - 1].value if 0 < place <= len(table.fields) and not table.rests else AMBIGUOUS


def _column_with_method(call: exp.Dot, scope: Scope) -> list[str] | None:
    """In `o.payload.value(…)` the first parts are a column, and in `dbo.net(…)` a schema."""
    names = call.this.flatten() if isinstance(call.this, exp.Dot) else [call.this]
    parts = [name.name if isinstance(name, exp.Identifier) else "" for name in names]
    is_column = all(parts) and (scope.qualified(parts) or scope.row.known(parts[0]))
    return parts if is_column and isinstance(call.expression, exp.Func) else None


def _operands(node: exp.Expr) -> Iterator[tuple[exp.Expr, Step]]:
    """The parts of an expression, each with what it does to the result."""
    for role, argument in node.args.items():
        for child in argument if isinstance(argument, list) else [argument]:
            for step in _steps(node, role) if isinstance(child, exp.Expr) else ():
                yield child, step
    if isinstance(node, exp.Window) and (definition := named_window(node)):
        yield definition, WINDOW


def _steps(node: exp.Expr, role: str) -> tuple[Step, ...]:
    match node, role:
        case exp.Paren() | exp.Alias() | exp.Ordered(), _:
            return (IDENTITY,)
        case (exp.Case() | exp.If(), "this") | (exp.Filter(), "expression") | (exp.Nullif(), "expression"):
            return (CONDITIONAL,)
        case (exp.ArgMax() | exp.ArgMin(), "expression") | (exp.Nvl2(), "this"):
            return (CONDITIONAL,)
        case exp.Coalesce(), _:
            return (PICK, CONDITIONAL)
        case exp.Window(), "partition_by" | "order" | "spec":
            return (WINDOW,)
        case exp.Order(), "expressions":
            ranks_values = isinstance(node.parent, exp.WithinGroup) and isinstance(node.parent.this, _ORDERED_SETS)
            return (AGGREGATION if ranks_values else SORT,)
        case (exp.PropertyEQ() | exp.Kwarg(), "this") | (exp.Lambda(), "expressions"):
            return ()
    if not isinstance(node, exp.Func):
        return (PICK if _keeps_members(node, role) else TRANSFORMATION,)
    name = node.name if isinstance(node, exp.Anonymous) else node.sql_name()
    aggregates = isinstance(node, exp.AggFunc) and not isinstance(node, _PICKS_A_ROW)
    return (
        Step("AGGREGATION" if aggregates else "TRANSFORMATION", name.lower() in _MASKS, _keeps_members(node, role)),
    )


def _keeps_members(node: exp.Expr, role: str) -> bool:
    if isinstance(node, exp.Bracket):  # A text in the brackets may be a map's key or a member's name.
        return role == "this" and not node.expressions[0].is_string
    return isinstance(node, _CHOOSES) or (role == "this" and isinstance(node, _HANDS_ON))


def named_window(window: exp.Window) -> exp.Expr | None:
    """`OVER w` refers to the WINDOW clause, where a definition may build on an earlier one."""
    if not window.alias or not (select := window.find_ancestor(exp.Select)):
        return None
    definitions: list[exp.Expr] = select.args.get("windows") or []
    earlier = definitions[: window.index] if window.arg_key == "windows" else definitions
    return next((definition for definition in earlier if definition.name.lower() == window.alias.lower()), None)
