"""Which columns an expression uses, and how."""

from collections.abc import Callable, Iterator

from sqlglot import exp

from model.sql.relations import (
    AGGREGATION,
    AMBIGUOUS,
    CONDITIONAL,
    IDENTITY,
    LITERAL,
    SORT,
    TRANSFORMATION,
    WINDOW,
    Field,
    Relation,
    Step,
    Value,
    blend,
)
from model.sql.scope import Scope, all_of

LONGEST_EXPRESSION = 1000

# Like the Spark listener, take hashes and counts to obscure a value, and encryption not to.
_MASKS = frozenset(
    {"count", "crc32", "farm_fingerprint", "hash", "hashbytes", "mask", "mask_hash", "md5", "md5_digest", "md5digest"}
    | {"murmur3", "sha", "sha1", "sha1digest", "sha2", "sha2digest", "sha256", "sha512", "standard_hash", "xxhash64"}
)
# SQLGlot counts these among the aggregates, but each picks one row's value.
_PICKS_A_ROW = (exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)
_ORDERED_SETS = (exp.PercentileCont, exp.PercentileDisc, exp.Mode)


class Expressions:
    def __init__(self, dialect: str, variables: set[str], read_query: Callable[[exp.Expr, Scope], Relation]) -> None:
        self.dialect = dialect
        self.variables = variables
        self.read_query = read_query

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
            if (used := self._leaf(node, scope)) is not None:
                found.append(used.through(outer, text))
            else:
                pending += [(child, outer.after(inner)) for child, inner in _operands(node)]
        value = blend(found)
        # The order within an aggregate is a sort, and sorts influence the whole output.
        sorts = {trace for trace in value.traces if trace.step == SORT and step != SORT}
        scope.influence |= sorts
        return Value(value.traces - sorts, value.is_ambiguous)

    def influence(self, node: exp.Expr, scope: Scope, step: Step) -> None:
        traces = self.value(node, scope, step).traces
        scope.influence |= traces

    def text(self, node: exp.Expr) -> str:
        text = node.sql(self.dialect, comments=False)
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
        if isinstance(node, exp.Exists) and isinstance(node.this, exp.Query):
            rows = self.read_query(node.this, scope)
            scope.depend_on(rows)
            return Value(rows.influence).through(CONDITIONAL)
        if isinstance(node, exp.Query):
            rows = self.read_query(node, scope)
            scope.depend_on(rows)
            return all_of(rows.slots)
        return None

    def _column(self, node: exp.Column, scope: Scope) -> Field:
        parts = [part.name for part in node.parts]
        is_word = len(parts) == 1 and not node.this.args.get("quoted")
        if is_word and parts[0].lower() in self.variables and not scope.row.known(parts[0]):
            return Field(parts[0], LITERAL)
        return scope.resolve(parts)


def _operands(node: exp.Expr) -> Iterator[tuple[exp.Expr, Step]]:
    """The parts of an expression, each with what it does to the result."""
    for role, argument in node.args.items():
        for child in argument if isinstance(argument, list) else [argument]:
            if isinstance(child, exp.Expr):
                yield from ((child, step) for step in _steps(node, role))
    if isinstance(node, exp.Window) and (definition := _named_window(node)):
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
            return (TRANSFORMATION, CONDITIONAL)
        case exp.Window(), "partition_by" | "order" | "spec":
            return (WINDOW,)
        case exp.Order(), "expressions":
            ranks_values = isinstance(node.parent, exp.WithinGroup) and isinstance(node.parent.this, _ORDERED_SETS)
            return (AGGREGATION if ranks_values else SORT,)
        case (exp.PropertyEQ() | exp.Kwarg(), "this") | (exp.Lambda(), "expressions"):
            return ()
    if not isinstance(node, exp.Func):
        return (TRANSFORMATION,)
    name = node.name if isinstance(node, exp.Anonymous) else node.sql_name()
    aggregates = isinstance(node, exp.AggFunc) and not isinstance(node, _PICKS_A_ROW)
    return (Step("AGGREGATION" if aggregates else "TRANSFORMATION", masked=name.lower() in _MASKS),)


def _named_window(window: exp.Window) -> exp.Expr | None:
    """`OVER w` refers to the WINDOW clause, where a definition may build on an earlier one."""
    if not window.alias or not (select := window.find_ancestor(exp.Select)):
        return None
    definitions: list[exp.Expr] = select.args.get("windows") or []
    earlier = definitions[: window.index] if window.arg_key == "windows" else definitions
    return next((definition for definition in earlier if definition.name.lower() == window.alias.lower()), None)
