"""What a run needs of the tables that it reads, beyond what the lineage of its writes shows."""

from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from model.datasets.mapping import UNNAMED_SOURCE, Mapping, Origin, Use
from model.datasets.names import Name, name_key
from model.dbt.facets import HOOKS_FACET, HooksFacet, read
from model.events.facets import Sql, value_of
from model.events.findings import StatedUse
from model.events.plans import PLAN_FACET
from model.runs.derivation import Derivation
from model.runs.own_columns import own_columns
from model.runs.plan_lineage import FUNCTION_FACET
from model.runs.pushdown import PUSHED_DOWN
from model.runs.run import MOST_QUERIES, Run
from model.runs.sql_lineage import SqlLineage

# `read`: the result leaves the lineage, for a report or for Spark's driver. `rdd`: likewise, unless it is the inner
# half of a write. `write`: a write's lineage shows it. `name`: a write's SQL names columns that reach no output.
# `listing`: Spark looked at the table's files, which is no read, but shows that the application has the table in hand.
# `part`: a part of the table, such as its trigger, or a change of its rows needs the columns and goes with the table.
Purpose = Literal["read", "rdd", "write", "name", "listing", "part"]

_LISTS_FILES = "map_partitions_parallel_collection"
_MAKES_AN_RDD = ".deserialize_to_object"
_LINES = ("value",)
_AMBIGUOUS = "has SQL that may read this table, though its events do not list it; have it list its inputs"
_TOO_MANY = f"sent over {MOST_QUERIES} queries in one run; have it report each as a run of its own"


class Need(Struct, frozen=True, array_like=True):
    """Without `columns` it needs just the rows. `into` is the table that it goes into.

    `doubt` is why it is `possibly_all`, where its producer says so.
    """

    table: Name
    purpose: Purpose
    origin: Origin
    columns: tuple[str, ...] = ()
    possibly_all: bool = False
    into: Name | None = None
    doubt: str | None = None


def may_read_unlisted(run: Run) -> bool:
    """Its SQL or its plan may read tables that its events do not list."""
    return run.quirks.reads_count and ("sql" in run.job_facets or PLAN_FACET in run.facets)


def needs_beyond(mappings: Collection[Mapping], derivation: Derivation) -> list[Need]:
    beside = (*_of_outputs(derivation), *_of_earlier_sql(derivation), *_of_hooks(derivation))
    return [*_of_inputs(mappings, derivation), *beside]


def _of_outputs(derivation: Derivation) -> Iterator[Need]:
    """Only of a query that nobody named. A job's own code is what the check compares, and may change with its table."""
    run, script = derivation.run, derivation.sql
    if not (script and run.quirks.made_up_name(run)):
        return
    for table in derivation.outputs:
        if columns := sorted(set(own_columns(table, script.writing(table), derivation.context.columns(table)))):
            yield Need(table, "part", "sql", tuple(columns))


def _of_earlier_sql(derivation: Derivation) -> Iterator[Need]:
    """A run's lineage comes from its last SQL, but all that it sent has run."""
    run = derivation.run
    if not (run.earlier_sql and run.quirks.reads_count) or run.quirks.partial_sql:
        return
    for facet in run.earlier_sql.values():
        script = SqlLineage(run, derivation.inputs, derivation.outputs, derivation.context, set(), facet)
        yield from (_need(use, "read", "sql") for _, use in script.uses())
        yield from _possibly_whole(script.maybe_read(), _AMBIGUOUS)
    if len(run.earlier_sql) > MOST_QUERIES:
        yield from _possibly_whole(derivation.inputs, _TOO_MANY)


def _of_hooks(derivation: Derivation) -> Iterator[Need]:
    """What a dbt model's hook needs of the model's table, only to change that, changes with the model."""
    run = derivation.run
    for text in read(HooksFacet, run.job_facets.get(HOOKS_FACET)).statements:
        facet = Sql(text, sql.dialect if (sql := value_of(run.job_facets, "sql")) else None)
        script = SqlLineage(run, {}, derivation.outputs, derivation.context, set(), facet)
        yield from (_need(use, "read", "sql") for target, use in script.uses() if target != use.table)


def _possibly_whole(tables: Iterable[Name], doubt: str) -> Iterator[Need]:
    return (Need(table, "read", "sql", possibly_all=True, doubt=doubt) for table in tables)


def _of_inputs(mappings: Collection[Mapping], derivation: Derivation) -> list[Need]:
    """An input that nothing accounts for is possibly needed whole."""
    run, inputs = derivation.run, derivation.inputs
    if derivation.stated:
        return [_stated(table, use, derivation) for table, use in derivation.stated.items()]
    if FUNCTION_FACET in run.facets or not run.quirks.reads_count:
        return list(_named_by_models(derivation))
    if run.job and run.job_type.job_type == "RDD_JOB" and run.job.name.endswith(_LISTS_FILES):
        return [Need(table, "listing", "reported") for table in inputs]
    uses = derivation.plan.uses() if derivation.plan and not derivation.outputs else None
    if derivation.plan and uses is not None:
        purpose: Purpose = "rdd" if derivation.plan.makes_an_rdd() else "read"
        return [
            *(_of_plan(use, purpose, derivation) for use in uses),
            *(() if purpose == "rdd" else (*_left_out_of_plan(derivation), *_of_sql(derivation))),
        ]
    needs = [*_left_out_of_plan(derivation), *_of_sql(derivation)]
    written = {source for mapping in mappings for source, _ in mapping.sources}
    explained = () if run.quirks.partial_sql else (need.table for need in needs if not need.into)
    left = inputs.keys() - written - derivation.outputs.keys() - set(explained)
    return needs + [_unknown(table, derivation) for table in _not_read_by_children(left, derivation)]


def _stated(table: Name, use: StatedUse, derivation: Derivation) -> Need:
    into = next(iter(derivation.outputs)) if len(derivation.outputs) == 1 and not use.doubt else None
    purpose: Purpose = "part" if use.part else "name" if into else "read"
    return Need(table, purpose, "reported", use.columns, bool(use.doubt), into, use.doubt)


def _named_by_models(derivation: Derivation) -> Iterator[Need]:
    for model, named in derivation.only_named.items():
        for table in sorted({table for table, _ in named}):
            yield Need(table, "name", "sql", tuple(sorted(column for its, column in named if its == table)), into=model)


def _need(use: Use, purpose: Purpose, origin: Origin) -> Need:
    return Need(use.table, purpose, origin, tuple(sorted(use.columns)), use.possibly_all)


def _of_plan(use: Use, purpose: Purpose, derivation: Derivation) -> Need:
    """Spark reads CSV and JSON files as lines to infer their schema."""
    usage = derivation.inputs.get(use.table)
    as_lines = usage and usage.table(use.table).columns == _LINES
    if as_lines and derivation.context.columns(use.table) not in ((), _LINES):
        return Need(use.table, "listing", "plan")
    return _need(use, purpose, "plan")


def _left_out_of_plan(derivation: Derivation) -> Iterator[Need]:
    """A write's lineage has its pushed filters."""
    if not (plan := derivation.plan):
        return
    into = next(iter(derivation.outputs), None)
    for table, surely, possibly in () if into else plan.pushed:
        yield Need(table, "read", "plan", tuple(sorted(surely)), bool(possibly), doubt=PUSHED_DOWN)
    for columns in plan.unnamed_reads:
        yield Need(UNNAMED_SOURCE, "name" if into else "read", "plan", columns, into=into)


def _of_sql(derivation: Derivation) -> Iterator[Need]:
    run = derivation.run
    if not value_of(run.job_facets, "sql"):
        return
    script = derivation.sql or SqlLineage(run, derivation.inputs, derivation.outputs, derivation.context, set())
    # Spark's SQL is a step on the way to its output, or the text of a view that it read through.
    yield from _possibly_whole(script.maybe_read(), _AMBIGUOUS)
    for target, use in script.uses():
        if target or run.quirks.partial_sql:
            yield from _named(use, target or next(iter(derivation.outputs), None), run)
        else:
            yield _need(use, "read", "sql")


def _named(use: Use, into: Name | None, run: Run) -> Iterator[Need]:
    """What a `*` stands for is not missed when it goes."""
    text = value_of(run.job_facets, "sql").query.lower()
    if columns := sorted(column for column in use.columns if column.partition(".")[0].lower() in text):
        yield Need(use.table, "name" if into else "read", "sql", tuple(columns), into=into)


def _not_read_by_children(tables: Iterable[Name], derivation: Derivation) -> list[Name]:
    """A parent that sums up its children's inputs reads none of them itself."""
    leaves = {f"read {name_key(table)}": table for table in sorted(tables)}
    read = derivation.context.children_clues(leaves) if leaves else {}
    return [table for leaf, table in leaves.items() if leaf not in read]


def _unknown(table: Name, derivation: Derivation) -> Need:
    tested = {test.column for test in derivation.inputs[table].value("dataQualityAssertions") or () if test.column}
    makes_an_rdd = (job := derivation.run.job) and job.name.endswith(_MAKES_AN_RDD)
    return Need(table, "rdd" if makes_an_rdd else "read", "reported", tuple(sorted(tested)), possibly_all=True)
