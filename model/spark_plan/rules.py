"""Each relational operator as the algebra.

A rule takes a reader of its node and the results of its children. Physical operators, which describe a cached frame
before Spark 4, share the rules of their logical twins.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from model.datasets.mapping import Reason
from model.plan import algebra as plan
from model.plan.algebra import Call, Expression, Query, Relation, marker
from model.spark_plan import text
from model.spark_plan.calls import one_of
from model.spark_plan.expressions import Reader, unknown
from model.spark_plan.nodes import CODE, Node, Tree, constant_of, fields_of, id_of, kind_of, unread
from model.spark_plan.relations import Output, Rows, Term, named, scope_of, values

Rule = Callable[..., Rows]

JOINS = {"Inner": "inner", "Cross": "inner", "LeftOuter": "left", "RightOuter": "right", "FullOuter": "full"}
JOINS |= {"LeftSemi": "semi", "LeftAnti": "anti"}
# As the node of a term: the number by which Spark tells apart the copies of a row that it made.
COPY_NUMBER: Node = {"class": "CopyNumber"}


def project(read: Reader, child: Rows) -> Rows:
    columns, keys = tuple(map(read.output, read.take("projectList"))), values(read.terms("sortOrder"))
    return Rows("project", read.project(plan.Sort(child.relation, keys) if keys else child.relation, columns), columns)


def filter_rows(read: Reader, child: Rows) -> Rows:
    (condition,) = read.terms("condition", "deserializer")
    return child.over("filter", plan.Filter(child.relation, condition.value), condition.label.sql)


def sort(read: Reader, child: Rows) -> Rows:
    keys = read.terms("order", "sortOrder")
    if read.fields.pop("global", None):
        return child.over(
            "sort", plan.Sort(child.relation, values(keys), written=f"ORDER BY {labels(keys)}"), labels(keys)
        )
    # The physical planner also sorts to prepare a join, a window or an aggregate.
    order = values(keys) if kind_of(read.fields) == "Sort" else (marker("order", *values(keys)),)
    rows = plan.Sort(child.relation, (plan.Literal("each partition"), *order), True, written=f"SORT BY {labels(keys)}")
    return child.over("sort", rows, labels(keys))


def repartition(read: Reader, child: Rows) -> Rows:
    """It changes no row, but it does change whatever depends on their order or on their partitions."""
    rest, others = read.rest()
    keys = (marker(read.kind + rest, *others),)
    return child.over("repartition", plan.Sort(child.relation, keys, rearranges=True, written=_shown(read, rest)))


def limit(read: Reader, child: Rows) -> Rows:
    counts = read.terms("limitExpr", "offsetExpr")
    rows = plan.Limit(child.relation, Call(read.kind, values(counts)), written=f"LIMIT {labels(counts)}")
    return child.over("limit", rows, labels(counts) or None)


def deduplicate(read: Reader, child: Rows) -> Rows:
    """Of rows with the same keys it keeps the first."""
    keys = read.terms("keys") or [column.term for column in child.columns]
    detail, compared = f"DISTINCT {labels(keys)}", values(keys) or (unknown(read.kind, child.everything.columns),)
    rows = plan.Aggregate(child.relation, compared, written=detail)

    def first(column: Output) -> Output:
        value = Call("first", (column.attribute,), ((plan.IDENTITY,),), plan.Trait.AGGREGATE)
        return read.redefine(column, replace(column.term, value=value))

    kept = set(values(keys))
    columns = tuple(column if column.attribute in kept else first(column) for column in child.columns)
    return Rows("aggregate", read.project(rows, columns, extends=True), columns, detail, child.hidden)


def moving(kind: str) -> Rule:
    """The rule of an operator that moves or drops rows. No value has a say that it does not have elsewhere."""

    def rule(read: Reader, child: Rows) -> Rows:
        rest, others = read.rest()
        query = Query(child.relation, (marker("by", *others),))
        return child.over(kind, plan.Opaque(read.kind + rest, (query,), keeps_rows=True, written=_shown(read, rest)))

    return rule


def _shown(read: Reader, rest: str) -> str:
    return f"{read.kind}({', '.join(rest.split())})"


def wrapping(*harmless: str) -> Rule:
    """The rule of an operator that only names its last child, or says how to run it."""

    def rule(read: Reader, *children: Rows) -> Rows:
        read.drop(*harmless)
        return children[-1].over("other", children[-1].relation)

    return rule


def write(read: Reader, *children: Rows) -> Rows:
    return children[-1].over("write", plan.Opaque(read.name(), (Query(children[-1].relation),), keeps_rows=True))


def scan_cache(read: Reader, child: Rows) -> Rows:
    read.drop("predicates")  # They skip batches, and a filter above repeats them.
    return Rows("cache", child.relation, tuple(read.scope[id_of(it[0]["exprId"])] for it in read.take("attributes")))


def join(read: Reader, left: Rows, right: Rows) -> Rows:
    join_type = read.fields.pop("joinType", None) or {}
    how = constant_of(join_type) or "Cross"
    pairs = zip(read.terms("leftKeys"), read.terms("rightKeys"), strict=True)
    equalities = [named(Call("=", values(pair)), " = ".join(key.label.sql for key in pair)) for pair in pairs]
    conditions = equalities + read.terms("condition")
    kind = JOINS.get(how) or unread(join_type)
    name = text.snake_case(how.removesuffix("Join")).replace("_", " ").upper()
    on = f" ON {' AND '.join(condition.label.sql for condition in conditions)}" if conditions else ""
    rows: Relation = plan.Join(left.relation, right.relation, kind, values(conditions), written=f"{name} JOIN{on}")
    columns = left.columns if kind in ("semi", "anti") else left.columns + right.columns
    if how == "ExistenceJoin":
        matches = Call("matches", values(conditions), ((plan.CONDITIONAL,),) * len(conditions))
        exists = read.define(join_type["exists"][0], named(matches, "EXISTS (SELECT …)"))
        rows, columns = read.project(rows, [exists], extends=True), (*left.columns, exists)
    return Rows("join", rows, columns, name + on, left.hidden + right.hidden)


def lateral_join(read: Reader, left: Rows) -> Rows:
    read.terms("right")
    return join(read, left, read.subqueries[-1] if read.subqueries else Rows("other", plan.Opaque(read.kind, (), ())))


def aggregate(read: Reader, child: Rows) -> Rows:
    is_physical, key_trees = "resultExpressions" in read.fields, read.take("groupingExpressions")
    keys = [read.term(tree) for tree in key_trees]
    functions = read.take("aggregateExpressions", "aggExpressions")
    # Spark groups by the arguments of DISTINCT in a stage of its own; the last stage has the keys that were asked for.
    is_staging = any(key.node is COPY_NUMBER and key.label.sql == "gid" for key in keys)
    is_staging |= any(constant_of(function[0].get("mode")).startswith("Partial") for function in functions)
    detail = f"GROUP BY {labels(keys)}" if keys else None
    by = tuple(marker("stage", key.value) if is_staging else key.value for key in keys)
    rows: Relation = plan.Aggregate(child.relation, by, written=detail)
    if is_physical:
        results = [*map(read.output, key_trees), *_physical_results(read, functions)]
        rows = read.project(rows, results, extends=True)
        read.scope.update((column.heading.id, column) for column in results)
    columns = tuple(map(read.output, read.take("resultExpressions") if is_physical else functions))
    # Each physical stage refers to the columns below the first.
    hidden = tuple(read.scope.values()) if is_physical else ()
    return Rows("aggregate", read.project(rows, columns, extends=is_physical), columns, detail, hidden)


def _physical_results(read: Reader, functions: list[Tree]) -> list[Output]:
    """A physical aggregate's select list refers to its functions by either of two ids."""
    terms, results = [read.term(tree) for tree in functions], [tree[0] for tree in read.take("aggregateAttributes")]
    own = [{"name": "", "exprId": function[0]["resultId"]} for function in functions]
    return [*map(read.define, own, terms), *(map(read.define, results, terms) if len(results) == len(terms) else ())]


def window(read: Reader, child: Rows) -> Rows:
    read.drop("partitionSpec", "orderSpec")  # Each function repeats them.
    made = tuple(map(read.output, read.take("windowExpressions", "windowExpression")))
    return extended("window", read, child, made)


def evaluate_python(read: Reader, child: Rows) -> Rows:
    # Functions and results pair up by position; a function's `resultId` is some other id.
    pairs = list(zip(read.take("resultAttrs"), read.terms("udfs"), strict=True))
    read.drop("evalType")  # Each function repeats it.
    made = [read.define(result[0], function) for result, function in pairs]
    return extended("function", read, child, made, labels([function for _, function in pairs]))


def extended(kind: str, read: Reader, child: Rows, made: Sequence[Output], detail: str | None = None) -> Rows:
    return Rows(kind, read.project(child.relation, made, extends=True), (*child.columns, *made), detail, child.hidden)


def union(read: Reader, *branches: Rows) -> Rows:
    read.drop("byName", "allowMissingCol")  # The analyser has lined them up.
    first, width = branches[0], max(len(branch.columns) for branch in branches)
    # A generator hides which columns it passes on. If any branch is wider than another, positions cannot be trusted.
    if len(first.columns) < width or not width:
        return unexplained(read, "union", "Union")
    rows = [_lined_up(branch, first, width) for branch in branches]
    shown = [branch.columns for branch in branches if len(branch.columns) == width and not _is_subtracted(branch)]
    choices = zip(*([column.term for column in columns] for columns in shown or [first.columns]), strict=True)
    columns = tuple(map(read.redefine, first.columns, map(any_of, choices)))
    return Rows("union", plan.SetOperation("union", tuple(rows), tuple(it.attribute for it in columns)), columns)


def _lined_up(branch: Rows, first: Rows, width: int) -> Query:
    if len(branch.columns) != width:
        return Query(branch.relation, (unknown("Union", branch.everything.columns),) * width)
    if branch is not first and _is_subtracted(branch):
        rows = plan.Opaque("subtracted", (branch.query,))
        return Query(rows, tuple(marker("subtracted", column) for column in branch.query.columns))
    return Query(branch.relation, tuple(map(_with_names_of, first.columns, branch.columns)))


def _with_names_of(first: Output, column: Output) -> Expression:
    """The members of structs line up by position too."""
    names = tuple(str(field["name"]) for field in fields_of(first.term.type))
    if not names:
        return column.attribute
    return Call("lined up", (column.attribute,), ((plan.IDENTITY._replace(renames=names),),))


def _is_subtracted(branch: Rows) -> bool:
    """Spark runs EXCEPT ALL as a union in which the rows of the right side count -1."""
    return any(column.heading.name == "vcol" and column.term.formula.sql == "-1" for column in branch.columns[:1])


def any_of(choices: Sequence[Term]) -> Term:
    """A value that is one of several, as in a union."""
    if len(choices) == 1:
        return choices[0]
    formula, label = text.one_of([it.formula for it in choices]), text.one_of([it.label for it in choices])
    return Term(one_of(values(choices)), formula, label, choices[0].type)


def intersect_or_except(read: Reader, left: Rows, right: Rows) -> Rows:
    compared = Call("compared", left.everything.columns + right.everything.columns)
    rows = plan.Join(left.relation, right.relation, read.name(), (compared,), written=read.kind.upper())
    return left.over("join", rows, read.kind.upper())


def map_rows(read: Reader, *children: Rows) -> Rows:
    """The user's code takes whole rows or groups, and returns whatever it likes."""
    node, call = read.fields, call_in(read.fields)
    function = text.user_function(call) if call else None
    made = node.get("output") or node.get("outputAttrs") or node.get("newColumns") or [node["outputObjAttr"]]
    first, *others = (child.query if child.columns else child.everything for child in children)
    queries = (first._replace(rows=grouped(read, first.rows)), *others)
    columns = tuple(read.made(tree[0], plan.NULL) for tree in made)
    # Where its code is known, its name does not count.
    name = read.name(function if function and CODE not in call else kind_of(node)) + f"\t{read.kind}"
    rows = plan.Opaque(name, queries, tuple(column.attribute for column in columns), Reason.OPAQUE, written=function)
    return Rows("function", rows, columns, function)


def call_in(node: Node) -> Node:
    """The root of the expression that calls the user's code. Empty where the code is no expression, as in Scala."""
    call = node.get("functionExpr") or node.get("func")
    return call[0] if isinstance(call, list) and call else {}


def grouped(read: Reader, rows: Relation) -> Relation:
    keys = values(read.terms("groupingAttributes"))
    return plan.Opaque("grouped", (Query(rows, keys),), step=plan.GROUP_BY) if keys else rows


def deserialize(read: Reader, child: Rows) -> Rows:
    [(attribute, *_)], (row,) = read.take("outputObjAttr"), read.terms("deserializer")
    column = read.define(attribute, replace(named(row.value, attribute["name"]), parts=(row,)))
    return Rows("project", read.project(child.relation, [column]), (column,))


def serialize(read: Reader, child: Rows) -> Rows:
    """An object that the user's code made keeps that code's name."""
    is_from_code = child.columns and not any(column.term.parts for column in child.columns)
    fields, taken = read.fields["serializer"], child.everything.columns
    whole = Call(read.name(), taken) if is_from_code else plan.Unknown(read.name(), taken, Reason.OPAQUE)
    columns = tuple(read.made(field[0], Call(f"field {at}", (whole,))) for at, field in enumerate(fields))
    return Rows("project", read.project(child.relation, columns), columns)


def append_columns(read: Reader, child: Rows) -> Rows:
    """`groupByKey` computes its key from the whole row."""
    row = read.fields.get("childSerializer") or []
    fields = [*row, *(read.fields.get("serializer") or read.fields["newColumnsSerializer"])]
    key = plan.Unknown(read.name(), child.everything.columns, Reason.OPAQUE)
    made = [read.made(field[0], Call(f"field {at}", (key,))) for at, field in enumerate(fields)]
    return extended("function", read, replace(child, columns=()) if row else child, made)


def unexplained(
    read: Reader, kind: str, name: str, outputs: Sequence[Node] = (), reason: Reason = Reason.UNKNOWN_NODE
) -> Rows:
    """An operator without a rule. It may have changed any column that it seems to pass on."""
    declared = unread({"outputs": list(outputs)})
    rest, others = read.rest()
    queries = [child.everything for child in read.children]
    if others:
        last = queries.pop() if queries else Query(plan.OneRow())
        queries.append(Query(last.rows, last.columns + others))
    columns = tuple(read.made(output, plan.NULL) for output in outputs)
    hidden = tuple(read.redefine(it, named(plan.NULL, it.heading.name)) for it in scope_of(read.children).values())
    attributes = tuple(column.attribute for column in columns + hidden)
    return Rows(kind, plan.Opaque(name + declared + rest, tuple(queries), attributes, reason), columns, hidden=hidden)


def labels(terms: Sequence[Term]) -> str:
    return text.listed([term.label for term in terms])
