"""Which columns an exposure uses, and the exposures that people declare by edits."""

from collections.abc import Iterable, Iterator

from model.datasets.mapping import overlap
from model.datasets.names import Name
from model.events.edits import Edit
from model.events.facets import Exposure, web_url

BY_HAND = "edit:"


def uses_column(exposure: Exposure, column: str | None) -> bool:
    """Without a column, whether it uses the table, as every one of its exposures does. A `doubt` is no use."""
    if column is None or exposure.columns is None:
        return True
    return any(overlap(used.lower(), column.lower()) for used in exposure.columns)


def identity(exposure: Exposure, dataset: Name) -> tuple[str, str]:
    """An id counts within the namespace of the table, unless it is a web address."""
    return "" if web_url(exposure.unique_id) else dataset.namespace, exposure.unique_id or exposure.name


def doubt_about(exposure: Exposure) -> str:
    return f"the {exposure.type or 'exposure'} {exposure.name} may use any column, since {exposure.doubt}"


def declared_exposures(dataset: Name, edits: Iterable[Edit]) -> Iterator[Exposure]:
    for declared in filter(None, (edit.exposure for edit in edits)):
        used = {place.column for place in declared.uses if place.whole == dataset}
        columns = None if None in used else tuple(sorted(filter(None, used)))
        unique_id = f"{BY_HAND}{declared.name}"
        yield Exposure(declared.name, unique_id, declared.type, web_url(declared.url), declared.owners, columns)
