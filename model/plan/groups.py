"""The rewrites of GROUP BY and DISTINCT. Each takes a place and groups in it, as those in `rewrites` do."""

from model.plan import scalars
from model.plan.places import (
    SOURCES,
    Place,
    Rewritten,
    aggregates_of,
    choice_of,
    choices_in,
    defined,
    ignores_repeats,
    in_branch,
    is_of_branches,
    of_kind,
    rows_of,
    substituted,
)
from model.plan.scalars import FALSE, TRUE, ZERO, call, family
from model.plan.terms import Term, parts, uses_only

# Looking into a union costs the square of its branches.
MOST_BRANCHES = 16


def needless_key(place: Place, source: Term) -> Rewritten | None:
    """A constant splits no group, and nor does a function of the other keys."""
    row, rows, keys = source.inputs
    for at, key in enumerate(keys.inputs):
        others = keys.inputs[:at] + keys.inputs[at + 1 :]
        # Values that group together may still differ, as 1.0 and 1.00 do as text.
        exact = {other for other in others if family(other.type) or other == key}
        if not key.volatile and uses_only([key], defined(rows), exact.__contains__):
            return Rewritten([*place.but(source), source.over([row, rows, Term("set", others)])])
    return None


def needless_grouping(place: Place, source: Term) -> Rewritten | None:
    """DISTINCT does nothing where repeats do not count, or where there are none."""
    _, rows, keys = source.inputs
    inner = [part for part in rows.inputs if part.operator in SOURCES]
    is_unique = all(each.operator == "groups" and set(each.inputs[2].inputs) <= set(keys.inputs) for each in inner)
    if (place.is_set or is_unique) and uses_only(place.users(source), defined(source), keys.inputs.__contains__):
        return Rewritten([*place.but(source), *rows.inputs])
    return None


def count_that_is_never_null(place: Place, source: Term) -> Rewritten | None:
    """A group has a row, so `coalesce(count(a), 0)` is `count(a)`."""
    row = source.inputs[0]
    found = (t for t in parts(place.users(source), lambda t: row in t.free) if t.operator == "coalesce")
    values = {t: t.inputs[0] for t in found if t.inputs[1:] == (ZERO,) and _is_count(t.inputs[0], row)}
    return Rewritten(place.rows.inputs, values) if values and place.matched == TRUE else None


def _is_count(term: Term, groups: Term) -> bool:
    if term.operator != "aggregate" or term.inputs[0] != groups:
        return False
    function = term.inputs[1]
    if function.operator != "sum" or function.inputs[0].type != "INT":
        return function.operator == "count"
    return all(call("is null", each) == FALSE for each in choices_in(function.inputs[0]).values() or function.inputs)


def groups_of_groups(place: Place, outer: Term) -> Rewritten | None:
    """A sum of sums is one sum, also across a join or a union, and `count` of distinct values is `count(DISTINCT)`."""
    row, rows, keys = outer.inputs
    unions = [either for either in of_kind(rows, "either") if len(either.inputs) <= MOST_BRANCHES]
    holders = [] if outer.volatile else [outer, *(branch for either in unions for branch in either.inputs)]
    for holder, inner in ((each, inner) for each in holders for inner in of_kind(each.inputs[1], "groups")):
        beside = [part for part in holder.inputs[1].inputs if part != inner]
        around = [part for part in rows.inputs if part != inner and holder not in part.inputs]
        aggregates = aggregates_of(outer, place.users(outer))
        if not aggregates or aggregates_of(inner, [keys, *beside, *around]) != []:
            continue
        merged = {
            each: Term("aggregate", [row, function], "", function.type)
            for each in aggregates
            if (function := _in_one_step(each, holder.inputs[0], inner) or _of_distinct(each, outer, inner))
        }
        if len(merged) == len(aggregates):
            opened = {holder.inputs[1]: rows_of([*beside, *inner.inputs[1].inputs])}
            return Rewritten([*place.but(outer), *substituted([outer], opened)], merged)
    return None


def _in_one_step(aggregate: Term, branch: Term, inner: Term) -> Term | None:
    """The function that gives the same from the rows below the inner groups, which may be in a branch of a union."""
    function = aggregate.inputs[1]
    if ignores_repeats(aggregate) and aggregates_of(inner, function.inputs) == []:
        return function
    if function.operator not in ("max", "min", "sum"):
        return None
    values = choices_in(function.inputs[0]) or {branch: function.inputs[0]}
    partial = _unwidened(values.get(branch, TRUE))
    if partial.operator != "aggregate" or partial.inputs[0] != inner.inputs[0]:
        return None
    first = partial.inputs[1]
    if first.operator != function.operator or first.inputs[0].operator == "distinct":
        return None
    [values[branch]] = substituted([values[branch]], {partial: first.inputs[0]})
    plain = {row: _unwidened(value) for row, value in values.items()}
    return call(function.operator, choice_of(plain if scalars.common_type(plain.values()) else values))


def _of_distinct(aggregate: Term, outer: Term, inner: Term) -> Term | None:
    """Where the inner groups have one key more than the outer, an aggregate sees each value of that once."""
    function, keys = aggregate.inputs[1], inner.inputs[2].inputs
    if function.operator not in scalars.AGGREGATES or of_kind(outer.inputs[1], *SOURCES) != [inner]:
        return None
    for key in (key for key in keys if set(keys) <= {key, *outer.inputs[2].inputs}):
        if function.inputs[0] == key:
            return call(function.operator, call("distinct", key))
        if function == call("sum", scalars.counted(key)) and outer.operator == "groups":
            return call("count", call("distinct", key))
    return None


def _unwidened(value: Term) -> Term:
    return value.inputs[0] if value.operator == "widened" else value


def by_branch(value: Term, either: Term) -> Term:
    """A value that is computed after a union, as if each branch had computed it."""
    if len(either.inputs) > MOST_BRANCHES or not is_of_branches(value, either):
        return value
    return choice_of({branch.inputs[0]: in_branch([value], branch)[0] for branch in either.inputs})
