"""Tells production from its copies, where a question has to choose.

If a dbt project is built in several namespaces and no edit tells them apart, the check takes the one that something
other than dbt feeds, and otherwise asks for a namespace.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from collector.queries.context import QueryContext
from collector.queries.datasets import in_production, names_containing
from graph.read.runs import RunRow
from model.datasets.names import Name, name_key
from model.errors import InvalidError

# A project's place is judged by what lies upstream of so many of its models.
SAMPLES = 20


def is_outside_production(context: QueryContext, run: RunRow) -> bool:
    """A run that writes into production's table counts like any other."""
    stores = context.stores
    written = stores.catalog.summaries(w.dataset for w in stores.past.writes_of(stores.runs.with_descendants(run.id)))
    return all(each.environment for each in written.values()) if written else bool(run.environment)


def home_of_project(context: QueryContext, models: Iterable[Sequence[str]]) -> str | None:
    """The one namespace of a dbt project, from the names that each of its models may have.

    A developer's own database has the same tables as production's, but nothing other than dbt fills it.
    """
    known = list(islice(filter(None, (_called(context, names) for names in models)), SAMPLES))
    candidates = {name.namespace for name in known[0]} if known else set()
    if len(candidates) > 1:
        tables = [name for names in known for name in names if name.namespace in candidates]
        candidates = {name.namespace for name in tables if _is_fed_from_outside(context, name)} or candidates
    if len(candidates) > 1:
        raise InvalidError(
            f"the project is built in several namespaces: {', '.join(sorted(candidates))}; give --namespace, "
            "or mark the others once with `upriver edit environment dev --dataset 'NAMESPACE/*'`"
        )
    return next(iter(candidates), None)


def _called(context: QueryContext, names: Sequence[str]) -> list[Name]:
    for name in names:
        found = names_containing(context, name)
        for spelling in (name, name.lower(), name.upper()):
            if alike := {dataset: known for dataset, known in found if known.name == spelling}:
                return in_production(context, alike)
    return []


def _is_fed_from_outside(context: QueryContext, model: Name) -> bool:
    view, tables = context.stores.views.upstream_of(context.dataset(model).name)
    jobs = {name_key(write.job) for table in tables for write in view.writes(table) if write.job}
    return any((job.integration or "").upper() != "DBT" for job in context.stores.catalog.job_summaries(jobs))
