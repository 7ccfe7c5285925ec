"""A dataset's uses as a list for people: one item for each reader and what it writes."""

from collections.abc import Sequence

from model.datasets.mapping import overlap
from model.datasets.names import Name
from model.events.facets import Exposure
from model.lineage.uses import RecordedUse
from model.lineage.views import View
from model.lineage.walks import exposure_item
from model.output.answers import ref
from model.output.datasets import UseItem
from model.times import rfc3339


def exposure_use(exposure: Exposure) -> UseItem:
    return {
        "job": None,
        "exposure": exposure_item(exposure),
        "columns": list(exposure.columns or ()),
        "possiblyAll": exposure.possibly_all,
        "unseen": False,
        "into": None,
        "lapsed": False,
        "lastSeen": None,
        "environment": None,
    }


def job_uses(view: View, uses: Sequence[RecordedUse]) -> list[UseItem]:
    """What is known comes first, and then what applications may be hiding."""
    view.load(use.into for use in uses if use.into)
    known: dict[tuple[object, ...], list[RecordedUse]] = {}
    hiding: dict[tuple[Name, str | None], list[RecordedUse]] = {}
    for use in sorted(uses, key=lambda use: (use.lapsed, use.job)):
        if use.purpose != "listing":
            known.setdefault((use.job, use.into, use.lapsed, use.environment), []).append(use)
        if use.hides_driver_reads:
            hiding.setdefault((use.owner, use.environment), []).append(use)
    unseen: list[UseItem] = [
        {**_item(view, alike), "job": ref(owner), "columns": [], "into": None, "possiblyAll": True, "unseen": True}
        for (owner, _), alike in hiding.items()
    ]
    return [*(_item(view, alike) for alike in known.values()), *unseen]


def _item(view: View, alike: Sequence[RecordedUse]) -> UseItem:
    use = alike[0]
    # A use that only feeds a write goes by the week, and the lineage has that write's time.
    written = [write.order[0] for write in view.writes(use.into) if write.job == use.job] if use.into else []
    return {
        "job": ref(use.job),
        "exposure": None,
        "columns": sorted({column for each in alike for column in each.columns}),
        "possiblyAll": any(each.possibly_all is not None for each in alike),
        "unseen": False,
        "into": ref(use.into) if use.into else None,
        "lapsed": use.lapsed,
        "lastSeen": rfc3339(max([*(each.seen for each in alike), *(() if use.lapsed else written)])),
        "environment": use.environment,
    }


def concerns(item: UseItem, column: str | None) -> bool:
    return not column or item["possiblyAll"] or any(overlap(own.lower(), column.lower()) for own in item["columns"])
