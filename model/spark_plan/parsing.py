"""From the `spark.logicalPlan` facet to all that can be known about a plan without its events."""

from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from model.datasets.partitions import Limits
from model.errors import InvalidError, TooLargeError
from model.plan.algebra import KEYS, Query
from model.plan.lineage import Budget, Tracer, Value
from model.plan.partitions import limits_of
from model.spark_plan.expressions import NODE, Around, Notes
from model.spark_plan.functions import Functions
from model.spark_plan.nodes import Node, Tree, kind_of
from model.spark_plan.relations import Leaf, Outline, Term, grouped
from model.spark_plan.text import cut
from model.spark_plan.walk import Walk, catalog_name

CREATIONS = frozenset({"CreateDataSourceTableCommand", "CreateTableCommand"})
# The budget for one plan. One that needs more is taken for a single unknown operator of this name.
MOST_STEPS = 2_000_000
TOO_LARGE = "a plan too large to follow"


class Written(Struct, frozen=True):
    """A column of the written row. Its `parts` are itself or, for a struct, its members: `.name`, value and formula."""

    name: str
    value: Value
    parts: list[tuple[str, Value, str]]
    limits: Limits


@dataclass(slots=True)
class Plan:
    """In its `query` and in all values, a leaf is the table `Name("", its key)`.

    `influence` is what chose and arranged the rows. The leaves' columns and members in `needed` go into some value or
    choice, and those in `named` are at least selected. `limits` hold for what each leaf reads.
    `targets` are the leaves that read the written table itself. With `has_unseen_reads`, as under an RDD, some of
    the run's inputs may belong to no leaf. `types` are those of computed columns, by id.
    Under one of its `function_ids`, `upriver_spark` may have reported a function.
    `created` is the catalog name of the empty or external table that the plan defines.
    """

    query: Query = field(compare=False)
    root: Outline
    written: tuple[Written, ...]
    influence: Value
    needed: Value
    named: Value
    limits: dict[str, Limits]
    leaves: dict[str, Leaf]
    targets: frozenset[str]
    has_unseen_reads: bool
    types: dict[str, Node | str | None]
    function_ids: tuple[str, ...]
    created: tuple[str, ...]


def parse_plan(facet: dict[str, Any], functions: Functions | None = None, *, with_dates: bool = False) -> Plan:
    """Unless it is `with_dates`, its formulas leave out what looks like one run's own date or id."""
    try:
        if reason := facet.get("upriverOmitted"):
            raise InvalidError(f"it was not stored, because {reason}")
        if not isinstance(tree := facet.get("plan"), list) or not tree:
            raise InvalidError("the plan facet has no list of nodes under `plan`")
        return _parsed(tree, functions or {}, with_dates)
    except TooLargeError:
        return _parsed([{"class": TOO_LARGE, "num-children": 0}], {}, with_dates)
    except RecursionError:
        raise InvalidError("the plan is nested too deeply") from None
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        # The facet is Spark's internal state, whose shape no specification fixes.
        raise InvalidError(f"the plan is not in a form that Spark 3 or 4 writes ({error!r})") from error


def _parsed(tree: Tree, functions: Functions, with_dates: bool) -> Plan:
    budget = Budget(MOST_STEPS)
    walk, tracer = Walk(functions, Notes(budget, with_dates)), Tracer(budget)
    root = walk.rows(tree, Around(listed=True, optimised="AsSelect" not in kind_of(tree[0])))
    assert root.outline
    query, notes = root.query, walk.notes
    values, influence = tracer.columns(query), tracer.influence(query.rows)
    budget.spend(NODE * sum([value.size for value in (*values, influence)]))  # Each trace may become a flow.
    places = list(map(str, range(len(values))))
    read, limits = limits_of(query, places, tracer.operators(query.rows))
    by_place = grouped((limit.column, limit) for limit in limits)
    written = (
        Written(it.heading.name, value, _flattened("", value, it.term, it.term.formula.sql), tuple(by_place[place]))
        for place, it, value in zip(places, root.columns, values, strict=True)
    )
    leaves = [_qualified(leaf, notes.qualifiers) for leaf in walk.leaves.values()]
    budget.spend(len(walk.renumbered) * len(leaves) // 4)
    return Plan(
        query=query,
        root=root.outline,
        written=tuple(written) if root.kind == "write" else (),
        influence=influence,
        needed=tracer.origins([*values, influence, *tracer.traced(notes.computed)]),
        named=tracer.origins(tracer.traced(notes.referred)),
        limits={table.name: limits for table, limits in read},
        leaves={leaf.key: _with_original(leaf, leaves, walk) for leaf in leaves},
        targets=frozenset([leaf.key for leaf in leaves if not walk.targets.isdisjoint(leaf.ids)]),
        has_unseen_reads=walk.has_unseen_reads,
        types=notes.types,
        function_ids=tuple(walk.function_ids),
        created=catalog_name({"catalogTable": tree[0].get("table")}) if kind_of(tree[0]) in CREATIONS else (),
    )


def _flattened(path: str, value: Value, term: Term | None, formula: str) -> list[tuple[str, Value, str]]:
    if not value.members or any(name in ("", KEYS) for name, _ in value.members):
        return [(path, value, formula)]
    built, parts = term.members if term else (), []
    for position, (name, member) in enumerate(value.members):
        part = built[position] if position < len(built) else None
        parts += _flattened(f"{path}.{name}", member, part, part.formula.sql if part else cut(f"{formula}.{name}"))
    return parts


def _qualified(leaf: Leaf, qualifiers: dict[str, tuple[str, ...]]) -> Leaf:
    """An Iceberg leaf has no name, but references to its columns may be qualified with that of its table."""
    if leaf.table or not qualifiers:
        return leaf
    found = {qualifiers[each] for each in leaf.ids if len(qualifiers.get(each, ())) > 1}
    return replace(leaf, table=found.pop()) if len(found) == 1 else leaf


def _with_original(leaf: Leaf, leaves: list[Leaf], walk: Walk) -> Leaf:
    """A copy has the columns of its original, and the query calls both by one name."""
    if leaf.key not in walk.renumbered or leaf.table:
        return leaf

    def called(each: Leaf) -> set[tuple[str, ...]]:
        return {name for column in each.ids if (name := walk.notes.qualifiers.get(column))}

    alike = (other for other in leaves if other.key not in walk.renumbered and other.columns == leaf.columns)
    found = [other for other in alike if called(other) & called(leaf)]
    return replace(leaf, original=found[0].key) if len(found) == 1 else leaf
