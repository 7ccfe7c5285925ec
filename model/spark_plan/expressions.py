"""Turns the expressions of one operator into the algebra, with their columns resolved."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import force_setattr, replace

from model.datasets.mapping import Reason
from model.plan import algebra as plan
from model.plan.algebra import Attribute, Call, Expression, Query, Relation
from model.plan.lineage import Budget
from model.spark_plan import calls, text
from model.spark_plan.calls import SUBQUERIES
from model.spark_plan.nodes import (
    HARMLESS,
    Node,
    Tree,
    fields_of,
    fold,
    id_of,
    kind_of,
    name_of,
    name_parts,
    short_name,
    type_of,
    unread,
)
from model.spark_plan.relations import Heading, Output, Rows, Term, grouped, named, scope_of, values
from model.spark_plan.text import Text

# The optimiser adds these, or not, by the size of the data. They repeat a join and change no result.
RUNTIME_FILTERS = frozenset({"BloomFilterMightContain", "DynamicPruningExpression", "DynamicPruningSubquery"})
# For each variable of the function's first lambda, the position of its array. An accumulator has none.
ARRAYS: dict[str, tuple[int | None, ...]] = {
    **calls.each((0,), "ArrayTransform ArrayExists ArrayForAll"),
    "ArrayAggregate": (None, 0),
    "ZipWith": (0, 1),
}
# What it costs to read a node, in the steps of a `Budget`.
NODE = 8

_INVENTED_NAME = re.compile(r"pythonUDF\d+|_w\d+|_we\d+|_groupingexpression|_common_expr|_gen_alias|_extract_.*")
# These mean something only in their place.
_OWN = SUBQUERIES | RUNTIME_FILTERS | {"AttributeReference", "OuterReference", "Literal", "NamedLambdaVariable"}
_OWN |= {"CommonExpressionDef", "CommonExpressionRef", "With"}
# Most nodes are of these kinds, and with just these fields have nothing left to keep.
_USUAL_FIELDS = {"AttributeReference": HARMLESS | {"name", "dataType"}, "Alias": HARMLESS | {"name", "child"}}
# A column is shown with just those of a filter's conditions that it is in, and a window is shown whole.
_NOT_SHOWN_ALONE = frozenset({"And", "SortOrder", "SpecifiedWindowFrame", "WindowSpecDefinition"})
_PLAN_LEAF = re.compile(r".*(Relation|RelationRef|RDD|Scan|Exec)|Range")


class Notes(Struct):
    """What the walk learns beside the algebra. References tell more of a column, by its id, than its definition."""

    budget: Budget
    with_dates: bool = False
    qualifiers: dict[str, tuple[str, ...]] = {}
    types: dict[str, Node | str | None] = {}
    referred: set[Attribute] = field(default_factory=set)
    computed: list[Attribute] = []


class Around(NamedTuple):
    """What holds for a whole plan, which may lie within another."""

    # The columns that a subquery may borrow from the query around it.
    outer: Mapping[str, Output] = {}
    # Whether the listener's inputs cover its leaves.
    listed: bool = False
    optimised: bool = True


def unknown(name: str, arguments: Iterable[Expression] = ()) -> plan.Unknown:
    return plan.Unknown(name, tuple(arguments), Reason.UNKNOWN_NODE)


class Reader:
    """One operator as its rule sees it. What the rule does not `take` of its `fields` stays in the plan by `rest`."""

    def __init__(
        self, node: Node, children: list[Rows], around: Around, subquery: Callable[[Node, Around], Rows], notes: Notes
    ) -> None:
        self.kind, self.fields, self.children = kind_of(node).removesuffix("Exec"), dict(node), children
        self.subqueries: list[Rows] = []
        self.around, self._subquery, self._notes = around, subquery, notes
        self.scope = {**around.outer, **scope_of(children)}
        self._definitions: dict[Attribute, Expression] = {}
        # Of the expression that is being read.
        self._plans: dict[int, Rows] = {}
        self._shared: list[Term] = []
        self._arrays: dict[int, list[tuple[str, bool]]] = {}
        self._variables: dict[str, Expression] = {}

    def take(self, *keys: str) -> list[Tree]:
        """The trees under any of these keys. Logical and physical operators name them differently."""
        found: list[Tree] = []
        for key in keys:
            if trees := self.fields.pop(key, None):
                found += [trees] if isinstance(trees[0], dict) else trees
        return found

    def drop(self, *keys: str) -> None:
        for key in keys:
            self.fields.pop(key, None)

    def terms(self, *keys: str) -> list[Term]:
        return list(map(self.term, self.take(*keys)))

    def name(self, kind: str | None = None) -> str:
        """Takes all that is left, as text. It is for an operator that holds all the columns of its children anyway."""
        fields, self.fields = self.fields, {}
        return (kind or self.kind) + unread(fields)

    def rest(self) -> tuple[str, tuple[Expression, ...]]:
        """Takes all that is left: its text, and the expressions and plans in it."""
        fields, self.fields = self.fields, {}
        trees: list[Tree] = []
        return unread(fields, (), trees), tuple(map(self._embedded, trees)) if trees else ()

    def define(self, attribute: Node, term: Term, data_type: str | None = None) -> Output:
        stated = attribute.get("dataType")
        heading = Heading(id_of(attribute["exprId"]), name_of(attribute), type_of(stated) or data_type, term.label.sql)
        return self._defined(heading, term, stated)

    def redefine(self, column: Output, term: Term) -> Output:
        return self._defined(replace(column.heading, label=term.label.sql), term, column.term.type)

    def _defined(self, heading: Heading, term: Term, data_type: Node | str | None) -> Output:
        made = Attribute(heading.name)
        self._definitions[made] = term.value
        if not isinstance(term.value, Attribute):
            self._notes.computed.append(made)
        label = term.label if _INVENTED_NAME.fullmatch(heading.name) else Text(heading.name)
        return Output(made, Term(made, term.formula, label, data_type or term.type, term.node, term.parts), heading)

    def made(self, attribute: Node, value: Expression) -> Output:
        """A column with no expression to show."""
        return self.define(attribute, named(value, name_of(attribute)))

    def output(self, tree: Tree) -> Output:
        """An entry of a select list: an alias, or a column that is passed on."""
        is_passed_on = len(tree) == 1 and tree[0].keys() <= _USUAL_FIELDS["AttributeReference"]
        column = self._referred(tree[0]) if is_passed_on else None
        if column and column.heading.name == tree[0]["name"]:
            return column
        stated = type_of(tree[1].get("dataType")) if len(tree) > 1 else None
        return self.define(tree[0], self.term(tree), stated)

    def project(self, rows: Relation, columns: Iterable[Output], *, extends: bool = False) -> plan.Project:
        pairs = tuple([(it.attribute, self._definitions.get(it.attribute, it.attribute)) for it in columns])
        return plan.Project(rows, pairs, extends)

    def term(self, tree: Tree) -> Term:
        self._notes.budget.spend(NODE * len(tree))
        if len(tree) == 1 and not tree[0]["num-children"] and "plan" not in tree[0]:
            return self._visit(tree[0], [])
        kinds = {short_name(node["class"]) for node in tree}
        if not kinds.isdisjoint(SUBQUERIES):
            self._read_subqueries(tree)
        if "LambdaFunction" in kinds:
            self._arrays |= _variables_by_array(tree)
        tree = fold(tree, self._definitions_first) if "With" in kinds else tree
        return fold(tree, self._visit, kinds & RUNTIME_FILTERS)

    def _definitions_first(self, node: Node, children: list[Tree]) -> Tree:
        """`With` lists its shared expressions after the one that uses them."""
        self._notes.budget.spend(sum(map(len, children)) // 16)
        ordered = children[1:] + children[:1] if kind_of(node) == "With" else children
        return [node, *chain.from_iterable(ordered)]

    def _read_subqueries(self, tree: Tree) -> None:
        """The optimiser lifts a subquery's conditions out of its plan, and they then refer to its columns."""

        def read(node: Node, _: object) -> None:
            if kind_of(node) in SUBQUERIES and node.get("plan"):
                self._plans[id(node)] = rows = self._subquery(node, self.around._replace(outer=self.scope))
                self._notes.budget.spend(len(self.scope))
                self.scope = scope_of([rows]) | self.scope

        fold(tree, read, RUNTIME_FILTERS)

    def _visit(self, node: Node, parts: list[Term]) -> Term:
        kind = short_name(node["class"])
        if not self._arrays and kind in _USUAL_FIELDS and node.keys() <= _USUAL_FIELDS[kind]:
            return parts[0] if kind == "Alias" else self._reference(node)
        term = self._term(kind, node, parts) if kind in _OWN else _applied(kind, node, parts)
        is_read = kind in RUNTIME_FILTERS or ("replacement" in node and len(parts) == 1)
        trees: list[Tree] = []
        if not is_read and (rest := unread(node, calls.READ.get(kind, ()), trees)):
            term = replace(term, value=_with_rest(term.value, rest, tuple(map(self._embedded, trees)), values(parts)))
        for variable, is_used in self._arrays.get(id(node), ()) if self._arrays else ():
            name = f"variable {len(self._variables)}" if is_used else calls.UNUSED
            self._variables[variable] = plan.passing(name, term.value)
        return term

    def _embedded(self, tree: Tree) -> Expression:
        if not _PLAN_LEAF.fullmatch(kind_of(tree[-1])):
            return self.term(tree).value
        self.subqueries.append(rows := self._subquery({"plan": tree}, self.around._replace(outer=self.scope)))
        return plan.Subquery(rows.everything)

    def _term(self, kind: str, node: Node, parts: list[Term]) -> Term:
        match kind:
            case "AttributeReference":
                return self._reference(node)
            case "OuterReference":
                return self._reference(node["e"][0])
            case "Literal":
                label = text.literal(node)
                formula = label if self._notes.with_dates else text.lasting_literal(node, label)
                return Term(calls.literal(node), formula, label)
            case "NamedLambdaVariable":
                free = plan.Literal(f"variable {len(self._variables)}")
                return named(self._variables.setdefault(id_of(node["exprId"]), free), text.written(kind, node, []).sql)
            case "CommonExpressionDef":
                self._shared.append(parts[0])
                return parts[0]
            case "CommonExpressionRef":
                # The plan does not say which definition is meant, so there must be just one.
                return self._shared[0] if len(self._shared) == 1 else named(unknown(kind), "…")
            case "With":
                del self._shared[1 - len(parts) :]
                return parts[-1] if len(parts) == 2 else named(unknown(kind, values(parts)), "…")
        if kind in SUBQUERIES:
            return self._result_of_subquery(node, values(parts))
        return named(plan.TRUE, "runtime_filter()")

    def _referred(self, node: Node) -> Output | None:
        identity, notes = id_of(node["exprId"]), self._notes
        if (given := node.get("qualifier")) and len(parts := name_parts(given)) > (identity in notes.qualifiers):
            notes.qualifiers[identity] = parts
        if column := self.scope.get(identity):
            notes.referred.add(column.attribute)
        notes.types[identity] = node.get("dataType")
        return column

    def _reference(self, node: Node) -> Term:
        if not (column := self._referred(node)):
            return named(unknown(""), name_of(node))
        is_alike = column.heading.name == node["name"] or column.heading.name == name_of(node)
        term = column.term if is_alike else replace(column.term, label=Text(name_of(node)))
        return replace(term, type=node["dataType"]) if isinstance(node.get("dataType"), dict) else term

    def _result_of_subquery(self, node: Node, arguments: tuple[Expression, ...]) -> Term:
        kind, rows = kind_of(node), self._plans.get(id(node))
        if not rows:
            return named(unknown(kind, arguments), "(SELECT …)")
        for position in node.get("joinCond") or ():
            rows = replace(rows, relation=plan.Filter(rows.relation, arguments[position]))
        self.subqueries.append(rows)
        if kind == "Exists":
            return named(plan.Subquery(Query(rows.relation)), "EXISTS (SELECT …)")
        if not rows.columns:
            return named(unknown(kind, [plan.Subquery(rows.everything)]), "(SELECT …)")
        # The optimiser adds the columns of the lifted conditions after the value.
        width = 1 if kind == "ScalarSubquery" else node.get("numCols")
        query = Query(rows.relation, rows.query.columns[:width])
        formulas = text.listed([column.term.formula for column in rows.columns[:width]])
        shown = Text(text.cut(f"(SELECT {formulas})"))
        value = plan.Subquery(query) if kind == "ListQuery" else plan.passing(kind, plan.Subquery(query))
        return replace(rows.columns[0].term, value=value, formula=shown, label=shown, type=None)


def _applied(kind: str, node: Node, parts: list[Term]) -> Term:
    # Until the optimiser has run, a function such as `nvl` holds what will replace it as its only child.
    if len(parts) == 1 and (kind in calls.TRANSPARENT or "replacement" in node):
        return parts[0]
    value, data_type = calls.applied(kind, node, values(parts)), node.get("dataType")
    if kind in text.WRAPPERS or (kind == "Cast" and isinstance(value, plan.Literal)):
        return replace(parts[0], value=value)
    if kind == "GetStructField" and (known := fields_of(parts[0].type)[node["ordinal"] :]):
        # The optimiser drops the names of struct members, but the column's type still has them.
        node, data_type = {**node, "name": node.get("name") or known[0]["name"]}, known[0].get("type")
    elif kind == "GetStructField" and not node.get("name") and (built := parts[0].members[node["ordinal"] :]):
        return replace(built[0], value=value)
    elif isinstance(value, plan.Record):
        data_type = {"fields": [{"name": name} for name in value.names]}
    elif kind in calls.KEEPING and parts:
        data_type = parts[0].type
    formulas, labels = [part.formula for part in parts], [part.label for part in parts]
    formula = text.written(kind, node, formulas)
    if isinstance(value, Call) and kind not in _NOT_SHOWN_ALONE:
        force_setattr(value, "written", formula.sql)
    label = formula if labels == formulas else text.written(kind, node, labels)
    return Term(value, formula, label, data_type, node, tuple(parts))


def _with_rest(value: Expression, rest: str, others: tuple[Expression, ...], parts: Sequence[Expression]) -> Call:
    """With fields that were not read, a function is no longer the one that identity knows by its name."""
    call = value if isinstance(value, Call) and value not in parts else plan.passing("", value, *parts)
    steps = call.steps and call.steps + ((plan.TRANSFORMATION,),) * len(others)
    return replace(call, name=call.name + rest, arguments=call.arguments + others, steps=steps)


def _variables_by_array(tree: Tree) -> dict[int, list[tuple[str, bool]]]:
    """For each array, by the identity of its root node: the variables for its elements, and whether each is used."""
    counts = Counter(id_of(node["exprId"]) for node in tree if kind_of(node) == "NamedLambdaVariable")
    found: list[tuple[int, tuple[str, bool]]] = []

    def visit(node: Node, children: list[Tree]) -> Tree:
        if positions := ARRAYS.get(kind_of(node)):
            _, _, *parameters = [child for child in children if kind_of(child[0]) == "LambdaFunction"][:1].pop()
            pairs = zip((id_of(each["exprId"]) for each in parameters), positions, strict=False)
            found.extend((id(children[at][0]), (name, counts[name] > 1)) for name, at in pairs if at is not None)
        return [node, *(child[0] for child in children)]

    fold(tree, visit)
    return grouped(found)
