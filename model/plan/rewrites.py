"""One form for rows that SQL has several ways to ask for. The `REWRITES` are tried in turn until none applies.

A rewrite takes a place and one part of its rows, and gives None where it has nothing to change. Each has cases in
tests/data/sql_rewrites.yaml.
"""

from collections.abc import Callable, Iterable, Sequence

from model import deadline
from model.plan import groups, scalars
from model.plan.places import (
    SOURCES,
    Place,
    Rewritten,
    choices_in,
    defined,
    in_branch,
    is_of_branches,
    places_in,
    rows_of,
    substituted,
    tests_of,
)
from model.plan.scalars import FALSE, ONE, TRUE, call, family, is_constant
from model.plan.terms import Term, bound, parts, uses_only

# How many conditions are carried over to the other side of a join.
MOST_KNOWN = 48


def closed(rows: Term, columns: Sequence[Term], own: frozenset[Term], *, is_set: bool = False) -> Term:
    """The canonical term for the values of these columns in these rows. It binds the `own` variables."""
    return bound(rewritten(rows, columns, is_set=is_set), own)


def rewritten(rows: Term, columns: Sequence[Term], *, is_set: bool = False) -> Term:
    query = [rows, *columns]
    while changes := _next_changes(Place(query[0], query[1:], is_set)):
        deadline.check()
        query = substituted(query, {old: rows_of(new.parts) for old, new in changes.items()})
        query = substituted(query, {old: value for new in changes.values() for old, value in new.values.items()})
    return Term("query", query)


def is_empty(query: Term) -> bool:
    return FALSE in query.inputs[0].inputs[0].inputs


def exists(given: Iterable[Term], own: frozenset[Term]) -> Term:
    query = closed(rows_of(given), (), own, is_set=True)
    return FALSE if is_empty(query) else Term("exists", [query], "", "BOOLEAN")


def _next_changes(whole: Place) -> dict[Term, Rewritten]:
    """What the first rewrite that applies does, in all places that are not inside each other."""
    inside: dict[Term, list[Place]] = {}
    for rewrite, kinds in REWRITES.items():
        changes, waiting = {}, [whole]
        for place in waiting:
            tried = (rewrite(place, part) for part in (place.of_kind(*kinds) if kinds else [place.rows]))
            if place.rows.free and FALSE not in place.rows.inputs and (new := next(filter(None, tried), None)):
                changes[place.rows] = new
                continue
            if place.rows not in inside:
                sources = place.of_kind(*SOURCES - {"table", "generate"})
                inside[place.rows] = [inner for source in sources for inner in places_in(source, place)]
            waiting += inside[place.rows]
        if changes:
            return changes
    return {}


def no_rows(place: Place, source: Term) -> Rewritten | None:
    """Grouping or limiting no rows gives none."""
    has_none = any(part.operator == "rows" and FALSE in part.inputs for part in source.inputs)
    return Rewritten([*place.rows.inputs, FALSE]) if has_none else None


def outer_join_that_is_inner(place: Place, _: Term) -> Rewritten | None:
    """A condition that no row of nulls passes undoes an outer join."""
    rejected = frozenset[Term]().union(*map(_rejected, place.rows.inputs))
    for source in place.of_kind("optional"):
        if rejected & defined(source):
            return Rewritten([*place.but(source), *source.inputs[1].inputs], {source.inputs[0]: place.matched})
    for source in (each for each in place.of_kind("join") if each.text == "full"):
        sides, on = source.inputs
        for kept, other in (sides.inputs, sides.inputs[::-1]):
            if rejected & defined(kept):
                optional = other.over([other.inputs[0], rows_of([*other.inputs[1].inputs, on])])
                return Rewritten(
                    [*place.but(source), *kept.inputs[1].inputs, optional], {kept.inputs[0]: place.matched}
                )
    return None


def _rejected(test: Term) -> frozenset[Term]:
    """The variables that must have a row for a condition to be true."""
    if test.operator in ("and", "or"):
        return (frozenset.union if test.operator == "and" else frozenset.intersection)(*map(_rejected, test.inputs))
    is_not_null = test.operator == "not" and test.inputs[0].operator == "is null"
    return test.inputs[0].inputs[0].nulls if is_not_null else test.nulls


def unused_left_join(place: Place, source: Term) -> Rewritten | None:
    """It changes nothing if it repeats no row."""
    if not place.users(source) and (place.is_set or _has_one_row_at_most(source.inputs[1].inputs)):
        return Rewritten(place.but(source))
    return None


def left_join_that_is_not_exists(place: Place, source: Term) -> Rewritten | None:
    """`LEFT JOIN b ON a.k = b.k WHERE b.k IS NULL`, or such a test anywhere if the join repeats no row."""
    (row, rows), own, users = source.inputs, defined(source), place.users(source)
    compared = {value for test in rows.inputs if test.operator == "=" for value in test.inputs if value.nulls & own}
    flags = {call("matched", row, constant) for constant in (TRUE, ONE)}
    tests = {Term("is null", [value], "", "BOOLEAN") for value in compared | flags}
    # Outside, the value is also null where an outer join around these rows finds none.
    is_near = place.matched == TRUE or set(users).isdisjoint(place.outside)
    may_repeat = not (place.is_set or tests.intersection(place.tests) or _has_one_row_at_most(rows.inputs))
    if users and is_near and not may_repeat and uses_only(users, own, tests.__contains__):
        return Rewritten(place.but(source), dict.fromkeys(tests, call("not", exists(rows.inputs, defined(rows)))))
    return None


def join_that_is_exists(place: Place, source: Term) -> Rewritten | None:
    """A join that gives no column only filters, if it repeats no row."""
    if place.of_kind(*SOURCES) == [source]:
        return None
    users = place.users(source)
    tests = [user for user in users if user.operator not in SOURCES and user not in place.outside]
    is_kept = any(user.operator in SOURCES or user.volatile for user in users) or len(tests) < len(users)
    # Among tables that all give nothing, which one went first would depend on how they were written.
    others = [it for it in place.of_kind(*SOURCES) if it != source and any(defined(it) & t.free for t in tests)]
    is_leaf = all(any(defined(each) & term.free for term in place.outside) for each in others)
    may_repeat = place.is_set and is_leaf and any(term.inputs for term in place.outside)
    if not is_kept and (may_repeat or _has_one_row_at_most([source, *tests])):
        return Rewritten([*place.but(source, *tests), exists([source, *tests], defined(source))])
    return None


def _has_one_row_at_most(given: Sequence[Term]) -> bool:
    """As when each key of a grouping is compared with a value from elsewhere. Both '1' and '01' may equal 1."""
    sources = [part for part in given if part.operator in SOURCES]
    own = frozenset[Term]().union(*map(defined, sources))
    pairs = [pair for part in given if part.operator == "=" for pair in (part.inputs, part.inputs[::-1])]
    alike = (
        (a, b) for a, b in pairs if not (a.type and b.type) or (family(a.type) or a.type) == (family(b.type) or b.type)
    )
    fixed = {key for key, value in alike if own.isdisjoint(value.free) and not value.volatile}
    if len(sources) == 1 and any(is_constant(b) and _numbers_rows(a, own, fixed) for a, b in pairs):
        return True
    return all(
        (source.operator == "groups" and fixed.issuperset(source.inputs[2].inputs))
        or (source.operator == "limit" and source.inputs[2] == ONE)
        for source in sources
    )


def _numbers_rows(term: Term, own: frozenset[Term], fixed: set[Term]) -> bool:
    """Whether it is a `row_number()` of these rows, of which only one partition is taken."""
    if term.operator != "window" or not term.free or not term.free <= own:
        return False
    function, keys, *_ = term.inputs[1].inputs or (term, term)
    return function.operator == "row_number" and fixed.issuperset(keys.inputs)


def exists_that_is_joined(place: Place, test: Term) -> Rewritten | None:
    """A row that the query joins anyway shows that there is one."""
    (query,), others = test.inputs, set(place.but(test))
    for table in place.of_kind("table") if len(query.binds) == 1 and not test.volatile else ():
        if others.issuperset(
            substituted(query.inputs[0].inputs[0].inputs, dict.fromkeys(query.binds, table.inputs[0]))
        ):
            return Rewritten(place.but(test))
    return None


def filter_below_groups(place: Place, source: Term) -> Rewritten | None:
    """If it is on the keys."""
    (row, rows, keys), own = source.inputs, defined(source)
    if tests := [test for test in _tests_on(source, place) if uses_only([test], own, keys.inputs.__contains__)]:
        return Rewritten([*place.but(source, *tests), source.over([row, rows_of([*rows.inputs, *tests]), keys])])
    return None


def filter_in_branches(place: Place, source: Term) -> Rewritten | None:
    if tests := [test for test in _tests_on(source, place) if is_of_branches(test, source)]:
        filtered = (
            branch.over([branch.inputs[0], rows_of([*branch.inputs[1].inputs, *in_branch(tests, branch)])])
            for branch in source.inputs
        )
        return Rewritten([*place.but(source, *tests), source.over(filtered)])
    return None


def _tests_on(source: Term, place: Place) -> list[Term]:
    return [test for test in place.tests if test.free and test.free <= defined(source)]


def flatter_union(place: Place, source: Term) -> Rewritten | None:
    """Without empty branches, and with the branches of those that are unions themselves."""
    kept = [branch for branch in source.inputs if FALSE not in branch.inputs[1].inputs] or [source.inputs[0]]
    opened = [(branch, inner) for branch in kept for inner in _opened(branch)]
    if tuple(inner for _, inner in opened) == source.inputs:
        return None
    (row, rows), values = kept[0].inputs, dict[Term, Term]()
    for column in parts(place.users(source), lambda term: row in term.free):
        if row in (old := choices_in(column)):
            new = (Term("in branch", [to.inputs[0], *in_branch([old[b.inputs[0]]], to)]) for b, to in opened)
            values[column] = column.over(new) if kept[1:] else call("matched", place.matched, old[row])
    union = [source.over(inner for _, inner in opened)] if kept[1:] else rows.inputs
    return Rewritten([*place.but(source), *union], values)


def _opened(branch: Term) -> Sequence[Term]:
    match branch.inputs[1].inputs:
        case [Term(operator="either", inputs=branches)]:
            return branches
    return [branch]


def condition_of_the_other_side(place: Place, _: Term) -> Rewritten | None:
    """After `a.k = b.k`, what is known of one need not be asked of the other."""
    known = [*place.known, *(test for source in place.of_kind("groups") for test in _tests_of_keys(source))]
    pairs = [test.inputs for test in place.of_kind("=") if known and _are_of_one_family(*test.inputs)]
    swaps = [{a: b} for pair in pairs for a, b in (pair, pair[::-1]) if a.free and b.free]
    for swap in swaps * 2:  # Twice, as the equalities may form a chain.
        known = list(dict.fromkeys([*known, *substituted(known, swap)]))[:MOST_KNOWN]
    tests = [test for test in place.tests if len(test.free) == 1 and test.inputs not in pairs and not test.volatile]
    needless = [test for test in tests if any(scalars.implies(each, test) for each in known)]
    return Rewritten(place.but(*needless)) if needless else None


def _tests_of_keys(groups: Term) -> list[Term]:
    _, rows, keys = groups.inputs
    return [test for test in tests_of(rows) if uses_only([test], defined(rows), keys.inputs.__contains__)]


def equal_values(place: Place, _: Term) -> Rewritten | None:
    """After `a.k = b.k AND b.k = 7`, either column is the other, and is 7."""
    tables = {source.inputs[0] for source in place.of_kind("table")}

    def may_stand_in(term: Term) -> bool:
        is_own = term.operator == "column" and term.inputs[0] in tables
        return is_own or (is_constant(term) and place.matched == TRUE)

    tests = [t for t in place.of_kind("=") if all(map(may_stand_in, t.inputs)) and _are_of_one_family(*t.inputs)]
    classes: list[set[Term]] = []
    for test in tests:
        merged = set(test.inputs).union(*(each for each in classes if each.intersection(test.inputs)))
        classes = [*(each for each in classes if not each & merged), merged]
    kept, values = place.but(*tests), dict[Term, Term]()
    for members in classes:
        constants = [each for each in members if is_constant(each)]
        # Under another name, so that the condition itself is not rewritten.
        columns = [Term("after", each.inputs, each.text, each.type) for each in members.difference(constants)]
        kept.append(FALSE if len(constants) > 1 else Term("all equal", [*columns, *constants], "", "BOOLEAN"))
        for column in members.difference(constants):
            same = Term("equal", columns, "", column.type)
            values[column] = constants[0] if constants and family(column.type) != "DATE" else same
    return Rewritten(kept, values) if tests else None


def _are_of_one_family(left: Term, right: Term) -> bool:
    return left != right and family(left.type) == family(right.type) is not None


# Each with the kinds of part that it is tried on. Without any, it is tried once, on the rows as a whole.
REWRITES: dict[Callable[[Place, Term], Rewritten | None], tuple[str, ...]] = {
    no_rows: ("groups", "limit"),
    outer_join_that_is_inner: (),
    unused_left_join: ("optional",),
    left_join_that_is_not_exists: ("optional",),
    filter_below_groups: ("groups",),
    filter_in_branches: ("either",),
    groups.count_that_is_never_null: ("groups",),
    groups.groups_of_groups: ("groups", "total"),
    groups.needless_key: ("groups",),
    groups.needless_grouping: ("groups",),
    flatter_union: ("either",),
    exists_that_is_joined: ("exists",),
    condition_of_the_other_side: (),
    join_that_is_exists: ("table", "groups", "either"),
    equal_values: (),
}
