"""Adds to a write's reported lineage what Spark's plan shows, and what `upriver_spark` says of its functions."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache

import msgspec
from msgspec.structs import replace

from model import spark_plan
from model.cache import once_per_content
from model.datasets.mapping import ROWS, Flow, Gap, Mapping, Origin, Reason, Table, Use, distinct
from model.datasets.names import Name, plain
from model.datasets.partitions import Coverage
from model.errors import InvalidError
from model.events.plans import PLAN_FACET
from model.events.reported import Usage
from model.runs.clues import Clue
from model.runs.context import RunContext
from model.runs.pushdown import Pushed, pushed_filters
from model.runs.run import Run

FUNCTION_FACET = "upriver_function"
# How many RDDs and pandas frames, each made of the one before, are followed.
DEEPEST_FUNCTION = 20

# Looks up what the other runs of the application have left under these keys.
Siblings = Callable[[Iterable[str]], dict[str, Clue]]


@once_per_content(2_000_000)
def _plan_alone(raw: bytes) -> spark_plan.Plan | str:
    return _parsed(raw, ())


@lru_cache(maxsize=8)
def _plan_with(raw: bytes, facets: tuple[bytes, ...]) -> spark_plan.Plan | str:
    return _parsed(raw, facets)


def _parsed(raw: bytes, facets: tuple[bytes, ...]) -> spark_plan.Plan | str:
    try:
        functions = {key: function for function in map(spark_plan.read_function, facets) for key in function.ids}
        return spark_plan.parse_plan(msgspec.json.decode(raw), functions)
    except InvalidError as error:
        return str(error)


def read_plan(raw: bytes, siblings: Siblings) -> spark_plan.Plan | str:
    """The plan with its functions in it, or why it cannot be read. The sources of a function may hold more of them."""
    plan, facets = _plan_alone(raw), tuple[bytes, ...]()
    for _ in range(DEEPEST_FUNCTION):
        if isinstance(plan, str) or (found := _functions_in(plan, siblings)) == facets:
            break
        if isinstance(fuller := _plan_with(raw, facets := found), str):
            break
        plan = fuller
    return plan


def _functions_in(plan: spark_plan.Plan, siblings: Siblings) -> tuple[bytes, ...]:
    clues = siblings(f"function:{each}" for each in plan.function_ids) if plan.function_ids else {}
    if pointers := {key for clue in clues.values() if isinstance(clue, tuple) for key in clue}:
        clues |= siblings(pointers)
    return tuple(sorted({clue for clue in clues.values() if isinstance(clue, bytes)}))


def leaf_clues(plan: spark_plan.Plan, siblings: Siblings) -> dict[str, Table]:
    return {key: clue for key, clue in siblings(spark_plan.clue_keys(plan)).items() if isinstance(clue, Table)}


def function_clues(run: Run, context: RunContext, warnings: set[str]) -> dict[str, Clue]:
    """What a run of `upriver_spark` tells its siblings: a function under each of its ids, and where its sources lie."""
    if not (facet := run.facets.get(FUNCTION_FACET)) or facet.deleted:
        return {}
    try:
        function = spark_plan.read_function(facet.raw)
    except InvalidError as error:
        warnings.add(f"facet {FUNCTION_FACET} was ignored: {error}")
        return {}
    first, *others = (f"function:{each}" for each in function.ids)
    clues: dict[str, Clue] = {first: facet.raw, **dict.fromkeys(others, (first,))}
    for leaf, location in (each for source in function.sources for each in source.locations.items()):
        if (name := plain(Name(location.namespace, location.name))) in run.inputs:
            clues[spark_plan.location_key(leaf)] = Table(context.resolve(name))
    return clues


class PlanLineage:
    def __init__(self, run: Run, inputs: dict[Name, Usage], context: RunContext, warnings: set[str]) -> None:
        self._run, self._context, self._warnings = run, context, warnings
        self._usages, self._inputs = inputs, [usage.table(name) for name, usage in sorted(inputs.items())]
        self._reported_flows: list[Flow] = []
        # What the plan proves of the rows that it touches, once `added_to` or `uses` has been asked.
        self.coverage = Coverage()
        # And what it leaves out: filters, and the table of each read with these columns.
        self.pushed: list[Pushed] = []
        self.unnamed_reads: list[tuple[str, ...]] = []

    @cached_property
    def _plan(self) -> spark_plan.Plan | None:
        parsed = _plan_alone(self._run.facets[PLAN_FACET].raw)
        if isinstance(parsed, str):
            self._warnings.add(f"facet {PLAN_FACET} was ignored: {parsed}")
            return None
        return parsed

    def clues(self) -> dict[str, Table]:
        """The leaves of this run's plan that it can name by itself, for the other runs of its application."""
        if self._plan and self._plan.created and len(self._run.outputs) == 1:
            ((name, usage),) = self._run.outputs.items()
            return {spark_plan.catalog_key(self._plan.created): usage.table(self._context.resolve(name))}
        return spark_plan.clues_from(self._plan, self._inputs, self._reported_flows) if self._plan else {}

    def added_to(self, reported: Mapping, usage: Usage) -> Mapping | None:
        """None if the plan cannot be read."""
        if not (recovery := self._recovered(usage.table(reported.target), reported.flows)):
            return None
        self._reported_flows = list(reported.flows)
        steering = {(flow.source, flow.source_column) for flow in recovery.flows if flow.type == "INDIRECT"}
        filters = (
            Flow(each.table, column, None, "INDIRECT", ("FILTER",), origin="plan")
            for each in self.pushed
            for column in each.surely
            if (each.table, column) not in steering
        )
        suspects = tuple(sorted({(each.table, column) for each in self.pushed for column in each.possibly}))
        gaps = (*recovery.gaps, Gap(ROWS, Reason.PUSHED_DOWN, suspects)) if suspects else recovery.gaps
        sources: dict[Name, Origin] = {source: "plan" for gap in recovery.gaps for source, _ in gap.inputs}
        sources |= {flow.source: "plan" for flow in recovery.flows}
        listed = tuple(sorted((sources | dict(reported.sources)).items()))
        return replace(reported, sources=listed, flows=distinct([*recovery.flows, *filters]), gaps=gaps)

    def uses(self) -> tuple[Use, ...] | None:
        """Of a run that writes nothing. None if the plan cannot be read."""
        recovery = self._recovered(Table(Name("", "")), ())
        return recovery.uses if recovery else None

    def _recovered(self, output: Table, reported: tuple[Flow, ...]) -> spark_plan.Recovery | None:
        siblings = self._context.sibling_clues
        if not self._plan or isinstance(plan := read_plan(self._run.facets[PLAN_FACET].raw, siblings), str):
            return None
        recovery = spark_plan.recover(plan, output, self._inputs, reported, {})
        if recovery.unsure and (clues := self._known_tables(plan, output) | leaf_clues(plan, siblings)):
            recovery = spark_plan.recover(plan, output, self._inputs, reported, clues)
        pushed = pushed_filters(recovery, self._usages, reported if output.name.name else None, self._context)
        is_dry_run = any(leaf.stated for leaf in plan.leaves.values())  # Its stand-ins run no filter.
        self.coverage, self.pushed = recovery.coverage, [] if is_dry_run else list(pushed)
        unnamed = (leaf for leaf, tables in recovery.reads if leaf.listed and not (tables or leaf.table))
        fitting = {table.name for _, tables in recovery.reads for table in tables}
        # A query that computes its columns fits none of its tables, though they are among the inputs.
        self.unnamed_reads = sorted({leaf.columns for leaf in unnamed}) if self._usages.keys() <= fitting else []
        return recovery

    def makes_an_rdd(self) -> bool:
        return self._plan is not None and self._plan.root.name == "DeserializeToObject"

    def _known_tables(self, plan: spark_plan.Plan, output: Table) -> dict[str, Table]:
        """A name that is put together from the plan counts only if some event has described that dataset."""
        guesses = spark_plan.catalog_names(plan, [*self._inputs, output])
        resolved = {key: self._context.resolve(name) for key, name in guesses.items()}
        return {key: Table(name, (), known) for key, name in resolved.items() if (known := self._context.columns(name))}
