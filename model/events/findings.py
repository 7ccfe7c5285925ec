"""The facets in which Upriver's own commands say what they found of readers that send no events."""

import msgspec
from msgspec import Struct

from model.datasets.mapping import USE_FACET
from model.events.facets import Facet

FINDING_FACET, SPELLINGS_FACET = "upriver_finding", "upriver_spellings"


class StatedUse(Struct, frozen=True, omit_defaults=True):
    """All that a job needs of an input, unless there is a `doubt`, which says why it may need any other column too.

    A `part` of a table, such as its trigger, needs the columns but goes with the table.
    """

    columns: tuple[str, ...] = ()
    doubt: str | None = None
    part: bool = False


class _Finding(Struct):
    gone: bool = False


def stated_use(facets: dict[str, Facet]) -> StatedUse | None:
    if not (facet := facets.get(USE_FACET)) or facet.deleted:
        return None
    try:
        return msgspec.json.decode(facet.raw, type=StatedUse)
    except msgspec.ValidationError:
        return None


def spellings(facets: dict[str, Facet]) -> list[str]:
    """Names that mean a table in one job's SQL alone, as those of its partitions do."""
    names = facet.at("names") if (facet := facets.get(SPELLINGS_FACET)) else None
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else []


def says_gone(finding: bytes) -> bool:
    """A job that its source no longer has is retired, until it is found again."""
    try:
        return msgspec.json.decode(finding, type=_Finding).gone
    except msgspec.DecodeError:
        return False
