"""The datasets that may be the same as one: by their names, or by what is done with them under two host names."""

from graph.read.directory import Directory
from graph.read.views import Views
from model.datasets.names import Name
from model.lineage.views import View

# So many columns, under one table's name, are no coincidence.
LEAST_COLUMNS = 5
_ONLY_READ = "it has the same name and columns on both hosts, and is written on one and only read on the other"


def lookalikes_of(directory: Directory, views: Views, dataset: Name) -> dict[Name, tuple[Name, Name, str]]:
    """For each other dataset, the two names that look alike, and why."""
    found = directory.lookalikes(dataset)
    if not (namesakes := {o: names for o, names in directory.namesakes(dataset).items() if o not in found}):
        return found
    view = views.current()
    view.load([dataset, *namesakes])
    fitting = (other for other in namesakes if _may_be_one(directory, view, dataset, other))
    return found | {other: (*namesakes[other], _ONLY_READ) for other in fitting}


def _may_be_one(directory: Directory, view: View, one: Name, other: Name) -> bool:
    """Two deployments of one project are two servers: what is made of the table on one is made on the other too."""
    read, written = sorted((one, other), key=lambda name: bool(view.writes(name)))
    few, many = sorted(({column.lower() for column in view.summary(name).columns} for name in (one, other)), key=len)
    if view.writes(read) or not view.writes(written) or len(few) < LEAST_COLUMNS or not few <= many:
        return False
    view.load_readers([read, written])
    made = {namesake for table in view.readers(written) for namesake in directory.namesakes(table)}
    return made.isdisjoint(view.readers(read))
